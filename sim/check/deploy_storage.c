/* Source tables and collections: nothing that a live config uses goes, and nothing else stays. */
#include <inttypes.h>

#include "sim/check/deploy.h"
#include "sim/check/once.h"

static bool keeps_rows(const struct shadow_table *table)
{
    return !table->deleted && table->ids[BUCKET_IDS].count + table->ids[LOOKUP_IDS].count > 0;
}

static struct shadow_table read_table(struct text document, struct arena *arena)
{
    static const char *const fields[ID_KINDS] = {
        "bucket_data_source_ids", "parameter_lookup_source_ids", "event_definition_ids"};
    struct shadow_table table = {.done = doc_integer(document, "snapshot_done") != 0};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table.ids[kind].arena = arena;
        struct item ids = doc_get(document, fields[kind]);
        if (ids.type != ITEM_ARRAY) continue;
        for (struct doc_cursor id = doc_fields(ids.bytes); doc_next(&id);)
            vector_push(&table.ids[kind], stored_id(id.item));
    }
    return table;
}

static struct text physical_name(struct text document, struct arena *arena)
{
    struct text schema = doc_get(document, "schema_name").bytes;
    struct buffer name = {.arena = arena};
    if (!text_equal(schema, TEXT("public"))) {
        buffer_append(&name, schema);
        buffer_byte(&name, '.');
    }
    buffer_append(&name, doc_get(document, "table_name").bytes);
    return buffer_text(&name);
}

static void broken(struct shadow *shadow, const struct shadow_table *table, const char *deed,
                   enum id_kind kind, int64_t id, const char *reason)
{
    verdict_break(shadow->verdict, INVARIANT_DEPLOY, "a source table of %s %s %s id %" PRIx64 "%s",
                  verdict_name(shadow->verdict, table->name), deed, id_kind_name(kind),
                  (uint64_t)id, reason);
}

static void judge_disjoint(struct shadow *shadow, const struct shadow_stream *stream,
                           const struct shadow_table *table)
{
    map_each (entry, &stream->tables) {
        const struct shadow_table *other = entry->value;
        if (other == table || other->deleted || !text_equal(other->name, table->name)) continue;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            vector_each (id, &table->ids[kind])
                if (table_has_id(other, kind, *id))
                    broken(shadow, table, "was made for", kind, *id, ", which another one covers");
    }
}

static void judge_memberships(struct shadow *shadow, const struct shadow_stream *stream,
                              const struct shadow_table *before, const struct shadow_table *after)
{
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        vector_each (id, &after->ids[kind])
            if (!table_has_id(before, kind, *id)) broken(shadow, before, "gained", kind, *id, "");
        vector_each (id, &before->ids[kind]) {
            const struct shadow_config *user = stream_live_user(stream, kind, *id);
            if (table_has_id(after, kind, *id) || !user || stream->clearing) continue;
            broken(shadow, before, after->deleted ? "was dropped with" : "lost", kind, *id,
                   user == shadow->served ? ", which the active config still uses"
                                          : ", which the processing config uses");
            verdict_show(shadow->verdict, "definition", "%s",
                         verdict_name(shadow->verdict, config_find_id(user, kind, *id)->name));
        }
    }
    if (before->done && !after->done && !after->deleted)
        verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                      "a finished source table of %s is to be snapshotted again",
                      verdict_name(shadow->verdict, before->name));
}

static void update_table(struct shadow *shadow, const struct shadow_stream *stream,
                         struct shadow_table *table, const struct shadow_table *after)
{
    if (after->done && !table->done)
        vector_each (config, &stream->configs)
            if (table_serves(after, *config))
                (*config)->snapshots_ended_at = shadow->source->source->last_change;
    table->done = after->done;
    table->deleted = after->deleted;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table->ids[kind].count = 0;
        vector_each (id, &after->ids[kind]) vector_push(&table->ids[kind], *id);
    }
}

void deploy_see_table(struct shadow *shadow, const struct actor *actor, const struct write *write)
{
    struct shadow_stream *stream = shadow_stream(shadow, write->collection.stream);
    struct text document = write->document, id = doc_get(document, "_id").bytes;
    struct shadow_table *table = map_get(&stream->tables, id);
    bool is_judged = actor->activity != ACTIVITY_LOAD;
    if (table) {
        struct shadow_table after = {.deleted = true};
        if (write->kind != WRITE_DELETE) after = read_table(document, shadow->scratch);
        if (is_judged) judge_memberships(shadow, stream, table, &after);
        if (is_judged && after.done && !table->done) once_judge_snapshot(shadow, stream, table);
        update_table(shadow, stream, table, &after);
    } else if (write->kind != WRITE_DELETE) {
        table = arena_new(shadow->arena, struct shadow_table);
        *table = read_table(document, shadow->arena);
        table->name = physical_name(document, shadow->arena);
        table->made_at = shadow->source->source->last_change;
        table->kept_rows = keeps_rows(table);
        map_add(&stream->tables, id, shadow->arena)->value = table;
        if (is_judged) judge_disjoint(shadow, stream, table);
    }
}

