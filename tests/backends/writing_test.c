#include "sim/host/random.h"
#include "tests/backends/conformance.h"

TestSuite(writing, .init = open_fixture, .fini = close_fixture);

static const char *names(void)
{
    struct collections found;
    struct buffer out = {.arena = &f.arena};
    assert_ok(&f, store_list(&f.context, &f.arena, &found));
    for (size_t i = 0; i < found.count; i++) {
        char name[COLLECTION_NAME_BYTES];
        buffer_format(&out, "%s%s", i ? " " : "", collection_name(&found.items[i], name).data);
    }
    return buffer_text(&out).data;
}

static struct text state(const char *bucket, int last_op)
{
    return json("{'_id': {'d': '1', 'b': '%s'}, 'last_op': %d}", bucket, last_op);
}

Test(writing, creating_and_dropping_can_be_repeated)
{
    const struct collection tenth = {COLLECTION_BUCKET_DATA, .stream = 1, .id = 16};
    const struct collection second = {COLLECTION_BUCKET_DATA, .stream = 1, .id = 2};
    assert_ok(&f, store_drop(&f.context, &STATE));
    create(&STATE);
    create(&second);
    create(&tenth);
    insert(&second, chunk("a", 1, 2));
    insert(&tenth, chunk("a", 1, 2));
    create(&second);
    cr_expect_str_eq(names(), "bucket_data_1_10 bucket_data_1_2 bucket_state_1");
    cr_expect_eq(scan(all_of(second)).count, 1);

    assert_ok(&f, store_drop(&f.context, &second));
    assert_ok(&f, store_drop(&f.context, &second));
    cr_expect_str_eq(names(), "bucket_data_1_10 bucket_state_1");
    cr_expect_eq(apply({WRITE_INSERT, second, .document = chunk("a", 3, 4)}), STATUS_FAILED);
    create(&second);
    insert(&second, chunk("a", 5, 6));
    cr_expect_str_eq(scanned(all_of(second), "_id.o"), "6");
    cr_expect_str_eq(scanned(all_of(tenth), "_id.o"), "2");
}

Test(writing, a_large_collection_that_is_dropped_comes_back_empty_and_with_its_indexes)
{
    enum { COUNT = 2500 };
    struct write *writes = arena_array(&f.arena, struct write, COUNT);
    for (int i = 0; i < COUNT; i++)
        writes[i] = (struct write){WRITE_INSERT, STATE,
                                   .document = state(text_format(&f.arena, "c%d", i).data, i)};
    create(&STATE);
    assert_ok(&f, apply_writes(writes, COUNT));
    assert_ok(&f, store_drop(&f.context, &STATE));

    create(&STATE);
    insert(&STATE, state("a", 7));
    cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "7");
    cr_expect_eq(apply({WRITE_INSERT, STATE, .document = state("b", 7)}), STATUS_CONFLICT);
}

Test(writing, a_missing_collection_fails_the_whole_transaction)
{
    create(&DATA);
    cr_expect_eq(apply({WRITE_INSERT, DATA, .document = chunk("a", 1, 2)},
                       {WRITE_DELETE, STATE, .document = state("a", 2)}),
                 STATUS_FAILED);
    cr_expect_str_eq(f.error.message, "there is no collection bucket_state_1 to write to");
    cr_expect_eq(scan(all_of(DATA)).count, 0);
    cr_expect_str_eq(names(), "bucket_data_1_1");
}

Test(writing, writes_take_effect_in_order)
{
    create(&RECORDS);
    create(&DATA);
    assert_ok(&f,
              apply({WRITE_DELETE, RECORDS, .document = json("{'_id': 1}")},
                    {WRITE_INSERT, RECORDS, .document = json("{'_id': 1, 'n': 10}")},
                    {WRITE_INSERT, DATA, .document = chunk("a", 1, 5)},
                    {WRITE_REPLACE, RECORDS, .document = json("{'_id': 2, 'n': 20, 'gone': 1}")},
                    {WRITE_DELETE, RECORDS, .document = json("{'_id': 1, 'n': 'is not compared'}")},
                    {WRITE_REPLACE, DATA, .document = chunk("a", 3, 5)},
                    {WRITE_INSERT, RECORDS, .document = json("{'_id': 1, 'n': 11}")},
                    {WRITE_REPLACE, RECORDS, .document = json("{'_id': 2, 'n': 21}")}));
    cr_expect_str_eq(scanned(all_of(RECORDS), "n"), "11 21");
    cr_expect(text_equal(get(&RECORDS, key_of(item_i32(2))), json("{'_id': 2, 'n': 21}")));
    cr_expect_str_eq(scanned((struct scan){DATA, .without_ops = true}, "min_op"), "3");
}

