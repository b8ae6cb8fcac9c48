/* `progress`: what must be so once `settle` has brought all to rest. */
#ifndef SIM_CHECK_PROGRESS_H
#define SIM_CHECK_PROGRESS_H

#include "sim/check/clients.h"

void progress_judge_instance(struct instance_model *model);
void progress_judge_client(struct client_model *client);

#endif
