/* One run of a workload: what it cost, counted and timed. */
#ifndef SIM_TOOLS_SWEEP_MEASURE_H
#define SIM_TOOLS_SWEEP_MEASURE_H

#include "backends/mongodb/sizes.h"
#include "backends/wrappers/counting.h"
#include "sim/run/run.h"
#include "sim/tools/sweep/stopwatch.h"
#include "sim/tools/sweep/trend.h"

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
    bool takes_sizes, takes_processor_time; /* For the model on MongoDB only. */
    /* If not null, the run takes place on this real service, and gives only its `seconds`. */
    struct runner *service;
};

/* Runs the scenario on storage of its own. Its `>` lines are not judged, since knobs change their
 * rows, but a refusal that none of them names is a failure. The measurement and the outcome's
 * texts lie in the arena. Returns `outcome->status`. */
enum status measure(const struct scenario *scenario, const struct measuring *how,
                    struct arena *arena, struct measurement *measurement,
                    struct run_outcome *outcome);

#endif
