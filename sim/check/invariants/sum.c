/* `sum`: whatever is given out or saved as a bucket's sum, against the ops as first written. */
#include <inttypes.h>

#include "sim/check/buckets.h"

static void judge_range(struct instance_model *model, struct history *history, int64_t after,
                        int64_t until, uint32_t sum, const char *whose)
{
    uint32_t expected = 0;
    if (after < until) expected = history_sum(history, until) - history_sum(history, after);
    if (sum == expected) return;
    struct violations *violations = model->violations;
    violation_add(violations, INVARIANT_SUM, "%s over (%" PRId64 ", %" PRId64 "] is wrong", whose,
                  after, until);
    violation_show(violations, "bucket", "%s", quoted_name(violations, history->name));
    violation_show(violations, "expected", "%" PRId32, (int32_t)expected);
    violation_show(violations, "actual", "%" PRId32, (int32_t)sum);

    for (size_t i = 0; i < history->ops.count; i++) {
        const struct past_op *op = &history->ops.items[i];
        bool too_much = sum - expected == op->checksum || sum - expected == op->sum;
        bool single = sum - expected == op->checksum || expected - sum == op->checksum;
        if (!too_much && !single && expected - sum != op->sum) continue;
        violation_show(violations, "difference", "%s op %" PRId64 " too %s",
                       single ? "the checksum of" : "the sum up to", op->id,
                       too_much ? "much" : "little");
        break;
    }
    history_show(history, violations, "stored", until);
}

void sum_judge(struct instance_model *model, struct history *history, int64_t until, uint32_t sum,
               const char *whose)
{
    judge_range(model, history, 0, until, sum, whose);
}

/* Storage's raw answer means nothing below a CLEAR, where the ops are gone. */
void sum_judge_query(struct instance_model *model, const struct run_event *event)
{
    struct history *history = model_bucket(model, event->sum.stream, event->sum.bucket);
    if (history->dropped || event->sum.until < history->clear) return;
    judge_range(model, history, event->sum.full ? 0 : event->sum.after, event->sum.until,
                (uint32_t)event->sum.checksum, "storage's sum");
}

static void judge_state_owner(struct instance_model *model, const struct write *write,
                              const struct history *history, int64_t definition)
{
    const struct stream_model *stream = model_stream(model, write->collection.stream);
    const char *wrong = NULL;
    if (write->kind != WRITE_DELETE && !stream_lists_id(stream, BUCKET_IDS, definition))
        wrong = "written, although no config has its definition any more";
    if (write->kind == WRITE_DELETE && !stream->clearing &&
        stream_live_user(stream, BUCKET_IDS, definition))
        wrong = "deleted, although a live config uses it";
    if (wrong)
        violation_add(model->violations, INVARIANT_DEPLOY, "the state of bucket %s was %s",
                      quoted_name(model->violations, history->name), wrong);
}

void sum_see_state(struct instance_model *model, const struct actor *actor,
                   const struct write *write)
{
    struct doc_reader state = doc_reader(write->document);
    struct doc_reader key = doc_reader(item_bytes(doc_take(&state, "_id"), ITEM_DOCUMENT));
    int64_t definition = stored_id(doc_take(&key, "d"));
    struct history *history =
        model_bucket(model, write->collection.stream, doc_take(&key, "b").bytes);
    if (history->ops.count == 0) history->definition = definition;
    bool judged = actor->activity != ACTIVITY_LOAD;
    if (judged) judge_state_owner(model, write, history, definition);
    if (write->kind == WRITE_DELETE) {
        memset(&history->state, 0, sizeof history->state);
        return;
    }

    int64_t last_op = doc_take_integer(&state, "last_op");
    struct doc_reader saved =
        doc_reader(item_bytes(doc_take(&state, "compacted_state"), ITEM_DOCUMENT));
    int64_t saved_op = doc_take_integer(&saved, "op_id");
    int64_t saved_sum = doc_take_integer(&saved, "checksum");
    bool is_new = saved_op != history->state.saved_op || saved_sum != history->state.saved_sum;
    if (judged && is_new && !history->dropped && saved_op >= history->clear)
        sum_judge(model, history, saved_op, (uint32_t)saved_sum, "the sum saved by compaction");

    if (judged && last_op < history->state.last_op)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "the last_op of bucket %s has fallen from %" PRId64 " to %" PRId64,
                      quoted_name(model->violations, history->name), history->state.last_op,
                      last_op);
    history->state.exists = true;
    history->state.last_op = last_op;
    history->state.saved_op = saved_op;
    history->state.saved_sum = saved_sum;
}

void sum_judge_new_op(struct instance_model *model, const struct history *history,
                      const struct stored_op *op, const struct bucket_row *row)
{
    const struct context *context = &model->instance->context;
    bool stores_subkey = op->op.subkey.data || context->profile == PROFILE_CURRENT;
    enum invariant invariant = INVARIANT_LAYOUT;
    const char *wrong;
    if (!row) {
        wrong = "only compaction makes such ops";
    } else if (op->op.id <= model->highest_op) {
        wrong = "an op with that id or a higher one was stored before it";
    } else if (stores_subkey && !text_equal(op->op.subkey, row->subkey)) {
        wrong = "its subkey does not follow from its source table and key";
    } else if (op->op.checksum != stored_op_checksum(op, row->subkey, context->hasher)) {
        wrong = "its checksum is not the hash of its content";
        invariant = INVARIANT_SUM;
    } else {
        return;
    }
    struct violations *violations = model->violations;
    if (violations_have(violations, invariant)) return;
    violation_add(violations, invariant, "the writer stored %s, but %s",
                  quoted_op(violations, op->op), wrong);
    violation_show(violations, "bucket", "%s", quoted_name(violations, history->name));
}
