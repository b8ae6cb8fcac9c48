/* A client's request for a managed write checkpoint. The client's instance stores a record and
 * writes a marker. The other instances store the same record, so that their acknowledgement times
 * can be compared. */
#ifndef SIM_WORLD_WRITE_CHECKPOINT_H
#define SIM_WORLD_WRITE_CHECKPOINT_H

#include "sim/world/connection.h"

struct request_job {
    struct job job;
    struct checkpoint_request request; /* Its number is the one that the job's instance gave. */
    struct bson_item supplied;
    bool has_begun;
    struct instance *asked; /* The instance that is storing the record now. */
    VECTOR(struct stored_request {
        struct instance *instance;
        int64_t number;
    }) stored;
};

/* `supplied` is the client's own number, or missing. */
enum status request_start(const struct connection *connection, struct text name,
                          struct bson_item supplied, struct job **started);

/* Call once a client's writes are in the source. The client asks for a write checkpoint, and waits
 * for it. In custom mode the app has written `supplied` itself, so nothing is asked. */
enum status upload_finish(struct connection *connection, struct bson_item supplied);
/* Each client whose request failed after an upload asks again, as an SDK would. */
enum status uploads_retry(struct world *world, bool *has_asked);

#endif
