/* One operation on a bucket, its checksum, and its form as BSON. */
#ifndef CORE_BUCKET_OP_H
#define CORE_BUCKET_OP_H

#include "core/base/context.h"
#include "core/base/hex.h"
#include "core/base/vector.h"
#include "core/store/collections.h"

enum op_kind { OP_PUT = 'P', OP_REMOVE = 'R', OP_MOVE = 'M', OP_CLEAR = 'C' };

/* A MOVE or CLEAR has only an id, a kind and a checksum, and a REMOVE has no data. */
struct op {
    int64_t id;
    int64_t checksum; /* As stored: unsigned 32-bit, but signed for a CLEAR. */
    enum op_kind kind;
    bool just_emptied; /* A MOVE or CLEAR not read from storage: `size` leaves out its nulls. */

    struct text source_table; /* The bytes of an ObjectId. */
    struct bson_item source_key;
    struct text subkey; /* Profile rechunk stores none. */
    struct text table, row_id, data;

    struct text encoded; /* The op as BSON. After encoding or decoding, all else points into it. */
};

typedef VECTOR(struct op) op_list;

static inline bool op_has_row(const struct op *op)
{
    return op->kind == OP_PUT || op->kind == OP_REMOVE;
}

const char *op_kind_name(enum op_kind kind); /* "PUT", "REMOVE", "MOVE" or "CLEAR". */
bool op_kind_parse(struct text name, enum op_kind *kind);

/* Room for the longer form: 24 hexadecimal digits, a slash and a dashed UUID. */
struct subkey {
    char text[2 * OID_BYTES + 1 + UUID_TEXT_BYTES];
};

/* The subkey tells apart two source rows that share a row id. The result points into `room`. */
struct text subkey_make(struct hasher *hasher, struct text source_table,
                        struct bson_item source_key, struct subkey *room);

uint32_t put_checksum(struct hasher *hasher, struct text table, struct text row_id,
                      struct text data);
uint32_t remove_checksum(struct hasher *hasher, struct text subkey);

/* Sums wrap at 32 bits, and are shown signed. */
static inline int32_t checksum_wrap(int64_t sum)
{
    int64_t low = (int64_t)((uint64_t)sum & UINT32_MAX);
    return (int32_t)(low > INT32_MAX ? low - (INT64_C(1) << 32) : low);
}

static inline int32_t checksum_add(int64_t a, int64_t b)
{
    return checksum_wrap((int64_t)checksum_wrap(a) + checksum_wrap(b));
}

/* Encodes the op as the context's profile stores it, and points its members at the copy. */
void op_encode(const struct context *context, struct op *op, struct arena *arena);

/* A new MOVE or CLEAR, encoded. */
struct op op_emptied(const struct context *context, int64_t id, enum op_kind kind, int64_t checksum,
                     struct arena *arena);

/* Takes the fields in any order, and a MOVE or CLEAR with or without its nulls. False if one that
 * its kind needs is missing or has the wrong type. */
bool op_decode(struct text encoded, struct op *op);
/* Reads all fields but the id, which storage versions share. False without a kind or checksum. */
bool op_take_fields(struct doc_reader *fields, struct op *op);

#endif
