/* Expressions as text: the form in which compiled definitions are compared and explained. */
#ifndef CORE_RULES_SQL_PRINT_H
#define CORE_RULES_SQL_PRINT_H

#include "core/rules/expr.h"

struct print_style {
    /* Columns of these carry a label, to tell two uses of one thing apart: by default the place
     * in the list. Any other column is just its name. */
    const from_list *labelled;
    const size_t *labels;
    /* Sorts the operands of AND, OR, = and IS, and turns > and >= around. */
    bool loose;
};

/* Two expressions print alike only if they are alike, but for the grouping of ANDs and of ORs. */
struct text expr_print(struct arena *arena, const struct expr *expr, struct print_style style);
struct text name_print(struct arena *arena, struct text name); /* Quoted if need be. */
struct text table_pattern_print(struct arena *arena, const struct table_pattern *pattern);

/* The same tree, over the very same tables. */
bool expr_same(const struct expr *a, const struct expr *b);

typedef VECTOR(struct text) text_list;
void text_list_sort(text_list *list);
struct text text_list_join(struct arena *arena, const text_list *list, const char *separator);

/* What stands before an operand of a CASE, with its blanks. */
const char *case_keyword(const struct expr *expr, size_t index);

/* In single or double quotes, which are doubled within. */
void append_quoted(struct buffer *out, struct text text, char quote);

#endif
