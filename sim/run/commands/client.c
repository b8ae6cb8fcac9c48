/* Clients: who they are, their connections, and what they hold. */
#include "core/sync/line.h"
#include "sim/host/files.h"
#include "sim/preview/users.h"
#include "sim/results/value.h"
#include "sim/run/commands/commands.h"

/* The instance's client of that name, or else the first that was declared; or null. */
static struct connection *client_named(const struct world *world, struct text name)
{
    struct connection *own = connection_named(world->in_use, name), *first = NULL;
    if (own) return own;
    vector_each (instance, &world->instances) {
        struct connection *other = connection_named(*instance, name);
        if (other && (!first || other->index < first->index)) first = other;
    }
    return first;
}

enum status call_find_client(struct call *call, struct connection **connection)
{
    struct world *world = call->world;
    struct text name = call_text(call, "CLIENT");
    *connection = client_named(world, name);
    if (*connection) return STATUS_OK;

    const char **names = arena_array(call->arena, const char *, world->connections.count);
    for (size_t i = 0; i < world->connections.count; i++)
        names[i] = world->connections.items[i]->name.data;
    const char *nearest = text_nearest(name, names, world->connections.count, sizeof *names);
    error_unknown(call->error, "client", name, nearest);
    error_locate(call->error, call->file, call->line, call_argument(call, "CLIENT")->column);
    return STATUS_BAD_INPUT;
}

/* JSON that lasts as long as the world. */
static struct text lasting_json(struct call *call, struct bson_item value)
{
    struct buffer json = {.arena = &call->world->arena};
    item_write_json(&json, value);
    return buffer_text(&json);
}

static enum status run_client(struct call *call)
{
    struct world *world = call->world;
    struct text name = call_text(call, "NAME");
    struct bson_item auth = call_item(call, "auth"), parameters = call_item(call, "parameters");
    struct bson_item subject = doc_field(auth.bytes, TEXT("sub"));
    if (subject.type != ITEM_MISSING && subject.type != ITEM_STRING)
        return call_reject(call, call_argument(call, "auth"), "a token's \"sub\" must be a string");

    struct connection *connection = connection_named(world->in_use, name);
    if (!connection) connection = connection_new(world->in_use, name);
    struct text user = call_text(call, "user");
    if (!user.data) user = subject.bytes;
    if (!user.data) user = connection->user.data ? connection->user : name;

    struct text client_id = call_text(call, "client_id");
    if (client_id.data) connection->client_id = text_copy(&world->arena, client_id);
    if (item_has_value(auth)) connection->claims = text_copy(&world->arena, auth.bytes);

    struct request request = connection->request;
    request.token = text_copy(&world->arena, user_token(call->arena, user, connection->claims));
    if (item_has_value(parameters)) request.connection = lasting_json(call, parameters);
    request.skips_defaults = !call_integer(call, "defaults", !request.skips_defaults);
    return connection_change(connection, text_copy(&world->arena, user), &request);
}

/* The subscription that the call names, lasting as long as the world. */
static struct request_subscription subscription_of(struct call *call)
{
    struct bson_item parameters = call_item(call, "PARAMETERS");
    return (struct request_subscription){
        .stream = text_copy(&call->world->arena, call_text(call, "STREAM")),
        .parameters = item_has_value(parameters) ? lasting_json(call, parameters) : TEXT("{}"),
        .priority = (int)call_integer(call, "priority", PRIORITY_OF_STREAM)};
}

static size_t place_of(const struct request *request, struct request_subscription named)
{
    size_t place = 0;
    while (place < request->subscription_count &&
           !(text_equal(request->subscriptions[place].parameters, named.parameters) &&
             text_equal(request->subscriptions[place].stream, named.stream)))
        place++;
    return place;
}

/* Takes out the subscription that the call names, and then adds it if `subscribes`. */
static enum status change_subscriptions(struct call *call, bool subscribes)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;

    struct request request = connection->request;
    struct request_subscription named = subscription_of(call);
    size_t place = place_of(&request, named);
    bool is_new = place == request.subscription_count;
    call->did_nothing = !subscribes && is_new;
    if (call->did_nothing) {
        world_remark(call->world, NULL, "does nothing: the client has no such subscription");
        return STATUS_OK;
    }
    if (is_new && request.subscription_count >= CLIENT_MAX_SUBSCRIPTIONS)
        return call_reject(call, NULL, "a client may have at most %d subscriptions",
                           CLIENT_MAX_SUBSCRIPTIONS);

    /* The present request stays as it is until the client has hung up. */
    subscription_list *list = &connection->subscribed;
    if (!is_new || list->items != request.subscriptions) {
        *list = (subscription_list){.arena = &call->world->arena};
        vector_reserve(list, request.subscription_count);
        for (size_t i = 0; i < request.subscription_count; i++)
            if (i != place) vector_push(list, request.subscriptions[i]);
    }
    list->arena = &call->world->arena;
    if (subscribes) vector_push(list, named);
    request.subscriptions = list->items;
    request.subscription_count = list->count;
    status = connection_change(connection, connection->user, &request);
    if (subscribes) call_check_subscriptions(call, connection, list->count - 1, NULL);
    return status;
}

