/* `limit`, for the writer: a flush comes with the change that fills the buffer, and a transaction
 * ends with the change that fills it, neither sooner nor later.
 *
 * A stream's `flushed_lsn` shows which changes a transaction has taken. After a restart it is ahead
 * of the changes that are read again, so those flushes are not judged. Nor is a flush that has a
 * truncate, a change that goes to several source tables, or over MOST_POSITIONS log entries. */
#include <inttypes.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/check/check.h"
#include "sim/check/invariants/limit.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_LIMIT, __VA_ARGS__)

enum { MOST_POSITIONS = 64 };

/* One run of a stream's replication job. The buffer holds the changes in (emptied, saved], and
 * those up to `stored` have been written. */
struct buffering {
    bool is_known;
    int64_t emptied, stored, saved;
    int64_t knob_changes; /* When the buffer took its first change. */
    int64_t ended_early;  /* The last change of a flush that only the end of a batch can excuse. */
};

/* What the present step has done. */
struct flush_step {
    int64_t op_counter; /* Before it. */
    int64_t records_read;
    struct flush_load emptied; /* Zero unless it has emptied a buffer whose changes are known. */
};

typedef VECTOR(struct source_entry) change_list;

static struct buffering *buffering_of(struct instance_model *model, struct stream_model *stream)
{
    static const struct state_type type = {.size = sizeof(struct buffering)};
    return state_of(model, &stream->states, &type);
}

static struct flush_step *step_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct flush_step)};
    return state_of(model, &model->states, &type);
}

static int count_targets(const struct stream_model *stream, struct text name)
{
    int count = 0;
    for (const struct table_model *table = map_get(&stream->newest_tables, name); table;
         table = table->older)
        count += table_keeps_live_rows(table);
    return count;
}

/* False if the buffer is of a kind that is not judged. */
static bool list_buffer(struct instance_model *model, const struct stream_model *stream,
                        const struct buffering *buffering, change_list *changes)
{
    if (buffering->saved - buffering->emptied > MOST_POSITIONS) return false;
    for (int64_t lsn = buffering->emptied + 1; lsn <= buffering->saved; lsn++) {
        struct source_entry entry = source_db_entry(model->source->source, lsn);
        int targets = entry_is_marker(&entry) ? 0 : count_targets(stream, entry.table);
        if (targets == 0) continue;
        if (targets > 1 || entry.kind == ENTRY_TRUNCATE) return false;
        vector_push(changes, entry);
    }
    return true;
}

/* The service estimates the old row and the new one. An absent row costs OVERHEAD, and the old row
 * is always absent. */
static int64_t buffered_bytes(const struct source_entry *change)
{
    enum { OVERHEAD = 12, NULL_BYTES = 4, NUMBER_BYTES = 8 };
    if (change->kind == ENTRY_DELETE) return 2 * (int64_t)OVERHEAD;
    size_t bytes = OVERHEAD;
    for (struct doc_cursor column = doc_fields(change->row); doc_next(&column);) {
        struct bson_item value = column.item;
        bytes += OVERHEAD + utf16_length(column.name);
        bytes += value.type == ITEM_NULL     ? NULL_BYTES
                 : value.type == ITEM_STRING ? utf16_length(value.bytes)
                 : value.type == ITEM_BINARY ? value.bytes.size
                                             : NUMBER_BYTES;
    }
    return (int64_t)bytes;
}

static bool fills_buffer(const struct knobs *knobs, int64_t rows, int64_t bytes)
{
    return rows >= knobs->flush_max_rows || bytes > knobs->flush_max_bytes;
}

