/* Write checkpoints, managed and custom: none is reported too early, under the wrong config, or
 * never. */
#ifndef SIM_CHECK_WRITE_CHECKPOINTS_H
#define SIM_CHECK_WRITE_CHECKPOINTS_H

#include "sim/check/clients.h"

void write_checkpoints_see_mode(struct instance_model *model);
void write_checkpoints_see_record(struct instance_model *model, const struct actor *actor,
                                  const struct write *write);
void write_checkpoints_see_request(struct instance_model *model, const struct run_event *event);
/* What is queued next comes from this firing; with null, from none. */
void write_checkpoints_see_firing(struct instance_model *model,
                                  const struct observed_event *firing);
void write_checkpoints_see_queued(struct instance_model *model,
                                  const struct observed_checkpoint *queued);

void write_checkpoint_judge_read(struct instance_model *model,
                                 const struct observed_checkpoint *read);
void write_checkpoint_judge_line(struct client_model *client, const struct sync_line *line);
void write_checkpoint_judge_rest(struct client_model *client);

#endif
