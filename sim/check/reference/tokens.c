#include "sim/check/reference/tokens.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

void tokens_give_up(struct ref_parser *parser)
{
    trial_give_up(&parser->trial);
    parser->kind = AT_END;
    parser->token = "";
}

const char *token_start(const char *at)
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

void token_next(struct ref_parser *parser)
{
    if (parser->kind == AT_END) return;
    const char *at = parser->start = token_start(parser->end_of_previous = parser->end);
    const char *digits = at + (*at == '-');
    bool has_escapes = (*at | ' ') == 'e' && at[1] == '\'';
    struct buffer token = {.arena = parser->trial.arena};
    if (*at == '\'' || *at == '"' || has_escapes) {
        parser->kind = *at == '"' ? AT_NAME : AT_STRING;
        at = read_quoted(at + has_escapes, has_escapes, &token);
    } else if (strspn(digits + (*digits == '.'), DIGITS)) {
        parser->kind = AT_NUMBER;
        at = digits + strspn(digits, DIGITS ".");
    } else if (is_word_character(*at)) {
        parser->kind = AT_WORD;
        for (; is_word_character(*at); at++)
            buffer_byte(&token, (char)(*at == '_' ? *at : *at | ' '));
    } else {
        parser->kind = *at ? AT_MARK : AT_END;
        if (*at) at = end_of_mark(at);
    }
    if (parser->kind >= AT_NUMBER)
        buffer_append(&token, (struct text){parser->start, (size_t)(at - parser->start)});
    parser->token = buffer_text(&token).data;
    parser->end = at;
    if (!at) tokens_give_up(parser);
}

bool token_is(const struct ref_parser *parser, const char *word)
{
    return (parser->kind == AT_WORD || parser->kind == AT_MARK) && parser->token[0] == word[0] &&
           strcmp(parser->token, word) == 0;
}

bool token_take(struct ref_parser *parser, const char *word)
{
    bool found = token_is(parser, word);
    if (found) token_next(parser);
    return found;
}

void token_expect(struct ref_parser *parser, const char *word)
{
    if (!token_take(parser, word)) tokens_give_up(parser);
}

const char *token_take_name(struct ref_parser *parser)
{
    const char *name = parser->token;
    if (parser->kind > AT_NAME) tokens_give_up(parser);
    token_next(parser);
    return name;
}
