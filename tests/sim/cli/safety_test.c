/* A scenario stays where it is, no output replaces a user's file, and no password is echoed. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

static struct sandbox sandbox;

/* Commands run in work/. Beside it lie mail/, for scenarios, and home/, which is out of bounds. */
static void begin(void)
{
    sandbox_open(&sandbox);
    struct outcome outcome = shell_run(
        &sandbox, NULL,
        "mkdir work mail home work-old; echo 'TOPSECRET: 1' >home/key; cp home/key work/.env;"
        "echo 'bucket_definitions: {all: {data: [SELECT * FROM t]}}' >home/c.yaml;"
        "cp home/c.yaml work; cp home/c.yaml mail; cp home/c.yaml work-old;"
        "cp -R \"$PROJECT/scenarios/real-data/export\" work/dump; echo commit >work/ok.scn;"
        "printf 'put t a\\ncommit\\n> checkpoint=7\\n' >work/bad.scn");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
}

static void end(void) { sandbox_close(&sandbox); }

TestSuite(safety, .init = begin, .fini = end);

/* The scenario is both standard input and ../mail/s.scn. */
static const char *expect(const char *scenario, const char *command, int status, const char *words)
{
    if (scenario) sandbox_write(&sandbox, "mail/s.scn", text_of(scenario));
    struct outcome outcome =
        shell_run(&sandbox, scenario, text_format(&sandbox.arena, "cd work; %s", command).data);
    const char *all = text_format(&sandbox.arena, "%s%s", outcome.out, outcome.err).data;
    cr_expect(outcome.status == status && strstr(all, words) && !strstr(all, "TOPSECRET"),
              "%s\n%s gave %d: %s", scenario ? scenario : "", command, outcome.status, all);
    return all;
}

#define RUN "bucketsim run ../mail/s.scn"
#define OUTSIDE "leads outside"

/* The command must be refused, and leave every file as it was. */
static void expect_no_change(const char *scenario, const char *command, const char *words)
{
    const char *line =
        text_format(&sandbox.arena,
                    "sums() { find .. -type f -exec cksum {} + | sort; }; before=$(sums);"
                    "%s; status=$?; [ \"$before\" = \"$(sums)\" ] && exit $status",
                    command)
            .data;
    expect(scenario, line, 2, words);
}

Test(safety, a_scenario_may_name_files_under_its_own_folder_and_the_working_one)
{
    expect("config a file=c.yaml\nconfig b file=../work/c.yaml\n", RUN, 0, "ok");
    expect("commit\nconfig a file=../home/c.yaml\n", RUN, 2, "s.scn:2:10: ");
    expect("config a file=../work-old/c.yaml\n", RUN, 2, OUTSIDE);
    expect("config a file=../home/absent\n", RUN, 2, OUTSIDE);
    expect("config a file=../mail/c.yaml\n", "bucketsim run -", 2, OUTSIDE);
    expect("config a file=shm/c.yaml\n", "bucketsim run /dev/stdin", 2, OUTSIDE);
    expect("config a file=-\n", "bucketsim run -", 2, "./-: cannot read it");
}

Test(safety, every_subcommand_holds_a_scenario_to_that_and_takes_allow)
{
    const char *scenario = "config a file=../home/c.yaml\ndeploy a\nput t a\ncommit\n> none\n";
    expect(scenario, "bucketsim shrink ../mail/s.scn", 2, OUTSIDE);
    expect(scenario, "bucketsim sweep ../mail/s.scn", 2, OUTSIDE);
    expect(scenario, RUN " --allow ../home/key", 2, OUTSIDE);
    expect(scenario, RUN " --allow ../home", 1, "bucketsim run --allow ../home ../mail/s.scn\n");
    expect(scenario, "bucketsim shrink ../mail/s.scn --allow ../home/c.yaml", 1, "Shrunk");
    expect(scenario,
           "PATH=$(dirname $(command -v bucketsim)) bucketsim sweep ../mail/s.scn "
           "--allow ../home --vary chunk_bytes=1k",
           0, "Wrote");
    expect(NULL, "bucketsim explore --runs 1 --allow ../home", 0, "Nothing broke");
}

Test(safety, links_are_resolved_even_if_they_dangle_or_lie_in_a_dump)
{
    expect(NULL,
           "cd ../mail; ln -s ../home out; ln -s ../home/new dangling; ln -s loop loop;"
           "ln -s c.yaml near; ln -s ../home/new n2; ln -s ../../home/key ../work/dump/more.json",
           0, "");
    expect("config a file=near\n", RUN, 0, "ok");
    expect("config a file=out/c.yaml\n", RUN, 2, OUTSIDE);
    expect("config a file=out/../work-old/c.yaml\n", RUN, 2, OUTSIDE);
    expect("config a file=loop\n", RUN, 2, "cannot follow");
    expect_no_change("client k\nsync k save=dangling\n", RUN, OUTSIDE);
    expect("client k\nrepeat 2\nsync k save=n$i\nend\n", RUN, 2, OUTSIDE);
    cr_expect_null(sandbox_read(&sandbox, "home/new").data);
    expect("load dump\n", "bucketsim run -", 2, "dump/more.json " OUTSIDE);
    expect("commit\n", "ln -s ../home/key ../mail/k.scn; bucketsim run ../mail", 2, OUTSIDE);
}

