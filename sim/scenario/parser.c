#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "sim/host/files.h"
#include "sim/scenario/lexer.h"

struct parser {
    struct lexer lexer;
    struct arena *arena;
    struct scenario *scenario;
    struct error *error;

    /* The statements of all open blocks, outermost first. A block's follow its opening line. */
    VECTOR(struct statement) pending;
    size_t body_starts[SCENARIO_MAX_DEPTH + 1];
    size_t depth;

    VECTOR(struct word) words;
    VECTOR(struct expectation) expectations; /* For the last of `pending`. */
    bool has_row_line, has_none_line;        /* Among those, apart from `> no` lines. */
    size_t line_total, word_total;
};

static enum status place(struct parser *parser, int line, int column)
{
    parser->error->line = line;
    parser->error->column = column;
    return STATUS_BAD_INPUT;
}

static enum status reject(struct parser *parser, int column, const char *cause)
{
    error_set(parser->error, STATUS_BAD_INPUT, "%s", cause);
    return place(parser, parser->lexer.line_number, column);
}

static enum status reject_excess(struct parser *parser, int column, const char *what, int limit)
{
    error_set(parser->error, STATUS_BAD_INPUT, "more than the limit of %d %s", limit, what);
    return place(parser, parser->lexer.line_number, column);
}

/* Reads the rest of the line into `words`. */
static enum status read_words(struct parser *parser, bool in_condition)
{
    for (parser->words.count = 0; lexer_has_word(&parser->lexer); parser->words.count++) {
        vector_reserve(&parser->words, 1);
        struct word *word = &parser->words.items[parser->words.count];
        if (lexer_word(&parser->lexer, in_condition, word, parser->error) != STATUS_OK)
            return place(parser, parser->lexer.line_number, word->column);
        if (parser->words.count == LINE_MAX_WORDS)
            return reject_excess(parser, word->column, "words on a line", LINE_MAX_WORDS);
        if (++parser->word_total > SCENARIO_MAX_WORDS)
            return reject_excess(parser, word->column, "words in a file", SCENARIO_MAX_WORDS);
    }
    return STATUS_OK;
}

static struct words keep_words(struct parser *parser, size_t first)
{
    struct words words = {.count = parser->words.count - first};
    if (words.count)
        words.items = arena_copy(parser->arena, parser->words.items + first,
                                 words.count * sizeof *words.items);
    return words;
}

static void attach_expectations(struct parser *parser)
{
    size_t count = parser->expectations.count;
    if (count == 0) return;
    struct statement *statement = vector_last(&parser->pending);
    statement->expectations =
        arena_copy(parser->arena, parser->expectations.items, count * sizeof(struct expectation));
    statement->expectation_count = count;
    parser->expectations.count = 0;
    parser->has_row_line = false;
}

static enum status classify_expectation(struct parser *parser, struct expectation *expectation)
{
    struct words *conditions = &expectation->conditions;
    if (conditions->count && text_is(word_text(conditions->items), "no")) {
        if (conditions->count == 1)
            return reject(parser, conditions->items->column,
                          "`> no` needs conditions, such as id=7; for no rows, write `> none`");
        expectation->kind = EXPECT_NO_SUCH_ROW;
        *conditions = (struct words){conditions->items + 1, conditions->count - 1};
    }
    for (size_t i = 0; i < conditions->count; i++) {
        const struct word *word = &conditions->items[i];
        if (word->name.data) continue;
        bool is_none = text_is(word->value, "none");
        if (conditions->count > 1 || expectation->kind != EXPECT_ROW ||
            !(is_none || text_is(word->value, "...")))
            return reject(parser, word->column,
                          "a `>` line has conditions such as op=1 or count>=2, with no blanks "
                          "inside, or else just `none` or `...`");
        expectation->kind = is_none ? EXPECT_NONE : EXPECT_ANY_ROWS;
        *conditions = (struct words){0};
    }
    return STATUS_OK;
}

