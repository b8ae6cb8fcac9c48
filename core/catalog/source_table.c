#include "core/catalog/source_table.h"

enum { CONNECTION_ID = 1, TEXT_TYPE_OID = 25 };

#define DEFAULT_SCHEMA TEXT("public")

const char *const membership_fields[DEFINITION_KINDS] = {
    "bucket_data_source_ids", "parameter_lookup_source_ids", "event_definition_ids"};

size_t memberships_count(const struct memberships *ids)
{
    size_t count = 0;
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) count += ids->of[kind].count;
    return count;
}

bool memberships_empty(const struct memberships *ids) { return memberships_count(ids) == 0; }

bool memberships_keep_rows(const struct memberships *ids)
{
    return ids->of[DEFINITION_BUCKET].count || ids->of[DEFINITION_LOOKUP].count;
}

struct memberships memberships_minus(struct arena *arena, const struct memberships *a,
                                     const struct memberships *b)
{
    struct memberships rest;
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        rest.of[kind] = id_set_minus(arena, &a->of[kind], &b->of[kind]);
    return rest;
}

bool memberships_serve(const struct memberships *ids, const struct stored_config *config)
{
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        vector_each (id, &ids->of[kind])
            if (id_set_has(&config->ids[kind], *id)) return true;
    return false;
}

static struct collection tables_of(int64_t stream)
{
    return (struct collection){.kind = COLLECTION_SOURCE_TABLE, .stream = stream};
}

static struct id_set ids_decode(struct bson_item array, struct arena *arena)
{
    if (array.type != ITEM_ARRAY) return (struct id_set){0};
    int64_t *ids = arena_array(arena, int64_t, doc_count(array.bytes));
    size_t count = 0;
    for (struct doc_cursor element = doc_fields(array.bytes); doc_next(&element);)
        ids[count++] = id_of(element.item);
    return id_set_of(ids, count);
}

static void progress_decode(struct bson_item progress, struct source_table *table)
{
    if (progress.type != ITEM_DOCUMENT) return;
    table->replicated_count = doc_integer(progress.bytes, "replicated_count");

    /* `last_key` is BSON inside a binary value, so checking a dump's document did not check it. */
    struct text key = doc_bytes(progress.bytes, "last_key", ITEM_BINARY);
    if (doc_is_valid(key)) table->last_key = doc_get(key, "_id");
}

static struct source_table table_decode(int64_t stream, struct text document, struct arena *arena)
{
    struct source_table table = {.stream = stream};
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        if (text_is(field.name, "_id")) table.id = oid_of(field.item);
        if (text_is(field.name, "table_name")) table.name = field.item.bytes;
        if (text_is(field.name, "snapshot_done")) table.snapshot_done = item_integer(field.item);
        if (text_is(field.name, "records_dropped"))
            table.records_dropped = item_integer(field.item);
        if (text_is(field.name, "snapshot_status")) progress_decode(field.item, &table);
        if (text_is(field.name, "latest_pending_delete"))
            table.latest_pending_delete = item_integer(field.item);
        for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
            if (text_is(field.name, membership_fields[kind]))
                table.ids.of[kind] = ids_decode(field.item, arena);
    }
    return table;
}

enum status source_table_load(struct context *context, int64_t stream, const struct oid *id,
                              struct arena *arena, struct source_table *table, bool *found)
{
    struct collection collection = tables_of(stream);
    struct key key = key_of(item_oid(oid_text(id)));
    struct text document = {0};
    enum status status = store_get(context, &collection, &key, 1, arena, &document);
    *found = status == STATUS_OK && document.data;
    if (*found) *table = table_decode(stream, document, arena);
    return status;
}

static enum status scan_tables(struct context *context, const struct scan *scan,
                               struct arena *arena, struct source_tables *tables)
{
    struct documents found;
    enum status status = store_scan(context, scan, arena, &found);
    if (status != STATUS_OK) return status;
    tables->items = arena_array(arena, struct source_table, found.count);
    tables->count = found.count;
    for (size_t i = 0; i < found.count; i++)
        tables->items[i] = table_decode(scan->collection.stream, found.items[i], arena);
    return STATUS_OK;
}

enum status source_tables_load(struct context *context, int64_t stream, struct arena *arena,
                               struct source_tables *tables)
{
    return scan_tables(context, &(struct scan){.collection = tables_of(stream)}, arena, tables);
}