static enum status run_subscribe(struct call *call) { return change_subscriptions(call, true); }
static enum status run_unsubscribe(struct call *call) { return change_subscriptions(call, false); }

static enum status run_disconnect(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;
    call->did_nothing = !connection->stream;
    if (call->did_nothing)
        world_remark(call->world, NULL, "finds that the client is not connected");
    connection_drop(connection);
    return STATUS_OK;
}

static void yield_sync(struct call *call, struct job *self)
{
    const struct client_sync *job = (const struct client_sync *)self;
    const struct client_checkpoint *completed = &job->connection->client->completed;
    call_yield(call, integer_if(completed->exists, completed->last_op_id),
               integer_if(completed->has_write_checkpoint, completed->write_checkpoint),
               item_i64(job->ops), item_i64(job->redownloads));
}

static enum status run_sync(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;

    const char *path = call->saves_files ? call_text(call, "save").data : NULL;
    if (path) status = file_append(path, TEXT(""), call->error);
    if (status != STATUS_OK) return status;
    call_check_subscriptions(call, connection, 0, &call->world->source.port);
    struct job *job = client_sync_new(connection, call_job_name(call), path);
    status = call_run_job(call, job, yield_sync);
    call_check_versions(call, connection);
    /* A real SDK's stream goes on with no job, so a replay of its steps must leave none either. */
    if (connection->is_remote) job_end(job, JOB_DONE);
    return status;
}

static enum status run_rows(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;

    struct text table = call_text(call, "TABLE");
    client_row_list rows = table.data ? client_table_rows(connection->client, table, call->arena)
                                      : client_visible_rows(connection->client, call->arena);
    vector_each (row, &rows)
        call_yield(call, item_string((*row)->table), item_string((*row)->id),
                   item_string((*row)->data));
    return STATUS_OK;
}

static enum status run_client_buckets(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;
    return call_service(call, connection->instance, connection_arguments(connection, call->arena));
}

const struct command client_commands[] = {
    {.name = "client",
     .usage =
         "client NAME [user=NAME] [client_id=ID] [auth={JSON}] [parameters={JSON}] [defaults=true]",
     .summary = "Declares a client of the instance in use, or changes what is given of it",
     .parameters =
         PARAMETERS({"NAME", TYPE_NAME, REQUIRED}, {"user", TYPE_TEXT}, {"client_id", TYPE_TEXT},
                    {"auth", TYPE_OBJECT}, {"parameters", TYPE_OBJECT}, {"defaults", TYPE_BOOL}),
     .run = run_client},
    {.name = "subscribe",
     .usage = "subscribe CLIENT STREAM [{JSON}] [priority=N]",
     .summary = "Subscribes a client to a sync stream, with these parameters",
     .parameters =
         PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"STREAM", TYPE_NAME, REQUIRED},
                    {"PARAMETERS", TYPE_OBJECT},
                    {"priority", TYPE_INTEGER, .least = PRIORITY_HIGHEST, .most = PRIORITY_LOWEST}),
     .run = run_subscribe},
    {.name = "unsubscribe",
     .usage = "unsubscribe CLIENT STREAM [{JSON}]",
     .summary = "Ends the subscription that has these parameters",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"STREAM", TYPE_NAME, REQUIRED},
                              {"PARAMETERS", TYPE_OBJECT}),
     .run = run_unsubscribe},
    {.name = "disconnect",
     .usage = "disconnect CLIENT",
     .summary = "Ends a client's connection, and its paused sync",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}),
     .run = run_disconnect},
    {.name = "sync",
     .usage = "sync CLIENT [save=FILE]",
     .summary = "Connects if need be, and streams until nothing is left to send",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"save", TYPE_PATH, IS_CAPTURE}),
     .fields = FIELDS("checkpoint", "write_checkpoint", "ops", "redownloads"),
     .needs_storage = true,
     .pausable = true,
     .yields_client_view = true,
     .catches_up = CATCHES_UP_ONE,
     .run = run_sync},
    {.name = "rows",
     .usage = "rows CLIENT [TABLE]",
     .summary = "A client's visible rows, by table and id",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"TABLE", TYPE_NAME, OPTIONAL}),
     .fields = FIELDS("table", "id", "data"),
     .yields_client_view = true,
     .run = run_rows},
    {.name = "client-buckets",
     .usage = "client-buckets CLIENT",
     .summary = "The buckets that a client would be given now, by name",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}),
     .fields = FIELDS("stream", "bucket", "priority"),
     .needs_storage = true,
     .yields_client_view = true,
     .run = run_client_buckets},
    {0},
};
