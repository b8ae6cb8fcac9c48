/* Loads a dump's chunks, and derives each bucket's state from them. */
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/bucket/state.h"
#include "sim/service/model/loader.h"

enum { BATCH_BYTES = 4 << 20, BATCH_CHUNKS = 2000 };

/* Before version 3 a name is `NAME[VALUES]`, and from version 2 the stream's number and a `#` may
 * come first. */
static bool rename_bucket(struct loader *loader, struct text dumped, struct bucket_id *bucket)
{
    struct text version = text_format(&loader->arena, "%lld#", (long long)loader->dumped_stream);
    if (text_starts_with(dumped, version)) dumped = text_slice(dumped, version.size, dumped.size);

    vector_each (mapped, &loader->configs.items[0].mappings[DEFINITION_BUCKET]) {
        if (!text_starts_with(dumped, mapped->name)) continue;
        struct text values = text_slice(dumped, mapped->name.size, dumped.size);
        if (!text_starts_with(values, TEXT("["))) continue;
        struct buffer name = {.arena = &loader->arena};
        buffer_append(&name, mapped->bucket_prefix);
        buffer_append(&name, values);
        *bucket = (struct bucket_id){loader->stream.id, mapped->id, buffer_text(&name)};
        return true;
    }
    return false;
}

bool loader_bucket(struct loader *loader, struct text dumped, struct bucket_id *bucket)
{
    if (loader->is_legacy) return rename_bucket(loader, dumped, bucket);
    return bucket_name_parse(dumped, bucket) && bucket->stream == loader->stream.id &&
           loader_definition(loader, DEFINITION_BUCKET, bucket->definition);
}

static enum status reject_bucket(struct loader *loader, struct text bucket, int64_t op,
                                 const char *cause)
{
    return loader_reject(loader, "at op %lld of bucket %.*s, %s", (long long)op, TEXT_ARGS(bucket),
                         cause);
}

static const char *defect_in_ops(const op_list *ops)
{
    vector_each (op, ops) {
        bool is_first = op == ops->items;
        if (op->id < 1 || (!is_first && op->id <= op[-1].id)) return "op ids do not rise";
        if (op->kind == OP_CLEAR && !is_first) return "other ops precede a CLEAR";
        if (op->checksum < INT32_MIN || op->checksum > UINT32_MAX)
            return "a checksum does not fit 32 bits";
        if (op->kind == OP_PUT && !op->data.data) return "a PUT has no data";
    }
    return NULL;
}

/* Encodes the ops afresh, as the run's profile stores them. */
static struct chunk rebuild(struct loader *loader, struct text bucket, op_list *ops, int64_t target)
{
    vector_each (op, ops) {
        struct subkey room;
        if (op_has_row(op)) dump_supply_source(op);
        if (op_has_row(op) && !op->subkey.data)
            op->subkey =
                subkey_make(loader->context->hasher, op->source_table, op->source_key, &room);
        op_encode(loader->context, op, &loader->arena);
    }
    return chunk_build(loader->context, bucket, ops->items, ops->count, target, &loader->arena);
}

static const char *defect_in_chunk(const struct chunk *chunk, const op_list *ops)
{
    int64_t checksum = 0;
    vector_each (op, ops) checksum += op->checksum;
    bool agrees = chunk->first == ops->items[0].id && chunk->last == vector_last(ops)->id &&
                  chunk->count == (int64_t)ops->count && chunk->checksum == checksum &&
                  chunk->size >= 0 && chunk->size <= STORE_DOCUMENT_MAX_BYTES;
    return agrees ? NULL : "a document's totals are not those of its ops";
}

static enum status place_document(struct loader *loader, const struct dump_document *document,
                                  op_list *ops, placed_chunks *placed)
{
    struct bucket_id bucket;
    if (document->stream != loader->dumped_stream) return STATUS_OK;
    int64_t last = document->last_op;
    if (!loader_bucket(loader, document->bucket, &bucket)) {
        if (!loader->is_legacy) return STATUS_OK; /* A bucket of a stopped config. */
        return reject_bucket(loader, document->bucket, last, "the config has no such bucket");
    }

    ops->count = 0;
    struct error *error = loader->context->error;
    if (dump_ops(document->kind, document->bson, ops, error) != STATUS_OK)
        return reject_bucket(loader, document->bucket, last, error->message);
    const char *defect = defect_in_ops(ops);
    if (defect) return reject_bucket(loader, document->bucket, last, defect);

    int64_t target = doc_integer(document->bson, "target_op");
    bool is_chunk = document->kind == DUMP_CHUNK;
    struct chunk chunk = chunk_view(document->bson);
    defect = is_chunk ? defect_in_chunk(&chunk, ops) : NULL;
    if (defect) return reject_bucket(loader, document->bucket, last, defect);

    /* Keep the dumped bytes if possible: compaction stores a `size` that a rebuild would alter. */
    if (!is_chunk || !text_equal(chunk.bucket, bucket.name) ||
        dump_profile_of(&chunk, ops) != loader->context->profile)
        chunk = rebuild(loader, bucket.name, ops, target);
    chunk.has_clear_op = ops->items[0].kind == OP_CLEAR;
    vector_push(placed, (struct placed_chunk){bucket, chunk});
    enum status status = loader_note_op(loader, target);
    return status == STATUS_OK ? loader_note_op(loader, last) : status;
}

