/* Loads source tables and source records, so that later changes can remove a loaded row from its
 * buckets, and parameter indexes, so that clients can find their buckets. */
#include "core/base/number.h"
#include "sim/service/model/loader.h"

static bool lists(struct text array, int64_t id)
{
    for (struct doc_cursor element = doc_fields(array); doc_next(&element);)
        if (id_of(element.item) == id) return true;
    return false;
}

/* Before version 3, a table has one source table, shared by every definition that reads it. */
static struct id_set members_of(struct loader *loader, struct text dumped, struct text name,
                                enum definition_kind kind)
{
    struct text listed = doc_bytes(dumped, membership_fields[kind], ITEM_ARRAY);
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

/* Whether the document belongs to the stream being loaded. Version 3 has the stream in the
 * collection's name; older versions have it in the field at `legacy_path`. */
static bool is_of_stream(const struct loader *loader, const struct dump_document *document,
                         const char *legacy_path, struct collection *collection)
{
    if (loader->is_legacy) return doc_integer(document->bson, legacy_path) == loader->dumped_stream;
    return collection_parse(document->collection, collection) &&
           collection->stream == loader->dumped_stream;
}

enum status loader_add_table(struct loader *loader, struct source_table table)
{
    /* An unfinished snapshot cannot continue: the scenario's source lacks the rows. */
    table.snapshot_done = true;
    source_table_put(&table, &loader->arena, &loader->transaction);
    struct loaded_table *known = arena_new(&loader->arena, struct loaded_table);
    known->table = table;
    map_add(&loader->tables, oid_text(&known->table.id), NULL)->value = known;
    if (!memberships_keep_rows(&table.ids)) return STATUS_OK;

    struct target *target = arena_new(&loader->arena, struct target);
    *target = (struct target){.id = table.id, .records = source_table_records(&table)};
    known->records = record_set_new(target, &loader->arena);
    return store_create(loader->context, &target->records);
}

static enum status load_table(struct loader *loader, const struct dump_document *document)
{
    struct collection collection;
    if (!is_of_stream(loader, document, "group_id", &collection)) return STATUS_OK;
    struct text id = doc_bytes(document->bson, "_id", ITEM_OID);
    struct text name = doc_bytes(document->bson, "table_name", ITEM_STRING);
    struct text schema = doc_bytes(document->bson, "schema_name", ITEM_STRING);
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

/* Before version 3, all lookups share one index, and a lookup's first two values name its
 * definition. Strips those two, and returns the definition's id, or 0 if no live config has it. */
static int64_t convert_lookup(struct loader *loader, struct text *lookup)
{
    if (!doc_is_valid(*lookup)) return 0;
    struct text name =
        text_format(&loader->arena, "%.*s#%.*s", TEXT_ARGS(doc_bytes(*lookup, "l.0", ITEM_STRING)),
                    TEXT_ARGS(doc_bytes(*lookup, "l.1", ITEM_STRING)));
    const struct mapped_definition *mapped =
        mapping_by_name(&loader->configs.items[0].mappings[DEFINITION_LOOKUP], name);

    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out), array = doc_begin_field(&out, "l", ITEM_ARRAY), index = 0;
    for (struct doc_cursor value = doc_fields(doc_bytes(*lookup, "l", ITEM_ARRAY));
         doc_next(&value); index++)
        if (index >= 2) doc_put_element(&out, index - 2, value.item);
    doc_end(&out, array);
    *lookup = doc_end(&out, start);
    return mapped ? mapped->id : 0;
}

static bool put_bucket_entry(struct loader *loader, struct buffer *out, size_t index,
                             struct text dumped)
{
    struct bucket_id bucket;
    struct text name = doc_bytes(dumped, "bucket", ITEM_STRING);
    struct text table = doc_bytes(dumped, "table", ITEM_STRING);
    struct text id = doc_bytes(dumped, "id", ITEM_STRING);
    if (!table.data || !id.data || !loader_bucket(loader, name, &bucket)) return false;
    char digits[DEFINITION_HEX_BYTES];
    record_put_bucket(out, index, definition_hex(bucket.definition, digits), bucket.name, table,
                      id);
    return true;
}

static bool put_lookup_entry(struct loader *loader, struct buffer *out, size_t index,
                             struct bson_item dumped)
{
    bool is_bare = dumped.type == ITEM_BINARY;
    if (is_bare != loader->is_legacy || (!is_bare && dumped.type != ITEM_DOCUMENT)) return false;
    struct text lookup = is_bare ? dumped.bytes : doc_bytes(dumped.bytes, "l", ITEM_BINARY);
    int64_t id = is_bare ? convert_lookup(loader, &lookup) : id_of(doc_get(dumped.bytes, "i"));
    if (!lookup.data || !loader_definition(loader, DEFINITION_LOOKUP, id)) return false;
    char digits[DEFINITION_HEX_BYTES];
    record_put_lookup(out, index, definition_hex(id, digits), lookup);
    return true;
}

/* A record's `buckets` or `lookups`, without the entries of definitions that are not live. */
static struct text entries_of(struct loader *loader, struct text record, const char *name)
{
    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out), count = 0;
    struct doc_cursor entry = doc_fields(doc_bytes(record, name, ITEM_ARRAY));
    while (doc_next(&entry)) {
        if (strcmp(name, "lookups") == 0)
            count += put_lookup_entry(loader, &out, count, entry.item);
        else
            count += put_bucket_entry(loader, &out, count, item_bytes(entry.item, ITEM_DOCUMENT));
    }
    return doc_end(&out, start);
}

