/* The pacers of replication by hand, which the jobs of jobs.h share. Each visits the live
 * replication streams in turn, and takes no virtual time. */
#ifndef CORE_SERVICE_DRIVERS_H
#define CORE_SERVICE_DRIVERS_H

#include "core/service/replication.h"

/* Reads the log up to `until`, and flushes or commits. If a commit meets a new table, the table's
 * snapshot and a second commit follow. A step is one storage transaction, or one of the snapshot.
 */
struct commit_driver {
    int64_t until, stream;
    bool commits, done;

    int64_t job_serial; /* The rest is about this run of the stream's job. */
    enum commit_phase { COMMIT_WAITS, COMMIT_STREAMS, COMMIT_COPIES } phase;
    bool has_copied;
};

struct commit_driver commit_driver_new(int64_t until, bool commits);
/* Each driver's `begin` does what comes before its first step, and sets `done` if it has none. */
enum status commit_driver_begin(struct service *service, struct commit_driver *driver);
enum status commit_driver_step(struct service *service, struct commit_driver *driver);

/* Runs the unfinished snapshots, or those of one table. To make one, zero it and set `table`. */
struct snapshot_driver {
    struct text table;
    int64_t stream;
    bool done;
    struct buffer finished_table; /* The name of the table that the latest step finished, if any. */
    int64_t finished_rows;
};

enum status snapshot_driver_begin(struct service *service, struct actor *actor,
                                  struct snapshot_driver *driver);
enum status snapshot_driver_step(struct service *service, struct actor *actor,
                                 struct snapshot_driver *driver);
void snapshot_driver_close(struct snapshot_driver *driver);

/* Opens the job's snapshot if it has work to do, on this table if one is named. Otherwise leaves
 * `job->snapshot` null. STATUS_CONFLICT means that the job has been stopped. */
enum status snapshot_prepare(struct replication_job *job, struct actor *actor, struct text table);
/* Takes one step of that snapshot. */
enum status snapshot_copy(struct replication_job *job, struct actor *actor,
                          struct snapshot_result *copied);

#endif
