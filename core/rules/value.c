#include "core/rules/value.h"

#include <math.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/utf8.h"

#define TWO_TO_THE_63 9223372036854775808.0

struct value value_of_item(struct bson_item item)
{
    switch (item.type) {
    case ITEM_MISSING: return (struct value){.type = VALUE_MISSING};
    case ITEM_STRING: return value_text(item.bytes);
    case ITEM_DOUBLE: return value_real(item.real);
    case ITEM_BINARY:
    case ITEM_OID: return value_blob(item.bytes);
    case ITEM_BOOL:
    case ITEM_DATE:
    case ITEM_INT32:
    case ITEM_INT64: return value_integer(item.integer);
    default: return value_null();
    }
}

/* BSON has no integer beyond 64 bits, so such a one is stored as the nearest real. */
struct bson_item value_to_item(struct value value)
{
    switch (value.type) {
    case VALUE_INTEGER: return item_i64(value.integer);
    case VALUE_BIG:
    case VALUE_REAL: return item_real(value_to_real(value).real);
    case VALUE_TEXT: return item_string(value.bytes);
    case VALUE_BLOB: return item_binary(value.bytes);
    default: return item_null();
    }
}

static bool is_digit_at(struct text text, size_t at)
{
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '9';
}

static bool is_one_of_at(struct text text, size_t at, const char *set)
{
    return at < text.size && text.data[at] && strchr(set, text.data[at]);
}

bool javascript_is_space(int32_t character)
{
    static const int32_t wide[] = {0xa0, 0x1680, 0x2028, 0x2029, 0x202f, 0x205f, 0x3000, 0xfeff};
    if (character < 0x80) return character == ' ' || (character >= '\t' && character <= '\r');
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (character == wide[i]) return true;
    return character >= 0x2000 && character <= 0x200a;
}

/* Gives the offset at which the digits of a leading number would start. */
static size_t skip_sign(struct text text, bool *negative)
{
    size_t at = 0;
    for (size_t next = 0; next < text.size && javascript_is_space(utf8_next(text, &next));)
        at = next;
    *negative = is_one_of_at(text, at, "-");
    return at + is_one_of_at(text, at, "+-");
}

static struct value leading_integer(struct arena *arena, struct text text)
{
    bool negative;
    size_t start = skip_sign(text, &negative);
    while (is_one_of_at(text, start, "0")) start++;
    struct text digits = text_slice(text, start, text_skip_digits(text, start));
    int64_t number = 0;
    if (digits.size == 0 || text_to_i64(digits, &number))
        return value_integer(negative ? -number : number);
    struct text spelled = text_format(arena, "%s%.*s", negative ? "-" : "", TEXT_ARGS(digits));
    if (text_to_i64(spelled, &number)) return value_integer(number);
    return (struct value){.type = VALUE_BIG, .bytes = spelled};
}

struct value value_parse_number(struct arena *arena, struct text text, size_t *length)
{
    bool negative;
    size_t start = skip_sign(text, &negative);
    size_t whole_end = text_skip_digits(text, start), end = whole_end;
    if (is_one_of_at(text, end, ".") && (end > start || is_digit_at(text, end + 1)))
        end = text_skip_digits(text, end + 1);
    if (end > start && is_one_of_at(text, end, "eE")) {
        size_t exponent = end + 1 + is_one_of_at(text, end + 1, "+-");
        if (is_digit_at(text, exponent)) end = text_skip_digits(text, exponent);
    }
    *length = end > start ? end : 0;
    if (end == whole_end) return leading_integer(arena, text);
    double size = strtod(text_copy(arena, text_slice(text, start, end)).data, NULL);
    return value_real(negative ? -size : size);
}

struct value value_to_numeric(struct arena *arena, struct value value)
{
    size_t length;
    if (value_is_null(value)) return value_null();
    return value.type >= VALUE_TEXT ? value_parse_number(arena, value.bytes, &length) : value;
}

struct value value_to_integer(struct arena *arena, struct value value)
{
    if (value.type >= VALUE_TEXT) return leading_integer(arena, value.bytes);
    if (value.type != VALUE_REAL) return value_is_null(value) ? value_null() : value;
    if (!isfinite(value.real)) return value_null();
    double whole = floor(value.real);
    if (fabs(whole) < TWO_TO_THE_63) return value_integer((int64_t)whole);
    return leading_integer(arena, text_format(arena, "%.0f", whole));
}

