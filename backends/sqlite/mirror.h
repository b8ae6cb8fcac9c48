/* A copy of a small collection that nearly every step reads or rewrites. SQLite has the same keys
 * and index entries, but in memory the rest of a document may be current only here. */
#ifndef BACKENDS_SQLITE_MIRROR_H
#define BACKENDS_SQLITE_MIRROR_H

#include "core/store/backend.h"

struct mirror {
    VECTOR(struct buffer) documents; /* By key. */
};

/* These grow with the deploys, and not with the data. Each has a key of one part. */
static inline bool is_mirrored(enum collection_kind kind)
{
    return kind == COLLECTION_SYNC_RULES || kind == COLLECTION_SYNC_CONFIG ||
           kind == COLLECTION_OP_ID_SEQUENCE || kind == COLLECTION_SOURCE_TABLE;
}

/* No value if there is no such document. Valid until the mirror next changes. */
struct text mirror_get(const struct mirror *mirror, struct bson_item id);
/* The same, by the key of some version of the document. */
struct text mirror_current(const struct mirror *mirror, struct text document);
/* Follows a write that has taken effect. */
void mirror_apply(struct mirror *mirror, const struct write *write);
void mirror_free(struct mirror *mirror); /* Takes null. */

#endif
