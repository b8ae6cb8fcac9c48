/* The program when the machine lets it down. A limit on file size stands in for a full disk. */
#include <criterion/criterion.h>
#include <signal.h>
#include <time.h>

#include "tests/support/program.h"

static const char CHATTY[] = "repeat 300\nput items $i text=\"x\"*4000\nend\ncommit\nread\n";

SANDBOX_SUITE(environment);

static void expect_files(const char *names)
{
    cr_expect_str_eq(shell_run(&sandbox, NULL, "ls -A | xargs").out, names);
}

static void expect_failure(struct outcome outcome, const char *words)
{
    cr_expect_eq(outcome.status, 3, "%d: %s", outcome.status, outcome.err);
    cr_expect(strstr(outcome.err, words), "%s", outcome.err);
}

/* Results go to no file, so they are not held to the limit. */
static struct outcome run_short_of_space(int blocks, const char *input, const char *arguments)
{
    return shell_run(&sandbox, input,
                     text_format(&sandbox.arena,
                                 SHORT_OF_SPACE("%d") "exec bucketsim %s >/dev/null", blocks,
                                 arguments)
                         .data);
}

Test(environment, results_that_cannot_be_written_are_a_failure)
{
    const char *const commands[] = {"run -",  "run --json -",     "faults",
                                    "--help", "explore --runs 3", "explore --print --runs 3"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *line = text_format(&sandbox.arena, "bucketsim %s >/dev/full", commands[i]).data;
        expect_failure(shell_run(&sandbox, "put items a\ncommit\n", line), "No space left");
    }
}

Test(environment, a_closed_pipe_ends_the_run_quietly)
{
    struct outcome outcome =
        shell_run(&sandbox, CHATTY, "{ bucketsim run -; echo $? >status; } | head -c 1 >/dev/null");
    cr_expect_str_empty(outcome.err);
    cr_expect_str_eq(sandbox_read(&sandbox, "status").data, "3\n");
}

Test(environment, an_update_that_does_not_fit_leaves_the_scenario_as_it_was)
{
    const char *scenario = text_format(&sandbox.arena, "%s>\n", CHATTY).data;
    sandbox_write(&sandbox, "case.scn", text_of(scenario));
    expect_failure(run_short_of_space(4, NULL, "run --update case.scn"), "case.scn");
    cr_expect_str_eq(sandbox_read(&sandbox, "case.scn").data, scenario);
    expect_files("case.scn\n");
}

Test(environment, a_report_that_does_not_fit_leaves_the_old_one)
{
    sandbox_write(&sandbox, "old.html", TEXT("old"));
    expect_failure(run_short_of_space(1, CHATTY, "run - --timeline old.html"), "old.html");
    cr_expect_str_eq(sandbox_read(&sandbox, "old.html").data, "old");
    expect_failure(
        run_short_of_space(
            1, NULL,
            "run \"$PROJECT/scenarios/read\" \"$PROJECT/scenarios/chunking\" --junit new.xml"),
        "new.xml");
    expect_files("old.html\n");
}

Test(environment, a_capture_that_does_not_fit_gets_no_half_line)
{
    const char *scenario = "put items a text=\"x\"*9000\ncommit\nclient ana\nsync ana save=lines\n";
    const struct text earlier = TEXT("{\"token_expires_in\":60}\n");
    sandbox_write(&sandbox, "lines", earlier);
    expect_failure(run_short_of_space(4, scenario, "run -"), "lines");
    struct text lines = sandbox_read(&sandbox, "lines");
    cr_expect(text_starts_with(lines, earlier) && text_ends_with(lines, TEXT("}\n")));
}

Test(environment, a_database_that_does_not_fit_is_a_failure_of_the_disk_and_not_of_a_check)
{
    expect_failure(run_short_of_space(1, CHATTY, "run - --backend sqlite:none.db"), "none.db");
    expect_files("\n");
    expect_failure(run_short_of_space(400, CHATTY, "run - --backend sqlite:some.db"), "some.db");
    expect_files("some.db\n");
}

/* The run has begun once its database is there. */
Test(environment, a_signal_stops_a_run_and_no_report_is_half_written)
{
    const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct process run =
            shell_start(&sandbox, "repeat 9000000\nput items a\ncommit\n> ...\nend\n",
                        "exec bucketsim run - --junit report.xml --backend sqlite:begun.db");
        for (int tries = 0; tries < 3000 && !sandbox_read(&sandbox, "begun.db").size; tries++)
            nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        kill(run.id, signals[i]);
        struct outcome outcome = process_wait(&sandbox, run);
        cr_expect_eq(outcome.status, 128 + signals[i], "%d: %s", outcome.status, outcome.err);
        cr_expect(strstr(outcome.err, "interrupted"), "%s", outcome.err);
        shell_run(&sandbox, NULL, "rm -f begun.db");
        expect_files("\n");
    }
}
