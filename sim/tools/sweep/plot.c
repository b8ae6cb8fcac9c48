#include "sim/tools/sweep/plot.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/number.h"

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

const char *plot_axis_name(const struct sweep *sweep, const struct axis *axis)
{
    if (!axis->instance.data) return axis->name;
    return text_format(sweep->arena, "%s.%s", plain_name(sweep->arena, axis->instance),
                       axis->knob->name)
        .data;
}

void plot_begin(struct buffer *out, int width, int height)
{
    buffer_format(
        out,
        "set terminal svg size %d,%d font 'sans,12' noenhanced background 'white'\n"
        "set border 3\nset grid ytics lc rgb '#dddddd' lt 1\nset ytics nomirror\n"
        "set key below horizontal Left reverse samplen 2\nset rmargin 3\nset bmargin 6.5\n",
        width, height);
}

/* Colour-blind readers can tell these apart. Each series also has its own point mark. */
static const char *colour_of(size_t series)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73",
                                          "#cc79a7", "#e69f00", "#555555"};
    return colours[series % COUNT_OF(colours)];
}

void plot_series_style(struct buffer *out, size_t index)
{
    buffer_format(out, "lw 2 pt %zu ps 0.6 lc rgb '%s'", 5 + 2 * (index % 5), colour_of(index));
}

void panel_add_column(struct panel *panel, const struct sweep *sweep,
                      const struct workload *workload, enum table_kind kind, const char *column,
                      struct text instance, const char *title, double unit)
{
    struct table table = table_of(sweep, workload, kind);
    struct series series = {title, arena_array(sweep->arena, double, sweep_point_count(sweep))};
    vector_each (row, &table.rows) {
        if (instance.data && !text_equal(instance, row->instance)) continue;
        struct bson_item cell = table_cell(&table, row, column);
        double *value = &series.values[row->point - workload->points];
        if (cell.type == ITEM_NULL)
            *value = -1;
        else
            *value += (cell.type == ITEM_DOUBLE ? cell.real : (double)cell.integer) / unit;
    }
    panel->series.arena = sweep->arena;
    vector_push(&panel->series, series);
}

struct x_range {
    bool is_logarithmic;
    double from, to;
};

static struct x_range x_range_of(const struct axis *axis)
{
    int64_t least = axis_value_at(axis, 0), most = axis_value_at(axis, axis->values.count - 1);
    if (axis_is_of(axis, "chunk_bytes")) {
        least = min_i64(least, axis->knob->usual);
        most = max_i64(most, axis->knob->usual);
    }
    if (least > 0 && axis->knob->kind != KNOB_CHOICE)
        return (struct x_range){true, (double)least / 1.25, (double)most * 1.25};
    double margin = most > least ? (double)(most - least) / 20 : 1;
    return (struct x_range){false, (double)least - margin, (double)most + margin};
}

/* From 0 at the left end to 1 at the right. */
static double x_fraction(struct x_range range, double value)
{
    if (range.is_logarithmic) return log(value / range.from) / log(range.to / range.from);
    return (value - range.from) / (range.to - range.from);
}

/* Every value gets a tick, and a label too unless that would run into the one before. */
static void write_x_tics(struct buffer *out, const struct axis *axis, struct x_range range,
                         double pixels)
{
    double free_from = -INFINITY;
    buffer_string(out, "set xtics nomirror (");
    for (size_t place = 0; place < axis->values.count; place++) {
        const char *label = axis_spelling_at(axis, place);
        double middle = pixels * x_fraction(range, (double)axis_value_at(axis, place));
        double half = (double)(strlen(label) + 1) * PLOT_CHARACTER_PIXELS / 2;
        bool fits = middle - half >= free_from;
        if (fits) free_from = middle + half;
        buffer_format(out, "%s'%s' %" PRId64, place ? ", " : "", fits ? label : "",
                      axis_value_at(axis, place));
    }
    buffer_string(out, ")\n");
}

static void write_x_axis(struct buffer *out, const struct sweep *sweep, double pixels)
{
    static const char *const units[] = {[KNOB_COUNT] = "count",
                                        [KNOB_SIZE] = "bytes",
                                        [KNOB_DURATION] = "time",
                                        [KNOB_COST] = "time",
                                        [KNOB_CHOICE] = "choice"};
    const struct axis *axis = sweep->axes;
    struct x_range range = x_range_of(axis);
    if (axis_is_of(axis, "chunk_bytes"))
        buffer_string(out, "set arrow from 1048576, graph 0 to 1048576, graph 1 nohead dt 3 "
                           "lc rgb '#222222' back\n"
                           "set label '1 MB' at 1048576, graph 1 center offset 0, 0.6\n");
    buffer_format(out, "set xlabel '%s (%s%s)'\n%sset xrange [%f:%f]\n",
                  plot_axis_name(sweep, axis),
                  axis_is_of(axis, "write_rate") ? "per second" : units[axis->knob->kind],
                  range.is_logarithmic ? ", log scale" : "",
                  range.is_logarithmic ? "set logscale x 2\n" : "", range.from, range.to);
    write_x_tics(out, axis, range, pixels);
}

