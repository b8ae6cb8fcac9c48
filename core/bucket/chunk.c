#include "core/bucket/chunk.h"

#include <inttypes.h>

#include "core/bucket/profile.h"

/* The most that a document holds beside its bucket's name and its array of ops. `is_object` takes
 * the room of `has_clear_op`, as a chunk with a CLEAR is small. */
enum { HEADER_BYTES = 128 };

struct chunk chunk_view(struct text document)
{
    struct chunk chunk = {.document = document};
    struct doc_reader fields = doc_reader(document);
    struct doc_reader key = doc_reader(item_bytes(doc_take(&fields, "_id"), ITEM_DOCUMENT));
    chunk.bucket = doc_take(&key, "b").bytes;
    chunk.last = doc_take_integer(&key, "o");
    chunk.first = doc_take_integer(&fields, "min_op");
    chunk.checksum = doc_take_integer(&fields, "checksum");
    chunk.count = doc_take_integer(&fields, "count");
    chunk.size = doc_take_integer(&fields, "size");
    chunk.target = doc_take_integer(&fields, "target_op");
    struct bson_item flag = doc_take(&fields, "has_clear_op");
    chunk.has_clear_op = flag.type == ITEM_BOOL && flag.integer;
    flag = doc_take(&fields, "is_object");
    chunk.is_object = flag.type == ITEM_BOOL && flag.integer;
    chunk.ops = item_bytes(doc_take(&fields, "ops"), ITEM_ARRAY);
    return chunk;
}

static enum status reject(const struct chunk *chunk, const char *cause, struct error *error)
{
    return error_set(error, STATUS_BAD_INPUT, "document %" PRId64 " of bucket %.*s %s", chunk->last,
                     TEXT_ARGS(chunk->bucket), cause);
}

enum status chunk_ops(const struct chunk *chunk, op_list *ops, struct error *error)
{
    size_t before = ops->count;
    for (struct doc_cursor element = doc_fields(chunk->ops); doc_next(&element); ops->count++) {
        vector_reserve(ops, 1);
        if (element.item.type != ITEM_DOCUMENT ||
            !op_decode(element.item.bytes, &ops->items[ops->count]))
            return reject(chunk, "holds a malformed op", error);
    }
    return ops->count > before ? STATUS_OK : reject(chunk, "holds no ops", error);
}

static struct buffer begin_with_key(struct text bucket, int64_t last, size_t ops_bytes,
                                    struct arena *arena)
{
    size_t room = HEADER_BYTES + bucket.size + ops_bytes + 1;
    struct buffer out = {.data = arena_alloc(arena, room), .capacity = room, .arena = arena};
    doc_begin(&out);
    size_t key = doc_begin_field(&out, "_id", ITEM_DOCUMENT);
    doc_put_named(&out, TEXT("b"), item_string(bucket));
    doc_put_named(&out, TEXT("o"), item_i64(last));
    doc_end(&out, key);
    return out;
}

struct text chunk_key_document(struct text bucket, int64_t last, struct arena *arena)
{
    struct buffer out = begin_with_key(bucket, last, 0, arena);
    return doc_end(&out, 0);
}

/* MongoDB's driver stores the missing fields of a new MOVE or CLEAR as nulls. An object is written
 * without the driver, and leaves them out. */
static void put_op(struct buffer *out, size_t index, const struct op *op, bool in_object)
{
    if (!in_object || !op->just_emptied) {
        doc_put_element(out, index, item_document(op->encoded));
        return;
    }
    char room[64];
    struct buffer bare = {.data = room, .capacity = sizeof room, .arena = out->arena};
    size_t start = doc_begin(&bare);
    doc_put(&bare, "o", item_i64(op->id));
    doc_put(&bare, "op", item_string(text_of(op_kind_name(op->kind))));
    doc_put(&bare, "checksum", item_i64(op->checksum));
    doc_put(&bare, "data", item_null());
    doc_put_element(out, index, item_document(doc_end(&bare, start)));
}

static bool belongs_in_object(const struct context *context, int64_t size)
{
    return context->knobs.object_storage == OBJECT_STORAGE_ON &&
           size > context->knobs.inline_threshold_bytes;
}

