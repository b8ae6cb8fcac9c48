#include "sim/tools/run/suite.h"

#include "core/base/faults.h"
#include "core/base/memory.h"
#include "core/rules/config.h"
#include "sim/check/invariants.h"
#include "sim/host/files.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/report/junit.h"
#include "sim/report/listing.h"
#include "sim/report/text_report.h"
#include "sim/report/timeline.h"
#include "sim/report/trace.h"
#include "sim/run/blame.h"
#include "sim/run/named_files.h"
#include "sim/run/reserved_words.h"
#include "sim/run/transcript.h"
#include "sim/tools/run/suite_files.h"

struct suite {
    const struct suite_options *options;
    struct error *error;
    struct paths files;
    struct run_files uses;
    struct runner *runner;
    struct runner *model; /* With --service, to compare with and to explain failures. */
    struct junit junit;
    size_t finished, failed, known, skipped;
    enum status worst;
    bool cannot_go_on;
    bool has_clash; /* An output is also an input or another output, so write no report. */
};

/* The run of one file. */
struct replay {
    struct row_sink *sinks;

    struct suite *suite;
    struct arena arena;
    struct scenario scenario;
    struct text saved; /* The file's text, before --update changed any of it. */
    struct file_form form;
    struct run_outcome outcome;
    bool was_updated;
    struct timeline *timeline;
    struct transcript transcript; /* With --compare. */
    struct difference layout;
};

static void add_sink(struct replay *replay, struct row_sink *sink)
{
    sink->next = replay->sinks;
    replay->sinks = sink;
}

static enum status load(struct replay *replay, const char *path)
{
    struct error *error = &replay->outcome.error;
    struct arena *arena = &replay->arena;
    enum status status =
        file_read_exact(path, SCENARIO_MAX_BYTES, arena, &replay->saved, &replay->form, error);
    if (status == STATUS_OK)
        status = scenario_parse(path, replay->saved, arena, &replay->scenario, error);
    /* Which words a checkout reserves is for its own compiler to say. */
    const struct suite_options *options = replay->suite->options;
    if (status != STATUS_OK || !options->update || options->service) return status;
    struct text quoted = scenario_quote_reserved_words(&replay->scenario, arena);
    if (quoted.size == replay->saved.size) return STATUS_OK;
    return scenario_parse(path, quoted, arena, &replay->scenario, error);
}

static void save_update(struct replay *replay, struct text updated)
{
    if (updated.size == 0 || text_equal(updated, replay->saved)) return;
    struct buffer old = {.arena = &replay->arena}, new = {.arena = &replay->arena};
    struct error error;
    file_encode(&old, replay->saved, replay->form);
    file_encode(&new, updated, replay->form);
    enum status status =
        file_update(replay->scenario.file, buffer_text(&old), buffer_text(&new), &error);
    replay->was_updated = status == STATUS_OK;
    if (status != STATUS_OK)
        replay->outcome = (struct run_outcome){.status = status, .error = error};
}

/* Warnings go to standard error, so that standard output holds only rows. */
struct warning_printer {
    struct row_sink sink;
    struct replay *replay;
};

static void print_warning(struct row_sink *self, const struct statement *statement,
                          struct text place, const struct config_warning *warning)
{
    struct replay *replay = ((struct warning_printer *)self)->replay;
    struct buffer out = {.arena = &replay->arena};
    report_warning(&out, replay->scenario.file, statement->line, place, warning);
    cli_message(&out);
}

static void compare(struct suite *suite, struct replay *replay)
{
    struct run_outcome *outcome = &replay->outcome;
    if (!suite->model) outcome->status = runner_open(NULL, false, &suite->model, &outcome->error);
    if (outcome->status != STATUS_OK) return;
    compare_with_model(suite->model, runner_lacks(suite->runner), &replay->scenario,
                       suite->options->run, &replay->transcript, &replay->arena, outcome,
                       &replay->layout);
}

