/* The custom checkpoint that a firing must queue, worked out from the event's payload query. */
#ifndef SIM_CHECK_PAYLOAD_H
#define SIM_CHECK_PAYLOAD_H

#include "sim/check/model/instance_model.h"

/* Call with each firing, and with null once its handlers have run. */
void payload_see_firing(struct instance_model *model, const struct observed_event *firing);
void payload_see_queued(struct instance_model *model, const struct observed_checkpoint *queued);

#endif
