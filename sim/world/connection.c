#include "sim/world/connection.h"

#include "core/sync/connection.h"
#include "sim/host/files.h"
#include "sim/world/world.h"

/* A stream that has got nowhere so many times running would only use up settle_steps, which takes
 * hours on a real server. */
enum { MOST_STALLS = 1000 };

static const struct job_methods sync_job_methods;

static void show(struct connection *connection, enum event_kind kind)
{
    world_emit(connection->instance->world, (struct run_event){.kind = kind,
                                                               .instance = connection->instance,
                                                               .connection = connection});
}

static void connect_client(struct connection *connection)
{
    struct instance *instance = connection->instance;
    connection->stream = sync_connection_open(&instance->context, instance->cache, connection->user,
                                              &connection->request);
    map_each (entry, &connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        if (bucket->held)
            sync_connection_start_at(connection->stream, bucket->name, bucket->after_op);
    }
    client_connect(connection->client);
    show(connection, EVENT_CONNECT);
}

static void disconnect_client(struct connection *connection)
{
    if (!connection->stream) return;
    sync_connection_close(connection->stream);
    connection->stream = NULL;
    show(connection, EVENT_DISCONNECT);
}

struct connection *connection_new(struct instance *instance, struct text name)
{
    struct world *world = instance->world;
    struct connection *connection = arena_new(&world->arena, struct connection);
    connection->instance = instance;
    connection->name = text_copy(&world->arena, name);
    connection->index = world->connections.count;
    connection->client = client_new(&instance->context);
    connection->actor = actor_new(world, ACTIVITY_SYNC);
    connection->actor.name = connection->name;
    vector_push(&world->connections, connection);
    return connection;
}

void connection_change(struct connection *connection, struct text user,
                       const struct request *request)
{
    bool was_connected = connection->stream != NULL;
    disconnect_client(connection);
    connection->user = user;
    connection->request = *request;
    show(connection, EVENT_CLIENT);
    if (was_connected) connect_client(connection);
}

static struct job *paused_job_of(const struct connection *connection)
{
    vector_each (job, &connection->instance->world->jobs) {
        if ((*job)->methods == &sync_job_methods && (*job)->state == JOB_RUNNING &&
            ((struct sync_job *)*job)->connection == connection)
            return *job;
    }
    return NULL;
}

void connection_drop(struct connection *connection)
{
    disconnect_client(connection);
    for (struct job *job; (job = paused_job_of(connection));) job_kill(job);
}

void connection_free(struct connection *connection)
{
    sync_connection_close(connection->stream);
    client_free(connection->client);
    buffer_free(&connection->sent);
    map_free(&connection->saved);
    connection->stream = NULL;
    connection->client = NULL;
}

/* A line that is not saved now is kept, since a capture with a gap would fail `verify`. */
static enum status save_line(struct connection *connection, const char *path,
                             const struct sync_line *line)
{
    if (!path && connection->saved.count == 0) return STATUS_OK;
    struct buffer *sent = &connection->sent;
    if (path && !map_find(&connection->saved, text_of(path)))
        map_add(&connection->saved, text_of(path), NULL)->number = (int64_t)sent->size;
    sync_line_print(sent, line);
    if (!path) return STATUS_OK;

    struct map_entry *file = map_find(&connection->saved, text_of(path));
    struct text lines = text_slice(buffer_text(sent), (size_t)file->number, sent->size);
    if (connection->saved.count == 1) sent->size = 0;
    file->number = (int64_t)sent->size;
    return file_append(path, lines, connection->instance->context.error);
}

/* A real client would download a bucket that never validates again and again. This one gives up
 * when the same checkpoint has failed twice running. */
static void recover(struct connection *connection, int64_t checkpoint)
{
    bool hopeless = connection->failed_validation && connection->failed_checkpoint == checkpoint;
    connection->failed_validation = !hopeless;
    connection->failed_checkpoint = checkpoint;
    disconnect_client(connection);
    if (!hopeless) connect_client(connection);
}

static enum status deliver(struct connection *connection, const struct sync_line *line,
                           struct sync_job *job)
{
    struct line_outcome outcome = client_receive(connection->client, line);
    REQUIRE(outcome.effect != EFFECT_OUT_OF_PLACE);
    world_emit(connection->instance->world,
               (struct run_event){.kind = EVENT_LINE,
                                  .instance = connection->instance,
                                  .line = {connection, line, &outcome}});

    enum status status = save_line(connection, job ? job->save_path : NULL, line);
    if (job) {
        if (line->kind == LINE_DATA) job->ops += (int64_t)line->data.op_count;
        job->redownloads += (int64_t)outcome.failure_count;
    }
    if (outcome.effect == EFFECT_COMPLETE) connection->failed_validation = false;
    if (outcome.effect == EFFECT_CHECKSUM_FAILED) recover(connection, line->last_op_id);
    return status;
}

/* `job` may be null. */
static enum status stream_once(struct connection *connection, struct sync_job *job, bool *idle)
{
    struct instance *instance = connection->instance;
    struct sync_step step;
    enum status status = sync_connection_step(connection->stream, instance->world->now_ms,
                                              instance->checkpoint_event, &step);
    connection->stalls = step.progress == SYNC_STALLED ? connection->stalls + 1 : 0;
    if (connection->stalls >= MOST_STALLS) instance->world->steps_left = 0;
    if (status != STATUS_OK) {
        disconnect_client(connection);
    } else if (step.progress == SYNC_LINE) {
        status = deliver(connection, &step.line, job);
    } else if (step.progress == SYNC_ENDED) {
        disconnect_client(connection);
        connect_client(connection);
    }
    *idle = !connection->stream || step.progress == SYNC_IDLE;
    return status;
}

enum status connection_step(struct connection *connection, bool *idle)
{
    *idle = true;
    if (!connection->stream) return STATUS_OK;
    step_begin(connection->instance, &connection->actor);
    enum status status = stream_once(connection, NULL, idle);
    return step_end(connection->instance, status == STATUS_REFUSED ? STATUS_OK : status);
}

static enum status sync_job_step(struct job *self)
{
    struct sync_job *job = (struct sync_job *)self;
    if (!job->connection->stream) connect_client(job->connection);
    bool idle;
    enum status status = stream_once(job->connection, job, &idle);
    if (status == STATUS_OK && idle) self->state = JOB_DONE;
    return status;
}

static void sync_job_close(struct job *self)
{
    if (self->state == JOB_KILLED) disconnect_client(((struct sync_job *)self)->connection);
}

static const struct job_methods sync_job_methods = {.step = sync_job_step, .close = sync_job_close};

struct sync_job *sync_job_new(struct connection *connection, const char *save_path)
{
    struct instance *instance = connection->instance;
    struct sync_job *job = job_new(instance, &sync_job_methods, ACTIVITY_SYNC, sizeof *job);
    job->job.actor.name = connection->name;
    job->connection = connection;
    if (save_path) job->save_path = text_copy(&instance->world->arena, text_of(save_path)).data;
    return job;
}
