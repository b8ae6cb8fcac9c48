/* usage: streams-as-sql FIRST_SEED COUNT [SCENARIO...]
 * Runs generated scenarios and files, and prints SQL for scripts/judge-streams. The SQL gives each
 * client's lines and uploads to PowerSync's client core. After every completion it selects what
 * differs from our client, so a sound run selects nothing. The totals go to standard error. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/run/run.h"
#include "sim/tools/explore/generator.h"
#include "sim/world/connection.h"

/* The core keeps rows of tables that its schema lacks in ps_untyped. `own` is for uploads. */
static const char new_database[] =
    ".open\n.load ./core.so sqlite3_powersync_init\n"
    "PRAGMA trusted_schema = ON; BEGIN;\n"
    ".once /dev/null\n"
    "SELECT powersync_init(),\n"
    "    powersync_replace_schema('{\"tables\":[{\"name\":\"own\",\"columns\":[]}]}');\n"
    "CREATE TEMP TABLE ours(type, id, data);\n"
    "CREATE TEMP VIEW theirs AS SELECT type, id, data FROM ps_untyped;\n"
    "CREATE TEMP VIEW differences AS\n"
    "    SELECT 'only ours shows', * FROM (SELECT * FROM ours EXCEPT SELECT * FROM theirs)\n"
    "    UNION ALL\n"
    "    SELECT 'only theirs shows', * FROM (SELECT * FROM theirs EXCEPT SELECT * FROM ours);\n";

struct printer {
    struct listener listener;
    struct arena arena; /* For one scenario. */
    const char *scenario;
    VECTOR(struct buffer) scripts; /* By the client's index. */
    int64_t scenarios, clients, full, partial, held_back;
};

static void write_quoted(struct buffer *sql, struct text text)
{
    char *quoted = sqlite3_mprintf("%.*Q", (int)text.size, text.size ? text.data : "");
    REQUIRE(quoted);
    buffer_string(sql, quoted);
    sqlite3_free(quoted);
}

static struct buffer *script_of(struct printer *printer, const struct connection *connection)
{
    while (printer->scripts.count <= connection->index)
        vector_push(&printer->scripts, (struct buffer){.arena = &printer->arena});
    return &printer->scripts.items[connection->index];
}

static void control(struct buffer *sql, const char *command, const char *payload)
{
    buffer_format(sql, ".once /dev/null\nSELECT powersync_control('%s', %s);\n", command, payload);
}

static void compare_rows(struct printer *printer, struct buffer *sql, const struct client *client,
                         const char *place)
{
    client_row_list rows = client_visible_rows(client, &printer->arena);
    buffer_string(sql, "DELETE FROM ours;");
    vector_each (row, &rows) {
        buffer_string(sql, row == rows.items ? "INSERT INTO ours VALUES(" : "),(");
        write_quoted(sql, (*row)->table);
        buffer_byte(sql, ',');
        write_quoted(sql, (*row)->id);
        buffer_byte(sql, ',');
        write_quoted(sql, (*row)->data);
    }
    buffer_format(sql, "%s\nSELECT %s, * FROM differences;\n", rows.count ? ");" : "", place);
}

static void see_line(struct printer *printer, const struct run_event *event)
{
    const struct connection *connection = event->line.connection;
    const struct line_outcome *outcome = event->line.outcome;
    struct buffer *sql = script_of(printer, connection), place = {.arena = &printer->arena};
    write_quoted(&place,
                 text_format(&printer->arena, "%s, client %s, line %" PRId64, printer->scenario,
                             connection->name.data, connection->client->line_number));
    struct text line = event->line.sent->text;
    bool is_applied = outcome->effect == EFFECT_COMPLETE && !outcome->is_held_back;

    buffer_string(sql, "WITH core(answer) AS MATERIALIZED (SELECT powersync_control('line_text', ");
    write_quoted(sql, text_slice(line, 0, line.size - 1));
    buffer_format(
        sql,
        ")) SELECT %s, answer FROM core WHERE answer LIKE '%%\"CloseSyncStream\"%%' OR "
        "answer LIKE '%%\"WARNING\"%%' OR (answer LIKE '%%\"DidCompleteSync\"%%') != %d;\n",
        buffer_text(&place).data, is_applied);
    if (outcome->effect == EFFECT_NOTED) return;
    compare_rows(printer, sql, connection->client, buffer_text(&place).data);
    printer->full += outcome->effect == EFFECT_COMPLETE;
    printer->partial += outcome->effect == EFFECT_PARTLY_COMPLETE;
    printer->held_back += outcome->is_held_back;
}

