#include "sim/client/line_reader.h"

#include <limits.h>
#include <math.h>

#include "core/base/utf8.h"
#include "core/rules/json_tree.h"

enum { LINE_MAX_DEPTH = 2048 };

/* A field that is missing or of the wrong type is read as zero, and the first such field is
 * reported. */
struct reading {
    struct arena *arena;
    struct message *message;
    const char *field, *expected;
};

static void complain(struct reading *reading, const char *field, const char *expected)
{
    if (reading->field) return;
    reading->field = field;
    reading->expected = expected;
}

static ALWAYS_INLINE const struct member *get(const struct member *object, const char *field)
{
    static const struct member missing = {0};
    const struct member *member = json_tree_child(object, text_of(field));
    return member ? member : &missing;
}

static bool is_absent(const struct member *json)
{
    return !json->nested && value_is_null(json->value);
}

/* No value unless it is a string. */
static struct text text_in(const struct member *json)
{
    return json->value.type == VALUE_TEXT ? json->value.bytes : (struct text){0};
}

/* Empty unless it is an array. */
static struct json_node elements_in(const struct member *json)
{
    const struct json_node *node = json->nested;
    return node && node->shape == SHAPE_ARRAY ? *node : (struct json_node){0};
}

static bool integer_in(const struct member *json, int64_t *number)
{
    struct value value = json->value;
    if (value.type == VALUE_TEXT) return text_to_i64(value.bytes, number);
    if (value.type == VALUE_REAL && value.real == floor(value.real) && fabs(value.real) <= 0x1p53)
        value = value_integer((int64_t)value.real);
    if (value.type != VALUE_INTEGER || json->nested) return false;
    *number = value.integer;
    return true;
}

static int64_t read_integer(struct reading *reading, const struct member *object, const char *field)
{
    int64_t number = 0;
    if (!integer_in(get(object, field), &number)) complain(reading, field, "an integer");
    return number;
}

static int64_t read_optional(struct reading *reading, const struct member *object,
                             const char *field, int64_t otherwise)
{
    return is_absent(get(object, field)) ? otherwise : read_integer(reading, object, field);
}

static int64_t read_id(struct reading *reading, const struct member *object, const char *field)
{
    int64_t id = read_integer(reading, object, field);
    if (id < 0) complain(reading, field, "an op id, which is never negative");
    return id;
}

static int64_t read_position(struct reading *reading, const struct member *object,
                             const char *field)
{
    return is_absent(get(object, field)) ? POSITION_NOT_SENT : read_id(reading, object, field);
}

/* A subscription may override its stream's priority with any number, and the service sends it. */
static int read_priority(struct reading *reading, const struct member *object)
{
    int64_t priority = read_integer(reading, object, "priority");
    if (priority >= INT_MIN && priority <= INT_MAX) return (int)priority;
    complain(reading, "priority", "a 32-bit integer");
    return 0;
}

/* A JSON string can hold a lone surrogate, which a report could not print as UTF-8. */
static struct text printable(struct reading *reading, const struct member *json)
{
    return text_in(json).data ? value_well_formed(reading->arena, json->value).bytes : TEXT("");
}

static struct text read_name(struct reading *reading, const struct member *json, const char *field)
{
    if (!text_in(json).data) complain(reading, field, "a string");
    return printable(reading, json);
}

static struct json_node read_array(struct reading *reading, const struct member *object,
                                   const char *field)
{
    const struct member *array = get(object, field);
    if (!json_tree_is(array, SHAPE_ARRAY)) complain(reading, field, "an array");
    return elements_in(array);
}

/* An index that is missing or out of range is read as -1, which names nothing. */
static void read_reasons(struct reading *reading, const struct member *json,
                         struct line_bucket *bucket)
{
    struct json_node array = elements_in(get(json, "subscriptions"));
    struct line_reason *reasons = arena_array(reading->arena, struct line_reason, array.count);
    for (size_t i = 0; i < array.count; i++) {
        const struct member *reason = &array.children[i];
        int64_t index;
        reasons[i].is_default = is_absent(get(reason, "sub"));
        bool is_valid =
            integer_in(get(reason, reasons[i].is_default ? "default" : "sub"), &index) &&
            index >= 0 && index <= INT_MAX;
        reasons[i].index = is_valid ? (int)index : -1;
    }
    bucket->reasons = reasons;
    bucket->reason_count = array.count;
}

