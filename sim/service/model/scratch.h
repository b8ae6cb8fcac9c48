/* Storage for one bucket and its one compactor, which leaves most of the dump's documents where
 * they were spooled. It answers only what a compaction asks: there is no other writer, and no
 * index.
 *
 * SQLite in memory was measured in its place, with `inspect_bench` on dumps of 200 MB. On 100,000
 * small buckets it gave 52 MB/s of CPU time against 131, which misses the target of 100. On one
 * large bucket it took 279 MiB against 73, as it holds the whole bucket. On 1,000 buckets the two
 * were equal. */
#ifndef SIM_SERVICE_MODEL_SCRATCH_H
#define SIM_SERVICE_MODEL_SCRATCH_H

#include "core/store/backend.h"
#include "sim/data/dump/spool.h"

struct scratch_document {
    int64_t last_op, offset;
    uint32_t size; /* 0 while it is being deleted. */
    bool is_rewritten;
};

struct scratch {
    struct backend backend;
    const struct spill *spooled;
    struct spill rewritten;                    /* Also holds copies of the first small documents. */
    VECTOR(struct scratch_document) documents; /* In order. */
    struct buffer state, replacements;         /* The bucket's state and its replacement counter. */
    struct buffer read;
};

void scratch_open(struct scratch *scratch, const struct spill *spooled);
void scratch_close(struct scratch *scratch);
void scratch_empty(struct scratch *scratch);

/* Adds a spooled chunk, whose ops must follow all those added before. */
enum status scratch_adopt(struct scratch *scratch, const struct spooled *place,
                          struct text document, struct error *error);

#endif
