#include "sim/world/write_checkpoint.h"

#include "sim/world/world.h"

static bool note_record(struct listener *self, const struct run_event *event)
{
    struct request_job *job = (struct request_job *)self;
    if (event->kind != EVENT_REQUEST_STORED) return true;
    if (job->asked == job->job.instance) job->request.number = event->request->number;
    vector_push(&job->stored, (struct stored_request){job->asked, event->request->number});
    return true;
}

static enum status store_in_others(struct request_job *job)
{
    struct world *world = job->job.instance->world;
    struct text arguments =
        DOCUMENT(&world->arena, {"user", item_string(job->request.user)}, {"number", job->supplied},
                 {"head", item_i64(job->request.head)});
    enum status status = STATUS_OK;
    vector_each (other, &world->instances) {
        job->asked = *other;
        if (status == STATUS_OK && *other != job->job.instance && !(*other)->checkpoint_event.data)
            status = instance_run(*other, job->job.kind, arguments, &job->job.taker);
    }
    return status;
}

static void await_acknowledgement(struct world *world, struct checkpoint_request request)
{
    vector_push(&world->requests, request);
    vector_each (instance, &world->instances) lag_advance(*instance, 0);
}

static void emit_returned(const struct request_job *job)
{
    vector_each (stored, &job->stored) {
        struct checkpoint_request request = job->request;
        request.number = stored->number;
        instance_emit(stored->instance,
                      (struct run_event){EVENT_REQUEST_RETURNED, .request = &request});
    }
}

static enum status step(struct job *self)
{
    struct request_job *job = (struct request_job *)self;
    struct world *world = self->instance->world;
    bool is_first = !job->has_begun;
    if (is_first) {
        job->has_begun = true;
        job->request.head = source_db_head(&world->source);
        job->request.time_ms = world->now_ms;
    }
    size_t records = job->stored.count;
    enum job_progress progress;
    job->asked = self->instance;
    enum status status = instance_step(self->instance, self->started, &self->taker, &progress);
    if (status == STATUS_OK && job->stored.count > records && world->instances.count > 1)
        status = store_in_others(job);
    if (status != STATUS_OK) return status;

    struct actor actor = {ACTIVITY_WRITE_CHECKPOINT, self->name, .max_op = INT64_MAX};
    instance_emit(self->instance, (struct run_event){EVENT_STEP_BEGIN, .actor = &actor});
    if (is_first) await_acknowledgement(world, job->request);
    if (progress == PROGRESS_DONE) emit_returned(job);
    instance_emit(self->instance, (struct run_event){.kind = EVENT_STEP_END});
    if (progress == PROGRESS_DONE) job_end(self, JOB_DONE);
    return world->broken ? STATUS_BROKEN : STATUS_OK;
}

enum status request_start(const struct connection *connection, struct text name,
                          struct bson_item supplied, struct job **started)
{
    struct instance *instance = connection->instance;
    struct arena *arena = &instance->world->arena;
    struct text user = connection_checkpoint_user(connection, arena);
    struct request_job *job = job_new(instance, "write-checkpoint", name, sizeof *job);
    job->job.taker.see = note_record;
    job->job.step = step;
    job->request.user = text_copy(arena, user);
    job->supplied = supplied;
    job->stored.arena = arena;
    *started = &job->job;
    return job_start(*started, DOCUMENT(arena, {"user", item_string(user)}, {"number", supplied}));
}

static void await(struct connection *connection, int64_t number)
{
    connection->client->awaited = number;
    instance_emit(connection->instance, (struct run_event){EVENT_AWAIT, .connection = connection});
}

static enum status ask_and_await(struct connection *connection, struct bson_item supplied)
{
    struct job *job;
    enum status status = request_start(connection, (struct text){0}, supplied, &job);
    if (status == STATUS_OK) status = job_run(job, ALL_STEPS);
    if (job->state == JOB_DONE) await(connection, ((struct request_job *)job)->request.number);
    return status;
}

enum status upload_finish(struct connection *connection, struct bson_item supplied)
{
    client_note_upload(connection->client);
    instance_emit(connection->instance, (struct run_event){EVENT_UPLOAD, .connection = connection});
    if (!connection->instance->checkpoint_event.data || !item_has_value(supplied))
        return ask_and_await(connection, supplied);
    await(connection, supplied.integer);
    return STATUS_OK;
}

enum status uploads_retry(struct world *world, bool *has_asked)
{
    *has_asked = false;
    vector_each (connection, &world->connections) {
        if ((*connection)->client->awaited != WRITE_CHECKPOINT_UNKNOWN) continue;
        *has_asked = true;
        enum status status = ask_and_await(*connection, (struct bson_item){0});
        if (status != STATUS_OK && status != STATUS_REFUSED) return status;
    }
    return STATUS_OK;
}