static bool is_on_demand(const struct line_bucket *bucket)
{
    for (size_t i = 0; i < bucket->reason_count; i++)
        if (bucket->reasons[i].is_default) return false;
    return bucket->reason_count > 0;
}

static void read_buckets(struct reading *reading, const struct member *body, const char *field)
{
    struct json_node array = read_array(reading, body, field);
    struct line_bucket *buckets = arena_array(reading->arena, struct line_bucket, array.count);
    bool *on_demand = arena_array(reading->arena, bool, array.count);
    for (size_t i = 0; i < array.count; i++) {
        const struct member *bucket = &array.children[i];
        buckets[i].name = read_name(reading, get(bucket, "bucket"), "bucket");
        buckets[i].checksum = (uint32_t)read_integer(reading, bucket, "checksum");
        buckets[i].count = read_optional(reading, bucket, "count", 0);
        buckets[i].priority =
            is_absent(get(bucket, "priority")) ? PRIORITY_LOWEST : read_priority(reading, bucket);
        read_reasons(reading, bucket, &buckets[i]);
        on_demand[i] = is_on_demand(&buckets[i]);
    }
    struct sync_line *line = &reading->message->line;
    line->buckets = buckets;
    line->bucket_count = array.count;
    line->has_write_checkpoint = !is_absent(get(body, "write_checkpoint"));
    line->write_checkpoint = read_optional(reading, body, "write_checkpoint", 0);
    reading->message->is_on_demand = on_demand;
}

static void read_streams(struct reading *reading, const struct member *body)
{
    struct json_node streams = elements_in(get(body, "streams"));
    struct line_stream *listed = arena_array(reading->arena, struct line_stream, streams.count);
    reading->message->line.streams = listed;
    reading->message->line.stream_count = streams.count;
    for (size_t i = 0; i < streams.count; i++) {
        struct text name = printable(reading, get(&streams.children[i], "name"));
        const struct member *is_default = get(&streams.children[i], "is_default");
        listed[i] = (struct line_stream){name, json_tree_is(is_default, SHAPE_BOOLEAN) &&
                                                   is_default->value.integer};
        struct json_node errors = elements_in(get(&streams.children[i], "errors"));
        for (size_t j = 0; j < errors.count; j++) {
            struct text message = printable(reading, get(&errors.children[j], "message"));
            vector_push(&reading->message->errors, (struct service_error){name, message});
        }
    }
}

static void read_refusal(struct reading *reading, const struct member *body)
{
    struct text code = printable(reading, get(body, "code"));
    struct text description = printable(reading, get(body, "description"));
    struct text message =
        text_format(reading->arena, "%.*s: %.*s", TEXT_ARGS(code), TEXT_ARGS(description));
    reading->message->kind = MESSAGE_REFUSAL;
    vector_push(&reading->message->errors, (struct service_error){.message = message});
}

static void read_removed(struct reading *reading, const struct member *body, struct sync_line *line)
{
    if (is_absent(get(body, "removed_buckets"))) return;
    struct json_node array = read_array(reading, body, "removed_buckets");
    struct text *removed = arena_array(reading->arena, struct text, array.count);
    for (size_t i = 0; i < array.count; i++)
        removed[i] = read_name(reading, &array.children[i], "removed_buckets[]");
    line->removed = removed;
    line->removed_count = array.count;
}

static enum line_op_kind read_op_kind(struct reading *reading, const struct member *op)
{
    struct text name = text_in(get(op, "op"));
    for (enum line_op_kind kind = LINE_OP_PUT; kind <= LINE_OP_CLEAR; kind++)
        if (text_is(name, line_op_kind_name(kind))) return kind;
    complain(reading, "op", "PUT, REMOVE, MOVE or CLEAR");
    return LINE_OP_MOVE;
}

static void read_data(struct reading *reading, const struct member *body, struct line_data *data)
{
    data->bucket = read_name(reading, get(body, "bucket"), "bucket");
    data->after = read_position(reading, body, "after");
    data->next_after = read_position(reading, body, "next_after");
    const struct member *has_more = get(body, "has_more");
    data->has_more = is_absent(has_more) || has_more->value.integer;
    if (!is_absent(has_more) && !json_tree_is(has_more, SHAPE_BOOLEAN))
        complain(reading, "has_more", "true or false");

    struct json_node array = read_array(reading, body, "data");
    struct line_op *ops = arena_array(reading->arena, struct line_op, array.count);
    for (size_t i = 0; i < array.count; i++) {
        const struct member *op = &array.children[i];
        ops[i].id = read_id(reading, op, "op_id");
        ops[i].kind = read_op_kind(reading, op);
        ops[i].checksum = read_integer(reading, op, "checksum");
        ops[i].table = text_in(get(op, "object_type"));
        ops[i].row_id = text_in(get(op, "object_id"));
        ops[i].subkey = text_in(get(op, "subkey"));
        ops[i].data = text_in(get(op, "data"));
    }
    data->ops = ops;
    data->op_count = array.count;
}

