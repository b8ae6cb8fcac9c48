/* `limit`, for storage: each size limit closes a document, a batch or a transaction, and a document
 * is not closed before it is full. */
#include <inttypes.h>

#include "core/base/utf8.h"
#include "sim/check/check.h"
#include "sim/check/model/totals.h"

static void exceeded(const struct bucket_edit *edit, int64_t focus, const char *what,
                     int64_t amount, const char *knob, int64_t limit)
{
    if (amount <= limit) return;
    violation_add(edit->model->violations, INVARIANT_LIMIT, "%s %" PRId64 ", but %s is %" PRId64,
                  what, amount, knob, limit);
    edit_show(edit, focus);
}

/* An op's weight in the rule that cuts a run of ops into documents. */
static int64_t weight_of(const struct bucket_edit *edit, const struct stored_op *op)
{
    enum { BUCKET_KEY_BYTES = 78 };
    if (model_is_rechunk(edit->model)) return (int64_t)utf16_length(op->op.data);
    int64_t weight = BUCKET_KEY_BYTES + (int64_t)(edit->history->name.size + op->bytes);
    for (int64_t id = edit->history->definition; id > 0; id /= 16) weight++;
    return weight;
}

/* The documents of one transaction are cut from one run of ops, so each but the last is full. */
static void judge_cuts(const struct bucket_edit *edit)
{
    for (size_t i = 1; i < edit->added.count; i++) {
        const struct stored_document *closed = &edit->added.items[i - 1], *next = closed + 1;
        int64_t weight = weight_of(edit, &next->ops[0]);
        for (size_t k = 0; k < closed->op_count; k++) weight += weight_of(edit, &closed->ops[k]);
        if (closed->ops[0].op.kind == 'C' || weight > model_knobs(edit->model)->chunk_bytes ||
            !surely_fits(edit->model, edit->history, closed->count + 1,
                         (int64_t)(closed->ops_bytes + next->ops[0].bytes)))
            continue;
        violation_add(edit->model->violations, INVARIANT_LIMIT,
                      "document %" PRId64
                      " was closed, although chunk_bytes has room for op %" PRId64,
                      closed->key, next->min_op);
        edit_show(edit, closed->key);
        return;
    }
}

/* The documents that the edit deletes, and that end within this range of op ids. */
static struct document_totals inputs_within(const struct bucket_edit *edit, int64_t first,
                                            int64_t last)
{
    struct document_totals inputs = {0};
    const struct history *history = edit->history;
    for (size_t i = history_document_at(history, first);
         i < edit->end && history->documents.items[i].last <= last; i++) {
        inputs.chunks += history->documents.items[i].deleted;
        inputs.bytes += history->documents.items[i].size;
    }
    return inputs;
}

/* A chunk-merge goes by the sizes that were stored, and a full compaction by the new size. */
static void judge_output(const struct bucket_edit *edit, const struct stored_document *document)
{
    const struct knobs *knobs = model_knobs(edit->model);
    struct document_totals inputs = inputs_within(edit, document->min_op, document->key);
    int64_t weight = document->size;
    if (document->op_count == 1) return;
    if (!model_is_rechunk(edit->model)) {
        if (inputs.chunks < 2) return;
        if (inputs.bytes < weight) weight = inputs.bytes;
    }
    exceeded(edit, document->key, "compaction made a document that weighs", weight, "chunk_bytes",
             knobs->chunk_bytes);
    exceeded(edit, document->key, "compaction made a document with a BSON size above",
             (int64_t)document->ops_bytes, "document_max_bytes", knobs->document_max_bytes);
}

