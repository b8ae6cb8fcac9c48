/* All that bucket storage does differently in the two profiles. For this folder only. */
#ifndef CORE_BUCKET_PROFILE_H
#define CORE_BUCKET_PROFILE_H

#include "core/bucket/chunk.h"
#include "core/bucket/state.h"

struct bucket_profile {
    bool stores_subkey; /* Otherwise each read derives it. */
    bool flags_clear;   /* With `has_clear_op`. Otherwise only the ops tell. */
    bool merges_after_first_snapshot;

    /* An op's weight when chunking, and a document's `size`. */
    int64_t (*op_weight)(const struct bucket_id *bucket, const struct op *op);
    int64_t (*ops_size)(const struct op *ops, size_t count);

    /* The fields of `bucket_state` after `last_op`, and what a new document does to them. */
    void (*put_state)(struct buffer *out, const struct bucket_state *state);
    void (*count_chunk)(const struct knobs *knobs, struct bucket_state *state,
                        const struct chunk *chunk, int64_t now_ms);

    const struct read_rules *reading;
    const struct sum_rules *summing;
    const struct compaction_rules *compacting;
};

const struct bucket_profile *bucket_profile(const struct context *context);

/* Each is defined beside the code that it steers. */
extern const struct read_rules reading_by_documents, reading_by_ops;
extern const struct sum_rules summing_documents, summing_ops;
extern const struct compaction_rules compacting_by_schedule, compacting_by_rechunking;

/* An op's part in the `size` of profile current, and that size for ops whose parts add up so. */
int64_t op_bson_size(const struct op *op);
int64_t array_bson_size(size_t count, int64_t element_bytes);

#endif
