/* Values as scenario files spell them, and as JSON. */
#ifndef SIM_RESULTS_VALUE_H
#define SIM_RESULTS_VALUE_H

#include "core/base/doc.h"
#include "core/base/knobs.h"

enum { VALUE_MAX_BYTES = 64 << 20, VALUE_MAX_DEPTH = 64 };

/* Whether a character separates words: a space, a tab, or a Unicode blank from pasted text. */
bool character_is_blank(int32_t character);
/* Whether a value that starts with this byte is JSON, and so may contain blanks. */
static inline bool opens_json(char first) { return first == '"' || first == '{' || first == '['; }
/* Whether the word is a JSON number, and if so whether it has a fraction or an exponent. */
bool word_is_number(struct text word, bool *is_real);

/* A JSON literal, "x"*2000, hex:00ff or a bare word. Objects and arrays become BSON. The result
 * lies in `arena` or points into `word`. */
enum status value_parse(struct text word, struct arena *arena, struct bson_item *value,
                        struct error *error);
/* A string, an int64, uuid:..., oid:... or int32:... */
enum status key_parse(struct text word, struct arena *arena, struct bson_item *key,
                      struct error *error);

/* Whether value_parse() and key_parse() both read this bare word as a string. */
bool word_is_plain(struct text word);

/* The word that value_parse(), or key_parse(), reads as this value. It holds no control
 * character. A string is left bare where it can be. */
void value_write(struct buffer *out, struct bson_item value);
void key_write(struct buffer *out, struct bson_item key);
void value_write_quoted(struct buffer *out, struct text string);
void setting_write(struct buffer *out, struct setting setting); /* KNOB=VALUE */

/* Compact. A blob becomes the string "hex:00ff", and a byte that is not UTF-8 becomes U+FFFD. */
void item_write_json(struct buffer *out, struct bson_item value);

void json_field_item(struct buffer *out, const char *name, struct bson_item value);

static inline struct bson_item integer_if(bool present, int64_t number)
{
    return present ? item_i64(number) : item_null();
}

/* What a source column holds for this value: 1 or 0 for a bool, and JSON text for an object or an
 * array. */
struct bson_item value_as_column(struct arena *arena, struct bson_item value);

#endif
