/* Parses SQL that the service has accepted, so it need not say what is wrong with any other. */
#include "sim/check/reference/syntax.h"

#include <strings.h>

#include "sim/check/reference/tokens.h"

static const char *take_alias(struct ref_parser *parser)
{
    static const char *const clauses[] = {"from", "where", "join", "inner", "on"};
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if (token_is(parser, clauses[i])) return NULL;
    return token_take(parser, "as") || parser->kind <= AT_NAME ? token_take_name(parser) : NULL;
}

static struct ref_expr *new_expr(struct ref_parser *parser, enum ref_kind kind,
                                 struct ref_expr *first)
{
    struct ref_expr *expr = arena_new(parser->trial.arena, struct ref_expr);
    *expr = (struct ref_expr){kind, .operands.arena = parser->trial.arena};
    if (first) vector_push(&expr->operands, first);
    return expr;
}

static struct ref_expr *literal(struct ref_parser *parser, struct datum value)
{
    struct ref_expr *expr = new_expr(parser, REF_LITERAL, NULL);
    expr->value = value;
    return expr;
}

/* Either operand may be null. */
static struct ref_expr *call(struct ref_parser *parser, const char *name, struct ref_expr *a,
                             struct ref_expr *b)
{
    struct ref_expr *expr = new_expr(parser, REF_CALL, a);
    if (b) vector_push(&expr->operands, b);
    expr->builtin = builtin_find(name);
    if (!expr->builtin) tokens_give_up(parser);
    return expr;
}

/* From the loosest binding to the tightest. */
enum level {
    ANY,
    OR,
    AND,
    NOT,
    EQUALITY,
    IS,
    ORDER,
    BETWEEN,
    IN,
    BITS,
    SUM,
    PRODUCT,
    PREFIX,
    POSTFIX
};

static struct ref_expr *parse_expr(struct ref_parser *parser, enum level above);
static struct ref_select *parse_select(struct ref_parser *parser);

static void parse_operand(struct ref_parser *parser, struct ref_expr *expr, enum level above)
{
    struct ref_expr *operand = parse_expr(parser, above);
    vector_push(&expr->operands, operand);
}

static struct ref_expr *parse_list(struct ref_parser *parser, struct ref_expr *expr,
                                   const char *closer)
{
    for (bool more = !token_is(parser, closer); more; more = token_take(parser, ","))
        parse_operand(parser, expr, ANY);
    token_expect(parser, closer);
    if (expr->kind != REF_IN_LIST && expr->operands.count > MOST_ARGUMENTS) tokens_give_up(parser);
    return expr;
}

static void skip_list(struct ref_parser *parser)
{
    parse_list(parser, new_expr(parser, REF_IN_LIST, NULL), ")");
}

static struct ref_expr *parse_case(struct ref_parser *parser)
{
    struct ref_expr *expr = new_expr(parser, REF_CASE, NULL);
    vector_push(&expr->operands, token_is(parser, "when") ? NULL : parse_expr(parser, ANY));
    while (token_take(parser, "when") || token_take(parser, "then"))
        parse_operand(parser, expr, ANY);
    vector_push(&expr->operands, token_take(parser, "else") ? parse_expr(parser, ANY) : NULL);
    token_expect(parser, "end");
    return expr;
}

static struct ref_expr *parse_literal(struct ref_parser *parser)
{
    struct trial *trial = &parser->trial;
    struct datum value = datum_text(text_of(parser->token));
    if (parser->kind == AT_NUMBER) value = datum_as_number(trial, value);
    if (value.type == DATUM_INTEGER && !trial->is_edition_3)
        value = datum_as_integer(trial, datum_real((double)value.integer));
    token_next(parser);
    return literal(parser, value);
}

static struct ref_expr *parse_named(struct ref_parser *parser)
{
    const char *qualifier = NULL, *name = token_is(parser, "*") ? NULL : token_take_name(parser);
    if (name && parser->kind == AT_STRING) return call(parser, name, parse_literal(parser), NULL);
    if (name && token_take(parser, "("))
        return parse_list(parser, call(parser, name, NULL, NULL), ")");
    while (name && token_take(parser, ".")) {
        qualifier = name;
        name = token_is(parser, "*") ? NULL : token_take_name(parser);
    }
    struct ref_expr *expr = new_expr(parser, name ? REF_COLUMN : REF_STAR, NULL);
    expr->qualifier = qualifier;
    expr->name = text_of(name ? name : "");
    if (!name) token_next(parser);
    if (!token_take(parser, "(")) return expr;
    expr->kind = REF_METHOD;
    return parse_list(parser, expr, ")");
}

/* A type's schema and size change nothing. */
static struct ref_expr *parse_cast(struct ref_parser *parser, struct ref_expr *operand)
{
    const char *type = token_take_name(parser);
    if (token_take(parser, ".")) type = token_take_name(parser);
    if (token_take(parser, "(")) skip_list(parser);
    return call(parser, type, operand, NULL);
}

