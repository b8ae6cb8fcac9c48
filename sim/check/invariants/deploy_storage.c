/* `deploy`, for source tables, collections and bucket states: nothing that a live config uses is
 * removed, and cleanup removes everything else. */
#include <inttypes.h>

#include "sim/check/check.h"

/* The stream's collections that exist, by name. */
static struct map *collections_of(struct instance_model *model, struct stream_model *stream)
{
    static const struct state_type type = {.size = sizeof(struct map)};
    struct map *collections = state_of(model, &stream->states, &type);
    collections->arena = model->arena;
    return collections;
}

/* Whether the table fed a bucket or a lookup when it was made, and so has source records. */
static bool *kept_rows(struct instance_model *model, struct table_model *table)
{
    static const struct state_type type = {.size = sizeof(bool)};
    return state_of(model, &table->states, &type);
}

static bool keeps_rows(const struct table_model *table)
{
    return !table->deleted && table->ids[BUCKET_IDS].count + table->ids[LOOKUP_IDS].count > 0;
}

static void broken(struct instance_model *model, const struct table_model *table, const char *deed,
                   enum id_kind kind, int64_t id, const char *reason)
{
    violation_add(model->violations, INVARIANT_DEPLOY,
                  "a source table of %s %s %s id %" PRIx64 "%s",
                  quoted_name(model->violations, table->name), deed, id_kind_name(kind),
                  (uint64_t)id, reason);
}

static void see_new_table(struct instance_model *model, struct table_model *table)
{
    *kept_rows(model, table) = keeps_rows(table);
    if (model->actor->activity == ACTIVITY_LOAD) return;
    for (const struct table_model *other = table->older; other; other = other->older) {
        if (other->deleted) continue;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            vector_each (id, &table->ids[kind])
                if (table_has_id(other, kind, *id))
                    broken(model, table, "was made for", kind, *id, ", which another one covers");
    }
}

static void judge_memberships(struct instance_model *model, struct table_model *before,
                              const struct table_model *after)
{
    const struct stream_model *stream = before->stream;
    if (model->actor->activity == ACTIVITY_LOAD) return;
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

static struct table_model *table_of(const struct stream_model *stream,
                                    const struct collection *records)
{
    return map_get(&stream->tables, oid_text(&records->table));
}

static bool is_leftover(struct instance_model *model, const struct stream_model *stream,
                        const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (stream->terminated) return true;
    if (kind != ID_KINDS) return !stream_lists_id(stream, kind, collection->id);
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return false;
    struct table_model *table = table_of(stream, collection);
    return table && (table->deleted || (*kept_rows(model, table) && !keeps_rows(table)));
}

static bool is_in_use(const struct stream_model *stream, const struct collection *collection)
{
    enum id_kind kind = kind_of(collection);
    if (kind != ID_KINDS) return stream_live_user(stream, kind, collection->id) != NULL;
    if (collection->kind != COLLECTION_SOURCE_RECORDS) return !stream->stopped;
    const struct table_model *table = table_of(stream, collection);
    return table && table_keeps_live_rows(table);
}

static void collection_broken(struct instance_model *model, const struct collection *collection,
                              const char *wrong)
{
    char room[COLLECTION_NAME_BYTES];
    struct text name = collection_name(collection, room);
    violation_add(model->violations, INVARIANT_DEPLOY, "collection %.*s %s", TEXT_ARGS(name),
                  wrong);
}

static void see_create(struct instance_model *model, const struct run_event *event)
{
    const struct collection *collection = event->collection;
    if (collection->stream == 0) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    char room[COLLECTION_NAME_BYTES];
    struct map_entry *known =
        map_add(collections_of(model, stream), collection_name(collection, room), model->arena);
    bool is_made_on_demand = collection->kind == COLLECTION_SOURCE_RECORDS ||
                             collection->kind == COLLECTION_CUSTOM_CHECKPOINTS;
    if (known->value && !is_made_on_demand && model_has(model, EVIDENCE_COSTS) &&
        !model->has_loaded)
        violation_add(model->violations, INVARIANT_REUSE, "collection %.*s is created again",
                      TEXT_ARGS(known->key));
    if (known->value) return;
    known->value = arena_copy(model->arena, collection, sizeof *collection);
    if (model->actor->activity != ACTIVITY_LOAD && is_leftover(model, stream, collection))
        collection_broken(model, collection, "was created, although no config uses it");
}

static void judge_leftovers(struct instance_model *model, struct stream_model *stream)
{
    const struct map *known = collections_of(model, stream);
    map_each (entry, known)
        if (is_leftover(model, stream, entry->value))
            collection_broken(model, entry->value, "has outlived the cleanup of its config");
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

static void see_drop(struct instance_model *model, const struct run_event *event)
{
    const struct collection *collection = event->collection;
    if (collection->stream == 0) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    char room[COLLECTION_NAME_BYTES];
    if (!map_remove(collections_of(model, stream), collection_name(collection, room))) return;
    if (stream->clearing || !is_in_use(stream, collection)) return;
    collection_broken(model, collection, "was dropped, although a live config uses it");
    const struct table_model *table = table_of(stream, collection);
    if (table)
        violation_show(model->violations, "table", "%s",
                       quoted_name(model->violations, table->name));
}

static void judge_bucket_state(struct instance_model *model, struct history *history,
                               const struct bucket_state *after)
{
    const struct stream_model *stream = history->stream;
    const char *wrong = NULL;
    if (after->exists && !stream_lists_id(stream, BUCKET_IDS, after->definition))
        wrong = "written, although no config has its definition any more";
    if (!after->exists && !stream->clearing &&
        stream_live_user(stream, BUCKET_IDS, after->definition))
        wrong = "deleted, although a live config uses it";
    if (wrong)
        violation_add(model->violations, INVARIANT_DEPLOY, "the state of bucket %s was %s",
                      quoted_name(model->violations, history->name), wrong);
}

const struct check deploy_storage_check = {
    .name = "deploy of source tables and collections",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_CREATE] = see_create, [EVENT_DROP] = see_drop},
    .bucket_state_changing = judge_bucket_state,
    .table_added = see_new_table,
    .table_changing = judge_memberships,
    .cleaned_up = judge_leftovers,
};
