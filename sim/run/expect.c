#include "sim/run/expect.h"

#include "core/base/number.h"
#include "sim/results/value.h"
#include "sim/run/command.h"

/* COLUMN in data.COLUMN, or in "data.COLUMN" if that holds a blank. Otherwise no value. */
static struct text data_column(struct text name, struct arena *arena)
{
    struct bson_item unquoted;
    if (name.data[0] == '"' && value_parse(name, arena, &unquoted, &(struct error){0}) == STATUS_OK)
        name = unquoted.bytes;
    size_t start = strlen("data.");
    return name.size > start && text_starts_with(name, TEXT("data."))
               ? text_slice(name, start, name.size)
               : (struct text){0};
}

static enum status check_field(const struct call *call, struct text name)
{
    if (data_column(name, call->arena).data) name = TEXT("data");
    VECTOR(const char *) names = {.arena = call->arena};
    for (const char *const *field = call->command->fields; field && *field; field++)
        vector_push(&names, *field);
    for (size_t i = 0; call->command->resumes && command_at(i); i++)
        if (command_at(i)->pausable)
            for (const char *const *field = command_at(i)->fields; field && *field; field++)
                vector_push(&names, *field);
    size_t own_count = names.count;
    vector_push(&names, "error");
    vector_push(&names, "message");
    vector_each (field, &names)
        if (text_is(name, *field)) return STATUS_OK;

    const char *nearest = text_nearest(name, names.items, names.count, sizeof *names.items);
    error_unknown(call->error, "field", name, nearest);
    if (nearest || call->command->resumes) return STATUS_BAD_INPUT;
    struct buffer list = {.arena = call->arena};
    for (size_t i = 0; i < own_count; i++) buffer_format(&list, " %s", names.items[i]);
    return error_set(call->error, STATUS_BAD_INPUT, "%s; `%s` yields%s", call->error->message,
                     call->command->name, own_count ? buffer_text(&list).data : " no rows");
}

static enum status read_condition(const struct call *call, const struct word *word,
                                  const struct counters *counters, struct condition *condition)
{
    struct text written = counters_expand(counters, word->value, call->arena);
    *condition = (struct condition){
        .word = word, .column = data_column(word->name, call->arena), .written = written};
    enum status status =
        word_value(word->value, written, call->arena, &condition->value, call->error);
    bool is_real;
    if (status == STATUS_OK || !word_is_number(written, &is_real)) return status;
    /* Too large for a number, it may still be an id. */
    condition->value = item_string(written);
    return STATUS_OK;
}

enum status expectations_check(const struct call *call, const struct statement *statement,
                               const struct counters *counters, int64_t *value_bytes)
{
    for (size_t i = 0; i < statement->expectation_count; i++) {
        const struct expectation *expectation = &statement->expectations[i];
        for (size_t k = 0; k < expectation->conditions.count; k++) {
            const struct word *word = &expectation->conditions.items[k];
            struct condition condition = {0};
            enum status status = check_field(call, word->name);
            if (status == STATUS_OK) status = read_condition(call, word, counters, &condition);
            *value_bytes += (int64_t)condition.value.bytes.size;
            if (status == STATUS_OK && *value_bytes > INT64_C(4) * VALUE_MAX_BYTES)
                status = error_set(call->error, STATUS_BAD_INPUT,
                                   "a command's `>` lines may hold at most %d bytes of values",
                                   4 * VALUE_MAX_BYTES);
            if (status != STATUS_OK)
                return error_locate(call->error, call->file, expectation->line, word->column);
        }
    }
    return STATUS_OK;
}

static bool is_integer(struct bson_item item)
{
    return item_is_integer(item) || item.type == ITEM_DATE;
}

static struct text as_json(struct bson_item value, struct arena *arena)
{
    struct buffer json = {.arena = arena};
    item_write_json(&json, value);
    return buffer_text(&json);
}

/* A number may be spelled as a duration in a field of milliseconds, and as a size elsewhere. */
static bool order_numbers(const struct condition *condition, struct bson_item actual, int *order)
{
    struct bson_item expected = condition->value;
    enum knob_kind kind =
        text_ends_with(condition->word->name, TEXT("_ms")) ? KNOB_DURATION : KNOB_SIZE;
    int64_t quantity;
    /* A column holds true as 1, so `> no data.hidden=true` could otherwise never fail. */
    if (expected.type == ITEM_BOOL && condition->column.data) expected = item_i64(expected.integer);
    if (expected.type == ITEM_STRING && quantity_parse(condition->written, kind, &quantity))
        expected = item_i64(quantity);
    if (is_integer(actual) && is_integer(expected)) {
        *order = compare_i64(actual.integer, expected.integer);
        return true;
    }
    if (!is_integer(expected) && expected.type != ITEM_DOUBLE) return false;
    double a = is_integer(actual) ? (double)actual.integer : actual.real;
    double b = is_integer(expected) ? (double)expected.integer : expected.real;
    *order = (a > b) - (a < b);
    return true;
}

