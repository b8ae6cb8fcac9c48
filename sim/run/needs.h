/* What a scenario needs of a service. It is found while the file is checked, so that a service
 * which lacks any of it skips the file before anything runs. */
#ifndef SIM_RUN_NEEDS_H
#define SIM_RUN_NEEDS_H

#include "sim/run/command.h"
#include "sim/run/validate.h"

/* Call for each command, after its `check`. */
void script_note_needs(struct script *script, const struct statement *statement,
                       const struct call *call);
/* Gives error_lacks() for the first need that the service does not meet. */
enum status script_check_needs(const struct script *script, const struct run_options *options,
                               const struct lacks *lacks, struct error *error);

#endif
