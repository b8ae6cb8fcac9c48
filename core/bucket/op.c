#include "core/bucket/op.h"

#include "core/base/hash.h"
#include "core/bucket/profile.h"

static struct text kind_text(enum op_kind kind)
{
    switch (kind) {
    case OP_PUT: return TEXT("PUT");
    case OP_REMOVE: return TEXT("REMOVE");
    case OP_MOVE: return TEXT("MOVE");
    case OP_CLEAR: return TEXT("CLEAR");
    }
    UNREACHABLE();
}

const char *op_kind_name(enum op_kind kind) { return kind_text(kind).data; }

bool op_kind_parse(struct text name, enum op_kind *kind)
{
    *kind = (enum op_kind)(name.size ? name.data[0] : 0);
    return text_equal(name, TEXT("PUT")) || text_equal(name, TEXT("MOVE")) ||
           text_equal(name, TEXT("REMOVE")) || text_equal(name, TEXT("CLEAR"));
}

/* The version 5 UUID whose name is the BSON of {table, id}. */
static void name_uuid(struct hasher *hasher, struct text source_table, struct bson_item source_key,
                      uint8_t uuid[SHA1_BYTES])
{
    char usual[256];
    struct arena overflow = {0};
    struct buffer name = {.data = usual, .capacity = sizeof usual, .arena = &overflow};
    size_t start = doc_begin(&name);
    doc_put_named(&name, TEXT("table"), item_oid(source_table));
    doc_put_named(&name, TEXT("id"), source_key);
    struct text parts[] = {
        TEXT("\xa3\x96\xdd\x91\x09\xfc\x40\x17\xa2\x8d\x3d\xf7\x22\xf6\x51\xe9"), /* Namespace. */
        doc_end(&name, start),
    };
    hash_sha1(hasher, parts, COUNT_OF(parts), uuid);
    arena_free(&overflow);
    uuid[6] = (uint8_t)((uuid[6] & 0x0f) | 0x50);
    uuid[8] = (uint8_t)((uuid[8] & 0x3f) | 0x80);
}

struct text subkey_make(struct hasher *hasher, struct text source_table,
                        struct bson_item source_key, struct subkey *room)
{
    REQUIRE(source_table.size == OID_BYTES);
    char *at = room->text;
    if (item_is_uuid(source_key)) {
        at = hex_write(at, source_table.data, OID_BYTES);
        *at++ = '/';
        at = uuid_write(at, source_key.bytes.data);
    } else {
        uint8_t uuid[SHA1_BYTES];
        name_uuid(hasher, source_table, source_key, uuid);
        at = uuid_write(at, uuid);
    }
    return (struct text){room->text, (size_t)(at - room->text)};
}

static uint32_t checksum_of(struct hasher *hasher, const struct text *parts, size_t count)
{
    uint8_t digest[SHA256_BYTES];
    hash_sha256(hasher, parts, count, digest);
    return load_u32((const char *)digest);
}

uint32_t put_checksum(struct hasher *hasher, struct text table, struct text row_id,
                      struct text data)
{
    struct text parts[] = {TEXT("put."), table, TEXT("."), row_id, TEXT("."), data};
    return checksum_of(hasher, parts, COUNT_OF(parts));
}

uint32_t remove_checksum(struct hasher *hasher, struct text subkey)
{
    struct text parts[] = {TEXT("delete."), subkey};
    return checksum_of(hasher, parts, COUNT_OF(parts));
}

/* Encoding ops is the hottest path there is, so their fields are written from constants: the type,
 * the name and a NUL. */
#define FIELD(type, name) TEXT(type name "\0")
#define INT64 "\x12"
#define STRING "\x02"
#define OID "\x07"
#define NOTHING "\x0a"

static inline char *put_number(char *at, struct text field, int64_t number)
{
    at = text_write(at, field);
    store_u64(at, (uint64_t)number);
    return at + 8;
}

/* Points the string at its copy. */
static inline char *put_string(char *at, struct text field, struct text *string)
{
    at = text_write(at, field);
    store_u32(at, (uint32_t)string->size + 1);
    char *end = text_write(at + 4, *string);
    string->data = at + 4;
    *end = '\0';
    return end + 1;
}

