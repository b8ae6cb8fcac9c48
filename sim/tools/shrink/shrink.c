#include "sim/tools/shrink/shrink.h"

#include "backends/storage.h"
#include "core/base/faults.h"
#include "core/base/passwords.h"
#include "sim/check/invariants.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"
#include "sim/run/bind.h"
#include "sim/run/command.h"
#include "sim/run/file_kinds.h"
#include "sim/run/includes.h"
#include "sim/tools/shrink/shrinker.h"

/* The passes that usually remove most come first. Whenever a pass succeeds, start again from the
 * first. */
static void reduce(struct shrinker *shrinker)
{
    static void (*const passes[])(struct shrinker *) = {
        drop_commands,    replace_chunks, unwrap_blocks, trim_configs, drop_words,
        fold_into_repeat, join_commands,  drop_pairs,    reuse_names,  lower_values};
    for (size_t pass = 0; pass < COUNT_OF(passes) && !shrinker_must_stop(shrinker);) {
        int64_t adoptions = shrinker->adoptions;
        passes[pass](shrinker);
        pass = shrinker->adoptions > adoptions ? 0 : pass + 1;
    }
    shorten_names(shrinker);
}

static bool names_a_path(const struct statement *statement)
{
    return text_is(statement->name, "load") || text_is(statement->name, "import") ||
           (text_is(statement->name, "config") && !statement->heredoc.data);
}

/* The result may be saved in another folder, where relative paths would break. So a config's file
 * becomes a heredoc, which can be shrunk too, and other paths become absolute. A file that is not a
 * sync config is never copied in, because people share the result. */
static void note_portable_paths(struct shrinker *shrinker, const struct statement *statement)
{
    struct error ignored;
    struct call call = {.arena = &shrinker->scratch,
                        .error = &ignored,
                        .file = shrinker->child_runner.file,
                        .allowed = shrinker->child_runner.options->run.allowed};
    bool is_config = text_is(statement->name, "config");
    if (!names_a_path(statement) ||
        command_find(statement->name, &call.command, &ignored) != STATUS_OK ||
        bind_statement(&call, statement, &(struct counters){0}, false) != STATUS_OK)
        return;

    for (size_t i = 0; i < call.argument_count; i++) {
        const struct argument *path = &call.arguments[i];
        if (!argument_is_path(path) || names_server(path->value.bytes.data)) continue;
        struct buffer new = {.arena = &shrinker->scratch};
        char *absolute = realpath(path->value.bytes.data, NULL);
        struct text yaml;
        if (absolute && is_config && i + 1 == call.argument_count &&
            file_read_text(absolute, SCENARIO_MAX_BYTES / 64, &shrinker->scratch, &yaml,
                           &ignored) == STATUS_OK &&
            text_is_sync_config(yaml) && !strstr(yaml.data, "END_OF_CONFIG")) {
            buffer_format(&new, "<<END_OF_CONFIG\n%s\nEND_OF_CONFIG", yaml.data);
            edits_add(&shrinker->edits, word_text(&statement->words.items[i]), buffer_text(&new));
        } else if (absolute) {
            value_write(&new, item_string(text_of(absolute)));
            edits_add(&shrinker->edits, path->written, buffer_text(&new));
        }
        free(absolute);
    }
}

/* Starts from the scenario with --profile and --set written into it, and without its `catches` and
 * `reaches` lines. */
static void begin_shrinker(struct shrinker *shrinker, const struct scenario *scenario)
{
    const struct run_options *run = &shrinker->child_runner.options->run;
    struct buffer *text = &shrinker->candidate;
    struct statements rest = scenario->statements;
    bool names_profile = false;
    for (; rest.count && statement_is_header(rest.items); rest.items++, rest.count--) {
        if (!text_is(rest.items->name, "profile")) continue;
        scenario_print(text, (struct statements){rest.items, 1});
        names_profile = true;
    }
    if (!names_profile && run->profile != PROFILE_CURRENT)
        buffer_format(text, "profile %s\n", profile_name(run->profile));
    for (size_t i = 0; i < run->setting_count; i++) {
        buffer_string(text, "set ");
        setting_write(text, run->settings[i]);
        buffer_byte(text, '\n');
    }
    struct scenario parsed;
    scenario_print(text, rest);
    if (scenario_parse(scenario->file, buffer_text(text), &shrinker->scratch, &parsed,
                       &shrinker->error) == STATUS_OK)
        shrinker_adopt(shrinker, buffer_text(text));
}

/* With the default settle_steps, each candidate that loops for ever takes seconds to fail. A lower
 * bound is sound as long as the run without faults stays within it. */
