#include "core/catalog/stream.h"

#include "core/base/number.h"

static const struct collection sync_rules = {.kind = COLLECTION_SYNC_RULES};

static const char LOOKUP_COMPACTION[] = "parameter_compaction";
static const char LOOKUP_FENCE[] = "checkpoint_changes_invalid_before";

static const char *const state_names[] = {"PROCESSING", "ACTIVE", "ERRORED", "STOP", "TERMINATED"};

const char *state_name(enum life_state state) { return state_names[state]; }

static enum life_state state_of(struct bson_item item)
{
    for (enum life_state state = STATE_PROCESSING; state < STATE_TERMINATED; state++)
        if (text_is(item.bytes, state_names[state])) return state;
    return STATE_TERMINATED;
}

static int64_t op_of(struct bson_item item)
{
    return item_has_value(item) ? item_integer(item) : NO_OP;
}

static struct bson_item op_item(int64_t op) { return op == NO_OP ? item_null() : item_i64(op); }

static struct bson_item time_item(int64_t time_ms)
{
    return time_ms ? item_date(time_ms) : item_null();
}

static struct bson_item text_item(struct text text)
{
    return text.data ? item_string(text) : item_null();
}

static struct config_entry entry_decode(struct text document)
{
    struct doc_reader fields = doc_reader(document);
    struct config_entry entry = {.id = oid_of(doc_take(&fields, "_id"))};
    struct bson_item state = doc_take(&fields, "state");
    entry.state = state.type == ITEM_MISSING ? STATE_STOP : state_of(state);
    entry.checkpoint = op_of(doc_take(&fields, "last_checkpoint"));
    entry.lsn = lsn_of(doc_take(&fields, "last_checkpoint_lsn"));
    entry.no_checkpoint_before = lsn_of(doc_take(&fields, "no_checkpoint_before"));
    entry.snapshot_done = doc_take_integer(&fields, "snapshot_done");
    return entry;
}

static void entries_decode(struct bson_item entries, struct replication_stream *stream)
{
    for (struct doc_cursor entry = doc_fields(item_bytes(entries, ITEM_ARRAY)); doc_next(&entry);)
        if (entry.item.type == ITEM_DOCUMENT)
            vector_push(&stream->configs, entry_decode(entry.item.bytes));
}

struct replication_stream stream_empty(int64_t id, struct arena *arena)
{
    return (struct replication_stream){.id = id,
                                       .state = STATE_TERMINATED,
                                       .configs.arena = arena,
                                       .last_persisted_op = NO_OP,
                                       .resume_lsn = NO_LSN,
                                       .flushed_lsn = NO_LSN};
}

static struct replication_stream stream_decode(struct text document, struct arena *arena)
{
    struct doc_reader fields = doc_reader(document);
    struct replication_stream stream = stream_empty(doc_take_integer(&fields, "_id"), arena);
    stream.storage_version = doc_take_integer(&fields, "storage_version");
    entries_decode(doc_take(&fields, "sync_configs"), &stream);
    doc_take(&fields, "snapshot_lsn"); /* Taking every field in order saves searches. */
    stream.state = state_of(doc_take(&fields, "state"));
    stream.slot_name = doc_take(&fields, "slot_name").bytes;
    stream.checkpoint_ms = doc_take_integer(&fields, "last_checkpoint_ts");
    stream.fatal_error = doc_take(&fields, "last_fatal_error").bytes;
    stream.fatal_error_ms = doc_take_integer(&fields, "last_fatal_error_ts");
    stream.keepalive_ms = doc_take_integer(&fields, "last_keepalive_ts");
    stream.last_persisted_op = op_of(doc_take(&fields, "last_persisted_op"));
    stream.resume_lsn = lsn_of(doc_take(&fields, "resume_lsn"));
    stream.flushed_lsn = lsn_of(doc_take(&fields, "flushed_lsn"));
    struct text compaction = item_bytes(doc_take(&fields, LOOKUP_COMPACTION), ITEM_DOCUMENT);
    stream.lookup_fence = doc_integer(compaction, LOOKUP_FENCE);
    stream.lookups_compacted_before = doc_integer(compaction, "compacted_before");
    return stream;
}

