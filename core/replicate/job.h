/* The inside of a writer, shared by the files that make it up. */
#ifndef CORE_REPLICATE_JOB_H
#define CORE_REPLICATE_JOB_H

#include "core/catalog/custom_checkpoint.h"
#include "core/replicate/route.h"
#include "core/replicate/writer.h"
#include "core/rules/evaluate.h"

/* A change that has been saved and not yet stored. */
struct change {
    struct route *route;
    enum entry_kind kind;
    int64_t lsn; /* 0 for a row of a snapshot. */
    struct bson_item key;
    struct bson_item old_key; /* Missing unless the key changes. */
    struct text row;
    /* The service buffers a copy for each source table, and a flush or a transaction may end
     * between two. These are the route's targets that are still to get the change; an end of 0 is
     * all. */
    size_t next_target, end_target;
};

/* How far the truncate at the head of the buffer has come. */
struct truncation {
    struct arena arena;
    size_t target;          /* Among the route's source tables. */
    struct bson_item *keys; /* Of that source table's live records; null until they are listed. */
    size_t key_count, next_key;
};

typedef VECTOR(const struct source_table *) source_table_list;

struct writer {
    struct context *context;
    struct writer_options options;
    struct arena arena; /* Until the writer closes. */
    struct arena step;  /* Until the next step begins. */

    struct stored_configs configs;
    struct map stored_tables;          /* Name to source_table_list, as they were when it opened. */
    struct map routes;                 /* By table name. */
    VECTOR(struct route *) unresolved; /* Named by a change, and not yet reconciled. */
    struct route *latest_route;

    /* What the stream's document said when it was last read or written. */
    int64_t resume_lsn, checkpoint_lsn;
    bool needs_snapshot, is_deploying;
    bool may_have_tombstones;

    enum { START_STREAM, START_TABLES, STARTED } start;
    VECTOR(struct text) tables_to_reconcile;
    size_t tables_reconciled;
    struct oid
        newest_at_start;       /* Any later source table is of a table first met while streaming. */
    struct oid copied_through; /* No source table up to this id is left for a snapshot to copy. */

    VECTOR(struct change) buffer;
    size_t stored;                 /* How many changes at the head of `buffer` are stored. */
    int64_t load_rows, load_bytes; /* What has been buffered since it was last empty. */
    struct change overflow; /* The copies that came after the buffer was full, if it has a route. */
    bool is_full;
    struct custom_queue checkpoints;

    struct truncation truncation;
    bool has_flushed;

    struct evaluation evaluation;
    const char *unsupported; /* What a row needed and the rules cannot do; else null. */
    struct buffer name, buckets, lookups; /* Scratch for one row. */
    struct map produced;                  /* Scratch for one row. */
};

/* A writer for a snapshot, which needs no list of the source tables: it must not call route_for().
 */
enum status writer_open_bare(struct context *context, const struct writer_options *options,
                             struct writer **opened);

/* Begins a step: frees the last one's memory, and reads the stream's document afresh, as anything
 * may have changed it. STATUS_CONFLICT if its live configs are no longer the writer's. */
enum status writer_begin_step(struct writer *writer, struct replication_stream *stream);
enum status writer_refuse_stale(const struct writer *writer);
/* Caches the stream's fields for writer_resume_lsn() and the like. */
void writer_remember(struct writer *writer, const struct replication_stream *stream);

/* Any flush raises the stream's `last_persisted_op` to the op id counter, which all streams share,
 * even if it stores nothing. */
void writer_raise_head(struct writer *writer, struct replication_stream *stream, int64_t counter);
/* A new writer always flushes, which also creates the counter. Call this before a step adds the
 * stream's document to its transaction. */
enum status writer_flush_once(struct writer *writer, struct replication_stream *stream,
                              int64_t now_ms, struct transaction *transaction);

/* The bytes that a change to this row counts for in the buffer. */
int64_t estimate_change(struct text row);
/* Adds a change whose events have fired. True if the buffer must now be flushed. */
bool writer_buffer(struct writer *writer, const struct change *change);
void writer_empty_buffer(struct writer *writer); /* And then buffers the overflow. */

static inline bool writer_has_changes(const struct writer *writer)
{
    return writer->stored < writer->buffer.count;
}

/* Call after each evaluation. An unsupported SQL function stops the job, so no row is lost. */
static inline void writer_note_evaluation(struct writer *writer)
{
    if (writer->evaluation.unsupported) writer->unsupported = writer->evaluation.failure;
}

enum status writer_refuse_unsupported(const struct writer *writer);

/* Notifies the handlers once for each of these events. */
void events_fire(struct writer *writer, const struct readers *events, const struct change *change);

/* Gives each config that is not blocked a checkpoint at `lsn`, and activates the one that is
 * processing if none is blocked. Adds all that, the stream's document too, to the transaction. */
enum status checkpoint_publish(struct writer *writer, struct replication_stream *stream,
                               int64_t now_ms, int64_t lsn, struct transaction *transaction,
                               struct commit_result *result);

#endif
