/* Bytes that are appended, and read back from any offset. The newest are in memory, and the rest
 * in a temporary file that has no name, so nothing is left behind however the program ends. */
#ifndef SIM_DATA_DUMP_SPILL_H
#define SIM_DATA_DUMP_SPILL_H

#include "core/base/buffer.h"
#include "core/base/error.h"

/* A zeroed one is ready for use. */
struct spill {
    size_t memory_bytes; /* 0 is the usual 4 MiB. */
    bool has_file;
    int descriptor;
    int64_t file_size;
    struct buffer newest;
};

static inline int64_t spill_size(const struct spill *spill)
{
    return spill->file_size + (int64_t)spill->newest.size;
}

enum status spill_append(struct spill *spill, const void *bytes, size_t size, struct error *error);
enum status spill_read(const struct spill *spill, int64_t offset, void *bytes, size_t size,
                       struct error *error);
void spill_empty(struct spill *spill);
void spill_close(struct spill *spill);

#endif
