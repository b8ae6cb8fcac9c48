/* BSON documents, read and written in place. libbson's calls are 20 times slower at this, and its
 * validator is not enough for outside input. */
#ifndef CORE_BASE_DOC_H
#define CORE_BASE_DOC_H

#include "core/base/buffer.h"
#include "core/base/error.h"

/* BSON's own type bytes. A type not named here is carried as its raw `bytes`. */
enum item_type {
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

enum { BINARY_UUID = 4, UUID_BYTES = 16, OID_BYTES = 12, DOC_MAX_DEPTH = 100 };

/* One BSON value. Members that its type does not use are zero. */
struct item {
    enum item_type type;
    uint8_t subtype;
    union {
        int64_t integer; /* Also a bool, or a date in milliseconds since 1970. */
        double real;
    };
    struct text bytes; /* A string without its NUL, a blob, an ObjectId, or a whole document. */
};

#define item_null() ((struct item){.type = ITEM_NULL})
#define item_bool(truth) ((struct item){.type = ITEM_BOOL, .integer = (truth) ? 1 : 0})
#define item_i32(number) ((struct item){.type = ITEM_INT32, .integer = (number)})
#define item_i64(number) ((struct item){.type = ITEM_INT64, .integer = (number)})
#define item_date(time_ms) ((struct item){.type = ITEM_DATE, .integer = (time_ms)})
#define item_real(number) ((struct item){.type = ITEM_DOUBLE, .real = (number)})
#define item_string(text) ((struct item){.type = ITEM_STRING, .bytes = (text)})
#define item_binary(blob) ((struct item){.type = ITEM_BINARY, .bytes = (blob)})
#define item_oid(oid) ((struct item){.type = ITEM_OID, .bytes = (oid)})
#define item_document(doc) ((struct item){.type = ITEM_DOCUMENT, .bytes = (doc)})
#define item_array(doc) ((struct item){.type = ITEM_ARRAY, .bytes = (doc)})

static inline bool item_has_value(struct item item)
{
    return item.type != ITEM_MISSING && item.type != ITEM_NULL;
}

/* A number of any type, a bool or a date, as an integer. Anything else is 0. */
int64_t item_integer(struct item item);
bool item_equal(struct item a, struct item b); /* The same type and the same value. */
struct item item_copy(struct arena *arena, struct item item);
size_t item_size(struct item item); /* Encoded, without its type byte and name. */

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

/* Reading trusts the document. One from outside must pass this first: lengths, types, depth and
 * UTF-8. On STATUS_BAD_INPUT, `*offset` is where the trouble lies. */
enum status doc_check(struct text doc, size_t *offset, struct error *error);

/* for (struct doc_cursor field = doc_fields(doc); doc_next(&field);) ... */
struct doc_cursor {
    struct text name;
    struct item item;
    const char *next;
};

/* No value is read as an empty document, so a missing array needs no test. */
static inline struct doc_cursor doc_fields(struct text doc)
{
    return (struct doc_cursor){.next = doc.data ? doc.data + 4 : ""};
}

bool doc_next(struct doc_cursor *cursor);
struct item doc_field(struct text doc, struct text wanted); /* ITEM_MISSING if there is none. */
struct item doc_get(struct text doc, const char *path);     /* Follows dots: "_id.o". */
int64_t doc_integer(struct text doc, const char *path);     /* 0 if missing or null. */
size_t doc_count(struct text doc);

/* Writing: begin gives the offset that the matching end takes. An array is a document whose
 * fields are named by their index. A missing item is not written. */
size_t doc_begin(struct buffer *out);
size_t doc_begin_field(struct buffer *out, const char *name, enum item_type type);
size_t doc_begin_element(struct buffer *out, size_t index, enum item_type type);
void doc_put_named(struct buffer *out, struct text name, struct item item);
void doc_put_element(struct buffer *out, size_t index, struct item item);
struct text doc_end(struct buffer *out, size_t start); /* Valid until the buffer next grows. */

static inline void doc_put(struct buffer *out, const char *name, struct item item)
{
    doc_put_named(out, text_of(name), item);
}

#endif