static void run_and_show(struct suite *suite, struct replay *replay)
{
    const struct suite_options *options = suite->options;
    output_function *output = options->json ? cli_message : cli_print;
    struct listing listing =
        listing_new(output, options->trace, !options->json && terminal_has_colour(stdout));
    struct trace trace = trace_new(output);
    struct buffer updated = {.arena = &replay->arena};
    struct run_options run = options->run;
    struct warning_printer warnings = {{.warn = print_warning}, replay};
    if (options->trace || (suite->files.list.count == 1 && !options->json)) {
        add_sink(replay, &listing.sink);
        add_sink(replay, &warnings.sink);
    }
    run.explains = options->trace || options->timeline;
    if (options->trace) run.listener = &trace.listener;
    if (options->timeline) {
        replay->timeline = timeline_new();
        add_sink(replay, timeline_sink(replay->timeline));
        run.recorder = timeline_listener(replay->timeline);
    }
    run.sink = replay->sinks;
    run.updated = options->update ? &updated : NULL;
    if (options->compares_with_model) transcript_open(&replay->transcript, &run);
    runner_run(suite->runner, &replay->scenario, &run, &replay->outcome);
    save_update(replay, buffer_text(&updated));
    if (options->compares_with_model && replay->outcome.status == STATUS_OK) compare(suite, replay);

    listing_close(&listing);
    trace_close(&trace);
}

static void write_success(struct buffer *out, const struct replay *replay, bool colour)
{
    const struct run_outcome *outcome = &replay->outcome;
    terminal_safe(out, text_of(replay->scenario.file));
    buffer_format(out, ": %s%s%s (", colour_code(colour, COLOUR_GREEN),
                  replay->was_updated ? "updated" : "ok", colour_code(colour, COLOUR_NONE));
    report_count(out, outcome->commands, "command");
    if (outcome->catches) {
        buffer_string(out, ", catches ");
        report_count(out, outcome->catches, "fault");
    }
    buffer_string(out, ")\n");
    if (!replay->layout.statement) return;
    buffer_format(out, "  Clients see the same, but op ids or layout differ from line %d on:",
                  replay->layout.statement->line);
    buffer_string(out, "\n    service: ");
    terminal_safe(out, replay->layout.first);
    buffer_string(out, "\n    model:   ");
    terminal_safe(out, replay->layout.second);
    buffer_byte(out, '\n');
}

static void write_outcome(struct buffer *out, const struct suite_options *options,
                          const struct replay *replay, bool colour)
{
    const struct run_outcome *outcome = &replay->outcome;
    if (outcome->status == STATUS_OK) {
        write_success(out, replay, colour);
        return;
    }
    if (outcome_skipped(outcome)) {
        terminal_safe(out, text_of(replay->scenario.file));
        buffer_string(out, ": skipped, as ");
        terminal_safe(out, text_of(outcome->error.message));
        if (outcome->error.line) buffer_format(out, " (line %d)", outcome->error.line);
        buffer_byte(out, '\n');
        return;
    }
    if (outcome->status != STATUS_BROKEN) {
        report_error(out, &outcome->error, &replay->scenario, colour);
        return;
    }
    struct buffer rerun = {0};
    report_rerun(&rerun, replay->scenario.file, &options->run, options->backend, options->service,
                 outcome_breaks(outcome, "compare"));
    report_failure(out, outcome, &replay->scenario, buffer_text(&rerun), colour);
    buffer_free(&rerun);
    if (!options->update && !options->service && strstr(outcome->error.message, IS_A_RESERVED_WORD))
        buffer_string(out, "  --update adds the quotes, if the config is written in this file.\n");
    if (!options->update) return;
    if (strcmp(outcome_failure_name(outcome), "expectation") == 0 && !outcome->was_refused)
        buffer_string(out, "  --update corrects only `=` values, outside `repeat` and included "
                           "files, and only if there "
                           "is a line for each row or a lone `>`.\n");
    buffer_string(out, replay->was_updated ? "  The other `>` lines have been updated.\n"
                                           : "  The file has not been updated.\n");
}

