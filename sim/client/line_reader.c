#include "sim/client/line_reader.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/number.h"

/* Reading goes on after a problem, with zeroes; the first is the one reported. */
struct reading {
    struct arena *arena;
    const char *field, *expected;
};

static void complain(struct reading *reading, const char *field, const char *expected)
{
    if (reading->field) return;
    reading->field = field;
    reading->expected = expected;
}

static bool is_absent(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);
    return !value || json_is_null(value);
}

static struct text text_in(const json_t *string)
{
    return (struct text){json_string_value(string), json_string_length(string)};
}

static bool integer_in(const json_t *value, int64_t *number)
{
    if (json_is_string(value)) return text_to_i64(text_in(value), number);
    if (json_is_integer(value)) {
        *number = json_integer_value(value);
        return true;
    }
    double real = json_real_value(value);
    if (!json_is_real(value) || real != floor(real) || fabs(real) > 0x1p53) return false;
    *number = (int64_t)real;
    return true;
}

static int64_t read_integer(struct reading *reading, const json_t *object, const char *field)
{
    int64_t number = 0;
    if (!integer_in(json_object_get(object, field), &number))
        complain(reading, field, "an integer");
    return number;
}

static int64_t read_id(struct reading *reading, const json_t *object, const char *field)
{
    int64_t id = read_integer(reading, object, field);
    if (id < 0) complain(reading, field, "an op id, which is never negative");
    return id;
}

static int64_t read_position(struct reading *reading, const json_t *object, const char *field)
{
    return is_absent(object, field) ? POSITION_NOT_SENT : read_id(reading, object, field);
}

static int read_priority(struct reading *reading, const json_t *object)
{
    int64_t priority = read_integer(reading, object, "priority");
    if (priority >= 0 && priority <= INT_MAX) return (int)priority;
    complain(reading, "priority", "a small number from 0");
    return 0;
}

static struct text read_name(struct reading *reading, const json_t *value, const char *field)
{
    if (json_is_string(value)) return text_copy(reading->arena, text_in(value));
    complain(reading, field, "a string");
    return TEXT("");
}

static const json_t *read_array(struct reading *reading, const json_t *object, const char *field)
{
    const json_t *array = json_object_get(object, field);
    if (!json_is_array(array)) complain(reading, field, "an array");
    return array;
}

static void read_buckets(struct reading *reading, const json_t *array, struct sync_line *line)
{
    line->bucket_count = json_array_size(array);
    struct line_bucket *buckets =
        arena_array(reading->arena, struct line_bucket, line->bucket_count);
    for (size_t i = 0; i < line->bucket_count; i++) {
        const json_t *bucket = json_array_get(array, i);
        buckets[i].name = read_name(reading, json_object_get(bucket, "bucket"), "bucket");
        buckets[i].checksum = (uint32_t)read_integer(reading, bucket, "checksum");
        buckets[i].priority =
            is_absent(bucket, "priority") ? PRIORITY_LOWEST : read_priority(reading, bucket);
    }
    line->buckets = buckets;
}

static void read_removed(struct reading *reading, const json_t *array, struct sync_line *line)
{
    line->removed_count = json_array_size(array);
    struct text *removed = arena_array(reading->arena, struct text, line->removed_count);
    for (size_t i = 0; i < line->removed_count; i++)
        removed[i] = read_name(reading, json_array_get(array, i), "removed_buckets[]");
    line->removed = removed;
}

static enum line_op_kind read_op_kind(struct reading *reading, const json_t *op)
{
    struct text name = text_in(json_object_get(op, "op"));
    for (enum line_op_kind kind = LINE_OP_PUT; kind <= LINE_OP_CLEAR; kind++)
        if (text_is(name, line_op_kind_name(kind))) return kind;
    complain(reading, "op", "PUT, REMOVE, MOVE or CLEAR");
    return LINE_OP_MOVE;
}

static void read_data(struct reading *reading, const json_t *body, struct line_data *data)
{
    data->bucket = read_name(reading, json_object_get(body, "bucket"), "bucket");
    data->after = read_position(reading, body, "after");
    data->next_after = read_position(reading, body, "next_after");
    data->has_more = json_is_true(json_object_get(body, "has_more"));

    const json_t *array = read_array(reading, body, "data");
    data->op_count = json_array_size(array);
    struct line_op *ops = arena_array(reading->arena, struct line_op, data->op_count);
    for (size_t i = 0; i < data->op_count; i++) {
        const json_t *op = json_array_get(array, i);
        ops[i].id = read_id(reading, op, "op_id");
        ops[i].kind = read_op_kind(reading, op);
        ops[i].checksum = read_integer(reading, op, "checksum");
    }
    data->ops = ops;
}

