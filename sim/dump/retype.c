/* Relaxed JSON writes 5 for an int32 and an int64 alike, and sizes and subkeys depend on which. */
#include "sim/dump/reading.h"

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

static bool key_fits_op(struct hasher *hasher, struct text op, struct item key)
{
    struct item table = doc_field(op, TEXT("source_table"));
    if (table.type != ITEM_OID) return false;
    struct subkey room;
    struct text subkey = subkey_make(hasher, table.bytes, key, &room);
    struct item stored = doc_field(op, TEXT("subkey"));
    if (stored.type == ITEM_STRING) return text_equal(stored.bytes, subkey);
    return doc_integer(op, "checksum") == remove_checksum(hasher, subkey);
}

/* The subkey is a hash of the key with its type, and so tells which it was. */
static struct item source_key_of(struct hasher *hasher, struct text op, int64_t number)
{
    struct item candidates[] = {item_i64(number), item_i32(number), item_real((double)number)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (key_fits_op(hasher, op, candidates[i])) return candidates[i];
    return candidates[0];
}

/* The document has passed doc_check(), which bounds its depth. */
static void copy_fields(struct buffer *out, struct hasher *hasher, struct text document,
                        bool all_wide)
{
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        struct item item = field.item;
        if (item_is_integer(item) && text_is(field.name, "source_key") &&
            item.integer == (int32_t)item.integer)
            item = source_key_of(hasher, document, item.integer);
        else if (item_is_integer(item) && (all_wide || is_wide(field.name)))
            item = item_i64(item.integer);

        bool nests = item.type == ITEM_DOCUMENT || item.type == ITEM_ARRAY;
        if (!nests || text_is(field.name, "source_key")) {
            doc_put_named(out, field.name, item);
            continue;
        }
        size_t start = doc_begin_field(out, field.name.data, item.type);
        copy_fields(out, hasher, item.bytes, all_wide);
        doc_end(out, start);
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
