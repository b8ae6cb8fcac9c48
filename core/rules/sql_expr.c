/* Expressions, from the loosest binding to the tightest: OR; AND; NOT; = and !=; IS; < and the
 * like; BETWEEN; IN; the bit operators; +, -, || and &&; *, / and %; unary plus; ->, ->> and ::. */
#include "core/rules/functions.h"
#include "core/rules/limits.h"
#include "core/rules/sql_parser.h"

#define MISPLACED_SUBQUERY "a subquery is supported only after IN or &&, or in FROM"

typedef struct expr *parse_level(struct parser *parser);

struct expr *parser_finish(struct parser *parser, struct expr *expr, struct sql_span start)
{
    expr->span = parser_span_from(parser, start);
    if (expr->depth > SQL_MAX_DEPTH)
        refuse_sql(parser->diagnosis, expr->span, "the expression has more than %d levels",
                   SQL_MAX_DEPTH);
    return expr;
}

struct expr *parser_literal(struct parser *parser, struct sql_span start, struct value value)
{
    return expr_literal(parser->arena, parser_span_from(parser, start), value);
}

struct expr *parser_call(struct parser *parser, const struct function *function,
                         struct sql_span start, struct expr *const *operands, size_t count)
{
    struct expr *call = expr_new(parser->arena, EXPR_CALL, start, operands, count);
    call->function = function;
    return parser_finish(parser, call, start);
}

struct expr *parser_infix(struct parser *parser, const char *mark, struct expr *a, struct expr *b)
{
    const struct function *function =
        function_find(FORM_INFIX, text_of(mark), parser->options.fixed_json);
    if (function_always_fails(function))
        parser_need_edition_3(parser, parser_span_from(parser, a->span),
                              text_format(parser->arena, "the operator %s", mark).data);
    return parser_call(parser, function, a->span, (struct expr *[]){a, b}, 2);
}

static struct expr *pair(struct parser *parser, enum expr_kind kind, struct expr *a, struct expr *b)
{
    return parser_finish(parser, expr_pair(parser->arena, kind, a, b), a->span);
}

static struct expr *negate_if(struct parser *parser, bool negated, struct expr *expr)
{
    return negated ? parser_finish(parser, expr_not(parser->arena, expr), expr->span) : expr;
}

expr_list parse_list(struct parser *parser, struct expr *first, const char *closer)
{
    expr_list list = {.arena = parser->arena};
    if (first) vector_push(&list, first);
    if (parser_take(parser, closer)) return list;
    do {
        vector_push(&list, parse_expr(parser));
    } while (parser_take(parser, ","));
    parser_expect(parser, closer);
    return list;
}

static struct expr *parse_literal(struct parser *parser)
{
    struct token token = parser->token;
    parser_advance(parser);
    if (token.kind != TOKEN_NUMBER)
        return parser_literal(parser, token.span, value_text(token.text));
    struct value number = value_to_numeric(parser->arena, value_text(token.text));
    /* Before edition 3, an integer is read through a double. */
    if (parser->options.dialect != DIALECT_EDITION_3 && number.type != VALUE_REAL)
        number = value_to_integer(parser->arena, value_to_real(number));
    return parser_literal(parser, token.span, number);
}

static struct expr *cast_to(struct parser *parser, struct token type, struct expr *operand)
{
    const struct function *cast =
        function_find(FORM_CAST, sql_fold(parser->arena, type.text), false);
    if (cast) return parser_call(parser, cast, operand->span, &operand, 1);
    refuse_sql(parser->diagnosis, type.span,
               "a cast must be to text, numeric, integer, real or blob");
    return operand;
}

/* A type's schema and size, as in pg_catalog.numeric(5, 2), change nothing. */
static struct expr *parse_cast_type(struct parser *parser, struct expr *operand)
{
    struct token type = parser->token;
    parser_any_name(parser);
    if (parser_take(parser, ".")) {
        type = parser->token;
        parser_any_name(parser);
    }
    if (parser_take(parser, "(")) parse_list(parser, NULL, ")");
    return cast_to(parser, type, operand);
}

/* `text 'a'` is a cast of that literal. Null unless such a pair comes next. */
static struct expr *parse_typed_literal(struct parser *parser)
{
    struct token type = parser->token;
    if (!function_find(FORM_CAST, type.text, false)) return NULL;
    struct parser ahead = *parser;
    parser_advance(&ahead);
    if (ahead.token.kind != TOKEN_STRING) return NULL;
    *parser = ahead;
    return cast_to(parser, type, parse_literal(parser));
}

