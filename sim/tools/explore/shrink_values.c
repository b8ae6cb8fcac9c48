/* The passes that simplify what is within a command. */
#include <inttypes.h>

#include "sim/tools/explore/draft.h"

static const struct word *word_at(const struct draft *draft, size_t node, size_t index)
{
    return &draft->nodes.items[node].statement->words.items[index];
}

static size_t word_count(const struct draft *draft, size_t node)
{
    return draft->nodes.items[node].statement->words.count;
}

void drop_words(struct draft *draft)
{
    bool needs_bound = draft_never_rests(draft);
    for (size_t node = 0; node < draft->nodes.count; node++)
        for (size_t i = word_count(draft, node); i-- > 0;) {
            const struct word *word = word_at(draft, node, i);
            if (!(needs_bound && word_is_step_bound(word)))
                draft_try_edit(draft, word_text(word), TEXT(""));
        }
}

/* The digits that say how large a value is: all of 30, and those in 5m or "x"*2000. */
static struct text magnitude_of(struct text value)
{
    size_t start = 0;
    if (value.data[0] == '"')
        for (start = value.size; start > 0 && value.data[start - 1] != '*';) start--;
    size_t end = start;
    while (end < value.size && value.data[end] >= '0' && value.data[end] <= '9') end++;
    return text_slice(value, start, end);
}

/* Tries the round numbers below it, smallest first. Ids and steps are small, and all are tried. */
static bool try_lower_number(struct draft *draft, struct text digits)
{
    enum { SMALL = 12 };
    int64_t number;
    if (!text_to_i64(digits, &number)) return false;
    for (int64_t lower = 0; lower < number && lower <= SMALL; lower++)
        if (draft_try_edit(draft, digits, text_format(&draft->scratch, "%" PRId64, lower)))
            return true;
    for (int64_t scale = 10; scale < number && scale < INT64_MAX / 10; scale *= 10)
        for (int64_t lower = scale; lower < number && lower < 10 * scale; lower += scale)
            if (draft_try_edit(draft, digits, text_format(&draft->scratch, "%" PRId64, lower)))
                return true;
    return false;
}

static bool holds_a_row(const struct statement *statement)
{
    return text_is(statement->name, "put");
}

static void lower_value(struct draft *draft, size_t node, size_t index)
{
    const struct statement *statement = draft->nodes.items[node].statement;
    const struct word *word = word_at(draft, node, index);
    bool is_column = holds_a_row(statement) && word->name.data;
    bool is_key = !word->name.data && index > 0;
    if (word_is_step_bound(word) || is_key) return;
    if (is_column && word->value.size > 2 && draft_try_edit(draft, word->value, TEXT("x"))) return;
    try_lower_number(draft, magnitude_of(word->value));
}

void lower_values(struct draft *draft)
{
    for (size_t node = 0; node < draft->nodes.count; node++)
        for (size_t i = 0; i < word_count(draft, node); i++) lower_value(draft, node, i);
}

static const char *next_line(const char *line) { return line + strcspn(line, "\n") + 1; }

/* A line of YAML, and those under it. */
static struct text yaml_entry(const char *line, const char *limit)
{
    const char *end = next_line(line);
    while (end < limit && strspn(end, " ") > strspn(line, " ")) end = next_line(end);
    return text_between(line, end);
}

/* Where the clause that begins at `at` ends: with its line, or its enclosing parentheses. */
static const char *clause_end(const char *at)
{
    for (int depth = 0; *at != '\n'; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth < 0) break;
    }
    return at;
}

static bool try_trimming_query(struct draft *draft, const char *line)
{
    static const char *const clauses[] = {" WHERE ", " AND ", " OR "};
    for (const char *at = line; *at != '\n'; at++) {
        struct text clause = *at == ' ' ? text_between(at, clause_end(at)) : TEXT("");
        for (size_t i = 0; i < COUNT_OF(clauses); i++)
            if (text_starts_with(clause, text_of(clauses[i])) &&
                draft_try_edit(draft, clause, TEXT("")))
                return true;
    }
    return false;
}

static bool try_trimming(struct draft *draft, struct text config, size_t offset)
{
    const char *line = config.data + offset;
    return draft_try_edit(draft, yaml_entry(line, text_end(config)), TEXT("")) ||
           try_trimming_query(draft, line);
}

/* Two configs that must agree on a definition can only lose it together. */
static bool try_trimming_everywhere(struct draft *draft, struct text config, size_t offset)
{
    const char *line = config.data + offset;
    struct text heading = text_between(line, next_line(line));
    vector_each (node, &draft->nodes) {
        const char *limit = node->statement->heredoc.data ? text_end(node->inside) : NULL;
        for (const char *at = node->inside.data; limit && at < limit; at = next_line(at))
            if (text_equal(text_between(at, next_line(at)), heading))
                edits_add(&draft->edits, yaml_entry(at, limit), TEXT(""));
    }
    return draft_try(draft);
}

void trim_configs(struct draft *draft)
{
    for (size_t node = 0; node < draft->nodes.count; node++) {
        if (!draft->nodes.items[node].statement->heredoc.data) continue;
        for (size_t offset = 0; offset < draft->nodes.items[node].inside.size;) {
            struct text config = draft->nodes.items[node].inside;
            if (!try_trimming(draft, config, offset) &&
                !try_trimming_everywhere(draft, config, offset))
                offset = (size_t)(next_line(config.data + offset) - config.data);
        }
    }
}
