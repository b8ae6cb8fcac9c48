/* Folds the ops ahead of a bucket's first PUT into one CLEAR. The boundary is the chunk that holds
 * the last such op. Chunks before the boundary are folded by their totals, without being
 * decoded. */
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/compaction.h"
#include "core/bucket/objects.h"

struct fold {
    int64_t checksum, count, target;
    bool is_lone_clear;
};

static enum status fold_leading(struct compaction *compaction, size_t most, struct fold *fold)
{
    struct key_range range =
        chunk_range(compaction->bucket.name, 0, compaction->seen.last_not_put - 1);
    struct scan scan = chunk_scan(&compaction->bucket, &range);
    scan.max_count = most;
    scan.without_ops = true;
    struct documents found;
    enum status status = store_scan(compaction->context, &scan, &compaction->batch, &found);
    if (status != STATUS_OK) return status;
    compaction_explain_read(compaction, found.items, found.count);

    for (size_t i = 0; i < found.count; i++) {
        struct chunk chunk = chunk_view(found.items[i]);
        vector_push(&compaction->replacement.inputs, input_of(&chunk));
        fold->checksum = checksum_add(fold->checksum, chunk.checksum);
        fold->count += chunk.count;
        fold->target = max_i64(fold->target, chunk.target);
        fold->is_lone_clear = fold->count == 1 && chunk.has_clear_op;
    }
    return STATUS_OK;
}

static void output_clear(struct compaction *compaction, int64_t id, const struct fold *fold)
{
    struct op clear =
        op_emptied(compaction->context, id, OP_CLEAR, fold->checksum, &compaction->batch);
    compaction_output(compaction, &clear, 1, fold->target);
    compaction->totals.count -= fold->count - 1;
}

/* The last transaction reads the CLEAR so far along with the boundary, although its totals would
 * do. */
static enum status fetch_clear(struct compaction *compaction)
{
    struct chunk clear;
    enum status status =
        chunk_first_after(compaction->context, &compaction->bucket, 0, &compaction->batch, &clear);
    object_get(compaction->context, &clear);
    return status;
}

static enum status fold_boundary(struct compaction *compaction, bool in_batches, struct fold *fold)
{
    struct context *context = compaction->context;
    int64_t end = compaction->seen.last_not_put;
    struct chunk boundary;
    enum status status =
        chunk_first_after(context, &compaction->bucket, end - 1, &compaction->batch, &boundary);
    if (status != STATUS_OK) return status;
    if (!boundary.document.data || boundary.first > end) return STATUS_CONFLICT;
    compaction_explain_read(compaction, &boundary.document, 1);
    op_list ops = {.arena = &compaction->batch};
    status = compaction_take_ops(compaction, &boundary, &compaction->batch, &ops);
    if (status != STATUS_OK) return status;

    size_t at = 0;
    for (; at < ops.count && ops.items[at].id <= end; at++) {
        if (ops.items[at].kind == OP_PUT)
            return end > compaction->horizon ? compaction_throw(compaction, "the CLEAR meets a PUT")
                                             : STATUS_CONFLICT;
        fold->checksum = checksum_add(fold->checksum, ops.items[at].checksum);
        fold->count++;
    }
    fold->target = max_i64(fold->target, boundary.target);
    vector_push(&compaction->replacement.inputs, input_of(&boundary));
    output_clear(compaction, end, fold);

    if (at < ops.count) mark_hit(context, MARK_CLEAR_SPLITS_DOCUMENT);
    for (size_t length; at < ops.count; at += length) {
        length = ops.count - at;
        if (!in_batches)
            length = chunk_length(context, &compaction->bucket, ops.items + at, length);
        compaction_output(compaction, ops.items + at, length,
                          in_batches ? fold->target : boundary.target);
    }
    return STATUS_OK;
}

enum status compaction_prepare_clear(struct compaction *compaction, bool *is_last)
{
    struct context *context = compaction->context;
    bool in_batches = bucket_profile(context)->compacting->clears_in_batches;
    struct fold fold = {0};
    enum status status =
        fold_leading(compaction, in_batches ? (size_t)context->knobs.clear_batch_docs : 0, &fold);
    if (status != STATUS_OK) return status;

    *is_last = !in_batches || fold.count == 0 || fold.is_lone_clear;
    if (context->knobs.object_storage == OBJECT_STORAGE_ON)
        compaction->replacement.reserved_paths = *is_last ? 2 : 1;
    if (fold.is_lone_clear && compaction->replacement.inputs.items[0].is_object)
        status = fetch_clear(compaction);
    if (status != STATUS_OK) return status;
    if (*is_last) return fold_boundary(compaction, in_batches, &fold);
    mark_hit(context, MARK_CLEAR_BATCH);
    output_clear(compaction, vector_last(&compaction->replacement.inputs)->last, &fold);
    return STATUS_OK;
}
