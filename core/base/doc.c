#include "core/base/doc.h"

static const char *skip_value(unsigned type, const char *at)
{
    struct bson_item passed;
    if (type == ITEM_DOCUMENT || type == ITEM_ARRAY) return at + load_u32(at);
    return type == ITEM_NULL ? at : item_read(&passed, type, at);
}

/* Gives the type byte of the first such field from `field` on, or null. */
static const char *find_field(const char *field, struct text name)
{
    while (*field != ITEM_MISSING) {
        struct text found = text_of(field + 1);
        if (text_equal(found, name)) return field;
        field = skip_value((uint8_t)*field, found.data + found.size + 1);
    }
    return NULL;
}

bool doc_seek(struct doc_reader *reader, struct text name)
{
    const char *field = find_field(reader->next, name);
    if (!field && reader->passed_over) field = find_field(reader->passed_over, name);
    if (!field) return false;
    if (!reader->passed_over) reader->passed_over = reader->next;
    reader->next = field;
    return true;
}

struct bson_item doc_field(struct text doc, struct text wanted)
{
    struct bson_item item = {.type = ITEM_MISSING};
    const char *field = find_field(doc_fields(doc).next, wanted);
    if (field) item_read(&item, (uint8_t)*field, field + wanted.size + 2);
    return item;
}

struct bson_item doc_follow(struct text doc, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        struct bson_item inner = doc_field(doc, (struct text){path, (size_t)(dot - path)});
        if (inner.type != ITEM_DOCUMENT && inner.type != ITEM_ARRAY)
            return (struct bson_item){.type = ITEM_MISSING};
        doc = inner.bytes;
    }
    return doc_field(doc, text_of(path));
}

size_t doc_count(struct text doc)
{
    size_t count = 0;
    for (struct doc_cursor field = doc_fields(doc); doc_next(&field);) count++;
    return count;
}

char *doc_put_element_header(struct buffer *out, enum bson_item_type type, size_t index,
                             size_t size)
{
    size_t digits = 1;
    for (size_t rest = index / 10; rest; rest /= 10) digits++;
    char *at = buffer_extend(out, 2 + digits + size);
    *at++ = (char)type;
    for (size_t i = digits; i--; index /= 10) at[i] = (char)('0' + index % 10);
    at[digits] = '\0';
    return at + digits + 1;
}

size_t doc_begin_element(struct buffer *out, size_t index, enum bson_item_type type)
{
    doc_put_element_header(out, type, index, 0);
    return doc_begin(out);
}

struct text doc_of(struct arena *arena, const struct doc_member *members)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    for (; members->name; members++) doc_put(&out, members->name, members->item);
    return doc_end(&out, start);
}
