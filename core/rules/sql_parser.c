/* Tokens, and the clauses of a SELECT. */
#include "core/rules/sql_parser.h"

#include "core/rules/config.h"
#include "core/rules/limits.h"

/* In alphabetical order. */
static const char *const reserved_words[] = {
    /* clang-format off */
    "all", "analyse", "analyze", "and", "any", "array", "as", "asc", "asymmetric", "authorization",
    "binary", "both", "case", "cast", "check", "collate", "collation", "concurrently", "constraint",
    "create", "cross", "current_catalog", "current_date", "current_role", "current_schema",
    "current_time", "current_timestamp", "current_user", "default", "deferrable", "desc",
    "distinct", "do", "else", "end", "except", "false", "fetch", "for", "foreign", "freeze", "from",
    "full", "grant", "group", "having", "ilike", "in", "initially", "inner", "intersect", "into",
    "is", "isnull", "join", "lateral", "leading", "left", "like", "limit", "localtime",
    "localtimestamp", "natural", "not", "notnull", "null", "offset", "on", "only", "or", "order",
    "outer", "overlaps", "placing", "precision", "references", "returning", "right", "select",
    "session_user", "similar", "some", "symmetric", "table", "tablesample", "then", "to",
    "trailing", "true", "union", "user", "using", "variadic", "verbose", "when", "where", "window",
    "with",
    /* clang-format on */
};

/* Reserved words that begin a construct which PowerSync rejects. */
static const struct {
    const char *word, *construct;
} rejections[] = {
    {"collate", "COLLATE"},
    {"cross", "CROSS JOIN"},
    {"except", "EXCEPT"},
    {"fetch", "FETCH"},
    {"for", "FOR"},
    {"full", "an outer join"},
    {"group", "GROUP BY"},
    {"having", "HAVING"},
    {"ilike", "ILIKE"},
    {"intersect", "INTERSECT"},
    {"left", "an outer join"},
    {"like", "LIKE"},
    {"limit", "LIMIT"},
    {"natural", "NATURAL JOIN"},
    {"offset", "OFFSET"},
    {"order", "ORDER BY"},
    {"outer", "an outer join"},
    {"right", "an outer join"},
    {"union", "UNION"},
    {"using", "USING"},
    {"window", "WINDOW"},
    {"with", "WITH inside a query (use the YAML key 'with')"},
};

static int compare_words(const void *word, const void *reserved)
{
    return strcmp(word, *(const char *const *)reserved);
}

static bool is_reserved(const struct token *token)
{
    return token->kind == TOKEN_WORD &&
           bsearch(token->text.data, reserved_words, COUNT_OF(reserved_words),
                   sizeof *reserved_words, compare_words);
}

void parser_advance(struct parser *parser)
{
    struct sql_span last = parser->token.span;
    parser->last_end = parser->bare_end = last.end;
    parser->token = sql_token(parser->diagnosis, last.source, last.end);
    count_tokens(parser->diagnosis, last, 1 + (parser->token.span.end - last.end) / NODE_BYTES);
}

bool parser_at(const struct parser *parser, const char *spelling)
{
    const struct token *token = &parser->token;
    return !parser->diagnosis->failed && (token->kind == TOKEN_WORD || token->kind == TOKEN_MARK) &&
           token->text.data[0] == spelling[0] && text_is(token->text, spelling);
}

bool parser_take(struct parser *parser, const char *spelling)
{
    if (!parser_at(parser, spelling)) return false;
    parser_advance(parser);
    return true;
}

static bool is_glued_to_number(const struct token *token)
{
    return token->kind == TOKEN_WORD && token->span.start > 0 &&
           strchr("0123456789", token->span.source->text.data[token->span.start - 1]);
}

void parser_unexpected(struct parser *parser, const char *wanted)
{
    const struct token *token = &parser->token;
    for (size_t i = 0; i < COUNT_OF(rejections); i++)
        if (parser_at(parser, rejections[i].word))
            refuse_sql(parser->diagnosis, token->span, "%s is not supported",
                       rejections[i].construct);
    if (token->kind == TOKEN_NUMBER && token->text.data[0] == '-')
        refuse_sql(parser->diagnosis, token->span,
                   "this is read as a negative number; to subtract, put a blank after the minus");
    else if (is_glued_to_number(token))
        refuse_sql(parser->diagnosis, token->span,
                   "a number may not have an exponent or other letters");
    else
        refuse_sql(parser->diagnosis, token->span, "syntax error: expected %s%s", wanted,
                   token->kind == TOKEN_END ? ", but the query ends" : "");
}

