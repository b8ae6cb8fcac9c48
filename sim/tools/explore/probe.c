#include "sim/tools/explore/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "sim/host/process.h"
#include "sim/tools/explore/trial.h"

struct question {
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

/* A `deadline` of 0 is none. A `child` of 0 is none; any other is told of an interrupt, as only a
 * terminal sends its signal to the whole process group. */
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

static void fill_verdict(struct verdict *verdict, enum status status, const struct error *error)
{
    memset(verdict, 0, sizeof *verdict);
    verdict->status = status;
    if (status == STATUS_OK) return;
    verdict->error = *error;
    verdict->error.code = NULL;
    if (status == STATUS_BROKEN)
        snprintf(verdict->invariant, sizeof verdict->invariant, "%s", error->code);
}

static void answer(const struct probe *probe, struct trial *trial, struct verdict *verdict)
{
    struct scenario scenario;
    struct run_outcome outcome = {0};
    arena_reset(&trial->arena);
    enum status status = scenario_parse(probe->file, buffer_text(&trial->text), &trial->arena,
                                        &scenario, &outcome.error);
    if (status == STATUS_OK) status = trial_replay(trial, &scenario, &outcome);
    fill_verdict(verdict, status, &outcome.error);
    verdict->commands = outcome.commands;
}

struct child {
    struct witness heartbeat;
    double last_beat;
    const struct probe *probe;
    int socket;
    struct trial trial;
};

static bool send_heartbeat(struct witness *self, const struct sighting *sighting)
{
    (void)sighting;
    struct child *child = (struct child *)self;
    double now = clock_seconds();
    if (now - child->last_beat < 0.05) return true;
    child->last_beat = now;
    send_all(child->socket, &(struct verdict){.is_heartbeat = true}, sizeof(struct verdict));
    return true;
}

static enum status answer_all(void *argument)
{
    struct child *child = argument;
    const struct probe *probe = child->probe;
    struct trial *trial = &child->trial;
    struct error error;
    struct verdict verdict;
    struct trial_options options = {.backend = probe->options->backend,
                                    .compare = probe->options->compare,
                                    .allowed = probe->options->run.allowed,
                                    .witness = &child->heartbeat};
    enum status status = trial_start(trial, &options, &error);
    struct question question;
    while (receive_all(child->socket, &question, sizeof question, 0, 0) == ARRIVED) {
        trial->text.size = 0;
        trial->options.faults = question.faults;
        char *text = buffer_extend(&trial->text, question.size);
        if (receive_all(child->socket, text, question.size, 0, 0) != ARRIVED) break;
        if (status == STATUS_OK)
            answer(probe, trial, &verdict);
        else
            fill_verdict(&verdict, status, &error);
        if (!send_all(child->socket, &verdict, sizeof verdict)) break;
    }
    return STATUS_OK;
}

/* Answers each question, and once there are no more, says how cleaning up went. */
static void serve(const struct probe *probe, int socket)
{
    struct child child = {.heartbeat = {send_heartbeat}, .probe = probe, .socket = socket};
    struct error error;
    struct verdict verdict;
    enum status status = memory_guard(answer_all, &child, &error);
    enum status stopping = trial_stop(&child.trial, &error);
    fill_verdict(&verdict, stopping != STATUS_OK ? stopping : status, &error);
    send_all(socket, &verdict, sizeof verdict);
}

static enum status start_child(struct probe *probe, struct error *error)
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
        serve(probe, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return error_set(error, STATUS_ENVIRONMENT, "cannot start a process: %s", strerror(errno));
    }
    probe->child = child;
    probe->socket = ends[0];
    return STATUS_OK;
}

/* Gives the child some seconds to clean up and leave. `last` is the last that it said. */
static void end_child(struct probe *probe, double seconds, struct verdict *last)
{
    struct verdict said;
    double deadline = clock_seconds() + seconds;
    shutdown(probe->socket, SHUT_WR);
    while (receive_all(probe->socket, &said, sizeof said, deadline, probe->child) == ARRIVED)
        if (!said.is_heartbeat) *last = said;
    kill(probe->child, SIGKILL);
    while (waitpid(probe->child, NULL, 0) < 0 && errno == EINTR) continue;
    close(probe->socket);
    probe->child = 0;
}

static enum arrival receive_verdict(const struct probe *probe, struct verdict *verdict)
{
    double deadline = clock_seconds() + probe->patience;
    for (;;) {
        enum arrival arrival =
            receive_all(probe->socket, verdict, sizeof *verdict, deadline, probe->child);
        if (arrival != ARRIVED || !verdict->is_heartbeat) return arrival;
        if (probe->waits_for_steps) deadline = clock_seconds() + probe->patience;
    }
}

void probe_run(struct probe *probe, struct text text, uint64_t faults, struct verdict *verdict)
{
    struct error error;
    if (!probe->child && start_child(probe, &error) != STATUS_OK) {
        fill_verdict(verdict, error.status, &error);
        return;
    }
    struct question question = {faults, text.size};
    enum arrival arrival = PEER_GONE;
    if (send_all(probe->socket, &question, sizeof question) &&
        send_all(probe->socket, text.data, text.size))
        arrival = receive_verdict(probe, verdict);
    probe->runs++;
    if (arrival == ARRIVED) {
        probe->commands += verdict->commands;
        return;
    }

    kill(probe->child, SIGTERM);
    verdict->status = STATUS_OK;
    end_child(probe, probe->patience / 4, verdict);
    if (interrupt_signal()) {
        fill_verdict(verdict, error_set(&error, STATUS_ENVIRONMENT, "interrupted"), &error);
        return;
    }
    /* A child that has no memory for the question says so, and leaves. */
    if (arrival == PEER_GONE && verdict->status == STATUS_ENVIRONMENT) return;
    error_set(&error, STATUS_BROKEN, "the simulator %s", arrival == TOO_LATE ? "hangs" : "crashes");
    error.code = arrival == TOO_LATE ? "hang" : "crash";
    fill_verdict(verdict, STATUS_BROKEN, &error);
}

enum status probe_close(struct probe *probe, struct error *error)
{
    enum { CLEAN_UP_SECONDS = 60 };
    struct verdict last = {0};
    if (probe->child) end_child(probe, CLEAN_UP_SECONDS, &last);
    if (last.status != STATUS_OK) *error = last.error;
    return last.status;
}
