/* Reading the dump, choosing its stream, and the catalog's documents. */
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/catalog/sequence.h"
#include "core/deploy/deploy.h"
#include "sim/data/dump/references.h"
#include "sim/service/model/loader.h"

enum { TRANSACTION_BYTES = 4 << 20, TRANSACTION_WRITES = 2000 };

enum status loader_reject(struct loader *loader, const char *format, ...)
{
    struct buffer cause = {.arena = &loader->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&cause, format, arguments);
    va_end(arguments);
    return error_set(loader->context->error, STATUS_BAD_INPUT, "the dump cannot be loaded: %s",
                     buffer_text(&cause).data);
}

enum status loader_note_op(struct loader *loader, int64_t op)
{
    loader->highest_op = max_i64(loader->highest_op, op);
    if (op >= 0 && op <= LOAD_MAX_OP_ID) return STATUS_OK;
    return loader_reject(loader, "%lld is no op id", (long long)op);
}

enum status loader_apply(struct loader *loader)
{
    enum status status = store_apply(loader->context, &loader->transaction);
    loader->transaction.writes.count = loader->transaction_bytes = 0;
    if (status != STATUS_CONFLICT) return status;
    return loader_reject(loader, "two documents have one key, or two buckets one last op");
}

enum status loader_pace(struct loader *loader, size_t added_bytes)
{
    loader->transaction_bytes += added_bytes;
    bool is_full = loader->transaction_bytes >= TRANSACTION_BYTES ||
                   loader->transaction.writes.count >= TRANSACTION_WRITES;
    return is_full ? loader_apply(loader) : STATUS_OK;
}

const struct mapped_definition *loader_definition(const struct loader *loader,
                                                  enum definition_kind kind, int64_t id)
{
    vector_each (config, &loader->configs) {
        const struct mapped_definition *found = mapping_by_id(&config->mappings[kind], id);
        if (found) return found;
    }
    return NULL;
}

static enum status keep(struct dump_visitor *self, const struct dump_document *document,
                        struct error *error)
{
    (void)error;
    struct loader *loader = (struct loader *)self;
    struct dump_document copy = *document;
    copy.bson = text_copy(&loader->arena, document->bson);
    copy.bucket = doc_bytes(copy.bson, "_id.b", ITEM_STRING);
    copy.collection = text_copy(&loader->arena, document->collection);
    vector_push(&loader->documents[copy.kind], copy);
    return STATUS_OK;
}

static enum life_state state_in(struct text document)
{
    struct text name = doc_bytes(document, "state", ITEM_STRING);
    if (text_is(name, "PROCESSING")) return STATE_PROCESSING;
    /* ERRORED means that the real source lost the resume LSN, which does not matter here. */
    return text_is(name, "ACTIVE") || text_is(name, "ERRORED") ? STATE_ACTIVE : STATE_STOP;
}

struct text loader_choose_stream(const struct loader *loader)
{
    struct text chosen = {0};
    vector_each (stream, &loader->documents[DUMP_SYNC_RULES]) {
        enum life_state state = state_in(stream->bson);
        if (state == STATE_ACTIVE || (state == STATE_PROCESSING && !chosen.data))
            chosen = stream->bson;
    }
    return chosen;
}

static enum status add_entry(struct loader *loader, struct oid id, struct text dumped)
{
    struct config_entry entry = config_entry_new(id, state_in(dumped));
    if (stream_entry_in(&loader->stream, entry.state) || stream_entry(&loader->stream, &id))
        return loader_reject(loader, "two of its sync configs have one id or one state");
    entry.snapshot_done = entry.state == STATE_ACTIVE || doc_integer(dumped, "snapshot_done");
    if (entry.state == STATE_ACTIVE) {
        entry.checkpoint = doc_integer(dumped, "last_checkpoint");
        entry.lsn = 0;
    }
    vector_push(&loader->stream.configs, entry);
    return loader_note_op(loader, entry.checkpoint == NO_OP ? 0 : entry.checkpoint);
}

static enum status place_legacy_config(struct loader *loader, struct text dumped)
{
    struct deploy_request request = {.yaml = doc_bytes(dumped, "content", ITEM_STRING),
                                     .now_ms = loader->now_ms};
    if (!request.yaml.data) return loader_reject(loader, "sync_rules holds no sync config");
    struct deployment deployment;
    enum status status = deploy_config(loader->context, &request, &loader->arena, &deployment);
    if (status == STATUS_OK)
        status = stream_load(loader->context, deployment.stream, &loader->arena, &loader->stream);
    if (status != STATUS_OK) return status;
    loader->stream.configs.count = 0;
    return add_entry(loader, deployment.config, dumped);
}

/* Copies stopped configs too, so that a deploy does not reuse their definition ids. */
static enum status copy_configs(struct loader *loader)
{
    static const struct collection configs = {.kind = COLLECTION_SYNC_CONFIG};
    enum status status =
        configs_create_collections(loader->context, &(struct stored_configs){0}, &loader->arena);
    vector_each (config, &loader->documents[DUMP_SYNC_CONFIG]) {
        if (doc_integer(config->bson, "replication_stream_id") != loader->dumped_stream) continue;
        if (!doc_bytes(config->bson, "_id", ITEM_OID).data ||
            !doc_bytes(config->bson, "content", ITEM_STRING).data)
            return loader_reject(loader, "a document of sync_config lacks its id or its text");
        transaction_add(&loader->transaction, WRITE_INSERT, &configs, config->bson);
    }
    return status == STATUS_OK ? loader_apply(loader) : status;
}

