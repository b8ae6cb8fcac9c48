#include <signal.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "core/base/sanitizer.h"
#include "tests/backends/conformance.h"
#include "tests/backends/mongodb/bare_driver.h"
#include "tests/support/program.h"

static struct mongod server;
static struct sandbox sandbox;
static mongoc_client_t *client;

static void set_up(void) { sandbox_open(&sandbox); }

static void tear_down(void)
{
    mongoc_client_destroy(client);
    mongod_stop(&server);
    sandbox_close(&sandbox);
}

TestSuite(trouble, .init = set_up, .fini = tear_down);

static void expect_advice(const char *uri, const char *advice)
{
    struct outcome run =
        program_run(&sandbox, "put items a\ncommit\n", "run", "-", "--backend", uri);
    cr_expect_eq(run.status, 3);
    cr_expect(strstr(run.err, advice), "%s", run.err);
}

Test(trouble, a_standalone_server_gets_advice)
{
    start_own_server(&server, MONGOD_STANDALONE);
    expect_advice(server.uri, "restart mongod with --replSet");
}

Test(trouble, a_replica_set_that_was_not_initiated_gets_advice)
{
    start_own_server(&server, MONGOD_UNINITIATED);
    expect_advice(server.uri, "has not been initiated");
    expect_advice(text_format(&sandbox.arena, "mongodb://127.0.0.1:%d", server.port).data,
                  "has not been initiated");
}

Test(trouble, a_server_that_never_answers_is_given_up)
{
    int port, silent = bind_loopback(&port);
    cr_assert(silent >= 0 && listen(silent, 8) == 0);
    expect_advice(text_format(&sandbox.arena, "mongodb://127.0.0.1:%d", port).data,
                  "cannot reach MongoDB");
    close(silent);
}

static void start_replica_set(void)
{
    start_own_server(&server, MONGOD_PRIMARY);
    mongoc_client_destroy(client);
    client = bare_client(server.uri);
}

static void fail_command(const char *command, int times, const char *how)
{
    bare_command(client, "admin",
                 json("{'configureFailPoint': 'failCommand', 'mode': {'times': %d}, 'data': "
                      "{'appName': 'bucketsim', 'failCommands': ['%s'], %s}}",
                      times, command, how),
                 &f.arena);
}

static enum status insert_pair(int first)
{
    return apply({WRITE_INSERT, RECORDS, .document = json("{'_id': %d}", first)},
                 {WRITE_REPLACE, RECORDS, .document = json("{'_id': %d}", first + 1)});
}

