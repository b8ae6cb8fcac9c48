#include "sim/run/update.h"

static bool is_lone(const struct pattern *pattern)
{
    return pattern->expectation->kind == EXPECT_ROW && pattern->count == 0;
}

static bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/* What goes between two `>` lines: the ending of the line before this sign, and its indentation. */
static struct text line_break_before(struct text text, struct text sign)
{
    const char *start = sign.data;
    while (start > text.data && !is_line_end(start[-1])) start--;
    if (start > text.data && start[-1] == '\n') start--;
    if (start > text.data && start[-1] == '\r') start--;
    return (struct text){start, (size_t)(sign.data - start)};
}

static void write_fields(struct buffer *out, struct row row, bool hides_data, bool omits_messages)
{
    for (size_t i = 0; i < row.count; i++) {
        if (hides_data && strcmp(row.names[i], "data") == 0) continue;
        if (omits_messages && strcmp(row.names[i], "message") == 0) continue;
        buffer_byte(out, ' ');
        row_write_text(out, (struct row){&row.names[i], &row.values[i], 1});
    }
}

static void fill_in(struct update *update, const struct judge *judge, const struct pattern *pattern,
                    size_t first_row, size_t row_count)
{
    struct text sign = pattern->expectation->sign;
    struct buffer lines = {.arena = update->arena};
    if (row_count == 0) buffer_string(&lines, "> none");
    for (size_t i = 0; i < row_count; i++) {
        if (i) buffer_append(&lines, line_break_before(update->text, sign));
        buffer_byte(&lines, '>');
        write_fields(&lines, judge->rows.items[first_row + i], judge->hides_data,
                     update->omits_messages);
    }
    /* A comment right after the sign must not become part of the last value. */
    if (sign.data + 1 < update->text.data + update->text.size && sign.data[1] == '#')
        buffer_byte(&lines, ' ');
    edits_add(&update->edits, sign, buffer_text(&lines));
}

static bool correct_line(struct update *update, const struct judge *judge,
                         const struct pattern *pattern, size_t row_index)
{
    struct row row = judge->rows.items[row_index];
    if (is_lone(pattern)) fill_in(update, judge, pattern, row_index, 1);
    for (size_t i = 0; i < pattern->count; i++) {
        const struct word *word = pattern->conditions[i].word;
        if (condition_holds(&pattern->conditions[i], row, judge->arena)) continue;
        struct bson_item actual = condition_actual(&pattern->conditions[i], row, judge->arena);
        if (word->relation != IS_EQUAL || actual.type == ITEM_MISSING ||
            (judge->hides_data && condition_is_on_data(&pattern->conditions[i])))
            return false;
        struct buffer value = {.arena = update->arena};
        row_write_value(&value, actual);
        edits_add(&update->edits, word->value, buffer_text(&value));
    }
    return true;
}

/* Finds the line that takes any extra rows: a `...`, or else the last lone `>`. `elastic` is the
 * number of lines if there is none. Returns false if there are several `...`. */
static bool find_elastic(const struct judge *judge, size_t *elastic)
{
    size_t ellipses = 0;
    *elastic = judge->count;
    for (size_t i = 0; i < judge->count; i++) {
        bool is_ellipsis = judge->patterns[i].expectation->kind == EXPECT_ANY_ROWS;
        if (is_ellipsis || (ellipses == 0 && is_lone(&judge->patterns[i]))) *elastic = i;
        ellipses += is_ellipsis;
    }
    return ellipses < 2;
}

static bool correct_lines(struct update *update, const struct judge *judge)
{
    size_t elastic;
    if (!find_elastic(judge, &elastic)) return false;
    size_t fixed = judge->count - (elastic < judge->count);
    if (judge->row_total < fixed) return false;
    size_t spare = judge->row_total - fixed;
    if (elastic == judge->count && spare > 0) return false;

    size_t row_index = 0;
    for (size_t i = 0; i < judge->count; i++) {
        const struct pattern *pattern = &judge->patterns[i];
        if (i != elastic) {
            if (!correct_line(update, judge, pattern, row_index++)) return false;
            continue;
        }
        if (is_lone(pattern) && spare == 0 && fixed > 0) return false;
        if (is_lone(pattern)) fill_in(update, judge, pattern, row_index, spare);
        row_index += spare;
    }
    return true;
}

bool update_correct(struct update *update, const struct judge *judge)
{
    size_t count_before = update->edits.list.count;
    if (!judge->broken_ban && correct_lines(update, judge)) return true;
    update->edits.list.count = count_before;
    return false;
}
