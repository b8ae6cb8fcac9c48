/* Appends new ops to buckets, and keeps the counter that gives ops their ids. */
#ifndef CORE_BUCKET_APPEND_H
#define CORE_BUCKET_APPEND_H

#include "core/base/map.h"
#include "core/bucket/chunk.h"

/* The ops of one transaction of one replication stream, allocated in `arena`. */
struct op_batch {
    struct context *context;
    struct arena *arena;
    int64_t stream;
    size_t op_count;
    struct map buckets; /* By name. */
};

struct op_batch op_batch_new(struct context *context, int64_t stream, struct arena *arena);

/* Copies the op and the name. Ids must rise. The caller fills in all but `encoded`, with
 * subkey_make() (once for a source row) and put_checksum() or remove_checksum(). */
void op_batch_add(struct op_batch *batch, int64_t definition, struct text bucket,
                  const struct op *op);

/* Chunks the ops added so far, so that later ops start a new chunk. */
void op_batch_divide(struct op_batch *batch);

/* Adds a ready-made chunk, which is borrowed. If its ops lie in a range that has been compacted,
 * the checksum and counts that compaction saved are discarded. */
void op_batch_add_chunk(struct op_batch *batch, int64_t definition, const struct chunk *chunk);

/* Chunks the ops, and adds the documents and each bucket's new state to the transaction. It reads
 * storage once, unless the batch is empty. The batch is then used up. */
enum status op_batch_finish(struct op_batch *batch, int64_t now_ms,
                            struct transaction *transaction);

/* The last op id handed out, or 0. One counter serves all streams. */
enum status op_counter_read(struct context *context, struct arena *arena, int64_t *last_id);
void op_counter_write(struct transaction *transaction, struct arena *arena, int64_t last_id,
                      int64_t now_ms);

#endif