static void judge_rewrite(const struct bucket_edit *edit)
{
    const struct knobs *knobs = model_knobs(edit->model);
    const struct stored_document *first = &edit->added.items[0];
    int64_t inputs = inputs_within(edit, first->min_op, INT64_MAX).chunks;
    bool makes_clear = first->ops[0].op.kind == 'C' && edit->end - edit->start > 0 &&
                       edit->history->documents.items[edit->start].first < first->min_op;
    vector_each (document, &edit->added) judge_output(edit, document);
    if (model_is_rechunk(edit->model)) {
        judge_cuts(edit);
        if (first->ops[0].op.kind != 'C')
            exceeded(edit, first->key, "the documents of one batch number", inputs,
                     "compact_batch_docs", knobs->compact_batch_docs);
    } else if (makes_clear) {
        exceeded(edit, first->key, "the documents folded into a CLEAR at once number",
                 (int64_t)(edit->end - edit->start), "clear_batch_docs", knobs->clear_batch_docs);
    }
}

/* The writer starts new documents whenever it has looked up record_batch_bytes of source records.
 * It cannot have, as long as the whole instance has written less than that. */
static bool is_undivided(const struct instance_model *model)
{
    return model->instance->written_bytes <= model_knobs(model)->record_batch_bytes;
}

static void judge_edit(struct bucket_edit *edit)
{
    const struct instance_model *model = edit->model;
    if (edit->is_rejected || edit->added.count == 0) return;
    if (compaction_is_alone(model, edit->history)) judge_rewrite(edit);
    if (!model_is_writing(model) || edit->deletes) return;
    if (is_undivided(model)) judge_cuts(edit);
    vector_each (document, &edit->added)
        if (document->op_count > 1)
            exceeded(edit, document->key, "the writer made a document with a BSON size above",
                     (int64_t)document->ops_bytes, "document_max_bytes",
                     model_knobs(model)->document_max_bytes);
}

static void broken(struct instance_model *model, const char *what, int64_t amount, const char *knob,
                   int64_t limit)
{
    if (amount > limit)
        violation_add(model->violations, INVARIANT_LIMIT, "%s %" PRId64 ", but %s is %" PRId64,
                      what, amount, knob, limit);
}

/* A transaction ends after the change that brings it to the limit. That change may have written a
 * record for its old and its new key in each source table, so each table is counted by itself. */
static void judge_transaction(struct instance_model *model, const struct transaction *transaction)
{
    const struct knobs *knobs = model_knobs(model);
    const struct collection *table = NULL;
    int64_t live = 0, deleted = 0;
    bool removes_rows = false;
    vector_each (write, &transaction->writes) {
        removes_rows |= write->collection.kind == COLLECTION_BUCKET_DATA;
        if (write->collection.kind != COLLECTION_SOURCE_RECORDS) continue;
        if (!table) table = &write->collection;
        deleted += write->kind == WRITE_DELETE;
        live += write->kind != WRITE_DELETE && collection_equal(table, &write->collection);
    }
    if (is_undivided(model) && live - 1 > knobs->transaction_max_ops)
        broken(model, "the source records of one table in a transaction number", live,
               "transaction_max_ops", knobs->transaction_max_ops);
    if (removes_rows && live == 0)
        broken(model, "the rows that a truncate removed at once number", deleted,
               "truncate_batch_rows", knobs->truncate_batch_rows);
}

/* Profile rechunk counts ops. Profile current counts the documents that they lie in. */
static void judge_read(struct instance_model *model, const struct observed_read *read)
{
    int64_t taken = 0;
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0) continue;
        const struct history *history = model_bucket(model, read->stream, part->bucket);
        size_t documents = 1 + history_document_at(history, part->ops[part->op_count - 1].id) -
                           history_document_at(history, part->ops[0].id);
        taken += (int64_t)(model_is_rechunk(model) ? part->op_count : documents);
    }
    broken(model,
           model_is_rechunk(model) ? "the ops of a read call number"
                                   : "the documents of a read call number",
           taken, "read_limit", model_knobs(model)->read_limit);
}

static void see_event(struct instance_model *model, const struct run_event *event)
{
    if (event->kind == EVENT_APPLY && model_is_writing(model))
        judge_transaction(model, event->transaction);
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_READ_CALL)
        judge_read(model, &event->notice->read);
}

const struct check limit_check = {
    .name = "limit",
    .promise = "Each limit holds back what is past it, and nothing else.",
    .needs = EVIDENCE_TRANSACTIONS,
    .event = see_event,
    .bucket_editing = judge_edit,
};