static bool see_event(struct listener *self, const struct run_event *event)
{
    struct printer *printer = (struct printer *)self;
    if (event->kind == EVENT_LINE) {
        see_line(printer, event);
    } else if (event->kind == EVENT_CONNECT) {
        control(script_of(printer, event->connection), "start", "'{}'");
    } else if (event->kind == EVENT_DISCONNECT) {
        control(script_of(printer, event->connection), "stop", "NULL");
    } else if (event->kind == EVENT_UPLOAD) {
        buffer_string(script_of(printer, event->connection),
                      "COMMIT; INSERT INTO own(id) VALUES(uuid()); BEGIN; DELETE FROM ps_crud;\n");
    } else if (event->kind == EVENT_AWAIT) {
        control(script_of(printer, event->connection), "target_checkpoint_request_id",
                text_format(&printer->arena, "%" PRId64, event->connection->client->awaited).data);
    }
    return true;
}

static void run(struct printer *printer, struct runner *runner, const struct scenario *scenario)
{
    struct run_options options = {.no_saving = true, .listener = &printer->listener};
    struct run_outcome outcome;
    printer->scenario = scenario->file;
    if (runner_run(runner, scenario, &options, &outcome) != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", scenario->file, outcome.error.message);
        exit(EXIT_FAILURE);
    }
    vector_each (sql, &printer->scripts) {
        if (sql->size == 0) continue;
        control(sql, "stop", "NULL");
        printf("%s%sCOMMIT;\n", new_database, buffer_text(sql).data);
        printer->clients++;
    }
    printer->scenarios++;
    printer->scripts.count = 0;
    arena_reset(&printer->arena);
}

/* `connect` moves a client to ops that it was never sent, and the core cannot follow it there. */
static void comment_out_connects(struct buffer *scenario)
{
    buffer_text(scenario); /* This ends it with a NUL. */
    for (char *at = scenario->data; (at = strstr(at, "\nconnect ")); at++) at[1] = '#';
}

int main(int argc, char **argv)
{
    if (argc < 3) return fputs("usage: streams-as-sql FIRST_SEED COUNT [SCENARIO...]\n", stderr), 2;
    struct printer printer = {.listener = {see_event}};
    struct runner *runner;
    struct scenario scenario;
    struct error error;
    enum status status = runner_open(NULL, false, &runner, &error);

    int64_t seed = strtoll(argv[1], NULL, 10), end = seed + strtoll(argv[2], NULL, 10);
    for (; status == STATUS_OK && seed < end; seed++) {
        struct buffer text = {.arena = &printer.arena};
        generate_scenario((uint64_t)seed, NULL, &text);
        comment_out_connects(&text);
        status = scenario_parse(text_format(&printer.arena, "seed %" PRId64, seed).data,
                                buffer_text(&text), &printer.arena, &scenario, &error);
        if (status == STATUS_OK) run(&printer, runner, &scenario);
    }
    for (int i = 3; status == STATUS_OK && i < argc; i++) {
        status = scenario_load(argv[i], &printer.arena, &scenario, &error);
        if (status == STATUS_OK) run(&printer, runner, &scenario);
    }
    if (status == STATUS_OK) status = runner_close(runner, &error);
    if (status != STATUS_OK) return fprintf(stderr, "%s\n", error.message), EXIT_FAILURE;

    fprintf(stderr,
            "%" PRId64 " scenarios, %" PRId64 " clients, %" PRId64 " full and %" PRId64
            " partial completions, %" PRId64 " of them held back\n",
            printer.scenarios, printer.clients, printer.full, printer.partial, printer.held_back);
    vector_free(&printer.scripts);
    arena_free(&printer.arena);
    return 0;
}
