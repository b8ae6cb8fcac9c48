#include "core/base/encoding.h"

#include "core/base/utf8.h"

enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, FIRST_PAIRED = 0x10000 };

enum encoding encoding_detect(struct text start)
{
    if (text_starts_with(start, TEXT("\xff\xfe"))) return ENCODING_UTF16_LE;
    if (text_starts_with(start, TEXT("\xfe\xff"))) return ENCODING_UTF16_BE;
    if (start.size < 4) return ENCODING_UTF8;
    const char *byte = start.data;
    if (byte[0] && !byte[1] && byte[2] && !byte[3]) return ENCODING_UTF16_LE;
    if (!byte[0] && byte[1] && !byte[2] && byte[3]) return ENCODING_UTF16_BE;
    return ENCODING_UTF8;
}

static bool is_half(uint32_t unit, uint32_t half) { return (unit & 0xfc00) == half; }

static uint32_t load_unit(const char *at, enum encoding encoding)
{
    uint32_t first = (uint8_t)at[0], second = (uint8_t)at[1];
    return encoding == ENCODING_UTF16_LE ? first | second << 8 : first << 8 | second;
}

size_t utf16_decode(struct buffer *out, struct text bytes, enum encoding encoding,
                    struct text stand_in)
{
    size_t at = 0;
    for (; at + 2 <= bytes.size; at += 2) {
        uint32_t unit = load_unit(bytes.data + at, encoding);
        if (is_half(unit, HIGH_HALF)) {
            if (at + 4 > bytes.size) break;
            uint32_t next = load_unit(bytes.data + at + 2, encoding);
            if (is_half(next, LOW_HALF)) {
                utf8_append(out, FIRST_PAIRED + ((unit - HIGH_HALF) << 10) + (next - LOW_HALF));
                at += 2;
                continue;
            }
        }
        if (is_half(unit, HIGH_HALF) || is_half(unit, LOW_HALF))
            buffer_append(out, stand_in);
        else
            utf8_append(out, unit);
    }
    return at;
}

static void append_unit(struct buffer *out, uint32_t unit, enum encoding encoding)
{
    buffer_byte(out, (char)(encoding == ENCODING_UTF16_LE ? unit : unit >> 8));
    buffer_byte(out, (char)(encoding == ENCODING_UTF16_LE ? unit >> 8 : unit));
}

void utf16_encode(struct buffer *out, struct text text, enum encoding encoding)
{
    for (size_t at = 0; at < text.size;) {
        uint32_t character = (uint32_t)utf8_next(text, &at);
        if (character >= FIRST_PAIRED) {
            append_unit(out, HIGH_HALF + ((character - FIRST_PAIRED) >> 10), encoding);
            character = LOW_HALF + (character & 0x3ff);
        }
        append_unit(out, character, encoding);
    }
}
