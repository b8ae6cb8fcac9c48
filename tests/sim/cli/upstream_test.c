/* --upstream, which switches on every `live` fault. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

SANDBOX_SUITE(upstream);

static const char falsy_key[] = "put items 0\ncommit\n> checkpoint=0\nclient ana\nsync ana\n";

static void expect_output(const char *input, const char *command, int status, const char *wanted)
{
    struct outcome outcome = shell_run(&sandbox, input, command);
    cr_expect(outcome.status == status && strstr(outcome.out, wanted), "%s gave %d: %s%s", command,
              outcome.status, outcome.out, outcome.err);
}

Test(upstream, run_gives_the_rows_of_the_service_and_the_checks_object)
{
    expect_output(falsy_key, "bucketsim run --no-checks -", 1, "has checkpoint=1");
    expect_output(falsy_key, "bucketsim run --upstream --no-checks -", 0, "ok");
    expect_output(falsy_key, "bucketsim run --upstream -", 1, "bucketsim run --upstream -");
}

Test(upstream, shrink_keeps_the_flag_for_the_rerun)
{
    expect_output(falsy_key, "bucketsim shrink --upstream -", 1, "bucketsim run --upstream -");
}

Test(upstream, explore_counts_known_failures_and_goes_on)
{
    expect_output(NULL, "bucketsim explore --upstream --runs 100 --json", 0,
                  "\"falsy-key-dropped\":");
}

Test(upstream, explore_stops_at_a_fault_that_was_asked_for_by_name)
{
    expect_output(NULL, "bucketsim explore --upstream --fault falsy-key-dropped --runs 100", 1,
                  "catches falsy-key-dropped state");
}

Test(upstream, a_stalled_sync_breaks_progress_or_else_yields_a_row)
{
    expect_output(NULL, "bucketsim faults endless-read | bucketsim run --upstream -", 1,
                  "`progress` is broken");
    expect_output(NULL,
                  "bucketsim faults endless-read | bucketsim run --upstream --no-checks --json -",
                  1, "{\"error\":\"stalled\"");
}
