#include "sim/run/run.h"

#include "core/base/hash.h"
#include "core/rules/rules.h"
#include "sim/host/process.h"
#include "sim/run/needs.h"
#include "sim/run/session.h"
#include "sim/service/powersync/provider.h"

enum status runner_open(const char *backend, bool keep, struct runner **runner, struct error *error)
{
    struct storage *storage;
    *runner = NULL;
    /* Exiting on the spot would leave the file in mid-transaction. */
    if (storage_spec_is_file(backend)) interrupt_hold();
    enum status status = storage_open(backend ? backend : "sqlite", keep, &storage, error);
    if (status != STATUS_OK) return status;
    *runner = heap_new(struct runner);
    (*runner)->model = model_provider_of(storage);
    (*runner)->hasher = hasher_new();
    (*runner)->rules_cache = rules_cache_new();
    return STATUS_OK;
}

enum status runner_open_service(const char *checkout, const char *backend, bool keep,
                                struct runner **runner, struct error *error)
{
    if (!checkout) return runner_open(backend, keep, runner, error);
    enum status status = runner_open(NULL, false, runner, error);
    if (status != STATUS_OK) return status;
    struct powersync_options options = {checkout, backend, keep, (*runner)->model.storage};
    status = powersync_open(&options, &(*runner)->real, error);
    if (status == STATUS_OK) return status;
    runner_close(*runner, &(struct error){0});
    *runner = NULL;
    return status;
}

void runner_time_service(struct runner *runner) { runner->real->keeps_time = true; }

const struct lacks *runner_lacks(const struct runner *runner)
{
    return runner->real ? &runner->real->lacks : &runner->model.provider.lacks;
}

unsigned evidence_lacked(const struct lacks *lacks)
{
    return (lacks_capability(lacks, CAN_VIRTUAL_TIME) ? EVIDENCE_VIRTUAL_TIME : 0U) |
           (lacks_capability(lacks, CAN_COUNT_COSTS) ? EVIDENCE_COSTS : 0U);
}

unsigned runner_evidence(const struct runner *runner)
{
    return EVIDENCE_ALL & ~evidence_lacked(runner_lacks(runner));
}

enum status runner_close(struct runner *runner, struct error *error)
{
    if (!runner) return STATUS_OK;
    enum status status = storage_clean_up(runner->model.storage, error);
    if (runner->real && powersync_close(runner->real, error) != STATUS_OK) status = error->status;
    storage_close(runner->model.storage);
    hasher_free(runner->hasher);
    rules_cache_free(runner->rules_cache);
    arena_free(&runner->arena);
    for (size_t i = 0; i < COUNT_OF(runner->scratch); i++) arena_free(&runner->scratch[i]);
    free(runner);
    return status;
}

const char *runner_kept(const struct runner *runner, size_t index)
{
    if (runner->real) return powersync_kept(runner->real, index);
    return storage_kept(runner->model.storage, index);
}

bool outcome_breaks(const struct run_outcome *outcome, const char *invariant)
{
    for (size_t i = 0; i < outcome->invariant_count; i++)
        if (strcmp(outcome->invariants[i], invariant) == 0) return true;
    return false;
}

const char *outcome_skipped(const struct run_outcome *outcome)
{
    return outcome->status == STATUS_BAD_INPUT ? outcome->error.code : NULL;
}

const char *outcome_failure_name(const struct run_outcome *outcome)
{
    if (outcome->status == STATUS_BROKEN) return outcome->invariants[0];
    return outcome->status == STATUS_BAD_INPUT ? "input" : "environment";
}

static enum status replay(struct runner *runner, const struct script *script,
                          const struct run_options *options, struct update *update,
                          struct run_outcome *outcome)
{
    struct session session;
    enum status status = session_open(&session, runner, script, options, update, outcome);
    if (status == STATUS_OK) status = session_execute(&session, script->commands);
    if (status == STATUS_OK) status = session_finish(&session);
    session_close(&session);
    return status;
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
        return outcome_fail_as(outcome, "reaches");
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
    options.listener = options.recorder = NULL;
    struct run_outcome faulty;
    const char *invariant = invariant_name(claim->invariant);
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
    return outcome_fail_as(outcome, "catches");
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
    if (status == STATUS_OK && runner->real)
        status = script_check_needs(&script, options, &runner->real->lacks, &error);
    if (status != STATUS_OK) {
        *outcome = (struct run_outcome){.status = status, .error = error};
        return status;
    }

    struct update update = {scenario->text, &runner->arena, .edits.list.arena = &runner->arena,
                            .omits_messages = runner->real != NULL};
    status = replay(runner, &script, options, options->updated ? &update : NULL, outcome);
    /* Marks and fault switches are the model's. */
    if (options->no_expectations || options->faults || runner->real) return status;
    if (status == STATUS_OK) status = judge_reaches(&script, outcome);
    for (size_t i = 0; i < script.catches.count && status == STATUS_OK && !options->no_checks; i++)
        status = judge_catch(runner, &script, &script.catches.items[i], *options, outcome);
    return status;
}