Test(safety, a_pipe_must_be_allowed_by_name)
{
    expect("config a file=pipe\n", "mkfifo ../mail/pipe; " RUN " --allow ../mail", 2, "a pipe");
    expect("client k\nsync k save=pipe\n", RUN, 2, "a pipe");
    expect("client k\nsync k save=/dev/stdout\n", RUN " --allow /dev/stdout | cat", 0,
           "checkpoint_complete");
}

Test(safety, save_makes_a_file_or_adds_to_a_capture)
{
    const char *scenario = "client k\nsync k save=lines\n";
    expect(scenario, "bucketsim run - && " RUN " && " RUN " && grep -c _complete ../mail/lines", 0,
           "\n2\n");
    expect(NULL, "printf '{\"da' >>../mail/lines; echo '{\"data\":{\"a\":1}}' >lines", 0, "");
    expect_no_change(scenario, RUN, "not a whole capture");
    expect_no_change(scenario, "bucketsim run -", "not a whole capture");
    expect_no_change("client k\nsync k save=new\nsync k save=s.scn\n", RUN, "not a whole capture");
}

Test(safety, a_file_that_is_no_config_is_neither_quoted_nor_inlined)
{
    static const char *const files[] = {"TOPSECRET: 1\n", "TOPSECRET\n", "a: *TOPSECRET\n",
                                        "config: {TOPSECRET: 1}\nb: 1\n"};
    const char *scenario = "config c file=.env\ndeploy c\n";
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        sandbox_write(&sandbox, "work/.env", text_of(files[i]));
        expect(scenario, "bucketsim run -", 1, "invalid-config");
        expect(scenario, "bucketsim shrink - --out o.scn; cat o.scn", 0, "/work/.env");
    }
    sandbox_write(&sandbox, "work/.env", TEXT("streams: {}\npassword: TOPSECRET\n"));
    expect(scenario, "bucketsim shrink -", 1, "/work/.env");
    sandbox_write(&sandbox, "work/.env", TEXT("stream: {}\n"));
    expect(scenario, "bucketsim run -", 1, "did you mean 'streams'");
}

Test(safety, a_shrunk_scenario_says_what_its_rerun_must_be_allowed)
{
    expect("load dump\nbuckets\n> ops=99\n",
           "mv dump ../mail; bucketsim shrink ../mail/s.scn --out o.scn >/dev/null;"
           "eval \"$(sed -n 's/^# To rerun: //p' o.scn)\"",
           1, "expectation failed");
}

Test(safety, no_output_replaces_an_input)
{
    expect(NULL, "ln c.yaml hard; ln -s c.yaml soft; cp c.yaml c1; cp c.yaml c2", 0, "");
    const char *scenario = "config c file=../work/c.yaml\ncommit\n> checkpoint=7\n";
    const char *reads = "which this run reads";
    expect_no_change(scenario, RUN " --junit hard", reads);
    expect_no_change(scenario, "bucketsim run - --timeline ./soft", "would write over");
    expect_no_change(scenario, "bucketsim run ok.scn - --junit dump/../c.yaml", "would write over");
    expect_no_change(scenario, "bucketsim shrink ../mail/s.scn --out c.yaml", reads);
    expect_no_change("comit\nconfig c file=../work/c.yaml\n", RUN " --junit c.yaml", reads);
    expect_no_change("repeat 2\nconfig c file=../work/c$i\nend\n", RUN " --junit c2", reads);
    expect_no_change("load ../work/dump\n", RUN " --junit dump/sync_rules.json", reads);
    expect(NULL, ": >dump/empty.bson", 0, "");
    expect_no_change("load dump\nclient k\nsync k save=dump/empty.bson\n", "bucketsim run -",
                     reads);
    expect_no_change(NULL, "bucketsim shrink bad.scn --out ../work/bad.scn", reads);
    expect_no_change(NULL, "bucketsim shrink - --out bad.scn <bad.scn", reads);
    expect(NULL, "ln dump/bucket_data.json x.scn", 0, "");
    expect_no_change(NULL, "bucketsim inspect dump --bucket 'mine.1.1[]' --extract x.scn", reads);
    expect("commit\n", "for n in 1 2; do bucketsim run ../mail --junit ../mail/r.xml; done", 0, "");
}

