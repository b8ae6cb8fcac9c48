/* Writes the gnuplot scripts of a sweep. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/tools/sweep/output.h"
#include "sim/tools/sweep/table.h"

/* Colour-blind readers can tell these apart. Each series also has its own point mark. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73",
                                      "#cc79a7", "#e69f00", "#555555"};

struct series {
    const char *title;
    double values[SWEEP_MAX_VALUES + 1]; /* By point; a negative one is missing. */
};

struct panel {
    const char *y_label;
    bool is_logarithmic, shows_baseline;
    VECTOR(struct series) series;
    bool is_ratio; /* Values are ratios to the best, so the axis starts at 1. */
};

const char *plain_name(struct arena *arena, struct text name)
{
    enum { MOST_CHARACTERS = 40 };
    size_t size = min_size(name.size, MOST_CHARACTERS);
    char *plain = arena_zeroed(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        char c = name.data[i];
        bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                        (c >= '0' && c <= '9') || (c == '-' && i > 0);
        plain[i] = (char)(is_plain ? c : '_');
    }
    return plain;
}

static void write_x_axis(struct buffer *out, const struct sweep *sweep)
{
    static const char *const units[] = {[KNOB_COUNT] = "count",
                                        [KNOB_SIZE] = "bytes",
                                        [KNOB_DURATION] = "time",
                                        [KNOB_CHOICE] = "choice"};
    int64_t least = sweep_value_at(sweep, 0), most = sweep_value_at(sweep, sweep->values.count - 1);
    if (sweep_is_of_threshold(sweep)) {
        least = min_i64(least, 1 << 20);
        most = max_i64(most, 1 << 20);
        buffer_string(out, "set arrow from 1048576, graph 0 to 1048576, graph 1 nohead dt 3 "
                           "lc rgb '#222222' back\n"
                           "set label '1 MB' at 1048576, graph 1 center offset 0, 0.6\n");
    }
    bool is_logarithmic = least > 0 && sweep->knob->kind != KNOB_CHOICE;
    double margin = most > least ? (double)(most - least) / 20 : 1;
    buffer_format(out, "set xlabel '%s (%s%s)'\n%sset xrange [%f:%f]\nset xtics nomirror (",
                  sweep->knob->name,
                  strcmp(sweep->knob->name, "write_rate") ? units[sweep->knob->kind] : "per second",
                  is_logarithmic ? ", log scale" : "", is_logarithmic ? "set logscale x 2\n" : "",
                  is_logarithmic ? (double)least / 1.25 : (double)least - margin,
                  is_logarithmic ? (double)most * 1.25 : (double)most + margin);
    size_t stride = (sweep->values.count + 9) / 10;
    for (size_t place = 0; place < sweep->values.count; place += stride)
        buffer_format(out, "%s'%s' %" PRId64, place ? ", " : "",
                      sweep_spelling(sweep, sweep_value_at(sweep, place)),
                      sweep_value_at(sweep, place));
    buffer_string(out, ")\n");
}

static void write_preamble(struct buffer *out, const struct sweep *sweep, int width, int height)
{
    buffer_format(
        out,
        "set terminal svg size %d,%d font 'sans,12' noenhanced background 'white'\n"
        "set border 3\nset grid ytics lc rgb '#dddddd' lt 1\nset ytics nomirror\n"
        "set key below horizontal Left reverse samplen 2\nset rmargin 3\nset bmargin 6.5\n",
        width, height);
    write_x_axis(out, sweep);
}

static bool is_drawn(const struct panel *panel, double value)
{
    return panel->is_logarithmic ? value > 0 : value >= 0;
}

/* The range is explicit, because gnuplot cannot scale an axis to no points or to equal ones. */
static void write_y_axis(struct buffer *out, const struct sweep *sweep, const struct panel *panel)
{
    double least = 0, most = 0;
    vector_each (series, &panel->series) {
        for (size_t i = 0; i < sweep->values.count + panel->shows_baseline; i++) {
            double value = series->values[i];
            if (value > most) most = value;
            if (value > 0 && (least == 0 || value < least)) least = value;
        }
    }
    if (most == 0) least = most = 1;
    /* A logarithmic axis spans a decade, so that it has a number on it. */
    double below = panel->is_ratio ? 1.03 : 3.3, above = panel->is_logarithmic ? below : 1.1;
    buffer_format(out, "set ylabel '%s'\n%s y\nset yrange [%g:%g]\n", panel->y_label,
                  panel->is_logarithmic ? "set logscale" : "unset logscale",
                  panel->is_logarithmic ? least / below : 0, most * above);
    if (panel->is_ratio)
        buffer_format(out,
                      "set format y '%%gx'\nunset mytics\n"
                      "set ytics (1, %s1.25, 1.5, 2, 3, 5, 7, 10, 20, 50, 100, 1000)\n",
                      most < 3 ? "1.05, 1.1, " : "");
}

