/* `chunk`: a document made by hand, for layouts that the writer would never give. */
#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/bucket/op.h"
#include "core/catalog/config.h"
#include "sim/run/commands/commands.h"

/* The highest id of a hand-made op, which leaves the counter room to go on. */
#define MOST_OP_ID (INT64_C(1) << 62)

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

static const struct command chunk_line = {
    .name = "op",
    .usage = "ID PUT|REMOVE|MOVE|CLEAR [id=ROW] [table=items] [key=ROW] [data=TEXT] [checksum=N]",
    .parameters = PARAMETERS(
        {"ID", TYPE_INTEGER, REQUIRED, .least = 1, .most = MOST_OP_ID},
        {"KIND", TYPE_CHOICE, REQUIRED, "PUT|REMOVE|MOVE|CLEAR"}, {"id", TYPE_TEXT, OPTIONAL},
        {"table", TYPE_NAME, OPTIONAL}, {"key", TYPE_KEY, OPTIONAL}, {"data", TYPE_TEXT, OPTIONAL},
        {"checksum", TYPE_INTEGER, OPTIONAL, .least = INT32_MIN, .most = UINT32_MAX}),
    .check = check_line,
};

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

static void put_op(struct buffer *ops, size_t index, const struct call *line)
{
    enum op_kind kind = kind_of(line);
    size_t start = doc_begin_element(ops, index, ITEM_DOCUMENT);
    doc_put(ops, "op", call_item(line, "ID"));
    doc_put(ops, "kind", argument_word(call_argument(line, "KIND")));
    doc_put(ops, "checksum", call_item(line, "checksum"));
    if (kind == OP_PUT || kind == OP_REMOVE) {
        const struct argument *id = call_argument(line, "id"), *key = call_argument(line, "key");
        const struct argument *table = call_argument(line, "table");
        const struct argument *data = call_argument(line, "data");
        doc_put(ops, "table", table ? table->value : item_string(TEXT("items")));
        doc_put(ops, "id", id->value);
        doc_put(ops, "key", key ? key->value : id_value(id));
        if (kind == OP_PUT && !data)
            doc_put(ops, "data", item_string(default_data(id_value(id), line->arena)));
        if (data && !is_null(data)) doc_put(ops, "data", data->value);
    }
    doc_end(ops, start);
}

static enum status list_ops(struct call *call, struct text *list)
{
    if (call->line_count == 0) return call_reject(call, NULL, "a document needs at least one op");
    struct buffer ops = {.arena = call->arena};
    size_t start = doc_begin(&ops);
    int64_t last_id = 0;
    /* Stop early if the ops already exceed any document: the service will refuse them. */
    for (size_t i = 0; i < call->line_count && ops.size <= 2 * STORE_DOCUMENT_MAX_BYTES; i++) {
        struct call *line = &call->lines[i];
        int64_t id = call_integer(line, "ID", 0);
        enum status status = check_line(line);
        if (status != STATUS_OK) return status;
        if (id <= last_id)
            return call_reject(line, NULL, "op ids must rise, and %" PRId64 " follows %" PRId64, id,
                               last_id);
        if (i > 0 && kind_of(line) == OP_CLEAR)
            return call_reject(line, NULL, "nothing may precede a CLEAR");
        put_op(&ops, i, line);
        last_id = id;
    }
    *list = doc_end(&ops, start);
    return STATUS_OK;
}

static void note_rewritten_past(struct call *call)
{
    vector_each (connection, &call->world->connections) {
        const struct client *client = (*connection)->client;
        int64_t told = max_i64(client->announced.last_op_id, client->completed.last_op_id);
        if (call_integer(call->lines, "ID", 0) <= told) call->world->rewritten_past = call->line;
    }
}

static enum status run_chunk(struct call *call)
{
    struct instance *instance = call->world->in_use;
    const struct argument *name = call_argument(call, "BUCKET");
    struct bucket_id bucket;
    struct text ops = {0};
    bool deployed = false;
    enum status status = call_find_bucket(call, name, &bucket);
    if (status == STATUS_OK)
        status = bucket_is_deployed(&instance->context, &bucket, call->arena, &deployed);
    if (status == STATUS_OK && !deployed)
        return call_reject(call, name, "no deployed definition has a bucket '%.*s'",
                           TEXT_ARGS(bucket.name));
    if (status == STATUS_OK) status = list_ops(call, &ops);
    if (status != STATUS_OK) return status;

    note_rewritten_past(call);
    return call_service(call, instance,
                        DOCUMENT(call->arena,
                                 {"bucket", bucket_item(call, &bucket, (struct bson_item){0})},
                                 {"target", call_item(call, "target")}, {"ops", item_array(ops)}));
}

const struct command chunk_commands[] = {
    {.name = "chunk",
     .usage = "chunk [BUCKET] [target=N] ... end",
     .summary = "Stores a hand-made document, with a line for each op",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL},
                              {"target", TYPE_COUNT, OPTIONAL, .least = 1, .most = MOST_OP_ID}),
     .body = BODY_LINES,
     .line = &chunk_line,
     .needs_storage = true,
     .run = run_chunk},
    {0},
};
