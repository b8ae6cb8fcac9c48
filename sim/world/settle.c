#include "sim/world/settle.h"

#include "sim/world/clock.h"
#include "sim/world/connection.h"
#include "sim/world/replication.h"

static enum status catch_up_by_hand(struct instance *instance)
{
    struct streaming streaming;
    enum status status = job_run(snapshot_job_new(instance, (struct text){0}), ALL_STEPS);
    if (status == STATUS_OK) status = streaming_begin(instance, INT64_MAX, true, &streaming);
    if (status == STATUS_OK) status = job_run(streaming_job_new(instance, streaming), ALL_STEPS);
    return status;
}

static enum status catch_up_in_time(struct world *world)
{
    vector_each (instance, &world->instances) instance_hold_snapshots(*instance, false);
    enum status status = STATUS_OK;
    for (bool idle = false; status == STATUS_OK && !idle;) status = clock_tick(world, &idle);
    return status;
}

static enum status stream_to(struct connection *connection)
{
    world_renew_steps(connection->instance->world);
    enum status status = STATUS_OK;
    for (bool idle = false; status == STATUS_OK && !idle;) {
        status = world_may_go_on(connection->instance->world, ACTIVITY_SYNC);
        if (status == STATUS_OK) status = connection_step(connection, &idle);
    }
    return status;
}

enum status world_settle(struct world *world)
{
    vector_each (instance, &world->instances) {
        (*instance)->failing.times = 0;
        (*instance)->marker_failure.times = 0;
    }
    enum status status = STATUS_OK;
    while (status == STATUS_OK && world->jobs.count) {
        status = job_run(world->jobs.items[0], ALL_STEPS);
        world_renew_steps(world);
    }
    if (status == STATUS_OK)
        status = world->in_use->by_hand ? catch_up_by_hand(world->in_use) : catch_up_in_time(world);
    vector_each (connection, &world->connections)
        if (status == STATUS_OK) status = stream_to(*connection);
    if (status != STATUS_OK) return status;

    world_emit(world, (struct run_event){.kind = EVENT_REST});
    return world->broken ? STATUS_BROKEN : STATUS_OK;
}
