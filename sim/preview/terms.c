#include "sim/preview/terms.h"

#include <ctype.h>
#include <strings.h>

#include "core/rules/sql_print.h"
#include "sim/results/value.h"

enum { MOST_VALUE_BYTES = 80 };

static const struct chosen_row *chosen_for(const struct term_scope *in, const struct from *from)
{
    const struct chosen_row *chosen = in->chosen;
    while (chosen && chosen->from != from) chosen = chosen->earlier;
    return chosen;
}

/* Looks through a legacy `bucket.NAME` to the expression that gives it. May give null. */
static const struct expr *resolved(const struct term_scope *in, const struct expr *expr)
{
    if (!expr || expr->kind != EXPR_BUCKET_KEY) return expr;
    return in->parameters ? parameter_column(in->parameters, expr->name) : NULL;
}

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct term_scope *in = (const struct term_scope *)scope;
    if (column->kind == EXPR_BUCKET_KEY) {
        const struct expr *given = resolved(in, column);
        return given ? scalar_evaluate(scope, given) : value_null();
    }
    const struct chosen_row *chosen = chosen_for(in, column->from);
    if (!chosen) return value_null();
    if (!chosen->row) return element_column(&chosen->element, column);
    return row_column(scope, chosen->table, chosen->row->row, column);
}

struct term_scope term_scope_new(struct arena *arena)
{
    return (struct term_scope){.scope = {.arena = arena, .column = read_column}};
}

const struct from *term_open_from(const struct term_scope *in, const struct expr *expr)
{
    expr = resolved(in, expr);
    if (!expr) return NULL;
    if (expr->kind == EXPR_COLUMN && !chosen_for(in, expr->from)) {
        const struct from *needed = term_open_from(in, expr->from->json_each);
        return needed ? needed : expr->from;
    }
    const struct from *open = NULL;
    for (size_t i = 0; i < expr->count && !open; i++) open = term_open_from(in, expr->operands[i]);
    return open;
}

bool term_reads_request(const struct term_scope *in, const struct expr *expr)
{
    expr = resolved(in, expr);
    if (!expr) return false;
    bool reads = expr->kind == EXPR_PARAMETERS ||
                 (expr->kind == EXPR_COLUMN && term_reads_request(in, expr->from->json_each));
    for (size_t i = 0; i < expr->count && !reads; i++)
        reads = term_reads_request(in, expr->operands[i]);
    return reads;
}

static struct text shown(struct term_scope *in, struct value value)
{
    if (value_is_null(value)) return TEXT("null");
    if (value.type == VALUE_BLOB) return TEXT("a blob");
    if (in->hides_values) return value.type == VALUE_TEXT ? TEXT("some text") : TEXT("a number");
    struct buffer out = {.arena = in->scope.arena};
    value_write_json(&out, value);
    if (out.size > MOST_VALUE_BYTES) {
        out.size = MOST_VALUE_BYTES;
        while ((out.data[out.size] & 0xc0) == 0x80) out.size--;
        buffer_string(&out, "...");
    }
    return buffer_text(&out);
}

static const char *field_suggestion(struct arena *arena, struct text name, struct text document)
{
    name_list names = {.arena = arena};
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);)
        vector_push(&names, field.name.data);
    return name_suggestion(arena, name, &names);
}

static struct text column_clause(struct term_scope *in, const struct expr *column)
{
    struct arena *arena = in->scope.arena;
    const struct chosen_row *chosen = chosen_for(in, column->from);
    struct value value = read_column(&in->scope, column);
    struct text table = chosen->row ? chosen->table : TEXT("json_each");
    if (value.type == VALUE_MISSING && chosen->row)
        return text_format(arena, "the row of %.*s has no column %.*s%s", TEXT_ARGS(table),
                           TEXT_ARGS(column->name),
                           field_suggestion(arena, column->name, chosen->row->row));
    return text_format(arena, "%.*s.%.*s is %s", TEXT_ARGS(table), TEXT_ARGS(column->name),
                       shown(in, value).data);
}

static struct text request_clause(struct term_scope *in, const struct expr *node)
{
    struct arena *arena = in->scope.arena;
    struct value value = scalar_evaluate(&in->scope, node);
    struct text member = request_member(node), written = expr_as_written(arena, node);
    if (member.data && value_is_null(value)) {
        struct text json = in->scope.parameters[node->operands[0]->parameters];
        struct bson_item object = {0};
        struct error ignored;
        if (json.data && value_parse(json, arena, &object, &ignored) != STATUS_OK)
            object = (struct bson_item){0};
        if (doc_field(object.bytes, member).type == ITEM_MISSING)
            return text_format(arena, "%s is not given%s", written.data,
                               field_suggestion(arena, member, object.bytes));
    }
    return text_format(arena, "%s is %s", written.data, shown(in, value).data);
}

