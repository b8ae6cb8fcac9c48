#include "sim/check/model/history.h"

#include <stddef.h>

#include "core/base/number.h"
#include "sim/check/notation.h"

void history_free(struct history *history)
{
    if (!history) return;
    vector_free(&history->ops);
    vector_free(&history->documents);
    rising_map_free(&history->rows);
}

size_t history_after(const struct history *history, int64_t id)
{
    size_t low = 0, high = history->ops.count;
    if (high == 0 || history->ops.items[high - 1].id <= id) return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->ops.items[middle].id <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t history_stored_after(const struct history *history, int64_t id)
{
    if (history->dropped) return history->ops.count;
    return history_after(history, max_i64(id, history->clear - 1));
}

size_t history_document_at(const struct history *history, int64_t id)
{
    size_t low = 0, high = history->documents.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->documents.items[middle].last < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void link_ops(struct history *history, size_t from)
{
    struct past_op *ops = history->ops.items;
    for (size_t i = from; i < history->ops.count; i++) {
        ops[i].sum = (i ? ops[i - 1].sum : 0) + ops[i].checksum;
        ops[i].next = NO_INDEX;
        struct bucket_row *row = ops[i].row;
        if (!row) continue;
        if (row->newest != NO_INDEX) ops[row->newest].next = (uint32_t)i;
        row->newest = (uint32_t)i;
    }
}

void history_untangle(struct history *history)
{
    if (!history->tangled) return;
    history->tangled = false;
    vector_each (op, &history->ops)
        if (op->row) op->row->newest = NO_INDEX;
    link_ops(history, 0);
}

uint32_t history_sum(struct history *history, int64_t until)
{
    history_untangle(history);
    size_t end = history_after(history, until);
    return end ? history->ops.items[end - 1].sum : 0;
}

static struct bson_item source_key_of(const struct stored_op *op)
{
    return item_has_value(op->source_key) ? op->source_key : item_string(op->op.subkey);
}

bool op_is_of_row(const struct stored_op *op, const struct bucket_row *row)
{
    struct doc_reader source = doc_reader(bucket_row_source(row));
    return text_equal(doc_take(&source, "t").bytes, op->source_table) &&
           item_equal(doc_take(&source, "k"), source_key_of(op)) &&
           text_equal(op->op.table, bucket_row_table(row)) &&
           text_equal(op->op.row_id, bucket_row_id(row));
}

static struct text identity_of(const void *item)
{
    const struct bucket_row *row = item;
    return (struct text){row->bytes, row->identity_size};
}

struct bucket_row *history_find_row(struct history *history, const struct stored_op *op,
                                    struct buffer *identity)
{
    identity->size = 0;
    size_t start = doc_begin(identity);
    if (op->source_table.size) doc_put(identity, "t", item_oid(op->source_table));
    doc_put(identity, "k", source_key_of(op));
    doc_end(identity, start);
    store_u32(buffer_extend(identity, sizeof(uint32_t)), (uint32_t)op->op.table.size);
    buffer_append(identity, op->op.table);
    buffer_append(identity, op->op.row_id);
    return rising_map_get(&history->rows, buffer_text(identity), identity_of);
}

struct bucket_row *history_add_row(struct history *history, struct text identity,
                                   struct text subkey, struct arena *arena)
{
    struct bucket_row *row =
        arena_alloc(arena, offsetof(struct bucket_row, bytes) + identity.size + subkey.size);
    row->newest = NO_INDEX;
    row->identity_size = (uint32_t)identity.size;
    row->subkey_size = (uint32_t)subkey.size;
    row->was_replicated = false;
    text_write(text_write(row->bytes, identity), subkey);
    rising_map_add(&history->rows, row, identity_of);
    return row;
}

void history_add(struct history *history, const struct past_op *ops, size_t count)
{
    size_t at = history_after(history, ops[0].id), later = history->ops.count - at;
    REQUIRE(history->ops.count + count < NO_INDEX);
    vector_reserve(&history->ops, count);
    memmove(history->ops.items + at + count, history->ops.items + at, later * sizeof *ops);
    memcpy(history->ops.items + at, ops, count * sizeof *ops);
    history->ops.count += count;
    history->injected_documents += ops[0].injected;
    if (ops[0].written == 'C') history->clear = ops[0].id;
    history->tangled |= later > 0;
    if (!history->tangled) link_ops(history, at);
}

struct observed_op history_recall_op(struct history *history, size_t index)
{
    history_untangle(history);
    const struct past_op *past = &history->ops.items[index];
    struct observed_op op = {.id = past->id, .kind = past->stored, .checksum = past->checksum};
    if (op.kind == 'C') op.checksum = (int32_t)past->sum;
    if (kind_names_row(op.kind)) {
        op.table = bucket_row_table(past->row);
        op.row_id = bucket_row_id(past->row);
        op.subkey = bucket_row_subkey(past->row);
    }
    return op;
}

struct stored_document history_recall_document(struct history *history, size_t index,
                                               struct arena *arena)
{
    const struct past_document *past = &history->documents.items[index];
    size_t start = history_after(history, past->first - 1);
    struct stored_document document = {.key = past->last,
                                       .min_op = past->first,
                                       .target = past->target,
                                       .op_count = history_after(history, past->last) - start};
    document.ops = arena_array(arena, struct stored_op, document.op_count);
    for (size_t i = 0; i < document.op_count; i++) {
        document.ops[i].op = history_recall_op(history, start + i);
        document.checksum += document.ops[i].op.checksum;
    }
    return document;
}

void history_show(struct history *history, struct violations *violations, const char *label,
                  int64_t focus)
{
    if (!violations->open) return;
    struct arena arena = {0};
    size_t count = history->documents.count;
    struct stored_document *documents = arena_array(&arena, struct stored_document, count);
    for (size_t i = 0; i < count; i++) documents[i] = history_recall_document(history, i, &arena);
    struct buffer out = {.arena = &arena};
    notation_documents(&out, documents, count, focus);
    violation_show(violations, label, "%s", buffer_text(&out).data);
    arena_free(&arena);
}

const char *quoted_op(struct violations *violations, struct observed_op op)
{
    struct buffer out = {.arena = &violations->arena};
    notation_op(&out, &op);
    return buffer_text(&out).data;
}
