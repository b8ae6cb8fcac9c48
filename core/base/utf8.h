/* UTF-8, and the UTF-16 lengths that the service, being JavaScript, measures text in. */
#ifndef CORE_BASE_UTF8_H
#define CORE_BASE_UTF8_H

#include "core/base/buffer.h"

/* Decodes the character at `*offset` and moves past it. Gives -1, and moves one byte, if the
 * bytes there are not UTF-8. */
int32_t utf8_next(struct text text, size_t *offset);
/* The offset of the first malformed byte, or the size if there is none. */
size_t utf8_valid_prefix(struct text text);
void utf8_append(struct buffer *out, uint32_t code_point);
size_t utf16_length(struct text text);

#endif
