/* The reference interpreter's lexer. Once it has given up, it stays at the end. */
#ifndef SIM_CHECK_REFERENCE_TOKENS_H
#define SIM_CHECK_REFERENCE_TOKENS_H

#include "sim/check/reference/datum.h"
#include "sim/check/reference/outline.h"

enum ref_token { AT_WORD, AT_NAME, AT_STRING, AT_NUMBER, AT_MARK, AT_END };

struct ref_parser {
    struct trial trial;
    const struct outline *const *ctes; /* Null within a CTE. */
    enum ref_token kind;
    const char *token;       /* A word is in lower case, and quotes are taken off. */
    const char *start, *end; /* Of the token. */
    const char *end_of_previous;
};

void tokens_give_up(struct ref_parser *parser);
const char *token_start(const char *at); /* Past blanks and comments. */
void token_next(struct ref_parser *parser);

/* `word` may be a mark too. */
bool token_is(const struct ref_parser *parser, const char *word);
bool token_take(struct ref_parser *parser, const char *word);
void token_expect(struct ref_parser *parser, const char *word);
const char *token_take_name(struct ref_parser *parser);

#endif
