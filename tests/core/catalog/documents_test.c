/* What the real service stored must read back, and be written again, byte for byte. */
#include "core/catalog/sequence.h"
#include "core/catalog/source_table.h"
#include "tests/support/catalog.h"
#include "tests/support/data.h"

static struct fixture f;

static void set_up(void) { fixture_open(&f); }
static void tear_down(void) { fixture_close(&f); }

TestSuite(documents, .init = set_up, .fini = tear_down);

/* Stores a collection of the recorded dump, and gives its documents as they were written. */
static struct transaction restore(const char *name)
{
    struct text rest =
        data_read(&f.arena, data_path(&f.arena, "dumps/v3/dump/powersync/%s.bson", name));
    struct collection collection;
    cr_assert(collection_parse(text_of(name), &collection));
    struct transaction recorded = transaction_new(&f.arena);
    while (rest.size) {
        size_t size = load_u32(rest.data);
        transaction_add(&recorded, WRITE_INSERT, &collection, text_slice(rest, 0, size));
        rest = text_slice(rest, size, rest.size);
    }
    assert_ok(&f, store_create(&f.context, &collection));
    assert_ok(&f, store_apply(&f.context, &recorded));
    return recorded;
}

static void expect_same(const struct transaction *written, const struct transaction *recorded)
{
    cr_assert_eq(written->writes.count, recorded->writes.count);
    for (size_t i = 0; i < written->writes.count; i++)
        cr_expect_str_eq(document_to_json(&f.arena, written->writes.items[i].document),
                         document_to_json(&f.arena, recorded->writes.items[i].document));
}

Test(documents, replication_stream)
{
    struct transaction recorded = restore("sync_rules"), written = transaction_new(&f.arena);
    struct replication_stream stream;
    assert_ok(&f, stream_load(&f.context, 1, &f.arena, &stream));
    cr_expect_eq(stream.resume_lsn, 0x80);
    stream_put(&stream, &f.arena, &written);
    expect_same(&written, &recorded);

    struct served served;
    assert_ok(&f, served_load(&f.context, &f.arena, &served));
    cr_expect(served_has_checkpoint(&served));
    cr_expect_eq(served.stream, 1);
    cr_expect_eq(served.config.checkpoint, 665);
}

Test(documents, sync_config)
{
    struct transaction recorded = restore("sync_config"), written = transaction_new(&f.arena);
    REQUIRE(recorded.writes.items);
    struct oid id = oid_of(doc_get(recorded.writes.items[0].document, "_id"));
    struct stored_config config;
    assert_ok(&f, config_load(&f.context, &id, &f.arena, &config));
    cr_expect(text_is(config.mappings[DEFINITION_BUCKET].items[0].bucket_prefix, "catalog.1.3"));
    config_put(&config, &f.arena, &written);
    expect_same(&written, &recorded);
}

Test(documents, source_tables)
{
    struct transaction recorded = restore("source_table_1"), written = transaction_new(&f.arena);
    struct source_tables tables;
    assert_ok(&f, source_tables_load(&f.context, 1, &f.arena, &tables));
    vector_each (table, &tables) source_table_put(table, &f.arena, &written);
    expect_same(&written, &recorded);
}

Test(documents, counting_goes_on_from_the_real_services_storage)
{
    restore("sync_rules");
    restore("source_table_1");
    restore("op_id_sequence");
    struct catalog_counters counters;
    assert_ok(&f, catalog_counters_load(&f.context, &f.arena, &counters));
    cr_expect_eq(counters.streams, 1);
    cr_expect_eq(counters.source_tables, 5);
}
