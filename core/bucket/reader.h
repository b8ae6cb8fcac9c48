/* The read path: one call gives the next ops of several buckets, up to a checkpoint. */
#ifndef CORE_BUCKET_READER_H
#define CORE_BUCKET_READER_H

#include "core/base/observer.h"
#include "core/bucket/chunk.h"

struct bucket_cursor {
    struct bucket_id bucket;
    int64_t after;
};

/* The buckets are all of one stream, and no two are the same. */
struct read_request {
    const struct bucket_cursor *buckets;
    size_t bucket_count;
    int64_t checkpoint;
    bool looks_for_clear; /* See `clear_beyond`. */
};

/* What goes out as one `data` line, unless it is empty. */
struct read_page {
    size_t bucket; /* An index into the request. */
    int64_t after, next_after;
    bool has_more;
    int64_t target; /* Above the checkpoint if compaction has invalidated the checkpoint. */
    const struct observed_op *ops; /* Each PUT and REMOVE has its subkey. */
    size_t op_count;
};

struct read_result {
    VECTOR(struct read_page) pages;
    bool more; /* Whether to call again: the end marker, or else any page's `has_more`. */
    /* Set only with `looks_for_clear`: some bucket's ops were folded into a CLEAR above the
     * checkpoint. No page shows this, because the CLEAR's chunk lies outside the range read. */
    bool clear_beyond;
};

/* Allocates the result in `arena` and notifies the observer. Leave a bucket out of later calls once
 * it reaches the checkpoint, or a chunk that straddles the checkpoint matches for ever. */
enum status bucket_read(struct context *context, const struct read_request *request,
                        struct arena *arena, struct read_result *result);

#endif
