/* Follows `sync_config`, the source tables and `sync_rules`: the configs, their stages and the
 * checkpoints that they publish. */
#include "core/base/number.h"
#include "sim/check/check.h"

/* If two definitions share a key, the first keeps it. */
static void index_definition(struct map *index, struct text key, struct named_id *named)
{
    struct map_entry *entry = map_add(index, key, NULL);
    if (!entry->value) entry->value = named;
}

static void read_mapping(struct instance_model *model, struct config_model *config,
                         struct text document)
{
    static const char *const paths[ID_KINDS] = {
        "rule_mapping.definitions", "rule_mapping.parameter_indexes", "rule_mapping.events"};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        struct bson_item names = doc_get(document, paths[kind]);
        if (names.type != ITEM_DOCUMENT) continue;
        for (struct doc_cursor field = doc_fields(names.bytes); doc_next(&field);)
            vector_push(
                &config->mapping[kind],
                (struct named_id){text_copy(model->arena, field.name), stored_id(field.item)});
        vector_each (named, &config->mapping[kind]) {
            struct text id = {(const char *)&named->id, sizeof named->id};
            index_definition(&config->by_id[kind], id, named);
            index_definition(&config->by_name[kind], named->name, named);
        }
    }
}

void model_write_config(struct instance_model *model, const struct write *write)
{
    struct text document = write->document;
    struct config_model *config = model_config(model, doc_get(document, "_id").bytes);
    if (config->is_stored || write->kind == WRITE_DELETE) return;
    config->is_stored = true;
    config->stream = model_stream(model, doc_integer(document, "replication_stream_id"));
    config->storage_version = doc_integer(document, "storage_version");
    config->has_event_ids = config->storage_version >= 3;
    read_mapping(model, config, document);
    struct error error;
    struct context context = model->instance->context;
    context.error = &error;
    context.marks = NULL;
    if (config_recall(&context, doc_get(document, "content").bytes, &config->parsed) != STATUS_OK)
        config->parsed = NULL;
}

static struct table_model read_table(struct text document, struct arena *arena)
{
    static const char *const fields[ID_KINDS] = {
        "bucket_data_source_ids", "parameter_lookup_source_ids", "event_definition_ids"};
    struct table_model table = {.done = doc_integer(document, "snapshot_done") != 0};
    if (!table.done) table.copied_rows = doc_integer(document, "snapshot_status.replicated_count");
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table.ids[kind].arena = arena;
        struct bson_item ids = doc_get(document, fields[kind]);
        if (ids.type != ITEM_ARRAY) continue;
        for (struct doc_cursor id = doc_fields(ids.bytes); doc_next(&id);)
            vector_push(&table.ids[kind], stored_id(id.item));
        vector_sort(&table.ids[kind], ids_ascending);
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

static void update_table(struct table_model *table, const struct table_model *after)
{
    table->done = after->done;
    table->copied_rows = after->copied_rows;
    table->deleted = after->deleted;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        table->ids[kind].count = 0;
        vector_each (id, &after->ids[kind]) vector_push(&table->ids[kind], *id);
    }
}

static void unlink_deleted(struct table_model *newest)
{
    for (struct table_model *table = newest; table; table = table->older)
        while (table->older && table->older->deleted) table->older = table->older->older;
}

void model_write_table(struct instance_model *model, const struct write *write)
{
    struct stream_model *stream = model_stream(model, write->collection.stream);
    struct text document = write->document, id = doc_get(document, "_id").bytes;
    struct table_model *table = map_get(&stream->tables, id);
    if (table) {
        struct table_model after = {.deleted = true};
        if (write->kind != WRITE_DELETE) after = read_table(document, model->scratch);
        TELL_CHECKS(model, table_changing, model, table, &after);
        update_table(table, &after);
    } else if (write->kind != WRITE_DELETE) {
        table = arena_new(model->arena, struct table_model);
        *table = read_table(document, model->arena);
        table->name = physical_name(document, model->arena);
        table->stream = stream;
        map_add(&stream->tables, id, model->arena)->value = table;
        struct map_entry *newest = map_add(&stream->newest_tables, table->name, NULL);
        table->older = newest->value;
        newest->value = table;
        unlink_deleted(table);
        TELL_CHECKS(model, table_added, model, table);
    }
    if (table && !table->done && !table->deleted)
        map_add(&stream->unfinished_tables, id, model->arena)->value = table;
    else
        map_remove(&stream->unfinished_tables, id);
}

