#include "sim/run/run.h"

#include "backends/storage.h"
#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/rules/rules.h"
#include "sim/check/checker.h"
#include "sim/host/process.h"
#include "sim/run/engine.h"

struct runner {
    struct storage *storage;
    struct hasher *hasher;
    struct rules_cache *rules_cache;
    struct arena arena; /* For one scenario and its outcome. */
    struct arena scratch[SCENARIO_MAX_DEPTH + 1];
};

enum status runner_open(const char *backend, bool keep, struct runner **runner, struct error *error)
{
    struct storage *storage;
    *runner = NULL;
    /* Exiting on the spot would leave the file in mid-transaction. */
    if (storage_spec_is_file(backend)) interrupt_hold();
    enum status status = storage_open(backend ? backend : "sqlite", keep, &storage, error);
    if (status != STATUS_OK) return status;
    *runner = heap_new(struct runner);
    (*runner)->storage = storage;
    (*runner)->hasher = hasher_new();
    (*runner)->rules_cache = rules_cache_new();
    return STATUS_OK;
}

enum status runner_close(struct runner *runner, struct error *error)
{
    if (!runner) return STATUS_OK;
    enum status status = storage_clean_up(runner->storage, error);
    storage_close(runner->storage);
    hasher_free(runner->hasher);
    rules_cache_free(runner->rules_cache);
    arena_free(&runner->arena);
    for (size_t i = 0; i < COUNT_OF(runner->scratch); i++) arena_free(&runner->scratch[i]);
    free(runner);
    return status;
}

const char *runner_kept(const struct runner *runner, size_t index)
{
    return storage_kept(runner->storage, index);
}

static bool outcome_breaks(const struct run_outcome *outcome, const char *invariant)
{
    for (size_t i = 0; i < outcome->invariant_count; i++)
        if (strcmp(outcome->invariants[i], invariant) == 0) return true;
    return false;
}

const char *outcome_failure_name(const struct run_outcome *outcome)
{
    if (outcome->status == STATUS_BROKEN) return outcome->invariants[0];
    return outcome->status == STATUS_BAD_INPUT ? "input" : "environment";
}

/* Completes an outcome whose error has its message. */
static enum status fail_as(struct run_outcome *outcome, const char *invariant)
{
    outcome->error.code = outcome->invariants[0] = invariant;
    outcome->invariant_count = 1;
    return outcome->status = outcome->error.status = STATUS_BROKEN;
}

static void describe_violations(const struct violation *violations, size_t count,
                                const struct world *world, struct arena *arena,
                                struct run_outcome *outcome)
{
    struct buffer detail = {.arena = arena};
    error_set(&outcome->error, STATUS_BROKEN, "%s", violations[0].message.data);
    fail_as(outcome, invariant_table[violations[0].invariant].name);
    buffer_append(&detail, violations[0].evidence);
    for (size_t i = 1; i < count; i++) {
        const char *name = invariant_table[violations[i].invariant].name;
        outcome->invariants[outcome->invariant_count++] = name;
        buffer_format(&detail, "The same step breaks `%s`: %s\n", name, violations[i].message.data);
    }
    if (world->rewritten_past)
        buffer_format(&detail,
                      "The `chunk` on line %d went below a checkpoint that a client had been told "
                      "of, which the service never does.\n",
                      world->rewritten_past);
    outcome->detail = buffer_text(&detail);
}

/* Of all that may have ended a replay, picks what explains the rest. */
static void conclude(struct engine *engine, const struct checker *checker, enum status status,
                     struct arena *arena)
{
    struct run_outcome *outcome = engine->outcome;
    const struct violation *violations = NULL;
    size_t count = checker ? checker_violations(checker, &violations) : 0;

