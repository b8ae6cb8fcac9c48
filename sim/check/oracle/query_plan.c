#include "sim/check/oracle/query_plan.h"

#include "sim/check/likeness.h"

struct planner {
    struct query_plans *plans;
    struct arena *arena;
    struct query *query;
    bool *waiting; /* By index: the tables of the SELECT being ordered that have no row yet. */
    condition_list links;
};

static struct owner merge_owners(struct owner a, struct owner b)
{
    if (a.kind == OWNER_NONE) return b;
    if (b.kind == OWNER_NONE || (a.kind == b.kind && a.table == b.table)) return a;
    return (struct owner){OWNER_SEVERAL, NULL};
}

struct owner owner_of(const struct expr *expr)
{
    struct owner owner = {OWNER_NONE, NULL};
    if (!expr) return owner;
    if (expr->select) return (struct owner){OWNER_SEVERAL, NULL};
    if (expr->kind == EXPR_COLUMN) return (struct owner){OWNER_TABLE, expr->from};
    if (expr->kind == EXPR_PARAMETERS || expr->kind == EXPR_BUCKET_KEY) owner.kind = OWNER_REQUEST;
    for (size_t i = 0; i < expr->count; i++)
        owner = merge_owners(owner, owner_of(expr->operands[i]));
    return owner;
}

struct owner condition_owner(const struct condition *condition)
{
    if (condition->search) return (struct owner){OWNER_SEVERAL, NULL};
    struct owner owner = merge_owners(condition->operands[0].owner, condition->operands[1].owner);
    vector_each (part, &condition->parts) owner = merge_owners(owner, condition_owner(*part));
    return owner;
}

static struct operand operand_of(const struct expr *expr)
{
    return (struct operand){.expr = expr, .owner = owner_of(expr)};
}

/* One side of =, IN or &&. */
static struct operand side_of(const struct expr *comparison, size_t side)
{
    struct operand operand = operand_of(comparison->operands[side]);
    operand.expands = comparison->kind == EXPR_OVERLAP || comparison->kind == EXPR_OVERLAP_SELECT ||
                      (comparison->kind == EXPR_IN_JSON && side == 1);
    operand.expansion = comparison->expansion;
    return operand;
}

static struct condition *new_condition(struct planner *planner, enum condition_kind kind)
{
    struct condition *condition = arena_new(planner->arena, struct condition);
    condition->kind = kind;
    condition->parts.arena = planner->arena;
    return condition;
}

static const struct condition *new_link(struct planner *planner, struct operand a, struct operand b,
                                        bool links_null)
{
    struct condition *link = new_condition(planner, CONDITION_LINK);
    link->operands[0] = a;
    link->operands[1] = b;
    link->links_null = links_null;
    vector_push(&planner->links, link);
    return link;
}

static const struct condition *perhaps(struct planner *planner, const struct condition *sure)
{
    struct condition *condition = new_condition(planner, CONDITION_PERHAPS);
    if (sure) vector_push(&condition->parts, sure);
    return condition;
}

static const struct search *plan_search(struct planner *planner, const struct select *select,
                                        const struct condition *link);

static const struct condition *plan_subquery(struct planner *planner, const struct expr *expr)
{
    struct condition *exists = new_condition(planner, CONDITION_EXISTS);
    exists->subquery = expr->select;
    struct operand left = exists->operands[0] = side_of(expr, 0);
    struct operand column = operand_of(expr->select->columns.items[0].expr);
    bool links_null = expr->select->dialect == DIALECT_EDITION_2 && left.owner.kind == OWNER_TABLE;
    exists->search =
        plan_search(planner, expr->select, new_link(planner, column, left, links_null));
    return exists;
}

/* Null if the expression is no form of link. */
static const struct condition *plan_link(struct planner *planner, const struct expr *expr)
{
    bool is_legacy = planner->query->select->dialect == DIALECT_LEGACY;
    switch (expr->kind) {
    case EXPR_EQUAL:
    case EXPR_IN_JSON:
    case EXPR_OVERLAP:
        return new_link(planner, side_of(expr, 0), side_of(expr, 1),
                        is_legacy && expr->kind == EXPR_IN_JSON);
    case EXPR_IN_SELECT:
    case EXPR_OVERLAP_SELECT: return plan_subquery(planner, expr);
    default: return NULL;
    }
}

/* Whether edition 3 makes a join of this expression or of a part of it. */
static bool holds_join(const struct expr *expr)
{
    bool found = expr && expr->expansion != EXPAND_ARRAY;
    for (size_t i = 0; expr && i < expr->count; i++) found |= holds_join(expr->operands[i]);
    return found;
}

