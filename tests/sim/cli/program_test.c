/* The program as a user meets it: exit statuses, files, pipes and signals. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <signal.h>
#include <time.h>

#include "core/base/faults.h"
#include "sim/host/files.h"
#include "tests/support/program.h"

SANDBOX_SUITE(program);

static void expect_failure(const char *command, int status, const char *cause)
{
    struct outcome outcome = shell_run(&sandbox, NULL, command);
    cr_expect(outcome.status == status && strstr(outcome.err, cause), "%s gave %d: %s", command,
              outcome.status, outcome.err);
}

Test(program, bad_usage_is_exit_2_with_the_cause)
{
    static const char *const cases[][2] = {
        {"bucketsim", "Usage:"},
        {"bucketsim rnu", "did you mean 'run'"},
        {"bucketsim run", "needs PATH"},
        {"bucketsim run a.scn --updat", "did you mean '--update'"},
        {"bucketsim run a.scn --fault", "needs a value"},
        {"bucketsim run a.scn --junit --json", "needs a value"},
        {"bucketsim run a.scn --trace=1", "takes no value"},
        {"bucketsim run a.scn --json=1", "--json takes no value"},
        {"bucketsim run a.scn --profile current --profile=rechunk", "given twice"},
        {"bucketsim run a.scn --fault move-target-los", "did you mean 'move-target-lost'"},
        {"bucketsim run a.scn --set lease", "KNOB=VALUE"},
        {"bucketsim run a.scn --update --no-checks", "drop --no-checks"},
        {"echo commit | bucketsim run - --service .", "give --backend mongodb://"},
        {"bucketsim run a.scn --service . --upstream", "--service takes none"},
        {"bucketsim run - --update", "not standard input"},
        {"bucketsim run --junit a.scn a.scn", "would write over"},
        {"bucketsim run --timeline t.html a.scn a.scn", "one scenario"},
        {"bucketsim run missing.scn", "missing.scn: cannot read it"},
        {"mkdir empty; bucketsim run empty", "no .scn file"},
        {"bucketsim faults a b", "too many"},
    };
    sandbox_write(&sandbox, "a.scn", TEXT("commit\n"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect_failure(cases[i][0], 2, cases[i][1]);
}

Test(program, a_malformed_file_runs_nothing)
{
    struct outcome outcome = program_run(&sandbox, "client k\nsync k save=lines\ncommit\n  reed\n",
                                         "run", "-", "--backend", "sqlite:kept.db");
    cr_expect_eq(outcome.status, 2);
    cr_expect_str_eq(outcome.out, "");
    cr_expect_str_eq(
        outcome.err,
        "-:4:3: unknown command 'reed'; did you mean 'read'?\n     4 |   reed\n       |   ^\n");
    cr_expect(!sandbox_read(&sandbox, "lines").data && !sandbox_read(&sandbox, "kept.db").data);
}

Test(program, a_file_of_sqlite_gives_the_results_that_memory_gives)
{
    const char *folder = project_path(&sandbox, "scenarios/faults");
    struct outcome in_memory = program_run(&sandbox, NULL, "run", folder, "--json");
    struct outcome on_file =
        program_run(&sandbox, NULL, "run", folder, "--json", "--backend", "sqlite:kept.db");
    cr_assert_eq(in_memory.status, 0, "%s", in_memory.err);
    cr_expect_eq(on_file.status, 0, "%s", on_file.err);
    cr_expect(strstr(in_memory.out, "\"checksum\"") && strcmp(in_memory.out, on_file.out) == 0);
    cr_expect_not_null(sandbox_read(&sandbox, "kept.db.2").data);
}

Test(program, a_folder_gets_a_verdict_for_each_file_and_the_worst_status)
{
    sandbox_write(&sandbox, "a.scn", TEXT("put t a\ncommit\n> checkpoint=2\n"));
    sandbox_write(&sandbox, "b.scn", TEXT("commit\n"));
    struct outcome outcome = program_run(&sandbox, NULL, "run", ".", "--set", "lease=2s");
    cr_expect_eq(outcome.status, 1);
    cr_expect_str_eq(
        outcome.out,
        "./a.scn:3:3: expectation failed: expected checkpoint=2, but row 1 has checkpoint=1\n"
        "     3 | > checkpoint=2\n"
        "       |   ^\n"
        "  expected: > checkpoint=2\n"
        "  actual:   > checkpoint=1\n"
        "  To reproduce: bucketsim run --set lease=2000 ./a.scn\n"
        "./b.scn: ok (1 command)\n"
        "2 scenarios: 1 ok, 1 failed\n");

    sandbox_write(&sandbox, "0.scn", TEXT("nonsense\n"));
    cr_expect_eq(program_run(&sandbox, NULL, "run", ".", "--junit", "r.xml").status, 2);
    const char *xml = sandbox_read(&sandbox, "r.xml").data;
    cr_expect(strstr(xml, "tests=\"3\" failures=\"1\" errors=\"1\"") &&
                  strstr(xml, "<failure type=\"expectation\""),
              "%s", xml);
}

Test(program, json_has_the_rows_and_the_failure)
{
    struct outcome outcome = program_run(&sandbox, "transaction\nput t a\nend\ncommit\n> none\n",
                                         "run", "-", "--json", "--trace");
    json_t *line = json_loads(outcome.out, 0, NULL);
    const char *first, *second, *invariant;
    int ok, checkpoint, failing_line;
    cr_assert_eq(json_unpack(line, "{s:b, s:[{s:s}, {s:s}, {s:[{s:i}!]}!], s:{s:i, s:s}}", "ok",
                             &ok, "results", "command", &first, "command", &second, "rows",
                             "checkpoint", &checkpoint, "failure", "line", &failing_line,
                             "invariant", &invariant),
                 0, "%s", outcome.out);
    cr_expect(outcome.status == 1 && !ok && checkpoint == 1 && failing_line == 5);
    cr_expect_str_eq(first, "transaction");
    cr_expect_str_eq(second, "put");
    cr_expect_str_eq(invariant, "expectation");
    cr_expect(strstr(outcome.err, "replicate: stores [a@1] in global.1.1[]"));
    json_decref(line);
}

static struct text encoded(struct text text, struct file_form form)
{
    struct buffer bytes = {.arena = &sandbox.arena};
    file_encode(&bytes, text, form);
    return buffer_text(&bytes);
}

Test(program, a_file_as_people_save_it_gives_the_same_rows_and_is_updated_in_its_own_form)
{
    struct text clean =
        TEXT("config c <<Y\nbucket_definitions:\n  all:\n    data: [SELECT * FROM t]\nY\ndeploy c\n"
             "put t \u00e9 n=\"a b\"\ncommit\nread\ncommit\n> checkpoint=1\n");
    const char *untidy = "\tconfig c <<Y \r\n\tbucket_definitions:\r\n\t  all:\r\n\t    data: "
                         "[SELECT * FROM t]\r\n\tY\r\n"
                         "  deploy\tc  \r\nput\u00a0t  \u00e9\tn=\"a b\" # "
                         "\u00fc\r\ncommit\r\nread\r\ncommit\r\n>checkpoint=%d";
    sandbox_write(&sandbox, "f.scn", clean);
    const char *rows = program_run(&sandbox, NULL, "run", "f.scn", "--json").out;
    cr_assert(strstr(rows, "\"id\":\"\u00e9\"") && strstr(rows, "\"ok\":true"), "%s", rows);

    const struct file_form forms[] = {{NULL, false}, {"UTF-16LE", true}, {"UTF-16BE", true}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct file_form form = forms[i];
        sandbox_write(&sandbox, "f.scn", encoded(text_format(&sandbox.arena, untidy, 99), form));
        cr_expect_str_eq(program_run(&sandbox, NULL, "run", "f.scn", "--json", "--update").out,
                         rows);
        cr_expect(text_equal(sandbox_read(&sandbox, "f.scn"),
                             encoded(text_format(&sandbox.arena, untidy, 1), form)));
    }
}

Test(program, paths_are_relative_to_the_scenario_and_a_second_replay_saves_nothing)
{
    cr_assert_eq(shell_run(&sandbox, NULL, "mkdir d").status, 0);
    sandbox_write(&sandbox, "d/c.yaml",
                  TEXT("bucket_definitions: {all: {data: [SELECT * FROM t]}}\n"));
    sandbox_write(&sandbox, "d/f.scn",
                  TEXT("catches falsy-key-dropped state\nconfig c file=c.yaml\ndeploy c\n"
                       "client k\nsync k save=lines\nput t 0\nput t 1\ncommit\nsync k\n"));
    cr_expect_eq(program_run(&sandbox, NULL, "run", "d/f.scn").status, 0);
    cr_expect_str_eq(shell_run(&sandbox, NULL, "grep -c checkpoint_complete d/lines").out, "1\n");
}

Test(program, a_full_disk_is_exit_3_and_leaves_files_as_they_were)
{
    struct text before = TEXT("repeat 200\nput t $i\nend\ncommit\nread\n>\n");
    sandbox_write(&sandbox, "f.scn", before);
    sandbox_write(&sandbox, "t.html", TEXT("old"));
    expect_failure(SHORT_OF_SPACE("2") "bucketsim run --update f.scn", 3, "f.scn: cannot write it");
    expect_failure(SHORT_OF_SPACE("2") "bucketsim run --timeline t.html f.scn", 3,
                   "t.html: cannot write it");
    expect_failure(SHORT_OF_SPACE("2") "bucketsim run --json f.scn > out", 3,
                   "cannot write standard output");
    cr_expect(text_equal(sandbox_read(&sandbox, "f.scn"), before));
    cr_expect(text_is(sandbox_read(&sandbox, "t.html"), "old"));
    cr_expect_str_eq(shell_run(&sandbox, NULL, "ls -A | grep -c '^.bucketsim'").out, "0\n");
}

/* Each run ends before the `load` can connect. */
Test(program, the_password_of_a_uri_in_a_scenario_is_never_printed)
{
    static const char *const scenarios[] = {
        "load mongodb://ann:hun@ter2@db.invalid/?tlsCertificateKeyFilePassword=ter2\n",
        "commit\nload \"mongodb+srv://ann:hunter2@db.invalid/?x=ter2\"\n",
        "commit\nmongodb://ann:hunter2@db.invalid\n"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        sandbox_write(&sandbox, "f.scn", text_of(scenarios[i]));
        struct outcome outcome =
            shell_run(&sandbox, NULL,
                      "exec 2>&1; bucketsim run f.scn --trace --junit j.xml --timeline t.html;"
                      "bucketsim run f.scn --json; bucketsim shrink f.scn; cat j.xml t.html");
        cr_expect(strstr(outcome.out, "://ann:***") && !strstr(outcome.out, "ter2"), "%s",
                  outcome.out);
    }
}

