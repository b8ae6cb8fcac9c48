/* Gives each column one type, as a database does. A CSV file has only text, so its columns take the
 * type that all their cells fit: one 007 among the numbers makes the whole column text. */
#include <math.h>

#include "core/base/json.h"
#include "sim/data/tables/reading.h"
#include "sim/results/value.h"

const char *const column_type_names[COLUMN_TYPE_TOTAL] = {
    "null", "mixed", "text", "integer", "real", "boolean", "blob", "array", "timestamp"};

enum look {
    LOOKS_TEXT = 1,
    LOOKS_INTEGER = 1 << 1,
    LOOKS_REAL = 1 << 2,
    LOOKS_COMMA_REAL = 1 << 3, /* 1,5 */
    LOOKS_DIGITS = 1 << 4,     /* As a number it would lose something: 007, or 20 digits. */
    LOOKS_BOOLEAN = 1 << 5,
    LOOKS_BLOB = 1 << 6,
    LOOKS_ARRAY = 1 << 7,
    LOOKS_BRACES = 1 << 8, /* {} is an empty array, and also an empty JSON object. */
    LOOKS_TIMESTAMP = 1 << 9,
    LOOKS_NULL_WORD = 1 << 10,
    LOOKS_EMPTY = 1 << 11,
    LOOKS_LOCAL = 1 << 12, /* As a spreadsheet shows a date or a number: 1/2/2026, 1,234.50. */
    LOOKS_ESCAPED = 1 << 13,
};

static bool is_made_of(struct text text, const char *bytes)
{
    REQUIRE(text.data);
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(bytes, text.data[i])) return false;
    return text.size > 0;
}

static bool parse_boolean(struct text word, int64_t *truth)
{
    *truth = text_is(word, "t") || text_equal_in_any_case(word, TEXT("true"));
    return *truth || text_is(word, "f") || text_equal_in_any_case(word, TEXT("false"));
}

static struct text with_decimal_point(struct text word, struct arena *arena)
{
    word = text_copy(arena, word);
    char *comma = strchr(word.data, ',');
    if (comma) *comma = '.';
    return word;
}

static bool parse_real(struct text word, struct arena *arena, struct bson_item *value)
{
    bool is_real;
    struct error ignored;
    if (!word_is_number(word, &is_real)) return false;
    if (!is_real) word = text_format(arena, "%.*s.0", TEXT_ARGS(word));
    return value_parse(word, arena, value, &ignored) == STATUS_OK;
}

/* A real has 17 digits at most, and an exponent has its sign: 12e3 is likelier a code. */
static bool is_printed_real(struct text word)
{
    size_t digits = 0, at = 0;
    for (; at < word.size && (word.data[at] | 0x20) != 'e'; at++)
        digits += word.data[at] > '0' || (digits && word.data[at] == '0');
    return digits <= 17 &&
           (at == word.size || memchr(word.data, '.', at) || strchr("+-", word.data[at + 1]));
}

static enum look look_of_number(struct text word, struct arena *scratch)
{
    bool is_real;
    int64_t integer;
    struct bson_item real;
    if (word_is_number(word, &is_real)) {
        if (!is_real) return text_to_i64(word, &integer) ? LOOKS_INTEGER : LOOKS_DIGITS;
        bool has_exponent = !is_made_of(word, "0123456789.-");
        bool fits = is_printed_real(word) && (!has_exponent || parse_real(word, scratch, &real));
        return fits ? LOOKS_REAL : LOOKS_DIGITS;
    }
    if (is_made_of(word, "0123456789")) return LOOKS_DIGITS;
    if (!is_made_of(word, "0123456789.,/-+:' Ee%")) return LOOKS_TEXT;
    if (memchr(word.data, ',', word.size) &&
        look_of_number(with_decimal_point(word, scratch), scratch) == LOOKS_REAL)
        return LOOKS_COMMA_REAL;
    return is_made_of(word, "0123456789-+: Ee") ? LOOKS_TEXT : LOOKS_LOCAL;
}

static bool is_bytea(struct text word)
{
    return text_starts_with(word, TEXT("\\x")) && word.size % 2 == 0 &&
           (word.size == 2 || is_made_of(text_slice(word, 2, word.size), "0123456789abcdef"));
}

static enum look look_of_word(struct text word, struct arena *scratch)
{
    int64_t truth;
    struct text iso;
    if (!word.size) return LOOKS_EMPTY;
    if (text_is(word, "NULL") || text_is(word, "null") || text_is(word, "\\N"))
        return LOOKS_NULL_WORD;
    if (parse_boolean(word, &truth)) return LOOKS_BOOLEAN;
    if (is_bytea(word)) return LOOKS_BLOB;
    if (postgres_timestamp(word, scratch, &iso))
        return word.data[10] == 'T' && text_ends_with(word, TEXT("Z")) ? LOOKS_TEXT
                                                                       : LOOKS_TIMESTAMP;
    /* look_of_number() calls itself for each comma. */
    bool may_be_number = word.size < 400 && is_made_of(text_slice(word, 0, 1), "0123456789-");
    return may_be_number ? look_of_number(word, scratch) : LOOKS_TEXT;
}