Test(writing, a_taken_key_keeps_back_all_writes_before_it)
{
    create(&RECORDS);
    create(&DATA);
    insert(&RECORDS, json("{'_id': 1, 'n': 10}"));
    insert(&RECORDS, json("{'_id': 2, 'n': 20}"));
    insert(&DATA, chunk("a", 1, 2));
    cr_expect_eq(apply({WRITE_DELETE, DATA, .document = chunk("a", 1, 2)},
                       {WRITE_REPLACE, RECORDS, .document = json("{'_id': 2, 'n': 21}")},
                       {WRITE_INSERT, RECORDS, .document = json("{'_id': 3, 'n': 30}")},
                       {WRITE_INSERT, RECORDS, .document = json("{'_id': 1.0, 'n': 11}")}),
                 STATUS_CONFLICT);
    cr_expect_str_eq(f.error.message, "duplicate key in source_records_1_000000000000000000000000");
    cr_expect_str_eq(scanned(all_of(RECORDS), "n"), "10 20");
    cr_expect_str_eq(scanned(all_of(DATA), "_id.o"), "2");
    insert(&RECORDS, json("{'_id': 3, 'n': 31}"));
    cr_expect_str_eq(scanned(all_of(RECORDS), "n"), "10 20 31");
}

Test(writing, a_unique_index_holds_after_every_write)
{
    create(&STATE);
    insert(&STATE, state("a", 1));
    insert(&STATE, state("b", 2));
    cr_expect_eq(apply({WRITE_INSERT, STATE, .document = state("c", 2)}), STATUS_CONFLICT);
    cr_expect_eq(apply({WRITE_REPLACE, STATE, .document = state("c", 2)}), STATUS_CONFLICT);
    cr_expect_eq(apply({WRITE_REPLACE, STATE, .document = state("a", 2)}), STATUS_CONFLICT);
    cr_expect_eq(apply({WRITE_REPLACE, STATE, .document = state("a", 2)},
                       {WRITE_REPLACE, STATE, .document = state("b", 3)}),
                 STATUS_CONFLICT);
    cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "1 2");

    assert_ok(&f, apply({WRITE_REPLACE, STATE, .document = state("a", 1)},
                        {WRITE_REPLACE, STATE, .document = state("b", 3)},
                        {WRITE_REPLACE, STATE, .document = state("c", 2)}));
    cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "1 3 2");
    cr_expect_str_eq(scanned((struct scan){STATE, .index = INDEX_LAST_OP}, "last_op"), "1 2 3");
}

enum { FEW_BUCKETS = 4, FEW_OPS = 6 };

/* `last_ops` has each bucket's last op, or 0 if it has no state. False for a duplicate. */
static bool write_by_hand(int last_ops[FEW_BUCKETS], enum write_kind kind, int bucket, int last_op)
{
    if (kind == WRITE_INSERT && last_ops[bucket]) return false;
    last_ops[bucket] = 0;
    if (kind == WRITE_DELETE) return true;
    for (int other = 0; other < FEW_BUCKETS; other++)
        if (last_ops[other] == last_op) return false;
    last_ops[bucket] = last_op;
    return true;
}

Test(writing, random_transactions_conflict_just_when_one_write_makes_a_duplicate)
{
    static const char *const buckets[FEW_BUCKETS] = {"a", "b", "c", "d"};
    static const enum write_kind kinds[] = {WRITE_INSERT, WRITE_REPLACE, WRITE_REPLACE,
                                            WRITE_DELETE};
    struct collection states[] = {STATE, {COLLECTION_BUCKET_STATE, .stream = 2}};
    struct {
        int last_ops[COUNT_OF(states)][FEW_BUCKETS];
    } stored = {0}, next;
    struct random random = {1};
    int conflicts = 0;
    create(&states[0]);
    create(&states[1]);
    for (int round = 0; round < 400; round++) {
        struct transaction transaction = transaction_new(&f.arena);
        bool is_sound = true;
        next = stored;
        for (int64_t left = random_between(&random, 1, 5); left > 0; left--) {
            size_t which = random_percent(&random, 20);
            enum write_kind kind = random_pick(&random, kinds);
            int bucket = (int)random_below(&random, FEW_BUCKETS);
            int last_op = (int)random_between(&random, 1, FEW_OPS);
            transaction_add(&transaction, kind, &states[which], state(buckets[bucket], last_op));
            is_sound &= write_by_hand(next.last_ops[which], kind, bucket, last_op);
        }
        cr_assert_eq(store_apply(&f.context, &transaction), is_sound ? STATUS_OK : STATUS_CONFLICT,
                     "round %d", round);
        if (is_sound) stored = next;
        conflicts += !is_sound;

        for (size_t which = 0; which < COUNT_OF(states); which++) {
            int found[FEW_BUCKETS] = {0};
            struct documents all = scan(all_of(states[which]));
            vector_each (document, &all)
                found[doc_get(*document, "_id.b").bytes.data[0] - 'a'] =
                    (int)doc_integer(*document, "last_op");
            cr_assert_arr_eq(found, stored.last_ops[which], sizeof found, "round %d", round);
        }
    }
    cr_expect(conflicts > 100 && conflicts < 300, "%d conflicts", conflicts);
}

