#include "tests/backends/conformance.h"
#include "tests/support/sorted_values.h"

TestSuite(reading, .init = open_fixture, .fini = close_fixture);

/* Bucket "ab" follows "a", whose name begins it. */
static void store_chunks(void)
{
    create(&DATA);
    assert_ok(&f, apply({WRITE_INSERT, DATA, .document = chunk("b", 7, 8)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 40, 60)},
                        {WRITE_INSERT, DATA, .document = chunk("ab", 1, 2)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 10, 30)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 70, 90)}));
}

static const char *chunks_within(struct key low, bool low_open, struct key high, bool high_open)
{
    return scanned(within(DATA, INDEX_KEY, (struct key_range){low, high, low_open, high_open}),
                   "_id.o");
}

Test(reading, a_missing_collection_gives_nothing)
{
    struct range_sum sum = {.documents = 1};
    cr_expect_null(get(&DATA, chunk_key("a", 1)).data);
    cr_expect_eq(scan(all_of(DATA)).count, 0);
    assert_ok(&f, store_sum(&f.context, &(struct scan){.collection = DATA}, &sum));
    cr_expect_eq(sum.documents, 0);
}

Test(reading, get_answers_in_the_order_asked_with_the_bytes_stored)
{
    store_chunks();
    struct key keys[] = {chunk_key("b", 8), chunk_key("a", 8), chunk_key("a", 30),
                         chunk_key("b", 8)};
    struct text found[4];
    assert_ok(&f, store_get(&f.context, &DATA, keys, 4, &f.arena, found));
    cr_expect(text_equal(found[0], chunk("b", 7, 8)));
    cr_expect_null(found[1].data);
    cr_expect(text_equal(found[2], chunk("a", 10, 30)));
    cr_expect(text_equal(found[3], found[0]));
}

Test(reading, get_takes_keys_that_rise_fall_skip_and_repeat)
{
    create(&RECORDS);
    for (int id = 2; id <= 12; id += 2)
        insert(&RECORDS, json("{'_id': %d, 'padding': '%*s'}", id, id == 6 ? 5000 : 0, ""));
    const int wanted[] = {1, 2, 3, 4, 4, 6, 7, 12, 13, 14, 10, 3, 2, 8, 99, 6};
    struct key keys[COUNT_OF(wanted)];
    struct text found[COUNT_OF(wanted)];
    for (size_t i = 0; i < COUNT_OF(wanted); i++) keys[i] = key_of(item_i64(wanted[i]));
    assert_ok(&f, store_get(&f.context, &RECORDS, keys, COUNT_OF(keys), &f.arena, found));
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        cr_expect_eq(doc_integer(found[i], "_id"), wanted[i] % 2 || wanted[i] > 12 ? 0 : wanted[i],
                     "key %zu", i);
}

Test(reading, bounds_are_open_or_closed_and_may_be_a_prefix)
{
    store_chunks();
    struct key none = {0}, a = bucket_key("a");
    cr_expect_str_eq(scanned(all_of(DATA), "_id.o"), "30 60 90 2 8");
    cr_expect_str_eq(chunks_within(a, false, a, false), "30 60 90");
    cr_expect_str_eq(chunks_within(a, true, none, false), "2 8");
    cr_expect_str_eq(chunks_within(none, true, bucket_key("ab"), true), "30 60 90");
    cr_expect_str_eq(chunks_within(chunk_key("a", 30), true, a, false), "60 90");
    cr_expect_str_eq(chunks_within(chunk_key("a", 30), false, chunk_key("a", 90), true), "30 60");
    cr_expect_str_eq(chunks_within(chunk_key("a", 31), false, chunk_key("ab", 2), false),
                     "60 90 2");
    cr_expect_str_eq(chunks_within(chunk_key("a", 60), true, chunk_key("a", 60), false), "");
    cr_expect_str_eq(chunks_within(chunk_key("a", 90), false, chunk_key("a", 30), false), "");
}

