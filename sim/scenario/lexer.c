#include "sim/scenario/lexer.h"

#include "core/base/byte_range.h"
#include "core/base/utf8.h"
#include "sim/results/value.h"

const char *const relation_signs[] = {"=", "!=", "<", "<=", ">", ">="};

bool lexer_next_line(struct lexer *lexer)
{
    struct text rest = lexer->rest;
    if (rest.size == 0) return false;
    size_t ascii = skip_range(rest, 0, ' ', '~', "");
    size_t end = skip_range(rest, ascii, 0, 0xff, "\r\n");
    size_t next = end;
    if (next < rest.size && rest.data[next] == '\r') next++;
    if (next < rest.size && rest.data[next] == '\n') next++;
    *lexer = (struct lexer){.rest = text_slice(rest, next, rest.size),
                            .line = text_slice(rest, 0, end),
                            .ascii = ascii,
                            .line_number = lexer->line_number + 1,
                            .column = 1};
    return true;
}

/* The size of the blank at `at`, or 0 if there is none. */
static inline size_t blank_size(struct text line, size_t at)
{
    unsigned char byte = (unsigned char)line.data[at];
    if (byte >= ' ' && byte < 0xc0) return byte == ' ';
    size_t end = at;
    return character_is_blank(utf8_next(line, &end)) ? end - at : 0;
}

bool lexer_has_word(struct lexer *lexer)
{
    while (lexer->at < lexer->line.size) {
        size_t blank = blank_size(lexer->line, lexer->at);
        if (!blank) return lexer->line.data[lexer->at] != '#';
        lexer->at += blank;
    }
    return false;
}

int lexer_column(struct lexer *lexer)
{
    if (lexer->at <= lexer->ascii) return (int)lexer->at + 1;
    for (; lexer->counted < lexer->at; lexer->counted++)
        lexer->column += (lexer->line.data[lexer->counted] & 0xc0) != 0x80;
    return lexer->column;
}

/* Moves past a JSON string, object or array. Only its extent matters here. */
static bool skip_json(struct text line, size_t *at)
{
    size_t depth = 0;
    bool in_string = false;
    while (*at < line.size) {
        char byte = line.data[(*at)++];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            *at += byte == '\\' && *at < line.size;
        else if (byte == '{' || byte == '[')
            depth++;
        else if (byte == '}' || byte == ']')
            depth--;
        if (!in_string && depth == 0) return true;
    }
    return false;
}

/* The size of the sign at `at`, or 0 if there is none. */
static inline size_t match_relation(struct text line, size_t at, bool in_condition,
                                    enum relation *relation)
{
    if (at == line.size) return 0;
    char first = line.data[at];
    bool has_equals = at + 1 < line.size && line.data[at + 1] == '=';
    if (first == '=')
        *relation = IS_EQUAL;
    else if (in_condition && first == '!' && has_equals)
        *relation = IS_UNEQUAL;
    else if (in_condition && first == '<')
        *relation = has_equals ? IS_AT_MOST : IS_BELOW;
    else if (in_condition && first == '>')
        *relation = has_equals ? IS_AT_LEAST : IS_ABOVE;
    else
        return 0;
    return *relation != IS_EQUAL && has_equals ? 2 : 1;
}

/* A bare name ends at a quote or a bracket, so the `=` in by_user["a=b"] is no sign. */
static void take_name(struct lexer *lexer, bool in_condition, struct word *word)
{
    struct text line = lexer->line;
    size_t end = lexer->at;
    enum relation relation = IS_EQUAL;
    if (line.data[end] == '"') {
        skip_json(line, &end);
    } else {
        end = skip_range(line, end, '#', 'z', "<=>[");
        while (end < line.size && !opens_json(line.data[end]) && !blank_size(line, end) &&
               !match_relation(line, end, in_condition, &relation))
            end++;
    }

    size_t sign_size = match_relation(line, end, in_condition, &relation);
    if (end == lexer->at || sign_size == 0) return;
    word->name = text_slice(line, lexer->at, end);
    word->relation = relation;
    lexer->at = end + sign_size;
}

enum status lexer_word(struct lexer *lexer, bool in_condition, struct word *word,
                       struct error *error)
{
    struct text line = lexer->line;
    *word = (struct word){.column = lexer_column(lexer)};
    take_name(lexer, in_condition, word);

    size_t start = lexer->at;
    if (start < line.size && opens_json(line.data[start]) && !skip_json(line, &lexer->at))
        return error_set(error, STATUS_BAD_INPUT, "this %s is not closed on its line",
                         line.data[start] == '"' ? "string" : "JSON value");
    size_t end = skip_range(line, lexer->at, '!', '~', "");
    while (end < line.size && !blank_size(line, end)) end++;
    word->value = text_slice(line, start, end);
    lexer->at = end;

    if (word->value.size == 0)
        return error_set(
            error, STATUS_BAD_INPUT,
            "%.*s has no value; write no blank after the sign, and \"\" for empty text",
            TEXT_ARGS(word->name));
    if (!word->name.data && text_is(word->value, "="))
        return error_set(error, STATUS_BAD_INPUT, "write NAME=VALUE with no blanks around the =");
    return STATUS_OK;
}
