/* A config's queries as written, whatever their dialect, and what they mention. */
#ifndef SIM_PREVIEW_QUERIES_H
#define SIM_PREVIEW_QUERIES_H

#include "core/rules/config.h"
#include "core/rules/expr.h"
#include "sim/preview/dataset.h"

struct stream_query {
    struct text stream; /* Or the name of the legacy definition. */
    const struct select *select;
    const select_list *parameters; /* A legacy data query's parameter queries; otherwise null. */
    bool gives_rows;               /* False for a legacy parameter query. */

    /* Every node and every table, those of subqueries included. */
    VECTOR(const struct expr *) nodes;
    from_list tables;
    VECTOR(const struct expr *) compared; /* The columns, but for those only sent to clients. */
};

typedef VECTOR(struct stream_query) query_list;

query_list config_queries(struct arena *arena, const struct config *config);
query_list stream_queries(struct arena *arena, const struct config *config, struct text only);

bool queries_read_table(const query_list *queries, struct text source_table);
bool expr_is_column_of(const struct expr *node, struct text source_table);

/* The expression that a legacy parameter query gives for `bucket.NAME`, or null. */
const struct expr *parameter_column(const struct select *parameters, struct text name);

/* The top-level name that a node reads from a request's JSON, as `k` of `auth.parameter('k')`. No
 * value if the node is of another kind, or the name is computed. */
struct text request_member(const struct expr *node);

/* The config's own words for an expression, on one line, and cut short if they are many. */
struct text expr_as_written(struct arena *arena, const struct expr *expr);

/* Whether the stream may read this member of a subscription's parameters. `read` gets the names
 * that it does read. */
bool stream_reads_parameter(const query_list *queries, struct text stream, struct text name,
                            name_list *read);

#endif
