#include "sim/data/dump/crc64.h"

#include "core/base/bson_item.h"

#define POLYNOMIAL UINT64_C(0xc96c5795d7870f42)

/* Slicing-by-8: row n is the effect of a byte that is followed by n more bytes. */
struct crc64_table {
    uint64_t rows[8][256];
};

struct crc64_table *crc64_table_new(struct arena *arena)
{
    struct crc64_table *table = arena_new(arena, struct crc64_table);
    for (size_t byte = 0; byte < 256; byte++) {
        uint64_t crc = byte;
        for (size_t row = 0; row < 8; row++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            table->rows[row][byte] = crc;
        }
    }
    return table;
}

uint64_t crc64_add(const struct crc64_table *table, uint64_t crc, struct text bytes)
{
    size_t at = 0;
    for (crc = ~crc; at + 8 <= bytes.size; at += 8) {
        uint64_t word = crc ^ load_u64(bytes.data + at);
        crc = 0;
        for (size_t i = 0; i < 8; i++) crc ^= table->rows[7 - i][word >> 8 * i & 0xff];
    }
    for (; at < bytes.size; at++)
        crc = crc >> 8 ^ table->rows[0][(crc ^ (uint8_t)bytes.data[at]) & 0xff];
    return ~crc;
}
