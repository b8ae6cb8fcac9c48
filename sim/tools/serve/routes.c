#include "sim/tools/serve/routes.h"

#include <strings.h>

#include "sim/tools/serve/guards.h"
#include "sim/tools/serve/streams.h"

static const struct route {
    const char *path;
    enum evhttp_cmd_type method;
    bool (*guard)(struct exchange *exchange);
    void (*answer)(struct exchange *exchange);
} routes[] = {
    {"/sync/stream", EVHTTP_REQ_POST, guard_user_token, route_sync_stream},
    {"/write-checkpoint2.json", EVHTTP_REQ_GET, guard_user_token, route_write_checkpoint},
    {"/sync/checkpoint-request", EVHTTP_REQ_POST, guard_user_token, route_checkpoint_request},
    {"/bucketsim/upload", EVHTTP_REQ_POST, guard_user_token, route_upload},
    {"/bucketsim/run", EVHTTP_REQ_POST, guard_control_token, route_control},
};

static void answer_preflight(struct exchange *exchange)
{
    exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST");
    exchange_add_header(exchange, "Access-Control-Allow-Headers",
                        "Content-Type, Authorization, User-Agent, X-User-Agent");
    exchange_add_header(exchange, "Access-Control-Max-Age", "3600");
    exchange_reply(exchange, HTTP_NOCONTENT, TEXT(""), "");
}

void route_request(struct exchange *exchange)
{
    if (!guard_caller(exchange) || !guard_body_size(exchange)) return;
    const struct route *route = NULL;
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].path, exchange_path(exchange)) == 0) route = &routes[i];
    enum evhttp_cmd_type method = evhttp_request_get_command(exchange->http);
    const char *upgrade = exchange_header(exchange, "Upgrade");

    if (upgrade && strcasecmp(upgrade, "websocket") == 0) {
        exchange_refuse(exchange, HTTP_BADREQUEST, CODE_GENERAL,
                        "WebSockets are not served. Have the SDK use HTTP: connect(connector, "
                        "{ connectionMethod: SyncStreamConnectionMethod.HTTP })");
    } else if (!route) {
        exchange_refuse(exchange, HTTP_NOTFOUND, "PSYNC_S2002", "There is no such route");
    } else if (method == EVHTTP_REQ_OPTIONS) {
        answer_preflight(exchange);
    } else if (method != route->method) {
        const char *allowed = route->method == EVHTTP_REQ_GET ? "GET" : "POST";
        exchange_add_header(exchange, "Allow", allowed);
        exchange_refuse(exchange, HTTP_BADMETHOD, CODE_GENERAL, "This route takes %s", allowed);
    } else if (route->guard(exchange)) {
        route->answer(exchange);
    }
}

bool route_run_commands(struct exchange *exchange, struct text commands)
{
    struct simulation *simulation = exchange->server->simulation;
    enum status status =
        simulation_run(simulation, exchange_path(exchange), commands, NULL, &exchange->arena);
    if (status == STATUS_OK || simulation_broke_invariant(simulation)) return true;
    exchange_fail(exchange);
    streams_advance(exchange->server);
    return false;
}

bool route_commit(struct exchange *exchange)
{
    struct server *server = exchange->server;
    bool is_driven_by_hand = !server->simulation->session.world.in_use->replication;
    if (is_driven_by_hand && !route_run_commands(exchange, TEXT("commit\n"))) return false;
    streams_advance(server);
    return true;
}
