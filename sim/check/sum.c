/* `sum`: whatever is given out or saved as a bucket's sum, against the ops as first written. */
#include <inttypes.h>

#include "sim/check/buckets.h"

static void judge_range(struct shadow *shadow, struct history *history, int64_t after,
                        int64_t until, uint32_t sum, const char *whose)
{
    uint32_t expected = 0;
    if (after < until) expected = history_sum(history, until) - history_sum(history, after);
    if (sum == expected) return;
    struct verdict *verdict = shadow->verdict;
    verdict_break(verdict, INVARIANT_SUM, "%s over (%" PRId64 ", %" PRId64 "] is wrong", whose,
                  after, until);
    verdict_show(verdict, "bucket", "%s", verdict_name(verdict, history->name));
    verdict_show(verdict, "expected", "%" PRId32, (int32_t)expected);
    verdict_show(verdict, "actual", "%" PRId32, (int32_t)sum);

    for (size_t i = 0; i < history->ops.count; i++) {
        const struct past_op *op = &history->ops.items[i];
        bool too_much = sum - expected == op->checksum || sum - expected == op->sum;
        bool single = sum - expected == op->checksum || expected - sum == op->checksum;
        if (!too_much && !single && expected - sum != op->sum) continue;
        verdict_show(verdict, "difference", "%s op %" PRId64 " too %s",
                     single ? "the checksum of" : "the sum up to", op->id,
                     too_much ? "much" : "little");
        break;
    }
    history_show(history, verdict, "stored", until);
}

void sum_judge(struct shadow *shadow, struct history *history, int64_t until, uint32_t sum,
               const char *whose)
{
    judge_range(shadow, history, 0, until, sum, whose);
}

/* Storage's raw answer means nothing below a CLEAR, where the ops are gone. */
void sum_judge_query(struct shadow *shadow, const struct sighting *sighting)
{
    struct history *history = shadow_bucket(shadow, sighting->sum.stream, sighting->sum.bucket);
    if (history->dropped || sighting->sum.until < history->clear) return;
    judge_range(shadow, history, sighting->sum.full ? 0 : sighting->sum.after, sighting->sum.until,
                (uint32_t)sighting->sum.checksum, "storage's sum");
}

static void judge_state_owner(struct shadow *shadow, const struct write *write,
                              const struct history *history, int64_t definition)
{
    const struct shadow_stream *stream = shadow_stream(shadow, write->collection.stream);
    const char *wrong = NULL;
    if (write->kind != WRITE_DELETE && !stream_lists_id(stream, BUCKET_IDS, definition))
        wrong = "written, although no config has its definition any more";
    if (write->kind == WRITE_DELETE && !stream->clearing &&
        stream_live_user(stream, BUCKET_IDS, definition))
        wrong = "deleted, although a live config uses it";
    if (wrong)
        verdict_break(shadow->verdict, INVARIANT_DEPLOY, "the state of bucket %s was %s",
                      verdict_name(shadow->verdict, history->name), wrong);
}

void sum_see_state(struct shadow *shadow, const struct actor *actor, const struct write *write)
{
    struct doc_reader state = doc_reader(write->document);
    struct doc_reader key = doc_reader(item_bytes(doc_take(&state, "_id"), ITEM_DOCUMENT));
    int64_t definition = stored_id(doc_take(&key, "d"));
    struct history *history =
        shadow_bucket(shadow, write->collection.stream, doc_take(&key, "b").bytes);
    if (history->ops.count == 0) history->definition = definition;
    bool judged = actor->activity != ACTIVITY_LOAD;
    if (judged) judge_state_owner(shadow, write, history, definition);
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
        sum_judge(shadow, history, saved_op, (uint32_t)saved_sum, "the sum saved by compaction");

    if (judged && last_op < history->state.last_op)
        verdict_break(shadow->verdict, INVARIANT_LAYOUT,
                      "the last_op of bucket %s has fallen from %" PRId64 " to %" PRId64,
                      verdict_name(shadow->verdict, history->name), history->state.last_op,
                      last_op);
    history->state.exists = true;
    history->state.last_op = last_op;
    history->state.saved_op = saved_op;
    history->state.saved_sum = saved_sum;
}

void sum_judge_new_op(struct shadow *shadow, const struct history *history,
                      const struct stored_op *op, const struct bucket_row *row)
{
    const struct context *context = &shadow->instance->context;
    bool stores_subkey = op->op.subkey.data || context->profile == PROFILE_CURRENT;
    enum invariant invariant = INVARIANT_LAYOUT;
    const char *wrong;
    if (!row) {
        wrong = "only compaction makes such ops";
    } else if (op->op.id <= shadow->highest_op) {
        wrong = "an op with that id or a higher one was stored before it";
    } else if (stores_subkey && !text_equal(op->op.subkey, row->subkey)) {
        wrong = "its subkey does not follow from its source table and key";
    } else if (op->op.checksum != stored_op_checksum(op, row->subkey, context->hasher)) {
        wrong = "its checksum is not the hash of its content";
        invariant = INVARIANT_SUM;
    } else {
        return;
    }
    struct verdict *verdict = shadow->verdict;
    if (verdict_has(verdict, invariant)) return;
    verdict_break(verdict, invariant, "the writer stored %s, but %s", verdict_op(verdict, op->op),
                  wrong);
    verdict_show(verdict, "bucket", "%s", verdict_name(verdict, history->name));
}
