/* What inspect finds: violations, the row that blocks a CLEAR, and a bucket as a scenario. */
#include "sim/tools/inspect/inspect.h"
#include "tests/sim/tools/inspect/expected.h"

#define ANA "by_user.1.2[\"ana\"]"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(findings, .init = open_box, .fini = close_box);

/* Makes the folder `edited`: the relaxed export with one file passed through sed. */
static void edit_export(const char *file, const char *script)
{
    const char *command =
        text_format(&box.arena,
                    "rm -rf edited; mkdir edited; cp \"$DUMPS\"/v3/export-relaxed/* edited;"
                    "chmod u+w edited/*; sed '%s' \"$DUMPS/v3/export-relaxed/%s\" > edited/%s",
                    script, file, file)
            .data;
    cr_assert_eq(run_with_dumps(&box, command).status, 0);
}

static void expect_violation(const char *dump, const char *invariant, const char *bucket,
                             int64_t op, const char *message)
{
    json_t *report = parse_report(program_run(&box, NULL, "inspect", "--json", dump), 1);
    json_t *violations = json_object_get(report, "violations");
    json_t *first = json_array_get(violations, 0);
    cr_assert_eq(json_array_size(violations), 1);
    cr_expect_str_eq(json_string_value(json_object_get(first, "invariant")), invariant);
    cr_expect_str_eq(json_string_value(json_object_get(first, "bucket")), bucket);
    cr_expect_eq(number_in(first, "op"), op);
    expect_to_hold(json_string_value(json_object_get(first, "message")), message);
    json_decref(report);
}

/* "a fix a" is the name in op 2, and in no op before it. */
static void flip_data_byte(const char *path, char bits)
{
    struct text file = data_read(&box.arena, data_path(&box.arena, "%s", path));
    char *copy = arena_copy(&box.arena, file.data, file.size);
    size_t at = 0;
    while (!text_starts_with(text_slice(file, at, file.size), TEXT("\"a fix a\""))) at++;
    copy[at + 3] = (char)(copy[at + 3] ^ bits);
    sandbox_write(&box, "flipped", (struct text){copy, file.size});
}

Test(findings, a_flipped_data_byte_is_pinned_to_its_op_even_if_it_is_no_longer_utf8)
{
    for (const char *bits = "\x01\x80"; *bits; bits++) {
        flip_data_byte("dumps/v3/dump/powersync/bucket_data_1_3.bson", *bits);
        expect_violation("flipped", "sum", "catalog.1.3[]", 2, "has checksum 289789183");
        flip_data_byte("dumps/v1/dump/powersync/bucket_data.bson", *bits);
        expect_violation("flipped", "sum", "catalog[]", 2, "has checksum 289789183");
    }
    cr_expect_null(strstr(program_run(&box, NULL, "inspect", "flipped").out, "price"));
    expect_to_hold(program_run(&box, NULL, "inspect", "flipped", "--show-data").out, "price");
}

Test(findings, a_wrong_count_is_pinned_to_its_document)
{
    edit_export("bucket_data_1_3.json", "s/\"count\":150/\"count\":149/");
    expect_violation("edited", "layout", "catalog.1.3[]", 150, "count is 149, but it holds 150");
}

Test(findings, overlapping_documents_are_named)
{
    edit_export("bucket_data_1_1.json", "1p");
    expect_violation("edited", "layout", "by_team.1.1[\"red\"]", 167,
                     "ops 156 to 167 overlaps that of ops 156 to 167");
}

Test(findings, the_state_is_held_against_the_documents)
{
    edit_export("bucket_state_1.json", "1s/\"last_op\":150/\"last_op\":149/");
    expect_violation("edited", "layout", "catalog.1.3[]", 150, "last_op 149");
    edit_export("bucket_state_1.json", "1s/\"bytes\":37612/\"bytes\":1/");
    expect_violation("edited", "layout", "catalog.1.3[]", 150, "bucket_stats.bytes 1,");
    edit_export("bucket_state_1.json", "1d");
    expect_violation("edited", "layout", "catalog.1.3[]", 0, "no document in bucket_state");
    edit_export("bucket_data_1_1.json", "/\\\\\"green\\\\\"]/d");
    expect_violation("edited", "layout", "by_team.1.1[\"green\"]", 541, "the bucket has no ops");

    /* Ops 1 and 2 have checksums 3678272414 and 289789183, which wrap to -326905699. */
    edit_export("bucket_state_1.json", "1s/}$/,\"compacted_state\":{\"op_id\":2,\"checksum\":5}}/");
    expect_violation("edited", "sum", "catalog.1.3[]", 2, "add up to -326905699");
}

