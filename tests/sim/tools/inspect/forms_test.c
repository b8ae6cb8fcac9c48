/* Every form of a dump gives the same figures, and what cannot be read is named. */
#include "core/base/doc.h"
#include "tests/sim/tools/inspect/expected.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(forms, .init = open_box, .fini = close_box);

static void expect_v3(const char *command)
{
    expect_recorded(&box, run_with_dumps(&box, command), "v3");
}

static void expect_refusal(const char *command, const char *message)
{
    struct outcome outcome = run_with_dumps(&box, command);
    cr_expect_eq(outcome.status, 2, "%s: exit %d", command, outcome.status);
    expect_to_hold(outcome.err, message);
    cr_expect_str_empty(outcome.out);
}

Test(forms, each_recorded_form_gives_the_real_services_figures)
{
    static const char *const forms[] = {
        "dump",           "dump/powersync",   "dump-gzip",           "powersync.archive",
        "export-relaxed", "export-canonical", "powersync.archive.gz"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        expect_v3(
            text_format(&box.arena, "bucketsim inspect --json \"$DUMPS/v3/%s\"", forms[i]).data);
    expect_recorded(&box, run_with_dumps(&box, "bucketsim inspect --json \"$DUMPS/v1/dump\""),
                    "v1");
}

Test(forms, the_form_is_told_from_the_content)
{
    expect_v3("cat \"$DUMPS/v3/powersync.archive\" | bucketsim inspect --json -");
    expect_v3("bucketsim inspect --json - < \"$DUMPS/v3/powersync.archive.gz\"");
    expect_v3("cp \"$DUMPS/v3/powersync.archive.gz\" a.json && bucketsim inspect --json a.json");
    expect_v3("cat \"$DUMPS\"/v3/dump/*/bucket_data_*.bson > b && bucketsim inspect --json b");
    expect_v3("cat \"$DUMPS\"/v3/dump-gzip/*/bucket_data_*.bson.gz | bucketsim inspect --json -");
    expect_v3("cd \"$DUMPS/v3/export-relaxed\" && cat bucket_* sync_rules.json |"
              " bucketsim inspect --json -");
}

Test(forms, a_folders_files_are_read_whatever_their_names_and_strays_passed_over)
{
    expect_v3("mkdir d; cd d; E=\"$DUMPS/v3/export-relaxed\"; cp \"$E\"/bucket_data_1_1.json .;"
              "cp \"$E\"/bucket_data_1_2.json bucket_data_1_2.txt;"
              "cp \"$E\"/bucket_data_1_3.json third; echo '[draft] notes' > README;"
              "bucketsim inspect --json .");
    expect_refusal("chmod u+w d/*; echo '{' >> d/bucket_data_1_2.txt;"
                   "bucketsim inspect d",
                   "bucket_data_1_2.txt");
}

static struct text whole_export(size_t flags, bool as_array)
{
    struct buffer out = {.arena = &box.arena};
    for (int definition = 1; definition <= 3; definition++) {
        struct text file = data_read(
            &box.arena,
            data_path(&box.arena, "dumps/v3/export-relaxed/bucket_data_1_%d.json", definition));
        for (const char *line = file.data; *line; line = strchr(line, '\n') + 1) {
            json_t *document = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
            char *laid_out = json_dumps(document, flags);
            buffer_format(&out, "%s%s\n\n", !as_array ? "" : out.size ? "," : "[", laid_out);
            free(laid_out);
            json_decref(document);
        }
    }
    if (as_array) buffer_byte(&out, ']');
    return buffer_text(&out);
}

Test(forms, exports_as_people_save_them_read_like_clean_ones)
{
    sandbox_write(&box, "pretty", whole_export(JSON_INDENT(2), false));
    sandbox_write(&box, "array", whole_export(JSON_SORT_KEYS | JSON_ENSURE_ASCII, true));
    expect_v3("bucketsim inspect --json pretty");
    expect_v3("bucketsim inspect --json array");
    expect_v3("(printf '\\357\\273\\277'; sed 's/$/\\r/' pretty) | bucketsim inspect --json -");
    expect_v3("iconv -f UTF-8 -t UTF-16 pretty | bucketsim inspect --json -");
    expect_v3("(printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE array) | gzip | bucketsim inspect "
              "--json -");
    expect_refusal("iconv -f UTF-8 -t UTF-16LE pretty >le; bucketsim inspect le",
                   "byte order mark");
    expect_refusal("iconv -f UTF-8 -t UTF-16BE array >be; bucketsim inspect be", "byte order mark");
}

/* The first document of bucket_data_1_3 is its only one. */
Test(forms, a_truncated_file_is_named_with_offset_and_cause)
{
    expect_refusal("head -c 1000 \"$DUMPS/v3/dump/powersync/bucket_data_1_3.bson\" > cut.bson;"
                   "bucketsim inspect cut.bson",
                   "cut.bson: at offset 0: the file is truncated: it ends after 1000 of this "
                   "document's 37730 bytes");
    expect_refusal("(cat \"$DUMPS/v3/dump/powersync/bucket_data_1_3.bson\"; printf ab) > end.bson;"
                   "bucketsim inspect end.bson",
                   "end.bson: at offset 37730: the file is truncated");
    expect_refusal(
        "head -c 20000 \"$DUMPS/v3/powersync.archive.gz\" > a.gz; bucketsim inspect a.gz",
        "a.gz: at offset 20000: the gzip data is truncated");
    expect_refusal("head -c 300 \"$DUMPS/v3/export-relaxed/bucket_data_1_3.json\" > cut.json;"
                   "bucketsim inspect cut.json",
                   "at offset 0: the file is truncated");
    expect_refusal("(echo '['; cat \"$DUMPS/v3/export-relaxed/bucket_data_1_3.json\") |"
                   "bucketsim inspect -",
                   "its array does not end");
}

Test(forms, an_archive_cut_at_the_end_of_a_block_is_still_truncated)
{
    struct text archive =
        data_read(&box.arena, data_path(&box.arena, "dumps/v3/powersync.archive"));
    size_t end = 4;
    while (load_u32(archive.data + end) != UINT32_MAX) end += load_u32(archive.data + end);
    sandbox_write(&box, "prelude", text_slice(archive, 0, end + 4));
    expect_refusal("bucketsim inspect prelude", "the archive is truncated: it ends before");
}

Test(forms, a_corrupt_file_is_named_with_offset_and_cause_and_none_of_its_text)
{
    struct text file = data_read(
        &box.arena, data_path(&box.arena, "dumps/v3/dump/powersync/bucket_data_1_3.bson"));
    char *copy = arena_copy(&box.arena, file.data, file.size);
    store_u32(copy + 9, 1 << 30); /* The length of _id. */
    sandbox_write(&box, "bad.bson", (struct text){copy, file.size});
    expect_refusal("bucketsim inspect bad.bson",
                   "bad.bson: at offset 9: a document's length is impossible");

    sandbox_write(&box, "bad.json", TEXT("\n\n{\"_id\": {\"b\": \"x\", \"o\": 1}, secret}\n"));
    expect_refusal("bucketsim inspect bad.json", "bad.json:3");
    cr_expect_null(strstr(run_with_dumps(&box, "bucketsim inspect bad.json").err, "secret"));
}

Test(forms, what_cannot_be_read_is_named)
{
    expect_refusal("printf 'PGDMP\\1\\16' | bucketsim inspect -", "Postgres storage");
    expect_refusal("printf -- '--\\n-- PostgreSQL database dump\\n' | bucketsim inspect -",
                   "Postgres storage");
    expect_refusal("echo '{\"group_id\": 1, \"bucket_name\": \"b[]\", \"op_id\": 1}' |"
                   "bucketsim inspect -",
                   "Postgres storage");
    expect_refusal("sed 's/\"storage_version\":3/\"storage_version\":5/'"
                   " \"$DUMPS/v3/export-relaxed/sync_rules.json\" | bucketsim inspect -",
                   "storage version 5 is unknown");
    expect_refusal("tar -cf all.tar -C \"$DUMPS\" v1; bucketsim inspect all.tar",
                   "unpack it first");
    expect_refusal(
        "echo '{\"_id\": {\"g\": null, \"b\": \"b[]\", \"o\": 1}}' | bucketsim inspect -",
        "_id.g is not an integer");
    expect_refusal("mkdir none; bucketsim inspect none", "no bucket storage was found");
    expect_refusal("bucketsim inspect absent", "absent: cannot read it");
    expect_refusal("bucketsim inspect \"$DUMPS/v3/dump\" --bucket nothing", "no ops of a bucket");
}

Test(forms, two_databases_are_not_mixed)
{
    expect_refusal("mkdir two; cp -r \"$DUMPS/v3/dump/powersync\" two/new;"
                   "cp -r \"$DUMPS/v1/dump/powersync\" two/old; chmod -R u+w two;"
                   "bucketsim inspect two",
                   "both 'new' and 'old' hold storage");
    expect_v3("bucketsim inspect --json two --database new");
}

Test(forms, ops_in_object_storage_are_named_and_the_other_buckets_still_reported)
{
    struct outcome outcome = run_with_dumps(
        &box, "cd \"$DUMPS/v3/export-relaxed\"; (cat bucket_data_1_1.json;"
              " sed 's/\"ops\":.*/\"storage_ref\":{\"path\":\"p\"}}/' bucket_data_1_3.json) |"
              " bucketsim inspect --json -");
    json_t *report = parse_report(outcome, 2);
    expect_to_hold(outcome.err, "object storage");
    json_t *catalog = bucket_in(report, "catalog.1.3[]");
    cr_expect_eq(number_in(catalog, "offloaded_chunks"), 1);
    cr_expect_eq(number_in(catalog, "checksum"), 787878207);
    cr_expect(json_is_null(json_object_get(catalog, "compacted")));
    cr_expect_eq(number_in(bucket_in(report, "by_team.1.1[\"red\"]"), "live_rows"), 10);
    json_decref(report);
}
