/* Splits SQL into tokens. */
#ifndef CORE_RULES_SQL_LEXER_H
#define CORE_RULES_SQL_LEXER_H

#include "core/rules/diagnosis.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_MARK
};

struct token {
    enum token_kind kind;
    struct text text; /* A word in lower case; a name or a string without its quotes. */
    struct sql_span span;
};

/* A copy with A to Z in lower case, ending in a NUL. */
struct text sql_fold(struct arena *arena, struct text name);
bool sql_equal_folded(struct text a, struct text b);

/* The first token at or after `offset`. After a refusal, always the end. */
struct token sql_token(struct diagnosis *diagnosis, const struct sql_source *source, size_t offset);

#endif