static void read_body(struct reading *reading, const json_t *body, struct sync_line *line)
{
    if (line->kind != LINE_DATA) line->last_op_id = read_id(reading, body, "last_op_id");
    switch (line->kind) {
    case LINE_CHECKPOINT: read_buckets(reading, read_array(reading, body, "buckets"), line); break;
    case LINE_CHECKPOINT_DIFF:
        read_buckets(reading, read_array(reading, body, "updated_buckets"), line);
        if (!is_absent(body, "removed_buckets"))
            read_removed(reading, read_array(reading, body, "removed_buckets"), line);
        break;
    case LINE_DATA: read_data(reading, body, &line->data); break;
    case LINE_PARTIAL_COMPLETE: line->priority = read_priority(reading, body); break;
    case LINE_COMPLETE: break;
    }
}

static enum status reject_syntax(json_error_t *cause, struct error *error)
{
    char *quotation = strstr(cause->text, " near ");
    if (quotation) *quotation = '\0';
    error_set(error, STATUS_BAD_INPUT, "this is not JSON: %s", cause->text);
    error->line = cause->line;
    error->column = cause->column;
    return STATUS_BAD_INPUT;
}

enum { UNIT_ESCAPE_BYTES = 6, HIGH_HALF = 0xd8, LOW_HALF = 0xdc };

/* Whether the text begins with the \u escape of that half of a UTF-16 pair. */
static bool begins_with_half(const char *text, int half)
{
    uint8_t unit[2];
    return strnlen(text, UNIT_ESCAPE_BYTES) == UNIT_ESCAPE_BYTES && memcmp(text, "\\u", 2) == 0 &&
           text_from_hex((struct text){text + 2, 4}, unit, 2) && (unit[0] & 0xfc) == half;
}

/* How long the escape at the start is. Half a UTF-16 pair becomes U+FFFD. */
static size_t tame_escape(char *escape)
{
    bool is_high = begins_with_half(escape, HIGH_HALF);
    if (is_high && begins_with_half(escape + UNIT_ESCAPE_BYTES, LOW_HALF))
        return 2 * (size_t)UNIT_ESCAPE_BYTES;
    if (is_high || begins_with_half(escape, LOW_HALF)) text_write(escape, TEXT("\\ufffd"));
    return escape[1] ? 2 : 1;
}

/* How long the number at the start is. One too large for its type becomes `true`, which no field
 * of the protocol takes for a number. */
static size_t tame_number(char *number)
{
    size_t size = strspn(number, "+-.0123456789eE");
    bool is_whole = strspn(number, "-0123456789") == size;
    int64_t whole;
    bool overflows = is_whole ? size > 18 && !text_to_i64((struct text){number, size}, &whole)
                              : size > 4 && isinf(strtod(number, NULL));
    for (size_t i = 0; overflows && i < size; i++) number[i] = "true "[min_size(i, 4)];
    return size;
}

/* Rows may hold what JSON allows and Jansson does not. They play no part in a verdict. */
static struct text tamed(struct arena *arena, struct text json)
{
    char *copy = (char *)text_copy(arena, json).data;
    bool in_string = false;
    for (char *at = copy; *at;) {
        if (*at == '"') in_string = !in_string;
        if (in_string && *at == '\\')
            at += tame_escape(at);
        else
            at += !in_string && strchr("-0123456789", *at) ? tame_number(at) : 1;
    }
    return (struct text){copy, json.size};
}

enum status line_read(struct text json, struct arena *arena, enum message_kind *kind,
                      struct sync_line *line, struct error *error)
{
    json_error_t cause;
    json_t *root = json_loadb(json.data, json.size, JSON_ALLOW_NUL, &cause);
    if (!root) root = json_loadb(tamed(arena, json).data, json.size, JSON_ALLOW_NUL, &cause);
    if (!root) return reject_syntax(&cause, error);

    struct reading reading = {.arena = arena};
    *kind = json_object_get(root, "token_expires_in") ? MESSAGE_KEEPALIVE : MESSAGE_UNKNOWN;
    for (enum line_kind each = LINE_CHECKPOINT; each <= LINE_COMPLETE; each++) {
        if (is_absent(root, line_kind_name(each))) continue;
        *kind = MESSAGE_LINE;
        *line = (struct sync_line){.kind = each};
        read_body(&reading, json_object_get(root, line_kind_name(each)), line);
        break;
    }
    json_decref(root);
    if (!reading.field) return STATUS_OK;
    return error_set(error, STATUS_BROKEN, "in a %s line, \"%s\" must be %s",
                     line_kind_name(line->kind), reading.field, reading.expected);
}