static void judge_buffer(struct instance_model *model, struct buffering *buffering,
                         const change_list *changes)
{
    const struct knobs *knobs = model_knobs(model);
    bool has_same_knobs = buffering->knob_changes == model->knob_changes;
    struct flush_load load = {.flushes = 1};
    vector_each (change, changes) {
        if (has_same_knobs && load.rows && fills_buffer(knobs, load.rows, load.bytes))
            BROKEN(model,
                   "the change at position %" PRId64 " joined a full buffer, of %" PRId64
                   " changes and %" PRId64 " bytes",
                   change->lsn, load.rows, load.bytes);
        load.rows++;
        load.bytes += buffered_bytes(change);
    }
    if (has_same_knobs && !fills_buffer(knobs, load.rows, load.bytes))
        buffering->ended_early = vector_last(changes)->lsn;
    step_of(model)->emptied = load;
}

/* The tallies of one transaction. */
struct tally {
    int64_t ops, lookup_entries, record_writes, bytes;
};

static bool changes_key(const struct source_entry *change)
{
    return change->kind == ENTRY_UPDATE && change->old_key.type != ITEM_MISSING &&
           !item_equal(change->old_key, change->key);
}

static bool leaves_tombstone(const struct source_entry *change)
{
    return change->kind == ENTRY_DELETE || changes_key(change);
}

static void tally_records(const struct knobs *knobs, const struct source_entry *change,
                          struct tally *tally)
{
    enum { RECORD_BYTES = 100, TOMBSTONE_BYTES = 50 };
    bool writes_row = change->kind != ENTRY_DELETE, keeps_row = knobs->source != SOURCE_MONGODB;
    tally->record_writes += writes_row + leaves_tombstone(change);
    if (writes_row) tally->bytes += RECORD_BYTES + (keeps_row ? (int64_t)change->row.size : 0);
    if (leaves_tombstone(change)) tally->bytes += TOMBSTONE_BYTES;
}

static bool is_key_of(const struct source_entry *change, struct bson_item key)
{
    return change && (item_equal(key, change->key) || item_equal(key, change->old_key));
}

/* Counts the transaction's ops and lookup entries, but none with the source key of `excluded`,
 * which may be null. */
static void tally_outputs(struct instance_model *model, const struct transaction *transaction,
                          const struct source_entry *excluded, struct tally *tally)
{
    enum { OUTPUT_BYTES = 200 };
    vector_each (write, &transaction->writes) {
        if (write->collection.kind == COLLECTION_PARAMETER_INDEX)
            tally->lookup_entries += !is_key_of(excluded, doc_get(write->document, "key.k"));
        if (write->collection.kind != COLLECTION_BUCKET_DATA) continue;
        struct stored_document document = stored_document_read(write->document, model->scratch);
        for (const struct stored_op *op = document.ops; op < document.ops + document.op_count;
             op++) {
            if (is_key_of(excluded, op->source_key)) continue;
            tally->ops++;
            tally->bytes += (int64_t)utf16_length(op->op.data);
        }
    }
    tally->bytes += OUTPUT_BYTES * (tally->ops + tally->lookup_entries);
}

/* Whether the transaction was full after the first `count` of its changes. */
static bool was_full(struct instance_model *model, const struct transaction *transaction,
                     const change_list *taken, size_t count)
{
    const struct knobs *knobs = model_knobs(model);
    struct tally tally = {0};
    tally_outputs(model, transaction, count < taken->count ? &taken->items[count] : NULL, &tally);
    for (size_t i = 0; i < count; i++) tally_records(knobs, &taken->items[i], &tally);
    return max_i64(max_i64(tally.ops, tally.lookup_entries), tally.record_writes) >=
               knobs->transaction_max_ops ||
           tally.bytes >= knobs->transaction_max_bytes;
}

/* Gives the op ids that the transaction's documents take. Custom checkpoints share one. */
static int64_t count_ids(const struct transaction *transaction)
{
    int64_t ids = 0;
    bool has_checkpoints = false;
    vector_each (write, &transaction->writes) {
        enum collection_kind kind = write->collection.kind;
        ids += kind == COLLECTION_BUCKET_DATA ? doc_integer(write->document, "count")
                                              : kind == COLLECTION_PARAMETER_INDEX;
        has_checkpoints |=
            kind == COLLECTION_CUSTOM_CHECKPOINTS || kind == COLLECTION_LEGACY_CHECKPOINTS;
    }
    return ids + has_checkpoints;
}

