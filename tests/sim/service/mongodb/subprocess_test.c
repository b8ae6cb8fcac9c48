/* bucketsim's side of a service in a child process. Shell scripts stand in for the adapter. */
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#include "tests/backends/mongodb/bare_driver.h"
#include "tests/support/program.h"

static struct sandbox sandbox;
static const char *uri;

static void set_up(void)
{
    sandbox_open(&sandbox);
    uri = getenv("BUCKETSIM_MONGODB_URI");
    if (!uri) skip_for_lack_of("BUCKETSIM_MONGODB_URI");
    sandbox_write(&sandbox, "a.scn", TEXT("put items a\ncommit\n"));
    sandbox_write(&sandbox, "b.scn", TEXT("put items b\n"));
}

static void tear_down(void) { sandbox_close(&sandbox); }

TestSuite(subprocess, .init = set_up, .fini = tear_down);

/* It notes each request in the file `requests`, and runs `on_step` for each step. */
static void write_stand_in(const char *on_step)
{
    sandbox_write(
        &sandbox, "adapter",
        text_format(
            &sandbox.arena,
            "#!/bin/sh\n"
            "while read -r line; do\n"
            "  printf '%%s\\n' \"$line\" >>requests\n"
            "  case $line in\n"
            "  *'\"op\":\"open\"'*) echo '{\"capabilities\":[],\"knobs\":[\"chunk_bytes\"]}' ;;\n"
            "  *'\"op\":\"reset\"'*) echo '{}' ;;\n"
            "  *'\"op\":\"step\"'*) %s ;;\n"
            "  esac\n"
            "done\n",
            on_step));
    cr_assert_eq(chmod(sandbox_path(&sandbox, "adapter"), 0700), 0);
}

static const char *command(const char *variables, const char *arguments)
{
    return text_format(&sandbox.arena,
                       "export %s; exec bucketsim run --service . --backend '%s' %s", variables,
                       uri, arguments)
        .data;
}

static struct outcome run_with(const char *on_step, const char *arguments)
{
    write_stand_in(on_step);
    return shell_run(&sandbox, NULL,
                     command("BUCKETSIM_ADAPTER=./adapter BUCKETSIM_SERVICE_TIMEOUT=1", arguments));
}

static size_t count_in(const char *text, const char *word)
{
    size_t count = 0;
    while ((text = strstr(text, word))) count++, text++;
    return count;
}

static const char *requests(void) { return sandbox_read(&sandbox, "requests").data; }

static void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

/* The stand-in has written the id of a process of its own to this file. */
static void expect_process_gone(const char *file)
{
    const char *id = sandbox_read(&sandbox, file).data;
    cr_assert_not_null(id);
    const char *check =
        text_format(&sandbox.arena, "ps -o stat= -p %d | grep -qv Z", (int)strtol(id, NULL, 10))
            .data;
    bool lives = true;
    for (int tries = 0; tries < 200 && (lives = shell_run(&sandbox, NULL, check).status == 0);
         tries++)
        pause_briefly();
    cr_expect_not(lives, "the service's own child is still running");
}

Test(subprocess, a_death_is_a_finding_and_the_next_file_gets_a_new_process)
{
    struct outcome run = run_with("exit 7", "a.scn b.scn");
    cr_expect_eq(run.status, 1, "%s", run.err);
    cr_expect(strstr(run.out,
                     "a.scn:2:1: service-death failed: the service's process exited with status 7"),
              "%s", run.out);
    cr_expect(strstr(run.out, "2 scenarios: 1 ok, 1 failed"), "%s", run.out);
    cr_expect_eq(count_in(requests(), "\"op\":\"open\""), 2);
}

Test(subprocess, a_hang_is_a_finding_and_leaves_no_process)
{
    struct outcome run = run_with("sleep 100 & echo $! >sleeper; wait", "--json a.scn");
    cr_expect_eq(run.status, 1, "%s", run.err);
    cr_expect(strstr(run.out, "\"invariant\":\"service-hang\"") &&
                  strstr(run.out, "\"known\":null"),
              "%s", run.out);
    expect_process_gone("sleeper");
}

Test(subprocess, an_error_is_a_finding_and_the_process_goes_on)
{
    struct outcome run = run_with(
        "echo '{\"failure\":{\"kind\":\"threw\",\"message\":\"TypeError: x\"}}'", "a.scn b.scn");
    cr_expect_eq(run.status, 1, "%s", run.err);
    cr_expect(strstr(run.out, "service-error failed: the service threw TypeError: x"), "%s",
              run.out);
    cr_expect_eq(count_in(requests(), "\"op\":\"open\""), 1);
    cr_expect_eq(count_in(requests(), "\"op\":\"reset\""), 2);
}

Test(subprocess, replies_that_make_no_sense_are_the_fault_of_the_environment)
{
    static const char *const replies[][2] = {
        {"Debugger attached.", "no reply"},
        {"{\"events\":[{\"event\":\"gossip\"}]}", "an unknown event"},
        {"{\"events\":[{\"event\":\"create\",\"collection\":\"sync_rules\"}]}", "outside a step"},
        {"{\"events\":[{\"event\":\"begin\",\"activity\":\"deploy\"},{\"event\":\"apply\","
         "\"writes\":"
         "[{\"kind\":\"insert\",\"collection\":\"sync_rules\",\"document\":\"ff000000\"}]}]}",
         "a malformed write"},
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct outcome run =
            run_with(text_format(&sandbox.arena, "echo '%s'", replies[i][0]).data, "a.scn");
        cr_expect(run.status == 3 && strstr(run.err, replies[i][1]), "%d: %s", run.status, run.err);
    }
}

