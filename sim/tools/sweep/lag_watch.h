/* What a sweep records of each instance's replication, to plot its lag and to judge the trend. */
#ifndef SIM_TOOLS_SWEEP_LAG_WATCH_H
#define SIM_TOOLS_SWEEP_LAG_WATCH_H

#include "sim/world/world.h"

/* A commit that made rows visible, and how long the oldest of them had waited. */
struct lag_sample {
    int64_t time_ms, lag_ms;
};

typedef VECTOR(struct lag_sample) lag_samples;

/* What an instance had flushed in all, once it had read the change at `lsn`. */
struct flush_total {
    int64_t lsn, changes, rows, bytes;
};

struct instance_record {
    lag_samples samples;
    VECTOR(struct flush_total) flushes;
    VECTOR(int64_t) markers; /* The LSNs of those that it wrote. */
    struct flush_total total;
    int64_t visible;
    bool is_stalled; /* The world came to rest with rows that it had not made visible. */

    /* A knob that is set after the last change says nothing of how the load was borne. */
    bool saw_load;
    struct knobs knobs_under_load, knobs;
    int64_t knobs_lsn; /* The last change at the time when `knobs` were noted. */
};

/* Starts zeroed. */
struct lag_watch {
    struct arena arena;
    struct instance_record *records[WORLD_MAX_INSTANCES]; /* Null for one driven by hand. */
    int64_t step_lsn; /* The source's head when the present step began. */
    /* For each crash, failure, deploy or setting of knobs, the LSN of the last change before it. */
    VECTOR(int64_t) upsets;
};

/* Call with every event of the run, EVENT_END included. */
void lag_watch_see(struct lag_watch *watch, const struct run_event *event);
/* An instance's samples, with times from the start of the run. Of each stretch of a long history
 * only the highest is kept. */
lag_samples lag_watch_history(const struct lag_watch *watch, size_t instance, struct arena *arena);

#endif
