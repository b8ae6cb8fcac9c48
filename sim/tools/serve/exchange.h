/* One HTTP request, and its answer. */
#ifndef SIM_TOOLS_SERVE_EXCHANGE_H
#define SIM_TOOLS_SERVE_EXCHANGE_H

#include <event2/http.h>

#include "sim/tools/serve/server.h"
#include "sim/tools/serve/token.h"

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN_TO_CALLER = 403,
    HTTP_TOO_MANY_REQUESTS = 429,
};

/* The service's code for a request that it cannot accept, and for its own failures. */
#define CODE_GENERAL "PSYNC_S2001"

struct exchange {
    struct server *server;
    struct evhttp_request *http;
    struct arena arena;
    struct token token; /* On the routes that take a user's token. */
    struct error error; /* Why the request is bad. */
};

const char *exchange_header(const struct exchange *exchange, const char *name); /* Or null. */
const char *exchange_path(const struct exchange *exchange);
struct text exchange_body(struct exchange *exchange); /* It is followed by a NUL. */
/* Reads the body, which must be a JSON object, as a BSON document. */
enum status exchange_json(struct exchange *exchange, struct text *document);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* Logs the request, with the status of its answer. `note` may be empty. */
void exchange_log(struct exchange *exchange, int status, const char *note);

/* Each of these answers the request and logs it, after which `http` is gone. */

void exchange_reply(struct exchange *exchange, int status, struct text json, const char *note);
/* With the service's form of error body. */
void exchange_refuse(struct exchange *exchange, int status, const char *code, const char *format,
                     ...) PRINTF_LIKE(4);
/* A 400, for the cause in `error`. */
void exchange_reject(struct exchange *exchange);
/* For a simulation whose latest outcome is a failure. */
void exchange_fail(struct exchange *exchange);

#endif
