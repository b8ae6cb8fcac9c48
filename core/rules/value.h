/* The values of the config language: SQLite's five types, with JavaScript's conversions. */
#ifndef CORE_RULES_VALUE_H
#define CORE_RULES_VALUE_H

#include "core/base/doc.h"
#include "core/base/vector.h"

enum value_type {
    VALUE_MISSING, /* A column that the row lacks: null, but left out of row JSON. */
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_BIG, /* An integer beyond 64 bits, in `bytes` in decimal, with a NUL after. */
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BLOB,
};

struct value {
    enum value_type type;
    union {
        int64_t integer;
        double real;
    };
    struct text bytes;
};

typedef VECTOR(struct value) value_list;

#define value_null() ((struct value){.type = VALUE_NULL})
#define value_integer(number) ((struct value){.type = VALUE_INTEGER, .integer = (number)})
#define value_bool(truth) value_integer((truth) ? 1 : 0)
#define value_real(number) ((struct value){.type = VALUE_REAL, .real = (number)})
#define value_text(text) ((struct value){.type = VALUE_TEXT, .bytes = (text)})
#define value_blob(blob) ((struct value){.type = VALUE_BLOB, .bytes = (blob)})

static inline bool value_is_null(struct value value) { return value.type <= VALUE_NULL; }

/* A null or a blob names no bucket and finds no lookup entry. */
static inline bool value_is_key(struct value value)
{
    return !value_is_null(value) && value.type != VALUE_BLOB;
}

struct value value_of_item(struct bson_item item); /* Borrows the item's bytes. */
struct bson_item value_to_item(struct value value);

/* SQLite's order, with nothing converted: null, numbers, text, blobs. 5 equals 5.0. */
int value_compare(struct value a, struct value b);
bool value_is_true(struct value value);

struct text value_to_text(struct arena *arena, struct value value); /* No value for a null. */
struct value value_to_integer(struct arena *arena, struct value value);
struct value value_to_numeric(struct arena *arena, struct value value);
struct value value_to_real(struct value value); /* Of a number or null. */
/* CAST(value AS real), which unlike arithmetic also reads the text Infinity. */
struct value value_cast_to_real(struct arena *arena, struct value value);
/* The number that the text starts with, or 0; `*length` is how many bytes spell it. */
struct value value_parse_number(struct arena *arena, struct text text, size_t *length);

/* Text that was cut between the two UTF-16 units of a character holds the half in three bytes, as
 * if it were one. JSON escapes it; anywhere else it must first become U+FFFD, like this. */
struct value value_well_formed(struct arena *arena, struct value value);
bool javascript_is_space(int32_t character);
/* The order in which JavaScript sorts strings. */
int utf16_compare(struct text a, struct text b);

/* As in a row's data: 5.0 stays 5.0. A blob is written as null. */
void value_write_json(struct buffer *out, struct value value);
/* As in a bucket's name: a JSON array in which 5.0 is 5. */
void value_write_key(struct buffer *out, const struct value *values, size_t count);
void value_write_key_part(struct buffer *out, struct value value);

#endif