    if (count > 0 && status != STATUS_ENVIRONMENT) {
        describe_violations(violations, count, engine->world, arena, outcome);
    } else if (status != STATUS_OK && interrupt_signal()) {
        outcome->status = error_set(&outcome->error, STATUS_ENVIRONMENT, "interrupted");
    } else if (engine->mismatch.status != STATUS_OK && status != STATUS_ENVIRONMENT) {
        outcome->error = engine->mismatch;
        outcome->detail = buffer_text(&engine->mismatch_detail);
        fail_as(outcome, "expectation");
    } else if (status ==
               STATUS_BROKEN) { /* With checks off, a run that does not end still fails. */
        if (outcome->error.status != STATUS_BROKEN)
            error_set(&outcome->error, STATUS_BROKEN, "the run does not come to rest");
        fail_as(outcome, outcome->error.code ? outcome->error.code : "progress");
    } else if (status != STATUS_OK) {
        outcome->error.status = outcome->status =
            status == STATUS_BAD_INPUT ? status : STATUS_ENVIRONMENT;
    }

    if (outcome->status == STATUS_OK)
        outcome->error = (struct error){0};
    else if (engine->latest)
        error_locate(&outcome->error, engine->script->file, engine->latest->line,
                     engine->latest->column);
}

/* Ctrl-C must also reach a command that takes many steps. */
static bool is_uninterrupted(struct listener *self, const struct run_event *event)
{
    (void)self, (void)event;
    return interrupt_signal() == 0;
}

static struct context starting_context(const struct runner *runner, const struct script *script,
                                       const struct run_options *options,
                                       struct run_outcome *outcome)
{
    struct context context = {.knobs = knobs_default(),
                              .profile = script->names_profile ? script->profile : options->profile,
                              .faults = options->faults,
                              .hasher = runner->hasher,
                              .rules_cache = runner->rules_cache,
                              .marks = &outcome->marks,
                              .error = &outcome->error};
    for (size_t i = 0; i < options->setting_count; i++)
        knobs_set(&context.knobs, options->settings[i]);
    for (size_t i = 0; i < options->override_count; i++)
        knobs_set(&context.knobs, options->overrides[i]);
    return context;
}

struct attempt {
    struct engine *engine;
    const struct world_setup *setup;
    const struct checker *checker;
    struct arena *arena;
    bool has_returned;
};

static enum status run_to_verdict(void *argument)
{
    struct attempt *attempt = argument;
    struct engine *engine = attempt->engine;
    const struct run_outcome *outcome = engine->outcome;
    enum status status = world_open(engine->world, attempt->setup);
    if (status == STATUS_OK) status = engine_run(engine);
    conclude(engine, attempt->checker, status, attempt->arena);
    if (engine->update && status == STATUS_OK &&
        (outcome->status == STATUS_OK || outcome_breaks(outcome, "expectation")))
        edits_apply(&engine->update->edits, engine->update->text, engine->options->updated);
    attempt->has_returned = true;
    return outcome->status;
}

/* The replay ran out of memory, or was too slow to notice Ctrl-C, and stopped in mid-step. */
static void conclude_abandoned(struct runner *runner, struct engine *engine)
{
    storage_abandon(runner->storage);
    states_close(&engine->states);
    for (size_t i = 0; i < COUNT_OF(runner->scratch); i++) arena_free(&runner->scratch[i]);
    if (engine->update) engine->options->updated->size = 0;
    engine->outcome->invariant_count = 0;
    conclude(engine, NULL, STATUS_ENVIRONMENT, &runner->arena);
    error_locate(&engine->outcome->error, engine->script->file, 0, 0);
}

static enum status replay(struct runner *runner, const struct script *script,
                          const struct run_options *options, struct update *update,
                          struct run_outcome *outcome)
{
    *outcome = (struct run_outcome){.faults = options->faults};
    struct checker *checker = options->no_checks ? NULL : checker_new(options->show_data);
    struct listener interruption = {is_uninterrupted};
    struct world_setup setup = {
        .context = starting_context(runner, script, options, outcome),
        .storage = runner->storage,
        .listeners = {checker ? checker_listener(checker) : NULL, options->listener, &interruption},
        .keeps_events = script->shows_events};
    struct world world;
    struct engine engine = {.script = script,
                            .options = options,
                            .world = &world,
                            .scratch = runner->scratch,
                            .error = &outcome->error,
                            .update = update,
                            .defers_mismatch = options->faults || update,
                            .outcome = outcome,
                            .mismatch_detail.arena = &runner->arena};

