/* `state` without a client: goes through every checkpoint that a config has published, and holds
 * the live PUTs of its buckets against the source at that position. It cannot know which bucket a
 * row belongs in, but it finds a row that is in none, is stale, or has outlived its source row. */
#ifndef SIM_CHECK_AUDIT_H
#define SIM_CHECK_AUDIT_H

#include "sim/check/model/instance_model.h"

/* Takes up where the last call left off. */
void audit_checkpoints(struct instance_model *model);
void audit_free(struct audit *audit); /* May be null. */

#endif
