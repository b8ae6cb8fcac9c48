/* bucket_definitions and edition 2 sync streams. Nothing is reordered, merged or shared. */
#include "core/rules/compiler.h"
#include "core/rules/limits.h"

/* A branch over one table: its filter, and a key for each value that comes from outside. */
struct tied_branch {
    struct evaluator *evaluator;
    key_list ties;   /* Turned around: `row` is the outside value, `sources` the table's sides. */
    text_list names; /* The outside value of each tie, printed. */
};

static bool is_outside(const struct expr *expr, const struct from *table)
{
    if (expr->kind == EXPR_BUCKET_KEY) return true;
    struct uses uses = expr_uses(expr);
    return uses.request || (uses.column && expr_table(expr) != table);
}

static struct tied_branch tie_branch(struct compiler *compiler, const struct from *table,
                                     const expr_list *terms)
{
    struct arena *arena = compiler->arena;
    struct tied_branch branch = {
        evaluator_new(compiler, table, NULL), {.arena = arena}, {.arena = arena}};
    vector_each (each, terms) {
        struct expr *term = *each, *const *sides = term->operands;
        if (!term_is_link(term)) {
            /* A condition on the request alone is a key as well, which every row has as 1. */
            if (is_outside(term, table))
                key_list_add(&branch.ties, expr_not(arena, expr_not(arena, term)),
                             expr_literal(arena, term->span, value_integer(1)));
            else
                evaluator_add_filter(compiler, branch.evaluator, term);
            continue;
        }
        size_t outer = sides[1]->kind == EXPR_BUCKET_KEY ||
                       (sides[0]->kind != EXPR_BUCKET_KEY && is_outside(sides[1], table));
        key_list_add(&branch.ties, sides[outer], sides[!outer]);
    }
    vector_each (tie, &branch.ties) {
        if (expr_table(tie->row))
            refuse_sql(&compiler->diagnosis, tie->row->span,
                       "before edition 3, a subquery cannot read the row of the query around it");
        vector_push(&branch.names, expr_print(arena, tie->row, (struct print_style){0}));
        struct expr **sides = tie->sources.items;
        for (size_t i = 1; i < tie->sources.count; i++)
            evaluator_add_filter(compiler, branch.evaluator,
                                 expr_pair(arena, EXPR_EQUAL, sides[0], sides[i]));
    }
    return branch;
}

/* Makes the next key of the tie whose outside value prints as `wanted`, and takes that tie out. */
static bool take_tie(struct tied_branch *branch, struct text wanted)
{
    for (size_t i = 0; i < branch->ties.count; i++) {
        if (!text_equal(branch->names.items[i], wanted)) continue;
        vector_push(&branch->evaluator->keys, branch->ties.items[i].sources.items[0]);
        vector_remove(&branch->ties, i, 1);
        vector_remove(&branch->names, i, 1);
        return true;
    }
    return false;
}

static bool reads_request(const struct expr *expr) { return expr_uses(expr).request; }

