/* Work that goes in steps, and so can be paused, resumed, failed and killed between any two. Most
 * jobs of the world are one job of a service. */
#ifndef SIM_WORLD_JOB_H
#define SIM_WORLD_JOB_H

#include "sim/world/instance.h"

/* The first member of each kind of job. It lies in the world's arena, so that its rows can still be
 * read when it has ended. */
struct job {
    struct listener taker;                 /* By default it keeps the rows. */
    enum status (*step)(struct job *self); /* Ends the job if that step was its last. */
    void (*close)(struct job *self);       /* May be null. */

    struct instance *instance;
    const char *kind; /* The name of the service's job. */
    struct text name; /* No value unless it can be paused. */
    enum job_state state;
    struct port_job *started;
    VECTOR(struct row) rows;
};

#define ALL_STEPS INT64_MAX

/* Gives `size` zeroed bytes that begin with a running job. It has no job of the service yet. */
void *job_new(struct instance *instance, const char *kind, struct text name, size_t size);
/* Starts the service's job. If that fails, the job has ended. */
enum status job_start(struct job *job, struct text arguments);
/* The default `step`. While the service's job waits for replication, virtual time passes. */
enum status job_step(struct job *job);

/* Takes up to `steps` steps. A lost write ends the job as JOB_FAILED, and gives STATUS_OK. Neither
 * function does anything to a job that has ended. */
enum status job_run(struct job *job, int64_t steps);
void job_end(struct job *job, enum job_state ending);

/* Starts a job that has no name, and runs it to its end. */
enum status job_run_whole(struct instance *instance, const char *kind, struct text arguments);

#endif
