/* Computes bucket checksums from storage, without the cache. */
#ifndef CORE_BUCKET_CHECKSUM_H
#define CORE_BUCKET_CHECKSUM_H

#include "core/base/context.h"
#include "core/bucket/name.h"

/* The refusal code for a checkpoint at which compaction has made a sum impossible. */
#define CHECKPOINT_INVALIDATED "checkpoint-invalidated"

struct bucket_sum {
    int32_t checksum;
    int64_t count;
    bool full; /* It covers the bucket from its start. Otherwise it adds to an earlier sum. */
};

/* A full sum replaces the base, and a partial one is added to it. */
struct bucket_sum bucket_sum_combine(struct bucket_sum base, struct bucket_sum later);

/* Whether a CLEAR above the checkpoint invalidates the checkpoint. The plain storage query does not
 * see such a CLEAR, and so answers as if the ops folded into the CLEAR had never existed. */
enum clear_policy { CLEAR_IGNORED, CLEAR_INVALIDATES };

enum { NO_START = -1 };

struct sum_query {
    struct bucket_id bucket;
    int64_t after; /* Or NO_START. Set to NO_START if the sum had to be taken from the start. */
    struct bucket_sum sum;
    bool below_clear; /* The bucket begins with a CLEAR above the checkpoint. */
};

/* Fills in each query's sum over (after, checkpoint], with one call to storage for each
 * definition. No bucket may come twice. May refuse with CHECKPOINT_INVALIDATED. */
enum status checksums_query(struct context *context, struct sum_query *queries, size_t count,
                            int64_t checkpoint, enum clear_policy policy, struct arena *arena);

/* Whether a connection's sums see storage as it was when the checkpoint was picked up. */
bool checksums_read_snapshot(const struct context *context);

/* Finds which buckets begin with a CLEAR above the checkpoint. The buckets must be sorted and of
 * one definition. Nothing precedes a CLEAR, so callers ask only about buckets that matched no
 * chunk. */
enum status clears_find_beyond(struct context *context, const struct bucket_id *buckets,
                               size_t count, int64_t checkpoint, struct arena *arena, bool *found);

#endif
