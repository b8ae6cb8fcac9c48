#include "sim/tools/sweep/measure.h"

#include "core/base/number.h"
#include "sim/run/expect.h"
#include "sim/world/world.h"

struct meter {
    struct listener listener;
    const struct measuring *how;
    struct arena *arena;
    struct measurement *measurement;
    struct lag_watch lag_watch;
    struct stopwatch stopwatch;
    struct error error; /* Set if the `costs` job fails. */
};

struct costs_taker {
    struct listener listener;
    struct costs *costs;
};

static bool take_costs(struct listener *self, const struct run_event *event)
{
    if (event->kind != EVENT_ROW) return true;
    const struct bson_item *v = event->row.values;
    *((struct costs_taker *)self)->costs =
        (struct costs){v[0].integer, v[1].integer, v[2].integer, v[3].integer, v[4].integer,
                       v[5].integer, v[6].integer, v[7].integer, v[8].integer};
    return true;
}

struct objects_taker {
    struct listener listener;
    struct object_figures *objects;
};

static bool take_object_costs(struct listener *self, const struct run_event *event)
{
    if (event->kind != EVENT_ROW) return true;
    const struct bson_item *v = event->row.values;
    *((struct objects_taker *)self)->objects = (struct object_figures){
        v[0].integer, v[1].integer, v[2].integer, v[3].integer, v[4].integer};
    return true;
}

static void take_figures(struct meter *meter, struct instance *instance, struct outlook outlook)
{
    const struct world *world = instance->world;
    struct measurement *measurement = meter->measurement;
    struct figures figures = {
        .lag = instance->lag,
        .is_caught_up = instance->lag.visible >= world->source.last_change,
        .is_acknowledged = instance->lag.acknowledged == world->requests.count,
        .outlook = outlook,
        .history = lag_watch_history(&meter->lag_watch, instance->index, meter->arena)};
    if (instance->replication) figures.instance = text_copy(meter->arena, instance->name);
    struct costs_taker taker = {{take_costs}, &figures.costs};
    if (instance_run(instance, "costs", (struct text){0}, &taker.listener) != STATUS_OK)
        meter->error = *instance->context.error;
    struct objects_taker objects = {{take_object_costs}, &figures.objects};
    if (instance_run(instance, "object-costs", (struct text){0}, &objects.listener) != STATUS_OK)
        meter->error = *instance->context.error;
    vector_push(&measurement->instances, figures);
    measurement->profile = instance->context.profile;
    if (!meter->how->takes_sizes) return;

    struct server_sizes sizes = mongodb_bucket_sizes(instance->context.backend),
                        *all = &measurement->sizes;
    all->known = sizes.known && (all->known || instance->index == 0);
    all->data_bytes += sizes.data_bytes;
    all->storage_bytes += sizes.storage_bytes;
    all->index_bytes += sizes.index_bytes;
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct meter *meter = (struct meter *)self;
    lag_watch_see(&meter->lag_watch, event);
    stopwatch_see(&meter->stopwatch, event);
    if (event->kind == EVENT_END && !meter->how->service) {
        struct outlook outlooks[WORLD_MAX_INSTANCES];
        trends_judge(&meter->lag_watch, event->world, outlooks);
        vector_each (instance, &event->world->instances)
            take_figures(meter, *instance, outlooks[(*instance)->index]);
    }
    return true;
}

struct refusal_watch {
    struct row_sink sink;
    const char *file;
    struct error first;
};

static void watch_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    struct refusal_watch *watch = (struct refusal_watch *)self;
    if (strcmp(row.names[0], "error") != 0 || watch->first.status != STATUS_OK ||
        statement_expects_error(statement))
        return;
    error_set(&watch->first, STATUS_BROKEN, "`%.*s` is refused with %.*s: %.*s",
              TEXT_ARGS(statement->name), TEXT_ARGS(row.values[0].bytes),
              TEXT_ARGS(row.values[1].bytes));
    error_locate(&watch->first, statement_file(statement, watch->file), statement->line,
                 statement->column);
    watch->first.code = "expectation";
}

/* Fails the outcome with `error`, unless the outcome has already failed. */
static void fail_with(struct run_outcome *outcome, const struct error *error)
{
    if (outcome->status != STATUS_OK || error->status == STATUS_OK) return;
    outcome->status = error->status;
    outcome->error = *error;
    outcome->invariants[0] = error->code;
    outcome->invariant_count = error->status == STATUS_BROKEN;
}

enum status measure(const struct scenario *scenario, const struct measuring *how,
                    struct arena *arena, struct measurement *measurement,
                    struct run_outcome *outcome)
{
    *measurement = (struct measurement){.instances.arena = arena};
    *outcome = (struct run_outcome){0};
    struct runner *runner = how->service;
    if (!runner) outcome->status = runner_open(how->backend, false, &runner, &outcome->error);
    if (outcome->status != STATUS_OK) return outcome->status;

    struct meter meter = {
        .listener = {see}, .how = how, .arena = arena, .measurement = measurement};
    meter.stopwatch =
        (struct stopwatch){measurement->seconds, .asks_server = how->takes_processor_time};
    struct refusal_watch watch = {.sink.row = watch_row, .file = scenario->file};
    struct run_options options = how->options;
    options.no_expectations = options.no_saving = true;
    options.recorder = &meter.listener;
    options.sink = &watch.sink;
    runner_run(runner, scenario, &options, outcome);
    arena_free(&meter.lag_watch.arena);
    outcome->detail = text_copy(arena, outcome->detail);

    struct error closing = {0};
    if (!how->service) runner_close(runner, &closing);
    fail_with(outcome, &watch.first);
    fail_with(outcome, &meter.error);
    fail_with(outcome, &closing);
    return outcome->status;
}