Test(writing, a_long_run_of_writes_is_like_the_same_writes_one_by_one)
{
    struct write writes[100];
    create(&STATE);
    for (int i = 0; i < 100; i++)
        writes[i] = (struct write){WRITE_REPLACE, STATE, .document = state(i % 2 ? "a" : "b", i)};
    assert_ok(&f, apply_writes(writes, 100));
    cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "99 98");

    for (enum write_kind kind = WRITE_INSERT; kind <= WRITE_REPLACE; kind++) {
        for (int i = 0; i < 100; i++)
            writes[i] = (struct write){
                kind, STATE, .document = state(text_format(&f.arena, "c%d", i).data, 160 - i)};
        cr_expect_eq(apply_writes(writes, 100), STATUS_CONFLICT);
        cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "99 98");
    }
}

Test(writing, replacements_that_change_nothing_may_lie_among_those_that_do)
{
    enum { COUNT = 100 };
    create(&RECORDS);
    for (int id = 0; id < COUNT; id++) insert(&RECORDS, json("{'_id': %d, 'n': 0}", id));
    struct transaction transaction = transaction_new(&f.arena);
    for (int id = 0; id < COUNT; id++)
        transaction_replace(&transaction, &RECORDS, get(&RECORDS, key_of(item_i32(id))),
                            json("{'_id': %d, 'n': %d}", id, id % 3));
    assert_ok(&f, store_apply(&f.context, &transaction));
    for (int id = 0; id < COUNT; id++) {
        cr_expect_eq(transaction.writes.items[id].changes_nothing, id % 3 == 0);
        cr_expect_eq(doc_integer(get(&RECORDS, key_of(item_i32(id))), "n"), id % 3);
    }
}

Test(writing, a_precondition_must_hold_in_number_checksum_and_count)
{
    create(&DATA);
    struct text inputs[] = {chunk("a", 1, 2), chunk("a", 3, 4), chunk("a", 8, 9)};
    insert(&DATA, inputs[0]);
    insert(&DATA, inputs[1]);
    insert(&DATA, chunk("a", 5, 6));
    struct transaction merge = transaction_new(&f.arena);
    transaction_add(&merge, WRITE_DELETE, &DATA, inputs[0]);
    transaction_add(&merge, WRITE_DELETE, &DATA, inputs[1]);
    transaction_add(&merge, WRITE_INSERT, &DATA, chunk("a", 1, 4));

    const struct precondition wrong[] = {
        {DATA, inputs, 3, 60, 4}, {DATA, inputs, 2, 61, 4}, {DATA, inputs, 2, 60, 5}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        merge.precondition = wrong[i];
        cr_expect_eq(store_apply(&f.context, &merge), STATUS_CONFLICT, "case %zu", i);
    }
    cr_expect_str_eq(scanned(all_of(DATA), "min_op"), "1 3 5");
    merge.precondition = (struct precondition){DATA, inputs, 2, 60, 4};
    assert_ok(&f, store_apply(&f.context, &merge));
    cr_expect_str_eq(scanned(all_of(DATA), "min_op"), "1 5");
}

