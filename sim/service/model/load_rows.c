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
static struct id_set members_of(struct importer *importer, struct text dumped, struct text name,
                                enum definition_kind kind)
{
    struct text listed = typed_field(dumped, membership_fields[kind], ITEM_ARRAY);
    VECTOR(int64_t) ids = {.arena = &importer->arena};
    vector_each (config, &importer->configs) {
        vector_each (definition, &config->rules->definitions[kind]) {
            int64_t id = config->mappings[kind].items[(*definition)->index].id;
            if (definition_reads(*definition, name) && (importer->is_legacy || lists(listed, id)))
                vector_push(&ids, id);
        }
    }
    return id_set_of(ids.items, ids.count);
}

static void name_table(struct importer *importer, struct text dumped, struct text name,
                       struct source_table *table)
{
    table->name = name;
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
        table->ids.of[kind] = members_of(importer, dumped, name, kind);
}

/* Whether a document of a collection that is named for its stream is of the stream imported. */
static bool is_of_stream(const struct importer *importer, const struct dump_document *document,
                         const char *legacy_path, struct collection *collection)
{
    if (importer->is_legacy)
        return doc_integer(document->bson, legacy_path) == importer->dumped_stream;
    return collection_parse(document->collection, collection) &&
           collection->stream == importer->dumped_stream;
}

enum status importer_add_table(struct importer *importer, struct source_table table)
{
    /* The scenario's source has none of the rows that a snapshot has still to copy. */
    table.snapshot_done = true;
    source_table_put(&table, &importer->arena, &importer->transaction);
    struct imported_table *imported = arena_new(&importer->arena, struct imported_table);
    imported->table = table;
    map_add(&importer->tables, oid_text(&imported->table.id), NULL)->value = imported;
    if (!memberships_keep_rows(&table.ids)) return STATUS_OK;

    struct target *target = arena_new(&importer->arena, struct target);
    *target = (struct target){.id = table.id, .records = source_table_records(&table)};
    imported->records = record_set_new(target, &importer->arena);
    return store_create(importer->context, &target->records);
}

static enum status import_table(struct importer *importer, const struct dump_document *document)
{
    struct collection collection;
    if (!is_of_stream(importer, document, "group_id", &collection)) return STATUS_OK;
    struct text id = typed_field(document->bson, "_id", ITEM_OID);
    struct text name = typed_field(document->bson, "table_name", ITEM_STRING);
    struct text schema = typed_field(document->bson, "schema_name", ITEM_STRING);
    if (!id.data || !name.size)
        return importer_reject(importer, "a source table lacks its id or its name");

    /* The dump does not say which schema was the default. */
    struct source_table table = {.id = oid_of(item_oid(id)), .stream = importer->stream.id};
    name_table(importer, document->bson, name, &table);
    if (memberships_empty(&table.ids))
        name_table(importer, document->bson,
                   text_format(&importer->arena, "%.*s.%.*s", TEXT_ARGS(schema), TEXT_ARGS(name)),
                   &table);
    return memberships_empty(&table.ids) ? STATUS_OK : importer_add_table(importer, table);
}

/* Before version 3, one index serves all lookups, and two values that name the lookup come first.
 * Gives its id, or 0 if no live config has it, and leaves only the values looked up by. */