/* Writes all that comes before the ops, and leaves room for them. */
static struct buffer begin_chunk(const struct chunk *header, int64_t ops_bytes, struct arena *arena)
{
    struct buffer out = begin_with_key(header->bucket, header->last, (size_t)ops_bytes, arena);
    doc_put(&out, "min_op", item_i64(header->first));
    doc_put(&out, "checksum", item_i64(header->checksum));
    doc_put(&out, "count", item_i32(header->count));
    doc_put(&out, "size", item_i32(header->size));
    doc_put(&out, "target_op",
            header->target == NO_TARGET ? item_null() : item_i64(header->target));
    if (header->has_clear_op) doc_put(&out, "has_clear_op", item_bool(true));
    if (header->is_object) doc_put(&out, "is_object", item_bool(true));
    return out;
}

struct chunk chunk_build(const struct context *context, struct text bucket, const struct op *ops,
                         size_t count, int64_t target, struct arena *arena)
{
    REQUIRE(count > 0);
    const struct bucket_profile *profile = bucket_profile(context);
    struct chunk header = {.bucket = bucket,
                           .first = ops[0].id,
                           .last = ops[count - 1].id,
                           .count = (int64_t)count,
                           .size = profile->ops_size(ops, count),
                           .target = target};
    uint64_t checksum = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        checksum += (uint64_t)ops[i].checksum;
        bytes += (int64_t)ops[i].encoded.size;
        header.has_clear_op |= ops[i].kind == OP_CLEAR;
    }
    header.checksum = (int64_t)checksum;
    header.has_clear_op &= profile->flags_clear;
    header.is_object = belongs_in_object(context, header.size);

    struct buffer out = begin_chunk(&header, array_bson_size(count, bytes), arena);
    size_t array = doc_begin_field(&out, "ops", ITEM_ARRAY);
    for (size_t i = 0; i < count; i++) put_op(&out, i, &ops[i], header.is_object);
    doc_end(&out, array);
    return chunk_view(doc_end(&out, 0));
}

struct chunk chunks_join(const struct context *context, const chunk_list *chunks, int64_t target,
                         struct arena *arena, struct arena *scratch)
{
    enum { ARRAY_START_BYTES = 4 };
    const struct chunk *first = chunks->items;
    struct chunk header = *first;
    header.last = vector_last(chunks)->last;
    header.target = target;

    /* Only the ops after the first chunk's get new indexes. */
    struct buffer later = {.arena = scratch};
    for (const struct chunk *chunk = first + 1; chunk < first + chunks->count; chunk++) {
        header.checksum = (int64_t)((uint64_t)header.checksum + (uint64_t)chunk->checksum);
        header.has_clear_op |= chunk->has_clear_op;
        for (struct doc_cursor op = doc_fields(chunk->ops); doc_next(&op);)
            doc_put_element(&later, (size_t)header.count++, op.item);
    }
    header.size = (int64_t)(first->ops.size + later.size);
    header.is_object = belongs_in_object(context, header.size);

    struct buffer out = begin_chunk(&header, header.size, arena);
    size_t array = doc_begin_field(&out, "ops", ITEM_ARRAY);
    buffer_append(&out, text_slice(first->ops, ARRAY_START_BYTES, first->ops.size - 1));
    buffer_append(&out, buffer_text(&later));
    doc_end(&out, array);
    return chunk_view(doc_end(&out, 0));
}

bool chunk_fits(const struct context *context, struct text bucket, size_t count, int64_t bytes)
{
    return HEADER_BYTES + (int64_t)bucket.size + array_bson_size(count, bytes) <=
           context->knobs.document_max_bytes;
}

size_t chunk_length(const struct context *context, const struct bucket_id *bucket,
                    const struct op *ops, size_t count)
{
    const struct bucket_profile *profile = bucket_profile(context);
    int64_t weight = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        weight += profile->op_weight(bucket, &ops[i]);
        bytes += (int64_t)ops[i].encoded.size;
        bool is_full =
            weight > context->knobs.chunk_bytes || !chunk_fits(context, bucket->name, i + 1, bytes);
        if (is_full && i > 0) return i;
    }
    return count;
}

struct key_range chunk_range(struct text bucket, int64_t after, int64_t through)
{
    return (struct key_range){.low = key_of_pair(item_string(bucket), item_i64(after)),
                              .high = key_of_pair(item_string(bucket), item_i64(through)),
                              .low_open = true};
}

enum status chunk_first_after(struct context *context, const struct bucket_id *bucket,
                              int64_t after, struct arena *arena, struct chunk *chunk)
{
    struct key_range range = chunk_range(bucket->name, after, INT64_MAX);
    struct scan scan = chunk_scan(bucket, &range);
    scan.max_count = 1;
    struct documents found;
    enum status status = store_scan(context, &scan, arena, &found);
    *chunk = status == STATUS_OK && found.count ? chunk_view(found.items[0]) : (struct chunk){0};
    return status;
}
