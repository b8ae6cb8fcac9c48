/* The counters that keep ids from being used twice. One document of `op_id_sequence`:
 *
 *   _id            "sync_rules"
 *   op_id          int64: the last replication stream
 *   source_tables  int64: the number in the last source table's id. Ours, not upstream's. */
#ifndef CORE_CATALOG_SEQUENCE_H
#define CORE_CATALOG_SEQUENCE_H

#include "core/store/store.h"

enum { SOURCE_TABLE_FIRST_BYTE = 0xaa };

/* The sequence number in a source table id that bucketsim made, or 0 for any other id. */
int64_t source_table_number(const struct oid *id);

struct catalog_counters {
    int64_t streams, source_tables;
};

enum status catalog_counters_load(struct context *context, struct arena *scratch,
                                  struct catalog_counters *counters);
void catalog_counters_put(struct catalog_counters counters, struct arena *arena,
                          struct transaction *transaction);

#endif
