/* Finds the rows of a query's output table whose answer may have changed for one request, without
 * looking at the rows of other requests. query_selects() then gives the answer.
 *
 * The filter is split at its ORs into branches. In a branch the links make the tables into a tree,
 * with the output table at its root, and a route leads from each leaf to that root. For
 *
 *     SELECT * FROM todos WHERE list IN (SELECT list FROM members WHERE user = auth.user_id())
 *
 * the one route finds members by `user`, and then todos by `list`. A row can come or go only if it
 * has changed itself, or if a route reaches it through a row that has. */
#ifndef SIM_CHECK_ORACLE_ROUTES_H
#define SIM_CHECK_ORACLE_ROUTES_H

#include "sim/check/oracle/probe.h"

/* A route. Its last probe is of the output table. */
typedef VECTOR(const struct probe *) probe_list;

struct branch {
    condition_list gates; /* They read only the request. */
    VECTOR(probe_list) routes;
    size_t main; /* This route reaches every row that the branch gives. */
};

/* Sets the query's `branches` and `all_rows`. */
void routes_plan(struct query_plans *plans, struct query *query);

/* Finds rows of `from` by the links that join it to the request, and to `previous` if that is set.
 */
const struct probe *routes_probe(struct query_plans *plans, const struct from *from,
                                 const struct from *previous, const condition_list *conditions);

/* Gathers rows, each once, over any number of walks. */
struct finder {
    struct arena *arena;
    int64_t since; /* The LSN at which the answers were last right. */
    int64_t serial;
    VECTOR(const struct past_row *) rows;
};

struct finder finder_new(struct source_history *source, struct arena *arena, int64_t since);

/* Walks the routes, to the run's LSN. With `is_all_new` it takes unchanged rows as well. */
void routes_find(struct finder *finder, const struct query_run *asking, bool is_all_new);
/* The same for all the rows of the output table, whatever the filter says. */
void routes_find_any(struct finder *finder, const struct query_run *asking, bool is_all_new);

/* For a query without joins. It gives a row to a request only if the two share one of these keys.
 * With no `row`, they are the request's. */
key_list routes_keys(struct query_run *run, const struct past_version *row);

/* How many rows could take part in one of the query's joins for this request, at the run's LSN. */
size_t routes_count_joinable(struct query_run *run);

#endif
