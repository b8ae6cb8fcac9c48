#include <criterion/criterion.h>
#include <signal.h>
#include <unistd.h>

#include "core/base/faults.h"
#include "sim/tools/shrink/child_runner.h"
#include "tests/support/program.h"

static struct error error;

SANDBOX_SUITE(shrink);

static struct shrunk shrunk_from(const char *text, uint64_t faults)
{
    struct scenario scenario;
    struct shrunk result;
    struct shrink_options options = {.run.faults = faults, .out = "out.scn"};
    cr_assert_eq(scenario_parse(sandbox_path(&sandbox, "in.scn"), text_of(text), &sandbox.arena,
                                &scenario, &error),
                 STATUS_OK);
    cr_assert_eq(shrink(&scenario, &options, &sandbox.arena, &result, &error), STATUS_OK, "%s",
                 error.message);
    return result;
}

static const char *commands_of(struct shrunk result)
{
    cr_assert_not_null(result.text.data);
    return strstr(result.text.data, "\n\n") + 2;
}

static void expect_regression_test(struct shrunk result, const char *fault)
{
    struct outcome clean = program_run(&sandbox, result.text.data, "run", "-");
    cr_expect(clean.status == 0 && strstr(clean.out, "catches 1 fault"), "%s%s", result.text.data,
              clean.out);
    cr_expect_eq(program_run(&sandbox, result.text.data, "run", "-", "--fault", fault).status, 1);
}

Test(shrink, leaves_only_what_the_fault_needs)
{
    struct shrunk result = shrunk_from(
        "set lease=5m read_limit=7\nclient someone\n"
        "repeat 20\nput invoices_of_last_year number-$i note=\"x\"*300\nend\ncommit\n> "
        "checkpoint=20\n"
        "transaction\nput invoices_of_last_year number-3 paid=true\nput notes n\nend\ncommit\n"
        "sync someone\ncompact\nread\n> ...\nsettle\n",
        fault_bit(FAULT_COMPACT_DROPS_SUPERSEDED));
    cr_expect_str_eq(commands_of(result), "put t1 a\nput t1 a\ncommit\ncompact\n");
    cr_expect(text_is(result.invariant, "keep") && result.commands == 4 &&
              result.commands_before == 13);
    cr_expect(strstr(result.text.data,
                     "# To rerun: bucketsim run --fault compact-drops-superseded out.scn\n"));
    expect_regression_test(result, "compact-drops-superseded");
}

/* Both remove a row that was never put, which the writer would not do. */
Test(shrink, prefers_put_and_delete_to_hand_made_chunks)
{
    static const char *const scenarios[] = {
        "profile rechunk\nset chunk_bytes=1 compact_batch_docs=1\n"
        "chunk\n3 REMOVE table=made id=p\n7 PUT table=made id=q\nend\ncompact max_op=7\n",
        "profile rechunk\nchunk\n3 REMOVE id=q\nend\nput notes a\ncommit\ncompact\n"
        "set chunk_bytes=1 compact_batch_docs=1\ncompact\n"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct shrunk result = shrunk_from(scenarios[i], fault_bit(FAULT_RECHUNK_CURSOR_REREAD));
        cr_expect_null(strstr(commands_of(result), "REMOVE"), "%s", result.text.data);
        cr_expect_eq(result.commands, 5, "%s", result.text.data); /* As in the README. */
        expect_regression_test(result, "rechunk-cursor-reread");
    }
}

Test(shrink, takes_in_a_config_file_and_trims_it)
{
    sandbox_write(&sandbox, "two.yaml",
                  TEXT("config: {edition: 3}\nstreams:\n  all:\n    queries:\n      - SELECT * "
                       "FROM t WHERE n = 1\n"
                       "  unused:\n    queries:\n      - SELECT * FROM other\n"));
    struct shrunk result = shrunk_from("config one <<Y\nconfig: {edition: 3}\nstreams:\n  all:\n   "
                                       " queries:\n      - SELECT * FROM t\n"
                                       "      - SELECT * FROM other\nY\nconfig two file=two.yaml\n"
                                       "deploy one\nput t a n=2\ncommit\ndeploy two hold\nsettle\n",
                                       fault_bit(FAULT_DEPLOY_DROPS_ACTIVE_TABLE));
    const char *commands = commands_of(result);
    cr_expect(!strstr(commands, "file=") && result.commands == 4, "%s", commands);
    int queries = 0;
    for (const char *at = commands; (at = strstr(at, "SELECT")); at++) queries++;
    cr_expect_eq(queries, 2, "%s", commands);
    expect_regression_test(result, "deploy-drops-active-table");
}

Test(shrink, folds_a_failure_that_builds_up_into_a_repeat)
{
    struct buffer text = {.arena = &sandbox.arena};
    for (int i = 0; i < 100; i++) buffer_string(&text, "put t a\n");
    buffer_string(&text, "commit\n> checkpoint=1\n");
    struct shrunk result = shrunk_from(buffer_text(&text).data, 0);
    cr_expect(result.commands <= 3 && strstr(commands_of(result), "repeat 100\n"), "%s",
              result.text.data);
}

