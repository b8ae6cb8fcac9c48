/* What one connection's client has been told of each bucket, and how far it has been sent it. */
#ifndef CORE_SYNC_LEDGER_H
#define CORE_SYNC_LEDGER_H

#include "core/bucket/cache.h"
#include "core/sync/grants.h"
#include "core/sync/line.h"

struct ledger_entry {
    struct bucket_id bucket;
    int64_t position;
    bool pending; /* It has changed, and has not yet been read to its end. */

    bool listed; /* The lines sent so far give the client this bucket, with these figures: */
    struct line_bucket told;

    bool granted, changed; /* Used only within a call. */
};

typedef VECTOR(struct ledger_entry *) ledger_entries;

/* A zeroed ledger has told its client nothing. */
struct ledger {
    struct arena arena;
    struct map by_name;
    ledger_entries listed; /* In the order of the grants. */
    bool has_told;

    /* Buckets with no op above this keep their figures unqueried. */
    bool has_sums;
    int64_t summed_at;
};

/* Where the client says that it is. Call it before the first sum. */
void ledger_start_at(struct ledger *ledger, struct text bucket, int64_t position);

/* Sums the granted buckets at the grants' checkpoint, and takes the client to have been told. It
 * sets the line's kind and buckets, which lie in `arena`: all at first, and later the differences.
 * A refusal with CHECKPOINT_INVALIDATED leaves the client told of nothing new. */
enum status ledger_update(struct ledger *ledger, struct context *context,
                          struct checksum_cache *cache, const struct grants *grants, int64_t now_ms,
                          struct arena *arena, struct sync_line *line);

void ledger_free(struct ledger *ledger);

#endif
