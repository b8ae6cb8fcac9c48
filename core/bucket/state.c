#include "core/bucket/state.h"

#include "core/bucket/profile.h"

static struct collection state_collection(int64_t stream)
{
    return (struct collection){.kind = COLLECTION_BUCKET_STATE, .stream = stream};
}

static struct bucket_id decode_id(int64_t stream, struct text id)
{
    struct doc_reader fields = doc_reader(id);
    struct bucket_id bucket = {.stream = stream};
    definition_from_hex(doc_take(&fields, "d").bytes, &bucket.definition);
    bucket.name = doc_take(&fields, "b").bytes;
    return bucket;
}

static struct bucket_stats take_stats(struct doc_reader *fields)
{
    struct bucket_stats stats = {.count = doc_take_integer(fields, "count")};
    stats.bytes = doc_take_integer(fields, "bytes");
    stats.chunks = doc_take_integer(fields, "chunks");
    return stats;
}

static void decode_part(struct bucket_state *state, struct text name, struct text part)
{
    struct doc_reader fields = doc_reader(part);
    if (text_equal(name, TEXT("_id"))) {
        state->bucket = decode_id(state->bucket.stream, part);
    } else if (text_equal(name, TEXT("bucket_stats")) ||
               text_equal(name, TEXT("estimate_since_compact"))) {
        state->stats = take_stats(&fields);
    } else if (text_equal(name, TEXT("compacted_state"))) {
        state->compacted.exists = true;
        state->compacted.op_id = doc_take_integer(&fields, "op_id");
        state->compacted.checksum = doc_take_integer(&fields, "checksum");
        state->compacted.stats = take_stats(&fields);
        state->compacted.at_ms = doc_take_integer(&fields, "at");
    } else if (text_equal(name, TEXT("last_full_compact"))) {
        state->last_full.exists = true;
        state->last_full.op_id = doc_take_integer(&fields, "op_id");
        state->last_full.count = doc_take_integer(&fields, "count");
        state->last_full.puts = doc_take_integer(&fields, "puts");
        state->last_full.at_ms = doc_take_integer(&fields, "at");
    } else if (text_equal(name, TEXT("compact_lease"))) {
        struct bson_item id = doc_take(&fields, "id");
        if (id.type == ITEM_OID) memcpy(state->lease.id.bytes, id.bytes.data, OID_BYTES);
        state->lease.expires_ms = doc_take_integer(&fields, "expires_at");
    }
}

struct bucket_state bucket_state_decode(int64_t stream, struct text document)
{
    struct bucket_state state = {.bucket.stream = stream, .exists = true};
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        if (field.item.type == ITEM_DOCUMENT)
            decode_part(&state, field.name, field.item.bytes);
        else if (text_equal(field.name, TEXT("last_op")))
            state.last_op = item_integer(field.item);
        else if (text_equal(field.name, TEXT("first_uncompacted_write")))
            state.first_uncompacted_ms = item_integer(field.item);
        else if (text_equal(field.name, TEXT("next_compact_check")))
            state.next_check_ms = item_integer(field.item);
    }
    return state;
}

struct key bucket_state_key(const struct bucket_id *bucket, struct arena *arena)
{
    struct text hex = definition_hex(bucket->definition, arena_alloc(arena, DEFINITION_HEX_BYTES));
    return key_of_pair(item_string(hex), item_string(bucket->name));
}

void bucket_state_put_id(struct buffer *out, const struct bucket_id *bucket)
{
    char digits[DEFINITION_HEX_BYTES];
    size_t start = doc_begin_field(out, "_id", ITEM_DOCUMENT);
    doc_put(out, "d", item_string(definition_hex(bucket->definition, digits)));
    doc_put(out, "b", item_string(bucket->name));
    doc_end(out, start);
}

