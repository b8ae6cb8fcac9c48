/* Tokens, and the clauses of a SELECT. */
#include "core/rules/sql_parser.h"

#include "core/rules/limits.h"

/* Reserved words. Those that begin what PowerSync rejects come with its name. */
static const struct keyword {
    const char *word, *rejected;
} keywords[] = {
    {"and", NULL},
    {"array", NULL},
    {"as", NULL},
    {"between", NULL},
    {"case", NULL},
    {"cast", NULL},
    {"collate", "COLLATE"},
    {"cross", "CROSS JOIN"},
    {"distinct", NULL},
    {"else", NULL},
    {"end", NULL},
    {"except", "EXCEPT"},
    {"false", NULL},
    {"fetch", "FETCH"},
    {"for", "FOR"},
    {"from", NULL},
    {"full", "an outer join"},
    {"group", "GROUP BY"},
    {"having", "HAVING"},
    {"ilike", "ILIKE"},
    {"in", NULL},
    {"inner", NULL},
    {"intersect", "INTERSECT"},
    {"is", NULL},
    {"isnull", NULL},
    {"join", NULL},
    {"left", "an outer join"},
    {"like", "LIKE"},
    {"limit", "LIMIT"},
    {"natural", "NATURAL JOIN"},
    {"not", NULL},
    {"notnull", NULL},
    {"null", NULL},
    {"offset", "OFFSET"},
    {"on", NULL},
    {"or", NULL},
    {"order", "ORDER BY"},
    {"outer", "an outer join"},
    {"right", "an outer join"},
    {"select", NULL},
    {"then", NULL},
    {"true", NULL},
    {"union", "UNION"},
    {"using", "USING"},
    {"when", NULL},
    {"where", NULL},
    {"window", "WINDOW"},
    {"with", "WITH inside a query (use the YAML key 'with')"},
};

static int compare_keyword(const void *word, const void *keyword)
{
    return strcmp(word, ((const struct keyword *)keyword)->word);
}

static const struct keyword *keyword_of(const struct token *token)
{
    if (token->kind != TOKEN_WORD) return NULL;
    return bsearch(token->text.data, keywords, COUNT_OF(keywords), sizeof *keywords,
                   compare_keyword);
}

void parser_advance(struct parser *parser)
{
    struct sql_span last = parser->token.span;
    parser->last_end = last.end;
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

void parser_unexpected(struct parser *parser, const char *wanted)
{
    const struct token *token = &parser->token;
    const struct keyword *keyword = keyword_of(token);
    if (keyword && keyword->rejected)
        refuse_sql(parser->diagnosis, token->span, "%s is not supported", keyword->rejected);
    else if (token->kind == TOKEN_NUMBER && token->text.data[0] == '-')
        refuse_sql(parser->diagnosis, token->span,
                   "this is read as a negative number; to subtract, put a blank after the minus");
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
           (token->kind == TOKEN_QUOTED_NAME || (token->kind == TOKEN_WORD && !keyword_of(token)));
}

struct text parser_any_name(struct parser *parser)
{
    struct token token = parser->token;
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME)
        parser_unexpected(parser, "a name");
    parser_advance(parser);
    return token.text;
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

void parser_need_edition_3(struct parser *parser, struct sql_span span, const char *feature)
{
    if (parser->options.dialect != DIALECT_EDITION_3)
        refuse_sql(parser->diagnosis, span, "%s is not supported before edition 3", feature);
}

static struct text parse_alias(struct parser *parser)
{
    bool has_alias = parser_take(parser, "as") || parser_at_name(parser);
    return has_alias ? parser_any_name(parser) : (struct text){0};
}

/* Takes `*` or `t.*`, if that is what comes next. */
static bool take_star(struct parser *parser, struct text *qualifier)
{
    if (!parser_at_name(parser)) return parser_take(parser, "*");
    struct parser ahead = *parser;
    struct text name = parser_any_name(&ahead);
    if (!parser_take(&ahead, ".") || !parser_take(&ahead, "*")) return false;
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
    const struct parser start = *parser;
    struct select_column column = {.span = parser->token.span};
    if (!take_star(parser, &column.name)) column.expr = parse_expr(parser);
    column.span = parser_span_from(parser, column.span);
    if (!column.expr) return column;

    column.name = parse_alias(parser);
    if (!column.name.data && column.expr->kind == EXPR_COLUMN) column.name = column.expr->name;
    if (!column.name.data) column.name = qualified_name(start, column.span);
    if (column.name.data) return column;
    if (is_outermost) parser_need_edition_3(parser, column.span, "an expression without AS");
    column.name = text_copy(
        parser->arena, text_slice(column.span.source->text, column.span.start, column.span.end));
    return column;
}

static void parse_table(struct parser *parser, struct from *from)
{
    if (!parser_at_name(parser)) parser_unexpected(parser, "a table");
    from->table.name = parser_any_name(parser);
    if (parser_take(parser, ".")) {
        from->table.schema = from->table.name;
        from->table.name = parser_any_name(parser);
    }
    if (from->table.schema.data && text_ends_with(from->table.schema, TEXT("%")))
        refuse_sql(parser->diagnosis, from->span, "a wildcard schema is not supported");
    if (!parser_take(parser, "(")) return;
    if (from->table.schema.data || !text_is(from->table.name, "json_each"))
        refuse_sql(parser->diagnosis, from->span, "json_each is the only table-valued function");
    from->json_each = parse_expr(parser);
    parser_expect(parser, ")");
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
    if (parser_take(parser, "(")) {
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
    return from;
}

static void parse_condition(struct parser *parser, struct select *select)
{
    select->where = expr_join(parser->arena, EXPR_AND, select->where, parse_expr(parser));
}

static void parse_froms(struct parser *parser, struct select *select)
{
    vector_push(&select->froms, parse_from(parser));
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
    if (parser_at(parser, "distinct") && select->dialect == DIALECT_LEGACY)
        refuse_sql(parser->diagnosis, parser->token.span,
                   "DISTINCT is not supported in bucket_definitions");
    parser_take(parser, "distinct");
    /* A parameter query with no columns only decides who gets the one bucket. */
    bool has_columns = parser->options.role != QUERY_PARAMETERS || !is_outermost ||
                       !(parser_at(parser, "from") || parser_at(parser, "where"));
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
    parser_advance(parser);
    struct select *select = parse_select(parser);
    parser_take(parser, ";");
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
    return select;
}
