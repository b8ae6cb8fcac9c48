#include "sim/service/powersync/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/host/process.h"

extern char **environ;

enum { POLL_MS = 50, RECEIVE_BYTES = 1 << 16 };

/* It gets a process group of its own, so that Ctrl-C is left to us. */
static int spawn(pid_t *id, const char *const *command, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause =
        posix_spawnp(id, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

int subprocess_start(struct subprocess *child, const char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pid_t id;
    int cause = spawn(&id, command, ends[1]);
    close(ends[1]);
    if (cause)
        close(ends[0]);
    else
        *child = (struct subprocess){.id = id, .socket = ends[0]};
    return cause;
}

static bool is_whole_line(const struct buffer *reply)
{
    return reply->size && reply->data[reply->size - 1] == '\n';
}

/* False once the child has closed its end. */
static bool receive(struct subprocess *child)
{
    struct buffer *reply = &child->reply;
    buffer_reserve(reply, RECEIVE_BYTES);
    ssize_t got = recv(child->socket, reply->data + reply->size, RECEIVE_BYTES, 0);
    if (got > 0) reply->size += (size_t)got;
    return got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
}

enum exchange subprocess_exchange(struct subprocess *child, double seconds)
{
    double deadline = clock_seconds() + seconds;
    struct text unsent = buffer_text(&child->request);
    child->request.size = child->reply.size = 0;
    while (!is_whole_line(&child->reply)) {
        if (interrupt_signal()) return EXCHANGE_INTERRUPTED;
        if (clock_seconds() > deadline) return EXCHANGE_TOO_SLOW;
        struct pollfd socket = {child->socket, unsent.size ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&socket, 1, POLL_MS) <= 0) continue;
        if (socket.revents & POLLOUT) {
            ssize_t sent = send(child->socket, unsent.data, unsent.size, MSG_NOSIGNAL);
            if (sent > 0) unsent = text_slice(unsent, (size_t)sent, unsent.size);
        }
        if ((socket.revents & ~POLLOUT) && !receive(child)) return EXCHANGE_CHILD_GONE;
    }
    return EXCHANGE_DONE;
}

void subprocess_stop(struct subprocess *child, struct buffer *how)
{
    if (!child->id) return;
    kill(-child->id, SIGKILL);
    int status = 0;
    while (waitpid(child->id, &status, 0) < 0 && errno == EINTR) continue;
    close(child->socket);
    buffer_free(&child->request);
    buffer_free(&child->reply);
    *child = (struct subprocess){0};

    if (how && WIFEXITED(status)) buffer_format(how, "exited with status %d", WEXITSTATUS(status));
    if (how && WIFSIGNALED(status)) buffer_format(how, "was ended by signal %d", WTERMSIG(status));
}
