#include "core/catalog/config.h"

#include "core/base/number.h"

static const struct collection sync_config = {.kind = COLLECTION_SYNC_CONFIG};

static const char *const mapping_fields[DEFINITION_KINDS] = {"definitions", "parameter_indexes",
                                                             "events"};

static struct text stored_mapping(struct text document, enum definition_kind kind)
{
    return doc_bytes(doc_bytes(document, "rule_mapping", ITEM_DOCUMENT), mapping_fields[kind],
                     ITEM_DOCUMENT);
}

/* All but the rules and the mappings. */
static struct stored_config config_decode(struct text document)
{
    return (struct stored_config){.id = oid_of(doc_get(document, "_id")),
                                  .stream = doc_integer(document, "replication_stream_id"),
                                  .storage_version = doc_integer(document, "storage_version"),
                                  .created_ms = doc_integer(document, "created_at"),
                                  .yaml = doc_get(document, "content").bytes};
}

static struct text bucket_prefix(struct text name, int64_t stream, int64_t id, struct arena *arena)
{
    char digits[DEFINITION_HEX_BYTES];
    struct buffer out = {.arena = arena};
    buffer_append(&out, name);
    buffer_byte(&out, '.');
    buffer_append(&out, definition_hex(stream, digits));
    buffer_byte(&out, '.');
    buffer_append(&out, definition_hex(id, digits));
    return buffer_text(&out);
}

static enum status join_mapping(struct context *context, struct text stored,
                                enum definition_kind kind, struct arena *arena,
                                struct stored_config *config)
{
    const definition_list *definitions = &config->rules->definitions[kind];
    struct mapping *mapping = &config->mappings[kind];
    mapping->items = arena_array(arena, struct mapped_definition, definitions->count);
    mapping->count = definitions->count;
    for (size_t i = 0; i < definitions->count; i++) {
        struct mapped_definition *mapped = &mapping->items[i];
        mapped->name = definitions->items[i]->name;
        mapped->id = id_of(doc_field(stored, mapped->name));
        if (!mapped->id)
            return error_set(context->error, STATUS_BAD_INPUT,
                             "a stored sync config has no id for its %s '%.*s'",
                             definition_kind_name(kind), TEXT_ARGS(mapped->name));
        if (kind == DEFINITION_BUCKET)
            mapped->bucket_prefix = bucket_prefix(mapped->name, config->stream, mapped->id, arena);
    }
    return STATUS_OK;
}

enum status config_load(struct context *context, const struct oid *id, struct arena *arena,
                        struct stored_config *config)
{
    struct key key = key_of(item_oid(oid_text(id)));
    struct text document = {0};
    enum status status = store_get(context, &sync_config, &key, 1, arena, &document);
    if (status != STATUS_OK) return status;
    *config = config_decode(document);
    if (!config->yaml.data)
        return error_set(context->error, STATUS_BAD_INPUT,
                         "a replication stream names a sync config that is not stored");

    status = rules_load(context, config->yaml, &config->rules);
    for (enum definition_kind kind = 0; status == STATUS_OK && kind <= DEFINITION_EVENT; kind++)
        status = join_mapping(context, stored_mapping(document, kind), kind, arena, config);
    return status;
}

enum status configs_load_live(struct context *context, const struct replication_stream *stream,
                              struct arena *arena, struct stored_configs *configs)
{
    *configs = (struct stored_configs){
        .items = arena_array(arena, struct stored_config, stream->configs.count)};
    vector_each (entry, &stream->configs) {
        if (!state_is_live(entry->state)) continue;
        enum status status =
            config_load(context, &entry->id, arena, &configs->items[configs->count]);
        if (status != STATUS_OK) return status;
        configs->count++;
    }
    return STATUS_OK;
}

static struct mapping mapping_decode(struct text stored, struct arena *arena)
{
    struct mapping mapping = {arena_array(arena, struct mapped_definition, doc_count(stored)), 0};
    for (struct doc_cursor field = doc_fields(stored); doc_next(&field);)
        mapping.items[mapping.count++] =
            (struct mapped_definition){.name = field.name, .id = id_of(field.item)};
    return mapping;
}

