/* What a scratch database takes of the server: space for its bucket documents, and time. */
#ifndef BACKENDS_MONGODB_SIZES_H
#define BACKENDS_MONGODB_SIZES_H

#include "core/store/backend.h"

struct server_sizes {
    bool known;
    int64_t data_bytes;    /* As BSON. */
    int64_t storage_bytes; /* In files: compressed, and with the space that rewrites left free. */
    int64_t index_bytes;
};

/* `backend` is one that storage_acquire() gave for a MongoDB URI. The server is first asked to
 * flush to disk; a user who may not ask that, or may not see the sizes, gets none. */
struct server_sizes mongodb_bucket_sizes(struct backend *backend);

/* The processor time that the whole server has taken since it started. It is 0 if the server does
 * not tell, as only one on Linux does, and only to some users. */
double mongodb_processor_seconds(struct backend *backend);

#endif
