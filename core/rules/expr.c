#include "core/rules/expr.h"

#include "core/base/number.h"
#include "core/rules/limits.h"

static void include(struct expr *expr, const struct expr *part)
{
    if (!part) return;
    expr->depth = max_size(expr->depth, part->depth + 1);
    expr->weight = min_size(expr->weight + part->weight, CONFIG_MAX_WEIGHT + 1);
}

void expr_measure(struct expr *expr)
{
    expr->depth = 1;
    expr->weight = 1 + (expr->name.size + expr->value.bytes.size) / NODE_BYTES;
    for (size_t i = 0; i < expr->count; i++) include(expr, expr->operands[i]);
    if (expr->from) include(expr, expr->from->json_each);
    if (!expr->select) return;
    include(expr, expr->select->where);
    vector_each (column, &expr->select->columns) include(expr, column->expr);
}

struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct sql_span span,
                      struct expr *const *operands, size_t count)
{
    struct expr *expr = arena_new(arena, struct expr);
    *expr = (struct expr){.kind = kind, .span = span, .count = count};
    if (count) expr->operands = arena_copy(arena, operands, count * sizeof *operands);
    expr_measure(expr);
    return expr;
}

struct expr *expr_literal(struct arena *arena, struct sql_span span, struct value value)
{
    struct expr *expr = expr_new(arena, EXPR_LITERAL, span, NULL, 0);
    expr->value = value;
    expr_measure(expr);
    return expr;
}

struct expr *expr_column(struct arena *arena, const struct from *from, struct text name)
{
    struct expr *expr = expr_new(arena, EXPR_COLUMN, from->span, NULL, 0);
    expr->from = from;
    expr->name = name;
    expr_measure(expr);
    return expr;
}

struct expr *expr_not(struct arena *arena, struct expr *operand)
{
    return expr_new(arena, EXPR_NOT, operand->span, &operand, 1);
}

struct expr *expr_pair(struct arena *arena, enum expr_kind kind, struct expr *a, struct expr *b)
{
    struct sql_span span = a->span;
    if (span.source == b->span.source) span.end = max_size(span.end, b->span.end);
    return expr_new(arena, kind, span, (struct expr *[]){a, b}, 2);
}

struct expr *expr_join(struct arena *arena, enum expr_kind kind, struct expr *a, struct expr *b)
{
    if (!a || !b) return a ? a : b;
    return expr_pair(arena, kind, a, b);
}

void expr_flatten(const struct expr *expr, expr_list *terms)
{
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->operands[i]->kind == expr->kind)
            expr_flatten(expr->operands[i], terms);
        else
            vector_push(terms, expr->operands[i]);
    }
}

const struct expr *expr_find(const struct expr *expr, bool (*test)(const struct expr *))
{
    if (!expr || test(expr)) return expr;
    for (size_t i = 0; i < expr->count; i++) {
        const struct expr *found = expr_find(expr->operands[i], test);
        if (found) return found;
    }
    return NULL;
}

static void note_uses(const struct expr *expr, struct uses *uses)
{
    if (!expr) return;
    const struct expr **slot = NULL;
    if (expr->kind == EXPR_COLUMN)
        slot =
            uses->column && uses->column->from != expr->from ? &uses->other_column : &uses->column;
    if (expr->kind == EXPR_PARAMETERS) slot = &uses->request;
    if (expr->kind == EXPR_BUCKET_KEY) slot = &uses->bucket_key;
    if (expr->select) slot = &uses->subquery;
    if (slot && !*slot) *slot = expr;
    for (size_t i = 0; i < expr->count; i++) note_uses(expr->operands[i], uses);
}

struct uses expr_uses(const struct expr *expr)
{
    struct uses uses = {0};
    note_uses(expr, &uses);
    return uses;
}

static bool reads_json_each(const struct expr *expr) { return expr->from && expr->from->json_each; }

const struct from *expr_json_each(const struct expr *expr)
{
    const struct expr *column = expr_find(expr, reads_json_each);
    return column ? column->from : NULL;
}

struct expr *expr_rebind(struct arena *arena, struct expr *expr, const struct from *from,
                         const struct from *other)
{
    if (!expr) return NULL;
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    if (expr->from == from) copy->from = other;
    if (expr->count) copy->operands = arena_array(arena, struct expr *, expr->count);
    for (size_t i = 0; i < expr->count; i++)
        copy->operands[i] = expr_rebind(arena, expr->operands[i], from, other);
    return copy;
}

size_t from_list_index(const from_list *list, const struct from *from)
{
    size_t index = 0;
    while (index < list->count && list->items[index] != from) index++;
    return index;
}

void expr_collect_expansions(const struct expr *expr, from_list *list)
{
    if (!expr) return;
    const struct from *from = expr->from;
    if (from && from->json_each && from_list_index(list, from) == list->count) {
        expr_collect_expansions(from->json_each, list);
        vector_push(list, from);
    }
    for (size_t i = 0; i < expr->count; i++) expr_collect_expansions(expr->operands[i], list);
}

const struct from *expr_table(const struct expr *expr)
{
    const struct expr *column = expr_uses(expr).column;
    return column ? from_table(column->from) : NULL;
}

const struct from *from_table(const struct from *from)
{
    while (from && from->json_each) {
        const struct expr *column = expr_uses(from->json_each).column;
        from = column ? column->from : from->host;
    }
    return from;
}