static int64_t convert_lookup(struct importer *importer, struct text *lookup)
{
    struct error ignored;
    size_t offset = 0;
    if (!lookup->data || doc_check(*lookup, &offset, &ignored) != STATUS_OK) return 0;
    struct text name = text_format(&importer->arena, "%.*s#%.*s",
                                   TEXT_ARGS(typed_field(*lookup, "l.0", ITEM_STRING)),
                                   TEXT_ARGS(typed_field(*lookup, "l.1", ITEM_STRING)));
    const struct mapped_definition *mapped =
        mapping_by_name(&importer->configs.items[0].mappings[DEFINITION_LOOKUP], name);

    struct buffer out = {.arena = &importer->arena};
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

static bool put_bucket_entry(struct importer *importer, struct buffer *out, struct text dumped)
{
    struct bucket_id bucket;
    struct text name = typed_field(dumped, "bucket", ITEM_STRING);
    struct text table = typed_field(dumped, "table", ITEM_STRING);
    struct text id = typed_field(dumped, "id", ITEM_STRING);
    if (!table.data || !id.data || !importer_bucket(importer, name, &bucket)) return false;
    put_id(out, "def", bucket.definition);
    doc_put(out, "bucket", item_string(bucket.name));
    doc_put(out, "table", item_string(table));
    doc_put(out, "id", item_string(id));
    return true;
}

static bool put_lookup_entry(struct importer *importer, struct buffer *out, struct item dumped)
{
    bool is_bare = dumped.type == ITEM_BINARY;
    if (is_bare != importer->is_legacy || (!is_bare && dumped.type != ITEM_DOCUMENT)) return false;
    struct text lookup = is_bare ? dumped.bytes : typed_field(dumped.bytes, "l", ITEM_BINARY);
    int64_t id = is_bare ? convert_lookup(importer, &lookup) : id_of(doc_get(dumped.bytes, "i"));
    if (!lookup.data || !importer_definition(importer, DEFINITION_LOOKUP, id)) return false;
    put_id(out, "i", id);
    doc_put(out, "l", item_binary(lookup));
    return true;
}

/* A record's `buckets` or `lookups`, less the entries that no live config would heed. */
static struct text entries_of(struct importer *importer, struct text record, const char *name)
{
    struct buffer out = {.arena = &importer->arena};
    size_t start = doc_begin(&out), count = 0;
    struct doc_cursor entry = doc_fields(typed_field(record, name, ITEM_ARRAY));
    while (doc_next(&entry)) {
        size_t before = out.size, element = doc_begin_element(&out, count, ITEM_DOCUMENT);
        bool is_kept = strcmp(name, "lookups") == 0
                           ? put_lookup_entry(importer, &out, entry.item)
                           : entry.item.type == ITEM_DOCUMENT &&
                                 put_bucket_entry(importer, &out, entry.item.bytes);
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
static struct text columns_of(struct importer *importer, struct text stored)
{
    struct error ignored;
    size_t offset = 0;
    if (!stored.data || doc_check(stored, &offset, &ignored) != STATUS_OK) return (struct text){0};
    struct buffer out = {.arena = &importer->arena};
    size_t start = doc_begin(&out);
    for (struct doc_cursor column = doc_fields(stored); doc_next(&column);) {
        struct item value = column.item;
        if (value.type == ITEM_INT32 || value.type == ITEM_BOOL) value = item_i64(value.integer);
        if (!item_is_number(value) && value.type != ITEM_STRING && value.type != ITEM_BINARY &&
            value.type != ITEM_NULL)
            return (struct text){0};
        doc_put_named(&out, column.name, value);
    }
    return doc_end(&out, start);
}

static void announce_record(struct importer *importer, struct text table, struct item key,
                            struct text dumped)
{
    struct loaded_row loaded = {.table = table, .key = key};
    loaded.row = columns_of(importer, typed_field(dumped, "data", ITEM_BINARY));
    struct item id = doc_get(loaded.row, "id");
    if (id.type == ITEM_INT64)
        loaded.id = text_format(&importer->arena, "%lld", (long long)id.integer);
    else
        loaded.id = id.type == ITEM_STRING ? id.bytes : first_row_id(dumped);
    importer->listener->row(importer->listener, &loaded);
}

static enum status import_record(struct importer *importer, const struct dump_document *document)
{
    struct text dumped = document->bson;
    struct collection collection = {0};
    if (!is_of_stream(importer, document, "_id.g", &collection)) return STATUS_OK;
    struct text table =
        importer->is_legacy ? typed_field(dumped, "_id.t", ITEM_OID) : oid_text(&collection.table);
    const struct imported_table *imported = map_get(&importer->tables, table);
    struct record_set *set = imported ? imported->records : NULL;
    struct record record = {.key = doc_get(dumped, importer->is_legacy ? "_id.k" : "_id")};
    if (!set || record_is_tombstone(dumped)) return STATUS_OK;
    if (!item_has_value(record.key) || record.key.type == ITEM_ARRAY)
        return importer_reject(importer, "a source record has no key");

    struct traced_row *row = importer_row(importer, oid_text(&imported->table.id), record.key);
    row->has_record = true;
    record.key = row->key;
    announce_record(importer, imported->table.name, record.key, dumped);
    record_fill(set, &record, entries_of(importer, dumped, "buckets"),
                typed_field(dumped, "data", ITEM_BINARY), entries_of(importer, dumped, "lookups"));
    transaction_add(&importer->transaction, WRITE_REPLACE, &set->target->records, record.document);
    return importer_pace(importer, record.document.size);
}

static bool holds_only_documents(struct text array)
{
    for (struct doc_cursor element = doc_fields(array); doc_next(&element);)
        if (element.item.type != ITEM_DOCUMENT) return false;
    return array.data != NULL;
}

static enum status import_parameters(struct importer *importer,
                                     const struct dump_document *document)
{
    struct text dumped = document->bson;
    struct collection collection = {0};
    if (!is_of_stream(importer, document, "key.g", &collection)) return STATUS_OK;
    struct parameter_entry entry = {
        .op_id = doc_integer(dumped, "_id"),
        .source_table = oid_of(doc_get(dumped, "key.t")),
        .source_key = doc_get(dumped, "key.k"),
        .lookup = typed_field(dumped, "lookup", ITEM_BINARY),
        .parameters = typed_field(dumped, "bucket_parameters", ITEM_ARRAY),
    };
    if (!entry.lookup.data || !item_has_value(entry.source_key) ||
        !holds_only_documents(entry.parameters))
        return importer_reject(importer, "parameter entry %lld is malformed",
                               (long long)entry.op_id);

    int64_t id = importer->is_legacy ? convert_lookup(importer, &entry.lookup) : collection.id;
    if (!importer_definition(importer, DEFINITION_LOOKUP, id))
        return importer->is_legacy
                   ? importer_reject(importer, "parameter entry %lld is of no lookup in the config",
                                     (long long)entry.op_id)
                   : STATUS_OK;
    struct collection index = lookup_collection(importer->stream.id, id);
    importer_trace_lookup(importer, id, &entry);
    lookups_add(&importer->transaction, &index, &entry, &importer->arena);
    enum status status = importer_note_op(importer, entry.op_id);
    return status == STATUS_OK ? importer_pace(importer, dumped.size) : status;
}

static int compare_op_ids(const void *a, const void *b)
{
    const struct dump_document *first = a, *second = b;
    int order = compare_i64(doc_integer(first->bson, "_id"), doc_integer(second->bson, "_id"));
    return order ? order : text_compare(first->bson, second->bson);
}

enum status import_rows(struct importer *importer)
{
    enum status status = importer_trace_ops(importer);
    vector_sort(&importer->documents[DUMP_PARAMETER_ENTRY], compare_op_ids);
    vector_each (entry, &importer->documents[DUMP_PARAMETER_ENTRY])
        if (status == STATUS_OK) status = import_parameters(importer, entry);
    vector_each (table, &importer->documents[DUMP_SOURCE_TABLE])
        if (status == STATUS_OK) status = import_table(importer, table);
    if (status == STATUS_OK) status = importer_supply_tables(importer);
    vector_each (record, &importer->documents[DUMP_SOURCE_RECORD])
        if (status == STATUS_OK) status = import_record(importer, record);
    if (status == STATUS_OK) status = importer_supply_records(importer);
    return status == STATUS_OK ? importer_apply(importer) : status;
}
