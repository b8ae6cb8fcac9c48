/* Recognises the service's collections by their exact names, and lists those that a dump has. */
#include "sim/data/dump/reading.h"

/* The collections of storage versions 1 and 2 that version 3 does not have. */
static const struct {
    const char *name;
    enum dump_kind kind;
} legacy_names[] = {
    {"bucket_data", DUMP_CHUNK},
    {"bucket_state", DUMP_BUCKET_STATE},
    {"source_tables", DUMP_SOURCE_TABLE},
    {"current_data", DUMP_SOURCE_RECORD},
    {"v3_current_data", DUMP_SOURCE_RECORD},
    {"bucket_parameters", DUMP_PARAMETER_ENTRY},
};

static const enum dump_kind kinds[COLLECTION_KINDS] = {
    [COLLECTION_BUCKET_DATA] = DUMP_CHUNK,
    [COLLECTION_BUCKET_STATE] = DUMP_BUCKET_STATE,
    [COLLECTION_BUCKET_REPLACEMENTS] = DUMP_KINDS, /* It is not read. */
    [COLLECTION_SOURCE_RECORDS] = DUMP_SOURCE_RECORD,
    [COLLECTION_SOURCE_TABLE] = DUMP_SOURCE_TABLE,
    [COLLECTION_PARAMETER_INDEX] = DUMP_PARAMETER_ENTRY,
    [COLLECTION_CUSTOM_CHECKPOINTS] = DUMP_CHECKPOINT,
    [COLLECTION_SYNC_RULES] = DUMP_SYNC_RULES,
    [COLLECTION_SYNC_CONFIG] = DUMP_SYNC_CONFIG,
    [COLLECTION_OP_ID_SEQUENCE] = DUMP_SEQUENCE,
    [COLLECTION_WRITE_CHECKPOINTS] = DUMP_CHECKPOINT,
    [COLLECTION_LEGACY_CHECKPOINTS] = DUMP_CHECKPOINT,
};

bool collection_is_named(struct text name, struct collection_key *key)
{
    for (size_t i = 0; i < COUNT_OF(legacy_names); i++) {
        *key = (struct collection_key){.kind = legacy_names[i].kind};
        if (text_is(name, legacy_names[i].name)) return true;
    }
    struct collection parsed;
    if (!collection_parse(name, &parsed) || kinds[parsed.kind] == DUMP_KINDS) return false;
    *key = (struct collection_key){kinds[parsed.kind], parsed.stream, parsed.id};
    return true;
}

bool name_resembles_storage(struct text name)
{
    static const char *const parts[] = {"bucket_data", "bucket_state", "sync_rules", "sync_config"};
    for (size_t start = 0; start < name.size; start++)
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (text_starts_with(text_slice(name, start, name.size), text_of(parts[i])))
                return true;
    return false;
}

struct origin origin_of(const struct reading *reading, struct text folder, struct text database,
                        struct text collection)
{
    struct origin origin = {.folder = folder, .database = database, .collection = collection};
    const char *wanted = reading->request->database;
    origin.is_foreign = wanted && database.size && !text_is(database, wanted);
    origin.is_named = collection_is_named(collection, &origin.key);
    return origin;
}

struct origin origin_in_database(struct reading *reading, struct text folder, struct text database,
                                 struct text collection)
{
    struct origin origin = origin_of(reading, folder, database, collection);
    if (!origin.is_foreign && !origin.is_named && name_resembles_storage(collection))
        census_pass_over(reading->census, collection);
    origin.is_foreign |= !origin.is_named;
    reading_list(reading, &origin);
    return origin;
}

/* The folder and the database, and last the collection's key. */
static struct text listing_key(struct reading *reading, struct text folder, struct text database,
                               struct collection_key key)
{
    struct buffer *out = &reading->listing_key;
    out->size = 0;
    doc_put(out, "", item_binary(folder));
    doc_put(out, "", item_binary(database));
    buffer_append(out, (struct text){(const char *)&key, sizeof key});
    return buffer_text(out);
}

void reading_list(struct reading *reading, const struct origin *origin)
{
    if (!origin->is_named || origin->is_foreign) return;
    struct collection_key keys[] = {origin->key, collection_key_of_name(origin->collection)};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        map_add(&reading->listed, listing_key(reading, origin->folder, origin->database, keys[i]),
                &reading->arena);
}

bool reading_has_listed(struct reading *reading, struct text folder, struct text database,
                        struct collection_key key)
{
    return map_find(&reading->listed, listing_key(reading, folder, database, key));
}

static bool is_at_home(struct reading *reading, struct collection_key key)
{
    return reading_has_listed(reading, reading->home_folder, reading->home_database, key);
}

/* People often dump only the collections that `inspect` reads. Nobody picks op_id_sequence, so a
 * dump that has that collection is taken to be of the whole database. */
void reading_count_collections(struct reading *reading)
{
    map_each (entry, &reading->listed) {
        struct collection_key key;
        memcpy(&key, entry->key.data + entry->key.size - sizeof key, sizeof key);
        if (is_at_home(reading, key)) census_add_collection(reading->census, key);
    }
    bool has_sequence = is_at_home(reading, (struct collection_key){.kind = DUMP_SEQUENCE});
    bool has_streams = is_at_home(reading, (struct collection_key){.kind = DUMP_SYNC_RULES});
    reading->census->is_whole = reading->maker == MADE_BY_SERVER
                                    ? has_sequence || has_streams
                                    : reading->maker == MADE_BY_MONGODUMP && has_sequence;
}
