/* Waiting out an election or a restart of the server. The MongoDB driver repeats a command at most
 * once, and a client that is not pooled looks for a primary only once. */
#ifndef BACKENDS_MONGODB_RETRY_H
#define BACKENDS_MONGODB_RETRY_H

#include <mongoc/mongoc.h>

/* All calls through one client share a deadline. So once a call has waited in vain, later calls
 * get one try each, until one of them reaches the server. */
struct retry {
    int64_t patience_us;
    int64_t deadline;   /* Set by the first failure. 0 while the server answers. */
    bson_error_t cause; /* Of the latest failure. */
};

/* The patience is the URI's serverSelectionTimeoutMS, or 30 s. */
struct retry retry_new(const mongoc_client_t *client);

/* Whether the failure is one of the network, or of a server that is not or no longer primary. */
bool retry_cause_is_transient(const struct retry *retry);
/* Pauses before another try. False if the deadline has passed. */
bool retry_wait(struct retry *retry);
/* For a call that is safe to repeat: `do done = call(&r->cause); while (retry_again(r, done));` */
bool retry_again(struct retry *retry, bool done);

#endif
