/* `deploy`: the life of configs, ids, source tables and collections, and when a checkpoint may be
 * published. What a `load` brings is taken in but not judged. */
#ifndef SIM_CHECK_DEPLOY_H
#define SIM_CHECK_DEPLOY_H

#include "sim/check/model/instance_model.h"

/* For a write to `sync_config`, `source_table_S` and `sync_rules`. In one transaction they are to
 * be seen in this order, and followed by the last call. */
void deploy_see_config(struct instance_model *model, const struct actor *actor,
                       const struct write *write);
void deploy_see_table(struct instance_model *model, const struct actor *actor,
                      const struct write *write);
void deploy_see_stream(struct instance_model *model, const struct actor *actor,
                       const struct write *write);
void deploy_see_stages(struct instance_model *model, const struct actor *actor);

void deploy_see_create(struct instance_model *model, const struct actor *actor,
                       const struct collection *collection);
void deploy_see_drop(struct instance_model *model, const struct collection *collection);
void deploy_see_cleanup_step(struct instance_model *model, const struct actor *actor);

/* Once a stopped config's entry has gone, or its stream has been terminated. */
void deploy_judge_leftovers(struct instance_model *model, const struct stream_model *stream);

#endif
