/* The replication job of one replication stream, for the configs that were live when it opened: it
 * turns source changes into ops, and publishes checkpoints.
 *
 * A step makes at most one `apply`. After any status but STATUS_OK, close the writer: what it had
 * not stored is read again from the resume LSN by the next one. STATUS_CONFLICT says that the
 * set of live configs is no longer the writer's, and that the step wrote nothing. */
#ifndef CORE_REPLICATE_WRITER_H
#define CORE_REPLICATE_WRITER_H

#include "core/base/observer.h"
#include "core/replicate/source.h"

struct writer;
struct custom_checkpoint;
struct replication_stream;

struct writer_options {
    struct source *source;
    int64_t stream;
    /* The event that the reference handler turns into custom checkpoints. It is read at each
     * change, so the mode may change under a writer. Null, or no value, is managed mode. */
    const struct text *checkpoint_event;
    /* A stream that has never run starts at LSN 0, and needs no snapshot. Otherwise it starts
     * at the source's head. */
    bool from_beginning;
    /* A table that is first met in the log is taken to have been there, empty, when the stream
     * began. Otherwise it holds its configs back until it has had a snapshot. */
    bool knows_all_tables;
};

/* Reads storage and writes nothing. `*opened` is null unless this succeeds. */
enum status writer_open(struct context *context, const struct writer_options *options,
                        struct writer **opened);
void writer_close(struct writer *writer); /* May be null. */

/* Whether the stream's live configs are still those that the writer opened with. */
bool writer_has_configs_of(const struct writer *writer, const struct replication_stream *stream);
/* Whether the stream has yet to be given its first LSN. */
bool writer_is_new(const struct writer *writer);

/* Starts a run: stores a new stream's first LSN and, if a snapshot is unfinished, reconciles
 * the source tables. Repeat it until `done`, before any call below. */
enum status writer_start_step(struct writer *writer, int64_t now_ms, bool *done);

/* These three report storage as of the writer's latest step. Reading resumes after the resume LSN
 * under every commit policy, because each commit stores its LSN even when it is blocked. */
int64_t writer_resume_lsn(const struct writer *writer);
bool writer_needs_snapshot(const struct writer *writer);
bool writer_is_deploying(const struct writer *writer); /* One of its configs is PROCESSING. */

/* Fires a change's events and buffers it, without touching storage. True if the buffer must now
 * be flushed. Changes come in log order, and may come between the steps of a flush or commit. */
bool writer_save(struct writer *writer, const struct source_entry *change);
/* Copies the checkpoint. Its event id is checked only by the flush, which may then be refused. */
void writer_queue_checkpoint(struct writer *writer, const struct custom_checkpoint *checkpoint);
/* How many changes and custom checkpoints are waiting to be flushed. */
size_t writer_buffered(const struct writer *writer);
/* What the next flush will store. A row counts once for each of its source tables. */
struct flush_load writer_load(const struct writer *writer);

/* True if the table must be reconciled before a change to it can be stored. Each step reconciles
 * such tables until one needs a write. A flush takes those steps itself if they are still due. */
bool writer_meet(struct writer *writer, struct text table);
enum status writer_resolve_step(struct writer *writer);

#define KEEP_RESUME_LSN INT64_C(-1)

/* Stores one transaction's worth of the buffer. Every change up to `resume_lsn` must have been
 * saved. The stored resume LSN rises to it with the transaction that empties the buffer. */
enum status writer_flush_step(struct writer *writer, int64_t now_ms, int64_t resume_lsn,
                              bool *done);

struct commit_result {
    bool done;            /* The other fields are set only when this is true. */
    bool published;       /* Some config got the checkpoint. */
    bool blocked;         /* Some config did not. */
    bool configs_changed; /* An activation stopped a config: open new writers. */
    int64_t checkpoint;   /* The newest that a config of this job has; 0 if none has one. */
};

/* Flushes, in steps of their own; then publishes at `lsn`, erases tombstones and activates.
 * Every change up to `lsn` must have been saved. Nothing is published while storage holds a
 * later change, as it can after a restart. */
enum status writer_commit_step(struct writer *writer, int64_t now_ms, int64_t lsn,
                               struct commit_result *result);

#endif