/* The rest of `(SELECT ...) && array`. */
static struct ref_expr *parse_leading_subquery(struct ref_parser *parser)
{
    const struct ref_select *select = parse_select(parser);
    token_expect(parser, ")");
    token_expect(parser, "&&");
    struct ref_expr *expr = new_expr(parser, REF_OVERLAP, parse_expr(parser, SUM));
    expr->select = select;
    return expr;
}

static struct ref_expr *parse_primary(struct ref_parser *parser)
{
    if (parser->kind == AT_STRING || parser->kind == AT_NUMBER) return parse_literal(parser);
    if (token_take(parser, "null")) return literal(parser, datum_null());
    if (token_take(parser, "true")) return literal(parser, datum_integer(1));
    if (token_take(parser, "false")) return literal(parser, datum_integer(0));
    if (token_take(parser, "not")) return call(parser, "not", parse_expr(parser, NOT), NULL);
    if (token_take(parser, "+")) return call(parser, "positive", parse_expr(parser, PREFIX), NULL);
    if (token_take(parser, "case")) return parse_case(parser);
    bool is_cast = token_take(parser, "cast");
    if (!token_take(parser, "(")) return parse_named(parser);
    if (token_is(parser, "select")) return parse_leading_subquery(parser);
    struct ref_expr *inner = parse_expr(parser, ANY);
    if (is_cast && token_take(parser, "as")) inner = parse_cast(parser, inner);
    token_expect(parser, ")");
    return inner;
}

static const struct ref_select *parse_statement(struct ref_parser *parser)
{
    do token_next(parser);
    while (token_is(parser, ";"));
    const struct ref_select *select = parse_select(parser);
    while (token_take(parser, ";")) continue;
    return parser->kind == AT_END && !parser->trial.has_given_up ? select : NULL;
}

/* The SQL of the CTE that the next token names, or null. Case is ignored, so of `Mine` and `mine`
 * in one `with`, the later wins. */
static const char *find_cte(const struct ref_parser *parser)
{
    const char *sql = NULL;
    for (size_t i = 0; i < 2 && !sql; i++)
        vector_each (cte, &parser->ctes[i]->children)
            if ((*cte)->key && strcasecmp((*cte)->key, parser->token) == 0) sql = (*cte)->text;
    return sql;
}

/* Null unless the name of a CTE, or a subquery in parentheses, comes next. */
static const struct ref_select *take_subquery(struct ref_parser *parser)
{
    struct ref_parser ahead = *parser;
    if (token_take(&ahead, "(")) {
        const struct ref_select *select =
            token_is(&ahead, "select") ? parse_select(&ahead) : take_subquery(&ahead);
        token_expect(&ahead, ")");
        if (select) *parser = ahead;
        return select;
    }
    if (!parser->ctes || parser->kind > AT_NAME || strspn(token_start(parser->end), ".("))
        return NULL;
    const char *sql = find_cte(parser);
    if (!sql) return NULL;
    struct ref_parser inner = {parser->trial, .end = sql};
    const struct ref_select *select = parse_statement(&inner);
    select ? token_next(parser) : tokens_give_up(parser);
    return select;
}

static struct ref_expr *parse_membership(struct ref_parser *parser, enum ref_kind kind,
                                         struct ref_expr *left)
{
    const char *closer = token_take(parser, "array") ? "]" : token_take(parser, "row") ? ")" : NULL;
    if (closer) {
        token_expect(parser, *closer == ']' ? "[" : "(");
        struct ref_expr *in = parse_list(parser, new_expr(parser, REF_IN_LIST, left), closer);
        return kind == REF_NOT_IN ? call(parser, "not", in, NULL) : in;
    }
    struct ref_expr *expr = new_expr(parser, kind, left);
    expr->select = take_subquery(parser);
    if (!expr->select) parse_operand(parser, expr, kind == REF_OVERLAP ? SUM : IN);
    return expr;
}

static enum level level_of(const struct ref_parser *parser)
{
    static const struct {
        const char *token;
        enum level level;
    } operators[] = {{"or", OR},       {"and", AND},    {"=", EQUALITY},      {"!=", EQUALITY},
                     {"<>", EQUALITY}, {"is", IS},      {"isnull", IS},       {"notnull", IS},
                     {"<", ORDER},     {"<=", ORDER},   {">", ORDER},         {">=", ORDER},
                     {"in", IN},       {"&", BITS},     {"between", BETWEEN}, {"|", BITS},
                     {"<<", BITS},     {">>", BITS},    {"+", SUM},           {"-", SUM},
                     {"||", SUM},      {"&&", SUM},     {"*", PRODUCT},       {"/", PRODUCT},
                     {"%", PRODUCT},   {"::", POSTFIX}, {"->", POSTFIX},      {"->>", POSTFIX}};
    if (token_is(parser, "not")) return (*token_start(parser->end) | ' ') == 'i' ? IN : BETWEEN;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (token_is(parser, operators[i].token)) return operators[i].level;
    return ANY;
}

