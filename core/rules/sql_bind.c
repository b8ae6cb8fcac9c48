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

static struct from *find_from(const struct scope *scope, struct text qualifier,
                              struct sql_span span)
{
    if (!qualifier.data) {
        if (scope->count == 1) return scope->froms[0];
        if (scope->count == 0 && scope->outer) return find_from(scope->outer, qualifier, span);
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
    struct from *from = find_from(scope, column->qualifier, column->span);
    if (!from) return;
    column->from = from;
    from->reads_key |= from->json_each && text_is(column->name, "key");
    if (column->metadata && (from->json_each || from->subquery))
        refuse_sql(scope->diagnosis, column->span, "%s() needs a table", column->name.data);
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

static bool joins_json_each(const struct expr *expr) { return expr->expansion != EXPAND_ARRAY; }

/* A value, unlike a condition, may read only one table or only the request. */
static void bind_value(const struct scope *scope, struct expr *expr, const char *what)
{
    bind_expr(scope, expr);
    if (scope->diagnosis->failed) return;
    struct uses uses = expr_uses(expr);
    if (uses.subquery)
        refuse_sql(scope->diagnosis, uses.subquery->span, "%s cannot hold a subquery", what);
    /* A legacy parameter query works its json_each out for each request. */
    bool is_request_alone =
        scope->dialect == DIALECT_LEGACY && !expr_table(expr) && !uses.bucket_key;
    if (uses_count(uses) > 1 && !is_request_alone)
        refuse_sql(scope->diagnosis, expr->span,
                   "%s cannot mix a row with a parameter or another table", what);
}

static void bind_json_each(const struct scope *scope, struct expr *argument)
{
    bind_value(scope, argument, "the argument of json_each");
    if (scope->diagnosis->failed) return;
    const struct expr *column = expr_uses(argument).column;
    if ((column && column->from->json_each) || expr_find(argument, joins_json_each))
        refuse_sql(scope->diagnosis, argument->span, "json_each cannot read another json_each");
}

/* A subquery that stands for a table: one in FROM, or a CTE. */
static void bind_table_subquery(struct diagnosis *diagnosis, const struct scope *outer,
                                struct select *select)
{
    bind_subquery(diagnosis, outer, select);
    struct map names = {.arena = diagnosis->arena};
    vector_each (column, &select->columns)
        if (!diagnosis->failed && map_add(&names, column->name, NULL)->number++)
            refuse_sql(diagnosis, column->span, "the subquery has two columns named '%s'",
                       column->name.data);
}

static struct scope bind_froms(struct diagnosis *diagnosis, const struct scope *outer,
                               const struct select *select)
{
    struct scope scope = {diagnosis, outer, select->froms.items, 0, select->dialect};
    for (; scope.count < select->froms.count && !diagnosis->failed; scope.count++) {
        struct from *from = scope.froms[scope.count];
        if (from->subquery) bind_table_subquery(diagnosis, outer, from->subquery);
        if (from->json_each) bind_json_each(&scope, from->json_each);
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
    vector_each (column, &select->columns) {
        if (!column->expr && select->dialect == DIALECT_EDITION_2)
            refuse_unsupported_sql(
                diagnosis, column->span,
                "with * in a subquery, edition 2 drops the filter and syncs every row");
        if (!column->expr) refuse_sql(diagnosis, column->span, "* is not supported in a subquery");
    }
    bind_select(diagnosis, outer, select);
}

/* Before edition 3 there is one table, and the service does not look at the qualifier of a `*`. */
static const struct from *table_of_star(const struct scope *scope, const struct select_column *star)
{
    return find_from(scope, scope->dialect == DIALECT_EDITION_3 ? star->name : (struct text){0},
                     star->span);
}

/* Replaces each `*` of a subquery by the subquery's columns. */
static void spell_out_stars(const struct scope *scope, struct select *select)
{
    struct select written = *select;
    select->columns.items = NULL;
    select->columns.count = select->columns.capacity = 0;
    vector_each (column, &written.columns) {
        const struct from *from = column->expr ? NULL : table_of_star(scope, column);
        if (!from || !from->subquery) {
            vector_push(&select->columns, *column);
            continue;
        }
        for (size_t i = 0; i < from->subquery->columns.count && !scope->diagnosis->failed; i++) {
            struct select_column offered = from->subquery->columns.items[i];
            count_tokens(scope->diagnosis, column->span, offered.expr->weight);
            vector_push(&select->columns, offered);
        }
    }
}

static const struct from *output_of_column(const struct scope *scope,
                                           const struct select_column *column)
{
    if (!column->expr) return table_of_star(scope, column);
    struct uses uses = expr_uses(column->expr);
    if (uses.request || uses.bucket_key)
        refuse_sql(scope->diagnosis, column->span, "a parameter cannot be an output column");
    if (expr_find(column->expr, joins_json_each))
        refuse_sql(scope->diagnosis, column->span,
                   "in edition 3, an output column cannot hold && or IN a JSON array");
    return uses.column ? uses.column->from : NULL;
}

static void find_output(const struct scope *scope, struct select *select, enum query_role role)
{
    spell_out_stars(scope, select);
    vector_each (column, &select->columns) {
        const struct from *from = output_of_column(scope, column);
        if (!from) continue;
        if (from->json_each)
            refuse_sql(scope->diagnosis, column->span, "output columns must come from a table");
        if (select->output && select->output != from)
            refuse_sql(scope->diagnosis, column->span, "output columns must come from one table");
        select->output = from;
    }
    bool may_be_constant = select->dialect != DIALECT_EDITION_3 || role == QUERY_PAYLOAD;
    if (!select->output && may_be_constant && select->froms.count == 1 &&
        !select->froms.items[0]->json_each)
        select->output = select->froms.items[0];
    if (!select->output)
        refuse_sql(scope->diagnosis, select->span, "the query must select from a table");
}

void sql_bind(struct diagnosis *diagnosis, struct select *select, enum query_role role)
{
    if (role == QUERY_CTE) {
        bind_table_subquery(diagnosis, NULL, select);
        return;
    }
    if (role == QUERY_PAYLOAD)
        vector_each (from, &select->froms)
            if (from != select->froms.items || (*from)->subquery || (*from)->json_each)
                refuse_sql(diagnosis, (*from)->span,
                           "an event payload reads one table: no joins, subqueries or json_each");
    struct scope scope = bind_select(diagnosis, NULL, select);
    if (diagnosis->failed) return;
    if (role != QUERY_PARAMETERS && select->columns.count > 0) find_output(&scope, select, role);
}
