/* `prune`: what has served its purpose is deleted. That is a tombstone once the checkpoint has
 * passed it, and an expired write checkpoint or a replaced lookup entry at the next compaction. */
#include <inttypes.h>

#include "sim/check/check.h"

/* A document that must go. `mark` is an op id, or the time of a request. */
struct doomed {
    struct collection collection;
    int64_t stream, mark;
};

/* All but the last map lead from a collection and an _id to a struct doomed. */
struct leftovers {
    struct map tombstones, requests, lookup_entries;
    struct map waiting; /* Managed write checkpoints that no commit has passed. `mark` is an LSN. */
    struct map newest_entries; /* From an index, a source row and a lookup to an op id. */
};

static struct leftovers *leftovers_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct leftovers)};
    struct leftovers *all = state_of(model, &model->states, &type);
    all->tombstones.arena = all->requests.arena = all->waiting.arena = model->arena;
    all->lookup_entries.arena = all->newest_entries.arena = model->arena;
    return all;
}

static struct text key_of_document(struct instance_model *model,
                                   const struct collection *collection, struct bson_item id)
{
    char room[COLLECTION_NAME_BYTES];
    model->key->size = 0;
    doc_put_named(model->key, collection_name(collection, room), id);
    return buffer_text(model->key);
}

/* A `mark` of 0 means that the document has gone, or may stay. */
static void note(struct instance_model *model, struct map *map, struct bson_item id,
                 struct doomed doomed)
{
    if (!doomed.mark && map->count == 0) return;
    struct text key = key_of_document(model, &doomed.collection, id);
    if (doomed.mark)
        map_add(map, key, model->arena)->value = arena_copy(model->arena, &doomed, sizeof doomed);
    else
        map_remove(map, key);
}

/* An entry replaces the one before it for the same source row and lookup. An entry with no
 * parameters is a removal, and goes with the entries that it has replaced. */
static void see_lookup_entry(struct instance_model *model, const struct write *write,
                             struct doomed doomed)
{
    struct leftovers *all = leftovers_of(model);
    struct text entry = write->document;
    doomed.mark = doc_integer(entry, "_id");
    key_of_document(model, &write->collection, doc_get(entry, "key"));
    buffer_append(model->key, doc_get(entry, "lookup").bytes);
    struct map_entry *newest = map_add(&all->newest_entries, buffer_text(model->key), model->arena);
    int64_t replaced = newest->number;
    bool is_removal = doc_count(doc_bytes(entry, "bucket_parameters", ITEM_ARRAY)) == 0;
    newest->number = is_removal ? 0 : doomed.mark;
    if (replaced) note(model, &all->lookup_entries, item_i64(replaced), doomed);
    if (is_removal) note(model, &all->lookup_entries, item_i64(doomed.mark), doomed);
}

/* A managed checkpoint can expire only once a commit has marked it as passed. True until then. */
static bool is_waiting(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_WRITE_CHECKPOINTS) return false;
    struct text record = write->document;
    bool waits =
        write->kind != WRITE_DELETE && !item_has_value(doc_get(record, "processed_at_lsn"));
    int64_t lsn = waits ? stored_lsn(doc_get(record, "lsns.1")) : 0;
    note(model, &leftovers_of(model)->waiting, doc_get(record, "_id"),
         (struct doomed){write->collection, .mark = lsn > 0 ? lsn : 0});
    return waits;
}

static void see_write(struct instance_model *model, const struct write *write)
{
    struct doomed doomed = {write->collection, .stream = write->collection.stream};
    bool stays = write->kind != WRITE_DELETE;
    struct map *map;
    switch (write->collection.kind) {
    case COLLECTION_SOURCE_RECORDS:
        map = &leftovers_of(model)->tombstones;
        if (stays) doomed.mark = item_integer(stored_pending_delete(write->document));
        break;
    case COLLECTION_WRITE_CHECKPOINTS:
    case COLLECTION_CUSTOM_CHECKPOINTS:
    case COLLECTION_LEGACY_CHECKPOINTS:
        map = &leftovers_of(model)->requests;
        if (!is_waiting(model, write) && stays)
            doomed.mark = doc_integer(write->document, "checkpoint_requested_at");
        if (!doomed.stream) doomed.stream = doc_integer(write->document, "sync_rules_id");
        break;
    case COLLECTION_PARAMETER_INDEX:
        map = &leftovers_of(model)->lookup_entries;
        if (!stays) break;
        if (model->actor->activity != ACTIVITY_LOAD) see_lookup_entry(model, write, doomed);
        return;
    default: return;
    }
    if (doomed.mark || map->count) note(model, map, doc_get(write->document, "_id"), doomed);
}

