#include "sim/run/session.h"

#include "sim/host/process.h"

enum status outcome_fail_as(struct run_outcome *outcome, const char *invariant)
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
    outcome_fail_as(outcome, invariant_name(violations[0].invariant));
    buffer_append(&detail, violations[0].evidence);
    for (size_t i = 1; i < count; i++) {
        const char *name = invariant_name(violations[i].invariant);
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

/* Fills in the outcome. If several things went wrong, it reports the likeliest cause of the others:
 * a broken invariant first, then Ctrl-C, then a mismatch. */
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
        outcome_fail_as(outcome, "expectation");
    } else if (status == STATUS_BROKEN) {
        /* With checks off, a run that does not end still fails. */
        if (outcome->error.status != STATUS_BROKEN)
            error_set(&outcome->error, STATUS_BROKEN, "the run does not come to rest");
        outcome_fail_as(outcome, outcome->error.code ? outcome->error.code : "progress");
    } else if (status != STATUS_OK) {
        outcome->error.status = outcome->status =
            status == STATUS_BAD_INPUT ? status : STATUS_ENVIRONMENT;
    }

    if (outcome->status == STATUS_OK)
        outcome->error = (struct error){0};
    else if (engine->latest)
        error_locate(&outcome->error, statement_file(engine->latest, engine->script->file),
                     engine->latest->line, engine->latest->column);
}

/* Listens for the checks. It also lets Ctrl-C stop a job in the middle of a step. */
static bool see(struct listener *self, const struct run_event *event)
{
    struct session *session = (struct session *)self;
    struct listener *checks = session->checker ? checker_listener(session->checker) : NULL;
    bool holds = !checks || event->kind >= EVENT_EXPLANATION || checks->see(checks, event);
    return (holds || session->finishes_commands) && interrupt_signal() == 0;
}

static enum status conclude_if_failed(struct session *session, enum status status)
{
    const struct violation *violations;
    if (status != STATUS_OK ||
        (session->checker && checker_violations(session->checker, &violations)))
        conclude(&session->engine, session->checker, status, &session->runner->arena);
    session->has_returned = true;
    return status;
}

static enum status guard(struct session *session, guarded_work *work)
{
    struct engine *engine = &session->engine;
    struct runner *runner = session->runner;
    session->has_returned = false;
    memory_guard_until(interrupt_is_overdue, work, session, &engine->outcome->error);
    if (session->has_returned) return engine->outcome->status;

    /* The work ran out of memory, or was too slow to notice Ctrl-C, and stopped in mid-step. */
    storage_abandon(runner->model.storage);
    states_close(&engine->states);
    for (size_t i = 0; i < COUNT_OF(runner->scratch); i++) arena_free(&runner->scratch[i]);
    if (engine->update) engine->options->updated->size = 0;
    engine->outcome->invariant_count = 0;
    conclude(engine, NULL, STATUS_ENVIRONMENT, &runner->arena);
    error_locate(&engine->outcome->error, engine->script->file, 0, 0);
    return engine->outcome->status;
}

static enum status open_world(void *argument)
{
    struct session *session = argument;
    const struct run_options *options = session->engine.options;

    if (!options->no_checks)
        session->checker = checker_new(
            runner_evidence(session->runner) & ~options->withheld_evidence, options->show_data);
    world_listen(&session->world, &session->listener);
    world_listen(&session->world, options->listener);
    world_listen(&session->world, options->recorder);
    engine_open(&session->engine);
    return conclude_if_failed(session, world_open(&session->world));
}

enum status session_open(struct session *session, struct runner *runner,
                         const struct script *script, const struct run_options *options,
                         struct update *update, struct run_outcome *outcome)
{
    *outcome = (struct run_outcome){.faults = options->faults};
    *session = (struct session){{see}, runner, .checker = NULL};
    session->engine = (struct engine){.script = script,
                                      .options = options,
                                      .world = &session->world,
                                      .scratch = runner->scratch,
                                      .error = &outcome->error,
                                      .update = update,
                                      .defers_mismatch = options->faults || update,
                                      .outcome = outcome,
                                      .mismatch_detail.arena = &runner->arena};
    struct context context = {.knobs = knobs_default(),
                              .profile = script->names_profile ? script->profile : options->profile,
                              .faults = options->faults,
                              .explains = options->explains,
                              .hasher = runner->hasher,
                              .rules_cache = runner->rules_cache,
                              .marks = &outcome->marks,
                              .error = &outcome->error};
    for (size_t i = 0; i < options->setting_count; i++)
        knobs_set(&context.knobs, options->settings[i]);
    for (size_t i = 0; i < options->override_count; i++)
        if (!options->overrides[i].instance.data)
            knobs_set(&context.knobs, options->overrides[i].setting);
    world_init(&session->world, &context, runner->real ? runner->real : &runner->model.provider);
    return guard(session, open_world);
}

static enum status execute_pending(void *argument)
{
    struct session *session = argument;
    return conclude_if_failed(session, engine_execute(&session->engine, session->pending));
}

enum status session_execute(struct session *session, struct statements commands)
{
    session->pending = commands;
    return guard(session, execute_pending);
}

static enum status perform_work(void *argument)
{
    struct session *session = argument;
    return conclude_if_failed(session, session->work(session->work_argument));
}

enum status session_perform(struct session *session, guarded_work *work, void *argument)
{
    session->work = work;
    session->work_argument = argument;
    session->engine.latest = NULL;
    return guard(session, perform_work);
}

static enum status finish(void *argument)
{
    struct session *session = argument;
    struct engine *engine = &session->engine;
    enum status status = world_finish(&session->world);
    conclude(engine, session->checker, status, &session->runner->arena);
    /* The rows after a command that did not take place must not replace those in the file. */
    if (engine->update && status == STATUS_OK && !engine->outcome->was_refused)
        edits_apply(&engine->update->edits, engine->update->text, engine->options->updated);
    session->has_returned = true;
    return status;
}

enum status session_finish(struct session *session) { return guard(session, finish); }

void session_forget_failure(struct session *session)
{
    session->engine.latest = NULL;
    session->engine.mismatch.status = STATUS_OK;
    session->engine.mismatch_detail.size = 0;
    session->engine.outcome->status = STATUS_OK;
    session->engine.outcome->invariant_count = 0;
    session->engine.outcome->detail = (struct text){0};
}

void session_stop_checks(struct session *session)
{
    checker_free(session->checker);
    session->checker = NULL;
    session->world.broken = false;
    session_forget_failure(session);
}

void session_close(struct session *session)
{
    /* Closing jobs must not disturb the outcome. */
    struct error error = session->engine.outcome->error;
    session->world.listeners.count = 0;
    states_close(&session->engine.states);
    world_close(&session->world);
    checker_free(session->checker);
    session->engine.outcome->error = error;
}
