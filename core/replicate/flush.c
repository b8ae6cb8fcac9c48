/* Flushing: the steps that take the buffer to storage. */
#include "core/base/number.h"
#include "core/replicate/batch.h"

/* Reconciles the tables that a change has named for the first time. No earlier change to them was
 * skipped, so they need no snapshot. A step has one `apply`, so stop after the first write. */
static enum status resolve_routes(struct writer *writer, bool *wrote)
{
    while (writer->unresolved.count && !*wrote) {
        struct route *route = writer->unresolved.items[0];
        vector_remove(&writer->unresolved, 0, 1);

        *wrote = route_is_uncovered(writer, &writer->configs, route->table);
        struct replication_stream stream;
        enum status status = writer_begin_step(writer, &stream);
        if (status == STATUS_OK) status = route_resolve(writer, route, true);
        if (status != STATUS_OK) return status;
    }
    return STATUS_OK;
}

static enum status store_resume_lsn(struct writer *writer, int64_t lsn)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(writer, &stream);
    if (status != STATUS_OK) return status;

    stream.resume_lsn = max_i64(stream.resume_lsn, lsn);
    writer_remember(writer, &stream);
    struct transaction transaction = transaction_new(&writer->step);
    stream_put(&stream, &writer->step, &transaction);
    return store_apply(writer->context, &transaction);
}

static enum status store_batch(struct writer *writer, int64_t now_ms, int64_t resume_lsn)
{
    struct batch batch;
    enum status status = batch_begin(&batch, writer);
    if (status == STATUS_OK) status = batch_take(&batch);
    if (status != STATUS_OK) return status;

    /* Resume before the first unstored change. Custom checkpoints all go into this transaction. */
    if (writer_has_changes(writer))
        resume_lsn = min_i64(resume_lsn, writer->buffer.items[writer->stored].lsn - 1);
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

    if (writer_buffered(writer))
        status = store_batch(writer, now_ms, resume_lsn);
    else if (resume_lsn > writer->resume_lsn)
        status = store_resume_lsn(writer, resume_lsn);
    *done = status == STATUS_OK && !writer_buffered(writer);
    return status;
}
