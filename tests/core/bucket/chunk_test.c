#include <bson/bson.h>

#include "core/base/utf8.h"
#include "core/bucket/append.h"
#include "sim/host/random.h"
#include "tests/support/buckets.h"

static struct fixture f;
static void open_fixture(void) { fixture_open(&f); }
static void close_fixture(void) { fixture_close(&f); }
TestSuite(chunk, .init = open_fixture, .fini = close_fixture);

static struct chunk build(struct op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) op_encode(&f.context, &ops[i], &f.arena);
    return chunk_build(&f.context, TEXT("b"), ops, count, NO_TARGET, &f.arena);
}

static op_list ops_of(const struct chunk *chunk)
{
    op_list ops = {.arena = &f.arena};
    assert_ok(&f, chunk_ops(chunk, &ops, &f.error));
    return ops;
}

static struct op put(int64_t id) { return test_op(&f, OP_PUT, id, TEXT("a")); }

Test(chunk, building_does_not_sort)
{
    struct chunk chunk = build((struct op[]){put(5), put(3), put(7)}, 3);
    op_list ops = ops_of(&chunk);
    cr_assert_eq(ops.count, 3);
    cr_expect(ops.items[0].id == 5 && ops.items[1].id == 3 && ops.items[2].id == 7);
}

Test(chunk, the_key_is_the_last_op_and_not_the_highest)
{
    cr_expect_eq(build((struct op[]){put(10), put(25), put(7)}, 3).last, 7);
    cr_expect_eq(build((struct op[]){put(3), put(10), put(25)}, 3).last, 25);
}

Test(chunk, fields_come_in_the_services_order_and_types)
{
    struct op ops[] = {test_op(&f, OP_CLEAR, 1, TEXT("")), put(2)};
    cr_expect_str_eq(
        document_to_json(&f.arena, build(ops, 2).document),
        document_to_json(
            &f.arena,
            document_from_json(
                &f.arena,
                "{'_id': {'b': 'b', 'o': {'$numberLong': '2'}}, 'min_op': {'$numberLong': '1'},"
                " 'checksum': {'$numberLong': '21'}, 'count': 2, 'size': 256, 'target_op': null,"
                " 'has_clear_op': true, 'ops': ["
                "{'o': {'$numberLong': '1'}, 'op': 'CLEAR', 'source_table': null,"
                " 'source_key': null, 'subkey': null, 'table': null, 'row_id': null,"
                " 'checksum': {'$numberLong': '7'}, 'data': null},"
                "{'o': {'$numberLong': '2'}, 'op': 'PUT',"
                " 'source_table': {'$oid': '000000000000000000000001'}, 'source_key': 'a',"
                " 'subkey': '7cc14e6f-3220-5031-a087-4c9eff4e92df', 'table': 'items',"
                " 'row_id': 'a', 'checksum': {'$numberLong': '14'},"
                " 'data': '{\\'id\\':\\'a\\'}'}]}")));
}

Test(chunk, null_data_differs_from_empty_data)
{
    struct op ops[] = {put(1), put(2)};
    ops[0].data = (struct text){0};
    ops[1].data = TEXT("");
    struct chunk chunk = build(ops, 2);
    op_list read = ops_of(&chunk);
    cr_expect_null(read.items[0].data.data);
    cr_expect(read.items[1].data.data && read.items[1].data.size == 0);
}

Test(chunk, a_document_without_sound_ops_is_bad_input)
{
    const char *arrays[] = {"[]", "[1]", "[{'o': 1}]", "'text'"};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        struct chunk chunk = chunk_view(
            document_from_json(&f.arena, "{'_id': {'b': 'b', 'o': 1}, 'ops': %s}", arrays[i]));
        op_list ops = {.arena = &f.arena};
        cr_expect_eq(chunk_ops(&chunk, &ops, &f.error), STATUS_BAD_INPUT, "%s", arrays[i]);
    }
}

static struct text random_text(struct random *random, int64_t most)
{
    static const uint32_t characters[] = {'a', '"', 0, 0xe9, 0x65e5, 0x1f389};
    struct buffer text = {.arena = &f.arena};
    for (int64_t left = random_between(random, 0, most); left > 0; left--)
        utf8_append(&text, random_pick(random, characters));
    return buffer_text(&text);
}

static struct op random_op(struct random *random, int64_t id)
{
    static const enum op_kind kinds[] = {OP_PUT, OP_PUT, OP_PUT, OP_REMOVE, OP_MOVE};
    enum op_kind kind = random_pick(random, kinds);
    struct op op = test_op(&f, kind, id, random_text(random, 4));
    op.checksum = random_between(random, 0, UINT32_MAX);
    if (kind == OP_PUT) op.data = random_text(random, 60);
    if (op_has_row(&op) && random_percent(random, 30)) op.source_key = item_i64(-id);
    return op;
}

static bool ops_equal(const struct op *a, const struct op *b)
{
    return a->id == b->id && a->kind == b->kind && a->checksum == b->checksum &&
           text_equal(a->source_table, b->source_table) &&
           item_equal(a->source_key, b->source_key) && text_equal(a->table, b->table) &&
           text_equal(a->row_id, b->row_id) && text_equal(a->data, b->data);
}

