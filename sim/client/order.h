/* The protocol's rules for the order of checkpoints, data lines and ops. The client applies them to
 * every line, in a simulated connection and in `verify` alike. A real SDK does not enforce them, so
 * a line that breaks one is reported and then applied all the same. */
#ifndef SIM_CLIENT_ORDER_H
#define SIM_CLIENT_ORDER_H

#include "sim/client/client.h"

/* Call this before the line is applied. The result has no message if the line is in order. */
struct line_breach order_judge(struct client *client, const struct sync_line *line);

#endif
