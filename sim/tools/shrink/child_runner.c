#include "sim/tools/shrink/child_runner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/storage.h"
#include "core/base/memory.h"
#include "sim/host/process.h"
#include "sim/tools/explore/seed_runner.h"

struct request {
    uint64_t faults;
    size_t size; /* Of the text that follows. */
};

enum arrival { ARRIVED, PEER_GONE, TOO_LATE };

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

/* A `deadline` of 0 means none. Unless `child` is 0, an interrupt is passed on to that process,
 * because `kill` signals the parent alone. */
static enum arrival receive_all(int socket, void *bytes, size_t size, double deadline, pid_t child)
{
    for (size_t done = 0; done < size;) {
        if (child && interrupt_signal() && kill(child, SIGTERM) == 0) child = 0;
        double left = deadline - clock_seconds();
        if (deadline > 0 && left <= 0) return TOO_LATE;
        struct pollfd waiting = {.fd = socket, .events = POLLIN};
        if (poll(&waiting, 1, deadline > 0 && left < 1 ? 1 + (int)(left * 1000) : 1000) <= 0)
            continue;
        ssize_t got = recv(socket, (char *)bytes + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR)) return PEER_GONE;
        done += got > 0 ? (size_t)got : 0;
    }
    return ARRIVED;
}

static void fill_result(struct child_result *result, enum status status, const struct error *error)
{
    memset(result, 0, sizeof *result);
    result->status = status;
    if (status == STATUS_OK) return;
    result->error = *error;
    result->error.code = NULL;
    if (status == STATUS_BROKEN)
        snprintf(result->invariant, sizeof result->invariant, "%s", error->code);
}

static void run_request(const struct child_runner *child_runner, struct seed_runner *seeds,
                        struct child_result *result)
{
    struct scenario scenario;
    struct run_outcome outcome = {0};
    arena_reset(&seeds->arena);
    enum status status = scenario_parse(child_runner->file, buffer_text(&seeds->text),
                                        &seeds->arena, &scenario, &outcome.error);
    if (status == STATUS_OK) status = seed_runner_replay(seeds, &scenario, &outcome);
    fill_result(result, status, &outcome.error);
    result->commands = outcome.commands;
    result->known = outcome.known;
}

struct child {
    struct listener heartbeat;
    double last_beat;
    const struct child_runner *child_runner;
    int socket;
    struct seed_runner seeds;
};

static bool send_heartbeat(struct listener *self, const struct run_event *event)
{
    (void)event;
    struct child *child = (struct child *)self;
    double now = clock_seconds();
    if (now - child->last_beat < 0.05) return true;
    child->last_beat = now;
    send_all(child->socket, &(struct child_result){.is_heartbeat = true},
             sizeof(struct child_result));
    return true;
}

static enum status run_requests(void *argument)
{
    struct child *child = argument;
    const struct child_runner *child_runner = child->child_runner;
    struct seed_runner *seeds = &child->seeds;
    struct error error;
    struct child_result result;
    struct seed_runner_options options = {.backend = child_runner->options->backend,
                                          .service = child_runner->options->service,
                                          .compare = child_runner->options->compare,
                                          .run.allowed = child_runner->options->run.allowed,
                                          .run.listener = &child->heartbeat};
    enum status status = seed_runner_start(seeds, &options, &error);
    struct request request;
    while (receive_all(child->socket, &request, sizeof request, 0, 0) == ARRIVED) {
        seeds->text.size = 0;
        seeds->options.run.faults = request.faults;
        char *text = buffer_extend(&seeds->text, request.size);
        if (receive_all(child->socket, text, request.size, 0, 0) != ARRIVED) break;
        if (status == STATUS_OK)
            run_request(child_runner, seeds, &result);
        else
            fill_result(&result, status, &error);
        if (!send_all(child->socket, &result, sizeof result)) break;
    }
    return STATUS_OK;
}

/* The child's main function. It runs each request, and at the end sends the result of cleaning up.
 */
