/* --service from end to end. The service is the model in a child process, with the flaws that the
 * value of --service lists: see tests/tools/served_model.c. */
#include <criterion/criterion.h>
#include <jansson.h>

#include "tests/backends/mongodb/bare_driver.h"
#include "tests/support/program.h"

static struct sandbox sandbox;

static void set_up(void)
{
    sandbox_open(&sandbox);
    if (!getenv("BUCKETSIM_MONGODB_URI")) skip_for_lack_of("BUCKETSIM_MONGODB_URI");
}

static void tear_down(void) { sandbox_close(&sandbox); }

TestSuite(served_model, .init = set_up, .fini = tear_down);

/* The shell line has the function `on FLAWS SUBCOMMAND ARGUMENT...`. */
static struct outcome shell(const char *input, const char *line)
{
    return shell_run(
        &sandbox, input,
        text_format(
            &sandbox.arena,
            "export BUCKETSIM_ADAPTER=\"$(dirname \"$(readlink -f \"$(command -v "
            "bucketsim)\")\")/served-model\"\n"
            "on() { flaws=$1; shift\n"
            "  bucketsim \"$@\" --service \"$flaws\" --backend \"$BUCKETSIM_MONGODB_URI\"; }\n"
            "%s",
            line)
            .data);
}

#define expect_words(text, words) cr_expect(strstr(text, words), "no %s in %s", words, text)

/* The row with key 0 is what falsy-key-dropped loses. */
static const char *const falsy_key = "put items a\nput items 0\nput notes b\ncommit\n"
                                     "client ana\nsync ana\n";

/* A service does not say where in a config it found a mistake. */
Test(served_model, generated_scenarios_give_the_same_json_through_the_protocol)
{
    struct outcome run = shell(
        NULL, "on none explore --print --runs 40 | csplit -sz -b %02d.scn - '/^# Seed/' '{*}' &&"
              "on none run --json . >served && bucketsim run --json . |"
              "sed 's/config bad, line [0-9]*, column [0-9]*: //g' | cmp - served &&"
              "grep -c '\"ok\":true' served");
    cr_expect_str_eq(run.out, "40\n", "%s%s", run.out, run.err);
}

Test(served_model, a_failure_is_known_only_if_a_live_fault_explains_it)
{
    expect_words(shell(falsy_key, "on upstream run --json -").out,
                 "\"known\":\"falsy-key-dropped\"");
    struct outcome run = shell(NULL, "bucketsim faults skipped-checkpoint-diff |"
                                     "on upstream,skipped-checkpoint-diff run --json -");
    expect_words(run.out, "\"invariant\":\"state\"");
    expect_words(run.out, "\"known\":null");
}

Test(served_model, a_fault_that_upstream_has_fixed_is_known_only_on_a_checkout_without_the_fix)
{
    shell(NULL, "bucketsim faults lookup-fence-missing >fence.scn");
    expect_words(shell(NULL, "on upstream,old run --json fence.scn").out,
                 "\"known\":\"lookup-fence-missing\"");
    expect_words(shell(NULL, "on upstream,lookup-fence-missing run --json fence.scn").out,
                 "\"known\":null");
    struct outcome run =
        shell(NULL, "grep -v '^>' fence.scn | on upstream,old run --no-checks --compare model -");
    cr_expect_eq(run.status, 0, "%s%s", run.out, run.err);
}

/* The stand-in says that each step took 1 ms, and 3 ms of processor time. */
Test(served_model, a_sweep_takes_its_times_from_the_service)
{
    struct outcome run = shell(falsy_key, "on none sweep - --json --vary chunk_bytes=1,1M");
    cr_assert_eq(run.status, 0, "%s", run.err);
    expect_words(run.out, "the real service and MongoDB the least processor time");
    json_t *result = json_loads(run.out, 0, NULL);
    const json_t *row = json_array_get(json_object_get(result, "timings"), 0);
    double total = json_number_value(json_object_get(row, "total_seconds"));
    cr_expect_geq(total, 0.002);
    cr_expect_float_eq(json_number_value(json_object_get(row, "processor_seconds")), 3 * total,
                       1e-9);
    json_decref(result);

    run = shell(NULL, "on none sweep lag");
    cr_expect_eq(run.status, 2);
    expect_words(run.err, "lacks virtual-time");
}

