#include "core/bucket/append.h"

#include "core/base/number.h"
#include "core/bucket/objects.h"
#include "core/bucket/profile.h"

/* One bucket's part of a batch. */
struct addition {
    struct bucket_id bucket;
    op_list ops; /* Not yet in a chunk. */
    chunk_list chunks;
};

struct op_batch op_batch_new(struct context *context, int64_t stream, struct arena *arena)
{
    return (struct op_batch){
        .context = context, .arena = arena, .stream = stream, .buckets.arena = arena};
}

static struct addition *addition_to(struct op_batch *batch, int64_t definition, struct text name)
{
    struct map_entry *entry = map_add(&batch->buckets, name, batch->arena);
    if (!entry->value) {
        struct addition addition = {.bucket = {batch->stream, definition, entry->key},
                                    .ops.arena = batch->arena,
                                    .chunks.arena = batch->arena};
        entry->value = arena_copy(batch->arena, &addition, sizeof addition);
    }
    return entry->value;
}

void op_batch_add(struct op_batch *batch, int64_t definition, struct text bucket,
                  const struct op *op)
{
    op_list *ops = &addition_to(batch, definition, bucket)->ops;
    vector_push(ops, *op);
    op_encode(batch->context, vector_last(ops), batch->arena);
    batch->op_count++;
}

void op_batch_add_chunk(struct op_batch *batch, int64_t definition, const struct chunk *chunk)
{
    chunk_list *chunks = &addition_to(batch, definition, chunk->bucket)->chunks;
    vector_push(chunks, *chunk);
    batch->op_count += (size_t)chunk->count;
}

void op_batch_divide(struct op_batch *batch)
{
    map_each (entry, &batch->buckets) {
        struct addition *addition = entry->value;
        for (size_t done = 0, length; done < addition->ops.count; done += length) {
            const struct op *ops = addition->ops.items + done;
            length =
                chunk_length(batch->context, &addition->bucket, ops, addition->ops.count - done);
            vector_push(&addition->chunks, chunk_build(batch->context, addition->bucket.name, ops,
                                                       length, NO_TARGET, batch->arena));
        }
        addition->ops.count = 0;
    }
}

static void note_chunk(const struct context *context, struct bucket_state *state,
                       const struct chunk *chunk, int64_t now_ms)
{
    if (chunk->first <= state->compacted.op_id) state->compacted.exists = false;
    if (chunk->first <= state->last_full.op_id) state->last_full.exists = false;
    state->last_op = max_i64(state->last_op, chunk->last);
    bucket_profile(context)->count_chunk(&context->knobs, state, chunk, now_ms);
}

enum status op_batch_finish(struct op_batch *batch, int64_t now_ms, struct transaction *transaction)
{
    op_batch_divide(batch);
    struct bucket_state *states =
        arena_array(batch->arena, struct bucket_state, batch->buckets.count);
    struct bucket_state *state = states;
    map_each (entry, &batch->buckets) (state++)->bucket = ((struct addition *)entry->value)->bucket;
    enum status status =
        bucket_states_get(batch->context, states, batch->buckets.count, batch->arena);
    if (status != STATUS_OK) return status;

    state = states;
    map_each (entry, &batch->buckets) {
        struct addition *addition = entry->value;
        struct collection collection = bucket_data_collection(&addition->bucket);
        vector_each (chunk, &addition->chunks) {
            object_put(batch->context, &collection, chunk);
            transaction_add(transaction, WRITE_INSERT, &collection, chunk->document);
            note_chunk(batch->context, state, chunk, now_ms);
        }
        state++;
    }
    /* States come after all the chunks, so that writes to one collection lie together. */
    for (size_t i = 0; i < batch->buckets.count; i++)
        bucket_state_write(batch->context, &states[i], batch->arena, transaction);
    return STATUS_OK;
}

static const struct collection sequence = {.kind = COLLECTION_OP_ID_SEQUENCE};

enum status op_counter_read(struct context *context, struct arena *arena, int64_t *last_id)
{
    struct key key = key_of(item_string(TEXT("main")));
    struct text found = {0};
    enum status status = store_get(context, &sequence, &key, 1, arena, &found);
    *last_id = doc_integer(found, "op_id");
    return status;
}

void op_counter_write(struct transaction *transaction, struct arena *arena, int64_t last_id,
                      int64_t now_ms)
{
    transaction_add(transaction, WRITE_REPLACE, &sequence,
                    DOCUMENT(arena, {"_id", item_string(TEXT("main"))},
                             {"op_id", item_i64(last_id)}, {"ts", item_real((double)now_ms)}));
}
