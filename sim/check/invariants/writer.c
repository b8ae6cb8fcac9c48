/* What `layout` and `sum` ask of the ops that replication stores, as opposed to compaction. */
#include <inttypes.h>

#include "sim/check/check.h"

/* The writer weighs an op together with its bucket's key, or in profile rechunk by its data. */
static void judge_weight(const struct bucket_edit *edit, const struct stored_document *document)
{
    enum { BUCKET_KEY_BYTES = 78 };
    const struct context *context = &edit->model->instance->context;
    int64_t key_bytes = BUCKET_KEY_BYTES + (int64_t)document->bucket.size, weight = 0;
    for (int64_t id = edit->history->definition; id > 0; id /= 16) key_bytes++;
    for (size_t i = 0; i < document->op_count; i++)
        weight += key_bytes + (int64_t)document->ops[i].bytes;
    if (context->profile == PROFILE_RECHUNK) weight = document->size;
    if (document->op_count == 1 || weight <= context->knobs.chunk_bytes) return;
    violation_add(edit->model->violations, INVARIANT_LAYOUT,
                  "the writer put ops that weigh %" PRId64
                  " into one document, but chunk_bytes is %" PRId64,
                  weight, context->knobs.chunk_bytes);
    edit_show(edit, document->key);
}

static void judge_op(struct instance_model *model, const struct history *history,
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
    } else if (stores_subkey && !text_equal(op->op.subkey, bucket_row_subkey(row))) {
        wrong = "its subkey does not follow from its source table and key";
    } else if (op->op.checksum != stored_op_checksum(op, bucket_row_subkey(row), context->hasher)) {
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

static void judge_document(const struct bucket_edit *edit, const struct stored_document *document,
                           const struct past_op *ops)
{
    judge_weight(edit, document);
    for (size_t i = 0; i < document->op_count; i++)
        judge_op(edit->model, edit->history, &document->ops[i], ops[i].row);
}

/* Clients find changed buckets by last_op, and the next op id comes from the counter. */
static void judge_bookkeeping(const struct bucket_edit *edit)
{
    const struct instance_model *model = edit->model;
    const struct history *history = edit->history;
    struct violations *violations = model->violations;
    int64_t last = vector_last(&history->ops)->id;
    if (history->state.last_op != last)
        violation_add(violations, INVARIANT_LAYOUT,
                      "bucket %s ends at op %" PRId64 ", but its state has last_op %" PRId64,
                      quoted_name(violations, history->name), last, history->state.last_op);
    else if (model->op_counter < last)
        violation_add(violations, INVARIANT_LAYOUT,
                      "op %" PRId64 " was stored, but the op id counter stands at %" PRId64, last,
                      model->op_counter);
}

const struct check writer_check = {
    .name = "layout and sum of new ops",
    .needs = EVIDENCE_TRANSACTIONS,
    .ops_appending = judge_document,
    .ops_appended = judge_bookkeeping,
};
