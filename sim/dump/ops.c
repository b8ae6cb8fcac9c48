/* The ops of a document, in either form. */
#include "core/bucket/chunk.h"
#include "sim/dump/dump.h"

enum dump_kind dump_form_of_ops(struct text bson)
{
    bool is_single = doc_get(bson, "_id.g").type != ITEM_MISSING ||
                     doc_field(bson, TEXT("op")).type != ITEM_MISSING;
    return is_single ? DUMP_SINGLE_OP : DUMP_CHUNK;
}

bool dump_chunk_is_offloaded(struct text chunk)
{
    return item_has_value(doc_field(chunk, TEXT("storage_ref")));
}

static struct text text_of_type(struct item item, enum item_type type)
{
    return item.type == type ? item.bytes : (struct text){0};
}

/* Years of releases have written these, so a number may have any type and a row no source. */
static bool decode_single_op(struct text bson, struct op *op)
{
    bool has_kind = false, has_checksum = false;
    for (struct doc_cursor field = doc_fields(bson); doc_next(&field);) {
        struct item item = field.item;
        struct text string = text_of_type(item, ITEM_STRING);
        if (text_is(field.name, "_id"))
            op->id = doc_integer(text_of_type(item, ITEM_DOCUMENT), "o");
        else if (text_is(field.name, "op"))
            has_kind = op_kind_parse(string, &op->kind);
        else if (text_is(field.name, "source_table"))
            op->source_table = text_of_type(item, ITEM_OID);
        else if (text_is(field.name, "source_key"))
            op->source_key = item;
        else if (text_is(field.name, "subkey"))
            op->subkey = string;
        else if (text_is(field.name, "table"))
            op->table = string;
        else if (text_is(field.name, "row_id"))
            op->row_id = string;
        else if (text_is(field.name, "data"))
            op->data = string;
        else if (text_is(field.name, "checksum")) {
            op->checksum = item_integer(item);
            has_checksum =
                item.type == ITEM_INT64 || item.type == ITEM_INT32 || item.type == ITEM_DOUBLE;
        }
    }
    if (!has_kind || !has_checksum) return false;
    if (!op_has_row(op)) {
        *op = (struct op){.id = op->id, .checksum = op->checksum, .kind = op->kind};
        return true;
    }
    if (op->kind == OP_REMOVE) op->data = (struct text){0};
    return op->table.data && op->row_id.data && (op->kind == OP_REMOVE || op->data.data);
}

enum status dump_ops(enum dump_kind kind, struct text bson, op_list *ops, struct error *error)
{
    if (kind == DUMP_SINGLE_OP) {
        struct op op = {0};
        if (!decode_single_op(bson, &op))
            return error_set(error, STATUS_BAD_INPUT,
                             "op %lld lacks a field that its kind needs, or has no known kind",
                             (long long)op.id);
        vector_push(ops, op);
        return STATUS_OK;
    }
    if (dump_chunk_is_offloaded(bson))
        return error_set(
            error, STATUS_BAD_INPUT,
            "a document's ops have been moved to object storage, which cannot be read");
    struct chunk chunk = chunk_view(bson);
    return chunk_ops(&chunk, ops, error);
}

void dump_supply_source(struct op *op)
{
    static const char zeroes[OID_BYTES];
    if (!op->source_table.data) op->source_table = (struct text){zeroes, OID_BYTES};
    if (!item_has_value(op->source_key)) op->source_key = item_i64(0);
}
