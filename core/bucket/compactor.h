/* Compaction of one replication stream's buckets, as a job that goes in steps. */
#ifndef CORE_BUCKET_COMPACTOR_H
#define CORE_BUCKET_COMPACTOR_H

#include "core/bucket/name.h"
#include "core/store/store.h"

enum compact_mode {
    COMPACT_FULL,   /* Turns superseded ops into MOVEs and a CLEAR, due or not. */
    COMPACT_CHUNKS, /* Only merges documents, due or not. In profile rechunk, as full. */
    COMPACT_DUE,    /* Whatever the schedule asks for. */
};

enum { NO_CHECKPOINT = -1 };

struct compact_request {
    int64_t stream;
    struct bucket_id only; /* With no name, every bucket. */
    enum compact_mode mode;
    bool skips_postponed; /* Leave out a bucket whose next check is later than a write would set. */
    int64_t checkpoint;   /* The published one, or NO_CHECKPOINT. */
    int64_t max_op;       /* A lower horizon, or INT64_MAX. */
    int64_t worker;       /* The id on this job's leases. Concurrent jobs need different ids. */
};

/* Copies the request, and does not touch storage. */
struct compactor *compactor_open(struct context *context, const struct compact_request *request);
/* A held lease or an abandoned bucket is no error. */
enum status compactor_step(struct compactor *compactor, int64_t now_ms);
/* For a job opened with NO_CHECKPOINT: once the replication stream has a checkpoint, call this
 * before each step, so that buckets begun later are not compacted above the checkpoint. */
void compactor_see_checkpoint(struct compactor *compactor, int64_t checkpoint);
bool compactor_done(const struct compactor *compactor);
void compactor_close(struct compactor *compactor); /* Takes null too. */

/* Whether each snapshot ends with COMPACT_CHUNKS of its whole replication stream. */
bool compactor_follows_snapshot(const struct context *context);

/* Raises the bucket's replacement counter, so that any job compacting the bucket abandons it. */
enum status compactors_interrupt(struct context *context, const struct bucket_id *bucket,
                                 struct arena *arena, struct transaction *transaction);

#endif
