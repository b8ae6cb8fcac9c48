/* The report of a sweep whose workload declares instances: where does their lag settle? */
#include "sim/tools/sweep/find_limit.h"
#include "sim/tools/sweep/plot.h"
#include "sim/tools/sweep/report_kind.h"

static enum trend trend_at(const struct point *point, size_t instance)
{
    return point->counted.instances.items[instance].outlook.trend;
}

/* It grows if any instance's does, and settles if every instance's does. */
static enum trend trend_of_all(const struct point *point)
{
    enum trend all = TREND_SETTLES;
    vector_each (figures, &point->counted.instances)
        if (all != TREND_GROWS && figures->outlook.trend != TREND_SETTLES)
            all = figures->outlook.trend;
    return all;
}

static void write_trends(struct buffer *out, const struct sweep *sweep,
                         const struct workload *workload, size_t instance, size_t line)
{
    static const char *const phrases[] = {[TREND_SETTLES] = "settles",
                                          [TREND_GROWS] = "keeps growing",
                                          [TREND_UNKNOWN] = "may or may not settle"};
    static const enum trend order[] = {TREND_SETTLES, TREND_GROWS, TREND_UNKNOWN};
    const struct axis *axis = sweep->axes, *other = &sweep->axes[1];
    if (sweep_is_grid(sweep))
        buffer_format(out, " With %s=%s, the", other->name, axis_spelling_at(other, line));
    else
        buffer_string(out, " The");
    buffer_format(out, " lag of %.*s",
                  TEXT_ARGS(workload->points[0].counted.instances.items[instance].instance));
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        bool chosen[AXIS_MAX_VALUES] = {0}, any = false;
        for (size_t place = 0; place < axis->values.count; place++) {
            const struct point *point = &workload->points[sweep_index_at(sweep, place, line)];
            any |= chosen[place] = trend_at(point, instance) == order[i];
        }
        if (!any) continue;
        buffer_format(out, "%s %s at %s=", separator, phrases[order[i]], axis->name);
        axis_write_ranges(out, axis, chosen);
        if (order[i] == TREND_UNKNOWN) buffer_string(out, ": the run is too short to tell");
        separator = ", and";
    }
    buffer_byte(out, '.');
}

static bool always_settles(const struct sweep *sweep, const struct workload *workload,
                           size_t instance)
{
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        if (trend_at(&workload->points[i], instance) != TREND_SETTLES) return false;
    return true;
}

void lag_write_advice(struct buffer *out, const struct sweep *sweep,
                      const struct workload *workload)
{
    const struct measurement *first = &workload->points[0].counted;
    for (size_t i = 0; i < first->instances.count; i++) {
        if (sweep_is_grid(sweep) && always_settles(sweep, workload, i)) {
            buffer_format(out, " The lag of %.*s settles at every pair.",
                          TEXT_ARGS(first->instances.items[i].instance));
            continue;
        }
        for (size_t line = 0; line < sweep_line_count(sweep); line++)
            write_trends(out, sweep, workload, i, line);
    }
}

static void write_headline(struct buffer *out, const struct sweep *sweep,
                           const struct point *points)
{
    size_t count = sweep_baseline_index(sweep), tally[TREND_GROWS + 1] = {0};
    for (size_t i = 0; i < count; i++) tally[trend_of_all(&points[i])]++;
    if (tally[TREND_GROWS] == count) {
        buffer_string(out, "Replication falls behind at every value.");
    } else if (tally[TREND_SETTLES] == 0) {
        buffer_string(out, "The run is too short to tell whether replication can keep up.");
    } else if (sweep_is_grid(sweep)) {
        buffer_format(out, "Replication keeps up at %zu of the %zu pairs of values.",
                      tally[TREND_SETTLES], count);
    } else {
        bool chosen[AXIS_MAX_VALUES] = {0};
        for (size_t place = 0; place < count; place++)
            chosen[place] = trend_of_all(&points[sweep_index_at(sweep, place, 0)]) == TREND_SETTLES;
        buffer_format(out, "Replication keeps up at %s=", sweep->axes[0].name);
        axis_write_ranges(out, sweep->axes, chosen);
        buffer_byte(out, '.');
    }
}

static void write_highest_lag(struct buffer *out, const struct sweep *sweep,
                              const struct point *point)
{
    const struct figures *worst = most_lagging(&point->counted);
    buffer_format(out, " At %s, the lag of %.*s reaches %.10g s.", point_label(sweep, point),
                  TEXT_ARGS(worst->instance), (double)worst->lag.max_lag_ms / 1000);
}

