/* Parses SQL that the service has accepted, so it need not say what is wrong with any other. */
#include "sim/check/reference/syntax.h"

#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

enum token_kind { WORD, NAME, STRING, NUMBER, MARK, END };

struct parser {
    struct trial trial;
    const struct outline *const *ctes; /* Null within a CTE. */
    enum token_kind kind;
    const char *token;       /* A word is in lower case, and quotes are taken off. */
    const char *start, *end; /* Of the token. */
    const char *end_of_previous;
};

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

static void give_up(struct parser *parser)
{
    trial_give_up(&parser->trial);
    parser->kind = END;
    parser->token = "";
}

static const char *skip_comments(const char *at)
{
    for (int open = 0; *(at += strspn(at, BLANKS));) {
        if (at[0] == '/' && at[1] == '*')
            open++, at += 2;
        else if (open && at[0] == '*' && at[1] == '/')
            open--, at += 2;
        else if (open)
            at++;
        else if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\n");
        else
            break;
    }
    return at;
}

/* Gives the end of the token, or null. The outline has not folded the lines within quotes. */
static const char *read_quoted(const char *at, bool has_escapes, struct buffer *out)
{
    static const char letters[] = "nt\\'", meanings[] = "\n\t\\'";
    for (char quote = *at++; *at && *at != '\n'; at++) {
        if (*at == quote && *++at != quote) return at;
        const char *letter = has_escapes && *at == '\\' ? strchr(letters, *++at) : at;
        if (!letter || !*letter) break;
        buffer_byte(out, *(letter == at ? at : meanings + (letter - letters)));
    }
    return NULL;
}

static const char *end_of_mark(const char *at)
{
    static const char *const marks[] = {"->>", "->", "::", "||", "&&", "<<",
                                        ">>",  "<=", ">=", "<>", "!="};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (at[0] == marks[i][0] && strncmp(at, marks[i], strlen(marks[i])) == 0)
            return at + strlen(marks[i]);
    return at + 1;
}

static void advance(struct parser *parser)
{
    if (parser->kind == END) return;
    const char *at = parser->start = skip_comments(parser->end_of_previous = parser->end);
    const char *digits = at + (*at == '-');
    bool has_escapes = (*at | ' ') == 'e' && at[1] == '\'';
    struct buffer token = {.arena = parser->trial.arena};
    if (*at == '\'' || *at == '"' || has_escapes) {
        parser->kind = *at == '"' ? NAME : STRING;
        at = read_quoted(at + has_escapes, has_escapes, &token);
    } else if (strspn(digits + (*digits == '.'), DIGITS)) {
        parser->kind = NUMBER;
        at = digits + strspn(digits, DIGITS ".");
    } else if (is_word_character(*at)) {
        parser->kind = WORD;
        for (; is_word_character(*at); at++)
            buffer_byte(&token, (char)(*at == '_' ? *at : *at | ' '));
    } else {
        parser->kind = *at ? MARK : END;
        if (*at) at = end_of_mark(at);
    }
    if (parser->kind >= NUMBER)
        buffer_append(&token, (struct text){parser->start, (size_t)(at - parser->start)});
    parser->token = buffer_text(&token).data;
    parser->end = at;
    if (!at) give_up(parser);
}

static bool is_at(const struct parser *parser, const char *word)
{
    return (parser->kind == WORD || parser->kind == MARK) && parser->token[0] == word[0] &&
           strcmp(parser->token, word) == 0;
}

static bool take(struct parser *parser, const char *word)
{
    bool found = is_at(parser, word);
    if (found) advance(parser);
    return found;
}

static void expect(struct parser *parser, const char *word)
{
    if (!take(parser, word)) give_up(parser);
}

static const char *take_name(struct parser *parser)
{
    const char *name = parser->token;
    if (parser->kind > NAME) give_up(parser);
    advance(parser);
    return name;
}

static const char *take_alias(struct parser *parser)
{
    static const char *const clauses[] = {"from", "where", "join", "inner", "on"};
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if (is_at(parser, clauses[i])) return NULL;
    return take(parser, "as") || parser->kind <= NAME ? take_name(parser) : NULL;
}

static struct ref_expr *new_expr(struct parser *parser, enum ref_kind kind, struct ref_expr *first)
{
    struct ref_expr *expr = arena_new(parser->trial.arena, struct ref_expr);
    *expr = (struct ref_expr){kind, .operands.arena = parser->trial.arena};
    if (first) vector_push(&expr->operands, first);
    return expr;
}

static struct ref_expr *literal(struct parser *parser, struct datum value)
{
    struct ref_expr *expr = new_expr(parser, REF_LITERAL, NULL);
    expr->value = value;
    return expr;
}

