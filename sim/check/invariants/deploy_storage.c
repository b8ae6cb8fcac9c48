/* Source tables and collections: nothing that a live config uses goes, and nothing else stays. */
#include <inttypes.h>

#include "sim/check/deploy.h"
#include "sim/check/invariants/once.h"

static bool keeps_rows(const struct table_model *table)
{
    return !table->deleted && table->ids[BUCKET_IDS].count + table->ids[LOOKUP_IDS].count > 0;
}

static struct table_model read_table(struct text document, struct arena *arena)
{
    static const char *const fields[ID_KINDS] = {
        "bucket_data_source_ids", "parameter_lookup_source_ids", "event_definition_ids"};
    struct table_model table = {.done = doc_integer(document, "snapshot_done") != 0};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table.ids[kind].arena = arena;
        struct bson_item ids = doc_get(document, fields[kind]);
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

static void broken(struct instance_model *model, const struct table_model *table, const char *deed,
                   enum id_kind kind, int64_t id, const char *reason)
{
    violation_add(model->violations, INVARIANT_DEPLOY,
                  "a source table of %s %s %s id %" PRIx64 "%s",
                  quoted_name(model->violations, table->name), deed, id_kind_name(kind),
                  (uint64_t)id, reason);
}

static void judge_disjoint(struct instance_model *model, const struct stream_model *stream,
                           const struct table_model *table)
{
    map_each (entry, &stream->tables) {
        const struct table_model *other = entry->value;
        if (other == table || other->deleted || !text_equal(other->name, table->name)) continue;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            vector_each (id, &table->ids[kind])
                if (table_has_id(other, kind, *id))
                    broken(model, table, "was made for", kind, *id, ", which another one covers");
    }
}

static void judge_memberships(struct instance_model *model, const struct stream_model *stream,
                              const struct table_model *before, const struct table_model *after)
{
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        vector_each (id, &after->ids[kind])
            if (!table_has_id(before, kind, *id)) broken(model, before, "gained", kind, *id, "");
        vector_each (id, &before->ids[kind]) {
            const struct config_model *user = stream_live_user(stream, kind, *id);
            if (table_has_id(after, kind, *id) || !user || stream->clearing) continue;
            broken(model, before, after->deleted ? "was dropped with" : "lost", kind, *id,
                   user == model->served ? ", which the active config still uses"
                                         : ", which the processing config uses");
            violation_show(model->violations, "definition", "%s",
                           quoted_name(model->violations, config_find_id(user, kind, *id)->name));
        }
    }
    if (before->done && !after->done && !after->deleted)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "a finished source table of %s is to be snapshotted again",
                      quoted_name(model->violations, before->name));
}

static void update_table(struct instance_model *model, const struct stream_model *stream,
                         struct table_model *table, const struct table_model *after)
{
    if (after->done && !table->done)
        vector_each (config, &stream->configs)
            if (table_serves(after, *config))
                (*config)->snapshots_ended_at = model->source->source->last_change;
    table->done = after->done;
    table->deleted = after->deleted;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table->ids[kind].count = 0;
        vector_each (id, &after->ids[kind]) vector_push(&table->ids[kind], *id);
    }
}

