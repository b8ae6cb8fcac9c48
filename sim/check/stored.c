#include "sim/check/stored.h"

#include "core/base/number.h"

static struct text string_of(struct bson_item item) { return item_bytes(item, ITEM_STRING); }

const char *kind_name(char kind)
{
    return kind == 'P' ? "PUT" : kind == 'R' ? "REMOVE" : kind == 'M' ? "MOVE" : "CLEAR";
}

static char kind_of(struct text name)
{
    if (name.size == 0 || !text_is(name, kind_name(name.data[0]))) return '\0';
    return name.data[0];
}

static void read_op(struct text bson, struct stored_op *stored)
{
    struct observed_op *op = &stored->op;
    struct doc_reader fields = doc_reader(bson);
    struct bson_item id = doc_take(&fields, "o");
    op->id = item_integer(id);
    op->kind = kind_of(string_of(doc_take(&fields, "op")));
    stored->source_table = item_bytes(doc_take(&fields, "source_table"), ITEM_OID);
    doc_take_into(&fields, "source_key", &stored->source_key);
    op->subkey = string_of(doc_take(&fields, "subkey"));
    op->table = string_of(doc_take(&fields, "table"));
    op->row_id = string_of(doc_take(&fields, "row_id"));
    struct bson_item checksum = doc_take(&fields, "checksum");
    op->checksum = item_integer(checksum);
    op->data = string_of(doc_take(&fields, "data"));
    stored->has_numbers = item_is_number(id) && item_is_number(checksum);
    stored->bytes = bson.size;
}

void stored_ops_read(struct doc_cursor elements, stored_op_list *ops)
{
    for (; doc_next(&elements); ops->count++) {
        vector_reserve(ops, 1);
        read_op(item_bytes(elements.item, ITEM_DOCUMENT), &ops->items[ops->count]);
    }
}

void stored_document_read_ops(struct stored_document *document, struct arena *arena)
{
    enum { LEAST_OP_BYTES = 32 }; /* The stored count is only a guess, as it may be wrong. */
    stored_op_list ops = {.arena = arena};
    vector_reserve(&ops,
                   min_size((size_t)document->count, document->array.size / LEAST_OP_BYTES) + 1);
    stored_ops_read(doc_fields(document->array), &ops);
    document->ops = ops.items;
    document->op_count = ops.count;
}

struct stored_document stored_document_head(struct text bson)
{
    struct stored_document document = {.bytes = bson.size};
    struct doc_reader fields = doc_reader(bson);
    struct doc_reader key = doc_reader(item_bytes(doc_take(&fields, "_id"), ITEM_DOCUMENT));
    document.bucket = string_of(doc_take(&key, "b"));
    document.key = doc_take_integer(&key, "o");
    document.min_op = doc_take_integer(&fields, "min_op");
    document.checksum = doc_take_integer(&fields, "checksum");
    document.count = doc_take_integer(&fields, "count");
    document.size = doc_take_integer(&fields, "size");
    document.target = doc_take_integer(&fields, "target_op");
    document.has_clear_op = doc_take_integer(&fields, "has_clear_op") != 0;
    document.is_object = doc_take_integer(&fields, "is_object") != 0;
    document.array = item_bytes(doc_take(&fields, "ops"), ITEM_ARRAY);
    return document;
}

struct stored_document stored_document_read(struct text bson, struct arena *arena)
{
    struct stored_document document = stored_document_head(bson);
    stored_document_read_ops(&document, arena);
    return document;
}

/* Taking the earlier fields by name is quicker than a search, and this is asked of every row. */
struct bson_item stored_pending_delete(struct text record)
{
    struct doc_reader fields = doc_reader(record);
    doc_take(&fields, "_id");
    doc_take(&fields, "buckets");
    doc_take(&fields, "data");
    doc_take(&fields, "lookups");
    return doc_take(&fields, "pending_delete");
}

static char *write_hex(char *at, const uint8_t *bytes, size_t size, bool as_uuid)
{
    for (size_t i = 0; i < size; i++) {
        if (as_uuid && (i == 4 || i == 6 || i == 8 || i == 10)) *at++ = '-';
        *at++ = "0123456789abcdef"[bytes[i] >> 4];
        *at++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return at;
}

/* The version 5 UUID of the BSON of {table, id}. */
static void name_uuid(const struct stored_op *op, struct hasher *hasher, uint8_t uuid[SHA1_BYTES])
{
    char usual[256];
    struct arena overflow = {0};
    struct buffer name = {.data = usual, .capacity = sizeof usual, .arena = &overflow};
    size_t start = doc_begin(&name);
    if (op->source_table.size) doc_put(&name, "table", item_oid(op->source_table));
    doc_put(&name, "id", op->source_key);
    struct text parts[] = {TEXT("\xa3\x96\xdd\x91\x09\xfc\x40\x17\xa2\x8d\x3d\xf7\x22\xf6\x51\xe9"),
                           doc_end(&name, start)};
    hash_sha1(hasher, parts, COUNT_OF(parts), uuid);
    uuid[6] = (uint8_t)((uuid[6] & 0x0f) | 0x50);
    uuid[8] = (uint8_t)((uuid[8] & 0x3f) | 0x80);
    arena_free(&overflow);
}

struct text stored_op_derive_subkey(const struct stored_op *op, struct hasher *hasher,
                                    char room[SUBKEY_MAX_BYTES])
{
    struct bson_item key = op->source_key;
    char *at = room;
    if (key.type == ITEM_BINARY && key.subtype == BINARY_UUID && key.bytes.size == UUID_BYTES) {
        at = write_hex(at, (const uint8_t *)op->source_table.data, op->source_table.size, false);
        *at++ = '/';
        at = write_hex(at, (const uint8_t *)key.bytes.data, UUID_BYTES, true);
    } else {
        uint8_t uuid[SHA1_BYTES];
        name_uuid(op, hasher, uuid);
        at = write_hex(at, uuid, UUID_BYTES, true);
    }
    return (struct text){room, (size_t)(at - room)};
}

uint32_t stored_op_checksum(const struct stored_op *op, struct text subkey, struct hasher *hasher)
{
    uint8_t digest[SHA256_BYTES];
    if (op->op.kind == 'P') {
        struct text parts[] = {TEXT("put."),  op->op.table, TEXT("."),
                               op->op.row_id, TEXT("."),    op->op.data};
        hash_sha256(hasher, parts, COUNT_OF(parts), digest);
    } else {
        struct text parts[] = {TEXT("delete."), subkey};
        hash_sha256(hasher, parts, COUNT_OF(parts), digest);
    }
    return load_u32((const char *)digest);
}
