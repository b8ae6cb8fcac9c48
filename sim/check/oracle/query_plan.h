/* How a query is run: an order for its tables, and the conditions to try as each gets a row. */
#ifndef SIM_CHECK_ORACLE_QUERY_PLAN_H
#define SIM_CHECK_ORACLE_QUERY_PLAN_H

#include "sim/check/oracle/routes.h"

struct search_step {
    const struct from *from;
    const struct probe *probe; /* Finds the rows that are worth trying. Null for a json_each. */
    condition_list filters;
};

struct search {
    condition_list conditions; /* All of them. Each is also a filter, here or in one step. */
    condition_list filters;
    VECTOR(struct search_step) steps;
};

struct join {
    const struct probe *probe; /* By the request alone. */
    condition_list filters;    /* Those that read no other table. */
};

struct query {
    const struct select *select;
    const struct search *search;
    VECTOR(struct join) joins;
    VECTOR(struct branch) branches;
    probe_list all_rows;
    bool has_json_each;
    bool may_give_more, may_give_less; /* Than SQL would, for any row. */
    /* Two links share a value. The service then takes 2 from one and 2.0 from the other for
     * unequal. */
    bool has_intersection;
};

/* Sets the last three of these from all of the query's links. */
void query_note_departures(struct query *query, const condition_list *links);

#endif
