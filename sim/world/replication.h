/* Starts deploys and commits, and records what an instance that is added later must copy. */
#ifndef SIM_WORLD_REPLICATION_H
#define SIM_WORLD_REPLICATION_H

#include "sim/world/job.h"

/* The YAML must last as long as the world. */
enum status deploy_start(struct instance *instance, struct text name, struct text yaml, bool full,
                         bool hold, struct job **started);
/* Deploys the config that puts every table into one bucket, as if before the first change. */
enum status deploy_default_config(struct instance *instance);
/* Gives a further instance the newest config and the checkpoint mode of the first. */
enum status deploy_like_first(struct instance *instance);

/* Replicates and commits every pending change, on an instance that is driven by hand. */
enum status commit_all(struct instance *instance);

#endif
