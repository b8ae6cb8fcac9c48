#include "core/base/number.h"
#include "core/bucket/cache.h"
#include "core/bucket/reader.h"
#include "sim/host/random.h"
#include "tests/support/buckets.h"

static struct fixture f;
static void open_fixture(void) { fixture_open(&f); }
static void close_fixture(void) { fixture_close(&f); }
TestSuite(reader, .init = open_fixture, .fini = close_fixture);

typedef VECTOR(int64_t) id_list;

/* Follows the continuations, leaving out buckets at the checkpoint. Gives the number of calls. */
static int read_all(struct bucket_cursor *positions, size_t count, int64_t checkpoint, id_list *ids)
{
    struct bucket_cursor *asked = arena_array(&f.arena, struct bucket_cursor, count);
    size_t *indexes = arena_array(&f.arena, size_t, count);
    for (int calls = 1; calls < 1000; calls++) {
        struct read_request request = {.buckets = asked, .checkpoint = checkpoint};
        for (size_t i = 0; i < count; i++) {
            if (positions[i].after >= checkpoint) continue;
            indexes[request.bucket_count] = i;
            asked[request.bucket_count++] = positions[i];
        }
        struct read_result result;
        assert_ok(&f, bucket_read(&f.context, &request, &f.arena, &result));
        vector_each (page, &result.pages) {
            size_t index = indexes[page->bucket];
            cr_assert_eq(page->after, positions[index].after);
            positions[index].after = page->next_after;
            for (size_t i = 0; i < page->op_count; i++) vector_push(&ids[index], page->ops[i].id);
        }
        if (!result.more) return calls;
    }
    cr_assert_fail("the read does not end");
    return 0;
}

/* The unique index on last_op forbids this, so the documents are stored with no state. */
static void store_without_state(struct bucket_id bucket, struct op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) op_encode(&f.context, &ops[i], &f.arena);
    struct transaction transaction = transaction_new(&f.arena);
    struct collection collection = bucket_data_collection(&bucket);
    transaction_add(&transaction, WRITE_INSERT, &collection,
                    chunk_build(&f.context, bucket.name, ops, count, NO_TARGET, &f.arena).document);
    assert_ok(&f, store_apply(&f.context, &transaction));
}

