#include "sim/tools/sweep/ranking.h"

#include <math.h>

enum timing ranking_timing(const struct sweep *sweep)
{
    const struct spread *timings = sweep->workloads.items[0].points[0].timings;
    return sweep->checkout && timings[TIMING_PROCESSOR].least > 0 ? TIMING_PROCESSOR : TIMING_TOTAL;
}

static double noise_of(const struct sweep *sweep, const struct workload *workload)
{
    size_t count = sweep_baseline_index(sweep);
    struct spread *spreads = arena_array(sweep->arena, struct spread, count);
    for (size_t i = 0; i < count; i++)
        spreads[i] = workload->points[i].timings[ranking_timing(sweep)];
    return spreads_noise(spreads, count, (size_t)sweep->repeats);
}

static double cost_of(const struct sweep *sweep, const struct point *point,
                      const struct charges *charges)
{
    if (sweep->repeats) return point->timings[ranking_timing(sweep)].median;
    double work = 0;
    vector_each (figures, &point->counted.instances)
        work += (double)work_bytes(&figures->costs, charges);
    return work;
}

static void add_workload(struct ranking *ranking, const struct sweep *sweep,
                         const struct workload *workload, const struct charges *charges)
{
    if (sweep->repeats) ranking->noise = fmax(ranking->noise, noise_of(sweep, workload));
    ranking->tolerance = fmax(NEAR_BEST, ranking->noise);
    double best = INFINITY;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        best = fmin(best, cost_of(sweep, &workload->points[i], charges));
    for (size_t i = 0; i < sweep_point_count(sweep); i++) {
        double ratio = best > 0 ? cost_of(sweep, &workload->points[i], charges) / best : 1;
        ranking->ratios[i] = fmax(ranking->ratios[i], ratio);
    }
}

size_t point_default_count(const struct sweep *sweep, const struct point *point)
{
    size_t count = 0;
    for (size_t i = 0; i < sweep->axis_count; i++)
        count += point->values[i] == sweep->axes[i].knob->usual;
    return count;
}

static bool beats_best(const struct sweep *sweep, const struct ranking *ranking, size_t index)
{
    const struct point *points = sweep->workloads.items[0].points;
    size_t best = ranking_best(sweep, ranking);
    if (ranking->ratios[index] != ranking->ratios[best])
        return ranking->ratios[index] < ranking->ratios[best];
    return point_default_count(sweep, &points[index]) > point_default_count(sweep, &points[best]);
}

struct ranking ranking_of(const struct sweep *sweep, const struct workload *workloads, size_t count,
                          const struct charges *charges)
{
    struct ranking ranking = {.ratios =
                                  arena_array(sweep->arena, double, sweep_point_count(sweep))};
    for (size_t i = 0; i < count; i++) add_workload(&ranking, sweep, &workloads[i], charges);
    for (size_t line = 0; line < sweep_line_count(sweep); line++) {
        for (size_t place = 0; place < sweep->axes[0].values.count; place++) {
            if (!beats_best(sweep, &ranking, sweep_index_at(sweep, place, line))) continue;
            ranking.place = place;
            ranking.line = line;
        }
    }
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        ranking.chosen_count += ranking_chooses(sweep, &ranking, i);
    return ranking;
}

bool ranking_chooses(const struct sweep *sweep, const struct ranking *ranking, size_t index)
{
    return ranking->ratios[index] <=
           ranking->ratios[ranking_best(sweep, ranking)] * (1 + ranking->tolerance);
}

size_t ranking_along(const struct sweep *sweep, const struct ranking *ranking, size_t axis,
                     size_t place)
{
    return axis == 0 ? sweep_index_at(sweep, place, ranking->line)
                     : sweep_index_at(sweep, ranking->place, place);
}

int ranking_edge(const struct sweep *sweep, const struct ranking *ranking, size_t axis)
{
    const struct axis *varied = &sweep->axes[axis];
    size_t best = axis == 0 ? ranking->place : ranking->line, last = varied->values.count - 1;
    if (last == 0 || varied->knob->kind == KNOB_CHOICE || (best != 0 && best != last)) return 0;
    size_t neighbour = ranking_along(sweep, ranking, axis, best == 0 ? 1 : last - 1);
    if (ranking->ratios[neighbour] <= ranking->ratios[ranking_best(sweep, ranking)]) return 0;
    if (best == 0) return axis_value_at(varied, best) > varied->knob->least ? -1 : 0;
    return axis_value_at(varied, best) < varied->knob->most;
}