void bucket_state_write(const struct context *context, const struct bucket_state *state,
                        struct arena *arena, struct transaction *transaction)
{
    enum { USUAL_BYTES = 400 };
    struct buffer out = {.arena = arena};
    buffer_reserve(&out, USUAL_BYTES + state->bucket.name.size);
    size_t start = doc_begin(&out);
    bucket_state_put_id(&out, &state->bucket);
    doc_put(&out, "last_op", item_i64(state->last_op));
    bucket_profile(context)->put_state(&out, state);
    struct collection collection = state_collection(state->bucket.stream);
    transaction_add(transaction, WRITE_REPLACE, &collection, doc_end(&out, start));
}

enum status bucket_states_get(struct context *context, struct bucket_state *states, size_t count,
                              struct arena *arena)
{
    if (count == 0) return STATUS_OK;
    struct key *keys = arena_alloc(arena, count * sizeof *keys);
    struct text *found = arena_array(arena, struct text, count);
    for (size_t i = 0; i < count; i++) keys[i] = bucket_state_key(&states[i].bucket, arena);
    struct collection collection = state_collection(states[0].bucket.stream);
    enum status status = store_get(context, &collection, keys, count, arena, found);
    if (status != STATUS_OK) return status;

    for (size_t i = 0; i < count; i++) {
        struct bucket_id bucket = states[i].bucket;
        states[i] = bucket_state_decode(bucket.stream, found[i]);
        states[i].bucket = bucket;
        states[i].exists = found[i].data != NULL;
    }
    return STATUS_OK;
}

static enum status scan_states(struct context *context, const struct scan *scan,
                               struct arena *arena, bucket_states *states)
{
    struct documents found;
    enum status status = store_scan(context, scan, arena, &found);
    if (status != STATUS_OK) return status;
    vector_reserve(states, found.count);
    for (size_t i = 0; i < found.count; i++)
        vector_push(states, bucket_state_decode(scan->collection.stream, found.items[i]));
    return STATUS_OK;
}

enum status bucket_states_list(struct context *context, int64_t stream, struct arena *arena,
                               bucket_states *states)
{
    struct scan scan = {.collection = state_collection(stream)};
    return scan_states(context, &scan, arena, states);
}

enum status bucket_states_due(struct context *context, int64_t stream, int64_t now_ms,
                              struct arena *arena, bucket_states *states)
{
    struct key_range range = {.high = key_of(item_date(now_ms))};
    struct scan scan = {.collection = state_collection(stream),
                        .index = INDEX_NEXT_CHECK,
                        .ranges = &range,
                        .range_count = 1};
    return scan_states(context, &scan, arena, states);
}

static enum status changed_among(struct context *context, const bucket_ids *wanted, int64_t after,
                                 struct arena *arena, bucket_ids *changed)
{
    struct bucket_state *states = arena_array(arena, struct bucket_state, wanted->count);
    for (size_t i = 0; i < wanted->count; i++) states[i].bucket = wanted->items[i];
    enum status status = bucket_states_get(context, states, wanted->count, arena);
    for (size_t i = 0; i < wanted->count && status == STATUS_OK; i++)
        if (states[i].last_op > after) vector_push(changed, states[i].bucket);
    return status;
}

/* The scan gives up once it is clearly cheaper to ask after each wanted bucket. Otherwise every
 * client would read the changes of all the others. */
enum status buckets_changed(struct context *context, const bucket_ids *wanted, int64_t after,
                            struct arena *arena, bucket_ids *changed)
{
    enum { SPARE_STATES = 32 };
    if (wanted->count == 0) return STATUS_OK;
    int64_t stream = wanted->items[0].stream;
    struct key_range range = {.low = key_of(item_i64(after)), .low_open = true};
    struct scan scan = {.collection = state_collection(stream),
                        .index = INDEX_LAST_OP,
                        .ranges = &range,
                        .range_count = 1,
                        .max_count = wanted->count + SPARE_STATES};
    struct documents found;
    enum status status = store_scan(context, &scan, arena, &found);
    if (status != STATUS_OK) return status;
    if (found.count == scan.max_count) return changed_among(context, wanted, after, arena, changed);
    for (size_t i = 0; i < found.count; i++)
        vector_push(changed, decode_id(stream, doc_get(found.items[i], "_id").bytes));
    return STATUS_OK;
}