Test(writing, chunks_are_replaced_together_or_not_at_all)
{
    create(&DATA);
    struct write deletes[] = {{WRITE_DELETE, DATA, .document = chunk("a", 1, 2)},
                              {WRITE_DELETE, DATA, .document = chunk("a", 3, 4)},
                              {WRITE_DELETE, DATA, .document = chunk("a", 5, 6)}};
    for (size_t i = 0; i < COUNT_OF(deletes); i++) insert(&DATA, deletes[i].document);
    insert(&DATA, chunk("a", 8, 9));
    cr_expect_eq(apply(deletes[0], deletes[1], {WRITE_INSERT, DATA, .document = chunk("a", 1, 4)},
                       {WRITE_INSERT, DATA, .document = chunk("a", 7, 9)}),
                 STATUS_CONFLICT);
    cr_expect_str_eq(scanned(all_of(DATA), "min_op"), "1 3 5 8");
    assert_ok(&f, apply(deletes[0], deletes[1], deletes[2],
                        {WRITE_INSERT, DATA, .document = chunk("a", 2, 4)},
                        {WRITE_REPLACE, DATA, .document = chunk("a", 6, 6)}));
    cr_expect_str_eq(scanned(all_of(DATA), "min_op"), "2 6 8");
}

static struct text document_of_size(size_t size)
{
    struct buffer out = {.arena = &f.arena};
    size_t start = doc_begin(&out), overhead = 5 + 9 + 11;
    doc_put(&out, "_id", item_i32(1));
    struct text filling = {arena_zeroed(&f.arena, 1, size - overhead), size - overhead};
    doc_put(&out, "data", item_binary(filling));
    struct text document = doc_end(&out, start);
    cr_assert_eq(document.size, size);
    return document;
}

Test(writing, a_conflict_spares_earlier_transactions_of_any_size_and_earlier_drops)
{
    create(&RECORDS);
    create(&STATE);
    insert(&STATE, state("dropped", 1));
    assert_ok(&f, store_drop(&f.context, &STATE));
    create(&STATE);
    for (int i = 2; i <= 5; i++) {
        insert(&RECORDS, json("{'_id': %d}", i));
        if (i == 4) insert(&RECORDS, document_of_size(1 << 20));
        assert_ok(&f, apply({WRITE_REPLACE, STATE, .document = state("a", i)}));
        cr_expect_eq(apply({WRITE_DELETE, RECORDS, .document = json("{'_id': 2}")},
                           {WRITE_INSERT, STATE, .document = state("b", i)}),
                     STATUS_CONFLICT);
    }
    cr_expect_str_eq(scanned(all_of(RECORDS), "_id"), "1 2 3 4 5");
    cr_expect_str_eq(scanned(all_of(STATE), "last_op"), "5");
}

Test(writing, a_document_may_have_16_mib_and_no_more)
{
    create(&RECORDS);
    struct text largest = document_of_size(STORE_DOCUMENT_MAX_BYTES);
    assert_ok(&f, apply({WRITE_REPLACE, RECORDS, .document = largest}));
    cr_expect_eq(
        apply({WRITE_REPLACE, RECORDS, .document = document_of_size(STORE_DOCUMENT_MAX_BYTES + 1)}),
        STATUS_REFUSED);
    cr_expect_str_eq(f.error.code, "document-too-large");
    cr_expect(text_equal(get(&RECORDS, key_of(item_i32(1))), largest));
}

Test(writing, odd_field_names_are_only_data)
{
    create(&RECORDS);
    struct text odd = json("{'_id': '$ne', 'row': {'': 1, '$set': 2, 'a.b': 3}}");
    insert(&RECORDS, json("{'_id': 'other'}"));
    assert_ok(&f, apply({WRITE_REPLACE, RECORDS, .document = odd}));
    cr_expect(text_equal(get(&RECORDS, bucket_key("$ne")), odd));
    assert_ok(&f, apply({WRITE_DELETE, RECORDS, .document = odd}));
    cr_expect_eq(scan(all_of(RECORDS)).count, 1);
}

Test(writing, backends_are_apart_and_come_back_empty)
{
    create(&STATE);
    insert(&STATE, state("a", 1));
    assert_ok(&f, storage_acquire(f.storage, &f.context.backend, &f.error));
    cr_expect_str_eq(names(), "");
    create(&STATE);
    insert(&STATE, state("b", 1));
    storage_release(f.storage, f.context.backend);
    f.context.backend = f.backend;
    cr_expect(text_equal(scan(all_of(STATE)).items[0], state("a", 1)));

    fixture_reset(&f);
    cr_expect_str_eq(names(), "");
    cr_expect_eq(apply({WRITE_INSERT, STATE, .document = state("c", 1)}), STATUS_FAILED);
    create(&STATE);
    insert(&STATE, state("c", 1));
    cr_expect_eq(scan(all_of(STATE)).count, 1);
    cr_expect_null(storage_kept(f.storage, 0));
}

