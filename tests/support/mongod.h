/* A private MongoDB server on loopback, with its data in a temporary folder. The program is
 * $BUCKETSIM_MONGOD, or mongod on PATH. */
#ifndef TESTS_SUPPORT_MONGOD_H
#define TESTS_SUPPORT_MONGOD_H

#include <sys/types.h>

#include "core/base/error.h"

enum mongod_role { MONGOD_STANDALONE, MONGOD_UNINITIATED, MONGOD_PRIMARY };

struct mongod {
    pid_t id;
    int port;
    char uri[64], folder[512];
};

/* A socket bound to a free port of 127.0.0.1, or -1. */
int bind_loopback(int *port);

/* Returns once the server is ready. It accepts fail points. */
enum status mongod_start(struct mongod *server, enum mongod_role role, struct error *error);
/* Kills it and removes its folder. It can be repeated. */
void mongod_stop(struct mongod *server);

#endif
