/* Virtual time: the queue of what the instances that run by themselves will do next. */
#ifndef SIM_WORLD_CLOCK_H
#define SIM_WORLD_CLOCK_H

#include "sim/world/world.h"

#define CLOCK_MAX_MS (INT64_C(100) * 365 * 24 * 60 * 60 * 1000)

/* Takes every step that is due strictly before the new time, so the next command goes before any
 * step due in the same millisecond. It is bad input to go more than CLOCK_MAX_MS past the start, or
 * to span more keepalives than can be simulated in a few minutes. */
enum status clock_advance(struct world *world, int64_t duration_ms);

/* Moves the clock to the next step and takes it. Sets `*idle` instead if only keepalives are left.
 */
enum status clock_tick(struct world *world, bool *idle);

#endif
