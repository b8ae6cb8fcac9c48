#include "core/bucket/objects.h"

/* How long an upload may wait for its transaction before it is taken for an orphan. */
enum { UPLOAD_LEASE_MS = 60 * 60 * 1000 };

/* The objects of one collection of bucket data, whether or not a chunk still refers to them. */
struct object_folder {
    int64_t stream, definition;
    int64_t objects;
};

struct pending_deletion {
    int64_t stream, definition, due_ms;
    int64_t paths;
    bool has_objects; /* The service asks to delete a path whether or not anything is there. */
};

void object_store_free(struct object_store *store)
{
    vector_free(&store->folders);
    vector_free(&store->pending);
}

/* An object is the BSON of {ops}. */
static int64_t object_bytes(const struct chunk *chunk)
{
    enum { WRAPPER_BYTES = 10 };
    return (int64_t)chunk->ops.size + WRAPPER_BYTES;
}

static int64_t digits_of(int64_t number, int base)
{
    int64_t digits = 1;
    while ((number /= base) != 0) digits++;
    return digits;
}

/* A bucket's name is percent-encoded in a path, and hashed if that makes it long. */
static int64_t escaped_bytes(struct text name)
{
    enum { MOST_READABLE_BYTES = 128, HASHED_BYTES = 50 };
    int64_t bytes = 0;
    for (size_t i = 0; i < name.size && bytes <= MOST_READABLE_BYTES; i++) {
        char c = name.data[i];
        bool is_plain = (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') ||
                        (c >= 'a' && c <= 'z') || (c && strchr("-_.!~*'()", c));
        bytes += is_plain ? 1 : 3;
    }
    return bytes <= MOST_READABLE_BYTES ? bytes : HASHED_BYTES;
}

int64_t chunk_mongodb_bytes(const struct chunk *chunk, const struct collection *collection)
{
    enum { OPS_NAME_BYTES = 5, IS_OBJECT_BYTES = 12, STORAGE_REF_BYTES = 44 };
    int64_t bytes = (int64_t)chunk->document.size;
    if (!chunk->is_object) return bytes;
    if (chunk->ops.data) bytes -= OPS_NAME_BYTES + (int64_t)chunk->ops.size;

    /* The path is bucket-data/STREAM/DEFINITION/BUCKET/FIRST-LAST-UUID.bson. */
    int64_t path = (int64_t)strlen("bucket-data////--.bson") + UUID_TEXT_BYTES +
                   digits_of(collection->stream, 10) + digits_of(collection->id, 16) +
                   escaped_bytes(chunk->bucket) + digits_of(chunk->first, 10) +
                   digits_of(chunk->last, 10);
    return bytes - IS_OBJECT_BYTES + STORAGE_REF_BYTES + path;
}

static struct object_folder *folder_of(struct object_store *store, int64_t stream,
                                       int64_t definition)
{
    vector_each (folder, &store->folders)
        if (folder->stream == stream && folder->definition == definition) return folder;
    vector_push(&store->folders, (struct object_folder){stream, definition, 0});
    return vector_last(&store->folders);
}

void object_put(struct context *context, const struct collection *collection,
                const struct chunk *chunk)
{
    struct object_store *store = context->objects;
    if (!store || !chunk->is_object) return;
    folder_of(store, collection->stream, collection->id)->objects++;
    store->costs.puts++;
    store->costs.bytes += object_bytes(chunk);
}

void object_get(struct context *context, const struct chunk *chunk)
{
    struct object_store *store = context->objects;
    if (!store || !chunk->is_object) return;
    store->costs.gets++;
    store->costs.bytes += object_bytes(chunk);
}

void objects_delete_later(struct context *context, const struct collection *collection,
                          enum deletion_cause cause, int64_t count, int64_t now_ms)
{
    if (!context->objects || count <= 0) return;
    int64_t wait_ms = cause == OBJECTS_REPLACED ? context->knobs.object_grace : UPLOAD_LEASE_MS;
    vector_push(&context->objects->pending,
                (struct pending_deletion){collection->stream, collection->id, now_ms + wait_ms,
                                          count, cause != OBJECTS_UNUSED});
}

void objects_delete_due(struct context *context, int64_t stream, int64_t now_ms)
{
    struct object_store *store = context->objects;
    if (!store) return;
    size_t kept = 0;
    vector_each (pending, &store->pending) {
        if (pending->stream != stream || pending->due_ms > now_ms) {
            store->pending.items[kept++] = *pending;
            continue;
        }
        store->costs.deletes += pending->paths;
        if (pending->has_objects)
            folder_of(store, stream, pending->definition)->objects -= pending->paths;
    }
    store->pending.count = kept;
}

void objects_delete_all(struct context *context, int64_t stream, int64_t definition)
{
    struct object_store *store = context->objects;
    if (!store) return;
    bool is_whole = definition == EVERY_DEFINITION;
    vector_each (folder, &store->folders) {
        if (folder->stream != stream || !(is_whole || folder->definition == definition)) continue;
        store->costs.deletes += folder->objects;
        folder->objects = 0;
    }
    vector_each (pending, &store->pending)
        if (pending->stream == stream && (is_whole || pending->definition == definition))
            pending->has_objects = false;
}