struct value value_to_real(struct value value)
{
    if (value_is_null(value)) return value_null();
    if (value.type == VALUE_REAL) return value;
    if (value.type == VALUE_INTEGER) return value_real((double)value.integer);
    REQUIRE(value.type == VALUE_BIG);
    return value_real(strtod(value.bytes.data, NULL));
}

struct value value_cast_to_real(struct arena *arena, struct value value)
{
    if (value.type < VALUE_TEXT) return value_to_real(value);
    bool negative;
    size_t start = skip_sign(value.bytes, &negative);
    if (text_starts_with(text_slice(value.bytes, start, value.bytes.size), TEXT("Infinity")))
        return value_real(negative ? -INFINITY : INFINITY);
    return value_to_real(value_to_numeric(arena, value));
}

/* How many of the bytes at the start could begin one character. At least one. */
static size_t broken_character_size(const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    if (lead < 0xe0 || lead > 0xf4 || size < 2) return 1;
    uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < least || bytes[1] > most) return 1;
    return size > 2 && (bytes[2] & 0xc0) == 0x80 ? 3 : 2;
}

/* As in JavaScript's TextDecoder, each broken character of a blob becomes one U+FFFD. */
static struct text decode_blob(struct arena *arena, struct text blob)
{
    if (utf8_valid_prefix(blob) == blob.size) return blob;
    struct buffer out = {.arena = arena};
    for (size_t at = 0; at < blob.size;) {
        size_t start = at;
        int32_t character = utf8_next(blob, &at);
        if (character < 0)
            at = start +
                 broken_character_size((const uint8_t *)blob.data + start, blob.size - start);
        utf8_append(&out, character < 0 ? 0xfffd : (uint32_t)character);
    }
    return buffer_text(&out);
}

static const char *non_finite_name(double real)
{
    return isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity";
}

struct text value_to_text(struct arena *arena, struct value value)
{
    if (value_is_null(value)) return (struct text){0};
    if (value.type >= VALUE_TEXT && value.bytes.size == 0) return TEXT("");
    if (value.type == VALUE_BLOB) return decode_blob(arena, value.bytes);
    if (value.type == VALUE_TEXT || value.type == VALUE_BIG) return value.bytes;
    struct buffer out = {.arena = arena};
    if (value.type == VALUE_INTEGER)
        buffer_i64(&out, value.integer);
    else if (isfinite(value.real))
        json_number(&out, value.real);
    else
        buffer_string(&out, non_finite_name(value.real));
    return buffer_text(&out);
}

/* Text is true if it starts with an integer other than 0, in decimal or after 0x in hexadecimal. */
static bool text_is_true(struct text text)
{
    bool negative;
    size_t at = skip_sign(text, &negative);
    bool is_hex = is_one_of_at(text, at, "0") && is_one_of_at(text, at + 1, "xX");
    if (is_hex) at += 2;
    while (is_one_of_at(text, at, "0")) at++;
    return is_digit_at(text, at) || (is_hex && is_one_of_at(text, at, "abcdefABCDEF"));
}

bool value_is_true(struct value value)
{
    switch (value.type) {
    case VALUE_INTEGER: return value.integer != 0;
    case VALUE_BIG: return true;
    case VALUE_REAL: return value.real < 0 || value.real > 0;
    case VALUE_TEXT: return text_is_true(value.bytes);
    default: return false;
    }
}

static int compare_reals(double a, double b) { return (a > b) - (a < b); }

static int compare_bigs(struct text a, struct text b)
{
    bool a_negative = a.data[0] == '-', b_negative = b.data[0] == '-';
    if (a_negative != b_negative) return a_negative ? -1 : 1;
    int order = compare_i64((int64_t)a.size, (int64_t)b.size);
    if (order == 0) order = text_compare(a, b);
    return a_negative ? -order : order;
}

