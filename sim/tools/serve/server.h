/* The HTTP server: its socket, its limits and its loop. A request passes the guards (guards.h) and
 * goes to its route (routes.h), which acts on the simulation. All of it runs on one thread. */
#ifndef SIM_TOOLS_SERVE_SERVER_H
#define SIM_TOOLS_SERVE_SERVER_H

#include "sim/tools/serve/shadows.h"

enum {
    SERVE_MAX_HEADER_BYTES = 32 << 10,
    SERVE_MAX_BODY_BYTES = 8 << 20,
    /* libevent 2.1 refuses a body with a page of HTML, and hangs up while the client still sends.
     * So it reads this much, and the guards give the refusal that an SDK can show. */
    SERVE_READ_BODY_BYTES = 4 * SERVE_MAX_BODY_BYTES,
    SERVE_MAX_STREAMS = 2000,
    SERVE_IDLE_SECONDS = 60,
    CONTROL_TOKEN_BYTES = 16
};

struct server_options {
    int port;                   /* 0 picks a free one. */
    const char *const *origins; /* Besides the loopback ones. */
    size_t origin_count;
};

struct server {
    struct server_options options; /* The port is the one in use. */
    struct simulation *simulation;
    struct shadows shadows;
    char control_token[2 * CONTROL_TOKEN_BYTES + 1];

    struct event_base *events;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *tick;
    int max_sockets;
    size_t max_streams, stream_count;
};

/* Listens on 127.0.0.1. The server must not move, and must be closed even if opening fails. */
enum status server_open(struct server *server, struct simulation *simulation,
                        const struct server_options *options, struct error *error);
/* Waits a tenth of a second at most, and deals with all that is ready. */
enum status server_turn(struct server *server, struct error *error);
/* Ends the streams, and finishes the recording. */
enum status server_close(struct server *server, struct error *error);

#endif
