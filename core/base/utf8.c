#include "core/base/utf8.h"

#include <unistr.h>

#include "core/base/byte_range.h"

static size_t skip_ascii(struct text text) { return skip_range(text, 0, 0, 0x7f, ""); }

int32_t utf8_next(struct text text, size_t *offset)
{
    if (*offset < text.size && (uint8_t)text.data[*offset] < 0x80) return text.data[(*offset)++];
    ucs4_t character;
    int size = u8_mbtoucr(&character, (const uint8_t *)text.data + *offset, text.size - *offset);
    *offset += size > 0 ? (size_t)size : 1;
    return size > 0 ? (int32_t)character : -1;
}

size_t utf8_valid_prefix(struct text text)
{
    size_t ascii = skip_ascii(text);
    const uint8_t *bytes = (const uint8_t *)text.data;
    const uint8_t *bad = ascii < text.size ? u8_check(bytes + ascii, text.size - ascii) : NULL;
    return bad ? (size_t)(bad - bytes) : text.size;
}

/* libunistring refuses half a surrogate pair, which JavaScript's strings can hold. Such a half
 * keeps the three bytes that `bytes` begins with. */
void utf8_append(struct buffer *out, uint32_t code_point)
{
    uint8_t bytes[4] = {0xed, 0x80 | (code_point >> 6 & 0x3f), 0x80 | (code_point & 0x3f)};
    int size = u8_uctomb(bytes, code_point, sizeof bytes);
    buffer_append(out, (struct text){(const char *)bytes, size > 0 ? (size_t)size : 3});
}

size_t utf16_length(struct text text)
{
    size_t units = skip_ascii(text);
    for (size_t i = units; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        units += (size_t)((byte & 0xc0) != 0x80) + (byte >= 0xf0);
    }
    return units;
}