static struct expr *parse_case(struct parser *parser, struct sql_span start)
{
    parser_need_edition_3(parser, start, "CASE");
    expr_list parts = {.arena = parser->arena};
    vector_push(&parts, parser_at(parser, "when") ? NULL : parse_expr(parser));
    do {
        parser_expect(parser, "when");
        vector_push(&parts, parse_expr(parser));
        parser_expect(parser, "then");
        vector_push(&parts, parse_expr(parser));
    } while (parser_at(parser, "when"));
    vector_push(&parts, parser_take(parser, "else") ? parse_expr(parser) : NULL);
    parser_expect(parser, "end");
    return parser_finish(
        parser, expr_new(parser->arena, EXPR_CASE, start, parts.items, parts.count), start);
}

static struct expr *parse_parenthesized(struct parser *parser, struct sql_span start)
{
    if (parser_at(parser, "select"))
        refuse_sql(parser->diagnosis, parser->token.span, MISPLACED_SUBQUERY);
    struct expr *inner = parse_expr(parser);
    if (parser_at(parser, ","))
        refuse_sql(parser->diagnosis, parser_span_from(parser, start),
                   "a plain list is not supported; write IN '[\"a\",\"b\"]', or in edition 3 "
                   "IN ARRAY['a', 'b']");
    size_t bare_end = parser->bare_end;
    parser_expect(parser, ")");
    parser->bare_end = bare_end;
    return parser_finish(parser, inner, start);
}

static struct expr *parse_primary(struct parser *parser)
{
    struct sql_span start = parser->token.span;
    if (parser->token.kind == TOKEN_NUMBER || parser->token.kind == TOKEN_STRING)
        return parse_literal(parser);
    if (parser_at_name(parser)) {
        struct expr *typed = parse_typed_literal(parser);
        return typed ? typed : parse_reference(parser);
    }
    if (parser_take(parser, "null")) return parser_literal(parser, start, value_null());
    if (parser_take(parser, "true")) return parser_literal(parser, start, value_integer(1));
    if (parser_take(parser, "false")) return parser_literal(parser, start, value_integer(0));
    if (parser_take(parser, "(")) return parse_parenthesized(parser, start);
    if (parser_take(parser, "case")) return parse_case(parser, start);
    if (parser_take(parser, "cast")) {
        parser_expect(parser, "(");
        struct expr *operand = parse_expr(parser);
        parser_expect(parser, "as");
        struct expr *cast = parse_cast_type(parser, operand);
        parser_expect(parser, ")");
        return parser_finish(parser, cast, start);
    }
    if (parser_at(parser, "-"))
        refuse_sql(parser->diagnosis, start, "unary minus is not supported; write 0 - x");
    if (parser_at(parser, "array"))
        refuse_sql(parser->diagnosis, start, "ARRAY is supported only after IN");
    /* Any other word but these was probably meant as a column. */
    if (parser->token.kind == TOKEN_WORD && !parser_at(parser, "from") &&
        !parser_at(parser, "where") && !parser_at(parser, "and") && !parser_at(parser, "or") &&
        !parser_at(parser, "not"))
        parser_name(parser);
    parser_unexpected(parser, "an expression");
    return parser_literal(parser, start, value_null());
}

/* `marks` ends in a null. Gives the one taken, or null. */
static const char *take_any(struct parser *parser, const char *const *marks)
{
    while (*marks && !parser_take(parser, *marks)) marks++;
    return *marks;
}

static struct expr *parse_json_key(struct parser *parser)
{
    const struct token *key = &parser->token;
    if (key->kind == TOKEN_NUMBER)
        parser_need_edition_3(parser, key->span, "a number after -> or ->>");
    if (key->kind != TOKEN_STRING &&
        (key->kind != TOKEN_NUMBER || memchr(key->text.data, '.', key->text.size)))
        parser_unexpected(parser, "a literal key or index");
    return parse_literal(parser);
}

static struct expr *parse_postfix(struct parser *parser)
{
    static const char *const marks[] = {"::", "->", "->>", NULL};
    struct expr *expr = parse_primary(parser);
    for (const char *mark; (mark = take_any(parser, marks));) {
        if (mark == marks[0])
            expr = parse_cast_type(parser, expr);
        else
            expr = parser_infix(parser, mark, expr, parse_json_key(parser));
    }
    return expr;
}

static struct expr *parse_operators(struct parser *parser, const char *const *marks,
                                    parse_level *tighter)
{
    struct expr *expr = tighter(parser);
    for (const char *mark; (mark = take_any(parser, marks));)
        expr = parser_infix(parser, mark, expr, tighter(parser));
    return expr;
}

