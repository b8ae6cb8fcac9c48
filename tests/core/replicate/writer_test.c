#include "backends/wrappers/failing.h"
#include "core/replicate/job.h"
#include "tests/core/replicate/rig.h"
#include "tests/support/data.h"

#define BY_OWNER                                                                                   \
    "bucket_definitions:\n  by_owner:\n    parameters: SELECT request.user_id() AS owner\n"        \
    "    data:\n      - SELECT * FROM items WHERE owner = bucket.owner\n"

#define WITH_EVENT                                                                                 \
    "config: {edition: 3}\nstreams:\n  all:\n    query: SELECT * FROM items\n"                     \
    "event_definitions:\n  acks:\n    payloads:\n"                                                 \
    "      - SELECT user_id, client_id, checkpoint FROM items\n"

static struct rig rig;

static void open_rig(void) { rig_open(&rig); }
static void close_rig(void) { rig_close(&rig); }

TestSuite(writer, .init = open_rig, .fini = close_rig);

static struct documents recorded_documents(const char *collection)
{
    struct arena *arena = &rig.fixture.arena;
    struct text file =
        data_read(arena, data_path(arena, "dumps/v3/dump/powersync/%s.bson", collection));
    VECTOR(struct text) documents = {.arena = arena};
    for (size_t at = 0; at < file.size; at += load_u32(file.data + at))
        vector_push(&documents, text_slice(file, at, at + load_u32(file.data + at)));
    REQUIRE(documents.count > 0);
    return (struct documents){.items = documents.items, .count = documents.count};
}

static struct documents recorded_records(int table)
{
    return recorded_documents(
        text_format(&rig.fixture.arena, "source_records_1_aa%022d", table).data);
}

Test(writer, source_records_equal_the_real_services_byte_for_byte)
{
    /* The recorded writer kept each row in its record, as it does for a SQL source. */
    struct setting sql;
    rig_ok(&rig, setting_parse(TEXT("source"), TEXT("postgres"), &sql, &rig.fixture.error));
    knobs_set(&rig.fixture.context.knobs, sql);
    static const char *const tables[] = {"products", "members", "tasks", "profiles", "events"};
    struct text config = recorded_documents("sync_config").items[0];
    for (int i = 0; i < 5; i++)
        source_db_truncate(&rig.source, text_of(tables[i])); /* Their ids. */
    rig_deploy(&rig, doc_get(config, "content").bytes.data, true);
    for (int i = 0; i < 5; i++) {
        struct documents recorded = recorded_records(i + 1);
        vector_each (record, &recorded)
            rig_ok(&rig, source_db_put(&rig.source, text_of(tables[i]), doc_get(*record, "_id"),
                                       doc_get(*record, "data").bytes, &rig.fixture.error));
    }
    rig_save_all(&rig);
    rig_commit(&rig);

    for (int i = 0; i < 5; i++) {
        struct documents recorded = recorded_records(i + 1), ours = rig_records(&rig, i + 1);
        cr_assert(recorded.count > 0 && ours.count == recorded.count);
        vector_each (record, &recorded) {
            bool found = false;
            vector_each (own, &ours) found |= text_equal(*own, *record);
            cr_assert(found, "%s", document_to_json(&rig.fixture.arena, *record));
        }
    }
}

Test(writer, a_tombstone_holds_the_spare_id_until_a_commit_erases_it)
{
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, true);
    rig_put(&rig, "a", "");
    rig_delete(&rig, "a");
    rig_save_all(&rig);
    rig_flush(&rig, KEEP_RESUME_LSN);

    struct text expected = document_from_json(
        &rig.fixture.arena, "{'_id': 'a', 'buckets': [], 'data': null, 'lookups': [],"
                            " 'pending_delete': {'$numberLong': '3'}}");
    cr_assert_eq(rig_records(&rig, 1).count, 1);
    cr_expect(text_equal(rig_records(&rig, 1).items[0], expected));

    rig_restart(&rig);
    rig.cursor = 2;
    cr_expect_eq(rig_commit(&rig).checkpoint, 3);
    cr_expect_eq(rig_records(&rig, 1).count, 0);
}

Test(writer, more_tombstones_than_fit_a_transaction_are_all_erased)
{
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, true);
    for (const char *id = "a\0b\0c\0d\0e\0"; *id; id += 2) rig_delete(&rig, id);
    rig_save_all(&rig);
    rig_flush(&rig, rig.cursor);
    cr_expect_eq(rig_records(&rig, 1).count, 5);

    rig.fixture.context.knobs.transaction_max_ops = 2;
    cr_expect_eq(rig_commit(&rig).checkpoint, 5);
    cr_expect_eq(rig_records(&rig, 1).count, 0);
}

/* 12 for the missing row before, 12 + 2 + 1 for the id, 12 + 1 + 2 for the emoji, which is two
 * UTF-16 units, 12 + 1 + 8 for the number and 12 + 1 + 4 for the null: 80 in all. */
Test(writer, the_buffer_flushes_above_its_estimated_size_and_not_at_it)
{
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, true);
    for (int64_t limit = 79; limit <= 80; limit++) {
        rig.fixture.context.knobs.flush_max_bytes = limit;
        rig_put(&rig, "a", ", 't': '\xf0\x9f\x8e\x89', 'n': 1.5, 'z': null");
        cr_expect_eq(rig_save_next(&rig), limit == 79);
        rig_flush(&rig, rig.cursor);
    }
}