Test(program, a_closed_pipe_ends_the_run_quietly)
{
    struct outcome outcome = shell_run(&sandbox, "repeat 15M\nlag\nend\n",
                                       "{ bucketsim run - --trace; echo $? >&2; } | head -n 1");
    cr_expect_str_eq(outcome.out, "     2 | lag\n");
    cr_expect_str_eq(outcome.err, "3\n");
}

Test(program, ctrl_c_ends_a_long_command_and_writes_no_report)
{
    sandbox_write(&sandbox, "f.scn",
                  TEXT("set settle_steps=900G keepalive_ms=1s\ninstance a\nclient k\nsync k "
                       "save=started\nadvance 30000d\n"));
    struct process process = shell_start(&sandbox, NULL, "exec bucketsim run f.scn --junit r.xml");
    for (int tries = 0; tries < 3000 && !sandbox_read(&sandbox, "started").data; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    cr_assert_eq(kill(process.id, SIGINT), 0);
    struct outcome outcome = process_wait(&sandbox, process);
    cr_expect_eq(outcome.status, 130, "%s", outcome.err);
    cr_expect_str_eq(outcome.err, "bucketsim: interrupted\n");
    cr_expect_null(sandbox_read(&sandbox, "r.xml").data);
}

Test(program, each_fault_prints_a_scenario_that_catches_it)
{
    json_t *list = json_loads(program_run(&sandbox, NULL, "faults", "--json").out, 0, NULL);
    cr_assert_eq(json_array_size(list), FAULT_TOTAL);
    for (size_t i = 0; i < FAULT_TOTAL; i++) {
        const char *name, *area, *origin, *invariant, *url;
        cr_assert_eq(json_unpack(json_array_get(list, i), "{s:s, s:s, s:s, s:s, s:s}", "name",
                                 &name, "area", &area, "origin", &origin, "invariant", &invariant,
                                 "url", &url),
                     0);
        const char *story = program_run(&sandbox, NULL, "faults", name).out;
        cr_expect(
            strstr(story, url) &&
                strstr(story, text_format(&sandbox.arena, "\ncatches %s %s", name, invariant).data),
            "%s", story);
        sandbox_write(&sandbox, text_format(&sandbox.arena, "%s.scn", name).data, text_of(story));
    }
    struct outcome outcome = program_run(&sandbox, NULL, "run", ".");
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    json_decref(list);
}
