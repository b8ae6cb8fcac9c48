#include "core/replicate/batch.h"

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"

/* How many changes have their records read in one call. Affects speed only. */
enum { READ_AHEAD_CHANGES = 500 };
enum { TOMBSTONE_ESTIMATE_BYTES = 50 };

enum status batch_begin(struct batch *batch, struct writer *writer)
{
    struct arena *arena = &writer->step;
    *batch = (struct batch){.writer = writer, .record_sets.arena = arena};
    enum status status = writer_begin_step(writer, &batch->stream);
    if (status != STATUS_OK) return status;

    batch->transaction = transaction_new(arena);
    batch->ops = op_batch_new(writer->context, batch->stream.id, arena);
    status = op_counter_read(writer->context, arena, &batch->counter);
    batch->last_op = batch->counter;
    return status;
}

static struct record_set *records_of(struct batch *batch, const struct target *target)
{
    vector_each (set, &batch->record_sets)
        if ((*set)->target == target) return *set;
    vector_push(&batch->record_sets, record_set_new(target, &batch->writer->step));
    return *vector_last(&batch->record_sets);
}

static bool is_from_snapshot(const struct change *change) { return change->lsn == 0; }

/* A streamed insert overwrites any existing source record without reading it. */
static bool reads_record(const struct change *change)
{
    return change->kind != ENTRY_INSERT || is_from_snapshot(change);
}

static struct bson_item key_before(const struct change *change)
{
    return change->old_key.type == ITEM_MISSING ? change->key : change->old_key;
}

/* Reads the records that the next changes need, and says through `end` how many that covers. */
static enum status read_ahead(struct batch *batch, size_t *end)
{
    struct writer *writer = batch->writer;
    size_t most = min_size(READ_AHEAD_CHANGES, (size_t)writer->context->knobs.transaction_max_ops);
    size_t limit = min_size(writer->buffer.count, writer->stored + most);
    for (*end = writer->stored; *end < limit; ++*end) {
        const struct change *change = &writer->buffer.items[*end];
        if (change->kind == ENTRY_TRUNCATE) break;
        if (!reads_record(change)) continue;
        vector_each (target, &change->route->targets)
            record_request(records_of(batch, target), key_before(change));
    }

    enum status status = STATUS_OK;
    vector_each (set, &batch->record_sets)
        if (status == STATUS_OK) status = records_read(writer->context, *set);
    return status;
}

static bool is_falsy(struct bson_item key)
{
    if (key.type == ITEM_STRING) return key.bytes.size == 0;
    if (key.type == ITEM_DOUBLE) return key.real == 0;
    bool is_whole = item_is_integer(key) || key.type == ITEM_BOOL;
    return is_whole && key.integer == 0;
}

/* Leaves a tombstone for a deleted key. The tombstone uses up an op id that no op gets. */
static void retire_key(struct batch *batch, struct record_set *set, struct record *record)
{
    int64_t spare_id = ++batch->last_op;
    if (fault_on(batch->writer->context, FAULT_SNAPSHOT_RESURRECTS_DELETE))
        record_erase(set, record);
    else
        record_bury(set, record, spare_id);
    batch->writer->may_have_tombstones = true;
    batch->load.record_writes++;
    batch->load.written_bytes += TOMBSTONE_ESTIMATE_BYTES;
}

/* The service loads at most `record_batch_bytes` of source records at a time, and chunks the ops of
 * each load separately. */
static void weigh_record(struct batch *batch, const struct record *record)
{
    int64_t bytes = (int64_t)record->stored.size;
    int64_t limit = batch->writer->context->knobs.record_batch_bytes;
    if (batch->load.changes && batch->load.record_bytes + bytes > limit) {
        op_batch_divide(&batch->ops);
        batch->load = (struct batch_load){0};
    }
    batch->load.record_bytes += bytes;
}

static void take_change(struct batch *batch, const struct target *target,
                        const struct change *change)
{
    const struct context *context = batch->writer->context;
    struct record_set *set = records_of(batch, target);
    struct record *old = reads_record(change) ? record_find(set, key_before(change)) : NULL;
    struct text before = old ? old->document : (struct text){0};

    if (is_from_snapshot(change) && before.data) { /* Streaming already stored a newer version. */
        mark_hit(context, record_is_tombstone(before) ? MARK_SNAPSHOT_MET_TOMBSTONE
                                                      : MARK_SNAPSHOT_MET_STREAMED_ROW);
        return;
    }
    if (old && records_keep_rows(context)) weigh_record(batch, old);
    batch->load.changes++;

    bool key_ends = old && (change->kind == ENTRY_DELETE || change->old_key.type != ITEM_MISSING);
    if (key_ends) batch_remove_row(batch, target, old->key, before);
    if (!old && change->kind == ENTRY_DELETE)
        explain(context, "makes no op for a delete in %.*s: the row was never stored",
                NAME_ARGS(change->route->table));
    bool dropped = fault_on(context, FAULT_FALSY_KEY_DROPPED) && is_falsy(change->key);
    if (change->kind != ENTRY_DELETE && !dropped)
        batch_put_row(batch, set, change, key_ends ? NULL : old);
    if (key_ends) retire_key(batch, set, old);
}

static bool is_full(const struct batch *batch)
{
    const struct knobs *knobs = &batch->writer->context->knobs;
    const struct batch_load *load = &batch->load;
    int64_t writes = max_i64(max_i64(load->ops, load->lookup_entries), load->record_writes);
    return writes >= knobs->transaction_max_ops ||
           load->written_bytes >= knobs->transaction_max_bytes;
}

