/* The pacers of replication by hand, which the jobs of jobs.h share. Each visits the live
 * replication streams in turn, and takes no virtual time. */
#ifndef CORE_SERVICE_DRIVERS_H
#define CORE_SERVICE_DRIVERS_H

#include "core/service/replication.h"

/* Reads the log up to `until`, and flushes or commits. A step is one storage transaction. */
struct commit_driver {
    struct pacer pacer;
    int64_t until, stream;
    bool commits, done;
    bool ends_stream; /* The action in hand is the last for its stream, once it is done. */
};

struct commit_driver commit_driver_new(int64_t until, bool commits);
enum status commit_driver_step(struct service *service, struct commit_driver *driver);

/* Runs the unfinished snapshots, or those of one table. To make one, zero it and set `table`. */
struct snapshot_driver {
    struct pacer pacer;
    struct text table;
    int64_t stream;
    struct snapshot *snapshot;
    bool done;
    struct buffer finished_table; /* The name of the table that the latest step finished, if any. */
    int64_t finished_rows;
};

enum status snapshot_driver_step(struct service *service, struct actor *actor,
                                 struct snapshot_driver *driver);
void snapshot_driver_close(struct snapshot_driver *driver);

#endif
