#include <criterion/criterion.h>

#include "sim/tools/sweep/sweep.h"
#include "tests/support/data.h"
#include "tests/support/program.h"

/* An op of 200 bytes with a 9-character id weighs 133 + 14 + 36 + 5 + 9 + 200 + 78 + 13 = 488. */
#define UNIFORM "generate items changes=1000 bytes=200 commit_every=500\n"

SANDBOX_SUITE(sweep);

static json_t *result;

static void take_json(struct outcome outcome) { result = outcome_json(&sandbox, outcome); }

static const json_t *cell(const char *list, size_t index, const char *name)
{
    return json_object_get(json_array_get(json_object_get(result, list), index), name);
}

static json_int_t number(const char *list, size_t index, const char *name)
{
    cr_assert(json_is_integer(cell(list, index, name)), "%s[%zu].%s", list, index, name);
    return json_integer_value(cell(list, index, name));
}

static void expect_in(const char *text, const char *part)
{
    cr_expect(text && strstr(text, part), "no '%s' in: %.2000s", part, text ? text : "nothing");
}

static const char *recommendation(void)
{
    return json_string_value(json_object_get(result, "recommendation"));
}

static void need_gnuplot(void)
{
    if (shell_run(&sandbox, NULL, "command -v gnuplot").status != 0) skip_for_lack_of("gnuplot");
}

Test(sweep, document_counts_are_those_worked_out_by_hand)
{
    take_json(program_run(&sandbox, "set chunk_bytes=1\n" UNIFORM, "sweep", "-", "--json"));
    /* Twice 500 ops, at 33, 67, 134, 268 and then more than 500 to a document. */
    const json_int_t documents[] = {32, 16, 8, 4, 2, 2, 2, 2, 2, 2};
    cr_assert_eq(json_array_size(json_object_get(result, "rows")), COUNT_OF(documents));
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        cr_expect_eq(number("rows", i, "chunk_bytes"), 16384 << i);
        cr_expect_eq(number("rows", i, "chunks"), documents[i]);
    }
    cr_expect_eq(number("baseline", 0, "chunks"), 1000);
    cr_expect_null(json_object_get(result, "timings"));
    expect_in(sandbox_read(&sandbox, "sweep-report/costs.csv").data,
              "\nstandard input,16384,false,32,");
}

Test(sweep, the_baseline_holds_for_ops_that_weigh_nothing)
{
    take_json(
        program_run(&sandbox, "put items a\nput items b\ndelete items a\ndelete items b\ncommit",
                    "sweep", "-", "--json", "--profile", "rechunk", "--vary", "chunk_bytes=20,10"));
    cr_expect_eq(number("rows", 0, "chunks"), 1);
    cr_expect_eq(number("rows", 1, "chunks"), 2);
    cr_expect_eq(number("baseline", 0, "chunks"), 4);
}

Test(sweep, it_says_when_the_threshold_makes_no_difference)
{
    take_json(program_run(&sandbox, "put items a\ncommit\n", "sweep", "-", "--json"));
    expect_in(recommendation(), "The threshold makes no difference for this workload");
    expect_in(recommendation(), "Rule: ");
}

Test(sweep, two_knobs_give_every_pair_and_a_heat_map)
{
    take_json(program_run(&sandbox, UNIFORM "read\n", "sweep", "-", "--json", "--vary",
                          "chunk_bytes=64k,16k", "--vary", "read_limit=1,1000,4"));
    cr_assert_eq(json_array_size(json_object_get(result, "rows")), 6);
    for (size_t i = 0; i < 6; i++) {
        cr_expect_eq(number("rows", i, "chunk_bytes"), i < 3 ? 65536 : 16384);
        cr_expect_eq(number("rows", i, "read_limit"), ((int[]){1, 1000, 4})[i % 3]);
        cr_expect_eq(number("rows", i, "chunks"), i < 3 ? 8 : 32);
    }
    cr_expect_gt(number("rows", 3, "reads"), number("rows", 5, "reads"));
    cr_expect_eq(number("baseline", 0, "chunks"), 1000);
    expect_in(sandbox_read(&sandbox, "sweep-report/costs.csv").data,
              "workload,chunk_bytes,read_limit,baseline,");
    need_gnuplot();
    expect_in(sandbox_read(&sandbox, "sweep-report/summary.svg").data, ">1.00<");
}

Test(sweep, one_instance_is_varied_alone_whatever_the_file_sets)
{
    take_json(program_run(&sandbox,
                          "instance a\ninstance b.2 flush_ms=1\nset flush_ms=30\n"
                          "put items x\nsettle\n",
                          "sweep", "-", "--json", "--vary", "b.2.flush_ms=30,530"));
    cr_expect_eq(number("rows", 3, "b.2.flush_ms"), 530);
    cr_expect_eq(number("rows", 2, "max_lag_ms"), number("rows", 0, "max_lag_ms"));
    cr_expect_eq(number("rows", 3, "max_lag_ms"), number("rows", 1, "max_lag_ms") + 500);
}

