/* `layout`, for buckets: each op has just its own fields, a chunk is an object only if it is large
 * enough, and only compaction changes what compaction has saved. */
#include <inttypes.h>

#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_LAYOUT, __VA_ARGS__)

/* The BSON size of an op follows from its fields. In an object, a MOVE or CLEAR may lack its nulls.
 */
static bool has_its_size(const struct stored_op *stored, bool has_subkey, bool is_object)
{
    enum { PUT_BYTES = 115, REMOVE_BYTES = 118, SUBKEY_FIELD_BYTES = 13, STRING_BYTES = 5 };
    enum { BARE_MOVE_BYTES = 53, NULLS_BYTES = 41, NULL_SUBKEY_BYTES = 8 };
    const struct observed_op *op = &stored->op;
    if (!kind_names_row(op->kind)) {
        size_t bare = BARE_MOVE_BYTES + (op->kind == 'C');
        return stored->bytes == bare + NULLS_BYTES + (has_subkey ? NULL_SUBKEY_BYTES : 0) ||
               (is_object && stored->bytes == bare);
    }
    return stored->bytes ==
           (op->kind == 'P' ? PUT_BYTES : REMOVE_BYTES) + item_size(stored->source_key) +
               (has_subkey ? SUBKEY_FIELD_BYTES + op->subkey.size : 0) + op->table.size +
               op->row_id.size + (op->data.data ? STRING_BYTES + op->data.size : 0);
}

static void judge_document(const struct bucket_edit *edit, const struct stored_document *document)
{
    struct instance_model *model = edit->model;
    const struct knobs *knobs = model_knobs(model);
    bool belongs_in_object = knobs->object_storage == OBJECT_STORAGE_ON &&
                             document->size > knobs->inline_threshold_bytes;
    /* A compaction builds a document in one step and writes it in a later one. */
    bool may_be_outdated =
        model->compaction && model->compaction->knob_changes != model->knob_changes;
    if (document->is_object != belongs_in_object && !may_be_outdated)
        BROKEN(model, "document %" PRId64 " lies on the wrong side of inline_threshold_bytes",
               document->key);
    for (size_t i = document->repeated_ops; i < document->op_count; i++)
        if (!has_its_size(&document->ops[i], !model_is_rechunk(model), document->is_object))
            BROKEN(model, "op %" PRId64 " lacks a field, or has one too many",
                   document->ops[i].op.id);
}

static void see_edit(struct bucket_edit *edit)
{
    if (edit->is_rejected || edit->model->has_loaded || !edit->model->job) return;
    vector_each (document, &edit->added) judge_document(edit, document);
}

/* What compaction has saved is the base of later sums, so only a write into its range discards it.
 */
static void judge_state(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    const struct bucket_state *before = &history->state;
    if (!after->exists || model->actor->activity == ACTIVITY_HAND_MADE || model->has_loaded) return;
    bool may_save = model->actor->activity == ACTIVITY_COMPACT;
    bool keeps_full = memcmp(&before->full, &after->full, sizeof after->full) == 0;
    bool keeps_saved = before->saved_op == after->saved_op && before->saved_ms == after->saved_ms &&
                       before->saved_sum == after->saved_sum &&
                       memcmp(&before->saved, &after->saved, sizeof after->saved) == 0;
    if (!may_save && !(keeps_full && keeps_saved))
        BROKEN(model, "the writer changed what compaction had saved of bucket %s",
               quoted_name(model->violations, history->name));
    else if (!keeps_full && after->full.ms != model_now(model))
        BROKEN(model, "last_full_compact.at of bucket %s is not the time of that compaction",
               quoted_name(model->violations, history->name));
}

/* This looks at the document itself, because the model reads an absent field as zero. */
static void judge_first_state(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_BUCKET_STATE || !model_is_rechunk(model) ||
        !model_is_writing(model) || !doc_field(write->document, TEXT("compacted_state")).type)
        return;
    struct history *history =
        model_bucket(model, write->collection.stream, doc_get(write->document, "_id.b").bytes);
    if (!history->state.exists)
        BROKEN(model, "bucket %s has a compacted_state from its first write",
               quoted_name(model->violations, history->name));
}

const struct check layout_buckets_check = {
    .name = "layout of ops and bucket states",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .written = judge_first_state,
    .bucket_editing = see_edit,
    .bucket_state_changing = judge_state,
};