/* Text needs no quotes to look like a number or to be JSON: id=7, data={"id": "7"}. */
static bool order_strings(const struct condition *condition, struct text actual,
                          struct arena *arena, int *order)
{
    struct bson_item expected = condition->value;
    if (expected.type == ITEM_NULL) return false;
    struct text text = expected.type == ITEM_STRING ? expected.bytes : condition->written;
    bool is_json = expected.type == ITEM_DOCUMENT || expected.type == ITEM_ARRAY;
    if (is_json && !text_equal(actual, text)) text = value_as_column(arena, expected).bytes;
    *order = text_compare(actual, text);
    return true;
}

/* Definition ids are strings that mostly look like numbers, so [1,2] also stands for ["1","2"]. */
static bool arrays_match(struct text actual, struct text expected, struct arena *arena)
{
    struct doc_cursor wanted = doc_fields(expected);
    if (doc_count(actual) != doc_count(expected)) return false;
    for (struct doc_cursor found = doc_fields(actual); doc_next(&found) && doc_next(&wanted);) {
        bool is_unquoted = found.item.type == ITEM_STRING && is_integer(wanted.item);
        struct text text = is_unquoted ? found.item.bytes : as_json(found.item, arena);
        if (!text_equal(text, as_json(wanted.item, arena))) return false;
    }
    return true;
}

/* Returns false if the values cannot be compared, or if they differ and their type has no order. */
static bool order_values(const struct condition *condition, struct bson_item actual,
                         struct arena *arena, int *order)
{
    struct bson_item expected = condition->value;
    *order = 0;
    if (is_integer(actual) || actual.type == ITEM_DOUBLE)
        return order_numbers(condition, actual, order);
    if (actual.type == ITEM_STRING) return order_strings(condition, actual.bytes, arena, order);
    if (actual.type == ITEM_ARRAY)
        return expected.type == ITEM_ARRAY && arrays_match(actual.bytes, expected.bytes, arena);
    return item_equal(actual, expected);
}

bool condition_is_on_data(const struct condition *condition)
{
    return condition->column.data || text_is(condition->word->name, "data");
}

/* `*data` keeps the row's data as BSON, once a condition has needed it. */
static struct bson_item actual_of(const struct condition *condition, struct row row,
                                  struct bson_item *data, struct arena *arena)
{
    if (!condition->column.data) return row_get(row, condition->word->name);
    struct text json = item_bytes(row_get(row, TEXT("data")), ITEM_STRING);
    struct error ignored;
    if (!data->bytes.data && (!text_starts_with(json, TEXT("{")) ||
                              value_parse(json, arena, data, &ignored) != STATUS_OK))
        *data = (struct bson_item){ITEM_MISSING};
    return doc_field(data->bytes, condition->column);
}

struct bson_item condition_actual(const struct condition *condition, struct row row,
                                  struct arena *arena)
{
    return actual_of(condition, row, &(struct bson_item){0}, arena);
}

static bool holds_for(const struct condition *condition, struct bson_item actual,
                      struct arena *arena)
{
    if (actual.type == ITEM_MISSING) return false;
    int order;
    if (!order_values(condition, actual, arena, &order))
        return condition->word->relation == IS_UNEQUAL;
    switch (condition->word->relation) {
    case IS_EQUAL: return order == 0;
    case IS_UNEQUAL: return order != 0;
    case IS_BELOW: return order < 0;
    case IS_AT_MOST: return order <= 0;
    case IS_ABOVE: return order > 0;
    case IS_AT_LEAST: return order >= 0;
    }
    UNREACHABLE();
}

bool condition_holds(const struct condition *condition, struct row row, struct arena *arena)
{
    return holds_for(condition, condition_actual(condition, row, arena), arena);
}

bool pattern_holds(const struct pattern *pattern, struct row row, struct arena *arena)
{
    struct bson_item data = {0};
    for (size_t i = 0; i < pattern->count; i++) {
        const struct condition *each = &pattern->conditions[i];
        if (!holds_for(each, actual_of(each, row, &data, arena), arena)) return false;
    }
    return true;
}

static bool takes_any_rows(const struct judge *judge, size_t index)
{
    return index < judge->count && judge->patterns[index].expectation->kind == EXPECT_ANY_ROWS;
}

