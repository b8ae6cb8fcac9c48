/* `layout`, beyond the ops: each document has its collection's fields, in order and of the right
 * types, and a field is changed only by the kind of job that it belongs to. */
#include <inttypes.h>
#include <limits.h>

#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_LAYOUT, __VA_ARGS__)

/* Sets of BSON types, and of activities. */
enum {
    ABSENT = 1 << ITEM_MISSING,
    REAL = 1 << ITEM_DOUBLE,
    STRING = 1 << ITEM_STRING,
    OBJECT = 1 << ITEM_DOCUMENT,
    ARRAY = 1 << ITEM_ARRAY,
    BINARY = 1 << ITEM_BINARY,
    OID = 1 << ITEM_OID,
    BOOL = 1 << ITEM_BOOL,
    DATE = 1 << ITEM_DATE,
    NIL = 1 << ITEM_NULL,
    INT32 = 1 << ITEM_INT32,
    INT64 = 1 << ITEM_INT64,
    KEY = INT_MAX & ~ABSENT
};
enum {
    WRITER = 1 << ACTIVITY_REPLICATE | 1 << ACTIVITY_SNAPSHOT,
    COMPACTION = 1 << ACTIVITY_COMPACT,
    DEPLOY = 1 << ACTIVITY_DEPLOY,
    CLEANUP = 1 << ACTIVITY_CLEANUP,
    HAND = 1 << ACTIVITY_HAND_MADE,
    NOBODY = 1 << ACTIVITY_QUERY /* A query never writes. */
};

struct field {
    struct text name;
    unsigned types;
    unsigned changed_by;       /* Zero if any job may change it. */
    const struct field *inner; /* Of an object, or of each object in an array. */
};

#define NAME(literal) .name = {literal, sizeof(literal) - 1}
#define FORM(...) ((const struct field[]){__VA_ARGS__, {.types = 0}})

enum { MOST_FIELDS = 16, LARGE_BYTES = 1 << 20 };

/* clang-format off */
#define CUSTOM_CHECKPOINT(stream_types)                                                            \
    FORM({NAME("_id"), OID}, {NAME("user_id"), STRING}, {NAME("sync_rules_id"), stream_types},     \
         {NAME("checkpoint"), INT64}, {NAME("op_id"), INT64},                                      \
         {NAME("checkpoint_requested_at"), DATE | ABSENT})

