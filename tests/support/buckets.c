#include "tests/support/buckets.h"

#include "core/bucket/append.h"

void buckets_begin(struct fixture *fixture, enum profile profile)
{
    static const struct collection collections[] = {
        {.kind = COLLECTION_OP_ID_SEQUENCE},
        {.kind = COLLECTION_BUCKET_STATE, .stream = 1},
        {.kind = COLLECTION_BUCKET_REPLACEMENTS, .stream = 1},
        {.kind = COLLECTION_BUCKET_DATA, .stream = 1, .id = 1},
        {.kind = COLLECTION_BUCKET_DATA, .stream = 1, .id = 2},
        {.kind = COLLECTION_BUCKET_DATA, .stream = 1, .id = 3},
    };
    fixture_reset(fixture);
    arena_reset(&fixture->arena);
    fixture->context.profile = profile;
    for (size_t i = 0; i < COUNT_OF(collections); i++)
        assert_ok(fixture, store_create(&fixture->context, &collections[i]));
}

struct op test_op(struct fixture *fixture, enum op_kind kind, int64_t id, struct text row)
{
    struct op op = {.id = id, .kind = kind, .checksum = 7 * id};
    op.just_emptied = !op_has_row(&op);
    if (op.just_emptied) return op;
    op.source_table = TEST_SOURCE_TABLE;
    op.source_key = item_string(row);
    op.subkey = subkey_make(fixture->context.hasher, op.source_table, op.source_key,
                            arena_new(&fixture->arena, struct subkey));
    op.table = TEXT("items");
    op.row_id = row;
    if (kind == OP_PUT) op.data = text_format(&fixture->arena, "{\"id\":\"%.*s\"}", TEXT_ARGS(row));
    return op;
}

void bucket_store_ops(struct fixture *fixture, struct bucket_id bucket, struct op *ops,
                      size_t count, int64_t target)
{
    struct context *context = &fixture->context;
    for (size_t i = 0; i < count; i++) op_encode(context, &ops[i], &fixture->arena);
    struct chunk chunk = chunk_build(context, bucket.name, ops, count, target, &fixture->arena);
    struct op_batch batch = op_batch_new(context, bucket.stream, &fixture->arena);
    struct transaction transaction = transaction_new(&fixture->arena);
    op_batch_add_chunk(&batch, bucket.definition, &chunk);
    assert_ok(fixture, op_batch_finish(&batch, START_TIME_MS, &transaction));
    assert_ok(fixture, store_apply(context, &transaction));
}

static int64_t parse_number(const char **at)
{
    char *end;
    int64_t number = strtoll(*at, &end, 10);
    *at = end;
    return number;
}

static struct op parse_op(struct fixture *fixture, const char **at)
{
    struct text row = {*at, strcspn(*at, "@")};
    *at += row.size + 1;
    int64_t id = parse_number(at);
    if (text_starts_with(row, TEXT("R(")))
        return test_op(fixture, OP_REMOVE, id, text_slice(row, 2, row.size - 1));
    return test_op(fixture,
                   text_is(row, "M")   ? OP_MOVE
                   : text_is(row, "C") ? OP_CLEAR
                                       : OP_PUT,
                   id, row);
}

void bucket_store(struct fixture *fixture, struct bucket_id bucket, const char *notation)
{
    for (const char *at = notation; (at = strchr(at, '['));) {
        op_list ops = {.arena = &fixture->arena};
        while (*at++ != ']') vector_push(&ops, parse_op(fixture, &at));
        int64_t target = NO_TARGET;
        if (*at == 't') {
            at++;
            target = parse_number(&at);
        }
        bucket_store_ops(fixture, bucket, ops.items, ops.count, target);
    }
}

chunk_list bucket_chunks(struct fixture *fixture, struct bucket_id bucket)
{
    struct key_range range = chunk_range(bucket.name, 0, INT64_MAX);
    struct scan scan = {
        .collection = bucket_data_collection(&bucket), .ranges = &range, .range_count = 1};
    struct documents found;
    assert_ok(fixture, store_scan(&fixture->context, &scan, &fixture->arena, &found));
    chunk_list chunks = {.arena = &fixture->arena};
    for (size_t i = 0; i < found.count; i++) vector_push(&chunks, chunk_view(found.items[i]));
    return chunks;
}

op_list bucket_ops(struct fixture *fixture, struct bucket_id bucket)
{
    chunk_list chunks = bucket_chunks(fixture, bucket);
    op_list ops = {.arena = &fixture->arena};
    vector_each (chunk, &chunks) assert_ok(fixture, chunk_ops(chunk, &ops, &fixture->error));
    return ops;
}

static void show_op(struct buffer *out, const struct op *op)
{
    if (op_has_row(op))
        buffer_format(out, op->kind == OP_PUT ? "%.*s" : "R(%.*s)", TEXT_ARGS(op->row_id));
    else
        buffer_byte(out, (char)op->kind);
    buffer_byte(out, '@');
    buffer_i64(out, op->id);
}

const char *bucket_shown(struct fixture *fixture, struct bucket_id bucket)
{
    struct buffer out = {.arena = &fixture->arena};
    chunk_list chunks = bucket_chunks(fixture, bucket);
    vector_each (chunk, &chunks) {
        op_list ops = {.arena = &fixture->arena};
        assert_ok(fixture, chunk_ops(chunk, &ops, &fixture->error));
        if (out.size) buffer_byte(&out, ' ');
        vector_each (op, &ops) {
            buffer_byte(&out, op == ops.items ? '[' : ' ');
            show_op(&out, op);
        }
        buffer_string(&out, chunk->target ? "]t" : "]");
        if (chunk->target) buffer_i64(&out, chunk->target);
    }
    return buffer_text(&out).data;
}

struct bucket_state bucket_state_of(struct fixture *fixture, struct bucket_id bucket)
{
    struct bucket_state state = {.bucket = bucket};
    assert_ok(fixture, bucket_states_get(&fixture->context, &state, 1, &fixture->arena));
    return state;
}

void buckets_compact(struct fixture *fixture, enum compact_mode mode, int64_t checkpoint,
                     int64_t max_op, int64_t now_ms)
{
    struct compact_request request = {
        .stream = 1, .mode = mode, .checkpoint = checkpoint, .max_op = max_op, .worker = -1};
    struct compactor *job = compactor_open(&fixture->context, &request);
    while (!compactor_done(job)) assert_ok(fixture, compactor_step(job, now_ms));
    compactor_close(job);
}
