/* Requests to `serve`, over real sockets, so that libevent's parser and our use of it are both
 * tried. Form feeds divide the input into requests. The first byte of each picks a route, and the
 * rest is its body; after any other first byte, the request is sent as it stands. Whatever happens,
 * the recording must be a valid scenario. */
#include <event2/event.h>
#include <signal.h>

#include "core/rules/rules.h"
#include "sim/tools/serve/server.h"
#include "tests/fuzz/target.h"
#include "tests/support/http.h"

enum { MOST_REQUESTS = 12, MOST_STEPS = 3000 };

#define OPENING                                                                                    \
    "config app <<YAML\nconfig:\n  edition: 3\nstreams:\n"                                         \
    "  lists:\n    auto_subscribe: true\n"                                                         \
    "    query: SELECT * FROM lists WHERE owner = auth.user_id()\n"                                \
    "  todos:\n    query: SELECT * FROM todos WHERE list = subscription.parameter('list')\n"       \
    "YAML\nput lists a owner=ann\nput todos 7 list=a\ndeploy app\n"

/* The scenario target tries these, and knows how to tell the slow ones. */
static bool may_be_slow(struct text commands)
{
    static const char *const words[] = {"generate", "repeat", "advance", "\"*"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(commands.data, words[i])) return true;
    return false;
}

static struct text request_of(const struct server *server, struct text input, struct arena *arena)
{
    struct text rest = text_copy(arena, text_slice(input, 1, input.size));
    const char *ann = http_token_header(arena, TEXT("{\"sub\":\"ann\"}"));
    switch (input.data[0]) {
    case 's': return http_request(arena, "POST /sync/stream", ann, rest);
    case 't':
        return http_request(arena, "POST /sync/stream", http_token_header(arena, rest), TEXT("{}"));
    case 'h':
        return http_request(arena, "POST /sync/stream",
                            text_format(arena, "%s%s\r\n", ann, rest.data).data, TEXT("{}"));
    case 'r': return http_request(arena, "POST /sync/checkpoint-request", ann, rest);
    case 'u': return http_request(arena, "POST /bucketsim/upload", ann, rest);
    case 'w':
        return http_request(arena,
                            text_format(arena, "GET /write-checkpoint2.json?%s", rest.data).data,
                            ann, TEXT(""));
    case 'c':
        return http_request(
            arena, "POST /bucketsim/run",
            text_format(arena, "Authorization: Bearer %s\r\n", server->control_token).data,
            may_be_slow(rest) ? TEXT("") : rest);
    default: return input;
    }
}

/* An empty request hangs up the oldest connection that is still open. */
static void send_all(struct server *server, struct text input, struct arena *arena)
{
    struct http clients[MOST_REQUESTS];
    size_t opened = 0, closed = 0;
    while (input.size && opened < MOST_REQUESTS) {
        const char *end = memchr(input.data, '\f', input.size);
        struct text piece = text_slice(input, 0, end ? (size_t)(end - input.data) : input.size);
        input = text_slice(input, piece.size + (end != NULL), input.size);
        if (piece.size) {
            clients[opened] = http_connect(server->options.port);
            http_send(&clients[opened++], request_of(server, piece, arena));
        } else if (closed < opened) {
            http_close(&clients[closed++]);
        }
        REQUIRE(event_base_loop(server->events, EVLOOP_NONBLOCK) == 0);
        REQUIRE(server->simulation->fatal.status == STATUS_OK);
    }
    while (closed < opened) http_close(&clients[closed++]);
}

static void check_recording(struct recording *recording, struct arena *arena)
{
    struct text text = text_format(arena, OPENING "%s", buffer_text(&recording->unsaved).data);
    struct scenario scenario;
    struct error error;
    enum status status = scenario_parse("recording", text, arena, &scenario, &error);
    if (status == STATUS_OK) status = scenario_check(&scenario, &(struct run_options){0}, &error);
    if (status != STATUS_OK) printf("line %d: %s\n%s", error.line, error.message, text.data);
    fflush(stdout);
    REQUIRE(status == STATUS_OK);
    recording->path = NULL;
    recording->unsaved.size = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct runner *runner;
    struct arena arena = {0};
    struct error error;
    struct scenario opening;
    struct override steps = {.setting.value = MOST_STEPS};
    signal(SIGPIPE, SIG_IGN);
    REQUIRE(runner || runner_open(NULL, false, &runner, &error) == STATUS_OK);
    REQUIRE(knob_find(TEXT("settle_steps"), &steps.setting.knob, &error) == STATUS_OK);
    REQUIRE(scenario_parse("opening", TEXT(OPENING), &arena, &opening, &error) == STATUS_OK);
    arena_reset(&runner->arena);
    rules_cache_trim(runner->rules_cache);

    struct simulation simulation = {0};
    struct server server;
    struct run_options options = {.overrides = &steps, .override_count = 1};
    REQUIRE(simulation_open(&simulation, runner, &options, &opening, 1, NULL, &error) == STATUS_OK);
    REQUIRE(server_open(&server, &simulation, &(struct server_options){0}, &error) == STATUS_OK);
    simulation.recording.path = "never saved";

    send_all(&server, (struct text){(const char *)data, size}, &arena);
    shadows_record_rows(&server.shadows);
    check_recording(&simulation.recording, &arena);

    REQUIRE(server_close(&server, &error) == STATUS_OK);
    simulation_close(&simulation);
    arena_free(&arena);
    return 0;
}
