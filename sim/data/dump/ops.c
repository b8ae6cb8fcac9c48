/* The ops of a document, in either form. */
#include "sim/data/dump/dump.h"

enum dump_kind dump_form_of_ops(struct text bson)
{
    struct doc_reader fields = doc_reader(bson);
    struct text key = item_bytes(doc_take(&fields, "_id"), ITEM_DOCUMENT);
    bool is_single = doc_field(key, TEXT("g")).type != ITEM_MISSING ||
                     doc_take(&fields, "op").type != ITEM_MISSING;
    return is_single ? DUMP_SINGLE_OP : DUMP_CHUNK;
}

bool dump_chunk_is_offloaded(struct text chunk)
{
    return item_has_value(doc_field(chunk, TEXT("storage_ref")));
}

/* Profile rechunk stores no subkeys, and gives MOVEs and CLEARs no size. */
enum profile dump_profile_of(const struct chunk *chunk, const op_list *ops)
{
    vector_each (op, ops)
        if (op_has_row(op)) return op->subkey.data ? PROFILE_CURRENT : PROFILE_RECHUNK;
    return chunk->size == 0 ? PROFILE_RECHUNK : PROFILE_CURRENT;
}

/* Old releases wrote these too, so a number may have any type, and an op may lack its source. */
static bool decode_single_op(struct text bson, struct op *op)
{
    struct doc_reader fields = doc_reader(bson);
    op->id = doc_integer(item_bytes(doc_take(&fields, "_id"), ITEM_DOCUMENT), "o");
    if (!op_take_fields(&fields, op)) return false;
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
