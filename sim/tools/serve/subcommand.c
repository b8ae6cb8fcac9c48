#include "sim/tools/subcommand.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"
#include "sim/results/value.h"
#include "sim/run/named_files.h"
#include "sim/tools/serve/guards.h"

enum { DEFAULT_PORT = 8080 }; /* The service's own. */

/* The name of the scenario that is written for --data and for a config. It is in no folder, so its
 * paths start at the working folder. */
#define COMMAND_LINE "(command line)"

/* What runs before the server listens: the imports of --data, and then the FILE. */
struct opening {
    struct scenario scenarios[2];
    size_t count;
    struct run_options options;
};

/* The commands stand for words of the command line, so their paths need no --allow. */
static void write_command(struct buffer *out, const char *start, const char *path,
                          struct opening *opening, struct arena *arena)
{
    buffer_string(out, start);
    value_write_quoted(out, text_of(path));
    buffer_byte(out, '\n');
    struct allowances *allowed = &opening->options.allowed;
    const char **items = arena_array(arena, const char *, allowed->count + 1);
    for (size_t i = 0; i < allowed->count; i++) items[i] = allowed->items[i];
    items[allowed->count++] = path;
    allowed->items = items;
}

static enum status read_opening(const struct invocation *invocation, struct opening *opening)
{
    struct arena *arena = invocation->arena;
    const char *file = invocation->operands[0], *data;
    bool is_config = path_has_suffix(file, ".yaml") || path_has_suffix(file, ".yml");
    enum status status = flag_run_options(invocation, &opening->options);

    struct buffer commands = {.arena = arena};
    for (size_t i = 0; (data = flag_value_at(invocation, "data", i)); i++)
        write_command(&commands, "import ", data, opening, arena);
    if (is_config) {
        write_command(&commands, "config app file=", file, opening, arena);
        buffer_string(&commands, "deploy app\n");
    }
    if (status == STATUS_OK && commands.size)
        status = scenario_parse(COMMAND_LINE, buffer_text(&commands), arena,
                                &opening->scenarios[opening->count++], invocation->error);
    if (status == STATUS_OK && !is_config)
        status =
            scenario_load(file, arena, &opening->scenarios[opening->count++], invocation->error);
    return status;
}

static enum status check_files(const struct invocation *invocation, const struct opening *opening)
{
    struct run_files files = run_files_new(invocation->arena);
    enum status status = run_files_read(&files, invocation->operands[0], invocation->error);
    for (size_t i = 0; i < opening->count && status == STATUS_OK; i++)
        status = scenario_note_files(&opening->scenarios[i], &opening->options, &files,
                                     invocation->error);
    if (status != STATUS_OK) return status;
    return run_files_write(&files, "--record", flag_value(invocation, "record"), invocation->error);
}

static enum status read_server_options(const struct invocation *invocation,
                                       struct server_options *options)
{
    int64_t port = DEFAULT_PORT;
    const char *given = flag_value(invocation, "port");
    if (given && (!text_to_i64(text_of(given), &port) || port < 0 || port > UINT16_MAX))
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "--port takes a number from 0 to 65535, not '%s'", given);
    const char **origins = arena_array(invocation->arena, const char *, invocation->flag_count);
    *options = (struct server_options){(int)port, origins, 0};
    enum status status = STATUS_OK;
    while (status == STATUS_OK &&
           (given = flag_value_at(invocation, "origin", options->origin_count)))
        status = origin_parse(given, invocation->arena, &origins[options->origin_count++],
                              invocation->error);
    return status;
}

static void announce(const struct invocation *invocation, const struct server *server)
{
    struct buffer out = {.arena = invocation->arena};
    buffer_format(&out,
                  invocation->json
                      ? "{\"url\":\"http://127.0.0.1:%d\",\"control_token\":\"%s\"}\n"
                      : "Serving at http://127.0.0.1:%d until Ctrl-C. The control token is %s\n",
                  server->options.port, server->control_token);
    cli_print(&out);
    cli_flush();
}

static enum status serve(const struct invocation *invocation, struct simulation *simulation,
                         const struct server_options *options)
{
    struct server server;
    enum status status = server_open(&server, simulation, options, invocation->error);
    if (status == STATUS_OK) announce(invocation, &server);
    while (status == STATUS_OK && !interrupt_signal())
        status = server_turn(&server, invocation->error);

    interrupt_hold();
    enum status closing = server_close(&server, invocation->error);
    interrupt_release();
    if (closing != STATUS_OK) return closing;
    return simulation->has_broken && interrupt_signal() ? STATUS_BROKEN : status;
}

static enum status run(const struct invocation *invocation)
{
    struct server_options options;
    struct opening opening = {0};
    struct runner *runner = NULL;
    enum status status = read_server_options(invocation, &options);
    if (status == STATUS_OK) status = read_opening(invocation, &opening);
    if (status == STATUS_OK) status = check_files(invocation, &opening);
    if (status == STATUS_OK) status = runner_open(NULL, false, &runner, invocation->error);
    if (status != STATUS_OK) return status;

    struct simulation simulation = {0};
    status = simulation_open(&simulation, runner, &opening.options, opening.scenarios,
                             opening.count, flag_value(invocation, "record"), invocation->error);
    struct error *error = invocation->error;
    if (strcmp(error->file, COMMAND_LINE) == 0)
        error_set(error, error->status, "%s", error->message);
    if (status == STATUS_OK) status = serve(invocation, &simulation, &options);
    simulation_close(&simulation);
    runner_close(runner, &(struct error){0});
    return status;
}

const struct subcommand serve_subcommand = {
    .name = "serve",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Answer real PowerSync SDKs, for an app's tests",
    .description =
        "FILE is a scenario, which is replayed, or a .yaml sync config, which is deployed.\n"
        "The server then listens on 127.0.0.1 until Ctrl-C. A test scripts it by posting\n"
        "scenario text to /bucketsim/run, with the control token.\n",
    .example = "bucketsim serve sync.yaml --data fixtures/\n"
               "bucketsim serve case.scn --port 0 --json --record seen.scn\n",
    .flags =
        FLAGS({"port", "N", "The port: 8080 by default, and 0 picks a free one"},
              {"data", "PATH", "Import these tables into the source first", true},
              {"origin", "URL", "Answer web pages of this origin, besides loopback ones", true},
              {"record", "FILE.scn", "Save all that happens as a scenario"},
              {"fault", "NAME", "Switch on a fault; see `bucketsim faults`", true}, UPSTREAM_FLAG,
              {"set", "KNOB=VALUE", "Give a knob its starting value", true}, ALLOW_FLAG),
    .run = run};
