#include "sim/world/job.h"

#include "sim/world/world.h"

struct actor actor_new(struct world *world, enum activity activity)
{
    return (struct actor){.activity = activity, .serial = ++world->serials, .max_op = INT64_MAX};
}

void step_begin(struct instance *instance, struct actor *actor)
{
    struct world *world = instance->world;
    REQUIRE(!world->actor);
    world->actor = actor;
    world->steps_left--;
    world->source.marker_failure = &instance->marker_failure;
    world_emit(world, (struct run_event){.kind = EVENT_STEP_BEGIN, .instance = instance});
}

enum status step_end(struct instance *instance, enum status status)
{
    struct world *world = instance->world;
    if (status_is_lost_write(status)) instance_disturbed(instance);
    world_emit(world, (struct run_event){.kind = EVENT_STEP_END, .instance = instance});
    world->actor->steps++;
    world->actor = NULL;
    return status == STATUS_ENVIRONMENT || !world->broken ? status : STATUS_BROKEN;
}

void *job_new(struct instance *instance, const struct job_methods *methods, enum activity activity,
              size_t size)
{
    struct world *world = instance->world;
    struct job *job = arena_zeroed(&world->arena, 1, size);
    *job = (struct job){methods, instance, actor_new(world, activity), .state = JOB_RUNNING};
    vector_push(&world->jobs, job);
    return job;
}

static void end(struct job *job, enum job_state state)
{
    struct world *world = job->instance->world;
    size_t index = world->jobs.count - 1;
    while (world->jobs.items[index] != job) index--;
    vector_remove(&world->jobs, index, 1);
    job->state = state;
    if (job->methods->close) job->methods->close(job);
}

void job_kill(struct job *job)
{
    if (job->state == JOB_RUNNING) end(job, JOB_KILLED);
}

static enum status take_step(struct job *job)
{
    if (job->methods->announces_steps) return job->methods->step(job);
    step_begin(job->instance, &job->actor);
    enum status status = job->methods->step(job);
    job->actor.finished = job->state == JOB_DONE;
    return step_end(job->instance, status);
}

enum status job_run(struct job *job, int64_t steps)
{
    if (job->state != JOB_RUNNING) return STATUS_OK;
    enum status status = STATUS_OK;
    for (; steps > 0 && status == STATUS_OK && job->state == JOB_RUNNING; steps--) {
        status = world_may_go_on(job->instance->world, job->actor.activity);
        if (status == STATUS_OK) status = take_step(job);
    }
    if (status_is_lost_write(status)) {
        end(job, JOB_FAILED);
        return STATUS_OK;
    }
    if (status != STATUS_OK || job->state != JOB_RUNNING)
        end(job, status == STATUS_OK ? job->state : JOB_KILLED);
    return status;
}
