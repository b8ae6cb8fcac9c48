/* `deploy`, for snapshots: which tables they copy, in what order, and whom they hold back. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_DEPLOY, __VA_ARGS__)

struct copying {
    int64_t added_in_step;
};

struct stream_copying {
    int64_t started_in_step;            /* When its replication job last started. */
    const struct table_model *latest;   /* The table that a snapshot last wrote. */
    const struct table_model *finished; /* The table that the present transaction marks done. */
};

static struct copying *copying_of(struct instance_model *model, struct table_model *table)
{
    static const struct state_type type = {.size = sizeof(struct copying)};
    return state_of(model, &table->states, &type);
}

static struct stream_copying *copying_in(struct instance_model *model, int64_t stream)
{
    static const struct state_type type = {.size = sizeof(struct stream_copying)};
    return state_of(model, &model_stream(model, stream)->states, &type);
}

static void see_new_table(struct instance_model *model, struct table_model *table)
{
    copying_of(model, table)->added_in_step = model->steps;
}

static bool has_id_by_name(const struct stream_model *stream, struct text name, enum id_kind kind,
                           int64_t id)
{
    const struct table_model *table = map_get(&stream->newest_tables, name);
    while (table && !table_has_id(table, kind, id)) table = table->older;
    return table != NULL;
}

/* The source may name a table with its schema. */
static bool has_event_anywhere(const struct stream_model *stream, int64_t id)
{
    map_each (entry, &stream->tables)
        if (table_has_id(entry->value, EVENT_IDS, id)) return true;
    return false;
}

/* An event's table has a source table from the start, even if the source has no rows for it. */
static void judge_event_tables(struct instance_model *model, const struct config_model *config)
{
    vector_each (event, &config->parsed->events) {
        const struct named_id *named = config_find_name(config, EVENT_IDS, event->name);
        vector_each (payload, &event->payloads) {
            const struct table_pattern *pattern = &(*payload)->output->table;
            if (!named || pattern->schema.data || !table_pattern_names_one_table(pattern)) continue;
            if (!(*payload)->where &&
                !has_id_by_name(config->stream, pattern->name, EVENT_IDS, named->id) &&
                !has_event_anywhere(config->stream, named->id))
                BROKEN(model, "config %zu has started without a source table for event %s",
                       config->number, quoted_name(model->violations, event->name));
        }
    }
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind != NOTICE_JOB_STARTED) return;
    int64_t stream = event->notice->job.stream;
    *copying_in(model, stream) = (struct stream_copying){.started_in_step = model->steps};
    const struct config_model *config = model->processing;
    if (config && config->stream->id == stream && config->parsed && !model->has_loaded)
        judge_event_tables(model, config);
}

/* How many definitions of the live configs come before the first that reads the table. From edition
 * 3, a mapping lists them in the order of the config. Before that this gives -1. */
static int64_t place_of(const struct table_model *table)
{
    int64_t place = 0;
    vector_each (config, &table->stream->configs) {
        if (!config_is_live(*config)) continue;
        if (!(*config)->parsed || (*config)->parsed->edition < 3) return -1;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            for (size_t i = 0; i < (*config)->mapping[kind].count; i++, place++)
                if (has_id_by_name(table->stream, table->name, kind,
                                   (*config)->mapping[kind].items[i].id))
                    return place;
    }
    return -1;
}

/* Tables are copied in the order of the configs, and those that streaming met later after them. */
static bool must_precede(struct instance_model *model, struct table_model *first,
                         struct table_model *second)
{
    int64_t started = copying_in(model, first->stream->id)->started_in_step;
    int64_t first_added = copying_of(model, first)->added_in_step,
            second_added = copying_of(model, second)->added_in_step;
    if (second_added > started) return first_added < second_added;
    int64_t place = place_of(first);
    return first_added <= started && place >= 0 && place < place_of(second);
}

/* Only a few tables are compared, as each comparison goes through the configs. */
static void judge_order(struct instance_model *model, struct table_model *table)
{
    enum { MOST_TABLES = 8 };
    const struct map *unfinished = &table->stream->unfinished_tables;
    if (unfinished->count > MOST_TABLES || !job_is_alone(model, model->job) ||
        job_argument(model->job, "table").bytes.data)
        return;
    map_each (entry, unfinished) {
        struct table_model *other = entry->value;
        if (other != table && table_is_live(other) && must_precede(model, other, table))
            BROKEN(model, "%s is copied before %s, against the order of the config",
                   quoted_name(model->violations, table->name),
                   quoted_name(model->violations, other->name));
    }
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    if (model->actor->activity != ACTIVITY_SNAPSHOT || model->has_loaded || !model->job) return;
    struct stream_copying *copying = copying_in(model, table->stream->id);
    if (copying->latest != table) judge_order(model, table);
    copying->latest = table;
    if (after->done) copying->finished = table;
}