static void bound_steps(struct shrinker *shrinker)
{
    if (!shrinker_exceeds_steps(shrinker) || !shrinker->must_hold_without_faults ||
        strstr(shrinker->scenario.text.data, "settle_steps"))
        return;
    const struct node *first = shrinker->nodes.items;
    const char *start =
        statement_is_header(first->statement) ? text_end(first->span) : first->span.data;
    shrinker_try_edit(shrinker, (struct text){start, 0}, TEXT("set settle_steps=10000\n"));
}

/* Runs the scenario once, to learn how it fails and to set the timeout. Returns false if it does
 * not fail. */
static bool find_failure(struct shrinker *shrinker)
{
    const struct shrink_options *options = shrinker->child_runner.options;
    double scale =
        storage_spec_is_server(options->backend) || storage_spec_is_server(options->compare) ? 30
                                                                                             : 1;
    double started = clock_seconds();
    shrinker->child_runner.timeout_seconds = 30 * scale;
    shrinker->child_runner.steps_reset_timeout = !options->runs_are_short;
    child_runner_run(&shrinker->child_runner, shrinker->scenario.text, options->run.faults,
                     &shrinker->failure);
    if (shrinker->failure.status != STATUS_BROKEN) {
        shrinker->error = shrinker->failure.error;
        return false;
    }
    bool hangs = strcmp(shrinker->failure.invariant, "hang") == 0;
    shrinker->child_runner.steps_reset_timeout &= hangs;
    shrinker->child_runner.timeout_seconds =
        hangs ? scale : 4 * scale + 10 * (clock_seconds() - started);

    vector_each (node, &shrinker->nodes) note_portable_paths(shrinker, node->statement);
    shrinker_try(shrinker);
    if (strcmp(shrinker->failure.invariant, "expectation") != 0) drop_all_expectations(shrinker);
    if (options->run.faults) {
        struct child_result clean;
        child_runner_run(&shrinker->child_runner, shrinker->scenario.text, 0, &clean);
        shrinker->must_hold_without_faults = clean.status == STATUS_OK;
    }
    bound_steps(shrinker);
    return true;
}

/* If the result still names files, its rerun line needs --allow for the original's folder. */
static struct allowances allowances_of_result(struct shrinker *shrinker)
{
    struct allowances given = shrinker->child_runner.options->run.allowed;
    VECTOR(const char *) needed = {.arena = &shrinker->scratch};
    for (size_t i = 0; i < given.count; i++) vector_push(&needed, given.items[i]);

    bool names_paths = false;
    vector_each (node, &shrinker->nodes) names_paths |= names_a_path(node->statement);
    const char *home = path_resolve(&shrinker->scratch,
                                    access_home(&shrinker->scratch, shrinker->child_runner.file));
    const char *working = path_resolve(&shrinker->scratch, ".");
    if (names_paths && home && working && !path_is_within(home, working))
        vector_push(&needed, home);
    return (struct allowances){needed.items, needed.count, false};
}

/* People share the result, so a `load` loses the secrets in its URI. Other lines stay as they are,
 * because a row's value may look like a URI, and the failure may depend on that value. */
static void hide_credentials(struct buffer *out, const struct shrinker *shrinker, size_t copied_at)
{
    struct buffer copy = {.arena = out->arena};
    bool has_hidden = false;
    vector_each (node, &shrinker->nodes) {
        struct text line = node->statement->text;
        if (!text_is(node->statement->name, "load") || !passwords_in_uri(line)) continue;
        size_t offset = (size_t)(line.data - shrinker->scenario.text.data);
        memcpy(out->data + copied_at + offset, passwords_hidden(&copy, line).data, line.size);
        has_hidden = true;
    }
    if (has_hidden) report_comment(out, TEXT("To rerun, fill in what the stars hide in `load`."));
}

static void write_result(struct buffer *out, struct shrinker *shrinker)
{
    const struct shrink_options *options = shrinker->child_runner.options;
    const struct child_result *failure = &shrinker->failure;
    uint64_t faults = options->run.faults;
    enum invariant invariant;
    bool is_invariant = invariant_find(text_of(failure->invariant), &invariant);
    report_comment(out, text_format(&shrinker->scratch, "%s `%s`: %s",
                                    is_invariant ? "Breaks" : "Fails as", failure->invariant,
                                    failure->error.message));
    if (faults && !shrinker->must_hold_without_faults)
        report_comment(out, TEXT("The file that this came from failed with no fault on as well."));
    if (options->origin) report_comment(out, text_of(options->origin));
    if (options->confirmer)
        report_comment(out, TEXT("Shrunk on the model, and confirmed on the real service."));
    buffer_string(out, "# To rerun: ");
    struct run_options rerun = {.faults = faults, .allowed = allowances_of_result(shrinker)};
    const struct shrink_options *place = options->confirmer ? options->confirmer->options : options;
    if (place->service) rerun.faults = 0;
    report_rerun(out, options->out ? options->out : "-", &rerun,
                 place->service ? place->backend : NULL, place->service,
                 place->service && strcmp(failure->invariant, "compare") == 0);
    buffer_byte(out, '\n');

    const struct node *first = shrinker->nodes.items;
    size_t header_size =
        shrinker->nodes.count && statement_is_header(first->statement) ? first->span.size : 0;
    buffer_append(out, text_slice(shrinker->scenario.text, 0, header_size));
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (faults == fault_bit(fault) && is_invariant && shrinker->must_hold_without_faults)
            buffer_format(out, "catches %s %s\n", fault_table[fault].name, failure->invariant);
    buffer_byte(out, '\n');
    size_t copied_at = out->size - header_size;
    buffer_append(out,
                  text_slice(shrinker->scenario.text, header_size, shrinker->scenario.text.size));
    hide_credentials(out, shrinker, copied_at);
}

