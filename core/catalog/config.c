#include "core/catalog/config.h"

#include "core/base/doc_index.h"
#include "core/base/number.h"

static const struct collection sync_config = {.kind = COLLECTION_SYNC_CONFIG};

static const char *const mapping_fields[DEFINITION_KINDS] = {"definitions", "parameter_indexes",
                                                             "events"};

/* All but the rules and the mappings, whose documents it gives in `mappings`. */
static struct stored_config config_decode(struct text document,
                                          struct text mappings[DEFINITION_KINDS])
{
    struct doc_reader fields = doc_reader(document);
    struct stored_config config = {.id = oid_of(doc_take(&fields, "_id"))};
    config.stream = doc_take_integer(&fields, "replication_stream_id");
    config.created_ms = doc_take_integer(&fields, "created_at");
    config.storage_version = doc_take_integer(&fields, "storage_version");
    config.yaml = doc_take(&fields, "content").bytes;
    fields = doc_reader(item_bytes(doc_take(&fields, "rule_mapping"), ITEM_DOCUMENT));
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        mappings[kind] = item_bytes(doc_take(&fields, mapping_fields[kind]), ITEM_DOCUMENT);
    return config;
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
    struct doc_index ids = doc_index_of(stored, arena);
    for (size_t i = 0; i < definitions->count; i++) {
        struct mapped_definition *mapped = &mapping->items[i];
        mapped->name = definitions->items[i]->name;
        mapped->id = id_of(doc_index_find(&ids, mapped->name));
        if (!mapped->id)
            return error_set(context->error, STATUS_BAD_INPUT,
                             "a stored sync config has no id for its %s '%.*s'",
                             definition_kind_name(kind), TEXT_ARGS(mapped->name));
        if (kind == DEFINITION_BUCKET)
            mapped->bucket_prefix = bucket_prefix(mapped->name, config->stream, mapped->id, arena);
    }
    config->ids[kind] = mapping_ids(mapping, arena);
    return STATUS_OK;
}

enum status config_load(struct context *context, const struct oid *id, struct arena *arena,
                        struct stored_config *config)
{
    struct key key = key_of(item_oid(oid_text(id)));
    struct text document = {0};
    enum status status = store_get(context, &sync_config, &key, 1, arena, &document);
    if (status != STATUS_OK) return status;
    struct text mappings[DEFINITION_KINDS];
    *config = config_decode(document, mappings);
    if (!config->yaml.data)
        return error_set(context->error, STATUS_BAD_INPUT,
                         "a replication stream names a sync config that is not stored");

    status = rules_load(context, config->yaml, &config->rules);
    for (enum definition_kind kind = 0; status == STATUS_OK && kind <= DEFINITION_EVENT; kind++)
        status = join_mapping(context, mappings[kind], kind, arena, config);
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

/* Passes over documents that have no value. */
static struct stored_configs history_decode(const struct documents *found, struct arena *arena)
{
    struct stored_configs configs = {arena_array(arena, struct stored_config, found->count), 0};
    vector_each (document, found) {
        if (!document->data) continue;
        struct text mappings[DEFINITION_KINDS];
        struct stored_config *config = &configs.items[configs.count++];
        *config = config_decode(*document, mappings);
        for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
            if (mappings[kind].data) config->mappings[kind] = mapping_decode(mappings[kind], arena);
    }
    return configs;
}

static enum status scan_history(struct context *context, const struct scan *scan,
                                struct arena *arena, struct stored_configs *configs)
{
    struct documents found;
    enum status status = store_scan(context, scan, arena, &found);
    if (status == STATUS_OK) *configs = history_decode(&found, arena);
    return status;
}

enum status configs_load_history(struct context *context, struct arena *arena,
                                 struct stored_configs *configs)
{
    return scan_history(context, &(struct scan){.collection = sync_config}, arena, configs);
}

enum status configs_load_newest(struct context *context, struct arena *arena,
                                struct stored_configs *configs)
{
    struct scan scan = {.collection = sync_config, .descending = true, .max_count = 1};
    return scan_history(context, &scan, arena, configs);
}

enum status configs_load_listed(struct context *context, const struct replication_stream *stream,
                                struct arena *arena, struct stored_configs *configs)
{
    size_t count = stream->configs.count;
    struct key *keys = arena_array(arena, struct key, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of(item_oid(oid_text(&stream->configs.items[i].id)));
    struct documents found = {.items = arena_array(arena, struct text, count), .count = count};
    enum status status = store_get(context, &sync_config, keys, count, arena, found.items);
    if (status == STATUS_OK) *configs = history_decode(&found, arena);
    return status;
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