enum status source_tables_after(struct context *context, int64_t stream, const struct oid *id,
                                struct arena *arena, struct source_tables *tables)
{
    struct key_range later = {.low = key_of(item_oid(oid_text(id))), .low_open = true};
    struct scan scan = {.collection = tables_of(stream), .ranges = &later, .range_count = 1};
    return scan_tables(context, &scan, arena, tables);
}

static int compare_ages(const void *a, const void *b)
{
    return oid_compare(&((const struct source_table *)a)->id,
                       &((const struct source_table *)b)->id);
}

enum status source_tables_with_tombstones(struct context *context, int64_t stream,
                                          struct arena *arena, struct source_tables *tables)
{
    struct scan scan = {.collection = tables_of(stream), .index = INDEX_LATEST_DELETE};
    enum status status = scan_tables(context, &scan, arena, tables);
    if (status == STATUS_OK) vector_sort(tables, compare_ages);
    return status;
}

enum status source_tables_named(struct context *context, int64_t stream, struct text name,
                                struct arena *arena, struct source_tables *tables)
{
    struct key key = {3, {item_i32(CONNECTION_ID), item_string(DEFAULT_SCHEMA), item_string(name)}};
    struct scan scan = {.collection = tables_of(stream),
                        .index = INDEX_SOURCE_LOOKUP,
                        .ranges = &(struct key_range){.low = key, .high = key},
                        .range_count = 1};
    return scan_tables(context, &scan, arena, tables);
}

/* The source has one schema and one key column, so a table's name settles all of this. */
static void put_identity(struct buffer *out, struct text name)
{
    doc_put(out, "connection_id", item_i32(CONNECTION_ID));
    doc_put(out, "relation_id", item_string(name));
    doc_put(out, "schema_name", item_string(DEFAULT_SCHEMA));
    doc_put(out, "table_name", item_string(name));
    size_t columns = doc_begin_field(out, "replica_id_columns", ITEM_ARRAY);
    size_t column = doc_begin_element(out, 0, ITEM_DOCUMENT);
    doc_put(out, "name", item_string(TEXT("id")));
    doc_put(out, "type", item_string(TEXT("VARCHAR")));
    doc_put(out, "type_oid", item_i32(TEXT_TYPE_OID));
    doc_end(out, column);
    doc_end(out, columns);
}

static void put_progress(struct buffer *out, const struct source_table *table)
{

    size_t start = doc_begin_field(out, "snapshot_status", ITEM_DOCUMENT);
    doc_put(out, "last_key", item_binary(DOCUMENT(out->arena, {"_id", table->last_key})));
    doc_put(out, "total_estimated_count", item_i32(-1));
    doc_put(out, "replicated_count", item_i32(table->replicated_count));
    doc_end(out, start);
}

static void put_ids(struct buffer *out, const char *name, const struct id_set *ids)
{
    size_t start = doc_begin_field(out, name, ITEM_ARRAY);
    for (size_t i = 0; i < ids->count; i++) {
        char digits[DEFINITION_HEX_BYTES];
        doc_put_element(out, i, item_string(definition_hex(ids->items[i], digits)));
    }
    doc_end(out, start);
}

void source_table_put(const struct source_table *table, struct arena *arena,
                      struct transaction *transaction)
{
    struct buffer out = {.arena = arena};
    buffer_reserve(&out, 400);
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", item_oid(oid_text(&table->id)));
    put_identity(&out, table->name);
    doc_put(&out, "snapshot_done", item_bool(table->snapshot_done));
    if (!table->snapshot_done && table->last_key.type != ITEM_MISSING) put_progress(&out, table);
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        if (kind != DEFINITION_EVENT || table->ids.of[kind].count)
            put_ids(&out, membership_fields[kind], &table->ids.of[kind]);
    doc_put(&out, "source_metadata", item_null());
    if (table->latest_pending_delete)
        doc_put(&out, "latest_pending_delete", item_i64(table->latest_pending_delete));
    if (table->records_dropped) doc_put(&out, "records_dropped", item_bool(true));

    struct collection collection = tables_of(table->stream);
    transaction_add(transaction, WRITE_REPLACE, &collection, doc_end(&out, start));
}

void source_table_delete(const struct source_table *table, struct arena *arena,
                         struct transaction *transaction)
{
    struct collection collection = tables_of(table->stream);
    transaction_add(transaction, WRITE_DELETE, &collection,
                    DOCUMENT(arena, {"_id", item_oid(oid_text(&table->id))}));
}