static void gather_clauses(struct term_scope *in, const struct expr *expr, text_list *clauses)
{
    expr = resolved(in, expr);
    if (!expr) return;
    struct text clause = {0};
    if (expr->kind == EXPR_PARAMETERS || request_member(expr).data)
        clause = request_clause(in, expr);
    else if (expr->kind == EXPR_COLUMN && chosen_for(in, expr->from))
        clause = column_clause(in, expr);
    for (size_t i = 0; i < expr->count && !clause.data; i++)
        gather_clauses(in, expr->operands[i], clauses);
    vector_each (known, clauses)
        if (text_equal(*known, clause)) return;
    if (clause.data) vector_push(clauses, clause);
}

struct text term_values(struct term_scope *in, const struct expr *term)
{
    text_list clauses = {.arena = in->scope.arena};
    gather_clauses(in, term, &clauses);
    return text_list_join(in->scope.arena, &clauses, " and ");
}

static bool equal_but_for_case(struct text a, struct text b)
{
    return a.size == b.size && a.size > 0 && strncasecmp(a.data, b.data, a.size) == 0;
}

static struct text trimmed(struct text text)
{
    while (text.size && text.data[0] == ' ') text = text_slice(text, 1, text.size);
    while (text.size && text.data[text.size - 1] == ' ') text.size--;
    return text;
}

static bool spells_boolean(struct text text, struct value number)
{
    if (number.type != VALUE_INTEGER || (number.integer != 0 && number.integer != 1)) return false;
    struct text word = number.integer ? TEXT("true") : TEXT("false");
    return equal_but_for_case(text, word) || equal_but_for_case(text, text_slice(word, 0, 1));
}

static const char *near_miss(struct arena *arena, struct value a, struct value b)
{
    if (!value_is_key(a) || !value_is_key(b)) return NULL;
    if (a.type != VALUE_TEXT) return b.type == VALUE_TEXT ? near_miss(arena, b, a) : NULL;
    if (b.type != VALUE_TEXT) {
        if (spells_boolean(a.bytes, b)) return "a boolean is 1 or 0, but this is text";
        size_t length;
        struct value number = value_parse_number(arena, a.bytes, &length);
        bool same = length > 0 && length == a.bytes.size && value_compare(number, b) == 0;
        return same ? "they differ only in type, and text never equals a number: CAST one side"
                    : NULL;
    }
    if (equal_but_for_case(a.bytes, b.bytes)) return "they differ only in letter case";
    return text_equal(trimmed(a.bytes), trimmed(b.bytes)) ? "they differ only in blanks" : NULL;
}

struct text value_loose_key(struct arena *arena, struct value value)
{
    if (!value_is_key(value)) return TEXT("");
    if (value.type == VALUE_TEXT) {
        struct text text = trimmed(value.bytes);
        char *lower = arena_zeroed(arena, text.size + 1, 1);
        for (size_t i = 0; i < text.size; i++) lower[i] = (char)tolower((uint8_t)text.data[i]);
        text.data = lower;
        size_t length;
        value = value_parse_number(arena, text, &length);
        if (spells_boolean(text, value_integer(0)))
            value = value_integer(0);
        else if (spells_boolean(text, value_integer(1)))
            value = value_integer(1);
        else if (length == 0 || length < text.size)
            return text;
    }
    double number = value_to_real(value).real + 0.0; /* Adding zero turns -0.0 into 0.0. */
    return (struct text){arena_copy(arena, &number, sizeof number), sizeof number};
}

const char *term_near_miss(struct term_scope *in, const struct expr *term)
{
    if (term->kind != EXPR_EQUAL && term->kind != EXPR_IN_LIST && term->kind != EXPR_IN_JSON)
        return NULL;
    struct value wanted = scalar_evaluate(&in->scope, term->operands[0]);
    const char *miss = NULL;
    for (size_t i = 1; i < term->count && !miss; i++) {
        struct value other = scalar_evaluate(&in->scope, term->operands[i]);
        if (term->kind != EXPR_IN_JSON) {
            miss = near_miss(in->scope.arena, wanted, other);
            continue;
        }
        element_list elements = scalar_elements(&in->scope, other, term->expansion);
        for (size_t j = 0; j < elements.count && !miss; j++)
            miss = near_miss(in->scope.arena, wanted, elements.items[j].value);
    }
    return miss;
}