/* After a restart, no checkpoint may be published below the highest LSN that was flushed. */
static void note_lsn(struct batch *batch, const struct change *change)
{
    if (change->lsn > max_i64(batch->stream.flushed_lsn, 0))
        batch->stream.flushed_lsn = change->lsn;
}

static enum status take_changes(struct batch *batch)
{
    struct writer *writer = batch->writer;
    size_t read_end = writer->stored;
    while (writer_has_changes(writer)) {
        struct change *change = &writer->buffer.items[writer->stored];
        if (change->kind == ENTRY_TRUNCATE) break;
        if (is_full(batch)) {
            mark_hit(writer->context, MARK_FLUSH_SPLIT);
            break;
        }
        if (writer->stored == read_end) {
            enum status status = read_ahead(batch, &read_end);
            if (status != STATUS_OK) return status;
        }
        size_t end = change->end_target ? change->end_target : change->route->targets.count;
        if (change->next_target < end)
            take_change(batch, &change->route->targets.items[change->next_target++], change);
        note_lsn(batch, change);
        if (change->next_target >= end) writer->stored++;
    }
    return STATUS_OK;
}

/* The service truncates with no sort, and so meets the records in the order first stored. */
static enum status list_keys(struct writer *writer, const struct target *target)
{
    struct truncation *truncation = &writer->truncation;
    struct scan scan = {.collection = target->records, .index = INDEX_NATURAL};
    struct documents found = {0};
    enum status status = store_scan(writer->context, &scan, &writer->step, &found);
    truncation->keys = arena_array(&truncation->arena, struct bson_item, found.count + 1);
    vector_each (record, &found)
        if (!record_is_tombstone(*record))
            truncation->keys[truncation->key_count++] =
                item_copy(&truncation->arena, doc_field(*record, TEXT("_id")));
    return status;
}

/* Removes one transaction's worth of live rows. Tombstones stay: a snapshot may need them. */
static enum status truncate_rows(struct batch *batch, const struct target *target)
{
    struct writer *writer = batch->writer;
    struct truncation *truncation = &writer->truncation;
    enum status status = truncation->keys ? STATUS_OK : list_keys(writer, target);
    if (status != STATUS_OK) return status;

    size_t limit = (size_t)writer->context->knobs.truncate_batch_rows;
    size_t count = min_size(limit, truncation->key_count - truncation->next_key);
    const struct bson_item *keys = truncation->keys + truncation->next_key;
    struct record_set *set = records_of(batch, target);
    for (size_t i = 0; i < count; i++) record_request(set, item_copy(&writer->step, keys[i]));
    status = records_read(writer->context, set);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        struct record *record = record_find(set, keys[i]);
        batch_remove_row(batch, target, record->key, record->document);
        record_erase(set, record);
    }

    truncation->next_key += count;
    if (count == limit) return status;
    arena_reset(&truncation->arena);
    *truncation = (struct truncation){truncation->arena, .target = truncation->target + 1};
    return status;
}

static enum status take_truncate(struct batch *batch, const struct change *change)
{
    struct writer *writer = batch->writer;
    const struct route *route = change->route;
    note_lsn(batch, change);
    enum status status = STATUS_OK;
    if (route->targets.count)
        status = truncate_rows(batch, &route->targets.items[writer->truncation.target]);
    if (writer->truncation.target >= route->targets.count) {
        writer->truncation.target = 0;
        writer->stored++;
    }
    return status;
}

enum status batch_take(struct batch *batch)
{
    struct writer *writer = batch->writer;
    if (!writer_has_changes(writer)) return STATUS_OK;
    const struct change *first = &writer->buffer.items[writer->stored];
    if (first->kind != ENTRY_TRUNCATE) return take_changes(batch);
    /* A truncate flushes first, so queued custom checkpoints get a transaction before it. */
    return writer->checkpoints.entries.count ? STATUS_OK : take_truncate(batch, first);
}

static enum status add_checkpoints(struct batch *batch)
{
    struct writer *writer = batch->writer;
    if (!writer->checkpoints.entries.count) return STATUS_OK;
    enum status status =
        custom_queue_prepare(writer->context, &writer->checkpoints, &writer->configs);
    if (status != STATUS_OK) return status;
    custom_queue_put(writer->context, &writer->checkpoints, &writer->configs, ++batch->last_op,
                     &writer->step, &batch->transaction);
    return STATUS_OK;
}

enum status batch_apply(struct batch *batch, int64_t now_ms)
{
    struct writer *writer = batch->writer;
    struct transaction *transaction = &batch->transaction;
    if (writer->unsupported) return writer_refuse_unsupported(writer);
    enum status status = add_checkpoints(batch);
    if (status == STATUS_OK) status = op_batch_finish(&batch->ops, now_ms, transaction);
    vector_each (set, &batch->record_sets)
        if (status == STATUS_OK) status = records_write(writer->context, *set, transaction);
    if (status != STATUS_OK) return status;

    if (batch->last_op > batch->counter || batch->counter == 0)
        op_counter_write(transaction, &writer->step, batch->last_op, now_ms);
    writer_raise_head(writer, &batch->stream, batch->last_op);
    stream_put(&batch->stream, &writer->step, transaction);
    status = store_apply(writer->context, transaction);
    if (status != STATUS_OK) return status;

    writer_remember(writer, &batch->stream);
    custom_queue_clear(&writer->checkpoints);
    if (!writer_has_changes(writer)) writer_empty_buffer(writer);
    return STATUS_OK;
}