static enum status parse_expectation(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct expectation expectation = {.line = lexer->line_number,
                                      .column = lexer_column(lexer),
                                      .sign = text_slice(lexer->line, lexer->at, lexer->at + 1)};
    lexer->at++;
    if (parser->pending.count == parser->body_starts[parser->depth])
        return reject(parser, expectation.column, "a `>` line needs a command above it");
    enum status status = read_words(parser, true);
    if (status != STATUS_OK) return status;
    expectation.conditions = keep_words(parser, 0);
    status = classify_expectation(parser, &expectation);
    if (status != STATUS_OK) return status;

    if (expectation.kind != EXPECT_NO_SUCH_ROW) {
        if (parser->has_row_line && (expectation.kind == EXPECT_NONE || parser->has_none_line))
            return reject(parser, expectation.column, "`> none` must be a command's only `>` line");
        parser->has_row_line = true;
        parser->has_none_line = expectation.kind == EXPECT_NONE;
    }
    vector_push(&parser->expectations, expectation);
    return STATUS_OK;
}

/* If the line is the tag alone, gives its indentation. */
static bool closes_heredoc(struct lexer line, struct text tag, struct text *indentation)
{
    if (!lexer_has_word(&line)) return false;
    *indentation = text_slice(line.line, 0, line.at);
    if (!text_starts_with(text_slice(line.line, line.at, line.line.size), tag)) return false;
    line.at += tag.size;
    size_t tag_end = line.at;
    return !lexer_has_word(&line) && (line.at > tag_end || tag_end == line.line.size);
}

static enum status read_heredoc(struct parser *parser, struct statement *statement, int column)
{
    struct lexer body = parser->lexer;
    struct text indentation = {0};
    do {
        if (lexer_next_line(&parser->lexer)) continue;
        error_set(parser->error, STATUS_BAD_INPUT, "no line '%.*s' closes this heredoc",
                  TEXT_ARGS(statement->heredoc_tag));
        return place(parser, statement->line, column);
    } while (!closes_heredoc(parser->lexer, statement->heredoc_tag, &indentation));

    /* YAML cannot be indented with tabs, so strip the closing tag's indentation if it has one. */
    if (!memchr(indentation.data, '\t', indentation.size)) indentation.size = 0;
    struct buffer text = {.arena = parser->arena};
    buffer_reserve(&text, (size_t)(parser->lexer.line.data - body.rest.data));
    while (lexer_next_line(&body) && body.line_number < parser->lexer.line_number) {
        size_t skipped = text_starts_with(body.line, indentation) ? indentation.size : 0;
        buffer_append(&text, text_slice(body.line, skipped, body.line.size));
        buffer_byte(&text, '\n');
    }
    statement->heredoc = buffer_text(&text);
    return STATUS_OK;
}

static enum status take_heredoc(struct parser *parser, struct statement *statement)
{
    for (size_t i = 0; i < statement->words.count; i++) {
        const struct word *word = &statement->words.items[i];
        if (word->name.data || !text_starts_with(word->value, TEXT("<<"))) continue;
        if (word->value.size == 2 || i + 1 < statement->words.count)
            return reject(parser, word->column, "a heredoc is written <<TAG, at the line's end");
        statement->heredoc_tag = text_slice(word->value, 2, word->value.size);
        statement->words.count--;
        return read_heredoc(parser, statement, word->column);
    }
    return STATUS_OK;
}

static struct statements take_body(struct parser *parser)
{
    size_t start = parser->body_starts[parser->depth];
    struct statements body = {.count = parser->pending.count - start};
    if (body.count)
        body.items = arena_copy(parser->arena, parser->pending.items + start,
                                body.count * sizeof *body.items);
    parser->pending.count = start;
    return body;
}

static enum status close_block(struct parser *parser, const struct statement *end)
{
    if (end->words.count)
        return reject(parser, end->words.items[0].column, "nothing may follow `end`");
    if (parser->depth == 0) return reject(parser, end->column, "this `end` closes no block");
    struct statements body = take_body(parser);
    parser->depth--;
    vector_last(&parser->pending)->body = body;
    return STATUS_OK;
}

static enum status parse_statement(struct parser *parser)
{
    enum status status = read_words(parser, false);
    if (status != STATUS_OK) return status;
    REQUIRE(parser->words.count > 0);
    struct text name = word_text(parser->words.items);
    struct text last = vector_last(&parser->words)->value;
    struct statement statement = {.line = parser->lexer.line_number,
                                  .column = parser->words.items[0].column,
                                  .text = {name.data, (size_t)(last.data - name.data) + last.size},
                                  .name = name,
                                  .words = keep_words(parser, 1),
                                  .is_block = text_is(name, "repeat") ||
                                              text_is(name, "transaction") ||
                                              text_is(name, "upload") || text_is(name, "chunk")};

