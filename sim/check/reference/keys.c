/* The key of a query's bucket, where the request alone decides it. */
#include <math.h>
#include <stdio.h>

#include "sim/check/reference/interpreter.h"

/* The service orders a bucket's keys by a hash of each key's text as it is sent to SQLite, with `?`
 * for each column, and then the columns' names. */
struct spelling {
    struct trial *trial;
    struct buffer sql, columns;
};

enum { LOOSEST, PREFIX = 10, TIGHTEST };

/* SQLite's precedence. */
static int precedence_of(const struct ref_expr *expr)
{
    static const char *const levels[PREFIX] = {
        " or ",        " and ", " not != ", " = is between ", " < <= > >= ",
        " & | << >> ", " + - ", " * / % ",  " || ",           " positive "};
    char word[32];
    snprintf(word, sizeof word, " %s ",
             expr->kind == REF_CALL      ? expr->builtin->name
             : expr->kind == REF_IN_LIST ? "="
             : expr->kind == REF_NOT_IN  ? "not"
                                         : "?");
    int level = 0;
    while (level < PREFIX && !strstr(levels[level], word)) level++;
    return level + 1;
}

static void spell(struct spelling *out, const struct ref_expr *expr, int outer);

/* In the template, #1 stands for that operand, and @1 for a list of all from there on. */
static void fill(struct spelling *out, const char *template, const struct ref_expr *expr, int inner)
{
    for (const char *at = template; *at; at++) {
        if (*at == '#') {
            spell(out, expr->operands.items[*++at - '0'], inner);
        } else if (*at == '@') {
            for (size_t first = (size_t)(*++at - '0'), i = first; i < expr->operands.count; i++) {
                if (i > first) buffer_string(&out->sql, ", ");
                spell(out, expr->operands.items[i], LOOSEST);
            }
        } else {
            buffer_byte(&out->sql, *at);
        }
    }
}

static void spell_call(struct spelling *out, const struct ref_expr *expr, int level)
{
    struct text name = text_of(expr->builtin->name);
    const char *format = level == TIGHTEST ? "\"%s\"(@0)" : "#0 %s #1";
    if (builtin_is_cast(expr->builtin)) format = "CAST(@0 AS %s)";
    if (text_is(name, "not")) format = "not #0";
    if (text_is(name, "positive")) format = "+ #0";
    if (text_is(name, "between")) format = "#0 BETWEEN #1 AND #2";
    if (text_is(name, "!=")) format = "not #0 = #1", level++;
    fill(out, text_format(out->trial->arena, format, name.data).data, expr, level);
}

static void spell_case(struct spelling *out, const struct ref_expr *expr)
{
    buffer_string(&out->sql, "CASE");
    for (size_t i = 0, last = expr->operands.count - 1; i <= last; i++) {
        if (!expr->operands.items[i]) continue;
        buffer_string(&out->sql, i == 0 ? " " : i == last ? " ELSE " : i % 2 ? " WHEN " : " THEN ");
        spell(out, expr->operands.items[i], LOOSEST);
    }
    buffer_string(&out->sql, " END");
}

static void spell_literal(struct buffer *sql, struct datum value)
{
    if (value.type == DATUM_NULL) buffer_string(sql, "NULL");
    if (value.type == DATUM_INTEGER || value.type == DATUM_REAL) datum_write(sql, value);
    if (value.type != DATUM_TEXT) return;
    buffer_byte(sql, '\'');
    for (const char *at = value.bytes.data; *at; at++)
        buffer_format(sql, *at == '\'' ? "'%c" : "%c", *at);
    buffer_byte(sql, '\'');
}

static void spell(struct spelling *out, const struct ref_expr *expr, int outer)
{
    int level = precedence_of(expr);
    if (outer >= level) buffer_byte(&out->sql, '(');
    switch (expr->kind) {
    case REF_LITERAL: spell_literal(&out->sql, expr->value); break;
    case REF_CALL: spell_call(out, expr, level); break;
    case REF_CASE: spell_case(out, expr); break;
    case REF_IN_LIST: fill(out, "#0 IN (@1)", expr, level); break;
    case REF_NOT_IN: fill(out, "not \"ps_json_contains\"(@0)", expr, level); break;
    case REF_COLUMN:
        buffer_byte(&out->sql, '?');
        buffer_append(&out->columns, expr->name);
        break;
    default: trial_give_up(out->trial);
    }
    if (outer >= level) buffer_byte(&out->sql, ')');
}

