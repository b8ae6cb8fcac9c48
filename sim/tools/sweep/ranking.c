#include "sim/tools/sweep/ranking.h"

#include <math.h>

static double cost_of(const struct sweep *sweep, const struct point *point,
                      const struct charges *charges)
{
    if (sweep->repeats) return point->timings[TIMING_TOTAL].median;
    double work = 0;
    vector_each (figures, &point->counted.instances)
        work += (double)work_bytes(&figures->costs, charges);
    return work;
}

static void add_workload(struct ranking *ranking, const struct sweep *sweep,
                         const struct workload *workload, const struct charges *charges)
{
    double best = INFINITY;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        best = fmin(best, cost_of(sweep, &workload->points[i], charges));
    for (size_t i = 0; i < sweep_point_count(sweep); i++) {
        double ratio = best > 0 ? cost_of(sweep, &workload->points[i], charges) / best : 1;
        ranking->ratios[i] = fmax(ranking->ratios[i], ratio);
    }
}

struct ranking ranking_of(const struct sweep *sweep, const struct workload *workloads, size_t count,
                          const struct charges *charges)
{
    struct ranking ranking = {arena_array(sweep->arena, double, sweep_point_count(sweep)),
                              .tolerance = NEAR_BEST};
    for (size_t i = 0; i < count; i++) add_workload(&ranking, sweep, &workloads[i], charges);
    for (size_t line = 0; line < sweep_line_count(sweep); line++) {
        for (size_t place = 0; place < sweep->axes[0].values.count; place++) {
            double ratio = ranking.ratios[sweep_index_at(sweep, place, line)];
            if (ratio >= ranking.ratios[ranking_best(sweep, &ranking)]) continue;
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
