/* bucket_definitions. Nothing is reordered, merged or shared. */
#include "core/rules/compiler.h"
#include "core/rules/limits.h"

/* A value from outside the table, which is a bucket key or a parameter, and its side of the row. */
struct tie {
    struct text name; /* The outside value, printed. */
    struct expr *outside, *row;
};

/* A branch over one table. */
struct tied_branch {
    struct evaluator *evaluator;
    VECTOR(struct tie) ties;
};

static bool is_outside(const struct expr *expr)
{
    struct uses uses = expr_uses(expr);
    const struct from *each = expr_json_each(expr);
    return uses.bucket_key || uses.request || (each && is_outside(each->json_each));
}

static struct tie tie_of(struct arena *arena, struct expr *term)
{
    struct tie tie;
    if (term_is_link(term)) {
        size_t outer = is_outside(term->operands[1]);
        tie = (struct tie){.outside = term->operands[outer], .row = term->operands[!outer]};
        term = tie.outside;
    } else {
        /* A condition on the request alone is a key as well, which every row has as 1. */
        tie = (struct tie){.outside = expr_not(arena, expr_not(arena, term)),
                           .row = expr_literal(arena, term->span, value_integer(1))};
    }
    tie.name = expr_print(arena, term, (struct print_style){0});
    return tie;
}

/* Of two terms that tie one outside value, the service compares only the first with it. */
static void add_tie(struct compiler *compiler, struct tied_branch *branch, struct tie tie)
{
    vector_each (known, &branch->ties) {
        if (!text_equal(known->name, tie.name)) continue;
        evaluator_add_unused_key(compiler, branch->evaluator, tie.row);
        return;
    }
    vector_push(&branch->ties, tie);
}

static struct tied_branch tie_branch(struct compiler *compiler, const struct from *table,
                                     const expr_list *terms)
{
    struct tied_branch branch = {evaluator_new(compiler, table, NULL), {.arena = compiler->arena}};
    size_t row_arrays = 0, outside_arrays = 0;
    vector_each (term, terms) {
        if (!term_is_link(*term) && !is_outside(*term)) {
            evaluator_add_filter(compiler, branch.evaluator, *term);
            continue;
        }
        struct tie tie = tie_of(compiler->arena, *term);
        if (expr_json_each(tie.row) && row_arrays++)
            refuse_sql(&compiler->diagnosis, (*term)->span,
                       "bucket_definitions can look for a parameter in only one array of the row");
        add_tie(compiler, &branch, tie);
    }
    vector_each (tie, &branch.ties)
        if (expr_json_each(tie->outside) && outside_arrays++)
            refuse_sql(&compiler->diagnosis, tie->outside->span,
                       "a parameter query can have only one array parameter");
    return branch;
}

/* Makes the tie of that name the evaluator's next key, and takes the tie out of the branch. */
static bool take_tie(struct tied_branch *branch, struct text name)
{
    for (size_t i = 0; i < branch->ties.count; i++) {
        if (!text_equal(branch->ties.items[i].name, name)) continue;
        vector_push(&branch->evaluator->keys, branch->ties.items[i].row);
        vector_remove(&branch->ties, i, 1);
        return true;
    }
    return false;
}

static bool reads_row(const struct expr *expr) { return expr_uses(expr).column; }

/* Publishes the query's lookup, whose keys are those of its first branch. */
static struct step compile_lookup(struct compiler *compiler, const struct select *select,
                                  struct text name)
{
    const struct from *table = select->froms.items[0];
    struct definition *lookup = definition_new(compiler, DEFINITION_LOOKUP, name);
    struct step step = {.from = table, .lookup = lookup, .keys.arena = compiler->arena};
    text_list names = {.arena = compiler->arena};
    branch_list branches = filter_branches(compiler, select);
    vector_each (terms, &branches) {
        struct tied_branch branch = tie_branch(compiler, table, terms);
        for (size_t i = 0; terms == branches.items && i < branch.ties.count; i++) {
            vector_push(&step.keys, branch.ties.items[i].outside);
            vector_push(&names, branch.ties.items[i].name);
        }
        bool alike = branch.ties.count == names.count;
        vector_each (key, &names) alike &= take_tie(&branch, *key);
        if (!alike)
            refuse_sql(&compiler->diagnosis, select->where->span,
                       "before edition 3, both sides of an OR must use the same parameters");
        vector_each (column, &select->columns)
            if (reads_row(column->expr)) vector_push(&branch.evaluator->outputs, *column);
        branch.evaluator->keeps_null_outputs = true;
        branch.evaluator->fails_with_query = branches.count > 1;
        vector_push(&lookup->evaluators, branch.evaluator);
    }
    definition_publish(compiler, lookup);
    return step;
}