static void forget_collection(struct map *map, const struct collection *collection)
{
    map_each (entry, map)
        if (collection_equal(&((struct doomed *)entry->value)->collection, collection))
            map_remove(map, entry->key);
}

static void broken(struct instance_model *model, const struct doomed *doomed, const char *message)
{
    char room[COLLECTION_NAME_BYTES];
    struct text name = collection_name(&doomed->collection, room);
    violation_add(model->violations, INVARIANT_PRUNE, "%s", message);
    violation_show(model->violations, "collection", "%.*s", TEXT_ARGS(name));
}

static void judge_tombstones(struct instance_model *model)
{
    const struct config_model *served = model->served;
    if (!served || served->stage != CONFIG_ACTIVE || served->stream->loaded) return;
    map_each (entry, &leftovers_of(model)->tombstones) {
        const struct doomed *tombstone = entry->value;
        if (tombstone->stream != served->stream->id) continue;
        if (tombstone->mark > config_checkpoint(served).op) continue;
        broken(model, tombstone,
               "all is at rest, but the tombstone of a deleted row is still stored");
        violation_show(model->violations, "pending_delete", "%" PRId64, tombstone->mark);
        return;
    }
}

static void judge_waiting(struct instance_model *model)
{
    if (!model->served || model->served->stream->loaded) return;
    map_each (entry, &leftovers_of(model)->waiting) {
        const struct doomed *request = entry->value;
        if (request->mark < config_checkpoint(model->served).lsn)
            broken(
                model, request,
                "a commit has passed a write checkpoint without marking it, so it never expires");
    }
}

static void see_rest(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    judge_tombstones(model);
    judge_waiting(model);
}

static void see_drop(struct instance_model *model, const struct run_event *event)
{
    struct leftovers *all = leftovers_of(model);
    forget_collection(&all->tombstones, event->collection);
    forget_collection(&all->requests, event->collection);
    forget_collection(&all->lookup_entries, event->collection);
}

static void judge_requests(struct instance_model *model)
{
    if (!model->served || !stream_is_compacted(model->served->stream)) return;
    int64_t cutoff_ms = model_now(model) - model_knobs(model)->retention;
    map_each (entry, &leftovers_of(model)->requests) {
        const struct doomed *request = entry->value;
        if (request->mark >= cutoff_ms) continue;
        if (request->stream && !stream_is_compacted(model_stream(model, request->stream))) continue;
        broken(model, request, "a write checkpoint has outlived `retention` and a compaction");
        return;
    }
}

static void judge_lookups(struct instance_model *model, const struct job_model *job)
{
    map_each (entry, &leftovers_of(model)->lookup_entries) {
        const struct doomed *replaced = entry->value;
        const struct stream_model *stream = model_stream(model, replaced->stream);
        if (!stream_is_compacted(stream) || stream->loaded || stream_checkpoint(stream).op < 0 ||
            replaced->mark >= job_horizon(job, stream) ||
            !stream_live_user(stream, LOOKUP_IDS, replaced->collection.id))
            continue;
        broken(model, replaced, "an obsolete lookup entry has outlived an undisturbed compaction");
        violation_show(model->violations, "obsolete since", "op %" PRId64, replaced->mark);
        return;
    }
}

static void judge_job(struct instance_model *model, const struct job_model *job)
{
    judge_requests(model);
    judge_lookups(model, job);
}

const struct check prune_check = {
    .name = "prune",
    .promise = "Tombstones, expired write checkpoints and obsolete lookup entries are deleted.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_REST] = see_rest, [EVENT_DROP] = see_drop},
    .written = see_write,
    .compacted_undisturbed = judge_job,
};
