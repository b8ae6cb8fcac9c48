#include "core/rules/sql_print.h"

#include "core/rules/functions.h"

struct printer {
    struct buffer out;
    struct print_style style;
};

static int compare_texts(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

void text_list_sort(text_list *list) { vector_sort(list, compare_texts); }

static void append_joined(struct buffer *out, const text_list *list, const char *separator)
{
    vector_each (text, list) {
        if (text != list->items) buffer_string(out, separator);
        buffer_append(out, *text);
    }
}

struct text text_list_join(struct arena *arena, const text_list *list, const char *separator)
{
    struct buffer out = {.arena = arena};
    append_joined(&out, list, separator);
    return buffer_text(&out);
}

void append_quoted(struct buffer *out, struct text text, char quote)
{
    buffer_byte(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote) buffer_byte(out, quote);
        buffer_byte(out, text.data[i]);
    }
    buffer_byte(out, quote);
}

struct text name_print(struct arena *arena, struct text name)
{
    bool plain = name.size > 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        plain &= (c >= 'a' && c <= 'z') || c == '_' || (i > 0 && c >= '0' && c <= '9');
    }
    if (plain) return name;
    struct buffer out = {.arena = arena};
    append_quoted(&out, name, '"');
    return buffer_text(&out);
}

struct text table_pattern_print(struct arena *arena, const struct table_pattern *pattern)
{
    struct text name = name_print(arena, pattern->name);
    if (!pattern->schema.data) return name;
    struct text schema = name_print(arena, pattern->schema);
    return text_format(arena, "%.*s.%.*s", TEXT_ARGS(schema), TEXT_ARGS(name));
}

static bool is_operator(const struct expr *expr)
{
    if (expr->kind == EXPR_CALL)
        return expr->function->form == FORM_INFIX || expr->function->form == FORM_BETWEEN;
    return expr->count > 0 && expr->kind != EXPR_CASE;
}

static void print(struct printer *printer, const struct expr *expr);

static void print_between(struct printer *printer, const char *before, const struct expr *expr,
                          const char *after)
{
    buffer_string(&printer->out, before);
    print(printer, expr);
    buffer_string(&printer->out, after);
}

static void print_operand(struct printer *printer, const struct expr *expr, bool under_logic)
{
    bool is_logic = expr->kind == EXPR_AND || expr->kind == EXPR_OR;
    bool enclose = under_logic ? is_logic : is_operator(expr);
    print_between(printer, enclose ? "(" : "", expr, enclose ? ")" : "");
}

static void print_chain(struct printer *printer, const struct expr *expr, const char *separator,
                        bool commutes)
{
    struct arena *arena = printer->out.arena;
    bool is_logic = expr->kind == EXPR_AND || expr->kind == EXPR_OR;
    expr_list chain = {.arena = arena};
    if (is_logic)
        expr_flatten(expr, &chain);
    else
        chain = (expr_list){.items = expr->operands, .count = expr->count};

    size_t start = printer->out.size;
    bool sorted = commutes && printer->style.loose;
    text_list texts = {.arena = arena};
    vector_each (operand, &chain) {
        if (operand != chain.items && !sorted) buffer_string(&printer->out, separator);
        print_operand(printer, *operand, is_logic);
        if (!sorted) continue;
        struct text all = buffer_text(&printer->out);
        vector_push(&texts, text_copy(arena, text_slice(all, start, all.size)));
        printer->out.size = start;
    }
    text_list_sort(&texts);
    append_joined(&printer->out, &texts, separator);
}

static void print_list(struct printer *printer, const struct expr *expr, size_t first)
{
    for (size_t i = first; i < expr->count; i++)
        print_between(printer, i > first ? ", " : "", expr->operands[i], "");
}

static void print_call(struct printer *printer, const struct expr *expr)
{
    const char *name = expr->function->name;
    struct buffer *out = &printer->out;
    switch (expr->function->form) {
    case FORM_PREFIX:
    case FORM_INTERNAL:
    case FORM_CALL:
        buffer_format(out, "%s(", name);
        print_list(printer, expr, 0);
        buffer_byte(out, ')');
        break;
    case FORM_CAST:
        print_between(printer, "CAST(", expr->operands[0], " AS ");
        buffer_format(out, "%s)", name);
        break;
    case FORM_BETWEEN:
        for (size_t i = 0; i < expr->count; i++) {
            buffer_string(out, i == 0 ? "" : i == 1 ? " BETWEEN " : " AND ");
            print_operand(printer, expr->operands[i], false);
        }
        break;
    case FORM_INFIX:
        if (printer->style.loose && name[0] == '>' && name[1] != '>') {
            print_operand(printer, expr->operands[1], false);
            buffer_format(out, " <%s ", name + 1);
            print_operand(printer, expr->operands[0], false);
        } else {
            print_chain(printer, expr, text_format(out->arena, " %s ", name).data, name[0] == 'I');
        }
    }
}

