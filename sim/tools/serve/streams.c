#include "sim/tools/serve/streams.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <math.h>

#include "sim/host/process.h"
#include "sim/results/value.h"

enum {
    MAX_UNSENT_BYTES = 64 << 10,
    KEEPALIVE_SECONDS = 20,
    EXPIRY_WARNING_SECONDS = 20,
    /* What a token with no `exp` is said to have left, and the most that any is said to have. */
    MAX_EXPIRES_IN = 86400 * 365
};

static struct bufferevent *socket_of(const struct shadow *shadow)
{
    return evhttp_connection_get_bufferevent(evhttp_request_get_connection(shadow->response));
}

static void on_drained(struct evhttp_connection *unused, void *argument);

/* The core prints lines as JSON only, and BSON holds the same fields. */
static struct text as_bson(struct text line, struct arena *arena)
{
    struct bson_item document = {0};
    struct error error;
    return value_parse(line, arena, &document, &error) == STATUS_OK ? document.bytes : line;
}

static void send_line(struct peer *peer, struct text line)
{
    struct shadow *shadow = (struct shadow *)peer;
    struct arena scratch = {0};
    if (shadow->takes_bson) line = as_bson(line, &scratch);
    struct evbuffer *chunk = evbuffer_new();
    if (!chunk || evbuffer_add(chunk, line.data, line.size) != 0) memory_exhausted();
    evhttp_send_reply_chunk_with_cb(shadow->response, chunk, on_drained, shadow);
    evbuffer_free(chunk);
    arena_free(&scratch);
    peer->is_backed_up =
        evbuffer_get_length(bufferevent_get_output(socket_of(shadow))) >= MAX_UNSENT_BYTES;
}

/* This happens in the middle of a step or a command, so the answer is ended later. */
static void hang_up(struct peer *peer)
{
    struct shadow *shadow = (struct shadow *)peer;
    record_hang_up(&shadow->server->simulation->recording, shadow->connection);
}

static struct evhttp_request *detach_response(struct shadow *shadow)
{
    struct evhttp_request *response = shadow->response;
    struct evhttp_connection *http = evhttp_request_get_connection(response);
    if (http) evhttp_connection_set_closecb(http, NULL, NULL);
    shadow->response = NULL;
    shadow->last_used = ++shadow->server->shadows.uses;
    shadow->server->stream_count--;
    return response;
}

static void log_end(struct shadow *shadow, const char *cause)
{
    log_line(&shadow->server->simulation->log, "The stream of client %s has ended: %s",
             shadow->connection->name.data, cause);
}

static void end_response(struct shadow *shadow, const char *cause)
{
    log_end(shadow, cause);
    evhttp_send_reply_end(detach_response(shadow));
}

/* The service has sent its 200 before it meets a limit, and can then only drop the socket. */
static void abort_response(struct shadow *shadow)
{
    evhttp_connection_free(evhttp_request_get_connection(detach_response(shadow)));
}

static enum status take_steps(void *argument)
{
    struct shadow *shadow = argument;
    struct simulation *simulation = shadow->server->simulation;
    int64_t steps;
    bool is_caught_up;
    enum status status = peer_stream(shadow->connection, &steps, &is_caught_up);
    record_steps(&simulation->recording, shadow->connection, steps, is_caught_up);
    if (status != STATUS_REFUSED) return status;
    simulation->refusal = simulation->outcome.error;
    record_refusal(&simulation->recording, simulation->refusal.code);
    log_end(shadow, simulation->refusal.message);
    return STATUS_OK;
}

static void advance(struct shadow *shadow)
{
    struct simulation *simulation = shadow->server->simulation;
    bool is_refused = false;
    if (shadow->connection->peer) {
        simulation_perform(simulation, take_steps, shadow);
        is_refused = simulation->refusal.code != NULL;
    }
    if (shadow->connection->peer) return;
    if (is_refused)
        abort_response(shadow);
    else
        end_response(shadow, "the service closed it");
}

static void on_drained(struct evhttp_connection *unused, void *argument)
{
    (void)unused;
    struct shadow *shadow = argument;
    if (!shadow->peer.is_backed_up) return;
    shadow->peer.is_backed_up = false;
    advance(shadow);
}

static enum status drop_connection(void *shadow)
{
    connection_drop(((struct shadow *)shadow)->connection);
    return STATUS_OK;
}

/* libevent has parted the request from its socket, and ending the request only frees it. */
static void on_closed(struct evhttp_connection *unused, void *argument)
{
    (void)unused;
    struct shadow *shadow = argument;
    simulation_perform(shadow->server->simulation, drop_connection, shadow);
    end_response(shadow, "the client closed it");
}

static void schedule_keepalive(struct shadow *shadow, double now)
{
    double warning = shadow->expires_at - EXPIRY_WARNING_SECONDS;
    shadow->next_keepalive =
        fmin(now + KEEPALIVE_SECONDS, warning > now ? warning : shadow->expires_at);
}

void stream_open(struct exchange *exchange, struct shadow *shadow, bool takes_bson)
{
    shadow->peer.send = send_line;
    shadow->peer.hang_up = hang_up;
    shadow->peer.is_backed_up = false;
    shadow->server = exchange->server;
    shadow->response = exchange->http;
    shadow->takes_bson = takes_bson;
    shadow->expires_at = exchange->token.expires_at;
    schedule_keepalive(shadow, clock_calendar_seconds());
    exchange->server->stream_count++;

    exchange_log(exchange, HTTP_OK,
                 text_format(&exchange->arena, "client %s", shadow->connection->name.data).data);
    exchange_add_header(exchange, "Content-Type", takes_bson ? BSON_STREAM_TYPE : NDJSON_TYPE);
    exchange_add_header(exchange, "X-Accel-Buffering", "no");
    exchange_add_header(exchange, "Connection", "close");
    evhttp_send_reply_start(exchange->http, HTTP_OK, NULL);

    /* libevent stops reading once it has a request, and would then not notice the SDK hanging up.
     * An SDK sends nothing more, so reading must have no timeout. */
    struct bufferevent *socket = socket_of(shadow);
    evhttp_connection_set_closecb(evhttp_request_get_connection(exchange->http), on_closed, shadow);
    bufferevent_set_timeouts(socket, NULL, &(struct timeval){SERVE_IDLE_SECONDS, 0});
    bufferevent_enable(socket, EV_READ);
    advance(shadow);
}

void streams_advance(struct server *server)
{
    vector_each (shadow, &server->shadows.all)
        if ((*shadow)->response) advance(*shadow);
}

static void keep_alive(struct shadow *shadow, double now)
{
    int left = (int)fmin(fmax(ceil(shadow->expires_at - now), 0), MAX_EXPIRES_IN);
    char line[48];
    snprintf(line, sizeof line, "{\"token_expires_in\":%d}\n", left);
    send_line(&shadow->peer, text_of(line));
    schedule_keepalive(shadow, now);
    if (left > 0) return;
    simulation_perform(shadow->server->simulation, drop_connection, shadow);
    end_response(shadow, "its token has expired");
}

void streams_keep_alive(struct server *server)
{
    double now = clock_calendar_seconds();
    vector_each (shadow, &server->shadows.all)
        if ((*shadow)->response && (*shadow)->next_keepalive <= now) keep_alive(*shadow, now);
}

void streams_close_all(struct server *server)
{
    vector_each (shadow, &server->shadows.all)
        if ((*shadow)->response) abort_response(*shadow);
}