static bool begins_with_put(const struct write *write)
{
    return text_is(doc_get(write->document, "ops.0.op").bytes, "PUT");
}

/* From edition 3, the PUTs of a change take their op ids in the order of the definitions' ids. And
 * a change has one entry for each lookup. */
static void judge_order(struct instance_model *model, const struct transaction *transaction)
{
    vector_each (later, &transaction->writes) {
        enum collection_kind kind = later->collection.kind;
        if (kind != COLLECTION_BUCKET_DATA && kind != COLLECTION_PARAMETER_INDEX) continue;
        /* Comparing each write with the one before it is enough to show a wrong order. */
        if (later == transaction->writes.items || later[-1].collection.kind != kind) continue;
        const struct write *earlier = later - 1;
        if (kind == COLLECTION_PARAMETER_INDEX) {
            if (earlier->collection.id == later->collection.id &&
                item_equal(doc_get(earlier->document, "lookup"),
                           doc_get(later->document, "lookup")))
                violation_add(model->violations, INVARIANT_REUSE,
                              "one change wrote two entries for one lookup");
        } else if (earlier->collection.id > later->collection.id && begins_with_put(earlier) &&
                   begins_with_put(later) &&
                   doc_integer(earlier->document, "min_op") <
                       doc_integer(later->document, "min_op")) {
            violation_add(model->violations, INVARIANT_LAYOUT,
                          "the PUTs of one change are not in the order of their definitions' ids");
        }
    }
}

static bool stores_row(const struct transaction *transaction, struct bson_item key)
{
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_SOURCE_RECORDS &&
            item_equal(doc_field(write->document, TEXT("_id")), key) &&
            !doc_field(write->document, TEXT("pending_delete")).type)
            return true;
    return false;
}

static void judge_transaction(struct instance_model *model, const struct transaction *transaction,
                              const change_list *taken, bool leaves_changes)
{
    const struct knobs *knobs = model_knobs(model);
    int64_t last = vector_last(taken)->lsn, ids = count_ids(transaction);
    vector_each (change, taken) ids += leaves_tombstone(change);
    int64_t used = model->op_counter - step_of(model)->op_counter;
    if (used != ids)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "the changes up to position %" PRId64 " need %" PRId64
                      " op ids, but took %" PRId64,
                      last, ids, used);

    /* The tallies start again with each record_batch_bytes of rows that are looked up. */
    if (!writer_is_undivided(model)) return;
    bool may_be_full =
        taken->count > 1 && (ids + (int64_t)taken->count > knobs->transaction_max_ops ||
                             knobs->transaction_max_bytes < 1 << 20);
    if (!may_be_full && !leaves_changes) return;
    /* If a row has been lost, that is for `state` to say. */
    vector_each (change, taken)
        if (change->kind != ENTRY_DELETE && !stores_row(transaction, change->key)) return;
    if (leaves_changes && !was_full(model, transaction, taken, taken->count))
        BROKEN(model, "a transaction ended at position %" PRId64 ", although it was not full",
               last);
    if (may_be_full && was_full(model, transaction, taken, taken->count - 1))
        BROKEN(model, "a transaction that was full took the change at position %" PRId64, last);
}

