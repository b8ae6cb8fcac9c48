/* Follows each write of a bucket document. New ops join the history; a rewrite must `keep` it. */
#include "sim/check/buckets.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/model/edit.h"
#include "sim/check/notation.h"

typedef VECTOR(struct bucket_edit *) edit_list;
typedef VECTOR(struct past_document) document_span;

static bool is_injected(const struct actor *actor)
{
    return actor->activity == ACTIVITY_HAND_MADE || actor->activity == ACTIVITY_LOAD;
}

static struct bucket_edit *edit_of(struct instance_model *model,
                                   const struct collection *collection, struct text bucket,
                                   edit_list *edits)
{
    struct history *history = model_bucket(model, collection->stream, bucket);
    if (history->ops.count == 0 && !history->edit) history->definition = collection->id;
    if (history->definition != collection->id)
        violation_add(model->violations, INVARIANT_LAYOUT, "bucket %s lies in two collections",
                      quoted_name(model->violations, bucket));
    if (!history->edit) {
        struct bucket_edit edit = {.model = model,
                                   .stream = model_stream(model, collection->stream),
                                   .history = history,
                                   .added.arena = model->scratch,
                                   .start = history->documents.count};
        history->edit = arena_copy(model->scratch, &edit, sizeof edit);
        vector_push(edits, history->edit);
    }
    return history->edit;
}

static void widen(struct bucket_edit *edit, size_t start, size_t end)
{
    edit->start = min_size(edit->start, start);
    edit->end = max_size(edit->end, end);
}

static void delete_document(struct bucket_edit *edit, int64_t key)
{
    struct history *history = edit->history;
    size_t at = history_document_at(history, key);
    if (at < history->documents.count && history->documents.items[at].last == key &&
        !history->documents.items[at].deleted) {
        edit->deletes = history->documents.items[at].deleted = true;
        widen(edit, at, at + 1);
        return;
    }
    for (size_t i = 0; i < edit->added.count; i++)
        if (edit->added.items[i].key == key) vector_remove(&edit->added, i, 1);
}

static void judge_document(const struct bucket_edit *edit, const struct stored_document *document)
{
    struct instance_model *model = edit->model;
    struct buffer why = {.arena = model->scratch};
    if (stored_document_is_sound(document, model->instance->context.profile, &why)) return;
    violation_add(model->violations, INVARIANT_LAYOUT, "document %" PRId64 " is malformed: %s",
                  document->key, buffer_text(&why).data);
    violation_show(model->violations, "bucket", "%s",
                   quoted_name(model->violations, document->bucket));
    struct buffer out = {.arena = model->scratch};
    notation_documents(&out, document, 1, 0);
    violation_show(model->violations, "document", "%s", buffer_text(&out).data);
}

static void take_write(struct instance_model *model, const struct write *write, edit_list *edits)
{
    struct stored_document document = stored_document_read(write->document, model->scratch);
    struct bucket_edit *edit = edit_of(model, &write->collection, document.bucket, edits);
    if (write->kind != WRITE_INSERT) delete_document(edit, document.key);
    if (write->kind == WRITE_DELETE) return;
    judge_document(edit, &document);
    vector_push(&edit->added, document);
    size_t at = history_document_at(edit->history, document.key);
    widen(edit, at, at);
}

static int compare_keys(const void *a, const void *b)
{
    return compare_i64(((const struct stored_document *)a)->key,
                       ((const struct stored_document *)b)->key);
}

/* The documents that take the place of those from `start` to `end`. */
static document_span span_after(const struct bucket_edit *edit)
{
    document_span span = {.arena = edit->model->scratch};
    const struct past_document *old = edit->history->documents.items;
    size_t at = edit->start;
    for (size_t i = 0; i <= edit->added.count; i++) {
        const struct stored_document *added = i < edit->added.count ? &edit->added.items[i] : NULL;
        for (; at < edit->end && (!added || old[at].last < added->key); at++)
            if (!old[at].deleted) vector_push(&span, old[at]);
        if (added)
            vector_push(&span, (struct past_document){added->min_op, added->key, added->target,
                                                      .has_clear = added->ops[0].op.kind == 'C'});
    }
    return span;
}

static bool judge_neighbours(const struct bucket_edit *edit, const struct past_document *earlier,
                             const struct past_document *later)
{
    struct violations *violations = edit->model->violations;
    if (!earlier || !later || (earlier->last < later->first && !later->has_clear)) return true;
    if (earlier->last >= later->first)
        violation_add(violations, INVARIANT_LAYOUT,
                      "two documents overlap: one holds ops %" PRId64 " to %" PRId64
                      ", and another %" PRId64 " to %" PRId64,
                      earlier->first, earlier->last, later->first, later->last);
    else
        violation_add(violations, INVARIANT_LAYOUT, "op %" PRId64 " precedes the CLEAR at %" PRId64,
                      earlier->last, later->first);
    edit_show(edit, later->first);
    return false;
}

static bool judge_order(const struct bucket_edit *edit, const document_span *span)
{
    const struct history *history = edit->history;
    const struct past_document *earlier =
        edit->start ? &history->documents.items[edit->start - 1] : NULL;
    vector_each (document, span) {
        if (!judge_neighbours(edit, earlier, document)) return false;
        earlier = document;
    }
    return edit->end == history->documents.count ||
           judge_neighbours(edit, earlier, &history->documents.items[edit->end]);
}

