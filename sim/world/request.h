/* A client's request for a managed write checkpoint: a record in each instance, and one marker. */
#ifndef SIM_WORLD_REQUEST_H
#define SIM_WORLD_REQUEST_H

#include "core/catalog/managed_checkpoint.h"
#include "sim/world/job.h"

struct request_job {
    struct job job;
    struct checkpoint_request request; /* Its number is the one that the job's instance gave. */
    struct write_checkpoint supplied;
    bool half_done;
    VECTOR(struct stored_request {
        struct instance *instance;
        int64_t number;
    }) stored;
};

/* The user must last as long as the world. */
struct job *request_job_new(struct instance *instance, struct text user,
                            struct write_checkpoint supplied);

#endif
