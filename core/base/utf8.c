#include "core/base/utf8.h"

static size_t skip_ascii(struct text text, size_t offset)
{
    for (uint64_t word; offset + sizeof word <= text.size; offset += sizeof word) {
        memcpy(&word, text.data + offset, sizeof word);
        if (word & 0x8080808080808080u) break;
    }
    while (offset < text.size && (uint8_t)text.data[offset] < 0x80) offset++;
    return offset;
}

int32_t utf8_next(struct text text, size_t *offset)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text.data[(*offset)++];
    if (lead < 0x80) return lead;
    size_t following = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    if (lead < 0xc0 || lead > 0xf4 || text.size - *offset < following) return -1;
    int32_t point = lead & (0x3f >> following);
    for (size_t i = 0; i < following; i++) {
        uint8_t byte = (uint8_t)text.data[*offset + i];
        if ((byte & 0xc0) != 0x80) return -1;
        point = point << 6 | (byte & 0x3f);
    }
    if (point < least[following] || point > 0x10ffff || (point & ~0x7ff) == 0xd800) return -1;
    *offset += following;
    return point;
}

size_t utf8_valid_prefix(struct text text)
{
    for (size_t at = skip_ascii(text, 0); at < text.size; at = skip_ascii(text, at)) {
        size_t start = at;
        if (utf8_next(text, &at) < 0) return start;
    }
    return text.size;
}

void utf8_append(struct buffer *out, uint32_t code_point)
{
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_byte(out, (char)(leads[following] | code_point >> 6 * following));
    while (following-- > 0) buffer_byte(out, (char)(0x80 | (code_point >> 6 * following & 0x3f)));
}

size_t utf16_length(struct text text)
{
    size_t units = skip_ascii(text, 0);
    for (size_t i = units; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        units += (size_t)((byte & 0xc0) != 0x80) + (byte >= 0xf0);
    }
    return units;
}