/* The row converted to the source's column types, or null text if that is not possible. */
static struct text columns_of(struct loader *loader, struct text stored)
{
    if (!doc_is_valid(stored)) return (struct text){0};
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

static void announce_record(struct loader *loader, struct text table, const struct traced_row *row,
                            struct text dumped)
{
    struct loaded_row loaded = {.table = table, .key = row->key};
    loaded.row = columns_of(loader, doc_bytes(dumped, "data", ITEM_BINARY));
    /* The ops do not show all of a row whose record lists buckets that the dump lacks. */
    size_t listed = doc_count(doc_bytes(dumped, "buckets", ITEM_ARRAY)) +
                    doc_count(doc_bytes(dumped, "lookups", ITEM_ARRAY));
    if (!doc_count(loaded.row) && listed <= row->entries.count)
        loaded.stand_in = loader_stand_in(loader, row, table);
    struct bson_item id = doc_get(loaded.row, "id");
    if (id.type == ITEM_INT64)
        loaded.id = text_format(&loader->arena, "%lld", (long long)id.integer);
    else
        loaded.id =
            id.type == ITEM_STRING ? id.bytes : doc_bytes(dumped, "buckets.0.id", ITEM_STRING);
    loader->listener->see(loader->listener, &(struct run_event){EVENT_LOADED, .loaded = &loaded});
}

static enum status load_record(struct loader *loader, const struct dump_document *document)
{
    struct text dumped = document->bson;
    struct collection collection = {0};
    if (!is_of_stream(loader, document, "_id.g", &collection)) return STATUS_OK;
    struct text table =
        loader->is_legacy ? doc_bytes(dumped, "_id.t", ITEM_OID) : oid_text(&collection.table);
    const struct loaded_table *known = map_get(&loader->tables, table);
    struct record_set *set = known ? known->records : NULL;
    struct record record = {.key = doc_get(dumped, loader->is_legacy ? "_id.k" : "_id")};
    if (!set || record_is_tombstone(dumped)) return STATUS_OK;
    if (!item_has_value(record.key) || record.key.type == ITEM_ARRAY)
        return loader_reject(loader, "a source record has no key");

    struct traced_row *row = loader_row(loader, oid_text(&known->table.id), record.key);
    row->has_record = true;
    record.key = row->key;
    announce_record(loader, known->table.name, row, dumped);
    record_fill(set, &record, entries_of(loader, dumped, "buckets"),
                doc_bytes(dumped, "data", ITEM_BINARY), entries_of(loader, dumped, "lookups"));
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
        .lookup = doc_bytes(dumped, "lookup", ITEM_BINARY),
        .parameters = doc_bytes(dumped, "bucket_parameters", ITEM_ARRAY),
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
