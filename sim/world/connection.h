/* A client of one instance, and the sync stream that feeds it while it is connected. */
#ifndef SIM_WORLD_CONNECTION_H
#define SIM_WORLD_CONNECTION_H

#include "core/rules/request.h"
#include "sim/client/client.h"
#include "sim/world/job.h"

/* Its texts lie in the world's arena. */
struct connection {
    struct instance *instance;
    struct text name;
    size_t index;     /* Among all the world's clients. */
    struct text user; /* The token's `sub`. */
    /* Its token, connection parameters and subscriptions; the other members are not set. */
    struct request request;
    struct client *client;
    struct sync_stream *stream; /* Null while it is not connected. */
};

/* One step of a connected client. It connects again only after a checksum failure, or when the
 * server has ended the stream. A client that is refused is disconnected, and that is no error. */
enum status connection_step(struct connection *connection, bool *idle);
/* Disconnects it, if it is connected. */
void connection_drop(struct connection *connection);
void connection_free(struct connection *connection);

#endif
