/* A backend that counts the work that passes through it. It looks only at the calls and their
 * results, so the figures are the same on every backend. */
#ifndef BACKENDS_WRAPPERS_COUNTING_H
#define BACKENDS_WRAPPERS_COUNTING_H

#include "backends/wrappers/wrapped.h"

/* Bytes are those of encoded BSON. The ops of an object are not among those written or read. */
struct costs {
    int64_t chunks;          /* Bucket documents now stored. */
    int64_t stored_bytes;    /* The sum of their `size` fields. */
    int64_t writes;          /* Transactions that took effect. */
    int64_t written_bytes;   /* The documents, of any collection, that they inserted or replaced. */
    int64_t rewritten_bytes; /* Of those, bucket documents from transactions that deleted one. */
    int64_t reads;           /* Calls of get, scan and sum. */
    int64_t read_bytes;      /* The documents that they returned. */
    /* Of those, the ops that lie outside what a scan asked for: an op whose id is not within the
     * lower bound of its document's range, or is above the scan's bound on min_op. */
    int64_t wasted_bytes;
    int64_t documents; /* Bucket documents written, deleted, scanned or summed. */
};

/* Use it as `&counting.wrapper.backend`. */
struct counting_backend {
    struct wrapped_backend wrapper;
    struct costs costs; /* But for the first two, which only counting_backend_costs() gives. */
};

void counting_backend_init(struct counting_backend *counting, struct backend *inner);

/* The work so far. Its own look at what is stored is not counted. */
enum status counting_backend_costs(struct counting_backend *counting, struct costs *costs,
                                   struct error *error);

#endif
