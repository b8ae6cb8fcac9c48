#include "tests/sim/inspect/expected.h"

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

static void expect_refusal(struct outcome outcome, const char *message)
{
    cr_expect_eq(outcome.status, 2, "%s", outcome.err);
    expect_to_hold(outcome.err, message);
}

Test(load, what_cannot_be_served_is_refused)
{
    expect_refusal(run_after_load("v3/dump/powersync/sync_rules.bson", "", NULL),
                   "a sync config that is not stored");
    expect_refusal(program_run(&box, "commit\nload anything\n", "run", "-"),
                   "load needs empty storage");
    expect_refusal(run_with_dumps(&box, "mkdir twice; cp \"$DUMPS\"/v3/export-relaxed/* twice;"
                                        "head -n 1 twice/bucket_data_1_1.json > twice/again.json;"
                                        "echo load twice | bucketsim run -"),
                   "two documents overlap");
}
