/* Splits a query's filter into branches, and lays the routes of each: see routes.h. */
#include "sim/check/oracle/query_plan.h"

/* The service allows 100. Past this, an OR is taken to hold, which only makes routes wider. */
enum { MOST_BRANCHES = 128 };

/* The conditions that all hold in one branch. Branches share the tails of their lists. */
struct term {
    const struct condition *condition;
    const struct term *next;
};

typedef VECTOR(const struct term *) term_lists;

static term_lists with_term(term_lists branches, const struct condition *condition)
{
    term_lists longer = {.arena = branches.arena};
    vector_each (terms, &branches) {
        struct term term = {condition, *terms};
        vector_push(&longer, arena_copy(longer.arena, &term, sizeof term));
    }
    return longer;
}

/* Keeps only the subqueries of a condition, so that changes to their tables are still seen. */
static term_lists with_subqueries(term_lists branches, const struct condition *condition)
{
    if (condition->search) branches = with_term(branches, condition);
    const condition_list *parts =
        condition->search ? &condition->search->conditions : &condition->parts;
    vector_each (part, parts) branches = with_subqueries(branches, *part);
    return branches;
}

static term_lists split(term_lists branches, const struct condition *condition);

static term_lists split_all(term_lists branches, const condition_list *conditions)
{
    vector_each (condition, conditions) branches = split(branches, *condition);
    return branches;
}

static term_lists split_any(term_lists branches, const struct condition *any)
{
    term_lists all = {.arena = branches.arena};
    if (any->kind == CONDITION_PERHAPS)
        vector_each (terms, &branches) vector_push(&all, *terms);
    vector_each (part, &any->parts) {
        term_lists some = split(branches, *part);
        vector_each (terms, &some) vector_push(&all, *terms);
    }
    return all.count <= MOST_BRANCHES ? all : with_subqueries(branches, any);
}

static term_lists split(term_lists branches, const struct condition *condition)
{
    if (condition->search)
        return split_all(with_term(branches, condition), &condition->search->conditions);
    if (condition->parts.count == 0 || condition_owner(condition).kind != OWNER_SEVERAL)
        return with_term(branches, condition);
    return condition->kind == CONDITION_ALL ? split_all(branches, &condition->parts)
                                            : split_any(branches, condition);
}

/* One table of a branch, in the tree. */
struct node {
    const struct from *from;
    const struct node *parent; /* Null for the output table, and for one that is not yet placed. */
    bool has_child;
};

struct branch_planner {
    struct query_plans *plans;
    struct arena *arena;
    condition_list conditions;
    VECTOR(struct node) nodes; /* The output table is the first. */
};

/* Whether the operand reads only that table or a json_each of it. Null stands for the request. */
static bool side_reads(const struct operand *operand, const struct from *from,
                       struct key_side *side)
{
    struct owner owner = operand->owner;
    *side = (struct key_side){operand, owner.table && owner.table->json_each ? owner.table : NULL};
    if (side->elements) owner = owner_of(side->elements->json_each);
    return owner.kind != OWNER_SEVERAL && owner.table == from;
}

/* Whether the condition links those two tables, or with a null `other`, `from` and the request. */
static bool links(const struct condition *condition, const struct from *from,
                  const struct from *other, struct key_part *part)
{
    part->links_null = condition->links_null;
    for (size_t side = 0; side < 2 && condition->kind == CONDITION_LINK; side++)
        if (side_reads(&condition->operands[side], from, &part->sides[SIDE_ROW]) &&
            side_reads(&condition->operands[1 - side], other, &part->sides[SIDE_SOUGHT]))
            return true;
    return false;
}

static bool are_linked(const struct branch_planner *planner, const struct from *from,
                       const struct from *other)
{
    struct key_part part;
    vector_each (condition, &planner->conditions)
        if (links(*condition, from, other, &part)) return true;
    return false;
}

static void add_links(struct probe *probe, const condition_list *conditions,
                      const struct from *other)
{
    struct key_part part;
    vector_each (condition, conditions)
        if (links(*condition, probe->from, other, &part)) probe_add_part(probe, part);
}

const struct probe *routes_probe(struct query_plans *plans, const struct from *from,
                                 const struct from *previous, const condition_list *conditions)
{
    struct probe *probe = probe_new(plans, from);
    if (previous) add_links(probe, conditions, previous);
    add_links(probe, conditions, NULL);
    probe_finish(probe, plans, conditions);
    return probe;
}

