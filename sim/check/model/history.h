/* One bucket as the checks know it: every op as it was first written, what has become of each, and
 * how they are spread over documents. Of a row's data only a hash is kept. */
#ifndef SIM_CHECK_MODEL_HISTORY_H
#define SIM_CHECK_MODEL_HISTORY_H

#include "core/base/rising_map.h"
#include "sim/check/stored.h"
#include "sim/check/violations.h"

/* A PUT or REMOVE replaces the earlier ops of the same client row from the same source row. */
struct bucket_row {
    uint32_t newest; /* The index of its last op, or NO_INDEX. */
    uint32_t identity_size, subkey_size;
    bool was_replicated; /* The writer has stored an op for it. */
    /* Packed, as a run has millions. The identity is the source, the table's size, the table and
     * the id. The subkey follows. */
    char bytes[];
};

/* BSON: `t`, the source table's id, and `k`, the source key. */
static inline struct text bucket_row_source(const struct bucket_row *row)
{
    return (struct text){row->bytes, load_u32(row->bytes)};
}

static inline struct text bucket_row_table(const struct bucket_row *row)
{
    const char *size = row->bytes + load_u32(row->bytes);
    return (struct text){size + sizeof(uint32_t), load_u32(size)};
}

static inline struct text bucket_row_id(const struct bucket_row *row)
{
    struct text table = bucket_row_table(row);
    const char *id = table.data + table.size;
    return (struct text){id, (size_t)(row->bytes + row->identity_size - id)};
}

static inline struct text bucket_row_subkey(const struct bucket_row *row)
{
    return (struct text){row->bytes + row->identity_size, row->subkey_size};
}

#define NO_INDEX UINT32_MAX

struct past_op {
    int64_t id;
    int64_t target;         /* The lowest target_op allowed, once it is a MOVE or CLEAR. */
    struct bucket_row *row; /* Null if it was written as a MOVE or CLEAR. */
    uint64_t data_hash;
    uint32_t checksum, sum; /* `sum` is the bucket's, up to and including this op. */
    uint32_t next;          /* The index of its row's next op, or NO_INDEX. */
    char written, stored;   /* Its kind as first written, and as stored now. */
    bool injected;          /* Hand-made or loaded, so no source row stands behind it. */
};

struct past_document {
    int64_t first, last, target;
    int64_t count, size, bytes; /* `size` is the stored field, and `bytes` the BSON of its ops. */
    int32_t whole_bytes;        /* Of the document's BSON. */
    bool is_object;
    bool has_clear, deleted; /* `deleted` is set only during a transaction. */
};

struct document_totals {
    int64_t count, bytes, chunks;
};

/* A bucket's document in `bucket_state`. Compaction saves the sum up to `saved_op` there. A field
 * that is absent is zero. */
struct bucket_state {
    bool exists;
    int64_t definition, last_op, saved_op, saved_sum, saved_ms;
    struct document_totals saved, stats; /* Of `compacted_state`, and the writer's counters. */
    struct {
        int64_t op, count, puts, ms;
    } full;
    int64_t first_write_ms, next_check_ms, lease_expires_ms;
};

struct history {
    struct text name;
    struct stream_model *stream;
    int64_t definition;
    VECTOR(struct past_op) ops; /* By id. Those before a CLEAR are no longer stored. */
    VECTOR(struct past_document) documents;
    struct rising_map rows;
    int64_t clear;   /* The id of the stored CLEAR, or 0. */
    int64_t horizon; /* The highest horizon of any compaction so far. */
    int64_t injected_documents;
    int64_t revisions; /* How often its ops up to a published checkpoint were added to or wiped. */
    bool tangled;      /* An op was inserted out of order, so `sum` and `next` are stale. */
    bool dropped;      /* Its collection has gone. */

    struct bucket_state state;
    /* Who last rewrote it or wrote to it by hand, in which step, and when another actor last did.
     */
    struct {
        int64_t by, step, step_of_another;
    } rewrites;
    struct owned_state *states;

    struct bucket_edit *edit; /* Within a transaction that writes to it. */
};

void history_free(struct history *history);

/* The index of the first op with a higher id, and of the first such op that is still stored. */
size_t history_after(const struct history *history, int64_t id);
size_t history_stored_after(const struct history *history, int64_t id);
/* The index of the first document whose key is at least `id`. */
size_t history_document_at(const struct history *history, int64_t id);

/* Call before reading `sum`, `next` or `newest`. */
void history_untangle(struct history *history);
uint32_t history_sum(struct history *history, int64_t until);

/* The op's row, or null. Leaves in `identity` what history_add_row() takes. */
struct bucket_row *history_find_row(struct history *history, const struct stored_op *op,
                                    struct buffer *identity);
struct bucket_row *history_add_row(struct history *history, struct text identity,
                                   struct text subkey, struct arena *arena);
/* Whether history_row() would give this row. */
bool op_is_of_row(const struct stored_op *op, const struct bucket_row *row);
/* Adds the ops of one new document. No existing op id may lie between theirs. */
void history_add(struct history *history, const struct past_op *ops, size_t count);

/* An op as it is stored now, without its data. */
struct observed_op history_recall_op(struct history *history, size_t index);
struct stored_document history_recall_document(struct history *history, size_t index,
                                               struct arena *arena);
/* Adds all the stored documents to the evidence, with most detail around op `focus`. */
void history_show(struct history *history, struct violations *violations, const char *label,
                  int64_t focus);
const char *quoted_op(struct violations *violations, struct observed_op op);

#endif