static void write_limit(struct buffer *out, const struct sweep *sweep, const struct point *points)
{
    const struct limit *limit = &sweep->limit;
    const struct point *at = points, *last = &points[sweep_baseline_index(sweep) - 1];
    while (at->values[0] != limit->value) at++;
    double bound = (double)limit->max_lag_ms / 1000;
    if (!limit->is_found)
        buffer_format(out, "No value of %s that was tried keeps lag within %.10g s.",
                      sweep->axes[0].name, bound);
    else if (limit->is_open)
        buffer_format(out, "Lag stays within %.10g s even at %s, the most that can be tried.",
                      bound, point_label(sweep, at));
    else
        buffer_format(out, "The limit is %s, for lag within %.10g s.", point_label(sweep, at),
                      bound);
    for (const struct point *point = at; point <= last; point++)
        write_highest_lag(out, sweep, point);
    if (limit->is_uneven) buffer_string(out, " But some lower values break the bound.");
    /* Lag that settles may still have some way to go. */
    bool is_level = true;
    vector_each (figures, &at->counted.instances) is_level &= figures->outlook.is_level;
    if (limit->is_found && (trend_of_all(at) != TREND_SETTLES || !is_level))
        buffer_format(out, " The limit %s only for a run of this length.",
                      trend_of_all(at) == TREND_GROWS ? "holds" : "may hold");
}

/* No default workload declares instances, so a sweep of lag has one workload. */
static void advise(struct sweep *sweep)
{
    struct workload *workload = sweep->workloads.items;
    struct buffer out = {.arena = sweep->arena};
    (sweep->limit.is_sought ? write_limit : write_headline)(&out, sweep, workload->points);
    lag_write_advice(&out, sweep, workload);
    sweep->answer = workload->advice = buffer_text(&out);
    sweep->rule = TEXT("Rule: utilization is the share of its time that an instance needs for the "
                       "load, however large its batches grow. Above 1, lag keeps growing. Below 1 "
                       "it settles, once the run is long enough to show roughly where.");
}

struct panel lag_panel(const struct sweep *sweep, const struct workload *workload)
{
    struct panel panel = {.y_label = "max lag (s, log scale)", .is_logarithmic = true};
    vector_each (figures, &workload->points[0].counted.instances)
        panel_add_column(&panel, sweep, workload, TABLE_LAG, "max_lag_ms", figures->instance,
                         plain_name(sweep->arena, figures->instance), 1000);
    return panel;
}

static void plot_grid(struct buffer *out, const struct sweep *sweep, const struct panel *lags)
{
    static const char *const signs[] = {
        [TREND_SETTLES] = "", [TREND_GROWS] = "+", [TREND_UNKNOWN] = "?"};
    struct heat_cell *cells = arena_array(sweep->arena, struct heat_cell, sweep_point_count(sweep));
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        double worst = 0;
        vector_each (series, &lags->series)
            if (worst >= 0 && (series->values[i] < 0 || series->values[i] > worst))
                worst = series->values[i];
        cells[i].value = worst;
        const char *sign = signs[trend_of_all(&sweep->workloads.items[0].points[i])];
        cells[i].label = worst < 0 ? "-" : text_format(sweep->arena, "%.2f%s", worst, sign).data;
    }
    plot_heat_map(out, sweep, "The highest lag in seconds (+ keeps growing, ? too short to tell)",
                  cells, 2);
}

static void plot_summary(struct buffer *out, const struct sweep *sweep)
{
    struct panel panel = lag_panel(sweep, sweep->workloads.items);
    if (sweep_is_grid(sweep))
        plot_grid(out, sweep, &panel);
    else
        plot_lag_over_time(out, sweep, 0);
}

static void plot_workload(struct buffer *out, const struct sweep *sweep,
                          const struct workload *workload)
{
    struct panel panel = lag_panel(sweep, workload);
    if (sweep_is_grid(sweep))
        plot_lag_over_time(out, sweep, sweep_line_count(sweep) - 1);
    else if (sweep->axes[0].values.count > 1 && !sweep->limit.is_sought)
        plot_panels(out, sweep, "The highest lag at each value", &panel, 1);
}

const struct report_kind lag_report = {advise, plot_summary, plot_workload, 1U << TABLE_LAG};
