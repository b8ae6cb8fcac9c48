#include "sim/run/reserved_words.h"

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/rules/config.h"
#include "core/rules/sql_lexer.h"
#include "sim/host/process.h"
#include "sim/run/expect.h"
#include "sim/scenario/edit.h"

/* Takes the first line off a heredoc, in which every line ends in a line feed. */
static struct text take_line(struct text *rest)
{
    const char *end = memchr(rest->data, '\n', rest->size);
    struct text line = {rest->data, (size_t)(end - rest->data)};
    *rest = text_slice(*rest, line.size + 1, rest->size);
    return line;
}

/* The reserved word for which the config is refused, where it stands in `yaml`. No value if the
 * config parses, or is refused for another reason. */
static struct text refused_word(struct text yaml, struct arena *scratch)
{
    const struct config *config;
    struct error error = {0};
    if (config_parse(scratch, yaml, &config, &error) == STATUS_OK) return (struct text){0};
    struct text word = {error.message, strcspn(error.message, " ")};
    if (!text_starts_with(text_of(error.message + word.size), TEXT(IS_A_RESERVED_WORD)))
        return (struct text){0};

    for (int line = 1; line < error.line && yaml.size; line++) take_line(&yaml);
    size_t at = 0;
    for (int column = 1; column < error.column && at < yaml.size; column++) utf8_next(yaml, &at);
    struct text found = text_slice(yaml, at, min_size(at + word.size, yaml.size));
    /* Where YAML escapes have spelt the word, the refusal's place is only a guess. */
    bool is_bare = sql_equal_folded(found, word) && (at == 0 || yaml.data[at - 1] != '"');
    return is_bare ? found : (struct text){0};
}

/* SQL folds a bare name to lower case, and keeps a quoted one as it is. */
static struct text with_quotes(struct text yaml, struct text word, const char *quote,
                               struct arena *scratch)
{
    return text_format(scratch, "%.*s%s%s%s%s", (int)(word.data - yaml.data), yaml.data, quote,
                       sql_fold(scratch, word).data, quote, word.data + word.size);
}

/* The parser stops at the first word that it refuses, so each takes a parse of its own. */
static struct text quote_config(struct text written, struct arena *arena)
{
    struct buffer yaml = {.arena = arena};
    struct arena scratch = {0};
    buffer_append(&yaml, written);
    for (; !interrupt_signal(); arena_reset(&scratch)) {
        struct text text = buffer_text(&yaml), word = refused_word(text, &scratch);
        if (!word.data) break;
        struct text quoted = with_quotes(text, word, "\"", &scratch);
        /* In a YAML scalar that is itself in double quotes, the new ones must be escaped. */
        if (yaml_read(&scratch, quoted, &(struct yaml_document){0}, &(struct error){0}) !=
            STATUS_OK)
            quoted = with_quotes(text, word, "\\\"", &scratch);
        yaml.size = 0;
        buffer_append(&yaml, quoted);
    }
    arena_free(&scratch);
    return buffer_text(&yaml);
}

static bool expects_refusal(struct statements statements, struct text config_name)
{
    vector_each (statement, &statements) {
        if (statement->words.count && text_equal(statement->words.items[0].value, config_name) &&
            statement_expects_error(statement))
            return true;
        if (expects_refusal(statement->body, config_name)) return true;
    }
    return false;
}

static void add_edits(const struct scenario *scenario, struct statements statements,
                      struct edits *edits)
{
    vector_each (statement, &statements) {
        add_edits(scenario, statement->body, edits);
        if (!statement->heredoc.size || !statement->words.count) continue;
        struct text old = statement->heredoc, new = quote_config(old, edits->list.arena);
        if (old.size == new.size ||
            expects_refusal(scenario->statements, statement->words.items[0].value))
            continue;
        for (int number = statement->line + 1; old.size; number++) {
            struct text old_line = take_line(&old), new_line = take_line(&new);
            if (old_line.size == new_line.size) continue;
            /* A heredoc's lines may lack the indentation that they have in the file. */
            struct text line = scenario_line(scenario, number);
            edits_add(edits, text_slice(line, line.size - old_line.size, line.size), new_line);
        }
    }
}

struct text scenario_quote_reserved_words(const struct scenario *scenario, struct arena *arena)
{
    struct edits edits = {.list.arena = arena};
    add_edits(scenario, scenario->statements, &edits);
    if (edits.list.count == 0) return scenario->text;
    struct buffer text = {.arena = arena};
    edits_apply(&edits, scenario->text, &text);
    return buffer_text(&text);
}
