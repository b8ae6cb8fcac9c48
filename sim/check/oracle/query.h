/* Runs a query of a sync config as SQL, straight on the source's rows: no buckets and no lookups.
 *
 * One thing sets the dialect apart from SQL. An equality between two different tables, or between
 * a table and the request, is a link; and a null or a blob links to nothing. */
#ifndef SIM_CHECK_ORACLE_QUERY_H
#define SIM_CHECK_ORACLE_QUERY_H

#include "core/rules/scalar.h"
#include "sim/check/oracle/source_history.h"

/* Where an expression fails on a row, the answer depends on how the service splits the filter into
 * branches. That is no business of the oracle's, which then accepts either. */
enum answer { ANSWER_NO, ANSWER_MAYBE, ANSWER_YES };

struct query;

/* Remembers how to run each query. Zero it, and set the arena of the map. */
struct query_plans {
    struct map by_select, indexes;
};

const struct query *query_plan(struct query_plans *plans, const struct select *select);
const struct select *query_select(const struct query *query);
/* Whether it reads tables besides the one whose rows it yields. */
bool query_has_joins(const struct query *query);

/* One query, run for one request. */
struct query_run {
    struct scalar_scope scope; /* Set its arena, for passing values, and once its parameters. */
    const struct query *query;
    struct source_history *source;
    int64_t lsn;

    /* For a legacy data query: `bucket.NAME` is the key in the place of that column. */
    const struct select *key_names;
    const struct value *keys;
    size_t key_count;

    struct binding *bindings; /* By the index of a `struct from`. */
    struct map *of_request;   /* The values of operands that read only the request, by operand. */
    bool doubtful;
};

struct query_run query_run_new(const struct query *query, struct source_history *source,
                               struct arena *arena);

/* Whether the query gives this row of its output table. */
enum answer query_selects(struct query_run *run, const struct past_version *row);
/* Whether some request could be given it, so that it must lie in a bucket. Reads no other table. */
enum answer query_stores(struct query_run *run, const struct past_version *row);
/* What the client is sent for the row. False if that fails. */
bool query_render(struct query_run *run, const struct past_version *row, struct text *id,
                  struct buffer *data);

/* A row of a legacy parameter query's result. */
struct key_tuple {
    const struct value *values;
    size_t count;
    int priority;
    enum answer answer;
};

typedef VECTOR(struct key_tuple) key_tuples;

/* Appends all of them. Their values lie in the scope's arena, or in the source. */
void query_key_tuples(struct query_run *run, key_tuples *tuples);

#endif
