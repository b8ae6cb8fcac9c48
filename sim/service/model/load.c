/* Reading the dump, choosing its stream, and the catalog's documents. */
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/catalog/sequence.h"
#include "core/deploy/deploy.h"
#include "sim/service/model/loader.h"

enum { TRANSACTION_BYTES = 4 << 20, TRANSACTION_WRITES = 2000 };

enum status importer_reject(struct importer *importer, const char *format, ...)
{
    struct buffer cause = {.arena = &importer->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&cause, format, arguments);
    va_end(arguments);
    return error_set(importer->context->error, STATUS_BAD_INPUT, "the dump cannot be loaded: %s",
                     buffer_text(&cause).data);
}

enum status importer_note_op(struct importer *importer, int64_t op)
{
    importer->highest_op = max_i64(importer->highest_op, op);
    if (op >= 0 && op <= IMPORT_MOST_OP_ID) return STATUS_OK;
    return importer_reject(importer, "%lld is no op id", (long long)op);
}

enum status importer_apply(struct importer *importer)
{
    enum status status = store_apply(importer->context, &importer->transaction);
    importer->transaction.writes.count = importer->transaction_bytes = 0;
    if (status != STATUS_CONFLICT) return status;
    return importer_reject(importer, "two documents have one key, or two buckets one last op");
}

enum status importer_pace(struct importer *importer, size_t added_bytes)
{
    importer->transaction_bytes += added_bytes;
    bool is_full = importer->transaction_bytes >= TRANSACTION_BYTES ||
                   importer->transaction.writes.count >= TRANSACTION_WRITES;
    return is_full ? importer_apply(importer) : STATUS_OK;
}

const struct mapped_definition *importer_definition(const struct importer *importer,
                                                    enum definition_kind kind, int64_t id)
{
    vector_each (config, &importer->configs) {
        const struct mapped_definition *found = mapping_by_id(&config->mappings[kind], id);
        if (found) return found;
    }
    return NULL;
}

static enum status keep(struct dump_visitor *self, const struct dump_document *document,
                        struct error *error)
{
    (void)error;
    struct importer *importer = (struct importer *)self;
    struct dump_document copy = *document;
    copy.bson = text_copy(&importer->arena, document->bson);
    copy.bucket = typed_field(copy.bson, "_id.b", ITEM_STRING);
    copy.collection = text_copy(&importer->arena, document->collection);
    vector_push(&importer->documents[copy.kind], copy);
    return STATUS_OK;
}

static enum life_state state_in(struct text document)
{
    struct text name = typed_field(document, "state", ITEM_STRING);
    if (text_is(name, "PROCESSING")) return STATE_PROCESSING;
    /* An ERRORED stream has lost its place in a source that the scenario does not have anyway. */
    return text_is(name, "ACTIVE") || text_is(name, "ERRORED") ? STATE_ACTIVE : STATE_STOP;
}

struct text importer_choose_stream(const struct importer *importer)
{
    struct text chosen = {0};
    vector_each (stream, &importer->documents[DUMP_SYNC_RULES]) {
        enum life_state state = state_in(stream->bson);
        if (state == STATE_ACTIVE || (state == STATE_PROCESSING && !chosen.data))
            chosen = stream->bson;
    }
    return chosen;
}

static enum status add_entry(struct importer *importer, struct oid id, struct text dumped)
{
    struct config_entry entry = config_entry_new(id, state_in(dumped));
    if (stream_entry_in(&importer->stream, entry.state) || stream_entry(&importer->stream, &id))
        return importer_reject(importer, "two of its sync configs have one id or one state");
    entry.snapshot_done = entry.state == STATE_ACTIVE || doc_integer(dumped, "snapshot_done");
    if (entry.state == STATE_ACTIVE) {
        entry.checkpoint = doc_integer(dumped, "last_checkpoint");
        entry.position = 0;
    }
    vector_push(&importer->stream.configs, entry);
    return importer_note_op(importer, entry.checkpoint == NO_OP ? 0 : entry.checkpoint);
}

static enum status place_legacy_config(struct importer *importer, struct text dumped)
{
    struct deploy_request request = {.yaml = typed_field(dumped, "content", ITEM_STRING),
                                     .now_ms = importer->now_ms};
    if (!request.yaml.data) return importer_reject(importer, "sync_rules holds no sync config");
    struct deployment deployment;
    enum status status = deploy_config(importer->context, &request, &importer->arena, &deployment);
    if (status == STATUS_OK)
        status =
            stream_load(importer->context, deployment.stream, &importer->arena, &importer->stream);
    if (status != STATUS_OK) return status;
    importer->stream.configs.count = 0;
    return add_entry(importer, deployment.config, dumped);
}

/* Those of stopped configs too, so that a deploy does not give their ids out again. */
static enum status copy_configs(struct importer *importer)
{
    static const struct collection configs = {.kind = COLLECTION_SYNC_CONFIG};
    enum status status = configs_create_collections(importer->context, &(struct stored_configs){0},
                                                    &importer->arena);
    vector_each (config, &importer->documents[DUMP_SYNC_CONFIG]) {
        if (doc_integer(config->bson, "replication_stream_id") != importer->dumped_stream) continue;
        if (!typed_field(config->bson, "_id", ITEM_OID).data ||
            !typed_field(config->bson, "content", ITEM_STRING).data)
            return importer_reject(importer, "a document of sync_config lacks its id or its text");
        transaction_add(&importer->transaction, WRITE_INSERT, &configs, config->bson);
    }
    return status == STATUS_OK ? importer_apply(importer) : status;
}

