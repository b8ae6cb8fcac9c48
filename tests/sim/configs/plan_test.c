/* `bucketsim plan`, as a user runs it. */
#include <criterion/criterion.h>

#include "core/base/buffer.h"
#include "tests/support/data.h"
#include "tests/support/program.h"
#include "tests/support/recorded.h"

static struct sandbox sandbox;
static json_t *plan, *recorded;

static void set_up(void) { sandbox_open(&sandbox); }

static void tear_down(void)
{
    json_decref(recorded);
    sandbox_close(&sandbox);
}

TestSuite(plan, .init = set_up, .fini = tear_down);

#define format(...) (text_format(&sandbox.arena, __VA_ARGS__).data)

static void plan_texts(const char *old, const char *new, const char *flags)
{
    sandbox_write(&sandbox, "old.yaml", text_of(old));
    sandbox_write(&sandbox, "new.yaml", text_of(new));
    struct outcome outcome =
        shell_run(&sandbox, NULL, format("bucketsim plan old.yaml new.yaml --json %s", flags));
    plan = outcome_json(&sandbox, outcome);
}

static const char *streams(const char *yaml)
{
    return format("config: {edition: 3, storage_version: 4}\nstreams: %s\n", yaml);
}

static void plan_streams(const char *old, const char *new)
{
    plan_texts(streams(old), streams(new), "");
}

static const char *field(const json_t *object, const char *name)
{
    return recorded_json(&sandbox.arena, json_object_get(object, name)).data;
}

static void expect_field(const char *name, const char *json)
{
    cr_expect_str_eq(field(plan, name), json, "%s is %s, not %s", name, field(plan, name), json);
}

static void expect_mention(const char *name, const char *part)
{
    cr_expect(strstr(field(plan, name), part), "%s lacks '%s': %s", name, part, field(plan, name));
}

static const json_t *definition(const char *name)
{
    const json_t *all = json_object_get(plan, "definitions");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (strcmp(recorded_string(json_array_get(all, i), "name"), name) == 0)
            return json_array_get(all, i);
    cr_assert_fail("the plan has no %s", name);
    return NULL;
}

static void expect_change(const char *name, const char *change, const char *why)
{
    const json_t *found = definition(name);
    cr_expect_str_eq(recorded_string(found, "change"), change, "%s", name);
    cr_expect(strstr(recorded_string(found, "why"), why), "%s: %s", name,
              recorded_string(found, "why"));
}

static const char *sample(const json_t *deploy, const char *which)
{
    return data_read(&sandbox.arena,
                     data_path(&sandbox.arena, "configs/%s", recorded_string(deploy, which)))
        .data;
}

static void expect_recorded_deploy(size_t index)
{
    recorded = recorded_load(&sandbox.arena, "configs.json");
    const json_t *deploy = json_array_get(json_object_get(recorded, "deploys"), index);
    plan_texts(sample(deploy, "first"), sample(deploy, "second"), "--set storage_version=3");
    expect_field("incremental", field(deploy, "incremental"));
    expect_field("snapshots", field(deploy, "snapshots"));
    const json_t *mapping = json_object_get(deploy, "mapping");
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *expected = json_array_get(mapping, i);
        const json_t *found = definition(recorded_string(expected, "name"));
        cr_expect_str_eq(field(found, "new_id"), field(expected, "id"));
        cr_expect_eq(strcmp(recorded_string(found, "change"), "kept") == 0,
                     json_is_true(json_object_get(expected, "kept")));
    }
    const json_t *retired = json_object_get(deploy, "retired");
    for (size_t i = 0; i < json_array_size(retired); i++) {
        const json_t *expected = json_array_get(retired, i);
        cr_expect_str_eq(field(definition(recorded_string(expected, "name")), "old_id"),
                         field(expected, "id"));
    }
}