static void read_body(struct reading *reading, const struct member *body, struct sync_line *line)
{
    if (line->kind != LINE_DATA) line->last_op_id = read_id(reading, body, "last_op_id");
    switch (line->kind) {
    case LINE_CHECKPOINT:
        read_buckets(reading, body, "buckets");
        read_streams(reading, body);
        break;
    case LINE_CHECKPOINT_DIFF:
        read_buckets(reading, body, "updated_buckets");
        read_removed(reading, body, line);
        break;
    case LINE_DATA: read_data(reading, body, &line->data); break;
    case LINE_PARTIAL_COMPLETE: line->priority = read_priority(reading, body); break;
    case LINE_COMPLETE: break;
    }
}

static enum status read_message(const struct member *root, struct arena *arena,
                                struct message *message, struct error *error)
{
    struct reading reading = {.arena = arena, .message = message};
    *message = (struct message){.kind = MESSAGE_UNKNOWN, .errors.arena = arena};
    for (enum line_kind kind = LINE_CHECKPOINT; kind <= LINE_COMPLETE; kind++) {
        const struct member *body = get(root, line_kind_name(kind));
        if (is_absent(body)) continue;
        message->kind = MESSAGE_LINE;
        message->line.kind = kind;
        read_body(&reading, body, &message->line);
        if (!reading.field) return STATUS_OK;
        return error_set(error, STATUS_BROKEN, "in a %s line, \"%s\" must be %s",
                         line_kind_name(kind), reading.field, reading.expected);
    }
    if (!is_absent(get(root, "token_expires_in")))
        message->kind = MESSAGE_KEEPALIVE;
    else if (text_in(get(get(root, "error"), "code")).data)
        read_refusal(&reading, get(root, "error"));
    return STATUS_OK;
}

enum status line_read_json(struct text json, struct arena *arena, struct message *message,
                           size_t *offset, struct error *error)
{
    *offset = utf8_valid_prefix(json);
    if (*offset < json.size) return error_set(error, STATUS_BAD_INPUT, "this text is not UTF-8");
    struct member root;
    if (!json_tree_read(arena, json, LINE_MAX_DEPTH, &root, offset))
        return error_set(error, STATUS_BAD_INPUT, "this is not JSON, or it nests more than %d deep",
                         LINE_MAX_DEPTH);
    return read_message(&root, arena, message, error);
}

/* A BSON value as the JSON reader would give it. A type that JSON lacks is read as null. */
static struct member member_of(struct arena *arena, struct text name, struct bson_item item)
{
    static const struct json_node boolean = {.shape = SHAPE_BOOLEAN};
    if (item.type == ITEM_BOOL) return (struct member){name, value_bool(item.integer), &boolean};
    if (item.type == ITEM_STRING || item_is_number(item))
        return (struct member){name, value_of_item(item), NULL};
    if (item.type != ITEM_DOCUMENT && item.type != ITEM_ARRAY) return (struct member){.name = name};

    struct member *children = arena_array(arena, struct member, doc_count(item.bytes));
    struct json_node node = {item.type == ITEM_ARRAY ? SHAPE_ARRAY : SHAPE_OBJECT, children, 0};
    for (struct doc_cursor field = doc_fields(item.bytes); doc_next(&field);)
        children[node.count++] = member_of(arena, field.name, field.item);
    return (struct member){.name = name, .nested = arena_copy(arena, &node, sizeof node)};
}

enum status line_read_bson(struct text bson, struct arena *arena, struct message *message,
                           size_t *offset, struct error *error)
{
    if (doc_check(bson, offset, error) != STATUS_OK)
        return error_set(error, STATUS_BAD_INPUT, "this BSON is corrupt: %s", error->message);
    struct member root =
        member_of(arena, TEXT(""), (struct bson_item){.type = ITEM_DOCUMENT, .bytes = bson});
    return read_message(&root, arena, message, error);
}
