/* Starts the adapter. Its TypeScript is built into the program, and lies in a temporary folder only
 * until Node has read it. */
#ifndef SIM_SERVICE_POWERSYNC_LAUNCH_H
#define SIM_SERVICE_POWERSYNC_LAUNCH_H

#include "sim/service/powersync/subprocess.h"

/* Zero it first. */
struct launch {
    char folder[512];
};

/* Runs the adapter with $BUCKETSIM_NODE, or else the `node` on PATH. If $BUCKETSIM_ADAPTER is set,
 * that program is run in its place. Call launch_tidy() once the child has answered, or this fails.
 */
enum status launch_adapter(struct launch *launch, struct subprocess *child, struct error *error);
void launch_tidy(struct launch *launch);

#endif
