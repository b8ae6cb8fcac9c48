/* usage: with-mongodb COMMAND [ARGUMENT...]
 * Runs the command with $BUCKETSIM_MONGODB_URI and $BUCKETSIM_TEST_BACKEND naming a replica set:
 * the one that the former names already, or a private one that lasts as long as the command. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/mongod.h"

static volatile sig_atomic_t command_id;

static void pass_on(int signal_number)
{
    if (command_id > 0) kill(command_id, signal_number);
}

static int run(char **command, const char *uri)
{
    pid_t id = fork();
    if (id == 0) {
        setenv("BUCKETSIM_TEST_BACKEND", uri, 1);
        setenv("BUCKETSIM_MONGODB_URI", uri, 1);
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    command_id = id;
    const struct sigaction action = {.sa_handler = pass_on};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    int status = 0;
    while (id < 0 || waitpid(id, &status, 0) < 0)
        if (id < 0 || errno != EINTR) return 3;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: with-mongodb COMMAND [ARGUMENT...]\n", stderr);
        return 2;
    }
    const char *given = getenv("BUCKETSIM_MONGODB_URI");
    if (given && *given) return run(argv + 1, given);

    struct mongod server;
    struct error error;
    if (mongod_start(&server, MONGOD_PRIMARY, &error) != STATUS_OK) {
        fprintf(stderr, "with-mongodb: %s\n", error.message);
        return 3;
    }

    int status = run(argv + 1, server.uri);
    mongod_stop(&server);
    return status;
}