/* Runs each bucket's `patch` lines after a `load`, and returns how many buckets had some. */
static int try_remedies(const char *dump)
{
    json_t *report = parse_report(program_run(&box, NULL, "inspect", "--json", dump), 0), *bucket;
    size_t index, line_index;
    int tried = 0;
    json_array_foreach(json_object_get(report, "buckets"), index, bucket)
    {
        json_t *blocker = json_object_get(bucket, "blocker"), *line;
        json_t *patches = json_object_get(blocker, "patches");
        if (!json_array_size(patches)) continue;
        cr_expect_eq((int64_t)json_array_size(patches), number_in(blocker, "rows_to_touch"));
        cr_expect_gt(number_in(blocker, "ops_freed"), number_in(blocker, "rows_to_touch"));
        struct buffer scenario = {.arena = &box.arena};
        buffer_format(&scenario, "load \"%s\"\n", dump);
        json_array_foreach(patches, line_index, line)
            buffer_format(&scenario, "%s\n", json_string_value(line));
        buffer_format(&scenario, "commit\ncompact\nchecksum %s\n> count=%lld\n",
                      json_string_value(json_object_get(bucket, "bucket")),
                      number_in(json_object_get(bucket, "compacted"), "ops") -
                          number_in(blocker, "ops_freed"));
        struct outcome replay =
            program_run(&box, buffer_text(&scenario).data, "run", "-", "--allow", dump);
        cr_expect_eq(replay.status, 0, "%s%s", replay.out, replay.err);
        tried++;
    }
    json_decref(report);
    return tried;
}

Test(findings, the_forecast_comes_true_when_its_patch_lines_are_run)
{
    cr_expect_eq(try_remedies(data_path(&box.arena, "dumps/v3/dump")), 2);
    cr_expect_eq(try_remedies(data_path(&box.arena, "dumps/v3/export-relaxed")), 2);
    /* For a MongoDB source, the service keeps an empty document in place of the columns. */
    edit_export("source_records_1_aa0000000000000000000003.json",
                "s/\"data\":{\"$binary\":{\"base64\":\"[^\"]*/"
                "\"data\":{\"$binary\":{\"base64\":\"BQAAAAA=/");
    cr_expect_eq(try_remedies(sandbox_path(&box, "edited")), 2);
    struct outcome changing = program_run(
        &box, "load edited\npatch tasks c500d3f0-e43a-44fc-a286-c4fd368f9b31 a=1\n", "run", "-");
    expect_to_hold(changing.err, "the dump lacks the columns");
}

Test(findings, a_remedy_has_typed_keys_and_frees_more_than_it_touches)
{
    const char *report = run_with_dumps(&box, "bucketsim inspect \"$DUMPS/v3/dump\"").out;
    expect_to_hold(report, " patch profiles ana\n");
    expect_to_hold(report, " patch tasks uuid:c500d3f0-e43a-44fc-a286-c4fd368f9b31\n");
    /* In by_team["red"], nine rows would free three ops. */
    expect_to_hold(report, "keeps 3 dead ops from a CLEAR\n");
}

