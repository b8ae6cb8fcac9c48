/* The open sync streams. A stream takes steps only while its SDK keeps up with reading, so a slow
 * reader costs one line and a small buffer, and holds up nobody. */
#ifndef SIM_TOOLS_SERVE_STREAMS_H
#define SIM_TOOLS_SERVE_STREAMS_H

#include "sim/tools/serve/exchange.h"

#define NDJSON_TYPE "application/x-ndjson"
#define BSON_STREAM_TYPE "application/vnd.powersync.bson-stream"

/* Answers the request with the stream of a shadow that has just connected. */
void stream_open(struct exchange *exchange, struct shadow *shadow, bool takes_bson);

/* Call after anything that changes the world. It sends what is new, and ends the answers whose
 * streams have ended. */
void streams_advance(struct server *server);
/* Call often. It sends the keepalives that are due, and ends the streams of expired tokens. */
void streams_keep_alive(struct server *server);
void streams_close_all(struct server *server);

#endif
