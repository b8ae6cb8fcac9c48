/* A borrowed run of bytes: UTF-8 text, a blob or encoded BSON. It need not end in a NUL. */
#ifndef CORE_BASE_TEXT_H
#define CORE_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/require.h"

/* Null `data` stands for no value, where that differs from empty text. */
struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).data ? (text).data : ""

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_is(struct text text, const char *string)
{
    return text_equal(text, text_of(string));
}

static inline struct text text_slice(struct text text, size_t start, size_t end)
{
    REQUIRE(start <= end && end <= text.size);
    return (struct text){text.data ? text.data + start : NULL, end - start};
}

/* Copies the bytes to `at`, and gives the place after them. */
static inline char *text_write(char *at, struct text text)
{
    if (text.size) memcpy(at, text.data, text.size);
    return at + text.size;
}

/* These two are inline so that a constant of a few bytes is compared without a call. */
static inline bool text_starts_with(struct text text, struct text prefix)
{
    return text.size >= prefix.size && text_equal(prefix, (struct text){text.data, prefix.size});
}

static inline bool text_ends_with(struct text text, struct text suffix)
{
    return text.size >= suffix.size &&
           text_equal(suffix, text_slice(text, text.size - suffix.size, text.size));
}

int text_compare(struct text a, struct text b);       /* Bytewise. */
size_t text_skip_digits(struct text text, size_t at); /* Where the digits from `at` on end. */
struct text text_after_last(struct text text, char separator); /* All of it, if it has none. */

/* These two add a NUL after the end, so that `data` is a C string as well. */
struct text text_copy(struct arena *arena, struct text text); /* No value stays no value. */
struct text text_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

static inline const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

/* The whole text as an optional minus and decimal digits. False on overflow. */
bool text_to_i64(struct text text, int64_t *number);
/* Exactly 2 * `size` hexadecimal digits, of either case. */
bool text_from_hex(struct text hex, uint8_t *bytes, size_t size);

/* Suggests a name for a mistyped word, out of `count` names `stride` bytes apart; or null. */
const char *text_nearest(struct text word, const char *const *names, size_t count, size_t stride);

#endif
