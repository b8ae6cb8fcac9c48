/* All that bucket storage does differently in the two profiles. For this folder only. */
#ifndef CORE_BUCKET_PROFILE_H
#define CORE_BUCKET_PROFILE_H

#include "core/bucket/chunk.h"
#include "core/bucket/state.h"

struct bucket_profile {
    bool stores_subkey; /* If false, each read derives the subkey. */
    bool flags_clear;   /* A chunk that holds a CLEAR has `has_clear_op`. */
    bool sums_ops;      /* A checksum query opens the chunks that straddle its range. */
    bool sums_at_snapshot;
    bool merges_after_snapshot;

    /* An op's weight when chunking, and a document's `size`. */
    int64_t (*op_weight)(const struct bucket_id *bucket, const struct op *op);
    int64_t (*ops_size)(const struct op *ops, size_t count);

    /* Writes the fields of `bucket_state` after `last_op`; updates them for a new chunk. */
    void (*put_state)(struct buffer *out, const struct bucket_state *state);
    void (*count_chunk)(const struct knobs *knobs, struct bucket_state *state,
                        const struct chunk *chunk, int64_t now_ms);

    const struct read_rules *reading;
    const struct compaction_rules *compacting;
};

const struct bucket_profile *bucket_profile(const struct context *context);

/* Each is defined beside the code that it steers. */
extern const struct read_rules reading_by_documents, reading_by_ops;
extern const struct compaction_rules compacting_by_schedule, compacting_by_rechunking;

/* In profile current: an op's share of a chunk's `size`, and the `size` of `count` such ops. */
int64_t op_bson_size(const struct op *op);
int64_t array_bson_size(size_t count, int64_t element_bytes);

#endif
