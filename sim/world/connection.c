#include "sim/world/connection.h"

#include "core/catalog/managed_checkpoint.h"
#include "sim/client/line_reader.h"
#include "sim/host/files.h"
#include "sim/world/world.h"

/* After this many read calls in a row that got nowhere, a sync stream is taken to be stuck for
 * good. Using up settle_steps would take hours on a real server. */
enum { MOST_STALLS = 300 };

static void emit(struct connection *connection, enum event_kind kind)
{
    instance_emit(connection->instance, (struct run_event){kind, .connection = connection});
}

struct text connection_checkpoint_user(const struct connection *connection, struct arena *arena)
{
    return checkpoint_user_name(arena, connection->user, connection->client_id);
}

struct text connection_arguments(const struct connection *connection, struct arena *arena)
{
    const struct request *request = &connection->request;
    struct buffer subscriptions = {.arena = arena}, buckets = {.arena = arena};
    doc_begin(&subscriptions);
    for (size_t i = 0; i < request->subscription_count; i++) {
        const struct request_subscription *each = &request->subscriptions[i];
        doc_put_element(&subscriptions, i,
                        item_document(DOCUMENT(arena, {"stream", item_string(each->stream)},
                                               {"parameters", item_text(each->parameters)},
                                               {"priority", item_i64(each->priority)})));
    }
    size_t held = 0;
    doc_begin(&buckets);
    map_each (entry, &connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        doc_put_element(&buckets, held++,
                        item_document(DOCUMENT(arena, {"name", item_string(bucket->name)},
                                               {"after", item_i64(bucket->after_op)})));
    }
    return DOCUMENT(arena, {"user", item_string(connection_checkpoint_user(connection, arena))},
                    {"client_id", item_text(connection->client_id)},
                    {"token", item_text(request->token)},
                    {"parameters", item_text(request->connection)},
                    {"skips_defaults", item_bool(request->skips_defaults)},
                    {"subscriptions", item_array(doc_end(&subscriptions, 0))},
                    {"buckets", item_array(doc_end(&buckets, 0))});
}

enum status connection_open(struct connection *connection)
{
    struct arena scratch = {0};
    struct job_request request = {"sync", connection->name,
                                  connection_arguments(connection, &scratch)};
    enum status status = instance_start(connection->instance, request, &connection->stream);
    arena_free(&scratch);
    if (status != STATUS_OK) return status;
    client_connect(connection->client);
    emit(connection, EVENT_CONNECT);
    return STATUS_OK;
}

static void disconnect_client(struct connection *connection)
{
    if (!connection->stream) return;
    instance_end(connection->instance, &connection->stream, JOB_DONE);
    emit(connection, EVENT_DISCONNECT);
    struct peer *peer = connection->peer;
    connection->peer = NULL;
    connection->is_remote = false;
    if (peer) peer->hang_up(peer);
}

/* Lines sent between two `save=` commands are kept for the second, because a capture with a gap
 * would fail `verify`. */
static enum status save_line(struct connection *connection, const char *path, struct text line)
{
    if (!path && connection->saved.count == 0) return STATUS_OK;
    struct buffer *sent = &connection->sent;
    if (path && !map_find(&connection->saved, text_of(path)))
        map_add(&connection->saved, text_of(path), NULL)->number = (int64_t)sent->size;
    buffer_append(sent, line);
    if (!path) return STATUS_OK;

    struct map_entry *file = map_find(&connection->saved, text_of(path));
    struct text lines = text_slice(buffer_text(sent), (size_t)file->number, sent->size);
    if (connection->saved.count == 1) sent->size = 0;
    file->number = (int64_t)sent->size;
    return file_append(path, lines, connection->instance->context.error);
}

static void react(struct connection *connection, const struct sync_line *line,
                  struct line_outcome outcome)
{
    if (outcome.effect == EFFECT_REJECTED) {
        connection->reaction = GIVES_UP;
        return;
    }
    struct client_sync *sync = connection->sync;
    if (sync) {
        if (line->kind == LINE_DATA) sync->ops += (int64_t)line->data.op_count;
        sync->redownloads += (int64_t)outcome.failure_count;
    }
    if (outcome.effect == EFFECT_COMPLETE) connection->failed_checkpoint = -1;
    if (outcome.effect != EFFECT_CHECKSUM_FAILED) return;

    /* A real client would download a bucket that never validates again and again. This one gives
     * up when the same checkpoint has failed twice running. */
    bool has_failed_before = connection->failed_checkpoint == line->last_op_id;
    connection->reaction = has_failed_before ? GIVES_UP : RECONNECTS;
    connection->failed_checkpoint = has_failed_before ? -1 : line->last_op_id;
}

/* Like a real SDK, the client passes over keepalives, empty lines and lines of unknown kinds. */
static void receive(struct connection *connection, const struct sent_line *sent)
{
    connection->client->line_number++;
    if (sent->text.size == 0 || text_is(sent->text, "\n")) return;
    struct message message;
    struct error error;
    size_t offset;
    arena_reset(&connection->line_arena);
    const struct sync_line *line = NULL;
    struct line_outcome outcome = {EFFECT_REJECTED, .breach = {CAUSE_PROTOCOL, error.message}};
    if (line_read_json(sent->text, &connection->line_arena, &message, &offset, &error) ==
        STATUS_OK) {
        if (message.kind != MESSAGE_LINE) return;
        line = &message.line;
        outcome = client_receive(connection->client, line);
    }
    if (!connection->is_ahead)
        instance_emit(connection->instance,
                      (struct run_event){EVENT_LINE, .line = {connection, line, &outcome, sent}});
    react(connection, line, outcome);
    if (connection->is_remote) connection->reaction = STAYS;
}

