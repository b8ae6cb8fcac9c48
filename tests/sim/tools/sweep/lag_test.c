/* Lag verdicts and limits. Utilization is worked out by hand from the costs. */
#include <criterion/criterion.h>

#include "core/base/buffer.h"
#include "tests/support/data.h"
#include "tests/support/program.h"

#define LOAD(during) "generate items during=" during " rows=20 bytes=50\nsettle\n"

enum verdict { GROWS, SETTLES, UNCLEAR };

SANDBOX_SUITE(lag);

static json_t *result;

static struct outcome try_sweep(const char *scenario, const char *flags)
{
    return shell_run(
        &sandbox, scenario,
        text_format(&sandbox.arena, "bucketsim sweep - --json --no-checks %s", flags).data);
}

static void sweep(const char *scenario, const char *flags)
{
    result = outcome_json(&sandbox, try_sweep(scenario, flags));
}

static const json_t *cell(size_t row, const char *name)
{
    const json_t *found =
        json_object_get(json_array_get(json_object_get(result, "rows"), row), name);
    cr_assert(found, "rows[%zu].%s", row, name);
    return found;
}

static double number(size_t row, const char *name) { return json_number_value(cell(row, name)); }

static enum verdict verdict(size_t row)
{
    const json_t *settles = cell(row, "lag_settles");
    return json_is_null(settles) ? UNCLEAR : json_is_true(settles) ? SETTLES : GROWS;
}

static void expect_advice(const char *part)
{
    const char *advice = json_string_value(json_object_get(result, "recommendation"));
    cr_expect(strstr(advice, part), "no '%s' in: %s", part, advice);
}

static const json_t *limit(void)
{
    return json_object_get(json_object_get(result, "limit"), "value");
}

/* Each write brings the slow instance a flush of its own, of 320 ms. */
Test(lag, foreign_markers_overload_a_shared_instance)
{
    sweep("instance fast policy=shared\ninstance slow policy=shared extra_flush_ms=300\n"
          "generate items changes=60\nsettle\n",
          "--vary write_rate=1,2,5,10");
    expect_advice("Replication keeps up at write_rate=1 to 2.");
    expect_advice("The lag of slow settles at write_rate=1 to 2, and keeps growing at "
                  "write_rate=5 to 10.");
    cr_expect_float_eq(number(7, "utilization"), 10 * 0.327, 0.05);
}

/* A row costs 10 ms to read and 980 / 200 ms to flush, so 67 a second is the most. */
Test(lag, slow_growth_is_seen_in_a_short_run)
{
    sweep("instance a read_ms=10 flush_ms=980 flush_max_rows=200\n" LOAD("30s"),
          "--vary write_rate=40,66,68");
    cr_expect_eq(verdict(0), SETTLES);
    cr_expect_eq(verdict(1), UNCLEAR);
    cr_expect_eq(verdict(2), GROWS);
    cr_expect_float_eq(number(2, "utilization"), 68 * 0.0149, 0.001);
    expect_advice("too short to tell");
}

Test(lag, slow_warming_up_is_not_growth)
{
    sweep("instance a read_ms=10\n" LOAD("10s"), "--vary write_rate=98");
    cr_expect_eq(verdict(0), UNCLEAR);
    sweep("instance a read_ms=10\n" LOAD("2m"), "--vary write_rate=98");
    cr_expect_eq(verdict(0), SETTLES);
}

Test(lag, costs_by_size_count)
{
    sweep("set write_rate=16\ninstance a flush_ms=0\ngenerate items during=10s rows=5 bytes=16k\n"
          "settle\n",
          "--vary flush_mib_ms=2s,6s --vary flush_row_ms=0.5");
    cr_expect_float_eq(number(0, "utilization"), 16 * 0.0015 + 0.25 * 2, 0.005);
    cr_expect_eq(number(0, "flush_row_ms"), 0.5);
    cr_expect_eq(json_integer_value(cell(0, "flush_mib_ms")), 2000);
    cr_expect_eq(verdict(0), SETTLES);
    cr_expect_eq(verdict(1), GROWS);
}

Test(lag, rows_that_no_config_syncs_are_not_flushed)
{
    sweep("config c <<Y\nbucket_definitions:\n  b:\n    data: [SELECT * FROM others]\nY\ndeploy c\n"
          "instance a flush_row_ms=1s\n" LOAD("5s"),
          "--vary write_rate=50");
    cr_expect_eq(verdict(0), SETTLES);
}

Test(lag, write_checkpoints_overload_policy_own_only)
{
    sweep("instance own policy=own\ninstance current\nclient k\nrepeat 100\nadvance 100ms\n"
          "put items a v=$i\nwrite-checkpoint k\nend\nsettle\n",
          "--vary flush_ms=200");
    cr_expect_eq(verdict(0), GROWS);
    cr_expect_eq(verdict(1), SETTLES);
}

Test(lag, a_load_without_one_rate_gets_no_verdict)
{
    static const char *const loads[] = {
        "settle\n", "generate items changes=500\nsettle\n",
        "set write_rate=10\ngenerate items during=9s\nset write_rate=300\n" LOAD("2s"),
        "set write_rate=50\nrepeat 10\ngenerate items during=2s\ncrash\nend\nsettle\n"};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        sweep(text_format(&sandbox.arena, "instance a\n%s", loads[i]).data, "--vary read_ms=10");
        cr_expect_eq(verdict(0), UNCLEAR, "%s", loads[i]);
    }
}

