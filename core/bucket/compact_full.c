/* Full compaction in profile current: superseded ops become MOVEs, and neighbouring chunks are
 * merged, newest first. No chunk is split. */
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/compaction.h"

/* A chunk whose superseded ops have been turned into MOVEs. */
struct scanned_chunk {
    op_list ops; /* Oldest first. */
    int64_t size, bytes, target;
    bool changed;
};

static enum status scan_document(struct compaction *compaction, const struct chunk *chunk,
                                 struct scanned_chunk *document)
{
    *document = (struct scanned_chunk){.ops = document->ops, .target = chunk->target};
    op_list *ops = &document->ops;
    ops->count = 0;
    enum status status = compaction_take_ops(compaction, chunk, &compaction->batch, ops);
    if (status != STATUS_OK) return status;

    for (size_t i = ops->count; i-- > 0;) {
        int64_t target = scan_visit(compaction, &ops->items[i]);
        document->changed |= target != NO_TARGET;
        if (drops_superseded(compaction, target)) {
            vector_remove(ops, i, 1);
            continue;
        }
        document->target = max_i64(document->target, target);
        document->size += op_bson_size(&ops->items[i]);
        document->bytes += (int64_t)ops->items[i].encoded.size;
    }
    return STATUS_OK;
}

static bool can_join(const struct compaction *compaction, const struct scanned_chunk *document)
{
    const struct merge_group *group = &compaction->group;
    size_t count = group->ops.count + document->ops.count;
    return array_bson_size(count, group->size + document->size) <=
               compaction->context->knobs.chunk_bytes &&
           chunk_fits(compaction->context, compaction->bucket.name, count,
                      group->bytes + document->bytes);
}

static void join(struct merge_group *group, const struct chunk *chunk,
                 const struct scanned_chunk *document)
{
    vector_push(&group->inputs, input_of(chunk));
    vector_reserve(&group->ops, document->ops.count);
    for (size_t i = document->ops.count; i-- > 0;) vector_push(&group->ops, document->ops.items[i]);
    group->size += document->size;
    group->bytes += document->bytes;
    group->target = max_i64(group->target, document->target);
    group->changed |= document->changed;
}

static void write_out(struct compaction *compaction)
{
    struct merge_group *group = &compaction->group;
    if (group->inputs.count > 1 || group->changed) {
        vector_each (input, &group->inputs) vector_push(&compaction->replacement.inputs, *input);
        struct op *ops = group->ops.items;
        for (size_t low = 0, high = group->ops.count; low + 1 < high; low++, high--) {
            struct op newer = ops[low];
            ops[low] = ops[high - 1];
            ops[high - 1] = newer;
        }
        if (group->ops.count) compaction_output(compaction, ops, group->ops.count, group->target);
    }
    merge_group_reset(group);
}

/* Copies the ops that the open group took from this batch, which is about to be freed. */
static void outlive_batch(struct merge_group *group)
{
    for (; group->op_count < group->ops.count; group->op_count++) {
        struct op *op = &group->ops.items[group->op_count];
        *op = (struct op){.id = op->id,
                          .checksum = op->checksum,
                          .kind = op->kind,
                          .just_emptied = op->just_emptied,
                          .encoded = text_copy(&group->arena, op->encoded)};
    }
}

enum status compaction_read_full(struct compaction *compaction)
{
    struct arena fetched = {0}; /* Freed before the write, which needs as much memory again. */
    chunk_list batch = {0};
    int64_t through = compaction->cursor ? compaction->cursor - 1 : compaction->horizon;
    enum status status = compaction_fetch(compaction, 0, through, NEWEST_FIRST, &fetched, &batch);

    struct scanned_chunk document = {0};
    for (size_t i = 0; i < batch.count && status == STATUS_OK; i++) {
        status = scan_document(compaction, &batch.items[i], &document);
        if (status != STATUS_OK) break;
        if (!can_join(compaction, &document)) write_out(compaction);
        if (i == 0 && compaction->group.inputs.count)
            mark_hit(compaction->context, MARK_GROUP_SPANS_BATCHES);
        join(&compaction->group, &batch.items[i], &document);
        compaction->cursor = batch.items[i].last;
    }
    vector_free(&document.ops);

    if (status == STATUS_OK && compaction->scanned) write_out(compaction);
    outlive_batch(&compaction->group);
    arena_free(&fetched);
    return status;
}
