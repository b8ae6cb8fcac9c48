#include "core/bucket/profile.h"

#include "core/base/number.h"
#include "core/base/utf8.h"

enum {
    NULL_FIELDS_BYTES = 49, /* From `source_table` to `row_id`, in a MOVE or CLEAR. */
    BUCKET_KEY_BYTES = 78,  /* What the service adds to an op it weighs, beside the two names. */
    ESTIMATE_PER_OP = 200,
};

/* A JavaScript number, as the service's driver stores it. */
static struct bson_item item_number(int64_t number)
{
    return number >= INT32_MIN && number <= INT32_MAX ? item_i32(number) : item_i64(number);
}

/* Profile current. */

int64_t op_bson_size(const struct op *op)
{
    return (int64_t)op->encoded.size - (op->just_emptied ? NULL_FIELDS_BYTES : 0);
}

int64_t array_bson_size(size_t count, int64_t element_bytes)
{
    size_t names = 3 * count; /* A type byte, a first digit and a NUL each. */
    for (size_t power = 10; power < count; power *= 10) names += count - power;
    return 5 + (int64_t)names + element_bytes;
}

static int64_t weight_as_bson(const struct bucket_id *bucket, const struct op *op)
{
    char digits[DEFINITION_HEX_BYTES];
    size_t names = bucket->name.size + definition_hex(bucket->definition, digits).size;
    return op_bson_size(op) + BUCKET_KEY_BYTES + (int64_t)names;
}

static int64_t size_as_bson(const struct op *ops, size_t count)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += op_bson_size(&ops[i]);
    return array_bson_size(count, bytes);
}

static void put_stats(struct buffer *out, struct bucket_stats stats)
{
    doc_put(out, "count", item_number(stats.count));
    doc_put(out, "bytes", item_i64(stats.bytes));
    doc_put(out, "chunks", item_number(stats.chunks));
}

static void put_time(struct buffer *out, const char *name, int64_t time_ms)
{
    if (time_ms) doc_put(out, name, item_date(time_ms));
}

static void put_schedule(struct buffer *out, const struct bucket_state *state)
{
    put_time(out, "first_uncompacted_write", state->first_uncompacted_ms);
    put_time(out, "next_compact_check", state->next_check_ms);
}

static void put_scheduled_state(struct buffer *out, const struct bucket_state *state)
{
    size_t start = doc_begin_field(out, "bucket_stats", ITEM_DOCUMENT);
    put_stats(out, state->stats);
    doc_end(out, start);
    /* A full compaction removes the schedule, and MongoDB appends what a later write sets. */
    if (!state->last_full.exists) put_schedule(out, state);

    if (state->compacted.exists) {
        start = doc_begin_field(out, "compacted_state", ITEM_DOCUMENT);
        doc_put(out, "op_id", item_i64(state->compacted.op_id));
        doc_put(out, "checksum", item_i64(state->compacted.checksum));
        put_stats(out, state->compacted.stats);
        put_time(out, "at", state->compacted.at_ms);
        doc_end(out, start);
    }
    if (state->last_full.exists) {
        start = doc_begin_field(out, "last_full_compact", ITEM_DOCUMENT);
        doc_put(out, "op_id", item_i64(state->last_full.op_id));
        doc_put(out, "count", item_number(state->last_full.count));
        doc_put(out, "puts", item_number(state->last_full.puts));
        put_time(out, "at", state->last_full.at_ms);
        doc_end(out, start);
        put_schedule(out, state);
    }
    if (state->lease.expires_ms) {
        start = doc_begin_field(out, "compact_lease", ITEM_DOCUMENT);
        doc_put(out, "id", item_oid(oid_text(&state->lease.id)));
        put_time(out, "expires_at", state->lease.expires_ms);
        doc_end(out, start);
    }
}

static void count_and_schedule(const struct knobs *knobs, struct bucket_state *state,
                               const struct chunk *chunk, int64_t now_ms)
{
    state->stats.count += chunk->count;
    state->stats.bytes += chunk->size;
    state->stats.chunks++;
    if (!state->first_uncompacted_ms) state->first_uncompacted_ms = now_ms;
    int64_t check_ms = now_ms + knobs->compact_check_delay;
    state->next_check_ms =
        state->next_check_ms ? min_i64(state->next_check_ms, check_ms) : check_ms;
}

/* Profile rechunk. */

static int64_t weight_as_text(const struct bucket_id *bucket, const struct op *op)
{
    (void)bucket;
    return (int64_t)utf16_length(op->data);
}

static int64_t size_as_text(const struct op *ops, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += utf16_length(ops[i].data);
    return (int64_t)size;
}

static void put_estimated_state(struct buffer *out, const struct bucket_state *state)
{
    size_t start = doc_begin_field(out, "estimate_since_compact", ITEM_DOCUMENT);
    doc_put(out, "count", item_number(state->stats.count));
    doc_put(out, "bytes", item_number(state->stats.bytes));
    doc_end(out, start);
    if (!state->compacted.exists) return;

    start = doc_begin_field(out, "compacted_state", ITEM_DOCUMENT);
    doc_put(out, "op_id", item_i64(state->compacted.op_id));
    doc_put(out, "count", item_number(state->compacted.stats.count));
    doc_put(out, "checksum", item_i64(state->compacted.checksum));
    doc_put(out, "bytes", item_number(state->compacted.stats.bytes));
    doc_end(out, start);
}

static void count_estimate(const struct knobs *knobs, struct bucket_state *state,
                           const struct chunk *chunk, int64_t now_ms)
{
    (void)knobs;
    (void)now_ms;
    state->stats.count += chunk->count;
    state->stats.bytes += chunk->size + ESTIMATE_PER_OP * chunk->count;
}

static const struct bucket_profile profiles[] = {
    [PROFILE_CURRENT] =
        {
            .stores_subkey = true,
            .flags_clear = true,
            .sums_at_snapshot = true,
            .merges_after_snapshot = true,
            .op_weight = weight_as_bson,
            .ops_size = size_as_bson,
            .put_state = put_scheduled_state,
            .count_chunk = count_and_schedule,
            .reading = &reading_by_documents,
            .compacting = &compacting_by_schedule,
        },
    [PROFILE_RECHUNK] =
        {
            .op_weight = weight_as_text,
            .ops_size = size_as_text,
            .put_state = put_estimated_state,
            .count_chunk = count_estimate,
            .reading = &reading_by_ops,
            .sums_ops = true,
            .compacting = &compacting_by_rechunking,
        },
};

const struct bucket_profile *bucket_profile(const struct context *context)
{
    return &profiles[context->profile];
}
