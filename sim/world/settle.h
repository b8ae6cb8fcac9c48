/* Bringing a world to rest. */
#ifndef SIM_WORLD_SETTLE_H
#define SIM_WORLD_SETTLE_H

#include "sim/world/world.h"

/* Disarms failures, runs paused jobs to their ends, finishes deploys, commits all changes, and
 * streams to the connected clients until they have everything. */
enum status world_settle(struct world *world);

#endif
