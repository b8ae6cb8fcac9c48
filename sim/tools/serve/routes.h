/* What the server answers. Each function answers its request. */
#ifndef SIM_TOOLS_SERVE_ROUTES_H
#define SIM_TOOLS_SERVE_ROUTES_H

#include "sim/tools/serve/exchange.h"

/* Applies the guards, and then calls one of the routes below. */
void route_request(struct exchange *exchange);

void route_sync_stream(struct exchange *exchange);
void route_write_checkpoint(struct exchange *exchange);
void route_checkpoint_request(struct exchange *exchange);
void route_upload(struct exchange *exchange);
void route_control(struct exchange *exchange);

/* If either of these fails, it answers the request and returns false. A broken invariant is no
 * failure of the request. */

/* Runs commands that a route has written. */
bool route_run_commands(struct exchange *exchange, struct text commands);
/* Commits and streams, unless the instances commit by themselves as virtual time passes. */
bool route_commit(struct exchange *exchange);

#endif