static void report(struct suite *suite, struct replay *replay, double seconds)
{
    const struct suite_options *options = suite->options;
    bool is_skipped = outcome_skipped(&replay->outcome) != NULL;
    enum status status = is_skipped ? STATUS_OK : replay->outcome.status;
    struct buffer out = {.arena = &replay->arena};
    if (options->junit) {
        write_outcome(&out, options, replay, false);
        junit_add(&suite->junit, replay->scenario.file, &replay->outcome, buffer_text(&out),
                  seconds);
        out.size = 0;
    }
    if (status != STATUS_OK && status != STATUS_BROKEN) {
        write_outcome(&out, options, replay, terminal_has_colour(stderr));
        cli_message(&out);
    } else if (!options->json) {
        write_outcome(&out, options, replay, terminal_has_colour(stdout));
        cli_print(&out);
    }
    suite->cannot_go_on |= status == STATUS_ENVIRONMENT;
    suite->finished++;
    suite->skipped += is_skipped;
    suite->known += replay->outcome.known != 0;
    suite->failed += status != STATUS_OK;
    if (status > suite->worst) suite->worst = status;
}

static void save_timeline(struct suite *suite, struct replay *replay)
{
    const struct suite_options *options = suite->options;
    struct buffer summary = {.arena = &replay->arena};
    struct buffer page = {0};
    struct error error;
    write_outcome(&summary, options, replay, false);
    timeline_write(replay->timeline, replay->scenario.file, &replay->outcome, buffer_text(&summary),
                   &page);
    enum status status = file_write(options->timeline, buffer_text(&page), &error);
    page.size = 0;
    if (status != STATUS_OK) report_error(&page, &error, NULL, terminal_has_colour(stderr));
    cli_message(&page);
    buffer_free(&page);
    if (status > suite->worst) suite->worst = status;
}

/* A model that cannot be run explains nothing, and the failure stands as it is. */
static void find_known_faults(struct suite *suite, struct replay *replay)
{
    struct run_outcome *outcome = &replay->outcome;
    struct error error;
    if (!suite->model && runner_open(NULL, false, &suite->model, &error) != STATUS_OK) return;
    /* The service broke no invariant before that `>` line, whatever a fault would break later. */
    struct run_options options = suite->options->run;
    options.no_checks |= outcome_breaks(outcome, "expectation");
    options.withheld_evidence = evidence_lacked(runner_lacks(suite->runner));
    faults_blame(suite->model, &replay->scenario, &options,
                 lacks_known_faults(runner_lacks(suite->runner)), &outcome->error, &outcome->known,
                 &error);
}

/* Storage outside memory is opened only once a file has passed its check, so that a malformed
 * scenario leaves no database behind. */
static enum status load_and_run(void *argument)
{
    struct replay *replay = argument;
    struct suite *suite = replay->suite;
    const struct run_options *options = &suite->options->run;
    struct error *error = &replay->outcome.error;
    enum status status = load(replay, replay->scenario.file);
    if (status == STATUS_OK) {
        status = scenario_note_files(&replay->scenario, options, &suite->uses, error);
        suite->cannot_go_on = suite->has_clash = status != STATUS_OK;
    }
    if (status == STATUS_OK && !suite->runner &&
        (suite->options->backend || suite->options->service))
        status = scenario_check(&replay->scenario, options, error);
    if (status == STATUS_OK && !suite->runner) {
        status = runner_open_service(suite->options->service, suite->options->backend,
                                     suite->options->keep, &suite->runner, error);
        suite->cannot_go_on = status != STATUS_OK;
    }
    if (status != STATUS_OK) return status;
    run_and_show(suite, replay);
    if (suite->options->service && replay->outcome.status == STATUS_BROKEN)
        find_known_faults(suite, replay);
    return replay->outcome.status;
}

static void run_file(struct suite *suite, const char *path)
{
    const struct suite_options *options = suite->options;
    double started = clock_seconds();
    struct replay replay = {.suite = suite, .scenario.file = path};
    struct json_listing json = {0};
    if (options->json) {
        json = json_listing_new(cli_print, path);
        add_sink(&replay, &json.sink);
    }

    replay.outcome.status = memory_guard(load_and_run, &replay, &replay.outcome.error);

    if (options->json)
        json_listing_close(&json, &replay.outcome,
                           options->compares_with_model ? &replay.layout : NULL);
    if (!interrupt_signal()) report(suite, &replay, clock_seconds() - started);
    if (!interrupt_signal() && replay.timeline) save_timeline(suite, &replay);
    timeline_free(replay.timeline);
    transcript_close(&replay.transcript);
    arena_free(&replay.arena);
}

