/* Converts definition ids, LSNs and ObjectIds to and from their stored forms. */
#ifndef CORE_CATALOG_IDS_H
#define CORE_CATALOG_IDS_H

#include "core/base/hash.h"
#include "core/bucket/name.h"

/* An LSN or op id that is stored as null. It compares below every real value. */
enum { NO_LSN = -1, NO_OP = -1 };

enum { LSN_TEXT_BYTES = 17 };

/* "%08X/%08X", or null. Reading gives 0 for a string of any other form. */
struct bson_item lsn_item(int64_t lsn, char room[LSN_TEXT_BYTES]);
int64_t lsn_of(struct bson_item item);

int64_t id_of(struct bson_item item); /* A stored definition id, or 0 if it is none. */

/* Definition ids, ascending and distinct. */
struct id_set {
    int64_t *items;
    size_t count;
};

bool id_set_has(const struct id_set *set, int64_t id);
/* Sorts `items` in place and drops repeats. */
struct id_set id_set_of(int64_t *items, size_t count);
struct id_set id_set_both(struct arena *arena, const struct id_set *a, const struct id_set *b);
struct id_set id_set_minus(struct arena *arena, const struct id_set *a, const struct id_set *b);
struct id_set id_set_union(struct arena *arena, const struct id_set *a, const struct id_set *b);

static inline int oid_compare(const struct oid *a, const struct oid *b)
{
    return text_compare(oid_text(a), oid_text(b));
}

static inline bool oid_equal(const struct oid *a, const struct oid *b)
{
    return memcmp(a->bytes, b->bytes, OID_BYTES) == 0;
}

struct oid oid_of(struct bson_item item); /* All zero if it is no ObjectId. */

/* The service draws ObjectIds at random. Ours are deterministic: they count up, or are a hash of
 * the user, which lets a user's record be replaced without being read first. */
struct oid oid_numbered(uint8_t first_byte, int64_t number);
struct oid oid_after(struct oid oid);
struct oid oid_of_user(struct hasher *hasher, int64_t stream, struct text user);

#endif
