#include "sim/results/row.h"

#include "core/base/byte_range.h"
#include "core/base/utf8.h"
#include "sim/host/terminal.h"
#include "sim/results/value.h"

struct bson_item row_get(struct row row, struct text name)
{
    for (size_t i = 0; i < row.count; i++)
        if (text_is(name, row.names[i])) return row.values[i];
    return (struct bson_item){0};
}

struct row row_copy(struct arena *arena, struct row row)
{
    struct bson_item *values = arena_array(arena, struct bson_item, row.count);
    for (size_t i = 0; i < row.count; i++) values[i] = item_copy(arena, row.values[i]);
    row.values = values;
    return row;
}

void row_write_json(struct buffer *out, struct row row)
{
    buffer_byte(out, '{');
    for (size_t i = 0; i < row.count; i++) {
        buffer_string(out, i ? ",\"" : "\"");
        buffer_string(out, row.names[i]);
        buffer_string(out, "\":");
        item_write_json(out, row.values[i]);
    }
    buffer_byte(out, '}');
}

/* The offset of the next quote, backslash or character that is not safe to print, or the size. */
static size_t skip_printable(struct text text, size_t at)
{
    while ((at = skip_range(text, at, ' ', '~', "\"\\")) < text.size) {
        size_t next = at;
        if ((uint8_t)text.data[at] <= '~' || character_is_unsafe(utf8_next(text, &next))) break;
        at = next;
    }
    return at;
}

/* Takes a string that has no escapes, and is safe to print. */
static bool take_plain_string(struct text json, size_t *at, struct text *string)
{
    if (json.data[*at] != '"') return false;
    size_t end = skip_printable(json, *at + 1);
    if (end == json.size || json.data[end] != '"') return false;
    *string = text_slice(json, *at + 1, end);
    *at = end + 1;
    return true;
}

/* Takes a plain string, null, or a number that is too short to overflow. */
static bool take_plain_value(struct text json, size_t *at)
{
    enum { MOST_NUMBER_BYTES = 18 };
    struct text value;
    if (json.data[*at] == '"') return take_plain_string(json, at, &value);
    size_t start = *at;
    while (json.data[*at] != ',' && json.data[*at] != '}') ++*at;
    value = text_slice(json, start, *at);
    bool is_real;
    return text_is(value, "null") ||
           (value.size <= MOST_NUMBER_BYTES && word_is_number(value, &is_real) &&
            !memchr(value.data, 'e', value.size) && !memchr(value.data, 'E', value.size));
}

/* Recognizes the data of most rows without building a tree. `json` is in braces. */
static bool is_plain_object(struct text json)
{
    struct text names[32];
    size_t at = 1;
    for (size_t count = 0; count < COUNT_OF(names); count++) {
        if (!take_plain_string(json, &at, &names[count]) || json.data[at++] != ':' ||
            !take_plain_value(json, &at))
            return false;
        for (size_t i = 0; i < count; i++)
            if (text_equal(names[i], names[count])) return false;
        if (json.data[at++] != ',') return at == json.size;
    }
    return false;
}

static bool is_printable_object(struct text string)
{
    if (!text_starts_with(string, TEXT("{")) || !text_ends_with(string, TEXT("}"))) return false;
    if (is_plain_object(string)) return true;
    for (size_t at = skip_range(string, 0, ' ', '~', ""); at < string.size;)
        if (character_is_unsafe(utf8_next(string, &at))) return false;
    struct arena scratch = {0};
    struct bson_item object;
    struct error ignored;
    bool is_json = value_parse(string, &scratch, &object, &ignored) == STATUS_OK;
    arena_free(&scratch);
    return is_json;
}

void row_write_value(struct buffer *out, struct bson_item value)
{
    if (value.type == ITEM_STRING && is_printable_object(value.bytes))
        buffer_append(out, value.bytes);
    else
        value_write(out, value);
}

void row_write_text(struct buffer *out, struct row row)
{
    for (size_t i = 0; i < row.count; i++) {
        if (i) buffer_byte(out, ' ');
        struct text name = text_of(row.names[i]);
        *text_write(buffer_extend(out, name.size + 1), name) = '=';
        row_write_value(out, row.values[i]);
    }
}