Test(sweep, the_charge_for_a_document_can_be_given)
{
    take_json(program_run(&sandbox, UNIFORM, "sweep", "-", "--json", "--vary", "chunk_bytes=1k,1M",
                          "--document-cost", "0"));
    json_int_t work = number("rows", 0, "work_bytes");
    take_json(program_run(&sandbox, UNIFORM, "sweep", "-", "--json", "--vary", "chunk_bytes=1k,1M",
                          "--document-cost", "1M"));
    cr_expect_eq(number("rows", 0, "work_bytes") - work, (json_int_t)500 << 20); /* Two ops each. */
    json_t *choice = json_pack("{s:{s:i}, s:[{s:i}], s:b, s:n}", "best", "chunk_bytes", 1 << 20,
                               "range", "chunk_bytes", 1 << 20, "at_edge", 1, "noise");
    cr_expect(json_equal(json_object_get(result, "choice"), choice));
    json_decref(choice);
}

Test(sweep, it_says_what_the_baseline_is)
{
    struct outcome outcome = program_run(&sandbox, "chunk global.1.1[]\n1 PUT id=a\nend\n", "sweep",
                                         "-", "--vary", "read_limit=1,2");
    expect_in(outcome.out, "one op per document, at read_limit=1.");
    expect_in(outcome.out, "not chunked again");
}

Test(sweep, a_folder_does_not_hide_a_stock_workload)
{
    struct outcome outcome =
        shell_run(&sandbox, NULL, "mkdir lag; bucketsim sweep lag --vary write_rate=1 --out lag");
    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
}

Test(sweep, a_spread_has_the_median_and_both_ends)
{
    struct spread odd = spread_of((double[]){9, 1, 2}, 3),
                  even = spread_of((double[]){4, 1, 2, 9}, 4);
    cr_expect(odd.median == 2 && odd.least == 1 && odd.most == 9);
    cr_expect(even.median == 3);
    cr_expect_float_eq(spread_of((double[]){9, 11, 10}, 3).deviation, 0.1, 1e-9);
}

Test(sweep, every_stock_workload_is_sound_and_found_from_any_folder)
{
    const char *names[] = {"bulk-load",  "trickle", "hot-rows", "small-buckets",
                           "large-rows", "lag",     "w1",       "w2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct scenario scenario;
        struct error error = {0};
        cr_assert_eq(stock_workload(names[i], &sandbox.arena, &scenario, &error), STATUS_OK);
        cr_expect_eq(scenario_check(&scenario, &(struct run_options){0}, &error), STATUS_OK, "%s",
                     error.message);
    }
    take_json(program_run(&sandbox, NULL, "sweep", "--json", "--vary", "chunk_bytes=1M"));
    cr_expect_eq(json_array_size(json_object_get(result, "rows")), 5);
    cr_expect_eq(number("baseline", 0, "chunks"), 16000);
}

Test(sweep, plots_have_labelled_axes_and_mark_the_default)
{
    need_gnuplot();
    sandbox_write(&sandbox, "uniform.scn", TEXT(UNIFORM "compact\n"));
    const char *variations[] = {"chunk_bytes=1M", "chunk_bytes=16k,64k", "retention=0,1s",
                                "event_equality=later,draft"};
    for (size_t i = COUNT_OF(variations); i-- > 0;) {
        struct outcome outcome = program_run(&sandbox, NULL, "sweep", "uniform.scn", "--out", "a/b",
                                             "--vary", variations[i]);
        cr_expect_str_eq(outcome.err, "Wrote a/b/report.html\n", "%s", outcome.err);
        expect_in(outcome.out, "baseline");
    }
    const char *svg = sandbox_read(&sandbox, "a/b/costs-uniform.svg").data;
    expect_in(svg, "chunk_bytes (bytes, log scale)");
    expect_in(svg, "bytes (MiB)");
    expect_in(svg, "1 MB");
    expect_in(svg, "one op per document");
    expect_in(sandbox_read(&sandbox, "a/b/report.html").data, "<svg");
}

Test(sweep, without_gnuplot_the_rest_still_comes)
{
    program_run(&sandbox, UNIFORM, "sweep", "-", "--vary", "chunk_bytes=1k", "--out", ".");
    cr_assert_not_null(sandbox_read(&sandbox, "summary.svg").data);
    struct outcome outcome = shell_run(&sandbox, UNIFORM,
                                       "program=$(command -v bucketsim); "
                                       "PATH=/nowhere \"$program\" sweep - --out .");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    expect_in(outcome.out, "documents");
    expect_in(outcome.err, "gnuplot is not installed");
    expect_in(sandbox_read(&sandbox, "costs.csv").data, "chunks");
    expect_in(sandbox_read(&sandbox, "report.html").data, "gnuplot is not installed");
    cr_expect_null(sandbox_read(&sandbox, "summary.svg").data);
}