Test(trouble, a_transaction_is_retried_and_takes_effect_once)
{
    start_replica_set();
    setenv("BUCKETSIM_TEST_BACKEND", server.uri, 1);
    fixture_open(&f);
    create(&RECORDS);

    /* Transient: a write conflict, a broken connection, and a transaction that the server lost. */
    fail_command("update", 2, "'errorCode': 112");
    assert_ok(&f, insert_pair(1));
    fail_command("update", 1, "'closeConnection': true");
    assert_ok(&f, insert_pair(3));
    fail_command("commitTransaction", 1, "'errorCode': 251");
    assert_ok(&f, insert_pair(5));
    /* Unknown: the commit is made, but its acknowledgement fails. A second insert would conflict.
     */
    fail_command("commitTransaction", 3,
                 "'writeConcernError': {'code': 64, 'errmsg': 'timed out'}");
    assert_ok(&f, insert_pair(7));
    fail_command("commitTransaction", 3, "'closeConnection': true");
    assert_ok(&f, insert_pair(9));

    fail_command("update", 1, "'errorCode': 14031"); /* Out of disk space: not for retrying. */
    cr_expect_eq(insert_pair(11), STATUS_ENVIRONMENT);
    cr_expect_str_eq(scanned(all_of(RECORDS), "_id"), "1 2 3 4 5 6 7 8 9 10");
    fixture_close(&f);
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

Test(trouble, a_wrong_password_is_not_repeated)
{
    start_replica_set();
    const char *uri =
        text_format(&sandbox.arena, "mongodb://me:hunter2@127.0.0.1:%d", server.port).data;
    struct outcome run = program_run(&sandbox, "commit\n", "run", "-", "--backend", uri);
    cr_expect_eq(run.status, 3);
    cr_expect(strstr(run.err, "refused the login"), "%s", run.err);
    cr_expect(!strstr(run.err, "hunter2") && !strstr(run.out, "hunter2"));
}

Test(trouble, reading_creating_and_dropping_are_retried)
{
    static const char *const failures[] = {"'errorCode': 10107", "'closeConnection': true"};
    start_replica_set();
    setenv("BUCKETSIM_TEST_BACKEND", server.uri, 1);
    fixture_open(&f);
    /* Each command fails twice, because the driver itself repeats some once. */
    fail_command("createIndexes", 2, "'errorCode': 11602");
    create(&RECORDS);
    fail_command("create", 2, "'writeConcernError': {'code': 189, 'errmsg': 'stepped down'}");
    create(&DATA);
    insert(&DATA, chunk("a", 1, 2));
    assert_ok(&f, insert_pair(1));
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        fail_command("find", 2, failures[i]);
        cr_expect_str_eq(scanned(all_of(RECORDS), "_id"), "1 2");
    }
    fail_command("find", 2, "'errorCode': 13435");
    cr_expect_eq(doc_integer(get(&RECORDS, key_of(item_i32(2))), "_id"), 2);
    fail_command("aggregate", 2, "'errorCode': 91");
    struct range_sum sum;
    assert_ok(&f, store_sum(&f.context, &(struct scan){.collection = DATA}, &sum));
    cr_expect_eq(sum.checksum, 20);

    /* The server sends 101 documents first, and these must not be gathered twice. */
    for (int id = 3; id < 120; id += 2) assert_ok(&f, insert_pair(id));
    fail_command("getMore", 1, "'errorCode': 43");
    cr_expect_eq(scan(all_of(RECORDS)).count, 120);

    fail_command("delete", 2, "'errorCode': 189");
    assert_ok(&f, store_drop(&f.context, &RECORDS));
    fail_command("dropDatabase", 3, "'errorCode': 11602");
    fixture_close(&f);
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

/* The server refuses to be primary for a second, and then elects itself again. */
static void step_down(void)
{
    struct arena *arena = &sandbox.arena;
    bare_command(client, "admin",
                 document_from_json(arena, "{'replSetStepDown': 1, 'force': true,"
                                           " 'secondaryCatchUpPeriodSecs': 0}"),
                 arena);
}

static void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

/* Returns once the subcommand has made a database. */
static struct process start_on(const char *uri, const char *input, const char *arguments)
{
    size_t before = scratch_databases(client, &sandbox.arena);
    struct process run = shell_start(
        &sandbox, input,
        text_format(&sandbox.arena, "exec bucketsim %s --backend '%s'", arguments, uri).data);
    for (int tries = 0; tries < 3000 && scratch_databases(client, &sandbox.arena) == before;
         tries++)
        pause_briefly();
    return run;
}

static const char ENDLESS[] = "repeat 1000000\nput items $i\ncommit\n> ...\nend\n";

static struct process start_long_run(void)
{
    const char *uri =
        text_format(&sandbox.arena, "%s&serverSelectionTimeoutMS=500", server.uri).data;
    return start_on(uri, ENDLESS, "run - --junit report.xml");
}

static const char BUSY[] = "repeat 40\nput items a v=$i\nput items b$i\ncommit\nchecksum\nend\n"
                           "compact\nread\n";

static void expect_rows_of_sqlite(struct outcome run)
{
    cr_expect_eq(run.status, 0, "%d: %s", run.status, run.err);
    cr_expect_str_eq(run.out, program_run(&sandbox, BUSY, "run", "-", "--json").out);
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

Test(trouble, a_run_survives_an_election)
{
    start_replica_set();
    const char *uris[] = {
        server.uri,
        text_format(&sandbox.arena, "mongodb://127.0.0.1:%d/?replicaSet=rs0", server.port).data};
    for (size_t i = 0; i < COUNT_OF(uris); i++) {
        /* The run is held still meanwhile, so that it cannot finish before the election. */
        struct process run = start_on(uris[i], BUSY, "run - --json");
        kill(run.id, SIGSTOP);
        cr_expect_eq(scratch_databases(client, &sandbox.arena), 1);
        step_down();
        kill(run.id, SIGCONT);
        expect_rows_of_sqlite(process_wait(&sandbox, run));
    }
}

Test(trouble, a_run_that_starts_during_an_election_waits_for_it)
{
    start_replica_set();
    step_down();
    expect_rows_of_sqlite(
        program_run(&sandbox, BUSY, "run", "-", "--json", "--backend", server.uri));
}

Test(trouble, inspect_reads_each_document_once_through_an_election)
{
    start_replica_set();
    /* This makes 150 bucket states, and the server sends 101 documents first. */
    const char *scenario = "config c <<END\nbucket_definitions:\n  b:\n"
                           "    parameters: SELECT request.user_id() AS u\n"
                           "    data: [SELECT * FROM t WHERE u = bucket.u]\nEND\ndeploy c\n"
                           "repeat 150\nput t r$i u=u$i\nend\ncommit\n";
    cr_assert_eq(
        program_run(&sandbox, scenario, "run", "-", "--keep", "--backend", server.uri).status, 0);
    const char *uri =
        text_format(&sandbox.arena, "mongodb://127.0.0.1:%d/?replicaSet=rs0", server.port).data;
    struct outcome calm = program_run(&sandbox, NULL, "inspect", uri, "--json");
    cr_assert_eq(calm.status, 0, "%s%s", calm.out, calm.err);

    static const char *const commands[] = {"listDatabases", "listCollections", "find", "getMore",
                                           NULL};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i])
            fail_command(commands[i], 2, "'errorCode': 11602");
        else
            step_down();
        struct outcome troubled = program_run(&sandbox, NULL, "inspect", uri, "--json");
        cr_expect_str_eq(troubled.out, calm.out, "case %zu: %s", i, troubled.err);
    }
}

