/* Commands for the real SDKs that `serve` answers, and for replaying what those did. */
#include "sim/run/commands/commands.h"

static enum status check_connect(struct call *call)
{
    for (struct doc_cursor each = doc_fields(call_text(call, "BUCKETS")); doc_next(&each);)
        if (!item_is_integer(each.item) || each.item.integer < 0)
            return call_reject(call, call_argument(call, "BUCKETS"),
                               "each bucket takes an op id, which is a whole number from 0");
    return STATUS_OK;
}

static enum status run_connect(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;
    return connection_resume(connection, call_text(call, "BUCKETS"), NULL);
}

static enum status run_hold(struct call *call)
{
    peers_hold(call->world, call_text(call, "USER"), call_integer(call, "steps", 0));
    return STATUS_OK;
}

static enum status run_release(struct call *call)
{
    peers_hold(call->world, call_text(call, "USER"), ALL_STEPS);
    return STATUS_OK;
}

static enum status run_connections(struct call *call)
{
    vector_each (each, &call->world->connections) {
        const struct connection *connection = *each;
        if (!connection->peer) continue;
        call_yield(call, item_string(connection->name), item_string(connection->user),
                   item_bool(connection->peer->steps_left == 0));
    }
    return STATUS_OK;
}

const struct command peer_commands[] = {
    {.name = "connect",
     .usage = "connect CLIENT [{\"BUCKET\": AFTER}]",
     .summary = "Connects a client anew, holding just these buckets, up to these ops",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"BUCKETS", TYPE_OBJECT}),
     .needs_storage = true,
     .check = check_connect,
     .run = run_connect},
    {.name = "hold",
     .usage = "hold USER [steps=0]",
     .summary = "Stops each real connection of a user, present or future, after more steps",
     .parameters = PARAMETERS({"USER", TYPE_TEXT, REQUIRED}, {"steps", TYPE_COUNT}),
     .run = run_hold},
    {.name = "release",
     .usage = "release USER",
     .summary = "Lets a user's real connections go on",
     .parameters = PARAMETERS({"USER", TYPE_TEXT, REQUIRED}),
     .run = run_release},
    {.name = "connections",
     .usage = "connections",
     .summary = "The real connections, with the names of their clients",
     .fields = FIELDS("client", "user", "held"),
     .run = run_connections},
    {0},
};
