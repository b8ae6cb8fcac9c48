/* usage: serve_bench BUCKETSIM
 * How soon `serve` answers, how long a write takes to reach many clients, and whether its memory
 * grows with the connections that it has had. It reads memory from /proc, so it needs Linux. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sim/host/process.h"
#include "tests/support/http.h"

enum { ROUNDS = 11, CLIENTS = 500, WARM_UP_CONNECTIONS = 1000, CONNECTIONS = 10000 };

/* The service's checksum cache would otherwise take an entry for each of 100,000 buckets. */
static const char scenario[] = "set cache_entries=1000\n"
                               "config app <<YAML\nconfig:\n  edition: 3\nstreams:\n"
                               "  shared:\n    auto_subscribe: true\n"
                               "    query: SELECT * FROM lists\n"
                               "  own:\n    auto_subscribe: true\n"
                               "    query: SELECT * FROM todos WHERE owner = auth.user_id()\n"
                               "YAML\nrepeat 100\nput lists l$i name=\"x\"*100\nend\ndeploy app\n";

struct served {
    pid_t id;
    int port;
    char control_header[80];
};

static struct served start(const char *program)
{
    int input[2], output[2];
    REQUIRE(pipe(input) == 0 && pipe(output) == 0);
    REQUIRE(write(input[1], scenario, sizeof scenario - 1) > 0 && close(input[1]) == 0);
    struct served served = {.id = fork()};
    if (served.id == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        execl(program, program, "serve", "-", "--port", "0", "--json", (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(input[0]);
    close(output[1]);
    char line[200] = "", port[6], token[33];
    REQUIRE(read(output[0], line, sizeof line - 1) > 0 && close(output[0]) == 0);
    REQUIRE(sscanf(line, "{\"url\":\"http://127.0.0.1:%5[0-9]\",\"control_token\":\"%32s", port,
                   token) == 2);
    served.port = (int)strtol(port, NULL, 10);
    snprintf(served.control_header, sizeof served.control_header, "Authorization: Bearer %s\r\n",
             token);
    return served;
}

static void stop(const struct served *served)
{
    int status;
    REQUIRE(kill(served->id, SIGINT) == 0 && waitpid(served->id, &status, 0) == served->id);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SIGNAL_BASE + SIGINT);
}

/* On a busy machine, this says more than the wall clock does. */
static double processor_seconds(const struct served *served)
{
    clockid_t clock;
    struct timespec used;
    REQUIRE(clock_getcpuclockid(served->id, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void await_completion(struct http *http, struct arena *arena)
{
    for (struct text line = {0}; !text_starts_with(line, TEXT("{\"checkpoint_complete\""));) {
        line = http_chunk(http, arena);
        REQUIRE(line.size);
    }
    arena_reset(arena);
}

/* Each number is another user, with another client id and a bucket of its own. */
static struct http sync_client(const struct served *served, int number, struct arena *arena)
{
    struct http http = http_connect(served->port);
    const char *token = http_token_header(arena, text_format(arena, "{\"sub\":\"u%d\"}", number));
    http_send(&http, http_request(arena, "POST /sync/stream", token,
                                  text_format(arena, "{\"client_id\":\"c%d\"}", number)));
    REQUIRE(http_read(&http, arena).status == 200);
    await_completion(&http, arena);
    return http;
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *what, double seconds[ROUNDS])
{
    qsort(seconds, ROUNDS, sizeof *seconds, compare_seconds);
    printf("%-44s %6.1f ms (median of %d; worst %.1f)\n", what, 1000 * seconds[ROUNDS / 2], ROUNDS,
           1000 * seconds[ROUNDS - 1]);
}

static void time_start(const char *program, struct arena *arena)
{
    double seconds[ROUNDS], processor[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double began = clock_seconds();
        struct served served = start(program);
        struct http http = sync_client(&served, 0, arena);
        seconds[round] = clock_seconds() - began;
        processor[round] = processor_seconds(&served);
        http_close(&http);
        stop(&served);
    }
    report("From the start to a first sync of 100 rows", seconds);
    report("  of the server's processor time", processor);
}

static void time_fan_out(const char *program, struct arena *arena)
{
    struct served served = start(program);
    static struct http clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) clients[i] = sync_client(&served, i, arena);
    double seconds[ROUNDS], processor[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double began = clock_seconds(), used = processor_seconds(&served);
        struct text request = http_request(arena, "POST /bucketsim/run", served.control_header,
                                           text_format(arena, "put lists new%d\ncommit", round));
        REQUIRE(http_exchange(served.port, request, arena).status == 200);
        for (int i = 0; i < CLIENTS; i++) await_completion(&clients[i], arena);
        seconds[round] = clock_seconds() - began;
        processor[round] = processor_seconds(&served) - used;
    }
    for (int i = 0; i < CLIENTS; i++) http_close(&clients[i]);
    stop(&served);
    report("A write reaches 500 clients", seconds);
    report("  of the server's processor time", processor);
}

static long resident_kib(const struct served *served, struct arena *arena)
{
    char text[100] = "";
    FILE *file = fopen(text_format(arena, "/proc/%d/statm", (int)served->id).data, "r");
    REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(text + strcspn(text, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static void watch_memory(const char *program, struct arena *arena)
{
    struct served served = start(program);
    long before = 0;
    for (int i = 0; i < WARM_UP_CONNECTIONS + CONNECTIONS; i++) {
        if (i == WARM_UP_CONNECTIONS) before = resident_kib(&served, arena);
        struct http http = sync_client(&served, i, arena);
        http_close(&http);
    }
    printf("%-44s %6ld KiB, and %ld KiB after %d more\n", "Memory after 1,000 connections", before,
           resident_kib(&served, arena), CONNECTIONS);
    stop(&served);
}

int main(int argc, char **argv)
{
    if (argc != 2) return fputs("usage: serve_bench BUCKETSIM\n", stderr), 2;
    struct arena arena = {0};
    time_start(argv[1], &arena);
    time_fan_out(argv[1], &arena);
    watch_memory(argv[1], &arena);
    arena_free(&arena);
    return 0;
}