/* Jenkins's one-at-a-time hash of UTF-16, kept to 29 bits. */
static uint32_t hash_of(struct trial *trial, const struct ref_expr *expr, bool is_array)
{
    enum { SEED = 614160925, BITS = 0x1fffffff };
    struct spelling out = {trial, {.arena = trial->arena}, {.arena = trial->arena}};
    if (is_array) buffer_string(&out.sql, "json_each");
    spell(&out, expr, LOOSEST);
    buffer_format(&out.sql, "%s%s", buffer_text(&out.columns).data, is_array ? "?value" : "");
    struct units units = datum_as_utf16(trial, datum_text(buffer_text(&out.sql)));
    uint32_t hash = SEED;
    for (size_t i = 0; i < units.count; i++) {
        hash = (hash + units.at[i]) * 1025 & BITS;
        hash ^= hash >> 6;
    }
    hash = hash * 9 & BITS;
    return (hash ^ hash >> 11) * 32769 & BITS;
}

enum { READS_ROW = 1, READS_REQUEST = 2, READS_OTHER = 4 };

static int inputs_of(const struct ref_expr *expr)
{
    int inputs = expr->kind == REF_COLUMN ? READS_ROW : 0;
    if (expr->kind == REF_METHOD)
        inputs = text_starts_with(expr->name, TEXT("parameter")) || text_is(expr->name, "user_id")
                     ? READS_REQUEST
                     : READS_OTHER;
    if (expr->kind == REF_IN || expr->kind == REF_OVERLAP) inputs = READS_OTHER;
    vector_each (operand, &expr->operands)
        if (*operand) inputs |= inputs_of(*operand);
    return inputs;
}

/* The side that reads the row, if the condition compares it or its elements with the request. */
static int row_side(const struct ref_expr *condition)
{
    bool is_array = condition->kind == REF_IN && !condition->select;
    if (!is_array && !(condition->builtin && strcmp(condition->builtin->name, "=") == 0)) return -1;
    struct ref_expr *const *sides = condition->operands.items;
    int row = is_array || inputs_of(sides[1]) == READS_ROW;
    return inputs_of(sides[row]) == READS_ROW && inputs_of(sides[!row]) == READS_REQUEST ? row : -1;
}

struct text key_of_values(struct trial *trial, const record *values)
{
    struct buffer out = {.arena = trial->arena};
    buffer_byte(&out, '[');
    vector_each (field, values) {
        struct datum value = field->value;
        if (text_is(field->name, "_priority")) continue;
        /* The editions differ on these. */
        if (datum_is_null(value) || value.type == DATUM_BLOB ||
            (value.type == DATUM_REAL && !(fabs(value.real) <= 0x1p53)))
            return (struct text){0};
        if (out.size > 1) buffer_byte(&out, ',');
        if (value.type == DATUM_REAL)
            datum_write_real(&out, value.real, "");
        else
            datum_write(&out, value);
    }
    buffer_byte(&out, ']');
    return buffer_text(&out);
}

/* Edition 2 keeps the keys in their written order. */
struct text key_of_query(struct interpreter *self, const struct ref_select *select)
{
    struct trial *trial = &self->trial;
    if (self->is_legacy || select->sources.count != 1 || !select->sources.items[0].table)
        return (struct text){0};
    record values = {.arena = trial->arena};
    uint32_t *ranks = arena_array(trial->arena, uint32_t, select->conditions.count);
    trial->has_failed = false;
    vector_each (each, &select->conditions) {
        if (inputs_of(*each) == READS_ROW) continue;
        int row = row_side(*each);
        if (row < 0) return (struct text){0};
        struct ref_expr *const *sides = (*each)->operands.items;
        struct field key = {.value = interpret_expr(self, sides[!row], NULL)};
        size_t at = values.count;
        uint32_t rank = trial->is_edition_3 ? hash_of(trial, sides[row], (*each)->kind == REF_IN)
                                            : (uint32_t)at;
        vector_push(&values, key);
        for (; at > 0 && ranks[at - 1] >= rank; at--) {
            if (ranks[at - 1] == rank) return (struct text){0};
            ranks[at] = ranks[at - 1];
            values.items[at] = values.items[at - 1];
        }
        ranks[at] = rank;
        values.items[at] = key;
    }
    return trial->has_failed ? (struct text){0} : key_of_values(trial, &values);
}
