#include "sim/data/dump/references.h"

#include "core/bucket/name.h"

/* Before version 3, all streams share this collection. */
#define LEGACY_INDEX "bucket_parameters"

/* What is known of one stream's documents in a collection of records or of parameter entries. */
struct reference_tally {
    int64_t stream;
    int64_t index; /* The parameter index that is referred to, or that refers. 0 if legacy. */
    int64_t newest_entry; /* The op id of the newest parameter entry that names these records. */
    bool has_documents, is_needed;
};

struct tally_key {
    int64_t stream;
    char name[COLLECTION_NAME_BYTES];
};

static struct text tally_key(struct tally_key *key, int64_t stream, const char *name)
{
    key->stream = stream;
    size_t size = strlen(name);
    memcpy(key->name, name, size + 1);
    return (struct text){(const char *)key, sizeof key->stream + size};
}

static struct reference_tally *tally_of(struct dump_census *census, int64_t stream,
                                        const char *name)
{
    struct tally_key key;
    struct map_entry *entry =
        map_add(&census->references, tally_key(&key, stream, name), &census->arena);
    if (!entry->value)
        entry->value = arena_copy(&census->arena, &(struct reference_tally){.stream = stream},
                                  sizeof(struct reference_tally));
    return entry->value;
}

static struct reference_tally *tally_of_collection(struct dump_census *census,
                                                   const struct collection *collection)
{
    char name[COLLECTION_NAME_BYTES];
    collection_name(collection, name);
    return tally_of(census, collection->stream, name);
}

static struct collection records_of(int64_t stream, struct text table)
{
    struct collection records = {COLLECTION_SOURCE_RECORDS, .stream = stream};
    memcpy(records.table.bytes, table.data, OID_BYTES);
    return records;
}

static void add_record(struct dump_census *census, int64_t stream, struct text record)
{
    for (struct doc_cursor lookup = doc_fields(doc_bytes(record, "lookups", ITEM_ARRAY));
         doc_next(&lookup);) {
        struct collection index = {COLLECTION_PARAMETER_INDEX, .stream = stream};
        definition_from_hex(doc_bytes(item_bytes(lookup.item, ITEM_DOCUMENT), "i", ITEM_STRING),
                            &index.id);
        if (!index.id) continue;
        struct reference_tally *tally = tally_of_collection(census, &index);
        tally->index = index.id;
        tally->is_needed = true;
    }
}

/* An older entry may be of a row that was deleted since. Only a table's newest entry proves that a
 * row is live, and only if that entry has parameters. */
static void add_entry(struct dump_census *census, const struct collection *index, struct text entry)
{
    struct text table = doc_bytes(entry, "key.t", ITEM_OID);
    if (table.size != OID_BYTES) return;
    struct collection records = records_of(index->stream, table);
    struct reference_tally *tally = tally_of_collection(census, &records);
    int64_t op = doc_integer(entry, "_id");
    if (op < tally->newest_entry) return;
    tally->newest_entry = op;
    tally->index = index->id;
    tally->is_needed = doc_count(doc_bytes(entry, "bucket_parameters", ITEM_ARRAY)) > 0;
}

void references_add(struct dump_census *census, const struct dump_document *document)
{
    struct text bson = document->bson;
    bool is_record = document->kind == DUMP_SOURCE_RECORD;
    struct collection collection;
    if (collection_parse(document->collection, &collection)) {
        tally_of_collection(census, &collection)->has_documents = true;
        if (is_record)
            add_record(census, collection.stream, bson);
        else
            add_entry(census, &collection, bson);
    } else if (!is_record) {
        tally_of(census, doc_integer(bson, "key.g"), LEGACY_INDEX)->has_documents = true;
    } else if (doc_count(doc_bytes(bson, "lookups", ITEM_ARRAY))) {
        tally_of(census, doc_integer(bson, "_id.g"), LEGACY_INDEX)->is_needed = true;
    }
}

/* A collection that was left out of a partial dump is not lost. */
static bool should_be_in_dump(const struct dump_census *census, struct text name)
{
    struct collection_key key = collection_key_of_name(name);
    return map_find(&census->collections, (struct text){(const char *)&key, sizeof key}) ||
           (census->is_whole && census->kinds & DUMP_KIND_BIT(DUMP_SEQUENCE));
}

bool references_lack_records(const struct dump_census *census, int64_t stream, struct text table,
                             char name[COLLECTION_NAME_BYTES])
{
    if (table.size != OID_BYTES) return false;
    struct collection records = records_of(stream, table);
    collection_name(&records, name);
    struct tally_key key;
    const struct reference_tally *tally =
        map_get(&census->references, tally_key(&key, stream, name));
    return !(tally && tally->has_documents) && should_be_in_dump(census, text_of(name));
}

void references_find_lost(const struct dump_census *census, struct arena *arena,
                          sentence_list *names)
{
    map_each (entry, &census->references) {
        const struct reference_tally *tally = entry->value;
        struct text name = text_slice(entry->key, sizeof tally->stream, entry->key.size);
        if (tally->is_needed && !tally->has_documents && should_be_in_dump(census, name) &&
            census_uses_index(census, tally->stream, tally->index))
            vector_push(names, text_copy(arena, name).data);
    }
}
