#include "core/base/byte_range.h"
#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/base/utf8.h"
#include "sim/host/terminal.h"
#include "sim/results/value.h"

typedef void string_writer(struct buffer *out, struct text string);

/* Most ASCII needs neither quotes nor an escape, and so need not be decoded. */
static size_t skip_ordinary(struct text string, size_t at)
{
    return skip_range(string, at, '%', '~', "=\\");
}

void value_write_quoted(struct buffer *out, struct text string)
{
    size_t copied = 0;
    buffer_byte(out, '"');
    for (size_t at = 0; (at = skip_ordinary(string, at)) < string.size;) {
        size_t start = at;
        int32_t character = utf8_next(string, &at);
        if (character != '"' && character != '\\' && !character_is_unsafe(character)) continue;
        buffer_append(out, text_slice(string, copied, start));
        copied = at;
        switch (character) {
        case '"': buffer_string(out, "\\\""); break;
        case '\\': buffer_string(out, "\\\\"); break;
        case '\n': buffer_string(out, "\\n"); break;
        case '\t': buffer_string(out, "\\t"); break;
        default: buffer_format(out, "\\u%04x", character < 0 ? 0xfffdU : (unsigned)character);
        }
    }
    buffer_append(out, text_slice(string, copied, string.size));
    buffer_byte(out, '"');
}

static void write_blob(struct buffer *out, struct text bytes)
{
    buffer_string(out, "hex:");
    buffer_hex(out, bytes);
}

static void write_json(struct buffer *out, struct bson_item value, string_writer *write_string);

static void write_container(struct buffer *out, struct bson_item value, string_writer *write_string)
{
    bool is_array = value.type == ITEM_ARRAY;
    const char *separator = "";
    buffer_byte(out, is_array ? '[' : '{');
    for (struct doc_cursor field = doc_fields(value.bytes); doc_next(&field); separator = ",") {
        buffer_string(out, separator);
        if (!is_array) {
            write_string(out, field.name);
            buffer_byte(out, ':');
        }
        write_json(out, field.item, write_string);
    }
    buffer_byte(out, is_array ? ']' : '}');
}

static void write_json(struct buffer *out, struct bson_item value, string_writer *write_string)
{
    switch (value.type) {
    case ITEM_INT32:
    case ITEM_INT64:
    case ITEM_DATE: buffer_i64(out, value.integer); break;
    case ITEM_DOUBLE: json_fraction(out, value.real); break;
    case ITEM_BOOL: buffer_string(out, value.integer ? "true" : "false"); break;
    case ITEM_STRING: write_string(out, value.bytes); break;
    case ITEM_DOCUMENT:
    case ITEM_ARRAY: write_container(out, value, write_string); break;
    case ITEM_BINARY:
    case ITEM_OID:
        buffer_byte(out, '"');
        write_blob(out, value.bytes);
        buffer_byte(out, '"');
        break;
    default: buffer_string(out, "null");
    }
}

void item_write_json(struct buffer *out, struct bson_item value)
{
    write_json(out, value, value_write_quoted);
}

void json_field_item(struct buffer *out, const char *name, struct bson_item value)
{
    json_key(out, name);
    item_write_json(out, value);
}

struct bson_item value_as_column(struct arena *arena, struct bson_item value)
{
    if (value.type == ITEM_BOOL) return item_i64(value.integer);
    if (value.type != ITEM_DOCUMENT && value.type != ITEM_ARRAY) return value;
    struct buffer json = {.arena = arena};
    write_json(&json, value, json_quote);
    return item_string(buffer_text(&json));
}

static bool can_stand_bare(struct text string)
{
    if (!word_is_plain(string) || string.data[0] == '#' || string.data[0] == '<') return false;
    for (size_t at = 0; (at = skip_ordinary(string, at)) < string.size;) {
        int32_t character = utf8_next(string, &at);
        if (character == '=' || character == '$' || character_is_blank(character) ||
            character_is_unsafe(character))
            return false;
    }
    return true;
}

static bool is_long_run(struct text string)
{
    enum { SHORTEST_RUN = 16 };
    return string.size >= SHORTEST_RUN && (unsigned char)string.data[0] < 0x80 &&
           string.data[0] == string.data[1] &&
           memcmp(string.data, string.data + 1, string.size - 1) == 0;
}

void value_write(struct buffer *out, struct bson_item value)
{
    if (value.type == ITEM_INT64) {
        buffer_i64(out, value.integer);
    } else if (value.type == ITEM_BINARY || value.type == ITEM_OID) {
        write_blob(out, value.bytes);
    } else if (value.type == ITEM_STRING && is_long_run(value.bytes)) {
        value_write_quoted(out, text_slice(value.bytes, 0, 1));
        buffer_byte(out, '*');
        buffer_i64(out, (int64_t)value.bytes.size);
    } else if (value.type == ITEM_STRING && can_stand_bare(value.bytes)) {
        buffer_append(out, value.bytes);
    } else {
        item_write_json(out, value);
    }
}

void key_write(struct buffer *out, struct bson_item key)
{
    if (item_is_uuid(key)) {
        buffer_string(out, "uuid:");
        uuid_write(buffer_extend(out, UUID_TEXT_BYTES), key.bytes.data);
    } else if (key.type == ITEM_OID) {
        buffer_string(out, "oid:");
        buffer_hex(out, key.bytes);
    } else {
        if (key.type == ITEM_INT32) buffer_string(out, "int32:");
        value_write(out, key);
    }
}

void setting_write(struct buffer *out, struct setting setting)
{
    buffer_format(out, "%s=", setting.knob->name);
    if (setting.knob->kind == KNOB_CHOICE)
        buffer_string(out, setting.knob->choices[setting.value]);
    else
        buffer_string(out, knob_number(setting.knob, setting.value).digits);
}
