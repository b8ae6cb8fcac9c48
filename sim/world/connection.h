/* A client of one instance, and the sync stream that feeds it while it is connected. */
#ifndef SIM_WORLD_CONNECTION_H
#define SIM_WORLD_CONNECTION_H

#include "core/rules/client_request.h"
#include "sim/client/client.h"
#include "sim/world/job.h"

/* A connection, its user and its request all lie in the world's arena. */
struct connection {
    struct listener taker; /* Hands lines to the client. */
    struct instance *instance;
    struct text name;
    size_t index;     /* Among all the world's clients. */
    struct text user; /* The token's `sub`. */
    /* Only the token, the connection parameters and the subscriptions are set. */
    struct request request;
    struct client *client;
    struct arena line_arena; /* Holds the line that is being read. */
    struct port_job *stream; /* The service's `sync` job. Null while disconnected. */

    int64_t failed_checkpoint; /* The last completion, if its checksums failed; otherwise -1. */
    int64_t stalls;            /* Consecutive steps that made no progress. */

    /* The lines sent since the first `save=`, and how many of those bytes each file has got. */
    struct buffer sent;
    struct map saved;

    /* These describe the current step. */
    struct client_sync *sync; /* May be null. */
    enum { STAYS, RECONNECTS, GIVES_UP } reaction;
    enum status saving;
};

/* Adds a client to the world. Give it its request with connection_change(). */
struct connection *connection_new(struct instance *instance, struct text name);
/* Both arguments must lie in the world's arena. A client that is connected connects anew. */
enum status connection_change(struct connection *connection, struct text user,
                              const struct request *request);
/* The arguments of the service's jobs `sync` and `client-buckets`. */
struct text connection_arguments(const struct connection *connection, struct arena *arena);

/* Streams to a connected client until nothing is left to send. It connects again only after a
 * checksum failure, or when the server has ended the stream. A client that is refused is
 * disconnected, and that is not an error. */
enum status connection_catch_up(struct connection *connection);
/* Disconnects the client, and ends its paused `sync` jobs. */
void connection_drop(struct connection *connection);
void connection_free(struct connection *connection);

/* Connects if need be, and streams until nothing is left to send. Killing the job disconnects. */
struct client_sync {
    struct job job;
    struct connection *connection;
    const char *save_path;
    int64_t ops, redownloads; /* Ops received, and buckets that failed validation. */
};

/* Unless `save_path` is null, each line is appended to that file, after any lines that the client
 * was sent since it last saved there. */
struct job *client_sync_new(struct connection *connection, struct text name, const char *save_path);

#endif
