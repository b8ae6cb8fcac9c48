/* The plot of lag over time: a panel for each instance, and a curve for each value. */
#include <math.h>

#include "core/base/number.h"
#include "sim/tools/sweep/plot.h"

/* More curves than there are colours could not be told apart. */
enum { MOST_CURVES = 6, MOST_PANELS = 6, MOST_TIME_TICKS = 6 };

struct chart {
    const struct sweep *sweep;
    VECTOR(const struct point *) points;
    VECTOR(size_t) instances;
    double end_seconds, least_seconds, most_seconds;
};

static lag_samples history_of(const struct point *point, size_t instance)
{
    return point->counted.instances.items[instance].history;
}

/* A logarithmic axis has no zero, and the clock nothing below a millisecond. */
static double lag_seconds(const struct lag_sample *sample)
{
    return (double)max_i64(1, sample->lag_ms) / 1000;
}

static double highest_seconds(const struct chart *chart, size_t instance)
{
    double highest = 0;
    vector_each (point, &chart->points) {
        lag_samples history = history_of(*point, instance);
        vector_each (sample, &history) highest = fmax(highest, lag_seconds(sample));
    }
    return highest;
}

/* Evenly spread, with the lowest and the highest among them. */
static void choose_values(struct chart *chart, size_t line)
{
    const struct sweep *sweep = chart->sweep;
    size_t values = sweep->axes[0].values.count, curves = min_size(values, MOST_CURVES);
    for (size_t i = 0; i < curves; i++) {
        size_t place = i * (values - 1) / max_size(1, curves - 1);
        vector_push(&chart->points,
                    &sweep->workloads.items[0].points[sweep_index_at(sweep, place, line)]);
    }
}

/* Those that lag most, in the order declared. */
static void choose_instances(struct chart *chart)
{
    size_t count = chart->sweep->workloads.items[0].points[0].counted.instances.count;
    double highest[WORLD_MAX_INSTANCES];
    for (size_t i = 0; i < count; i++) highest[i] = highest_seconds(chart, i);
    for (size_t i = 0; i < count; i++) {
        size_t worse = 0;
        for (size_t j = 0; j < count; j++)
            worse += highest[j] > highest[i] || (highest[j] == highest[i] && j < i);
        if (highest[i] > 0 && worse < MOST_PANELS) vector_push(&chart->instances, i);
    }
}

static void find_ranges(struct chart *chart)
{
    chart->least_seconds = INFINITY;
    chart->most_seconds = (double)chart->sweep->limit.max_lag_ms / 1000;
    vector_each (instance, &chart->instances) {
        vector_each (point, &chart->points) {
            lag_samples history = history_of(*point, *instance);
            vector_each (sample, &history) {
                chart->end_seconds = fmax(chart->end_seconds, (double)sample->time_ms / 1000);
                chart->least_seconds = fmin(chart->least_seconds, lag_seconds(sample));
                chart->most_seconds = fmax(chart->most_seconds, lag_seconds(sample));
            }
        }
    }
}

/* 1, 2 or 5 times a power of ten. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

/* Returns the seconds in the axis's unit, which keeps its labels short. */
static double write_time_axis(struct buffer *out, double end_seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && end_seconds >= 10 * units[unit + 1].seconds) unit++;
    double end = fmax(end_seconds, 0.01) / units[unit].seconds * 1.03;
    buffer_format(out,
                  "set xlabel 'time of commit (%s)'\nset xrange [0:%g]\nset xtics nomirror %g\n",
                  units[unit].name, end, round_up(end / MOST_TIME_TICKS));
    return units[unit].seconds;
}

/* All panels share it, so that instances can be compared. */
static void write_lag_axis(struct buffer *out, const struct chart *chart)
{
    static const int digits[] = {1, 2, 5};
    double least = chart->least_seconds / 2, most = chart->most_seconds * 2;
    bool only_decades = most / least > 1000;
    buffer_format(out,
                  "set ylabel 'lag (seconds, log scale)'\nset logscale y\nset yrange [%g:%g]\n"
                  "unset mytics\nset ytics (",
                  least, most);
    const char *separator = "";
    for (int decade = (int)floor(log10(least)); decade <= (int)floor(log10(most)); decade++) {
        for (size_t i = 0; i < (only_decades ? 1 : COUNT_OF(digits)); i++) {
            double tick = digits[i] * pow(10, decade);
            buffer_format(out, "%s'%.10g' %g", separator, tick, tick);
            separator = ", ";
        }
    }
    buffer_string(out, ")\n");
}

static void write_panel(struct buffer *out, const struct chart *chart, size_t instance,
                        double unit_seconds)
{
    const struct sweep *sweep = chart->sweep;
    for (size_t i = 0; i < chart->points.count; i++) {
        lag_samples history = history_of(chart->points.items[i], instance);
        buffer_format(out, "$series%zu << END\n%s", i, history.count ? "" : "0 NaN\n");
        vector_each (sample, &history)
            buffer_format(out, "%g %g\n", (double)sample->time_ms / 1000 / unit_seconds,
                          lag_seconds(sample));
        buffer_string(out, "END\n");
    }
    struct text name =
        sweep->workloads.items[0].points[0].counted.instances.items[instance].instance;
    buffer_format(out, "set title '%s'\nplot NaN notitle", plain_name(sweep->arena, name));
    for (size_t i = 0; i < chart->points.count; i++) {
        const struct point *point = chart->points.items[i];
        buffer_format(out, ", \\\n  $series%zu with linespoints ", i);
        plot_series_style(out, i);
        buffer_format(out, " pointinterval %zu title '%s'",
                      history_of(point, instance).count / 20 + 1,
                      axis_spelling(sweep->axes, point->values[0]));
    }
    if (sweep->limit.is_sought)
        buffer_format(out, ", \\\n  %e with lines dt 2 lc rgb '#555555' title 'max lag'",
                      (double)sweep->limit.max_lag_ms / 1000);
    buffer_byte(out, '\n');
}

void plot_lag_over_time(struct buffer *out, const struct sweep *sweep, size_t line)
{
    struct chart chart = {sweep, .points.arena = sweep->arena, .instances.arena = sweep->arena};
    choose_values(&chart, line);
    choose_instances(&chart);
    if (!chart.instances.count) return;
    find_ranges(&chart);

    int columns = chart.instances.count > 1 ? 2 : 1, rows = (int)(chart.instances.count + 1) / 2;
    plot_begin(out, columns > 1 ? 1040 : 800, 40 + 400 * rows);
    double unit_seconds = write_time_axis(out, chart.end_seconds);
    write_lag_axis(out, &chart);
    buffer_format(out, "set multiplot layout %d,%d title 'Lag over time, by %s", rows, columns,
                  plot_axis_name(sweep, sweep->axes));
    if (sweep_is_grid(sweep))
        buffer_format(out, ", with %s=%s", plot_axis_name(sweep, &sweep->axes[1]),
                      axis_spelling_at(&sweep->axes[1], line));
    buffer_string(out, "'\n");
    vector_each (instance, &chart.instances) write_panel(out, &chart, *instance, unit_seconds);
    buffer_string(out, "unset multiplot\n");
}
