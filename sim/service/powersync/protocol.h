/* The service port as JSON lines, between bucketsim and a child process. It is internal, and
 * adapter/protocol.ts has the type of every line.
 *
 *   REQUEST                                REPLY
 *   open    checkout uri storage source    capabilities knobs: those that the service has
 *   reset                                  once the service is as new
 *   step    id timed                       events progress, and if timed, the time spent
 *   start   id job name arguments          none
 *   end     id killed                      none
 *   set     knob value                     none
 *   append  entry                          none: the next entry of the source log
 *
 * Any reply may hold a `failure` instead, or after its events. That of a request with no reply
 * comes with the next step. Documents, arguments and rows are BSON in hexadecimal. The child knows
 * the source by our LSNs, which the lines call positions, and reports documents with those in them.
 * The event `marker` says that it has added a standalone marker to its own copy of the log. */
#ifndef SIM_SERVICE_POWERSYNC_PROTOCOL_H
#define SIM_SERVICE_POWERSYNC_PROTOCOL_H

#include <jansson.h>

#include "sim/service/port.h"

/* Each appends one line. */
void protocol_open(struct buffer *out, const char *checkout, const char *uri, const char *storage,
                   const char *source, bool keep);
void protocol_reset(struct buffer *out);
void protocol_step(struct buffer *out, int64_t id, bool is_timed);
void protocol_start(struct buffer *out, int64_t id, const struct job_request *job);
void protocol_end(struct buffer *out, int64_t id, bool killed);
void protocol_set(struct buffer *out, struct setting setting);
void protocol_append(struct buffer *out, struct arena *scratch, const struct source_entry *entry);

/* Turns the events of replies into those of the port. */
struct relay {
    const struct service_setup *setup;
    struct backend *mirror; /* It is given each write, so that the listings can read storage. */
    int64_t appended;       /* The LSN up to which the child has the source log. */
    struct arena arena;     /* For one reply. */
    struct actor actor;
    bool is_in_step;
    bool is_objected_to; /* The listener has found something broken. */
};

/* An event that makes no sense is STATUS_ENVIRONMENT. */
enum status relay_events(struct relay *relay, const json_t *events);

/* A member that is missing or of another type gives no value, or 0. */
static inline struct text member_text(const json_t *object, const char *name)
{
    const json_t *member = json_object_get(object, name);
    return (struct text){json_string_value(member), json_string_length(member)};
}

static inline int64_t member_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline bool member_is_true(const json_t *object, const char *name)
{
    const json_t *member = json_object_get(object, name);
    return json_is_true(member);
}

#endif