Test(safety, no_output_replaces_another)
{
    const char *both = "would both write";
    expect(NULL, "ln -s r later", 0, "");
    expect_no_change(NULL, "bucketsim run ok.scn --junit r --timeline ../work/r", both);
    expect_no_change(NULL, "bucketsim run ok.scn --junit r --timeline later", both);
    expect_no_change(NULL, "bucketsim run ok.scn --junit r --backend sqlite:./r", both);
    expect_no_change(NULL, "bucketsim run ok.scn --junit r.2 --backend sqlite:r", both);
    expect_no_change("client k\nsync k save=r\n", "bucketsim run - --junit r", both);
    expect(NULL, "bucketsim run ok.scn --junit log >log", 2, both);
    expect(NULL,
           "echo old >log; bucketsim run ok.scn --junit /dev/stdout >>log; grep -v checkpoint log "
           "| grep -v '|'",
           0, "old\nok.scn: ok (1 command)\n<?xml");
    expect(NULL, "bucketsim run ok.scn --junit /dev/null --timeline /dev/null", 0, "ok");
}

Test(safety, a_sweep_replaces_only_what_a_sweep_wrote_and_nobody_edited)
{
#define SWEEP                                                                                      \
    "PATH=$(dirname $(command -v bucketsim)) bucketsim sweep ok.scn --vary lease=1 --out r"
    expect(NULL, "mkdir r; echo mine >r/report.html; echo mine >r/timings.csv", 0, "");
    expect_no_change(NULL, SWEEP, "r/report.html: no earlier sweep wrote this");
    expect(NULL, "rm r/report.html; " SWEEP " && " SWEEP " && cat r/timings.csv", 0, "mine");
    expect(NULL, "echo '# my style' >>r/summary.gnuplot", 0, "");
    expect_no_change(NULL, SWEEP, "r/summary.gnuplot: ");
}

Test(safety, explore_keeps_an_edited_finding)
{
#define EXPLORE "bucketsim explore --fault compact-drops-superseded --jobs 1 >/dev/null; "
    expect(NULL, EXPLORE EXPLORE "ls seed-* | grep -c .", 0, "1\n");
    expect(NULL, "f=$(ls seed-*); echo '# mine' >$f; " EXPLORE "cat $f; grep rerun seed-*-2.scn", 0,
           "-2.scn\n");
    expect(NULL, "cat seed-*", 0, "# mine\n");
}

/* The scenario cannot end before its config comes through the pipe, which is after the edit. */
Test(safety, update_keeps_an_edit_that_was_made_meanwhile)
{
    expect("config c file=../work/pipe\ncommit\n>\n",
           "mkfifo pipe; { exec 3>pipe; echo '# mine' >>../mail/s.scn; cp c.yaml file;"
           "mv file pipe; } & " RUN " --update --allow pipe",
           2, "changed during the run");
    cr_expect_str_eq(sandbox_read(&sandbox, "mail/s.scn").data,
                     "config c file=../work/pipe\ncommit\n>\n# mine\n");
}

/* No command here gets as far as connecting. */
Test(safety, no_password_is_echoed_however_the_uri_is_misspelt)
{
    static const char *const uris[] = {
        "mongo://ann:TOPSECRET@127.0.0.1",     "MongoDB:/ann:TOPSECRET@127.0.0.1",
        "mongodb//ann:TOPSECRET@127.0.0.1",    "ann:TOPSECRET@127.0.0.1",
        "mongdb://ann:TOPSECRET%40127.0.0.1/", "mongo://ann:my TOPSECRET word@127.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(uris); i++)
        expect(text_format(&sandbox.arena, "load %s\n", uris[i]).data,
               text_format(&sandbox.arena,
                           "u='%s'; " RUN " --trace --junit j --timeline t; " RUN
                           " --json; cat j t;"
                           "bucketsim run --json \"$u\"; bucketsim run ok.scn --backend \"$u\";"
                           "bucketsim inspect \"$u\"; bucketsim sweep --from \"$u\";"
                           "bucketsim run bad.scn --allow \"$u\"; bucketsim \"$u\"",
                           uris[i])
                   .data,
               2, "***");
    expect(NULL, "bucketsim run bad.scn --allow 'mongodb://ann:TOPSECRET@127.0.0.1/db?x=TOPSECRET'",
           1, "--allow 'mongodb://***@127.0.0.1/db' bad.scn");
}

Test(safety, an_empty_scenario_is_bad_input_and_a_suffix_may_be_in_capitals)
{
    expect("", RUN, 2, "is empty");
    expect("# Soon.\n\nprofile current\n", "bucketsim shrink -", 2, "is empty");
    expect("commit\n", "cp bad.scn ../mail/B.SCN; bucketsim run ../mail", 1, "1 ok, 1 failed");
}

Test(safety, a_report_does_not_replace_a_file_that_a_misspelt_scenario_names)
{
    const char *words = "c.yaml, which is not a report";
    expect_no_change("config a file=../work/c.yaml\nrepeat 2\n", RUN " --junit c.yaml", words);
    expect_no_change("confg a file=c.yaml\n", "bucketsim run - --timeline c.yaml", words);
    expect(NULL, ": >report; for i in 1 2; do bucketsim run ok.scn --junit report || exit; done", 0,
           "ok");
}
