#include "sim/host/encoding.h"

#include <errno.h>
#include <iconv.h>

#include "core/base/memory.h"

const char *encoding_of_mark(struct text start)
{
    if (text_starts_with(start, TEXT("\xff\xfe"))) return "UTF-16LE";
    return text_starts_with(start, TEXT("\xfe\xff")) ? "UTF-16BE" : NULL;
}

size_t encoding_convert(struct buffer *out, struct text bytes, const char *from, const char *to)
{
    size_t room = 2 * bytes.size; /* Enough in either direction. */
    buffer_reserve(out, room);
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1) {
        if (errno == ENOMEM) memory_exhausted();
        return bytes.size;
    }
    char *next = (char *)bytes.data, *end = out->data + out->size;
    iconv(converter, &next, &bytes.size, &end, &room);
    iconv_close(converter);
    out->size = (size_t)(end - out->data);
    return bytes.size;
}
