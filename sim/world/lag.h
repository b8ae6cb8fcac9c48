/* How far behind the source an instance has been: the figures of the `lag` command. */
#ifndef SIM_WORLD_LAG_H
#define SIM_WORLD_LAG_H

#include <stddef.h>
#include <stdint.h>

struct instance;
struct run_event;

struct lag {
    int64_t visible;     /* The LSN up to which clients can see the source. */
    size_t acknowledged; /* How many of `world->requests` are acknowledged. */
    int64_t commits, flushes;
    int64_t max_lag_ms, ack_wait_ms;
    int64_t caught_up_ms; /* When the last row became visible, from the start of the run. */
};

/* Call with each of the service's events. */
void lag_see(struct instance *instance, const struct run_event *event);
/* Call when the served checkpoint reaches `lsn`, or with 0 after a new write checkpoint request. */
void lag_advance(struct instance *instance, int64_t lsn);

#endif
