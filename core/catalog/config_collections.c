/* Making the collections that a config's definitions need. */
#include "core/catalog/config.h"

struct creation {
    struct context *context;
    struct map existing; /* By name. */
    enum status status;  /* After a failure, nothing more is tried. */
};

/* False if it was noted before. */
static bool note_existing(struct creation *creation, const struct collection *collection)
{
    char room[COLLECTION_NAME_BYTES];
    struct map *existing = &creation->existing;
    return map_add(existing, collection_name(collection, room), existing->arena)->number++ == 0;
}

static void create(struct creation *creation, enum collection_kind kind, int64_t stream, int64_t id)
{
    struct collection wanted = {.kind = kind, .stream = stream, .id = id};
    if (creation->status == STATUS_OK && note_existing(creation, &wanted))
        creation->status = store_create(creation->context, &wanted);
}

static void create_for_config(struct creation *creation, const struct stored_config *config)
{
    create(creation, COLLECTION_SOURCE_TABLE, config->stream, 0);
    create(creation, COLLECTION_BUCKET_STATE, config->stream, 0);
    create(creation, COLLECTION_BUCKET_REPLACEMENTS, config->stream, 0);
    vector_each (bucket, &config->mappings[DEFINITION_BUCKET])
        create(creation, COLLECTION_BUCKET_DATA, config->stream, bucket->id);
    vector_each (lookup, &config->mappings[DEFINITION_LOOKUP])
        create(creation, COLLECTION_PARAMETER_INDEX, config->stream, lookup->id);
}

enum status configs_create_collections(struct context *context,
                                       const struct stored_configs *configs, struct arena *scratch)
{
    static const enum collection_kind shared[] = {
        COLLECTION_SYNC_RULES, COLLECTION_SYNC_CONFIG, COLLECTION_OP_ID_SEQUENCE,
        COLLECTION_WRITE_CHECKPOINTS, COLLECTION_LEGACY_CHECKPOINTS};

    struct collections listed = {0};
    enum status status = store_list(context, scratch, &listed);
    struct creation creation = {context, {.arena = scratch}, status};
    vector_each (collection, &listed) note_existing(&creation, collection);
    for (size_t i = 0; i < COUNT_OF(shared); i++) create(&creation, shared[i], 0, 0);
    vector_each (config, configs) create_for_config(&creation, config);
    return creation.status;
}
