/* Sorts a dump's documents by bucket and op id through a temporary file, since real dumps
 * interleave their buckets. In memory are a staging area of fixed size, and the places of one
 * bucket's documents. */
#ifndef SIM_DATA_DUMP_SPOOL_H
#define SIM_DATA_DUMP_SPOOL_H

#include "core/base/vector.h"
#include "sim/data/dump/spill.h"

struct spooled {
    int64_t op, offset;
    uint32_t size, next_staged;
};

/* One bucket's documents. A zeroed shelf is empty. It must not move. */
struct shelf {
    int64_t bytes;
    struct spooled last_index;          /* Of its latest run in the file; of size 0 if none. */
    uint32_t first_staged, last_staged; /* Indexes plus one. */
};

/* A zeroed spool is ready for use. */
struct spool {
    struct spill file;
    size_t staging_bytes; /* 0 is the usual 16 MiB. */

    struct buffer bytes; /* Staged documents, or those being read. */
    VECTOR(struct spooled) places;
    VECTOR(struct shelf *) staged;

    size_t next, loaded; /* Of the places, while reading. */
    int64_t loaded_offset;
};

enum status spool_add(struct spool *spool, struct shelf *shelf, int64_t op, struct text document,
                      struct error *error);

/* Begins to read a shelf, which can be done again. Nothing may be added afterwards. */
enum status spool_rewind(struct spool *spool, const struct shelf *shelf, struct error *error);
/* By rising op id. The document lasts until the next call, and has no value after the last. */
enum status spool_next(struct spool *spool, struct text *document, struct error *error);
void spool_close(struct spool *spool);

/* Where the document that spool_next() last gave lies in the file. */
static inline const struct spooled *spool_place(const struct spool *spool)
{
    return &spool->places.items[spool->next - 1];
}

#endif
