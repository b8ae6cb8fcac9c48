#include "sim/tools/sweep/measure.h"

#include "core/base/number.h"
#include "sim/host/process.h"
#include "sim/run/expect.h"
#include "sim/world/world.h"

/* One instance's lag at each commit that made rows visible. */
struct lag_history {
    int64_t visible;
    VECTOR(int64_t) lags_ms;
};

struct meter {
    struct listener listener;
    const struct measuring *how;
    struct arena *arena;
    struct measurement *measurement;
    struct lag_history histories[WORLD_MAX_INSTANCES];
    double step_began;
    struct error error; /* Set if the `costs` job fails. */
};

static void note_lag(struct meter *meter, const struct instance *instance)
{
    struct lag_history *history = &meter->histories[instance->index];
    const struct world *world = instance->world;
    while (instance->replication && history->visible < instance->lag.visible) {
        struct source_entry oldest = source_db_entry(&world->source, ++history->visible);
        if (entry_is_marker(&oldest)) continue;
        history->lags_ms.arena = meter->arena;
        vector_push(&history->lags_ms, world->now_ms - oldest.time_ms);
        break;
    }
    history->visible = instance->lag.visible;
}

static int64_t highest(const int64_t *lags_ms, size_t count)
{
    int64_t most = 0;
    for (size_t i = 0; i < count; i++) most = max_i64(most, lags_ms[i]);
    return most;
}

/* Lag that settles rises at first too, but by less and less. */
static bool rise_flattens(const int64_t *lags_ms, size_t count)
{
    size_t third = count / 3;
    int64_t early = highest(lags_ms, count - 2 * third), middle = highest(lags_ms, count - third);
    return 2 * (highest(lags_ms, count) - middle) <= middle - early;
}

static enum trend trend_of(const struct lag_history *history)
{
    size_t count = history->lags_ms.count, third = count / 3;
    const int64_t *lags_ms = history->lags_ms.items;
    /* With fewer than six commits, compare the last with the second. An overloaded instance commits
     * rarely, and its first commit is no guide because the instance was idle before it. */
    if (third < 2)
        return count > 2 && lags_ms[count - 1] > 3 * lags_ms[1] ? TREND_GROWS : TREND_UNKNOWN;
    int64_t most_early = highest(lags_ms, third), least_late = INT64_MAX;
    for (size_t i = count - third; i < count; i++) least_late = min_i64(least_late, lags_ms[i]);
    /* The last commit is left out here, as the writes had stopped before its batch was full. */
    bool flattens = rise_flattens(lags_ms, count - 1);
    return 4 * least_late > 5 * most_early && !flattens ? TREND_GROWS : TREND_SETTLES;
}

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

static void take_figures(struct meter *meter, struct instance *instance)
{
    const struct world *world = instance->world;
    struct measurement *measurement = meter->measurement;
    struct figures figures = {.lag = instance->lag,
                              .is_caught_up = instance->lag.visible >= world->source.last_change,
                              .is_acknowledged =
                                  instance->lag.acknowledged == world->requests.count,
                              .trend = trend_of(&meter->histories[instance->index])};
    if (instance->replication) figures.instance = text_copy(meter->arena, instance->name);
    struct costs_taker taker = {{take_costs}, &figures.costs};
    if (instance_run(instance, "costs", (struct text){0}, &taker.listener) != STATUS_OK)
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

static void time_step(struct meter *meter, enum activity activity)
{
    if (activity == ACTIVITY_DEPLOY || activity == ACTIVITY_LOAD) return;
    enum timing timing = TIMING_WRITE;
    if (activity == ACTIVITY_COMPACT || activity == ACTIVITY_CLEANUP) timing = TIMING_COMPACT;
    if (activity == ACTIVITY_SYNC || activity == ACTIVITY_QUERY) timing = TIMING_READ;
    double seconds = clock_seconds() - meter->step_began;
    meter->measurement->seconds[timing] += seconds;
    meter->measurement->seconds[TIMING_TOTAL] += seconds;
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct meter *meter = (struct meter *)self;
    if (event->instance) note_lag(meter, event->instance);
    if (event->kind == EVENT_STEP_BEGIN) meter->step_began = clock_seconds();
    if (event->kind == EVENT_STEP_END) time_step(meter, event->actor->activity);
    if (event->kind == EVENT_END) {
        vector_each (instance, &event->world->instances) take_figures(meter, *instance);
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
    struct runner *runner;
    outcome->status = runner_open(how->backend, false, &runner, &outcome->error);
    if (outcome->status != STATUS_OK) return outcome->status;

    struct meter meter = {
        .listener = {see}, .how = how, .arena = arena, .measurement = measurement};
    struct refusal_watch watch = {.sink.row = watch_row, .file = scenario->file};
    struct run_options options = how->options;
    options.no_expectations = options.no_saving = true;
    options.recorder = &meter.listener;
    options.sink = &watch.sink;
    runner_run(runner, scenario, &options, outcome);
    outcome->detail = text_copy(arena, outcome->detail);

    struct error closing = {0};
    runner_close(runner, &closing);
    fail_with(outcome, &watch.first);
    fail_with(outcome, &meter.error);
    fail_with(outcome, &closing);
    return outcome->status;
}

static int compare_samples(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

struct spread spread_of(double *samples, size_t count)
{
    REQUIRE(count > 0);
    qsort(samples, count, sizeof *samples, compare_samples);
    return (struct spread){(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[0],
                           samples[count - 1]};
}
