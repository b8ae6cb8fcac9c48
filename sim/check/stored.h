/* The checks' own reading of a bucket document, which accepts any well-formed BSON. */
#ifndef SIM_CHECK_STORED_H
#define SIM_CHECK_STORED_H

#include "core/base/hash.h"
#include "core/base/observer.h"
#include "core/base/vector.h"

enum { SUBKEY_MAX_BYTES = 61, NO_TARGET = 0 };

/* Where a stored field is absent or of the wrong type, its member is zero. */
struct stored_op {
    struct observed_op op;
    struct text source_table;
    struct bson_item source_key;
    size_t bytes;
    bool has_numbers; /* Its id and its checksum are both numbers. */
};

typedef VECTOR(struct stored_op) stored_op_list;

struct stored_document {
    struct text bucket;
    int64_t key, min_op, checksum, count, size, target;
    bool has_clear_op, is_object;
    size_t bytes;
    struct text array; /* The BSON of its ops. */
    struct stored_op *ops;
    size_t op_count;
    size_t
        repeated_ops; /* So many, from the first, have the bytes that an earlier rewrite stored. */
};

/* The result borrows from the BSON. */
struct stored_document stored_document_read(struct text bson, struct arena *arena);
/* The same in two halves. */
struct stored_document stored_document_head(struct text bson);
void stored_document_read_ops(struct stored_document *document, struct arena *arena);
/* Appends the rest of an array's elements. */
void stored_ops_read(struct doc_cursor elements, stored_op_list *ops);

/* The op id in a source record that is a tombstone. Any other record gives a missing item. */
struct bson_item stored_pending_delete(struct text record);

static inline bool kind_names_row(char kind) { return kind == 'P' || kind == 'R'; }
const char *kind_name(char kind);

/* Computes the subkey from the source table and key, and ignores the stored subkey. */
struct text stored_op_derive_subkey(const struct stored_op *op, struct hasher *hasher,
                                    char room[SUBKEY_MAX_BYTES]);
/* What the checksum of a PUT or a REMOVE with this subkey must be. */
uint32_t stored_op_checksum(const struct stored_op *op, struct text subkey, struct hasher *hasher);

#endif
