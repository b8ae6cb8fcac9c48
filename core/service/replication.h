/* The replication loop. Each live replication stream has a job, and each step of that job takes one
 * action on its writer. A pacer chooses the actions: the batcher if the instance runs by itself,
 * and a driver of drivers.h if it is driven by hand. Call these functions outside a step. */
#ifndef CORE_SERVICE_REPLICATION_H
#define CORE_SERVICE_REPLICATION_H

#include "core/replicate/snapshot.h"
#include "core/service/service.h"

struct replication_job {
    struct service *service;
    int64_t stream;
    bool is_served;
    int64_t restart_ms; /* When an instance that runs by itself brings the job up again. */

    /* These are zero while the job is down. */
    struct actor actor;
    struct writer *writer;
    bool started;   /* The writer has been given its place in the log. */
    bool flushing;  /* A flush has begun, and no more is read until it ends. */
    int64_t cursor; /* The last LSN that was fetched. */
    struct batcher *batcher;

    /* The drivers share these, so whichever steps next goes on where another left off. */
    struct log_batch {
        bool is_open, commits;
        int64_t until;
        bool precedes_gate; /* A snapshot has ended since it was read, so it cannot publish. */
    } batch;
    struct snapshot *snapshot;
    bool holds_snapshots; /* A deploy's snapshots wait for a snapshot driver. */
};

enum action_kind {
    ACTION_NONE,
    ACTION_START,
    ACTION_RESOLVE,
    ACTION_FLUSH,
    ACTION_COMMIT,
    ACTION_COPY
};

struct action {
    enum action_kind kind;
    int64_t lsn;               /* Where to resume after a flush, or what a commit publishes. */
    struct snapshot *snapshot; /* What to copy. */
    bool is_counted;           /* See struct observed_commit. */

    /* The outcome. A flush or a commit may take several steps, and is `done` at the last. */
    bool done;
    struct commit_result commit;
    struct snapshot_result copied;
};

/* The first member of each pacer. Both functions run within the step, and may save changes. */
struct pacer {
    enum status (*choose)(struct pacer *self, struct replication_job *job, struct action *action);
    /* Called if the action succeeded. May be null. */
    enum status (*follow)(struct pacer *self, const struct action *action);
    /* The pacer copies through a snapshot that has its own writer, so a failure spares the job. */
    bool stands_apart;
};

/* The oldest job whose stream is `stream` or later, or null. A restart frees it. */
enum status replication_find(struct service *service, int64_t stream,
                             struct replication_job **found);
/* Like replication_find(), and also starts the job's writer. */
enum status replication_find_started(struct service *service, int64_t stream,
                                     struct replication_job **found);
enum status replication_open(struct replication_job *job);
void replication_stop(struct replication_job *job);

/* Takes one step, and then whatever must follow it: a failure stops the job, a change to the live
 * configs restarts replication, and the end of a snapshot merges the stream's chunks.
 * STATUS_CONFLICT says that the live configs were no longer the job's. */
enum status replication_step(struct replication_job *job, struct pacer *pacer, struct actor *actor,
                             struct action *action);

#endif