static void check_round_trip(struct random *random)
{
    size_t count = (size_t)random_between(random, 1, 120);
    struct op *given = arena_array(&f.arena, struct op, count);
    int64_t checksum = 0, moves = 0, characters = 0;
    for (size_t i = 0; i < count; i++) {
        given[i] = random_op(random, (int64_t)i * 3 + 1);
        checksum += given[i].checksum;
        moves += given[i].kind == OP_MOVE;
        characters += (int64_t)utf16_length(given[i].data);
    }
    struct chunk chunk = build(arena_copy(&f.arena, given, count * sizeof *given), count);
    bson_t judged;
    cr_assert(bson_init_static(&judged, (const uint8_t *)chunk.document.data, chunk.document.size));
    cr_assert(bson_validate(&judged, BSON_VALIDATE_NONE, NULL));

    bool is_current = f.context.profile == PROFILE_CURRENT;
    cr_assert_eq(chunk.size, is_current ? (int64_t)chunk.ops.size - 49 * moves : characters);
    cr_assert(chunk.checksum == checksum && chunk.count == (int64_t)count && chunk.first == 1);
    op_list ops = ops_of(&chunk);
    cr_assert_eq(ops.count, count);
    for (size_t i = 0; i < count; i++) {
        cr_assert(ops_equal(&ops.items[i], &given[i]));
        cr_assert(text_equal(ops.items[i].subkey, is_current ? given[i].subkey : TEXT("")));
    }
}

Test(chunk, random_documents_round_trip)
{
    struct random random = {2};
    for (int round = 0; round < 200; round++) {
        f.context.profile = round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT;
        check_round_trip(&random);
        arena_reset(&f.arena);
    }
}

/* By the formulas of the manual, for a PUT with a string key in global.1.1[]. */
static int64_t weight_of(const struct op *op)
{
    if (f.context.profile == PROFILE_RECHUNK) return (int64_t)utf16_length(op->data);
    size_t encoded = 133 + (5 + op->row_id.size) + 36 + 5 + op->row_id.size + op->data.size;
    return (int64_t)encoded + 78 + 12 + 1;
}

static void append_random_puts(struct random *random, int64_t count)
{
    struct op_batch batch = op_batch_new(&f.context, 1, &f.arena);
    struct transaction transaction = transaction_new(&f.arena);
    for (int64_t id = 1; id <= count; id++) {
        struct op op = put(id);
        op.data = random_text(random, random_percent(random, 20) ? 0 : 200);
        op_batch_add(&batch, 1, GLOBAL_BUCKET.name, &op);
    }
    assert_ok(&f, op_batch_finish(&batch, START_TIME_MS, &transaction));
    assert_ok(&f, store_apply(&f.context, &transaction));
}

Test(chunk, each_chunk_is_as_long_as_the_threshold_allows)
{
    struct random random = {3};
    for (int round = 0; round < 60; round++) {
        buckets_begin(&f, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        int64_t threshold = f.context.knobs.chunk_bytes = random_between(&random, 1, 2500);
        append_random_puts(&random, 50);

        chunk_list chunks = bucket_chunks(&f, GLOBAL_BUCKET);
        int64_t next_id = 1, previous_weight = threshold + 1;
        vector_each (chunk, &chunks) {
            op_list ops = ops_of(chunk);
            cr_assert_gt(previous_weight + weight_of(&ops.items[0]), threshold);
            int64_t weight = 0;
            vector_each (op, &ops) {
                cr_assert_eq(op->id, next_id++);
                weight += weight_of(op);
            }
            cr_assert(weight <= threshold || ops.count == 1);
            previous_weight = weight;
        }
        cr_assert_eq(next_id, 51);
    }
}

Test(chunk, no_threshold_lets_a_document_pass_its_limit)
{
    struct random random = {4};
    for (int round = 0; round < 20; round++) {
        buckets_begin(&f, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        f.context.knobs.document_max_bytes = random_between(&random, 1200, 3000);
        append_random_puts(&random, 80);
        buckets_compact(&f, round % 4 < 2 ? COMPACT_FULL : COMPACT_CHUNKS, 80, 80, START_TIME_MS);
        chunk_list chunks = bucket_chunks(&f, GLOBAL_BUCKET);
        vector_each (chunk, &chunks)
            cr_assert_leq((int64_t)chunk->document.size, f.context.knobs.document_max_bytes);
    }
}

Test(chunk, dividing_a_batch_closes_its_chunks)
{
    buckets_begin(&f, PROFILE_CURRENT);
    struct op_batch batch = op_batch_new(&f.context, 1, &f.arena);
    struct transaction transaction = transaction_new(&f.arena);
    for (int64_t id = 1; id <= 3; id++) {
        struct op op = put(id);
        op_batch_add(&batch, 1, GLOBAL_BUCKET.name, &op);
        if (id == 2) op_batch_divide(&batch);
    }
    assert_ok(&f, op_batch_finish(&batch, START_TIME_MS, &transaction));
    assert_ok(&f, store_apply(&f.context, &transaction));
    cr_expect_str_eq(bucket_shown(&f, GLOBAL_BUCKET), "[a@1 a@2] [a@3]");
}
