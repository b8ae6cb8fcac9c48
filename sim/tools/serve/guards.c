#include "sim/tools/serve/guards.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <openssl/crypto.h>
#include <strings.h>

#include "sim/host/process.h"

/* Any port will do, as the server may be reached through a forwarded one. */
static bool is_loopback(const char *authority)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncasecmp(authority, names[i], strlen(names[i])) != 0) continue;
        const char *rest = authority + strlen(names[i]);
        return !rest[0] || (rest[0] == ':' && rest[1 + strspn(rest + 1, "0123456789")] == '\0');
    }
    return false;
}

static bool may_call(const struct server_options *options, const char *origin)
{
    static const char *const schemes[] = {"http://", "https://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (text_starts_with(text_of(origin), text_of(schemes[i])) &&
            is_loopback(origin + strlen(schemes[i])))
            return true;
    for (size_t i = 0; i < options->origin_count; i++)
        if (strcasecmp(origin, options->origins[i]) == 0) return true;
    return false;
}

static int count_headers(const struct exchange *exchange, const char *name)
{
    int count = 0;
    for (const struct evkeyval *header =
             evhttp_request_get_input_headers(exchange->http)->tqh_first;
         header; header = header->next.tqe_next)
        count += strcasecmp(header->key, name) == 0;
    return count;
}

bool guard_caller(struct exchange *exchange)
{
    if (count_headers(exchange, "Host") != 1 || count_headers(exchange, "Origin") > 1) {
        exchange_refuse(exchange, HTTP_BADREQUEST, CODE_GENERAL,
                        "A request needs one Host header, and may have one Origin");
        return false;
    }
    const char *host = exchange_header(exchange, "Host");
    const char *origin = exchange_header(exchange, "Origin");
    if (!is_loopback(host)) {
        exchange_refuse(exchange, HTTP_FORBIDDEN_TO_CALLER, CODE_GENERAL,
                        "The server answers as localhost or 127.0.0.1 only, not as %.100s", host);
        return false;
    }
    if (origin && !may_call(&exchange->server->options, origin)) {
        exchange_refuse(exchange, HTTP_FORBIDDEN_TO_CALLER, CODE_GENERAL,
                        "Pages of %.100s may not call the server, unless --origin names them",
                        origin);
        return false;
    }
    exchange_add_header(exchange, "Vary", "Origin");
    if (origin) exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
    if (origin) exchange_add_header(exchange, "Access-Control-Expose-Headers", "Content-Type");
    return true;
}

bool guard_body_size(struct exchange *exchange)
{
    size_t size = evbuffer_get_length(evhttp_request_get_input_buffer(exchange->http));
    if (size <= SERVE_MAX_BODY_BYTES) return true;
    exchange_refuse(exchange, HTTP_ENTITYTOOLARGE, "FST_ERR_CTP_BODY_TOO_LARGE",
                    "The body has %zu bytes, and may have %d", size, SERVE_MAX_BODY_BYTES);
    return false;
}

bool guard_control_token(struct exchange *exchange)
{
    struct text given = credentials_in(exchange_header(exchange, "Authorization"));
    struct text wanted = text_of(exchange->server->control_token);
    if (given.size == wanted.size && CRYPTO_memcmp(given.data, wanted.data, wanted.size) == 0)
        return true;
    exchange_refuse(exchange, HTTP_UNAUTHORIZED, "PSYNC_S2106",
                    "This route needs the control token that the server printed when it started");
    return false;
}

bool guard_user_token(struct exchange *exchange)
{
    struct error *error = &exchange->error;
    if (token_read(exchange_header(exchange, "Authorization"), clock_calendar_seconds(),
                   &exchange->arena, &exchange->token, error) == STATUS_OK)
        return true;
    exchange_refuse(exchange, HTTP_UNAUTHORIZED, error->code, "%s", error->message);
    return false;
}

static bool is_default_port(const char *scheme, int port)
{
    return port < 0 || (port == 80 && strcasecmp(scheme, "http") == 0) ||
           (port == 443 && strcasecmp(scheme, "https") == 0);
}

enum status origin_parse(const char *given, struct arena *arena, const char **origin,
                         struct error *error)
{
    struct evhttp_uri *uri = evhttp_uri_parse(given);
    const char *scheme = uri ? evhttp_uri_get_scheme(uri) : NULL;
    const char *host = uri ? evhttp_uri_get_host(uri) : NULL;
    struct buffer out = {.arena = arena};
    if (scheme && host && host[0] && !strchr(host, '*')) {
        int port = evhttp_uri_get_port(uri);
        buffer_format(&out, "%s://%s", scheme, host);
        if (!is_default_port(scheme, port)) buffer_format(&out, ":%d", port);
    }
    if (uri) evhttp_uri_free(uri);
    *origin = buffer_text(&out).data;
    if (out.size) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT,
                     "--origin takes one origin, such as https://app.example, not '%s'", given);
}
