/* The filter of a query, as the oracle evaluates it. */
#ifndef SIM_CHECK_ORACLE_CONDITION_H
#define SIM_CHECK_ORACLE_CONDITION_H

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

struct owner owner_of(const struct expr *expr);
struct owner condition_owner(const struct condition *condition);

/* These are evaluated on the rows and elements that are bound at the moment. */
void query_bind_row(struct query_run *run, const struct from *from, const struct past_version *row);
void query_bind_element(struct query_run *run, const struct from *from, struct element element);
bool conditions_hold(struct query_run *run, const condition_list *conditions);
/* An operand that fails has no values. `single` is room for one. */
value_list operand_values(struct query_run *run, const struct operand *operand,
                          struct value *single);
element_list query_elements(struct query_run *run, const struct from *json_each);

#endif