Test(trouble, the_file_that_shrink_saves_holds_no_password)
{
    start_replica_set();
    cr_assert_eq(program_run(&sandbox, "put items a\ncommit\n", "run", "-", "--keep", "--backend",
                             server.uri)
                     .status,
                 0);
    bare_command(
        client, "admin",
        document_from_json(&sandbox.arena, "{'createUser': 'me', 'pwd': 'hunter2', 'roles': []}"),
        &sandbox.arena);
    const char *uri =
        text_format(&sandbox.arena, "mongodb://me:hunter2@127.0.0.1:%d", server.port).data;
    const char *scenario = text_format(&sandbox.arena, "load %s\n> note=absent\n", uri).data;
    struct outcome run =
        program_run(&sandbox, scenario, "shrink", "-", "--allow", uri, "--out", "short.scn");
    cr_assert_eq(run.status, 1, "%s", run.err);
    const char *saved = sandbox_read(&sandbox, "short.scn").data;
    cr_expect(strstr(saved, "load mongodb://me:*******@127") && !strstr(saved, "hunter2"), "%s",
              saved);
}

static const struct {
    const char *arguments;
    int signal_number;
} SUBCOMMANDS[] = {{"run endless.scn", SIGINT},
                   {"shrink endless.scn", SIGTERM},
                   {"sweep endless.scn --vary chunk_bytes=64k,1M", SIGHUP},
                   {"explore --jobs 2", SIGTERM}};

/* Were the signal to wait for the server, process_wait() would kill the program. */
Test(trouble, a_signal_ends_each_subcommand_on_a_paused_server)
{
    sandbox_write(&sandbox, "endless.scn", text_of(ENDLESS));
    for (size_t i = 0; i < COUNT_OF(SUBCOMMANDS); i++) {
        start_replica_set();
        struct process run = start_on(server.uri, NULL, SUBCOMMANDS[i].arguments);
        kill(server.id, SIGSTOP);
        kill(run.id, SUBCOMMANDS[i].signal_number);
        struct outcome outcome = process_wait(&sandbox, run);
        mongod_stop(&server);
        cr_expect_eq(outcome.status, 128 + SUBCOMMANDS[i].signal_number, "%s: %d: %s",
                     SUBCOMMANDS[i].arguments, outcome.status, outcome.err);
        cr_expect(strstr(outcome.err, "could not drop the scratch databases bucketsim_"), "%s: %s",
                  SUBCOMMANDS[i].arguments, outcome.err);
    }
}

