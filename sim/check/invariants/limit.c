/* `limit`, for writes: each size limit closes a document, a batch or a transaction, and a document
 * is not closed before it is full. */
#include "sim/check/invariants/limit.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/check/model/totals.h"

bool limit_holds(struct instance_model *model, const char *what, int64_t amount, const char *knob,
                 int64_t limit)
{
    if (amount <= limit) return true;
    violation_add(model->violations, INVARIANT_LIMIT, "%s %" PRId64 ", but %s is %" PRId64, what,
                  amount, knob, limit);
    return false;
}

static void judge_size(const struct bucket_edit *edit, int64_t focus, const char *what,
                       int64_t amount, const char *knob, int64_t limit)
{
    if (!limit_holds(edit->model, what, amount, knob, limit)) edit_show(edit, focus);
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
                         (int64_t)(closed->array.size + next->ops[0].bytes)))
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
    judge_size(edit, document->key, "compaction made a document that weighs", weight, "chunk_bytes",
               knobs->chunk_bytes);
    judge_size(edit, document->key, "compaction made a document with a BSON size above",
               (int64_t)document->array.size, "document_max_bytes", knobs->document_max_bytes);
}

static void judge_rewrite(const struct bucket_edit *edit)
{
    const struct knobs *knobs = model_knobs(edit->model);
    const struct stored_document *first = &edit->added.items[0];
    struct document_totals inputs = inputs_within(edit, first->min_op, INT64_MAX);
    vector_each (document, &edit->added) judge_output(edit, document);
    if (model_is_rechunk(edit->model)) {
        judge_cuts(edit);
        if (first->ops[0].op.kind == 'C') return;
        judge_size(edit, first->key, "the documents of one batch number", inputs.chunks,
                   "compact_batch_docs", knobs->compact_batch_docs);
        if (inputs.chunks > 1 && knobs->compact_batch_bytes)
            judge_size(edit, first->key, "the documents of one batch weigh at least", inputs.bytes,
                       "compact_batch_bytes", knobs->compact_batch_bytes);
    } else if (edit_makes_clear(edit)) {
        judge_size(edit, first->key, "the documents folded into a CLEAR at once number",
                   (int64_t)(edit->end - edit->start), "clear_batch_docs", knobs->clear_batch_docs);
    }
}

bool writer_is_undivided(const struct instance_model *model)
{
    const struct knobs *knobs = model_knobs(model);
    return knobs->source == SOURCE_MONGODB ||
           model->instance->written_bytes <= knobs->record_batch_bytes;
}

static void judge_edit(struct bucket_edit *edit)
{
    const struct instance_model *model = edit->model;
    if (edit->is_rejected || edit->added.count == 0) return;
    if (compaction_is_alone(model, edit->history)) judge_rewrite(edit);
    if (!model_is_writing(model) || edit->deletes) return;
    if (writer_is_undivided(model)) judge_cuts(edit);
    vector_each (document, &edit->added)
        if (document->op_count > 1)
            judge_size(edit, document->key, "the writer made a document with a BSON size above",
                       (int64_t)document->array.size, "document_max_bytes",
                       model_knobs(model)->document_max_bytes);
}

/* A buffer or a page may have been filled before its knob was lowered. */
struct highest_knobs {
    int64_t flush_max_rows, flush_max_bytes, snapshot_chunk_rows;
};

static const struct highest_knobs *highest_knobs(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct highest_knobs)};
    struct highest_knobs *highest = state_of(model, &model->states, &type);
    const struct knobs *knobs = model_knobs(model);
    highest->flush_max_rows = max_i64(highest->flush_max_rows, knobs->flush_max_rows);
    highest->flush_max_bytes = max_i64(highest->flush_max_bytes, knobs->flush_max_bytes);
    highest->snapshot_chunk_rows =
        max_i64(highest->snapshot_chunk_rows, knobs->snapshot_chunk_rows);
    return highest;
}

/* Only the last row may take an estimate past its limit. Whatever a row holds, it adds at least
 * this much to each of the two. */
static void judge_bytes(struct instance_model *model, int64_t rows)
{
    enum { LEAST_BUFFERED_BYTES = 12, LEAST_RECORD_BYTES = 100 };
    const char *what = "before its last row, one transaction has an estimate of at least";
    limit_holds(model, what, (rows - 1) * LEAST_BUFFERED_BYTES, "flush_max_bytes",
                highest_knobs(model)->flush_max_bytes);
    if (writer_is_undivided(model))
        limit_holds(model, what, (rows - 1) * LEAST_RECORD_BYTES, "transaction_max_bytes",
                    model_knobs(model)->transaction_max_bytes);
}

