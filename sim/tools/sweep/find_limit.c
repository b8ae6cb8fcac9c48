#include "sim/tools/sweep/find_limit.h"

#include <math.h>

#include "core/base/number.h"

enum { NONE = -1, FIRST_RATE = 100 };

struct trial {
    int64_t value;
    bool holds;
};

struct search {
    struct sweep *sweep;
    int64_t least, most;
    VECTOR(struct trial) trials;
    int64_t held; /* The highest value known to hold, or NONE. */
};

enum status sweep_seek_limit(struct sweep *sweep, const char *name, int64_t max_lag_ms,
                             struct error *error)
{
    if (strchr(name, '='))
        return error_set(error, STATUS_BAD_INPUT,
                         "--find-limit takes a knob without values, such as write_rate");
    struct axis *axis = &sweep->axes[sweep->axis_count++];
    enum status status = axis_begin(axis, text_of(name), sweep->arena, error);
    if (status == STATUS_OK && axis->knob->kind == KNOB_CHOICE)
        return error_set(error, STATUS_BAD_INPUT,
                         "%s is a choice, so it has no limit: compare its values with --vary",
                         axis->knob->name);
    sweep->limit = (struct limit){.is_sought = true, .max_lag_ms = max_lag_ms};
    return status;
}

const struct figures *most_lagging(const struct measurement *measurement)
{
    const struct figures *worst = measurement->instances.items;
    vector_each (figures, &measurement->instances)
        if (figures->lag.max_lag_ms > worst->lag.max_lag_ms) worst = figures;
    return worst;
}

static enum status check_has_lag(struct sweep *sweep, const struct measurement *measurement)
{
    struct text workload = sweep->workloads.items[0].name;
    vector_each (figures, &measurement->instances) {
        if (!figures->instance.data)
            return error_set(&sweep->failure.error, STATUS_BAD_INPUT,
                             "%.*s declares no instance, so it has no lag to limit",
                             TEXT_ARGS(workload));
        if (!figures->is_caught_up)
            return error_set(&sweep->failure.error, STATUS_BAD_INPUT,
                             "%.*s ends before %.*s has caught up, so its highest lag is not "
                             "known: end it with `settle`",
                             TEXT_ARGS(workload), TEXT_ARGS(figures->instance));
    }
    return STATUS_OK;
}

/* Trials run without checks. The values that the report shows are run again with them. */
static enum status try_value(struct search *search, int64_t value)
{
    struct sweep *sweep = search->sweep;
    vector_each (trial, &search->trials)
        if (trial->value == value) return STATUS_OK;
    progress_show(&sweep->progress, "trying %s", axis_spelling(sweep->axes, value));
    struct point *point = arena_new(sweep->arena, struct point);
    point->values[0] = value;
    struct measuring how = {.options = sweep->how.options};
    how.options.no_checks = true;
    enum status status = sweep_measure(sweep, sweep->workloads.items, point, how, &point->counted);
    if (status == STATUS_OK) status = check_has_lag(sweep, &point->counted);
    if (status != STATUS_OK) return status;

    bool holds = most_lagging(&point->counted)->lag.max_lag_ms <= sweep->limit.max_lag_ms;
    vector_push(&search->trials, (struct trial){value, holds});
    if (holds) search->held = max_i64(search->held, value);
    return STATUS_OK;
}

/* The lowest value tried above the highest that held, or NONE. */
static int64_t lowest_broken(const struct search *search)
{
    int64_t lowest = NONE;
    vector_each (trial, &search->trials)
        if (trial->value > search->held && (lowest == NONE || trial->value < lowest))
            lowest = trial->value;
    return lowest;
}

/* A round number near the geometric mean, and strictly between the two. */
static int64_t between(int64_t low, int64_t high)
{
    double mean = sqrt((double)low * (double)high);
    double step = fmax(1, pow(10, floor(log10(fmax(1, (double)(high - low) / 3)))));
    return min_i64(high - 1, max_i64(low + 1, (int64_t)(round(mean / step) * step)));
}

static int64_t tenth_more(const struct search *search)
{
    return min_i64(search->most, search->held + max_i64(1, (search->held + 9) / 10));
}

/* The next value to try, or NONE when the search is over. */
static int64_t next_value(const struct search *search)
{
    int64_t held = search->held, broken = lowest_broken(search);
    /* A run takes as long as its load is heavy, so the rate is not overshot by much. */
    int64_t factor = axis_is_of(search->sweep->axes, "write_rate") ? 2 : 10;
    if (held == NONE) return broken > search->least ? max_i64(search->least, broken / 4) : NONE;
    if (held == search->most) return NONE;
    if (broken == NONE) return held > search->most / factor ? search->most : held * factor;
    if (broken - held > max_i64(1, held / 25)) return between(held, broken);

    /* Lag does not always rise with the value, so make sure that a little more does break. */
    const int64_t above[] = {held + held / 20, held + held / 10, tenth_more(search)};
    for (size_t i = 0; i < COUNT_OF(above); i++) {
        bool is_tried = above[i] > search->most;
        vector_each (trial, &search->trials) is_tried |= trial->value == above[i];
        if (!is_tried) return above[i];
    }
    return NONE;
}

static int64_t first_value(const struct axis *axis)
{
    if (axis_is_of(axis, "write_rate")) return FIRST_RATE;
    if (axis->knob->kind == KNOB_COST) return max_i64(axis->knob->usual, US_PER_MS);
    /* More of a batch limit may well mean less lag, so such a search comes down from the top. */
    return axis->knob->most;
}

static void conclude(const struct search *search)
{
    struct axis *axis = search->sweep->axes;
    struct limit *limit = &search->sweep->limit;
    limit->is_found = search->held != NONE;
    limit->value = limit->is_found ? search->held : search->least;
    limit->is_open = lowest_broken(search) == NONE;
    vector_each (trial, &search->trials)
        if (!trial->holds && trial->value < search->held) limit->is_uneven = true;

    int64_t half = limit->value / 2;
    if (half >= search->least && half < limit->value) axis_add(axis, half);
    axis_add(axis, limit->value);
    if (limit->is_found && !limit->is_open) axis_add(axis, tenth_more(search));
}

enum status limit_search(struct sweep *sweep)
{
    const struct axis *axis = sweep->axes;
    /* A rate of 0 is not the lightest load: it makes all the changes at once. */
    struct search search = {sweep, axis_is_of(axis, "write_rate") ? 1 : axis->knob->least,
                            axis->knob->most, .trials.arena = sweep->arena, .held = NONE};
    for (int64_t value = first_value(axis); value != NONE; value = next_value(&search)) {
        enum status status = try_value(&search, value);
        /* The workload has outgrown what a run may hold, and nothing has broken. */
        bool is_too_large = status == STATUS_BAD_INPUT && sweep->failure.status == status &&
                            search.held != NONE && lowest_broken(&search) == NONE;
        if (is_too_large) break;
        if (status != STATUS_OK) return status;
    }
    conclude(&search);
    return STATUS_OK;
}