static int rank_of(struct bson_item key)
{
    static const enum bson_item_type order[] = {ITEM_STRING, ITEM_BINARY, ITEM_OID};
    for (int i = 0; i < (int)COUNT_OF(order); i++)
        if (key.type == order[i]) return i + 1;
    return item_is_integer(key) ? 0 : -1;
}

/* In MongoDB's order: by type, and then by value. Keys of rarer types are not judged. */
static bool may_follow(struct bson_item earlier, struct bson_item later)
{
    if (rank_of(earlier) < 0 || rank_of(later) < 0) return true;
    if (rank_of(earlier) != rank_of(later)) return rank_of(earlier) < rank_of(later);
    if (item_is_integer(later)) return earlier.integer < later.integer;
    if (later.type == ITEM_BINARY &&
        (earlier.bytes.size != later.bytes.size || earlier.subtype != later.subtype))
        return true;
    return text_compare(earlier.bytes, later.bytes) < 0;
}

static void judge_keys(struct instance_model *model, const struct transaction *transaction)
{
    struct bson_item earlier = {0};
    vector_each (write, &transaction->writes) {
        if (write->collection.kind != COLLECTION_SOURCE_RECORDS) continue;
        struct bson_item key = doc_field(write->document, TEXT("_id"));
        if (!may_follow(earlier, key))
            BROKEN(model, "a snapshot copies row %s after row %s, against the order of keys",
                   quoted_key(model->violations, key), quoted_key(model->violations, earlier));
        earlier = key;
    }
}

/* Each table's snapshot ends with a commit where streaming stands, for the configs that it does not
 * hold back. */
static void judge_commit(struct instance_model *model, const struct stream_model *stream)
{
    int64_t lsn = stream->resume_lsn;
    if (model->instance->replication || !job_is_alone(model, model->job) ||
        stream->flushed_lsn > lsn)
        return;
    if (stream->highest_op < model->op_counter)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "a table's snapshot has left last_persisted_op below the op id counter");
    vector_each (each, &stream->configs) {
        const struct config_model *config = *each;
        struct published_checkpoint checkpoint = config_checkpoint(config);
        if (config_is_live(config) && config->snapshot_done &&
            config->no_checkpoint_before <= lsn &&
            (checkpoint.lsn < lsn || checkpoint.op < stream->highest_op))
            violation_add(model->violations, INVARIANT_PROGRESS,
                          "the end of a table's snapshot did not publish position %" PRId64
                          " for config %zu",
                          lsn, config->number);
    }
}

static void see_apply(struct instance_model *model, const struct run_event *event)
{
    if (model->actor->activity != ACTIVITY_SNAPSHOT || model->has_loaded) return;
    judge_keys(model, event->transaction);
    vector_each (write, &event->transaction->writes) {
        if (write->collection.kind != COLLECTION_SOURCE_TABLE) continue;
        struct stream_copying *copying = copying_in(model, write->collection.stream);
        if (copying->finished) judge_commit(model, copying->finished->stream);
        copying->finished = NULL;
    }
}

static bool awaits_a_table(const struct config_model *config)
{
    map_each (entry, &config->stream->unfinished_tables)
        if (table_serves(entry->value, config)) return true;
    return false;
}

/* A config is held back by its own tables only, and up to the source's head. */
static void judge_gate(struct instance_model *model, const struct config_entry *entry)
{
    const struct config_model *config = entry->config;
    if (entry->stage == CONFIG_STOPPED || model->has_loaded) return;
    const struct table_model *finished = copying_in(model, config->stream->id)->finished;
    if (config->snapshot_done && !entry->snapshot_done && !awaits_a_table(config))
        BROKEN(model, "config %zu is held back, although all its tables are copied",
               config->number);
    bool ends_snapshot =
        entry->snapshot_done && !config->snapshot_done && entry->no_checkpoint_before >= 0;
    if (entry->no_checkpoint_before == config->no_checkpoint_before && !ends_snapshot) return;
    if (finished && !table_serves(finished, config))
        BROKEN(model, "config %zu is held back by the snapshot of %s, which it does not use",
               config->number, quoted_name(model->violations, finished->name));
    if (entry->no_checkpoint_before != source_db_head(model->source->source))
        BROKEN(model,
               "config %zu is held back until position %" PRId64
               ", which is not where its snapshot ended",
               config->number, entry->no_checkpoint_before);
}

const struct check deploy_snapshots_check = {
    .name = "deploy of snapshots",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES | EVIDENCE_COSTS,
    .on = {[EVENT_APPLY] = see_apply, [EVENT_NOTICE] = see_notice},
    .table_added = see_new_table,
    .table_changing = see_table,
    .gate_changing = judge_gate,
};
