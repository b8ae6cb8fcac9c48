/* All that a scenario acts on: the clock, the source, the instances, their clients and jobs. */
#ifndef SIM_WORLD_WORLD_H
#define SIM_WORLD_WORLD_H

#include "sim/world/instance.h"
#include "sim/world/job.h"
#include "sim/world/source_db.h"

enum { WORLD_MAX_LISTENERS = 4, WORLD_MAX_INSTANCES = 64 };

struct world_setup {
    /* What each instance starts from. Its backend and observer are left null. */
    struct context context;
    struct storage *storage;
    struct listener *listeners[WORLD_MAX_LISTENERS]; /* Null ones are passed over. */
    bool keeps_events;                               /* Whether an `events` command may come. */
};

struct world {
    struct world_setup setup;
    struct arena arena; /* For what lives until the run ends. */
    int64_t now_ms;
    struct source_db source;
    VECTOR(struct instance *) instances;
    VECTOR(struct connection *) connections;
    VECTOR(struct job *) jobs; /* Those that have not ended. */
    struct instance *in_use;

    bool has_deployed;
    /* The source's head when the default config was deployed, while that is still all there is to
     * the run's storage; otherwise -1. */
    int64_t default_deployed_at;
    int rewritten_past; /* The line of a `chunk` below a checkpoint that a client had been told of.
                         */
    bool broken;
    struct actor *actor; /* Whose step it is. */
    int64_t serials, steps_left;
    VECTOR(struct checkpoint_request) requests; /* For write checkpoints, by rising head. */
};

/* A world starts with one instance, driven by hand, with nothing deployed. It must not move.
 * Close it even if opening fails. */
enum status world_open(struct world *world, const struct world_setup *setup);
void world_close(struct world *world);

/* Call before each command: it renews the bound on steps, and for a command that needs storage
 * deploys the default config if nothing has been deployed. */
enum status world_begin_command(struct world *world, bool needs_storage);
/* Bounds the steps of the next piece of work: as many as a sound service could need for all that
 * the run now holds, and settle_steps more. So only work that never ends can use them up. */
void world_renew_steps(struct world *world);
/* Call after the last command. */
enum status world_finish(struct world *world);

/* Changes a knob in every instance, present or future. */
void world_set(struct world *world, struct setting setting);

/* Call before each step of a loop. It is STATUS_BROKEN once the work has used up its steps,
 * and STATUS_ENVIRONMENT after Ctrl-C. */
enum status world_may_go_on(struct world *world, enum activity activity);

/* Fills in the world and the actor, and tells every witness. */
void world_emit(struct world *world, struct run_event event);

#endif
