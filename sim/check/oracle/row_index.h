/* For a query that ties its rows to the request, as `owner = auth.user_id()` does: the changes to a
 * table, by key. All clients share it, so that each looks only at the rows that may be its own. */
#ifndef SIM_CHECK_ORACLE_ROW_INDEX_H
#define SIM_CHECK_ORACLE_ROW_INDEX_H

#include "sim/check/oracle/query.h"

typedef VECTOR(const struct past_version *) version_list;

/* Appends the version at the run's position of each row that took on, kept or gave up one of the
 * request's keys since `after`. A row may come twice. It resets the arena of the run's scope. */
void row_index_find(struct query_plans *plans, struct query_run *run,
                    const struct past_table *table, int64_t after, version_list *found);

#endif
