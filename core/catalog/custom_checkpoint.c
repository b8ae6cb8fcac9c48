#include "core/catalog/custom_checkpoint.h"

#include "core/base/faults.h"

void custom_queue_add(struct custom_queue *queue, const struct custom_checkpoint *entry)
{
    struct custom_checkpoint copy = *entry;
    copy.user = text_copy(&queue->arena, entry->user);
    copy.event_id = text_copy(&queue->arena, entry->event_id);
    vector_push(&queue->entries, copy);
}

void custom_queue_clear(struct custom_queue *queue)
{
    arena_free(&queue->arena);
    vector_free(&queue->entries);
}

static struct collection collection_for(const struct context *context,
                                        const struct stored_config *config, int64_t event)
{
    if (config_is_legacy(config) || fault_on(context, FAULT_CUSTOM_CHECKPOINT_SHARED))
        return (struct collection){.kind = COLLECTION_LEGACY_CHECKPOINTS};
    return (struct collection){
        .kind = COLLECTION_CUSTOM_CHECKPOINTS, .stream = config->stream, .id = event};
}

static int64_t event_of(const struct custom_checkpoint *entry)
{
    return id_of(item_string(entry->event_id));
}

static enum status check_entry(struct context *context, const struct custom_checkpoint *entry,
                               const struct stored_configs *configs)
{
    if (!entry->event_id.size)
        return error_refuse(context->error, "event-id-required",
                            "the custom checkpoint for '%.*s' needs an event id",
                            TEXT_ARGS(entry->user));
    vector_each (config, configs)
        if (mapping_by_id(&config->mappings[DEFINITION_EVENT], event_of(entry))) return STATUS_OK;
    return error_refuse(context->error, "unknown-event-id",
                        "no sync config of this replication job has the event id '%.*s'",
                        TEXT_ARGS(entry->event_id));
}

static enum status create_collections(struct context *context, const struct custom_queue *queue,
                                      const struct stored_config *config)
{
    VECTOR(int64_t) events = {0};
    vector_each (entry, &queue->entries) vector_push(&events, event_of(entry));
    struct id_set distinct = id_set_of(events.items, events.count);

    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < distinct.count; i++) {
        struct collection collection = collection_for(context, config, distinct.items[i]);
        status = store_create(context, &collection);
    }
    vector_free(&events);
    return status;
}

enum status custom_queue_prepare(struct context *context, const struct custom_queue *queue,
                                 const struct stored_configs *configs)
{
    if (!queue->entries.count || config_is_legacy(&configs->items[0])) return STATUS_OK;
    vector_each (entry, &queue->entries) {
        enum status status = check_entry(context, entry, configs);
        if (status != STATUS_OK) return status;
    }
    return create_collections(context, queue, &configs->items[0]);
}

void custom_queue_put(struct context *context, const struct custom_queue *queue,
                      const struct stored_configs *configs, int64_t op, struct arena *arena,
                      struct transaction *transaction)
{
    const struct stored_config *config = &configs->items[0];
    vector_each (entry, &queue->entries) {
        struct collection collection = collection_for(context, config, event_of(entry));
        struct oid id = oid_of_user(context->hasher, config->stream, entry->user);
        bool legacy = collection.kind == COLLECTION_LEGACY_CHECKPOINTS;
        struct bson_item none = {0};
        struct text record = DOCUMENT(
            arena, {"_id", item_oid(oid_text(&id))}, {"user_id", item_string(entry->user)},
            {"sync_rules_id", legacy ? item_i32(config->stream) : none},
            {"checkpoint", item_i64(entry->number)}, {"op_id", item_i64(op)},
            {"checkpoint_requested_at", entry->expires ? item_date(entry->requested_at_ms) : none});
        transaction_add(transaction, WRITE_REPLACE, &collection, record);
    }
}

enum status custom_mode_check(struct context *context, struct text event, struct arena *scratch)
{
    if (event.size) return STATUS_OK;
    struct replication_streams streams;
    enum status status = streams_load_current(context, scratch, &streams);
    if (status != STATUS_OK) return status;
    const struct replication_stream *served = streams_serving(&streams);
    if ((served ? served->storage_version : context->knobs.storage_version) < 3) return STATUS_OK;
    return error_refuse(context->error, "event-name-required",
                        "custom mode needs the name of the event that writes checkpoints");
}

static enum status resolve_event(struct context *context, const struct stored_config *config,
                                 struct text name, struct collection *collection)
{
    const struct mapped_definition *event =
        mapping_by_name(&config->mappings[DEFINITION_EVENT], name);
    *collection = collection_for(context, config, event ? event->id : 0);
    if (event || config_is_legacy(config)) return STATUS_OK;
    return error_refuse(context->error, "unknown-event",
                        "the sync config being served has no event '%.*s'", TEXT_ARGS(name));
}

static struct write_checkpoint value_of(struct text record)
{
    return (struct write_checkpoint){true, doc_integer(record, "checkpoint")};
}

/* `*record` gets no value if the user has none. */
static enum status record_of(struct context *context, const struct stored_config *config,
                             struct text event, struct text user, struct arena *scratch,
                             struct text *record)
{
    *record = (struct text){0};
    struct key_range range = {0};
    struct scan scan = {.index = INDEX_USER, .ranges = &range, .range_count = 1};
    enum status status = resolve_event(context, config, event, &scan.collection);
    if (status != STATUS_OK) return status;
    range.low = range.high = scan.collection.kind == COLLECTION_LEGACY_CHECKPOINTS
                                 ? key_of_pair(item_string(user), item_i32(config->stream))
                                 : key_of(item_string(user));

    struct documents records = {0};
    status = store_scan(context, &scan, scratch, &records);
    if (records.count) *record = records.items[0];
    return status;
}

enum status custom_checkpoint_read(struct context *context, const struct stored_config *config,
                                   struct text event, struct text user, struct arena *scratch,
                                   struct write_checkpoint *found)
{
    struct text record;
    enum status status = record_of(context, config, event, user, scratch, &record);
    *found = record.data ? value_of(record) : (struct write_checkpoint){0};
    return status;
}

/* The service lists the changes of all users once, for all of its connections. Here each connection
 * starts from its own record, and counts the others' changes only if they decide the answer. */
enum status custom_checkpoint_change(struct context *context, const struct stored_config *config,
                                     struct text event, struct text user, int64_t after,
                                     int64_t until, struct arena *scratch,
                                     struct write_checkpoint *held)
{
    size_t most = (size_t)context->knobs.watch_max_changes;
    struct key_range range = {
        .low = key_of(item_i64(after)), .low_open = true, .high = key_of(item_i64(until))};
    struct scan scan = {
        .index = INDEX_OP_ID, .ranges = &range, .range_count = 1, .max_count = most + 1};
    enum status status = resolve_event(context, config, event, &scan.collection);
    if (status != STATUS_OK || until <= after) return status;

    struct text record;
    status = record_of(context, config, event, user, scratch, &record);
    if (!record.data || (held->present && value_of(record).number <= held->number)) return status;
    int64_t op = doc_integer(record, "op_id");
    bool is_in_range = op > after && op <= until;
    struct documents changes = {0};
    if (!is_in_range) status = store_scan(context, &scan, scratch, &changes);
    if (is_in_range || changes.count > most) *held = value_of(record);
    return status;
}
