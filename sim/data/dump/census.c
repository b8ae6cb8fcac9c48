#include "sim/data/dump/census.h"

#include "core/base/hash.h"
#include "core/bucket/name.h"
#include "sim/data/dump/references.h"
#include "sim/host/terminal.h"

enum { MOST_NAMES_SHOWN = 5 };

#define KEY(value) ((struct text){(const char *)&(value), sizeof(value)})

struct definition_tally {
    int64_t stream, definition;
    bool has_ops, has_states;
};

void census_free(struct dump_census *census)
{
    map_free(&census->collections);
    map_free(&census->definitions);
    map_free(&census->streams);
    map_free(&census->configs);
    map_free(&census->indexes);
    map_free(&census->references);
    buffer_free(&census->passed);
    arena_free(&census->arena);
}

struct collection_key collection_key_of(enum dump_kind kind, int64_t stream, int64_t definition)
{
    if (kind == DUMP_SINGLE_OP) kind = DUMP_CHUNK;
    return (struct collection_key){kind, definition ? stream : 0,
                                   kind == DUMP_CHUNK ? definition : 0};
}

struct collection_key collection_key_of_name(struct text name)
{
    return (struct collection_key){.kind = DUMP_KINDS, .definition = (int64_t)hash_bytes(name)};
}

void census_add_collection(struct dump_census *census, struct collection_key collection)
{
    map_add(&census->collections, KEY(collection), &census->arena);
}

static void keep(struct dump_census *census, struct map *map, struct text key, struct text value)
{
    struct text copy = text_copy(&census->arena, value);
    map_add(map, key, &census->arena)->value = arena_copy(&census->arena, &copy, sizeof copy);
}

static struct text kept(const struct map *map, struct text key)
{
    const struct text *value = map_get(map, key);
    return value ? *value : (struct text){0};
}

static void tally_bucket(struct dump_census *census, const struct dump_document *document)
{
    int64_t key[] = {document->stream, document->definition};
    struct map_entry *entry = map_add(&census->definitions, KEY(key), &census->arena);
    if (!entry->value) {
        struct definition_tally fresh = {.stream = key[0], .definition = key[1]};
        entry->value = arena_copy(&census->arena, &fresh, sizeof fresh);
    }
    struct definition_tally *tally = entry->value;
    bool *has_kind = document->kind == DUMP_BUCKET_STATE ? &tally->has_states : &tally->has_ops;
    if (!*has_kind)
        census_add_collection(census, collection_key_of(document->kind, key[0], key[1]));
    *has_kind = true;
}

void census_add_document(struct dump_census *census, const struct dump_document *document)
{
    struct text bson = document->bson;
    census->kinds |= DUMP_KIND_BIT(document->kind);
    if (document->bucket.data) {
        tally_bucket(census, document);
    } else if (document->kind == DUMP_SYNC_RULES) {
        int64_t stream = doc_integer(bson, "_id");
        keep(census, &census->streams, KEY(stream), bson);
    } else if (document->kind == DUMP_SYNC_CONFIG && doc_get(bson, "_id").type == ITEM_OID) {
        keep(census, &census->configs, doc_get(bson, "_id").bytes,
             doc_bytes(bson, "rule_mapping.definitions", ITEM_DOCUMENT));
        keep(census, &census->indexes, doc_get(bson, "_id").bytes,
             doc_bytes(bson, "rule_mapping.parameter_indexes", ITEM_DOCUMENT));
    } else if (document->kind == DUMP_SOURCE_RECORD || document->kind == DUMP_PARAMETER_ENTRY) {
        references_add(census, document);
    }
}

void census_pass_over(struct dump_census *census, struct text name)
{
    if (census->passed_over++ >= MOST_NAMES_SHOWN) return;
    if (census->passed.size) buffer_string(&census->passed, ", ");
    terminal_safe(&census->passed, name);
}

bool census_covers(const struct dump_census *census, struct collection_key collection)
{
    return census->is_whole || map_find(&census->collections, KEY(collection));
}

static bool is_stopped(struct text stream_or_config)
{
    struct text state = doc_get(stream_or_config, "state").bytes;
    return text_is(state, "STOP") || text_is(state, "TERMINATED");
}

bool census_has_stopped(const struct dump_census *census, int64_t stream)
{
    return is_stopped(kept(&census->streams, KEY(stream)));
}

