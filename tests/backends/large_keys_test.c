/* Keys and bounds of a size at which MongoDB's commands and oplog entries overflow. */
#include "tests/backends/conformance.h"

TestSuite(large_keys, .init = open_fixture, .fini = close_fixture);

enum { KIB = 1 << 10, MIB = 1 << 20 };

static struct bson_item letters(char letter, size_t size)
{
    char *bytes = arena_alloc(&f.arena, size);
    memset(bytes, letter, size);
    struct text text = {bytes, size};
    return item_string(text);
}

static struct text document_of(struct bson_item id, const char *name, struct bson_item value)
{
    struct buffer out = {.arena = &f.arena};
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", id);
    doc_put(&out, name, value);
    return doc_end(&out, start);
}

static struct text chunk_in(struct bson_item bucket, int64_t op)
{
    struct buffer id = {.arena = &f.arena}, out = {.arena = &f.arena};
    size_t id_start = doc_begin(&id), start = doc_begin(&out);
    doc_put(&id, "b", bucket);
    doc_put(&id, "o", item_i64(op));
    doc_put(&out, "_id", item_document(doc_end(&id, id_start)));
    doc_put(&out, "min_op", item_i64(op - 1));
    doc_put(&out, "checksum", item_i64(10 * op));
    return doc_end(&out, start);
}

static struct key_range only(struct bson_item part)
{
    return (struct key_range){.low = key_of(part), .high = key_of(part)};
}

Test(large_keys, a_key_counts_twice_towards_the_limit_on_a_document)
{
    create(&RECORDS);
    struct bson_item key = letters('k', 8 * MIB + 3 * KIB);
    assert_ok(&f, apply({WRITE_REPLACE, RECORDS, .document = document_of(key, "n", item_i32(1))}));
    assert_ok(&f, apply({WRITE_REPLACE, RECORDS, .document = document_of(key, "n", item_i32(2))}));
    cr_expect_eq(doc_integer(get(&RECORDS, key_of(key)), "n"), 2);

    struct text refused[] = {document_of(letters('k', 10 * MIB), "n", item_i32(3)),
                             document_of(letters('k', 2 * MIB), "n", letters('v', 13 * MIB))};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        cr_expect_eq(apply({WRITE_INSERT, RECORDS, .document = refused[i]}), STATUS_REFUSED);
        cr_expect_str_eq(f.error.code, "document-too-large");
    }
    cr_expect_null(get(&RECORDS, key_of(letters('k', 20 * MIB))).data);
    assert_ok(&f, apply({WRITE_DELETE, RECORDS, .document = document_of(key, "n", item_i32(2))}));
    cr_expect_eq(scan(all_of(RECORDS)).count, 0);
}

Test(large_keys, an_index_is_scanned_by_a_large_value)
{
    const struct collection users = {.kind = COLLECTION_WRITE_CHECKPOINTS};
    struct bson_item user = letters('u', 9 * MIB);
    create(&users);
    insert(&users, document_of(item_i32(1), "user_id", letters('u', 1)));
    insert(&users, document_of(item_i32(2), "user_id", user));
    insert(&users, document_of(item_i32(3), "user_id", letters('v', 1)));
    cr_expect_str_eq(scanned(within(users, INDEX_USER, only(user)), "_id"), "2");
}

Test(large_keys, a_bucket_with_a_large_name_is_read_and_summed)
{
    struct bson_item name = letters('b', 3 * MIB);
    create(&DATA);
    insert(&DATA, chunk("a", 1, 2));
    insert(&DATA, chunk_in(name, 4));
    insert(&DATA, chunk_in(name, 6));
    struct key_range ranges[] = {only(letters('a', 1)), only(name), only(letters('c', 9 * MIB))};
    struct scan all = {DATA, .ranges = ranges, .range_count = COUNT_OF(ranges)};
    cr_expect_str_eq(scanned(backwards(all), "_id.o"), "6 4 2");

    struct range_sum sums[COUNT_OF(ranges)];
    assert_ok(&f, store_sum(&f.context, &all, sums));
    cr_expect(sums[0].documents == 1 && sums[0].checksum == 20 && sums[0].count == 2);
    cr_expect(sums[1].documents == 2 && sums[1].checksum == 100);
    cr_expect(sums[1].first_op == 3 && sums[1].last_op == 6);
    cr_expect_eq(sums[2].documents, 0);
}

Test(large_keys, many_long_bucket_names_are_asked_for_at_once)
{
    enum { BUCKETS = 90 };
    struct key_range ranges[BUCKETS];
    for (int i = 0; i < BUCKETS; i++) ranges[i] = only(letters((char)('!' + i), 100 * KIB));
    create(&DATA);
    insert(&DATA, chunk_in(ranges[5].low.parts[0], 4));
    insert(&DATA, chunk_in(ranges[80].low.parts[0], 2));
    struct scan all = {DATA, .ranges = ranges, .range_count = BUCKETS};
    cr_expect_str_eq(scanned(all, "_id.o"), "4 2");

    struct range_sum sums[BUCKETS];
    assert_ok(&f, store_sum(&f.context, &all, sums));
    cr_expect(sums[5].checksum == 40 && sums[6].checksum == 0 && sums[80].checksum == 20);
}
