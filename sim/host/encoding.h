/* UTF-16, which PowerShell and Notepad write with a byte order mark. */
#ifndef SIM_HOST_ENCODING_H
#define SIM_HOST_ENCODING_H

#include "core/base/buffer.h"

/* iconv's name for the UTF-16 whose byte order mark begins the text, or null. */
const char *encoding_of_mark(struct text start);

/* Appends the converted bytes, up to the first character that is malformed or cut off. Gives the
 * number of bytes that are left. */
size_t encoding_convert(struct buffer *out, struct text bytes, const char *from, const char *to);

#endif
