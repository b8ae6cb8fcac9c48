/* `--find-limit`: the highest value of a knob at which no instance's lag passes a bound. */
#ifndef SIM_TOOLS_SWEEP_FIND_LIMIT_H
#define SIM_TOOLS_SWEEP_FIND_LIMIT_H

#include "sim/tools/sweep/sweep.h"

/* Takes the place of sweep_add_axis(). `name` is KNOB or INSTANCE.KNOB. */
enum status sweep_seek_limit(struct sweep *sweep, const char *name, int64_t max_lag_ms,
                             struct error *error);

/* Fills in `sweep->limit`, and gives the axis the values that the report shows: the limit, half of
 * it, and a tenth more. A failure is noted in the sweep. */
enum status limit_search(struct sweep *sweep);

/* The instance whose lag was highest. */
const struct figures *most_lagging(const struct measurement *measurement);

#endif
