/* Source tables, source records and parameter indexes: what lets later changes take back a loaded
 * row, and clients find their buckets. */
#include "core/base/number.h"
#include "sim/service/model/loader.h"

static const char *const membership_fields[DEFINITION_KINDS] = {
    "bucket_data_source_ids", "parameter_lookup_source_ids", "event_definition_ids"};

static bool lists(struct text array, int64_t id)
{
    for (struct doc_cursor element = doc_fields(array); doc_next(&element);)
        if (id_of(element.item) == id) return true;
    return false;
}

/* Before version 3, a table has one source table, for all that reads it. */
static struct id_set members_of(struct loader *loader, struct text dumped, struct text name,
                                enum definition_kind kind)
{
    struct text listed = typed_field(dumped, membership_fields[kind], ITEM_ARRAY);
    VECTOR(int64_t) ids = {.arena = &loader->arena};
    vector_each (config, &loader->configs) {
        vector_each (definition, &config->rules->definitions[kind]) {
            int64_t id = config->mappings[kind].items[(*definition)->index].id;
            if (definition_reads(*definition, name) && (loader->is_legacy || lists(listed, id)))
                vector_push(&ids, id);
        }
    }
    return id_set_of(ids.items, ids.count);
}

static void name_table(struct loader *loader, struct text dumped, struct text name,
                       struct source_table *table)
{
    table->name = name;
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
        table->ids.of[kind] = members_of(loader, dumped, name, kind);
}

/* Whether a document of a collection that is named for its stream is of the stream imported. */
static bool is_of_stream(const struct loader *loader, const struct dump_document *document,
                         const char *legacy_path, struct collection *collection)
{
    if (loader->is_legacy) return doc_integer(document->bson, legacy_path) == loader->dumped_stream;
    return collection_parse(document->collection, collection) &&
           collection->stream == loader->dumped_stream;
}

enum status loader_add_table(struct loader *loader, struct source_table table)
{
    /* The scenario's source has none of the rows that a snapshot has still to copy. */
    table.snapshot_done = true;
    source_table_put(&table, &loader->arena, &loader->transaction);
    struct imported_table *imported = arena_new(&loader->arena, struct imported_table);
    imported->table = table;
    map_add(&loader->tables, oid_text(&imported->table.id), NULL)->value = imported;
    if (!memberships_keep_rows(&table.ids)) return STATUS_OK;

    struct target *target = arena_new(&loader->arena, struct target);
    *target = (struct target){.id = table.id, .records = source_table_records(&table)};
    imported->records = record_set_new(target, &loader->arena);
    return store_create(loader->context, &target->records);
}

static enum status load_table(struct loader *loader, const struct dump_document *document)
{
    struct collection collection;
    if (!is_of_stream(loader, document, "group_id", &collection)) return STATUS_OK;
    struct text id = typed_field(document->bson, "_id", ITEM_OID);
    struct text name = typed_field(document->bson, "table_name", ITEM_STRING);
    struct text schema = typed_field(document->bson, "schema_name", ITEM_STRING);
    if (!id.data || !name.size)
        return loader_reject(loader, "a source table lacks its id or its name");

    /* The dump does not say which schema was the default. */
    struct source_table table = {.id = oid_of(item_oid(id)), .stream = loader->stream.id};
    name_table(loader, document->bson, name, &table);
    if (memberships_empty(&table.ids))
        name_table(loader, document->bson,
                   text_format(&loader->arena, "%.*s.%.*s", TEXT_ARGS(schema), TEXT_ARGS(name)),
                   &table);
    return memberships_empty(&table.ids) ? STATUS_OK : loader_add_table(loader, table);
}

/* Before version 3, one index serves all lookups, and two values that name the lookup come first.
 * Gives its id, or 0 if no live config has it, and leaves only the values looked up by. */
static int64_t convert_lookup(struct loader *loader, struct text *lookup)
{
    struct error ignored;
    size_t offset = 0;
    if (!lookup->data || doc_check(*lookup, &offset, &ignored) != STATUS_OK) return 0;
    struct text name = text_format(&loader->arena, "%.*s#%.*s",
                                   TEXT_ARGS(typed_field(*lookup, "l.0", ITEM_STRING)),
                                   TEXT_ARGS(typed_field(*lookup, "l.1", ITEM_STRING)));
    const struct mapped_definition *mapped =
        mapping_by_name(&loader->configs.items[0].mappings[DEFINITION_LOOKUP], name);

    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out), array = doc_begin_field(&out, "l", ITEM_ARRAY), index = 0;
    for (struct doc_cursor value = doc_fields(typed_field(*lookup, "l", ITEM_ARRAY));
         doc_next(&value); index++)
        if (index >= 2) doc_put_element(&out, index - 2, value.item);
    doc_end(&out, array);
    *lookup = doc_end(&out, start);
    return mapped ? mapped->id : 0;
}

