/* How a query is run: an order for its tables, and the conditions to try as each gets a row. */
#ifndef SIM_CHECK_ORACLE_QUERY_PLAN_H
#define SIM_CHECK_ORACLE_QUERY_PLAN_H

#include "sim/check/oracle/query.h"

enum owner_kind { OWNER_NONE, OWNER_REQUEST, OWNER_TABLE, OWNER_SEVERAL };

/* What an expression's value depends on. */
struct owner {
    enum owner_kind kind;
    const struct from *table;
};

struct operand {
    const struct expr *expr;
    struct owner owner;
    bool expands; /* It stands for each element of a JSON value. */
    enum expansion expansion;
};

enum condition_kind {
    CONDITION_ALL,    /* `parts` */
    CONDITION_ANY,    /* `parts` */
    CONDITION_SCALAR, /* `operands[0]` is true, or is not if `negated` */
    CONDITION_LINK,   /* Both `operands` give one key */
    CONDITION_EXISTS, /* `search` finds rows that give `operands[0]`, of the `subquery` */
    /* The service departs from SQL here. It holds if `parts` has one that holds, and else may. */
    CONDITION_PERHAPS,
};

typedef VECTOR(const struct condition *) condition_list;

struct condition {
    enum condition_kind kind;
    bool negated;
    bool links_null; /* For this link, a null equals a null. */
    struct operand operands[2];
    condition_list parts;
    const struct search *search;
    const struct select *subquery;
};

struct search_step {
    const struct from *from;
    /* If set, only rows whose `indexed` equals `probe` are worth trying. */
    const struct operand *indexed, *probe;
    condition_list filters;
};

struct search {
    condition_list conditions; /* All of them. Each is also a filter, here or in one step. */
    condition_list filters;
    VECTOR(struct search_step) steps;
};

struct join {
    const struct from *from;
    condition_list filters; /* Those that read no other table. */
};

struct query {
    const struct select *select;
    const struct search *search;
    VECTOR(struct join) joins;
    const struct operand *row_key, *request_key; /* Null unless it is tied. */
    bool has_json_each;
    bool may_give_more, may_give_less; /* Than SQL would, for any row. */
    /* Two links share a value. The service then takes 2 from one and 2.0 from the other for
     * unequal. */
    bool has_intersection;
};

/* Sets the last three of these from all of the query's links. */
void query_note_departures(struct query *query, const condition_list *links);

#endif
