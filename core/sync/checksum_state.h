/* For one connection: the checksum last announced for each bucket, and the last op sent. */
#ifndef CORE_SYNC_CHECKSUM_STATE_H
#define CORE_SYNC_CHECKSUM_STATE_H

#include "core/bucket/cache.h"
#include "core/sync/line.h"
#include "core/sync/resolve.h"

struct bucket_progress {
    struct bucket_id bucket;
    int64_t after_op;
    bool pending; /* The bucket has changed, and has not been read to its end. */

    bool listed; /* The client has this bucket, as `announced` describes it. */
    struct line_bucket announced;
    int hidden_priority; /* A connection's first download reads the bucket at this priority too. */

    /* Used only within checksum_state_update(). */
    size_t number; /* In the order in which the connection first met the buckets. */
    int64_t resolved_in_update;
    bool changed;
};

typedef VECTOR(struct bucket_progress *) bucket_progress_list;

/* A zeroed state has announced nothing. */
struct checksum_state {
    struct arena arena;
    struct map by_name;
    bucket_progress_list listed; /* In the order of the resolved buckets. */
    bool has_announced;
    int64_t updates;

    /* A bucket with no op above `summed_at` keeps its checksum, and storage is not asked again. */
    bool has_sums;
    int64_t summed_at;
};

/* Records the `after` that the client's request gives for a bucket. Call before the first update.
 */
void checksum_state_start_at(struct checksum_state *state, struct text bucket, int64_t after_op);

/* Sums the resolved buckets at their checkpoint, and records the sums as announced. It sets the
 * line's kind and buckets, in `arena`: a checkpoint the first time, and a diff afterwards. If it
 * refuses with CHECKPOINT_INVALIDATED, nothing new is recorded as announced. */
enum status checksum_state_update(struct checksum_state *state, struct context *context,
                                  struct checksum_cache *cache,
                                  const struct resolved_buckets *resolved, int64_t now_ms,
                                  struct arena *arena, struct sync_line *line);

void checksum_state_free(struct checksum_state *state);

#endif
