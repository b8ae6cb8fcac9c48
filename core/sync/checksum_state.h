/* What one connection's client has been told of each bucket, and how far it has been sent it. */
#ifndef CORE_SYNC_CHECKSUM_STATE_H
#define CORE_SYNC_CHECKSUM_STATE_H

#include "core/bucket/cache.h"
#include "core/sync/line.h"
#include "core/sync/resolve.h"

struct bucket_progress {
    struct bucket_id bucket;
    int64_t after_op;
    bool pending; /* It has changed, and has not yet been read to its end. */

    bool listed; /* The lines sent so far give the client this bucket, with these figures: */
    struct line_bucket told;

    bool is_resolved, changed; /* Used only within a call. */
};

typedef VECTOR(struct bucket_progress *) bucket_progress_list;

/* A zeroed ledger has told its client nothing. */
struct checksum_state {
    struct arena arena;
    struct map by_name;
    bucket_progress_list listed; /* In the order of the grants. */
    bool has_told;

    /* Buckets with no op above this keep their figures unqueried. */
    bool has_sums;
    int64_t summed_at;
};

/* Where the client says that it is. Call it before the first sum. */
void checksum_state_start_at(struct checksum_state *state, struct text bucket, int64_t after_op);

/* Sums the granted buckets at the grants' checkpoint, and takes the client to have been told. It
 * sets the line's kind and buckets, which lie in `arena`: all at first, and later the differences.
 * A refusal with CHECKPOINT_INVALIDATED leaves the client told of nothing new. */
enum status checksum_state_update(struct checksum_state *state, struct context *context,
                                  struct checksum_cache *cache,
                                  const struct resolved_buckets *resolved, int64_t now_ms,
                                  struct arena *arena, struct sync_line *line);

void checksum_state_free(struct checksum_state *state);

#endif
