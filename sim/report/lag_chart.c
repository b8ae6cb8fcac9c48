#include "sim/report/lag_chart.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/report/escape.h"

enum { MOST_POINTS = 4096, COLOURS = 6 };
enum { WIDTH = 900, HEIGHT = 200, LEFT = 70, TOP = 12, BOTTOM = 28, RIGHT = 30 };

/* Halves the points, keeping the peak and the trough of every four. */
static void thin_out(struct lag_curve *curve)
{
    struct lag_point *points = curve->points.items;
    for (size_t group = 0; group < MOST_POINTS / 4; group++) {
        size_t low = 4 * group;
        size_t high = low;
        for (size_t i = low + 1; i < 4 * group + 4; i++) {
            if (points[i].lag_ms < points[low].lag_ms) low = i;
            if (points[i].lag_ms > points[high].lag_ms) high = i;
        }
        struct lag_point second = points[max_size(low, high)];
        points[2 * group] = points[min_size(low, high)];
        points[2 * group + 1] = second;
    }
    curve->points.count = MOST_POINTS / 2;
}

static void add_point(struct lag_curve *curve, int64_t time_ms)
{
    if (curve->points.count == MOST_POINTS) thin_out(curve);
    int64_t lag_ms = curve->oldest_ms ? time_ms - curve->oldest_ms : 0;
    vector_push(&curve->points, (struct lag_point){time_ms - START_TIME_MS, lag_ms});
}

static void sample_curve(struct lag_curve *curve, const struct instance *instance)
{
    const struct world *world = instance->world;
    int64_t oldest_ms = 0;
    curve->lsn = max_i64(curve->lsn, instance->lag.visible + 1);
    for (; curve->lsn <= source_db_head(&world->source); curve->lsn++) {
        struct source_entry entry = source_db_entry(&world->source, curve->lsn);
        if (entry_is_marker(&entry)) continue;
        oldest_ms = entry.time_ms;
        break;
    }
    if (oldest_ms == curve->oldest_ms) return;

    int64_t turn_ms = curve->oldest_ms ? world->now_ms : oldest_ms;
    add_point(curve, turn_ms);
    curve->oldest_ms = oldest_ms;
    add_point(curve, turn_ms);
}

void lag_chart_sample(struct lag_chart *chart, const struct world *world)
{
    chart->now_ms = world->now_ms;
    for (size_t i = 0; i < world->instances.count; i++) {
        const struct instance *instance = world->instances.items[i];
        if (!instance->replication) return;
        if (i == chart->curves.count) {
            vector_push(&chart->curves,
                        (struct lag_curve){.name = text_copy(&chart->arena, instance->name),
                                           .points.arena = &chart->arena});
            add_point(vector_last(&chart->curves), START_TIME_MS);
        }
        sample_curve(&chart->curves.items[i], instance);
    }
}

/* A step of 1, 2 or 5 times a power of ten that covers `most` in at most five ticks. */
static int64_t tick_step(int64_t most)
{
    for (int64_t scale = 1;; scale *= 10) {
        if (5 * scale >= most) return scale;
        if (10 * scale >= most) return 2 * scale;
        if (25 * scale >= most) return 5 * scale;
    }
}

static double x_of(int64_t time_ms, struct lag_point most)
{
    return LEFT + (double)time_ms / (double)most.time_ms * (WIDTH - LEFT - RIGHT);
}

static double y_of(int64_t lag_ms, struct lag_point most)
{
    return HEIGHT - BOTTOM - (double)lag_ms / (double)most.lag_ms * (HEIGHT - BOTTOM - TOP);
}

static void write_axes(struct buffer *out, struct lag_point most)
{
    for (int64_t lag_ms = 0; lag_ms <= most.lag_ms; lag_ms += tick_step(most.lag_ms))
        buffer_format(out,
                      "<path class=\"grid\" d=\"M%d %.1fH%d\"/>"
                      "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g s</text>\n",
                      LEFT, y_of(lag_ms, most), WIDTH - RIGHT, LEFT - 8, y_of(lag_ms, most) + 4,
                      (double)lag_ms / 1000);
    for (int64_t time_ms = 0; time_ms <= most.time_ms; time_ms += tick_step(most.time_ms))
        buffer_format(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g s</text>\n",
                      x_of(time_ms, most), HEIGHT - 8, (double)time_ms / 1000);
}

void lag_chart_write(struct lag_chart *chart, struct buffer *out)
{
    if (chart->curves.count == 0) return;
    struct lag_point most = {max_i64(chart->now_ms - START_TIME_MS, 1), 1};
    buffer_string(out, "<h2>Lag over virtual time</h2>\n<p class=\"legend\">");
    for (size_t i = 0; i < chart->curves.count; i++) {
        struct lag_curve *curve = &chart->curves.items[i];
        add_point(curve, chart->now_ms);
        int64_t peak_ms = 0;
        vector_each (point, &curve->points) peak_ms = max_i64(peak_ms, point->lag_ms);
        most.lag_ms = max_i64(most.lag_ms, peak_ms);
        buffer_format(out, "<span><i class=\"swatch c%zu\"></i>", i % COLOURS);
        escape_markup(out, curve->name);
        buffer_format(out, ": at most %" PRId64 " ms</span>", peak_ms);
    }

    buffer_format(out, "</p>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Lag\">\n", WIDTH,
                  HEIGHT);
    write_axes(out, most);
    for (size_t i = 0; i < chart->curves.count; i++) {
        buffer_format(out, "<polyline class=\"c%zu\" points=\"", i % COLOURS);
        vector_each (point, &chart->curves.items[i].points)
            buffer_format(out, "%.1f,%.1f ", x_of(point->time_ms, most), y_of(point->lag_ms, most));
        buffer_string(out, "\"/>\n");
    }
    buffer_string(out, "</svg>\n");
}

void lag_chart_free(struct lag_chart *chart)
{
    vector_free(&chart->curves);
    arena_free(&chart->arena);
}
