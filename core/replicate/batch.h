/* One transaction of a flush, as it is put together. All of it lies in the writer's step arena. */
#ifndef CORE_REPLICATE_BATCH_H
#define CORE_REPLICATE_BATCH_H

#include "core/bucket/append.h"
#include "core/replicate/job.h"
#include "core/replicate/record.h"

/* The service's tallies, which decide where a transaction ends. */
struct batch_load {
    int64_t changes, ops, lookup_entries, record_writes;
    int64_t written_bytes, record_bytes;
};

struct batch {
    struct writer *writer;
    struct replication_stream stream;
    struct transaction transaction;
    struct op_batch ops;
    VECTOR(struct record_set *) record_sets;
    int64_t counter, last_op; /* The last op id handed out: before this batch, and so far. */
    struct batch_load load;
};

/* Begins a step of the writer, and reads the op id counter. */
enum status batch_begin(struct batch *batch, struct writer *writer);
/* Takes changes from the head of the buffer until it is empty or the transaction is full. A
 * truncate has its transactions to itself. */
enum status batch_take(struct batch *batch);
/* Adds the queued custom checkpoints and the stream's document, and applies it all. */
enum status batch_apply(struct batch *batch, int64_t now_ms);

/* Adds the ops, lookup entries and new source record that a change gives one source table. Whatever
 * the `old` record lists and the row no longer produces gets a REMOVE or a removal entry. */
void batch_put_row(struct batch *batch, struct record_set *set, const struct change *change,
                   struct record *old);
void batch_remove_row(struct batch *batch, const struct target *target, struct bson_item key,
                      struct text before);

#endif