Test(served_model, compare_fails_where_a_client_has_other_rows)
{
    cr_expect_eq(shell(falsy_key, "on none run -").status, 0);
    cr_expect_eq(shell(falsy_key, "on upstream run --no-checks --compare model -").status, 0);
    struct outcome run = shell(falsy_key, "on none run --compare model -");
    cr_expect_eq(run.status, 1, "%s", run.err);
    expect_words(run.out, "-:6:1: compare failed: the service gives client ana row 0 of items");
    expect_words(run.out, " --compare model");
}

Test(served_model, compare_fails_where_only_one_side_refuses_a_client)
{
    struct outcome run = shell("config c <<YAML\nbucket_definitions:\n"
                               "  a: {data: [SELECT * FROM items]}\n"
                               "  b: {data: [SELECT * FROM notes]}\nYAML\n"
                               "deploy c\nclient ana\nsync ana\n> error=too-many-buckets\n",
                               "on upstream,max_buckets=1 run --no-checks --compare model -");
    expect_words(run.out, "the service gives error=too-many-buckets, but the model gives "
                          "write_checkpoint=null redownloads=0");
}

Test(served_model, compare_tells_of_another_layout_and_passes)
{
    const char *scenario = "repeat 3\n  put items a\nend\ncommit\nclient ana\nsync ana\nbuckets\n";
    struct outcome run =
        shell(scenario, "on upstream,chunk_bytes=1 run --no-checks --compare model --json -");
    cr_expect_eq(run.status, 0, "%s%s", run.out, run.err);
    expect_words(run.out, "\"layout_difference\":{\"line\":7,");
    expect_words(shell(scenario, "on upstream run --compare model --json -").out,
                 "\"layout_difference\":null");
    expect_words(shell(scenario, "on upstream,chunk_bytes=1 run --no-checks --compare model -").out,
                 "layout differ from line 7 on");
}

Test(served_model, shrink_takes_a_known_failure_to_the_model_and_confirms_the_result)
{
    struct outcome run = shell(falsy_key, "on upstream shrink - --json --out short.scn");
    cr_expect_eq(run.status, 1, "%s", run.err);
    expect_words(run.out, "\"commands\":2,\"message\"");
    expect_words(run.out, "\"known\":\"falsy-key-dropped\"");
    const char *file = sandbox_read(&sandbox, "short.scn").data;
    expect_words(file, "confirmed on the real service");
    expect_words(file, "catches falsy-key-dropped state");
    cr_expect_eq(shell(NULL, "bucketsim run short.scn").status, 0);
    cr_expect_eq(shell(NULL, "on upstream run short.scn").status, 1);
}

/* The last two commands alone break the same invariant, by a known fault. */
Test(served_model, shrink_does_not_turn_a_new_failure_into_a_known_one)
{
    struct outcome run =
        shell(NULL, "{ bucketsim faults skipped-checkpoint-diff; printf 'put items 0\\nsettle\\n'; "
                    "} >long.scn\n"
                    "on upstream,skipped-checkpoint-diff shrink long.scn --json --out short.scn");
    cr_expect_eq(run.status, 1, "%s", run.err);
    expect_words(run.out, "\"known\":null");
    cr_expect_eq(shell(NULL, "on none run short.scn").status, 0);
    run = shell(NULL, "on upstream,skipped-checkpoint-diff run --json short.scn");
    expect_words(run.out, "\"invariant\":\"state\"");
    expect_words(run.out, "\"known\":null");
    /* Without the new fault, the file may get further, and meet a known one of another kind. */
    run = shell(NULL, "on upstream run --json short.scn");
    cr_expect(run.status <= 1 && !strstr(run.out, "\"invariant\":\"state\""), "%s", run.out);
}

