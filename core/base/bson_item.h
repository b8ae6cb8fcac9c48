/* One BSON value, and its bytes. */
#ifndef CORE_BASE_BSON_ITEM_H
#define CORE_BASE_BSON_ITEM_H

#include "core/base/text.h"

/* BSON's own type bytes. A type not named here is carried as its raw `bytes`. */
enum bson_item_type {
    ITEM_MISSING = 0x00,
    ITEM_DOUBLE = 0x01,
    ITEM_STRING = 0x02,
    ITEM_DOCUMENT = 0x03,
    ITEM_ARRAY = 0x04,
    ITEM_BINARY = 0x05,
    ITEM_OID = 0x07,
    ITEM_BOOL = 0x08,
    ITEM_DATE = 0x09,
    ITEM_NULL = 0x0a,
    ITEM_INT32 = 0x10,
    ITEM_INT64 = 0x12,
    ITEM_MAX_KEY = 0x7f,
    ITEM_MIN_KEY = 0xff,
};

enum { BINARY_UUID = 4, UUID_BYTES = 16, OID_BYTES = 12 };

/* Members that its type does not use are zero. */
struct bson_item {
    enum bson_item_type type;
    uint8_t subtype;
    union {
        int64_t integer; /* Also a bool, or a date in milliseconds since 1970. */
        double real;
    };
    struct text bytes; /* A string without its NUL, a blob, an ObjectId, or a whole document. */
};

#define item_null() ((struct bson_item){.type = ITEM_NULL})
#define item_bool(truth) ((struct bson_item){.type = ITEM_BOOL, .integer = (truth) ? 1 : 0})
#define item_i32(number) ((struct bson_item){.type = ITEM_INT32, .integer = (number)})
#define item_i64(number) ((struct bson_item){.type = ITEM_INT64, .integer = (number)})
#define item_date(time_ms) ((struct bson_item){.type = ITEM_DATE, .integer = (time_ms)})
#define item_real(number) ((struct bson_item){.type = ITEM_DOUBLE, .real = (number)})
#define item_string(text) ((struct bson_item){.type = ITEM_STRING, .bytes = (text)})
#define item_binary(blob) ((struct bson_item){.type = ITEM_BINARY, .bytes = (blob)})
#define item_oid(oid) ((struct bson_item){.type = ITEM_OID, .bytes = (oid)})
#define item_document(doc) ((struct bson_item){.type = ITEM_DOCUMENT, .bytes = (doc)})
#define item_array(doc) ((struct bson_item){.type = ITEM_ARRAY, .bytes = (doc)})

/* A string, or a missing item if the text has no value. */
static inline struct bson_item item_text(struct text text)
{
    return text.data ? item_string(text) : (struct bson_item){0};
}

static inline bool item_has_value(struct bson_item item)
{
    return item.type != ITEM_MISSING && item.type != ITEM_NULL;
}

/* A number of any type, a bool or a date, as an integer. Anything else is 0. */
static inline int64_t item_integer(struct bson_item item)
{
    if (item.type != ITEM_DOUBLE) return item.integer;
    return item.real >= -0x1p63 && item.real < 0x1p63 ? (int64_t)item.real : 0;
}

static inline bool item_is_integer(struct bson_item item)
{
    return item.type == ITEM_INT64 || item.type == ITEM_INT32;
}

static inline bool item_is_number(struct bson_item item)
{
    return item_is_integer(item) || item.type == ITEM_DOUBLE;
}

/* The item's bytes if it has this type; otherwise null text. */
static inline struct text item_bytes(struct bson_item item, enum bson_item_type type)
{
    return item.type == type ? item.bytes : (struct text){0};
}

bool item_equal(struct bson_item a, struct bson_item b); /* The same type and the same value. */
struct bson_item item_copy(struct arena *arena, struct bson_item item);

/* Encoded, without its type byte and name. */
static inline size_t item_size(struct bson_item item)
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

static inline uint32_t load_u32(const char *at)
{
    const uint8_t *b = (const uint8_t *)at;
    return (uint32_t)b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static inline uint64_t load_u64(const char *at)
{
    return load_u32(at) | (uint64_t)load_u32(at + 4) << 32;
}

static inline void store_u32(char *at, uint32_t number)
{
    at[0] = (char)number;
    at[1] = (char)(number >> 8);
    at[2] = (char)(number >> 16);
    at[3] = (char)(number >> 24);
}

static inline void store_u64(char *at, uint64_t number)
{
    store_u32(at, (uint32_t)number);
    store_u32(at + 4, (uint32_t)(number >> 32));
}

const char *item_read_other(struct bson_item *item, unsigned type, const char *at);

/* Reads the value at `at`, and returns its end. The two commonest types are read inline, so that
 * the branch predictor can learn each field's type. */
static inline const char *item_read(struct bson_item *item, unsigned type, const char *at)
{
    if (type == ITEM_STRING) {
        *item = item_string(((struct text){at + 4, load_u32(at) - 1}));
        return at + 4 + load_u32(at);
    }
    if (type != ITEM_INT64) return item_read_other(item, type, at);
    *item = item_i64((int64_t)load_u64(at));
    return at + 8;
}

/* Fills item_size() bytes. */
static ALWAYS_INLINE void item_write(char *at, const struct bson_item *item)
{
    struct text bytes = {item->bytes.data, item->bytes.size};
    switch (item->type) {
    case ITEM_STRING:
        store_u32(at, (uint32_t)bytes.size + 1);
        *text_write(at + 4, bytes) = '\0';
        break;
    case ITEM_BINARY:
        store_u32(at, (uint32_t)bytes.size);
        at[4] = (char)item->subtype;
        text_write(at + 5, bytes);
        break;
    case ITEM_DOUBLE:
    case ITEM_DATE:
    case ITEM_INT64: store_u64(at, (uint64_t)item->integer); break;
    case ITEM_INT32: store_u32(at, (uint32_t)item->integer); break;
    case ITEM_BOOL: *at = (char)item->integer; break;
    default: text_write(at, bytes);
    }
}

#endif