void model_drop_tables(struct instance_model *model, const struct collection *collection)
{
    if (collection->kind != COLLECTION_SOURCE_TABLE) return;
    struct stream_model *stream = model_stream(model, collection->stream);
    map_clear(&stream->unfinished_tables);
    map_each (entry, &stream->tables)
        update_table(entry->value, &(struct table_model){.deleted = true});
}

static enum config_stage stage_of(struct text state)
{
    if (text_equal(state, TEXT("ACTIVE"))) return CONFIG_ACTIVE;
    if (text_equal(state, TEXT("PROCESSING"))) return CONFIG_PROCESSING;
    return text_equal(state, TEXT("ERRORED")) ? CONFIG_ERRORED : CONFIG_STOPPED;
}

static struct config_entry read_entry(struct instance_model *model, struct text document)
{
    struct doc_reader fields = doc_reader(document);
    struct config_entry entry = {.config = model_config(model, doc_take(&fields, "_id").bytes)};
    entry.stage = stage_of(doc_take(&fields, "state").bytes);
    struct bson_item checkpoint = doc_take(&fields, "last_checkpoint");
    entry.checkpoint.op = item_has_value(checkpoint) ? item_integer(checkpoint) : -1;
    entry.checkpoint.lsn = stored_lsn(doc_take(&fields, "last_checkpoint_lsn"));
    entry.no_checkpoint_before = stored_lsn(doc_take(&fields, "no_checkpoint_before"));
    entry.snapshot_done = doc_take_integer(&fields, "snapshot_done") != 0;
    return entry;
}

static void see_checkpoint(struct instance_model *model, const struct config_entry *entry)
{
    struct config_model *config = entry->config;
    struct published_checkpoint before = config_checkpoint(config), after = entry->checkpoint;
    if (after.lsn < 0) {
        if (before.lsn < 0 || entry->stage == CONFIG_STOPPED) return;
        config->stream->clearing = config->stream->was_cleared = true;
        config->published.count = 0;
        return;
    }
    if (after.op == before.op && after.lsn == before.lsn) return;
    if (model->actor->activity != ACTIVITY_LOAD)
        TELL_CHECKS(model, checkpoint_publishing, model, entry);
    if (model->actor->activity == ACTIVITY_HAND_MADE)
        after.is_unplaced = before.is_unplaced || config->stream->highest_op > before.op;
    config->stream->clearing = false;
    vector_push(&config->published, after);
}

static void see_snapshot(struct instance_model *model, const struct config_entry *entry)
{
    struct config_model *config = entry->config;
    bool changes = entry->snapshot_done != config->snapshot_done ||
                   entry->no_checkpoint_before != config->no_checkpoint_before;
    if (changes && model->actor->activity != ACTIVITY_LOAD)
        TELL_CHECKS(model, gate_changing, model, entry);
    if (entry->snapshot_done && !config->snapshot_done && model->actor->activity != ACTIVITY_LOAD)
        TELL_CHECKS(model, snapshot_ending, model, config);
    config->snapshot_done = entry->snapshot_done;
    config->no_checkpoint_before = entry->no_checkpoint_before;
}