/* What a change has stored for a row: a PUT or a lookup entry with parameters, or else a removal.
 */
struct row_output {
    int64_t id;
    struct bson_item key;
    bool is_lookup, is_removal;
};

typedef VECTOR(struct row_output) row_outputs;

static void list_outputs(const struct write *write, row_outputs *outputs)
{
    if (write->kind == WRITE_DELETE) return;
    struct text stored = write->document;
    if (write->collection.kind == COLLECTION_PARAMETER_INDEX)
        vector_push(outputs,
                    (struct row_output){
                        doc_integer(stored, "_id"), doc_get(stored, "key.k"), true,
                        doc_count(doc_bytes(stored, "bucket_parameters", ITEM_ARRAY)) == 0});
    if (write->collection.kind != COLLECTION_BUCKET_DATA) return;
    struct stored_document document = stored_document_read(stored, outputs->arena);
    for (const struct stored_op *op = document.ops; op < document.ops + document.op_count; op++)
        vector_push(outputs,
                    (struct row_output){op->op.id, op->source_key, false, op->op.kind != 'P'});
}

/* Only the last change may take the ops, or the lookup entries, past transaction_max_ops. Removals
 * are not counted, since a change of key makes them under another key. */
static void judge_outputs(struct instance_model *model, const struct transaction *transaction)
{
    row_outputs outputs = {.arena = model->scratch};
    vector_each (write, &transaction->writes) list_outputs(write, &outputs);
    struct row_output last = {0};
    vector_each (output, &outputs)
        if (output->id > last.id) last = *output;
    int64_t counts[2] = {0};
    vector_each (output, &outputs)
        counts[output->is_lookup] += !output->is_removal && !item_equal(output->key, last.key);
    int64_t limit = model_knobs(model)->transaction_max_ops, most = max_i64(counts[0], counts[1]);
    if (most >= limit)
        violation_add(model->violations, INVARIANT_LIMIT,
                      "a transaction takes another row after %" PRId64
                      " %s, but transaction_max_ops is %" PRId64,
                      most, most == counts[0] ? "ops" : "lookup entries", limit);
}

/* A change stores at most one row in each source table, so one table's rows count the changes. */
static void judge_transaction(struct instance_model *model, const struct transaction *transaction)
{
    const struct collection *table = NULL;
    int64_t rows = 0, deleted = 0;
    int64_t outputs = 0;
    bool has_ops = false;
    vector_each (write, &transaction->writes) {
        has_ops |= write->collection.kind == COLLECTION_BUCKET_DATA;
        outputs += write->collection.kind == COLLECTION_BUCKET_DATA
                       ? doc_integer(write->document, "count")
                       : write->collection.kind == COLLECTION_PARAMETER_INDEX;
        if (write->collection.kind != COLLECTION_SOURCE_RECORDS) continue;
        if (!table) table = &write->collection;
        if (write->kind == WRITE_DELETE)
            deleted++;
        else if (collection_equal(table, &write->collection))
            rows += !item_has_value(stored_pending_delete(write->document));
    }

    const struct knobs *knobs = model_knobs(model);
    const char *what = "the rows of one transaction number";
    if (writer_is_undivided(model))
        limit_holds(model, what, rows, "transaction_max_ops", knobs->transaction_max_ops);
    limit_holds(model, what, rows, "flush_max_rows", highest_knobs(model)->flush_max_rows);
    judge_bytes(model, rows);
    if (outputs > knobs->transaction_max_ops && writer_is_undivided(model))
        judge_outputs(model, transaction);
    if (model->actor->activity == ACTIVITY_SNAPSHOT)
        limit_holds(model, what, rows, "snapshot_chunk_rows",
                    highest_knobs(model)->snapshot_chunk_rows);
    if (has_ops && rows == 0)
        limit_holds(model, "the rows that a truncate removed at once number", deleted,
                    "truncate_batch_rows", knobs->truncate_batch_rows);
}

static void see_step_begin(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model_is_writing(model)) highest_knobs(model);
}

static void see_transaction(struct instance_model *model, const struct run_event *event)
{
    if (model_is_writing(model)) judge_transaction(model, event->transaction);
}

const struct check limit_check = {
    .name = "limit",
    .promise = "Each limit holds back what is past it, and nothing else.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_STEP_BEGIN] = see_step_begin, [EVENT_APPLY] = see_transaction},
    .bucket_editing = judge_edit,
};
