#include "tests/support/mongod.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "backends/mongodb/connection.h"
#include "tests/support/folder.h"

enum { PAUSE_MS = 25, PATIENCE_MS = 60000, ALREADY_INITIALIZED = 23 };

int bind_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(0x7f000001)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0) return -1;
    if (bind(listener, (struct sockaddr *)&address, size) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        close(listener);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

static _Noreturn void become_server(const struct mongod *server, enum mongod_role role,
                                    const char *log)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* Even a test that crashes leaves no server behind. */
#endif
    setpgid(0, 0); /* Ctrl-C is for the parent, which then stops it. */
    const char *program = getenv("BUCKETSIM_MONGOD");
    if (!program || !*program) program = "mongod";
    REQUIRE(freopen("/dev/null", "w", stdout));
    char port[16];
    snprintf(port, sizeof port, "%d", server->port);
    execlp(program, program, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket", "--dbpath",
           server->folder, "--logpath", log, "--wiredTigerCacheSizeGB", "1", "--setParameter",
           "enableTestCommands=1", "--setParameter", "diagnosticDataCollectionEnabled=false",
           role == MONGOD_STANDALONE ? NULL : "--replSet", "rs0", (char *)NULL);
    perror(program);
    _exit(127);
}

/* Nothing is sent to the port before the log says that it is this server's. */
static bool is_listening(const char *log)
{
    FILE *file = fopen(log, "r");
    char line[4096];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, "Waiting for connections") != NULL;
    if (file) fclose(file);
    return found;
}

/* With a new client each time, as a client remembers a server that was not ready. */
static bool is_ready(const struct mongod *server, enum mongod_role role, struct error *error)
{
    mongoc_client_t *client;
    if (mongodb_connect(server->uri, role == MONGOD_PRIMARY, &client, error) == STATUS_OK) {
        mongoc_client_destroy(client);
        return true;
    }
    if (role != MONGOD_PRIMARY || mongodb_connect(server->uri, false, &client, error) != STATUS_OK)
        return false;

    char host[32];
    snprintf(host, sizeof host, "127.0.0.1:%d", server->port);
    bson_t *initiate = BCON_NEW("replSetInitiate", "{", "_id", "rs0", "members", "[", "{", "_id",
                                BCON_INT32(0), "host", BCON_UTF8(host), "}", "]",
                                "writeConcernMajorityJournalDefault", BCON_BOOL(false), "}");
    bson_error_t cause;
    if (!mongoc_client_command_simple(client, "admin", initiate, NULL, NULL, &cause) &&
        cause.code != ALREADY_INITIALIZED)
        mongodb_failure("initiating the replica set", &cause, error);
    bson_destroy(initiate);
    mongoc_client_destroy(client);
    return false;
}

static enum status await(struct mongod *server, enum mongod_role role, const char *log,
                         struct error *error)
{
    error_set(error, STATUS_ENVIRONMENT, "mongod did not begin to listen");
    for (int waited = 0; waited < PATIENCE_MS; waited += PAUSE_MS) {
        int status;
        if (waitpid(server->id, &status, WNOHANG) == server->id) {
            server->id = 0;
            return error_set(error, STATUS_ENVIRONMENT, "mongod ended at once, with status %d",
                             WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        }
        if (is_listening(log) && is_ready(server, role, error)) return STATUS_OK;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    }
    return STATUS_ENVIRONMENT;
}

enum status mongod_start(struct mongod *server, enum mongod_role role, struct error *error)
{
    *server = (struct mongod){0};
    int placeholder = bind_loopback(&server->port);
    if (placeholder < 0) return error_set(error, STATUS_ENVIRONMENT, "no free port for mongod");
    close(placeholder);
    if (!temporary_folder_make(server->folder, sizeof server->folder))
        return error_set(error, STATUS_ENVIRONMENT, "cannot make %s", server->folder);
    char log[sizeof server->folder + 8];
    snprintf(log, sizeof log, "%s/log", server->folder);
    snprintf(server->uri, sizeof server->uri, "mongodb://127.0.0.1:%d/?directConnection=true",
             server->port);

    server->id = fork();
    if (server->id == 0) become_server(server, role, log);
    enum status status = server->id < 0 ? error_set(error, STATUS_ENVIRONMENT, "cannot fork")
                                        : await(server, role, log, error);
    if (status != STATUS_OK) mongod_stop(server);
    return status;
}

void mongod_stop(struct mongod *server)
{
    if (server->id > 0) {
        kill(server->id, SIGKILL);
        waitpid(server->id, NULL, 0);
    }
    if (server->folder[0]) temporary_folder_remove(server->folder);
    server->id = 0;
    server->folder[0] = '\0';
}