const char *case_keyword(const struct expr *expr, size_t index)
{
    if (index == 0) return " ";
    return index == expr->count - 1 ? " ELSE " : index % 2 ? " WHEN " : " THEN ";
}

static void print_case(struct printer *printer, const struct expr *expr)
{
    buffer_string(&printer->out, "CASE");
    for (size_t i = 0; i < expr->count; i++)
        if (expr->operands[i]) print_between(printer, case_keyword(expr, i), expr->operands[i], "");
    buffer_string(&printer->out, " END");
}

static void print_column(struct printer *printer, const struct expr *column)
{
    const from_list *labelled = printer->style.labelled;
    if (column->from->json_each)
        print_between(printer, "json_each(", column->from->json_each, ").");
    buffer_append(&printer->out, name_print(printer->out.arena, column->name));
    if (column->metadata) buffer_string(&printer->out, "()");
    size_t index = labelled ? from_list_index(labelled, column->from) : 0;
    if (!labelled || index == labelled->count) return;
    size_t label = printer->style.labels ? printer->style.labels[index] : index;
    if (label > 0) buffer_format(&printer->out, "#%zu", label + 1);
}

static void print_literal(struct buffer *out, struct value value)
{
    if (value_is_null(value))
        buffer_string(out, "NULL");
    else if (value.type == VALUE_TEXT)
        append_quoted(out, value.bytes, '\'');
    else
        value_write_json(out, value);
}

static void print(struct printer *printer, const struct expr *expr)
{
    static const char *const sources[PARAMETER_SOURCES] = {"auth", "connection", "subscription"};
    struct buffer *out = &printer->out;
    switch (expr->kind) {
    case EXPR_LITERAL: print_literal(out, expr->value); break;
    case EXPR_COLUMN: print_column(printer, expr); break;
    case EXPR_PARAMETERS: buffer_format(out, "%s.parameters()", sources[expr->parameters]); break;
    case EXPR_BUCKET_KEY: buffer_format(out, "bucket.%s", expr->name.data); break;
    case EXPR_AND: print_chain(printer, expr, " AND ", true); break;
    case EXPR_OR: print_chain(printer, expr, " OR ", true); break;
    case EXPR_EQUAL: print_chain(printer, expr, " = ", true); break;
    case EXPR_IN_JSON: print_chain(printer, expr, " IN ", false); break;
    case EXPR_OVERLAP: print_chain(printer, expr, " && ", false); break;
    case EXPR_CALL: print_call(printer, expr); break;
    case EXPR_CASE: print_case(printer, expr); break;
    case EXPR_NOT:
        buffer_string(out, "NOT ");
        print_operand(printer, expr->operands[0], false);
        break;
    case EXPR_IN_LIST:
        print_operand(printer, expr->operands[0], false);
        buffer_string(out, " IN ARRAY[");
        print_list(printer, expr, 1);
        buffer_byte(out, ']');
        break;
    case EXPR_IN_SELECT:
    case EXPR_OVERLAP_SELECT: UNREACHABLE(); /* Compiled forms hold no subqueries. */
    }
}

struct text expr_print(struct arena *arena, const struct expr *expr, struct print_style style)
{
    struct arena scratch = {0};
    struct printer printer = {{.arena = &scratch}, style};
    if (expr) print(&printer, expr);
    struct text text = text_copy(arena, buffer_text(&printer.out));
    arena_free(&scratch);
    return text;
}

bool expr_same(const struct expr *a, const struct expr *b)
{
    if (!a || !b) return a == b;
    if (a->kind != b->kind || a->count != b->count || a->from != b->from ||
        a->function != b->function || a->metadata != b->metadata ||
        a->parameters != b->parameters || !text_equal(a->name, b->name) ||
        a->value.type != b->value.type || value_compare(a->value, b->value) != 0)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!expr_same(a->operands[i], b->operands[i])) return false;
    return true;
}