/* The lowest and highest value above zero among a panel's first points; zeros if there is none. */
struct y_range {
    double least, most;
};

static struct y_range y_range_of(const struct panel *panel, size_t points)
{
    struct y_range range = {0};
    vector_each (series, &panel->series) {
        for (size_t i = 0; i < points; i++) {
            double value = series->values[i];
            if (value > range.most) range.most = value;
            if (value > 0 && (range.least == 0 || value < range.least)) range.least = value;
        }
    }
    return range;
}

/* Round ratios, each at least a twelfth of the axis above the one before. */
static void write_ratio_tics(struct buffer *out, double most)
{
    static const double ratios[] = {1.02, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 1.75, 2,  2.5,
                                    3,    4,    5,   7,    10,  20,  50,  100, 1e3,  1e4};
    double last = 1;
    buffer_string(out, "set format y '%gx'\nunset mytics\nset ytics (1");
    for (size_t i = 0; i < COUNT_OF(ratios) && ratios[i] <= most; i++) {
        if (log(ratios[i] / last) < log(most) / 12) continue;
        last = ratios[i];
        buffer_format(out, ", %g", last);
    }
    buffer_string(out, ")\n");
}

/* The range is explicit, because gnuplot cannot scale an axis to equal points. */
static void write_y_axis(struct buffer *out, const struct sweep *sweep, const struct panel *panel)
{
    struct y_range range = y_range_of(panel, sweep_baseline_index(sweep) + panel->shows_baseline);
    if (panel->is_ratio) {
        double most = fmax(range.most, 1.1), margin = pow(most, 0.04);
        range = (struct y_range){1 / margin, most * margin};
        write_ratio_tics(out, range.most);
    } else if (panel->is_logarithmic) {
        /* It spans a decade, so that it has a number on it. */
        range = (struct y_range){range.least / 3.3, range.most * 3.3};
    } else {
        range = (struct y_range){0, range.most * 1.1};
    }
    buffer_format(out, "set ylabel '%s'\n%s y\nset yrange [%g:%g]\n", panel->y_label,
                  panel->is_logarithmic ? "set logscale" : "unset logscale", range.least,
                  range.most);
}

static void write_panel(struct buffer *out, const struct sweep *sweep, const struct panel *panel)
{
    write_y_axis(out, sweep, panel);
    for (size_t i = 0; i < panel->series.count; i++) {
        buffer_format(out, "$series%zu << END\n", i);
        for (size_t place = 0; place < sweep->axes[0].values.count; place++) {
            double value = panel->series.items[i].values[sweep_index_at(sweep, place, 0)];
            bool is_drawn = panel->is_logarithmic ? value > 0 : value >= 0;
            buffer_format(out, is_drawn ? "%" PRId64 " %g\n" : "%" PRId64 " NaN\n",
                          axis_value_at(sweep->axes, place), value);
        }
        buffer_string(out, "END\n");
    }
    buffer_string(out, "plot NaN notitle");
    bool has_baseline = false;
    for (size_t i = 0; i < panel->series.count; i++) {
        const struct series *series = &panel->series.items[i];
        buffer_format(out, ", \\\n  $series%zu with linespoints ", i);
        plot_series_style(out, i);
        buffer_format(out, " title '%s'", series->title);
        double baseline = series->values[sweep_baseline_index(sweep)];
        if (!panel->shows_baseline || baseline <= 0) continue;
        buffer_format(out, ", \\\n  %e with lines dt 2 lc rgb '%s' notitle", baseline,
                      colour_of(i));
        has_baseline = true;
    }
    if (has_baseline)
        buffer_string(out,
                      ", \\\n  NaN with lines dt 2 lc rgb '#555555' title 'one op per document'");
    buffer_byte(out, '\n');
}

void plot_panels(struct buffer *out, const struct sweep *sweep, const char *title,
                 const struct panel *panels, size_t count)
{
    enum { ALONE_PIXELS = 800, ABREAST_PIXELS = 520, MARGIN_PIXELS = 110 };
    VECTOR(const struct panel *) drawn = {.arena = sweep->arena};
    for (size_t i = 0; i < count; i++)
        if (y_range_of(&panels[i], sweep_baseline_index(sweep)).most > 0)
            vector_push(&drawn, &panels[i]);
    if (drawn.count == 0) return;

    if (drawn.count == 1) {
        plot_begin(out, ALONE_PIXELS, 460);
        write_x_axis(out, sweep, ALONE_PIXELS - MARGIN_PIXELS);
        buffer_format(out, "set tmargin 4\nset title '%s' offset 0, 0.8\n", title);
        write_panel(out, sweep, drawn.items[0]);
        return;
    }
    int rows = (int)(drawn.count + 1) / 2;
    plot_begin(out, 2 * ABREAST_PIXELS, 40 + 360 * rows);
    write_x_axis(out, sweep, ABREAST_PIXELS - MARGIN_PIXELS);
    buffer_format(out, "set tmargin 2\nset multiplot layout %d,2 title '%s'\n", rows, title);
    vector_each (panel, &drawn) write_panel(out, sweep, *panel);
    buffer_string(out, "unset multiplot\n");
}
