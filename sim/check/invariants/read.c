/* `read`: one call at a time, against storage as it then stands. A call must return every stored
 * op that it moves the reader past, and may say that it is done only if none is left. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/notation.h"

struct call {
    struct instance_model *model;
    const struct observed_read *read;
    const struct observed_bucket_read *part;
    struct history *history;
};

static void broken(const struct call *call, struct observed_op op, const char *what)
{
    struct violations *violations = call->model->violations;
    const struct observed_bucket_read *part = call->part;
    violation_add(violations, INVARIANT_READ, "reading (%" PRId64 ", %" PRId64 "], %s %s",
                  part->after, call->read->checkpoint, quoted_op(violations, op), what);
    violation_show(violations, "bucket", "%s", quoted_name(violations, part->bucket));
    history_show(call->history, violations, "stored", op.id);

    struct stored_op *ops = arena_array(call->model->scratch, struct stored_op, part->op_count);
    for (size_t i = 0; i < part->op_count; i++) ops[i].op = part->ops[i];
    struct buffer out = {.arena = call->model->scratch};
    notation_ops(&out, ops, part->op_count, op.id);
    violation_show(violations, "returned", "%s",
                   part->op_count ? buffer_text(&out).data : "nothing");
    violation_show(violations, "then", "the reader is at %" PRId64 ", and told that %s",
                   part->next_after, call->read->more ? "there is more" : "the read is done");
}

static bool is_as_stored(struct history *history, size_t index, const struct observed_op *op)
{
    struct observed_op stored = history_recall_op(history, index);
    if (op->kind != stored.kind || (uint32_t)op->checksum != (uint32_t)stored.checksum)
        return false;
    if (!kind_names_row(op->kind)) return true;
    return text_equal(op->table, stored.table) && text_equal(op->row_id, stored.row_id) &&
           text_equal(op->subkey, stored.subkey) &&
           hash_bytes(op->data) == history->ops.items[index].data_hash;
}

/* Says why a returned op is not the next stored op. */
static const char *misfit(const struct call *call, size_t at)
{
    const struct observed_op *op = &call->part->ops[at];
    if (op->id <= call->part->after || op->id > call->read->checkpoint)
        return "was returned, although it is out of range";
    if (at > 0 && op->id <= op[-1].id) return "was returned twice or out of order";
    return "was returned, although it is not stored";
}

static void judge_part(const struct call *call)
{
    const struct observed_bucket_read *part = call->part;
    struct history *history = call->history;
    size_t next = history_stored_after(history, part->after);
    size_t end = history_after(history, call->read->checkpoint);

    for (size_t i = 0; i < part->op_count; i++, next++) {
        const struct observed_op *op = &part->ops[i];
        if (next >= end || op->id < history->ops.items[next].id)
            broken(call, *op, misfit(call, i));
        else if (op->id > history->ops.items[next].id)
            broken(call, history_recall_op(history, next), "was skipped");
        else if (!is_as_stored(history, next, op))
            broken(call, *op, "was not returned as it is stored");
        else
            continue;
        return;
    }

    size_t resumed = history_stored_after(history, part->next_after);
    if (next < end && (resumed > next || !call->read->more))
        broken(call, history_recall_op(history, next), "was never returned");
    else if (resumed < min_size(next, end))
        broken(call, history_recall_op(history, resumed), "will be returned again");
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind != NOTICE_READ_CALL) return;
    const struct observed_read *read = &event->notice->read;
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0 && !model_knows_bucket(model, read->stream, part->bucket)) continue;
        judge_part(
            &(struct call){model, read, part, model_bucket(model, read->stream, part->bucket)});
        if (violations_have(model->violations, INVARIANT_READ)) return;
    }
}

const struct check read_check = {
    .name = "read",
    .promise = "A read returns exactly the stored ops in its range, each once and in order.",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_NOTICE] = see_notice},
};
