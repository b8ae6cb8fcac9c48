/* `keep`: compaction must not change what any client ends with, at any checkpoint from the horizon
 * on. That holds if each op that a rewrite touches has one of three fates:
 * - It stays as it is.
 * - It becomes a MOVE with the same checksum, and its row has a later op within the horizon.
 * - It goes into a CLEAR that carries the sum so far. A PUT needs such a later op here too. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/model/totals.h"

/* One op before the edit, and the one that stands for it afterwards. */
struct fate {
    size_t index;
    const struct stored_op *op;
    const struct stored_document *document;
};

typedef VECTOR(struct fate) fate_list;

static bool broken(const struct bucket_edit *edit, int64_t focus, const char *format, ...)
    PRINTF_LIKE(3);

static bool broken(const struct bucket_edit *edit, int64_t focus, const char *format, ...)
{
    struct buffer message = {.arena = edit->model->scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    violation_add(edit->model->violations, INVARIANT_KEEP, "%s", buffer_text(&message).data);
    edit_show(edit, focus);
    return false;
}

/* A job that works from a stale read may store an op that another job has already replaced. */
static bool has_come_back(const struct bucket_edit *edit, const struct observed_op *op)
{
    struct violations *violations = edit->model->violations;
    violation_add(violations, INVARIANT_LAYOUT,
                  "%s is stored again, after compaction had replaced it",
                  quoted_op(violations, *op));
    edit_show(edit, op->id);
    violation_repeat(violations, INVARIANT_KEEP);
    return false;
}

static const char *old_op(const struct bucket_edit *edit, size_t index)
{
    return quoted_op(edit->model->violations, history_recall_op(edit->history, index));
}

static fate_list deleted_ops(const struct bucket_edit *edit)
{
    const struct history *history = edit->history;
    fate_list fates = {.arena = edit->model->scratch};
    for (size_t i = edit->start; i < edit->end; i++) {
        const struct past_document *document = &history->documents.items[i];
        if (!document->deleted) continue;
        size_t start = history_after(history, document->first - 1);
        size_t end = history_after(history, document->last);
        vector_reserve(&fates, end - start);
        for (size_t index = start; index < end; index++)
            vector_push(&fates, (struct fate){.index = index});
    }
    return fates;
}

/* Pairs each old op with the new op of the same id, or with a CLEAR above it. An old op may be left
 * unpaired, but a new op may not. */
static bool pair_ops(const struct bucket_edit *edit, fate_list *fates)
{
    const struct past_op *past = edit->history->ops.items;
    size_t next = 0;
    vector_each (document, &edit->added) {
        for (const struct stored_op *op = document->ops; op < document->ops + document->op_count;
             op++) {
            bool paired = false;
            for (; next < fates->count && past[fates->items[next].index].id <= op->op.id; next++) {
                struct fate *fate = &fates->items[next];
                paired = past[fate->index].id == op->op.id;
                if (paired || op->op.kind == 'C') *fate = (struct fate){fate->index, op, document};
            }
            if (!paired && op->op.id < edit->history->clear) return has_come_back(edit, &op->op);
            if (!paired)
                return broken(edit, op->op.id, "%s has appeared in place of no op",
                              quoted_op(edit->model->violations, op->op));
        }
    }
    return true;
}

static bool is_same_content(const struct past_op *past, const struct fate *fate)
{
    const struct stored_op *op = fate->op;
    bool was_compared = op < fate->document->ops + fate->document->repeated_ops;
    if (was_compared || !kind_names_row(past->stored)) return true;
    return op_is_of_row(op, past->row) &&
           (!op->op.subkey.data || text_equal(op->op.subkey, bucket_row_subkey(past->row))) &&
           hash_bytes(op->op.data) == past->data_hash;
}

static bool judge_superseded(const struct bucket_edit *edit, const struct fate *fate)
{
    const struct history *history = edit->history;
    const struct past_op *past = &history->ops.items[fate->index];
    if (past->next != NO_INDEX && history->ops.items[past->next].id <= history->horizon)
        return true;

    struct violations *violations = edit->model->violations;
    const char *reason = "no later op replaces it";
    if (past->next != NO_INDEX)
        reason = text_format(edit->model->scratch,
                             "op %" PRId64 ", which replaces it, is above the horizon %" PRId64,
                             history->ops.items[past->next].id, history->horizon)
                     .data;
    return broken(edit, past->id, "row %s of %s is %s: %s %s, but %s",
                  quoted_name(violations, bucket_row_id(past->row)),
                  quoted_name(violations, bucket_row_table(past->row)),
                  past->stored == 'P' ? "lost" : "never removed", old_op(edit, fate->index),
                  fate->op->op.kind == 'M' ? "became a MOVE" : "went into a CLEAR", reason);
}

static bool judge_fate(const struct bucket_edit *edit, const struct fate *fate, int64_t horizon)
{
    const struct past_op *past = &edit->history->ops.items[fate->index];
    if (!fate->op)
        return broken(edit, past->id, "%s has vanished, %s", old_op(edit, fate->index),
                      past->id > horizon ? "although it is above the horizon"
                                         : "with no MOVE or CLEAR to carry its checksum");

    const struct observed_op *op = &fate->op->op;
    bool same_kind = op->id == past->id && op->kind == past->stored;
    if (!same_kind && op->kind != 'C' && past->stored != past->written)
        return has_come_back(edit, op);
    if (!same_kind && past->id > horizon)
        return broken(edit, past->id, "%s was changed, although it is above the horizon %" PRId64,
                      old_op(edit, fate->index), horizon);
    if (!same_kind && op->kind != 'C' && !(op->kind == 'M' && kind_names_row(past->stored)))
        return broken(edit, past->id, "%s has turned into a %s", old_op(edit, fate->index),
                      kind_name(op->kind));
    if (same_kind && !is_same_content(past, fate))
        return broken(edit, past->id, "the row or the data of %s has changed",
                      old_op(edit, fate->index));

    bool needs_successor = past->stored == 'P' || (past->stored == 'R' && op->kind == 'M');
    if (!same_kind && needs_successor && !judge_superseded(edit, fate)) return false;

    uint32_t checksum = op->kind == 'C' ? past->sum : past->checksum;
    if (op->id == past->id && (uint32_t)op->checksum != checksum)
        return broken(edit, op->id, "%s has checksum %" PRIu32 ", but stands for %" PRIu32,
                      quoted_op(edit->model->violations, *op), (uint32_t)op->checksum, checksum);
    return true;
}

/* If op 1 was replaced by op 2 and op 2 by op 3, op 1's target_op must be at least the first of
 * those that is still a PUT or REMOVE. The loop runs from the newest op back, so op 2's target is
 * known before op 1 needs it. */
static bool judge_targets(const struct bucket_edit *edit, const fate_list *fates)
{
    struct past_op *ops = edit->history->ops.items;
    for (size_t i = fates->count; i-- > 0;) {
        const struct fate *fate = &fates->items[i];
        struct past_op *past = &ops[fate->index];
        char kind = fate->op->op.kind;
        if ((past->stored == 'P' && kind != 'P') || (past->stored == 'R' && kind == 'M'))
            past->target = max_i64(ops[past->next].id, ops[past->next].target);
        if (fate->document->target >= past->target) continue;
        violation_add(edit->model->violations, INVARIANT_LAYOUT,
                      "op %" PRId64 " gave way to op %" PRId64
                      ", but its document's target_op is %s",
                      past->id, past->target, fate->document->target ? "lower" : "null");
        edit_show(edit, past->id);
        return false;
    }
    return true;
}

/* `read` and `sum` learn from the history what compaction has made of each op. */
static void note_fates(struct history *history, const fate_list *fates)
{
    int64_t clear_target = NO_TARGET;
    vector_each (fate, fates) {
        struct past_op *past = &history->ops.items[fate->index];
        past->stored = fate->op->op.kind;
        if (past->stored != 'C') continue;
        past->target = clear_target = max_i64(clear_target, past->target);
        history->clear = past->id;
    }
}

/* The horizon is the highest op id that the compaction may rely on. Before the first checkpoint it
 * is the highest stored op, because the first checkpoint will cover at least that op. */
static int64_t horizon_of(const struct instance_model *model, const struct stream_model *stream)
{
    int64_t checkpoint = stream_checkpoint(stream).op;
    return min_i64(model->actor->max_op, checkpoint < 0 ? model->highest_op : checkpoint);
}

/* To make a CLEAR, a compaction fetches the one document that holds the CLEAR's op. That shows a
 * CLEAR above the horizon even if the job then trips over a PUT, and never writes it. */
static void see_read(struct instance_model *model, const struct run_event *event)
{
    const struct scan *scan = event->read->scan;
    if (!model->compaction || !scan || scan->collection.kind != COLLECTION_BUCKET_DATA ||
        scan->max_count != 1 || scan->descending || scan->without_ops ||
        event->read->found.count == 0)
        return;
    const struct key *start = &scan->ranges[0].low;
    struct history *history = model_bucket(model, scan->collection.stream, start->parts[0].bytes);
    int64_t clear = item_integer(start->parts[1]) + 1, horizon = horizon_of(model, history->stream);
    if (clear > 1 && clear > horizon && !history->dropped)
        bucket_violation(model, INVARIANT_KEEP, history, clear,
                         "is about to be cleared up to op %" PRId64
                         ", which is above the horizon %" PRId64,
                         clear, horizon);
}

static void judge_rewrite(struct bucket_edit *edit)
{
    if (edit->is_rejected || !edit_is_rewrite(edit)) return;
    struct history *history = edit->history;
    int64_t horizon = horizon_of(edit->model, history->stream);
    history_untangle(history);
    history->horizon = max_i64(history->horizon, horizon);

    fate_list fates = deleted_ops(edit);
    bool holds = pair_ops(edit, &fates);
    vector_each (fate, &fates) holds = holds && judge_fate(edit, fate, horizon);
    edit->is_rejected = !holds || !judge_targets(edit, &fates);
    if (!edit->is_rejected) note_fates(history, &fates);
}

const struct check keep_check = {
    .name = "keep",
    .promise = "Compaction changes neither the rows nor the sum that any client ends with.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_READ] = see_read},
    .bucket_editing = judge_rewrite,
};
