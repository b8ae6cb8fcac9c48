/* Edition 3 sync streams: the order of branches, their names, and their merging. */
#include "core/rules/join_graph.h"
#include "core/rules/limits.h"

/* Filters joined by what they read: one `from`, or with null only the request. */
struct group {
    const struct from *from;
    struct expr *filter;
};

typedef VECTOR(struct group) group_list;

static void group_add(group_list *groups, enum expr_kind joiner, struct expr *filter)
{
    const struct expr *column = expr_uses(filter).column;
    const struct from *from = expr_json_each(filter);
    if (!from && column) from = column->from;
    vector_each (group, groups) {
        if (group->from != from) continue;
        group->filter = expr_pair(groups->arena, joiner, group->filter, filter);
        return;
    }
    vector_push(groups, (struct group){from, filter});
}

static void append_groups(expr_list *terms, const group_list *groups)
{
    vector_each (group, groups)
        if (!group->from) vector_push(terms, group->filter);
    vector_each (group, groups)
        if (group->from) vector_push(terms, group->filter);
}

static expr_list join_filters(struct arena *arena, const expr_list *branch)
{
    expr_list terms = {.arena = arena};
    group_list groups = {.arena = arena};
    vector_each (term, branch) {
        if (term_is_link(*term))
            vector_push(&terms, *term);
        else
            group_add(&groups, EXPR_AND, *term);
    }
    append_groups(&terms, &groups);
    return terms;
}

/* Branches of several terms, lone links, and then the lone filters, ORed where they read alike. */
static branch_list order_branches(struct arena *arena, branch_list written)
{
    branch_list ordered = {.arena = arena};
    expr_list lone = {.arena = arena};
    group_list groups = {.arena = arena};
    vector_each (branch, &written) {
        expr_list terms = join_filters(arena, branch);
        if (terms.count != 1)
            vector_push(&ordered, terms);
        else if (term_is_link(terms.items[0]))
            vector_push(&lone, terms.items[0]);
        else
            group_add(&groups, EXPR_OR, terms.items[0]);
    }
    append_groups(&lone, &groups);
    vector_each (term, &lone) vector_push(&ordered, (expr_list){.items = term, .count = 1});
    return ordered;
}

void compile_stream(struct compiler *compiler, const struct config_stream *config)
{
    struct arena *arena = compiler->arena;
    struct stream_definition *stream =
        stream_definition_new(compiler, config->name, config->auto_subscribe);
    struct map by_request = {.arena = arena}, step_labels = {.arena = arena};
    size_t number = 0;
    vector_each (query, &config->queries) {
        branch_list branches = order_branches(arena, filter_branches(compiler, *query));
        for (size_t i = 0; i < branches.count; i++, number++) {
            struct compiled_branch branch =
                compile_branch(compiler, *query, &branches.items[i], &step_labels);
            struct map_entry *merged = map_add(&by_request, branch.request, NULL);
            if (!merged->value) {
                merged->value =
                    definition_new(compiler, DEFINITION_BUCKET,
                                   text_format(arena, "%s|%zu", config->name.data, number));
                vector_push(&stream->queriers, branch.querier);
            }
            vector_push(&((struct definition *)merged->value)->evaluators, branch.evaluator);
        }
        if (by_request.count > STREAM_MAX_DEFINITIONS)
            refuse_sql(&compiler->diagnosis, (*query)->span,
                       "the sync stream has more than %d bucket definitions",
                       STREAM_MAX_DEFINITIONS);
    }
    struct querier **querier = stream->queriers.items;
    map_each (merged, &by_request) {
        (*querier)->bucket = definition_share(compiler, merged->value);
        (*querier++)->priority = config->priority;
    }
}
