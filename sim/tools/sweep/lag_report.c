/* The report of a sweep whose workload declares instances: where does their lag settle? */
#include "sim/tools/sweep/plot.h"
#include "sim/tools/sweep/report_kind.h"

static void write_trends(struct buffer *out, const struct sweep *sweep,
                         const struct workload *workload, size_t instance, size_t line)
{
    static const char *const phrases[] = {[TREND_SETTLES] = "settles",
                                          [TREND_GROWS] = "keeps growing",
                                          [TREND_UNKNOWN] = "has too few commits to judge"};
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
            any |= chosen[place] = point->counted.instances.items[instance].trend == order[i];
        }
        if (!any) continue;
        buffer_format(out, "%s %s at %s=", separator, phrases[order[i]], axis->name);
        axis_write_ranges(out, axis, chosen);
        separator = ", and";
    }
    buffer_byte(out, '.');
}

void lag_write_advice(struct buffer *out, const struct sweep *sweep,
                      const struct workload *workload)
{
    for (size_t i = 0; i < workload->points[0].counted.instances.count; i++)
        for (size_t line = 0; line < sweep_line_count(sweep); line++)
            write_trends(out, sweep, workload, i, line);
}

/* No default workload declares instances, so a sweep of lag has one workload. */
static void advise(struct sweep *sweep)
{
    struct workload *workload = sweep->workloads.items;
    struct buffer out = {.arena = sweep->arena};
    lag_write_advice(&out, sweep, workload);
    sweep->answer = workload->advice = text_slice(buffer_text(&out), 1, out.size);
    sweep->rule = TEXT("Rule: lag keeps growing if every commit in the last third of the run lags "
                       "a quarter more than every commit in the first third, and its rise has not "
                       "halved since the middle third; otherwise it settles.");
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
    struct heat_cell *cells = arena_array(sweep->arena, struct heat_cell, sweep_point_count(sweep));
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        double worst = 0;
        vector_each (series, &lags->series)
            if (worst >= 0 && (series->values[i] < 0 || series->values[i] > worst))
                worst = series->values[i];
        cells[i].value = worst;
        cells[i].label = worst < 0 ? "-" : text_format(sweep->arena, "%.2f", worst).data;
    }
    plot_heat_map(out, sweep, "The highest lag of any instance, in seconds", cells, 2);
}

static void plot_summary(struct buffer *out, const struct sweep *sweep)
{
    struct panel panel = lag_panel(sweep, sweep->workloads.items);
    if (sweep_is_grid(sweep))
        plot_grid(out, sweep, &panel);
    else
        plot_panels(out, sweep, "The highest lag at each value", &panel, 1);
}

const struct report_kind lag_report = {advise, plot_summary, NULL, 1U << TABLE_LAG};
