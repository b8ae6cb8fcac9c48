#include "sim/tools/inspect/disguise.h"

#include "core/base/hex.h"
#include "core/base/number.h"

enum { FIRST_NUMBER = 1000000000, STRING_OVERHEAD_BYTES = 5 };

static struct text spelling(struct disguise *disguise, struct bson_item key)
{
    if (key.bytes.data) return key.bytes;
    disguise->key.size = 0;
    buffer_i64(&disguise->key, item_integer(key));
    return buffer_text(&disguise->key);
}

void disguise_learn(struct disguise *disguise, const struct op *op)
{
    if (!op_has_row(op)) return;
    map_add(&disguise->originals, op->row_id, &disguise->arena);
    map_add(&disguise->originals, spelling(disguise, op->source_key), &disguise->arena);
}

/* Spells `count` in base 52. Returns false if that takes more than `size` letters. */
static bool spell_count(char *word, size_t size, int64_t count)
{
    static const char letters[] = "xyzabcdefghijklmnopqrstuvwXYZABCDEFGHIJKLMNOPQRSTUVW";
    enum { BASE = sizeof letters - 1 };
    for (size_t i = size; i-- > 0; count /= BASE) word[i] = letters[count % BASE];
    return count == 0;
}

/* The next unused word of `size` letters, or a longer word if all of those are taken. */
static struct text new_word(struct disguise *disguise, char series, size_t size)
{
    for (;; size++) {
        char name[1 + 8] = {series};
        store_u64(name + 1, size);
        struct map_entry *count =
            map_add(&disguise->counts, (struct text){name, sizeof name}, &disguise->arena);
        char *letters = arena_alloc(&disguise->arena, size + 1);
        struct text word = {letters, size};
        while (spell_count(letters, size, count->number++))
            if (size == 0 || !map_find(&disguise->originals, word)) return word;
    }
}

static struct bson_item new_number(struct disguise *disguise, struct bson_item like)
{
    struct bson_item key = like;
    char *bytes = like.bytes.data ? arena_zeroed(&disguise->arena, like.bytes.size, 1) : NULL;
    do {
        int64_t number = ++disguise->numbers;
        if (bytes) {
            for (size_t i = 0; i < 8; i++) bytes[like.bytes.size - 1 - i] = (char)(number >> 8 * i);
            key.bytes.data = bytes;
        } else {
            key = like.type == ITEM_INT32 ? item_i32(FIRST_NUMBER + number)
                                          : item_i64(FIRST_NUMBER + number);
        }
    } while (map_find(&disguise->originals, spelling(disguise, key)));
    return key;
}

static struct bson_item new_key(struct disguise *disguise, struct bson_item like)
{
    if (like.type == ITEM_OID || item_is_uuid(like) || (!like.bytes.data && item_size(like) >= 4))
        return new_number(disguise, like);
    size_t size = max_size(item_size(like), STRING_OVERHEAD_BYTES) - STRING_OVERHEAD_BYTES;
    return item_string(new_word(disguise, 'k', size));
}

static struct bson_item *stand_in(struct disguise *disguise, struct text scope,
                                  struct bson_item original)
{
    disguise->key.size = 0;
    doc_put(&disguise->key, "", item_binary(scope));
    doc_put(&disguise->key, "", original);
    struct map_entry *entry =
        map_add(&disguise->stand_ins, buffer_text(&disguise->key), &disguise->arena);
    if (!entry->value) entry->value = arena_new(&disguise->arena, struct bson_item);
    return entry->value;
}

struct text disguise_row_id(struct disguise *disguise, const struct op *op)
{
    struct bson_item *id = stand_in(disguise, TEXT("id"), item_string(op->row_id));
    if (id->type == ITEM_MISSING) *id = item_string(new_word(disguise, 'i', op->row_id.size));
    return id->bytes;
}

struct bson_item disguise_source_key(struct disguise *disguise, const struct op *op)
{
    struct bson_item *key = stand_in(disguise, op->source_table, op->source_key);
    if (key->type == ITEM_MISSING) *key = new_key(disguise, op->source_key);
    return *key;
}

void disguise_free(struct disguise *disguise)
{
    map_free(&disguise->originals);
    map_free(&disguise->stand_ins);
    map_free(&disguise->counts);
    buffer_free(&disguise->key);
    arena_free(&disguise->arena);
}
