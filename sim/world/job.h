/* Work that goes in steps, and so can be paused, resumed, failed and killed between any two. */
#ifndef SIM_WORLD_JOB_H
#define SIM_WORLD_JOB_H

#include "sim/world/listener.h"

enum job_state {
    JOB_RUNNING, /* Or paused. */
    JOB_DONE,
    JOB_FAILED, /* A write failed or its reply was lost. That is no refusal. */
    JOB_KILLED, /* Crashed, refused, or cut short by the end of the run. */
};

/* The first member of each kind of job. That lies in the world's arena, so that its results can
 * still be read when it has ended; its working memory goes at `close`. */
struct job {
    const struct job_methods *methods;
    struct instance *instance;
    struct actor actor;
    struct text name; /* No value unless it can be paused. */
    enum job_state state;
};

struct job_methods {
    /* Takes one step, and sets the state to JOB_DONE if it was the last. */
    enum status (*step)(struct job *self);
    /* Called once, with the state saying how it ended. May be null. */
    void (*close)(struct job *self);
    /* The job calls step_begin() and step_end() itself, as it plays several parts. */
    bool announces_steps;
};

#define ALL_STEPS INT64_MAX

/* Gives `size` zeroed bytes that begin with a running job. It has taken no step. */
void *job_new(struct instance *instance, const struct job_methods *methods, enum activity activity,
              size_t size);
/* Takes up to `steps` steps. A lost write ends the job as JOB_FAILED, and gives STATUS_OK. Does
 * nothing to a job that has ended; nor does job_kill(). */
enum status job_run(struct job *job, int64_t steps);
void job_kill(struct job *job);

/* For a command that uses storage in one go: a step around its calls. The end returns `status`,
 * or STATUS_BROKEN if a witness has objected. */
struct actor actor_new(struct world *world, enum activity activity);
void step_begin(struct instance *instance, struct actor *actor);
enum status step_end(struct instance *instance, enum status status);

#endif
