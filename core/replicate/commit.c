/* Committing: publishing a checkpoint, erasing tombstones, and activating a config. */
#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/replicate/job.h"

static bool is_blocked(const struct writer *writer, const struct replication_stream *stream,
                       const struct config_entry *entry, int64_t lsn)
{
    if (stream->flushed_lsn > lsn && !fault_on(writer->context, FAULT_CHECKPOINT_BEHIND_FLUSH))
        return true;
    return !entry->snapshot_done || entry->no_checkpoint_before > lsn || entry->lsn > lsn;
}

/* A blocked config may be in the middle of a snapshot, which needs the tombstones. */
static bool may_erase_tombstones(const struct writer *writer,
                                 const struct replication_stream *stream, int64_t lsn)
{
    vector_each (entry, &stream->configs)
        if (state_is_live(entry->state) && is_blocked(writer, stream, entry, lsn)) return false;
    return true;
}

static enum status stop_other_streams(struct writer *writer, struct transaction *transaction,
                                      bool *stopped)
{
    struct replication_streams streams;
    enum status status = streams_load_current(writer->context, &writer->step, &streams);
    if (status != STATUS_OK) return status;
    vector_each (other, &streams) {
        if (other->id == writer->options.stream || !state_is_served(other->state)) continue;
        stream_stop(other);
        stream_put(other, &writer->step, transaction);
        *stopped = true;
    }
    return STATUS_OK;
}

static enum status activate(struct writer *writer, struct replication_stream *stream,
                            struct transaction *transaction, bool *stopped)
{
    struct config_entry *processing = stream_entry_in(stream, STATE_PROCESSING);
    if (!processing) return STATUS_OK;

    vector_each (entry, &stream->configs) {
        if (!state_is_served(entry->state)) continue;
        entry->state = STATE_STOP;
        *stopped = true;
    }
    processing->state = STATE_ACTIVE;
    if (stream->state != STATE_PROCESSING) return STATUS_OK;
    stream->state = STATE_ACTIVE;
    return stop_other_streams(writer, transaction, stopped);
}

enum status checkpoint_publish(struct writer *writer, struct replication_stream *stream,
                               int64_t now_ms, int64_t lsn, struct transaction *transaction,
                               struct commit_result *result)
{
    *result = (struct commit_result){.done = true};
    vector_each (entry, &stream->configs) {
        if (!state_is_live(entry->state)) continue;
        if (is_blocked(writer, stream, entry, lsn)) {
            result->blocked = true;
            explain(writer->context, "gives the %s config no checkpoint: %s",
                    entry->state == STATE_PROCESSING ? "new" : "active",
                    !entry->snapshot_done               ? "its snapshot is unfinished"
                    : entry->no_checkpoint_before > lsn ? "its snapshot ended at a later position"
                                                        : "a later position is already stored");
        } else {
            entry->checkpoint = max_i64(max_i64(stream->last_persisted_op, entry->checkpoint), 0);
            entry->lsn = lsn;
            result->published = true;
        }
        result->checkpoint = max_i64(result->checkpoint, entry->checkpoint);
    }
    stream->resume_lsn = max_i64(stream->resume_lsn, lsn);
    stream->keepalive_ms = now_ms;
    if (result->published) stream->checkpoint_ms = now_ms;

    enum status status = STATUS_OK;
    if (!result->blocked) status = activate(writer, stream, transaction, &result->configs_changed);
    stream_put(stream, &writer->step, transaction);
    return status;
}

/* Adds up to one transaction's worth of tombstone deletes. */
static enum status erase_tombstones(struct writer *writer, struct transaction *transaction,
                                    bool *more)
{
    struct source_tables tables;
    enum status status = source_tables_with_tombstones(writer->context, writer->options.stream,
                                                       &writer->step, &tables);
    if (status != STATUS_OK) return status;

    size_t allowance = (size_t)writer->context->knobs.transaction_max_ops;
    vector_each (table, &tables) {
        if (!table->latest_pending_delete) continue;
        struct scan scan = {.collection = source_table_records(table),
                            .index = INDEX_PENDING_DELETE,
                            .max_count = allowance + 1};
        struct documents found;
        status = store_scan(writer->context, &scan, &writer->step, &found);
        if (status != STATUS_OK) return status;

        for (size_t i = 0; i < min_size(found.count, allowance); i++)
            transaction_add(transaction, WRITE_DELETE, &scan.collection, found.items[i]);
        *more = found.count > allowance;
        if (*more) return STATUS_OK;
        allowance -= found.count;
        table->latest_pending_delete = 0;
        source_table_put(table, &writer->step, transaction);
    }
    writer->may_have_tombstones = false;
    return STATUS_OK;
}

static enum status publish_step(struct writer *writer, int64_t now_ms, int64_t lsn,
                                struct commit_result *result)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(writer, &stream);
    if (status != STATUS_OK) return status;

    struct transaction transaction = transaction_new(&writer->step);
    bool more_tombstones = false;
    if (writer->may_have_tombstones && may_erase_tombstones(writer, &stream, lsn))
        status = erase_tombstones(writer, &transaction, &more_tombstones);
    if (status != STATUS_OK) return status;
    if (more_tombstones) return store_apply(writer->context, &transaction);

    struct commit_result outcome = {0};
    status = writer_flush_once(writer, &stream, now_ms, &transaction);
    if (status == STATUS_OK)
        status = checkpoint_publish(writer, &stream, now_ms, lsn, &transaction, &outcome);
    if (status == STATUS_OK)
        status = managed_checkpoints_pass(writer->context, lsn, &writer->step, &transaction);
    if (status == STATUS_OK) status = store_apply(writer->context, &transaction);
    if (status != STATUS_OK) return status;

    writer_remember(writer, &stream);
    if (outcome.blocked && !writer->needs_snapshot) mark_hit(writer->context, MARK_COMMIT_GATED);
    if (outcome.blocked && outcome.published) mark_hit(writer->context, MARK_COMMIT_DURING_DEPLOY);
    *result = outcome;
    return STATUS_OK;
}

enum status writer_commit_step(struct writer *writer, int64_t now_ms, int64_t lsn,
                               struct commit_result *result)
{
    REQUIRE(writer->start == STARTED);
    *result = (struct commit_result){0};
    if (!writer_buffered(writer) && !writer->unresolved.count)
        return publish_step(writer, now_ms, lsn, result);

    bool flushed = false;
    return writer_flush_step(writer, now_ms, lsn, &flushed);
}
