/* A self-hosted service's config in place of a sync config, and warnings as a user sees them. */
#include <criterion/criterion.h>

#include "tests/support/data.h"
#include "tests/support/program.h"

SANDBOX_SUITE(service_config);

#define SECRET "hunter2"
#define SERVICE(source, storage)                                                                   \
    "replication:\n"                                                                               \
    "  connections:\n"                                                                             \
    "    - {type: " source ", uri: !env PS_URI, password: &secret " SECRET "}\n"                   \
    "storage: {type: mongodb, password: *secret" storage "}\n"
#define STREAMS(query)                                                                             \
    "{config: {edition: 3}, streams: {s: {auto_subscribe: true, query: " query "}}}\n"
#define BY_PATH(path) "sync_config: {path: " path "}\n"
#define INLINE(query) "sync_rules:\n  content: |\n\n    " STREAMS(query)

static void put(const char *name, const char *text)
{
    sandbox_write(&sandbox, name, text_of(text));
}

/* `part` may be in either output. */
static struct outcome expect(const char *input, const char *command, int status, const char *part)
{
    struct outcome outcome = shell_run(&sandbox, input, command);
    const char *all = text_format(&sandbox.arena, "%s%s", outcome.out, outcome.err).data;
    cr_expect(outcome.status == status && strstr(all, part), "%s: %d: %s", command, outcome.status,
              all);
    cr_expect_null(strstr(all, SECRET), "%s", all);
    return outcome;
}

Test(service_config, plan_takes_the_source_and_the_default_storage_version)
{
    expect(NULL, "mkdir etc", 0, "");
    put("old.yaml", STREAMS("SELECT * FROM a"));
    put("etc/rules.yaml", STREAMS("SELECT * FROM b"));
    put("etc/v4.yaml", SERVICE("mongodb", ", default_storage_version: 4") BY_PATH("rules.yaml"));
    put("v2.yaml", SERVICE("mongodb", "") INLINE("SELECT * FROM c"));
    put("pg.yaml", SERVICE("postgresql", ", default_storage_version: 4") INLINE("SELECT * FROM c"));
    expect(NULL, "bucketsim plan old.yaml etc/v4.yaml", 0, "Incremental deploy");
    expect(NULL, "bucketsim plan old.yaml etc/v4.yaml --set storage_version=2", 0, "Full deploy");
    expect(NULL, "bucketsim plan v2.yaml etc/v4.yaml", 0, "Full deploy");
    expect(NULL, "bucketsim plan old.yaml pg.yaml --json", 0, "\"source\":\"postgres\"");
}

Test(service_config, places_are_those_of_the_file_that_holds_the_rules)
{
    put("bad.yaml", SERVICE("mongodb", "") INLINE("SELECT a FROM t LIMIT 1"));
    put("odd.yaml", SERVICE("mongodb", "") INLINE("SELECT hex(a) FROM t"));
    put("rules.yaml", STREAMS("SELECT a FROM t LIMIT 1"));
    put("far.yaml", BY_PATH("rules.yaml"));
    expect(NULL, "bucketsim plan odd.yaml bad.yaml", 2, "bad.yaml:8:87: LIMIT");
    expect(NULL, "bucketsim plan odd.yaml far.yaml", 2, "rules.yaml:1:83: LIMIT");
    expect(NULL, "bucketsim plan odd.yaml odd.yaml --json", 0,
           "\"warnings\":[{\"line\":8,\"column\":78,\"message\":\"this column");
    expect("config c file=far.yaml\ndeploy c\n", "bucketsim run -", 1,
           "config c, rules.yaml, line 1, column 83: LIMIT");
}

Test(service_config, what_is_wrong_is_named_and_no_value_is_quoted)
{
    static const char *const cases[][2] = {
        {SERVICE("mongodb", ""), "no 'path' or 'content'"},
        {BY_PATH("!env PS_RULES"), "environment variable"},
        {BY_PATH("absent.yaml"), "absent.yaml, which does not exist"},
        {BY_PATH("a.yaml") "sync_rules: {}\n", "not both"},
        {"sync_config: {content: {streams: {}}}\n", "'content' must be text"},
        {SERVICE(SECRET, "") BY_PATH("a.yaml"), "a source other than"},
        {SERVICE("mysql", ", default_storage_version: " SECRET) BY_PATH("a.yaml"), "from 1 to 4"},
        {"password: *" SECRET "\n" BY_PATH("a.yaml"), "quote text that begins with *"},
        {"password: \"" SECRET "\n" BY_PATH("a.yaml"), "invalid YAML"},
        {BY_PATH("keys.yaml"), "a sync config is a map"},
    };
    put("keys.yaml", SECRET ": 1\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put("s.yaml", cases[i][0]);
        expect(NULL, "PS_RULES=" SECRET " bucketsim plan s.yaml s.yaml", 2, cases[i][1]);
        expect("config c file=s.yaml\ndeploy c\n", "! bucketsim run --trace -", 0, cases[i][1]);
    }
}

