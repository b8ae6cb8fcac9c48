#include "sim/library/bucketsim.h"
#include "tests/support/fixture.h"
#include "tests/support/program.h"

static const char CURSOR_BUG[] = "scenarios/faults/rechunk-cursor-reread.scn";
static const char TWO_CHUNKS[] = "put items a\nput items b\ncommit\nbuckets\n> chunks=2\n";

static struct bucketsim *sim;

static void set_up(void)
{
    sim = bucketsim_new();
    cr_assert_eq(bucketsim_option(sim, "backend", fixture_backend_spec()), BUCKETSIM_OK);
}

static void tear_down(void) { bucketsim_free(sim); }

TestSuite(library, .init = set_up, .fini = tear_down);

#define expect_report(words)                                                                       \
    cr_expect(strstr(bucketsim_report(sim), words), "%s", bucketsim_report(sim))

Test(library, its_json_is_that_of_the_program)
{
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    const char *path = project_path(&sandbox, CURSOR_BUG);
    cr_expect_eq(bucketsim_run_file(sim, path), BUCKETSIM_OK);
    cr_expect_str_eq(bucketsim_json(sim), program_run(&sandbox, NULL, "run", "--json", path).out);
    cr_expect_str_empty(bucketsim_report(sim));
    cr_expect_str_empty(bucketsim_invariant(sim));
    sandbox_close(&sandbox);
}

Test(library, a_fault_breaks_its_invariant_unless_checks_are_off)
{
    cr_assert_eq(bucketsim_option(sim, "fault", "rechunk-cursor-reread"), BUCKETSIM_OK);
    cr_expect_eq(bucketsim_run_file(sim, CURSOR_BUG), BUCKETSIM_FAILED);
    cr_expect_str_eq(bucketsim_invariant(sim), "keep");
    expect_report("--fault rechunk-cursor-reread");

    cr_assert_eq(bucketsim_option(sim, "no-checks", NULL), BUCKETSIM_OK);
    cr_expect_eq(bucketsim_run_file(sim, CURSOR_BUG), BUCKETSIM_FAILED);
    cr_expect_str_eq(bucketsim_invariant(sim), "expectation");
}

Test(library, options_hold_for_later_runs_and_storage_does_not)
{
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", TWO_CHUNKS), BUCKETSIM_FAILED);
    cr_expect_eq(bucketsim_line(sim), 5);
    expect_report("case.scn:5");

    /* Only in this profile do the two rows weigh 20, so that 19 splits them and 20 does not. */
    cr_assert_eq(bucketsim_option(sim, "profile", "rechunk"), BUCKETSIM_OK);
    cr_assert_eq(bucketsim_option(sim, "set", "chunk_bytes=20"), BUCKETSIM_OK);
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", TWO_CHUNKS), BUCKETSIM_FAILED);
    cr_assert_eq(bucketsim_option(sim, "set", "chunk_bytes=19"), BUCKETSIM_OK);
    for (int i = 0; i < 2; i++)
        cr_expect_eq(bucketsim_run_text(sim, "case.scn", TWO_CHUNKS), BUCKETSIM_OK);
    cr_expect_eq(bucketsim_line(sim), 0);
}

Test(library, bad_input_is_explained_and_the_handle_stays_usable)
{
    cr_expect_eq(bucketsim_option(sim, "falt", "x"), BUCKETSIM_BAD_INPUT);
    expect_report("did you mean 'fault'");
    const char *const options[][2] = {{"fault", "none"},     {"fault", NULL},    {"no-checks", "1"},
                                      {"set", "read_limit"}, {"set", "lease=x"}, {"profile", ""},
                                      {"backend", "oracle"}, {NULL, NULL}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        cr_expect_eq(bucketsim_option(sim, options[i][0], options[i][1]), BUCKETSIM_BAD_INPUT);

    cr_expect_eq(bucketsim_run_file(sim, "no/such.scn"), BUCKETSIM_BAD_INPUT);
    expect_report("no/such.scn");
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", "commit\ncomit\n"), BUCKETSIM_BAD_INPUT);
    expect_report("case.scn:2:1");
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", "put items caf\xe9\n"), BUCKETSIM_BAD_INPUT);
    expect_report("byte 14");
    cr_expect_eq(bucketsim_run_text(sim, NULL, "\xef\xbb\xbfput items a\r\ncommit"), BUCKETSIM_OK);
}

Test(library, a_scenario_names_other_folders_only_if_they_are_allowed)
{
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    const char *scenario = text_format(&sandbox.arena, "client k\nsync k save=\"%s\"\n",
                                       sandbox_path(&sandbox, "lines"))
                               .data;
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", scenario), BUCKETSIM_BAD_INPUT);
    expect_report("leads outside");
    cr_expect_null(sandbox_read(&sandbox, "lines").data);
    cr_assert_eq(bucketsim_option(sim, "allow", sandbox.folder), BUCKETSIM_OK);
    cr_expect_eq(bucketsim_run_text(sim, "case.scn", scenario), BUCKETSIM_OK);
    cr_expect_not_null(sandbox_read(&sandbox, "lines").data);

    cr_expect_eq(
        bucketsim_run_text(sim, "a/case.scn", "load mongodb://127.0.0.1:1/db?replicaSet=rs\n"),
        BUCKETSIM_BAD_INPUT);
    expect_report("may not reach this server");
    sandbox_close(&sandbox);
}