/* Publishes the query's lookup, whose keys are those of its first branch. */
static struct step compile_lookup(struct compiler *compiler, const struct select *select,
                                  struct text name)
{
    const struct from *table = select->froms.items[0];
    struct definition *lookup = definition_new(compiler, DEFINITION_LOOKUP, name);
    struct step step = {.from = table, .lookup = lookup, .keys.arena = compiler->arena};
    branch_list branches = filter_branches(compiler, select);
    vector_each (terms, &branches) {
        struct tied_branch branch = tie_branch(compiler, table, terms);
        if (terms == branches.items)
            vector_each (tie, &branch.ties) vector_push(&step.keys, tie->row);
        bool alike = branch.ties.count == step.keys.count;
        vector_each (key, &step.keys)
            alike &= take_tie(&branch, expr_print(compiler->arena, *key, (struct print_style){0}));
        if (!alike)
            refuse_sql(&compiler->diagnosis, select->where->span,
                       "before edition 3, both sides of an OR must use the same parameters");
        vector_each (column, &select->columns)
            if (!reads_request(column->expr)) vector_push(&branch.evaluator->outputs, *column);
        branch.evaluator->keeps_null_outputs = select->dialect == DIALECT_LEGACY;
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
        vector_push(&querier->keys, reads_table && !reads_request(column->expr)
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

static void compile_data_query(struct compiler *compiler, struct definition *bucket,
                               const struct select *query, const struct select *keys)
{
    branch_list branches = filter_branches(compiler, query);
    vector_each (terms, &branches) {
        struct tied_branch branch = tie_branch(compiler, query->output, terms);
        vector_each (tie, &branch.ties)
            if (!has_column(keys, tie->row->name))
                refuse_sql(&compiler->diagnosis, tie->row->span,
                           "the parameter query has no column '%.*s'", TEXT_ARGS(tie->row->name));
        for (size_t i = 0; i < keys->columns.count && !compiler->diagnosis.failed; i++) {
            struct text key =
                text_format(compiler->arena, "bucket.%s", keys->columns.items[i].name.data);
            if (!take_tie(&branch, key))
                refuse_sql(&compiler->diagnosis, query->where ? query->where->span : query->span,
                           "a data query must tie every row to %s, on each side of any OR",
                           key.data);
        }
        branch.evaluator->select = query;
        vector_push(&bucket->evaluators, branch.evaluator);
    }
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

typedef VECTOR(struct step) step_list;

static void compile_subqueries(struct compiler *compiler, const struct expr *expr,
                               struct text stream, step_list *steps)
{
    if (!expr) return;
    for (size_t i = 0; i < expr->count; i++)
        compile_subqueries(compiler, expr->operands[i], stream, steps);
    const struct select *select = expr->select;
    if (!select) return;
    const struct expr *nested = expr_uses(select->where).subquery;
    if (nested)
        refuse_sql(&compiler->diagnosis, nested->span,
                   "a subquery within a subquery is not supported before edition 3");
    if (select->froms.count == 0 || select->froms.items[0]->json_each) return;
    if (is_outside(select->columns.items[0].expr, select->froms.items[0]))
        refuse_sql(&compiler->diagnosis, select->columns.items[0].span,
                   "before edition 3, a subquery must select from its own table");
    struct text name = text_format(compiler->arena, "%s#%zu", stream.data, steps->count);
    struct step step = compile_lookup(compiler, select, name);
    vector_push(steps, step);
}

static bool reads_from(const struct expr *expr, const struct from *from)
{
    bool found = expr && expr->from == from;
    for (size_t i = 0; expr && i < expr->count; i++) found |= reads_from(expr->operands[i], from);
    return found;
}

static struct querier *compile_edition_2_branch(struct compiler *compiler, const expr_list *terms,
                                                const step_list *subqueries,
                                                struct evaluator *evaluator)
{
    struct querier *querier = querier_new(compiler, PRIORITY_DEFAULT);
    key_list keys = {.arena = compiler->arena};
    vector_each (each, terms) {
        struct expr *term = *each, *const *sides = term->operands;
        bool is_link = term_is_link(term);
        bool left = expr_table(is_link ? sides[0] : term) == evaluator->from;
        bool right = is_link ? expr_table(sides[1]) == evaluator->from : left;
        if (left != right)
            key_list_add(&keys, sides[right], sides[left]);
        else if (left)
            evaluator_add_filter(compiler, evaluator, term);
        else
            vector_push(&querier->checks, term);
    }
    vector_each (step, subqueries) {
        bool used = false;
        vector_each (term, terms) used |= reads_from(*term, step->from);
        if (used) vector_push(&querier->steps, *step);
    }
    vector_each (key, &keys) vector_push(&evaluator->keys, key->row);
    querier->keys = querier_take_sources(compiler, querier, &keys);
    querier_finish(compiler, querier);
    return querier;
}

void compile_edition_2_stream(struct compiler *compiler, const struct config_stream *config)
{
    struct stream_definition *stream =
        stream_definition_new(compiler, config->name, config->auto_subscribe);
    const struct select *query = config->queries.items[0];
    step_list subqueries = {.arena = compiler->arena};
    compile_subqueries(compiler, query->where, config->name, &subqueries);
    branch_list branches = filter_branches(compiler, query);
    for (size_t i = 0; i < branches.count; i++) {
        struct definition *bucket =
            definition_new(compiler, DEFINITION_BUCKET,
                           text_format(compiler->arena, "%s|%zu", config->name.data, i));
        struct evaluator *evaluator = evaluator_new(compiler, query->output, query);
        struct querier *querier =
            compile_edition_2_branch(compiler, &branches.items[i], &subqueries, evaluator);
        querier->bucket = bucket;
        querier->priority = config->priority;
        vector_push(&stream->queriers, querier);
        vector_push(&bucket->evaluators, evaluator);
        definition_publish(compiler, bucket);
    }
}
