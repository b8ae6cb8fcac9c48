/* Who may talk to the server. Listening on loopback keeps other machines out, but not web pages: a
 * page may call any address, or point a name of its own at 127.0.0.1. */
#ifndef SIM_TOOLS_SERVE_GUARDS_H
#define SIM_TOOLS_SERVE_GUARDS_H

#include "sim/tools/serve/exchange.h"

/* Each of these refuses the request unless it returns true. */

/* Checks Host and Origin. For an origin that may call, it adds the headers that say so. */
bool guard_caller(struct exchange *exchange);
bool guard_body_size(struct exchange *exchange);
bool guard_control_token(struct exchange *exchange);
bool guard_user_token(struct exchange *exchange); /* Fills in `exchange->token`. */

/* Turns a value of --origin into what a browser sends: SCHEME://HOST[:PORT]. */
enum status origin_parse(const char *given, struct arena *arena, const char **origin,
                         struct error *error);

#endif
