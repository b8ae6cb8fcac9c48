/* Evaluates one expression. */
#ifndef CORE_RULES_SCALAR_H
#define CORE_RULES_SCALAR_H

#include "core/rules/sql.h"

/* Make it the first member of whatever the callback needs. */
struct scalar_scope {
    struct arena *arena; /* Results live here, or in the row or the tree. */
    /* The value of an EXPR_COLUMN or an EXPR_BUCKET_KEY. */
    struct value (*column)(struct scalar_scope *scope, const struct expr *column);
    struct text parameters[PARAMETER_SOURCES]; /* JSON objects; no value is `{}`. */
    struct doc_index *selected_row; /* Set while the columns of a SELECT are worked out. */

    /* Static text, set by the first expression that fails (on bad JSON, for one) and never
     * cleared here. That expression gives null, and its query must give nothing for the row. */
    const char *failure;
    /* A failure of ours where the service would give a value. The caller must refuse to go on. */
    const char *unsupported;
};

/* As in the service, AND and OR evaluate both sides. */
struct value scalar_evaluate(struct scalar_scope *scope, const struct expr *expr);

/* A null filter passes. Nothing passes once the scope has failed. */
bool scalar_passes(struct scalar_scope *scope, const struct expr *filter);

/* A row of json_each. */
struct element {
    struct value key, value;
    const struct member *json; /* Null unless it is a boolean, an array or an object. */
};

typedef VECTOR(struct element) element_list;

/* The list is in the scope's arena. A null has no elements. */
element_list scalar_elements(struct scalar_scope *scope, struct value json, enum expansion how);
struct value element_column(const struct element *element, const struct expr *column);

/* The value of a table's column, or of its metadata, for a row of `source_table`. The scope may be
 * null. */
struct value row_column(struct scalar_scope *scope, struct text source_table, struct text row,
                        const struct expr *column);

/* A request's JSON as the service prints it again, with 4.0 for 4. */
struct value scalar_request_text(struct scalar_scope *scope, struct text json);

/* value_compare(), but it fails on two blobs, which the service cannot compare. */
int scalar_compare(struct scalar_scope *scope, struct value a, struct value b);

/* Records a failure, unless there is one already, and gives null. */
struct value scalar_fail(struct scalar_scope *scope, const char *failure);
/* The same, for what we leave out or for a value past one of our limits. */
struct value scalar_unsupported(struct scalar_scope *scope, const char *reason);

#endif
