#include "sim/tools/serve/server.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/rand.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sim/tools/serve/routes.h"
#include "sim/tools/serve/streams.h"

enum {
    TICK_MICROSECONDS = 100000,
    SPARE_SOCKETS = 100, /* For requests other than streams. */
    SPARE_FILES = 16     /* For the recording, and whatever the libraries open. */
};

/* The usual soft limit on open files, 1,024, is too low for the streams that the server takes. */
static void set_limits(struct server *server)
{
    const rlim_t wanted = SERVE_MAX_STREAMS + SPARE_SOCKETS + SPARE_FILES;
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    struct rlimit raised = {files.rlim_max < wanted ? files.rlim_max : wanted, files.rlim_max};
    if (raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;

    int sockets = (int)(files.rlim_cur < wanted ? files.rlim_cur : wanted) - SPARE_FILES;
    server->max_sockets = sockets;
    server->max_streams =
        (size_t)(sockets > 2 * SPARE_SOCKETS ? sockets - SPARE_SOCKETS : sockets / 2);
}

/* libevent 2.1 does not count its connections. The lowest free descriptor does, because descriptors
 * are given out from the bottom. Past the limit, new connections wait in the kernel's queue. */
static void throttle(struct server *server)
{
    int lowest = fcntl(evconnlistener_get_fd(server->listener), F_DUPFD, 0);
    if (lowest >= 0) close(lowest);
    if (lowest >= 0 && lowest < server->max_sockets)
        evconnlistener_enable(server->listener);
    else
        evconnlistener_disable(server->listener);
}

static struct bufferevent *on_accept(struct event_base *events, void *server)
{
    throttle(server);
    /* A client may send requests ahead while it reads no answers. The watermark bounds those. */
    struct bufferevent *socket = bufferevent_socket_new(events, -1, 0);
    if (socket)
        bufferevent_setwatermark(socket, EV_READ, 0,
                                 SERVE_READ_BODY_BYTES + SERVE_MAX_HEADER_BYTES);
    return socket;
}

static void on_request(struct evhttp_request *request, void *server)
{
    struct exchange exchange = {.server = server, .http = request};
    route_request(&exchange);
    arena_free(&exchange.arena);
}

static void on_tick(evutil_socket_t unused, short what, void *server)
{
    (void)unused, (void)what;
    throttle(server);
    streams_keep_alive(server);
}

static enum status listen_on_loopback(struct server *server, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server->options.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    server->listener =
        evconnlistener_new_bind(server->events, NULL, NULL,
                                LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
                                SOMAXCONN, (struct sockaddr *)&address, (int)size);
    if (!server->listener)
        return error_set(error, STATUS_ENVIRONMENT,
                         "cannot listen on port %d: %s; --port 0 picks a free one",
                         server->options.port, strerror(errno));
    if (!evhttp_bind_listener(server->http, server->listener)) memory_exhausted();

    int socket = evconnlistener_get_fd(server->listener), on = 1;
    /* Connections inherit this. Without it a short line may wait 40 ms for an acknowledgement. */
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    REQUIRE(getsockname(socket, (struct sockaddr *)&address, &size) == 0);
    server->options.port = ntohs(address.sin_port);
    return STATUS_OK;
}

static enum status make_control_token(struct server *server, struct error *error)
{
    unsigned char random[CONTROL_TOKEN_BYTES];
    if (RAND_bytes(random, sizeof random) != 1)
        return error_set(error, STATUS_ENVIRONMENT, "the system gives no random numbers");
    for (size_t i = 0; i < sizeof random; i++)
        snprintf(server->control_token + 2 * i, 3, "%02x", random[i]);
    return STATUS_OK;
}

enum status server_open(struct server *server, struct simulation *simulation,
                        const struct server_options *options, struct error *error)
{
    *server = (struct server){*options, simulation, .shadows.simulation = simulation};
    set_limits(server);
    server->events = event_base_new();
    if (server->events) server->http = evhttp_new(server->events);
    if (server->http) server->tick = event_new(server->events, -1, EV_PERSIST, on_tick, server);
    if (!server->tick || event_add(server->tick, &(struct timeval){0, TICK_MICROSECONDS}) != 0)
        return error_set(error, STATUS_ENVIRONMENT, "cannot start libevent: %s", strerror(errno));

    evhttp_set_max_headers_size(server->http, SERVE_MAX_HEADER_BYTES);
    evhttp_set_max_body_size(server->http, SERVE_READ_BODY_BYTES);
    evhttp_set_timeout(server->http, SERVE_IDLE_SECONDS);
    /* The routes refuse a wrong method, with a 405 where libevent would answer 501. */
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);
    enum status status = make_control_token(server, error);
    return status == STATUS_OK ? listen_on_loopback(server, error) : status;
}

enum status server_turn(struct server *server, struct error *error)
{
    struct simulation *simulation = server->simulation;
    if (event_base_loop(server->events, EVLOOP_ONCE) < 0)
        return error_set(error, STATUS_ENVIRONMENT, "cannot wait for requests: %s",
                         strerror(errno));
    if (simulation->fatal.status == STATUS_OK) return recording_save(&simulation->recording, error);
    *error = simulation->fatal;
    return error->status;
}

enum status server_close(struct server *server, struct error *error)
{
    struct simulation *simulation = server->simulation;
    if (simulation->fatal.status == STATUS_OK) shadows_record_rows(&server->shadows);
    enum status status = recording_save(&simulation->recording, error);
    streams_close_all(server);
    if (server->tick) event_free(server->tick);
    if (server->http) evhttp_free(server->http);
    if (server->events) event_base_free(server->events);
    shadows_free(&server->shadows);
    return status;
}
