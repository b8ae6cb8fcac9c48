/* What all three dialects compile to. A query is cut in two at its links, the `=` terms between a
 * table and something else: evaluators do the part that needs only a row, when it is written, and
 * queriers the part that needs a request, when a client connects. */
#ifndef CORE_RULES_COMPILED_H
#define CORE_RULES_COMPILED_H

#include "core/rules/expr.h"
#include "core/rules/rules.h"

enum evaluator_part { PART_TABLE, PART_ALIAS, PART_COLUMNS, PART_FILTER, PART_KEYS };
enum { EVALUATOR_PARTS = 5 };

struct evaluator {
    const struct from *from;
    const struct select *select;          /* For the columns of a put or a payload. */
    VECTOR(struct select_column) outputs; /* A lookup's. */
    bool keeps_null_outputs;              /* Before edition 3. */
    bool fails_with_query; /* In bucket_definitions, a failure in one branch drops them all. */
    bool needs_sqlite;     /* The config asks for that engine, and the result could show it. */
    struct expr *filter;
    expr_list keys;
    from_list expansions; /* It runs once for each combination of their elements. */

    struct text parts[EVALUATOR_PARTS]; /* As SQL; empty for what it lacks. */
    struct text behaviour[EVENT_MODES]; /* All parts in one, as each mode compares them. */
};

/* Binds `from` to each result of a lookup in turn, or else to each element of its json_each. */
struct step {
    const struct from *from;
    const struct definition *lookup;
    expr_list keys;
    bool is_repeat;   /* The service reads this lookup once, for an earlier step: see pairing.c. */
    expr_list checks; /* Those that can be judged once this step is bound. */
    size_t last_use;  /* The last step that reads it; their count if a bucket's key does. */
    size_t stage;     /* Of a lookup in edition 3: how many links lie between it and the bucket. */
};

/* A column of every lookup's step: whether the key has an earlier result with the same outputs. */
#define STEP_IS_DUPLICATE TEXT("")

/* A key with two sources, as in `k = auth.user_id() AND k IN (SELECT ...)`, takes its value from
 * the first, and has a check that the other agrees. */
struct intersection {
    const struct expr *key, *other, *check;
};

struct querier {
    const struct definition *bucket;
    int priority;
    bool null_is_key; /* Before edition 3. */
    expr_list checks; /* Those that need no step. */
    VECTOR(struct step) steps;
    expr_list keys;
    VECTOR(struct intersection) intersections; /* Of the bucket's keys and the lookups'. */
};

size_t querier_step_index(const struct querier *querier, const struct from *from);
/* Null if the check is a filter. */
const struct intersection *querier_intersection_of(const struct querier *querier,
                                                   const struct expr *check);

struct stream_definition {
    struct text name;
    bool auto_subscribe, is_legacy;
    VECTOR(struct querier *) queriers;
};

#endif