/* A join means what SQL means only as a condition of its own, and not under NOT. */
static bool misplaces_join(const struct expr *expr, bool negated)
{
    bool found = negated && holds_join(expr);
    for (size_t i = 0; i < expr->count; i++) found |= holds_join(expr->operands[i]);
    return found || (expr->select && holds_join(expr->select->columns.items[0].expr));
}

/* The side of a legacy condition that the request gives, or null. */
static const struct operand *request_side(const struct condition *condition)
{
    for (size_t side = 0; side < 2; side++)
        if (condition->operands[side].owner.kind == OWNER_REQUEST)
            return &condition->operands[side];
    return NULL;
}

static bool ties_value(const struct condition *condition, const struct operand *value)
{
    const struct operand *own = request_side(condition);
    bool found =
        own && own->expands == value->expands && likeness_same_expr(own->expr, value->expr);
    vector_each (part, &condition->parts) found |= ties_value(*part, value);
    return found;
}

/* Of two ANDed terms that tie one value, bucket_definitions heeds only the first. */
static const struct condition *loosen_repeats(struct planner *planner,
                                              const struct condition *first,
                                              const struct condition *later)
{
    const struct operand *value = request_side(later);
    if (value) return ties_value(first, value) ? perhaps(planner, later) : later;
    if (later->kind != CONDITION_ALL && later->kind != CONDITION_ANY) return later;
    vector_each (part, &later->parts) *part = loosen_repeats(planner, first, *part);
    return later;
}

/* NOT, AND and OR read null as false and never give it, so De Morgan's laws hold. */
static const struct condition *plan_condition(struct planner *planner, const struct expr *expr,
                                              bool negated)
{
    if (expr->kind == EXPR_NOT) return plan_condition(planner, expr->operands[0], !negated);
    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) {
        bool needs_all = (expr->kind == EXPR_AND) != negated;
        struct condition *list = new_condition(planner, needs_all ? CONDITION_ALL : CONDITION_ANY);
        const struct condition *left = plan_condition(planner, expr->operands[0], negated);
        const struct condition *right = plan_condition(planner, expr->operands[1], negated);
        if (needs_all && planner->query->select->dialect == DIALECT_LEGACY)
            right = loosen_repeats(planner, left, right);
        vector_push(&list->parts, left);
        vector_push(&list->parts, right);
        return list;
    }
    if (misplaces_join(expr, negated)) return perhaps(planner, NULL);

    struct operand whole = operand_of(expr);
    bool is_link = whole.owner.kind == OWNER_SEVERAL || expr->expansion != EXPAND_ARRAY;
    for (size_t i = 0; i < expr->count; i++)
        is_link |= expr->operands[i] && expr->operands[i]->kind == EXPR_BUCKET_KEY;
    const struct condition *link = is_link && !negated ? plan_link(planner, expr) : NULL;
    if (link) return link;
    struct condition *scalar = new_condition(planner, CONDITION_SCALAR);
    scalar->operands[0] = whole;
    scalar->negated = negated;
    return scalar;
}

static void add_conjuncts(condition_list *list, const struct condition *condition)
{
    if (condition->kind != CONDITION_ALL) {
        vector_push(list, condition);
        return;
    }
    vector_each (part, &condition->parts) add_conjuncts(list, *part);
}

static bool select_waits(const struct planner *planner, const struct select *select);

static bool expr_waits(const struct planner *planner, const struct expr *expr)
{
    if (!expr) return false;
    if (expr->kind == EXPR_COLUMN) return planner->waiting[expr->from->index];
    for (size_t i = 0; i < expr->count; i++)
        if (expr_waits(planner, expr->operands[i])) return true;
    return select_waits(planner, expr->select);
}

static bool select_waits(const struct planner *planner, const struct select *select)
{
    if (!select) return false;
    vector_each (from, &select->froms)
        if (expr_waits(planner, (*from)->json_each)) return true;
    return expr_waits(planner, select->columns.items[0].expr) || expr_waits(planner, select->where);
}

static bool condition_waits(const struct planner *planner, const struct condition *condition)
{
    vector_each (part, &condition->parts)
        if (condition_waits(planner, *part)) return true;
    return expr_waits(planner, condition->operands[0].expr) ||
           expr_waits(planner, condition->operands[1].expr) ||
           select_waits(planner, condition->subquery);
}

/* Moves the conditions that can be tried by now. */
static condition_list take_ready(const struct planner *planner, condition_list *pending)
{
    condition_list ready = {.arena = planner->arena};
    size_t kept = 0;
    vector_each (condition, pending) {
        if (condition_waits(planner, *condition))
            pending->items[kept++] = *condition;
        else
            vector_push(&ready, *condition);
    }
    pending->count = kept;
    return ready;
}