/* Either operand may be null. */
static struct ref_expr *call(struct parser *parser, const char *name, struct ref_expr *a,
                             struct ref_expr *b)
{
    struct ref_expr *expr = new_expr(parser, REF_CALL, a);
    if (b) vector_push(&expr->operands, b);
    expr->builtin = builtin_find(name);
    if (!expr->builtin) give_up(parser);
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

static struct ref_expr *parse_expr(struct parser *parser, enum level above);
static struct ref_select *parse_select(struct parser *parser);

static void parse_operand(struct parser *parser, struct ref_expr *expr, enum level above)
{
    struct ref_expr *operand = parse_expr(parser, above);
    vector_push(&expr->operands, operand);
}

static struct ref_expr *parse_list(struct parser *parser, struct ref_expr *expr, const char *closer)
{
    for (bool more = !is_at(parser, closer); more; more = take(parser, ","))
        parse_operand(parser, expr, ANY);
    expect(parser, closer);
    if (expr->kind != REF_IN_LIST && expr->operands.count > MOST_ARGUMENTS) give_up(parser);
    return expr;
}

static struct ref_expr *parse_case(struct parser *parser)
{
    struct ref_expr *expr = new_expr(parser, REF_CASE, NULL);
    vector_push(&expr->operands, is_at(parser, "when") ? NULL : parse_expr(parser, ANY));
    while (take(parser, "when") || take(parser, "then")) parse_operand(parser, expr, ANY);
    vector_push(&expr->operands, take(parser, "else") ? parse_expr(parser, ANY) : NULL);
    expect(parser, "end");
    return expr;
}

static struct ref_expr *parse_literal(struct parser *parser)
{
    struct trial *trial = &parser->trial;
    struct datum value = datum_text(text_of(parser->token));
    if (parser->kind == NUMBER) value = datum_as_number(trial, value);
    if (value.type == DATUM_INTEGER && !trial->is_edition_3)
        value = datum_as_integer(trial, datum_real((double)value.integer));
    advance(parser);
    return literal(parser, value);
}

static struct ref_expr *parse_named(struct parser *parser)
{
    const char *qualifier = NULL, *name = is_at(parser, "*") ? NULL : take_name(parser);
    if (name && parser->kind == STRING) return call(parser, name, parse_literal(parser), NULL);
    if (name && take(parser, "(")) return parse_list(parser, call(parser, name, NULL, NULL), ")");
    while (name && take(parser, ".")) {
        qualifier = name;
        name = is_at(parser, "*") ? NULL : take_name(parser);
    }
    struct ref_expr *expr = new_expr(parser, name ? REF_COLUMN : REF_STAR, NULL);
    expr->qualifier = qualifier;
    expr->name = text_of(name ? name : "");
    if (!name) advance(parser);
    if (!take(parser, "(")) return expr;
    expr->kind = REF_METHOD;
    return parse_list(parser, expr, ")");
}

static struct ref_expr *parse_primary(struct parser *parser)
{
    if (parser->kind == STRING || parser->kind == NUMBER) return parse_literal(parser);
    if (take(parser, "null")) return literal(parser, datum_null());
    if (take(parser, "true")) return literal(parser, datum_integer(1));
    if (take(parser, "false")) return literal(parser, datum_integer(0));
    if (take(parser, "not")) return call(parser, "not", parse_expr(parser, NOT), NULL);
    if (take(parser, "+")) return call(parser, "positive", parse_expr(parser, PREFIX), NULL);
    if (take(parser, "case")) return parse_case(parser);
    bool is_cast = take(parser, "cast");
    if (!take(parser, "(")) return parse_named(parser);
    struct ref_expr *inner = parse_expr(parser, ANY);
    if (is_cast && take(parser, "as")) inner = call(parser, take_name(parser), inner, NULL);
    expect(parser, ")");
    return inner;
}

static const struct ref_select *parse_statement(struct parser *parser)
{
    do advance(parser);
    while (is_at(parser, ";"));
    const struct ref_select *select = parse_select(parser);
    while (take(parser, ";")) continue;
    return parser->kind == END && !parser->trial.has_given_up ? select : NULL;
}

/* Null unless the name of a CTE, or a subquery in parentheses, comes next. */
static const struct ref_select *take_subquery(struct parser *parser)
{
    struct parser ahead = *parser;
    if (take(&ahead, "(")) {
        const struct ref_select *select =
            is_at(&ahead, "select") ? parse_select(&ahead) : take_subquery(&ahead);
        expect(&ahead, ")");
        if (select) *parser = ahead;
        return select;
    }
    if (!parser->ctes || parser->kind > NAME || strspn(skip_comments(parser->end), ".("))
        return NULL;
    for (size_t i = 0; i < 2; i++) {
        vector_each (cte, &parser->ctes[i]->children) {
            if (!(*cte)->key || !(*cte)->text || strcasecmp((*cte)->key, parser->token) != 0)
                continue;
            struct parser inner = {parser->trial, .end = (*cte)->text};
            const struct ref_select *select = parse_statement(&inner);
            select ? advance(parser) : give_up(parser);
            return select;
        }
    }
    return NULL;
}

static struct ref_expr *parse_membership(struct parser *parser, enum ref_kind kind,
                                         struct ref_expr *left)
{
    const char *closer = take(parser, "array") ? "]" : take(parser, "row") ? ")" : NULL;
    if (closer) {
        expect(parser, *closer == ']' ? "[" : "(");
        struct ref_expr *in = parse_list(parser, new_expr(parser, REF_IN_LIST, left), closer);
        return kind == REF_NOT_IN ? call(parser, "not", in, NULL) : in;
    }
    struct ref_expr *expr = new_expr(parser, kind, left);
    expr->select = take_subquery(parser);
    if (!expr->select) parse_operand(parser, expr, kind == REF_OVERLAP ? SUM : IN);
    return expr;
}

static enum level level_of(const struct parser *parser)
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
    if (is_at(parser, "not")) return (*skip_comments(parser->end) | ' ') == 'i' ? IN : BETWEEN;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (is_at(parser, operators[i].token)) return operators[i].level;
    return ANY;
}

