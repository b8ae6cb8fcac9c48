/* The document that sums up one bucket: its last op, its counters, and what compaction saved. */
#ifndef CORE_BUCKET_STATE_H
#define CORE_BUCKET_STATE_H

#include "core/bucket/name.h"
#include "core/store/store.h"

struct bucket_stats {
    int64_t count, bytes, chunks;
};

/* Times are 0 where they are not stored. Profile rechunk has no chunks, times or lease. */
struct bucket_state {
    struct bucket_id bucket;
    bool exists;
    int64_t last_op;
    struct bucket_stats stats; /* In profile rechunk, an estimate of what is new. */

    struct {
        bool exists;
        int64_t op_id, checksum, at_ms;
        struct bucket_stats stats;
    } compacted;

    struct {
        bool exists;
        int64_t op_id, count, puts, at_ms;
    } last_full;

    int64_t first_uncompacted_ms, next_check_ms;

    struct {
        struct oid id;
        int64_t expires_ms;
    } lease;
};

typedef VECTOR(struct bucket_state) bucket_states;

/* Of either profile. The result borrows the document. */
struct bucket_state bucket_state_decode(int64_t stream, struct text document);
void bucket_state_write(const struct context *context, const struct bucket_state *state,
                        struct arena *arena, struct transaction *transaction);

/* `_id` as a key, and as the first field of a document. */
struct key bucket_state_key(const struct bucket_id *bucket, struct arena *arena);
void bucket_state_put_id(struct buffer *out, const struct bucket_id *bucket);

/* Fills in each state from its `bucket`. All are of one stream. */
enum status bucket_states_get(struct context *context, struct bucket_state *states, size_t count,
                              struct arena *arena);

/* Appends the states of all the stream's buckets, in key order. */
enum status bucket_states_list(struct context *context, int64_t stream, struct arena *arena,
                               bucket_states *states);

/* Appends the states whose next check has come, earliest first. */
enum status bucket_states_due(struct context *context, int64_t stream, int64_t now_ms,
                              struct arena *arena, bucket_states *states);

/* Appends those of `wanted` whose last op is above `after`, and perhaps other such buckets. All of
 * `wanted` are of one replication stream. */
enum status buckets_changed(struct context *context, const bucket_ids *wanted, int64_t after,
                            struct arena *arena, bucket_ids *changed);

#endif
