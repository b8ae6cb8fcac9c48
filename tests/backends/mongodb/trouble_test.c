#include <signal.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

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
    return apply({WRITE_INSERT, RECORDS, json("{'_id': %d}", first)},
                 {WRITE_REPLACE, RECORDS, json("{'_id': %d}", first + 1)});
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

/* Returns once the run has made its database. */
static struct process start_long_run(void)
{
    struct process run = shell_start(
        &sandbox, "repeat 1000000\nput items $i\ncommit\n> ...\nend\n",
        text_format(&sandbox.arena, "exec bucketsim run - --junit report.xml --backend '%s'",
                    server.uri)
            .data);
    for (int tries = 0; tries < 3000 && scratch_databases(client, &sandbox.arena) == 0; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return run;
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
