/* BSON documents, read and written in place. libbson's calls are 20 times slower at this, and its
 * validator is not enough for outside input. */
#ifndef CORE_BASE_DOC_H
#define CORE_BASE_DOC_H

#include "core/base/bson_item.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

enum { DOC_MAX_DEPTH = 100 };

/* The readers below trust their input, so a document from outside must pass this check of lengths,
 * types, depth and UTF-8. On STATUS_BAD_INPUT, `*offset` is the offset of the error. */
enum status doc_check(struct text doc, size_t *offset, struct error *error);
bool doc_is_valid(struct text doc); /* Whether it is not null and passes doc_check(). */

/* for (struct doc_cursor field = doc_fields(doc); doc_next(&field);) ... */
struct doc_cursor {
    struct text name;
    struct bson_item item;
    const char *next;
};

/* Null text reads as an empty document, so a missing array needs no test. */
static inline struct doc_cursor doc_fields(struct text doc)
{
    return (struct doc_cursor){.next = doc.data ? doc.data + 4 : ""};
}

static inline bool doc_next(struct doc_cursor *cursor)
{
    unsigned type = (uint8_t)*cursor->next;
    if (type == ITEM_MISSING) return false;
    struct text name = cursor->name = text_of(cursor->next + 1);
    cursor->next = item_read(&cursor->item, type, name.data + name.size + 1);
    return true;
}

struct bson_item doc_field(struct text doc, struct text wanted); /* Or ITEM_MISSING. */
struct bson_item doc_follow(struct text doc, const char *path);  /* Through dots: "_id.o". */
size_t doc_count(struct text doc);

/* Either of those two. It is inline so that the compiler chooses, as paths are constants. */
static ALWAYS_INLINE struct bson_item doc_get(struct text doc, const char *path)
{
    return strchr(path, '.') ? doc_follow(doc, path) : doc_field(doc, text_of(path));
}

/* 0 if the field is missing or null. */
static ALWAYS_INLINE int64_t doc_integer(struct text doc, const char *path)
{
    return item_integer(doc_get(doc, path));
}

/* The field's bytes if it has this type; otherwise null text. */
static ALWAYS_INLINE struct text doc_bytes(struct text doc, const char *path,
                                           enum bson_item_type type)
{
    return item_bytes(doc_get(doc, path), type);
}

/* Takes fields by name, each at most once. Any order works; the stored order needs no search. */
struct doc_reader {
    const char *next, *end;
    const char *passed_over; /* The first field that a search has skipped, if any. */
};

static inline struct doc_reader doc_reader(struct text doc)
{
    const char *first = doc_fields(doc).next;
    return (struct doc_reader){first, doc.data ? doc.data + doc.size : first, NULL};
}

bool doc_seek(struct doc_reader *reader, struct text name); /* Moves to that field, if it exists. */

static ALWAYS_INLINE void doc_take_into(struct doc_reader *reader, const char *name,
                                        struct bson_item *item)
{
    size_t header = strlen(name) + 2;
    bool is_next = (size_t)(reader->end - reader->next) > header &&
                   memcmp(reader->next + 1, name, header - 1) == 0;
    if (is_next || doc_seek(reader, text_of(name)))
        reader->next = item_read(item, (uint8_t)*reader->next, reader->next + header);
    else
        *item = (struct bson_item){.type = ITEM_MISSING};
}

static ALWAYS_INLINE struct bson_item doc_take(struct doc_reader *reader, const char *name)
{
    struct bson_item item;
    doc_take_into(reader, name, &item);
    return item;
}

static ALWAYS_INLINE int64_t doc_take_integer(struct doc_reader *reader, const char *name)
{
    return item_integer(doc_take(reader, name));
}

/* Writing: doc_begin() returns the offset to pass to doc_end(). An array is a document whose fields
 * are named by their index. A missing item is not written. These are inline so that a field with a
 * constant name and type compiles to a few stores. */
static inline size_t doc_begin(struct buffer *out)
{
    buffer_extend(out, 4);
    return out->size - 4;
}

/* Writes a field's type and name, and gives the place for its value. */
static inline char *doc_put_header(struct buffer *out, enum bson_item_type type, struct text name,
                                   size_t size)
{
    char *at = buffer_extend(out, 2 + name.size + size);
    *at = (char)type;
    at = text_write(at + 1, name);
    *at = '\0';
    return at + 1;
}

static inline size_t doc_begin_field(struct buffer *out, const char *name, enum bson_item_type type)
{
    doc_put_header(out, type, text_of(name), 0);
    return doc_begin(out);
}

/* Inline functions hand an item on by its address. By value, gcc copies it each time, and a copy of
 * what has just been stored stalls the processor. */
static ALWAYS_INLINE void doc_put_at(struct buffer *out, struct text name,
                                     const struct bson_item *item)
{
    if (item->type == ITEM_MISSING) return;
    item_write(doc_put_header(out, item->type, name, item_size(*item)), item);
}

static ALWAYS_INLINE void doc_put_named(struct buffer *out, struct text name, struct bson_item item)
{
    doc_put_at(out, name, &item);
}

static ALWAYS_INLINE void doc_put(struct buffer *out, const char *name, struct bson_item item)
{
    doc_put_at(out, text_of(name), &item);
}

char *doc_put_element_header(struct buffer *out, enum bson_item_type type, size_t index,
                             size_t size);

static ALWAYS_INLINE void doc_put_element(struct buffer *out, size_t index, struct bson_item item)
{
    if (item.type == ITEM_MISSING) return;
    item_write(doc_put_element_header(out, item.type, index, item_size(item)), &item);
}

size_t doc_begin_element(struct buffer *out, size_t index, enum bson_item_type type);

/* The result is valid until the buffer next grows. */
static inline struct text doc_end(struct buffer *out, size_t start)
{
    buffer_byte(out, '\0');
    size_t size = out->size - start;
    REQUIRE(size <= INT32_MAX);
    store_u32(out->data + start, (uint32_t)size);
    return (struct text){out->data + start, size};
}

struct doc_member {
    const char *name;
    struct bson_item item;
};

/* A small document in one go: DOCUMENT(arena, {"user", item_string(user)}, {"op", item_i64(op)}) */
#define DOCUMENT(arena, ...) doc_of(arena, (const struct doc_member[]){__VA_ARGS__, {0}})
struct text doc_of(struct arena *arena, const struct doc_member *members);

#endif