Test(service_config, a_deploy_sets_the_knobs)
{
    put("a.yaml", SERVICE("postgresql", "") INLINE("SELECT * FROM a"));
    put("b.yaml", "api: {parameters: {max_buckets_per_connection: 1}}\n" INLINE(
                      "SELECT * FROM b WHERE k IN auth.parameter('k')"));
    expect("config a file=a.yaml\nconfig b file=b.yaml\ndeploy a\ndeploy b\n> incremental=false\n"
           "client ann auth={\"k\":[1,2]}\nsync ann\n> error=too-many-buckets\n",
           "bucketsim run -", 0, "ok");
}

Test(service_config, its_path_is_confined_like_the_scenarios_own)
{
    expect(NULL, "mkdir in && ln -s ../rules.yaml in/link.yaml", 0, "");
    put("rules.yaml", STREAMS("SELECT * FROM a"));
    put("in/up.yaml", BY_PATH("../rules.yaml"));
    put("in/file.scn", "config c file=up.yaml\ndeploy c\n");
    put("in/here.scn", "config c <<YAML\n" BY_PATH("link.yaml") "YAML\ndeploy c\n");
    expect(NULL, "cd in; bucketsim run file.scn", 2, "leads outside");
    expect(NULL, "cd in; bucketsim run here.scn", 2, "leads outside");
    expect(NULL, "cd in; bucketsim run file.scn here.scn --allow ../rules.yaml", 0, "2 ok");
    expect(NULL, "bucketsim run in/file.scn --junit rules.yaml", 2, "rules.yaml");
    cr_expect_str_eq(sandbox_read(&sandbox, "rules.yaml").data, STREAMS("SELECT * FROM a"));
}

Test(service_config, a_deploy_warns_once_and_yields_only_its_row)
{
    const char *scenario = "config c <<YAML\nconfig: {edition: 3}\nstreams:\n  notes:\n"
                           "    query: SELECT n.* FROM notes n JOIN boards ON n.board = boards.id\n"
                           "YAML\ndeploy c\n> stream=1\ndeploy c\n> stream=1\n";
    struct outcome outcome = expect(scenario, "bucketsim run -", 0, "");
    cr_expect_str_eq(outcome.err,
                     "-:7: warning: config c, line 4, column 34: this alias renames the table: "
                     "clients get its rows in 'n', and none in 'notes'; drop the alias, or write "
                     "AS \"n\" if that is meant\n"
                     "  SELECT n.* FROM notes n JOIN boards ON n.board = boards.id\n"
                     "                        ^\n");
    expect(scenario, "bucketsim run - --json", 0,
           "\"rows\":[{\"stream\":1,\"incremental\":false}],\"warnings\":[{\"line\":4,");
}

static void expect_of_public_config(const char *name, const char *commands, const char *part)
{
    const char *path = data_path(&sandbox.arena, "configs/%s", name);
    put("c.yaml", data_read(&sandbox.arena, path).data);
    expect(text_format(&sandbox.arena, "config c file=c.yaml\ndeploy c\n%s", commands).data,
           "bucketsim run - --trace", 0, part);
}

Test(service_config, public_configs_meet_a_point_and_the_limit)
{
    expect_of_public_config(
        "nasti.yaml",
        "put org_user o1 user_id=ann organisation_id=org1 is_active=true\n"
        "put trip t1 organisation_id=org1 "
        "location_coordinate=\"0101000020E6100000000000000000F03F0000000000000040\"\n"
        "commit\nclient ann\nsubscribe ann trip_list {\"organisation_id\":\"org1\"}\nsync ann\n"
        "rows ann\n",
        "\"location_coordinate\":\"POINT(1 2)\"");
    expect_of_public_config("wger-after.yaml",
                            "put nutrition_nutritionplan 1 user_id=9\nrepeat 520\n"
                            "put nutrition_synced_ingredient $i\n"
                            "put nutrition_logitem $i plan_id=1 ingredient_id=$i\nend\n"
                            "commit\nclient u user=9\nclient-buckets u\n"
                            "> error=too-many-lookup-results\n",
                            "max_lookup_results is 1000: 520 from");
}
