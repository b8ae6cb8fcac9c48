/* Ties each column to its table, and checks what a query of each role may select. */
#include "core/rules/limits.h"
#include "core/rules/sql_parser.h"

struct scope {
    struct diagnosis *diagnosis;
    const struct scope *outer;
    struct from *const *froms; /* As written, subqueries included. */
    size_t count;
    enum dialect dialect;
};

static struct text from_name(const struct from *from)
{
    return from->alias.data ? from->alias : from->table.name;
}

/* From edition 3 on, case does not matter in a qualifier: Todo.id finds the table "Todo". */
static bool is_named(const struct scope *scope, const struct from *from, struct text qualifier)
{
    return scope->dialect == DIALECT_EDITION_3 ? sql_equal_folded(from_name(from), qualifier)
                                               : text_equal(from_name(from), qualifier);
}

static const struct from *find_from(const struct scope *scope, struct text qualifier,
                                    struct sql_span span)
{
    if (!qualifier.data) {
        if (scope->count == 1) return scope->froms[0];
        refuse_sql(scope->diagnosis, span,
                   scope->count ? "with several tables in scope, this needs a qualifier"
                                : "there is no table to take this from");
        return NULL;
    }
    for (size_t i = 0; i < scope->count; i++)
        if (is_named(scope, scope->froms[i], qualifier)) return scope->froms[i];
    if (scope->outer) return find_from(scope->outer, qualifier, span);
    refuse_sql(scope->diagnosis, span, "no table here is named '%s'", qualifier.data);
    return NULL;
}

static void bind_column(const struct scope *scope, struct expr *column)
{
    const struct from *from = find_from(scope, column->qualifier, column->span);
    if (!from) return;
    column->from = from;
    if (from->json_each && !text_is(column->name, "value"))
        refuse_sql(scope->diagnosis, column->span, "json_each has only the column 'value'");
    if (table_pattern_is_wildcard(&from->table) && text_is(column->name, "_table_suffix"))
        refuse_sql(scope->diagnosis, column->span, "_table_suffix is not supported");
    if (!from->subquery) return;
    vector_each (offered, &from->subquery->columns) {
        if (!text_equal(offered->name, column->name)) continue;
        struct sql_span span = column->span;
        *column = *offered->expr;
        column->span = span;
        count_tokens(scope->diagnosis, span, column->weight);
        return;
    }
    refuse_sql(scope->diagnosis, column->span, "the subquery has no column '%s'",
               column->name.data);
}

static void check_size(struct diagnosis *diagnosis, const struct expr *expr)
{
    if (expr && (expr->depth > SQL_MAX_DEPTH || expr->weight > CONFIG_MAX_WEIGHT))
        refuse_sql(diagnosis, expr->span,
                   "with its subqueries expanded, this has more than %d levels or %d nodes",
                   SQL_MAX_DEPTH, CONFIG_MAX_WEIGHT);
}

static void bind_subquery(struct diagnosis *diagnosis, const struct scope *outer,
                          struct select *select);

static void bind_expr(const struct scope *scope, struct expr *expr)
{
    if (!expr || scope->diagnosis->failed) return;
    for (size_t i = 0; i < expr->count; i++) bind_expr(scope, expr->operands[i]);
    if (expr->select) {
        bind_subquery(scope->diagnosis, scope, expr->select);
        if (expr->select->columns.count != 1)
            refuse_sql(scope->diagnosis, expr->span,
                       "this subquery must select exactly one column");
    }
    if (expr->kind == EXPR_COLUMN) bind_column(scope, expr);
    expr_measure(expr);
    check_size(scope->diagnosis, expr);
}

/* A value, unlike a condition, may read only one table or only the request. */
static void bind_value(const struct scope *scope, struct expr *expr, const char *what)
{
    bind_expr(scope, expr);
    if (scope->diagnosis->failed) return;
    struct uses uses = expr_uses(expr);
    if (uses.subquery)
        refuse_sql(scope->diagnosis, uses.subquery->span, "%s cannot hold a subquery", what);
    if (uses_count(uses) > 1)
        refuse_sql(scope->diagnosis, expr->span,
                   "%s cannot mix a row with a parameter or another table", what);
}

