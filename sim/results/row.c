#include "sim/results/row.h"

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

static bool is_printable_object(struct text string)
{
    if (!text_starts_with(string, TEXT("{")) || !text_ends_with(string, TEXT("}"))) return false;
    for (size_t at = 0; at < string.size;)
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
        buffer_string(out, row.names[i]);
        buffer_byte(out, '=');
        row_write_value(out, row.values[i]);
    }
}
