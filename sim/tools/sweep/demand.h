/* The share of its time that an instance needs for a stretch of the source's log.
 *
 * Batches grow with the lag, so the cost of an instance's own markers and commits dwindles as it
 * falls behind. What is left is what it pays however far behind it is: reading, the flushes that
 * the batch limits force, and the commits that its policy makes at other markers. If that takes
 * longer than the stretch lasted, lag has no bound. Otherwise any backlog shrinks. */
#ifndef SIM_TOOLS_SWEEP_DEMAND_H
#define SIM_TOOLS_SWEEP_DEMAND_H

#include "sim/tools/sweep/lag_watch.h"

/* The log entries after LSN `after`, up to `last`. Both are changes, so that a steady load has its
 * exact rate in any stretch. */
struct stretch {
    int64_t after, last;
};

struct bounds {
    double least, most;
};

/* What a stretch asks of one instance. */
struct demand {
    const struct knobs *knobs;
    bool commits_at_foreign, commits_at_standalone, flushes_each_fetch;
    double duration_us;
    double changes, standalone, own, foreign; /* Log entries, the last three being markers. */
    double rows, bytes;                       /* As flushed. */
    double largest_row_bytes;
    /* The markers that force a commit and have changes before them, and the most changes. */
    double forced_flushes, most_between;
};

struct demand demand_of(const struct instance *instance, const struct instance_record *record,
                        struct stretch stretch);
/* The share, given this many markers of other instances in place of those that there were. */
struct bounds demand_share(const struct demand *demand, double foreign);
/* The time that each batch costs whatever its size: its marker, flush and commit. */
double demand_batch_us(const struct demand *demand);
/* The most markers that the instance would have time to write in the stretch. */
double demand_most_markers(const struct demand *demand);

#endif
