#include <errno.h>
#include <signal.h>

#include "core/base/json.h"
#include "core/base/memory.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/tools/subcommand.h"

static int output_failure;
static bool has_printed;

/* If results cannot be written there is no point in going on, so stop as for Ctrl-C. */
static void note_failure(void)
{
    if (!output_failure) output_failure = errno ? errno : EIO;
    interrupt_raise(SIGPIPE);
}

void cli_print(struct buffer *out)
{
    if (out->size && fwrite(out->data, 1, out->size, stdout) != out->size) note_failure();
    has_printed |= out->size > 0;
    out->size = 0;
}

int cli_flush(void)
{
    if (fflush(stdout) != 0 || ferror(stdout)) note_failure();
    return output_failure;
}

void cli_message(struct buffer *out)
{
    if (out->size == 0) return;
    cli_flush();
    fputs(buffer_text(out).data, stderr);
    out->size = 0;
}

static enum status print_error(void *error)
{
    struct buffer out = {0};
    report_error(&out, error, NULL, terminal_has_colour(stderr));
    cli_message(&out);
    buffer_free(&out);
    return STATUS_OK;
}

void cli_print_error(const struct error *error)
{
    struct error copy = *error;
    if (memory_guard(print_error, &copy, &copy) != STATUS_OK)
        fputs("bucketsim: out of memory\n", stderr);
}

static enum status print_json_failure(void *argument)
{
    const struct error *error = argument;
    struct buffer out = {0};
    buffer_string(&out, "{\"ok\":false,\"failure\":{\"invariant\":\"environment\"");
    json_field_string(&out, "file", error->file[0] ? text_of(error->file) : (struct text){0});
    json_field_i64(&out, "line", error->line);
    json_field_string(&out, "message", text_of(error->message));
    buffer_string(&out, "}}\n");
    cli_print(&out);
    buffer_free(&out);
    return STATUS_OK;
}

void cli_print_json_failure(const struct error *error)
{
    struct error copy = *error;
    if (!has_printed) memory_guard(print_json_failure, &copy, &copy);
}
