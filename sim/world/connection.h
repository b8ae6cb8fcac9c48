/* A client of one instance, and the sync stream that feeds it while it is connected. */
#ifndef SIM_WORLD_CONNECTION_H
#define SIM_WORLD_CONNECTION_H

#include "sim/world/job.h"

/* To be settled with core/sync and sim/client: see connection.c. */
struct connection {
    struct instance *instance;
    struct text name;
    size_t index; /* Among all the world's clients. */
    struct text user;
    struct client *client;
    struct sync_stream *stream; /* Null while it is not connected. */
};

#endif