/* ID_KINDS for a collection that belongs to no one definition. */
static enum id_kind kind_of(const struct collection *collection)
{
    switch (collection->kind) {
    case COLLECTION_BUCKET_DATA: return BUCKET_IDS;
    case COLLECTION_PARAMETER_INDEX: return LOOKUP_IDS;
    case COLLECTION_CUSTOM_CHECKPOINTS: return EVENT_IDS;
    default: return ID_KINDS;
    }
}

static const struct shadow_table *table_of(const struct shadow_stream *stream,
                                           const struct collection *records)
{
    return map_get(&stream->tables, oid_text(&records->table));
}

static bool is_leftover(const struct shadow_stream *stream, const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (stream->terminated) return true;
    if (kind != ID_KINDS) return !stream_lists_id(stream, kind, collection->id);
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return false;
    const struct shadow_table *table = table_of(stream, collection);
    return table && (table->deleted || (table->kept_rows && !keeps_rows(table)));
}

static bool is_in_use(const struct shadow_stream *stream, const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (kind != ID_KINDS) return stream_live_user(stream, kind, collection->id) != NULL;
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return !stream->stopped;
    const struct shadow_table *table = table_of(stream, collection);
    for (kind = BUCKET_IDS; table && kind <= LOOKUP_IDS; kind++)
        vector_each (id, &table->ids[kind])
            if (stream_live_user(stream, kind, *id)) return true;
    return false;
}

static void collection_broken(struct shadow *shadow, const struct collection *collection,
                              const char *wrong)
{
    char room[COLLECTION_NAME_BYTES];
    struct text name = collection_name(collection, room);
    verdict_break(shadow->verdict, INVARIANT_DEPLOY, "collection %.*s %s", TEXT_ARGS(name), wrong);
}

static size_t find_collection(const struct shadow_stream *stream,
                              const struct collection *collection)
{
    size_t at = 0;
    while (at < stream->collections.count &&
           !collection_equal(&stream->collections.items[at], collection))
        at++;
    return at;
}

void deploy_see_create(struct shadow *shadow, const struct actor *actor,
                       const struct collection *collection)
{
    if (collection->stream == 0) return;
    struct shadow_stream *stream = shadow_stream(shadow, collection->stream);
    if (find_collection(stream, collection) < stream->collections.count) return;
    vector_push(&stream->collections, *collection);
    if (actor->activity != ACTIVITY_LOAD && is_leftover(stream, collection))
        collection_broken(shadow, collection, "was created, although no config uses it");
}

void deploy_see_drop(struct shadow *shadow, const struct collection *collection)
{
    if (collection->stream == 0) return;
    struct shadow_stream *stream = shadow_stream(shadow, collection->stream);
    size_t at = find_collection(stream, collection);
    if (at == stream->collections.count) return;
    vector_remove(&stream->collections, at, 1);
    if (!stream->clearing && is_in_use(stream, collection)) {
        collection_broken(shadow, collection, "was dropped, although a live config uses it");
        const struct shadow_table *table = table_of(stream, collection);
        if (table)
            verdict_show(shadow->verdict, "table", "%s",
                         verdict_name(shadow->verdict, table->name));
    }
    if (collection->kind != COLLECTION_SOURCE_TABLE) return;
    map_each (entry, &stream->tables)
        update_table(shadow, stream, entry->value, &(struct shadow_table){.deleted = true});
}

void deploy_judge_leftovers(struct shadow *shadow, const struct shadow_stream *stream)
{
    vector_each (collection, &stream->collections)
        if (is_leftover(stream, collection))
            collection_broken(shadow, collection, "has outlived the cleanup of its config");
    map_each (entry, &stream->tables) {
        const struct shadow_table *table = entry->value;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            vector_each (id, &table->ids[kind])
                if (!stream_lists_id(stream, kind, *id))
                    broken(shadow, table, "still has", kind, *id,
                           " after the cleanup of its config");
    }
    map_each (entry, &stream->buckets) {
        const struct history *bucket = entry->value;
        if (bucket->state.exists && !stream_lists_id(stream, BUCKET_IDS, bucket->definition))
            verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                          "the state of bucket %s has outlived the cleanup of its config",
                          verdict_name(shadow->verdict, bucket->name));
    }
}
