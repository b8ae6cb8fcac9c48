/* `deploy`: the life of configs, ids, source tables and collections, and when a checkpoint may be
 * published. What a `load` brings is taken in but not judged. */
#ifndef SIM_CHECK_DEPLOY_H
#define SIM_CHECK_DEPLOY_H

#include "sim/check/shadow.h"

/* For a write to `sync_config`, `source_table_S` and `sync_rules`. In one transaction they are to
 * be seen in this order, and followed by the last call. */
void deploy_see_config(struct shadow *shadow, const struct actor *actor, const struct write *write);
void deploy_see_table(struct shadow *shadow, const struct actor *actor, const struct write *write);
void deploy_see_stream(struct shadow *shadow, const struct actor *actor, const struct write *write);
void deploy_see_stages(struct shadow *shadow, const struct actor *actor);

void deploy_see_create(struct shadow *shadow, const struct actor *actor,
                       const struct collection *collection);
void deploy_see_drop(struct shadow *shadow, const struct collection *collection);
void deploy_see_cleanup_step(struct shadow *shadow, const struct actor *actor);

/* Once a stopped config's entry has gone, or its stream has been terminated. */
void deploy_judge_leftovers(struct shadow *shadow, const struct shadow_stream *stream);

#endif