void parser_expect(struct parser *parser, const char *spelling)
{
    if (!parser_take(parser, spelling))
        parser_unexpected(parser, text_format(parser->arena, "'%s'", spelling).data);
}

bool parser_at_name(const struct parser *parser)
{
    const struct token *token = &parser->token;
    return !parser->diagnosis->failed &&
           (token->kind == TOKEN_QUOTED_NAME || (token->kind == TOKEN_WORD && !is_reserved(token)));
}

struct text parser_any_name(struct parser *parser)
{
    struct token token = parser->token;
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME)
        parser_unexpected(parser, "a name");
    parser_advance(parser);
    return token.text;
}

struct text parser_name(struct parser *parser)
{
    const struct token *token = &parser->token;
    if (is_reserved(token))
        refuse_sql(parser->diagnosis, token->span,
                   "%s" IS_A_RESERVED_WORD "; as a name, write it \"%s\"", token->text.data,
                   token->text.data);
    return parser_any_name(parser);
}

struct sql_span parser_span_from(const struct parser *parser, struct sql_span start)
{
    if (parser->last_end > start.start) start.end = parser->last_end;
    return start;
}

void parser_descend(struct parser *parser)
{
    if (++parser->nesting > SQL_MAX_NESTING)
        refuse_sql(parser->diagnosis, parser->token.span, "the SQL is nested more than %d deep",
                   SQL_MAX_NESTING);
}

enum expansion parser_json_each(const struct parser *parser)
{
    return parser->options.fixed_json ? EXPAND_JSON_EACH : EXPAND_JSON_EACH_UNFIXED;
}

void parser_need_edition_3(struct parser *parser, struct sql_span span, const char *feature)
{
    if (parser->options.dialect != DIALECT_EDITION_3)
        refuse_sql(parser->diagnosis, span, "%s is not supported before edition 3", feature);
}

static struct text parse_alias(struct parser *parser)
{
    bool has_alias = parser_take(parser, "as") || parser_at_name(parser);
    return has_alias ? parser_name(parser) : (struct text){0};
}

/* Takes `*`, `t.*` or `s.t.*`, if that is what comes next. */
static bool take_star(struct parser *parser, struct text *qualifier)
{
    struct parser ahead = *parser;
    struct text name = {0};
    for (int names = 0; names < 2 && parser_at_name(&ahead); names++) {
        name = parser_name(&ahead);
        if (!parser_take(&ahead, ".")) return false;
    }
    if (!parser_take(&ahead, "*")) return false;
    *parser = ahead;
    *qualifier = name;
    return true;
}

/* The `k` of a column written as `token_parameters.k`, which is parsed into a function call. */
static struct text qualified_name(struct parser start, struct sql_span column)
{
    if (!parser_at_name(&start)) return (struct text){0};
    parser_any_name(&start);
    bool is_whole = parser_take(&start, ".") && start.token.span.end == column.end;
    return is_whole ? start.token.text : (struct text){0};
}

static struct select_column parse_column(struct parser *parser, bool is_outermost)
{
    struct parser start = *parser;
    struct select_column column = {.span = parser->token.span};
    if (!take_star(parser, &column.name)) column.expr = parse_expr(parser);
    column.span = parser_span_from(parser, column.span);
    if (!column.expr) {
        /* Edition 3 ignores an alias after a star. */
        if (parser->options.dialect == DIALECT_EDITION_3) parse_alias(parser);
        return column;
    }

    size_t bare_end = parser->bare_end;
    bool ends_in_number = is_glued_to_number(&parser->token);
    column.name = parse_alias(parser);
    if (ends_in_number && parser_at(parser, "as"))
        refuse_sql(parser->diagnosis, parser_span_from(parser, column.span),
                   "a number may not have an exponent or other letters");
    if (!column.name.data && column.expr->kind == EXPR_COLUMN && !column.expr->metadata)
        column.name = column.expr->name;
    if (!column.name.data) column.name = qualified_name(start, column.span);
    if (column.name.data) return column;
    if (is_outermost) parser_need_edition_3(parser, column.span, "an expression without AS");
    /* The name is the text from the first operand to the last: `(a) + (1)` is named `a) + (1`. */
    while (parser_at(&start, "(")) parser_advance(&start);
    if (!parser->diagnosis->failed)
        column.name = text_copy(
            parser->arena, text_slice(column.span.source->text, start.token.span.start, bare_end));
    return column;
}

