/* Object storage. The service keeps the ops of a large chunk in an object, and only its totals in
 * MongoDB. Here the ops stay in the document, which is marked `is_object`, so that every backend
 * and check can read them. This counts the requests that the service would make. */
#ifndef CORE_BUCKET_OBJECTS_H
#define CORE_BUCKET_OBJECTS_H

#include "core/bucket/chunk.h"

struct object_costs {
    int64_t puts, gets;
    int64_t deletes; /* Objects named for deletion. One request may name many. */
    int64_t bytes;   /* Of the puts and the gets. */
};

/* It lies outside the service, and so survives a crash. Zeroed, it is empty. */
struct object_store {
    struct object_costs costs;
    VECTOR(struct object_folder) folders;
    VECTOR(struct pending_deletion) pending;
};

void object_store_free(struct object_store *store);

/* What MongoDB would hold of a chunk: for an object, its totals and a reference in place of its
 * ops. */
int64_t chunk_mongodb_bytes(const struct chunk *chunk, const struct collection *collection);

/* The rest do nothing if the context has no store, or the chunk is not an object. */

/* Call before the transaction that inserts the chunk. If that fails, the upload was still made. */
void object_put(struct context *context, const struct collection *collection,
                const struct chunk *chunk);
void object_get(struct context *context, const struct chunk *chunk);

/* Compaction deletes nothing at once. It notes each path with a time, and a later compaction
 * deletes the paths whose time has come. */
enum deletion_cause {
    OBJECTS_REPLACED, /* A read may still need them, so they wait for `object_grace`. */
    OBJECTS_ORPHANED, /* They were uploaded for a transaction that failed. */
    OBJECTS_UNUSED,   /* Their paths were reserved, and nothing was uploaded there. */
};

void objects_delete_later(struct context *context, const struct collection *collection,
                          enum deletion_cause cause, int64_t count, int64_t now_ms);
void objects_delete_due(struct context *context, int64_t stream, int64_t now_ms);

enum { EVERY_DEFINITION = -1 };

/* Deletes all the objects of a definition or a stream, once its bucket data has been dropped. */
void objects_delete_all(struct context *context, int64_t stream, int64_t definition);

#endif
