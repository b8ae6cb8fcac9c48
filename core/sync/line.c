#include "core/sync/line.h"

#include "core/base/json.h"

const char *line_kind_name(enum line_kind kind)
{
    static const char *const names[] = {
        [LINE_CHECKPOINT] = "checkpoint",
        [LINE_CHECKPOINT_DIFF] = "checkpoint_diff",
        [LINE_DATA] = "data",
        [LINE_PARTIAL_COMPLETE] = "partial_checkpoint_complete",
        [LINE_COMPLETE] = "checkpoint_complete",
    };
    return names[kind];
}

const char *line_op_kind_name(enum line_op_kind kind)
{
    static const char *const names[] = {[LINE_OP_PUT] = "PUT",
                                        [LINE_OP_REMOVE] = "REMOVE",
                                        [LINE_OP_MOVE] = "MOVE",
                                        [LINE_OP_CLEAR] = "CLEAR"};
    return names[kind];
}

/* Numbers of 64 bits travel as strings, which JavaScript does not round. */
static void print_id(struct buffer *out, const char *name, int64_t id)
{
    json_key(out, name);
    buffer_byte(out, '"');
    buffer_i64(out, id);
    buffer_byte(out, '"');
}

static void print_reasons(struct buffer *out, const struct line_bucket *bucket)
{
    json_key(out, "subscriptions");
    buffer_byte(out, '[');
    for (size_t i = 0; i < bucket->reason_count; i++) {
        const struct line_reason *reason = &bucket->reasons[i];
        json_element(out);
        buffer_byte(out, '{');
        json_field_i64(out, reason->is_default ? "default" : "sub", reason->index);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void print_streams(struct buffer *out, const struct sync_line *line)
{
    json_key(out, "streams");
    buffer_byte(out, '[');
    for (size_t i = 0; i < line->stream_count; i++) {
        json_element(out);
        buffer_byte(out, '{');
        json_field_string(out, "name", line->streams[i].name);
        json_field_bool(out, "is_default", line->streams[i].is_default);
        buffer_string(out, ",\"errors\":[]}");
    }
    buffer_byte(out, ']');
}

static void print_buckets(struct buffer *out, const char *name, const struct sync_line *line)
{
    json_key(out, name);
    buffer_byte(out, '[');
    for (size_t i = 0; i < line->bucket_count; i++) {
        const struct line_bucket *bucket = &line->buckets[i];
        json_element(out);
        buffer_byte(out, '{');
        json_field_string(out, "bucket", bucket->name);
        json_field_i64(out, "checksum", (int32_t)bucket->checksum);
        json_field_i64(out, "count", bucket->count);
        json_field_i64(out, "priority", bucket->priority);
        print_reasons(out, bucket);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void print_checkpoint(struct buffer *out, const struct sync_line *line)
{
    print_id(out, "last_op_id", line->last_op_id);
    if (line->has_write_checkpoint) print_id(out, "write_checkpoint", line->write_checkpoint);
    if (line->kind == LINE_CHECKPOINT) {
        print_buckets(out, "buckets", line);
        print_streams(out, line);
        return;
    }
    print_buckets(out, "updated_buckets", line);
    json_key(out, "removed_buckets");
    buffer_byte(out, '[');
    for (size_t i = 0; i < line->removed_count; i++) {
        json_element(out);
        json_quote(out, line->removed[i]);
    }
    buffer_byte(out, ']');
}

static void print_op(struct buffer *out, const struct line_op *op)
{
    bool names_row = op->kind == LINE_OP_PUT || op->kind == LINE_OP_REMOVE;
    json_element(out);
    buffer_byte(out, '{');
    print_id(out, "op_id", op->id);
    json_field_string(out, "op", text_of(line_op_kind_name(op->kind)));
    if (names_row) {
        json_field_string(out, "object_type", op->table);
        json_field_string(out, "object_id", op->row_id);
    }
    json_field_i64(out, "checksum", op->checksum);
    if (names_row) {
        json_field_string(out, "subkey", op->subkey);
        json_field_string(out, "data", op->data);
    }
    buffer_byte(out, '}');
}

static void print_data(struct buffer *out, const struct line_data *data)
{
    json_field_string(out, "bucket", data->bucket);
    print_id(out, "after", data->after);
    json_field_bool(out, "has_more", data->has_more);
    json_key(out, "data");
    buffer_byte(out, '[');
    for (size_t i = 0; i < data->op_count; i++) print_op(out, &data->ops[i]);
    buffer_byte(out, ']');
    print_id(out, "next_after", data->next_after);
}

void sync_line_print(struct buffer *out, const struct sync_line *line)
{
    buffer_byte(out, '{');
    json_key(out, line_kind_name(line->kind));
    buffer_byte(out, '{');
    switch (line->kind) {
    case LINE_CHECKPOINT:
    case LINE_CHECKPOINT_DIFF: print_checkpoint(out, line); break;
    case LINE_DATA: print_data(out, &line->data); break;
    case LINE_PARTIAL_COMPLETE:
        print_id(out, "last_op_id", line->last_op_id);
        json_field_i64(out, "priority", line->priority);
        break;
    case LINE_COMPLETE: print_id(out, "last_op_id", line->last_op_id); break;
    }
    buffer_string(out, "}}\n");
}
