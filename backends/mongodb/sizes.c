#include "backends/mongodb/sizes.h"

#include "backends/mongodb/scratch.h"

static bool flush_to_disk(const struct scratch *scratch)
{
    bson_t *command = BCON_NEW("fsync", BCON_INT32(1));
    bool flushed = mongoc_client_command_simple(mongoc_client_session_get_client(scratch->session),
                                                "admin", command, NULL, NULL, NULL);
    bson_destroy(command);
    return flushed;
}

static bool add_sizes(mongoc_collection_t *collection, struct server_sizes *sizes)
{
    bson_t *pipeline =
        BCON_NEW("pipeline", "[", "{", "$collStats", "{", "storageStats", "{", "}", "}", "}", "]");
    mongoc_cursor_t *cursor =
        mongoc_collection_aggregate(collection, MONGOC_QUERY_NONE, pipeline, NULL, NULL);
    for (const bson_t *shard; mongoc_cursor_next(cursor, &shard);) {
        struct text stats = doc_get(text_of_bson(shard), "storageStats").bytes;
        sizes->data_bytes += doc_integer(stats, "size");
        sizes->storage_bytes += doc_integer(stats, "storageSize");
        sizes->index_bytes += doc_integer(stats, "totalIndexSize");
    }
    bool failed = mongoc_cursor_error(cursor, NULL);
    mongoc_cursor_destroy(cursor);
    bson_destroy(pipeline);
    return !failed;
}

struct server_sizes mongodb_bucket_sizes(struct backend *backend)
{
    const struct scratch *scratch = (struct scratch *)backend;
    struct server_sizes sizes = {.known = flush_to_disk(scratch)};
    map_each (slot, &scratch->directory.entries) {
        const struct directory_entry *entry = slot->value;
        if (sizes.known && entry->exists && entry->collection.kind == COLLECTION_BUCKET_DATA)
            sizes.known = add_sizes(entry->data, &sizes);
    }
    return sizes;
}

double mongodb_processor_seconds(struct backend *backend)
{
    const struct scratch *scratch = (struct scratch *)backend;
    bson_t *command = BCON_NEW("serverStatus", BCON_INT32(1)), reply;
    mongoc_client_command_simple(mongoc_client_session_get_client(scratch->session), "admin",
                                 command, NULL, &reply, NULL);
    struct bson_item usage = doc_get(text_of_bson(&reply), "extra_info");
    int64_t microseconds = 0;
    if (usage.type == ITEM_DOCUMENT)
        microseconds =
            doc_integer(usage.bytes, "user_time_us") + doc_integer(usage.bytes, "system_time_us");
    bson_destroy(&reply);
    bson_destroy(command);
    return (double)microseconds / 1e6;
}
