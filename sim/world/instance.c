#include "sim/world/instance.h"

#include "backends/storage.h"
#include "core/bucket/cache.h"
#include "sim/world/connection.h"
#include "sim/world/replicas.h"
#include "sim/world/world.h"

static void show(struct instance *instance, struct run_event event)
{
    event.instance = instance;
    world_emit(instance->world, event);
}

static void applied(void *instance, const struct transaction *transaction)
{
    show(instance, (struct run_event){.kind = EVENT_APPLY, .transaction = transaction});
}

static void created(void *instance, const struct collection *collection)
{
    show(instance, (struct run_event){.kind = EVENT_CREATE, .collection = collection});
}

static void dropped(void *instance, const struct collection *collection)
{
    show(instance, (struct run_event){.kind = EVENT_DROP, .collection = collection});
}

static void noticed(struct observer *self, const struct notice *notice)
{
    struct instance *instance = (struct instance *)self;
    struct world *world = instance->world;
    if (notice->kind == NOTICE_EVENT_FIRED && world->setup.keeps_events) {
        struct observed_event event = notice->event;
        event.name = text_copy(&world->arena, event.name);
        event.table = text_copy(&world->arena, event.table);
        event.key = item_copy(&world->arena, event.key);
        event.row = text_copy(&world->arena, event.row);
        vector_push(&instance->events, event);
    }
    show(instance, (struct run_event){.kind = EVENT_NOTICE, .notice = notice});
}

enum status instance_new(struct world *world, struct text name, struct instance **added)
{
    struct backend *storage;
    enum status status =
        storage_acquire(world->setup.storage, &storage, world->setup.context.error);
    if (status != STATUS_OK) return status;

    struct instance *instance = *added = arena_new(&world->arena, struct instance);
    instance->observer.notify = noticed;
    instance->world = world;
    instance->name = text_copy(&world->arena, name);
    instance->index = world->instances.count;
    instance->by_hand = instance->replicas_stale = true;
    instance->replicas.arena = &world->arena;
    instance->cache = checksum_cache_new();

    instance->storage = storage;
    watched_backend_init(&instance->watched, storage,
                         (struct storage_watcher){instance, applied, created, dropped});
    counting_backend_init(&instance->counting, &instance->watched.wrapper.backend);
    failing_backend_init(&instance->failing, &instance->counting.wrapper.backend);
    instance->context = world->setup.context;
    instance->context.backend = &instance->failing.wrapper.backend;
    instance->context.observer = &instance->observer;

    vector_push(&world->instances, instance);
    show(instance, (struct run_event){.kind = EVENT_INSTANCE});
    return STATUS_OK;
}

void instance_free(struct instance *instance)
{
    instance_restart_jobs(instance);
    checksum_cache_free(instance->cache);
    vector_free(&instance->events);
    storage_release(instance->world->setup.storage, instance->storage);
}

struct instance *instance_named(const struct world *world, struct text name)
{
    vector_each (instance, &world->instances)
        if (text_equal((*instance)->name, name)) return *instance;
    return NULL;
}

void instance_set_checkpoint_event(struct instance *instance, struct text event)
{
    instance->checkpoint_event = text_copy(&instance->world->arena, event);
    show(instance, (struct run_event){.kind = EVENT_KNOBS});
}

void instance_restart_jobs(struct instance *instance)
{
    vector_each (replica, &instance->replicas) replica_close(replica);
    instance->replicas.count = 0;
    instance->replicas_stale = true;
}

void instance_hold_snapshots(struct instance *instance, bool holds)
{
    /* A job is told when it starts. */
    if (instance->holds_snapshots != holds && !instance->by_hand) instance_restart_jobs(instance);
    instance->holds_snapshots = holds;
}

void instance_crash(struct instance *instance)
{
    struct world *world = instance->world;
    instance_disturbed(instance);
    vector_each (connection, &world->connections)
        if ((*connection)->instance == instance) connection_drop(*connection);
    for (size_t i = world->jobs.count; i-- > 0;)
        if (world->jobs.items[i]->instance == instance) job_kill(world->jobs.items[i]);

    instance_restart_jobs(instance);
    struct checksum_cache *empty = checksum_cache_new();
    checksum_cache_free(instance->cache);
    instance->cache = empty;
    instance->crashes++;
    if (!instance->by_hand)
        instance->down_until_ms = world->now_ms + instance->context.knobs.restart_ms;
}

void instance_disturbed(struct instance *instance)
{
    show(instance, (struct run_event){.kind = EVENT_DISTURBANCE});
}
