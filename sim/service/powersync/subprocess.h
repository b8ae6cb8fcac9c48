/* The child process that runs a service, and the lines that pass to and from it. */
#ifndef SIM_SERVICE_POWERSYNC_SUBPROCESS_H
#define SIM_SERVICE_POWERSYNC_SUBPROCESS_H

#include <sys/types.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Zeroed, there is none. */
struct subprocess {
    pid_t id;
    int socket;            /* Its stdin and stdout. Its stderr is ours. */
    struct buffer request; /* Whole lines, which go out with the next exchange. */
    struct buffer reply;
};

enum exchange { EXCHANGE_DONE, EXCHANGE_CHILD_GONE, EXCHANGE_TOO_SLOW, EXCHANGE_INTERRUPTED };

/* `command` ends with a null, and its program is looked for on PATH. Gives errno if that cannot be
 * run, and otherwise 0. */
int subprocess_start(struct subprocess *child, const char *const *command);
/* Sends the request, and receives one line as the reply. After anything but EXCHANGE_DONE, the
 * child can only be stopped. */
enum exchange subprocess_exchange(struct subprocess *child, double seconds);
/* Kills it, with all that it has started. If it had ended by itself, `how` is told in what way:
 * "exited with status 1". That may be null. */
void subprocess_stop(struct subprocess *child, struct buffer *how);

#endif
