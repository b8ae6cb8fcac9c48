/* `once`: within a run of a replication job no firing is repeated, and across runs none is lost. */
#ifndef SIM_CHECK_ONCE_H
#define SIM_CHECK_ONCE_H

#include "sim/check/model/instance_model.h"

void once_see_job_start(struct instance_model *model, int64_t stream_id);
void once_see_firing(struct instance_model *model, const struct observed_event *firing);
/* The definition of the event that fired, or null if the job has none such. */
const struct config_event *once_definition(struct instance_model *model,
                                           const struct observed_event *firing);
void once_see_change_saved(struct instance_model *model, int64_t stream, int64_t lsn);
/* Call when a source table's snapshot has ended. */
void once_judge_snapshot(struct instance_model *model, const struct stream_model *stream,
                         const struct table_model *table);
void once_judge_published(struct instance_model *model, const struct config_model *config,
                          int64_t lsn);

#endif