enum status stream_load(struct context *context, int64_t id, struct arena *arena,
                        struct replication_stream *stream)
{
    struct key key = key_of(item_i32(id));
    struct text document = {0};
    enum status status = store_get(context, &sync_rules, &key, 1, arena, &document);
    if (status != STATUS_OK) return status;
    *stream = document.data ? stream_decode(document, arena) : stream_empty(id, arena);
    return STATUS_OK;
}

static struct replication_streams streams_decode(const struct documents *found, struct arena *arena)
{
    struct replication_streams streams = {
        arena_array(arena, struct replication_stream, found->count), 0};
    vector_each (document, found) streams.items[streams.count++] = stream_decode(*document, arena);
    return streams;
}

enum status streams_load(struct context *context, struct arena *arena,
                         struct replication_streams *streams)
{
    struct documents found;
    enum status status =
        store_scan(context, &(struct scan){.collection = sync_rules}, arena, &found);
    if (status == STATUS_OK) *streams = streams_decode(&found, arena);
    return status;
}

/* A stream never leaves TERMINATED, and a new one has the highest id. So the terminated streams at
 * the head of the collection need be read only once. */
static enum status scan_current(struct context *context, struct arena *arena,
                                struct documents *current)
{
    struct key_range later = {.low = key_of(item_i32(context->terminated_through)),
                              .low_open = true};
    struct scan scan = {
        .collection = sync_rules, .ranges = &later, .range_count = context->terminated_through > 0};
    struct documents found = {0};
    enum status status = store_scan(context, &scan, arena, &found);
    *current = (struct documents){.items = found.items};
    if (status != STATUS_OK) return status;
    vector_each (document, &found) {
        if (state_of(doc_field(*document, TEXT("state"))) != STATE_TERMINATED)
            current->items[current->count++] = *document;
        else if (current->count == 0)
            context->terminated_through = doc_integer(*document, "_id");
    }
    return STATUS_OK;
}

enum status streams_load_current(struct context *context, struct arena *arena,
                                 struct replication_streams *streams)
{
    struct documents found;
    enum status status = scan_current(context, arena, &found);
    if (status == STATUS_OK) *streams = streams_decode(&found, arena);
    return status;
}

static void put_lsn(struct buffer *out, const char *name, int64_t lsn)
{
    char room[LSN_TEXT_BYTES];
    doc_put(out, name, lsn_item(lsn, room));
}

static void put_entries(struct buffer *out, const struct replication_stream *stream)
{
    size_t array = doc_begin_field(out, "sync_configs", ITEM_ARRAY);
    for (size_t i = 0; i < stream->configs.count; i++) {
        const struct config_entry *entry = &stream->configs.items[i];
        size_t start = doc_begin_element(out, i, ITEM_DOCUMENT);
        doc_put(out, "_id", item_oid(oid_text(&entry->id)));
        doc_put(out, "state", item_string(text_of(state_name(entry->state))));
        doc_put(out, "last_checkpoint", op_item(entry->checkpoint));
        put_lsn(out, "last_checkpoint_lsn", entry->lsn);
        put_lsn(out, "no_checkpoint_before", entry->no_checkpoint_before);
        doc_put(out, "snapshot_done", item_bool(entry->snapshot_done));
        doc_end(out, start);
    }
    doc_end(out, array);
}