static const struct field *const forms[COLLECTION_KINDS] = {
    [COLLECTION_SYNC_RULES] = FORM(
        {NAME("_id"), INT32},
        {NAME("storage_version"), INT32, NOBODY},
        {NAME("sync_configs"), ARRAY}, /* The model reads every field of these. */
        {NAME("snapshot_lsn"), NIL},
        {NAME("state"), STRING},
        {NAME("slot_name"), STRING, NOBODY},
        {NAME("last_checkpoint_ts"), DATE | NIL, WRITER},
        {NAME("last_fatal_error"), STRING | NIL, DEPLOY},
        {NAME("last_fatal_error_ts"), DATE | NIL, DEPLOY},
        {NAME("last_keepalive_ts"), DATE | NIL, WRITER},
        {NAME("last_persisted_op"), INT64 | NIL, WRITER | HAND | CLEANUP},
        {NAME("resume_lsn"), STRING | NIL, WRITER | CLEANUP},
        {NAME("flushed_lsn"), STRING | ABSENT, 1 << ACTIVITY_REPLICATE | CLEANUP},
        {NAME("parameter_compaction"), OBJECT | ABSENT, COMPACTION, FORM(
            {NAME("checkpoint_changes_invalid_before"), INT64},
            {NAME("compacted_before"), INT64})}),
    [COLLECTION_SYNC_CONFIG] = FORM(
        {NAME("_id"), OID}, {NAME("replication_stream_id"), INT32}, {NAME("created_at"), DATE},
        {NAME("storage_version"), INT32}, {NAME("content"), STRING}, {NAME("serialized_plan"), NIL},
        {NAME("rule_mapping"), OBJECT, .inner = FORM(
            {NAME("definitions"), OBJECT}, {NAME("parameter_indexes"), OBJECT},
            {NAME("events"), OBJECT | ABSENT})}),
    [COLLECTION_SOURCE_TABLE] = FORM(
        {NAME("_id"), OID}, {NAME("connection_id"), INT32}, {NAME("relation_id"), STRING, NOBODY},
        {NAME("schema_name"), STRING}, {NAME("table_name"), STRING, NOBODY},
        {NAME("replica_id_columns"), ARRAY, .inner = FORM(
            {NAME("name"), STRING}, {NAME("type"), STRING}, {NAME("type_oid"), INT32})},
        {NAME("snapshot_done"), BOOL, 1 << ACTIVITY_SNAPSHOT},
        {NAME("snapshot_status"), OBJECT | ABSENT, 1 << ACTIVITY_SNAPSHOT, FORM(
            {NAME("last_key"), BINARY}, {NAME("total_estimated_count"), INT32},
            {NAME("replicated_count"), INT32})},
        {NAME("bucket_data_source_ids"), ARRAY}, {NAME("parameter_lookup_source_ids"), ARRAY},
        {NAME("event_definition_ids"), ARRAY | ABSENT},
        {NAME("source_metadata"), NIL},
        {NAME("latest_pending_delete"), INT64 | ABSENT, 1 << ACTIVITY_REPLICATE | CLEANUP},
        {NAME("records_dropped"), BOOL | ABSENT, CLEANUP}),
    [COLLECTION_SOURCE_RECORDS] = FORM(
        {NAME("_id"), KEY}, {NAME("buckets"), ARRAY}, {NAME("data"), BINARY | NIL},
        {NAME("lookups"), ARRAY}, {NAME("pending_delete"), INT64 | ABSENT}),
    [COLLECTION_PARAMETER_INDEX] = FORM(
        {NAME("_id"), INT64},
        {NAME("key"), OBJECT, .inner = FORM({NAME("t"), OID}, {NAME("k"), KEY})},
        {NAME("lookup"), BINARY}, {NAME("bucket_parameters"), ARRAY}),
    [COLLECTION_BUCKET_DATA] = FORM(
        {NAME("_id"), OBJECT}, {NAME("min_op"), INT64}, {NAME("checksum"), INT64},
        {NAME("count"), INT32}, {NAME("size"), INT32}, {NAME("target_op"), INT64 | NIL},
        {NAME("has_clear_op"), BOOL | ABSENT}, {NAME("is_object"), BOOL | ABSENT},
        {NAME("ops"), ARRAY}),
    [COLLECTION_WRITE_CHECKPOINTS] = FORM(
        {NAME("_id"), OID}, {NAME("user_id"), STRING},
        {NAME("lsns"), OBJECT, .inner = FORM({NAME("1"), STRING})},
        {NAME("processed_at_lsn"), STRING | NIL}, {NAME("checkpoint_requested_at"), DATE | ABSENT},
        {NAME("client_id"), INT64}),
    [COLLECTION_CUSTOM_CHECKPOINTS] = CUSTOM_CHECKPOINT(ABSENT),
    [COLLECTION_LEGACY_CHECKPOINTS] = CUSTOM_CHECKPOINT(INT32),
};
/* clang-format on */

static bool has_type(const struct field *field, enum bson_item_type type)
{
    return field->types == KEY ? type != ITEM_MISSING
                               : type <= ITEM_INT64 && field->types >> type & 1;
}

static struct text misfit(const struct field *form, struct text document, struct bson_item *values);

