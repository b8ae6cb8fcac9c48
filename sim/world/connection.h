/* A client of one instance, and the sync stream that feeds it while it is connected. */
#ifndef SIM_WORLD_CONNECTION_H
#define SIM_WORLD_CONNECTION_H

#include "core/rules/client_request.h"
#include "sim/client/client.h"
#include "sim/world/job.h"
#include "sim/world/peer.h"

typedef VECTOR(struct request_subscription) subscription_list;

/* A connection lies in the world's arena. Its name, user and request last until they are changed.
 */
struct connection {
    struct listener taker; /* Hands lines to the client. */
    struct instance *instance;
    struct text name;
    size_t index;          /* Among all the world's clients. */
    struct text user;      /* The token's `sub`. */
    struct text client_id; /* No value if the client has none. */
    /* Only the token, the connection parameters and the subscriptions are set. */
    struct request request;
    subscription_list subscribed; /* Where `subscribe` keeps the request's subscriptions. */
    struct text claims; /* BSON, kept because a later `client` changes only what it names. */
    struct client *client;
    struct peer *peer; /* The real SDK that is sent the same lines, or null. */
    /* The stream is a real SDK's, now or in a replay. The SDK decides when to hang up and when to
     * connect again, so the client does neither. */
    bool is_remote;
    /* The client resumed from ops that the service has not published, as when an SDK's database was
     * filled by another service. Nobody knows what it holds, so the checks pass over its lines. */
    bool is_ahead;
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
/* The instance's client of that name, or null. */
struct connection *connection_named(const struct instance *instance, struct text name);
/* Makes a client nameless and empty, so that its place can be used again. The name that it is then
 * given is borrowed, and connection_change() must follow. */
void connection_retire(struct connection *connection);
void connection_rename(struct connection *connection, struct text name);
/* Both arguments are borrowed. A client that is connected connects anew. */
enum status connection_change(struct connection *connection, struct text user,
                              const struct request *request);
/* The name under which the service keeps the client's write checkpoints. */
struct text connection_checkpoint_user(const struct connection *connection, struct arena *arena);
/* The arguments of the service's jobs `sync` and `client-buckets`. */
struct text connection_arguments(const struct connection *connection, struct arena *arena);

/* Starts the sync stream of a client that is not connected. */
enum status connection_open(struct connection *connection);
/* Takes one step of a connected client's stream. `*idle` says that nothing was left to send, or
 * that the stream has ended. */
enum status connection_step(struct connection *connection, bool *idle);
/* Streams to a connected client until nothing is left to send. It connects again only after a
 * checksum failure, or when the server has ended the stream. A client that is refused is
 * disconnected, and that is not an error. */
enum status connection_catch_up(struct connection *connection);
/* Disconnects the client, and ends its paused `sync` jobs. */
void connection_drop(struct connection *connection);
void connection_free(struct connection *connection);

/* Whether `settle` must leave the client up to date. It cannot wait for an SDK that reads slowly.
 */
static inline bool connection_must_settle(const struct connection *connection)
{
    return connection->stream && !connection->is_ahead &&
           !(connection->peer && connection->peer->is_backed_up);
}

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
