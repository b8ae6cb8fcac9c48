/* Relaxed JSON writes 5 for an int32 and an int64 alike, and sizes and subkeys depend on which. */
#include "sim/data/dump/reading.h"

static const char *const wide_fields[] = {
    "o",
    "checksum",
    "min_op",
    "target_op",
    "last_op",
    "op_id",
    "bytes",
    "k",
    "last_checkpoint",
    "last_persisted_op",
    "checkpoint",
    "client_id",
    "pending_delete",
    "latest_pending_delete",
    "keepalive_op",
};

static bool is_wide(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(wide_fields); i++)
        if (text_is(name, wide_fields[i])) return true;
    return false;
}

/* The numbers of a source key are each an int64, an int32 or a double: 3^n ways for n numbers. */
enum { NUMBER_TYPES = 3, MOST_MIXED_NUMBERS = 8 };

struct key_typing {
    int64_t digits; /* In base 3, the type of each number in turn. */
    int64_t rest;   /* The type of every number for which no digit is left. */
    int numbers;    /* Met so far. */
};

static struct bson_item typed_number(struct key_typing *typing, int64_t number)
{
    int64_t type = typing->digits ? typing->digits % NUMBER_TYPES : typing->rest;
    typing->digits /= NUMBER_TYPES;
    typing->numbers++;
    if (type == 2) return item_real((double)number);
    return type == 1 && number == (int32_t)number ? item_i32(number) : item_i64(number);
}

static void put_typed(struct buffer *out, struct key_typing *typing, struct text name,
                      struct bson_item item)
{
    if (item.type != ITEM_DOCUMENT && item.type != ITEM_ARRAY) {
        doc_put_named(out, name, item_is_integer(item) ? typed_number(typing, item.integer) : item);
        return;
    }
    size_t start = doc_begin_field(out, name.data, item.type);
    for (struct doc_cursor field = doc_fields(item.bytes); doc_next(&field);)
        put_typed(out, typing, field.name, field.item);
    doc_end(out, start);
}

static struct bson_item typed_key(struct buffer *out, struct key_typing *typing,
                                  struct bson_item key)
{
    out->size = 0;
    size_t start = doc_begin(out);
    put_typed(out, typing, TEXT("k"), key);
    return doc_field(doc_end(out, start), TEXT("k"));
}

static bool key_fits_op(struct hasher *hasher, const struct op *op, struct bson_item key)
{
    struct subkey room;
    struct text subkey = subkey_make(hasher, op->source_table, key, &room);
    if (op->subkey.data) return text_equal(op->subkey, subkey);
    return op->checksum == remove_checksum(hasher, subkey);
}

struct bson_item dump_fitting_key(struct buffer *room, struct hasher *hasher, const struct op *op)
{
    struct key_typing typing = {0};
    for (int64_t type = 0; type < NUMBER_TYPES; type++) {
        typing = (struct key_typing){.rest = type};
        struct bson_item key = typed_key(room, &typing, op->source_key);
        if (key_fits_op(hasher, op, key)) return key;
    }
    int64_t ways = 1;
    for (int i = 0; i < typing.numbers && typing.numbers <= MOST_MIXED_NUMBERS; i++)
        ways *= NUMBER_TYPES;
    for (int64_t way = 1; way < ways; way++) {
        struct bson_item key = typed_key(room, &(struct key_typing){.digits = way}, op->source_key);
        if (key_fits_op(hasher, op, key)) return key;
    }
    return (struct bson_item){0};
}

/* The subkey is a hash of the key with its types, and so tells which they were. Without a subkey
 * every integer is taken as an int64, so that the ops of one row still have one key. */
static void put_source_key(struct buffer *out, struct hasher *hasher, struct text document,
                           struct bson_item key)
{
    struct op op = {.source_table = doc_bytes(document, "source_table", ITEM_OID),
                    .source_key = key,
                    .subkey = doc_bytes(document, "subkey", ITEM_STRING)};
    struct buffer room = {0};
    struct bson_item fitting = {0};
    if (op.source_table.data && op.subkey.data) fitting = dump_fitting_key(&room, hasher, &op);
    if (fitting.type == ITEM_MISSING)
        put_typed(out, &(struct key_typing){0}, TEXT("source_key"), key);
    else
        doc_put(out, "source_key", fitting);
    buffer_free(&room);
}

/* The document has passed doc_check(), which bounds its depth. */
static void copy_fields(struct buffer *out, struct hasher *hasher, struct text document,
                        bool all_wide)
{
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        struct bson_item item = field.item;
        bool nests = item.type == ITEM_DOCUMENT || item.type == ITEM_ARRAY;
        if ((nests || item_is_integer(item)) && text_is(field.name, "source_key")) {
            put_source_key(out, hasher, document, item);
        } else if (nests) {
            size_t start = doc_begin_field(out, field.name.data, item.type);
            copy_fields(out, hasher, item.bytes, all_wide);
            doc_end(out, start);
        } else {
            bool widens = item_is_integer(item) && (all_wide || is_wide(field.name));
            doc_put_named(out, field.name, widens ? item_i64(item.integer) : item);
        }
    }
}

struct text dump_retype(struct buffer *out, struct hasher *hasher, enum dump_kind kind,
                        struct text document)
{
    out->size = 0;
    size_t start = doc_begin(out);
    copy_fields(out, hasher, document, kind == DUMP_SOURCE_RECORD || kind == DUMP_PARAMETER_ENTRY);
    return doc_end(out, start);
}