Test(reading, limits_span_ranges_in_either_direction)
{
    store_chunks();
    struct key_range ranges[] = {{chunk_key("a", 30), bucket_key("a"), .low_open = true},
                                 {.low = bucket_key("b"), .high = bucket_key("b")}};
    struct scan request = {DATA, INDEX_KEY, ranges, .range_count = 2};
    cr_expect_str_eq(scanned(request, "_id.o"), "60 90 8");
    cr_expect_str_eq(scanned(backwards(request), "_id.o"), "8 90 60");
    request.max_count = 2;
    cr_expect_str_eq(scanned(backwards(request), "_id.o"), "8 90");
    cr_expect_not(scan(request).cut_by_bytes);
    request.bounds_min_op = true;
    request.max_min_op = 40; /* What is left out does not count against the limit. */
    cr_expect_str_eq(scanned(request, "_id.o"), "60 8");
}

Test(reading, a_byte_limit_is_met_exactly_and_never_keeps_back_the_first)
{
    store_chunks();
    const size_t bytes = chunk("a", 10, 30).size;
    const struct {
        enum byte_measure measure;
        size_t max_bytes, count;
    } cases[] = {{MEASURE_SIZE_FIELD, 1, 1},   {MEASURE_SIZE_FIELD, 199, 1},
                 {MEASURE_SIZE_FIELD, 200, 2}, {MEASURE_SIZE_FIELD, 500, 5},
                 {MEASURE_BSON, 2 * bytes, 2}, {MEASURE_BSON, 2 * bytes - 1, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct documents found =
            scan((struct scan){DATA, .max_bytes = cases[i].max_bytes, .measure = cases[i].measure});
        cr_expect_eq(found.count, cases[i].count, "case %zu", i);
        cr_expect_eq(found.cut_by_bytes, cases[i].count < 5, "case %zu", i);
    }
}

Test(reading, a_scan_can_leave_out_the_ops)
{
    store_chunks();
    struct documents found = scan((struct scan){DATA, .max_count = 1, .without_ops = true});
    cr_assert_eq(found.count, 1);
    cr_expect(text_equal(
        found.items[0],
        json("{'_id': {'b': 'a', 'o': {'$numberLong': '30'}}, 'min_op': {'$numberLong': '10'},"
             " 'checksum': {'$numberLong': '300'}, 'count': 2, 'size': 100, 'target_op': null}")));
}

static const char *summed(struct scan request)
{
    struct range_sum sums[4];
    struct buffer out = {.arena = &f.arena};
    assert_ok(&f, store_sum(&f.context, &request, sums));
    for (size_t i = 0; i < request.range_count || i == 0; i++)
        buffer_format(&out, "(%d: %" PRId64 " %d %d, %d-%d%s)", (int)sums[i].documents,
                      sums[i].checksum, (int)sums[i].count, (int)sums[i].size,
                      (int)sums[i].first_op, (int)sums[i].last_op,
                      sums[i].has_clear_op ? " clear" : "");
    return buffer_text(&out).data;
}

Test(reading, each_range_has_its_own_sum)
{
    store_chunks();
    insert(&DATA, json("{'_id': {'b': 'b', 'o': 5}, 'min_op': 5, 'count': 1, 'size': 7,"
                       " 'checksum': -4294967296, 'has_clear_op': true, 'ops': [{'o': 5}]}"));
    cr_expect_str_eq(summed(all_of(DATA)), "(6: -4294965396 11 507, 1-90 clear)");

    struct key_range ranges[] = {{.low = bucket_key("a"), .high = chunk_key("a", 30)},
                                 {chunk_key("a", 30), bucket_key("a"), .low_open = true},
                                 {.low = bucket_key("aa"), .high = bucket_key("aa")},
                                 {chunk_key("b", 5), bucket_key("b"), .low_open = true}};
    struct scan request = {DATA, INDEX_KEY, ranges, 4, .max_count = 1};
    cr_expect_str_eq(summed(request), "(1: 300 2 100, 10-30)(2: 1500 4 200, 40-90)"
                                      "(0: 0 0 0, 0-0)(1: 80 2 100, 7-8)");
    request.bounds_min_op = true;
    request.max_min_op = 40;
    cr_expect_str_eq(summed(request), "(1: 300 2 100, 10-30)(1: 600 2 100, 40-60)"
                                      "(0: 0 0 0, 0-0)(1: 80 2 100, 7-8)");
}

Test(reading, more_keys_and_ranges_than_one_query_takes)
{
    enum { BUCKETS = 1100 };
    struct transaction transaction = transaction_new(&f.arena);
    struct key *keys = arena_array(&f.arena, struct key, BUCKETS);
    struct key_range *ranges = arena_array(&f.arena, struct key_range, BUCKETS);
    for (int i = 0; i < BUCKETS; i++) {
        const char *bucket = text_format(&f.arena, "b%04d", i).data;
        transaction_add(&transaction, WRITE_INSERT, &DATA, chunk(bucket, i, i + 1));
        keys[i] = chunk_key(bucket, i + 1);
        ranges[i] = (struct key_range){.low = bucket_key(bucket), .high = bucket_key(bucket)};
    }
    create(&DATA);
    assert_ok(&f, store_apply(&f.context, &transaction));

    struct scan request = {DATA, INDEX_KEY, ranges, .range_count = BUCKETS};
    struct text *got = arena_array(&f.arena, struct text, BUCKETS);
    struct range_sum *sums = arena_array(&f.arena, struct range_sum, BUCKETS);
    assert_ok(&f, store_get(&f.context, &DATA, keys, BUCKETS, &f.arena, got));
    assert_ok(&f, store_sum(&f.context, &request, sums));
    struct documents up = scan(request), down = scan(backwards(request));
    cr_assert(up.count == BUCKETS && down.count == BUCKETS);
    for (int i = 0; i < BUCKETS; i++)
        if (doc_integer(got[i], "min_op") != i || sums[i].last_op != i + 1 ||
            !text_equal(up.items[i], got[i]) || !text_equal(down.items[BUCKETS - 1 - i], got[i]))
            cr_assert_fail("bucket %d", i);
}

/* Whether a scan finds the documents whose n runs from `first` to just before `end`. */
static bool finds_run(struct key_range range, int first, int end)
{
    struct documents found = scan(within(RECORDS, INDEX_KEY, range));
    for (size_t i = 0; i < found.count; i++)
        if (doc_integer(found.items[i], "n") != first + (int)i) return false;
    return (int)found.count == end - first;
}

Test(reading, a_range_of_keys_runs_across_types)
{
    create(&RECORDS);
    struct transaction transaction = transaction_new(&f.arena);
    for (int i = SORTED_VALUE_COUNT; i--;)
        transaction_add(&transaction, WRITE_INSERT, &RECORDS,
                        json("{'_id': %s, 'n': %d}", sorted_values[i], i));
    assert_ok(&f, store_apply(&f.context, &transaction));

    for (int i = 0; i < SORTED_VALUE_COUNT; i++) {
        struct key key = key_of(doc_get(json("{'v': %s}", sorted_values[i]), "v"));
        cr_expect(finds_run((struct key_range){key, .low_open = true}, i + 1, SORTED_VALUE_COUNT) &&
                      finds_run((struct key_range){.high = key, .high_open = true}, 0, i) &&
                      finds_run((struct key_range){.low = key, .high = key}, i, i + 1) &&
                      finds_run((struct key_range){key, key, .low_open = true}, i, i) &&
                      doc_integer(get(&RECORDS, key), "n") == i,
                  "at %s", sorted_values[i]);
    }
}

Test(reading, a_partial_index_holds_only_documents_with_its_field_and_ties_go_by_key)
{
    create(&RECORDS);
    insert(&RECORDS, json("{'_id': 4, 'pending_delete': 7}"));
    insert(&RECORDS, json("{'_id': 1}"));
    insert(&RECORDS, json("{'_id': 2, 'pending_delete': 9}"));
    insert(&RECORDS, json("{'_id': 3, 'pending_delete': 7}"));
    struct scan pending = {RECORDS, .index = INDEX_PENDING_DELETE};
    struct scan up_to_7 =
        within(RECORDS, INDEX_PENDING_DELETE, (struct key_range){.high = key_of(item_i64(7))});
    cr_expect_str_eq(scanned(pending, "_id"), "3 4 2");
    cr_expect_str_eq(scanned(backwards(pending), "_id"), "2 4 3");
    cr_expect_str_eq(scanned(up_to_7, "_id"), "3 4");
    up_to_7.max_count = 1;
    cr_expect_str_eq(scanned(up_to_7, "_id"), "3");

    assert_ok(&f,
              apply({WRITE_REPLACE, RECORDS, .document = json("{'_id': 3}")},
                    {WRITE_REPLACE, RECORDS, .document = json("{'_id': 1, 'pending_delete': 8}")},
                    {WRITE_DELETE, RECORDS, .document = json("{'_id': 2}")}));
    cr_expect_str_eq(scanned(pending, "_id"), "4 1");
}

Test(reading, a_full_index_takes_a_missing_field_for_null)
{
    const struct collection checkpoints = {.kind = COLLECTION_WRITE_CHECKPOINTS};
    create(&checkpoints);
    insert(&checkpoints, json("{'_id': 1, 'user_id': 'b', 'processed_at_lsn': '0/1'}"));
    insert(&checkpoints, json("{'_id': 2, 'user_id': 'a'}"));
    insert(&checkpoints, json("{'_id': 3, 'user_id': 'ab', 'processed_at_lsn': null}"));
    struct key_range null = {.low = key_of(item_null()), .high = key_of(item_null())};
    struct key_range a = {.low = bucket_key("a"), .high = bucket_key("a")};
    cr_expect_str_eq(scanned(within(checkpoints, INDEX_PROCESSED_AT, null), "_id"), "2 3");
    cr_expect_str_eq(scanned(within(checkpoints, INDEX_USER, a), "_id"), "2");
}

Test(reading, a_lookup_gives_each_key_from_its_newest_entry_down)
{
    const struct collection lookups = {COLLECTION_PARAMETER_INDEX, .stream = 1, .id = 1};
    const char *const entries[] = {"'x', 'key': {'k': 2}", "'x', 'key': {'k': 1}",
                                   "'y', 'key': {'k': 1}", "'x', 'key': {'k': 2}",
                                   "'x', 'key': {'k': 2}", "'x', 'key': {'k': 1}"};
    create(&lookups);
    for (int i = 0; i < 6; i++)
        insert(&lookups, json("{'_id': %d, 'lookup': %s}", i + 1, entries[i]));

    struct bson_item x = item_string(TEXT("x")), second = item_document(json("{'k': 2}"));
    struct scan all_x =
        within(lookups, INDEX_LOOKUP, (struct key_range){key_of(x), .high = key_of(x)});
    cr_expect_str_eq(scanned(all_x, "_id"), "6 2 5 4 1");
    cr_expect_str_eq(scanned(backwards(all_x), "_id"), "1 4 5 2 6");

    struct key at_4 = {3, {x, second, item_i64(4)}}, whole = key_of_pair(x, second);
    cr_expect_str_eq(
        scanned(within(lookups, INDEX_LOOKUP, (struct key_range){at_4, .high = whole}), "_id"),
        "4 1");
    cr_expect_str_eq(
        scanned(within(lookups, INDEX_LOOKUP, (struct key_range){at_4, whole, .low_open = true}),
                "_id"),
        "1");
    cr_expect_str_eq(
        scanned(within(lookups, INDEX_LOOKUP, (struct key_range){whole, .high = at_4}), "_id"),
        "5 4");
}
