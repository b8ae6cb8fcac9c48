/* The passes that simplify what is within a command. */
#include <inttypes.h>

#include "sim/tools/shrink/shrinker.h"

/* Look the words up again after each try, because adopting a candidate moves them. */
static struct words words_of(const struct shrinker *shrinker, size_t node)
{
    return shrinker->nodes.items[node].statement->words;
}

void drop_words(struct shrinker *shrinker)
{
    bool needs_bound = shrinker_exceeds_steps(shrinker);
    for (size_t node = 0; node < shrinker->nodes.count; node++)
        for (size_t i = words_of(shrinker, node).count; i-- > 0;) {
            const struct word *word = &words_of(shrinker, node).items[i];
            if (!(needs_bound && word_is_step_bound(word)))
                shrinker_try_edit(shrinker, word_text(word), TEXT(""));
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

/* Tries every number up to 12, since op ids and steps are small, and then the round numbers below
 * this one, smallest first. */
static bool try_lower_number(struct shrinker *shrinker, struct text digits)
{
    enum { SMALL = 12 };
    int64_t number;
    if (!text_to_i64(digits, &number)) return false;
    for (int64_t lower = 0; lower < number && lower <= SMALL; lower++)
        if (shrinker_try_edit(shrinker, digits, text_format(&shrinker->scratch, "%" PRId64, lower)))
            return true;
    for (int64_t scale = 10; scale < number && scale < INT64_MAX / 10; scale *= 10)
        for (int64_t lower = scale; lower < number && lower < 10 * scale; lower += scale)
            if (shrinker_try_edit(shrinker, digits,
                                  text_format(&shrinker->scratch, "%" PRId64, lower)))
                return true;
    return false;
}

static void lower_value(struct shrinker *shrinker, size_t node, size_t index)
{
    const struct statement *statement = shrinker->nodes.items[node].statement;
    const struct word *word = &words_of(shrinker, node).items[index];
    bool is_column = text_is(statement->name, "put") && word->name.data;
    bool is_key = !word->name.data && index > 0;
    if (word_is_step_bound(word) || is_key) return;
    if (is_column && word->value.size > 2 && shrinker_try_edit(shrinker, word->value, TEXT("x")))
        return;
    try_lower_number(shrinker, magnitude_of(word->value));
}

void lower_values(struct shrinker *shrinker)
{
    for (size_t node = 0; node < shrinker->nodes.count; node++)
        for (size_t i = 0; i < words_of(shrinker, node).count; i++) lower_value(shrinker, node, i);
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

static bool try_trimming_query(struct shrinker *shrinker, const char *line)
{
    static const char *const clauses[] = {" WHERE ", " AND ", " OR "};
    for (const char *at = line; *at != '\n'; at++) {
        struct text clause = *at == ' ' ? text_between(at, clause_end(at)) : TEXT("");
        for (size_t i = 0; i < COUNT_OF(clauses); i++)
            if (text_starts_with(clause, text_of(clauses[i])) &&
                shrinker_try_edit(shrinker, clause, TEXT("")))
                return true;
    }
    return false;
}

static bool try_trimming(struct shrinker *shrinker, struct text config, size_t offset)
{
    const char *line = config.data + offset;
    return shrinker_try_edit(shrinker, yaml_entry(line, text_end(config)), TEXT("")) ||
           try_trimming_query(shrinker, line);
}

/* Drops an entry from every config at once, for a failure that needs two configs to share a
 * definition or both to lack it. */
static bool try_trimming_everywhere(struct shrinker *shrinker, struct text config, size_t offset)
{
    const char *line = config.data + offset;
    struct text heading = text_between(line, next_line(line));
    vector_each (node, &shrinker->nodes) {
        const char *limit = node->statement->heredoc.data ? text_end(node->inside) : NULL;
        for (const char *at = node->inside.data; limit && at < limit; at = next_line(at))
            if (text_equal(text_between(at, next_line(at)), heading))
                edits_add(&shrinker->edits, yaml_entry(at, limit), TEXT(""));
    }
    return shrinker_try(shrinker);
}

void trim_configs(struct shrinker *shrinker)
{
    for (size_t node = 0; node < shrinker->nodes.count; node++) {
        if (!shrinker->nodes.items[node].statement->heredoc.data) continue;
        for (size_t offset = 0; offset < shrinker->nodes.items[node].inside.size;) {
            struct text config = shrinker->nodes.items[node].inside;
            if (!try_trimming(shrinker, config, offset) &&
                !try_trimming_everywhere(shrinker, config, offset))
                offset = (size_t)(next_line(config.data + offset) - config.data);
        }
    }
}
