/* Which buckets a client gets: a function of the config, its request and a checkpoint. */
#ifndef CORE_SYNC_RESOLVE_H
#define CORE_SYNC_RESOLVE_H

#include "core/base/map.h"
#include "core/bucket/name.h"
#include "core/catalog/config.h"
#include "core/rules/request.h"
#include "core/sync/line.h"

enum { NO_PRIORITY = PRIORITY_LOWEST + 1 };

/* A bucket that is reached in several ways has the highest of their priorities. */
struct resolved_bucket {
    struct bucket_id bucket;
    int priority;
    struct text stream; /* The first sync stream that leads to the bucket. */
    int stream_index;
    VECTOR(struct line_reason) reasons;
    bool is_dynamic;     /* That stream reaches the bucket through a lookup. */
    int hidden_priority; /* With `lookup-priority-wins`, the one that lost. Else NO_PRIORITY. */
};

struct resolved_buckets {
    VECTOR(struct resolved_bucket) list; /* In the order of the config, the static ones first. */
    VECTOR(struct line_stream) streams;
    int64_t checkpoint;
    struct map *lookups_made; /* For each lookup definition, the keys that were looked up. */
};

/* Only the request's token, connection parameters and subscriptions are read. The result lies in
 * `arena`. Refuses as request_refusal() does. */
enum status buckets_resolve(struct context *context, const struct stored_config *config,
                            const struct request *request, int64_t checkpoint, struct arena *arena,
                            struct resolved_buckets *resolved);

/* Carries the resolved buckets over to a later checkpoint, unless a lookup that they depend on has
 * changed. `*renewed` is then false, and the caller resolves them again. */
enum status buckets_renew(struct context *context, const struct stored_config *config,
                          struct resolved_buckets *resolved, int64_t checkpoint, bool *renewed);

#endif
