#include "sim/tools/sweep/cost_report.h"
#include "sim/tools/sweep/plot.h"

static const char *cost_name(const struct sweep *sweep)
{
    if (!sweep->repeats) return "Counted work";
    if (ranking_timing(sweep) == TIMING_PROCESSOR) return "Processor time of the real service";
    return sweep->checkout ? "Time of the real service" : "Time on MongoDB";
}

static void plot_grid(struct buffer *out, const struct sweep *sweep,
                      const struct workload *workloads, size_t count)
{
    struct ranking ranking = ranking_of(sweep, workloads, count, &sweep->charges);
    struct heat_cell *cells = arena_array(sweep->arena, struct heat_cell, sweep_point_count(sweep));
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        cells[i] = (struct heat_cell){ranking.ratios[i],
                                      text_format(sweep->arena, "%.2f", ranking.ratios[i]).data,
                                      ranking_chooses(sweep, &ranking, i)};
    struct text title = text_format(sweep->arena, "%s over the best%s; choose a framed cell",
                                    cost_name(sweep), count > 1 ? ", in the worst workload" : "");
    plot_heat_map(out, sweep, title.data, cells, 1.5);
}

void cost_plot_summary(struct buffer *out, const struct sweep *sweep)
{
    if (sweep_is_grid(sweep)) {
        plot_grid(out, sweep, sweep->workloads.items, sweep->workloads.count);
        return;
    }
    struct panel panel = {.y_label = "over the best value (log scale)",
                          .is_logarithmic = true,
                          .is_ratio = true,
                          .series.arena = sweep->arena};
    vector_each (workload, &sweep->workloads)
        vector_push(&panel.series,
                    (struct series){plain_name(sweep->arena, workload->name),
                                    ranking_of(sweep, workload, 1, &sweep->charges).ratios});
    struct text title = text_format(sweep->arena, "%s at each value of %s", cost_name(sweep),
                                    plot_axis_name(sweep, sweep->axes));
    plot_panels(out, sweep, title.data, &panel, 1);
}

void cost_plot_workload(struct buffer *out, const struct sweep *sweep,
                        const struct workload *workload)
{
    static const struct {
        enum table_kind table;
        bool is_logarithmic;
        const char *y_label;
        double unit;
        const char *series[3][2];
    } forms[] = {
        {TABLE_COSTS, true, "documents at the end (log scale)", 1, {{"chunks", "documents"}}},
        {TABLE_COSTS,
         false,
         "bytes (MiB)",
         1 << 20,
         {{"rewritten_bytes", "rewritten by compaction"}, {"wasted_bytes", "read in vain"}}},
        {TABLE_SERVER,
         false,
         "median time on MongoDB (s)",
         1,
         {{"write_seconds", "write"}, {"compact_seconds", "compact"}, {"read_seconds", "read"}}},
        {TABLE_SERVER,
         true,
         "size on MongoDB (MiB, log scale)",
         1 << 20,
         {{"storage_bytes", "on disk"}, {"index_bytes", "index"}}},
    };
    if (sweep_is_grid(sweep)) {
        /* With one workload, the summary is this very plot. */
        if (sweep->workloads.count > 1) plot_grid(out, sweep, workload, 1);
        return;
    }
    VECTOR(struct panel) panels = {.arena = sweep->arena};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct panel panel = {.y_label = forms[i].y_label,
                              .is_logarithmic = forms[i].is_logarithmic,
                              .shows_baseline = true};
        for (size_t j = 0; j < COUNT_OF(forms[i].series) && forms[i].series[j][0]; j++)
            panel_add_column(&panel, sweep, workload, forms[i].table, forms[i].series[j][0],
                             (struct text){0}, forms[i].series[j][1], forms[i].unit);
        vector_push(&panels, panel);
    }
    if (workload_has_instances(workload)) vector_push(&panels, lag_panel(sweep, workload));
    plot_panels(out, sweep, plain_name(sweep->arena, workload->name), panels.items, panels.count);
}
