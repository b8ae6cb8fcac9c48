/* Work that goes in steps, and so can be paused, resumed, failed and killed between any two. Most
 * of these jobs wrap a single job of the service. */
#ifndef SIM_WORLD_JOB_H
#define SIM_WORLD_JOB_H

#include "sim/world/instance.h"

/* The first member of each kind of job. A job lies in the world's arena, so that its rows can be
 * read after it has ended. */
struct job {
    struct listener taker; /* Sees the events of each step, and by default keeps the rows. */
    enum status (*step)(struct job *self); /* Ends the job if that step was its last. */
    void (*close)(struct job *self);       /* May be null. */

    struct instance *instance;
    const char *kind; /* The name of the service's job. */
    struct text name; /* No value unless the job can be paused. */
    enum job_state state;
    struct port_job *started;
    VECTOR(struct row) rows;
    int64_t steps;     /* As `steps=N` counts them, with the one in progress. */
    bool is_commanded; /* By a command that takes `steps=N`, and not by `settle`, say. */
};

#define ALL_STEPS INT64_MAX

/* Allocates a zeroed struct of `size` bytes whose first member is the job. job_start() follows. */
void *job_new(struct instance *instance, const char *kind, struct text name, size_t size);
/* Starts the service's job. If that fails, the job has ended, with a status as from job_run(). */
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
