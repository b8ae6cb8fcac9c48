/* The growable run of bytes. */
#ifndef CORE_BASE_BUFFER_H
#define CORE_BASE_BUFFER_H

#include <stdarg.h>

#include "core/base/text.h"

/* A zeroed buffer grows on the heap and needs buffer_free(); with `arena` set, it grows there. */
struct buffer {
    char *data;
    size_t size, capacity;
    struct arena *arena;
};

/* Makes room for `extra` more bytes and a NUL. */
void buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

/* Adds `size` bytes for the caller to fill. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size) buffer_reserve(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, struct text text)
{
    if (text.size) memcpy(buffer_extend(buffer, text.size), text.data, text.size);
}

static inline void buffer_string(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, text_of(string));
}

static inline void buffer_byte(struct buffer *buffer, char byte)
{
    *buffer_extend(buffer, 1) = byte;
}

void buffer_i64(struct buffer *buffer, int64_t number);
void buffer_hex(struct buffer *buffer, struct text bytes); /* Lower case. */
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments);

/* The contents, followed by a NUL. Valid until the buffer next grows. */
static inline struct text buffer_text(struct buffer *buffer)
{
    if (!buffer->data) return TEXT("");
    buffer->data[buffer->size] = '\0';
    return (struct text){buffer->data, buffer->size};
}

#endif
