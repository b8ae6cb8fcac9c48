/* What other commands need of clients. */
#ifndef SIM_RUN_COMMANDS_CLIENT_H
#define SIM_RUN_COMMANDS_CLIENT_H

#include "sim/run/command.h"
#include "sim/world/connection.h"

enum { CLIENT_MAX_SUBSCRIPTIONS = 2000 };

/* The client that the argument CLIENT names: that of the instance in use, or else the first of
 * that name. An unknown one is bad input. */
enum status call_find_client(struct call *call, struct connection **connection);

#endif