Test(plan, a_real_edit)
{
    expect_recorded_deploy(0);
    expect_field("redownloads", "[\"user_ingredients\"]");
    expect_change("user_ingredients|0", "changed",
                  "nutrition_synced_ingredient instead of nutrition_ingredient");
    expect_change("lookup#2", "changed",
                  "nutrition_synced_ingredient instead of nutrition_ingredient");
    expect_field("advice", "[]");
}

Test(plan, a_real_move_from_legacy_to_streams)
{
    expect_recorded_deploy(1);
    expect_mention("reason", "old config is not edition 3");
    cr_expect_eq(json_array_size(json_object_get(plan, "redownloads")), 8);
}

#define MINE "SELECT * FROM t WHERE o = auth.user_id()"
#define ON_M "SELECT * FROM u WHERE x IN (SELECT v FROM m)"
#define ON_N "SELECT * FROM w WHERE x IN (SELECT v FROM n)"

Test(plan, names_the_edit)
{
    plan_streams("{s: {queries: [" MINE ", SELECT a FROM u, SELECT a FROM v]}}",
                 "{s: {queries: [" MINE " AND live, SELECT b FROM u, SELECT c FROM w]}}");
    expect_change("s|0", "changed", "the filter of t went from none to `live`");
    expect_change(
        "s|1", "changed",
        "the columns of u went from `a` to `b`; it gains a query on w; it loses a query on v");
    expect_field("snapshots", "[\"t\",\"u\",\"w\"]");
    expect_field("advice", "[]");
}

Test(plan, what_is_only_added_or_removed_is_not_downloaded_again)
{
    plan_streams("{s: {queries: [" MINE "]}, gone: {query: SELECT * FROM g}}",
                 "{s: {queries: [" MINE ", " ON_M "]}, fresh: {query: SELECT * FROM t}}");
    expect_change("s|0", "kept", "");
    expect_change("s|1", "added", "reads u");
    expect_change("gone|0", "removed", "");
    cr_expect_str_eq(field(definition("gone|0"), "new_id"), "null");
    expect_field("snapshots", "[\"m\",\"t\",\"u\"]");
    expect_field("redownloads", "[]");
}

Test(plan, an_edited_subquery_costs_a_snapshot_but_no_download)
{
    plan_streams("{s: {query: " ON_M "}}",
                 "{s: {query: SELECT * FROM u WHERE x IN (SELECT v FROM m WHERE a)}}");
    expect_field("snapshots", "[\"m\"]");
    expect_field("redownloads", "[]");
}

Test(plan, points_out_a_mere_renaming)
{
    plan_streams("{mine: {query: " MINE "}}", "{own: {query: " MINE "}}");
    expect_change("own|0", "added", "the old mine|0, renamed");
    expect_change("mine|0", "removed", "now own|0");
    expect_field("redownloads", "[\"own\"]");
    expect_mention("advice", "keep the name mine");
}

Test(plan, points_out_a_mere_reordering)
{
    plan_streams("{s: {queries: [" ON_M ", " ON_N "]}}", "{s: {queries: [" ON_N ", " ON_M "]}}");
    expect_change("s|0", "changed", "the old s|1, renumbered");
    expect_change("lookup#1", "changed", "the old lookup#0, renumbered");
    cr_expect_eq(json_array_size(json_object_get(plan, "advice")), 2);

    plan_streams("{s: {query: 'SELECT a, b FROM t WHERE a = 1 AND b > 2'}}",
                 "{s: {query: 'SELECT b, a FROM public.t WHERE 2 < b AND a = 1'}}");
    expect_mention("advice", "s|0 differs only in the order");
    expect_field("snapshots", "[\"t\"]");

    plan_streams("{a: {query: " MINE "}, b: {query: " MINE "}}",
                 "{b: {query: " MINE "}, a: {query: " MINE "}}");
    expect_mention("advice", "order of the streams");
    expect_field("redownloads", "[\"b\",\"a\"]");
}