/* A quoted schema may name its connection first: "default.public". Edition 3 ignores the name. */
static void take_connection(struct parser *parser, struct from *from)
{
    struct text schema = from->table.schema;
    const char *dot = strchr(schema.data, '.');
    if (!dot) return;
    struct text connection = {schema.data, (size_t)(dot - schema.data)};
    from->table.schema = text_of(dot + 1);
    from->table.is_on_other_connection =
        parser->options.dialect != DIALECT_EDITION_3 && !text_is(connection, "default");
    if (strchr(dot + 1, '.'))
        refuse_sql(parser->diagnosis, from->span,
                   "a schema is written as schema or \"tag.schema\"");
}

static void parse_table(struct parser *parser, struct from *from)
{
    from->table.name = parser_name(parser);
    if (parser_take(parser, ".")) {
        from->table.schema = from->table.name;
        from->table.name = parser_any_name(parser);
        take_connection(parser, from);
    }
    if (!parser_take(parser, "(")) return;
    bool has_schema = from->table.schema.data && parser->options.dialect != DIALECT_EDITION_3;
    if (has_schema || !text_is(from->table.name, "json_each"))
        refuse_sql(parser->diagnosis, from->span, "json_each is the only table-valued function");
    from->json_each = parse_expr(parser);
    from->expansion = parser_json_each(parser);
    parser_expect(parser, ")");
}

/* `AS x(a, b)` renames a subquery's columns. The service ignores the list after a table. */
static void parse_column_aliases(struct parser *parser, const struct from *from)
{
    size_t count = 0;
    do {
        struct text name = parser_name(parser);
        if (from->subquery && count < from->subquery->columns.count)
            from->subquery->columns.items[count].name = name;
        count++;
    } while (parser_take(parser, ","));
    parser_expect(parser, ")");
    if (from->subquery && count != from->subquery->columns.count)
        refuse_sql(parser->diagnosis, from->span,
                   "the alias must name each of the subquery's columns");
}

static struct from *parse_from(struct parser *parser)
{
    struct from *from = arena_new(parser->arena, struct from);
    from->span = parser->token.span;
    from->index = parser->from_total++;
    if (from->index == QUERY_MAX_TABLES)
        refuse_sql(parser->diagnosis, from->span,
                   "the query reads more than %d tables once its CTEs are expanded",
                   QUERY_MAX_TABLES);

    struct text name = parser->token.text;
    bool needs_alias = parser_take(parser, "(");
    if (needs_alias) {
        parser_need_edition_3(parser, from->span, "a subquery in FROM");
        from->subquery = parse_select(parser);
        parser_expect(parser, ")");
    } else {
        from->subquery = parse_cte_use(parser);
        if (from->subquery)
            from->table.name = name;
        else
            parse_table(parser, from);
    }
    from->span = parser_span_from(parser, from->span);
    from->alias = parse_alias(parser);
    if (from->alias.data && parser_take(parser, "(")) parse_column_aliases(parser, from);
    if (needs_alias && !from->alias.data)
        refuse_sql(parser->diagnosis, from->span, "a subquery in FROM needs an alias");
    if (parser->options.dialect != DIALECT_EDITION_3 && text_equal(from->alias, from->table.name))
        from->alias = (struct text){0};
    return from;
}

static void parse_condition(struct parser *parser, struct select *select)
{
    select->where = expr_join(parser->arena, EXPR_AND, select->where, parse_expr(parser));
}

static void parse_froms(struct parser *parser, struct select *select);

/* One table, or several that are joined within parentheses. */
static void parse_from_item(struct parser *parser, struct select *select)
{
    struct parser ahead = *parser;
    if (!parser_take(&ahead, "(") || parser_at(&ahead, "select")) {
        vector_push(&select->froms, parse_from(parser));
        return;
    }
    *parser = ahead;
    size_t before = select->froms.count;
    parser_descend(parser);
    parse_froms(parser, select);
    parser->nesting--;
    if (select->froms.count == before + 1) parser_unexpected(parser, "JOIN");
    parser_expect(parser, ")");
}

