#include "sim/check/notation.h"

#include "core/base/utf8.h"

enum { ROW_MAX_BYTES = 16, WHOLE_LIST_ITEMS = 8, NEAR_ITEMS = 2 };

void notation_text(struct buffer *out, struct text text, size_t max_bytes)
{
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        int32_t character = utf8_next(text, &at);
        if (at > max_bytes) {
            buffer_string(out, "...");
            return;
        }
        if (character >= ' ' && (character < 0x7f || character > 0x9f))
            buffer_append(out, text_slice(text, start, at));
        else
            for (; start < at; start++) buffer_format(out, "\\x%02x", (uint8_t)text.data[start]);
    }
}

void notation_op(struct buffer *out, const struct observed_op *op)
{
    if (op->kind == 'R') buffer_string(out, "R(");
    if (!kind_names_row(op->kind))
        buffer_byte(out, (char)(op->kind ? op->kind : '?'));
    else
        notation_text(out, op->row_id.size ? op->row_id : TEXT("\"\""), ROW_MAX_BYTES);
    if (op->kind == 'R') buffer_byte(out, ')');
    buffer_byte(out, '@');
    buffer_i64(out, op->id);
}

static bool is_shown(size_t index, size_t count, size_t focus)
{
    return count <= WHOLE_LIST_ITEMS || index == 0 || index + 1 == count ||
           (index + NEAR_ITEMS >= focus && index <= focus + NEAR_ITEMS);
}

/* Writes what goes before an item, and says whether the item itself is to be written. */
static bool begin_item(struct buffer *out, size_t index, size_t count, size_t focus)
{
    bool shown = is_shown(index, count, focus);
    if (index > 0 && (shown || is_shown(index - 1, count, focus)))
        buffer_string(out, shown ? " " : " ...");
    return shown;
}

void notation_ops(struct buffer *out, const struct stored_op *ops, size_t count, int64_t focus)
{
    size_t near = 0;
    while (near < count && ops[near].op.id < focus) near++;
    for (size_t i = 0; i < count; i++)
        if (begin_item(out, i, count, near)) notation_op(out, &ops[i].op);
}

void notation_documents(struct buffer *out, const struct stored_document *documents, size_t count,
                        int64_t focus)
{
    if (count == 0) buffer_string(out, "no documents");
    size_t near = 0;
    while (near < count && documents[near].key < focus) near++;
    for (size_t i = 0; i < count; i++) {
        if (!begin_item(out, i, count, near)) continue;
        buffer_byte(out, '[');
        notation_ops(out, documents[i].ops, documents[i].op_count, focus);
        buffer_byte(out, ']');
        if (documents[i].target == NO_TARGET) continue;
        buffer_byte(out, 't');
        buffer_i64(out, documents[i].target);
    }
}

void notation_document(struct buffer *out, struct text document)
{
    struct arena arena = {0};
    struct stored_document stored = stored_document_read(document, &arena);
    notation_documents(out, &stored, 1, 0);
    arena_free(&arena);
}
