/* What the files of the model share. A job of the port is one entry in one of their tables. */
#ifndef SIM_SERVICE_MODEL_MODEL_H
#define SIM_SERVICE_MODEL_MODEL_H

#include "backends/wrappers/counting.h"
#include "backends/wrappers/failing.h"
#include "backends/wrappers/watched.h"
#include "core/bucket/objects.h"
#include "core/service/jobs.h"
#include "sim/service/model/failing_source.h"
#include "sim/service/model/provider.h"

struct model {
    struct service_port port;
    struct observer observer;
    struct listener *listener;
    struct storage *storage;

    /* The service's calls pass through `failing`, `counting` and `watched`, in that order. */
    struct service service;
    struct failing_backend failing;
    struct counting_backend counting;
    struct costs before_step; /* As counted when the latest step of a core job began. */
    struct watched_backend watched;
    struct object_store objects;
    struct failing_source source;
    struct buffer checkpoint_event;
};

struct port_job {
    const struct job_entry *entry;
    struct model *model;
    struct context *context;
    struct arena arena; /* For the arguments, and whatever else lasts as long as the job. */
    struct text arguments;
    struct service_job *core; /* Null if the job has a `run`. */
    void *state;              /* For a `run` that goes on. */
    bool is_spared;           /* `fail` does not count or fail its writes. */
};

/* A job has either `start` or `run`. */
struct job_entry {
    const char *name;
    /* Sets `core`. After each of that job's steps, `report` gives its rows, if it is not null. */
    enum status (*start)(struct port_job *job);
    void (*report)(struct port_job *job);
    /* Called within a step of this activity, unless the job takes its own steps or needs none. */
    enum status (*run)(struct port_job *job);
    enum activity activity;
    bool takes_own_steps;
    bool goes_on; /* Otherwise the first step ends the job. */
};

/* Each table ends with an entry that has no name. */
extern const struct job_entry replication_jobs[], client_jobs[], read_jobs[], chunk_jobs[];

void model_emit(struct model *model, struct run_event event);

#define job_yield(job, ...)                                                                        \
    model_emit((job)->model,                                                                       \
               (struct run_event){EVENT_ROW, .row = {NULL, (struct bson_item[]){__VA_ARGS__},      \
                                                     sizeof((struct bson_item[]){__VA_ARGS__}) /   \
                                                         sizeof(struct bson_item)}})

static inline struct text job_text(const struct port_job *job, const char *name)
{
    return doc_get(job->arguments, name).bytes;
}

static inline int64_t job_integer(const struct port_job *job, const char *name, int64_t otherwise)
{
    struct bson_item item = doc_get(job->arguments, name);
    return item_has_value(item) ? item.integer : otherwise;
}

static inline struct bucket_id bucket_of(struct text bucket)
{
    return (struct bucket_id){doc_integer(bucket, "stream"), doc_integer(bucket, "definition"),
                              doc_get(bucket, "name").bytes};
}

#endif
