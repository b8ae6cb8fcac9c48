#include "sim/tools/serve/fields.h"

#include "sim/results/value.h"

enum status json_object_read(struct text json, const char *what, struct arena *arena,
                             struct text *document, struct error *error)
{
    size_t start = 0;
    while (start < json.size && json.data[start] && strchr(" \t\r\n", json.data[start])) start++;
    if (start == json.size || json.data[start] != '{')
        return error_set(error, STATUS_BAD_INPUT, "%s must be a JSON object", what);
    struct bson_item object;
    if (value_parse(text_slice(json, start, json.size), arena, &object, error) != STATUS_OK)
        return error_set(error, STATUS_BAD_INPUT, "%s: %s", what, error->message);
    *document = object.bytes;
    return STATUS_OK;
}

struct text json_object_text(struct arena *arena, struct text document)
{
    struct buffer json = {.arena = arena};
    item_write_json(&json, item_document(document));
    return buffer_text(&json);
}

void fields_complain(struct fields *fields, const char *name, const char *expected)
{
    if (fields->status != STATUS_OK) return;
    fields->status = error_set(fields->error, STATUS_BAD_INPUT, "`%s` must be %s", name, expected);
}

static const char *type_name(enum bson_item_type type)
{
    switch (type) {
    case ITEM_STRING: return "a string";
    case ITEM_DOCUMENT: return "an object";
    case ITEM_ARRAY: return "an array";
    default: return "true or false";
    }
}

struct bson_item field_required(struct fields *fields, struct text object, const char *name,
                                enum bson_item_type type)
{
    struct bson_item item = doc_field(object, text_of(name));
    if (item.type == type) return item;
    fields_complain(fields, name, type_name(type));
    return (struct bson_item){0};
}

struct bson_item field_optional(struct fields *fields, struct text object, const char *name,
                                enum bson_item_type type)
{
    if (!item_has_value(doc_field(object, text_of(name)))) return (struct bson_item){0};
    return field_required(fields, object, name, type);
}

struct text field_element(struct fields *fields, struct bson_item element, const char *name)
{
    if (element.type != ITEM_DOCUMENT) fields_complain(fields, name, "an array of objects");
    return item_bytes(element, ITEM_DOCUMENT);
}

int64_t field_id(struct fields *fields, struct text object, const char *name, int64_t least)
{
    struct bson_item item = doc_field(object, text_of(name));
    int64_t id = item_is_integer(item) ? item.integer : -1;
    if (item.type == ITEM_STRING && !text_to_i64(item.bytes, &id)) id = -1;
    if (id < least)
        fields_complain(fields, name,
                        least ? "a 64-bit whole number from 1" : "a 64-bit whole number from 0");
    return id;
}
