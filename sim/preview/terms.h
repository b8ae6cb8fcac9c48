/* Evaluates one term of a query on rows that have been chosen for its tables, and puts into words
 * what the term saw. */
#ifndef SIM_PREVIEW_TERMS_H
#define SIM_PREVIEW_TERMS_H

#include "core/rules/scalar.h"
#include "sim/preview/queries.h"

/* The row, or the element of a json_each, that a FROM stands for at the moment. */
struct chosen_row {
    const struct from *from;
    struct text table;
    const struct source_row *row;
    struct element element;
    const struct chosen_row *earlier;
};

struct term_scope {
    struct scalar_scope scope;
    const struct chosen_row *chosen;
    const struct select *parameters; /* The legacy parameter query that gives `bucket.NAME`. */
    bool hides_values;
};

struct term_scope term_scope_new(struct arena *arena);

/* A FROM that the expression reads and that has no row yet, or null. */
const struct from *term_open_from(const struct term_scope *in, const struct expr *expr);
bool term_reads_request(const struct term_scope *in, const struct expr *expr);

/* `owner is "bob" and auth.user_id() is "ann"`, of those values that have a row. */
struct text term_values(struct term_scope *in, const struct expr *term);

/* For a comparison that is false: how it nearly held, as by a type or letter case. Or null. */
const char *term_near_miss(struct term_scope *in, const struct expr *term);
/* Two values that are equal, or that nearly are, have the same key. */
struct text value_loose_key(struct arena *arena, struct value value);

#endif