    struct attempt attempt = {&engine, &setup, checker, &runner->arena, false};
    memory_guard_until(interrupt_is_overdue, run_to_verdict, &attempt, &outcome->error);
    if (!attempt.has_returned) conclude_abandoned(runner, &engine);

    /* Closing jobs must not disturb the verdict. */
    struct error verdict = outcome->error;
    world_close(&world);
    outcome->error = verdict;
    if (checker) checker_free(checker);
    return outcome->status;
}

static enum status judge_reaches(const struct script *script, struct run_outcome *outcome)
{
    for (size_t i = 0; i < script->reaches.count; i++) {
        const struct reach_claim *claim = &script->reaches.items[i];
        if (outcome->marks.hits[claim->mark]) continue;
        const struct mark_info *mark = &mark_table[claim->mark];
        error_set(&outcome->error, STATUS_BROKEN, "the run never reaches %s (%s)", mark->name,
                  mark->summary);
        error_locate(&outcome->error, script->file, claim->statement->line,
                     claim->statement->column);
        return fail_as(outcome, "reaches");
    }
    return STATUS_OK;
}

static enum status judge_catch(struct runner *runner, const struct script *script,
                               const struct catch_claim *claim, struct run_options options,
                               struct run_outcome *outcome)
{
    options.faults = fault_bit(claim->fault);
    options.no_saving = options.no_expectations = true;
    options.sink = NULL;
    options.listener = NULL;
    struct run_outcome faulty;
    const char *invariant = invariant_table[claim->invariant].name;
    enum status status = replay(runner, script, &options, NULL, &faulty);
    if (outcome_breaks(&faulty, invariant)) {
        outcome->catches++;
        return STATUS_OK;
    }

    outcome->faults = options.faults;
    if (status == STATUS_ENVIRONMENT) {
        outcome->error = faulty.error;
        return outcome->status = status;
    }
    const char *fault = fault_table[claim->fault].name;
    if (status == STATUS_OK)
        error_set(&outcome->error, STATUS_BROKEN, "with %s on, `%s` still holds, as does all else",
                  fault, invariant);
    else
        error_set(&outcome->error, STATUS_BROKEN,
                  "with %s on, `%s` still holds when line %d fails otherwise (%s: %s)", fault,
                  invariant, faulty.error.line,
                  status == STATUS_BROKEN ? faulty.error.code : "error", faulty.error.message);
    error_locate(&outcome->error, script->file, claim->statement->line, claim->statement->column);
    outcome->detail = faulty.detail;
    return fail_as(outcome, "catches");
}

enum status runner_run(struct runner *runner, const struct scenario *scenario,
                       const struct run_options *options, struct run_outcome *outcome)
{
    arena_reset(&runner->arena);
    rules_cache_trim(runner->rules_cache);
    struct script script;
    struct error error;
    enum status status =
        script_prepare(scenario, options, &runner->arena, runner->scratch, &script, &error);
    if (status != STATUS_OK) {
        *outcome = (struct run_outcome){.status = status, .error = error};
        return status;
    }

    struct update update = {scenario->text, &runner->arena, .edits.list.arena = &runner->arena};
    status = replay(runner, &script, options, options->updated ? &update : NULL, outcome);
    if (options->no_expectations || options->faults) return status;
    if (status == STATUS_OK) status = judge_reaches(&script, outcome);
    for (size_t i = 0; i < script.catches.count && status == STATUS_OK && !options->no_checks; i++)
        status = judge_catch(runner, &script, &script.catches.items[i], *options, outcome);
    return status;
}
