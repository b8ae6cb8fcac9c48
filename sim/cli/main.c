/* Finds the subcommand, prints help, and turns a status into the exit status. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "backends/mongodb/scratch_list.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/vector.h"
#include "sim/host/process.h"
#include "sim/host/process_memory.h"
#include "sim/host/version.h"
#include "sim/tools/subcommand.h"

#define SUBCOMMAND(name) extern const struct subcommand name##_subcommand;
#include "sim/cli/subcommands.def"

static const struct subcommand *const subcommands[] = {
#define SUBCOMMAND(name) &name##_subcommand,
#include "sim/cli/subcommands.def"
    NULL};

enum { EXIT_HOLDS, EXIT_BROKEN, EXIT_BAD_INPUT, EXIT_ENVIRONMENT };
enum { LINE_WIDTH = 80, SUMMARY_COLUMN = 24 };

/* Continues the line that began at `line_start` with a summary, wrapped in its own column. */
static void write_summary(struct buffer *out, size_t line_start, size_t column, const char *summary)
{
    while (*summary) {
        size_t word_size = strcspn(summary, " ");
        size_t used = out->size - line_start;
        if (used >= column && used + 1 + word_size > LINE_WIDTH) {
            buffer_byte(out, '\n');
            line_start = out->size;
            used = 0;
        }
        size_t gap = max_size(column, used + 1) - used;
        memset(buffer_extend(out, gap), ' ', gap);
        buffer_append(out, (struct text){summary, word_size});
        summary += word_size + strspn(summary + word_size, " ");
    }
    buffer_byte(out, '\n');
}

static void write_flag(struct buffer *out, const struct flag *flag)
{
    size_t line_start = out->size;
    buffer_format(out, "  --%s %s", flag->name, flag->value ? flag->value : "");
    write_summary(out, line_start, SUMMARY_COLUMN, flag->summary);
}

static void help_write(struct buffer *out, const struct subcommand *subcommand)
{
    buffer_format(out, "Usage: bucketsim %s [FLAGS]", subcommand->name);
    if (subcommand->most_operands) buffer_format(out, " %s", subcommand->operands);
    buffer_format(out, "\n\n%s.\n", subcommand->summary);
    if (subcommand->description) buffer_format(out, "\n%s", subcommand->description);

    buffer_string(out, "\nFlags:\n");
    for (const struct flag *flag = subcommand->flags; flag && flag->name; flag++)
        write_flag(out, flag);
    write_flag(out, &(struct flag){"json", NULL, "Print JSON, for programs"});
    write_flag(out, &(struct flag){"help", NULL, "Print this"});

    buffer_string(out, "\nExample:\n");
    for (const char *line = subcommand->example; *line;) {
        int size = (int)strcspn(line, "\n");
        buffer_format(out, "  %.*s\n", size, line);
        line += size + (line[size] == '\n');
    }
}

static void help_write_overview(struct buffer *out)
{
    enum { COMMAND_SUMMARY_COLUMN = 11 };
    buffer_string(out, "bucketsim replays PowerSync's bucket storage and replication offline, and\n"
                       "checks every step.\n\n"
                       "Usage: bucketsim COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n");
    for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++) {
        size_t line_start = out->size;
        buffer_format(out, "  %s", (*subcommand)->name);
        write_summary(out, line_start, COMMAND_SUMMARY_COLUMN, (*subcommand)->summary);
    }
    buffer_string(
        out, "\nExample:\n"
             "  bucketsim faults rechunk-cursor-reread > case.scn\n"
             "  bucketsim run --fault rechunk-cursor-reread case.scn\n\n"
             "Exit status: 0 all holds, 1 a check failed, 2 bad input or usage, 3 the\n"
             "environment failed. See `bucketsim COMMAND --help` and `bucketsim --version`.\n");
}

