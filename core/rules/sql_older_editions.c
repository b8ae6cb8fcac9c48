/* What bucket_definitions and edition 2 refuse, or read in a way of their own. */
#include "core/rules/functions.h"
#include "core/rules/sql_parser.h"

/* Nested calls can double a value at each level, so deeper constants wait for the first row. */
enum { MOST_CONSTANT_LEVELS = 8 };

/* The service works constants out as it compiles, so one that fails refuses the config. */
static void check_constant(struct diagnosis *diagnosis, const struct expr *expr)
{
    if (expr->count == 0 || expr->depth > MOST_CONSTANT_LEVELS) return;
    struct uses uses = expr_uses(expr);
    if (uses_count(uses) > 0 || uses.subquery) return;
    struct arena scratch = {0};
    struct scalar_scope scope = {.arena = &scratch};
    scalar_evaluate(&scope, expr);
    arena_free(&scratch);
    if (scope.failure && !scope.unsupported)
        refuse_sql(diagnosis, expr->span, "this cannot be worked out: %s", scope.failure);
}

static void check_value(struct diagnosis *diagnosis, const struct expr *expr)
{
    if (!expr || diagnosis->failed) return;
    if (expr->is_not_in || expr->kind == EXPR_OVERLAP)
        refuse_sql(diagnosis, expr->span,
                   "before edition 3, %s is supported only as a condition of a sync stream",
                   expr->is_not_in ? "NOT IN" : "&&");
    for (size_t i = 0; i < expr->count; i++) check_value(diagnosis, expr->operands[i]);
    check_constant(diagnosis, expr);
}

static void check_condition(struct diagnosis *diagnosis, enum dialect dialect, struct expr *expr);

static void check_subquery(struct diagnosis *diagnosis, const struct expr *in)
{
    const struct select *select = in->select;
    struct uses left = expr_uses(in->operands[0]);
    const struct expr *nested = expr_uses(select->where).subquery;
    if (nested)
        refuse_sql(diagnosis, nested->span,
                   "a subquery within a subquery is not supported before edition 3");
    if (select->froms.count == 0 || select->froms.items[0]->json_each)
        refuse_sql(diagnosis, select->span, "before edition 3, a subquery must read one table");
    if (!left.column && (!left.request || in->kind == EXPR_OVERLAP_SELECT))
        refuse_sql(diagnosis, in->operands[0]->span, "before edition 3, this must read the row%s",
                   in->kind == EXPR_IN_SELECT ? " or a parameter" : "");
    check_value(diagnosis, select->columns.items[0].expr);
    check_condition(diagnosis, select->dialect, select->where);
}

static void check_condition(struct diagnosis *diagnosis, enum dialect dialect, struct expr *expr)
{
    if (!expr || diagnosis->failed) return;
    bool is_stream = dialect == DIALECT_EDITION_2;
    if (expr->kind == EXPR_BUCKET_KEY) {
        /* As a condition, `bucket.k` means `bucket.k = 1`. */
        struct expr *key = arena_copy(diagnosis->arena, expr, sizeof *expr);
        *expr = *expr_pair(diagnosis->arena, EXPR_EQUAL, key,
                           expr_literal(diagnosis->arena, key->span, value_integer(1)));
    } else if (expr->kind == EXPR_AND || expr->kind == EXPR_OR ||
               (expr->kind == EXPR_NOT && is_stream)) {
        for (size_t i = 0; i < expr->count; i++)
            check_condition(diagnosis, dialect, expr->operands[i]);
    } else if (expr->kind == EXPR_OVERLAP && is_stream) {
        for (size_t i = 0; i < expr->count; i++) check_value(diagnosis, expr->operands[i]);
        /* The service does not expand a parameter that stands to the left of the row's array. */
        if (expr_uses(expr->operands[0]).request && expr_uses(expr->operands[1]).column)
            expr->kind = EXPR_IN_JSON;
    } else {
        check_value(diagnosis, expr);
        if (expr->select) check_subquery(diagnosis, expr);
    }
}

/* In a data query on a wildcard table, the column `_table_suffix` is what the wildcard matched. */
static void read_table_suffix(struct expr *expr)
{
    if (!expr) return;
    if (expr->kind == EXPR_COLUMN && text_is(expr->name, "_table_suffix") &&
        table_pattern_is_wildcard(&expr->from->table))
        expr->metadata = METADATA_TABLE_SUFFIX;
    for (size_t i = 0; i < expr->count; i++) read_table_suffix(expr->operands[i]);
}

/* In edition 2, a wildcard table's columns are null in a filter or a subquery. */
static void hide_wildcard_columns(struct expr *expr)
{
    if (!expr) return;
    expr->is_unreadable =
        expr->kind == EXPR_COLUMN && table_pattern_is_wildcard(&expr->from->table);
    for (size_t i = 0; i < expr->count; i++) hide_wildcard_columns(expr->operands[i]);
    if (!expr->select) return;
    hide_wildcard_columns(expr->select->columns.items[0].expr);
    hide_wildcard_columns(expr->select->where);
}

static void check_has_id(struct diagnosis *diagnosis, const struct select *select)
{
    vector_each (column, &select->columns)
        if (!column->expr || text_is(column->name, "id")) return;
    refuse_sql(diagnosis, select->span, "before edition 3, a query must select an id, or *");
}

static void check_lookup_query(struct diagnosis *diagnosis, const struct select *select)
{
    const struct from *table = select->froms.items[0];
    if (table->alias.data)
        refuse_sql(diagnosis, table->span, "the table of a parameter query cannot have an alias");
    vector_each (column, &select->columns)
        if (expr_uses(column->expr).column && column->expr->kind != EXPR_COLUMN)
            refuse_sql(diagnosis, column->span,
                       "a parameter query can select its table's columns only as they are");
}

void sql_check_before_edition_3(struct diagnosis *diagnosis, struct select *select,
                                enum query_role role)
{
    vector_each (column, &select->columns) check_value(diagnosis, column->expr);
    vector_each (from, &select->froms) check_value(diagnosis, (*from)->json_each);
    check_condition(diagnosis, select->dialect, select->where);
    if (role == QUERY_PARAMETERS) {
        if (select->froms.count > 0 && !select->froms.items[0]->json_each)
            check_lookup_query(diagnosis, select);
        return;
    }
    check_has_id(diagnosis, select);
    vector_each (column, &select->columns) read_table_suffix(column->expr);
    (role == QUERY_DATA ? read_table_suffix : hide_wildcard_columns)(select->where);
}
