/* The program when memory runs out, and its own cap. AddressSanitizer cannot run under a cap. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/sanitizer.h"
#include "sim/host/process_memory.h"
#include "tests/support/program.h"

SANDBOX_SUITE(memory);

static uint64_t limit_of_groups(const char *memberships)
{
    sandbox_write(&sandbox, "cgroup", text_of(memberships));
    return cgroup_memory_limit(sandbox_path(&sandbox, "cgroup"), sandbox.folder);
}

Test(memory, the_lowest_limit_of_a_cgroup_and_its_ancestors_counts)
{
    shell_run(&sandbox, NULL,
              "mkdir -p a/b/c memory/job; echo 9000 >memory.max; echo 5000 >a/memory.max;"
              "echo max >a/b/memory.max; echo 7000 >a/b/c/memory.max;"
              "echo 3000 >memory/job/memory.limit_in_bytes");
    cr_expect_eq(limit_of_groups("0::/a/b/c\n"), 5000);
    cr_expect_eq(limit_of_groups("0::/\n"), 9000);
    cr_expect_eq(limit_of_groups("0::/outside/the/container\n"), 9000);
    cr_expect_eq(limit_of_groups("5:cpu:/a\n4:memory:/job\n0::/\n"), 3000);
    cr_expect_eq(limit_of_groups("5:cpu:/a\n"), UINT64_MAX);
}

#if !HAS_ADDRESS_SANITIZER
#define CAPPED "ulimit -d 60000; "

static rlim_t cap_after_starting_with(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    cr_assert_eq(setrlimit(RLIMIT_DATA, &limit), 0);
    memory_cap_at_half();
    getrlimit(RLIMIT_DATA, &limit);
    return limit.rlim_cur;
}

Test(memory, the_cap_is_half_of_the_machine_unless_the_user_has_set_one)
{
    rlim_t machine = (rlim_t)sysconf(_SC_PHYS_PAGES) * (rlim_t)sysconf(_SC_PAGESIZE);
    rlim_t group = cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    rlim_t available = group < machine ? group : machine;
    struct rlimit addresses;
    getrlimit(RLIMIT_AS, &addresses);
    if (addresses.rlim_cur > available) {
        cr_expect_eq(cap_after_starting_with(RLIM_INFINITY), available / 2);
        cr_expect_eq(cap_after_starting_with(available * 2), available / 2);
    }
    cr_expect_eq(cap_after_starting_with(available / 4 * 3), available / 4 * 3);
}

static void expect_exhaustion(struct outcome outcome, const char *place)
{
    cr_expect_eq(outcome.status, 3, "%d: %.300s", outcome.status, outcome.err);
    cr_expect(strstr(outcome.err, "out of memory") && strstr(outcome.err, place), "%.300s",
              outcome.err);
}

Test(memory, a_run_names_its_line_and_ends_its_json)
{
    const struct {
        const char *scenario;
        int line;
    } cases[] = {
        {"flush\nrepeat 400\nput notes $i text=\"n\"*300000\nend\n", 3},
        {"flush\ngenerate notes changes=400000 bytes=900 commit_every=50\n", 2},
        {"flush\nflush\nput notes a text=\"n\"*60000000\n", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome =
            shell_run(&sandbox, cases[i].scenario, CAPPED "bucketsim run --json --junit r.xml -");
        expect_exhaustion(outcome, text_format(&sandbox.arena, "-:%d:", cases[i].line).data);
        json_t *json = json_loads(outcome.out, 0, NULL),
               *failure = json_object_get(json, "failure");
        cr_assert(failure, "%.300s", outcome.out);
        cr_expect_eq(json_integer_value(json_object_get(failure, "line")), cases[i].line);
        cr_expect_str_eq(json_string_value(json_object_get(failure, "invariant")), "environment");
        cr_expect(strstr(sandbox_read(&sandbox, "r.xml").data, "out of memory"));
        json_decref(json);
    }
}

Test(memory, an_update_writes_nothing)
{
    const char *scenario = "put notes a\ncommit\n>\ngenerate notes changes=900 bytes=1M\n";
    sandbox_write(&sandbox, "case.scn", text_of(scenario));
    expect_exhaustion(shell_run(&sandbox, NULL, CAPPED "bucketsim run --update case.scn"),
                      "case.scn:4:");
    cr_expect_str_eq(sandbox_read(&sandbox, "case.scn").data, scenario);
}

Test(memory, shrink_and_sweep_do_not_take_it_for_a_finding)
{
    sandbox_write(&sandbox, "case.scn", TEXT("generate notes changes=900 bytes=1M\n"));
    expect_exhaustion(shell_run(&sandbox, NULL, CAPPED "bucketsim shrink case.scn"), "case.scn:1:");
    expect_exhaustion(shell_run(&sandbox, NULL, CAPPED "bucketsim sweep case.scn"), "case.scn:1:");
    cr_expect_str_eq(shell_run(&sandbox, NULL, "ls -A").out, "case.scn\n");
}

/* The text fits, and what the parser makes of it does not. */
Test(memory, a_parser_that_runs_out_does_not_blame_its_input)
{
    shell_run(&sandbox, NULL, "yes '[],' | head -n 2000000 | tr -d '\\n' >items");
    expect_exhaustion(shell_run(&sandbox, NULL,
                                "{ printf 'flush\\nput t a x=['; cat items; echo '1]'; } >a;" CAPPED
                                "bucketsim run a"),
                      "a:2:");
    shell_run(&sandbox, NULL,
              "{ echo; printf '{\"x\":['; cat items; echo '1]}'; } >a.json;"
              "{ printf '{\"_id\":['; cat items items; echo '1]}'; } >dump");
    const char *const cases[][2] = {{CAPPED "bucketsim verify --json a.json", "a.json:2:"},
                                    {CAPPED "bucketsim inspect --json dump", "dump:"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell_run(&sandbox, NULL, cases[i][0]);
        expect_exhaustion(outcome, cases[i][1]);
        json_t *json = json_loads(outcome.out, 0, NULL);
        cr_expect(json_is_false(json_object_get(json, "ok")), "%.300s", outcome.out);
        json_decref(json);
    }
}
#endif