/* `...` may match no rows, so reaching it also reaches the next line. It can also absorb any later
 * row, so the lines before it need no more tracking. */
static void pass_over_ellipses(struct judge *judge)
{
    for (size_t i = judge->low; i <= judge->high; i++) {
        if (!judge->patterns[i].reached || !takes_any_rows(judge, i)) continue;
        judge->patterns[i + 1].reached = true;
        judge->low = i;
        judge->high = max_size(judge->high, i + 1);
    }
    while (judge->low < judge->high && !judge->patterns[judge->low].reached) judge->low++;
    while (judge->high > judge->low && !judge->patterns[judge->high].reached) judge->high--;
}

static enum status read_pattern(const struct call *call, const struct expectation *expectation,
                                const struct counters *counters, struct pattern *pattern)
{
    size_t count = expectation->conditions.count;
    *pattern = (struct pattern){expectation, arena_array(call->arena, struct condition, count),
                                count, false};
    for (size_t i = 0; i < count; i++) {
        const struct word *word = &expectation->conditions.items[i];
        if (read_condition(call, word, counters, &pattern->conditions[i]) != STATUS_OK)
            return error_locate(call->error, call->file, expectation->line, word->column);
    }
    return STATUS_OK;
}

enum status judge_open(struct judge *judge, const struct call *call,
                       const struct statement *statement, const struct counters *counters)
{
    enum { SPARE_ROWS = 12 };
    static const struct expectation any_rows = {.kind = EXPECT_ANY_ROWS};
    *judge = (struct judge){
        .statement = statement,
        .arena = call->arena,
        .patterns = arena_array(call->arena, struct pattern, statement->expectation_count + 1),
        .bans.arena = call->arena,
        .rows.arena = call->arena};
    for (size_t i = 0; i < statement->expectation_count; i++) {
        const struct expectation *line = &statement->expectations[i];
        struct pattern pattern;
        enum status status = read_pattern(call, line, counters, &pattern);
        if (status != STATUS_OK) return status;
        if (line->kind == EXPECT_NO_SUCH_ROW) {
            vector_push(&judge->bans, pattern);
            continue;
        }
        judge->last_line = line;
        if (line->kind != EXPECT_NONE) judge->patterns[judge->count++] = pattern;
    }
    bans_index(judge);
    /* With only `> no` lines, the other rows are free. */
    if (!judge->last_line) judge->patterns[judge->count++].expectation = &any_rows;
    judge->rows_kept = judge->count + SPARE_ROWS;
    judge->patterns[0].reached = true;
    pass_over_ellipses(judge);
    return STATUS_OK;
}

void judge_row(struct judge *judge, struct row row)
{
    if (judge->row_total++ < judge->rows_kept)
        vector_push(&judge->rows, row_copy(judge->arena, row));

    /* Go backwards, so that one row advances each partial match by only one line. */
    struct arena scratch = {0};
    for (size_t i = judge->high + 1; i-- > judge->low;) {
        struct pattern *pattern = &judge->patterns[i];
        if (!pattern->reached || takes_any_rows(judge, i)) continue;
        pattern->reached = false;
        if (i < judge->count && pattern_holds(pattern, row, &scratch)) pattern[1].reached = true;
    }
    const struct pattern *ban = judge->broken_ban ? NULL : bans_find(judge, row, &scratch);
    if (ban) {
        judge->broken_ban = ban;
        judge->banned_row = row_copy(judge->arena, row);
        judge->banned_row_number = judge->row_total;
    }
    arena_free(&scratch);
    judge->high = min_size(judge->high + 1, judge->count);
    pass_over_ellipses(judge);
}

bool judge_holds(const struct judge *judge)
{
    return judge->patterns[judge->count].reached && !judge->broken_ban;
}

bool statement_expects_error(const struct statement *statement)
{
    for (size_t i = 0; i < statement->expectation_count; i++) {
        const struct expectation *line = &statement->expectations[i];
        /* "> no error!=CODE" rules out every refusal but that one, and so allows it. */
        vector_each (word, &line->conditions)
            if (text_is(word->name, "error") &&
                (line->kind != EXPECT_NO_SUCH_ROW || word->relation == IS_UNEQUAL))
                return true;
    }
    return false;
}

struct row row_without_data(struct row row, struct arena *arena)
{
    for (size_t i = 0; i < row.count; i++) {
        if (strcmp(row.names[i], "data") != 0 || !item_has_value(row.values[i])) continue;
        struct bson_item *values = arena_copy(arena, row.values, row.count * sizeof *values);
        values[i] = item_string(TEXT("(hidden)"));
        row.values = values;
    }
    return row;
}
