/* Passing quickly over the ordinary bytes that make up most text. */
#ifndef CORE_BASE_BYTE_RANGE_H
#define CORE_BASE_BYTE_RANGE_H

#include "core/base/text.h"

/* How many bytes come before the first that is not zero, in the order of memory. */
static inline size_t leading_zero_bytes(uint64_t word)
{
    bool is_little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    return (size_t)(is_little ? __builtin_ctzll(word) : __builtin_clzll(word)) / 8;
}

/* Like skip_range(), for just the 16 bytes at `at`. A comparison of vectors sets all the bits of
 * each byte for which it holds. */
static ALWAYS_INLINE size_t skip_in_sixteen(const char *at, uint8_t lowest, uint8_t highest,
                                            const char *but)
{
    uint8_t __attribute__((vector_size(16))) bytes;
    memcpy(&bytes, at, 16);
    __auto_type stops = bytes - lowest > (uint8_t)(highest - lowest);
    for (size_t i = 0; i < strlen(but); i++) stops |= bytes == (uint8_t)but[i];
    uint64_t halves[2];
    memcpy(halves, &stops, 16);
    if (!(halves[0] | halves[1])) return 16;
    return halves[0] ? leading_zero_bytes(halves[0]) : 8 + leading_zero_bytes(halves[1]);
}

/* The offset of the first byte from `at` on that lies outside `lowest` to `highest` or is one of
 * `but`, or else the size. Give constants, so that the tests are compiled to fit them. */
static ALWAYS_INLINE size_t skip_range(struct text text, size_t at, uint8_t lowest, uint8_t highest,
                                       const char *but)
{
    if (text.size >= 16) {
        size_t last = text.size - 16, skipped;
        for (; at < last; at += 16)
            if ((skipped = skip_in_sixteen(text.data + at, lowest, highest, but)) < 16)
                return at + skipped;
        /* These overlap bytes that have been passed, and a stop among those says nothing. */
        skipped = skip_in_sixteen(text.data + last, lowest, highest, but);
        if (last + skipped >= at) return last + skipped;
    }
    for (; at < text.size; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte < lowest || byte > highest) return at;
        for (size_t i = 0; i < strlen(but); i++)
            if (byte == (uint8_t)but[i]) return at;
    }
    return at;
}

#endif
