/* Shapes of edition 3 query for which the service does not give a client what SQL would. The
 * oracle does not work out what it gives instead, and accepts either answer. */
#include "sim/check/likeness.h"
#include "sim/check/oracle/query_plan.h"

/* The array whose elements the operand stands for, or null. */
static const struct expr *array_of(const struct operand *operand)
{
    if (operand->expands) return operand->expr;
    return operand->owner.table ? operand->owner.table->json_each : NULL;
}

/* Two searches of one array in the row become one key, so both must find the same element. */
static bool is_same_array(const struct operand *a, const struct operand *b)
{
    return array_of(a) && a->owner.table && likeness_same_expr(array_of(a), array_of(b));
}

static bool is_same_value(const struct operand *a, const struct operand *b)
{
    return a->owner.table && likeness_same_expr(a->expr, b->expr);
}

static bool two_links_share(const condition_list *links,
                            bool (*same)(const struct operand *, const struct operand *))
{
    vector_each (a, links)
        for (const struct condition *const *b = links->items; b < a; b++)
            for (size_t sides = 0; sides < 4; sides++)
                if (same(&(*a)->operands[sides % 2], &(*b)->operands[sides / 2])) return true;
    return false;
}

/* A json_each of a row counts as its table. */
static const struct from *table_of(const struct from *from)
{
    const struct expr *argument = from ? from->json_each : NULL;
    while (argument && argument->count > 0 && argument->operands[0])
        argument = argument->operands[0];
    return argument && argument->from ? argument->from : from;
}

/* Whether two tables are joined twice, directly or through others. `group` has room for each. */
static bool has_cycle(const condition_list *links, size_t *group, size_t tables)
{
    for (size_t i = 0; i < tables; i++) group[i] = i;
    vector_each (link, links) {
        const struct from *a = table_of((*link)->operands[0].owner.table);
        const struct from *b = table_of((*link)->operands[1].owner.table);
        if (!a || !b || a == b) continue;
        size_t kept = group[a->index], merged = group[b->index];
        if (kept == merged) return true;
        for (size_t i = 0; i < tables; i++)
            if (group[i] == merged) group[i] = kept;
    }
    return false;
}

void query_note_departures(struct query *query, const condition_list *links)
{
    size_t tables = query->select->from_total;
    query->has_intersection = two_links_share(links, is_same_value);
    query->may_give_less = two_links_share(links, is_same_array);
    /* The service may take the values for a cycle's links from different rows. It does not when
     * there are just two tables, joined by different columns. */
    query->may_give_more = has_cycle(links, arena_array(links->arena, size_t, tables), tables) &&
                           (tables > 2 || query->has_intersection);
}