void stream_put(const struct replication_stream *stream, struct arena *arena,
                struct transaction *transaction)
{
    struct buffer out = {.arena = arena};
    buffer_reserve(&out, 400 + 200 * stream->configs.count);
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", item_i32(stream->id));
    doc_put(&out, "storage_version", item_i32(stream->storage_version));
    put_entries(&out, stream);
    doc_put(&out, "snapshot_lsn", item_null());
    doc_put(&out, "state", item_string(text_of(state_name(stream->state))));
    doc_put(&out, "slot_name", text_item(stream->slot_name));
    doc_put(&out, "last_checkpoint_ts", time_item(stream->checkpoint_ms));
    doc_put(&out, "last_fatal_error", text_item(stream->fatal_error));
    doc_put(&out, "last_fatal_error_ts", time_item(stream->fatal_error_ms));
    doc_put(&out, "last_keepalive_ts", time_item(stream->keepalive_ms));
    doc_put(&out, "last_persisted_op", op_item(stream->last_persisted_op));
    put_lsn(&out, "resume_lsn", stream->resume_lsn);
    if (stream->flushed_lsn != NO_LSN) put_lsn(&out, "flushed_lsn", stream->flushed_lsn);
    if (stream->lookup_fence || stream->lookups_compacted_before) {
        size_t compaction = doc_begin_field(&out, LOOKUP_COMPACTION, ITEM_DOCUMENT);
        doc_put(&out, LOOKUP_FENCE, item_i64(stream->lookup_fence));
        doc_put(&out, "compacted_before", item_i64(stream->lookups_compacted_before));
        doc_end(&out, compaction);
    }
    transaction_add(transaction, WRITE_REPLACE, &sync_rules, doc_end(&out, start));
}

struct config_entry *stream_entry(const struct replication_stream *stream, const struct oid *id)
{
    vector_each (entry, &stream->configs)
        if (oid_equal(&entry->id, id)) return entry;
    return NULL;
}

struct config_entry *stream_entry_in(const struct replication_stream *stream, enum life_state state)
{
    vector_each (entry, &stream->configs)
        if (entry->state == state) return entry;
    return NULL;
}

struct replication_stream *streams_serving(const struct replication_streams *streams)
{
    for (size_t i = streams->count; i-- > 0;)
        if (state_is_served(streams->items[i].state)) return &streams->items[i];
    return NULL;
}

int64_t stream_published_op(const struct replication_stream *stream)
{
    int64_t lowest_live = INT64_MAX, highest = NO_OP;
    vector_each (config, &stream->configs) {
        if (config->checkpoint == NO_OP) continue;
        if (state_is_live(config->state)) lowest_live = min_i64(lowest_live, config->checkpoint);
        highest = max_i64(highest, config->checkpoint);
    }
    return min_i64(lowest_live, highest);
}

void stream_stop(struct replication_stream *stream)
{
    stream->state = STATE_STOP;
    vector_each (entry, &stream->configs) entry->state = STATE_STOP;
}

static bool find_served(struct text document, struct served *served)
{
    struct doc_reader fields = doc_reader(document);
    int64_t stream = doc_take_integer(&fields, "_id");
    struct text entries = item_bytes(doc_take(&fields, "sync_configs"), ITEM_ARRAY);
    for (struct doc_cursor element = doc_fields(entries); doc_next(&element);) {
        struct text entry = item_bytes(element.item, ITEM_DOCUMENT);
        if (!state_is_served(state_of(doc_field(entry, TEXT("state"))))) continue;
        struct text compaction = doc_bytes(document, LOOKUP_COMPACTION, ITEM_DOCUMENT);
        *served =
            (struct served){stream, entry_decode(entry), doc_integer(compaction, LOOKUP_FENCE)};
        return true;
    }
    return false;
}

enum status served_load(struct context *context, struct arena *scratch, struct served *served)
{
    *served = (struct served){0};
    struct documents found;
    enum status status = scan_current(context, scratch, &found);
    if (status != STATUS_OK) return status;
    for (size_t i = found.count; i-- > 0;)
        if (find_served(found.items[i], served)) break;
    return STATUS_OK;
}

enum status stream_raise_to(struct context *context, int64_t stream, int64_t op,
                            struct arena *arena, struct transaction *transaction)
{
    struct replication_stream raised;
    enum status status = stream_load(context, stream, arena, &raised);
    if (status != STATUS_OK || !state_is_live(raised.state)) return status;
    raised.last_persisted_op = max_i64(raised.last_persisted_op, op);
    vector_each (entry, &raised.configs)
        if (state_is_live(entry->state) && entry->checkpoint != NO_OP)
            entry->checkpoint = max_i64(entry->checkpoint, op);
    stream_put(&raised, arena, transaction);
    return STATUS_OK;
}