void column_survey(struct column *column, const struct table *table, struct arena *scratch)
{
    struct bson_item cell = column->cell;
    if (!item_has_value(cell)) return;
    if (table->format != FORMAT_CSV) {
        column->looks |= cell.type == ITEM_BOOL                                    ? LOOKS_BOOLEAN
                         : item_is_integer(cell)                                   ? LOOKS_INTEGER
                         : cell.type == ITEM_DOUBLE                                ? LOOKS_REAL
                         : cell.type == ITEM_BINARY && cell.subtype != BINARY_UUID ? LOOKS_BLOB
                                                                                   : LOOKS_TEXT;
        return;
    }
    token_list tokens;
    if (!postgres_array_split(cell.bytes, scratch, &tokens)) {
        enum look look = look_of_word(text_without_blanks(cell.bytes), scratch);
        bool may_be_escaped = look == LOOKS_TEXT && table->separator == '\t' &&
                              memchr(cell.bytes.data, '\\', cell.bytes.size);
        column->looks |= may_be_escaped ? LOOKS_ESCAPED : look;
        return;
    }
    column->looks |= tokens.count > 2 ? LOOKS_ARRAY : LOOKS_BRACES;
    vector_each (token, &tokens)
        if (token->type == ITEM_STRING)
            column->element_looks |= look_of_word(token->bytes, scratch);
}

bool column_holds_total(const struct column *column)
{
    struct text word = text_without_blanks(column->cell.bytes);
    if (text_ends_with(word, TEXT(":"))) word.size--;
    return column->is_key && column->looks == LOOKS_INTEGER &&
           (text_equal_in_any_case(word, TEXT("total")) ||
            text_equal_in_any_case(word, TEXT("sum")) ||
            text_equal_in_any_case(word, TEXT("grand total")));
}

static enum column_type type_that_fits(unsigned looks)
{
    if (!looks) return COLUMN_NULL;
    if (looks == LOOKS_INTEGER) return COLUMN_INTEGER;
    if ((looks | LOOKS_INTEGER) == (LOOKS_INTEGER | LOOKS_REAL)) return COLUMN_REAL;
    if (looks == LOOKS_BOOLEAN) return COLUMN_BOOLEAN;
    if (looks == LOOKS_BLOB) return COLUMN_BLOB;
    if ((looks | LOOKS_BRACES) == (LOOKS_BRACES | LOOKS_ARRAY) && looks & LOOKS_ARRAY)
        return COLUMN_ARRAY;
    return COLUMN_TEXT;
}

/* A file that spells null as a word has no use for empty cells. */
static bool words_are_null(const struct column *column, const struct table *table)
{
    return column->type != COLUMN_TEXT || !table->has_bare_empty;
}

static const char *doubt_of_csv(const struct column *column, const struct table *table)
{
    unsigned looks = column->looks & ~(unsigned)(LOOKS_NULL_WORD | LOOKS_EMPTY);
    if (column->type == COLUMN_REAL) {
        if (looks & LOOKS_COMMA_REAL) return "is real, with its comma as the decimal point";
        if (table->separator == ';') return "is real, but its point may separate thousands";
        return "is real, but the service would get a Postgres numeric as text";
    }
    if (column->type == COLUMN_ARRAY) return "is read as a Postgres array, and becomes JSON";
    if (column->type != COLUMN_TEXT) return NULL;
    if (looks == LOOKS_BRACES) return "is text, but {} may be an empty array";
    if (looks == LOOKS_TIMESTAMP) return "is text, but the service would respell a timestamp";
    if (looks & LOOKS_ESCAPED) return "keeps its backslashes, which \\copy adds unless told CSV";
    if (looks & (LOOKS_LOCAL | LOOKS_COMMA_REAL) && !(looks & LOOKS_TEXT))
        return "is text as written, but may be dates or numbers in a spreadsheet's format";
    if (looks & LOOKS_DIGITS && !(looks & LOOKS_TEXT))
        return "is text, as numbers would lose leading zeros or digits";
    if (looks & (LOOKS_INTEGER | LOOKS_REAL | LOOKS_BOOLEAN))
        return "is text, though some of its values look like numbers or booleans";
    if (!(column->looks & LOOKS_NULL_WORD)) return NULL;
    return words_are_null(column, table) ? "is text, with NULL read as null"
                                         : "is text, with NULL kept as a word";
}

