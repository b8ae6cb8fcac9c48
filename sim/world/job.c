#include "sim/world/job.h"

#include "sim/world/clock.h"

static bool keep_row(struct listener *self, const struct run_event *event)
{
    struct job *job = (struct job *)self;
    if (event->kind == EVENT_ROW) vector_push(&job->rows, row_copy(job->rows.arena, event->row));
    return true;
}

void *job_new(struct instance *instance, const char *kind, struct text name, size_t size)
{
    struct world *world = instance->world;
    struct job *job = arena_zeroed(&world->arena, 1, size);
    *job = (struct job){{keep_row},
                        job_step,
                        NULL,
                        instance,
                        kind,
                        text_copy(&world->arena, name),
                        .rows.arena = &world->arena};
    vector_push(&world->jobs, job);
    return job;
}

/* A lost write fails the job alone. Any other error is the caller's too. */
static enum status end_on_error(struct job *job, enum status status)
{
    if (status == STATUS_OK) return status;
    job_end(job, status_is_lost_write(status) ? JOB_FAILED : JOB_KILLED);
    return status_is_lost_write(status) ? STATUS_OK : status;
}

enum status job_start(struct job *job, struct text arguments)
{
    struct job_request request = {job->kind, job->name, arguments};
    return end_on_error(job, instance_start(job->instance, request, &job->started));
}

enum status job_step(struct job *job)
{
    enum job_progress progress;
    bool is_idle = false;
    enum status status = instance_step(job->instance, job->started, &job->taker, &progress);
    while (status == STATUS_OK && progress == PROGRESS_WAITS && !is_idle) {
        struct world *world = job->instance->world;
        world->job = NULL; /* What happens while the job waits is the work of others. */
        status = clock_tick(world, &is_idle);
        world->job = job;
        if (status == STATUS_OK)
            status = instance_step(job->instance, job->started, &job->taker, &progress);
    }
    if (status == STATUS_OK && (progress == PROGRESS_DONE || is_idle)) job_end(job, JOB_DONE);
    return status;
}

/* Most jobs end while they are the newest, but `settle` ends the oldest first. */
static void remove_job(struct world *world, const struct job *job)
{
    if (world->jobs.count > 1 && world->jobs.items[0] == job) {
        world->jobs.items++; /* The vector lies in an arena, so its start may move. */
        world->jobs.count--;
        world->jobs.capacity--;
        return;
    }
    size_t index = world->jobs.count - 1;
    while (world->jobs.items[index] != job) index--;
    vector_remove(&world->jobs, index, 1);
}

void job_end(struct job *job, enum job_state ending)
{
    if (job->state != JOB_RUNNING) return;
    struct world *world = job->instance->world;
    remove_job(world, job);
    job->state = ending;
    if (ending == JOB_KILLED && job->steps && job != world->job)
        world_remark(world, job, "is killed");
    instance_end(job->instance, &job->started, ending);
    if (job->close) job->close(job);
}

enum status job_run(struct job *job, int64_t steps)
{
    struct world *world = job->instance->world;
    const struct job *outer = world->job;
    world->job = job;
    enum status status = STATUS_OK;
    for (; steps > 0 && status == STATUS_OK && job->state == JOB_RUNNING; steps--) {
        job->steps++;
        status = world_take_step(world);
        if (status == STATUS_OK) status = job->step(job);
        if (status == STATUS_OK && world->context.explains)
            instance_emit(job->instance, (struct run_event){.kind = EVENT_JOB_STEPPED});
    }
    status = end_on_error(job, status);
    world->job = outer;
    return status;
}

enum status job_run_whole(struct instance *instance, const char *kind, struct text arguments)
{
    struct job *job = job_new(instance, kind, (struct text){0}, sizeof *job);
    enum status status = job_start(job, arguments);
    return status == STATUS_OK ? job_run(job, ALL_STEPS) : status;
}