Test(sweep, hostile_names_stay_text)
{
    need_gnuplot();
    const char *name = "=<b>`touch hit`',\"\x1b.scn";
    sandbox_write(&sandbox, name,
                  TEXT("instance \"<script>'\\n`touch hit`\"\nput items a\nsettle\n"));
    struct outcome outcome = program_run(&sandbox, NULL, "sweep", name, "--vary", "flush_ms=1,2",
                                         "--out", "o'`touch hit`");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_expect_null(strstr(outcome.err, "gnuplot"), "%s", outcome.err);
    cr_expect_null(sandbox_read(&sandbox, "hit").data);
    cr_expect_null(strchr(outcome.out, '\x1b'));
    const char *html = sandbox_read(&sandbox, "o'`touch hit`/report.html").data;
    cr_expect(!strstr(html, "<script") && !strstr(html, "<b>"));
    expect_in(html, "&lt;script&gt;");
    expect_in(sandbox_read(&sandbox, "o'`touch hit`/costs.csv").data, "\n\"'=<b>`touch hit`',\"\"");
}

Test(sweep, an_instance_name_in_a_varied_knob_stays_text)
{
    need_gnuplot();
    take_json(program_run(&sandbox, "instance \"<b>\\\",'\"\nput items a\nsettle\n", "sweep", "-",
                          "--json", "--vary", "<b>\",'.flush_ms=1,2", "--vary", "read_ms=1,2"));
    cr_expect_eq(number("rows", 3, "<b>\",'.flush_ms"), 2);
    expect_in(sandbox_read(&sandbox, "sweep-report/costs.csv").data,
              "workload,\"<b>\"\",'.flush_ms\",read_ms,");
    const char *html = sandbox_read(&sandbox, "sweep-report/report.html").data;
    cr_expect(strstr(html, "<svg") && !strstr(html, "<b>"));
}

Test(sweep, a_dump_gives_its_shape_and_none_of_its_data)
{
    const char *versions[] = {"v3", "v1"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        const char *dump = data_path(&sandbox.arena, "dumps/%s/dump", versions[i]);
        take_json(program_run(&sandbox, NULL, "sweep", "--from", dump, "--json", "--vary",
                              "chunk_bytes=4k,1M"));
        expect_in(json_string_value(cell("workloads", 0, "note")), "in 6 buckets");
        cr_expect_gt(number("rows", 0, "chunks"), number("rows", 1, "chunks"));
        const char *workload = sandbox_read(&sandbox, "sweep-report/workload.scn").data;
        cr_expect(workload && !strstr(workload, "by_team") && !strstr(workload, "ana"));
    }
    json_int_t written = number("rows", 1, "written_bytes");
    take_json(program_run(&sandbox, NULL, "sweep", "sweep-report/workload.scn", "--json", "--vary",
                          "chunk_bytes=1M"));
    cr_expect_eq(number("rows", 0, "written_bytes"), written);
}

Test(sweep, a_workload_that_is_refused_fails_and_gets_no_report)
{
    struct outcome outcome =
        program_run(&sandbox, "config bad <<YAML\nstreams: 5\nYAML\ndeploy bad\n", "sweep", "-");
    cr_expect_eq(outcome.status, 1);
    expect_in(outcome.err, "chunk_bytes=16k");
    expect_in(outcome.err, "invalid-config");
    cr_expect_eq(shell_run(&sandbox, NULL, "test ! -e sweep-report").status, 0);
}

Test(sweep, bad_usage_is_refused_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"--vary chunk_byte=1k", "chunk_bytes"},
        {"--vary read_limit", "a knob and its values"},
        {"--vary chunk_bytes=", "chunk_bytes"},
        {"--vary chunk_bytes=1k,,2k", "chunk_bytes"},
        {"--vary chunk_bytes=0", "chunk_bytes"},
        {"--vary chunk_bytes=1k,1024", "twice"},
        {"--vary read_limit=$(seq -s, 65)", "at most 64"},
        {"--vary chunk_bytes --vary chunk_bytes=1k", "chunk_bytes twice"},
        {"--vary chunk_bytes --vary read_limit=1 --vary read_bytes=1", "at most twice"},
        {"lag --vary slow.write_rate=1", "the same for all instances"},
        {"lag --vary slow.flsh_ms=1", "flush_ms"},
        {"lag --vary slo.flush_ms=1", "'slo': lag declares only fast, slow"},
        {"trickle --vary .flush_ms=1", "trickle declares none"},
        {"--document-cost 1kb", "a size from 0 to 1G"},
        {"--document-cost 2G", "a size from 0 to 1G"},
        {"--service .", "give --backend mongodb"},
        {"lag --service . --find-limit write_rate --max-lag 1s", "takes no --service"},
        {"--repeats 3", "only MongoDB is timed"},
        {"--backend sqlite:x.db", "no sqlite:FILE"},
        {"--backend postgres", "unknown backend"},
        {"trickle --from dump", "not both"},
        {"--from nowhere", "nowhere"},
        {"trickel", "trickle"},
        {"missing.scn", "missing.scn"},
        {"bad.scn", "bad.scn:1:"},
        {"--out bad.scn", "bad.scn"},
    };
    sandbox_write(&sandbox, "bad.scn", TEXT("generat items\n"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell_run(
            &sandbox, NULL, text_format(&sandbox.arena, "bucketsim sweep %s", cases[i][0]).data);
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i][1]), "%s gave %d: %s",
                  cases[i][0], outcome.status, outcome.err);
    }
}
