#include "core/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/hex.h"
#include "core/base/number.h"

void buffer_reserve(struct buffer *buffer, size_t extra)
{
    REQUIRE(extra < SIZE_MAX / 4);
    size_t needed = buffer->size + extra + 1;
    if (needed <= buffer->capacity) return;
    size_t capacity = max_size(needed, max_size(64, buffer->capacity * 2));
    buffer->data = memory_grow(buffer->arena, buffer->data, buffer->size, capacity);
    buffer->capacity = capacity;
}

void buffer_free(struct buffer *buffer)
{
    if (!buffer->arena) free(buffer->data);
    *buffer = (struct buffer){.arena = buffer->arena};
}

void buffer_i64(struct buffer *buffer, int64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) digits[--start] = '-';
    buffer_append(buffer, (struct text){digits + start, sizeof digits - start});
}

void buffer_hex(struct buffer *buffer, struct text bytes)
{
    hex_write(buffer_extend(buffer, 2 * bytes.size), bytes.data, bytes.size);
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    buffer_reserve(buffer, 32);
    va_list again;
    va_copy(again, arguments);
    size_t room = buffer->capacity - buffer->size;
    int length = vsnprintf(buffer->data + buffer->size, room, format, arguments);
    REQUIRE(length >= 0);
    char *out = buffer_extend(buffer, (size_t)length);
    if ((size_t)length >= room) vsnprintf(out, (size_t)length + 1, format, again);
    va_end(again);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}
