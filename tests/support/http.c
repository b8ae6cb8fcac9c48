#include "tests/support/http.h"

#include <netinet/in.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

struct http http_connect(int port)
{
    struct http http = {.socket = socket(AF_INET, SOCK_STREAM, 0)};
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = 20};
    REQUIRE(http.socket >= 0);
    REQUIRE(setsockopt(http.socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    REQUIRE(connect(http.socket, (struct sockaddr *)&address, sizeof address) == 0);
    return http;
}

void http_close(struct http *http)
{
    struct linger reset = {.l_onoff = 1};
    setsockopt(http->socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(http->socket);
    buffer_free(&http->received);
}

void http_send(struct http *http, struct text bytes)
{
    for (ssize_t sent; bytes.size; bytes = text_slice(bytes, (size_t)sent, bytes.size))
        if ((sent = send(http->socket, bytes.data, bytes.size, MSG_NOSIGNAL)) <= 0) return;
}

struct text http_request(struct arena *arena, const char *target, const char *headers,
                         struct text body)
{
    struct buffer out = {.arena = arena};
    buffer_format(&out, "%s HTTP/1.1\r\n%s%sContent-Length: %zu\r\n\r\n", target,
                  strstr(headers, "Host:") ? "" : "Host: 127.0.0.1\r\n", headers, body.size);
    buffer_append(&out, body);
    return buffer_text(&out);
}

const char *http_token_header(struct arena *arena, struct text claims)
{
    char *payload = arena_alloc(arena, 4 * (claims.size / 3 + 1) + 1);
    EVP_EncodeBlock((unsigned char *)payload, (const unsigned char *)claims.data, (int)claims.size);
    payload[strcspn(payload, "=")] = '\0';
    for (char *digit = payload; *digit; digit++) {
        if (*digit == '+') *digit = '-';
        if (*digit == '/') *digit = '_';
    }
    return text_format(arena, "Authorization: Token e30.%s.unsigned\r\n", payload).data;
}

static bool receive(struct http *http)
{
    char bytes[1 << 16];
    ssize_t size = recv(http->socket, bytes, sizeof bytes, 0);
    if (size > 0) buffer_append(&http->received, (struct text){bytes, (size_t)size});
    return size > 0;
}

static struct text take(struct http *http, size_t size, struct arena *arena)
{
    while (http->received.size - http->taken < size)
        if (!receive(http)) return (struct text){0};
    struct text bytes = text_slice(buffer_text(&http->received), http->taken, http->taken + size);
    bytes = text_copy(arena, bytes);
    http->taken += size;
    if (http->taken == http->received.size) http->taken = http->received.size = 0;
    return bytes;
}

static const char *take_through(struct http *http, const char *ending, struct arena *arena)
{
    for (;;) {
        const char *start = buffer_text(&http->received).data + http->taken;
        const char *found = strstr(start, ending);
        if (found) return take(http, (size_t)(found - start) + strlen(ending), arena).data;
        if (!receive(http)) return NULL;
    }
}

struct http_answer http_read(struct http *http, struct arena *arena)
{
    static const char length_header[] = "\r\nContent-Length: ";
    const char *head = take_through(http, "\r\n\r\n", arena);
    if (!head) return (struct http_answer){0, "", ""};
    const char *length = strstr(head, length_header);
    size_t size = length ? strtoul(length + strlen(length_header), NULL, 10) : 0;
    const char *body = take(http, size, arena).data;
    return (struct http_answer){(int)strtol(head + strlen("HTTP/1.1 "), NULL, 10), head,
                                body ? body : ""};
}

struct text http_chunk(struct http *http, struct arena *arena)
{
    const char *size = take_through(http, "\r\n", arena);
    if (!size) return (struct text){0};
    struct text chunk = take(http, strtoul(size, NULL, 16), arena);
    return chunk.data && take(http, 2, arena).data ? chunk : (struct text){0};
}

struct http_answer http_exchange(int port, struct text request, struct arena *arena)
{
    struct http http = http_connect(port);
    http_send(&http, request);
    struct http_answer answer = http_read(&http, arena);
    http_close(&http);
    return answer;
}