static void put_id(struct buffer *out, const char *name, int64_t id)
{
    char digits[DEFINITION_HEX_BYTES];
    doc_put(out, name, item_string(definition_hex(id, digits)));
}

static bool put_bucket_entry(struct loader *loader, struct buffer *out, struct text dumped)
{
    struct bucket_id bucket;
    struct text name = typed_field(dumped, "bucket", ITEM_STRING);
    struct text table = typed_field(dumped, "table", ITEM_STRING);
    struct text id = typed_field(dumped, "id", ITEM_STRING);
    if (!table.data || !id.data || !loader_bucket(loader, name, &bucket)) return false;
    put_id(out, "def", bucket.definition);
    doc_put(out, "bucket", item_string(bucket.name));
    doc_put(out, "table", item_string(table));
    doc_put(out, "id", item_string(id));
    return true;
}

static bool put_lookup_entry(struct loader *loader, struct buffer *out, struct bson_item dumped)
{
    bool is_bare = dumped.type == ITEM_BINARY;
    if (is_bare != loader->is_legacy || (!is_bare && dumped.type != ITEM_DOCUMENT)) return false;
    struct text lookup = is_bare ? dumped.bytes : typed_field(dumped.bytes, "l", ITEM_BINARY);
    int64_t id = is_bare ? convert_lookup(loader, &lookup) : id_of(doc_get(dumped.bytes, "i"));
    if (!lookup.data || !loader_definition(loader, DEFINITION_LOOKUP, id)) return false;
    put_id(out, "i", id);
    doc_put(out, "l", item_binary(lookup));
    return true;
}

/* A record's `buckets` or `lookups`, less the entries that no live config would heed. */
static struct text entries_of(struct loader *loader, struct text record, const char *name)
{
    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out), count = 0;
    struct doc_cursor entry = doc_fields(typed_field(record, name, ITEM_ARRAY));
    while (doc_next(&entry)) {
        size_t before = out.size, element = doc_begin_element(&out, count, ITEM_DOCUMENT);
        bool is_kept = strcmp(name, "lookups") == 0
                           ? put_lookup_entry(loader, &out, entry.item)
                           : entry.item.type == ITEM_DOCUMENT &&
                                 put_bucket_entry(loader, &out, entry.item.bytes);
        doc_end(&out, element);
        count += is_kept;
        if (!is_kept) out.size = before;
    }
    return doc_end(&out, start);
}

static struct text first_row_id(struct text record)
{
    struct text entries = typed_field(record, "buckets", ITEM_ARRAY);
    return typed_field(typed_field(entries, "0", ITEM_DOCUMENT), "id", ITEM_STRING);
}

/* The row with the types that the scenario's source has; or no value, if it is unsound. */
static struct text columns_of(struct loader *loader, struct text stored)
{
    struct error ignored;
    size_t offset = 0;
    if (!stored.data || doc_check(stored, &offset, &ignored) != STATUS_OK) return (struct text){0};
    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out);
    for (struct doc_cursor column = doc_fields(stored); doc_next(&column);) {
        struct bson_item value = column.item;
        if (value.type == ITEM_INT32 || value.type == ITEM_BOOL) value = item_i64(value.integer);
        if (!item_is_number(value) && value.type != ITEM_STRING && value.type != ITEM_BINARY &&
            value.type != ITEM_NULL)
            return (struct text){0};
        doc_put_named(&out, column.name, value);
    }
    return doc_end(&out, start);
}

static void announce_record(struct loader *loader, struct text table, struct bson_item key,
                            struct text dumped)
{
    struct loaded_row loaded = {.table = table, .key = key};
    loaded.row = columns_of(loader, typed_field(dumped, "data", ITEM_BINARY));
    struct bson_item id = doc_get(loaded.row, "id");
    if (id.type == ITEM_INT64)
        loaded.id = text_format(&loader->arena, "%lld", (long long)id.integer);
    else
        loaded.id = id.type == ITEM_STRING ? id.bytes : first_row_id(dumped);
    loader->listener->see(loader->listener, &(struct run_event){EVENT_LOADED, .loaded = &loaded});
}

