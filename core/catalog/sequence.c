#include "core/catalog/sequence.h"

#include "core/base/number.h"
#include "core/catalog/source_table.h"

static const struct collection sequence = {.kind = COLLECTION_OP_ID_SEQUENCE};

int64_t source_table_number(const struct oid *id)
{
    int64_t number = 0;
    for (size_t i = OID_BYTES - 7; i < OID_BYTES; i++) number = number << 8 | (uint8_t)id->bytes[i];
    struct oid ours = oid_numbered(SOURCE_TABLE_FIRST_BYTE, number);
    return oid_equal(id, &ours) ? number : 0;
}

/* For storage that the real service wrote, and so lacks our counter. */
static enum status recount(struct context *context, struct arena *scratch,
                           struct catalog_counters *counters)
{
    struct replication_streams streams = {0};
    enum status status = streams_load(context, scratch, &streams);
    for (size_t i = 0; status == STATUS_OK && i < streams.count; i++) {
        counters->streams = max_i64(counters->streams, streams.items[i].id);
        struct source_tables tables = {0};
        status = source_tables_load(context, streams.items[i].id, scratch, &tables);
        for (size_t t = 0; t < tables.count; t++)
            counters->source_tables =
                max_i64(counters->source_tables, source_table_number(&tables.items[t].id));
    }
    return status;
}

enum status catalog_counters_load(struct context *context, struct arena *scratch,
                                  struct catalog_counters *counters)
{
    struct key key = key_of(item_string(TEXT("sync_rules")));
    struct text document = {0};
    enum status status = store_get(context, &sequence, &key, 1, scratch, &document);
    if (status != STATUS_OK) return status;
    struct bson_item tables = doc_get(document, "source_tables");
    *counters = (struct catalog_counters){doc_integer(document, "op_id"), item_integer(tables)};
    return item_has_value(tables) ? STATUS_OK : recount(context, scratch, counters);
}

void catalog_counters_put(struct catalog_counters counters, struct arena *arena,
                          struct transaction *transaction)
{
    transaction_add(transaction, WRITE_REPLACE, &sequence,
                    DOCUMENT(arena, {"_id", item_string(TEXT("sync_rules"))},
                             {"op_id", item_i64(counters.streams)},
                             {"source_tables", item_i64(counters.source_tables)}));
}
