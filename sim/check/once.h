/* `once`: within a run of a replication job no firing is repeated, and across runs none is lost. */
#ifndef SIM_CHECK_ONCE_H
#define SIM_CHECK_ONCE_H

#include "sim/check/shadow.h"

void once_see_job_start(struct shadow *shadow, int64_t stream_id);
void once_see_firing(struct shadow *shadow, const struct observed_event *firing);
/* The definition of the event that fired, or null if the job has none such. */
const struct config_event *once_definition(struct shadow *shadow,
                                           const struct observed_event *firing);
void once_see_change_saved(struct shadow *shadow, int64_t stream, int64_t position);
/* Call when a source table's snapshot has ended. */
void once_judge_snapshot(struct shadow *shadow, const struct shadow_stream *stream,
                         const struct shadow_table *table);
void once_judge_publication(struct shadow *shadow, const struct shadow_config *config,
                            int64_t position);

#endif