static enum status check_options(const struct suite *suite, struct error *error)
{
    const struct suite_options *options = suite->options;
    /* A recording is of what the service does, even where that breaks an invariant. */
    if (options->update && options->run.no_checks && !options->service)
        return error_set(error, STATUS_BAD_INPUT,
                         "--update records only runs that keep the invariants: drop --no-checks");
    if (options->timeline && suite->files.list.count > 1)
        return error_set(error, STATUS_BAD_INPUT, "--timeline draws one scenario, not %zu",
                         suite->files.list.count);
    return STATUS_OK;
}

static void write_impossible_checks(struct buffer *out, unsigned evidence)
{
    if (!impossible_check(evidence, 0)) return;
    buffer_string(out, "bucketsim: these cannot be checked on this service:");
    for (size_t i = 0; impossible_check(evidence, i); i++)
        buffer_format(out, "%s `%s`", i ? "," : "", impossible_check(evidence, i));
    buffer_byte(out, '\n');
}

static void write_summary(const struct suite *suite, struct buffer *out)
{
    const struct suite_options *options = suite->options;
    if (suite->files.list.count > 1 && !options->json && !interrupt_signal()) {
        report_count(out, (int64_t)suite->files.list.count, "scenario");
        buffer_format(out, ": %zu ok, %zu failed", suite->finished - suite->failed - suite->skipped,
                      suite->failed);
        if (suite->known) buffer_format(out, " (%zu by known faults)", suite->known);
        if (suite->skipped) buffer_format(out, ", %zu skipped", suite->skipped);
        if (suite->finished < suite->files.list.count)
            buffer_format(out, ", %zu not run", suite->files.list.count - suite->finished);
        buffer_byte(out, '\n');
        cli_print(out);
    }
    bool has_judged = suite->runner && !suite->cannot_go_on && !interrupt_signal();
    if (has_judged && !options->run.no_checks)
        write_impossible_checks(out, runner_evidence(suite->runner));
    for (size_t i = 0; suite->runner && runner_kept(suite->runner, i); i++) {
        buffer_string(out, "bucketsim: kept ");
        terminal_safe(out, text_of(runner_kept(suite->runner, i)));
        buffer_byte(out, '\n');
    }
    cli_message(out);
}

static enum status run_all(void *argument)
{
    struct suite *suite = argument;
    for (size_t i = 0; i < suite->files.list.count; i++)
        if (!suite->cannot_go_on && !interrupt_signal())
            run_file(suite, suite->files.list.items[i]);
    write_summary(suite, &(struct buffer){.arena = suite->files.list.arena});
    if (!suite->options->junit || suite->has_clash || interrupt_signal()) return STATUS_OK;
    return junit_save(&suite->junit, suite->options->junit, suite->error);
}

enum status suite_run(const struct suite_options *options, struct error *error)
{
    struct arena arena = {0};
    struct suite suite = {.options = options,
                          .error = error,
                          .files.list.arena = &arena,
                          .uses = run_files_new(&arena)};
    enum status status = suite_find_scenarios(options, &arena, &suite.files, error);
    if (status == STATUS_OK) status = check_options(&suite, error);
    if (status == STATUS_OK) status = suite_note_files(options, &suite.files, &suite.uses, error);
    if (status == STATUS_OK) status = memory_guard(run_all, &suite, error);
    enum status closing = runner_close(suite.runner, error);
    runner_close(suite.model, &(struct error){0});
    junit_free(&suite.junit);
    arena_free(&arena);
    if (interrupt_signal()) return STATUS_ENVIRONMENT;
    if (closing != STATUS_OK) return closing;
    if (status == STATUS_OK && suite.skipped && suite.skipped == suite.files.list.count)
        return error_set(error, STATUS_BAD_INPUT, "every scenario was skipped, so nothing has run");
    return status > suite.worst ? status : suite.worst;
}
