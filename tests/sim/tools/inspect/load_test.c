#include "tests/sim/tools/inspect/expected.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(load, .init = open_box, .fini = close_box);

static struct outcome run_after_load(const char *dump, const char *commands, const char *flag)
{
    const char *path = data_path(&box.arena, "dumps/%s", dump);
    return program_run(&box, text_format(&box.arena, "load \"%s\"\n%s", path, commands).data, "run",
                       "-", "--allow", path, flag);
}

static void expect_to_pass(struct outcome outcome)
{
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

/* The figures are those that the real service's compaction left. */
Test(load, every_form_compacts_as_the_real_storage_did)
{
    static const char *const dumps[] = {"v3/dump", "v3/powersync.archive.gz", "v3/export-relaxed",
                                        "v3/export-canonical", "v1/dump"};
    for (size_t i = 0; i < COUNT_OF(dumps); i++)
        expect_to_pass(run_after_load(dumps[i],
                                      "compact\nbuckets\n"
                                      "> chunks=1 ops=29 checksum=597661637\n"
                                      "> chunks=1 ops=1 bytes=62 checksum=664145891\n"
                                      "> chunks=2 ops=14 bytes=4853 checksum=-1218872489\n"
                                      "> chunks=1 ops=116 bytes=8292 checksum=-1448834049\n"
                                      "> chunks=1 ops=108 bytes=33483 checksum=-130892020\n"
                                      "> chunks=1 ops=150 bytes=37612 checksum=787878207\n",
                                      NULL));
}

/* Ana has her own bucket of 116 ops, the catalog's 150 and, through a lookup, team red's 233. */
Test(load, clients_sync_and_later_changes_take_back_loaded_rows)
{
    static const char *const dumps[] = {"v3/dump", "v3/export-relaxed", "v1/dump"};
    for (size_t i = 0; i < COUNT_OF(dumps); i++)
        expect_to_pass(
            run_after_load(dumps[i],
                           "client ana\nsync ana\n> checkpoint=665 ops=499\n"
                           "compact steps=4 as=job\ncrash job\n"
                           "delete products 1\ndelete members m0\ncommit\n"
                           "> checkpoint=669\n"
                           "read catalog.1.3[] after=665\n> op=666 kind=REMOVE id=\"1\"\n"
                           "sync ana\n> ops=1 redownloads=0\n"
                           "client-buckets ana\n> stream=by_user\n> stream=catalog\n"
                           "settle\n",
                           NULL));
}

/* In that profile a document's size is the UTF-16 length of its data. */
Test(load, documents_are_encoded_again_for_the_other_profile)
{
    expect_to_pass(run_after_load("v3/dump",
                                  "chunks catalog.1.3[]\n> count=150 size=8867\n"
                                  "compact\nchecksum by_team.1.1[\"red\"]\n"
                                  "> checksum=-1218872489 count=14\n"
                                  "client ben\nsync ben\n> redownloads=0\n",
                                  "--profile=rechunk"));
}

Test(load, bucket_data_alone_is_served_by_a_made_up_config)
{
    expect_to_pass(run_after_load("v3/dump/powersync/bucket_data_1_2.bson",
                                  "compact\nbuckets\n"
                                  "> bucket=by_user.1.2[\"ana\"] bytes=8292 checksum=-1448834049\n"
                                  "> chunks=1 ops=108\n",
                                  NULL));
    expect_to_pass(run_after_load("v1/dump/powersync/bucket_data.bson",
                                  "client ana\nsync ana\n> checkpoint=665 ops=150\n", NULL));
}

Test(load, a_deploy_goes_on_from_the_loaded_ids)
{
    expect_to_pass(run_after_load("v3/dump",
                                  "config next <<YAML\nbucket_definitions:\n  all:\n"
                                  "    data: [SELECT * FROM items]\nYAML\nput items a\n"
                                  "deploy next\n> stream=2\ncleanup\ntables\n"
                                  "> id=aa0000000000000000000006\nread\n> op=666\n",
                                  NULL));
}

Test(load, row_data_is_printed_only_when_asked_for)
{
    const char *commands = "client ana\nsync ana\nrows ana\nread by_user.1.2[\"ana\"]\n";
    static const char *const flags[] = {NULL, "--json", "--trace"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct outcome outcome = run_after_load("v3/dump", commands, flags[i]);
        expect_to_pass(outcome);
        cr_expect(!strstr(outcome.out, "theme") && !strstr(outcome.err, "theme"));
    }
    expect_to_hold(run_after_load("v3/dump", commands, "--show-data").out, "theme");
}

static struct outcome run_on_export(const char *edit, const char *commands)
{
    sandbox_write(&box, "s.scn", text_format(&box.arena, "load d\n%s", commands));
    const char *line = "rm -rf d; cp -r \"$DUMPS/v3/export-relaxed\" d; chmod -R u+w d;"
                       "(cd d; %s); bucketsim run s.scn";
    return run_with_dumps(&box, text_format(&box.arena, line, edit).data);
}

/* The keys are a string, a UUID, an ObjectId and an integer. Member m0 gives Ana team red. */
#define MOVES                                                                                      \
    "client ana\nclient ben\nsync ana\nsync ben\n"                                                 \
    "put events 69557466ef66596c9fd9ee74 user_id=ben\ncommit\n"                                    \
    "read by_user.1.2[\"ana\"] after=665\n> kind=REMOVE id=69557466ef66596c9fd9ee74\n"             \
    "put tasks c365d30b-7407-4a1e-a604-2e297cd1f06f team_id=blue\ncommit\n"                        \
    "read by_team.1.1[\"red\"] after=665\n> kind=REMOVE table=tasks\n"                             \
    "delete products \"1\"\ncommit\nread catalog.1.3[] after=665\n> kind=REMOVE id=\"1\"\n"        \
    "put members m0 user_id=zoe team_id=red\ncommit\nsync ana\nsync ben\n"                         \
    "client-buckets ana\n> stream=by_user\n> stream=catalog\ncompact\nsync ana\nsync ben\n"

Test(load, a_changed_row_leaves_its_old_buckets_and_lookups)
{
    expect_to_pass(run_after_load("v1/dump", MOVES, NULL));
    expect_to_pass(run_on_export("true", MOVES));
    expect_to_pass(run_on_export("rm source_records*", MOVES));
    expect_to_pass(run_on_export("rm source_*", MOVES));
}

Test(load, a_loaded_row_can_be_rekeyed_or_truncated)
{
    expect_to_pass(run_on_export("true", "rekey profiles ana anna\ncommit\n"
                                         "read by_user.1.2[\"ana\"] after=665\n"
                                         "> kind=REMOVE id=ana\n> kind=PUT id=anna\n"));
    expect_to_pass(run_on_export("rm source_*", "truncate products\ncommit\n"
                                                "checksum catalog.1.3[]\n> count=300\n"));
}

/* Postgres rows have a hash for a key, and a compound key has no spelling in a scenario. */
Test(load, a_row_whose_key_is_not_its_id_is_changed_by_its_id)
{
    static const char *const keys[] = {
        "{\"$binary\":{\"base64\":\"AAAAAAAAAAAAAAAAAAAAAQ==\",\"subType\":\"04\"}}",
        "{\"tenant\":7,\"n\":1}", "{\"$date\":\"2026-01-01T00:00:00Z\"}", "1.5"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        sandbox_write(&box, "s.scn",
                      TEXT("load d\nclient c\nsync c\ndelete profiles p1\ncommit\n"
                           "sync c\nrows c\n> table=steps\n"));
        const char *line = "rm -rf d; cp -r \"$PROJECT/scenarios/real-data/export\" d; sed -i "
                           "'1s/\"p1\",\"subkey\":\"[^\"]*\"/%s/' d/bucket_data.json;"
                           "bucketsim run s.scn";
        expect_to_pass(shell_run(&box, NULL, text_format(&box.arena, line, keys[i]).data));
    }
}

Test(load, version_4_and_a_stream_without_its_config_are_loaded)
{
    const char *commands = "checksum catalog.1.3[]\n> checksum=787878207\n";
    expect_to_pass(run_on_export("sed -i 's/_version\":3/_version\":4/' sync_*", commands));
    expect_to_pass(run_on_export("rm sync_config.json", commands));
    expect_to_pass(run_on_export("touch ../oplog.bson", "> note!=null\n"));
}

static void expect_refusal(struct outcome outcome, const char *message)
{
    cr_expect_eq(outcome.status, 2, "%s", outcome.err);
    expect_to_hold(outcome.err, message);
}

#define DEPLOY(definitions)                                                                        \
    "config next <<YAML\nbucket_definitions:\n" definitions "YAML\ndeploy next\n"
#define ALL_PRODUCTS DEPLOY("  all:\n    data: [SELECT * FROM products]\n")

/* The catalog has 150 products. `settle` compares every bucket with the source as well. */
Test(load, a_deploy_snapshots_the_loaded_rows)
{
    static const char *const dumps[] = {"v3/dump", "v3/export-relaxed", "v1/dump"};
    for (size_t i = 0; i < COUNT_OF(dumps); i++)
        expect_to_pass(run_after_load(
            dumps[i],
            "delete products 1\ndelete products 2\nput products new\n" ALL_PRODUCTS
            "client c\nsync c\n> ops=149\ndelete products 3\ncommit\nsync c\n> ops=1\nsettle\n",
            NULL));
    expect_to_pass(run_on_export("true",
                                 DEPLOY("  team:\n    parameters: SELECT team_id FROM members "
                                        "WHERE user_id = request.user_id()\n"
                                        "    data: [SELECT * FROM tasks WHERE team_id = "
                                        "bucket.team_id]\n"
                                        "  own:\n    parameters: SELECT request.user_id() AS u\n"
                                        "    data: [SELECT * FROM events WHERE user_id = "
                                        "bucket.u]\n") "client ana\nsync ana\n> ops!=0\n"
                                                       "put events 69557466ef66596c9fd9ee74 "
                                                       "user_id=ben\ncommit\nsync ana\n> ops=1\n"
                                                       "delete members m0\ncommit\nsync "
                                                       "ana\nclient-buckets ana\n> "
                                                       "stream=own\nsettle\n"));
}

/* The export's config becomes one of sync streams, since only those deploy incrementally. */
Test(load, an_incremental_deploy_snapshots_only_what_is_new)
{
    const char *as_streams =
        "rm bucket_data_1_[12].json bucket_state* parameter_index*; sed -i "
        "'s/catalog\\.1/catalog|0.1/g' *;"
        "sed -i 's/\"content\".*/\"content\":\"{config: {edition: 3}, streams: {catalog: "
        "{auto_subscribe: true, query: SELECT * FROM products}}}\","
        "\"rule_mapping\":{\"definitions\":{\"catalog|0\":\"3\"},\"parameter_indexes\":{}}}/' "
        "sync_config.json";
    expect_to_pass(run_on_export(
        as_streams,
        "config next <<YAML\nconfig: {edition: 3}\nstreams:\n"
        "  catalog: {auto_subscribe: true, query: SELECT * FROM products}\n"
        "  copy: {auto_subscribe: true, query: SELECT id FROM products AS copies}\nYAML\n"
        "client c\nsync c\n> ops=150\ndeploy next\n> stream=1 incremental=true\nsync c\n> "
        "ops=150\nsettle\n"));
}

Test(load, a_deploy_that_would_lose_loaded_rows_is_refused)
{
    const char *no_columns = "sed -i "
                             "'s/\"data\":{\"$binary\":{\"base64\":\"[^\"]*/"
                             "\"data\":{\"$binary\":{\"base64\":\"BQAAAAA=/' source_records*";
    expect_refusal(run_on_export(no_columns, ALL_PRODUCTS), "must snapshot table products");
    expect_refusal(run_on_export("rm source_*", ALL_PRODUCTS), "must snapshot table products");
    expect_refusal(run_on_export("rm sync_*", ALL_PRODUCTS), "a deploy would lose the loaded rows");
    expect_to_pass(run_on_export(no_columns, "truncate products\nput products a\n" ALL_PRODUCTS
                                             "client c\nsync c\n> ops=1\nsettle\n"));
}

Test(load, what_cannot_be_served_is_refused)
{
    expect_refusal(run_after_load("v3/dump/powersync/sync_rules.bson", "", NULL),
                   "a sync config that is not stored");
    expect_refusal(run_on_export(": > bucket_data_1_2.json", ""),
                   "lost the ops of bucket_data_1_2");
    expect_refusal(run_on_export("rm sync_*", "delete products 1\n"), "which query read it");
    expect_refusal(run_on_export("rm source_*", "rekey products 1 999\n"), "lacks the columns");
    expect_refusal(program_run(&box, "commit\nload anything\n", "run", "-"),
                   "load needs empty storage");
    expect_refusal(run_with_dumps(&box, "mkdir twice; cp \"$DUMPS\"/v3/export-relaxed/* twice;"
                                        "chmod u+w twice/*; sed -i 1p twice/bucket_data_1_1.json;"
                                        "echo load twice | bucketsim run -"),
                   "two documents overlap");
}
