#include "core/base/text.h"

#include <stdarg.h>

#include "core/base/buffer.h"
#include "core/base/hex.h"
#include "core/base/number.h"

int text_compare(struct text a, struct text b)
{
    size_t shared = min_size(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

struct text text_copy(struct arena *arena, struct text text)
{
    if (!text.data) return text;
    char *copy = arena_alloc(arena, text.size + 1);
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (struct text){copy, text.size};
}

struct text text_format(struct arena *arena, const char *format, ...)
{
    struct buffer out = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    return buffer_text(&out);
}

bool text_to_i64(struct text text, int64_t *number)
{
    size_t sign = text.size > 0 && text.data[0] == '-';
    if (text.size == sign) return false;
    int64_t value = 0;
    for (size_t i = sign; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign ? -digit : digit, &value))
            return false;
    }
    *number = value;
    return true;
}

bool text_from_hex(struct text hex, uint8_t *bytes, size_t size)
{
    if (hex.size != 2 * size) return false;
    for (size_t i = 0; i < size; i++) {
        int high = hex_digit(hex.data[2 * i]);
        int low = hex_digit(hex.data[2 * i + 1]);
        if (high < 0 || low < 0) return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

enum { LONGEST_SUGGESTION = 64 };

static size_t edit_distance(struct text a, struct text b)
{
    size_t row[LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= b.size; j++) row[j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = diagonal + (a.data[i - 1] != b.data[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

const char *text_nearest(struct text word, const char *const *names, size_t count, size_t stride)
{
    if (word.size > LONGEST_SUGGESTION) return NULL;
    const char *nearest = NULL;
    size_t least = max_size(2, word.size / 2) + 1;
    for (size_t i = 0; i < count; i++) {
        const char *name = *(const char *const *)((const char *)names + i * stride);
        if (!name || strlen(name) > LONGEST_SUGGESTION) continue;
        size_t distance = edit_distance(word, text_of(name));
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}

size_t text_skip_digits(struct text text, size_t at)
{
    while (at < text.size && text.data[at] >= '0' && text.data[at] <= '9') at++;
    return at;
}

struct text text_after_last(struct text text, char separator)
{
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != separator) start--;
    return text_slice(text, start, text.size);
}
