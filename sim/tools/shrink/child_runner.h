/* Runs candidates in a child process, which may crash or hang without harm. */
#ifndef SIM_TOOLS_SHRINK_CHILD_RUNNER_H
#define SIM_TOOLS_SHRINK_CHILD_RUNNER_H

#include <sys/types.h>

#include "sim/tools/shrink/shrink.h"

struct child_runner {
    const struct shrink_options *options;
    const char *file;
    double timeout_seconds;   /* A run that takes longer counts as hung. */
    bool steps_reset_timeout; /* The timeout then counts from the run's latest step. */
    int64_t runs, commands;
    pid_t child; /* 0 until one is needed, and again after it has died. */
    int socket;
};

/* Sent from the child to the parent, so it holds no pointer. */
struct child_result {
    bool is_heartbeat; /* The run is still taking steps, and nothing else is filled in. */
    enum status status;
    char invariant[16]; /* If broken. */
    uint64_t known;     /* On a service, the `live` faults that explain that. */
    int64_t commands;
    struct error error; /* Without its code. */
};

void child_runner_run(struct child_runner *child_runner, struct text text, uint64_t faults,
                      struct child_result *result);
/* Fails if the child could not clean up after itself. */
enum status child_runner_close(struct child_runner *child_runner, struct error *error);

#endif