static struct scope bind_froms(struct diagnosis *diagnosis, const struct scope *outer,
                               const struct select *select)
{
    struct scope scope = {diagnosis, outer, select->froms.items, 0, select->dialect};
    for (; scope.count < select->froms.count && !diagnosis->failed; scope.count++) {
        struct from *from = scope.froms[scope.count];
        if (from->subquery) bind_subquery(diagnosis, outer, from->subquery);
        if (from->json_each) bind_value(&scope, from->json_each, "the argument of json_each");
        for (size_t i = 0; i < scope.count; i++)
            if (from_name(from).data && is_named(&scope, scope.froms[i], from_name(from)))
                refuse_sql(diagnosis, from->span,
                           "two tables here are named '%s'; give one an alias",
                           from_name(from).data);
    }
    return scope;
}

static void fold_subqueries(struct diagnosis *diagnosis, struct select *select)
{
    struct from *const *written = select->froms.items;
    size_t count = select->froms.count;
    struct expr *conditions = NULL;
    select->froms.items = NULL;
    select->froms.count = select->froms.capacity = 0;
    for (size_t i = 0; i < count; i++) {
        const struct select *subquery = written[i]->subquery;
        if (!subquery) {
            vector_push(&select->froms, written[i]);
            continue;
        }
        vector_each (inner, &subquery->froms) vector_push(&select->froms, *inner);
        conditions = expr_join(diagnosis->arena, EXPR_AND, conditions, subquery->where);
    }
    select->where = expr_join(diagnosis->arena, EXPR_AND, conditions, select->where);
    check_size(diagnosis, select->where);
}

/* The scope that it gives outlives the folding. */
static struct scope bind_select(struct diagnosis *diagnosis, const struct scope *outer,
                                struct select *select)
{
    struct scope scope = bind_froms(diagnosis, select->is_cte ? NULL : outer, select);
    vector_each (column, &select->columns)
        if (column->expr) bind_value(&scope, column->expr, "a column");
    bind_expr(&scope, select->where);
    if (!diagnosis->failed) fold_subqueries(diagnosis, select);
    return scope;
}

static void bind_subquery(struct diagnosis *diagnosis, const struct scope *outer,
                          struct select *select)
{
    vector_each (column, &select->columns)
        if (!column->expr) refuse_sql(diagnosis, column->span, "* is not supported in a subquery");
    bind_select(diagnosis, outer, select);
}

static const struct from *output_of_column(const struct scope *scope,
                                           const struct select_column *column)
{
    if (!column->expr) return find_from(scope, column->name, column->span);
    struct uses uses = expr_uses(column->expr);
    if (uses.request || uses.bucket_key)
        refuse_sql(scope->diagnosis, column->span, "a parameter cannot be an output column");
    return uses.column ? uses.column->from : NULL;
}

static void find_output(const struct scope *scope, struct select *select)
{
    vector_each (column, &select->columns) {
        const struct from *from = output_of_column(scope, column);
        if (!from) continue;
        if (from->subquery || from->json_each)
            refuse_sql(scope->diagnosis, column->span, "output columns must come from a table");
        if (select->output && select->output != from)
            refuse_sql(scope->diagnosis, column->span, "output columns must come from one table");
        select->output = from;
    }
    if (!select->output && select->froms.count == 1 && !select->froms.items[0]->json_each)
        select->output = select->froms.items[0];
    if (!select->output)
        refuse_sql(scope->diagnosis, select->span, "the query must select from a table");
}

static void check_has_id(struct diagnosis *diagnosis, const struct select *select)
{
    vector_each (column, &select->columns)
        if (!column->expr || text_is(column->name, "id")) return;
    refuse_sql(diagnosis, select->span, "a data query must select an id, or *");
}

void sql_bind(struct diagnosis *diagnosis, struct select *select, enum query_role role)
{
    if (role == QUERY_CTE) {
        bind_subquery(diagnosis, NULL, select);
        return;
    }
    if (role == QUERY_PAYLOAD)
        vector_each (from, &select->froms)
            if (from != select->froms.items || (*from)->subquery || (*from)->json_each)
                refuse_sql(diagnosis, (*from)->span,
                           "an event payload reads one table: no joins, subqueries or json_each");
    struct scope scope = bind_select(diagnosis, NULL, select);
    if (diagnosis->failed) return;
    if (role != QUERY_PARAMETERS) find_output(&scope, select);
    if (role == QUERY_DATA) check_has_id(diagnosis, select);
}
