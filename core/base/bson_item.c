#include "core/base/bson_item.h"

bool item_equal(struct bson_item a, struct bson_item b)
{
    return a.type == b.type && a.subtype == b.subtype && a.integer == b.integer &&
           text_equal(a.bytes, b.bytes);
}

struct bson_item item_copy(struct arena *arena, struct bson_item item)
{
    item.bytes = text_copy(arena, item.bytes);
    return item;
}

/* The size of a value that is carried as raw bytes. Most of these types only a dump holds. */
static size_t raw_size(unsigned type, const char *at)
{
    switch (type) {
    case ITEM_DOCUMENT:
    case ITEM_ARRAY: return load_u32(at);
    case ITEM_OID: return OID_BYTES;
    case 0x0b: return strlen(at) + strlen(at + strlen(at) + 1) + 2; /* A regular expression. */
    case 0x0d:                                                      /* Code. */
    case 0x0e: return 4 + (size_t)load_u32(at);                     /* A symbol. */
    case 0x11: return 8;                                            /* A timestamp. */
    case 0x13: return 16;                                           /* A decimal. */
    default: return 0;
    }
}

/* Writes in place: building an item aside and copying it stalls the processor on every field. */
const char *item_read_other(struct bson_item *item, unsigned type, const char *at)
{
    *item = (struct bson_item){.type = type};
    switch (type) {
    case ITEM_BINARY:
        item->subtype = (uint8_t)at[4];
        item->bytes = (struct text){at + 5, load_u32(at)};
        return at + 5 + item->bytes.size;
    case ITEM_DOUBLE: /* Its bits, through the union. */
    case ITEM_DATE: item->integer = (int64_t)load_u64(at); return at + 8;
    case ITEM_INT32: item->integer = (int32_t)load_u32(at); return at + 4;
    case ITEM_BOOL: item->integer = *at != 0; return at + 1;
    case ITEM_NULL: return at;
    default: item->bytes = (struct text){at, raw_size(type, at)}; return at + item->bytes.size;
    }
}
