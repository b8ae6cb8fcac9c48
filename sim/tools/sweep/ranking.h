/* Which points of a sweep cost least. */
#ifndef SIM_TOOLS_SWEEP_RANKING_H
#define SIM_TOOLS_SWEEP_RANKING_H

#include "sim/tools/sweep/sweep.h"

#define NEAR_BEST 0.05

struct ranking {
    /* By point: its cost over that of the best point, in the workload where that is highest. */
    double *ratios;
    size_t place, line; /* Of the lowest ratio. Among equals, a default wins. */
    double noise;       /* As spreads_noise() gives it, for the noisiest workload; 0 if counted. */
    double tolerance;   /* How far above the lowest ratio a point may be and still be chosen. */
    size_t chosen_count;
};

/* What a timed sweep is ranked by: for the real service processor time, if the server tells it, and
 * else elapsed time. */
enum timing ranking_timing(const struct sweep *sweep);

/* How many of the varied knobs have their default value at this point. */
size_t point_default_count(const struct sweep *sweep, const struct point *point);

/* By time if the sweep was timed, and else by the work that these charges give. */
struct ranking ranking_of(const struct sweep *sweep, const struct workload *workloads, size_t count,
                          const struct charges *charges);

static inline size_t ranking_best(const struct sweep *sweep, const struct ranking *ranking)
{
    return sweep_index_at(sweep, ranking->place, ranking->line);
}

bool ranking_chooses(const struct sweep *sweep, const struct ranking *ranking, size_t index);

/* The index of the point at `place` on this axis, where any other knob is at its best value. */
size_t ranking_along(const struct sweep *sweep, const struct ranking *ranking, size_t axis,
                     size_t place);

/* -1 or 1 if the cost is still falling at the lowest or highest value of this axis, and the knob
 * can go further. Otherwise 0. */
int ranking_edge(const struct sweep *sweep, const struct ranking *ranking, size_t axis);

#endif