Test(lag, a_knob_set_after_the_load_does_not_count)
{
    sweep("instance a read_ms=30\ngenerate items during=5s\nset read_ms=1\nsettle\n",
          "--vary write_rate=50");
    cr_expect_eq(verdict(0), GROWS);
}

Test(lag, a_limit_holds_and_a_tenth_more_breaks_it)
{
    const char *scenario = "instance a read_ms=10\ninstance b read_ms=5 flush_ms=400\n" LOAD("10s");
    sweep(scenario, "--find-limit write_rate --max-lag 3s");
    int rate = (int)json_integer_value(limit());
    sweep(scenario,
          text_format(&sandbox.arena, "--vary write_rate=%d,%d", rate, rate * 11 / 10).data);
    cr_expect(number(0, "max_lag_ms") <= 3000 && number(1, "max_lag_ms") <= 3000);
    cr_expect(number(2, "max_lag_ms") > 3000 || number(3, "max_lag_ms") > 3000);
}

/* The lag settles at the limit, but has not got there in 10 s. */
Test(lag, a_limit_that_a_longer_run_would_lower_says_so)
{
    sweep("instance a read_ms=10 flush_ms=300\n" LOAD("10s"),
          "--find-limit write_rate --max-lag 4300ms");
    cr_expect_eq(verdict(1), SETTLES);
    expect_advice("may hold only for a run of this length");
    sweep(
        "instance a read_ms=10 flush_ms=300\n" LOAD("40s"),
        text_format(&sandbox.arena, "--vary write_rate=%d", (int)json_integer_value(limit())).data);
    cr_expect_gt(number(0, "max_lag_ms"), 4300);

    sweep("instance a read_ms=10\n" LOAD("10s"), "--find-limit write_rate --max-lag 200ms");
    cr_expect_null(
        strstr(json_string_value(json_object_get(result, "recommendation")), "only for"));
}

Test(lag, the_varied_knobs_decide_the_question)
{
    sweep("instance a\n" LOAD("1s"),
          "--set write_rate=20 --vary chunk_bytes=1,1M --vary read_limit=1,9");
    cr_expect_not_null(json_object_get(result, "choice"));
    sweep("instance a\n" LOAD("1s"), "--vary chunk_bytes=1,1M --vary write_rate=20");
    cr_expect_null(json_object_get(result, "choice"));
    sweep("put items x\ncommit\n", "--vary flush_ms=1,1s");
    expect_advice("sweep a workload that declares an `instance`");
    cr_expect_null(strstr(json_string_value(json_object_get(result, "recommendation")), "Best is"));
}

/* One row waits for 2 reads, a marker and a commit, which take 17 ms, and for its flush. */
#define ONE_ROW "instance a\nadvance 1s\nput items x\nsettle\n"

Test(lag, a_limit_may_be_a_cost_or_missing)
{
    sweep(ONE_ROW, "--find-limit a.flush_ms --max-lag 1017ms");
    cr_expect(json_number_value(limit()) >= 950 && json_number_value(limit()) < 1001);
    sweep(ONE_ROW, "--find-limit flush_ms --max-lag 16ms");
    cr_expect(json_is_null(limit()));
    sweep(ONE_ROW, "--find-limit flush_max_rows --max-lag 1s");
    expect_advice("the most that can be tried");
}

Test(lag, a_search_that_makes_no_sense_is_refused)
{
    static const char *const cases[][3] = {
        {ONE_ROW, "--find-limit flush_ms", "go together"},
        {ONE_ROW, "--max-lag 1s", "go together"},
        {ONE_ROW, "--find-limit flush_ms --max-lag soon", "takes a duration"},
        {ONE_ROW, "--find-limit flush_ms --max-lag 1s --vary read_ms=1", "no --vary"},
        {ONE_ROW, "--find-limit source --max-lag 1s", "is a choice"},
        {ONE_ROW, "--find-limit b.flush_ms --max-lag 1s", "declares only a"},
        {"put items x\ncommit\n", "--find-limit flush_ms --max-lag 1s", "declares no instance"},
        {"instance a\nput items x\n", "--find-limit flush_ms --max-lag 1s", "`settle`"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = try_sweep(cases[i][0], cases[i][1]);
        cr_expect_eq(outcome.status, 2, "%s", cases[i][1]);
        cr_expect(strstr(outcome.err, cases[i][2]) || strstr(outcome.out, cases[i][2]), "%s",
                  outcome.err);
    }
}

Test(lag, the_page_has_the_answer_and_then_lag_over_time)
{
    if (shell_run(&sandbox, NULL, "command -v gnuplot").status != 0) skip_for_lack_of("gnuplot");
    sweep("instance a\n" LOAD("2s"), "--vary write_rate=5,50");
    const char *page = sandbox_read(&sandbox, "sweep-report/report.html").data;
    const char *answer = strstr(page, "Replication keeps up"),
               *plot = strstr(page, "Lag over time");
    cr_expect(answer && plot && answer < plot && plot < strstr(page, "<table"));
    cr_expect_null(strstr(page, "rewritten"));

    sweep("instance a\nadvance 1s\n", "--vary write_rate=5,50");
    cr_expect_null(strstr(sandbox_read(&sandbox, "sweep-report/report.html").data, "<svg"));
}