Test(findings, an_extract_replaces_no_file_of_the_dump)
{
    edit_export("bucket_state_1.json", "");
    static const struct {
        const char *path;
        int status;
    } cases[] = {
        {"edited/bucket_state_1.json", 2}, {"-", 2}, {"edited/a.scn", 0}, {"edited/a.scn", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = program_run(&box, NULL, "inspect", "edited", "--bucket", ANA,
                                             "--extract", cases[i].path);
        cr_expect_eq(outcome.status, cases[i].status, "%s: %s", cases[i].path, outcome.err);
    }
    cr_expect_eq(sandbox_read(&box, "edited/bucket_state_1.json").data[0], '{');
}

Test(findings, buckets_of_one_name_are_told_apart_by_their_stream)
{
    const struct text of_stream_1 = TEXT("\x10g\0\1\0\0\0");
    struct text ops =
        data_read(&box.arena, data_path(&box.arena, "dumps/v1/dump/powersync/bucket_data.bson"));
    struct buffer both = {.arena = &box.arena};
    buffer_append(&both, ops);
    buffer_append(&both, ops);
    for (size_t at = 0; at < ops.size; at++)
        if (text_starts_with(text_slice(ops, at, ops.size), of_stream_1)) both.data[at + 3] = 2;
    sandbox_write(&box, "ops", buffer_text(&both));

    struct outcome outcome = run_with_dumps(
        &box, "mkdir two; mv ops two/bucket_data.bson; cp \"$DUMPS\"/v1/dump/*/sync_rules.bson two;"
              "bucketsim inspect two --bucket 'by_user[\"ana\"]' --extract a.scn");
    expect_to_hold(outcome.out, "In by_user[\"ana\"] of stream 2, compacting is not enough");
    expect_to_hold(outcome.out, "A stream has no checkpoint");
    expect_to_hold(outcome.out, "the newest is extracted");
}

Test(findings, row_contents_are_printed_only_when_asked_for)
{
    const char *dump = data_path(&box.arena, "dumps/v3/dump");
    cr_expect_null(strstr(program_run(&box, NULL, "inspect", dump).out, "theme"));
    cr_expect_null(strstr(program_run(&box, NULL, "inspect", dump, "--json").out, "theme"));
    expect_to_hold(program_run(&box, NULL, "inspect", dump, "--show-data").out, "theme");
}

/* With the checkpoint at 200, most of the bucket's documents lie beyond a compaction's reach. */
Test(findings, live_rows_are_right_even_where_compaction_cannot_reach)
{
    edit_export("sync_rules.json", "s/\"last_checkpoint\":665/\"last_checkpoint\":200/");
    const char *name = "by_team.1.1[\"red\"]";
    json_t *report = parse_report(program_run(&box, NULL, "inspect", "edited", "--json", "--bucket",
                                              name, "--extract", "x.scn"),
                                  0);
    cr_expect_eq(number_in(bucket_in(report, name), "live_rows"), 10);
    cr_expect_gt(number_in(json_object_get(bucket_in(report, name), "compacted"), "put"), 100);
    cr_expect_eq(program_run(&box, NULL, "run", "x.scn").status, 0);
    json_decref(report);
}

static struct text report_within(const char *dump, size_t memory_bytes)
{
    struct inspection inspection = {0};
    struct error error;
    struct inspect_request request = {.source = data_path(&box.arena, "%s", dump),
                                      .memory_bytes = memory_bytes};
    cr_assert_eq(inspect(&request, &inspection, &error), STATUS_OK, "%s", error.message);
    struct buffer out = {.arena = &box.arena};
    inspection_write_json(&out, &inspection);
    inspection_free(&inspection);
    return buffer_text(&out);
}

Test(findings, going_through_the_disk_changes_nothing)
{
    cr_expect(text_equal(report_within("dumps/v3/dump", 2000), report_within("dumps/v3/dump", 0)));
    cr_expect(text_equal(report_within("dumps/v1/dump", 2000), report_within("dumps/v1/dump", 0)));
}

/* The rows of `read` that are of one kind. */
static json_int_t count_kind(const char *output, const char *kind)
{
    json_int_t count = 0;
    const char *wanted = text_format(&box.arena, " kind=%s ", kind).data;
    for (const char *at = output; (at = strstr(at, wanted)); at++) count++;
    return count;
}

static void expect_replay(const char *dump, json_t *recorded, const char *flag)
{
    const char *name = json_string_value(json_object_get(recorded, "name"));
    struct outcome cut =
        program_run(&box, NULL, "inspect", dump, "--bucket", name, "--extract", "x.scn", flag);
    cr_assert_eq(cut.status, 0, "%s", cut.err);

    json_t *after = json_object_get(recorded, "after");
    struct buffer scenario = {.arena = &box.arena};
    buffer_append(&scenario, sandbox_read(&box, "x.scn"));
    buffer_format(&scenario, "read\nbuckets\n> chunks=%lld", number_in(after, "documents"));
    if (json_object_get(after, "size"))
        buffer_format(&scenario, " bytes=%lld", number_in(after, "size"));
    struct outcome replay = program_run(&box, buffer_text(&scenario).data, "run", "-");
    cr_assert_eq(replay.status, 0, "%s: %s%s", name, replay.out, replay.err);

    static const char *const kinds[] = {"PUT", "REMOVE", "MOVE", "CLEAR"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cr_expect_eq(count_kind(replay.out, kinds[i]),
                     number_in(json_object_get(after, "ops"), kinds[i]), "%s of %s", kinds[i],
                     name);
}

static void expect_replays(const char *version, const char *flag)
{
    json_t *expected =
        json_load_file(data_path(&box.arena, "dumps/%s/expected.json", version), 0, NULL);
    json_t *buckets = json_object_get(expected, "buckets");
    for (size_t i = 0; i < 6; i++)
        expect_replay(data_path(&box.arena, "dumps/%s/dump", version), json_array_get(buckets, i),
                      flag);
    json_decref(expected);
}

Test(findings, an_extracted_bucket_compacts_as_the_real_one_did) { expect_replays("v3", NULL); }
Test(findings, so_does_one_of_single_ops) { expect_replays("v1", NULL); }
Test(findings, so_does_one_with_its_real_rows) { expect_replays("v3", "--show-data"); }

struct secrets {
    struct dump_visitor visitor;
    const char *bucket, *scenario;
    int ops;
};

static enum status expect_absent(struct dump_visitor *self, const struct dump_document *document,
                                 struct error *error)
{
    struct secrets *secrets = (struct secrets *)self;
    op_list ops = {.arena = &box.arena};
    if (!text_is(document->bucket, secrets->bucket)) return STATUS_OK;
    cr_assert_eq(dump_ops(document->kind, document->bson, &ops, error), STATUS_OK);
    vector_each (op, &ops) {
        secrets->ops++;
        const char *checksum = text_format(&box.arena, "=%lld\n", (long long)op->checksum).data;
        cr_expect_null(strstr(secrets->scenario, checksum));
        if (!op_has_row(op)) continue;
        /* A short id, such as 7, is bound to occur as part of something else. */
        static const char *const around[][2] = {
            {"id=", " "}, {"id=\"", "\""}, {"key=", " "}, {"", ""}};
        for (size_t i = 0; i < COUNT_OF(around) - (op->row_id.size < 8); i++) {
            struct text id = text_format(&box.arena, "%s%.*s%s", around[i][0],
                                         TEXT_ARGS(op->row_id), around[i][1]);
            cr_expect_null(strstr(secrets->scenario, id.data), "%s", id.data);
        }
    }
    return STATUS_OK;
}

Test(findings, an_extracted_bucket_holds_no_original_id_or_data)
{
    static const char *const buckets[] = {ANA, "by_team.1.1[\"blue\"]", "catalog.1.3[]"};
    const char *dump = data_path(&box.arena, "dumps/v3/dump");
    for (size_t i = 0; i < COUNT_OF(buckets); i++) {
        program_run(&box, NULL, "inspect", dump, "--bucket", buckets[i], "--extract", "x.scn");
        struct secrets secrets = {{expect_absent}, buckets[i], sandbox_read(&box, "x.scn").data, 0};
        struct dump_request request = {.source = dump, .kinds = DUMP_OP_KINDS};
        struct error error;
        cr_assert_eq(dump_read(&request, &secrets.visitor, &error), STATUS_OK);
        cr_expect_geq(secrets.ops, 29);
        cr_expect_null(strchr(secrets.scenario, '{'));
        cr_expect_null(strstr(secrets.scenario, "by_"));
    }
}

/* Without subkeys, `size` is the data's length. The checksums are those of the rows a and c. */
Test(findings, documents_of_pull_request_617_are_judged_and_compacted_by_its_rules)
{
    static const char op[] =
        "{'o':%d,'op':'PUT','source_table':{'$oid':'000000000000000000000001'},"
        "'source_key':'%c','table':'items','row_id':'%c','checksum':%lld,"
        "'data':'{\\'id\\':\\'%c\\'}'}";
    struct buffer dump = {.arena = &box.arena};
    for (int id = 1; id <= 4; id++) {
        char row = "aaca"[id - 1];
        long long checksum = row == 'a' ? 1433097278 : 2474015408;
        buffer_format(&dump,
                      "{'_id':{'b':'b.1.1[]','o':%d},'min_op':%d,'checksum':%lld,'count':1,"
                      "'size':10,'ops':[",
                      id, id, checksum);
        buffer_format(&dump, op, id, row, row, checksum, row);
        buffer_string(&dump, "]}\n");
    }
    for (size_t i = 0; i < dump.size; i++)
        if (dump.data[i] == '\'') dump.data[i] = '"';

    json_t *report =
        parse_report(program_run(&box, buffer_text(&dump).data, "inspect", "-", "--json",
                                 "--bucket", "b.1.1[]", "--extract", "x.scn"),
                     0);
    json_t *compacted = json_object_get(bucket_in(report, "b.1.1[]"), "compacted");
    cr_expect_eq(number_in(compacted, "ops"), 3);
    cr_expect_eq(number_in(compacted, "size"), 20);
    expect_to_hold(sandbox_read(&box, "x.scn").data, "profile rechunk");
    cr_expect_eq(program_run(&box, NULL, "run", "x.scn").status, 0);
    json_decref(report);
}