static struct expr *parse_unary(struct parser *parser)
{
    struct sql_span start = parser->token.span;
    if (!parser_take(parser, "+")) return parse_postfix(parser);
    parser_need_edition_3(parser, start, "unary plus");
    parser_descend(parser);
    struct expr *operand = parse_unary(parser);
    parser->nesting--;
    return parser_call(parser, function_find(FORM_PREFIX, TEXT("+"), false), start, &operand, 1);
}

static struct expr *parse_product(struct parser *parser)
{
    return parse_operators(parser, (const char *[]){"*", "/", "%", NULL}, parse_unary);
}

/* In a stream of edition 3, IN and && go through json_each. */
static struct expr *expanding(const struct parser *parser, struct expr *expr)
{
    if (parser->options.dialect == DIALECT_EDITION_3 && parser->options.role != QUERY_PAYLOAD)
        expr->expansion = parser_json_each(parser);
    return expr;
}

/* Null unless a subquery or a CTE's name comes next, in any number of parentheses. */
static struct select *take_subquery(struct parser *parser)
{
    struct parser ahead = *parser;
    size_t open = 0;
    while (open < SQL_MAX_DEPTH && parser_take(&ahead, "(")) open++;
    struct select *select =
        open && parser_at(&ahead, "select") ? parse_select(&ahead) : parse_cte_use(&ahead);
    if (!select) return NULL;
    *parser = ahead;
    while (open--) parser_expect(parser, ")");
    if (parser->options.role != QUERY_STREAM && parser->options.role != QUERY_CTE)
        refuse_sql(parser->diagnosis, select->span, "a subquery is supported in sync streams only");
    return select;
}

static struct expr *test_of_subquery(struct parser *parser, enum expr_kind kind, struct expr *left,
                                     struct select *select)
{
    struct expr *expr = expr_new(parser->arena, kind, left->span, &left, 1);
    expr->select = select;
    expr_measure(expr);
    return parser_finish(parser, expanding(parser, expr), left->span);
}

static struct expr *parse_subquery(struct parser *parser, enum expr_kind kind, struct expr *left)
{
    struct select *select = take_subquery(parser);
    return select ? test_of_subquery(parser, kind, left, select) : NULL;
}

/* Edition 3 also takes `(SELECT ...) && array`. Null unless a subquery comes next. */
static struct expr *parse_leading_subquery(struct parser *parser)
{
    if (parser->options.dialect != DIALECT_EDITION_3 || !parser_at(parser, "(")) return NULL;
    struct parser ahead = *parser;
    parser_advance(&ahead);
    if (!parser_at(&ahead, "select")) return NULL;
    struct select *select = take_subquery(parser);
    if (!select) return NULL;
    if (!parser_take(parser, "&&"))
        refuse_sql(parser->diagnosis, ahead.token.span, MISPLACED_SUBQUERY);
    return test_of_subquery(parser, EXPR_OVERLAP_SELECT, parse_product(parser), select);
}

static struct expr *parse_sum(struct parser *parser)
{
    static const char *const marks[] = {"&&", "||", "+", "-", NULL};
    struct expr *expr = parse_leading_subquery(parser);
    if (!expr) expr = parse_product(parser);
    for (const char *mark; (mark = take_any(parser, marks));) {
        if (mark != marks[0]) {
            expr = parser_infix(parser, mark, expr, parse_product(parser));
            continue;
        }
        struct expr *overlap = parse_subquery(parser, EXPR_OVERLAP_SELECT, expr);
        expr = overlap ? overlap
                       : expanding(parser, pair(parser, EXPR_OVERLAP, expr, parse_product(parser)));
    }
    return expr;
}

static struct expr *parse_bits(struct parser *parser)
{
    return parse_operators(parser, (const char *[]){"&", "|", "<<", ">>", NULL}, parse_sum);
}

/* Takes `word` or `NOT word`. */
static bool take_negatable(struct parser *parser, const char *word, bool *negated)
{
    struct parser ahead = *parser;
    *negated = parser_take(&ahead, "not");
    if (*negated && (parser_at(&ahead, "like") || parser_at(&ahead, "ilike")))
        parser_unexpected(&ahead, "IN or BETWEEN");
    if (!parser_take(&ahead, word)) return false;
    *parser = ahead;
    return true;
}

