/* Runs a SELECT by nested loops. */
#ifndef SIM_CHECK_REFERENCE_INTERPRETER_H
#define SIM_CHECK_REFERENCE_INTERPRETER_H

#include "sim/check/reference/syntax.h"

/* A row of a source table, or of a result, which then names the table that clients see. */
struct table_row {
    struct text table;
    record fields;
};

typedef VECTOR(struct table_row) table_rows;

/* The present row of an item of FROM, and those of the items before it and around it. */
struct ref_scope {
    const struct ref_source *source;
    const struct table_row *row;
    const struct ref_scope *outer;
};

struct interpreter {
    struct trial trial;
    VECTOR(table_rows) tables; /* Those that have rows. */
    struct text token, connection, subscription;
    bool is_legacy;
};

struct datum interpret_expr(struct interpreter *self, const struct ref_expr *expr,
                            const struct ref_scope *scope);
/* `outer` may be null. A row on which a column fails is left out. */
table_rows interpret_query(struct interpreter *self, const struct ref_select *select,
                           const struct ref_scope *outer);
/* For a SELECT whose result only decides which rows a client gets. */
table_rows interpret_subquery(struct interpreter *self, const struct ref_select *select,
                              const struct ref_scope *outer);

/* In keys.c. Each gives the end of a bucket's name, as in ["ana",1], or no value if it is unsure.
 * The first knows only a stream's query that compares one table with single values of the request.
 */
struct text key_of_query(struct interpreter *self, const struct ref_select *select);
struct text key_of_values(struct trial *trial, const record *values);

struct field *field_named(const record *fields, struct text name); /* Or null. */

#endif
