#include <errno.h>
#include <jansson.h>

#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "sim/results/value.h"

bool character_is_blank(int32_t character)
{
    if (character < 0xa0) return character == ' ' || character == '\t' || character == '\f';
    return character == 0xa0 || (character >= 0x2000 && character <= 0x200b) ||
           character == 0x202f || character == 0x3000 || character == 0xfeff;
}

static bool skip_byte(struct text word, size_t *at, char one, char other)
{
    bool found = *at < word.size && (word.data[*at] == one || word.data[*at] == other);
    *at += found;
    return found;
}

static bool skip_digits(struct text word, size_t *at)
{
    size_t start = *at;
    while (*at < word.size && word.data[*at] >= '0' && word.data[*at] <= '9') ++*at;
    return *at > start;
}

bool word_is_number(struct text word, bool *is_real)
{
    if (word.size && word.data[0] > '9') return false; /* As most words are. */
    size_t at = 0;
    skip_byte(word, &at, '-', '-');
    if (!skip_byte(word, &at, '0', '0') && !skip_digits(word, &at)) return false;
    *is_real = at < word.size;
    if (skip_byte(word, &at, '.', '.') && !skip_digits(word, &at)) return false;
    if (skip_byte(word, &at, 'e', 'E')) {
        skip_byte(word, &at, '+', '-');
        if (!skip_digits(word, &at)) return false;
    }
    return at == word.size;
}

static inline bool has_curly_quote(struct text word)
{
    if (word.size == 0 || (uint8_t)word.data[0] < 0x80) return false;
    return text_starts_with(word, TEXT("\u201c")) || text_starts_with(word, TEXT("\u201d")) ||
           text_starts_with(word, TEXT("\u201e"));
}

bool word_is_plain(struct text word)
{
    bool is_real;
    if (!word.size || opens_json(word.data[0]) || word_is_number(word, &is_real)) return false;
    if (text_is(word, "null") || text_is(word, "true") || text_is(word, "false")) return false;
    return !text_starts_with(word, TEXT("hex:")) && !text_starts_with(word, TEXT("uuid:")) &&
           !text_starts_with(word, TEXT("oid:")) && !text_starts_with(word, TEXT("int32:")) &&
           !has_curly_quote(word);
}

static bool from_json(json_t *json, int depth, struct arena *arena, struct bson_item *value);

static bool from_container(json_t *json, int depth, struct arena *arena, struct bson_item *value)
{
    if (depth >= VALUE_MAX_DEPTH) return false;
    struct buffer doc = {.arena = arena};
    size_t start = doc_begin(&doc);
    struct bson_item member;
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!from_json(json_array_get(json, i), depth + 1, arena, &member)) return false;
        doc_put_element(&doc, i, member);
    }
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        if (!from_json(json_object_iter_value(at), depth + 1, arena, &member)) return false;
        doc_put(&doc, json_object_iter_key(at), member);
    }
    struct text bytes = doc_end(&doc, start);
    *value = json_is_array(json) ? item_array(bytes) : item_document(bytes);
    return true;
}

/* False if it nests too deeply. */
static bool from_json(json_t *json, int depth, struct arena *arena, struct bson_item *value)
{
    if (json_is_object(json) || json_is_array(json))
        return from_container(json, depth, arena, value);
    if (json_is_string(json)) {
        struct text string = {json_string_value(json), json_string_length(json)};
        *value = item_string(text_copy(arena, string));
    } else if (json_is_integer(json)) {
        *value = item_i64(json_integer_value(json));
    } else if (json_is_real(json)) {
        *value = item_real(json_real_value(json));
    } else {
        *value = json_is_null(json) ? item_null() : item_bool(json_is_true(json));
    }
    return true;
}

static enum status parse_json(struct text word, struct arena *arena, struct bson_item *value,
                              struct error *error)
{
    json_error_t cause;
    errno = 0; /* Jansson reports most failed allocations as bad syntax. */
    json_t *json = json_loadb(word.data, word.size,
                              JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &cause);
    if (!json && errno == ENOMEM) memory_exhausted();
    if (!json) return error_set(error, STATUS_BAD_INPUT, "bad JSON: %s", cause.text);
    bool fits = from_json(json, 0, arena, value);
    json_decref(json);
    if (fits) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT, "JSON nests deeper than the limit of %d",
                     VALUE_MAX_DEPTH);
}

static enum status parse_string(struct text word, struct arena *arena, struct bson_item *value,
                                struct error *error)
{
    size_t end = json_skip_plain(word, 1);
    if (end + 1 != word.size || word.data[end] != '"') return parse_json(word, arena, value, error);
    *value = item_string(text_slice(word, 1, end));
    return STATUS_OK;
}

static enum status parse_repetition(struct text word, struct arena *arena, struct bson_item *value,
                                    struct error *error)
{
    size_t end = word.size;
    while (word.data[end - 1] != '"') end--;
    enum status status = parse_string(text_slice(word, 0, end), arena, value, error);
    if (status != STATUS_OK || end == word.size) return status;