Test(trouble, each_subcommand_names_the_databases_that_it_could_not_drop)
{
    static const char *const lines[] = {"run wrong.scn", "shrink wrong.scn",
                                        "sweep wrong.scn --vary chunk_bytes=64k --repeats 1",
                                        "explore --jobs 2 --runs 2"};
    start_replica_set();
    sandbox_write(&sandbox, "wrong.scn", TEXT("commit\n> checkpoint=7\n"));
    struct arena *arena = &sandbox.arena;
    bare_command(client, "admin",
                 document_from_json(arena,
                                    "{'configureFailPoint': 'failCommand', 'mode': 'alwaysOn',"
                                    " 'data': {'failCommands': ['dropDatabase'],"
                                    " 'errorCode': 13}}"),
                 arena);
    struct buffer said = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const char *line =
            text_format(arena, "bucketsim %s --backend '%s'", lines[i], server.uri).data;
        struct outcome outcome = shell_run(&sandbox, NULL, line);
        cr_expect_eq(outcome.status, 3, "%s: %d: %s", lines[i], outcome.status, outcome.err);
        buffer_string(&said, outcome.err);
    }
    struct text left = scratch_database_list(client, arena);
    cr_expect_geq(doc_count(left), COUNT_OF(lines));
    for (struct doc_cursor database = doc_fields(left); doc_next(&database);) {
        const char *name = text_copy(arena, doc_get(database.item.bytes, "name").bytes).data;
        cr_expect(strstr(buffer_text(&said).data, name), "%s is not named", name);
    }
}

Test(trouble, a_worker_that_crashes_leaves_no_scratch_database)
{
    start_replica_set();
    struct process run = start_on(server.uri, NULL, "explore --jobs 1 --runs 1");
    const char *list =
        text_format(&sandbox.arena, "/proc/%d/task/%d/children", run.id, run.id).data;
    const char *line = text_format(&sandbox.arena, "kill -KILL $(cat %s)", list).data;
    cr_expect_eq(shell_run(&sandbox, NULL, line).status, 0);
    struct outcome outcome = process_wait(&sandbox, run);
    cr_expect(outcome.status != 0 && !strstr(outcome.err, "could not drop"), "%s", outcome.err);
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

Test(trouble, ctrl_c_leaves_no_scratch_database)
{
    start_replica_set();
    struct process run = start_long_run();
    kill(run.id, SIGINT);
    struct outcome outcome = process_wait(&sandbox, run);
    cr_expect_eq(outcome.status, 128 + SIGINT, "%d: %s", outcome.status, outcome.err);
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

#if !HAS_ADDRESS_SANITIZER
/* Under these caps memory runs out in different places, the driver's own calls among them. */
Test(trouble, running_out_of_memory_leaves_no_scratch_database)
{
    start_replica_set();
    for (int megabytes = 50; megabytes <= 90; megabytes += 10) {
        struct outcome run = shell_run(
            &sandbox, "put items a\ncommit\ngenerate items changes=200 bytes=3M commit_every=2\n",
            text_format(&sandbox.arena, "ulimit -d %d000; bucketsim run - --backend '%s'",
                        megabytes, server.uri)
                .data);
        cr_expect(run.status == 3 && strstr(run.err, "-:3:1: out of memory"), "%d MB: %d: %s",
                  megabytes, run.status, run.err);
        cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
    }
}
#endif

Test(trouble, a_closed_pipe_leaves_no_scratch_database)
{
    start_replica_set();
    struct outcome run = shell_run(
        &sandbox, "repeat 200\nput items $i text=\"x\"*4000\ncommit\nread\nend\n",
        text_format(&sandbox.arena, "bucketsim run - --json --backend '%s' | head -c 1", server.uri)
            .data);
    cr_expect_str_eq(run.out, "{");
    cr_expect_eq(scratch_databases(client, &sandbox.arena), 0);
}

Test(trouble, a_server_that_dies_ends_the_run_and_what_is_left_is_named)
{
    start_replica_set();
    struct process run = start_long_run();
    mongod_stop(&server);
    struct outcome outcome = process_wait(&sandbox, run);
    cr_expect_eq(outcome.status, 3, "%d: %s", outcome.status, outcome.err);
    cr_expect(strstr(outcome.err, "MongoDB failed while"), "%s", outcome.err);
    cr_expect(strstr(outcome.err, "scratch databases bucketsim_"), "%s", outcome.err);
    struct text report = sandbox_read(&sandbox, "report.xml");
    cr_expect(!report.data || strstr(report.data, "</testsuite"), "%s", report.data);
}
