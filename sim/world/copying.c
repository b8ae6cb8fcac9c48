/* Snapshots by hand. They take no time, even on an instance that runs by itself. */
#include "core/catalog/stream.h"
#include "sim/world/replicas.h"
#include "sim/world/replication.h"
#include "sim/world/world.h"

/* Asks storage, since a writer does not learn that a snapshot has ended until it next writes. */
static enum status is_unfinished(struct instance *instance, int64_t id, bool *unfinished)
{
    struct arena scratch = {0};
    struct replication_stream stream = {0};
    enum status status = stream_load(&instance->context, id, &scratch, &stream);
    vector_each (config, &stream.configs)
        *unfinished |= state_is_live(config->state) && !config->snapshot_done;
    arena_free(&scratch);
    return status;
}

/* Leaves a snapshot open that has work to do, or else the copying done. */
static enum status open_next(struct instance *instance, struct actor *actor,
                             struct copying *copying)
{
    while (!copying->snapshot) {
        struct replication_job *replica;
        enum status status = replica_from(instance, copying->stream, &replica);
        copying->done = !replica;
        if (status == STATUS_OK && replica) status = replica_start(instance, replica);
        if (status != STATUS_OK || !replica) return status;

        bool unfinished = false;
        step_begin(instance, actor);
        status = is_unfinished(instance, replica->stream, &unfinished);
        if (status == STATUS_OK && unfinished)
            status = snapshot_open(replica->writer, copying->table, &copying->snapshot);
        status = step_end(instance, status);
        if (status != STATUS_OK) return status;

        if (copying->snapshot && snapshot_next(copying->snapshot) == SNAPSHOT_NOTHING)
            copying_close(copying);
        copying->stream = replica->stream + !copying->snapshot;
    }
    return STATUS_OK;
}

static enum status copy(struct instance *instance, struct actor *actor, struct copying *copying)
{
    struct world *world = instance->world;
    struct snapshot_result result = {0};
    step_begin(instance, actor);
    instance_disturbed(instance);
    enum status status =
        step_end(instance, snapshot_step(copying->snapshot, world->now_ms, &result));
    if (status == STATUS_CONFLICT) copying_close(copying);
    if (status != STATUS_OK) return status == STATUS_CONFLICT ? STATUS_OK : status;

    if (result.step == SNAPSHOT_TABLE_DONE) {
        struct copied_table table = {text_copy(&world->arena, result.table), result.rows};
        copying->copied.arena = &world->arena;
        vector_push(&copying->copied, table);
    }
    /* The marker that a restart begins with brings the commit that activates the config. */
    bool wakes = result.step == SNAPSHOT_MARKED_DONE && !instance->by_hand;
    if (result.configs_changed || wakes) instance_restart_jobs(instance);
    if (result.step == SNAPSHOT_MARKED_DONE)
        status = replica_snapshot_ended(instance, copying->stream);
    if (result.done) {
        copying_close(copying);
        copying->stream++;
    }
    return status;
}

enum status copying_step(struct instance *instance, struct actor *actor, struct copying *copying)
{
    enum activity activity = actor->activity;
    actor->activity = ACTIVITY_SNAPSHOT;
    enum status status = open_next(instance, actor, copying);
    if (status == STATUS_OK && copying->snapshot) status = copy(instance, actor, copying);
    /* Looking ahead lets the job end with its last step. */
    if (status == STATUS_OK && !copying->done) status = open_next(instance, actor, copying);
    actor->activity = activity;
    return status;
}

void copying_close(struct copying *copying)
{
    snapshot_close(copying->snapshot);
    copying->snapshot = NULL;
}

static enum status step(struct job *self)
{
    struct copying *copying = &((struct snapshot_job *)self)->copying;
    enum status status = copying_step(self->instance, &self->actor, copying);
    if (status != STATUS_OK || !copying->done) return status;
    if (!copying->table.data) instance_hold_snapshots(self->instance, false);
    self->state = JOB_DONE;
    return STATUS_OK;
}

static void forget(struct job *self)
{
    copying_close(&((struct snapshot_job *)self)->copying);
    /* A write whose reply was lost may have been the last, with no marker to follow it. */
    if (self->state == JOB_FAILED && !self->instance->by_hand)
        instance_restart_jobs(self->instance);
}

struct job *snapshot_job_new(struct instance *instance, struct text table)
{
    static const struct job_methods methods = {step, forget, .announces_steps = true};
    struct snapshot_job *job = job_new(instance, &methods, ACTIVITY_SNAPSHOT, sizeof *job);
    job->copying.table = text_copy(&instance->world->arena, table);
    return &job->job;
}
