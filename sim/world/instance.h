/* One installation of the service, with storage of its own. */
#ifndef SIM_WORLD_INSTANCE_H
#define SIM_WORLD_INSTANCE_H

#include "core/base/vector.h"
#include "core/replicate/batching.h"
#include "sim/world/witness.h"

struct instance {
    struct world *world;
    struct text name;
    size_t index;
    bool by_hand; /* Otherwise it runs by itself in virtual time. */
    enum policy policy;

    /* Its backend is `storage` seen through the witnesses, `fail` and `costs`. */
    struct context context;
    struct backend *storage;
    struct checksum_cache *cache; /* A crash replaces it. */
    int64_t crashes;

    /* In custom mode, the event that writes checkpoints. No value in managed mode. */
    struct text checkpoint_event;
    /* Firings that no `events` command has shown yet, if the world keeps them. */
    VECTOR(struct observed_event) events;

    struct instance_parts *parts; /* The world's own business. */
};

/* For `checkpoint-mode`. The name is copied. */
void instance_set_checkpoint_event(struct instance *instance, struct text event);

/* Call after changing the set of live configs other than through replication.h: the instance's
 * replication jobs then restart from storage. */
void instance_restart_jobs(struct instance *instance);

#endif
