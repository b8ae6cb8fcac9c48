/* A `bucketsim serve` of each test's own. Write JSON with single quotes in place of double ones. */
#ifndef TESTS_SIM_SERVE_SERVED_H
#define TESTS_SIM_SERVE_SERVED_H

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "tests/support/http.h"
#include "tests/support/program.h"

#define APP_CONFIG                                                                                 \
    "config:\n  edition: 3\nstreams:\n"                                                            \
    "  lists:\n    auto_subscribe: true\n    query: SELECT * FROM lists\n"                         \
    "  todos:\n    query: SELECT * FROM todos WHERE list = subscription.parameter('list')\n"
#define APP_SCENARIO                                                                               \
    "config app <<YAML\n" APP_CONFIG "YAML\nput lists a name=A\nput todos t list=a\ndeploy app\n"

static struct {
    struct sandbox sandbox;
    struct process process;
    int port;
    char control_token[33];
} the;

#define ARENA (&the.sandbox.arena)

static inline void open_sandbox(void) { sandbox_open(&the.sandbox); }

static inline struct outcome serve_stop(void)
{
    kill(the.process.id, SIGINT);
    struct outcome outcome = process_wait(&the.sandbox, the.process);
    the.process.id = 0;
    return outcome;
}

/* Under the sanitizers, a leak or a crash of the server shows in its status. */
static inline void close_sandbox(void)
{
    struct outcome outcome = the.process.id ? serve_stop() : (struct outcome){128 + SIGINT, "", ""};
    if (outcome.status != 128 + SIGINT) fputs(outcome.err, stderr);
    sandbox_close(&the.sandbox);
    REQUIRE(outcome.status == 128 + SIGINT);
}

static inline void serve_with(const char *before, const char *arguments)
{
    the.process = shell_start(
        &the.sandbox, NULL,
        text_format(ARENA, "%s exec bucketsim serve %s --port 0 --json >address", before, arguments)
            .data);
    struct text line = {0};
    for (int tries = 0; tries < 10000 && !text_ends_with(line, TEXT("\n")); tries++) {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        line = sandbox_read(&the.sandbox, "address");
    }
    char port[6];
    cr_assert_eq(sscanf(line.data, "{\"url\":\"http://127.0.0.1:%5[0-9]\",\"control_token\":\"%32s",
                        port, the.control_token),
                 2);
    the.port = (int)strtol(port, NULL, 10);
}

static inline void serve(const char *scenario, const char *flags)
{
    sandbox_write(&the.sandbox, "case.scn", text_of(scenario));
    serve_with("", text_format(ARENA, "case.scn %s", flags).data);
}

static inline struct text json(const char *quoted)
{
    char *copy = arena_copy(ARENA, quoted, strlen(quoted) + 1);
    for (char *quote = copy; (quote = strchr(quote, '\''));) *quote = '"';
    return text_of(copy);
}

#define expect_has(text, part)                                                                     \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        cr_expect(strstr(whole, json(part).data), "no %s in: %.2000s", part, whole);               \
    } while (0)

static inline const char *token(const char *claims)
{
    return http_token_header(ARENA, json(claims));
}
#define ANN token("{'sub':'ann'}")

static inline struct http_answer ask(const char *target, const char *headers, const char *body)
{
    return http_exchange(the.port, http_request(ARENA, target, headers, json(body)), ARENA);
}

static inline struct http_answer control(const char *commands)
{
    const char *header = text_format(ARENA, "Authorization: Bearer %s\r\n", the.control_token).data;
    return http_exchange(
        the.port, http_request(ARENA, "POST /bucketsim/run", header, text_of(commands)), ARENA);
}

#define expect_holds(commands) expect_has(control(commands).body, "'ok':true")

static inline struct http stream(const char *headers, const char *body)
{
    struct http http = http_connect(the.port);
    http_send(&http, http_request(ARENA, "POST /sync/stream", headers, json(body)));
    struct http_answer answer = http_read(&http, ARENA);
    cr_assert_eq(answer.status, 200, "%s", answer.body);
    return http;
}

/* The lines up to a full completion, or to the end of the stream. */
static inline const char *download(struct http *http)
{
    struct buffer lines = {.arena = ARENA};
    for (struct text line; (line = http_chunk(http, ARENA)).size;) {
        buffer_append(&lines, line);
        if (text_starts_with(line, TEXT("{\"checkpoint_complete\""))) break;
    }
    return buffer_text(&lines).data;
}

/* Hangs up, and waits until the server has noticed that no stream is left. */
static inline void hang_up(struct http *http)
{
    http_close(http);
    for (int tries = 0; tries < 1000; tries++)
        if (strstr(control("connections").body, "\"rows\":[]")) return;
    cr_assert_fail("the server keeps the stream");
}

#endif