static int compare_placed(const void *a, const void *b)
{
    const struct placed_chunk *first = a, *second = b;
    int order = bucket_id_compare(&first->bucket, &second->bucket);
    return order ? order : compare_i64(first->chunk.last, second->chunk.last);
}

static enum status check_order(struct loader *loader, const placed_chunks *placed)
{
    for (size_t i = 1; i < placed->count; i++) {
        const struct placed_chunk *earlier = &placed->items[i - 1], *later = &placed->items[i];
        if (bucket_id_compare(&earlier->bucket, &later->bucket) != 0) continue;
        bool overlaps = later->chunk.first <= earlier->chunk.last;
        if (overlaps || later->chunk.has_clear_op)
            return reject_bucket(loader, later->bucket.name, later->chunk.last,
                                 overlaps ? "two documents overlap" : "other ops precede a CLEAR");
    }
    return STATUS_OK;
}

static enum status store_chunks(struct loader *loader, const placed_chunks *placed)
{
    enum status status = STATUS_OK;
    for (size_t next = 0; next < placed->count && status == STATUS_OK;) {
        struct op_batch batch = op_batch_new(loader->context, loader->stream.id, &loader->arena);
        size_t end = min_size(placed->count, next + BATCH_CHUNKS);
        for (size_t bytes = 0; next < end && bytes < BATCH_BYTES; next++) {
            const struct placed_chunk *one = &placed->items[next];
            op_batch_add_chunk(&batch, one->bucket.definition, &one->chunk);
            bytes += one->chunk.document.size;
        }
        status = op_batch_finish(&batch, loader->now_ms, &loader->transaction);
        if (status == STATUS_OK) status = loader_apply(loader);
    }
    return status;
}

static bool is_count(int64_t number) { return number >= 0 && number <= LOAD_MAX_OP_ID; }

/* Restores what compaction saved, but with the scenario's clock in place of the dump's times. */
static enum status restore_saved(struct loader *loader, const struct dump_document *document)
{
    struct bucket_state dumped = bucket_state_decode(loader->stream.id, document->bson);
    struct bucket_state state = {0};
    if (!dumped.compacted.exists || !loader_bucket(loader, document->bucket, &state.bucket))
        return STATUS_OK;
    enum status status = bucket_states_get(loader->context, &state, 1, &loader->arena);
    if (status != STATUS_OK || !state.exists) return status;

    const struct bucket_stats *saved = &dumped.compacted.stats;
    if (!is_count(dumped.compacted.op_id) || !is_count(saved->count) || !is_count(saved->bytes) ||
        !is_count(saved->chunks) || !is_count(dumped.last_full.count) ||
        !is_count(dumped.last_full.puts))
        return reject_bucket(loader, document->bucket, state.last_op, "its state is impossible");
    state.compacted = dumped.compacted;
    state.compacted.checksum = checksum_wrap(state.compacted.checksum);
    state.last_full = dumped.last_full;
    state.compacted.at_ms = state.last_full.at_ms = loader->now_ms;
    if (state.last_full.exists && state.last_full.op_id >= state.last_op)
        state.first_uncompacted_ms = state.next_check_ms = 0;
    bucket_state_write(loader->context, &state, &loader->arena, &loader->transaction);
    return loader_pace(loader, document->bson.size);
}

enum status load_buckets(struct loader *loader)
{
    placed_chunks *placed = &loader->placed;
    op_list ops = {0};
    enum status status = STATUS_OK;
    for (enum dump_kind kind = DUMP_CHUNK; kind <= DUMP_SINGLE_OP; kind++)
        vector_each (document, &loader->documents[kind])
            if (status == STATUS_OK) status = place_document(loader, document, &ops, placed);

    vector_sort(placed, compare_placed);
    if (status == STATUS_OK) status = check_order(loader, placed);
    if (status == STATUS_OK) status = store_chunks(loader, placed);
    vector_free(&ops);

    vector_each (state, &loader->documents[DUMP_BUCKET_STATE])
        if (status == STATUS_OK && state->stream == loader->dumped_stream)
            status = restore_saved(loader, state);
    return status == STATUS_OK ? loader_apply(loader) : status;
}
