/* A small blocking HTTP client for talking to `bucketsim serve` on 127.0.0.1. The benchmark and the
 * fuzzer use it too, so it does not need Criterion. */
#ifndef TESTS_SUPPORT_HTTP_H
#define TESTS_SUPPORT_HTTP_H

#include "core/base/buffer.h"

struct http {
    int socket;
    struct buffer received;
    size_t taken; /* The bytes of `received` that have been given out. */
};

/* Reading gives up after 20 s of silence. */
struct http http_connect(int port);
/* Resets the connection, so that thousands of them leave no ports waiting. */
void http_close(struct http *http);
/* Stops early if the server hangs up. */
void http_send(struct http *http, struct text bytes);

/* A whole request. `target` is like "POST /path", and each of `headers` ends in CRLF. */
struct text http_request(struct arena *arena, const char *target, const char *headers,
                         struct text body);
/* An Authorization header, with an unsigned JWT of these claims. */
const char *http_token_header(struct arena *arena, struct text claims);

struct http_answer {
    int status;              /* 0 if the server hung up or stayed silent. */
    const char *head, *body; /* A chunked body is left for http_chunk(). */
};

struct http_answer http_read(struct http *http, struct arena *arena);
/* The next chunk, which `serve` fills with one line. It is empty at the end of the body, and has no
 * value if the server hung up before that. */
struct text http_chunk(struct http *http, struct arena *arena);
/* Sends the bytes on a connection of their own. */
struct http_answer http_exchange(int port, struct text request, struct arena *arena);

#endif
