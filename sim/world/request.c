#include "sim/world/request.h"

#include "sim/world/world.h"

static enum status store_in(struct instance *instance, struct request_job *job)
{
    struct world *world = instance->world;
    struct checkpoint_request stored = job->request;
    struct managed_request request = {stored.user, stored.head, world->now_ms, job->supplied};
    struct arena scratch = {0};
    step_begin(instance, &job->job.actor);
    enum status status = managed_checkpoint_request(&instance->context, instance->checkpoint_event,
                                                    &request, &scratch, &stored.number);
    arena_free(&scratch);
    if (status == STATUS_OK) {
        if (instance == job->job.instance) job->request.number = stored.number;
        vector_push(&job->stored, (struct stored_request){instance, stored.number});
        world_emit(world, (struct run_event){EVENT_REQUEST_STORED, .instance = instance,
                                             .request = &stored});
    }
    return step_end(instance, status);
}

static enum status store_records(struct request_job *job)
{
    struct instance *asked = job->job.instance;
    enum status status = store_in(asked, job);
    vector_each (other, &asked->world->instances)
        if (status == STATUS_OK && *other != asked && !(*other)->checkpoint_event.data)
            status = store_in(*other, job);
    return status;
}

static void await_acknowledgement(struct world *world, struct checkpoint_request request)
{
    vector_push(&world->requests, request);
    vector_each (instance, &world->instances) lag_advance(*instance, 0);
}

static void show_returned(const struct request_job *job)
{
    vector_each (stored, &job->stored) {
        struct checkpoint_request request = job->request;
        request.number = stored->number;
        world_emit(stored->instance->world,
                   (struct run_event){EVENT_REQUEST_RETURNED, .instance = stored->instance,
                                      .request = &request});
    }
}

static enum status step(struct job *self)
{
    struct request_job *job = (struct request_job *)self;
    struct world *world = self->instance->world;
    bool first = !job->half_done;
    job->half_done = true;
    if (first) {
        job->request.head = source_db_head(&world->source);
        job->request.time_ms = world->now_ms;
    }
    if (first == (request_first_part(&self->instance->context) == REQUEST_RECORD)) {
        enum status status = store_records(job);
        if (status != STATUS_OK) return status;
    } else {
        source_db_mark(&world->source, ENTRY_STANDALONE_MARKER, 0);
    }

    step_begin(self->instance, &self->actor);
    if (first) {
        await_acknowledgement(world, job->request);
    } else {
        self->state = JOB_DONE;
        show_returned(job);
    }
    return step_end(self->instance, STATUS_OK);
}

struct job *request_job_new(struct instance *instance, struct text user,
                            struct write_checkpoint supplied)
{
    static const struct job_methods methods = {step, NULL, .announces_steps = true};
    struct request_job *job = job_new(instance, &methods, ACTIVITY_WRITE_CHECKPOINT, sizeof *job);
    job->request.user = user;
    job->supplied = supplied;
    job->stored.arena = &instance->world->arena;
    return &job->job;
}