static void parse_froms(struct parser *parser, struct select *select)
{
    parse_from_item(parser, select);
    while (parser_at(parser, ",") || parser_at(parser, "join") || parser_at(parser, "inner")) {
        parser_need_edition_3(parser, parser->token.span, "a join");
        bool is_comma = parser_take(parser, ",");
        if (!is_comma) {
            parser_take(parser, "inner");
            parser_expect(parser, "join");
        }
        vector_push(&select->froms, parse_from(parser));
        if (!is_comma && parser_take(parser, "on")) parse_condition(parser, select);
    }
}

/* Edition 3 accepts ALL, DISTINCT and DISTINCT ON, and they change nothing. */
static void skip_distinct(struct parser *parser)
{
    if (!parser_at(parser, "distinct") && !parser_at(parser, "all")) return;
    parser_need_edition_3(parser, parser->token.span,
                          parser_at(parser, "all") ? "ALL" : "DISTINCT");
    parser_advance(parser);
    if (!parser_take(parser, "on")) return;
    parser_expect(parser, "(");
    parse_list(parser, NULL, ")");
}

struct select *parse_select(struct parser *parser)
{
    struct select *select = arena_new(parser->arena, struct select);
    *select = (struct select){.dialect = parser->options.dialect,
                              .columns.arena = parser->arena,
                              .froms.arena = parser->arena,
                              .span = parser->token.span};
    bool is_outermost = parser->nesting == 0;
    parser_descend(parser);
    parser_expect(parser, "select");
    skip_distinct(parser);
    /* With no columns, a parameter query only decides who gets the one bucket, and a stream's query
     * selects nothing. */
    bool may_have_none =
        parser->options.role == QUERY_PARAMETERS ||
        (parser->options.role == QUERY_STREAM && select->dialect == DIALECT_EDITION_3);
    bool has_columns = !may_have_none || !is_outermost ||
                       !(parser_at(parser, "from") || parser_at(parser, "where") ||
                         parser_at(parser, ";") || parser->token.kind == TOKEN_END);
    for (; has_columns; has_columns = parser_take(parser, ","))
        vector_push(&select->columns, parse_column(parser, is_outermost));
    if (parser_take(parser, "from")) parse_froms(parser, select);
    if (parser_take(parser, "where")) parse_condition(parser, select);
    parser->nesting--;
    return select;
}

static struct select *parse_statement(struct parser *parser, const struct sql_source *source)
{
    parser->token.span = (struct sql_span){source, 0, 0};
    do parser_advance(parser);
    while (parser_at(parser, ";"));
    struct select *select = parse_select(parser);
    bool has_ended = false;
    while (parser_take(parser, ";")) has_ended = true;
    if (has_ended && parser_at(parser, "select") && select->dialect == DIALECT_EDITION_3)
        refuse_unsupported_sql(parser->diagnosis, parser->token.span,
                               "the service ignores a second statement; list it under 'queries'");
    if (parser->token.kind != TOKEN_END) parser_unexpected(parser, "the end of the query");
    return select;
}

struct select *parse_cte_use(struct parser *parser)
{
    struct cte *cte = NULL;
    for (size_t i = 0; i < COUNT_OF(parser->options.ctes); i++)
        if (!cte && parser->options.ctes[i] && parser_at_name(parser))
            cte = map_get(parser->options.ctes[i], sql_fold(parser->arena, parser->token.text));
    if (!cte) return NULL;
    struct parser after = *parser;
    parser_advance(&after);
    if (parser_at(&after, ".") || parser_at(&after, "(")) return NULL;

    /* One CTE cannot use another. */
    struct parser inner = *parser;
    inner.options.ctes[0] = inner.options.ctes[1] = NULL;
    struct select *select = parse_statement(&inner, cte->source);
    select->is_cte = cte->used = true;
    after.from_total = inner.from_total;
    *parser = after;
    return select;
}

struct select *sql_parse(struct diagnosis *diagnosis, const struct sql_source *source,
                         const struct sql_options *options)
{
    struct parser parser = {.diagnosis = diagnosis, .arena = diagnosis->arena, .options = *options};
    struct select *select = parse_statement(&parser, source);
    select->from_total = parser.from_total;
    if (!diagnosis->failed) sql_bind(diagnosis, select, options->role);
    if (!diagnosis->failed && options->dialect != DIALECT_EDITION_3)
        sql_check_before_edition_3(diagnosis, select, options->role);
    return select;
}