/* Null unless ARRAY[...] or ROW(...) comes next, in any number of parentheses. */
static struct expr *parse_in_list(struct parser *parser, struct expr *left)
{
    struct parser ahead = *parser;
    size_t open = 0;
    while (open < SQL_MAX_DEPTH && parser_take(&ahead, "(")) open++;
    bool is_array = parser_take(&ahead, "array");
    if (!is_array && !(parser_take(&ahead, "row") && parser_at(&ahead, "("))) return NULL;

    parser_need_edition_3(parser, parser->token.span, is_array ? "IN ARRAY" : "IN ROW");
    *parser = ahead;
    parser_expect(parser, is_array ? "[" : "(");
    expr_list list = parse_list(parser, left, is_array ? "]" : ")");
    while (open--) parser_expect(parser, ")");
    struct expr *in = expr_new(parser->arena, EXPR_IN_LIST, left->span, list.items, list.count);
    return parser_finish(parser, in, left->span);
}

static struct expr *parse_in(struct parser *parser)
{
    struct expr *expr = parse_bits(parser);
    for (bool negated; take_negatable(parser, "in", &negated);) {
        struct expr *in = parse_subquery(parser, EXPR_IN_SELECT, expr);
        if (!in) in = parse_in_list(parser, expr);
        if (!in) {
            in = pair(parser, EXPR_IN_JSON, expr, parse_bits(parser));
            if (!negated) expanding(parser, in);
        }
        expr = negate_if(parser, negated, in);
        expr->is_not_in = negated;
    }
    return expr;
}

static struct expr *parse_between(struct parser *parser)
{
    struct expr *expr = parse_in(parser);
    for (bool negated; take_negatable(parser, "between", &negated);) {
        struct expr *operands[3] = {expr, parse_in(parser)};
        parser_expect(parser, "and");
        operands[2] = parse_in(parser);
        const struct function *between = function_find(FORM_BETWEEN, TEXT("BETWEEN"), false);
        expr = negate_if(parser, negated, parser_call(parser, between, expr->span, operands, 3));
        parser_need_edition_3(parser, expr->span, "BETWEEN");
    }
    return expr;
}

static struct expr *parse_comparison(struct parser *parser)
{
    return parse_operators(parser, (const char *[]){"<", "<=", ">", ">=", NULL}, parse_between);
}

/* What follows IS or IS NOT. */
static struct value parse_is_value(struct parser *parser)
{
    if (parser_take(parser, "null")) return value_null();
    bool truth = parser_at(parser, "true");
    if (!truth && !parser_at(parser, "false")) parser_unexpected(parser, "NULL, TRUE or FALSE");
    parser_need_edition_3(parser, parser->token.span, truth ? "IS TRUE" : "IS FALSE");
    parser_advance(parser);
    return value_bool(truth);
}

static struct expr *parse_is(struct parser *parser)
{
    static const char *const words[] = {"is", "notnull", "isnull", NULL};
    struct expr *expr = parse_comparison(parser);
    for (const char *word; (word = take_any(parser, words));) {
        bool negated = word == words[0] ? parser_take(parser, "not") : word == words[1];
        struct value value = word == words[0] ? parse_is_value(parser) : value_null();
        expr =
            negate_if(parser, negated,
                      parser_infix(parser, "IS", expr, parser_literal(parser, expr->span, value)));
    }
    return expr;
}

static struct expr *parse_equality(struct parser *parser)
{
    static const char *const marks[] = {"=", "!=", "<>", NULL};
    struct expr *expr = parse_is(parser);
    for (const char *mark; (mark = take_any(parser, marks));) {
        bool negated = mark != marks[0];
        if (negated && parser->options.dialect != DIALECT_EDITION_3)
            expr = parser_infix(parser, "!=", expr, parse_is(parser));
        else
            expr = negate_if(parser, negated, pair(parser, EXPR_EQUAL, expr, parse_is(parser)));
    }
    return expr;
}

static struct expr *parse_not(struct parser *parser)
{
    struct sql_span start = parser->token.span;
    if (!parser_take(parser, "not")) return parse_equality(parser);
    parser_descend(parser);
    struct expr *expr = parser_finish(parser, expr_not(parser->arena, parse_not(parser)), start);
    parser->nesting--;
    return expr;
}

static struct expr *parse_and(struct parser *parser)
{
    struct expr *expr = parse_not(parser);
    while (parser_take(parser, "and")) expr = pair(parser, EXPR_AND, expr, parse_not(parser));
    return expr;
}

struct expr *parse_expr(struct parser *parser)
{
    parser_descend(parser);
    struct expr *expr = parse_and(parser);
    while (parser_take(parser, "or")) expr = pair(parser, EXPR_OR, expr, parse_and(parser));
    parser->nesting--;
    return expr;
}
