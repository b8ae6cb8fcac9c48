/* Where the changes of one physical table go: to which source tables, for which definitions. */
#ifndef CORE_REPLICATE_ROUTE_H
#define CORE_REPLICATE_ROUTE_H

#include "core/base/map.h"
#include "core/catalog/source_table.h"

struct writer;

/* A definition that reads the table. A definition shared by two configs is listed once. */
struct reader {
    const struct definition *definition;
    int64_t id;
    struct text hex; /* The id as it is stored. */
    struct text bucket_prefix;
};

/* From edition 3 they come by id, so a deploy that only reorders them changes no order of ops or
 * events. Before that they come as written. */
struct readers {
    struct reader *items;
    size_t count;
};

/* A source table in use. */
struct target {
    struct oid id;
    struct collection records;
    struct readers readers[DEFINITION_KINDS];
};

struct route {
    struct text table;
    struct readers wanted[DEFINITION_KINDS];
    size_t source_tables; /* How many are in use, or will be once it is resolved. */

    enum { ROUTE_UNUSED, ROUTE_UNRESOLVED, ROUTE_RESOLVED } state;
    VECTOR(struct target) targets; /* Those that keep rows, once it is resolved. */
};

static inline bool readers_keep_rows(const struct readers readers[DEFINITION_KINDS])
{
    return readers[DEFINITION_BUCKET].count || readers[DEFINITION_LOOKUP].count;
}

const struct reader *readers_find(const struct readers *readers, struct text hex); /* Or null. */

/* Finds or makes a table's route, without touching storage. */
struct route *route_for(struct writer *writer, struct text table);
/* A route that leads to this one source table, with only the ids that the job wants of it. */
struct route *route_through(struct writer *writer, const struct source_table *table);

/* Whether these configs want an id of the table that no stored source table held at opening. */
bool route_is_uncovered(struct writer *writer, const struct stored_configs *configs,
                        struct text table);

/* Reconciles the table, in at most one `apply`. */
enum status route_resolve(struct writer *writer, struct route *route, enum table_origin origin);

#endif