/* A step of a real service may send several lines. A client that is about to disconnect takes no
 * more of them. */
static bool deliver(struct listener *self, const struct run_event *event)
{
    struct connection *connection = (struct connection *)self;
    if (event->kind != EVENT_SENT || connection->reaction != STAYS) return true;
    receive(connection, event->sent);
    if (connection->peer) connection->peer->send(connection->peer, event->sent->text);
    const char *path = connection->sync ? connection->sync->save_path : NULL;
    if (connection->saving == STATUS_OK)
        connection->saving = save_line(connection, path, event->sent->text);
    return true;
}

struct connection *connection_new(struct instance *instance, struct text name)
{
    struct world *world = instance->world;
    struct connection *connection = arena_new(&world->arena, struct connection);
    *connection = (struct connection){
        {deliver}, instance, .index = world->connections.count, .failed_checkpoint = -1};
    connection->client = client_new(&instance->context);
    vector_push(&world->connections, connection);
    connection_rename(connection, text_copy(&world->arena, name));
    return connection;
}

struct connection *connection_named(const struct instance *instance, struct text name)
{
    return map_get(&instance->connections, name);
}

void connection_retire(struct connection *connection)
{
    connection_drop(connection);
    map_remove(&connection->instance->connections, connection->name);
    struct client *fresh = client_new(&connection->instance->context);
    connection_free(connection);
    *connection =
        (struct connection){{deliver},         connection->instance, TEXT(""),
                            connection->index, .client = fresh,      .failed_checkpoint = -1};
}

void connection_rename(struct connection *connection, struct text name)
{
    connection->name = name;
    map_add(&connection->instance->connections, name, NULL)->value = connection;
}

enum status connection_change(struct connection *connection, struct text user,
                              const struct request *request)
{
    bool reconnects = connection->stream && !connection->is_remote;
    disconnect_client(connection);
    connection->user = user;
    connection->request = *request;
    emit(connection, EVENT_CLIENT);
    return reconnects ? connection_open(connection) : STATUS_OK;
}

void connection_free(struct connection *connection)
{
    disconnect_client(connection);
    client_free(connection->client);
    arena_free(&connection->line_arena);
    buffer_free(&connection->sent);
    map_free(&connection->saved);
}

static enum status give_up(struct connection *connection)
{
    connection->stalls = 0;
    if (!world_tolerates_stall(connection->instance->world)) return STATUS_BROKEN;
    return error_refuse(connection->instance->context.error, "stalled",
                        "the sync stream made %d read calls that got nowhere", MOST_STALLS);
}

/* `sync` may be null. */
static enum status stream_once(struct connection *connection, struct client_sync *sync, bool *idle)
{
    struct instance *instance = connection->instance;
    enum job_progress progress = PROGRESS_MADE;
    connection->sync = sync;
    connection->reaction = STAYS;
    connection->saving = STATUS_OK;
    enum status status = instance_step(instance, connection->stream, &connection->taker, &progress);
    if (status == STATUS_OK) status = connection->saving;

    connection->stalls = progress == PROGRESS_STALLED ? connection->stalls + 1 : 0;
    if (status == STATUS_OK && connection->stalls >= MOST_STALLS) status = give_up(connection);
    if (progress == PROGRESS_DONE && connection->reaction == STAYS)
        connection->reaction = connection->is_remote ? GIVES_UP : RECONNECTS;
    if (status != STATUS_OK || connection->reaction != STAYS) disconnect_client(connection);
    if (status == STATUS_OK && connection->reaction == RECONNECTS)
        status = connection_open(connection);
    *idle = !connection->stream || progress == PROGRESS_WAITS;
    return status;
}

enum status connection_step(struct connection *connection, bool *idle)
{
    enum status status = world_take_step(connection->instance->world);
    return status == STATUS_OK ? stream_once(connection, NULL, idle) : status;
}

enum status connection_catch_up(struct connection *connection)
{
    struct world *world = connection->instance->world;
    world_renew_steps(world);
    enum status status = STATUS_OK;
    for (bool idle = !connection->stream; status == STATUS_OK && !idle;) {
        if (connection->peer && connection->peer->is_backed_up) {
            connection->peer->was_left_behind = true;
            break;
        }
        status = connection_step(connection, &idle);
    }
    return status == STATUS_REFUSED ? STATUS_OK : status;
}

static enum status step_sync(struct job *self)
{
    struct client_sync *sync = (struct client_sync *)self;
    bool idle = false;
    enum status status = sync->connection->stream ? STATUS_OK : connection_open(sync->connection);
    if (status == STATUS_OK) status = stream_once(sync->connection, sync, &idle);
    if (status == STATUS_OK && idle) job_end(self, JOB_DONE);
    return status;
}

static void close_sync(struct job *self)
{
    if (self->state == JOB_KILLED) disconnect_client(((struct client_sync *)self)->connection);
}

struct job *client_sync_new(struct connection *connection, struct text name, const char *save_path)
{
    struct instance *instance = connection->instance;
    struct client_sync *sync = job_new(instance, "sync", name, sizeof *sync);
    sync->job.step = step_sync;
    sync->job.close = close_sync;
    sync->connection = connection;
    if (save_path) sync->save_path = text_copy(&instance->world->arena, text_of(save_path)).data;
    return &sync->job;
}

void connection_drop(struct connection *connection)
{
    struct world *world = connection->instance->world;
    disconnect_client(connection);
    for (size_t i = world->jobs.count; i-- > 0;) {
        struct job *job = world->jobs.items[i];
        if (job->step == step_sync && ((struct client_sync *)job)->connection == connection)
            job_end(job, JOB_KILLED);
    }
}
