#include "core/rules/sql_lexer.h"

#include "core/base/utf8.h"

/* The SQL ends in a NUL and holds no other, so these may look ahead freely. */
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z') || c == '_'; }

/* Comments nest. Gives the offset after the one at `at`, which may run to the end. */
static size_t comment_end(const char *sql, size_t at)
{
    for (size_t open = 0; sql[at];) {
        bool opens = sql[at] == '/' && sql[at + 1] == '*';
        bool closes = sql[at] == '*' && sql[at + 1] == '/';
        at += opens || closes ? 2 : 1;
        open += opens;
        if (closes && --open == 0) break;
    }
    return at;
}

static size_t skip_blanks_and_comments(struct text text, size_t at)
{
    const char *sql = text.data;
    while (sql[at]) {
        size_t after = at;
        if (sql[at] == '/' && sql[at + 1] == '*')
            after = comment_end(sql, at);
        else if (sql[at] == '-' && sql[at + 1] == '-')
            after += strcspn(sql + at, "\n");
        else if (!javascript_is_space(utf8_next(text, &after)))
            break;
        at = after;
    }
    return at;
}

static struct text spelling(const struct token *token)
{
    return text_slice(token->span.source->text, token->span.start, token->span.end);
}

static char folded_letter(char c)
{
    if (is_upper(c)) c += 'a' - 'A';
    return c;
}

bool sql_equal_folded(struct text a, struct text b)
{
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if (folded_letter(a.data[i]) != folded_letter(b.data[i])) return false;
    return true;
}

struct text sql_fold(struct arena *arena, struct text name)
{
    char *folded = arena_array(arena, char, name.size + 1);
    for (size_t i = 0; i < name.size; i++) folded[i] = folded_letter(name.data[i]);
    return (struct text){folded, name.size};
}

static void read_word(struct diagnosis *diagnosis, const char *sql, struct token *token)
{
    size_t *end = &token->span.end;
    while (is_letter(sql[*end]) || is_digit(sql[*end])) ++*end;
    size_t size = *end - token->span.start;
    token->kind = TOKEN_WORD;
    token->text = sql_fold(diagnosis->arena, (struct text){sql + token->span.start, size});
}

static bool starts_number(const char *at)
{
    at += *at == '-';
    return is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]));
}

/* A minus before a digit is part of the number, wherever it stands. A letter begins a new token,
 * so `1e3` is the number 1 and the name e3. */
static void read_number(const char *sql, struct token *token)
{
    size_t *end = &token->span.end;
    *end += sql[*end] == '-';
    while (is_digit(sql[*end])) ++*end;
    *end += sql[*end] == '.';
    while (is_digit(sql[*end])) ++*end;
    token->kind = TOKEN_NUMBER;
    token->text = spelling(token);
}

/* What a backslash and this character stand for in E'...', or 0. */
static char escaped(char c)
{
    static const char written[] = "bfnrt\\/'", meant[] = "\b\f\n\r\t\\/'";
    const char *known = strchr(written, c);
    if (!known) return '\0';
    return meant[known - written];
}

static void read_quoted(struct diagnosis *diagnosis, const char *sql, struct token *token)
{
    size_t *end = &token->span.end;
    bool has_escapes = is_letter(sql[*end]);
    *end += has_escapes;
    char quote = sql[(*end)++];
    struct buffer out = {.arena = diagnosis->arena};
    while (sql[*end] && (sql[*end] != quote || sql[*end + 1] == quote)) {
        if (has_escapes && sql[*end] == '\\' && sql[*end + 1]) {
            if (!escaped(sql[*end + 1]))
                refuse_unsupported_sql(diagnosis, token->span, "this escape is not supported");
            buffer_byte(&out, escaped(sql[*end + 1]));
            *end += 2;
            continue;
        }
        buffer_byte(&out, sql[*end]);
        *end += sql[*end] == quote ? 2 : 1;
    }
    if (!sql[*end]) {
        refuse_sql(diagnosis, token->span, "this quote is never closed");
        return;
    }
    ++*end;
    token->kind = quote == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING;
    token->text = buffer_text(&out);
    if (quote == '"' && out.size == 0)
        refuse_sql(diagnosis, token->span, "a name may not be empty");
}

static void read_mark(struct diagnosis *diagnosis, struct token *token)
{
    static const char *const long_marks[] = {"->>", "->", "::", "||", "&&", "<<",
                                             ">>",  "<=", ">=", "<>", "!="};
    struct text sql = token->span.source->text;
    struct text rest = text_slice(sql, token->span.start, sql.size);
    utf8_next(sql, &token->span.end);
    for (size_t i = 0; i < COUNT_OF(long_marks); i++) {
        if (!text_starts_with(rest, text_of(long_marks[i]))) continue;
        token->span.end = token->span.start + strlen(long_marks[i]);
        break;
    }
    token->kind = TOKEN_MARK;
    token->text = spelling(token);
    if (!strchr("()[],.;*+-/%&|<>=:!", rest.data[0]))
        refuse_sql(diagnosis, token->span,
                   "unexpected character %.*s; text takes 'single' quotes, and an unusual name "
                   "\"double\" ones",
                   TEXT_ARGS(token->text));
}

struct token sql_token(struct diagnosis *diagnosis, const struct sql_source *source, size_t offset)
{
    const char *sql = source->text.data;
    struct token end = {TOKEN_END, TEXT(""), {source, offset, offset}};
    size_t start = skip_blanks_and_comments(source->text, offset);
    if (diagnosis->failed || !sql[start]) return end;

    struct token token = {.span = {source, start, start}};
    bool is_quoted = sql[start] == '\'' || sql[start] == '"' ||
                     (folded_letter(sql[start]) == 'e' && sql[start + 1] == '\'');
    if (is_quoted)
        read_quoted(diagnosis, sql, &token);
    else if (is_letter(sql[start]))
        read_word(diagnosis, sql, &token);
    else if (starts_number(sql + start))
        read_number(sql, &token);
    else
        read_mark(diagnosis, &token);
    return diagnosis->failed ? end : token;
}
