/* `chunk`: a document made by hand, for layouts that the writer would never give. */
#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/bucket/cache.h"
#include "core/bucket/compactor.h"
#include "core/catalog/source_table.h"
#include "sim/run/commands/storage.h"
#include "sim/world/connection.h"

struct handiwork {
    struct call *call;
    struct context *context;
    struct bucket_id bucket;
    struct source_tables tables;
    op_list ops;
    struct chunk chunk;
};

static enum op_kind kind_of(const struct call *line)
{
    static const enum op_kind kinds[] = {OP_PUT, OP_REMOVE, OP_MOVE, OP_CLEAR};
    return kinds[call_integer(line, "KIND", 0)];
}

static bool is_null(const struct argument *option) { return text_is(option->written, "null"); }

static enum status check_line(struct call *line)
{
    static const char *const row_options[] = {"data", "id", "table", "key"};
    enum op_kind kind = kind_of(line);
    size_t refused = kind == OP_PUT ? 0 : kind == OP_REMOVE ? 1 : COUNT_OF(row_options);
    for (size_t i = 0; i < refused; i++) {
        const struct argument *option = call_argument(line, row_options[i]);
        if (option && !is_null(option))
            return call_reject(line, option, "a %s has no %s", op_kind_name(kind), row_options[i]);
    }
    const char *needed = kind == OP_PUT || kind == OP_REMOVE ? "id" : "checksum";
    if (!call_argument(line, needed))
        return call_reject(line, NULL, "a %s needs %s=", op_kind_name(kind), needed);
    if (kind != OP_CLEAR && call_integer(line, "checksum", 0) < 0)
        return call_reject(line, call_argument(line, "checksum"),
                           "only a CLEAR has a negative checksum");
    return STATUS_OK;
}

const struct command chunk_line = {
    .name = "op",
    .usage = "ID PUT|REMOVE|MOVE|CLEAR [id=ROW] [table=items] [key=ROW] [data=TEXT] [checksum=N]",
    .parameters = PARAMETERS(
        {"ID", TYPE_INTEGER, REQUIRED, .least = 1, .most = MOST_OP_ID},
        {"KIND", TYPE_CHOICE, REQUIRED, "PUT|REMOVE|MOVE|CLEAR"}, {"id", TYPE_TEXT, OPTIONAL},
        {"table", TYPE_NAME, OPTIONAL}, {"key", TYPE_KEY, OPTIONAL}, {"data", TYPE_TEXT, OPTIONAL},
        {"checksum", TYPE_INTEGER, OPTIONAL, .least = INT32_MIN, .most = UINT32_MAX}),
    .check = check_line,
};

/* That through which the writer would send the table's rows to this bucket, so that a later `put`
 * supersedes a hand-made op. If there is none yet, the id of the very first. */
static struct text source_table_of(const struct handiwork *work, struct text table)
{
    for (size_t i = 0; i < work->tables.count; i++) {
        const struct source_table *source = &work->tables.items[i];
        if (text_equal(source->name, table) &&
            id_set_has(&source->ids.of[DEFINITION_BUCKET], work->bucket.definition))
            return oid_text(&source->id);
    }
    return TEXT("\xaa\0\0\0\0\0\0\0\0\0\0\1");
}

/* As `put` takes it: a bare integer is a number, and anything else a string. */
static struct bson_item id_value(const struct argument *id)
{
    int64_t number;
    bool is_bare = !text_starts_with(id->written, TEXT("\""));
    struct text digits = id->value.bytes;
    bool is_padded = digits.size > 1 && digits.data[digits.data[0] == '-'] == '0';
    return is_bare && !is_padded && text_to_i64(digits, &number) ? item_i64(number) : id->value;
}

static struct text default_data(struct bson_item id, struct arena *arena)
{
    struct buffer data = {.arena = arena};
    buffer_string(&data, "{\"id\":");
    if (id.type == ITEM_STRING)
        json_quote(&data, id.bytes);
    else
        buffer_i64(&data, id.integer);
    buffer_byte(&data, '}');
    return buffer_text(&data);
}

static struct op row_op(const struct handiwork *work, const struct call *line, struct op op)
{
    struct arena *arena = work->call->arena;
    struct hasher *hasher = work->context->hasher;
    const struct argument *id = call_argument(line, "id"), *key = call_argument(line, "key");
    op.row_id = id->value.bytes;
    op.table = call_argument(line, "table") ? call_text(line, "table") : TEXT("items");
    op.source_table = source_table_of(work, op.table);
    op.source_key = key ? key->value : id_value(id);
    op.subkey =
        subkey_make(hasher, op.source_table, op.source_key, arena_new(arena, struct subkey));
    const struct argument *data = call_argument(line, "data");
    if (op.kind == OP_PUT && !data) op.data = default_data(id_value(id), arena);
    if (data && !is_null(data)) op.data = data->value.bytes;
    if (!call_argument(line, "checksum"))
        op.checksum = op.kind == OP_PUT ? put_checksum(hasher, op.table, op.row_id, op.data)
                                        : remove_checksum(hasher, op.subkey);
    op_encode(work->context, &op, arena);
    return op;
}

static enum status add_op(struct handiwork *work, struct call *line)
{
    struct op op = {.id = call_integer(line, "ID", 0),
                    .kind = kind_of(line),
                    .checksum = call_integer(line, "checksum", 0)};
    enum status status = check_line(line);
    if (status != STATUS_OK) return status;
    if (work->ops.count && op.id <= vector_last(&work->ops)->id)
        return call_reject(line, NULL, "op ids must rise, and %" PRId64 " follows %" PRId64, op.id,
                           vector_last(&work->ops)->id);
    if (work->ops.count && op.kind == OP_CLEAR)
        return call_reject(line, NULL, "nothing may precede a CLEAR");