void deploy_see_table(struct instance_model *model, const struct actor *actor,
                      const struct write *write)
{
    struct stream_model *stream = model_stream(model, write->collection.stream);
    struct text document = write->document, id = doc_get(document, "_id").bytes;
    struct table_model *table = map_get(&stream->tables, id);
    bool is_judged = actor->activity != ACTIVITY_LOAD;
    if (table) {
        struct table_model after = {.deleted = true};
        if (write->kind != WRITE_DELETE) after = read_table(document, model->scratch);
        if (is_judged) judge_memberships(model, stream, table, &after);
        if (is_judged && after.done && !table->done) once_judge_snapshot(model, stream, table);
        update_table(model, stream, table, &after);
    } else if (write->kind != WRITE_DELETE) {
        table = arena_new(model->arena, struct table_model);
        *table = read_table(document, model->arena);
        table->name = physical_name(document, model->arena);
        table->made_at = model->source->source->last_change;
        table->kept_rows = keeps_rows(table);
        map_add(&stream->tables, id, model->arena)->value = table;
        if (is_judged) judge_disjoint(model, stream, table);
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

static const struct table_model *table_of(const struct stream_model *stream,
                                          const struct collection *records)
{
    return map_get(&stream->tables, oid_text(&records->table));
}

static bool is_leftover(const struct stream_model *stream, const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (stream->terminated) return true;
    if (kind != ID_KINDS) return !stream_lists_id(stream, kind, collection->id);
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return false;
    const struct table_model *table = table_of(stream, collection);
    return table && (table->deleted || (table->kept_rows && !keeps_rows(table)));
}

static bool is_in_use(const struct stream_model *stream, const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (kind != ID_KINDS) return stream_live_user(stream, kind, collection->id) != NULL;
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return !stream->stopped;
    const struct table_model *table = table_of(stream, collection);
    for (kind = BUCKET_IDS; table && kind <= LOOKUP_IDS; kind++)
        vector_each (id, &table->ids[kind])
            if (stream_live_user(stream, kind, *id)) return true;
    return false;
}

static void collection_broken(struct instance_model *model, const struct collection *collection,
                              const char *wrong)
{
    char room[COLLECTION_NAME_BYTES];
    struct text name = collection_name(collection, room);
    violation_add(model->violations, INVARIANT_DEPLOY, "collection %.*s %s", TEXT_ARGS(name),
                  wrong);
}

static size_t find_collection(const struct stream_model *stream,
                              const struct collection *collection)
{
    size_t at = 0;
    while (at < stream->collections.count &&
           !collection_equal(&stream->collections.items[at], collection))
        at++;
    return at;
}

void deploy_see_create(struct instance_model *model, const struct actor *actor,
                       const struct collection *collection)
{
    if (collection->stream == 0) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    if (find_collection(stream, collection) < stream->collections.count) return;
    vector_push(&stream->collections, *collection);
    if (actor->activity != ACTIVITY_LOAD && is_leftover(stream, collection))
        collection_broken(model, collection, "was created, although no config uses it");
}

void deploy_see_drop(struct instance_model *model, const struct collection *collection)
{
    if (collection->stream == 0) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    size_t at = find_collection(stream, collection);
    if (at == stream->collections.count) return;
    vector_remove(&stream->collections, at, 1);
    if (!stream->clearing && is_in_use(stream, collection)) {
        collection_broken(model, collection, "was dropped, although a live config uses it");
        const struct table_model *table = table_of(stream, collection);
        if (table)
            violation_show(model->violations, "table", "%s",
                           quoted_name(model->violations, table->name));
    }
    if (collection->kind != COLLECTION_SOURCE_TABLE) return;
    map_each (entry, &stream->tables)
        update_table(model, stream, entry->value, &(struct table_model){.deleted = true});
}

void deploy_judge_leftovers(struct instance_model *model, const struct stream_model *stream)
{
    vector_each (collection, &stream->collections)
        if (is_leftover(stream, collection))
            collection_broken(model, collection, "has outlived the cleanup of its config");
    map_each (entry, &stream->tables) {
        const struct table_model *table = entry->value;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            vector_each (id, &table->ids[kind])
                if (!stream_lists_id(stream, kind, *id))
                    broken(model, table, "still has", kind, *id,
                           " after the cleanup of its config");
    }
    map_each (entry, &stream->buckets) {
        const struct history *bucket = entry->value;
        if (bucket->state.exists && !stream_lists_id(stream, BUCKET_IDS, bucket->definition))
            violation_add(model->violations, INVARIANT_DEPLOY,
                          "the state of bucket %s has outlived the cleanup of its config",
                          quoted_name(model->violations, bucket->name));
    }
}