static struct ref_expr *parse_operator(struct parser *parser, enum level level,
                                       struct ref_expr *left)
{
    bool is_negated = take(parser, "not");
    if (take(parser, "in")) return parse_membership(parser, is_negated ? REF_NOT_IN : REF_IN, left);
    if (take(parser, "&&")) return parse_membership(parser, REF_OVERLAP, left);
    if (take(parser, "::")) return call(parser, take_name(parser), left, NULL);
    const char *name = is_at(parser, "<>") ? "!=" : parser->token;
    bool has_operand = !is_at(parser, "isnull") && !is_at(parser, "notnull");
    advance(parser);
    if (level == IS) is_negated = has_operand ? take(parser, "not") : name[0] == 'n';
    struct ref_expr *right = has_operand ? parse_expr(parser, level == IS ? POSTFIX : level)
                                         : literal(parser, datum_null());
    struct ref_expr *expr = call(parser, level == IS ? "is" : name, left, right);
    if (level == BETWEEN && take(parser, "and")) parse_operand(parser, expr, level);
    return is_negated ? call(parser, "not", expr, NULL) : expr;
}

static struct ref_expr *parse_expr(struct parser *parser, enum level above)
{
    struct ref_expr *expr = parse_primary(parser);
    for (enum level level; (level = level_of(parser)) > above;)
        expr = parse_operator(parser, level, expr);
    return expr;
}

static struct ref_column parse_column(struct parser *parser)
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

static struct ref_source parse_source(struct parser *parser)
{
    struct ref_source source = {.name = parser->token};
    source.select = take_subquery(parser);
    if (!source.select) {
        source.name = take_name(parser);
        if (strcmp(source.name, "public") == 0 && take(parser, "."))
            source.name = take_name(parser);
        if (take(parser, "(")) {
            source.json_each = parse_expr(parser, ANY);
            expect(parser, ")");
        } else {
            source.table = source.name;
        }
    }
    source.alias = take_alias(parser);
    if (source.alias && !parser->trial.is_edition_3 && strcmp(source.alias, source.name) == 0)
        source.alias = NULL;
    if (source.alias) source.name = source.alias;
    if (!parser->trial.is_edition_3 && strcmp(source.name, "bucket") == 0) give_up(parser);
    return source;
}

static struct ref_select *parse_select(struct parser *parser)
{
    struct ref_select *select = arena_new(parser->trial.arena, struct ref_select);
    select->columns.arena = select->sources.arena = select->conditions.arena = parser->trial.arena;
    expect(parser, "select");
    if (!take(parser, "distinct")) take(parser, "all");
    bool more = parser->kind != END && !is_at(parser, "from") && !is_at(parser, "where");
    for (; more; more = take(parser, ",")) vector_push(&select->columns, parse_column(parser));
    for (more = take(parser, "from"); more; more = take(parser, ",") || take(parser, "join")) {
        vector_push(&select->sources, parse_source(parser));
        if (take(parser, "on")) add_condition(select, parse_expr(parser, ANY));
        take(parser, "inner");
    }
    if (take(parser, "where")) add_condition(select, parse_expr(parser, ANY));
    return select;
}

const struct ref_select *ref_select_parse(struct arena *arena, const char *sql, bool is_edition_3,
                                          const struct outline *const ctes[2])
{
    return parse_statement(
        &(struct parser){{.arena = arena, .is_edition_3 = is_edition_3}, ctes, .end = sql});
}