    attach_expectations(parser);
    if (text_is(name, "end")) return close_block(parser, &statement);
    status = take_heredoc(parser, &statement);
    if (status != STATUS_OK) return status;
    vector_push(&parser->pending, statement);
    if (!statement.is_block) return STATUS_OK;
    if (parser->depth == SCENARIO_MAX_DEPTH)
        return reject_excess(parser, statement.column, "nested blocks", SCENARIO_MAX_DEPTH);
    parser->body_starts[++parser->depth] = parser->pending.count;
    return STATUS_OK;
}

static enum status parse_lines(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    while (lexer_next_line(lexer)) {
        lexer->at = lexer->ascii +
                    utf8_valid_prefix(text_slice(lexer->line, lexer->ascii, lexer->line.size));
        if (lexer->at < lexer->line.size)
            return reject(parser, lexer_column(lexer), "this byte is not UTF-8");
        lexer->at = 0;
        if (!lexer_has_word(lexer)) continue;
        if (++parser->line_total > SCENARIO_MAX_LINES)
            return reject_excess(parser, 1, "lines of commands", SCENARIO_MAX_LINES);
        enum status status = lexer->line.data[lexer->at] == '>' ? parse_expectation(parser)
                                                                : parse_statement(parser);
        if (status != STATUS_OK) return status;
    }
    attach_expectations(parser);
    if (parser->depth == 0) return STATUS_OK;
    const struct statement *open = &parser->pending.items[parser->body_starts[parser->depth] - 1];
    error_set(parser->error, STATUS_BAD_INPUT, "this `%.*s` has no `end`", TEXT_ARGS(open->name));
    return place(parser, open->line, open->column);
}

/* At least as many as there are statements, unless lines end in a bare CR or are too many. */
static size_t count_lines(struct text text)
{
    size_t lines = 1;
    for (size_t at = 0; at < text.size && lines < SCENARIO_MAX_LINES; lines++) {
        const char *feed = memchr(text.data + at, '\n', text.size - at);
        at = feed ? (size_t)(feed - text.data) + 1 : text.size;
    }
    return lines;
}

static enum status parse_file(void *argument)
{
    struct parser *parser = argument;
    vector_reserve(&parser->pending, count_lines(parser->lexer.rest));
    enum status status = parse_lines(parser);
    if (status == STATUS_OK)
        parser->scenario->statements =
            (struct statements){parser->pending.items, parser->pending.count};
    return status;
}

enum status scenario_parse(const char *file, struct text text, struct arena *arena,
                           struct scenario *scenario, struct error *error)
{
    struct parser parser = {.lexer.rest = text,
                            .arena = arena,
                            .scenario = scenario,
                            .error = error,
                            .pending.arena = arena};
    *scenario = (struct scenario){.file = file, .text = text};
    enum status status = text.size > SCENARIO_MAX_BYTES
                             ? reject_excess(&parser, 0, "bytes in a file", SCENARIO_MAX_BYTES)
                             : memory_guard(parse_file, &parser, error);
    if (status == STATUS_ENVIRONMENT) error->line = parser.lexer.line_number;
    vector_free(&parser.words);
    vector_free(&parser.expectations);
    return status == STATUS_OK ? status : error_locate(error, file, 0, 0);
}

enum status scenario_load(const char *path, struct arena *arena, struct scenario *scenario,
                          struct error *error)
{
    struct text text;
    *scenario = (struct scenario){.file = path};
    enum status status = file_read_text(path, SCENARIO_MAX_BYTES, arena, &text, error);
    return status == STATUS_OK ? scenario_parse(path, text, arena, scenario, error) : status;
}

struct text scenario_line(const struct scenario *scenario, int line)
{
    struct lexer lexer = {.rest = scenario->text};
    while (lexer_next_line(&lexer))
        if (lexer.line_number == line) return lexer.line;
    return (struct text){0};
}
