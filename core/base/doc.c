#include "core/base/doc.h"

int64_t item_integer(struct item item)
{
    if (item.type != ITEM_DOUBLE) return item.integer;
    return item.real >= -0x1p63 && item.real < 0x1p63 ? (int64_t)item.real : 0;
}

bool item_equal(struct item a, struct item b)
{
    return a.type == b.type && a.subtype == b.subtype && a.integer == b.integer &&
           text_equal(a.bytes, b.bytes);
}

struct item item_copy(struct arena *arena, struct item item)
{
    item.bytes = text_copy(arena, item.bytes);
    return item;
}

size_t item_size(struct item item)
{
    switch (item.type) {
    case ITEM_STRING:
    case ITEM_BINARY: return 5 + item.bytes.size;
    case ITEM_DOUBLE:
    case ITEM_DATE:
    case ITEM_INT64: return 8;
    case ITEM_INT32: return 4;
    case ITEM_BOOL: return 1;
    default: return item.bytes.size;
    }
}

/* The size of a value of a type that storage never uses, but a dump may hold. */
static size_t rare_value_size(unsigned type, const char *at)
{
    switch (type) {
    case 0x0b: return strlen(at) + strlen(at + strlen(at) + 1) + 2; /* A regular expression. */
    case 0x0d:                                                      /* Code. */
    case 0x0e: return 4 + (size_t)load_u32(at);                     /* A symbol. */
    case 0x11: return 8;                                            /* A timestamp. */
    case 0x13: return 16;                                           /* A decimal. */
    default: return 0;
    }
}

static inline size_t value_size(unsigned type, const char *at)
{
    switch (type) {
    case ITEM_STRING: return 4 + (size_t)load_u32(at);
    case ITEM_BINARY: return 5 + (size_t)load_u32(at);
    case ITEM_DOCUMENT:
    case ITEM_ARRAY: return load_u32(at);
    case ITEM_OID: return OID_BYTES;
    case ITEM_DOUBLE:
    case ITEM_DATE:
    case ITEM_INT64: return 8;
    case ITEM_INT32: return 4;
    case ITEM_BOOL: return 1;
    case ITEM_NULL: return 0;
    default: return rare_value_size(type, at);
    }
}

/* Writes in place: building an item aside and copying it stalls the processor on every field. */
static inline const char *read_value(struct item *item, unsigned type, const char *at)
{
    *item = (struct item){.type = type};
    switch (type) {
    case ITEM_STRING:
        item->bytes = (struct text){at + 4, load_u32(at) - 1};
        return at + 5 + item->bytes.size;
    case ITEM_BINARY:
        item->subtype = (uint8_t)at[4];
        item->bytes = (struct text){at + 5, load_u32(at)};
        return at + 5 + item->bytes.size;
    case ITEM_DOUBLE: /* Its bits, through the union. */
    case ITEM_DATE:
    case ITEM_INT64: item->integer = (int64_t)load_u64(at); return at + 8;
    case ITEM_INT32: item->integer = (int32_t)load_u32(at); return at + 4;
    case ITEM_BOOL: item->integer = *at != 0; return at + 1;
    case ITEM_NULL: return at;
    default: item->bytes = (struct text){at, value_size(type, at)}; return at + item->bytes.size;
    }
}

bool doc_next(struct doc_cursor *cursor)
{
    unsigned type = (uint8_t)*cursor->next;
    if (type == ITEM_MISSING) return false;
    struct text name = cursor->name = text_of(cursor->next + 1);
    cursor->next = read_value(&cursor->item, type, name.data + name.size + 1);
    return true;
}

struct item doc_field(struct text doc, struct text wanted)
{
    struct item item = {.type = ITEM_MISSING};
    for (const char *at = doc_fields(doc).next; *at;) {
        unsigned type = (uint8_t)*at;
        struct text name = text_of(at + 1);
        at = name.data + name.size + 1;
        if (text_equal(name, wanted)) {
            read_value(&item, type, at);
            break;
        }
        at += value_size(type, at);
    }
    return item;
}

struct item doc_get(struct text doc, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        struct item inner = doc_field(doc, (struct text){path, (size_t)(dot - path)});
        if (inner.type != ITEM_DOCUMENT && inner.type != ITEM_ARRAY)
            return (struct item){.type = ITEM_MISSING};
        doc = inner.bytes;
    }
    return doc_field(doc, text_of(path));
}

int64_t doc_integer(struct text doc, const char *path) { return item_integer(doc_get(doc, path)); }

size_t doc_count(struct text doc)
{
    size_t count = 0;
    for (struct doc_cursor field = doc_fields(doc); doc_next(&field);) count++;
    return count;
}

static char *copy_bytes(char *at, struct text bytes)
{
    if (bytes.size) memcpy(at, bytes.data, bytes.size);
    return at + bytes.size;
}

/* Writes a field's type and name, and gives the place for its value. */
static char *put_header(struct buffer *out, enum item_type type, struct text name, size_t size)
{
    char *at = buffer_extend(out, 2 + name.size + size);
    *at++ = (char)type;
    at = copy_bytes(at, name);
    *at++ = '\0';
    return at;
}

enum { INDEX_DIGITS = 20 };

static struct text index_name(size_t index, char digits[INDEX_DIGITS])
{
    size_t start = INDEX_DIGITS;
    do {
        digits[--start] = (char)('0' + index % 10);
        index /= 10;
    } while (index);
    return (struct text){digits + start, INDEX_DIGITS - start};
}

size_t doc_begin(struct buffer *out)
{
    buffer_extend(out, 4);
    return out->size - 4;
}

size_t doc_begin_field(struct buffer *out, const char *name, enum item_type type)
{
    put_header(out, type, text_of(name), 0);
    return doc_begin(out);
}

size_t doc_begin_element(struct buffer *out, size_t index, enum item_type type)
{
    char digits[INDEX_DIGITS];
    put_header(out, type, index_name(index, digits), 0);
    return doc_begin(out);
}

void doc_put_named(struct buffer *out, struct text name, struct item item)
{
    if (item.type == ITEM_MISSING) return;
    char *at = put_header(out, item.type, name, item_size(item));
    switch (item.type) {
    case ITEM_STRING:
        store_u32(at, (uint32_t)item.bytes.size + 1);
        *copy_bytes(at + 4, item.bytes) = '\0';
        break;
    case ITEM_BINARY:
        store_u32(at, (uint32_t)item.bytes.size);
        at[4] = (char)item.subtype;
        copy_bytes(at + 5, item.bytes);
        break;
    case ITEM_DOUBLE:
    case ITEM_DATE:
    case ITEM_INT64: store_u64(at, (uint64_t)item.integer); break;
    case ITEM_INT32: store_u32(at, (uint32_t)item.integer); break;
    case ITEM_BOOL: *at = (char)item.integer; break;
    default: copy_bytes(at, item.bytes);
    }
}

void doc_put_element(struct buffer *out, size_t index, struct item item)
{
    char digits[INDEX_DIGITS];
    doc_put_named(out, index_name(index, digits), item);
}

struct text doc_end(struct buffer *out, size_t start)
{
    buffer_byte(out, '\0');
    size_t size = out->size - start;
    REQUIRE(size <= INT32_MAX);
    store_u32(out->data + start, (uint32_t)size);
    return (struct text){out->data + start, size};
}
