#include "core/base/hex.h"

static const size_t uuid_groups[] = {4, 2, 2, 2, 6};

char *hex_write(char *at, const void *bytes, size_t size)
{
    const uint8_t *byte = bytes;
    for (size_t i = 0; i < size; i++) {
        *at++ = "0123456789abcdef"[byte[i] >> 4];
        *at++ = "0123456789abcdef"[byte[i] & 15];
    }
    return at;
}

char *uuid_write(char *at, const void *uuid)
{
    const uint8_t *group = uuid;
    for (size_t i = 0; i < COUNT_OF(uuid_groups); group += uuid_groups[i++]) {
        if (i > 0) *at++ = '-';
        at = hex_write(at, group, uuid_groups[i]);
    }
    return at;
}

bool uuid_parse(struct text text, uint8_t uuid[UUID_BYTES])
{
    if (text.size != UUID_TEXT_BYTES) return false;
    for (size_t i = 0, done = 0; i < COUNT_OF(uuid_groups); done += uuid_groups[i++]) {
        size_t start = 2 * done + i, size = uuid_groups[i];
        if (i > 0 && text.data[start - 1] != '-') return false;
        if (!text_from_hex(text_slice(text, start, start + 2 * size), uuid + done, size))
            return false;
    }
    return true;
}