static bool has_no_progress(struct text stream_or_config)
{
    static const char *const fields[] = {"last_checkpoint", "last_persisted_op", "keepalive_op",
                                         "snapshot_done"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (doc_integer(stream_or_config, fields[i])) return false;
    return true;
}

static bool maps_definition(struct text mapping, int64_t definition)
{
    for (struct doc_cursor field = doc_fields(mapping); doc_next(&field);) {
        int64_t id = 0;
        definition_from_hex(field.item.bytes, &id);
        if (id == definition) return true;
    }
    return false;
}

/* The service deletes a stream's data when the stream has stopped, and when it restarts its
 * snapshot (after resetting its progress). In version 3, cleanup also drops the definitions that
 * only stopped configs have. */
bool census_is_clearing(const struct dump_census *census, int64_t stream, int64_t definition)
{
    struct text document = kept(&census->streams, KEY(stream));
    if (is_stopped(document)) return true;

    bool is_reset =
        text_is(doc_get(document, "state").bytes, "PROCESSING") && has_no_progress(document);
    bool may_be_live = false, stopped_config_has_it = false;
    struct text entries = doc_bytes(document, "sync_configs", ITEM_ARRAY);
    for (struct doc_cursor entry = doc_fields(entries); doc_next(&entry);) {
        struct text config = item_bytes(entry.item, ITEM_DOCUMENT);
        struct text mapping = kept(&census->configs, doc_bytes(config, "_id", ITEM_OID));
        is_reset &= has_no_progress(config);
        if (is_stopped(config))
            stopped_config_has_it |= !mapping.data || maps_definition(mapping, definition);
        else
            may_be_live |= maps_definition(mapping, definition);
    }
    if (is_reset) return true;
    if (may_be_live || !stopped_config_has_it) return false;

    /* Without sync_config, assume a definition is stopped only if its ops or states are gone. */
    int64_t key[] = {stream, definition};
    const struct definition_tally *tally = map_get(&census->definitions, KEY(key));
    return census->configs.count || !tally || !tally->has_ops || !tally->has_states;
}

bool census_uses_index(const struct dump_census *census, int64_t stream, int64_t index)
{
    struct text document = kept(&census->streams, KEY(stream));
    if (!document.data || census_is_clearing(census, stream, 0)) return false;
    struct text entries = doc_bytes(document, "sync_configs", ITEM_ARRAY);
    for (struct doc_cursor entry = doc_fields(entries); doc_next(&entry);) {
        struct text config = item_bytes(entry.item, ITEM_DOCUMENT);
        struct text mapping = kept(&census->indexes, doc_bytes(config, "_id", ITEM_OID));
        if (!is_stopped(config) && maps_definition(mapping, index)) return true;
    }
    return index == 0;
}

bool census_lost_states(const struct dump_census *census, int64_t stream, int64_t definition)
{
    int64_t key[] = {stream, definition};
    const struct definition_tally *tally = map_get(&census->definitions, KEY(key));
    /* Version 1 had buckets before it had states. */
    bool keeps_states =
        definition || doc_integer(kept(&census->streams, KEY(stream)), "storage_version") > 1;
    return keeps_states && tally && !tally->has_states &&
           census_covers(census, collection_key_of(DUMP_BUCKET_STATE, stream, definition));
}

/* A server may hold a restore of the bucket collections only. So a missing collection counts as
 * lost only if the server also has op_id_sequence. */
bool census_lost_kind(const struct dump_census *census, enum dump_kind kind, int64_t stream,
                      int64_t definition)
{
    bool is_shared = kind == DUMP_SYNC_RULES || kind == DUMP_SYNC_CONFIG || kind == DUMP_SEQUENCE;
    struct collection_key collection = collection_key_of(kind, stream, is_shared ? 0 : definition);
    if (census->kinds & DUMP_KIND_BIT(kind)) return false;
    return map_find(&census->collections, KEY(collection)) ||
           (census->is_whole && census->kinds & DUMP_KIND_BIT(DUMP_SEQUENCE));
}

enum status census_check_ops(const struct dump_census *census, struct error *error)
{
    map_each (entry, &census->definitions) {
        const struct definition_tally *tally = entry->value;
        int64_t stream = tally->stream, definition = tally->definition;
        if (tally->has_ops || census_is_clearing(census, stream, definition) ||
            !census_covers(census, collection_key_of(DUMP_CHUNK, stream, definition)))
            continue;
        char name[COLLECTION_NAME_BYTES] = "bucket_data";
        struct collection lost = {COLLECTION_BUCKET_DATA, .stream = stream, .id = definition};
        if (definition) collection_name(&lost, name);
        return error_set(error, STATUS_BAD_INPUT,
                         "the dump has lost the ops of %s, of which bucket_state still tells; "
                         "`bucketsim inspect` names the buckets",
                         name);
    }
    return STATUS_OK;
}

void census_add_notes(const struct dump_census *census, bool with_names, struct arena *arena,
                      sentence_list *notes)
{
    if (census->has_oplog)
        vector_push(notes, "The dump's oplog was not applied, so its collections may be of "
                           "different moments. To apply it, use mongorestore --oplogReplay and "
                           "read that server.");
    if (census->lacks_snapshot)
        vector_push(notes, "The server was not read at one snapshot, so a running service may "
                           "have changed it meanwhile.");
    if (!census->passed_over || !with_names) return;
    struct text names = {census->passed.data, census->passed.size};
    struct text sentence =
        text_format(arena, "Passed over, as copies or not storage: %.*s%s.", TEXT_ARGS(names),
                    census->passed_over > MOST_NAMES_SHOWN ? " and others" : "");
    vector_push(notes, sentence.data);
}
