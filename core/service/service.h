/* One running instance of the service: what it keeps in memory, and how its jobs take steps. */
#ifndef CORE_SERVICE_SERVICE_H
#define CORE_SERVICE_SERVICE_H

#include "core/base/observer.h"
#include "core/base/vector.h"
#include "core/replicate/source.h"
#include "core/service/schedule.h"

struct service {
    /* The owner sets these, zeroes the rest, and calls service_open(). */
    struct context context; /* It must have an observer. */
    struct source *source;
    struct source *api_source; /* Requests for write checkpoints have their own connection. */
    const int64_t *now_ms;
    int64_t last_serial; /* Far from that of any other instance on the same source. */

    struct checksum_cache *cache;
    struct text checkpoint_event; /* The event that writes custom checkpoints; none if managed. */
    struct actor *actor;          /* Whose step it is. */

    /* A job for each live replication stream, oldest first. A full deploy has two. */
    VECTOR(struct replication_job *) replication;
    bool knows_streams;  /* False from a restart until the list above has been read again. */
    bool runs_by_itself; /* Otherwise it replicates only when a job of jobs.h drives it. */
    enum policy policy;
    int64_t down_until_ms;
    bool starts_from_beginning; /* A new stream then reads the whole log, and needs no snapshot. */
    bool holds_snapshots;       /* Unfinished snapshots then wait for a snapshot job. */
};

void service_open(struct service *service);
void service_close(struct service *service);

/* Closes the replication jobs, so that they start again from storage. */
void service_restart_replication(struct service *service);
/* The same for only those jobs whose set of live configs has changed. */
void service_refresh_replication(struct service *service);
void service_hold_snapshots(struct service *service, bool holds);
/* Forgets what a process would lose. The caller closes the service's jobs first. */
void service_crash(struct service *service);
/* Tells the observer that something has happened which may delay commits. */
void service_disturbed(struct service *service);

struct actor actor_new(struct service *service, enum activity activity);
/* All use of storage lies between these two, so that the observer knows who made it. The end
 * returns `status`, or STATUS_BROKEN if the observer objects. */
void step_begin(struct service *service, struct actor *actor);
enum status step_end(struct service *service, enum status status);

/* The first member of each job of jobs.h. */
struct service_job {
    const struct service_job_methods *methods;
    struct service *service;
    struct actor actor;
    enum job_progress progress; /* As of its latest step. */
};

struct service_job_methods {
    /* After any status but STATUS_OK, the job can only be closed. */
    enum status (*step)(struct service_job *self);
    void (*close)(struct service_job *self, enum job_state ending); /* May be null. */
};

/* Gives `size` zeroed bytes that begin with a job. */
void *service_job_new(struct service *service, const struct service_job_methods *methods,
                      enum activity activity, size_t size);
enum status service_job_step(struct service_job *job);
void service_job_close(struct service_job *job, enum job_state ending); /* Frees it. */
/* Like step_end(), for a step that the job began with its own actor. */
enum status job_step_end(struct service_job *job, enum status status, bool is_last);

#endif
