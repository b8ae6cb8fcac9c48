/* Keeps a model of each instance, hands it the instance's events, and collects the violations. */
#include "sim/check/checker.h"

#include "sim/check/check.h"

struct checker {
    struct listener listener;
    struct violations violations;
    bool shows_loaded_data;
    bool closed; /* The failing step is over. */

    VECTOR(struct instance_model *) models;
    struct run_model run;
    struct source_history source;
    struct query_plans plans;
    struct arena arena, scratch;
    struct buffer key;
};

static void add_check(struct checker *checker, const struct check *check)
{
#define ADD_IF_HANDLED(handler)                                                                    \
    checker->run.having.handler.arena = &checker->arena;                                           \
    if (check->handler) vector_push(&checker->run.having.handler, check);
    CHECK_HANDLERS(ADD_IF_HANDLED)
    for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
        checker->run.on[kind].arena = &checker->arena;
        if (check->on[kind]) vector_push(&checker->run.on[kind], check->on[kind]);
    }
}

static void add_model(struct checker *checker, struct instance *instance)
{
    REQUIRE(instance->index == checker->models.count);
    for (const struct check *const *check = check_table; instance->index == 0 && *check; check++)
        if (check_is_possible(*check, checker->run.evidence)) add_check(checker, *check);

    struct instance_model *model = arena_new(&checker->arena, struct instance_model);
    model->instance = instance;
    model->recent_states = arena_array(&checker->arena, struct owned_state *, RECENT_STATES);
    model->run = &checker->run;
    model->violations = &checker->violations;
    model->source = &checker->source;
    model->plans = &checker->plans;
    model->arena = model->streams.arena = model->configs.arena = &checker->arena;
    model->configs_by_id.arena = model->listed.arena = &checker->arena;
    model->jobs.arena = model->compactions.arena = &checker->arena;
    model->scratch = &checker->scratch;
    model->key = &checker->key;
    model->row_limit.low = INT64_MAX;
    checker->source.source = &instance->world->source;
    vector_push(&checker->models, model);
}

static void show_to(struct checker *checker, struct instance_model *model,
                    const struct run_event *event)
{
    struct violations *violations = &checker->violations;
    size_t known = violations->count;
    model_see(model, event);
    arena_reset(&checker->scratch);
    /* Work that never ends is a failure of the whole run, not of the instance that hears of it. */
    bool names_instance = checker->models.count > 1 && event->kind != EVENT_NO_REST;
    for (; names_instance && known < violations->count; known++) {
        violations->open = &violations->found[known];
        violation_show(violations, "instance", "%s",
                       quoted_name(violations, model->instance->name));
    }
    violations->open = NULL;
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct checker *checker = (struct checker *)self;
    if (checker->closed) return false;
    if (event->kind == EVENT_INSTANCE) add_model(checker, event->instance);
    if (event->kind == EVENT_STEP_BEGIN && event->actor->activity == ACTIVITY_LOAD)
        checker->violations.hides_data = !checker->shows_loaded_data;

    if (event->instance)
        show_to(checker, checker->models.items[event->instance->index], event);
    else
        vector_each (model, &checker->models) show_to(checker, *model, event);

    if (checker->violations.count == 0) return true;
    checker->closed = event->kind == EVENT_STEP_END || !event->actor;
    return false;
}

struct checker *checker_new(unsigned evidence, bool shows_loaded_data)
{
    struct checker *checker = heap_new(struct checker);
    checker->listener.see = see;
    checker->shows_loaded_data = shows_loaded_data;
    checker->run.evidence = evidence;
    checker->models.arena = checker->run.clients.arena = &checker->arena;
    checker->run.all_states.arena = &checker->arena;
    checker->source.arena = checker->plans.by_select.arena = &checker->arena;
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker) return;
    states_free(&checker->run);
    vector_each (model, &checker->models) model_free(*model);
    source_history_free(&checker->source);
    buffer_free(&checker->key);
    arena_free(&checker->violations.arena);
    arena_free(&checker->scratch);
    arena_free(&checker->arena);
    free(checker);
}

struct listener *checker_listener(struct checker *checker) { return &checker->listener; }

size_t checker_violations(const struct checker *checker, const struct violation **violations)
{
    *violations = checker->violations.found;
    return checker->violations.count;
}