Test(writer, a_change_that_no_definition_reads_is_not_buffered)
{
    rig_deploy(&rig, BY_OWNER, true);
    source_db_truncate(&rig.source, TEXT("others"));
    cr_expect_not(rig_save_next(&rig));
    cr_expect_eq(writer_buffered(rig.writer), 0);
}

Test(writer, a_streamed_insert_over_a_record_removes_nothing)
{
    rig_deploy(&rig, BY_OWNER, true);
    rig_put(&rig, "a", ", 'owner': 'u1'");
    rig_put(&rig, "a", ", 'owner': 'u2'");
    rig_save_next(&rig);
    struct source_entry again = source_db_entry(&rig.source, ++rig.cursor);
    again.kind = ENTRY_INSERT;
    writer_save(rig.writer, &again);
    rig_commit(&rig);
    expect_chunks(&rig, 1, "[a@1][a@2]");
}

Test(writer, a_replay_publishes_nothing_until_it_has_passed_what_was_flushed)
{
    rig_deploy(&rig, BY_OWNER, true);
    rig_put(&rig, "a", ", 'owner': 'u1'");
    rig_put(&rig, "a", ", 'owner': 'u2'");
    rig_save_all(&rig);
    rig_flush(&rig, KEEP_RESUME_LSN);

    rig_restart(&rig);
    cr_assert_eq(rig.cursor, 0);
    rig_save_next(&rig);
    struct commit_result early = rig_commit(&rig); /* Storage now has the row in both buckets. */
    cr_expect(early.blocked && !early.published);

    rig_save_next(&rig);
    struct commit_result late = rig_commit(&rig);
    cr_expect(late.published && !late.blocked);
    cr_expect_eq(late.checkpoint, 6);
    cr_expect_eq(rig.writer->checkpoint_lsn, 2);
    expect_chunks(&rig, 1, "[a@1 -a@3][a@4][-a@6][a@2][a@5]");
}

Test(writer, a_flush_that_fails_half_way_is_read_again_from_its_start)
{
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, true);
    rig_put(&rig, "a", "");
    rig_save_all(&rig);
    rig_commit(&rig);

    struct failing_backend failing;
    failing_backend_init(&failing, rig.fixture.context.backend);
    rig.fixture.context.backend = &failing.wrapper.backend;
    rig.fixture.context.knobs.transaction_max_ops = 2;
    for (const char *id = "b\0c\0d\0"; *id; id += 2) rig_put(&rig, id, "");
    rig_save_all(&rig);
    failing_backend_arm(&failing, FAIL_WITH_ERROR, 1, 1);

    bool done = false;
    rig_ok(&rig, writer_flush_step(rig.writer, rig.now_ms, 4, &done));
    cr_assert_eq(writer_flush_step(rig.writer, rig.now_ms, 4, &done), STATUS_FAILED);
    rig_restart(&rig);
    cr_expect_eq(rig.cursor, 1);
    rig_save_all(&rig);
    rig_commit(&rig);
    expect_chunks(&rig, 1, "[a@1][b@2 c@3][b@4 c@5][d@6]");
    rig.fixture.context.backend = failing.wrapper.inner;
}

Test(writer, a_deploy_between_two_steps_makes_the_writer_stale)
{
    rig_deploy(&rig, WITH_EVENT, true);
    rig_commit(&rig);
    rig_put(&rig, "a", "");
    rig_save_all(&rig);
    rig_store_config(&rig, "config: {edition: 3}\nstreams: {}\n");

    bool done = false;
    cr_expect_eq(writer_flush_step(rig.writer, rig.now_ms, rig.cursor, &done), STATUS_CONFLICT);
    expect_chunks(&rig, 1, "");
}

Test(writer, a_first_activation_stops_no_config)
{
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, true);
    struct commit_result first = rig_commit(&rig);
    cr_expect(first.published && !first.configs_changed);

    rig_deploy(&rig, BY_OWNER, true);
    cr_expect(rig_commit(&rig).configs_changed);
}

Test(writer, the_handler_keys_by_user_and_client_and_ignores_what_is_no_checkpoint)
{
    struct text event = TEXT("acks");
    rig.options.checkpoint_event = &event;
    rig_deploy(&rig, WITH_EVENT, true);
    rig_put(&rig, "a", ", 'user_id': 'u1', 'client_id': 'phone', 'checkpoint': '5'");
    rig_put(&rig, "b", ", 'user_id': {'$numberLong': '7'}, 'checkpoint': 6.0");
    rig_put(&rig, "c", ", 'user_id': 'u3', 'checkpoint': 'soon'");
    rig_put(&rig, "d", ", 'checkpoint': '8'");
    rig_save_all(&rig);
    cr_expect_eq(writer_buffered(rig.writer), 6);
    cr_expect_eq(rig_commit(&rig).checkpoint, 5);

    struct scan by_user = {
        .collection = {.kind = COLLECTION_CUSTOM_CHECKPOINTS, .stream = 1, .id = 1},
        .index = INDEX_USER};
    struct documents found;
    rig_ok(&rig, store_scan(&rig.fixture.context, &by_user, &rig.fixture.arena, &found));
    cr_assert_eq(found.count, 2);
    cr_expect(text_is(doc_get(found.items[0], "user_id").bytes, "7"));
    cr_expect_eq(doc_integer(found.items[0], "checkpoint"), 6);
    cr_expect(text_is(doc_get(found.items[1], "user_id").bytes, "u1/phone"));
    cr_expect_eq(doc_integer(found.items[1], "checkpoint"), 5);
    cr_expect_eq(doc_integer(found.items[1], "op_id"), 5);
}