static void see_stage(struct instance_model *model, const struct config_entry *entry)
{
    struct config_model *config = entry->config;
    if (entry->stage == config->stage) return;
    TELL_CHECKS(model, stage_changing, model, entry);
    if (config->stage == CONFIG_UNLISTED) vector_push(&model->listed, config);
    for (size_t i = model->listed.count; entry->stage == CONFIG_UNLISTED && i-- > 0;)
        if (model->listed.items[i] == config) vector_remove(&model->listed, i, 1);
    config->stage = entry->stage;
    config->is_loaded |= model->actor->activity == ACTIVITY_LOAD;
    config->was_served |= stage_is_served(entry->stage);
    if (entry->stage == CONFIG_STOPPED) config->stopped_in_step = model->steps;
    model->stages_changed = true;
}

static void list_config(struct stream_model *stream, struct config_model *config, int64_t write)
{
    if (config->listed_by_write == 0) vector_push(&stream->configs, config);
    config->listed_by_write = write;
    config->stream = stream;
}

/* True if the stream's document has lost the entry of any config. */
static bool see_unlisted(struct instance_model *model, struct stream_model *stream)
{
    size_t before = stream->configs.count;
    for (size_t i = 0; i < stream->configs.count;) {
        struct config_model *config = stream->configs.items[i];
        if (config->listed_by_write == stream->writes) {
            i++;
            continue;
        }
        see_stage(model, &(struct config_entry){config, .stage = CONFIG_UNLISTED});
        struct published_checkpoint last = config_checkpoint(config);
        stream->of_unlisted.op = max_i64(stream->of_unlisted.op, last.op);
        stream->of_unlisted.lsn = max_i64(stream->of_unlisted.lsn, last.lsn);
        config->listed_by_write = 0;
        vector_remove(&stream->configs, i, 1);
    }
    return stream->configs.count < before;
}

static void see_stream(struct instance_model *model, const struct write *write)
{
    struct doc_reader fields = doc_reader(write->document);
    int64_t id = doc_take_integer(&fields, "_id");
    struct text entries = item_bytes(doc_take(&fields, "sync_configs"), ITEM_ARRAY);
    struct text state = doc_take(&fields, "state").bytes;
    int64_t highest_op = doc_take_integer(&fields, "last_persisted_op");

    struct stream_model *stream = model_stream(model, id);
    bool was_terminated = stream->terminated, was_stopped = stream->stopped;
    stream->resume_lsn = stored_lsn(doc_take(&fields, "resume_lsn"));
    stream->flushed_lsn = stored_lsn(doc_take(&fields, "flushed_lsn"));
    stream->writes++;
    stream->loaded |= model->actor->activity == ACTIVITY_LOAD;
    stream->stopped = stage_of(state) == CONFIG_STOPPED;
    stream->has_errored |= stage_of(state) == CONFIG_ERRORED;
    stream->terminated = text_equal(state, TEXT("TERMINATED"));
    model->stages_changed |= stream->stopped != was_stopped;
    for (struct doc_cursor element = doc_fields(entries); doc_next(&element);) {
        if (element.item.type != ITEM_DOCUMENT) continue;
        struct config_entry entry = read_entry(model, element.item.bytes);
        entry.last_persisted_op = highest_op;
        list_config(stream, entry.config, stream->writes);
        see_stage(model, &entry);
        see_checkpoint(model, &entry);
        see_snapshot(model, &entry);
    }
    stream->highest_op = highest_op;
    bool is_cleaned = see_unlisted(model, stream) || (stream->terminated && !was_terminated);
    if (is_cleaned && model->actor->activity != ACTIVITY_LOAD)
        TELL_CHECKS(model, cleaned_up, model, stream);
}

void model_write_streams(struct instance_model *model, const struct transaction *transaction)
{
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_SYNC_RULES) see_stream(model, write);
    if (!model->stages_changed) return;
    model->served = model->processing = NULL;
    vector_each (config, &model->listed) {
        if (stage_is_served((*config)->stage)) model->served = *config;
        if ((*config)->stage == CONFIG_PROCESSING) model->processing = *config;
    }
}