Test(writing, small_collections_read_back_what_was_last_committed)
{
    const struct collection rules = {.kind = COLLECTION_SYNC_RULES};
    create(&rules);
    insert(&rules, json("{'_id': 2, 'n': 20}"));
    cr_expect_str_eq(scanned(all_of(rules), "n"), "20");
    assert_ok(&f,
              apply({WRITE_REPLACE, rules, .document = json("{'_id': 2, 'n': 21, 'longer': true}")},
                    {WRITE_INSERT, rules, .document = json("{'_id': 3, 'n': 30}")},
                    {WRITE_REPLACE, rules, .document = json("{'_id': 1, 'n': 10}")}));
    cr_expect_eq(apply({WRITE_DELETE, rules, .document = json("{'_id': 1}")},
                       {WRITE_REPLACE, rules, .document = json("{'_id': 2, 'n': 22}")},
                       {WRITE_INSERT, rules, .document = json("{'_id': 3, 'n': 31}")}),
                 STATUS_CONFLICT);
    cr_expect_str_eq(scanned(all_of(rules), "n"), "10 21 30");
    struct key_range above_1 = {key_of(item_i64(1)), .low_open = true};
    cr_expect_str_eq(scanned(backwards(within(rules, INDEX_KEY, above_1)), "n"), "30 21");

    assert_ok(&f, apply({WRITE_DELETE, rules, .document = json("{'_id': 2}")}));
    cr_expect_null(get(&rules, key_of(item_i32(2))).data);
    cr_expect_eq(doc_integer(get(&rules, key_of(item_i64(3))), "n"), 30);
    assert_ok(&f, store_drop(&f.context, &rules));
    create(&rules);
    insert(&rules, json("{'_id': 4, 'n': 40}"));
    cr_expect_str_eq(scanned(all_of(rules), "n"), "40");
}

Test(writing, a_small_collection_gives_its_latest_documents_to_every_kind_of_read)
{
    const struct collection rules = {.kind = COLLECTION_SYNC_RULES};
    create(&rules);
    insert(&rules, json("{'_id': 1, 'n': 10}"));
    insert(&rules, json("{'_id': 2, 'n': 20}"));
    assert_ok(&f, apply({WRITE_REPLACE, rules, .document = json("{'_id': 1, 'n': 11}")}));
    cr_expect_str_eq(scanned(backwards(all_of(rules)), "n"), "20 11");

    assert_ok(&f, apply({WRITE_DELETE, rules, .document = json("{'_id': 2}")},
                        {WRITE_REPLACE, rules, .document = json("{'_id': 2, 'n': 21}")}));
    cr_expect_eq(apply({WRITE_REPLACE, rules, .document = json("{'_id': 1, 'n': 12}")},
                       {WRITE_INSERT, rules, .document = json("{'_id': 2, 'n': 22}")}),
                 STATUS_CONFLICT);
    cr_expect_str_eq(scanned(backwards(all_of(rules)), "n"), "21 11");
    cr_expect_str_eq(scanned(all_of(rules), "n"), "11 21");
}

Test(writing, an_index_of_a_small_collection_follows_each_rewrite)
{
    const struct collection tables = {COLLECTION_SOURCE_TABLE, .stream = 1};
    struct scan by_delete = within(tables, INDEX_LATEST_DELETE, (struct key_range){0});
    create(&tables);
    insert(&tables, json("{'_id': 1, 'n': 10, 'latest_pending_delete': 5}"));
    insert(&tables, json("{'_id': 2, 'n': 20}"));
    assert_ok(&f, apply({WRITE_REPLACE, tables,
                         .document = json("{'_id': 1, 'n': 11, 'latest_pending_delete': 5}")},
                        {WRITE_REPLACE, tables,
                         .document = json("{'_id': 2, 'n': 21, 'latest_pending_delete': 4}")}));
    cr_expect_str_eq(scanned(by_delete, "n"), "21 11");

    /* The second is like the stored document, but not like the first. */
    assert_ok(&f, apply({WRITE_REPLACE, tables, .document = json("{'_id': 1, 'n': 12}")},
                        {WRITE_REPLACE, tables,
                         .document = json("{'_id': 1, 'n': 13, 'latest_pending_delete': 5}")}));
    cr_expect_str_eq(scanned(by_delete, "n"), "21 13");
}