static enum status place_configs(struct importer *importer, struct text dumped)
{
    if (importer->dumped_stream < 1 || importer->dumped_stream >= INT32_MAX)
        return importer_reject(importer, "its replication stream has no usable number");
    importer->stream = stream_empty(importer->dumped_stream, &importer->arena);
    importer->stream.storage_version = max_i64(doc_integer(dumped, "storage_version"), 3);
    importer->stream.slot_name = typed_field(dumped, "slot_name", ITEM_STRING);

    enum status status = copy_configs(importer);
    struct doc_cursor entry = doc_fields(typed_field(dumped, "sync_configs", ITEM_ARRAY));
    while (status == STATUS_OK && doc_next(&entry)) {
        if (entry.item.type != ITEM_DOCUMENT || !state_is_live(state_in(entry.item.bytes)))
            continue;
        status = add_entry(importer, oid_of(doc_get(entry.item.bytes, "_id")), entry.item.bytes);
    }
    if (status == STATUS_OK && !importer->stream.configs.count)
        return importer_reject(importer, "its replication stream has no live sync config");
    return status;
}

static enum status import_stream(struct importer *importer)
{
    struct text dumped = importer_choose_stream(importer);
    if (!dumped.data)
        return importer_reject(importer,
                               "it has no live replication stream in sync_rules; `bucketsim "
                               "inspect --extract` can still make a scenario of one bucket");
    importer->dumped_stream = doc_integer(dumped, "_id");
    importer->is_legacy = doc_get(dumped, "sync_configs").type == ITEM_MISSING;
    enum status status = importer->is_legacy ? place_legacy_config(importer, dumped)
                                             : place_configs(importer, dumped);

    struct context *context = importer->context;
    if (status == STATUS_OK)
        status =
            configs_load_live(context, &importer->stream, &importer->arena, &importer->configs);
    if (status == STATUS_REFUSED)
        return importer_reject(importer, "its sync config is refused at line %d: %.*s",
                               context->error->line, (int)strcspn(context->error->message, "\n"),
                               context->error->message);
    if (status == STATUS_OK)
        status = configs_create_collections(context, &importer->configs, &importer->arena);
    if (status != STATUS_OK) return status;

    bool is_served = stream_entry_in(&importer->stream, STATE_ACTIVE);
    importer->stream.state = is_served ? STATE_ACTIVE : STATE_PROCESSING;
    importer->stream.resume_position = 0;
    importer->stream.last_persisted_op = importer->highest_op;
    stream_put(&importer->stream, &importer->arena, &importer->transaction);
    return importer_apply(importer);
}

/* Real ids are random, but a dump made by a run holds ids that new ones must not meet. */
static int64_t last_table_number(const struct importer *importer)
{
    int64_t last = 0;
    map_each (entry, &importer->tables) {
        uint32_t number = 0;
        for (size_t i = OID_BYTES - 4; i < OID_BYTES; i++)
            number = number << 8 | (uint8_t)entry->key.data[i];
        struct oid ours = oid_numbered(SOURCE_TABLE_FIRST_BYTE, number);
        if (text_equal(oid_text(&ours), entry->key)) last = max_i64(last, number);
    }
    return last;
}

static enum status import_counters(struct importer *importer)
{
    importer->stream.last_persisted_op = importer->highest_op;
    vector_each (counter, &importer->documents[DUMP_SEQUENCE]) {
        if (!text_is(typed_field(counter->bson, "_id", ITEM_STRING), "main")) continue;
        enum status status = importer_note_op(importer, doc_integer(counter->bson, "op_id"));
        if (status != STATUS_OK) return status;
    }
    struct arena *arena = &importer->arena;
    struct catalog_counters counters = {importer->stream.id, last_table_number(importer)};
    catalog_counters_put(counters, arena, &importer->transaction);
    op_counter_write(&importer->transaction, arena, importer->highest_op, importer->now_ms);
    stream_put(&importer->stream, arena, &importer->transaction);
    return importer_apply(importer);
}

enum status dump_import(struct context *context, const char *source, const char *database,
                        int64_t now_ms, struct import_listener *listener)
{
    struct importer importer = {
        .visitor = {keep}, .context = context, .listener = listener, .now_ms = now_ms};
    importer.transaction = transaction_new(&importer.arena);
    importer.tables.arena = importer.row_key.arena = &importer.arena;
    struct dump_request request = {.source = source,
                                   .database = database,
                                   .kinds = DUMP_ALL_KINDS & ~DUMP_KIND_BIT(DUMP_CHECKPOINT),
                                   .census = &importer.census};

    enum status status = dump_read(&request, &importer.visitor, context->error);
    if (status == STATUS_OK) status = census_check_ops(&importer.census, context->error);
    if (status == STATUS_OK) status = importer_supply_catalog(&importer);
    if (status == STATUS_OK) status = import_stream(&importer);
    if (status == STATUS_OK) status = import_buckets(&importer);
    if (status == STATUS_OK) status = import_rows(&importer);
    if (status == STATUS_OK) status = import_counters(&importer);

    sentence_list notes = {.arena = &importer.arena};
    if (status == STATUS_OK) census_add_notes(&importer.census, true, &importer.arena, &notes);
    vector_each (note, &notes) listener->note(listener, *note);

    census_free(&importer.census);
    vector_free(&importer.placed);
    map_free(&importer.rows);
    for (size_t kind = 0; kind < DUMP_KINDS; kind++) vector_free(&importer.documents[kind]);
    arena_free(&importer.arena);
    return status;
}
