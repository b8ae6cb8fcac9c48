/* Rows as JSON objects, one after another or in an array. libbson reads them, so mongoexport's
 * extended JSON keeps its types. */
#include <bson/bson.h>
#include <math.h>

#include "core/base/hex.h"
#include "core/base/json.h"
#include "sim/data/tables/reading.h"
#include "sim/host/json_framer.h"
#include "sim/results/value.h"

/* BSON's types that `enum bson_item_type` does not name. */
enum { BSON_UNDEFINED = 0x06, BSON_TIMESTAMP = 0x11, BSON_DECIMAL = 0x13 };

static struct text decimal_text(struct text bytes, struct arena *arena)
{
    bson_decimal128_t decimal = {.low = load_u64(bytes.data), .high = load_u64(bytes.data + 8)};
    char digits[BSON_DECIMAL128_STRING];
    bson_decimal128_to_string(&decimal, digits);
    return text_copy(arena, text_of(digits));
}

static bool convert_scalar(const struct table *table, struct arena *arena, struct bson_item *item)
{
    struct buffer text = {.arena = arena};
    switch ((unsigned)item->type) {
    case ITEM_MISSING:
    case ITEM_NULL:
    case ITEM_STRING:
    case ITEM_INT64: return true;
    case ITEM_BOOL:
    case ITEM_INT32: *item = item_i64(item->integer); return true;
    case ITEM_DOUBLE:
        /* JavaScript's driver cannot tell a whole double from an integer. */
        if (table->is_mongodb && item->real == trunc(item->real) && fabs(item->real) < 0x1p63)
            *item = item_i64((int64_t)item->real);
        return true;
    case ITEM_BINARY:
        if (!item_is_uuid(*item)) {
            item->subtype = 0;
            return true;
        }
        uuid_write(buffer_extend(&text, UUID_TEXT_BYTES), item->bytes.data);
        break;
    case ITEM_OID: buffer_hex(&text, item->bytes); break;
    case ITEM_DATE: buffer_append(&text, mongodb_date(item->integer, arena)); break;
    case BSON_DECIMAL: buffer_append(&text, decimal_text(item->bytes, arena)); break;
    case BSON_TIMESTAMP: *item = item_i64((int64_t)load_u64(item->bytes.data)); return true;
    case BSON_UNDEFINED:
    case ITEM_MIN_KEY:
    case ITEM_MAX_KEY: *item = item_null(); return true;
    default: return false;
    }
    *item = item_string(buffer_text(&text));
    return true;
}

static bool write_nested(const struct table *table, struct bson_item item, struct buffer *json)
{
    bool is_array = item.type == ITEM_ARRAY;
    if (!is_array && item.type != ITEM_DOCUMENT) {
        /* Inside a json column of Postgres, true stays true. */
        bool stays = item.type == ITEM_BOOL && !table->is_mongodb;
        if (!stays && !convert_scalar(table, json->arena, &item)) return false;
        item_write_json(json, item.type == ITEM_BINARY ? item_null() : item);
        return true;
    }
    buffer_byte(json, is_array ? '[' : '{');
    for (struct doc_cursor field = doc_fields(item.bytes); doc_next(&field);) {
        if (is_array)
            json_element(json);
        else
            json_key(json, field.name.data);
        if (!write_nested(table, field.item, json)) return false;
    }
    buffer_byte(json, is_array ? ']' : '}');
    return true;
}

bool json_cell(const struct table *table, struct arena *arena, struct bson_item *item)
{
    if (item->type != ITEM_DOCUMENT && item->type != ITEM_ARRAY)
        return convert_scalar(table, arena, item);
    struct buffer json = {.arena = arena};
    bool is_supported = write_nested(table, *item, &json);
    *item = item_string(buffer_text(&json));
    return is_supported;
}

static enum status take_object(struct reading *reading, struct json_framer *framer,
                               struct text json)
{
    bson_t *parsed = bson_new_from_json((const uint8_t *)json.data, (ssize_t)json.size, NULL);
    if (!parsed) {
        size_t within;
        const char *cause = json_fault(json, &within);
        json_framer_advance(framer, within);
        reading->line = framer->line;
        return reading_reject(reading, "%s", cause ? cause : "this row is not valid extended JSON");
    }
    struct text document = text_copy(
        &reading->row_arena, (struct text){(const char *)bson_get_data(parsed), parsed->len});
    bson_destroy(parsed);
    size_t offset;
    if (doc_check(document, &offset, reading->error) != STATUS_OK)
        return reading_reject(reading, "%s", reading->error->message);

    if (reading->row_number == 0)
        reading->table->is_mongodb = doc_field(document, TEXT("_id")).type != ITEM_MISSING;
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        if (field.item.type == ITEM_DOUBLE && !isfinite(field.item.real) &&
            !reading->table->is_mongodb)
            return reading_reject(reading,
                                  "NaN and Infinity are not JSON: write null, or a string");
        struct column *column;
        enum status status = reading_column(reading, field.name, &column);
        if (status == STATUS_OK) status = reading_cell(reading, column, field.item);
        if (status != STATUS_OK) return status;
    }
    return reading_end_row(reading);
}

enum status read_json_rows(struct reading *reading, struct input *input)
{
    struct json_framer framer = {.input = input, .line = 1};
    struct frame frame = {.kind = FRAME_END};
    int64_t first_line = 0;
    do {
        enum status status = json_framer_next(&framer, &frame);
        reading->line = framer.line;
        if (!first_line) first_line = framer.line;
        if (status == STATUS_OK && frame.kind == FRAME_WHOLE)
            status = take_object(reading, &framer, frame.bytes);
        if (status != STATUS_OK) return status;
    } while (frame.kind == FRAME_WHOLE);

    if (frame.kind == FRAME_STRAY)
        return reading_reject(reading, "a row should begin here, as a JSON object with '{'");
    if (frame.kind == FRAME_CUT)
        return reading_reject(reading, "this row is cut off: a string or an object does not end");
    if (framer.in_array)
        return reading_reject(reading, "the file is truncated: its array does not end");
    reading->line = first_line;
    return reading->visitor ? STATUS_OK : reading_find_keys(reading);
}
