#include "core/rules/scalar.h"

#include "core/base/doc_index.h"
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

int scalar_compare(struct scalar_scope *scope, struct value a, struct value b)
{
    if (a.type == VALUE_BLOB && b.type == VALUE_BLOB)
        scalar_fail(scope, "the service cannot compare two blobs");
    return value_compare(a, b);
}

struct value row_column(struct scalar_scope *scope, struct text source_table, struct text row,
                        const struct expr *column)
{
    if (column->is_unreadable) return value_null();
    if (column->metadata != METADATA_NONE)
        return value_text(table_metadata(&column->from->table, source_table, column->metadata));
    struct doc_index *index = scope ? scope->selected_row : NULL;
    bool is_indexed = index && index->doc.data == row.data;
    return value_of_item(is_indexed ? doc_index_find(index, column->name)
                                    : doc_field(row, column->name));
}

static struct value operand(struct scalar_scope *scope, const struct expr *expr, size_t index)
{
    return scalar_evaluate(scope, expr->operands[index]);
}

static bool values_match(struct scalar_scope *scope, struct value a, struct value b)
{
    return !value_is_null(a) && scalar_compare(scope, a, b) == 0;
}

/* Unlike IN, && finds a null in both arrays. */
static bool arrays_overlap(struct scalar_scope *scope, struct value a, struct value b)
{
    element_list left = scalar_elements(scope, a, EXPAND_ARRAY);
    element_list right = scalar_elements(scope, b, EXPAND_ARRAY);
    vector_each (one, &left)
        vector_each (other, &right)
            if (value_compare(one->value, other->value) == 0) return true;
    return false;
}

static struct value evaluate_pair(struct scalar_scope *scope, const struct expr *expr)
{
    struct value a = operand(scope, expr, 0), b = operand(scope, expr, 1);
    if (expr->kind == EXPR_AND) return value_bool(value_is_true(a) && value_is_true(b));
    if (expr->kind == EXPR_OR) return value_bool(value_is_true(a) || value_is_true(b));
    if (value_is_null(a) || value_is_null(b)) return value_null();
    if (expr->kind == EXPR_EQUAL) return value_bool(values_match(scope, a, b));
    if (expr->kind == EXPR_OVERLAP) return value_bool(arrays_overlap(scope, a, b));

    element_list elements = scalar_elements(scope, b, expr->expansion);
    vector_each (element, &elements)
        if (values_match(scope, a, element->value)) return value_bool(true);
    return value_bool(false);
}

static struct text request_json(const struct scalar_scope *scope, const struct expr *parameters)
{
    struct text json = scope->parameters[parameters->parameters];
    return json.data ? json : TEXT("{}");
}

static struct value evaluate_call(struct scalar_scope *scope, const struct expr *expr)
{
    struct call call = {.scope = scope, .function = expr->function};
    /* Most uses of a request take one member of it, which needs no printing of the whole. */
    call.reads_request = expr->count > 0 && expr->operands[0]->kind == EXPR_PARAMETERS &&
                         function_extracts_json(expr->function);
    if (call.reads_request) call.arguments[0] = value_text(request_json(scope, expr->operands[0]));
    for (size_t i = call.reads_request; i < expr->count; i++) {
        struct value argument = operand(scope, expr, i);
        if (i < FUNCTION_MAX_ARGUMENTS) call.arguments[i] = argument;
    }
    for (size_t i = 0; i < expr->function->least && !expr->function->takes_null; i++)
        if (value_is_null(call.arguments[i])) return value_null();
    return expr->function->run(&call);
}

static struct value evaluate_case(struct scalar_scope *scope, const struct expr *expr)
{
    size_t otherwise = expr->count - 1;
    struct value subject = expr->operands[0] ? operand(scope, expr, 0) : value_null();
    for (size_t when = 1; when < otherwise; when += 2) {
        struct value test = operand(scope, expr, when);
        if (expr->operands[0] ? values_match(scope, subject, test) : value_is_true(test))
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
        if (values_match(scope, wanted, listed)) return value_bool(true);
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
    case EXPR_PARAMETERS: return scalar_request_text(scope, request_json(scope, expr));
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
