/* Finding the `live` fault that explains a failure. */
#ifndef SIM_RUN_BLAME_H
#define SIM_RUN_BLAME_H

#include "sim/run/run.h"

/* Replays the scenario on the runner's model, with the faults of `options` and some of `suspects`.
 * The suspects explain a failure if the scenario holds without them and fails likewise with
 * them: the same invariant on the same line, as one that breaks on another line is another failure.
 * `*culprits` gets one suspect that is enough by itself, or else a set from which none can be
 * left out; and 0 if the suspects do not explain the failure. The runner's earlier outcome is lost.
 * Fails only with STATUS_ENVIRONMENT.
 *
 * To explain the failure of another service, withhold the evidence that it lacks. Otherwise a check
 * that only the model allows may stop the replay first. */
enum status faults_blame(struct runner *runner, const struct scenario *scenario,
                         const struct run_options *options, uint64_t suspects,
                         const struct error *failure, uint64_t *culprits, struct error *error);

#endif
