/* A client of one instance, and the sync stream that feeds it while it is connected. */
#ifndef SIM_WORLD_CONNECTION_H
#define SIM_WORLD_CONNECTION_H

#include "core/rules/client_request.h"
#include "sim/client/client.h"
#include "sim/world/job.h"

/* It lies in the world's arena, as does all that its user and request point to. */
struct connection {
    struct instance *instance;
    struct text name;
    size_t index;     /* Among all the world's clients. */
    struct text user; /* The token's `sub`. */
    /* Its token, connection parameters and subscriptions; the other members are not set. */
    struct request request;
    struct client *client;
    struct sync_connection *stream; /* Null while it is not connected. */

    struct actor actor;     /* For the steps that no `sync` job takes. */
    bool failed_validation; /* At its last completion, of this checkpoint: */
    int64_t failed_checkpoint;
    int64_t stalls; /* Steps in a row that got nowhere. */

    /* The lines sent since its first `save=`, and for each file how many bytes of them it has. */
    struct buffer sent;
    struct map saved;
};

/* Adds a client to the world. Give it its request with connection_change(). */
struct connection *connection_new(struct instance *instance, struct text name);
/* Both arguments must lie in the world's arena. A client that is connected connects anew. */
void connection_change(struct connection *connection, struct text user,
                       const struct request *request);

/* One step of a connected client. It connects again only after a checksum failure, or when the
 * server has ended the stream. A client that is refused is disconnected, and that is no error. */
enum status connection_step(struct connection *connection, bool *idle);
/* Disconnects it, if it is connected. Its paused `sync` jobs end. */
void connection_drop(struct connection *connection);
void connection_free(struct connection *connection);

/* Connects if need be, and streams until nothing is left to send. Killing it disconnects. */
struct sync_job {
    struct job job;
    struct connection *connection;
    const char *save_path;
    int64_t ops, redownloads; /* Ops received, and buckets that failed validation. */
};

/* Unless `save_path` is null, each line is appended to that file, after any lines that the client
 * was sent since it last saved there. */
struct sync_job *sync_job_new(struct connection *connection, const char *save_path);

#endif
