/* The compactor of profile rechunk: each batch is taken apart into ops and chunked afresh. */
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/bucket/compaction.h"

/* A batch's ops in rising order, each with the `target_op` of the chunk that it came from. */
struct carried {
    op_list ops;
    VECTOR(int64_t) targets;
};

static enum status take_apart(struct compaction *compaction, const chunk_list *batch,
                              struct carried *carried)
{
    for (size_t i = batch->count; i-- > 0;) {
        const struct chunk *chunk = &batch->items[i];
        if (chunk->first > compaction->horizon) break;
        if (chunk->last > compaction->horizon)
            mark_hit(compaction->context, MARK_HORIZON_IN_DOCUMENT);
        enum status status =
            compaction_take_ops(compaction, chunk, &compaction->batch, &carried->ops);
        if (status != STATUS_OK) return status;
        while (carried->targets.count < carried->ops.count)
            vector_push(&carried->targets, chunk->target);
        vector_push(&compaction->replacement.inputs, input_of(chunk));
    }
    return STATUS_OK;
}

/* Visits the ops newest first and packs the kept ones at the end. Returns where they start. */
static size_t scan_batch(struct compaction *compaction, struct carried *carried)
{
    size_t kept = carried->ops.count;
    for (size_t i = carried->ops.count; i-- > 0;) {
        struct op *op = &carried->ops.items[i];
        int64_t target = NO_TARGET;
        if (op->id <= compaction->horizon) {
            target = scan_visit(compaction, op);
            if (drops_superseded(compaction, target)) continue;
            compaction->checksum = checksum_add(compaction->checksum, op->checksum);
            compaction->totals.count++;
            compaction->totals.bytes += (int64_t)utf16_length(op->data);
        } else if (fault_on(compaction->context, FAULT_COMPACT_DROPS_ABOVE_HORIZON)) {
            continue;
        } else if (op->kind == OP_MOVE &&
                   fault_on(compaction->context, FAULT_CLEAR_PASSES_HORIZON)) {
            scan_visit(compaction, op);
        }
        kept--;
        carried->targets.items[kept] = target != NO_TARGET ? target : carried->targets.items[i];
        if (kept != i) carried->ops.items[kept] = *op;
    }
    return kept;
}

/* Gives the key of the oldest new document, or `otherwise` if there is none. */
static int64_t chunk_afresh(struct compaction *compaction, const struct carried *carried,
                            size_t start, int64_t otherwise)
{
    int64_t oldest = otherwise;
    for (size_t at = start, length; at < carried->ops.count; at += length) {
        const struct op *ops = carried->ops.items + at;
        length =
            chunk_length(compaction->context, &compaction->bucket, ops, carried->ops.count - at);
        int64_t target = NO_TARGET;
        for (size_t i = 0; i < length; i++)
            target = max_i64(target, carried->targets.items[at + i]);
        struct chunk chunk = compaction_output(compaction, ops, length, target);
        if (at == start) oldest = chunk.last;
    }
    return oldest;
}

static enum status read_batch(struct compaction *compaction)
{
    chunk_list batch;
    int64_t through = compaction->cursor ? compaction->cursor - 1 : INT64_MAX;
    enum status status =
        compaction_fetch(compaction, 0, through, NEWEST_FIRST, &compaction->batch, &batch);
    if (status != STATUS_OK || batch.count == 0) return status;

    struct carried carried = {0};
    status = take_apart(compaction, &batch, &carried);
    if (status == STATUS_OK) {
        int64_t oldest_read = vector_last(&batch)->last;
        size_t start = scan_batch(compaction, &carried);
        int64_t oldest_written = chunk_afresh(compaction, &carried, start, oldest_read);
        if (oldest_written < oldest_read) mark_hit(compaction->context, MARK_CHUNK_SPLIT);
        /* A split puts new chunks below the oldest key read, so move the cursor past them. */
        bool rereads = fault_on(compaction->context, FAULT_RECHUNK_CURSOR_REREAD);
        compaction->cursor = rereads ? oldest_read : oldest_written;
    }
    vector_free(&carried.ops);
    vector_free(&carried.targets);
    return status;
}

static void conclude(const struct compaction *compaction, const struct bucket_totals *totals,
                     int64_t now_ms, struct bucket_state *state)
{
    (void)totals;
    (void)now_ms;
    state->compacted.exists = true;
    state->compacted.op_id = compaction->horizon;
    state->compacted.checksum = compaction->checksum;
    state->compacted.stats = compaction->totals;
    state->stats = (struct bucket_stats){0};
}

static const struct compaction_kind rechunking = {"a compaction", read_batch, conclude};

static bool is_large_share(const struct knobs *knobs, int64_t added, int64_t compacted)
{
    return added > 0 && 100 * (double)added >=
                            (double)knobs->min_change_percent * ((double)added + (double)compacted);
}

static const struct compaction_kind *choose(const struct knobs *knobs,
                                            const struct bucket_state *state,
                                            enum compact_mode mode, int64_t horizon, int64_t now_ms,
                                            const char **reason)
{
    (void)horizon;
    (void)now_ms;
    const struct bucket_stats *added = &state->stats, *compacted = &state->compacted.stats;
    bool is_due = added->count >= knobs->min_bucket_changes &&
                  (is_large_share(knobs, added->count, compacted->count) ||
                   is_large_share(knobs, added->bytes, compacted->bytes));
    *reason = added->count < knobs->min_bucket_changes
                  ? "it has fewer new ops than min_bucket_changes"
                  : "its new ops are less than min_change_percent of it";
    return mode != COMPACT_DUE || is_due ? &rechunking : NULL;
}

const struct compaction_rules compacting_by_rechunking = {
    .default_horizon = 0,
    .default_batch_bytes = 64 << 20,
    .batch_measure = MEASURE_BSON,
    .choose = choose,
};