/* Whether the condition links `from` to what already has a row. */
static bool gives_key(const struct planner *planner, const struct condition *condition,
                      const struct from *from, struct key_part *part)
{
    for (size_t side = 0; side < 2 && condition->kind == CONDITION_LINK; side++) {
        const struct operand *own = &condition->operands[side];
        const struct operand *other = &condition->operands[1 - side];
        *part = (struct key_part){{{own, NULL}, {other, NULL}}, condition->links_null};
        if (own->owner.table == from && !expr_waits(planner, other->expr)) return true;
    }
    return false;
}

static const struct probe *probe_for(const struct planner *planner, const struct from *from,
                                     const condition_list *pending)
{
    struct probe *probe = probe_new(planner->plans, from);
    struct key_part part;
    vector_each (condition, pending)
        if (gives_key(planner, *condition, from, &part)) probe_add_part(probe, part);
    probe_finish(probe, planner->plans, pending);
    return probe;
}

/* Best is a json_each, which is short; next a table that has a key. Null if all have a row. */
static const struct from *next_table(const struct planner *planner, const struct select *select,
                                     const condition_list *pending)
{
    const struct from *keyed = NULL, *ready = NULL, *stuck = NULL;
    vector_each (each, &select->froms) {
        const struct from *from = *each;
        if (!planner->waiting[from->index]) continue;
        stuck = from;
        if (expr_waits(planner, from->json_each)) continue;
        if (from->json_each) return from;
        if (!ready) ready = from;
        struct key_part part;
        vector_each (condition, pending)
            if (!keyed && gives_key(planner, *condition, from, &part)) keyed = from;
    }
    return keyed ? keyed : ready ? ready : stuck;
}

static bool reads_only(const struct condition *condition, const struct from *from)
{
    vector_each (part, &condition->parts)
        if (!reads_only(*part, from)) return false;
    for (size_t side = 0; side < 2; side++) {
        struct owner owner = condition->operands[side].owner;
        if (owner.kind == OWNER_SEVERAL || (owner.table && owner.table != from)) return false;
    }
    return !condition->search;
}

static struct join join_of(const struct planner *planner, const struct search_step *step)
{
    struct join join = {.filters.arena = planner->arena};
    vector_each (filter, &step->filters)
        if (reads_only(*filter, step->from)) vector_push(&join.filters, *filter);
    join.probe = routes_probe(planner->plans, step->from, NULL, &join.filters);
    return join;
}

static const struct search *plan_search(struct planner *planner, const struct select *select,
                                        const struct condition *link)
{
    struct query *query = planner->query;
    struct search *search = arena_new(planner->arena, struct search);
    search->conditions.arena = search->steps.arena = planner->arena;
    if (link) vector_push(&search->conditions, link);
    if (select->where)
        add_conjuncts(&search->conditions, plan_condition(planner, select->where, false));

    condition_list pending = {.arena = planner->arena};
    vector_each (condition, &search->conditions) vector_push(&pending, *condition);
    vector_each (from, &select->froms)
        planner->waiting[(*from)->index] = *from != query->select->output;
    search->filters = take_ready(planner, &pending);

    for (struct search_step step = {0}; (step.from = next_table(planner, select, &pending));) {
        step.probe = step.from->json_each ? NULL : probe_for(planner, step.from, &pending);
        planner->waiting[step.from->index] = false;
        step.filters = take_ready(planner, &pending);
        vector_push(&search->steps, step);
        if (step.from->json_each)
            query->has_json_each = true;
        else
            vector_push(&query->joins, join_of(planner, &step));
    }
    return search;
}

const struct query *query_plan(struct query_plans *plans, const struct select *select)
{
    struct arena *arena = plans->by_select.arena;
    struct text address = {(const char *)&select, sizeof select};
    struct map_entry *entry = map_add(&plans->by_select, address, arena);
    if (!entry->value) {
        struct query *query = entry->value = arena_new(arena, struct query);
        query->select = select;
        query->joins.arena = arena;
        struct planner planner = {
            plans, arena, query, arena_array(arena, bool, select->from_total), {.arena = arena}};
        query->search = plan_search(&planner, select, NULL);
        if (select->dialect == DIALECT_EDITION_3) query_note_departures(query, &planner.links);
        routes_plan(plans, query);
    }
    return entry->value;
}

const struct select *query_select(const struct query *query) { return query->select; }

bool query_has_joins(const struct query *query) { return query->joins.count > 0; }
