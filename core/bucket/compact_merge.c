/* Chunk-merge in profile current: neighbouring chunks are joined, oldest first, and no op changes.
 * It decides by the stored sizes, and reads the ops only of the chunks that it joins. */
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/compaction.h"

/* The most that a stored `size` can leave out for one op. */
enum { UNCOUNTED_BYTES = 49 };

static enum status read_members(struct compaction *compaction, chunk_list *members)
{
    struct merge_group *group = &compaction->group;
    struct key_range range = chunk_range(compaction->bucket.name, group->inputs.items[0].last - 1,
                                         vector_last(&group->inputs)->last);
    struct scan scan = chunk_scan(&compaction->bucket, &range);
    struct documents found = {0};
    enum status status = store_scan(compaction->context, &scan, &group->arena, &found);
    compaction_explain_read(compaction, found.items, found.count);
    vector_each (document, &found) vector_push(members, chunk_view(*document));
    return status;
}

/* A bucket's last chunk is joined with a few new ops again and again, so its ops are copied as they
 * are. Those of an object are stored in another form. */
static enum status join_members(struct compaction *compaction, const chunk_list *members)
{
    struct merge_group *group = &compaction->group;
    bool needs_decoding = false;
    vector_each (member, members) needs_decoding |= member->is_object || !member->ops.data;
    if (!needs_decoding) {
        vector_push(&compaction->replacement.outputs,
                    chunks_join(compaction->context, members, group->target, &compaction->batch,
                                &group->arena));
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < members->count && status == STATUS_OK; i++)
        status = compaction_take_ops(compaction, &members->items[i], &group->arena, &group->ops);
    if (status == STATUS_OK)
        compaction_output(compaction, group->ops.items, group->ops.count, group->target);
    return status;
}

static enum status write_out(struct compaction *compaction)
{
    struct merge_group *group = &compaction->group;
    chunk_list members = {.arena = &group->arena};
    enum status status = group->inputs.count > 1 ? read_members(compaction, &members) : STATUS_OK;
    if (status == STATUS_OK && members.count) {
        mark_hit(compaction->context, MARK_CHUNKS_MERGED);
        vector_each (input, &group->inputs) vector_push(&compaction->replacement.inputs, *input);
        status = join_members(compaction, &members);
    }
    merge_group_reset(group);
    return status;
}

static enum status take(struct compaction *compaction, const struct chunk *chunk)
{
    struct merge_group *group = &compaction->group;
    int64_t bytes = chunk->size + UNCOUNTED_BYTES * chunk->count;
    bool joins = group->size + chunk->size <= compaction->context->knobs.chunk_bytes &&
                 chunk_fits(compaction->context, compaction->bucket.name,
                            group->op_count + (size_t)chunk->count, group->bytes + bytes);
    enum status status = joins ? STATUS_OK : write_out(compaction);

    vector_push(&group->inputs, input_of(chunk));
    group->op_count += (size_t)chunk->count;
    group->size += chunk->size;
    group->bytes += bytes;
    group->target = max_i64(group->target, chunk->target);
    compaction->cursor = chunk->last;
    return status;
}

/* Starts at the last chunk of the previous compaction, which may have room for newer ops. If an
 * unfinished job has merged that chunk away, starts at the bucket's first chunk. */
static enum status fetch_first(struct compaction *compaction, chunk_list *batch)
{
    int64_t resumed = compaction->compacted_through;
    if (resumed > 0) {
        enum status status = compaction_fetch(compaction, resumed - 1, compaction->horizon,
                                              OLDEST_FIRST, &compaction->batch, batch);
        if (status != STATUS_OK || (batch->count && batch->items[0].last == resumed)) return status;
    }
    return compaction_fetch(compaction, 0, compaction->horizon, OLDEST_FIRST, &compaction->batch,
                            batch);
}

enum status compaction_read_merge(struct compaction *compaction)
{
    chunk_list batch = {0};
    enum status status = compaction->cursor
                             ? compaction_fetch(compaction, compaction->cursor, compaction->horizon,
                                                OLDEST_FIRST, &compaction->batch, &batch)
                             : fetch_first(compaction, &batch);
    for (size_t i = 0; i < batch.count && status == STATUS_OK; i++)
        status = take(compaction, &batch.items[i]);
    return status == STATUS_OK && compaction->scanned ? write_out(compaction) : status;
}
