/* Expressions that start with a name: columns, function calls and request parameters. */
#include "core/rules/functions.h"
#include "core/rules/sql_parser.h"

static const struct request_function {
    const char *qualifier, *name;
    enum parameters source;
    size_t arguments;
    const char *reader; /* Before edition 3, the function that reads the parameter; null for ->>. */
} request_functions[] = {
    {"auth", "user_id", PARAMETERS_AUTH, 0, NULL},
    {"auth", "parameters", PARAMETERS_AUTH, 0, NULL},
    {"auth", "parameter", PARAMETERS_AUTH, 1, NULL},
    {"connection", "parameters", PARAMETERS_CONNECTION, 0, NULL},
    {"connection", "parameter", PARAMETERS_CONNECTION, 1, "parameter"},
    {"subscription", "parameters", PARAMETERS_SUBSCRIPTION, 0, NULL},
    {"subscription", "parameter", PARAMETERS_SUBSCRIPTION, 1, "member"},
    {"request", "user_id", PARAMETERS_AUTH, 0, NULL},
    {"request", "jwt", PARAMETERS_AUTH, 0, NULL},
    {"request", "parameters", PARAMETERS_CONNECTION, 0, NULL},
    {"request", "parameter", PARAMETERS_CONNECTION, 1, "parameter"},
};

static struct expr *parameters(struct parser *parser, struct sql_span start, enum parameters source)
{
    struct expr *expr = expr_new(parser->arena, EXPR_PARAMETERS, start, NULL, 0);
    expr->parameters = source;
    return parser_finish(parser, expr, start);
}

static struct expr *read_member(struct parser *parser, struct text reader, struct expr *json,
                                struct expr *name)
{
    return parser_call(parser, function_find(FORM_INTERNAL, reader, false), json->span,
                       (struct expr *[]){json, name}, 2);
}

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

static struct expr *request_call(struct parser *parser, const struct request_function *known,
                                 struct sql_span span, expr_list arguments)
{
    const char *why =
        why_no_request(parser->options.role, strcmp(known->qualifier, "request") == 0);
    if (why) refuse_sql(parser->diagnosis, span, "%s", why);
    /* Edition 3 ignores the arguments of a function that takes none. */
    if (known->arguments == 0 && parser->options.dialect == DIALECT_EDITION_3) arguments.count = 0;
    if (arguments.count != known->arguments)
        refuse_sql(parser->diagnosis, span, "%s.%s takes %s", known->qualifier, known->name,
                   known->arguments ? "one argument" : "no arguments");
    struct expr *json = parameters(parser, span, known->source);
    if (strcmp(known->name, "user_id") == 0)
        return parser_infix(parser, "->>", json,
                            parser_literal(parser, span, value_text(TEXT("$.sub"))));
    if (arguments.count == 0) return json;

    struct expr *name = arguments.items[0];
    if (name->kind != EXPR_LITERAL)
        parser_need_edition_3(parser, name->span, "a computed parameter name");
    if (known->reader && parser->options.dialect != DIALECT_EDITION_3)
        return read_member(parser, text_of(known->reader), json, name);
    return parser_infix(parser, "->>", json, name);
}

/* `name` is a request function, or else asks about the source table that its qualifier names. */
static struct expr *qualified_call(struct parser *parser, struct expr *name)
{
    static const char *const metadata[] = {[METADATA_SCHEMA] = "schema",
                                           [METADATA_TABLE_NAME] = "table_name",
                                           [METADATA_TABLE_SUFFIX] = "table_suffix"};
    expr_list arguments = parse_list(parser, NULL, ")");
    if (parser->options.dialect == DIALECT_EDITION_3)
        name->name = sql_fold(parser->arena, name->name);
    for (size_t i = 0; i < COUNT_OF(request_functions); i++)
        if (text_is(name->qualifier, request_functions[i].qualifier) &&
            text_is(name->name, request_functions[i].name))
            return request_call(parser, &request_functions[i], name->span, arguments);
    for (size_t i = METADATA_SCHEMA; i < COUNT_OF(metadata); i++)
        if (text_is(name->name, metadata[i])) name->metadata = (enum metadata)i;

    if (!name->metadata)
        refuse_sql(parser->diagnosis, name->span, "unknown function %s.%s", name->qualifier.data,
                   name->name.data);
    parser_need_edition_3(parser, name->span, name->name.data);
    if (arguments.count > 0)
        refuse_sql(parser->diagnosis, name->span, "%s takes no arguments", name->name.data);
    return parser_finish(parser, name, name->span);
}

static void check_arguments(struct parser *parser, const struct function *function,
                            struct sql_span span, size_t count)
{
    bool few = count < function->least;
    bool many = count > function->most && function->most != ANY_ARGUMENTS;
    /* Before edition 3 nothing is counted, but that substring(x) is a syntax error. */
    if (parser->options.dialect != DIALECT_EDITION_3 && !(few && function->run == run_substring))
        return;
    if (few || many)
        refuse_sql(parser->diagnosis, span, "too %s arguments: %s takes at %s %d",
                   few ? "few" : "many", function->name, few ? "least" : "most",
                   few ? function->least : function->most);
}

static struct expr *plain_call(struct parser *parser, struct expr *name)
{
    bool is_edition_3 = parser->options.dialect == DIALECT_EDITION_3;
    const struct function *function =
        function_find(FORM_CALL, is_edition_3 ? sql_fold(parser->arena, name->name) : name->name,
                      parser->options.fixed_json);
    if (!function) {
        refuse_sql(parser->diagnosis, name->span, "the function %s is not supported",
                   name->name.data);
        return name;
    }
    if (function->run == run_json_valid && is_edition_3 && parser->options.role != QUERY_PAYLOAD)
        refuse_sql(parser->diagnosis, name->span, "json_valid is not supported in edition 3");
    expr_list arguments = parse_list(parser, NULL, ")");
    check_arguments(parser, function, name->span, arguments.count);
    return parser_call(parser, function, name->span, arguments.items, arguments.count);
}

/* In bucket_definitions, `bucket`, `token_parameters` and `user_parameters` are not tables. */
static struct expr *legacy_name(struct parser *parser, struct expr *name)
{
    if (parser->options.role == QUERY_DATA && text_is(name->qualifier, "bucket"))
        name->kind = EXPR_BUCKET_KEY;
    bool is_token = text_is(name->qualifier, "token_parameters");
    if (parser->options.role != QUERY_PARAMETERS ||
        !(is_token || text_is(name->qualifier, "user_parameters")))
        return name;
    struct expr *json =
        parameters(parser, name->span, is_token ? PARAMETERS_AUTH : PARAMETERS_CONNECTION);
    return read_member(parser, name->qualifier, json,
                       parser_literal(parser, name->span, value_text(name->name)));
}

struct expr *parse_reference(struct parser *parser)
{
    struct expr *name = expr_new(parser->arena, EXPR_COLUMN, parser->token.span, NULL, 0);
    name->name = parser_name(parser);
    /* Of `schema.table.column`, the service ignores the schema. */
    int dots = 0;
    for (; dots < 2 && parser_take(parser, "."); dots++) {
        name->qualifier = name->name;
        name->name = parser_name(parser);
    }
    parser_finish(parser, name, name->span);
    if (dots == 2) parser_need_edition_3(parser, name->span, "a schema before a column");
    if (dots == 2 || !parser_take(parser, "(")) return legacy_name(parser, name);
    return dots ? qualified_call(parser, name) : plain_call(parser, name);
}
