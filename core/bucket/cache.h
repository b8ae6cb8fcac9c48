/* The checksum cache: a later checkpoint's checksum is a cached one plus the ops since. */
#ifndef CORE_BUCKET_CACHE_H
#define CORE_BUCKET_CACHE_H

#include "core/bucket/checksum.h"

struct checksum_cache *checksum_cache_new(void);
void checksum_cache_free(struct checksum_cache *cache); /* Takes null too. */

/* The buckets are all of one stream, and no two are the same. */
struct checksum_request {
    const struct bucket_id *buckets;
    size_t bucket_count;
    int64_t checkpoint, now_ms;
    enum clear_policy policy;
    bool provisional; /* Ops may yet be written at or below the checkpoint, so cache nothing. */
};

/* Fills in each bucket's full sum at the checkpoint: from the cache, or else by adding what is
 * newer to a cached sum or to the one that compaction saved. Nothing is cached after a refusal
 * (CHECKPOINT_INVALIDATED), nor below a CLEAR. The arena is for scratch. */
enum status checksum_cache_get(struct checksum_cache *cache, struct context *context,
                               const struct checksum_request *request, struct arena *arena,
                               struct bucket_sum *sums);

/* Drops the bucket's sums at checkpoints >= `from`. Call it after injecting ops into the past. */
void checksum_cache_forget(struct checksum_cache *cache, struct text bucket, int64_t from);

#endif
