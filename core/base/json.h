/* Writes JSON as JavaScript does, since the bytes go into checksums. */
#ifndef CORE_BASE_JSON_H
#define CORE_BASE_JSON_H

#include "core/base/buffer.h"

/* The offset of the next quote, backslash or control character, or else the size. */
size_t json_skip_plain(struct text text, size_t at);
/* Quoted. Escapes only the quote, the backslash and control characters. */
void json_quote(struct buffer *out, struct text text);
/* The shortest digits that read back the same: 5, 0.1, 1e+21, 1e-7. Not finite gives null. */
void json_number(struct buffer *out, double number);
/* The same, with ".0" after what would read as an integer. */
void json_fraction(struct buffer *out, double number);

/* These add a comma unless the buffer is empty or ends in one of `[{:` or a newline. */
void json_element(struct buffer *out);
void json_key(struct buffer *out, const char *name);
void json_field_string(struct buffer *out, const char *name, struct text text); /* Or null. */
void json_field_i64(struct buffer *out, const char *name, int64_t number);
void json_field_bool(struct buffer *out, const char *name, bool truth);

#endif