static struct text inner_misfit(const struct field *field, struct bson_item item)
{
    if (item.type == ITEM_DOCUMENT) return misfit(field->inner, item.bytes, NULL);
    struct text wrong = {0};
    for (struct doc_cursor each = doc_fields(item.bytes); !wrong.data && doc_next(&each);)
        wrong = misfit(field->inner, item_bytes(each.item, ITEM_DOCUMENT), NULL);
    return wrong;
}

/* The name of the first field that is missing, unknown or of a wrong type, or no value. Unless
 * `values` is null, it gets the value of each field of the form. */
static struct text misfit(const struct field *form, struct text document, struct bson_item *values)
{
    struct doc_cursor stored = doc_fields(document);
    bool has_more = doc_next(&stored);
    for (const struct field *field = form; field->name.data; field++) {
        bool is_there = has_more && text_equal(stored.name, field->name);
        struct bson_item item = is_there ? stored.item : (struct bson_item){0};
        if (!has_type(field, item.type)) return field->name;
        if (values) values[field - form] = item;
        if (!is_there) continue;
        struct text wrong = field->inner ? inner_misfit(field, item) : (struct text){0};
        if (wrong.data) return wrong;
        has_more = doc_next(&stored);
    }
    return has_more ? stored.name : (struct text){0};
}

/* A document as it was last written: a hash of each field that has an owner. */
struct last_version {
    bool exists;
    uint64_t hashes[MOST_FIELDS];
};

static void judge_owners(struct instance_model *model, const struct field *form,
                         struct owned_state **states, const struct bson_item *values)
{
    static const struct state_type type = {.size = sizeof(struct last_version)};
    struct last_version *last = state_of(model, states, &type);
    for (size_t i = 0; form[i].name.data; i++) {
        if (!form[i].changed_by) continue;
        uint64_t hash =
            values[i].bytes.data ? hash_bytes(values[i].bytes) : (uint64_t)values[i].integer;
        if (last->exists && hash != last->hashes[i] &&
            !(form[i].changed_by >> model->actor->activity & 1))
            BROKEN(model, "`%s` was changed by a job that has no business with it",
                   form[i].name.data);
        last->hashes[i] = hash;
    }
    last->exists = true;
}

static void judge_new_config(struct instance_model *model, struct text document)
{
    const struct config_model *config = model_config(model, doc_get(document, "_id").bytes);
    if (!config->parsed) return;
    int64_t version = config->parsed->storage_version;
    if (config->storage_version != (version ? version : model_knobs(model)->storage_version))
        BROKEN(model, "config %zu was stored with storage version %" PRId64, config->number,
               config->storage_version);
    for (enum id_kind kind = 0; kind < ID_KINDS && config->parsed->edition < 3; kind++)
        for (size_t i = 0; i < config->mapping[kind].count; i++)
            if (config->mapping[kind].items[i].id != (int64_t)i + 1)
                BROKEN(model, "the mapping of config %zu is not stored in the order of its ids",
                       config->number);
    if (config->mapping[EVENT_IDS].count == 0 && doc_get(document, "rule_mapping.events").type)
        BROKEN(model, "config %zu was stored with an empty mapping of events", config->number);
}

static void judge_deployed_stream(struct instance_model *model, struct text document)
{
    int64_t id = doc_integer(document, "_id");
    struct text prefix = text_format(model->scratch, "powersync_%" PRId64 "_", id);
    const struct config_model *config =
        map_get(&model->configs_by_id, doc_get(document, "sync_configs.0._id").bytes);
    bool has_errored = text_is(doc_get(document, "state").bytes, "ERRORED");
    const char *wrong = NULL;
    if (!text_starts_with(doc_get(document, "slot_name").bytes, prefix)) wrong = "slot_name";
    if (config && doc_integer(document, "storage_version") != config->storage_version)
        wrong = "storage_version";
    if (has_errored && !(item_has_value(doc_get(document, "last_fatal_error")) &&
                         item_has_value(doc_get(document, "last_fatal_error_ts"))))
        wrong = "last_fatal_error";
    if (wrong) BROKEN(model, "replication stream %" PRId64 " has a wrong `%s`", id, wrong);
}