enum status configs_load_history(struct context *context, struct arena *arena,
                                 struct stored_configs *configs)
{
    struct documents found;
    enum status status =
        store_scan(context, &(struct scan){.collection = sync_config}, arena, &found);
    if (status != STATUS_OK) return status;
    configs->items = arena_array(arena, struct stored_config, found.count);
    configs->count = found.count;
    for (size_t i = 0; i < found.count; i++) {
        configs->items[i] = config_decode(found.items[i]);
        for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
            configs->items[i].mappings[kind] =
                mapping_decode(stored_mapping(found.items[i], kind), arena);
    }
    return STATUS_OK;
}

const struct stored_config *configs_find(const struct stored_configs *configs, const struct oid *id)
{
    for (size_t i = 0; i < configs->count; i++)
        if (oid_equal(&configs->items[i].id, id)) return &configs->items[i];
    return NULL;
}

static int compare_by_id(const void *a, const void *b)
{
    const struct mapped_definition *left = a, *right = b;
    int order = compare_i64(left->id, right->id);
    return order ? order : text_compare(left->name, right->name);
}

struct mapping mapping_sorted(const struct mapping *mapping, struct arena *arena)
{
    if (!mapping->count) return *mapping;
    struct mapping sorted = {
        arena_copy(arena, mapping->items, mapping->count * sizeof *mapping->items), mapping->count};
    vector_sort(&sorted, compare_by_id);
    return sorted;
}

static void put_mapping(struct buffer *out, const char *name, struct mapping mapping)
{
    size_t start = doc_begin_field(out, name, ITEM_DOCUMENT);
    vector_each (mapped, &mapping) {
        char digits[DEFINITION_HEX_BYTES];
        doc_put_named(out, mapped->name, item_string(definition_hex(mapped->id, digits)));
    }
    doc_end(out, start);
}

void config_put(const struct stored_config *config, struct arena *arena,
                struct transaction *transaction)
{
    struct buffer out = {.arena = arena};
    buffer_reserve(&out, config->yaml.size + 400);
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", item_oid(oid_text(&config->id)));
    doc_put(&out, "replication_stream_id", item_i32(config->stream));
    doc_put(&out, "created_at", item_date(config->created_ms));
    doc_put(&out, "storage_version", item_i32(config->storage_version));
    doc_put(&out, "content", item_string(config->yaml));
    doc_put(&out, "serialized_plan", item_null());

    size_t mappings = doc_begin_field(&out, "rule_mapping", ITEM_DOCUMENT);
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
        const struct mapping *mapping = &config->mappings[kind];
        if (kind == DEFINITION_EVENT && !mapping->count) continue;
        put_mapping(&out, mapping_fields[kind],
                    config->rules->config->edition < 3 ? mapping_sorted(mapping, arena) : *mapping);
    }
    doc_end(&out, mappings);
    transaction_add(transaction, WRITE_INSERT, &sync_config, doc_end(&out, start));
}

const struct mapped_definition *mapping_by_id(const struct mapping *mapping, int64_t id)
{
    vector_each (mapped, mapping)
        if (mapped->id == id) return mapped;
    return NULL;
}

const struct mapped_definition *mapping_by_name(const struct mapping *mapping, struct text name)
{
    vector_each (mapped, mapping)
        if (text_equal(mapped->name, name)) return mapped;
    return NULL;
}

struct id_set mapping_ids(const struct mapping *mapping, struct arena *arena)
{
    int64_t *ids = arena_array(arena, int64_t, mapping->count);
    for (size_t i = 0; i < mapping->count; i++) ids[i] = mapping->items[i].id;
    return id_set_of(ids, mapping->count);
}

enum status bucket_is_deployed(struct context *context, const struct bucket_id *bucket,
                               struct arena *scratch, bool *deployed)
{
    *deployed = false;
    if (bucket->stream > INT32_MAX) return STATUS_OK;
    struct replication_stream stream;
    struct stored_configs configs = {0};
    enum status status = stream_load(context, bucket->stream, scratch, &stream);
    if (status == STATUS_OK) status = configs_load_live(context, &stream, scratch, &configs);
    vector_each (config, &configs) {
        const struct mapped_definition *mapped =
            mapping_by_id(&config->mappings[DEFINITION_BUCKET], bucket->definition);
        if (mapped && text_starts_with(bucket->name, mapped->bucket_prefix)) *deployed = true;
    }
    return status;
}
