#include "core/rules/json_tree.h"

#include "core/base/json.h"
#include "core/base/utf8.h"

struct reader {
    struct arena *arena;
    struct text text;
    size_t at;
    int max_depth;
    bool is_too_deep;
    enum json_parser parser;
};

static char peek(const struct reader *reader)
{
    if (reader->at >= reader->text.size) return '\0';
    return reader->text.data[reader->at];
}

static bool take(struct reader *reader, char wanted)
{
    if (peek(reader) != wanted) return false;
    reader->at++;
    return true;
}

static void skip_blanks(struct reader *reader)
{
    for (char c; (c = peek(reader)) == ' ' || c == '\n' || c == '\t' || c == '\r';) reader->at++;
}

static bool take_mark(struct reader *reader, char mark)
{
    skip_blanks(reader);
    return take(reader, mark);
}

static bool take_word(struct reader *reader, struct text word)
{
    if (!text_starts_with(text_slice(reader->text, reader->at, reader->text.size), word))
        return false;
    reader->at += word.size;
    return true;
}

static bool take_digits(struct reader *reader)
{
    size_t start = reader->at;
    while (peek(reader) >= '0' && peek(reader) <= '9') reader->at++;
    return reader->at > start;
}

static bool read_number(struct reader *reader, struct value *value)
{
    size_t start = reader->at, length;
    /* The service's exact parser also takes .5 for a number. */
    bool is_fraction = reader->parser == JSON_EXACT && peek(reader) == '.';
    take(reader, '-');
    if (!is_fraction && !take(reader, '0') && !take_digits(reader)) return false;
    if (take(reader, '.') && !take_digits(reader)) return false;
    if (take(reader, 'e') || take(reader, 'E')) {
        if (!take(reader, '+')) take(reader, '-');
        if (!take_digits(reader)) return false;
    }
    *value =
        value_parse_number(reader->arena, text_slice(reader->text, start, reader->at), &length);
    if (reader->parser == JSON_JAVASCRIPT) *value = value_to_real(*value);
    return true;
}

static bool read_unit(struct reader *reader, uint32_t *unit)
{
    uint8_t bytes[2];
    if (!take_word(reader, TEXT("\\u")) || reader->text.size - reader->at < 4) return false;
    if (!text_from_hex(text_slice(reader->text, reader->at, reader->at + 4), bytes, 2))
        return false;
    reader->at += 4;
    *unit = (uint32_t)bytes[0] << 8 | bytes[1];
    return true;
}

static bool read_escape(struct reader *reader, struct buffer *out)
{
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    struct reader ahead = *reader;
    ahead.at++;
    const char *known = memchr(written, peek(&ahead), sizeof written - 1);
    if (known) {
        buffer_byte(out, meant[known - written]);
        reader->at += 2;
        return true;
    }
    uint32_t unit, low;
    if (!read_unit(reader, &unit)) return false;
    ahead = *reader;
    if (unit >> 10 == 0xd800 >> 10 && read_unit(&ahead, &low) && low >> 10 == 0xdc00 >> 10) {
        unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
        *reader = ahead;
    }
    utf8_append(out, unit);
    return true;
}

/* From after the opening quote. Text without escapes is not copied. */
static bool read_string(struct reader *reader, struct text *string)
{
    struct buffer out = {.arena = reader->arena};
    for (;;) {
        size_t start = reader->at;
        reader->at = json_skip_plain(reader->text, start);
        *string = text_slice(reader->text, start, reader->at);
        bool ended = take(reader, '"');
        if (ended && out.size == 0) return true;
        buffer_append(&out, *string);
        *string = buffer_text(&out);
        if (ended) return true;
        if (peek(reader) != '\\' || !read_escape(reader, &out)) return false;
    }
}

static bool read_value(struct reader *reader, int depth, struct member *json);

/* Fails if the object already has another value under that name, and the parser forbids it. */
static bool add_member(const struct reader *reader, struct members *members, struct member child)
{
    struct member *slot = members_slot(members, child.name);
    bool is_repeated = slot->nested || slot->value.type != VALUE_MISSING;
    if (is_repeated && reader->parser == JSON_EXACT &&
        !text_equal(json_tree_text(reader->arena, slot), json_tree_text(reader->arena, &child)))
        return false;
    *slot = child;
    return true;
}