static enum status load_record(struct loader *loader, const struct dump_document *document)
{
    struct text dumped = document->bson;
    struct collection collection = {0};
    if (!is_of_stream(loader, document, "_id.g", &collection)) return STATUS_OK;
    struct text table =
        loader->is_legacy ? typed_field(dumped, "_id.t", ITEM_OID) : oid_text(&collection.table);
    const struct imported_table *imported = map_get(&loader->tables, table);
    struct record_set *set = imported ? imported->records : NULL;
    struct record record = {.key = doc_get(dumped, loader->is_legacy ? "_id.k" : "_id")};
    if (!set || record_is_tombstone(dumped)) return STATUS_OK;
    if (!item_has_value(record.key) || record.key.type == ITEM_ARRAY)
        return loader_reject(loader, "a source record has no key");

    struct traced_row *row = loader_row(loader, oid_text(&imported->table.id), record.key);
    row->has_record = true;
    record.key = row->key;
    announce_record(loader, imported->table.name, record.key, dumped);
    record_fill(set, &record, entries_of(loader, dumped, "buckets"),
                typed_field(dumped, "data", ITEM_BINARY), entries_of(loader, dumped, "lookups"));
    transaction_add(&loader->transaction, WRITE_REPLACE, &set->target->records, record.document);
    return loader_pace(loader, record.document.size);
}

static bool holds_only_documents(struct text array)
{
    for (struct doc_cursor element = doc_fields(array); doc_next(&element);)
        if (element.item.type != ITEM_DOCUMENT) return false;
    return array.data != NULL;
}

static enum status load_parameters(struct loader *loader, const struct dump_document *document)
{
    struct text dumped = document->bson;
    struct collection collection = {0};
    if (!is_of_stream(loader, document, "key.g", &collection)) return STATUS_OK;
    struct parameter_entry entry = {
        .op_id = doc_integer(dumped, "_id"),
        .source_table = oid_of(doc_get(dumped, "key.t")),
        .source_key = doc_get(dumped, "key.k"),
        .lookup = typed_field(dumped, "lookup", ITEM_BINARY),
        .parameters = typed_field(dumped, "bucket_parameters", ITEM_ARRAY),
    };
    if (!entry.lookup.data || !item_has_value(entry.source_key) ||
        !holds_only_documents(entry.parameters))
        return loader_reject(loader, "parameter entry %lld is malformed", (long long)entry.op_id);

    int64_t id = loader->is_legacy ? convert_lookup(loader, &entry.lookup) : collection.id;
    if (!loader_definition(loader, DEFINITION_LOOKUP, id))
        return loader->is_legacy
                   ? loader_reject(loader, "parameter entry %lld is of no lookup in the config",
                                   (long long)entry.op_id)
                   : STATUS_OK;
    struct collection index = lookup_collection(loader->stream.id, id);
    loader_trace_lookup(loader, id, &entry);
    lookups_add(&loader->transaction, &index, &entry, &loader->arena);
    enum status status = loader_note_op(loader, entry.op_id);
    return status == STATUS_OK ? loader_pace(loader, dumped.size) : status;
}

static int compare_op_ids(const void *a, const void *b)
{
    const struct dump_document *first = a, *second = b;
    int order = compare_i64(doc_integer(first->bson, "_id"), doc_integer(second->bson, "_id"));
    return order ? order : text_compare(first->bson, second->bson);
}

enum status load_rows(struct loader *loader)
{
    enum status status = loader_trace_ops(loader);
    vector_sort(&loader->documents[DUMP_PARAMETER_ENTRY], compare_op_ids);
    vector_each (entry, &loader->documents[DUMP_PARAMETER_ENTRY])
        if (status == STATUS_OK) status = load_parameters(loader, entry);
    vector_each (table, &loader->documents[DUMP_SOURCE_TABLE])
        if (status == STATUS_OK) status = load_table(loader, table);
    if (status == STATUS_OK) status = loader_supply_tables(loader);
    vector_each (record, &loader->documents[DUMP_SOURCE_RECORD])
        if (status == STATUS_OK) status = load_record(loader, record);
    if (status == STATUS_OK) status = loader_supply_records(loader);
    return status == STATUS_OK ? loader_apply(loader) : status;
}