Test(subprocess, a_file_is_skipped_for_what_the_service_lacks)
{
    static const char *const needs[][2] = {
        {"put items a\nadvance 1s\n", "virtual-time"},
        {"compact mode=due\n", "virtual-time"},
        {"set lease=1m\n", "virtual-time"},
        {"set read_limit=2\n", "read_limit"},
        {"profile rechunk\nput items a\n", "rechunk"},
        {"fail error\n", "write-failures"},
        {"checkpoint-mode managed\n", "events"},
        {"set storage_version=2\n", "legacy-storage"},
        {"commit\n> error=unsupported\n", "model-refusals"},
    };
    shell_run(&sandbox, NULL, "mkdir needy");
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        sandbox_write(&sandbox, text_format(&sandbox.arena, "needy/%zu.scn", i).data,
                      text_of(needs[i][0]));

    struct outcome run = run_with("exit 1", "--json needy");
    cr_expect(run.status == 2 && strstr(run.err, "every scenario was skipped"), "%s", run.err);
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        struct text line = text_format(
            &sandbox.arena,
            "%zu.scn\",\"results\":[],\"ok\":false,\"failure\":null,\"skipped\":\"%s\"}", i,
            needs[i][1]);
        cr_expect(strstr(run.out, line.data), "%s in %s", line.data, run.out);
    }

    sandbox_write(&sandbox, "b.scn", TEXT("set chunk_bytes=1k read_limit=1000\n"));
    run = run_with("exit 1", "--junit out.xml needy b.scn");
    cr_expect(run.status == 0 && strstr(run.out, "1 ok, 0 failed, 9 skipped"), "%s", run.out);
    cr_expect_eq(count_in(sandbox_read(&sandbox, "out.xml").data, "<skipped "), COUNT_OF(needs));
}

Test(subprocess, a_recorded_refusal_has_no_message)
{
    sandbox_write(&sandbox, "c.scn", TEXT("config c <<YAML\nnonsense\nYAML\ndeploy c\n>\n"));
    struct outcome run = run_with(
        "echo "
        "'{\"failure\":{\"kind\":\"refused\",\"code\":\"invalid-config\",\"message\":\"No\"}}'",
        "--update --no-checks c.scn");
    cr_expect_eq(run.status, 0, "%s%s", run.out, run.err);
    cr_expect(text_ends_with(sandbox_read(&sandbox, "c.scn"),
                             TEXT("deploy c\n> error=invalid-config\n")));
}

Test(subprocess, a_missing_node_gets_advice_and_leaves_no_files)
{
    struct outcome run =
        shell_run(&sandbox, NULL, command("BUCKETSIM_NODE=./none TMPDIR=\"$PWD\"", "a.scn"));
    cr_expect(run.status == 3 && strstr(run.err, "needs Node 24 or later"), "%s", run.err);
    cr_expect_str_eq(shell_run(&sandbox, NULL, "ls").out, "a.scn\nb.scn\n");
}

static bool has_database(mongoc_client_t *client, const char *name)
{
    for (struct doc_cursor each = doc_fields(scratch_database_list(client, &sandbox.arena));
         doc_next(&each);)
        if (text_is(doc_get(each.item.bytes, "name").bytes, name)) return true;
    return false;
}

/* The test writes in the service's place, and leaves a transaction open as a killed process would.
 */
Test(subprocess, ctrl_c_drops_the_databases_although_a_transaction_is_open)
{
    write_stand_in("sleep 100 & echo $! >sleeper; wait");
    struct process process =
        shell_start(&sandbox, NULL, command("BUCKETSIM_ADAPTER=./adapter", "a.scn"));
    for (int tries = 0; tries < 3000 && !sandbox_read(&sandbox, "sleeper").size; tries++)
        pause_briefly();
    const char *name = strstr(requests(), "\"storage\":\"") + strlen("\"storage\":\"");
    name = text_copy(&sandbox.arena, (struct text){name, strcspn(name, "\"")}).data;

    mongoc_client_t *client = bare_client(uri);
    mongoc_client_set_appname(client, name);
    mongoc_collection_t *collection = mongoc_client_get_collection(client, name, "sync_rules");
    bson_t document = BSON_INITIALIZER, options = BSON_INITIALIZER;
    cr_assert(mongoc_collection_insert_one(collection, &document, NULL, NULL, NULL));
    mongoc_client_session_t *session = mongoc_client_start_session(client, NULL, NULL);
    cr_assert(mongoc_client_session_start_transaction(session, NULL, NULL) &&
              mongoc_client_session_append(session, &options, NULL) &&
              mongoc_collection_insert_one(collection, &document, &options, NULL, NULL));
    cr_assert(has_database(client, name));

    kill(process.id, SIGINT);
    struct outcome run = process_wait(&sandbox, process);
    cr_expect_eq(run.status, 128 + SIGINT, "%s", run.err);
    cr_expect_not(has_database(client, name));
    expect_process_gone("sleeper");
    bson_destroy(&options);
    mongoc_client_session_destroy(session);
    mongoc_collection_destroy(collection);
    mongoc_client_destroy(client);
}