Test(served_model, shrink_keeps_a_difference_from_the_model)
{
    struct outcome run = shell(falsy_key, "on none shrink - --compare model");
    cr_expect_eq(run.status, 1, "%s", run.err);
    expect_words(run.out, "Fails as `compare`");
    expect_words(run.err, "Shrunk from 6 commands to 4");
}

static json_t *explore(const char *line, int status)
{
    struct outcome run = shell(NULL, line);
    cr_assert_eq(run.status, status, "%s%s", run.out, run.err);
    json_t *result = json_loads(run.out, 0, NULL);
    cr_assert_not_null(result, "%s", run.out);
    return result;
}

static const char *string_in(const json_t *object, const char *name)
{
    const char *string = json_string_value(json_object_get(object, name));
    return string ? string : "(none)";
}

Test(served_model, explore_confirms_the_live_faults_that_the_service_has_and_no_others)
{
    json_t *result =
        explore("mkdir to && on falsy-key-dropped explore --runs 2 --json --out to/f.scn", 1);
    const json_t *confirmed = json_object_get(result, "confirmed");
    cr_assert_eq(json_array_size(confirmed), 1);
    cr_expect_str_eq(string_in(json_array_get(confirmed, 0), "known"), "falsy-key-dropped");
    cr_expect(json_equal(json_array_get(confirmed, 0), json_object_get(result, "failure")));
    cr_expect_gt(json_array_size(json_object_get(result, "unconfirmed")), 0);
    cr_expect_str_eq(shell(NULL, "ls to").out, "f.scn\n");
    expect_words(sandbox_read(&sandbox, "to/f.scn").data, " to/f.scn\ncatches falsy-key-dropped");
    json_decref(result);
}

Test(served_model, explore_confirms_a_live_fault_with_the_configs_that_it_is_given)
{
    sandbox_write(&sandbox, "mine.yaml",
                  TEXT("bucket_definitions: {all: {data: [SELECT * FROM invoices]}}\n"));
    json_t *result =
        explore("on upstream explore --config mine.yaml --runs 1 --json --out f.scn", 1);
    cr_expect_gt(json_array_size(json_object_get(result, "confirmed")), 0);
    expect_words(sandbox_read(&sandbox, "f.scn").data, "invoices");
    json_decref(result);
}

Test(served_model, explore_under_upstream_fails_by_no_known_fault_and_replaces_no_file)
{
    sandbox_write(&sandbox, "falsy-key-dropped.scn", TEXT("# Mine.\n"));
    json_t *result = explore("on upstream explore --upstream --compare model --runs 2 --json", 0);
    cr_expect(json_is_null(json_object_get(result, "failure")));
    cr_expect_eq(json_integer_value(json_object_get(result, "runs")), 2);
    cr_expect_eq(json_array_size(json_object_get(result, "unconfirmed")), 0);
    cr_expect_str_eq(sandbox_read(&sandbox, "falsy-key-dropped.scn").data, "# Mine.\n");
    expect_words(sandbox_read(&sandbox, "falsy-key-dropped-2.scn").data, "dropped-2.scn\n");
    json_decref(result);
}

Test(served_model, explore_goes_past_known_failures_to_a_new_one)
{
    json_t *result = explore("on upstream explore --no-shrink --runs 40 --json", 0);
    cr_expect_gt(json_integer_value(json_object_get(result, "known_failures")), 0);
    json_decref(result);

    result = explore("on upstream,compact-drops-superseded explore --runs 3 --json --out f.scn", 1);
    const json_t *failure = json_object_get(result, "failure");
    cr_expect_str_eq(string_in(failure, "invariant"), "keep");
    cr_expect(json_is_null(json_object_get(failure, "known")));
    cr_expect_leq(json_integer_value(json_object_get(failure, "commands")), 8);
    cr_expect_eq(shell(NULL, "bucketsim run --fault compact-drops-superseded f.scn").status, 1);
    json_decref(result);
}