static struct querier *compile_parameter_query(struct compiler *compiler,
                                               const struct select *query, struct text lookup_name)
{
    struct arena *arena = compiler->arena;
    struct querier *querier = querier_new(compiler, query->priority);
    const struct from *from = query->froms.count ? query->froms.items[0] : NULL;
    bool reads_table = from && !from->json_each;
    if (reads_table)
        vector_push(&querier->steps, compile_lookup(compiler, query, lookup_name));
    else if (query->where)
        vector_push(&querier->checks, query->where);
    /* An empty array gives no bucket, even if no column reads its elements. */
    if (from && from->json_each) vector_push(&querier->steps, (struct step){.from = from});
    vector_each (column, &query->columns)
        vector_push(&querier->keys, reads_table && reads_row(column->expr)
                                        ? expr_column(arena, from, column->name)
                                        : column->expr);
    return querier;
}

static bool has_column(const struct select *select, struct text name)
{
    vector_each (column, &select->columns)
        if (text_equal(column->name, name)) return true;
    return false;
}

static bool reads_key(const struct expr *expr, struct text name)
{
    if (!expr) return false;
    bool found = expr->kind == EXPR_BUCKET_KEY && text_equal(expr->name, name);
    for (size_t i = 0; i < expr->count && !found; i++) found = reads_key(expr->operands[i], name);
    return found;
}

/* Both sides of an OR must tie the same keys, even if a term beside the OR ties them already. */
static void check_ors(struct compiler *compiler, const struct expr *expr, struct text key)
{
    if (compiler->diagnosis.failed || (expr->kind != EXPR_AND && expr->kind != EXPR_OR)) return;
    struct expr *const *sides = expr->operands;
    if (expr->kind == EXPR_OR && reads_key(sides[0], key) != reads_key(sides[1], key))
        refuse_sql(&compiler->diagnosis, expr->span, "only one side of this OR reads bucket.%.*s",
                   TEXT_ARGS(key));
    check_ors(compiler, sides[0], key);
    check_ors(compiler, sides[1], key);
}

static void compile_data_query(struct compiler *compiler, struct definition *bucket,
                               const struct select *query, const struct select *keys)
{
    branch_list branches = filter_branches(compiler, query);
    vector_each (terms, &branches) {
        struct tied_branch branch = tie_branch(compiler, query->output, terms);
        vector_each (tie, &branch.ties)
            if (!has_column(keys, tie->outside->name))
                refuse_sql(&compiler->diagnosis, tie->outside->span,
                           "the parameter query has no column '%.*s'",
                           TEXT_ARGS(tie->outside->name));
        for (size_t i = 0; i < keys->columns.count && !compiler->diagnosis.failed; i++) {
            struct text key =
                text_format(compiler->arena, "bucket.%s", keys->columns.items[i].name.data);
            if (!take_tie(&branch, key))
                refuse_sql(&compiler->diagnosis, query->where ? query->where->span : query->span,
                           "a data query must tie every row to %s, on each side of any OR",
                           key.data);
        }
        branch.evaluator->select = query;
        branch.evaluator->fails_with_query = branches.count > 1;
        vector_push(&bucket->evaluators, branch.evaluator);
    }
    vector_each (key, &keys->columns)
        if (query->where) check_ors(compiler, query->where, key->name);
}

static void check_keys(struct compiler *compiler, const struct select *query,
                       const struct select *first)
{
    if (query->columns.count > SQL_MAX_DEPTH) {
        refuse_sql(&compiler->diagnosis, query->span, "a bucket may have at most %d keys",
                   SQL_MAX_DEPTH);
        return;
    }
    vector_each (column, &query->columns)
        if (!compiler->diagnosis.failed && !has_column(first, column->name))
            refuse_sql(&compiler->diagnosis, column->span,
                       "the definition's first parameter query has no column '%s'",
                       column->name.data);
}

void compile_legacy_bucket(struct compiler *compiler, const struct config_bucket *config)
{
    struct stream_definition *stream = stream_definition_new(compiler, config->name, true);
    struct definition *bucket = definition_new(compiler, DEFINITION_BUCKET, config->name);
    const struct select for_everyone = {.priority = config->priority};
    size_t count = config->parameters.count;
    const struct select *first = count ? config->parameters.items[0] : &for_everyone;
    stream->is_legacy = true;
    for (size_t i = 0; i == 0 || i < count; i++) {
        const struct select *query = i ? config->parameters.items[i] : first;
        check_keys(compiler, query, first);
        struct querier *querier = compile_parameter_query(
            compiler, query, text_format(compiler->arena, "%s#%zu", config->name.data, i + 1));
        querier->bucket = bucket;
        querier->null_is_key = true;
        querier_finish(compiler, querier);
        vector_push(&stream->queriers, querier);
    }
    vector_each (query, &config->data) compile_data_query(compiler, bucket, *query, first);
    definition_publish(compiler, bucket);
}