static int compare_numbers(struct value a, struct value b)
{
    if ((a.type == VALUE_REAL && isnan(a.real)) || (b.type == VALUE_REAL && isnan(b.real)))
        return -1;
    if (a.type > b.type) return -compare_numbers(b, a);
    if (b.type == VALUE_INTEGER) return compare_i64(a.integer, b.integer);
    if (b.type == VALUE_BIG && a.type == VALUE_BIG) return compare_bigs(a.bytes, b.bytes);
    if (b.type == VALUE_BIG) return b.bytes.data[0] == '-' ? 1 : -1;

    int order = compare_reals(value_to_real(a).real, b.real);
    if (order != 0 || a.type == VALUE_REAL) return order;
    if (!isfinite(b.real)) return b.real > 0 ? -1 : 1;
    /* The integer may have been rounded to meet the real, which is then whole. */
    struct arena scratch = {0};
    order = compare_numbers(a, value_to_integer(&scratch, b));
    arena_free(&scratch);
    return order;
}

/* UTF-16 puts the four-byte characters before those whose UTF-8 starts with EE or EF. */
static int utf16_rank(char byte)
{
    uint8_t rank = (uint8_t)byte;
    return rank == 0xee || rank == 0xef ? rank + 0x10 : rank;
}

int utf16_compare(struct text a, struct text b)
{
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (a.data[i] != b.data[i]) return utf16_rank(a.data[i]) - utf16_rank(b.data[i]);
    return compare_i64((int64_t)a.size, (int64_t)b.size);
}

static enum value_type storage_class(struct value value)
{
    if (value_is_null(value)) return VALUE_NULL;
    return value.type < VALUE_TEXT ? VALUE_REAL : value.type;
}

int value_compare(struct value a, struct value b)
{
    if (storage_class(a) != storage_class(b)) return storage_class(a) < storage_class(b) ? -1 : 1;
    switch (storage_class(a)) {
    case VALUE_REAL: return compare_numbers(a, b);
    case VALUE_TEXT: return utf16_compare(a.bytes, b.bytes);
    case VALUE_BLOB: return text_compare(a.bytes, b.bytes);
    default: return 0;
    }
}

enum { HALF_BYTES = 3 };

/* The offset of the next half of a UTF-16 pair, or the size. */
static size_t find_half(struct text text, size_t at)
{
    while (at + HALF_BYTES <= text.size) {
        const char *lead = memchr(text.data + at, 0xed, text.size - at - (HALF_BYTES - 1));
        if (!lead) break;
        at = (size_t)(lead - text.data);
        if ((uint8_t)lead[1] >= 0xa0) return at;
        at++;
    }
    return text.size;
}

struct value value_well_formed(struct arena *arena, struct value value)
{
    if (value.type != VALUE_TEXT) return value;
    size_t at = find_half(value.bytes, 0);
    if (at == value.bytes.size) return value;
    static const char replacement[HALF_BYTES] = {'\xef', '\xbf', '\xbd'};
    char *copy = arena_copy(arena, value.bytes.data, value.bytes.size);
    for (; at < value.bytes.size; at = find_half(value.bytes, at + HALF_BYTES))
        memcpy(copy + at, replacement, HALF_BYTES);
    value.bytes.data = copy;
    return value;
}

static void write_text(struct buffer *out, struct text text)
{
    size_t half = find_half(text, 0);
    json_quote(out, text_slice(text, 0, half));
    while (half < text.size) {
        const uint8_t *bytes = (const uint8_t *)text.data + half;
        out->size--;
        buffer_format(out, "\\ud%03x", (bytes[1] & 0x3fu) << 6 | (bytes[2] & 0x3fu));

        /* The next piece opens with a quote, which lands on the escape's last digit. */
        size_t start = half + HALF_BYTES, last_at = --out->size;
        char last = out->data[last_at];
        half = find_half(text, start);
        json_quote(out, text_slice(text, start, half));
        out->data[last_at] = last;
    }
}

void value_write_json(struct buffer *out, struct value value)
{
    switch (value.type) {
    case VALUE_INTEGER: buffer_i64(out, value.integer); break;
    case VALUE_BIG: buffer_append(out, value.bytes); break;
    case VALUE_REAL:
        if (isfinite(value.real))
            json_fraction(out, value.real);
        else
            buffer_string(out, non_finite_name(value.real));
        break;
    case VALUE_TEXT: write_text(out, value.bytes); break;
    default: buffer_string(out, "null");
    }
}

void value_write_key_part(struct buffer *out, struct value value)
{
    if (value.type == VALUE_REAL)
        json_number(out, value.real);
    else
        value_write_json(out, value);
}

void value_write_key(struct buffer *out, const struct value *values, size_t count)
{
    buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0) buffer_byte(out, ',');
        value_write_key_part(out, values[i]);
    }
    buffer_byte(out, ']');
}
