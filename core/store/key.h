/* Keys as bytes that sort, by memcmp(), as their values do in MongoDB: by type first, numbers of
 * all types together, and binary values by length. No encoded part begins another. */
#ifndef CORE_STORE_KEY_H
#define CORE_STORE_KEY_H

#include "core/store/backend.h"

void key_encode_part(struct buffer *out, struct bson_item part);
int key_compare_parts(struct bson_item a, struct bson_item b);

void key_encode(struct buffer *out, const struct key *key);

/* The key of a document that starts with its _id. */
struct key key_of_document(enum collection_kind kind, struct text document);

/* Appends a document's index entry. In a non-unique index the entry ends with the document's key,
 * so no two entries are equal. False, with nothing appended, if a partial index omits the
 * document. */
bool key_encode_index_entry(struct buffer *out, enum collection_kind kind,
                            const struct index_info *index, struct text document);

/* An entry lies in the range if low <= entry < high. The two are valid until `out` next grows. */
struct encoded_range {
    struct text low, high;
};

/* `index` is null for a range of the key. */
struct encoded_range key_encode_range(struct buffer *out, const struct index_info *index,
                                      const struct key_range *range);

#endif
