/* From the text of a query to its tree. No library knows this dialect (`x IN cte`, for one). */
#ifndef CORE_RULES_SQL_PARSER_H
#define CORE_RULES_SQL_PARSER_H

#include "core/base/map.h"
#include "core/rules/expr.h"
#include "core/rules/sql_lexer.h"

enum query_role { QUERY_STREAM, QUERY_CTE, QUERY_DATA, QUERY_PARAMETERS, QUERY_PAYLOAD };

struct cte {
    const struct sql_source *source;
    bool used;
};

struct sql_options {
    enum query_role role;
    enum dialect dialect;
    bool fixed_json;
    const struct map
        *ctes[2]; /* Names to `struct cte`: the stream's, then the config's; or null. */
};

/* After a refusal the tree is whole, but means nothing. */
struct select *sql_parse(struct diagnosis *diagnosis, const struct sql_source *source,
                         const struct sql_options *options);

/* The rest is shared by the parser's own files. */
struct parser {
    struct diagnosis *diagnosis;
    struct arena *arena;
    struct sql_options options;
    struct token token;
    size_t last_end; /* The end of the token before. */
    size_t bare_end; /* The same, but before any parentheses that only group. */
    size_t nesting, from_total;
};

void parser_advance(struct parser *parser);
/* Whether the next token is this keyword, given in lower case, or this mark. */
bool parser_at(const struct parser *parser, const char *spelling);
bool parser_take(struct parser *parser, const char *spelling);
void parser_expect(struct parser *parser, const char *spelling);
void parser_unexpected(struct parser *parser, const char *wanted);
bool parser_at_name(const struct parser *parser); /* Quoted, or a word that is not reserved. */
struct text parser_name(struct parser *parser);   /* Refuses a reserved word. */
struct text parser_any_name(struct parser *parser);
struct sql_span parser_span_from(const struct parser *parser, struct sql_span start);
/* Pair it with `nesting--`. Too deep is a refusal, after which there are no more tokens. */
void parser_descend(struct parser *parser);
enum expansion parser_json_each(const struct parser *parser);
void parser_need_edition_3(struct parser *parser, struct sql_span span, const char *feature);

struct expr *parse_expr(struct parser *parser);
/* A column, a call or a parameter: whatever starts with a name. */
struct expr *parse_reference(struct parser *parser);
expr_list parse_list(struct parser *parser, struct expr *first, const char *closer);
/* These set the span from `start` to the last token, and refuse a tree that is too deep. */
struct expr *parser_finish(struct parser *parser, struct expr *expr, struct sql_span start);
struct expr *parser_literal(struct parser *parser, struct sql_span start, struct value value);
struct expr *parser_call(struct parser *parser, const struct function *function,
                         struct sql_span start, struct expr *const *operands, size_t count);
struct expr *parser_infix(struct parser *parser, const char *mark, struct expr *a, struct expr *b);

struct select *parse_select(struct parser *parser);
/* Null unless the next token names a CTE. */
struct select *parse_cte_use(struct parser *parser);

/* Resolves names, and folds the subqueries of FROM away. */
void sql_bind(struct diagnosis *diagnosis, struct select *select, enum query_role role);
/* Refuses what bucket_definitions and edition 2 lack, once names are resolved. */
void sql_check_before_edition_3(struct diagnosis *diagnosis, struct select *select,
                                enum query_role role);

#endif
