/* The encodings that editors and shells save text in. */
#ifndef CORE_BASE_ENCODING_H
#define CORE_BASE_ENCODING_H

#include "core/base/buffer.h"

enum encoding { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

#define NEVER_UTF8 TEXT("\xff")
#define REPLACEMENT_CHARACTER TEXT("\xef\xbf\xbd")

/* UTF-16 shows by its byte order mark, or by beginning with two ASCII characters. */
enum encoding encoding_detect(struct text start);

/* Appends UTF-16 as UTF-8, with `stand_in` for each half of a pair that lacks its other half.
 * Gives the number of bytes used: a character that is cut off at the end is left. */
size_t utf16_decode(struct buffer *out, struct text bytes, enum encoding encoding,
                    struct text stand_in);
/* Appends well-formed UTF-8 as UTF-16. */
void utf16_encode(struct buffer *out, struct text text, enum encoding encoding);

#endif
