/* What `once` knows of the events that a replication job may fire. */
#ifndef SIM_CHECK_INVARIANTS_ONCE_H
#define SIM_CHECK_INVARIANTS_ONCE_H

#include "sim/check/check.h"

/* The definition of the event that fired, or null if the job has no such event. */
const struct config_event *once_definition(struct instance_model *model,
                                           const struct observed_event *firing);

#endif
