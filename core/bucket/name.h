/* A bucket's identity: its name, and the replication stream and definition that store it. */
#ifndef CORE_BUCKET_NAME_H
#define CORE_BUCKET_NAME_H

#include "core/base/vector.h"
#include "core/store/collections.h"

struct bucket_id {
    int64_t stream, definition;
    struct text name;
};

typedef VECTOR(struct bucket_id) bucket_ids;

/* Reads `PREFIX.S.D[VALUES]` from its end, so the prefix and the values may hold anything. False
 * if the name has another form. The result borrows the name. */
bool bucket_name_parse(struct text name, struct bucket_id *bucket);

/* By stream, definition and name: the order of storage within each collection. */
int bucket_id_compare(const struct bucket_id *a, const struct bucket_id *b);

static inline bool bucket_ids_share_collection(const struct bucket_id *a, const struct bucket_id *b)
{
    return a->stream == b->stream && a->definition == b->definition;
}

static inline struct collection bucket_data_collection(const struct bucket_id *bucket)
{
    return (struct collection){
        .kind = COLLECTION_BUCKET_DATA, .stream = bucket->stream, .id = bucket->definition};
}

enum { DEFINITION_HEX_BYTES = 16 };

/* A definition id as it is stored: in hexadecimal. */
struct text definition_hex(int64_t definition, char digits[DEFINITION_HEX_BYTES]);
bool definition_from_hex(struct text hex, int64_t *definition);

#endif