static const struct subcommand *find_subcommand(const char *name, struct invocation *invocation)
{
    VECTOR(const char *) names = {.arena = invocation->arena};
    for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++) {
        if (strcmp(name, (*subcommand)->name) == 0) return *subcommand;
        vector_push(&names, (*subcommand)->name);
    }
    /* What follows an = or a colon may be a URI's password. */
    struct text word = {name, strcspn(name, "=:")};
    error_unknown(invocation->error, "command", word,
                  text_nearest(word, names.items, names.count, sizeof *names.items));
    return NULL;
}

static enum status reject_usage(struct error *error, const struct subcommand *subcommand)
{
    return error_set(error, STATUS_BAD_INPUT, "%s (see `bucketsim %s%s--help`)", error->message,
                     subcommand ? subcommand->name : "", subcommand ? " " : "");
}

static enum status dispatch(char *const *words, size_t count, struct invocation *invocation)
{
    struct buffer out = {.arena = invocation->arena};
    if (count == 0) {
        help_write_overview(&out);
        fputs(buffer_text(&out).data, stderr);
        return STATUS_BAD_INPUT;
    }
    struct text first = text_of(words[0]);
    bool wants_help = text_is(first, "--help") || text_is(first, "-h") || text_is(first, "help");
    if (text_is(first, "--version")) {
        buffer_string(&out, VERSION_TEXT);
    } else if (wants_help && count == 1) {
        help_write_overview(&out);
    } else {
        const struct subcommand *subcommand = find_subcommand(words[wants_help], invocation);
        if (!subcommand || (!wants_help && invocation_parse(subcommand, words + 1, count - 1,
                                                            invocation) != STATUS_OK))
            return reject_usage(invocation->error, subcommand);
        if (!wants_help && !invocation->help) return subcommand->run(invocation);
        help_write(&out, subcommand);
    }
    cli_print(&out);
    return STATUS_OK;
}

static int exit_status_of(enum status status, struct error *error)
{
    int output_failure = cli_flush();
    int signal_number = interrupt_signal();
    if (signal_number && signal_number != SIGPIPE && status != STATUS_BROKEN) {
        if (error->message[0] && strcmp(error->message, "interrupted") != 0) cli_print_error(error);
        fputs(INTERRUPTED_MESSAGE, stderr);
        return EXIT_SIGNAL_BASE + signal_number;
    }
    if (output_failure == EPIPE) return EXIT_ENVIRONMENT; /* The pipe was closed, as by `head`. */
    if (output_failure)
        status = error_set(error, STATUS_ENVIRONMENT, "cannot write standard output: %s",
                           strerror(output_failure));

    if (status == STATUS_OK) return EXIT_HOLDS;
    if (status == STATUS_BROKEN) return EXIT_BROKEN;
    if (error->message[0]) cli_print_error(error);
    return status == STATUS_BAD_INPUT || status == STATUS_REFUSED ? EXIT_BAD_INPUT
                                                                  : EXIT_ENVIRONMENT;
}

struct command_line {
    char *const *words;
    size_t count;
    struct invocation invocation;
};

static enum status dispatch_guarded(void *argument)
{
    struct command_line *line = argument;
    return dispatch(line->words, line->count, &line->invocation);
}

/* When no one line is to blame for running out of memory, the error names the inputs. */
static void locate_at_operands(const struct invocation *invocation)
{
    char names[sizeof invocation->error->file] = "";
    for (size_t i = 0; i < invocation->operand_count; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", invocation->operands[i]);
    }
    if (names[0]) error_locate(invocation->error, names, 0, 0);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct error error = {0};
    struct command_line line = {
        argv + 1, argc > 0 ? (size_t)argc - 1 : 0, {.arena = &arena, .error = &error}};
    heap_keep_freed_memory();
    memory_cap_at_half();
    libraries_use_our_allocator();
    interrupt_catch();
    enum status status = memory_guard(dispatch_guarded, &line, &error);
    bool ran_out = status == STATUS_ENVIRONMENT && memory_ran_out(&error) && !interrupt_signal();
    if (ran_out) locate_at_operands(&line.invocation);
    arena_free(&arena);
    if (ran_out && line.invocation.json) cli_print_json_failure(&error);
    int exit_status = exit_status_of(status, &error);
    scratch_list_print();
    return exit_status;
}
