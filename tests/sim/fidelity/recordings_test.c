/* With the `live` faults on, the model gives the rows that the real service gave. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/data.h"
#include "tests/support/program.h"

SANDBOX_SUITE(recordings);

static struct outcome replay(const char *folder, const char *flag)
{
    char *path = realpath(folder, NULL);
    cr_assert(path, "%s is missing", folder);
    struct outcome outcome = program_run(&sandbox, NULL, "run", "--no-checks", flag, path);
    free(path);
    return outcome;
}

static void expect_rows(const char *folder)
{
    struct outcome outcome = replay(folder, "--upstream");
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

/* These also hold with no fault on, as part of scenarios/. */
Test(recordings, that_show_no_hole_replay) { expect_rows("scenarios/recorded"); }

Test(recordings, that_show_a_hole_replay) { expect_rows("tests/sim/fidelity/upstream"); }

/* These were recorded without the replication loop, which snapshots and merges when it meets a new
 * collection. So seed 279 is given its table `notices` from the start, as it is given the others.
 */
Test(recordings, of_the_storage_modules_alone_replay)
{
    const char *folder = data_path(&sandbox.arena, "recorded/scenarios");
    struct text line = text_format(
        &sandbox.arena,
        "cp -R '%s' . && chmod -R u+w scenarios && cd scenarios && f=a19cbd340/seed-279.scn &&"
        "awk '{ print } /^truncate checkpoints$/ && !n++ { print \"truncate notices\" }' $f >new &&"
        "mv new $f && bucketsim run --upstream --no-checks .",
        folder);
    struct outcome outcome = shell_run(&sandbox, NULL, line.data);
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

Test(recordings, that_show_a_hole_all_need_the_faults)
{
    struct outcome outcome = replay("tests/sim/fidelity/upstream", "--");
    cr_expect(strstr(outcome.out, " scenarios: 0 ok"), "%s", outcome.out);
}
