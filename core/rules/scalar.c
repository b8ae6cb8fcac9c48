#include "core/rules/scalar.h"

#include "core/rules/functions.h"

struct value scalar_fail(struct scalar_scope *scope, const char *failure)
{
    if (!scope->failure) scope->failure = failure;
    return value_null();
}

struct value scalar_unsupported(struct scalar_scope *scope, const char *reason)
{
    if (!scope->failure) scope->unsupported = reason;
    return scalar_fail(scope, reason);
}

/* Only a bare column can be missing: as an operand it is null. */
static struct value operand(struct scalar_scope *scope, const struct expr *expr, size_t index)
{
    struct value value = scalar_evaluate(scope, expr->operands[index]);
    return value_is_null(value) ? value_null() : value;
}

static bool values_match(struct value a, struct value b)
{
    return !value_is_null(a) && value_compare(a, b) == 0;
}

static struct value evaluate_pair(struct scalar_scope *scope, const struct expr *expr)
{
    struct value a = operand(scope, expr, 0), b = operand(scope, expr, 1);
    if (expr->kind == EXPR_AND) return value_bool(value_is_true(a) && value_is_true(b));
    if (expr->kind == EXPR_OR) return value_bool(value_is_true(a) || value_is_true(b));
    if (value_is_null(a) || value_is_null(b)) return value_null();
    if (expr->kind == EXPR_EQUAL) return value_bool(values_match(a, b));

    value_list wanted = {.items = &a, .count = 1}, present = scalar_elements(scope, b);
    if (expr->kind == EXPR_OVERLAP) wanted = scalar_elements(scope, a);
    vector_each (one, &wanted)
        vector_each (other, &present)
            if (values_match(*one, *other)) return value_bool(true);
    return value_bool(false);
}

static struct value evaluate_call(struct scalar_scope *scope, const struct expr *expr)
{
    struct call call = {.scope = scope, .function = expr->function, .count = expr->count};
    bool any_null = false;
    for (size_t i = 0; i < expr->count; i++) {
        call.arguments[i] = operand(scope, expr, i);
        any_null |= value_is_null(call.arguments[i]);
    }
    return any_null && !expr->function->takes_null ? value_null() : expr->function->run(&call);
}

static struct value evaluate_case(struct scalar_scope *scope, const struct expr *expr)
{
    size_t otherwise = expr->count - 1;
    struct value subject = expr->operands[0] ? operand(scope, expr, 0) : value_null();
    for (size_t when = 1; when < otherwise; when += 2) {
        struct value test = operand(scope, expr, when);
        if (expr->operands[0] ? values_match(subject, test) : value_is_true(test))
            return operand(scope, expr, when + 1);
    }
    return expr->operands[otherwise] ? operand(scope, expr, otherwise) : value_null();
}

static struct value evaluate_in_list(struct scalar_scope *scope, const struct expr *expr)
{
    struct value wanted = operand(scope, expr, 0);
    bool unknown = value_is_null(wanted);
    for (size_t i = 1; i < expr->count; i++) {
        struct value listed = operand(scope, expr, i);
        if (values_match(wanted, listed)) return value_bool(true);
        unknown |= value_is_null(listed);
    }
    return unknown ? value_null() : value_bool(false);
}

struct value scalar_evaluate(struct scalar_scope *scope, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_LITERAL: return expr->value;
    case EXPR_COLUMN:
    case EXPR_BUCKET_KEY: return scope->column(scope, expr);
    case EXPR_PARAMETERS: {
        struct text json = scope->parameters[expr->parameters];
        return value_text(json.data ? json : TEXT("{}"));
    }
    case EXPR_NOT: return value_bool(!value_is_true(operand(scope, expr, 0)));
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_EQUAL:
    case EXPR_IN_JSON:
    case EXPR_OVERLAP: return evaluate_pair(scope, expr);
    case EXPR_CALL: return evaluate_call(scope, expr);
    case EXPR_CASE: return evaluate_case(scope, expr);
    case EXPR_IN_LIST: return evaluate_in_list(scope, expr);
    case EXPR_IN_SELECT: /* The compiler allows a subquery only where it becomes a join. */
    case EXPR_OVERLAP_SELECT: return scalar_fail(scope, "a subquery is not a link");
    }
    UNREACHABLE();
}

bool scalar_passes(struct scalar_scope *scope, const struct expr *filter)
{
    return (!filter || value_is_true(scalar_evaluate(scope, filter))) && !scope->failure;
}
