/* Dumps as operators have them: with other things beside them, and with collections missing. */
#include "core/base/hash.h"
#include "core/bucket/op.h"
#include "sim/data/dump/crc64.h"
#include "tests/sim/tools/inspect/expected.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(operators, .init = open_box, .fini = close_box);

#define INSPECT "bucketsim inspect --json d"
#define SWEEP "bucketsim sweep --from d --vary chunk_bytes=1M"

/* Copies a recorded dump to the folder d, runs `edit` in it, and then `command` beside it. */
static struct outcome edited(const char *dump, const char *edit, const char *command)
{
    const char *line = "rm -rf d; cp -r \"$DUMPS/%s\" d; chmod -R u+w d; (cd d; %s); %s";
    return run_with_dumps(&box, text_format(&box.arena, line, dump, edit, command).data);
}

static void expect_outcome(struct outcome outcome, int status, const char *part)
{
    cr_expect_eq(outcome.status, status, "%s: exit %d: %.600s%s", part, outcome.status, outcome.out,
                 outcome.err);
    expect_to_hold(status == 2 ? outcome.err : outcome.out, part);
}

Test(operators, what_lies_beside_an_export_changes_no_figure)
{
    static const char *const edits[] = {
        "cp bucket_data_1_2.json 'bucket_data_1_2 (1).json'; cp bucket_state_1.json old.json",
        "head -n 1 bucket_data_1_1.json > bucket_data_1_1.json~; gzip -k bucket_data_1_3.json",
        "head -n 2 bucket_state_1.json > bucket_state_20260101.json",
        "mkdir backup; cp *.json backup; cp \"$DUMPS/v3/powersync.archive.gz\" .",
        "echo '[1, 2]' > ids.json; echo 'a: b' > sync_rules.txt; echo x > z.bson; mkfifo pipe",
        "for f in *.json; do mv $f powersync.$f; done",
        "cat bucket_data* > a.json; cp a.json b.json; rm bucket_* sync_*; echo '[1]' > 0.json",
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        expect_recorded(&box, edited("v3/export-relaxed", edits[i], INSPECT), "v3");
}

Test(operators, a_copied_collection_or_a_view_in_a_mongodump_is_passed_over)
{
    struct outcome outcome =
        edited("v1/dump/powersync",
               "for s in bson metadata.json; do cp bucket_data.$s bucket_data_old.$s;"
               "cp bucket_data.$s recent_ops.$s; cp bucket_data.$s bucket_data_2025_12.$s; done",
               INSPECT);
    expect_recorded(&box, outcome, "v1");
    expect_to_hold(outcome.out, "bucket_data_old.bson");
}

Test(operators, two_files_of_one_collection_that_differ_are_both_named)
{
    expect_outcome(edited("v3/export-relaxed",
                          "head -n 1 bucket_data_1_1.json | gzip > bucket_data_1_1.json.gz",
                          INSPECT),
                   2, "'d/bucket_data_1_1.json' and 'd/bucket_data_1_1.json.gz'");
}

Test(operators, a_lost_collection_is_a_violation)
{
    static const char *const cases[][3] = {
        {"v3/export-canonical", "echo '[]' > bucket_data_1_3.json", "has no ops"},
        {"v3/export-relaxed", "for f in bucket_data*; do : > $f; done", "has no ops"},
        {"v3/export-relaxed", ": > bucket_state_1.json", "no document in bucket_state"},
        {"v3/export-relaxed", ": > sync_rules.json", "lost its sync_rules"},
        {"v3/dump", "rm powersync/sync_config.*", "lost its sync_config"},
        {"v3/dump", "rm powersync/source_table_1.*", "lost its source tables"},
        {"v1/dump", ": > powersync/current_data.bson", "lost its source records"},
        {"v3/dump-gzip", "gzip < /dev/null > powersync/bucket_data_1_1.bson.gz", "has no ops"},
        {"v3/dump", "rm powersync/bucket_data_1_2.*", "has no ops"},
        {"v3/dump", "cd powersync; mv bucket_data_1_2.bson bucket_data_1_2_x.bson", "has no ops"},
        {"v3/dump", "rm powersync/bucket_state_1.*", "no document in bucket_state"},
        {"v3/dump", "rm powersync/parameter_index_1_1.*", "lost parameter_index_1_1"},
        {"v3/export-relaxed", ": > parameter_index_1_1.json", "lost parameter_index_1_1"},
        {"v1/dump", ": > powersync/bucket_parameters.bson", "lost bucket_parameters"},
        {"v3/dump", "rm powersync/source_records_1_*04.*", "records, source_records_1_aa"},
        {"v3/export-relaxed", "truncate -s 0 source_records*03.json", "records, source_records"},
        {"v3/dump", "rm powersync/source_records_1_*02.*", "lost source_records_1_aa"},
        {"v1/dump", ": > powersync/bucket_data.bson", "has no ops"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_outcome(edited(cases[i][0], cases[i][1], INSPECT), 1, cases[i][2]);
    expect_outcome(edited("v3/dump", "rm powersync/bucket_data_1_2.*", SWEEP), 2,
                   "lost the ops of bucket_data_1_2");
    expect_outcome(
        edited("v3/dump", "rm powersync/parameter_index*", "echo load d | bucketsim run -"), 0,
        "has lost parameter_index_1_1");
}

Test(operators, a_collection_that_was_left_out_is_not)
{
    const char *note = "no collection of their ops";
    expect_outcome(edited("v3/export-relaxed", "rm bucket_data_1_2.json", INSPECT), 0, note);
    expect_outcome(edited("v3/dump/powersync", "rm bucket_data_1_2.* op_id* source*", INSPECT), 0,
                   note);
    expect_recorded(&box, edited("v3/export-relaxed", "rm param* source_records*03.json", INSPECT),
                    "v3");
}

#define STOP_STREAM "sed -i s/ACTIVE/STOP/g sync_rules.json;"
/* Adds a stopped config, and makes it the only one that has definition 2. */
#define STOP_CONFIG                                                                                \
    "sed 's/6b2df848/00000000/' sync_config.json > c; sed -i 's/\"by_user\":\"2\",//' "            \
    "sync_config.json; cat c >> sync_config.json; rm c; sed -i 's/\"sync_configs\":./&{\"_id\":"   \
    "{\"$oid\":\"0000000002c244eb2fb23523\"},\"state\":\"STOP\"},/' sync_rules.json;"

Test(operators, what_is_being_cleared_is_no_violation)
{
    static const char *const edits[] = {
        STOP_STREAM "sed -i '$d' bucket_data_1_1.json; : > bucket_data_1_2.json",
        STOP_STREAM "for f in bucket_data*; do : > $f; done",
        STOP_STREAM
        "truncate -s 0 parameter_index* source_records*1.json; : > bucket_data_1_2.json",
        STOP_CONFIG ": > bucket_data_1_2.json",
        ("echo '{\"_id\":1,\"state\":\"PROCESSING\",\"storage_version\":3}' > sync_rules.json;"
         ": > bucket_data_1_2.json"),
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        expect_outcome(edited("v3/export-relaxed", edits[i], INSPECT), 0, "being cleared");
    expect_outcome(edited("v3/export-relaxed", STOP_CONFIG ": > bucket_data_1_1.json", INSPECT), 1,
                   "has no ops");
    expect_outcome(edited("v3/export-relaxed", STOP_STREAM, SWEEP), 2, "no PUT or REMOVE");
}

Test(operators, version_4_is_read_as_version_3_is)
{
    expect_outcome(
        edited("v3/export-relaxed", "sed -i 's/_version\":3/_version\":4/' sync_*", INSPECT), 0,
        "{\"storage_version\":4,\"violation_count\":0");
}

Test(operators, an_oplog_is_said_not_to_be_applied)
{
    const char *note = "oplog was not applied";
    cr_expect_null(strstr(edited("v3/dump", "true", INSPECT).out, note));
    expect_outcome(edited("v3/dump", "touch oplog.bson", INSPECT), 0, note);
    expect_outcome(edited("v3/dump", "touch oplog.bson", INSPECT "/powersync"), 0, note);
}

/* The check value of CRC-64/XZ in the catalogue of CRC algorithms. */
Test(operators, the_crc_is_that_of_xz)
{
    struct crc64_table *table = crc64_table_new(&box.arena);
    cr_expect_eq(crc64_add(table, 0, TEXT("123456789")), UINT64_C(0x995dc9bbdf1939fa));
    cr_expect_eq(crc64_add(table, crc64_add(table, 0, TEXT("12")), TEXT("3456789")),
                 UINT64_C(0x995dc9bbdf1939fa));
}

/* No checksum of the service covers a stream's slot name. */
Test(operators, damage_that_only_an_archives_crc_shows_is_found)
{
    expect_outcome(run_with_dumps(&box, "LC_ALL=C sed s/powersync_1_1fb4/powersync_1_1fb5/"
                                        " \"$DUMPS/v3/powersync.archive\" | bucketsim inspect -"),
                   2, "'sync_rules' does not have its CRC");
}

/* The key is {a: int32, b: [int64, double]}, which relaxed JSON may write with three bare numbers.
 */
static struct text subkey_of_mixed_key(struct hasher *hasher, struct subkey *room)
{
    struct buffer key = {.arena = &box.arena};
    size_t start = doc_begin(&key);
    doc_put(&key, "a", item_i32(3));
    size_t array = doc_begin_field(&key, "b", ITEM_ARRAY);
    doc_put_element(&key, 0, item_i64(4));
    doc_put_element(&key, 1, item_real(5));
    doc_end(&key, array);
    return subkey_make(hasher, TEXT("aaaaaaaaaaaa"), item_document(doc_end(&key, start)), room);
}

/* With subkey, the array of this one op takes 5 + 3 + 211 bytes of BSON. */
Test(operators, a_relaxed_compound_key_gets_its_types_back)
{
    struct hasher *hasher = hasher_new();
    struct subkey room;
    struct text subkey = subkey_of_mixed_key(hasher, &room);
    unsigned checksum = remove_checksum(hasher, subkey);
    hasher_free(hasher);
    const char *format = "{\"_id\":{\"b\":\"b.1.1[]\",\"o\":1},\"min_op\":1,\"checksum\":%u,"
                         "\"count\":1,\"size\":%d,\"ops\":[{\"o\":1,\"op\":\"REMOVE\","
                         "\"source_table\":{\"$oid\":\"616161616161616161616161\"},"
                         "\"source_key\":{\"a\":3,\"b\":[4,5]},%s\"table\":\"t\",\"row_id\":\"1\","
                         "\"checksum\":%u,\"data\":null}]}";
    const char *field = text_format(&box.arena, "\"subkey\":\"%.*s\",", TEXT_ARGS(subkey)).data;
    const char *with = text_format(&box.arena, format, checksum, 219, field, checksum).data;
    const char *without = text_format(&box.arena, format, checksum, 0, "", checksum).data;
    const char *wrong = text_format(&box.arena, format, 7U, 0, "", 7U).data;
    expect_outcome(program_run(&box, with, "inspect", "-"), 0, "No violation");
    expect_outcome(program_run(&box, without, "inspect", "-"), 0, "No violation");
    expect_outcome(program_run(&box, wrong, "inspect", "-"), 1, "has checksum 7");
}

static struct outcome extract_op(const char *id, const char *table, const char *row_id)
{
    struct hasher *hasher = hasher_new();
    unsigned checksum = put_checksum(hasher, text_of(table), text_of(row_id), text_of(row_id));
    hasher_free(hasher);
    const char *format =
        "{\"_id\":{\"g\":1,\"b\":\"b[]\",\"o\":%s},\"op\":\"PUT\",\"table\":\"%s\","
        "\"source_key\":\"%s\",\"row_id\":\"%s\",\"data\":\"%s\",\"checksum\":%u}";
    struct text op = text_format(&box.arena, format, id, table, row_id, row_id, row_id, checksum);
    return shell_run(&box, op.data,
                     "rm -f x.scn; bucketsim inspect - --bucket 'b[]' --extract x.scn --show-data"
                     " && bucketsim run x.scn");
}

Test(operators, an_extract_runs_or_is_not_written)
{
    static const char *const words[] = {"$i",  "a$i${j}", "null",   "",
                                        "007", "<<X",     "uuid:1", "a b#"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        expect_outcome(extract_op("1", words[i], words[i]), 0, "x.scn: ok");

    expect_outcome(extract_op("4611686018427387905", "t", "a"), 2, "nothing was extracted");
    cr_expect_null(sandbox_read(&box, "x.scn").data);
    expect_outcome(extract_op("1", text_format(&box.arena, "%05000d", 0).data, "a"), 2,
                   "nothing was extracted");
    cr_expect_null(sandbox_read(&box, "x.scn").data);
}