/* Whether the service breaks the same invariant. The failure then has the service's message. */
static bool is_confirmed(struct shrinker *shrinker, struct child_runner *confirmer)
{
    struct child_result result;
    child_runner_run(confirmer, shrinker->scenario.text, 0, &result);
    if (result.status == STATUS_ENVIRONMENT && !interrupt_signal()) shrinker->error = result.error;
    if (result.status != STATUS_BROKEN ||
        strcmp(result.invariant, shrinker->failure.invariant) != 0)
        return false;
    shrinker->failure = result;
    return true;
}

/* The model runs a candidate some hundred times as fast as the service does. */
static void shrink_on_model(struct shrinker *shrinker, struct arena *arena, struct shrunk *result)
{
    struct shrink_options options = *shrinker->child_runner.options;
    options.backend = options.service = options.compare = NULL;
    options.run =
        (struct run_options){.faults = shrinker->failure.known, .allowed = options.run.allowed};
    options.confirmer = &shrinker->child_runner;
    struct error error;
    if (shrink(&shrinker->scenario, &options, arena, result, &error) != STATUS_OK)
        shrinker->error = error;
}

static void shrink_failure(struct shrinker *shrinker, struct arena *arena, struct shrunk *result)
{
    if (shrinker->failure.known) shrink_on_model(shrinker, arena, result);
    if (result->invariant.data) return;

    reduce(shrinker);
    struct child_runner *confirmer = shrinker->child_runner.options->confirmer;
    if (confirmer && !is_confirmed(shrinker, confirmer)) return;
    struct buffer text = {.arena = arena};
    write_result(&text, shrinker);
    result->text = buffer_text(&text);
    result->invariant = text_copy(arena, text_of(shrinker->failure.invariant));
    result->message = text_copy(arena, text_of(shrinker->failure.error.message));
    result->known =
        confirmer ? shrinker->child_runner.options->run.faults : shrinker->failure.known;
    result->commands = (int64_t)shrinker->commands;
}

enum status shrink(const struct scenario *scenario, const struct shrink_options *options,
                   struct arena *arena, struct shrunk *result, struct error *error)
{
    *result = (struct shrunk){0};
    if (storage_spec_is_file(options->backend) || storage_spec_is_file(options->compare))
        return error_set(error, STATUS_BAD_INPUT,
                         "shrink keeps no storage, so it takes no sqlite:FILE; give that to `run`");
    struct run_options checking = {.no_saving = true, .allowed = options->run.allowed};
    enum status status = scenario_check(scenario, &checking, error);
    struct expansion whole;
    if (status == STATUS_OK)
        status = includes_expand(scenario, checking.allowed, arena, &whole, error);
    if (status != STATUS_OK) return status;
    if (whole.files.count)
        includes_anchor_paths(scenario, checking.allowed, whole.statements, arena);

    struct shrinker shrinker = {.child_runner = {.options = options, .file = scenario->file},
                                .rejected.arena = arena};
    begin_shrinker(&shrinker, &(struct scenario){scenario->file, .statements = whole.statements});
    if (shrinker.error.status == STATUS_OK && find_failure(&shrinker)) {
        shrink_failure(&shrinker, arena, result);
    } else if (shrinker.error.status == STATUS_BAD_INPUT && shrinker.child_runner.runs) {
        /* Run the original text, so that the error has the line number of the user's file. */
        child_runner_run(&shrinker.child_runner, scenario->text, options->run.faults,
                         &shrinker.failure);
        if (shrinker.failure.status == STATUS_BAD_INPUT) shrinker.error = shrinker.failure.error;
    }
    result->commands_before = (int64_t)scenario_count_commands(whole.statements);
    result->runs += shrinker.child_runner.runs;
    result->commands_run += shrinker.child_runner.commands;

    status = child_runner_close(&shrinker.child_runner, error);
    if (shrinker.error.status != STATUS_OK) {
        *error = shrinker.error;
        status = error->status;
    }
    shrinker_free(&shrinker);
    return status;
}