static void serve(const struct child_runner *child_runner, int socket)
{
    struct child child = {
        .heartbeat = {send_heartbeat}, .child_runner = child_runner, .socket = socket};
    struct error error;
    struct child_result result;
    enum status status = memory_guard(run_requests, &child, &error);
    enum status stopping = seed_runner_stop(&child.seeds, &error);
    fill_result(&result, stopping != STATUS_OK ? stopping : status, &error);
    send_all(socket, &result, sizeof result);
}

static enum status start_child(struct child_runner *child_runner, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return error_set(error, STATUS_ENVIRONMENT, "cannot make a socket: %s", strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        /* Hundreds of candidates may crash, each with a message and a core file. */
        int nowhere = open("/dev/null", O_WRONLY);
        if (nowhere >= 0) dup2(nowhere, STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        close(ends[0]);
        serve(child_runner, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return error_set(error, STATUS_ENVIRONMENT, "cannot start a process: %s", strerror(errno));
    }
    child_runner->child = child;
    child_runner->socket = ends[0];
    return STATUS_OK;
}

/* Gives the child `seconds` to clean up and exit, then kills it. `last` gets the child's last
 * result. */
static void end_child(struct child_runner *child_runner, double seconds, struct child_result *last)
{
    struct child_result said;
    double deadline = clock_seconds() + seconds;
    shutdown(child_runner->socket, SHUT_WR);
    while (receive_all(child_runner->socket, &said, sizeof said, deadline, child_runner->child) ==
           ARRIVED)
        if (!said.is_heartbeat) *last = said;
    kill(child_runner->child, SIGKILL);
    while (waitpid(child_runner->child, NULL, 0) < 0 && errno == EINTR) continue;
    close(child_runner->socket);
    child_runner->child = 0;
}

static enum arrival receive_result(const struct child_runner *child_runner,
                                   struct child_result *result)
{
    double deadline = clock_seconds() + child_runner->timeout_seconds;
    for (;;) {
        enum arrival arrival = receive_all(child_runner->socket, result, sizeof *result, deadline,
                                           child_runner->child);
        if (arrival != ARRIVED || !result->is_heartbeat) return arrival;
        if (child_runner->steps_reset_timeout)
            deadline = clock_seconds() + child_runner->timeout_seconds;
    }
}

void child_runner_run(struct child_runner *child_runner, struct text text, uint64_t faults,
                      struct child_result *result)
{
    struct error error;
    if (!child_runner->child && start_child(child_runner, &error) != STATUS_OK) {
        fill_result(result, error.status, &error);
        return;
    }
    struct request request = {faults, text.size};
    enum arrival arrival = PEER_GONE;
    if (send_all(child_runner->socket, &request, sizeof request) &&
        send_all(child_runner->socket, text.data, text.size))
        arrival = receive_result(child_runner, result);
    child_runner->runs++;
    if (arrival == ARRIVED) {
        child_runner->commands += result->commands;
        return;
    }

    pid_t child = child_runner->child;
    kill(child, SIGTERM);
    result->status = STATUS_OK;
    end_child(child_runner, child_runner->timeout_seconds / 4, result);
    if (interrupt_signal()) {
        fill_result(result, error_set(&error, STATUS_ENVIRONMENT, "interrupted"), &error);
        return;
    }
    storage_drop_orphans(child_runner->options->backend, child);
    storage_drop_orphans(child_runner->options->compare, child);
    /* A child that ran out of memory has reported that before exiting, so this is no crash. */
    if (arrival == PEER_GONE && result->status == STATUS_ENVIRONMENT) return;
    error_set(&error, STATUS_BROKEN, "the simulator %s", arrival == TOO_LATE ? "hangs" : "crashes");
    error.code = arrival == TOO_LATE ? "hang" : "crash";
    fill_result(result, STATUS_BROKEN, &error);
}

enum status child_runner_close(struct child_runner *child_runner, struct error *error)
{
    enum { CLEAN_UP_SECONDS = 60 };
    struct child_result last = {0};
    if (child_runner->child) end_child(child_runner, CLEAN_UP_SECONDS, &last);
    if (last.status != STATUS_OK) *error = last.error;
    return last.status;
}