static bool read_container(struct reader *reader, int depth, enum json_shape shape,
                           struct member *json)
{
    reader->is_too_deep = depth >= reader->max_depth;
    if (reader->is_too_deep) return false;
    char closer = shape == SHAPE_ARRAY ? ']' : '}';
    struct members members = members_in(reader->arena);
    while (!take_mark(reader, closer)) {
        if (members.list.count > 0 && !take_mark(reader, ',')) return false;
        struct member child = {0};
        if (shape == SHAPE_OBJECT &&
            !(take_mark(reader, '"') && read_string(reader, &child.name) && take_mark(reader, ':')))
            return false;
        if (!read_value(reader, depth + 1, &child)) return false;
        if (shape == SHAPE_ARRAY)
            vector_push(&members.list, child);
        else if (!add_member(reader, &members, child))
            return false;
    }
    members_finish(&members);
    struct json_node node = {shape, members.list.items, members.list.count};
    json->nested = arena_copy(reader->arena, &node, sizeof node);
    return true;
}

static bool read_value(struct reader *reader, int depth, struct member *json)
{
    static const struct json_node boolean = {.shape = SHAPE_BOOLEAN};
    if (take_mark(reader, '"')) {
        json->value.type = VALUE_TEXT;
        return read_string(reader, &json->value.bytes);
    }
    if (take(reader, '[')) return read_container(reader, depth, SHAPE_ARRAY, json);
    if (take(reader, '{')) return read_container(reader, depth, SHAPE_OBJECT, json);
    bool truth = take_word(reader, TEXT("true"));
    if (truth || take_word(reader, TEXT("false"))) {
        json->value = value_bool(truth);
        json->nested = &boolean;
        return true;
    }
    json->value = value_null();
    return take_word(reader, TEXT("null")) || read_number(reader, &json->value);
}

static bool read_whole(struct reader *reader, struct member *root)
{
    *root = (struct member){0};
    if (!read_value(reader, 0, root)) return false;
    skip_blanks(reader);
    return reader->at == reader->text.size;
}

bool json_tree_read(struct arena *arena, struct text text, int max_depth, struct member *root,
                    size_t *stop)
{
    struct reader reader = {
        .arena = arena, .text = text, .max_depth = max_depth, .parser = JSON_CLIENT};
    bool is_json = read_whole(&reader, root);
    *stop = reader.at;
    return is_json;
}

enum json_parsing json_tree_parse(struct arena *arena, struct text text, enum json_parser parser,
                                  struct member *root)
{
    struct reader reader = {
        .arena = arena, .text = text, .max_depth = JSON_MAX_DEPTH, .parser = parser};
    if (read_whole(&reader, root)) return JSON_PARSED;
    return reader.is_too_deep ? JSON_TOO_DEEP : JSON_MALFORMED;
}

const struct member *json_tree_child(const struct member *json, struct text name)
{
    const struct json_node *node = json->nested;
    if (!node) return NULL;
    if (node->shape == SHAPE_ARRAY) {
        int64_t index = array_index(name);
        return index >= 0 && (size_t)index < node->count ? &node->children[index] : NULL;
    }
    for (size_t i = 0; i < node->count; i++)
        if (text_equal(node->children[i].name, name)) return &node->children[i];
    return NULL;
}

static void write_json(struct buffer *out, const struct member *json)
{
    const struct json_node *node = json->nested;
    if (!node) {
        value_write_json(out, json->value);
    } else if (node->shape == SHAPE_BOOLEAN) {
        buffer_string(out, json->value.integer ? "true" : "false");
    } else {
        buffer_byte(out, node->shape == SHAPE_ARRAY ? '[' : '{');
        for (size_t i = 0; i < node->count; i++) {
            if (i > 0) buffer_byte(out, ',');
            if (node->shape == SHAPE_OBJECT) {
                value_write_json(out, value_text(node->children[i].name));
                buffer_byte(out, ':');
            }
            write_json(out, &node->children[i]);
        }
        buffer_byte(out, node->shape == SHAPE_ARRAY ? ']' : '}');
    }
}

struct text json_tree_text(struct arena *arena, const struct member *json)
{
    struct buffer out = {.arena = arena};
    write_json(&out, json);
    return buffer_text(&out);
}

struct value json_tree_value(struct arena *arena, const struct member *json)
{
    if (!json->nested || json->nested->shape == SHAPE_BOOLEAN) return json->value;
    return value_text(json_tree_text(arena, json));
}