static void write_panel(struct buffer *out, const struct sweep *sweep, const struct panel *panel)
{
    write_y_axis(out, sweep, panel);
    for (size_t i = 0; i < panel->series.count; i++) {
        buffer_format(out, "$series%zu << END\n", i);
        for (size_t place = 0; place < sweep->values.count; place++) {
            double value = panel->series.items[i].values[sweep->ascending.items[place]];
            buffer_format(out, is_drawn(panel, value) ? "%" PRId64 " %g\n" : "%" PRId64 " NaN\n",
                          sweep_value_at(sweep, place), value);
        }
        buffer_string(out, "END\n");
    }
    buffer_string(out, "plot NaN notitle");
    bool has_baseline = false;
    for (size_t i = 0; i < panel->series.count; i++) {
        const struct series *series = &panel->series.items[i];
        const char *colour = COLOURS[i % COUNT_OF(COLOURS)];
        buffer_format(out,
                      ", \\\n  $series%zu with linespoints lw 2 pt %zu ps 0.6 lc rgb '%s' "
                      "title '%s'",
                      i, 5 + 2 * (i % 5), colour, series->title);
        double baseline = series->values[sweep->values.count];
        if (!panel->shows_baseline || baseline <= 0) continue;
        buffer_format(out, ", \\\n  %e with lines dt 2 lc rgb '%s' notitle", baseline, colour);
        has_baseline = true;
    }
    if (has_baseline)
        buffer_string(out,
                      ", \\\n  NaN with lines dt 2 lc rgb '#555555' title 'one op per document'");
    buffer_byte(out, '\n');
}

/* Adds a column as a series: summed over all instances, or for `instance` alone if that is given.
 */
static void add_series(struct panel *panel, const struct workload *workload,
                       const struct table *table, const char *column, struct text instance,
                       const char *title, double unit)
{
    struct series series = {.title = title};
    vector_each (row, &table->rows) {
        if (instance.data && !text_equal(instance, row->instance)) continue;
        struct bson_item cell = table_cell(table, row, column);
        double *value = &series.values[row->point - workload->points];
        if (cell.type == ITEM_NULL)
            *value = -1;
        else
            *value += (cell.type == ITEM_DOUBLE ? cell.real : (double)cell.integer) / unit;
    }
    vector_push(&panel->series, series);
}

static struct panel ratio_panel(const struct sweep *sweep)
{
    struct panel panel = {.y_label = sweep->repeats ? "time on MongoDB over the best (log scale)"
                                                    : "counted work over the best (log scale)",
                          .is_logarithmic = true,
                          .is_ratio = true,
                          .series.arena = sweep->arena};
    vector_each (workload, &sweep->workloads) {
        struct series series = {.title = plain_name(sweep->arena, workload->name)};
        for (size_t i = 0; i < sweep->values.count; i++)
            series.values[i] = workload->points[i].against_best;
        vector_push(&panel.series, series);
    }
    return panel;
}

static struct panel lag_panel(const struct sweep *sweep, const struct workload *workload)
{
    struct panel panel = {
        .y_label = "max lag (s, log scale)", .is_logarithmic = true, .series.arena = sweep->arena};
    struct table table = table_of(sweep, workload, TABLE_LAG);
    vector_each (figures, &workload->points[0].counted.instances)
        add_series(&panel, workload, &table, "max_lag_ms", figures->instance,
                   plain_name(sweep->arena, figures->instance), 1000);
    return panel;
}

void plot_summary(struct buffer *out, const struct sweep *sweep)
{
    bool is_of_lag = sweep_is_of_lag(sweep);
    struct panel panel = is_of_lag ? lag_panel(sweep, sweep->workloads.items) : ratio_panel(sweep);
    write_preamble(out, sweep, 800, 460);
    buffer_format(out, "set tmargin 4\nset title '%s at each value of %s' offset 0, 0.8\n",
                  is_of_lag ? "Lag" : "Cost", sweep->knob->name);
    write_panel(out, sweep, &panel);
}

void plot_workload(struct buffer *out, const struct sweep *sweep, const struct workload *workload)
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
    VECTOR(struct panel) panels = {.arena = sweep->arena};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct table table = table_of(sweep, workload, forms[i].table);
        if (table.rows.count == 0) continue;
        struct panel panel = {.y_label = forms[i].y_label,
                              .is_logarithmic = forms[i].is_logarithmic,
                              .shows_baseline = true,
                              .series.arena = sweep->arena};
        for (size_t j = 0; j < COUNT_OF(forms[i].series) && forms[i].series[j][0]; j++)
            add_series(&panel, workload, &table, forms[i].series[j][0], (struct text){0},
                       forms[i].series[j][1], forms[i].unit);
        vector_push(&panels, panel);
    }
    if (workload_has_instances(workload) && !sweep_is_of_lag(sweep))
        vector_push(&panels, lag_panel(sweep, workload));
    int rows = (int)(panels.count + 1) / 2;
    write_preamble(out, sweep, 1040, 40 + 360 * rows);
    buffer_format(out, "set tmargin 2\nset multiplot layout %d,2 title '%s'\n", rows,
                  plain_name(sweep->arena, workload->name));
    vector_each (panel, &panels) write_panel(out, sweep, panel);
    buffer_string(out, "unset multiplot\n");
}