static bool has_large_row(struct instance_model *model, struct bson_item key)
{
    source_history_reach(model->source, model->source->source->last_change);
    vector_each (version, &model->source->changes)
        if ((*version)->bson.size > LARGE_BYTES && item_equal((*version)->row->key, key))
            return true;
    return false;
}

/* With a SQL source, a change may lack columns, so the record keeps the row. Only a row near
 * MongoDB's limit on a document is left out. */
static void judge_record(struct instance_model *model, const struct bson_item *values)
{
    enum { BUCKETS = 1, DATA, LOOKUPS, PENDING_DELETE };
    bool must_keep = model_knobs(model)->source != SOURCE_MONGODB && !values[PENDING_DELETE].type;
    bool keeps = values[DATA].type == ITEM_BINARY;
    if (keeps != must_keep &&
        (keeps || (values[BUCKETS].bytes.size + values[LOOKUPS].bytes.size < LARGE_BYTES &&
                   !has_large_row(model, values[0]))))
        BROKEN(model, "a source record %s its row", keeps ? "needlessly keeps" : "does not keep");
}

static void judge_write(struct instance_model *model, const struct write *write)
{
    enum collection_kind kind = write->collection.kind;
    const struct field *form = forms[kind];
    if (!form || write->kind == WRITE_DELETE) return;
    struct bson_item values[MOST_FIELDS] = {0};
    struct text wrong = misfit(form, write->document, values);
    if (wrong.data) {
        BROKEN(model, "in a document of %s, `%s` is missing, out of place or of a wrong type",
               collection_table[kind].prefix, quoted_name(model->violations, wrong));
    } else if (kind == COLLECTION_SOURCE_RECORDS) {
        judge_record(model, values);
    } else if (kind == COLLECTION_SYNC_CONFIG) {
        judge_new_config(model, write->document);
    } else if (kind == COLLECTION_SYNC_RULES) {
        judge_owners(model, form, &model_stream(model, values[0].integer)->states, values);
        if (model->actor->activity == ACTIVITY_DEPLOY)
            judge_deployed_stream(model, write->document);
    } else if (kind == COLLECTION_SOURCE_TABLE) {
        struct table_model *table =
            map_get(&model_stream(model, write->collection.stream)->tables, values[0].bytes);
        judge_owners(model, form, &table->states, values);
    }
}

/* This comes after the checks of the ops, whose messages say more. */
static void see_apply(struct instance_model *model, const struct run_event *event)
{
    if (!model->job || model->has_loaded || model->violations->count) return;
    vector_each (write, &event->transaction->writes) judge_write(model, write);
}

static void see_create(struct instance_model *model, const struct run_event *event)
{
    const struct collection *collection = event->collection;
    const struct collection_info *info = &collection_table[collection->kind];
    char room[COLLECTION_NAME_BYTES];
    struct text name = collection_name(collection, room);
    struct buffer owed = {.arena = model->scratch};
    buffer_string(&owed, info->prefix);
    if (info->suffix != SUFFIX_NONE) {
        buffer_byte(&owed, '_');
        buffer_i64(&owed, collection->stream);
    }
    if (info->suffix == SUFFIX_STREAM_AND_ID)
        buffer_format(&owed, "_%" PRIx64, (uint64_t)collection->id);
    if (info->suffix == SUFFIX_STREAM_AND_TABLE) {
        buffer_byte(&owed, '_');
        buffer_hex(&owed, oid_text(&collection->table));
    }
    if (!text_equal(name, buffer_text(&owed)))
        BROKEN(model, "collection %s was named %s", owed.data,
               quoted_name(model->violations, name));
}

const struct check layout_catalog_check = {
    .name = "layout of every field",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_APPLY] = see_apply, [EVENT_CREATE] = see_create},
};
