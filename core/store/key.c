#include "core/store/key.h"

#include <math.h>

/* A key part's first byte, which sorts by type. No rank, even inverted, equals ABOVE_ALL. */
enum rank {
    RANK_END, /* Ends a document or an array. */
    RANK_MIN_KEY,
    RANK_NULL,
    RANK_NUMBER,
    RANK_STRING,
    RANK_DOCUMENT,
    RANK_ARRAY,
    RANK_BINARY,
    RANK_OID,
    RANK_BOOL,
    RANK_DATE,
    RANK_OTHER, /* Types that only a dump holds: kept apart, in no promised order. */
    RANK_MAX_KEY,
    ABOVE_ALL = 0xff,
};

#define SIGN_BIT (UINT64_C(1) << 63)

static enum rank rank_of(enum bson_item_type type)
{
    switch (type) {
    case ITEM_MIN_KEY: return RANK_MIN_KEY;
    case ITEM_MISSING:
    case ITEM_NULL: return RANK_NULL;
    case ITEM_INT32:
    case ITEM_INT64:
    case ITEM_DOUBLE: return RANK_NUMBER;
    case ITEM_STRING: return RANK_STRING;
    case ITEM_DOCUMENT: return RANK_DOCUMENT;
    case ITEM_ARRAY: return RANK_ARRAY;
    case ITEM_BINARY: return RANK_BINARY;
    case ITEM_OID: return RANK_OID;
    case ITEM_BOOL: return RANK_BOOL;
    case ITEM_DATE: return RANK_DATE;
    case ITEM_MAX_KEY: return RANK_MAX_KEY;
    default: return RANK_OTHER;
    }
}

static void put_big_endian(struct buffer *out, uint64_t number, size_t size)
{
    char *at = buffer_extend(out, size);
    for (; size--; number >>= 8) at[size] = (char)number;
}

/* The nearest double, and then how far an integer beyond 2^53 lies from it: at most 512. */
static void put_number(struct buffer *out, struct bson_item number)
{
    double nearest = number.type == ITEM_DOUBLE ? number.real : (double)number.integer;
    uint64_t distance = 0;
    if (number.type != ITEM_DOUBLE)
        distance =
            (uint64_t)number.integer - (nearest < 0x1p63 ? (uint64_t)(int64_t)nearest : SIGN_BIT);

    uint64_t bits = (uint64_t)item_real(nearest == 0 ? 0.0 : nearest).integer;
    bits = bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
    put_big_endian(out, isnan(nearest) ? 0 : bits, 8);
    put_big_endian(out, distance + 0x8000, 2);
}

/* A NUL becomes 00 01, so that 00 00 can end the text and sort before any longer one. */
static void put_text(struct buffer *out, struct text text)
{
    for (const char *nul; text.size && (nul = memchr(text.data, '\0', text.size));) {
        size_t through = (size_t)(nul - text.data) + 1;
        buffer_append(out, text_slice(text, 0, through));
        buffer_byte(out, 1);
        text = text_slice(text, through, text.size);
    }
    memset(text_write(buffer_extend(out, text.size + 2), text), 0, 2);
}

static void put_sized(struct buffer *out, struct text bytes, unsigned subtype)
{
    put_big_endian(out, bytes.size, 4);
    buffer_byte(out, (char)subtype);
    buffer_append(out, bytes);
}

static void put_value(struct buffer *out, struct bson_item item)
{
    switch (rank_of(item.type)) {
    case RANK_NUMBER: put_number(out, item); break;
    case RANK_STRING: put_text(out, item.bytes); break;
    case RANK_DOCUMENT:
    case RANK_ARRAY:
        for (struct doc_cursor field = doc_fields(item.bytes); doc_next(&field);) {
            buffer_byte(out, (char)rank_of(field.item.type));
            if (item.type == ITEM_DOCUMENT) put_text(out, field.name);
            put_value(out, field.item);
        }
        buffer_byte(out, RANK_END);
        break;
    case RANK_BINARY: put_sized(out, item.bytes, item.subtype); break;
    case RANK_OID: buffer_append(out, item.bytes); break;
    case RANK_BOOL: buffer_byte(out, (char)item.integer); break;
    case RANK_DATE: put_big_endian(out, (uint64_t)item.integer ^ SIGN_BIT, 8); break;
    case RANK_OTHER: put_sized(out, item.bytes, item.type); break;
    default: break;
    }
}

void key_encode_part(struct buffer *out, struct bson_item part)
{
    buffer_byte(out, (char)rank_of(part.type));
    put_value(out, part);
}

int key_compare_parts(struct bson_item a, struct bson_item b)
{
    if (item_is_integer(a) && item_is_integer(b))
        return (a.integer > b.integer) - (a.integer < b.integer);
    if (a.type == b.type && (a.type == ITEM_STRING || a.type == ITEM_OID))
        return text_compare(a.bytes, b.bytes);

    struct buffer both = {0};
    key_encode_part(&both, a);
    size_t middle = both.size;
    key_encode_part(&both, b);
    struct text bytes = buffer_text(&both);
    int order = text_compare(text_slice(bytes, 0, middle), text_slice(bytes, middle, bytes.size));
    buffer_free(&both);
    return order;
}

void key_encode(struct buffer *out, const struct key *key)
{
    for (size_t i = 0; i < key->count; i++) key_encode_part(out, key->parts[i]);
}

struct key key_of_document(enum collection_kind kind, struct text document)
{
    struct doc_cursor id = doc_fields(document);
    REQUIRE(doc_next(&id) && text_equal(id.name, TEXT("_id")));
    if (!collection_table[kind].id_fields[0]) return (struct key){1, {id.item}};

    REQUIRE(id.item.type == ITEM_DOCUMENT);
    struct key key = {0};
    for (struct doc_cursor part = doc_fields(id.item.bytes); key.count < 2 && doc_next(&part);)
        key.parts[key.count++] = part.item;
    return key;
}

static void put_index_part(struct buffer *out, const struct index_info *index, size_t position,
                           struct bson_item part)
{
    size_t start = out->size;
    key_encode_part(out, part);
    if (!index || !index->last_descends || index->fields[position + 1]) return;
    for (size_t i = start; i < out->size; i++) out->data[i] = (char)~out->data[i];
}

bool key_encode_index_entry(struct buffer *out, enum collection_kind kind,
                            const struct index_info *index, struct text document)
{
    for (size_t i = 0; index->fields[i]; i++) {
        struct bson_item part = doc_field(document, text_of(index->fields[i]));
        if (index->partial && part.type == ITEM_MISSING) return false;
        put_index_part(out, index, i, part);
    }
    if (!index->unique) {
        struct key key = key_of_document(kind, document);
        key_encode(out, &key);
    }
    return true;
}

static void put_bound(struct buffer *out, const struct index_info *index, const struct key *bound,
                      bool after)
{
    for (size_t i = 0; i < bound->count; i++) put_index_part(out, index, i, bound->parts[i]);
    if (after) buffer_byte(out, (char)ABOVE_ALL);
}

struct encoded_range key_encode_range(struct buffer *out, const struct index_info *index,
                                      const struct key_range *range)
{
    size_t start = out->size;
    put_bound(out, index, &range->low, range->low.count && range->low_open);
    size_t middle = out->size;
    put_bound(out, index, &range->high, !range->high.count || !range->high_open);
    struct text bytes = buffer_text(out);
    return (struct encoded_range){text_slice(bytes, start, middle),
                                  text_slice(bytes, middle, bytes.size)};
}