static struct ref_expr *parse_operator(struct ref_parser *parser, enum level level,
                                       struct ref_expr *left)
{
    bool is_negated = token_take(parser, "not");
    if (token_take(parser, "in"))
        return parse_membership(parser, is_negated ? REF_NOT_IN : REF_IN, left);
    if (token_take(parser, "&&")) return parse_membership(parser, REF_OVERLAP, left);
    if (token_take(parser, "::")) return parse_cast(parser, left);
    const char *name = token_is(parser, "<>") ? "!=" : parser->token;
    bool has_operand = !token_is(parser, "isnull") && !token_is(parser, "notnull");
    token_next(parser);
    if (level == IS) is_negated = has_operand ? token_take(parser, "not") : name[0] == 'n';
    struct ref_expr *right = has_operand ? parse_expr(parser, level == IS ? POSTFIX : level)
                                         : literal(parser, datum_null());
    struct ref_expr *expr = call(parser, level == IS ? "is" : name, left, right);
    if (level == BETWEEN && token_take(parser, "and")) parse_operand(parser, expr, level);
    return is_negated ? call(parser, "not", expr, NULL) : expr;
}

static struct ref_expr *parse_expr(struct ref_parser *parser, enum level above)
{
    struct ref_expr *expr = parse_primary(parser);
    for (enum level level; (level = level_of(parser)) > above;)
        expr = parse_operator(parser, level, expr);
    return expr;
}

static struct ref_column parse_column(struct ref_parser *parser)
{
    const char *start = parser->start;
    const struct ref_expr *expr = parse_expr(parser, ANY);
    const char *end = parser->end_of_previous, *alias = take_alias(parser);
    if (alias || parser->trial.has_given_up)
        return (struct ref_column){expr, text_of(alias ? alias : "")};
    if (expr->kind == REF_COLUMN) return (struct ref_column){expr, expr->name};
    /* The name is the column's own text, less the parentheses around its first and last operand. */
    struct text written = {start, (size_t)(end - start)};
    bool is_exact = *start != '(' && (end[-1] != ')' || expr->kind == REF_METHOD) &&
                    !memchr(start, '\n', written.size);
    return (struct ref_column){expr, is_exact ? written : (struct text){0}};
}

static void add_condition(struct ref_select *select, const struct ref_expr *expr)
{
    if (expr->builtin && strcmp(expr->builtin->name, "and") == 0)
        vector_each (operand, &expr->operands) add_condition(select, *operand);
    else
        vector_push(&select->conditions, expr);
}

static struct ref_source parse_source(struct ref_parser *parser)
{
    struct ref_source source = {.name = parser->token};
    source.select = take_subquery(parser);
    if (!source.select) {
        source.name = token_take_name(parser);
        if (strcmp(source.name, "public") == 0 && token_take(parser, "."))
            source.name = token_take_name(parser);
        if (token_take(parser, "(")) {
            source.json_each = parse_expr(parser, ANY);
            token_expect(parser, ")");
        } else {
            source.table = source.name;
        }
    }
    source.alias = take_alias(parser);
    if (source.alias && !parser->trial.is_edition_3 && strcmp(source.alias, source.name) == 0)
        source.alias = NULL;
    if (source.alias) source.name = source.alias;
    if (!parser->trial.is_edition_3 && strcmp(source.name, "bucket") == 0) tokens_give_up(parser);
    return source;
}

static struct ref_select *parse_select(struct ref_parser *parser)
{
    struct ref_select *select = arena_new(parser->trial.arena, struct ref_select);
    select->columns.arena = select->sources.arena = select->conditions.arena = parser->trial.arena;
    token_expect(parser, "select");
    if ((token_take(parser, "distinct") || token_take(parser, "all")) && token_take(parser, "on") &&
        token_take(parser, "("))
        skip_list(parser);
    bool more = parser->kind != AT_END && !token_is(parser, "from") && !token_is(parser, "where");
    for (; more; more = token_take(parser, ","))
        vector_push(&select->columns, parse_column(parser));
    for (more = token_take(parser, "from"); more;
         more = token_take(parser, ",") || token_take(parser, "join")) {
        vector_push(&select->sources, parse_source(parser));
        if (token_take(parser, "on")) add_condition(select, parse_expr(parser, ANY));
        token_take(parser, "inner");
    }
    if (token_take(parser, "where")) add_condition(select, parse_expr(parser, ANY));
    return select;
}

const struct ref_select *ref_select_parse(struct arena *arena, const char *sql, bool is_edition_3,
                                          const struct outline *const ctes[2])
{
    return parse_statement(
        &(struct ref_parser){{.arena = arena, .is_edition_3 = is_edition_3}, ctes, .end = sql});
}
