/* The server's own profiler says how much each query looked at. */
#include "tests/backends/conformance.h"
#include "tests/backends/mongodb/bare_driver.h"

enum { DOCUMENTS = 300, FEW = 12 };

static const struct collection LOOKUPS = {COLLECTION_PARAMETER_INDEX, .stream = 1, .id = 1};
static mongoc_client_t *client;
static const char *database;

static void fill(void)
{
    struct transaction transaction = transaction_new(&f.arena);
    for (int i = 0; i < DOCUMENTS; i++) {
        const char *bucket = text_format(&f.arena, "b%d", i % 3).data;
        transaction_add(&transaction, WRITE_INSERT, &DATA, chunk(bucket, i, i));
        transaction_add(&transaction, WRITE_INSERT, &STATE,
                        json("{'_id': {'d': '%d', 'b': 'b%d'}, 'last_op': %d,"
                             " 'next_compact_check': %d}",
                             i / 2, i, i, i));
        transaction_add(&transaction, WRITE_INSERT, &RECORDS,
                        json("{'_id': %d, 'pending_delete': %d}", i, i));
        transaction_add(&transaction, WRITE_INSERT, &LOOKUPS,
                        json("{'_id': %d, 'lookup': %d, 'key': 1}", i, i / 2));
    }
    create(&DATA);
    create(&STATE);
    create(&RECORDS);
    create(&LOOKUPS);
    assert_ok(&f, store_apply(&f.context, &transaction));
}

static void set_up(void)
{
    fixture_open(&f);
    storage_release(f.storage, f.backend);
    storage_close(f.storage);
    assert_ok(&f, storage_open(fixture_backend_spec(), true, &f.storage, &f.error));
    assert_ok(&f, storage_acquire(f.storage, &f.backend, &f.error));
    f.context.backend = f.backend;
    database = storage_kept(f.storage, 0);
    client = bare_client(fixture_backend_spec());
    fill();
    bare_command(client, database, json("{'profile': 2}"), &f.arena);
}

static void tear_down(void)
{
    bare_command(client, database, json("{'profile': 0}"), &f.arena);
    bare_command(client, database, json("{'dropDatabase': 1}"), &f.arena);
    mongoc_client_destroy(client);
    fixture_close(&f);
}

Test(plans, no_query_looks_at_much_more_than_it_finds, .init = set_up, .fini = tear_down)
{
    struct key_range two[] = {{chunk_key("b0", 293), bucket_key("b0"), .low_open = true},
                              {bucket_key("b2"), .high = chunk_key("b2", 5)}};
    struct key_range few = {key_of(item_i64(100)), key_of(item_i64(101)), .low_open = true};
    struct key_range bucket = {bucket_key("b1"), .high = bucket_key("b1")};
    const struct scan scans[] = {
        {DATA, INDEX_KEY, two, 2, .bounds_min_op = true, .max_min_op = 298},
        {DATA, INDEX_KEY, &bucket, 1, .max_count = 2, .without_ops = true},
        {DATA, INDEX_KEY, (struct key_range[]){bucket, two[1]}, 2, .max_count = 2},
        within(STATE, INDEX_KEY, (struct key_range){bucket_key("7"), .high = bucket_key("7")}),
        within(STATE, INDEX_LAST_OP, few),
        within(STATE, INDEX_NEXT_CHECK, few),
        within(RECORDS, INDEX_KEY, few),
        within(RECORDS, INDEX_PENDING_DELETE, few),
        within(LOOKUPS, INDEX_LOOKUP, few),
    };
    for (size_t i = 0; i < COUNT_OF(scans); i++)
        cr_expect(scan(scans[i]).count && scan(backwards(scans[i])).count, "scan %zu", i);
    struct range_sum sums[2];
    assert_ok(&f, store_sum(&f.context, &scans[0], sums));
    cr_expect_not_null(get(&DATA, chunk_key("b1", 100)).data);

    struct text queries = bare_batch(
        client, database,
        json("{'find': 'system.profile', 'filter': {'planSummary': {'$exists': true}}}"), &f.arena);
    cr_expect_eq(doc_count(queries), 2 * COUNT_OF(scans) + 2);
    for (struct doc_cursor query = doc_fields(queries); doc_next(&query);) {
        struct text entry = query.item.bytes;
        cr_expect(!strstr(doc_get(entry, "planSummary").bytes.data, "COLLSCAN") &&
                      doc_integer(entry, "keysExamined") <= FEW &&
                      doc_integer(entry, "docsExamined") <= FEW,
                  "%d keys by %s for %s", (int)doc_integer(entry, "keysExamined"),
                  doc_get(entry, "planSummary").bytes.data,
                  document_to_json(&f.arena, doc_get(entry, "command").bytes));
    }
}
