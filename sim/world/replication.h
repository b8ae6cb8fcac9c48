/* Driving an instance's replication by command: flushes, commits, snapshots, deploys, cleanup. */
#ifndef SIM_WORLD_REPLICATION_H
#define SIM_WORLD_REPLICATION_H

#include "core/deploy/cleanup.h"
#include "core/deploy/deploy.h"
#include "core/replicate/snapshot.h"
#include "sim/world/job.h"

/* Reading the log up to a position and flushing, or committing, in each live stream in turn. A
 * step is one storage transaction. */
struct streaming {
    int64_t until, stream;
    bool commits, done;
};

/* Takes the waiting transactions, until they hold at least `changes` changes. */
enum status streaming_begin(struct instance *instance, int64_t changes, bool commits,
                            struct streaming *streaming);
enum status streaming_step(struct instance *instance, struct streaming *streaming);

struct copied_table {
    struct text name;
    int64_t rows;
};

/* The unfinished snapshots of each live stream in turn, or those of one table. */
struct copying {
    struct text table;
    int64_t stream;
    struct snapshot *snapshot;
    VECTOR(struct copied_table) copied; /* In the world's arena. */
    bool done;
};

enum status copying_step(struct instance *instance, struct actor *actor, struct copying *copying);
void copying_close(struct copying *copying);

struct streaming_job {
    struct job job;
    struct streaming streaming;
};

struct snapshot_job {
    struct job job;
    struct copying copying;
};

struct deploy_job {
    struct job job;
    struct deploy_request request;
    bool holds;
    enum { DEPLOY_STORE, DEPLOY_RECONCILE, DEPLOY_COPY, DEPLOY_COMMIT, DEPLOY_WAIT } phase;
    struct deployment deployment; /* Its stream is 0 until the config is stored. */
    struct copying copying;
    struct streaming streaming;
};

struct cleanup_job {
    struct job job;
    struct cleanup *cleanup;
    struct cleanup_counts counts;
};

/* For an instance that is driven by hand only. */
struct job *streaming_job_new(struct instance *instance, struct streaming streaming);
/* `table` may have no value. */
struct job *snapshot_job_new(struct instance *instance, struct text table);
/* The YAML must last as long as the world. */
struct job *deploy_job_new(struct instance *instance, struct text yaml, bool full, bool holds);
struct job *cleanup_job_new(struct instance *instance);

/* Deploys the config that puts every table into one bucket, as if before the first change. */
enum status replication_deploy_default(struct instance *instance);
/* Gives a further instance the newest config of the first. */
enum status replication_deploy_like_first(struct instance *instance);

/* The writer of the newest replication stream, or of the served one, opened if need be. For
 * queueing a custom checkpoint by hand. Call it outside a step. */
enum status replication_writer(struct instance *instance, bool newest, struct writer **writer);

#endif