    if (op.kind == OP_CLEAR) op.checksum = checksum_wrap(op.checksum);
    op = op_has_row(&op)
             ? row_op(work, line, op)
             : op_emptied(work->context, op.id, op.kind, op.checksum, work->call->arena);
    vector_push(&work->ops, op);
    return STATUS_OK;
}

static enum status build(struct handiwork *work)
{
    struct call *call = work->call;
    if (call->line_count == 0) return call_reject(call, NULL, "a document needs at least one op");
    enum status status =
        source_tables_load(work->context, work->bucket.stream, call->arena, &work->tables);
    size_t bytes = 0;
    for (size_t i = 0; i < call->line_count && status == STATUS_OK; i++) {
        status = add_op(work, &call->lines[i]);
        if (status == STATUS_OK) bytes += vector_last(&work->ops)->encoded.size;
        if (bytes > STORE_DOCUMENT_MAX_BYTES) break;
    }
    if (status != STATUS_OK) return status;
    work->chunk = chunk_build(work->context, work->bucket.name, work->ops.items, work->ops.count,
                              call_integer(call, "target", NO_TARGET), call->arena);
    if (work->chunk.document.size <= STORE_DOCUMENT_MAX_BYTES) return STATUS_OK;
    return call_reject(call, NULL, "the document is larger than MongoDB's limit of 16 MiB");
}

/* Refuses a document that would overlap another, or put an op ahead of a CLEAR. */
static enum status check_place(struct handiwork *work)
{
    struct call *call = work->call;
    struct chunk next, oldest = {0};
    op_list next_ops = {.arena = call->arena};
    enum status status =
        chunk_first_after(work->context, &work->bucket, work->chunk.first - 1, call->arena, &next);
    if (status == STATUS_OK && next.document.data)
        status = chunk_ops(&next, &next_ops, call->error);
    if (status == STATUS_OK && work->ops.items[0].kind == OP_CLEAR)
        status = chunk_first_after(work->context, &work->bucket, 0, call->arena, &oldest);
    if (status != STATUS_OK) return status;

    if (next_ops.count && next.first <= work->chunk.last)
        return call_reject(call, NULL,
                           "these ids overlap the document that runs from %" PRId64 " to %" PRId64,
                           next.first, next.last);
    if (next_ops.count && next_ops.items[0].kind == OP_CLEAR)
        return call_reject(call, NULL, "nothing may precede the CLEAR at %" PRId64, next.first);
    if (oldest.document.data && oldest.first < work->chunk.first)
        return call_reject(call, NULL, "nothing may precede a CLEAR, and op %" PRId64 " would",
                           oldest.first);
    return STATUS_OK;
}

static void note_rewritten_past(const struct handiwork *work)
{
    struct world *world = work->call->world;
    vector_each (connection, &world->connections) {
        const struct client *client = (*connection)->client;
        int64_t told = max_i64(client->announced.last_op_id, client->completed.last_op_id);
        if (work->chunk.first <= told) world->rewritten_past = work->call->line;
    }
}

static enum status store(struct handiwork *work)
{
    struct context *context = work->context;
    struct arena *arena = work->call->arena;
    int64_t now_ms = work->call->world->now_ms, counter = 0;
    int64_t highest = max_i64(work->chunk.last, work->chunk.target);
    struct transaction transaction = transaction_new(arena);
    struct op_batch batch = op_batch_new(context, work->bucket.stream, arena);
    op_batch_add_chunk(&batch, work->bucket.definition, &work->chunk);

    enum status status = op_batch_finish(&batch, now_ms, &transaction);
    if (status == STATUS_OK) status = op_counter_read(context, arena, &counter);
    if (status == STATUS_OK)
        status = stream_raise_to(context, work->bucket.stream, highest, arena, &transaction);
    if (status == STATUS_OK && work->chunk.first <= counter)
        status = compactors_interrupt(context, &work->bucket, arena, &transaction);
    if (status != STATUS_OK) return status;
    if (highest > counter) op_counter_write(&transaction, arena, highest, now_ms);
    checksum_cache_forget(work->call->world->in_use->cache, work->bucket.name, work->chunk.first);

    note_rewritten_past(work);
    status = store_apply(context, &transaction);
    if (status != STATUS_CONFLICT) return status;
    return call_reject(work->call, NULL,
                       "another bucket already ends at op %" PRId64 ", and last_op must be unique",
                       work->chunk.last);
}

static enum status make_by_hand(struct call *call)
{
    struct handiwork work = {
        .call = call, .context = &call->world->in_use->context, .ops.arena = call->arena};
    const struct argument *name = call_argument(call, "BUCKET");
    bool deployed = false;
    enum status status = bucket_named(call, name, &work.bucket);
    if (status == STATUS_OK)
        status = bucket_is_deployed(work.context, &work.bucket, call->arena, &deployed);
    if (status == STATUS_OK && !deployed)
        return call_reject(call, name, "no deployed definition has a bucket '%.*s'",
                           TEXT_ARGS(work.bucket.name));
    if (status == STATUS_OK) status = build(&work);
    if (status == STATUS_OK) status = check_place(&work);
    return status == STATUS_OK ? store(&work) : status;
}

enum status run_chunk(struct call *call)
{
    struct actor actor = actor_new(call->world, ACTIVITY_HAND_MADE);
    step_begin(call->world->in_use, &actor);
    return step_end(call->world->in_use, make_by_hand(call));
}
