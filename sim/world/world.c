#include "sim/world/world.h"

#include "sim/host/process.h"
#include "sim/world/connection.h"
#include "sim/world/replication.h"

void world_init(struct world *world, const struct context *context,
                struct service_provider *services)
{
    *world = (struct world){*context, services, .now_ms = START_TIME_MS, .default_deployed_at = -1};
    world->instances.arena = world->jobs.arena = world->listeners.arena = &world->arena;
    source_db_init(&world->source, &world->now_ms);
}

void world_listen(struct world *world, struct listener *listener)
{
    if (listener) vector_push(&world->listeners, listener);
}

enum status world_open(struct world *world)
{
    return instance_new(world, TEXT("main"), &world->in_use);
}

void world_close(struct world *world)
{
    /* The run is over, and its listeners have nothing to learn from the jobs that end here. */
    world->listeners.count = 0;
    while (world->jobs.count) job_end(*vector_last(&world->jobs), JOB_KILLED);
    vector_each (connection, &world->connections) connection_free(*connection);
    vector_each (instance, &world->instances) instance_free(*instance);
    vector_free(&world->connections);
    vector_free(&world->requests);
    map_free(&world->holds);
    source_db_free(&world->source);
    arena_free(&world->arena);
}

enum status world_begin_command(struct world *world, bool needs_storage)
{
    if (world->broken) return STATUS_BROKEN;
    enum status status = STATUS_OK;
    if (needs_storage && !world->has_deployed) status = deploy_default_config(world->in_use);
    world_renew_steps(world);
    return status;
}

enum status world_finish(struct world *world)
{
    world_emit(world, (struct run_event){.kind = EVENT_END});
    return world->broken ? STATUS_BROKEN : STATUS_OK;
}

void world_set(struct world *world, struct setting setting)
{
    knobs_set(&world->context.knobs, setting);
    vector_each (instance, &world->instances) {
        instance_set(*instance, setting);
        instance_emit(*instance, (struct run_event){.kind = EVENT_KNOBS});
    }
}

/* Both figures are upper bounds. A log entry costs an instance a marker, a flush and a commit for
 * each of two replication streams, and a reaction to each other instance's markers. A stored op or
 * document takes some 40 bytes at least, and costs at most a read call and a line, or four steps of
 * compaction. */
enum { STEPS_PER_LOG_ENTRY = 32, STORED_BYTES_PER_STEP = 8 };

void world_renew_steps(struct world *world)
{
    int64_t instances = (int64_t)world->instances.count;
    world->steps_left = world->in_use->context.knobs.settle_steps;
    vector_each (instance, &world->instances)
        world->steps_left += source_db_head(&world->source) * instances * STEPS_PER_LOG_ENTRY +
                             (*instance)->written_bytes / STORED_BYTES_PER_STEP;
}

static const char *unfinished(enum activity activity)
{
    switch (activity) {
    case ACTIVITY_SNAPSHOT: return "a snapshot";
    case ACTIVITY_COMPACT: return "a compaction";
    case ACTIVITY_SYNC: return "a sync stream";
    case ACTIVITY_DEPLOY: return "a deploy";
    case ACTIVITY_CLEANUP: return "a cleanup";
    case ACTIVITY_REPLICATE: return "replication";
    default: return "the command";
    }
}

bool world_tolerates_stall(struct world *world)
{
    world_emit(world,
               (struct run_event){.kind = EVENT_NO_REST, .stuck = unfinished(world->activity)});
    return !world->broken;
}

enum status world_take_step(struct world *world)
{
    struct error *error = world->context.error;
    if (world->broken) return STATUS_BROKEN;
    if (interrupt_signal()) return error_set(error, STATUS_ENVIRONMENT, "interrupted");
    if (world->steps_left-- > 0) return STATUS_OK;

    world_tolerates_stall(world);
    error_set(error, STATUS_BROKEN, "%s does not end within settle_steps steps",
              unfinished(world->activity));
    error->code = "progress";
    return STATUS_BROKEN;
}

void world_remark(struct world *world, const struct job *job, const char *words)
{
    if (!world->context.explains || world->broken) return;
    world_emit(world, (struct run_event){EVENT_REMARK, .instance = job ? job->instance : NULL,
                                         .remark = {job, words}});
}

void world_emit(struct world *world, struct run_event event)
{
    if (event.kind == EVENT_STEP_BEGIN) {
        world->actor = event.actor;
        bool works = event.actor->activity != ACTIVITY_QUERY;
        if (works) world->activity = event.actor->activity;
        world->working_steps += works;
    }
    event.world = world;
    event.actor = world->actor;
    vector_each (listener, &world->listeners)
        if (!(*listener)->see(*listener, &event)) world->broken = true;
    if (event.kind == EVENT_STEP_END) world->actor = NULL;
}
