/* Each real SDK is shadowed by one of the world's clients, which is sent the same lines. An SDK is
 * known by its user and its client id, and gets the same shadow when it connects again. */
#ifndef SIM_TOOLS_SERVE_SHADOWS_H
#define SIM_TOOLS_SERVE_SHADOWS_H

#include "sim/tools/serve/simulation.h"

/* Unless it is recording, the server keeps this many shadows of SDKs that have disconnected. One
 * that comes back later gets a new shadow, which is filled from storage. */
enum { SHADOWS_MAX_IDLE = 32 };

struct shadow {
    struct peer peer;
    struct connection *connection;
    struct arena identity, request; /* For the connection's name and keys, and for its request. */
    struct text user;
    int64_t last_used;

    /* The open stream, which streams.c looks after. */
    struct server *server;
    struct evhttp_request *response; /* Null unless there is one. */
    bool takes_bson;
    double expires_at, next_keepalive; /* In seconds since 1970. */
};

struct shadows {
    struct simulation *simulation;
    VECTOR(struct shadow *) all;
    int64_t uses, namesakes;
};

/* The SDK's latest shadow, or null. Two streams may give the same client id, so a stream asks only
 * for a shadow that has none. */
struct shadow *shadow_find(struct shadows *shadows, struct text user, struct text client_id,
                           bool must_be_idle);
/* These two act on the world: see simulation_perform(). The new shadow is named after its user,
 * with a number if that name is taken. It needs a request. */
struct shadow *shadow_new(struct shadows *shadows, struct text user, struct text client_id);
enum status shadow_set_request(struct shadows *shadows, struct shadow *shadow,
                               const struct request *request);

void shadows_record_rows(struct shadows *shadows);
/* Call once no stream is open. Only closing the simulation may follow. */
void shadows_free(struct shadows *shadows);

#endif
