/* One bucket's compaction, as the files that carry it out share it. For this folder only.
 *
 * A step that reads a batch leaves a replacement behind, and the next step applies it. */
#ifndef CORE_BUCKET_COMPACTION_H
#define CORE_BUCKET_COMPACTION_H

#include "core/base/explain.h"
#include "core/base/map.h"
#include "core/bucket/compactor.h"
#include "core/bucket/profile.h"

/* What the newest-first scan has learnt so far. */
struct rows_seen {
    struct map newest_op; /* By row: the id of the row's newest op. */
    struct buffer key;
    int64_t charged_bytes;     /* Counted against `compact_memory_bytes`. */
    int64_t run, last_not_put; /* MOVEs and REMOVEs below the oldest PUT seen; the newest's id. */
    int64_t puts;
};

/* A chunk to be replaced. The write fails if the checksum or count has changed since the read. */
struct input {
    int64_t last, checksum, count;
    bool is_object;
};

/* Documents to delete and to insert in one transaction. */
struct replacement {
    VECTOR(struct input) inputs;
    chunk_list outputs;
    int64_t reserved_paths; /* A CLEAR reserves paths before it knows which outputs are objects. */
};

/* Neighbouring chunks that will become one chunk. They may come from several batches. */
struct merge_group {
    struct arena arena;
    VECTOR(struct input) inputs;
    op_list ops; /* A full compaction's, newest first. Only what chunk_build() needs is kept. */
    size_t op_count;
    int64_t size, bytes; /* As weighed against `chunk_bytes`, and as encoded. */
    int64_t target;
    bool changed;
};

struct compaction {
    struct context *context;
    const struct compaction_kind *kind;
    struct bucket_id bucket;
    int64_t horizon;
    int64_t cursor; /* The key at which the next batch begins; 0 before the first. */
    bool scanned;   /* There is no next batch. */

    struct arena arena; /* Until the bucket is done. */
    struct arena batch; /* Until the replacement has been applied. */
    struct rows_seen seen;
    struct merge_group group;
    struct replacement replacement;

    int64_t compacted_through; /* `compacted_state.op_id` when this compaction began. */
    int64_t checksum;          /* With `totals`: sums of the ops up to the horizon (rechunk). */
    struct bucket_stats totals;
};

/* The totals of a bucket's documents: those that end within the horizon, and the rest. */
struct bucket_totals {
    struct range_sum covered, later;
};

struct compaction_kind {
    const char *name;
    enum status (*read_batch)(struct compaction *compaction); /* Null if it touches no document. */
    /* Brings the state up to date at the end. */
    void (*conclude)(const struct compaction *compaction, const struct bucket_totals *totals,
                     int64_t now_ms, struct bucket_state *state);
};

struct compaction_rules {
    int64_t default_horizon; /* With no checkpoint and no `max_op`. */
    int64_t default_batch_bytes;
    enum byte_measure batch_measure;
    bool is_scheduled; /* Uses `next_compact_check` and a lease; caps the horizon at `last_op`. */
    bool clears_in_batches;
    /* The kind of compaction that the bucket needs, or null. `*reason` says why, if that kind
     * touches no document. */
    const struct compaction_kind *(*choose)(const struct knobs *knobs,
                                            const struct bucket_state *state,
                                            enum compact_mode mode, int64_t horizon, int64_t now_ms,
                                            const char **reason);
};

/* With the fault clear-passes-horizon, the job can fail one of the service's assertions. */
enum status compaction_throw(const struct compaction *compaction, const char *cause);

enum batch_order { OLDEST_FIRST, NEWEST_FIRST };

/* Reads the next batch of documents whose keys lie in (after, through], and sets `scanned` if it
 * is the last. Oldest first, they come without their ops. */
enum status compaction_fetch(struct compaction *compaction, int64_t after, int64_t through,
                             enum batch_order order, struct arena *arena, chunk_list *batch);

/* For a trace: these documents were read outside the scan, to be merged or cleared. */
void compaction_explain_read(const struct compaction *compaction, const struct text *documents,
                             size_t count);

static inline struct input input_of(const struct chunk *chunk)
{
    return (struct input){chunk->last, chunk->checksum, chunk->count, chunk->is_object};
}

/* Appends the chunk's ops, which it fetches if they are an object. */
enum status compaction_take_ops(struct compaction *compaction, const struct chunk *chunk,
                                struct arena *arena, op_list *ops);

/* Adds a document of these ops to the replacement. */
struct chunk compaction_output(struct compaction *compaction, const struct op *ops, size_t count,
                               int64_t target);
void merge_group_reset(struct merge_group *group);

/* Call for each op, newest first. If a newer op on the same row was seen, turns `op` into a MOVE
 * (in the batch arena) and returns the newer op's id. Otherwise returns NO_TARGET. */
int64_t scan_visit(struct compaction *compaction, struct op *op);
/* Whether a planted fault drops the op for which scan_visit() returned this target. */
bool drops_superseded(const struct compaction *compaction, int64_t target);

enum status compaction_read_full(struct compaction *compaction);
enum status compaction_read_merge(struct compaction *compaction);

/* Prepares the next transaction that folds the leading run into a CLEAR, and says whether it is the
 * last. STATUS_CONFLICT if the documents are no longer as the scan left them. */
enum status compaction_prepare_clear(struct compaction *compaction, bool *is_last);

#endif