Test(reader, many_documents_with_no_op_in_range_do_not_hide_a_later_bucket)
{
    enum { STRADDLERS = 150 };
    for (int round = 0; round < 4; round++) {
        buckets_begin(&f, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        if (round >= 2) f.context.knobs.read_limit = 101;
        struct bucket_cursor positions[STRADDLERS + 1];
        id_list ids[STRADDLERS + 1];
        for (int i = 0; i <= STRADDLERS; i++) {
            positions[i] = (struct bucket_cursor){{1, 1, text_format(&f.arena, "b%03d", i)}, 5};
            ids[i] = (id_list){.arena = &f.arena};
            struct op ops[] = {test_op(&f, OP_PUT, i < STRADDLERS ? 1 : 10, TEXT("a")),
                               test_op(&f, OP_PUT, 100, TEXT("b"))};
            store_without_state(positions[i].bucket, ops, i < STRADDLERS ? 2 : 1);
        }
        cr_expect_lt(read_all(positions, STRADDLERS + 1, 50, ids), 10);
        for (int i = 0; i < STRADDLERS; i++) cr_expect_eq(ids[i].count, 0);
        cr_assert_eq(ids[STRADDLERS].count, 1);
        cr_expect_eq(ids[STRADDLERS].items[0], 10);
    }
}

enum { BUCKETS = 5, LAST_ID = 60 };

/* Which bucket has each op id, or BUCKETS for none. An op's checksum is 7 times its id. */
struct layout {
    struct bucket_id buckets[BUCKETS];
    size_t owner[LAST_ID + 1];
    int64_t clear[BUCKETS]; /* The id of the bucket's CLEAR, or 0. */
};

static void store_bucket(struct random *random, struct layout *layout, size_t index)
{
    op_list ops = {.arena = &f.arena};
    bool may_clear = random_percent(random, 40);
    for (int64_t id = 1; id <= LAST_ID; id++) {
        if (layout->owner[id] != index) continue;
        if (ops.count && random_percent(random, 35)) {
            bucket_store_ops(&f, layout->buckets[index], ops.items, ops.count, NO_TARGET);
            ops.count = 0;
        }
        vector_push(&ops, test_op(&f, may_clear ? OP_CLEAR : OP_PUT, id, TEXT("a")));
        if (may_clear) layout->clear[index] = id;
        may_clear = false;
    }
    if (ops.count) bucket_store_ops(&f, layout->buckets[index], ops.items, ops.count, NO_TARGET);
}

static struct layout random_layout(struct random *random, enum profile profile)
{
    static const char *const names[BUCKETS] = {"m", "é", "", "mm", "z"};
    buckets_begin(&f, profile);
    struct layout layout = {0};
    for (int64_t id = 1; id <= LAST_ID; id++) layout.owner[id] = random_below(random, BUCKETS + 1);
    for (size_t i = 0; i < BUCKETS; i++) {
        layout.buckets[i] = (struct bucket_id){1, random_between(random, 1, 3), text_of(names[i])};
        store_bucket(random, &layout, i);
    }
    return layout;
}

static void check_random_read(struct random *random, const struct layout *layout)
{
    f.context.knobs.read_limit = random_between(random, 1, 12);
    f.context.knobs.read_bytes = random_between(random, 1, 2000);
    f.context.knobs.read_batch_bytes = random_between(random, 1, 6000);
    int64_t checkpoint = random_between(random, 0, LAST_ID + 2), starts[BUCKETS];
    struct bucket_cursor positions[BUCKETS];
    id_list ids[BUCKETS];
    for (size_t i = 0; i < BUCKETS; i++) {
        starts[i] = random_percent(random, 40) ? 0 : random_between(random, 0, LAST_ID);
        positions[i] = (struct bucket_cursor){layout->buckets[i], starts[i]};
        ids[i] = (id_list){.arena = &f.arena};
    }
    read_all(positions, BUCKETS, checkpoint, ids);

    for (size_t i = 0; i < BUCKETS; i++) {
        size_t next = 0;
        for (int64_t id = starts[i] + 1; id <= min_i64(checkpoint, LAST_ID); id++)
            if (layout->owner[id] == i)
                cr_assert(next < ids[i].count && ids[i].items[next++] == id);
        cr_assert_eq(next, ids[i].count);
    }
}

Test(reader, random_reads_give_exactly_the_ops_in_range)
{
    struct random random = {5};
    for (int round = 0; round < 30; round++) {
        struct layout layout =
            random_layout(&random, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        for (int read = 0; read < 10; read++) check_random_read(&random, &layout);
    }
}

static bool is_inside_a_document(struct bucket_id bucket, int64_t id)
{
    chunk_list chunks = bucket_chunks(&f, bucket);
    vector_each (chunk, &chunks) {
        if (chunk->first <= id && id < chunk->last) return true;
    }
    return false;
}

static void check_random_sum(struct random *random, const struct layout *layout)
{
    size_t index = random_below(random, BUCKETS);
    int64_t checkpoint = random_between(random, 0, LAST_ID);
    int64_t after = random_between(random, NO_START, checkpoint);
    struct sum_query query = {.bucket = layout->buckets[index], .after = after};
    enum status status =
        checksums_query(&f.context, &query, 1, checkpoint, CLEAR_IGNORED, &f.arena);

    bool is_current = f.context.profile == PROFILE_CURRENT;
    if (is_current && is_inside_a_document(query.bucket, checkpoint)) {
        cr_assert_eq(status, STATUS_REFUSED);
        cr_assert_str_eq(f.error.code, "checkpoint-invalidated");
        return;
    }
    assert_ok(&f, status);
    if (is_current && is_inside_a_document(query.bucket, after)) after = NO_START;
    struct bucket_sum expected = {.full = after == NO_START};
    for (int64_t id = max_i64(after + 1, 1); id <= checkpoint; id++) {
        if (layout->owner[id] != index) continue;
        expected.checksum += (int32_t)(7 * id);
        expected.count++;
        expected.full |= id == layout->clear[index];
    }
    cr_assert(query.sum.checksum == expected.checksum && query.sum.count == expected.count);
    cr_assert_eq(query.sum.full, expected.full);
    cr_assert_eq(query.below_clear, layout->clear[index] > checkpoint);
}

Test(reader, random_sums_cover_exactly_the_ops_in_range)
{
    struct random random = {6};
    for (int round = 0; round < 30; round++) {
        struct layout layout =
            random_layout(&random, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        for (int sum = 0; sum < 30; sum++) check_random_sum(&random, &layout);
    }
}

static bool finds_clear_beyond(int64_t after, int64_t checkpoint)
{
    struct bucket_cursor position = {GLOBAL_BUCKET, after};
    struct read_request request = {&position, 1, checkpoint, .looks_for_clear = true};
    struct read_result result;
    assert_ok(&f, bucket_read(&f.context, &request, &f.arena, &result));
    return result.clear_beyond;
}

static enum status cached_sum(struct checksum_cache *cache, int64_t checkpoint,
                              enum clear_policy policy)
{
    struct bucket_id bucket = GLOBAL_BUCKET;
    struct checksum_request request = {&bucket, 1, checkpoint, START_TIME_MS, .policy = policy};
    struct bucket_sum sum;
    return checksum_cache_get(cache, &f.context, &request, &f.arena, &sum);
}

Test(reader, a_clear_above_the_checkpoint_is_found_and_its_sum_never_cached)
{
    for (enum profile profile = PROFILE_CURRENT; profile <= PROFILE_RECHUNK; profile++) {
        buckets_begin(&f, profile);
        bucket_store(&f, GLOBAL_BUCKET, "[C@3 a@5]t5 [b@7]");
        cr_expect(finds_clear_beyond(0, 2));
        cr_expect(finds_clear_beyond(1, 2));
        cr_expect_not(finds_clear_beyond(0, 3));
        cr_expect_not(finds_clear_beyond(5, 6));

        struct checksum_cache *cache = checksum_cache_new();
        cr_expect_eq(cached_sum(cache, 2, CLEAR_IGNORED), STATUS_OK);
        cr_expect_eq(cached_sum(cache, 2, CLEAR_INVALIDATES), STATUS_REFUSED);
        cr_expect_eq(cached_sum(cache, 5, CLEAR_INVALIDATES), STATUS_OK);
        checksum_cache_free(cache);
    }
}

Test(reader, changed_buckets_come_in_the_order_of_their_last_op)
{
    buckets_begin(&f, PROFILE_CURRENT);
    bucket_store(&f, (struct bucket_id){1, 1, TEXT("a")}, "[x@1] [x@9]");
    bucket_store(&f, (struct bucket_id){1, 2, TEXT("b")}, "[x@4]");
    bucket_store(&f, (struct bucket_id){1, 3, TEXT("c")}, "[x@5]");
    bucket_ids changed = {.arena = &f.arena};
    bucket_ids wanted = {.items = &(struct bucket_id){1, 1, TEXT("a")}, .count = 1};
    assert_ok(&f, buckets_changed(&f.context, &wanted, 4, &f.arena, &changed));
    cr_assert_eq(changed.count, 2);
    cr_expect(text_is(changed.items[0].name, "c") && changed.items[0].definition == 3);
    cr_expect(text_is(changed.items[1].name, "a"));
}

Test(reader, a_change_is_found_behind_those_of_many_other_buckets)
{
    buckets_begin(&f, PROFILE_CURRENT);
    struct bucket_id own[] = {{1, 1, TEXT("old")}, {1, 1, TEXT("new")}, {1, 1, TEXT("unwritten")}};
    bucket_store(&f, own[0], "[x@1]");
    for (int op = 2; op < 100; op++)
        bucket_store(&f, (struct bucket_id){1, 1, text_format(&f.arena, "other%d", op)},
                     text_format(&f.arena, "[x@%d]", op).data);
    bucket_store(&f, own[1], "[x@100]");
    bucket_ids wanted = {.items = own, .count = COUNT_OF(own)}, changed = {.arena = &f.arena};
    assert_ok(&f, buckets_changed(&f.context, &wanted, 1, &f.arena, &changed));
    cr_assert_eq(changed.count, 1);
    cr_expect(text_is(changed.items[0].name, "new"));
}
