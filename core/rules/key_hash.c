/* The service hashes a key's SQLite text, with `?` for each column, and then the columns' names.
 * A key that reads a json_each starts with that call. So the spelling matters here, down to the
 * case of a keyword. */
#include "core/rules/key_hash.h"

#include "core/base/utf8.h"
#include "core/rules/functions.h"
#include "core/rules/sql_print.h"

enum { SEED = 614160925, MASK = (1 << 29) - 1 };

struct spelling {
    struct buffer sql, names;
};

/* SQLite's operators from the loosest binding to the tightest. */
enum { ANY, OR, AND, NOT, EQUALITY, ORDER, BITS, SUM, PRODUCT, CONCATENATION, PREFIX, ATOM };

static bool is_arrow(const struct function *function)
{
    return text_starts_with(text_of(function->name), TEXT("->"));
}

static int binding_of(const struct expr *expr)
{
    static const struct {
        const char *name;
        int binding;
    } operators[] = {
        {"IS", EQUALITY}, {"BETWEEN", EQUALITY}, {"<", ORDER},   {"<=", ORDER},
        {">", ORDER},     {">=", ORDER},         {"&", BITS},    {"|", BITS},
        {"<<", BITS},     {">>", BITS},          {"+", SUM},     {"-", SUM},
        {"*", PRODUCT},   {"/", PRODUCT},        {"%", PRODUCT}, {"||", CONCATENATION}};
    switch (expr->kind) {
    case EXPR_OR: return OR;
    case EXPR_AND: return AND;
    case EXPR_NOT: return NOT;
    case EXPR_EQUAL:
    case EXPR_IN_LIST: return EQUALITY;
    case EXPR_CALL:
        if (expr->function->form == FORM_PREFIX) return PREFIX;
        for (size_t i = 0; i < COUNT_OF(operators); i++)
            if (strcmp(expr->function->name, operators[i].name) == 0) return operators[i].binding;
        return ATOM;
    default: return ATOM;
    }
}

static void spell(struct spelling *spelling, const char *before, const struct expr *expr,
                  int outer);

static void spell_arguments(struct spelling *spelling, const struct expr *expr, size_t first)
{
    buffer_byte(&spelling->sql, '(');
    for (size_t i = first; i < expr->count; i++)
        spell(spelling, i > first ? ", " : "", expr->operands[i], ANY);
    buffer_byte(&spelling->sql, ')');
}

static void spell_infix(struct spelling *spelling, const struct expr *expr, const char *word)
{
    spell(spelling, "", expr->operands[0], binding_of(expr));
    buffer_format(&spelling->sql, " %s", word);
    for (size_t i = 1; i < expr->count; i++)
        spell(spelling, i == 1 ? " " : " AND ", expr->operands[i], binding_of(expr));
}

static void spell_call(struct spelling *spelling, const struct expr *expr)
{
    const struct function *function = expr->function;
    if (function->form == FORM_CAST) {
        spell(spelling, "CAST(", expr->operands[0], ANY);
        buffer_format(&spelling->sql, " AS %s)", function->name);
    } else if (function->form == FORM_PREFIX) {
        spell(spelling, "+ ", expr->operands[0], PREFIX);
    } else if (function->form == FORM_CALL || is_arrow(function)) {
        buffer_format(&spelling->sql, "\"%s\"", function->name);
        spell_arguments(spelling, expr, 0);
    } else {
        spell_infix(spelling, expr, strcmp(function->name, "IS") == 0 ? "is" : function->name);
    }
}

static void spell_bare(struct spelling *spelling, const struct expr *expr)
{
    struct buffer *sql = &spelling->sql;
    switch (expr->kind) {
    case EXPR_LITERAL:
        if (expr->value.type == VALUE_TEXT)
            append_quoted(sql, expr->value.bytes, '\'');
        else if (value_is_null(expr->value))
            buffer_string(sql, "NULL");
        else
            value_write_json(sql, expr->value);
        break;
    case EXPR_OR: spell_infix(spelling, expr, "or"); break;
    case EXPR_AND: spell_infix(spelling, expr, "and"); break;
    case EXPR_EQUAL: spell_infix(spelling, expr, "="); break;
    case EXPR_NOT: spell(spelling, "not ", expr->operands[0], NOT); break;
    case EXPR_CALL: spell_call(spelling, expr); break;
    case EXPR_IN_LIST:
        spell(spelling, "", expr->operands[0], EQUALITY);
        buffer_string(sql, " IN ");
        spell_arguments(spelling, expr, 1);
        break;
    case EXPR_IN_JSON:
        buffer_string(sql, "\"ps_json_contains\"");
        spell_arguments(spelling, expr, 0);
        break;
    case EXPR_CASE:
        buffer_string(sql, "CASE");
        for (size_t i = 0; i < expr->count; i++)
            if (expr->operands[i]) spell(spelling, case_keyword(expr, i), expr->operands[i], ANY);
        buffer_string(sql, " END");
        break;
    case EXPR_COLUMN:
        buffer_byte(sql, '?');
        if (expr->metadata) buffer_string(&spelling->names, "table.");
        buffer_append(&spelling->names, expr->name);
        break;
    default: spell_arguments(spelling, expr, 0);
    }
}

static void spell(struct spelling *spelling, const char *before, const struct expr *expr, int outer)
{
    bool enclose = outer >= binding_of(expr); /* Even on the left, as in `(? - ?) - ?`. */
    buffer_string(&spelling->sql, before);
    if (enclose) buffer_byte(&spelling->sql, '(');
    spell_bare(spelling, expr);
    if (enclose) buffer_byte(&spelling->sql, ')');
}

static uint32_t mix(uint32_t hash, uint32_t unit)
{
    hash = (hash + unit) & MASK;
    hash = (hash + (hash << 10)) & MASK;
    return hash ^ hash >> 6;
}

static void spell_with_names(struct spelling *spelling, const char *before, const struct expr *expr)
{
    spell(spelling, before, expr, ANY);
    buffer_append(&spelling->sql, buffer_text(&spelling->names));
    spelling->names.size = 0;
}

uint32_t key_hash(const struct expr *key)
{
    struct arena scratch = {0};
    struct spelling spelling = {{.arena = &scratch}, {.arena = &scratch}};
    const struct from *each = expr_json_each(key);
    if (each) spell_with_names(&spelling, "json_each", each->json_each);
    spell_with_names(&spelling, "", key);

    uint32_t hash = SEED;
    struct text text = buffer_text(&spelling.sql);
    for (size_t at = 0; at < text.size;) {
        uint32_t character = (uint32_t)utf8_next(text, &at);
        if (character >= 0x10000) {
            hash = mix(hash, 0xd800 + ((character - 0x10000) >> 10));
            character = 0xdc00 + (character & 0x3ff);
        }
        hash = mix(hash, character);
    }
    arena_free(&scratch);
    hash = (hash + (hash << 3)) & MASK;
    hash ^= hash >> 11;
    return (hash + (hash << 15)) & MASK;
}
