/* The read path: one call gives the next ops of several buckets, up to a checkpoint. */
#ifndef CORE_BUCKET_READER_H
#define CORE_BUCKET_READER_H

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
    int64_t target;       /* Above the checkpoint, it says that compaction has invalidated that. */
    const struct op *ops; /* Each PUT and REMOVE has its subkey. */
    size_t op_count;
};

struct read_result {
    VECTOR(struct read_page) chunks;
    bool more; /* Whether to call again: the end marker, or else any chunk's `has_more`. */
    /* If it was looked for: a bucket that the call reached has had its ops folded into a CLEAR
     * above the checkpoint. No chunk shows that, as the CLEAR's document does not match. */
    bool clear_beyond;
};

/* The result lies in the arena. The observer is told of the call. A bucket at the checkpoint must
 * be left out of later calls, or a document that straddles it may match for ever. */
enum status bucket_read(struct context *context, const struct read_request *request,
                        struct arena *arena, struct read_result *result);

#endif