static void add_nodes(struct branch_planner *planner, const struct search *search)
{
    vector_each (step, &search->steps)
        if (!step->from->json_each) vector_push(&planner->nodes, (struct node){.from = step->from});
}

static void adopt(struct branch_planner *planner, struct node *parent, struct node *child);

static void adopt_linked(struct branch_planner *planner, struct node *parent)
{
    for (struct node *node = vector_last(&planner->nodes); node > planner->nodes.items; node--)
        if (!node->parent && are_linked(planner, parent->from, node->from))
            adopt(planner, parent, node);
}

static void adopt(struct branch_planner *planner, struct node *parent, struct node *child)
{
    child->parent = parent;
    parent->has_child = true;
    adopt_linked(planner, child);
}

/* How few rows the route from this leaf is likely to reach. It is 0 if the branch may hold with no
 * row of the leaf at all. */
static int narrowness(const struct branch_planner *planner, const struct node *leaf)
{
    enum { IS_LINKED = 1, REACHES_OUTPUT = 2, HEEDS_REQUEST = 4 };
    int score = 0;
    for (const struct node *node = leaf; node->parent; node = node->parent) {
        if (are_linked(planner, node->from, NULL)) score |= HEEDS_REQUEST;
        if (are_linked(planner, node->from, node->parent->from))
            score |= node->parent->parent ? IS_LINKED : REACHES_OUTPUT;
    }
    return score;
}

static probe_list route_from(const struct branch_planner *planner, const struct node *node)
{
    probe_list probes = {.arena = planner->arena};
    for (const struct from *previous = NULL; node; previous = node->from, node = node->parent)
        vector_push(&probes,
                    routes_probe(planner->plans, node->from, previous, &planner->conditions));
    return probes;
}

/* `search` has the tables that every branch reads. It may be null. */
static struct branch plan_branch(struct query_plans *plans, const struct from *output,
                                 const struct search *search, const struct term *terms)
{
    struct arena *arena = plans->by_select.arena;
    struct branch_planner planner = {plans, arena, {.arena = arena}, {.arena = arena}};
    struct branch branch = {.gates.arena = arena, .routes.arena = arena};
    vector_push(&planner.nodes, (struct node){.from = output});
    if (search) add_nodes(&planner, search);
    for (const struct term *term = terms; term; term = term->next) {
        enum owner_kind kind = condition_owner(term->condition).kind;
        bool is_gate = kind == OWNER_NONE || kind == OWNER_REQUEST;
        vector_push(is_gate ? &branch.gates : &planner.conditions, term->condition);
        if (term->condition->search) add_nodes(&planner, term->condition->search);
    }

    /* A table that no links join to the output table bears on all of its rows. */
    struct node *root = planner.nodes.items;
    adopt_linked(&planner, root);
    vector_each (node, &planner.nodes)
        if (node != root && !node->parent) adopt(&planner, root, node);

    int best = 0;
    vector_each (node, &planner.nodes) {
        if (node == root || node->has_child) continue;
        int score = narrowness(&planner, node);
        if (score > best) best = score, branch.main = branch.routes.count;
        vector_push(&branch.routes, route_from(&planner, node));
    }
    if (best > 0) return branch;
    branch.main = branch.routes.count;
    vector_push(&branch.routes, route_from(&planner, root));
    return branch;
}

/* The first link between the output table and the request that every branch has, or null. */
static const struct condition *first_tie(const struct query *query)
{
    struct key_part part;
    vector_each (filter, &query->search->filters)
        if (condition_owner(*filter).kind == OWNER_SEVERAL &&
            links(*filter, query->select->output, NULL, &part))
            return *filter;
    return NULL;
}

void routes_plan(struct query_plans *plans, struct query *query)
{
    const struct from *output = query->select->output;
    if (!output) return;
    term_lists branches = {.arena = plans->by_select.arena};
    vector_push(&branches, NULL);
    branches = split_all(branches, &query->search->conditions);
    query->branches.arena = branches.arena;
    vector_each (terms, &branches)
        vector_push(&query->branches, plan_branch(plans, output, query->search, *terms));

    struct term tie = {first_tie(query), NULL};
    if (query->may_give_more)
        vector_push(&query->branches,
                    plan_branch(plans, output, NULL, tie.condition ? &tie : NULL));
    query->all_rows = plan_branch(plans, output, NULL, NULL).routes.items[0];
}
