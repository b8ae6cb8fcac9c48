#include "core/catalog/ids.h"

#include "core/base/hex.h"
#include "core/base/number.h"

enum { LSN_HALF = 8, SMALL_LSN_ZEROS = 13 };

struct bson_item lsn_item(int64_t lsn, char room[LSN_TEXT_BYTES])
{
    if (lsn == NO_LSN) return item_null();
    text_write(room, TEXT("00000000/00000000"));
    size_t at = LSN_TEXT_BYTES;
    for (uint64_t rest = (uint64_t)lsn; rest; rest >>= 4) {
        at -= at == LSN_HALF + 1 ? 2 : 1;
        room[at] = "0123456789ABCDEF"[rest & 0xf];
    }
    return item_string(((struct text){room, LSN_TEXT_BYTES}));
}

/* Every step reads two of these for each config, and most of their digits are leading zeros. */
int64_t lsn_of(struct bson_item item)
{
    if (item.type != ITEM_STRING) return NO_LSN;
    struct text text = item.bytes;
    if (text.size != LSN_TEXT_BYTES || text.data[LSN_HALF] != '/') return 0;
    size_t at = memcmp(text.data, "00000000/0000", SMALL_LSN_ZEROS) == 0 ? SMALL_LSN_ZEROS : 0;
    uint64_t lsn = 0;
    for (; at < LSN_TEXT_BYTES; at++) {
        if (at == LSN_HALF) continue;
        int digit = hex_digit(text.data[at]);
        if (digit < 0) return 0;
        lsn = lsn << 4 | (uint64_t)digit;
    }
    return lsn > INT64_MAX ? 0 : (int64_t)lsn;
}

int64_t id_of(struct bson_item item)
{
    int64_t id = 0;
    return item.type == ITEM_STRING && definition_from_hex(item.bytes, &id) ? id : 0;
}

static int compare_ids(const void *a, const void *b)
{
    return compare_i64(*(const int64_t *)a, *(const int64_t *)b);
}

bool id_set_has(const struct id_set *set, int64_t id)
{
    return set->count && bsearch(&id, set->items, set->count, sizeof id, compare_ids);
}

struct id_set id_set_of(int64_t *items, size_t count)
{
    if (count > 1) qsort(items, count, sizeof *items, compare_ids);
    struct id_set set = {items, 0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || items[i] != items[set.count - 1]) items[set.count++] = items[i];
    return set;
}

static struct id_set filter(struct arena *arena, const struct id_set *ids,
                            const struct id_set *others, bool among_them)
{
    struct id_set kept = {arena_array(arena, int64_t, ids->count), 0};
    for (size_t i = 0; i < ids->count; i++)
        if (id_set_has(others, ids->items[i]) == among_them)
            kept.items[kept.count++] = ids->items[i];
    return kept;
}

struct id_set id_set_both(struct arena *arena, const struct id_set *a, const struct id_set *b)
{
    return filter(arena, a, b, true);
}

struct id_set id_set_minus(struct arena *arena, const struct id_set *a, const struct id_set *b)
{
    return filter(arena, a, b, false);
}

struct id_set id_set_union(struct arena *arena, const struct id_set *a, const struct id_set *b)
{
    int64_t *items = arena_array(arena, int64_t, a->count + b->count);
    for (size_t i = 0; i < a->count; i++) items[i] = a->items[i];
    for (size_t i = 0; i < b->count; i++) items[a->count + i] = b->items[i];
    return id_set_of(items, a->count + b->count);
}

struct oid oid_of(struct bson_item item)
{
    struct oid oid = {0};
    if (item.type == ITEM_OID) memcpy(oid.bytes, item.bytes.data, OID_BYTES);
    return oid;
}

struct oid oid_numbered(uint8_t first_byte, int64_t number)
{
    struct oid oid = {{(char)first_byte}};
    for (size_t i = OID_BYTES - 1; number > 0; i--, number >>= 8) oid.bytes[i] = (char)number;
    return oid;
}

struct oid oid_after(struct oid oid)
{
    for (size_t i = OID_BYTES; i-- > 0;) {
        oid.bytes[i] = (char)((uint8_t)oid.bytes[i] + 1);
        if (oid.bytes[i]) break;
    }
    return oid;
}

struct oid oid_of_user(struct hasher *hasher, int64_t stream, struct text user)
{
    char scope[8];
    store_u64(scope, (uint64_t)stream);
    uint8_t digest[SHA256_BYTES];
    hash_sha256(hasher, (struct text[]){{scope, sizeof scope}, user}, 2, digest);
    struct oid oid;
    memcpy(oid.bytes, digest, OID_BYTES);
    return oid;
}
