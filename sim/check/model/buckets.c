/* Follows each write of a bucket document or a bucket state, and adds new ops to the history. */
#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/model/growing.h"

typedef VECTOR(struct bucket_edit *) edit_list;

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

    if (!history->edit) {
        struct bucket_edit edit = {.model = model,

                                   .history = history,
                                   .added.arena = model->scratch,
                                   .start = history->documents.count};
        history->edit = arena_copy(model->scratch, &edit, sizeof edit);
        vector_push(edits, history->edit);
    }
    history->edit->is_in_two_collections |= history->definition != collection->id;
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

static void take_write(struct instance_model *model, const struct write *write, edit_list *edits)
{
    struct stored_document document = stored_document_head(write->document);
    struct bucket_edit *edit = edit_of(model, &write->collection, document.bucket, edits);
    if (write->kind != WRITE_INSERT) delete_document(edit, document.key);
    if (write->kind == WRITE_DELETE) return;
    edit_read_ops(edit, &document);
    TELL_CHECKS(model, document_storing, edit, &document);
    vector_push(&edit->added, document);
    size_t at = history_document_at(edit->history, document.key);
    widen(edit, at, at);
}

static int compare_keys(const void *a, const void *b)
{
    return compare_i64(((const struct stored_document *)a)->key,
                       ((const struct stored_document *)b)->key);
}

/* The surviving documents from `start` to `end`, merged with the added ones by key. */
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
            vector_push(&span, (struct past_document){
                                   added->min_op, added->key, added->target, added->count,
                                   added->size, (int64_t)added->array.size, (int32_t)added->bytes,
                                   added->is_object, .has_clear = added->ops[0].op.kind == 'C'});
    }
    return span;
}

static void replace_span(const struct bucket_edit *edit)
{
    const document_span *span = &edit->span;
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
    struct bucket_row *row = history_find_row(edit->history, op, model->key);
    if (!row) {
        char room[SUBKEY_MAX_BYTES];
        struct text subkey = op->op.subkey;
        if (!injected || !subkey.data)
            subkey = stored_op_derive_subkey(op, model->instance->context.hasher, room);
        row = history_add_row(edit->history, buffer_text(model->key), subkey, model->arena);
    }
    row->was_replicated |= !injected;
    return row;
}

static void add_ops(const struct bucket_edit *edit, const struct stored_document *document,
                    bool injected)
{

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
    }
    if (!injected) TELL_CHECKS(edit->model, ops_appending, edit, document, ops);
    history_add(edit->history, ops, document->op_count);
    if (injected && ops[0].id <= stream_checkpoint(edit->history->stream).op)
        edit->history->revisions++;
    edit->history->stream->has_injected_ops |= injected;
}

static void note_rewrite(const struct bucket_edit *edit)
{
    const struct instance_model *model = edit->model;
    struct history *history = edit->history;
    if (history->rewrites.by != model->actor->serial)
        history->rewrites.step_of_another = history->rewrites.step;
    history->rewrites.by = model->actor->serial;
    history->rewrites.step = model->steps;
    history->stream->rewritten_at_op = model->highest_op;
}

/* False if a check has rejected the edit. */
static bool finish_edit(struct bucket_edit *edit)
{
    if (edit->history->dropped) return true; /* `deploy` objects to its collection coming back. */
    edit->start = min_size(edit->start, edit->end);
    vector_sort(&edit->added, compare_keys);
    edit->span = span_after(edit);
    TELL_CHECKS(edit->model, bucket_editing, edit);
    if (edit->is_rejected) return false;
    if (!edit_is_rewrite(edit))
        vector_each (document, &edit->added)
            add_ops(edit, document, is_injected(edit->model->actor));
    if (edit_is_rewrite(edit) || is_injected(edit->model->actor)) note_rewrite(edit);
    replace_span(edit);
    return true;
}

static struct document_totals take_totals(struct doc_reader *fields)
{
    struct document_totals totals = {.count = doc_take_integer(fields, "count")};
    totals.bytes = doc_take_integer(fields, "bytes");
    totals.chunks = doc_take_integer(fields, "chunks");
    return totals;
}

static void read_state_field(struct bucket_state *state, struct text name, struct bson_item item)
{
    struct doc_reader fields = doc_reader(item_bytes(item, ITEM_DOCUMENT));
    if (text_equal(name, TEXT("last_op"))) {
        state->last_op = item_integer(item);
    } else if (text_equal(name, TEXT("bucket_stats")) ||
               text_equal(name, TEXT("estimate_since_compact"))) {
        state->stats = take_totals(&fields);
    } else if (text_equal(name, TEXT("first_uncompacted_write"))) {
        state->first_write_ms = item_integer(item);
    } else if (text_equal(name, TEXT("next_compact_check"))) {
        state->next_check_ms = item_integer(item);
    } else if (text_equal(name, TEXT("compacted_state"))) {
        state->saved_op = doc_take_integer(&fields, "op_id");
        state->saved_sum = doc_take_integer(&fields, "checksum");
        state->saved = take_totals(&fields);
        state->saved_ms = doc_take_integer(&fields, "at");
    } else if (text_equal(name, TEXT("last_full_compact"))) {
        state->full.op = doc_take_integer(&fields, "op_id");
        state->full.count = doc_take_integer(&fields, "count");
        state->full.puts = doc_take_integer(&fields, "puts");
        state->full.ms = doc_take_integer(&fields, "at");
    } else if (text_equal(name, TEXT("compact_lease"))) {
        state->lease_expires_ms = doc_take_integer(&fields, "expires_at");
    }
}

static void take_state(struct instance_model *model, const struct write *write)
{
    struct doc_reader state = doc_reader(write->document);
    struct doc_reader key = doc_reader(item_bytes(doc_take(&state, "_id"), ITEM_DOCUMENT));
    struct bucket_state after = {write->kind != WRITE_DELETE,
                                 .definition = stored_id(doc_take(&key, "d"))};
    struct history *history =
        model_bucket(model, write->collection.stream, doc_take(&key, "b").bytes);
    if (history->ops.count == 0) history->definition = after.definition;
    for (struct doc_cursor field = doc_fields(write->document); after.exists && doc_next(&field);)
        read_state_field(&after, field.name, field.item);
    if (model->actor->activity != ACTIVITY_LOAD)
        TELL_CHECKS(model, bucket_state_changing, model, history, &after);
    history->state = after;
}

void model_edit_buckets(struct instance_model *model, const struct transaction *transaction)
{
    edit_list edits = {.arena = model->scratch};
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_BUCKET_DATA) take_write(model, write, &edits);

    bool holds = !violations_have(model->violations, INVARIANT_LAYOUT);
    vector_each (edit, &edits) {
        holds = holds && finish_edit(*edit);
        (*edit)->history->edit = NULL;
    }
    if (!holds) return;

    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_BUCKET_STATE) take_state(model, write);
    vector_each (each, &edits) {
        const struct bucket_edit *edit = *each;
        if (edit->deletes || edit->added.count == 0 || edit->history->dropped) continue;
        model->highest_op = max_i64(model->highest_op, vector_last(&edit->added)->key);
        if (!is_injected(model->actor)) TELL_CHECKS(model, ops_appended, edit);
    }
}

/* A dropped bucket keeps its history, because a line that was already on its way is judged against
 * that history. If a live config still uses the bucket, its stream is being cleared, and the
 * history starts again empty. */
void model_drop_buckets(struct instance_model *model, const struct collection *collection)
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
            history->revisions++;
            history->clear = history->injected_documents = 0;
            rising_map_free(&history->rows);
        }
    }
}
