#include "sim/tools/serve/exchange.h"

#include <event2/buffer.h>

#include "core/base/json.h"
#include "sim/results/value.h"
#include "sim/tools/serve/fields.h"

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->http), name);
}

const char *exchange_path(const struct exchange *exchange)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange->http);
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    return path ? path : "";
}

struct text exchange_body(struct exchange *exchange)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(exchange->http);
    struct buffer body = {.arena = &exchange->arena};
    size_t size = evbuffer_get_length(input);
    evbuffer_remove(input, buffer_extend(&body, size), size);
    return buffer_text(&body);
}

enum status exchange_json(struct exchange *exchange, struct text *document)
{
    return json_object_read(exchange_body(exchange), "the body", &exchange->arena, document,
                            &exchange->error);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(exchange->http), name, value);
}

static const char *method_name(enum evhttp_cmd_type method)
{
    switch (method) {
    case EVHTTP_REQ_GET: return "GET";
    case EVHTTP_REQ_POST: return "POST";
    case EVHTTP_REQ_OPTIONS: return "OPTIONS";
    default: return "(other)";
    }
}

void exchange_log(struct exchange *exchange, int status, const char *note)
{
    log_line(&exchange->server->simulation->log, "%s %.100s %d%s%s",
             method_name(evhttp_request_get_command(exchange->http)), exchange_path(exchange),
             status, note[0] ? " " : "", note);
}

void exchange_reply(struct exchange *exchange, int status, struct text json, const char *note)
{
    exchange_log(exchange, status, note);
    if (json.size) exchange_add_header(exchange, "Content-Type", "application/json");
    if (evbuffer_add(evhttp_request_get_output_buffer(exchange->http), json.data, json.size) != 0)
        memory_exhausted();
    evhttp_send_reply(exchange->http, status, NULL, NULL);
}

void exchange_refuse(struct exchange *exchange, int status, const char *code, const char *format,
                     ...)
{
    struct buffer description = {.arena = &exchange->arena}, body = {.arena = &exchange->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&description, format, arguments);
    va_end(arguments);

    buffer_string(&body, "{\"error\":{");
    json_field_string(&body, "code", text_of(code));
    json_field_i64(&body, "status", status);
    json_field_item(&body, "description", item_string(buffer_text(&description)));
    buffer_string(&body, "}}");
    /* libevent sends a body even in answer to HEAD, which would spoil the next answer. */
    exchange_add_header(exchange, "Connection", "close");
    exchange_reply(exchange, status, buffer_text(&body), buffer_text(&description).data);
}

void exchange_reject(struct exchange *exchange)
{
    exchange_refuse(exchange, HTTP_BADREQUEST, CODE_GENERAL, "%s", exchange->error.message);
}

void exchange_fail(struct exchange *exchange)
{
    const struct run_outcome *outcome = &exchange->server->simulation->outcome;
    if (outcome->status == STATUS_ENVIRONMENT)
        exchange_refuse(exchange, HTTP_SERVUNAVAIL, "PSYNC_S2003", "The server is stopping: %s",
                        outcome->error.message);
    else
        exchange_refuse(exchange,
                        outcome->status == STATUS_BAD_INPUT ? HTTP_BADREQUEST : HTTP_INTERNAL,
                        CODE_GENERAL, "%s", outcome->error.message);
}
