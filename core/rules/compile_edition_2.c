/* Edition 2 sync streams. Each branch is a bucket definition, each link in it is a key, and each
 * subquery in it is a lookup, all in written order. */
#include "core/rules/compiler.h"

struct stream_compiler {
    struct compiler *compiler;
    const struct config_stream *config;
    size_t lookups;
};

/* The subquery in `expr` whose table is `from`, or null. */
static const struct select *subquery_of(const struct expr *expr, const struct from *from)
{
    const struct select *found = expr->select;
    if (found && found->froms.items[0] != from) found = NULL;
    for (size_t i = 0; i < expr->count && !found; i++) found = subquery_of(expr->operands[i], from);
    return found;
}

/* A term that is no link filters the request or the table. A constant filters the table. */
static void add_filter(struct compiler *compiler, struct querier *querier,
                       struct evaluator *evaluator, struct expr *term)
{
    if (expr_uses(term).request)
        vector_push(&querier->checks, term);
    else
        evaluator_add_filter(compiler, evaluator, term);
}

static bool reads_other_table(const struct expr *expr, const struct from *table)
{
    bool found = expr->from && from_table(expr->from) && from_table(expr->from) != table;
    for (size_t i = 0; i < expr->count; i++) found |= reads_other_table(expr->operands[i], table);
    return found;
}

static void add_subquery_term(struct compiler *compiler, struct querier *querier,
                              struct evaluator *evaluator, struct step *step, struct expr *term)
{
    if (reads_other_table(term, evaluator->from))
        refuse_sql(&compiler->diagnosis, term->span,
                   "before edition 3, a subquery cannot read the row of the query around it");
    if (!term_is_link(term)) {
        add_filter(compiler, querier, evaluator, term);
        return;
    }
    size_t outer = expr_table(term->operands[0]) != NULL;
    if (!expr_uses(term->operands[outer]).request)
        refuse_sql(&compiler->diagnosis, term->span,
                   "before edition 3, a subquery cannot look for its row in an array parameter");
    vector_push(&evaluator->keys, term->operands[!outer]);
    vector_push(&step->keys, term->operands[outer]);
}

/* `parameter` is the left side of IN if that reads the request, and else null. */
static void add_subquery(struct stream_compiler *stream, struct querier *querier,
                         const struct select *select, struct expr *parameter)
{
    struct compiler *compiler = stream->compiler;
    const struct from *table = select->froms.items[0];
    struct select_column result = select->columns.items[0];
    if (expr_uses(result.expr).request || reads_other_table(result.expr, table))
        refuse_unsupported_sql(&compiler->diagnosis, result.span,
                               "when a subquery does not select from its own table, edition 2 "
                               "drops the filter and syncs every row");
    branch_list branches = filter_branches(compiler, select);
    if (branches.count > 1)
        refuse_sql(&compiler->diagnosis, select->where->span,
                   "before edition 3, an OR in a subquery cannot have a parameter on one side");
    if (compiler->diagnosis.failed) return;

    struct text name =
        text_format(compiler->arena, "%s#%zu", stream->config->name.data, stream->lookups++);
    struct definition *lookup = definition_new(compiler, DEFINITION_LOOKUP, name);
    struct step step = {.from = table, .lookup = lookup, .keys.arena = compiler->arena};
    struct evaluator *evaluator = evaluator_new(compiler, table, NULL);
    vector_each (term, branches.items)
        add_subquery_term(compiler, querier, evaluator, &step, *term);
    if (parameter) {
        vector_push(&evaluator->keys, result.expr);
        vector_push(&step.keys, parameter);
    }
    if (step.keys.count == 0)
        refuse_sql(&compiler->diagnosis, select->span,
                   "before edition 3, a subquery must compare its row with a parameter");
    result.name = TEXT("result");
    vector_push(&evaluator->outputs, result);
    evaluator->keeps_null_outputs = true;
    vector_push(&lookup->evaluators, evaluator);
    definition_publish(compiler, lookup);
    vector_push(&querier->steps, step);
}

static void add_term(struct stream_compiler *stream, struct querier *querier,
                     struct evaluator *evaluator, struct expr *term)
{
    if (!term_is_link(term)) {
        add_filter(stream->compiler, querier, evaluator, term);
        return;
    }
    struct expr *const *sides = term->operands;
    size_t own = expr_table(sides[1]) == evaluator->from;
    bool reads_row = expr_table(sides[own]) == evaluator->from;
    const struct select *subquery = subquery_of(evaluator->select->where, sides[1]->from);
    if (subquery) add_subquery(stream, querier, subquery, reads_row ? NULL : sides[0]);
    if (!reads_row) return;
    vector_push(&evaluator->keys, sides[own]);
    vector_push(&querier->keys, sides[!own]);
}

void compile_edition_2_stream(struct compiler *compiler, const struct config_stream *config)
{
    struct stream_compiler stream_compiler = {compiler, config, 0};
    struct stream_definition *stream =
        stream_definition_new(compiler, config->name, config->auto_subscribe);
    const struct select *query = config->queries.items[0];
    branch_list branches = filter_branches(compiler, query);
    for (size_t i = 0; i < branches.count && !compiler->diagnosis.failed; i++) {
        struct definition *bucket =
            definition_new(compiler, DEFINITION_BUCKET,
                           text_format(compiler->arena, "%s|%zu", config->name.data, i));
        struct evaluator *evaluator = evaluator_new(compiler, query->output, query);
        struct querier *querier = querier_new(compiler, config->priority);
        vector_each (term, &branches.items[i])
            add_term(&stream_compiler, querier, evaluator, *term);
        querier->bucket = bucket;
        querier->null_is_key = true;
        querier_finish(compiler, querier);
        vector_push(&stream->queriers, querier);
        vector_push(&bucket->evaluators, evaluator);
        definition_publish(compiler, bucket);
    }
}
