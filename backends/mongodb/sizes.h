/* What a scratch database's bucket documents take up on the server. */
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

#endif
