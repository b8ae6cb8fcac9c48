/* Source tables: each ties a physical table to the definition ids that it is replicated for. One
 * document of `source_table_S` each:
 *
 *   _id                    ObjectId aa0000000000000000000001, ...02 over all streams; never reused
 *   connection_id, relation_id, schema_name ("public"), table_name, replica_id_columns
 *   snapshot_done          bool
 *   snapshot_status        only part way through: {last_key: binary, the BSON of {_id: key};
 *                          total_estimated_count, replicated_count}
 *   bucket_data_source_ids, parameter_lookup_source_ids, event_definition_ids
 *                          the memberships, as ascending arrays of ids in hexadecimal; the last is
 *                          absent if it is empty
 *   source_metadata        null
 *   latest_pending_delete  int64: the newest tombstone's op id; absent if there is none
 *   records_dropped        true once cleanup has left it event-only; else absent. Ours. */
#ifndef CORE_CATALOG_SOURCE_TABLE_H
#define CORE_CATALOG_SOURCE_TABLE_H

#include "core/catalog/config.h"

struct memberships {
    struct id_set of[DEFINITION_KINDS];
};

extern const char *const membership_fields[DEFINITION_KINDS]; /* Their names in the document. */

bool memberships_empty(const struct memberships *ids);
/* False for an event-only table, which keeps no source records. */
bool memberships_keep_rows(const struct memberships *ids);
struct memberships memberships_minus(struct arena *arena, const struct memberships *a,
                                     const struct memberships *b);
size_t memberships_count(const struct memberships *ids);
/* Whether the config has any of these ids. */
bool memberships_serve(const struct memberships *ids, const struct stored_config *config);

struct source_table {
    struct oid id;
    int64_t stream;
    struct text name;
    struct memberships ids;
    bool snapshot_done, records_dropped;
    struct bson_item last_key; /* How far an unfinished snapshot has been flushed; or missing. */
    int64_t replicated_count;
    int64_t latest_pending_delete; /* 0 is none. */
};

struct source_tables {
    struct source_table *items; /* By id, and so by age. */
    size_t count;
};

/* Cleanup also changes these documents, so load, change and put a table within one step. Never put
 * a table from source_tables_reconcile(): it holds only the ids that one job wants. */
enum status source_table_load(struct context *context, int64_t stream, const struct oid *id,
                              struct arena *arena, struct source_table *table, bool *found);
enum status source_tables_load(struct context *context, int64_t stream, struct arena *arena,
                               struct source_tables *tables);
enum status source_tables_after(struct context *context, int64_t stream, const struct oid *id,
                                struct arena *arena, struct source_tables *tables);
enum status source_tables_with_tombstones(struct context *context, int64_t stream,
                                          struct arena *arena, struct source_tables *tables);
enum status source_tables_named(struct context *context, int64_t stream, struct text name,
                                struct arena *arena, struct source_tables *tables);
void source_table_put(const struct source_table *table, struct arena *arena,
                      struct transaction *transaction);
void source_table_delete(const struct source_table *table, struct arena *arena,
                         struct transaction *transaction);

static inline struct collection source_table_records(const struct source_table *table)
{
    return (struct collection){COLLECTION_SOURCE_RECORDS, table->id, table->stream, 0};
}

/* How a job has come upon a physical table. */
enum table_origin {
    TABLE_KNOWN_EMPTY, /* It has skipped no change to the table, so no snapshot is needed. */
    TABLE_MET_AT_START,
    TABLE_MET_IN_LOG,
};

/* Finds the source tables through which a job with these configs replicates one physical table,
 * each with just the ids that the job wants of it. Ids that none covers go into one new table,
 * which is unfinished unless the physical table is known to be empty; in the same transaction,
 * an unfinished one clears `snapshot_done` for the configs that use it.
 *
 * It makes at most one `apply`, and none if nothing changes. Afterwards each table that keeps rows
 * has its collection. The result is empty if no definition reads the table. */
enum status source_tables_reconcile(struct context *context, const struct stored_configs *configs,
                                    struct text name, enum table_origin origin, struct arena *arena,
                                    struct source_tables *in_use);

#endif