static char *put_source_key(char *at, struct bson_item *key)
{
    struct buffer field = {.data = at, .capacity = SIZE_MAX};
    doc_put_at(&field, TEXT("source_key"), key);
    at += field.size;
    if (key->bytes.data) key->bytes.data = at - (key->type == ITEM_STRING) - key->bytes.size;
    return at;
}

static char *put_row(char *at, struct op *op, bool with_subkey)
{
    at = text_write(at, FIELD(OID, "source_table"));
    at = text_write(at, op->source_table);
    op->source_table.data = at - OID_BYTES;
    at = put_source_key(at, &op->source_key);
    if (with_subkey)
        at = put_string(at, FIELD(STRING, "subkey"), &op->subkey);
    else
        op->subkey = (struct text){0};
    at = put_string(at, FIELD(STRING, "table"), &op->table);
    return put_string(at, FIELD(STRING, "row_id"), &op->row_id);
}

static char *put_no_row(char *at, bool with_subkey)
{
    at = text_write(at, FIELD(NOTHING, "source_table"));
    at = text_write(at, FIELD(NOTHING, "source_key"));
    if (with_subkey) at = text_write(at, FIELD(NOTHING, "subkey"));
    at = text_write(at, FIELD(NOTHING, "table"));
    return text_write(at, FIELD(NOTHING, "row_id"));
}

void op_encode(const struct context *context, struct op *op, struct arena *arena)
{
    enum { MOST_FIXED_BYTES = 136 };
    size_t room = MOST_FIXED_BYTES + item_size(op->source_key) + op->subkey.size + op->table.size +
                  op->row_id.size + op->data.size;
    bool with_subkey = bucket_profile(context)->stores_subkey;
    struct text kind = kind_text(op->kind);

    char *start = arena_alloc(arena, room);
    char *at = put_number(start + 4, FIELD(INT64, "o"), op->id);
    at = put_string(at, FIELD(STRING, "op"), &kind);
    at = op_has_row(op) ? put_row(at, op, with_subkey) : put_no_row(at, with_subkey);
    at = put_number(at, FIELD(INT64, "checksum"), op->checksum);
    at = op->kind == OP_PUT && op->data.data ? put_string(at, FIELD(STRING, "data"), &op->data)
                                             : text_write(at, FIELD(NOTHING, "data"));
    *at++ = '\0';
    op->encoded = (struct text){start, (size_t)(at - start)};
    store_u32(start, (uint32_t)op->encoded.size);
    REQUIRE(op->encoded.size <= room);
}

struct op op_emptied(const struct context *context, int64_t id, enum op_kind kind, int64_t checksum,
                     struct arena *arena)
{
    struct op op = {.id = id, .kind = kind, .checksum = checksum, .just_emptied = true};
    op_encode(context, &op, arena);
    return op;
}

bool op_take_fields(struct doc_reader *fields, struct op *op)
{
    struct text kind = item_bytes(doc_take(fields, "op"), ITEM_STRING);
    op->source_table = item_bytes(doc_take(fields, "source_table"), ITEM_OID);
    doc_take_into(fields, "source_key", &op->source_key);
    if (op->source_key.type == ITEM_NULL) op->source_key.type = ITEM_MISSING;
    op->subkey = item_bytes(doc_take(fields, "subkey"), ITEM_STRING);
    op->table = item_bytes(doc_take(fields, "table"), ITEM_STRING);
    op->row_id = item_bytes(doc_take(fields, "row_id"), ITEM_STRING);
    struct bson_item checksum = doc_take(fields, "checksum");
    op->checksum = item_integer(checksum);
    op->data = item_bytes(doc_take(fields, "data"), ITEM_STRING);
    return item_is_number(checksum) && op_kind_parse(kind, &op->kind);
}

bool op_decode(struct text encoded, struct op *op)
{
    struct doc_reader fields = doc_reader(encoded);
    struct bson_item id = doc_take(&fields, "o");
    op->id = item_integer(id);
    op->just_emptied = false;
    op->encoded = encoded;
    if (!op_take_fields(&fields, op) || !item_is_number(id)) return false;
    return !op_has_row(op) || (op->source_table.data && op->source_key.type != ITEM_MISSING &&
                               op->table.data && op->row_id.data);
}
