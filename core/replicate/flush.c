/* Flushing: the steps that take the buffer to storage. */
#include "core/base/number.h"
#include "core/replicate/batch.h"

void writer_raise_head(struct writer *writer, struct replication_stream *stream, int64_t counter)
{
    writer->has_flushed = true;
    if (counter > 0) stream->last_persisted_op = max_i64(stream->last_persisted_op, counter);
}

enum status writer_flush_once(struct writer *writer, struct replication_stream *stream,
                              int64_t now_ms, struct transaction *transaction)
{
    if (writer->has_flushed) return STATUS_OK;
    int64_t counter = 0;
    enum status status = op_counter_read(writer->context, &writer->step, &counter);
    if (counter == 0) op_counter_write(transaction, &writer->step, 0, now_ms);
    writer_raise_head(writer, stream, counter);
    return status;
}

/* Reconciles the tables that a change has named for the first time. A step has one `apply`, so stop
 * after the first write. */
static enum status resolve_routes(struct writer *writer, bool *wrote)
{
    while (writer->unresolved.count && !*wrote) {
        struct route *route = writer->unresolved.items[0];
        vector_remove(&writer->unresolved, 0, 1);

        *wrote = route_is_uncovered(writer, &writer->configs, route->table);
        struct replication_stream stream;
        enum status status = writer_begin_step(writer, &stream);
        bool is_empty = writer->options.knows_all_tables;
        if (status == STATUS_OK)
            status = route_resolve(writer, route, is_empty ? TABLE_KNOWN_EMPTY : TABLE_MET_IN_LOG);
        if (status != STATUS_OK) return status;
        writer->needs_snapshot |= *wrote && !is_empty;
    }
    return STATUS_OK;
}

enum status writer_resolve_step(struct writer *writer)
{
    bool wrote = false;
    return resolve_routes(writer, &wrote);
}

static enum status store_resume_lsn(struct writer *writer, int64_t now_ms, int64_t lsn)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(writer, &stream);
    struct transaction transaction = transaction_new(&writer->step);
    if (status == STATUS_OK) status = writer_flush_once(writer, &stream, now_ms, &transaction);
    if (status != STATUS_OK) return status;

    stream.resume_lsn = max_i64(stream.resume_lsn, lsn);
    writer_remember(writer, &stream);
    stream_put(&stream, &writer->step, &transaction);
    return store_apply(writer->context, &transaction);
}

static enum status store_batch(struct writer *writer, int64_t now_ms, int64_t resume_lsn)
{
    struct batch batch;
    enum status status = batch_begin(&batch, writer);
    if (status == STATUS_OK) status = batch_take(&batch);
    if (status != STATUS_OK) return status;

    if (!writer_has_changes(writer) && !writer->overflow.route)
        batch.stream.resume_lsn = max_i64(batch.stream.resume_lsn, resume_lsn);
    return batch_apply(&batch, now_ms);
}

enum status writer_flush_step(struct writer *writer, int64_t now_ms, int64_t resume_lsn, bool *done)
{
    REQUIRE(writer->start == STARTED);
    *done = false;
    bool wrote = false;
    enum status status = resolve_routes(writer, &wrote);
    if (status != STATUS_OK || wrote) return status;

    bool had_overflow = writer->overflow.route != NULL;
    if (writer_buffered(writer))
        status = store_batch(writer, now_ms, resume_lsn);
    else if (resume_lsn > writer->resume_lsn || !writer->has_flushed)
        status = store_resume_lsn(writer, now_ms, resume_lsn);
    /* An overflow waits for the next flush, unless the resume LSN is to pass it. */
    bool may_wait = had_overflow && resume_lsn == KEEP_RESUME_LSN && !writer->is_full;
    *done = status == STATUS_OK && (may_wait || !writer_buffered(writer));
    return status;
}
