/* Says how a command's rows differ from its `>` lines. */
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/run/expect.h"

enum { ROWS_BEFORE = 3, ROWS_SHOWN = 10, MESSAGE_VALUE_BYTES = 200, LINE_BYTES = 400 };

/* Cuts what was written from `start` on, if that is long. */
static void shorten(struct buffer *out, size_t start, size_t max_bytes)
{
    if (out->size - start <= max_bytes) return;
    out->size = start + utf8_valid_prefix((struct text){out->data + start, max_bytes});
    buffer_string(out, "...");
}

static struct row shown_row(const struct judge *judge, size_t index)
{
    struct row row = judge->rows.items[index];
    return judge->hides_data ? row_without_data(row, judge->arena) : row;
}

static void write_condition(struct buffer *out, const struct condition *condition)
{
    size_t start = out->size;
    buffer_append(out, condition->word->name);
    buffer_string(out, relation_signs[condition->word->relation]);
    buffer_append(out, condition->written);
    shorten(out, start, MESSAGE_VALUE_BYTES);
}

static const struct condition *explain_row(const struct judge *judge, size_t index,
                                           struct buffer *message)
{
    const struct condition *condition = judge->patterns[index].conditions;
    while (condition_holds(condition, judge->rows.items[index], judge->arena)) condition++;
    struct text field = condition->word->name;
    struct bson_item actual = condition_actual(condition, judge->rows.items[index], judge->arena);
    if (judge->hides_data && condition_is_on_data(condition) && item_has_value(actual))
        actual = row_get(shown_row(judge, index), TEXT("data"));

    buffer_string(message, "expected ");
    write_condition(message, condition);
    buffer_format(message, ", but row %zu has %s%.*s", index + 1,
                  actual.type == ITEM_MISSING ? "no field " : "", TEXT_ARGS(field));
    if (actual.type != ITEM_MISSING) {
        size_t start = message->size;
        buffer_byte(message, '=');
        row_write_value(message, actual);
        shorten(message, start, MESSAGE_VALUE_BYTES);
    }
    return condition;
}

static void explain_count(const struct judge *judge, struct buffer *message)
{
    size_t wanted = 0;
    for (size_t i = 0; i < judge->count; i++)
        wanted += judge->patterns[i].expectation->kind == EXPECT_ROW;
    bool is_exact = wanted == judge->count;
    if (!is_exact && judge->row_total >= wanted) {
        buffer_format(message, "the %zu rows of `%.*s` do not match the lines after this `...`",
                      judge->row_total, TEXT_ARGS(judge->statement->name));
        return;
    }
    buffer_format(message, "expected %s%zu row%s, but `%.*s` yields %zu",
                  is_exact ? "" : "at least ", wanted, plural((int64_t)wanted),
                  TEXT_ARGS(judge->statement->name), judge->row_total);
    if (judge->count == 1 && wanted == 1 && judge->patterns[0].count == 0)
        buffer_string(message, "; --update fills in a lone `>`");
}

static void write_label(struct buffer *out, const char **label)
{
    buffer_format(out, "%-10s", *label);
    *label = "";
}

static void write_side(struct buffer *out, const struct judge *judge, bool is_actual, size_t first)
{
    const char *label = is_actual ? "actual:" : "expected:";
    size_t total = is_actual ? judge->row_total : judge->count;
    size_t end = min_size(is_actual ? judge->rows.count : total, first + ROWS_SHOWN);
    if (total == 0 || first > 0) {
        write_label(out, &label);
        if (total == 0)
            buffer_string(out, "> none\n");
        else
            buffer_format(out, "(%zu that agree)\n", first);
    }
    for (size_t i = first; i < end; i++) {
        write_label(out, &label);
        size_t start = out->size;
        if (is_actual) {
            buffer_string(out, "> ");
            row_write_text(out, shown_row(judge, i));
        } else {
            expectation_print(out, judge->patterns[i].expectation);
        }
        shorten(out, start, LINE_BYTES);
        buffer_byte(out, '\n');
    }
    if (end < total) buffer_format(out, "%-10s(%zu more)\n", label, total - end);
}

static void explain_ban(const struct judge *judge, const char *file, struct error *error,
                        struct buffer *detail)
{
    const struct pattern *ban = judge->broken_ban;
    struct buffer conditions = {.arena = judge->arena};
    for (size_t i = 0; i < ban->count; i++) {
        buffer_byte(&conditions, ' ');
        write_condition(&conditions, &ban->conditions[i]);
    }
    error_set(error, STATUS_BROKEN, "expected no row with%s, but row %zu is one",
              buffer_text(&conditions).data, judge->banned_row_number);
    error_locate(error, file, ban->expectation->line, ban->expectation->column);

    size_t start = detail->size;
    buffer_format(detail, "%-10s> ", "actual:");
    row_write_text(detail, judge->hides_data ? row_without_data(judge->banned_row, judge->arena)
                                             : judge->banned_row);
    shorten(detail, start, LINE_BYTES);
    buffer_byte(detail, '\n');
}

void judge_explain(const struct judge *judge, const char *file, struct error *error,
                   struct buffer *detail)
{
    if (judge->broken_ban) {
        explain_ban(judge, file, error, detail);
        return;
    }
    size_t index = 0; /* The first `>` line that differs from its row, or is `...`. */
    bool row_differs = false;
    for (; index < min_size(judge->count, judge->rows.count); index++) {
        const struct pattern *pattern = &judge->patterns[index];
        row_differs = !pattern_holds(pattern, judge->rows.items[index], judge->arena);
        if (row_differs || pattern->expectation->kind == EXPECT_ANY_ROWS) break;
    }

    const struct expectation *at =
        index < judge->count ? judge->patterns[index].expectation : judge->last_line;
    struct buffer message = {.arena = judge->arena};
    int column = at->column;
    if (row_differs)
        column = explain_row(judge, index, &message)->word->column;
    else
        explain_count(judge, &message);
    error_set(error, STATUS_BROKEN, "%s", buffer_text(&message).data);
    error_locate(error, file, at->line, column);

    size_t first = index > ROWS_BEFORE + 1 ? index - ROWS_BEFORE : 0;
    write_side(detail, judge, false, first);
    write_side(detail, judge, true, first);
}
