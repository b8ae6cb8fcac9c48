/* Would an instance's lag stay bounded, if the load went on as it did at the end of the run?
 *
 * The lag of a short run cannot tell: lag that settles and lag that grows both rise at first. So
 * the verdict rests on the share of its time that the instance needs (demand.h). */
#ifndef SIM_TOOLS_SWEEP_TREND_H
#define SIM_TOOLS_SWEEP_TREND_H

#include "sim/tools/sweep/lag_watch.h"

enum trend { TREND_UNKNOWN, TREND_SETTLES, TREND_GROWS };

struct outlook {
    enum trend trend;
    double utilization; /* That share, in the last half of the load. Negative if there is none. */
    bool is_level;      /* Lag had stopped rising when the load ended. */
};

/* Call at the end of the run. Gives an outlook for each of the world's instances. */
void trends_judge(const struct lag_watch *watch, const struct world *world,
                  struct outlook *outlooks);

#endif