Test(plan, warns_of_a_needless_new_id)
{
    const char *config = streams("{s: {query: SELECT * FROM t WHERE CASE WHEN a THEN 1 END}}");
    plan_texts(config, format("%s# a comment\n", config), "");
    expect_change("s|0", "changed", "nothing was edited");
    expect_mention("warnings", "a CASE with no operand");

    plan_texts(config, config, "");
    expect_field("deploys", "false");
    expect_field("snapshots", "[]");
    expect_mention("warnings", "a CASE with no operand");
}

Test(plan, says_why_a_deploy_is_full_and_what_it_assumed)
{
    const char *old = "config: {edition: 3}\nstreams: {s: {query: " MINE "}}",
               *new = format("%s # new", old);
    plan_texts(old, new, "--set storage_version=4");
    expect_field("incremental", "true");
    expect_mention("reason", "storage version 4");
    expect_field("remedy", "[]");
    plan_texts(old, new, "");
    expect_field("incremental", "false");
    expect_field("assumed", "{\"storage_version\":2,\"source\":\"mongodb\",\"earlier_deploys\":0}");
    expect_mention("reason", "storage version 3 or 4");
    expect_mention("remedy", "--set storage_version=4");
    expect_change("s|0", "changed", "full deploy");
    expect_field("redownloads", "[\"s\"]");
    plan_texts(old, new, "--set storage_version=3 --set source=postgres");
    expect_mention("reason", "not MongoDB");
    expect_mention("assumed", "postgres");
    plan_texts(old, "config: {edition: 3, fixed_json_extract: true}\nstreams: {}",
               "--set storage_version=3");
    expect_field("incremental", "false");
    expect_mention("advice", "fixed_json_extract");
}

static void expect_second_line(const char *old, const char *new, const char *flags,
                               const char *conditions)
{
    plan_texts(format("config: {%s}\nstreams: {}\n", old),
               format("config: {%s}\nstreams: {} # new\n", new), flags);
    expect_field("incremental", "false");
    struct outcome outcome =
        shell_run(&sandbox, NULL, format("bucketsim plan old.yaml new.yaml %s | sed -n 2p", flags));
    cr_expect_str_eq(outcome.out, format("It would be incremental with %s.\n", conditions), "%s",
                     outcome.out);
}

Test(plan, says_on_the_next_line_what_would_make_a_deploy_incremental)
{
    const char *three = "edition: 3, storage_version: 3", *four = "edition: 3, storage_version: 4";
    expect_second_line("edition: 3", "edition: 3", "", "`storage_version: 4` in both configs");
    expect_second_line("edition: 3", four, "", "`storage_version: 4` in both configs");
    expect_second_line(four, "edition: 3", "", "`storage_version: 4` in the new config");
    expect_second_line(three, four, "", "`storage_version: 3` in the new config");
    expect_second_line(four, "edition: 2, storage_version: 4", "",
                       "`edition: 3` in the new config");
    expect_second_line(four, format("%s, fixed_json_extract: true", four), "",
                       "the same options (fixed_json_extract differs)");
    expect_second_line("edition: 2", "edition: 2", "--set source=mysql",
                       "`storage_version: 4` in both configs, `edition: 3` in both configs and a "
                       "MongoDB source");
}

Test(plan, compares_events_by_the_mode)
{
    const char *old =
        streams("{}\nevent_definitions: {e: {payloads: [SELECT a FROM t WHERE a = 1]}}");
    const char *new =
        streams("{}\nevent_definitions: {e: {payloads: [SELECT a FROM t WHERE 1 = a]}}");
    plan_texts(old, new, "");
    expect_change("e", "kept", "");
    plan_texts(old, new, "--set event_equality=later");
    expect_change("e", "changed", "from `a = 1` to `1 = a`");
    expect_mention("warnings", "custom checkpoints");
}

Test(plan, points_out_a_renamed_event)
{
    plan_streams("{}\nevent_definitions: {old: {payloads: [SELECT a FROM t]}}",
                 "{}\nevent_definitions: {new: {payloads: [SELECT a FROM t]}}");
    expect_change("new", "added", "renamed");
    expect_mention("advice", "Call it old again");
}