static void judge_flush(struct instance_model *model, const struct transaction *transaction,
                        const struct stream_model *stream, struct buffering *buffering)
{
    change_list changes = {.arena = model->scratch}, taken = changes;
    buffering->is_known = list_buffer(model, stream, buffering, &changes);
    if (!buffering->is_known) return;
    int64_t may_read = 0;
    vector_each (change, &changes) {
        if (change->lsn <= buffering->stored) continue;
        if (change->lsn <= stream->flushed_lsn) vector_push(&taken, *change);
        may_read += change->kind != ENTRY_INSERT;
    }
    if (taken.count == 0) return;
    if (step_of(model)->records_read > may_read)
        violation_add(model->violations, INVARIANT_REUSE,
                      "a flush read %" PRId64 " source records for %" PRId64 " updates and deletes",
                      step_of(model)->records_read, may_read);
    bool leaves_changes = vector_last(&changes)->lsn > stream->flushed_lsn;
    judge_transaction(model, transaction, &taken, leaves_changes);
    const struct config *config = (*vector_last(&stream->configs))->parsed;
    if (taken.count == 1 && !changes_key(taken.items) && config && config->edition >= 3)
        judge_order(model, transaction);
    buffering->stored = stream->flushed_lsn;
    if (leaves_changes) return;
    judge_buffer(model, buffering, &changes);
    buffering->emptied = buffering->stored = buffering->saved;
}

static void start_empty(const struct stream_model *stream, struct buffering *buffering)
{
    int64_t lsn = max_i64(stream->resume_lsn, 0);
    *buffering = (struct buffering){stream->flushed_lsn <= lsn && !stream->loaded, .emptied = lsn,
                                    .stored = lsn, .saved = lsn};
}

static void see_apply(struct instance_model *model, const struct run_event *event)
{
    const struct transaction *transaction = event->transaction;
    for (size_t i = 0;
         i < transaction->writes.count && model->actor->activity == ACTIVITY_REPLICATE; i++) {
        const struct write *write = &transaction->writes.items[i];
        if (write->collection.kind != COLLECTION_SYNC_RULES) continue;
        struct stream_model *stream = model_stream(model, doc_integer(write->document, "_id"));
        struct buffering *buffering = buffering_of(model, stream);
        if (buffering->is_known && stream->flushed_lsn > buffering->stored)
            judge_flush(model, transaction, stream, buffering);
        if (stream->resume_lsn >= buffering->saved) start_empty(stream, buffering);
    }
    *step_of(model) = (struct flush_step){model->op_counter, .emptied = step_of(model)->emptied};
}

static void see_saved(struct instance_model *model, struct stream_model *stream, int64_t lsn)
{
    struct buffering *buffering = buffering_of(model, stream);
    if (buffering->is_known && buffering->ended_early)
        BROKEN(model, "the flush up to position %" PRId64 " had no full buffer, and ended no batch",
               buffering->ended_early);
    if (buffering->saved == buffering->emptied) buffering->knob_changes = model->knob_changes;
    buffering->saved = lsn;
}

/* An instance that runs by itself pays for a flush by its size. */
static void judge_payment(struct instance_model *model, struct flush_load paid)
{
    struct flush_load owed = step_of(model)->emptied;
    if (owed.flushes && (paid.rows != owed.rows || paid.bytes != owed.bytes))
        violation_add(model->violations, INVARIANT_LAG,
                      "a flush of %" PRId64 " rows and %" PRId64 " bytes was paid for as %" PRId64
                      " and %" PRId64,
                      owed.rows, owed.bytes, paid.rows, paid.bytes);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind == NOTICE_FLUSHED) judge_payment(model, notice->flushed);
    if (notice->kind != NOTICE_CHANGE_SAVED && notice->kind != NOTICE_JOB_STARTED) return;
    struct stream_model *stream = model_stream(model, notice->job.stream);
    if (notice->kind == NOTICE_CHANGE_SAVED)
        see_saved(model, stream, notice->job.lsn);
    else
        start_empty(stream, buffering_of(model, stream));
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    if (!event->read->scan && event->read->collection->kind == COLLECTION_SOURCE_RECORDS)
        step_of(model)->records_read += (int64_t)event->read->found.count;
}

static void begin_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model_is_writing(model))
        *step_of(model) = (struct flush_step){.op_counter = model->op_counter};
}

const struct check limit_flushes_check = {
    .name = "limit of flushes",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES | EVIDENCE_COSTS,
    .on = {[EVENT_STEP_BEGIN] = begin_step,
           [EVENT_READ] = see_read,
           [EVENT_APPLY] = see_apply,
           [EVENT_NOTICE] = see_notice},
};
