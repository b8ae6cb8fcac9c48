/* The port to one instance of a PowerSync service. All that a scenario does to a service is to
 * start a job, step it and end it. Only the listings read storage directly.
 *
 * A job has a name, and a BSON document of arguments. A step tells the listener of all that it
 * does, and gives its results as rows. An argument that is left out has its command's default.
 *
 *   JOB                 ARGUMENTS                              ROWS
 *   flush, commit       changes
 *   deploy              yaml full hold from_beginning          stream incremental config_id
 *   snapshot            table                                  table rows
 *   cleanup                                                    those of the command
 *   compact             bucket mode max_op
 *   sync                user client_id token parameters        none, but lines. It waits when it
 *                       skips_defaults subscriptions[{stream   has nothing to send, and is done
 *                       parameters priority}]                  when the client must reconnect
 *                       buckets[{name after}]
 *   write-checkpoint    user number head                       none. With `head`, no marker
 *   watch               user                                   value ended, at each step
 *   replicate           policy faults                          none. It never ends: see `due`
 *
 * The other jobs end with their first step:
 *
 *   read, read-call     buckets[{name stream definition after}] until       those of the command
 *   checksum            bucket after until cached                           likewise
 *   client-buckets      as for `sync`                                       likewise
 *   chunk               bucket target ops[{op kind table id key data checksum}]
 *   checkpoint-mode     event
 *   queue-checkpoint, custom-checkpoint, lose-position, load, fail, failures
 *                       those of the command, in lower case                 those of the command
 *   costs                                                      the command's first 8, and documents
 *   object-costs                                               its last 4, and the objects' `size`
 *   skip-keepalives     until. It follows a keepalive, and counts those up to then as made
 *   crash, release-snapshots
 *
 * A `bucket` is {name stream definition}. Tokens and parameters are JSON. A `user` is the name
 * under which write checkpoints are kept, so it includes any client id. */
#ifndef SIM_SERVICE_PORT_H
#define SIM_SERVICE_PORT_H

#include "core/replicate/source.h"
#include "core/service/schedule.h"
#include "sim/service/capability.h"
#include "sim/service/event.h"

/* All that it points to outlives the service. */
struct service_setup {
    struct context context; /* Knobs, profile and faults. It has no backend and no observer. */
    size_t index;           /* Among the instances on this source. */
    struct source *source;
    const int64_t *now_ms;
    struct listener *listener;
};

struct job_request {
    const char *job;
    struct text name; /* For the job's actor. May have no value. */
    struct text arguments;
};

struct port_job;

/* The first member of each implementation. */
struct service_port {
    const struct service_methods *methods;
    struct backend *storage; /* For reading only. Reads here are not the service's work. */
};

/* Errors go into the context's `error`. */
struct service_methods {
    /* Copies the request. There is no job unless this succeeds. */
    enum status (*start)(struct service_port *self, const struct job_request *request,
                         struct port_job **job);
    /* After PROGRESS_DONE, or any status but STATUS_OK, the job can only be ended. */
    enum status (*step)(struct service_port *self, struct port_job *job,
                        enum job_progress *progress);
    /* Frees the job. If `ending` is not JOB_DONE, the job's unsaved work is lost as in a crash. */
    void (*end)(struct service_port *self, struct port_job *job, enum job_state ending);
    void (*set)(struct service_port *self, struct setting setting);
    /* When the `replicate` job is next due. Clears `*is_idle` unless only keepalives are left. */
    enum status (*due)(struct service_port *self, struct due *due, bool *is_idle);
    void (*close)(struct service_port *self); /* Its jobs have ended. */
};

struct time_spent {
    double seconds;
    double processor_seconds; /* Of the service and its MongoDB together; 0 if unknown. */
};

/* Gives a service with empty storage for each instance of each run. It is the first member of each
 * implementation, which may reset and reuse what an earlier run has closed. */
struct service_provider {
    enum status (*open)(struct service_provider *self, const struct service_setup *setup,
                        struct service_port **port);
    struct lacks lacks;
    /* A service in another process can be asked to time its own steps. It adds each to `spent`
     * before it tells of the step's events. */
    bool keeps_time;
    struct time_spent spent; /* In this run. */
};

#endif