Test(shrink, keeps_the_very_mismatch)
{
    struct shrunk result =
        shrunk_from("put t a\nput t b\nclient k\nbuckets\ncommit\n> checkpoint=5\nread\n", 0);
    cr_expect(text_is(result.invariant, "expectation"));
    cr_expect_str_eq(commands_of(result), "put t a\nput t a\ncommit\n> checkpoint=5\n");
}

Test(shrink, drops_a_bound_on_steps_that_the_failure_does_not_need)
{
    struct shrunk result =
        shrunk_from("set settle_steps=5000\ninstance a\nadvance 1s\nfail lost-reply on=marker\n"
                    "put t a\nadvance 1s\nput t b\nsettle\n",
                    fault_bit(FAULT_BARRIER_RETRY_STALL));
    cr_expect(text_is(result.invariant, "progress") && !strstr(commands_of(result), "settle_steps"),
              "%s", result.text.data);
}

Test(shrink, from_the_command_line)
{
    sandbox_write(&sandbox, "f.scn",
                  TEXT("put t a\nput t b\ncommit\nset chunk_bytes=1\ncompact\nread\n"));
    struct outcome holds =
        program_run(&sandbox, NULL, "shrink", "f.scn", "--out", "o.scn", "--json");
    cr_expect(holds.status == 0 && strstr(holds.out, "\"failure\":null") &&
              !sandbox_read(&sandbox, "o.scn").data);

    struct outcome fails =
        program_run(&sandbox, NULL, "shrink", "f.scn", "--out", "o.scn", "--json", "--profile",
                    "rechunk", "--set", "compact_batch_docs=1", "--fault", "rechunk-cursor-reread");
    cr_expect(fails.status == 1 &&
                  strstr(fails.out, "\"invariant\":\"keep\",\"file\":\"o.scn\",\"commands\":5"),
              "%s", fails.out);
    expect_regression_test((struct shrunk){.text = sandbox_read(&sandbox, "o.scn")},
                           "rechunk-cursor-reread");

    struct outcome unsaved = program_run(&sandbox, NULL, "shrink", "o.scn", "--out", "no/o.scn",
                                         "--fault", "rechunk-cursor-reread");
    cr_expect(unsaved.status == 2 && strstr(unsaved.out, "\ncompact") &&
                  !strstr(unsaved.err, "saved as"),
              "%s%s", unsaved.out, unsaved.err);

    struct outcome wrong = program_run(&sandbox, "# one\n\nresume nobody\n", "shrink", "-");
    cr_expect(wrong.status == 2 && strstr(wrong.err, "-:3:8: no job"), "%s", wrong.err);
}

/* Some 10^11 keepalives, which take many minutes even though most are only counted. */
#define ENDLESS_RUN                                                                                \
    "set settle_steps=900G keepalive_ms=1 keepalive_check_ms=1\ninstance a\nadvance 3000d\n"

Test(shrink, a_child_that_dies_or_hangs_is_replaced)
{
    struct shrink_options options = {0};
    struct child_runner child_runner = {.options = &options, .file = "f", .timeout_seconds = 30};
    struct child_result result;
    child_runner_run(&child_runner, TEXT("commit\n"), 0, &result);
    cr_assert_eq(result.status, STATUS_OK);

    cr_assert_eq(kill(child_runner.child, SIGKILL), 0);
    child_runner_run(&child_runner, TEXT("commit\n"), 0, &result);
    cr_expect_str_eq(result.invariant, "crash");

    child_runner.timeout_seconds = 0.2;
    child_runner_run(&child_runner, TEXT(ENDLESS_RUN), 0, &result);
    cr_expect_str_eq(result.invariant, "hang");

    child_runner.timeout_seconds = 30;
    child_runner_run(&child_runner, TEXT("commit\n> none\n"), 0, &result);
    cr_expect_str_eq(result.invariant, "expectation");
    cr_expect_eq(child_runner_close(&child_runner, &error), STATUS_OK);
}

/* The run never ends by itself, so only the alarm that ends its process can end the wait. */
static pid_t child_to_end;
static void end_the_child(int signal_number)
{
    (void)signal_number;
    kill(child_to_end, SIGKILL);
}

Test(shrink, a_long_run_that_takes_steps_is_no_hang)
{
    struct shrink_options options = {0};
    struct child_runner child_runner = {.options = &options, .file = "f", .timeout_seconds = 30};
    struct child_result result;
    child_runner_run(&child_runner, TEXT("commit\n"), 0, &result);
    child_to_end = child_runner.child;
    cr_assert_gt(child_to_end, 0);
    signal(SIGALRM, end_the_child);
    alarm(2);

    child_runner.timeout_seconds = 1.5;
    child_runner.steps_reset_timeout = true;
    child_runner_run(&child_runner, TEXT(ENDLESS_RUN), 0, &result);
    cr_expect_str_eq(result.invariant, "crash");
    cr_expect_eq(child_runner_close(&child_runner, &error), STATUS_OK);
}
