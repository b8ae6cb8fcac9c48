#include "core/store/store.h"

enum status store_get(struct context *context, const struct collection *collection,
                      const struct key *keys, size_t count, struct arena *arena, struct text *found)
{
    if (count == 0) return STATUS_OK;
    struct backend *backend = context->backend;
    return backend->methods->get(backend, collection, keys, count, arena, found, context->error);
}

enum status store_scan(struct context *context, const struct scan *scan, struct arena *arena,
                       struct documents *found)
{
    return context->backend->methods->scan(context->backend, scan, arena, found, context->error);
}

enum status store_sum(struct context *context, const struct scan *scan, struct range_sum *sums)
{
    REQUIRE(scan->collection.kind == COLLECTION_BUCKET_DATA && scan->index == INDEX_KEY);
    return context->backend->methods->sum(context->backend, scan, sums, context->error);
}

/* MongoDB's oplog entry for a write holds the document and a second copy of its _id. The entry may
 * exceed the document limit by 16 KiB; we leave half of that for the entry's other fields. */
static enum status check_size(const struct write *write, struct error *error)
{
    size_t size = write->document.size;
    if (size <= STORE_KEY_MAX_BYTES) return STATUS_OK;
    char name[COLLECTION_NAME_BYTES];
    collection_name(&write->collection, name);
    if (size > STORE_DOCUMENT_MAX_BYTES)
        return error_refuse(error, "document-too-large",
                            "a document of %zu bytes for %s is over MongoDB's limit of 16 MiB",
                            size, name);
    size_t key_size = item_size(doc_get(write->document, "_id"));
    if (write->kind == WRITE_DELETE || size + key_size <= 2 * (size_t)STORE_KEY_MAX_BYTES)
        return STATUS_OK;
    return error_refuse(error, "document-too-large",
                        "a document of %zu bytes for %s is over MongoDB's limit of 16 MiB, as the "
                        "oplog holds its key of %zu bytes twice",
                        size, name, key_size);
}

enum status store_apply(struct context *context, const struct transaction *transaction)
{
    if (transaction->writes.count == 0) return STATUS_OK;
    vector_each (write, &transaction->writes) {
        enum status status = check_size(write, context->error);
        if (status != STATUS_OK) return status;
    }
    return context->backend->methods->apply(context->backend, transaction, context->error);
}

enum status store_create(struct context *context, const struct collection *collection)
{
    return context->backend->methods->create(context->backend, collection, context->error);
}

enum status store_drop(struct context *context, const struct collection *collection)
{
    return context->backend->methods->drop(context->backend, collection, context->error);
}

enum status store_list(struct context *context, struct arena *arena, struct collections *found)
{
    return context->backend->methods->list(context->backend, arena, found, context->error);
}
