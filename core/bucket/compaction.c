/* What the kinds of compaction have in common: batches, outputs and the newest-first scan. */
#include "core/bucket/compaction.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/utf8.h"
#include "core/bucket/objects.h"

static void explain_chunks(const struct compaction *compaction, struct observed_chunks chunks)
{
    if (!compaction->context->explains) return;
    chunks.bucket = compaction->bucket.name;
    observer_notify(compaction->context, &(struct notice){NOTICE_CHUNKS_READ, .chunks = chunks});
}

void compaction_explain_read(const struct compaction *compaction, const struct text *documents,
                             size_t count)
{
    if (count)
        explain_chunks(compaction,
                       (struct observed_chunks){.documents = documents, .count = count});
}

enum status compaction_fetch(struct compaction *compaction, int64_t after, int64_t through,
                             enum batch_order order, struct arena *arena, chunk_list *batch)
{
    struct context *context = compaction->context;
    const struct compaction_rules *rules = bucket_profile(context)->compacting;
    int64_t bytes = context->knobs.compact_batch_bytes;
    struct key_range range = chunk_range(compaction->bucket.name, after, through);
    struct scan scan = {.collection = bucket_data_collection(&compaction->bucket),
                        .ranges = &range,
                        .range_count = 1,
                        .descending = order == NEWEST_FIRST,
                        .max_count = (size_t)context->knobs.compact_batch_docs,
                        .max_bytes = (size_t)(bytes ? bytes : rules->default_batch_bytes),
                        .measure = rules->batch_measure,
                        .without_ops = order == OLDEST_FIRST};
    struct documents found = {0};
    enum status status = after < through ? store_scan(context, &scan, arena, &found) : STATUS_OK;
    if (status != STATUS_OK) return status;
    explain_chunks(compaction, (struct observed_chunks){.documents = found.items,
                                                        .count = found.count,
                                                        .is_batch = true,
                                                        .is_first = !compaction->cursor,
                                                        .descending = scan.descending});

    *batch = (chunk_list){.arena = arena};
    vector_reserve(batch, found.count);
    for (size_t i = 0; i < found.count; i++) vector_push(batch, chunk_view(found.items[i]));
    compaction->scanned = found.count < scan.max_count && !found.cut_by_bytes;
    return STATUS_OK;
}

enum status compaction_take_ops(struct compaction *compaction, const struct chunk *chunk,
                                struct arena *arena, op_list *ops)
{
    struct context *context = compaction->context;
    size_t first = ops->count;
    object_get(context, chunk);
    enum status status = chunk_ops(chunk, ops, context->error);
    if (status != STATUS_OK || !chunk->is_object) return status;

    /* A MOVE or CLEAR that has only ever been in objects has no nulls, and so weighs as a new one.
     */
    for (struct op *op = ops->items + first; op < ops->items + ops->count; op++)
        if (!op_has_row(op) && doc_get(op->encoded, "table").type == ITEM_MISSING)
            *op = op_emptied(context, op->id, op->kind, op->checksum, arena);
    return STATUS_OK;
}

struct chunk compaction_output(struct compaction *compaction, const struct op *ops, size_t count,
                               int64_t target)
{
    struct chunk chunk = chunk_build(compaction->context, compaction->bucket.name, ops, count,
                                     target, &compaction->batch);
    vector_push(&compaction->replacement.outputs, chunk);
    return chunk;
}

enum status compaction_throw(const struct compaction *compaction, const char *cause)
{
    return error_refuse(compaction->context->error, "THROWN",
                        "compacting bucket %.*s fails an assertion: %s",
                        TEXT_ARGS(compaction->bucket.name), cause);
}

void merge_group_reset(struct merge_group *group)
{
    arena_reset(&group->arena);
    *group = (struct merge_group){.arena = group->arena,
                                  .inputs = {group->inputs.items, 0, group->inputs.capacity, NULL},
                                  .ops = {group->ops.items, 0, group->ops.capacity, NULL}};
}

/* The service keys a row by the text `table/row_id/<source table>.<source key>`, and charges its
 * length and an overhead against the memory limit. */
static int64_t memory_charge(const struct op *op)
{
    enum { OVERHEAD = 140, SEPARATORS = 3, KEY_DOCUMENT_BYTES = 9 };
    size_t key_chars = (KEY_DOCUMENT_BYTES + item_size(op->source_key) + 2) / 3 * 4; /* base64 */
    if (op->source_key.type == ITEM_STRING) key_chars = utf16_length(op->source_key.bytes);
    if (item_is_uuid(op->source_key)) key_chars = UUID_TEXT_BYTES;
    return (int64_t)(utf16_length(op->table) + utf16_length(op->row_id) + 2 * (size_t)OID_BYTES +
                     key_chars + SEPARATORS + OVERHEAD);
}

/* A row's key in `rows_seen`. The table's length keeps `a/b`, `c` apart from `a`, `b/c`. */
static struct text row_key(const struct context *context, struct buffer *key, const struct op *op)
{
    key->size = 0;
    buffer_append(key, op->source_table);
    doc_put_named(key, TEXT(""), op->source_key);
    if (!fault_on(context, FAULT_JOINED_KEY_COLLISION))
        store_u32(buffer_extend(key, 4), (uint32_t)op->table.size);
    buffer_append(key, op->table);
    buffer_byte(key, '/');
    buffer_append(key, op->row_id);
    return buffer_text(key);
}

/* The id of a newer op on the same row, or NO_TARGET. Records the op while memory allows. */
static int64_t find_or_record(struct compaction *compaction, const struct op *op)
{
    struct rows_seen *seen = &compaction->seen;
    struct text key = row_key(compaction->context, &seen->key, op);
    if (seen->charged_bytes >= compaction->context->knobs.compact_memory_bytes) {
        const struct map_entry *entry = map_find(&seen->newest_op, key);
        if (!entry) mark_hit(compaction->context, MARK_COMPACT_MEMORY_FULL);
        return entry ? entry->number : NO_TARGET;
    }
    struct map_entry *entry = map_add(&seen->newest_op, key, &compaction->arena);
    if (entry->number != NO_TARGET) return entry->number;
    entry->number = op->id;
    seen->charged_bytes += memory_charge(op);
    return NO_TARGET;
}

bool drops_superseded(const struct compaction *compaction, int64_t target)
{
    return target != NO_TARGET && fault_on(compaction->context, FAULT_COMPACT_DROPS_SUPERSEDED);
}

int64_t scan_visit(struct compaction *compaction, struct op *op)
{
    struct rows_seen *seen = &compaction->seen;
    int64_t target = op_has_row(op) ? find_or_record(compaction, op) : NO_TARGET;
    if (target != NO_TARGET)
        *op = op_emptied(compaction->context, op->id, OP_MOVE, op->checksum, &compaction->batch);

    if (op->kind == OP_PUT) {
        seen->puts++;
        seen->run = 0;
    } else if (op->kind != OP_CLEAR && !drops_superseded(compaction, target)) {
        if (seen->run++ == 0) seen->last_not_put = op->id;
    }
    return target;
}