void column_choose_type(struct column *column, const struct table *table)
{
    if (column->is_given) return;
    unsigned looks = column->looks & ~(unsigned)(LOOKS_NULL_WORD | LOOKS_EMPTY);
    /* A spreadsheet separates cells with semicolons where the comma is the decimal point. */
    if (table->separator == ';' && (looks | LOOKS_INTEGER) == (LOOKS_INTEGER | LOOKS_COMMA_REAL) &&
        looks & LOOKS_COMMA_REAL)
        looks = LOOKS_REAL;
    column->type = type_that_fits(looks);
    if (table->format == FORMAT_CSV) {
        if (!looks && column->looks & LOOKS_EMPTY) column->type = COLUMN_TEXT;
        /* No key is a real, so 1.1 and 1.10 are two keys. */
        if (column->is_key && column->type != COLUMN_INTEGER && looks) column->type = COLUMN_TEXT;
        column->doubt = doubt_of_csv(column, table);
        return;
    }
    bool has_several = (looks & (looks - 1)) != 0;
    if (has_several && column->type == COLUMN_TEXT) column->doubt = "has values of several types";
    if (has_several && (column->doubt || table->is_mongodb)) column->type = COLUMN_MIXED;
}

static bool parse_as(enum column_type type, struct text word, struct arena *arena,
                     struct bson_item *value)
{
    *value = item_i64(0);
    switch (type) {
    case COLUMN_INTEGER:
        /* pandas writes 7.0 for 7 in a column that has nulls. */
        if (text_ends_with(word, TEXT(".0"))) word.size -= 2;
        return text_to_i64(word, &value->integer);
    case COLUMN_REAL: return parse_real(word, arena, value);
    case COLUMN_BOOLEAN:
        if (parse_boolean(word, &value->integer)) return true;
        value->integer = text_is(word, "1");
        return value->integer || text_is(word, "0");
    case COLUMN_TIMESTAMP:
        value->type = ITEM_STRING;
        return postgres_timestamp(word, arena, &value->bytes);
    case COLUMN_BLOB: {
        if (!is_bytea(word)) return false;
        size_t size = word.size / 2 - 1;
        uint8_t *bytes = arena_alloc(arena, size + 1);
        *value = item_binary(((struct text){(const char *)bytes, size}));
        return text_from_hex(text_slice(word, 2, word.size), bytes, size);
    }
    default: *value = item_string(word); return true;
    }
}

static bool array_as_json(const struct column *column, struct text text, struct arena *arena,
                          struct bson_item *value)
{
    token_list tokens;
    *value = item_string(text);
    if (!postgres_array_split(text, arena, &tokens)) return text_starts_with(text, TEXT("["));
    enum column_type type = type_that_fits(column->element_looks);
    struct buffer json = {.arena = arena};
    vector_each (token, &tokens) {
        struct bson_item element = *token;
        if (token->type != ITEM_MAX_KEY) json_element(&json);
        if (token->type == ITEM_STRING && !parse_as(type, token->bytes, arena, &element))
            element = *token;
        if (token->type == ITEM_MIN_KEY || token->type == ITEM_MAX_KEY)
            buffer_byte(&json, token->type == ITEM_MIN_KEY ? '[' : ']');
        else
            item_write_json(&json, element);
    }
    *value = item_string(buffer_text(&json));
    return true;
}

/* Postgres writes null as nothing and empty text as "". A program that quotes every cell, the
 * header's too, writes null as "". */
static bool is_null_in_csv(const struct column *column, const struct table *table, struct text cell)
{
    bool is_text = column->type == COLUMN_TEXT;
    struct text word = is_text ? cell : text_without_blanks(cell);
    if (!word.size) return !is_text || (table->quotes_header && !table->has_bare_empty);
    if (text_is(word, "\\N")) return true;
    return (text_is(word, "NULL") || text_is(word, "null")) && words_are_null(column, table);
}

bool column_value(const struct column *column, const struct table *table, struct arena *arena,
                  struct bson_item *value)
{
    *value = column->cell;
    if (table->format == FORMAT_JSON && !json_cell(table, arena, value)) return false;
    if (!item_has_value(*value) ||
        (table->format == FORMAT_CSV && is_null_in_csv(column, table, value->bytes))) {
        *value = item_null();
        return true;
    }
    if (table->format != FORMAT_CSV && !column->is_given) {
        /* JSON and SQLite write a real without a fraction as an integer. */
        if (column->type == COLUMN_REAL && value->type == ITEM_INT64 && !table->is_mongodb)
            *value = item_real((double)value->integer);
        return true;
    }
    if (value->type == ITEM_BINARY) return column->type == COLUMN_BLOB;

    struct text word = value->bytes;
    if (value->type != ITEM_STRING) {
        struct buffer digits = {.arena = arena};
        if (value->type == ITEM_DOUBLE && !isfinite(value->real)) return false;
        if (value->type == ITEM_DOUBLE)
            json_number(&digits, value->real);
        else
            buffer_i64(&digits, value->integer);
        word = buffer_text(&digits);
    }
    if (column->type == COLUMN_ARRAY) return array_as_json(column, word, arena, value);
    if (column->type != COLUMN_TEXT) word = text_without_blanks(word);
    if (column->type == COLUMN_REAL && table->separator != ',')
        word = with_decimal_point(word, arena);
    return parse_as(column->type, word, arena, value);
}