    int64_t times;
    if (word.data[end] != '*' || !text_to_i64(text_slice(word, end + 1, word.size), &times) ||
        times < 0)
        return error_set(error, STATUS_BAD_INPUT,
                         "only a repetition such as *2000 may follow a string, not '%.*s'",
                         TEXT_ARGS(text_slice(word, end, word.size)));
    struct text piece = value->bytes;
    if (piece.size == 0) return STATUS_OK;
    if ((uint64_t)times > VALUE_MAX_BYTES / piece.size)
        return error_set(error, STATUS_BAD_INPUT, "a value may have at most %d bytes",
                         VALUE_MAX_BYTES);

    size_t size = piece.size * (size_t)times;
    char *bytes = arena_alloc(arena, size + 1);
    if (piece.size == 1)
        memset(bytes, piece.data[0], size);
    else
        for (size_t at = 0; at < size; at += piece.size) memcpy(bytes + at, piece.data, piece.size);
    value->bytes = (struct text){bytes, size};
    return STATUS_OK;
}

static ALWAYS_INLINE bool take_prefix(struct text *word, struct text prefix)
{
    if (!text_starts_with(*word, prefix)) return false;
    *word = text_slice(*word, prefix.size, word->size);
    return true;
}

static bool parse_hex(struct text hex, size_t size, struct arena *arena, struct text *bytes)
{
    uint8_t *decoded = arena_alloc(arena, size + 1);
    *bytes = (struct text){(const char *)decoded, size};
    return text_from_hex(hex, decoded, size);
}

enum status value_parse(struct text word, struct arena *arena, struct bson_item *value,
                        struct error *error)
{
    bool is_real;
    if (word.size && word.data[0] == '"') return parse_repetition(word, arena, value, error);
    if (word.size && opens_json(word.data[0])) return parse_json(word, arena, value, error);
    if (word_is_number(word, &is_real)) {
        if (is_real) return parse_json(word, arena, value, error);
        *value = item_i64(0);
        if (text_to_i64(word, &value->integer)) return STATUS_OK;
        return error_set(error, STATUS_BAD_INPUT,
                         "%.*s does not fit in 64 bits; quote it, or add .0 for a real",
                         TEXT_ARGS(word));
    }
    if (take_prefix(&word, TEXT("hex:"))) {
        *value = item_binary(word);
        if (parse_hex(word, word.size / 2, arena, &value->bytes)) return STATUS_OK;
        return error_set(error, STATUS_BAD_INPUT, "hex: takes pairs of hexadecimal digits");
    }
    if (has_curly_quote(word))
        return error_set(error, STATUS_BAD_INPUT, "this is a curly quote; strings take plain \"");

    if (text_is(word, "null"))
        *value = item_null();
    else if (text_is(word, "true") || text_is(word, "false"))
        *value = item_bool(text_is(word, "true"));
    else
        *value = item_string(word);
    return STATUS_OK;
}

/* With its dashes or without. */
static bool parse_uuid(struct text word, struct arena *arena, struct text *bytes)
{
    uint8_t uuid[UUID_BYTES];
    if (!uuid_parse(word, uuid)) return parse_hex(word, UUID_BYTES, arena, bytes);
    *bytes = (struct text){arena_copy(arena, uuid, sizeof uuid), sizeof uuid};
    return true;
}

enum status key_parse(struct text word, struct arena *arena, struct bson_item *key,
                      struct error *error)
{
    if (take_prefix(&word, TEXT("uuid:"))) {
        *key = (struct bson_item){.type = ITEM_BINARY, .subtype = BINARY_UUID};
        if (parse_uuid(word, arena, &key->bytes)) return STATUS_OK;
        return error_set(error, STATUS_BAD_INPUT, "uuid: takes 8-4-4-4-12 hexadecimal digits");
    }
    if (take_prefix(&word, TEXT("oid:"))) {
        *key = item_oid(word);
        if (parse_hex(word, OID_BYTES, arena, &key->bytes)) return STATUS_OK;
        return error_set(error, STATUS_BAD_INPUT, "oid: takes 24 hexadecimal digits");
    }
    if (take_prefix(&word, TEXT("int32:"))) {
        *key = item_i32(0);
        if (text_to_i64(word, &key->integer) && key->integer >= INT32_MIN &&
            key->integer <= INT32_MAX)
            return STATUS_OK;
        return error_set(error, STATUS_BAD_INPUT, "int32: takes an integer that fits in 32 bits");
    }
    enum status status = value_parse(word, arena, key, error);
    if (status != STATUS_OK || key->type == ITEM_STRING || key->type == ITEM_INT64) return status;
    return error_set(error, STATUS_BAD_INPUT,
                     "a key is a string, an integer, uuid:..., oid:... or int32:..., not %.*s; "
                     "quote it to make it a string",
                     TEXT_ARGS(word));
}