Test(plan, a_full_deploy_still_names_the_edit_and_warns_of_an_ignored_filter)
{
    const char *old = "bucket_definitions: {b: {data: [SELECT id FROM crm.t]}}\n";
    const char *new = "bucket_definitions: {b: {data: [SELECT * FROM crm.t]}}\n"
                      "event_definitions: {e: {payloads: [SELECT a FROM u WHERE a = 1]},\n"
                      "                    f: {payloads: [SELECT a FROM u]}}\n";
    plan_texts(old, new, "--set event_equality=later");
    expect_change("b", "changed", "from `id` to `*`");
    expect_field("snapshots", "[\"crm.t\",\"u\"]");
    expect_mention("warnings", "e has a payload filter, which is ignored");
    cr_expect_eq(json_array_size(json_object_get(plan, "warnings")), 1);
}

Test(plan, only_counts_the_edits_when_there_are_hundreds)
{
    const char *old = "SELECT * FROM t", *new = old;
    for (int i = 0; i < 101; i++) {
        old = format("%s, SELECT * FROM a%d", old, i);
        new = format("%s, SELECT * FROM b%d", new, i);
    }
    plan_streams(format("{s: {queries: [%s]}}", old), format("{s: {queries: [%s]}}", new));
    expect_change("s|0", "changed", "101 of its queries are gone, and 101 are new");
}

Test(plan, counts_each_tables_rows_once)
{
    plan_texts(
        streams("{s: {query: SELECT * FROM a}}"),
        streams(
            "{s: {queries: [SELECT * FROM \"log%\" AS l, SELECT * FROM log1, SELECT * FROM b]}}"),
        "--rows log1=10 --rows public.log2=1k --rows a=7 --rows typo=1");
    expect_field("snapshot_rows", "{\"b\":null,\"log%\":1034,\"log1\":10}");
    expect_field("rows", "1034");
    expect_field("redownload_rows", "{\"s\":1034}");
    expect_field("warnings",
                 "[{\"line\":null,\"column\":null,"
                 "\"message\":\"a size was given for typo, which neither config reads\"}]");
}

Test(plan, bad_input_is_placed_and_exits_2)
{
    sandbox_write(&sandbox, "good.yaml", text_of(streams("{}")));
    sandbox_write(&sandbox, "bad.yaml",
                  text_of(streams("\n  s:\n    query: SELECT * FROM t LIMIT 1")));
    struct outcome outcome = program_run(&sandbox, NULL, "plan", "good.yaml", "bad.yaml");
    cr_expect_eq(outcome.status, 2);
    cr_expect_str_empty(outcome.out);
    cr_expect_str_eq(outcome.err, "bad.yaml:4:28: LIMIT is not supported\n"
                                  "  SELECT * FROM t LIMIT 1\n"
                                  "                  ^^^^^\n");
    cr_expect_eq(program_run(&sandbox, NULL, "plan", "good.yaml", "absent.yaml").status, 2);
    cr_expect_eq(
        program_run(&sandbox, NULL, "plan", "good.yaml", "good.yaml", "--rows", "t").status, 2);
    cr_expect_eq(
        program_run(&sandbox, NULL, "plan", "good.yaml", "good.yaml", "--rows", "t=-1").status, 2);
}

Test(plan, names_stay_text_in_a_terminal)
{
    plan_streams("{}", "{\"\\e[2J\": {query: \"SELECT * FROM \\\"\\e[3J\\\"\"}}");
    struct outcome outcome = program_run(&sandbox, NULL, "plan", "old.yaml", "new.yaml");
    cr_expect_eq(outcome.status, 0);
    cr_expect_null(strchr(outcome.out, '\x1b'));
    cr_expect(strstr(outcome.out, "\\x1b[2J|0"), "%s", outcome.out);
}
