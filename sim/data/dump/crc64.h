/* The CRC-64 of a mongodump archive: ECMA-182's polynomial, reflected, as in Go and xz. */
#ifndef SIM_DATA_DUMP_CRC64_H
#define SIM_DATA_DUMP_CRC64_H

#include "core/base/text.h"

struct crc64_table;

struct crc64_table *crc64_table_new(struct arena *arena);
/* The CRC of no bytes is 0. */
uint64_t crc64_add(const struct crc64_table *table, uint64_t crc, struct text bytes);

#endif
