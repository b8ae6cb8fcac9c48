/* One run of a workload: what it cost, counted and timed. */
#ifndef SIM_TOOLS_SWEEP_MEASURE_H
#define SIM_TOOLS_SWEEP_MEASURE_H

#include "backends/mongodb/sizes.h"
#include "backends/wrappers/counting.h"
#include "sim/run/run.h"
#include "sim/tools/sweep/trend.h"

/* Real time spent in the service's steps, by activity. The total leaves out deploys and the making
 * of source rows. */
enum timing { TIMING_WRITE, TIMING_COMPACT, TIMING_READ, TIMING_TOTAL, TIMINGS };

struct object_figures {
    int64_t puts, gets, deletes, bytes; /* As `costs` gives them. */
    int64_t offloaded_bytes;            /* The part of `stored_bytes` that is in objects. */
};

struct figures {
    struct text instance; /* No value for the one that is driven by hand. */
    struct costs costs;
    struct object_figures objects;
    struct lag lag;
    bool is_caught_up, is_acknowledged; /* Otherwise some of `lag` has no value. */
    struct outlook outlook;
    lag_samples history;
};

struct measurement {
    enum profile profile;
    VECTOR(struct figures) instances;
    double seconds[TIMINGS];
    struct server_sizes sizes; /* Of all instances together. */
};

struct measuring {
    const char *backend; /* Null is SQLite. */
    struct run_options options;
    bool takes_sizes; /* On MongoDB only. */
};

/* Runs the scenario on storage of its own. Its `>` lines are not judged, since knobs change their
 * rows, but a refusal that none of them names is a failure. The measurement and the outcome's
 * texts lie in the arena. Returns `outcome->status`. */
enum status measure(const struct scenario *scenario, const struct measuring *how,
                    struct arena *arena, struct measurement *measurement,
                    struct run_outcome *outcome);

struct spread {
    double median, least, most;
};

struct spread spread_of(double *samples, size_t count); /* Sorts them. */

#endif
