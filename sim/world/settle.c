/* Brings a world to rest. */
#include "sim/world/clock.h"
#include "sim/world/connection.h"
#include "sim/world/peer.h"
#include "sim/world/replication.h"
#include "sim/world/write_checkpoint.h"

static enum status disarm_failures(struct instance *instance)
{
    static const char *const targets[] = {"storage", "marker"};
    struct arena scratch = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(targets) && status == STATUS_OK; i++)
        status = instance_run(
            instance, "fail",
            DOCUMENT(&scratch, {"on", item_string(text_of(targets[i]))}, {"times", item_i64(0)}),
            NULL);
    arena_free(&scratch);
    return status;
}

static enum status catch_up(struct world *world)
{
    enum status status = STATUS_OK;
    if (!world->in_use->replication) {
        status = job_run_whole(world->in_use, "snapshot", (struct text){0});
        return status == STATUS_OK ? commit_all(world->in_use) : status;
    }
    vector_each (instance, &world->instances)
        if (status == STATUS_OK)
            status = instance_run(*instance, "release-snapshots", (struct text){0}, NULL);
    for (bool idle = false; status == STATUS_OK && !idle;) status = clock_tick(world, &idle);
    return status;
}

enum status world_settle(struct world *world)
{
    enum status status = STATUS_OK;
    vector_each (instance, &world->instances)
        if (status == STATUS_OK && (*instance)->may_fail) status = disarm_failures(*instance);
    while (status == STATUS_OK && world->jobs.count) {
        struct job *job = world->jobs.items[0];
        status = job_run(job, ALL_STEPS);
        /* A client that is refused is disconnected, as one with no paused job is below. */
        if (status == STATUS_REFUSED && strcmp(job->kind, "sync") == 0) status = STATUS_OK;
        world_renew_steps(world);
    }
    if (status == STATUS_OK) status = catch_up(world);
    bool has_asked = false;
    if (status == STATUS_OK) status = uploads_retry(world, &has_asked);
    if (status == STATUS_OK && has_asked) status = catch_up(world);
    peers_release_all(world);
    vector_each (connection, &world->connections)
        if (status == STATUS_OK) status = connection_catch_up(*connection);
    if (status != STATUS_OK) return status;

    world_emit(world, (struct run_event){.kind = EVENT_REST});
    return world->broken ? STATUS_BROKEN : STATUS_OK;
}