static void replace_span(const struct bucket_edit *edit, const document_span *span)
{
    struct history *history = edit->history;
    size_t later = history->documents.count - edit->end;
    vector_reserve(&history->documents, span->count + 1);
    struct past_document *at = history->documents.items + edit->start;
    memmove(at + span->count, history->documents.items + edit->end, later * sizeof *at);
    if (span->count) memcpy(at, span->items, span->count * sizeof *at);
    history->documents.count = edit->start + span->count + later;
}

static struct bucket_row *row_of(const struct bucket_edit *edit, const struct stored_op *op,
                                 bool injected)
{
    struct instance_model *model = edit->model;
    struct bucket_row *row = history_row(edit->history, op, model->arena, model->key);
    if (!row->subkey.data) {
        char room[SUBKEY_MAX_BYTES];
        struct text subkey = op->op.subkey;
        if (!injected || !subkey.data)
            subkey = stored_op_derive_subkey(op, model->instance->context.hasher, room);
        row->subkey = text_copy(model->arena, subkey);
    }
    row->was_replicated |= !injected;
    return row;
}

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

static void add_ops(const struct bucket_edit *edit, const struct stored_document *document,
                    bool injected)
{
    if (!injected) judge_weight(edit, document);
    struct past_op *ops = arena_alloc(edit->model->scratch, document->op_count * sizeof *ops);
    for (size_t i = 0; i < document->op_count; i++) {
        const struct stored_op *stored = &document->ops[i];
        const struct observed_op *op = &stored->op;
        ops[i] = (struct past_op){.id = op->id,
                                  .checksum = (uint32_t)op->checksum,
                                  .data_hash = hash_bytes(op->data),
                                  .written = op->kind,
                                  .stored = op->kind,
                                  .injected = injected};
        if (kind_names_row(op->kind))
            ops[i].row = row_of(edit, stored, injected);
        else
            ops[i].target = document->target;
        if (!injected) sum_judge_new_op(edit->model, edit->history, stored, ops[i].row);
    }
    history_add(edit->history, ops, document->op_count);
    edit->stream->has_injected_ops |= injected;
}

/* With no checkpoint yet, the first one will cover the ops stored so far, and perhaps no others. */
static int64_t horizon_of(const struct bucket_edit *edit, const struct actor *actor)
{
    int64_t checkpoint = stream_checkpoint(edit->stream).op;
    return min_i64(actor->max_op, checkpoint < 0 ? edit->model->highest_op : checkpoint);
}

static bool finish_edit(struct bucket_edit *edit, const struct actor *actor)
{
    if (edit->history->dropped) return true; /* `deploy` objects to its collection coming back. */
    edit->start = min_size(edit->start, edit->end);
    vector_sort(&edit->added, compare_keys);
    document_span span = span_after(edit);
    if (!judge_order(edit, &span)) return false;
    if (edit->deletes || actor->activity == ACTIVITY_COMPACT) {
        if (!keep_judge(edit, horizon_of(edit, actor))) return false;
    } else {
        vector_each (document, &edit->added) add_ops(edit, document, is_injected(actor));
    }
    replace_span(edit, &span);
    return true;
}

/* Clients find changed buckets by last_op, and the next op id comes from the counter. */
static void judge_bookkeeping(struct instance_model *model, const struct history *history)
{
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

void buckets_see_transaction(struct instance_model *model, const struct actor *actor,
                             const struct transaction *transaction)
{
    edit_list edits = {.arena = model->scratch};
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_BUCKET_DATA) take_write(model, write, &edits);

    bool holds = !violations_have(model->violations, INVARIANT_LAYOUT);
    vector_each (edit, &edits) {
        holds = holds && finish_edit(*edit, actor);
        (*edit)->history->edit = NULL;
    }
    if (!holds) return;

    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_BUCKET_STATE) sum_see_state(model, actor, write);
    vector_each (each, &edits) {
        const struct bucket_edit *edit = *each;
        if (edit->deletes || edit->added.count == 0 || edit->history->dropped) continue;
        model->highest_op = max_i64(model->highest_op, vector_last(&edit->added)->key);
        if (!is_injected(actor)) judge_bookkeeping(model, edit->history);
    }
}

/* A dropped bucket keeps its history, as a line that was already on its way is still judged by it.
 * The buckets of a stream that is being cleared begin again from nothing. */
void buckets_see_drop(struct instance_model *model, const struct collection *collection)
{
    bool is_data = collection->kind == COLLECTION_BUCKET_DATA;
    if (!is_data && collection->kind != COLLECTION_BUCKET_STATE) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    map_each (entry, &stream->buckets) {
        struct history *history = entry->value;
        if (!is_data) {
            memset(&history->state, 0, sizeof history->state);
        } else if (history->definition == collection->id) {
            history->dropped = !stream_live_user(stream, BUCKET_IDS, collection->id);
            history->documents.count = 0;
            if (history->dropped) continue;
            history->ops.count = 0;
            history->clear = history->injected_documents = 0;
            map_clear(&history->rows);
        }
    }
}
