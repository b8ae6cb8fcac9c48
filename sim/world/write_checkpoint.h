/* A client's request for a managed write checkpoint. The client's instance stores a record and
 * writes a marker. The other instances store the same record, so that their acknowledgement times
 * can be compared. */
#ifndef SIM_WORLD_WRITE_CHECKPOINT_H
#define SIM_WORLD_WRITE_CHECKPOINT_H

#include "sim/world/job.h"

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
enum status request_start(struct instance *instance, struct text name, struct text user,
                          struct bson_item supplied, struct job **started);

#endif
