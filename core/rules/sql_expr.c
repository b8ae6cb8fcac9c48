/* Expressions, from the loosest binding to the tightest: OR; AND; NOT; = and !=; IS; < and the
 * like; BETWEEN; IN; ||, && and the bit operators; + and -; *, / and %; ->, ->> and ::. */
#include "core/rules/functions.h"
#include "core/rules/limits.h"
#include "core/rules/sql_parser.h"

typedef struct expr *parse_level(struct parser *parser);

static struct expr *finish(struct parser *parser, struct expr *expr, struct sql_span start)
{
    expr->span = parser_span_from(parser, start);
    if (expr->depth > SQL_MAX_DEPTH)
        refuse_sql(parser->diagnosis, expr->span, "the expression has more than %d levels",
                   SQL_MAX_DEPTH);
    return expr;
}

static struct expr *literal(struct parser *parser, struct sql_span start, struct value value)
{
    return expr_literal(parser->arena, parser_span_from(parser, start), value);
}

static struct expr *apply(struct parser *parser, const struct function *function,
                          struct sql_span start, struct expr *const *operands, size_t count)
{
    struct expr *call = expr_new(parser->arena, EXPR_CALL, start, operands, count);
    call->function = function;
    return finish(parser, call, start);
}

static struct expr *infix(struct parser *parser, const char *mark, struct expr *a, struct expr *b)
{
    const struct function *function =
        function_find(FORM_INFIX, text_of(mark), parser->options.fixed_json);
    if (function_always_fails(function))
        parser_need_edition_3(parser, parser_span_from(parser, a->span),
                              text_format(parser->arena, "the operator %s", mark).data);
    return apply(parser, function, a->span, (struct expr *[]){a, b}, 2);
}

static struct expr *pair(struct parser *parser, enum expr_kind kind, struct expr *a, struct expr *b)
{
    return finish(parser, expr_pair(parser->arena, kind, a, b), a->span);
}

static struct expr *negate_if(struct parser *parser, bool negated, struct expr *expr)
{
    return negated ? finish(parser, expr_not(parser->arena, expr), expr->span) : expr;
}

static expr_list parse_list(struct parser *parser, struct expr *first, const char *closer)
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

static struct expr *parameters(struct parser *parser, struct sql_span start, enum parameters source)
{
    struct expr *expr = expr_new(parser->arena, EXPR_PARAMETERS, start, NULL, 0);
    expr->parameters = source;
    return finish(parser, expr, start);
}

static struct expr *extract(struct parser *parser, struct expr *json, struct text path)
{
    return infix(parser, "->>", json, literal(parser, json->span, value_text(path)));
}

static const struct request_function {
    const char *qualifier, *name;
    enum parameters source;
    size_t arguments;
} request_functions[] = {
    {"auth", "user_id", PARAMETERS_AUTH, 0},
    {"auth", "parameters", PARAMETERS_AUTH, 0},
    {"auth", "parameter", PARAMETERS_AUTH, 1},
    {"connection", "parameters", PARAMETERS_CONNECTION, 0},
    {"connection", "parameter", PARAMETERS_CONNECTION, 1},
    {"subscription", "parameters", PARAMETERS_SUBSCRIPTION, 0},
    {"subscription", "parameter", PARAMETERS_SUBSCRIPTION, 1},
    {"request", "user_id", PARAMETERS_AUTH, 0},
    {"request", "jwt", PARAMETERS_AUTH, 0},
    {"request", "parameters", PARAMETERS_CONNECTION, 0},
    {"request", "parameter", PARAMETERS_CONNECTION, 1},
};

static const char *why_no_request(enum query_role role, bool is_legacy_function)
{
    switch (role) {
    case QUERY_PAYLOAD: return "an event payload cannot use request parameters";
    case QUERY_DATA:
        return "a data query cannot use request parameters; select them in "
               "'parameters' and write bucket.NAME here";
    case QUERY_PARAMETERS:
        return is_legacy_function ? NULL : "this function is for sync streams; use request.*";
    default:
        return is_legacy_function ? "request.* is for bucket_definitions; use auth.*, "
                                    "connection.* or subscription.*"
                                  : NULL;
    }
}

static struct expr *request_call(struct parser *parser, const struct expr *name,
                                 expr_list arguments)
{
    for (size_t i = 0; i < COUNT_OF(request_functions); i++) {
        const struct request_function *known = &request_functions[i];
        if (!text_is(name->qualifier, known->qualifier) || !text_is(name->name, known->name))
            continue;
        const char *why = why_no_request(parser->options.role, text_is(name->qualifier, "request"));
        if (why) refuse_sql(parser->diagnosis, name->span, "%s", why);
        if (arguments.count != known->arguments)
            refuse_sql(parser->diagnosis, name->span, "%s.%s takes %s", known->qualifier,
                       known->name, known->arguments ? "one argument" : "no arguments");
        struct expr *json = parameters(parser, name->span, known->source);
        if (arguments.count > 0) return infix(parser, "->>", json, arguments.items[0]);
        return text_is(name->name, "user_id") ? extract(parser, json, TEXT("sub")) : json;
    }
    refuse_sql(parser->diagnosis, name->span, "unknown function %s.%s", name->qualifier.data,
               name->name.data);
    return literal(parser, name->span, value_null());
}

