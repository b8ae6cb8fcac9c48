#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/passwords.h"
#include "sim/host/files.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"
#include "sim/run/named_files.h"
#include "sim/tools/shrink/shrink.h"
#include "sim/tools/subcommand.h"

static void print_result(const struct invocation *invocation, const struct shrunk *result,
                         const char *saved_as)
{
    struct buffer out = {.arena = invocation->arena};
    if (!result->invariant.data) {
        terminal_safe(&out, text_of(invocation->operands[0]));
        buffer_format(&out, ": ok, so there is nothing to shrink%s\n",
                      flag_given(invocation, "service") ? "" : " (is a --fault missing?)");
        cli_print(&out);
        return;
    }
    struct buffer copy = {.arena = invocation->arena};
    terminal_safe_lines(&out, passwords_hidden(&copy, result->text));
    cli_print(&out);
    buffer_format(&out, "Shrunk from %" PRId64 " command%s to %" PRId64 " in %" PRId64 " run%s",
                  result->commands_before, plural(result->commands_before), result->commands,
                  result->runs, plural(result->runs));
    if (saved_as) {
        buffer_string(&out, ", and saved as ");
        terminal_safe(&out, text_of(saved_as));
    }
    buffer_string(&out, ".\n");
    cli_message(&out);
}

static void write_json(struct buffer *out, const struct shrunk *result, const char *file,
                       double seconds)
{
    buffer_byte(out, '{');
    json_field_i64(out, "runs", result->runs);
    json_field_i64(out, "commands", result->commands_run);
    buffer_format(out, ",\"seconds\":%.3f,\"failure\":", seconds);
    if (!result->invariant.data) {
        buffer_string(out, "null}\n");
        return;
    }
    buffer_string(out, "{\"seed\":null");
    json_field_string(out, "invariant", result->invariant);
    json_field_item(out, "file", file ? item_string(text_of(file)) : item_null());
    json_field_i64(out, "commands", result->commands);
    json_field_item(out, "message", item_string(result->message));
    json_field_faults(out, "known", result->known);
    struct buffer copy = {.arena = out->arena};
    json_field_item(out, "scenario", item_string(passwords_hidden(&copy, result->text)));
    buffer_string(out, "}}\n");
}

static enum status check_out(const struct invocation *invocation, const struct scenario *scenario,
                             const struct shrink_options *options)
{
    if (!options->out) return STATUS_OK;
    struct run_files files = run_files_new(invocation->arena);
    enum status status = run_files_write(&files, "--out", options->out, invocation->error);
    if (status == STATUS_OK) status = run_files_read(&files, scenario->file, invocation->error);
    if (status != STATUS_OK) return status;
    return scenario_note_files(scenario, &options->run, &files, invocation->error);
}

static enum status run(const struct invocation *invocation)
{
    double started = clock_seconds();
    struct error *error = invocation->error;
    struct shrink_options options = {.backend = flag_value(invocation, "backend"),
                                     .service = flag_value(invocation, "service"),
                                     .compare = flag_value(invocation, "compare"),
                                     .out = flag_value(invocation, "out"),
                                     .shows_progress = true};
    struct scenario scenario;
    struct shrunk result;
    enum status status = flag_run_options(invocation, &options.run);
    if (status == STATUS_OK) status = flag_check_service(invocation, options.run.faults);
    if (status == STATUS_OK)
        status = scenario_load(invocation->operands[0], invocation->arena, &scenario, error);
    if (status == STATUS_OK) status = check_out(invocation, &scenario, &options);
    if (status == STATUS_OK)
        status = shrink(&scenario, &options, invocation->arena, &result, error);
    if (status != STATUS_OK) return status;

    /* Print the result even if it cannot be saved. */
    if (result.invariant.data && options.out) status = file_write(options.out, result.text, error);
    const char *saved_as = status == STATUS_OK ? options.out : NULL;
    if (invocation->json) {
        struct buffer out = {.arena = invocation->arena};
        write_json(&out, &result, saved_as, clock_seconds() - started);
        cli_print(&out);
    } else {
        print_result(invocation, &result, saved_as);
    }
    return status == STATUS_OK && result.invariant.data ? STATUS_BROKEN : status;
}

const struct subcommand shrink_subcommand = {
    .name = "shrink",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Reduce a failing scenario to a short one that breaks the same invariant",
    .description = "With --fault, the result fails with the switch and holds without it. As the\n"
                   "scenario fails, the exit status is 1; it is 0 if there is nothing to shrink.\n",
    .example = "bucketsim shrink long.scn --fault rechunk-cursor-reread --out short.scn\n",
    .flags = FLAGS(
        {"out", "FILE", "Save the result, which is printed in any case"},
        {"fault", "NAME", "Switch on a fault", true}, UPSTREAM_FLAG,
        {"profile", "P", "current (the default) or rechunk, if the file names none"},
        {"set", "KNOB=VALUE", "Give a knob its starting value", true}, ALLOW_FLAG,
        {"backend", "B", "sqlite (the default), or a mongodb:// URI"}, SERVICE_FLAG,
        {"compare", "B", "Count a difference from this backend, or from `model`, as a failure"}),
    .run = run};
