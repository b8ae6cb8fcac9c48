/* All that a scenario acts on: the clock, the source, the instances, their clients and jobs. */
#ifndef SIM_WORLD_WORLD_H
#define SIM_WORLD_WORLD_H

#include "sim/world/job.h"
#include "sim/world/source_db.h"

enum { WORLD_MAX_INSTANCES = 64 };

struct world {
    struct context context; /* What each new instance starts from. */
    struct service_provider *services;
    VECTOR(struct listener *) listeners;
    struct arena arena; /* For what lives until the run ends. */

    int64_t now_ms;
    struct source_db source;
    VECTOR(struct instance *) instances;
    VECTOR(struct connection *) connections;
    VECTOR(struct job *) jobs;                  /* The jobs that have not ended. */
    VECTOR(struct checkpoint_request) requests; /* For write checkpoints, by rising head. */
    struct instance *in_use;
    struct map holds; /* By user: the steps that each new real connection may take. */

    bool has_deployed;
    /* The source's head when the default config was deployed, so that an instance added later can
     * start from the same LSN. It is -1 before that deploy, and after any later replication or
     * deploy. */
    int64_t default_deployed_at;
    /* The scenario line of a `chunk` that wrote ops below a checkpoint already sent to a client. */
    int rewritten_past;

    bool broken;               /* A listener has reported a violation. */
    const struct actor *actor; /* Who takes the current step. */
    const struct job *job;     /* The job whose step that is part of, or null. */
    enum activity activity;    /* Of the latest step that was not a query. */
    int64_t working_steps;     /* How many such steps have begun. */
    int64_t steps_left;
};

/* The new world has no instance, so that listeners can be added first. It must not be moved. */
void world_init(struct world *world, const struct context *context,
                struct service_provider *services);
void world_listen(struct world *world, struct listener *listener); /* Null is passed over. */
/* Adds the first instance, which is driven by hand and has nothing deployed. */
enum status world_open(struct world *world);
void world_close(struct world *world);

/* Call before each command. It renews the bound on steps, and for a command that needs storage it
 * deploys the default config if nothing has been deployed. */
enum status world_begin_command(struct world *world, bool needs_storage);
/* Call after the last command. */
enum status world_finish(struct world *world);

/* Disarms failures, runs paused jobs to their ends, finishes deploys, commits all changes, and
 * streams to the connected clients until they have everything. */
enum status world_settle(struct world *world);

/* Changes a knob in every instance, present or future. */
void world_set(struct world *world, struct setting setting);

/* Sets the step budget of the next piece of work: what a correct service could need for all the
 * data in the run, plus `settle_steps`. Only work that never ends can use up this budget. */
void world_renew_steps(struct world *world);
/* Call before each step of a loop. Returns STATUS_BROKEN once the work has used up its steps, and
 * STATUS_ENVIRONMENT after Ctrl-C. */
enum status world_take_step(struct world *world);

/* Reports that the work in hand will never end. True if no listener objects, as when checks are
 * off. */
bool world_tolerates_stall(struct world *world);

/* Tells a trace what became of a job, or with no job, why a command did nothing. */
void world_remark(struct world *world, const struct job *job, const char *words);

/* Fills in the world and the actor, and tells every listener. */
void world_emit(struct world *world, struct run_event event);

#endif
