/* One installation of the service, with storage of its own, as the world sees it: a service behind
 * the port, and what the world has told it. */
#ifndef SIM_WORLD_INSTANCE_H
#define SIM_WORLD_INSTANCE_H

#include "core/base/map.h"
#include "sim/service/port.h"
#include "sim/world/lag.h"

struct instance {
    struct listener listener; /* Passes the service's events on to the world. */
    struct world *world;
    struct text name;
    size_t index;
    struct service_port *service;
    /* Both are set only during instance_step(). */
    struct listener *taker;
    const struct port_job *stepping;

    /* The instance's knobs and faults. The backend is the port's storage, which is for reading
     * only. */
    struct context context;
    bool is_pinned[KNOB_TOTAL];
    struct text checkpoint_event; /* The event that writes custom checkpoints; none if managed. */
    struct text newest_yaml;
    struct map connections;       /* By the client's name. */
    struct port_job *replication; /* Null while the instance is driven by hand. */
    enum policy policy;
    bool may_fail; /* A `fail` command has armed a failure. */

    int64_t crashes, writes, written_bytes;
    struct lag lag;
};

/* Adds an instance that is driven by hand, with empty storage. */
enum status instance_new(struct world *world, struct text name, struct instance **added);
void instance_free(struct instance *instance);
struct instance *instance_named(const struct world *world, struct text name); /* Or null. */
void instance_emit(struct instance *instance, struct run_event event);

/* The methods of the port. `taker` may be null. It sees every event of the step, including the rows
 * and lines that the world's listeners do not. */
enum status instance_start(struct instance *instance, struct job_request request,
                           struct port_job **job);
enum status instance_step(struct instance *instance, struct port_job *job, struct listener *taker,
                          enum job_progress *progress);
void instance_end(struct instance *instance, struct port_job **job, enum job_state ending);
void instance_set(struct instance *instance, struct setting setting);
/* Sets the knob for good: instance_set() then leaves it alone. */
void instance_pin(struct instance *instance, struct setting setting);
/* Starts, steps and ends a job that takes one step. */
enum status instance_run(struct instance *instance, const char *job, struct text arguments,
                         struct listener *taker);

/* Makes the instance replicate by itself, in virtual time, with these faults on as well. */
enum status instance_run_by_itself(struct instance *instance, enum policy policy, uint64_t faults);
enum status instance_set_checkpoint_event(struct instance *instance, struct text event);
/* Ends the instance's jobs and connections, and makes the service lose what it held in memory. */
enum status instance_crash(struct instance *instance);

/* The config that was last deployed, compiled. Null if there is none, or it is refused. */
struct rules;
const struct rules *instance_newest_rules(const struct instance *instance);

#endif
