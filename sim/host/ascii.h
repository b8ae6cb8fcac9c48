/* Passing quickly over the ASCII that makes up most text. */
#ifndef SIM_HOST_ASCII_H
#define SIM_HOST_ASCII_H

#include "core/base/bson_item.h"

/* The offset of the first byte from `at` on that lies outside `lowest` to '~', or else the size. */
static inline size_t ascii_skip(struct text text, size_t at, char lowest)
{
    /* Eight bytes at once: one that is out of range sets its top bit in one of these terms. */
    const uint64_t ones = 0x0101010101010101u;
    for (; at + sizeof ones <= text.size; at += sizeof ones) {
        uint64_t word = load_u64(text.data + at);
        if (((word - ones * (uint8_t)lowest) | (word + ones) | word) & ones * 0x80) break;
    }
    while (at < text.size && text.data[at] >= lowest && text.data[at] <= '~') at++;
    return at;
}

#endif