static struct expr *parse_call(struct parser *parser, struct expr *name)
{
    if (name->qualifier.data) return request_call(parser, name, parse_list(parser, NULL, ")"));
    const struct function *function =
        function_find(FORM_CALL, name->name, parser->options.fixed_json);
    if (!function) {
        refuse_sql(parser->diagnosis, name->span, "the function %s is not supported",
                   name->name.data);
        return name;
    }
    expr_list arguments = parse_list(parser, NULL, ")");
    if (arguments.count < function->least || arguments.count > function->most) {
        bool few = arguments.count < function->least;
        refuse_sql(parser->diagnosis, name->span, "too %s arguments: %s takes at %s %d",
                   few ? "few" : "many", function->name, few ? "least" : "most",
                   few ? function->least : function->most);
    }
    return apply(parser, function, name->span, arguments.items, arguments.count);
}

/* In bucket_definitions, three qualifiers name no table. */
static struct expr *legacy_name(struct parser *parser, struct expr *name)
{
    if (parser->options.role == QUERY_DATA && text_is(name->qualifier, "bucket"))
        name->kind = EXPR_BUCKET_KEY;
    if (parser->options.role != QUERY_PARAMETERS) return name;
    if (text_is(name->qualifier, "user_parameters"))
        return extract(parser, parameters(parser, name->span, PARAMETERS_CONNECTION), name->name);
    if (!text_is(name->qualifier, "token_parameters")) return name;
    struct expr *token = parameters(parser, name->span, PARAMETERS_AUTH);
    if (text_is(name->name, "user_id")) return extract(parser, token, TEXT("sub"));
    return extract(parser, token, text_format(parser->arena, "$.parameters.%s", name->name.data));
}

static struct expr *parse_name(struct parser *parser)
{
    struct expr *name = expr_new(parser->arena, EXPR_COLUMN, parser->token.span, NULL, 0);
    name->name = parser_any_name(parser);
    if (parser_take(parser, ".")) {
        name->qualifier = name->name;
        name->name = parser_any_name(parser);
    }
    finish(parser, name, name->span);
    return parser_take(parser, "(") ? parse_call(parser, name) : legacy_name(parser, name);
}

static struct expr *parse_literal(struct parser *parser)
{
    struct token token = parser->token;
    parser_advance(parser);
    if (token.kind != TOKEN_NUMBER) return literal(parser, token.span, value_text(token.text));
    struct value number = value_to_numeric(parser->arena, value_text(token.text));
    /* The legacy parser reads an integer through a double. */
    if (parser->options.dialect == DIALECT_LEGACY && number.type != VALUE_REAL)
        number = value_to_integer(parser->arena, value_to_real(number));
    return literal(parser, token.span, number);
}

static struct expr *parse_cast_type(struct parser *parser, struct expr *operand)
{
    struct sql_span span = parser->token.span;
    const struct function *cast = function_find(FORM_CAST, parser_any_name(parser), false);
    if (cast) return apply(parser, cast, operand->span, &operand, 1);
    refuse_sql(parser->diagnosis, span, "a cast must be to text, numeric, integer, real or blob");
    return operand;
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
    return finish(parser, expr_new(parser->arena, EXPR_CASE, start, parts.items, parts.count),
                  start);
}

static struct expr *parse_parenthesized(struct parser *parser, struct sql_span start)
{
    if (parser_at(parser, "select"))
        refuse_sql(parser->diagnosis, parser->token.span,
                   "a subquery is supported only after IN or &&, or in FROM");
    struct expr *inner = parse_expr(parser);
    if (parser_at(parser, ","))
        refuse_sql(parser->diagnosis, parser_span_from(parser, start),
                   "a plain list is not supported; write IN '[\"a\",\"b\"]', or in edition 3 "
                   "IN ARRAY['a', 'b']");
    parser_expect(parser, ")");
    return finish(parser, inner, start);
}

