/* Building expressions, and asking what they depend on. */
#ifndef CORE_RULES_EXPR_H
#define CORE_RULES_EXPR_H

#include "core/rules/sql.h"

typedef VECTOR(struct expr *) expr_list;
typedef VECTOR(const struct from *) from_list;

/* The operands are copied. */
struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct sql_span span,
                      struct expr *const *operands, size_t count);
struct expr *expr_literal(struct arena *arena, struct sql_span span, struct value value);
struct expr *expr_column(struct arena *arena, const struct from *from, struct text name);
struct expr *expr_not(struct arena *arena, struct expr *operand);
struct expr *expr_pair(struct arena *arena, enum expr_kind kind, struct expr *a, struct expr *b);
/* An AND or an OR, of which either side may be null: then the other. */
struct expr *expr_join(struct arena *arena, enum expr_kind kind, struct expr *a, struct expr *b);

/* Appends the terms of an AND of ANDs, or of an OR of ORs, in written order. */
void expr_flatten(const struct expr *expr, expr_list *terms);

/* Sets `depth` and `weight` from those of the operands. */
void expr_measure(struct expr *expr);

/* The first node that passes the test, or null. It does not look into subqueries. */
const struct expr *expr_find(const struct expr *expr, bool (*test)(const struct expr *));

/* For each kind of thing that an expression can read, the first node that does. */
struct uses {
    const struct expr *column, *other_column; /* The second is of another `from`. */
    const struct expr *request, *bucket_key, *subquery;
};

struct uses expr_uses(const struct expr *expr);

static inline int uses_count(struct uses uses)
{
    return !!uses.column + !!uses.other_column + !!uses.request + !!uses.bucket_key;
}

const struct from *expr_json_each(const struct expr *expr); /* The first that it reads, or null. */

/* A copy in which the columns of `from` are those of `other`. */
struct expr *expr_rebind(struct arena *arena, struct expr *expr, const struct from *from,
                         const struct from *other);

size_t from_list_index(const from_list *list, const struct from *from); /* The count if absent. */

/* Adds each json_each that the expression reads and the list lacks, after those that it needs. */
void expr_collect_expansions(const struct expr *expr, from_list *list);

/* The table whose row a `from` stems from; null for a json_each of a parameter or a constant. */
const struct from *from_table(const struct from *from);
const struct from *expr_table(const struct expr *expr); /* That of its first column, or null. */

#endif