static enum status place_configs(struct loader *loader, struct text dumped)
{
    if (loader->dumped_stream < 1 || loader->dumped_stream >= INT32_MAX)
        return loader_reject(loader, "its replication stream has no usable number");
    loader->stream = stream_empty(loader->dumped_stream, &loader->arena);
    loader->stream.storage_version = max_i64(doc_integer(dumped, "storage_version"), 3);
    loader->stream.slot_name = doc_bytes(dumped, "slot_name", ITEM_STRING);

    enum status status = copy_configs(loader);
    struct doc_cursor entry = doc_fields(doc_bytes(dumped, "sync_configs", ITEM_ARRAY));
    while (status == STATUS_OK && doc_next(&entry)) {
        if (entry.item.type != ITEM_DOCUMENT || !state_is_live(state_in(entry.item.bytes)))
            continue;
        status = add_entry(loader, oid_of(doc_get(entry.item.bytes, "_id")), entry.item.bytes);
    }
    if (status == STATUS_OK && !loader->stream.configs.count)
        return loader_reject(loader, "its replication stream has no live sync config");
    return status;
}

static enum status load_stream(struct loader *loader)
{
    struct text dumped = loader_choose_stream(loader);
    if (!dumped.data)
        return loader_reject(loader, "it has no live replication stream in sync_rules; `bucketsim "
                                     "inspect --extract` can still make a scenario of one bucket");
    loader->dumped_stream = doc_integer(dumped, "_id");
    loader->is_legacy = doc_get(dumped, "sync_configs").type == ITEM_MISSING;
    enum status status =
        loader->is_legacy ? place_legacy_config(loader, dumped) : place_configs(loader, dumped);

    struct context *context = loader->context;
    if (status == STATUS_OK)
        status = configs_load_live(context, &loader->stream, &loader->arena, &loader->configs);
    if (status == STATUS_REFUSED)
        return loader_reject(loader, "its sync config is refused at line %d: %.*s",
                             context->error->line, (int)strcspn(context->error->message, "\n"),
                             context->error->message);
    if (status == STATUS_OK)
        status = configs_create_collections(context, &loader->configs, &loader->arena);
    if (status != STATUS_OK) return status;

    bool is_served = stream_entry_in(&loader->stream, STATE_ACTIVE);
    loader->stream.state = is_served ? STATE_ACTIVE : STATE_PROCESSING;
    loader->stream.resume_lsn = 0;
    loader->stream.last_persisted_op = loader->highest_op;
    stream_put(&loader->stream, &loader->arena, &loader->transaction);
    return loader_apply(loader);
}

/* A dump made by bucketsim has numbered source table ids, and new ids must not repeat them. */
static int64_t last_table_number(const struct loader *loader)
{
    int64_t last = 0;
    map_each (entry, &loader->tables) {
        struct oid id = oid_of(item_oid(entry->key));
        last = max_i64(last, source_table_number(&id));
    }
    return last;
}

static enum status load_counters(struct loader *loader)
{
    loader->stream.last_persisted_op = loader->highest_op;
    vector_each (counter, &loader->documents[DUMP_SEQUENCE]) {
        if (!text_is(doc_bytes(counter->bson, "_id", ITEM_STRING), "main")) continue;
        enum status status = loader_note_op(loader, doc_integer(counter->bson, "op_id"));
        if (status != STATUS_OK) return status;
    }
    struct arena *arena = &loader->arena;
    struct catalog_counters counters = {loader->stream.id, last_table_number(loader)};
    catalog_counters_put(counters, arena, &loader->transaction);
    op_counter_write(&loader->transaction, arena, loader->highest_op, loader->now_ms);
    stream_put(&loader->stream, arena, &loader->transaction);
    return loader_apply(loader);
}

enum status dump_load(struct context *context, const char *source, const char *database,
                      int64_t now_ms, struct listener *listener)
{
    struct loader loader = {
        .visitor = {keep}, .context = context, .listener = listener, .now_ms = now_ms};
    loader.transaction = transaction_new(&loader.arena);
    loader.tables.arena = loader.row_key.arena = &loader.arena;
    struct dump_request request = {.source = source,
                                   .database = database,
                                   .kinds = DUMP_ALL_KINDS & ~DUMP_KIND_BIT(DUMP_CHECKPOINT),
                                   .census = &loader.census};

    enum status status = dump_read(&request, &loader.visitor, context->error);
    if (status == STATUS_OK) status = census_check_ops(&loader.census, context->error);
    if (status == STATUS_OK) status = loader_supply_catalog(&loader);
    if (status == STATUS_OK) status = load_stream(&loader);
    if (status == STATUS_OK) status = load_buckets(&loader);
    if (status == STATUS_OK) status = load_rows(&loader);
    if (status == STATUS_OK) status = load_counters(&loader);

    sentence_list notes = {.arena = &loader.arena};
    if (status == STATUS_OK) {
        references_find_lost(&loader.census, &loader.arena, &notes);
        vector_each (name, &notes)
            *name =
                text_format(&loader.arena, "The dump has lost %s, which lookups need.", *name).data;
        census_add_notes(&loader.census, true, &loader.arena, &notes);
    }
    vector_each (note, &notes) {
        struct bson_item sentence = item_string(text_of(*note));
        listener->see(listener, &(struct run_event){EVENT_ROW, .row = {NULL, &sentence, 1}});
    }

    census_free(&loader.census);
    vector_free(&loader.placed);
    map_free(&loader.rows);
    for (size_t kind = 0; kind < DUMP_KINDS; kind++) vector_free(&loader.documents[kind]);
    evaluation_free(&loader.evaluation);
    arena_free(&loader.arena);
    return status;
}