static struct expr *parse_primary(struct parser *parser)
{
    struct sql_span start = parser->token.span;
    if (parser->token.kind == TOKEN_NUMBER || parser->token.kind == TOKEN_STRING)
        return parse_literal(parser);
    if (parser_at_name(parser)) return parse_name(parser);
    if (parser_take(parser, "null")) return literal(parser, start, value_null());
    if (parser_take(parser, "true")) return literal(parser, start, value_integer(1));
    if (parser_take(parser, "false")) return literal(parser, start, value_integer(0));
    if (parser_take(parser, "(")) return parse_parenthesized(parser, start);
    if (parser_take(parser, "case")) return parse_case(parser, start);
    if (parser_take(parser, "cast")) {
        parser_expect(parser, "(");
        struct expr *operand = parse_expr(parser);
        parser_expect(parser, "as");
        struct expr *cast = parse_cast_type(parser, operand);
        parser_expect(parser, ")");
        return finish(parser, cast, start);
    }
    if (parser_at(parser, "-"))
        refuse_sql(parser->diagnosis, start, "unary minus is not supported; write 0 - x");
    if (parser_at(parser, "array"))
        refuse_sql(parser->diagnosis, start, "ARRAY is supported only after IN");
    parser_unexpected(parser, "an expression");
    return literal(parser, start, value_null());
}

/* `marks` ends in a null. Gives the one taken, or null. */
static const char *take_any(struct parser *parser, const char *const *marks)
{
    while (*marks && !parser_take(parser, *marks)) marks++;
    return *marks;
}

static struct expr *parse_postfix(struct parser *parser)
{
    static const char *const marks[] = {"::", "->", "->>", NULL};
    struct expr *expr = parse_primary(parser);
    for (const char *mark; (mark = take_any(parser, marks));) {
        if (mark == marks[0])
            expr = parse_cast_type(parser, expr);
        else if (parser->token.kind == TOKEN_STRING || parser->token.kind == TOKEN_NUMBER)
            expr = infix(parser, mark, expr, parse_literal(parser));
        else
            parser_unexpected(parser, "a literal key or index");
    }
    return expr;
}

static struct expr *parse_operators(struct parser *parser, const char *const *marks,
                                    parse_level *tighter)
{
    struct expr *expr = tighter(parser);
    for (const char *mark; (mark = take_any(parser, marks));)
        expr = infix(parser, mark, expr, tighter(parser));
    return expr;
}

static struct expr *parse_product(struct parser *parser)
{
    return parse_operators(parser, (const char *[]){"*", "/", "%", NULL}, parse_postfix);
}

static struct expr *parse_sum(struct parser *parser)
{
    return parse_operators(parser, (const char *[]){"+", "-", NULL}, parse_product);
}

/* Null unless a subquery or a CTE's name comes next, in any number of parentheses. */
static struct expr *parse_subquery(struct parser *parser, enum expr_kind kind, struct expr *left)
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
    struct expr *expr = expr_new(parser->arena, kind, left->span, &left, 1);
    expr->select = select;
    expr_measure(expr);
    return finish(parser, expr, left->span);
}

static struct expr *parse_concatenation(struct parser *parser)
{
    static const char *const marks[] = {"&&", "||", "&", "|", "<<", ">>", NULL};
    struct expr *expr = parse_sum(parser);
    for (const char *mark; (mark = take_any(parser, marks));) {
        if (mark != marks[0]) {
            expr = infix(parser, mark, expr, parse_sum(parser));
            continue;
        }
        struct expr *overlap = parse_subquery(parser, EXPR_OVERLAP_SELECT, expr);
        expr = overlap ? overlap : pair(parser, EXPR_OVERLAP, expr, parse_sum(parser));
    }
    return expr;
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

static struct expr *parse_in_operand(struct parser *parser, struct expr *left)
{
    struct expr *in = parse_subquery(parser, EXPR_IN_SELECT, left);
    if (in) return in;
    struct parser ahead = *parser;
    bool is_array = parser_take(&ahead, "array");
    if (!is_array && !(parser_take(&ahead, "row") && parser_at(&ahead, "(")))
        return pair(parser, EXPR_IN_JSON, left, parse_concatenation(parser));

    parser_need_edition_3(parser, parser->token.span, is_array ? "IN ARRAY" : "IN ROW");
    *parser = ahead;
    parser_expect(parser, is_array ? "[" : "(");
    expr_list list = parse_list(parser, left, is_array ? "]" : ")");
    in = expr_new(parser->arena, EXPR_IN_LIST, left->span, list.items, list.count);
    return finish(parser, in, left->span);
}

static struct expr *parse_in(struct parser *parser)
{
    struct expr *expr = parse_concatenation(parser);
    for (bool negated; take_negatable(parser, "in", &negated);) {
        expr = negate_if(parser, negated, parse_in_operand(parser, expr));
        if (negated) parser_need_edition_3(parser, expr->span, "NOT IN");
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
        expr = negate_if(parser, negated, apply(parser, between, expr->span, operands, 3));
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
        expr = negate_if(parser, negated,
                         infix(parser, "IS", expr, literal(parser, expr->span, value)));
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
            expr = infix(parser, "!=", expr, parse_is(parser));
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
    struct expr *expr = finish(parser, expr_not(parser->arena, parse_not(parser)), start);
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
