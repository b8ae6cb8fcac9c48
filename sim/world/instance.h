/* One installation of the service, with storage of its own. */
#ifndef SIM_WORLD_INSTANCE_H
#define SIM_WORLD_INSTANCE_H

#include "backends/wrappers/counting.h"
#include "backends/wrappers/failing.h"
#include "backends/wrappers/watched.h"
#include "core/base/vector.h"
#include "core/replicate/batching.h"
#include "sim/world/lag.h"
#include "sim/world/listener.h"
#include "sim/world/source_db.h"

/* The replication job of one stream. */
struct replication_job {
    int64_t stream;
    bool is_served;
    struct writer *writer; /* Null while the job is down. */
    int64_t restart_ms;    /* When an instance that runs by itself brings it up again. */

    bool started; /* By hand: the writer has started, and has read up to `cursor`. */
    int64_t cursor;
    bool flushing; /* By hand: a flush has begun, and no more is read until it ends. */

    struct batcher *batcher; /* Otherwise this drives the writer. */
    struct actor actor;
};

struct instance {
    struct observer observer;
    struct world *world;
    struct text name;
    size_t index;
    bool by_hand; /* Otherwise it runs by itself in virtual time. */
    enum policy policy;

    /* Its backend is `storage` seen through the witnesses, `costs` and `fail`. */
    struct context context;
    struct backend *storage;
    struct watched_backend watched;
    struct counting_backend counting;
    struct failing_backend failing;
    struct marker_failure marker_failure;

    struct checksum_cache *cache; /* A crash replaces it. */
    int64_t crashes;

    /* In custom mode, the event that writes checkpoints. No value in managed mode. */
    struct text checkpoint_event;
    /* Firings that no `events` command has shown yet, if the world keeps them. */
    VECTOR(struct observed_event) events;

    /* One for each live stream, oldest first, unless `replicas_stale`. A full deploy has two. */
    VECTOR(struct replication_job) replicas;
    bool replicas_stale;
    int64_t down_until_ms;
    bool starts_from_beginning; /* While its first stream starts, if that needs no snapshot. */
    bool holds_snapshots;       /* From `deploy hold` until `snapshot` or `settle`. */
    struct text newest_yaml;

    struct lag lag;
};

/* Adds an instance that is driven by hand, with empty storage. */
enum status instance_new(struct world *world, struct text name, struct instance **added);
void instance_free(struct instance *instance);
struct instance *instance_named(const struct world *world, struct text name); /* Or null. */

/* For `checkpoint-mode`. The name is copied. */
void instance_set_checkpoint_event(struct instance *instance, struct text event);

/* Call after changing the set of live configs other than through replication.h: the instance's
 * replication jobs then restart from storage. */
void instance_restart_jobs(struct instance *instance);

/* While they are held, an instance that runs by itself leaves its snapshots to `snapshot`. */
void instance_hold_snapshots(struct instance *instance, bool holds);

/* Frees all its memory: jobs, connections and the cache. One that runs by itself is then down for
 * `restart_ms`. */
void instance_crash(struct instance *instance);

void instance_disturbed(struct instance *instance);

#endif
