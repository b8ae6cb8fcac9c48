/* Bytes and UUIDs in hexadecimal. Writing gives lower case, and returns the end of the digits. */
#ifndef CORE_BASE_HEX_H
#define CORE_BASE_HEX_H

#include "core/base/doc.h"

enum { UUID_TEXT_BYTES = 36 };

char *hex_write(char *at, const void *bytes, size_t size);
char *uuid_write(char *at, const void *uuid);
/* The whole text as 8-4-4-4-12 digits, of either case. */
bool uuid_parse(struct text text, uint8_t uuid[UUID_BYTES]);

static inline bool item_is_uuid(struct bson_item item)
{
    return item.type == ITEM_BINARY && item.subtype == BINARY_UUID && item.bytes.size == UUID_BYTES;
}

/* The value of a digit of either case, or -1. */
static inline int hex_digit(char c)
{
    if (c >= '0' && c <= '9') return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

#endif
