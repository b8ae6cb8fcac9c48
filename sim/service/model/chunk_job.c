/* Stores a document that was made by hand, as if the writer had flushed and committed it. */
#include <inttypes.h>

#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/catalog/source_table.h"
#include "sim/service/model/model.h"

struct hand_made {
    struct context *context;
    struct arena *arena;
    struct bucket_id bucket;
    struct source_tables tables;
    op_list ops;
    struct chunk chunk;
};

/* The source table through which the writer would send this table's rows to the bucket, so that a
 * later `put` supersedes a hand-made op. If there is none yet, the id that the first will get. */
static struct text source_table_of(const struct hand_made *made, struct text table)
{
    for (size_t i = 0; i < made->tables.count; i++) {
        const struct source_table *source = &made->tables.items[i];
        if (text_equal(source->name, table) &&
            id_set_has(&source->ids.of[DEFINITION_BUCKET], made->bucket.definition))
            return oid_text(&source->id);
    }
    return TEXT("\xaa\0\0\0\0\0\0\0\0\0\0\1");
}

static struct op op_of(const struct hand_made *made, struct text given)
{
    struct hasher *hasher = made->context->hasher;
    struct bson_item checksum = doc_get(given, "checksum");
    struct op op = {.id = doc_integer(given, "op"),
                    .kind = (enum op_kind)doc_get(given, "kind").bytes.data[0],
                    .checksum = checksum.integer};
    if (op.kind == OP_CLEAR) op.checksum = checksum_wrap(op.checksum);
    if (!op_has_row(&op))
        return op_emptied(made->context, op.id, op.kind, op.checksum, made->arena);

    op.table = doc_get(given, "table").bytes;
    op.row_id = doc_get(given, "id").bytes;
    op.data = doc_get(given, "data").bytes;
    op.source_table = source_table_of(made, op.table);
    op.source_key = doc_get(given, "key");
    op.subkey =
        subkey_make(hasher, op.source_table, op.source_key, arena_new(made->arena, struct subkey));
    if (!item_has_value(checksum))
        op.checksum = op.kind == OP_PUT ? put_checksum(hasher, op.table, op.row_id, op.data)
                                        : remove_checksum(hasher, op.subkey);
    op_encode(made->context, &op, made->arena);
    return op;
}

/* Refuses a document that would overlap another, or put an op ahead of a CLEAR. */
static enum status check_place(struct hand_made *made)
{
    struct error *error = made->context->error;
    struct chunk next, oldest = {0};
    op_list next_ops = {.arena = made->arena};
    enum status status =
        chunk_first_after(made->context, &made->bucket, made->chunk.first - 1, made->arena, &next);
    if (status == STATUS_OK && next.document.data) status = chunk_ops(&next, &next_ops, error);
    if (status == STATUS_OK && made->ops.items[0].kind == OP_CLEAR)
        status = chunk_first_after(made->context, &made->bucket, 0, made->arena, &oldest);
    if (status != STATUS_OK) return status;

    if (next_ops.count && next.first <= made->chunk.last)
        return error_set(error, STATUS_BAD_INPUT,
                         "these ids overlap the document that runs from %" PRId64 " to %" PRId64,
                         next.first, next.last);
    if (next_ops.count && next_ops.items[0].kind == OP_CLEAR)
        return error_set(error, STATUS_BAD_INPUT, "nothing may precede the CLEAR at %" PRId64,
                         next.first);
    if (oldest.document.data && oldest.first < made->chunk.first)
        return error_set(error, STATUS_BAD_INPUT,
                         "nothing may precede a CLEAR, and op %" PRId64 " would", oldest.first);
    return STATUS_OK;
}

static enum status store(struct hand_made *made, struct service *service)
{
    struct context *context = made->context;
    struct arena *arena = made->arena;
    int64_t counter = 0, highest = max_i64(made->chunk.last, made->chunk.target);
    struct transaction transaction = transaction_new(arena);
    struct op_batch batch = op_batch_new(context, made->bucket.stream, arena);
    op_batch_add_chunk(&batch, made->bucket.definition, &made->chunk);

    enum status status = op_batch_finish(&batch, *service->now_ms, &transaction);
    if (status == STATUS_OK) status = op_counter_read(context, arena, &counter);
    if (status == STATUS_OK)
        status = stream_raise_to(context, made->bucket.stream, highest, arena, &transaction);
    if (status == STATUS_OK && made->chunk.first <= counter)
        status = compactors_interrupt(context, &made->bucket, arena, &transaction);
    if (status != STATUS_OK) return status;
    if (highest > counter) op_counter_write(&transaction, arena, highest, *service->now_ms);
    if (made->chunk.first <= counter)
        checksum_cache_forget(service->cache, made->bucket.name, made->chunk.first);

    status = store_apply(context, &transaction);
    if (status != STATUS_CONFLICT) return status;
    return error_set(context->error, STATUS_BAD_INPUT,
                     "another bucket already ends at op %" PRId64 ", and last_op must be unique",
                     made->chunk.last);
}

static enum status store_chunk(struct port_job *job)
{
    struct hand_made made = {job->context, &job->arena, bucket_of(job_text(job, "bucket")),
                             .ops.arena = &job->arena};
    enum status status =
        source_tables_load(made.context, made.bucket.stream, made.arena, &made.tables);
    if (status != STATUS_OK) return status;
    for (struct doc_cursor op = doc_fields(job_text(job, "ops")); doc_next(&op);)
        vector_push(&made.ops, op_of(&made, op.item.bytes));
    REQUIRE(made.ops.count > 0);
    made.chunk = chunk_build(made.context, made.bucket.name, made.ops.items, made.ops.count,
                             job_integer(job, "target", NO_TARGET), made.arena);
    if (made.chunk.document.size > STORE_DOCUMENT_MAX_BYTES)
        return error_set(made.context->error, STATUS_BAD_INPUT,
                         "the document is larger than MongoDB's limit of 16 MiB");
    status = check_place(&made);
    return status == STATUS_OK ? store(&made, &job->model->service) : status;
}

const struct job_entry chunk_jobs[] = {
    {"chunk", .run = store_chunk, .activity = ACTIVITY_HAND_MADE},
    {0},
};
