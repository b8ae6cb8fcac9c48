/* `layout`: each document agrees with its ops, and a bucket's documents are in order. */
#include "sim/check/invariants/layout.h"

#include <inttypes.h>

#include "core/base/utf8.h"
#include "sim/check/check.h"
#include "sim/check/notation.h"

/* The five null fields that `size` leaves out of a MOVE or CLEAR until it is read back. */
enum { EMPTIED_FIELDS_BYTES = 49 };

static bool wrong(struct buffer *why, const char *format, ...) PRINTF_LIKE(2);

static bool wrong(struct buffer *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(why, format, arguments);
    va_end(arguments);
    return false;
}

static bool op_is_sound(const struct stored_document *document, size_t index, struct buffer *why)
{
    const struct observed_op *op = &document->ops[index].op;
    if (!document->ops[index].has_numbers)
        return wrong(why, "element %zu of its ops has no op id or no checksum", index);
    if (!op->kind) return wrong(why, "op %" PRId64 " is of no known kind", op->id);
    if (op->id < 1) return wrong(why, "op %" PRId64 " has an id below 1", op->id);
    if (kind_names_row(op->kind) && (!op->table.data || !op->row_id.data))
        return wrong(why, "op %" PRId64 " is a %s of no row", op->id, kind_name(op->kind));
    if (op->kind != 'P' && op->data.data)
        return wrong(why, "op %" PRId64 " is a %s with data", op->id, kind_name(op->kind));
    if (index == 0) return true;

    int64_t previous = document->ops[index - 1].op.id;
    if (op->id <= previous)
        return wrong(why, "its op ids do not rise: %" PRId64 " follows %" PRId64, op->id, previous);
    if (op->kind == 'C')
        return wrong(why, "op %" PRId64 " precedes the CLEAR at %" PRId64, previous, op->id);
    return true;
}

static bool size_is_sound(const struct stored_document *document, enum profile profile,
                          struct buffer *why)
{
    int64_t data_units = 0, emptied = 0;
    for (size_t i = 0; i < document->op_count; i++) {
        const struct observed_op *op = &document->ops[i].op;
        if (profile == PROFILE_RECHUNK) data_units += (int64_t)utf16_length(op->data);
        emptied += !kind_names_row(op->kind);
    }
    int64_t size = document->size, bytes = (int64_t)document->array.size;
    if (profile == PROFILE_RECHUNK)
        return size == data_units ||
               wrong(why, "its size is %" PRId64 ", but its data is %" PRId64 " characters long",
                     size, data_units);
    bool fits = size <= bytes && size >= bytes - emptied * EMPTIED_FIELDS_BYTES &&
                (bytes - size) % EMPTIED_FIELDS_BYTES == 0;
    return fits ||
           wrong(why, "its size is %" PRId64 ", but its ops take %" PRId64 " bytes", size, bytes);
}

static bool document_is_sound(const struct stored_document *document, enum profile profile,
                              struct buffer *why)
{
    if (!document->bucket.data) return wrong(why, "its key names no bucket");
    if (document->op_count == 0) return wrong(why, "it holds no ops");
    uint64_t sum = 0;
    for (size_t i = 0; i < document->op_count; i++) {
        if (!op_is_sound(document, i, why)) return false;
        sum += (uint64_t)document->ops[i].op.checksum;
    }

    const struct observed_op *first = &document->ops[0].op;
    int64_t last = document->ops[document->op_count - 1].op.id;
    if (document->key != last)
        return wrong(why, "its key is %" PRId64 ", but its last op is %" PRId64, document->key,
                     last);
    if (document->min_op != first->id)
        return wrong(why, "its min_op is %" PRId64 ", but its first op is %" PRId64,
                     document->min_op, first->id);
    if (document->count != (int64_t)document->op_count)
        return wrong(why, "its count is %" PRId64 ", but it holds %zu op%s", document->count,
                     document->op_count, plural((int64_t)document->op_count));
    if (document->checksum != (int64_t)sum)
        return wrong(why, "its checksum is %" PRId64 ", but its ops add up to %" PRId64,
                     document->checksum, (int64_t)sum);
    if (profile == PROFILE_CURRENT && document->has_clear_op != (first->kind == 'C'))
        return wrong(why, document->has_clear_op ? "it has has_clear_op, but holds no CLEAR"
                                                 : "it holds a CLEAR, but lacks has_clear_op");
    return size_is_sound(document, profile, why);
}

bool layout_holds(struct text document, enum profile profile, struct buffer *why)
{
    struct arena arena = {0};
    struct stored_document stored = stored_document_read(document, &arena);
    bool holds = document_is_sound(&stored, profile, why);
    arena_free(&arena);
    return holds;
}

static void judge_document(const struct bucket_edit *edit, const struct stored_document *document)
{
    struct instance_model *model = edit->model;
    struct buffer why = {.arena = model->scratch};
    if (document_is_sound(document, model->instance->context.profile, &why)) return;
    violation_add(model->violations, INVARIANT_LAYOUT, "document %" PRId64 " is malformed: %s",
                  document->key, buffer_text(&why).data);
    violation_show(model->violations, "bucket", "%s",
                   quoted_name(model->violations, document->bucket));
    struct buffer out = {.arena = model->scratch};
    notation_documents(&out, document, 1, 0);
    violation_show(model->violations, "document", "%s", buffer_text(&out).data);
}

static bool judge_neighbours(const struct bucket_edit *edit, const struct past_document *earlier,
                             const struct past_document *later)
{
    struct violations *violations = edit->model->violations;
    if (!earlier || !later || (earlier->last < later->first && !later->has_clear)) return true;
    if (earlier->last >= later->first)
        violation_add(violations, INVARIANT_LAYOUT,
                      "two documents overlap: one holds ops %" PRId64 " to %" PRId64
                      ", and another %" PRId64 " to %" PRId64,
                      earlier->first, earlier->last, later->first, later->last);
    else
        violation_add(violations, INVARIANT_LAYOUT, "op %" PRId64 " precedes the CLEAR at %" PRId64,
                      earlier->last, later->first);
    edit_show(edit, later->first);
    return false;
}

static bool is_in_order(const struct bucket_edit *edit)
{
    const struct history *history = edit->history;
    const struct past_document *earlier =
        edit->start ? &history->documents.items[edit->start - 1] : NULL;
    vector_each (document, &edit->span) {
        if (!judge_neighbours(edit, earlier, document)) return false;
        earlier = document;
    }
    return edit->end == history->documents.count ||
           judge_neighbours(edit, earlier, &history->documents.items[edit->end]);
}

static void judge_edit(struct bucket_edit *edit)
{
    struct violations *violations = edit->model->violations;
    if (edit->is_in_two_collections)
        violation_add(violations, INVARIANT_LAYOUT, "bucket %s lies in two collections",
                      quoted_name(violations, edit->history->name));
    edit->is_rejected |= edit->is_in_two_collections || !is_in_order(edit);
}

static void judge_last_op(struct instance_model *model, struct history *history,
                          const struct bucket_state *after)
{
    if (after->exists && after->last_op < history->state.last_op)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "the last_op of bucket %s has fallen from %" PRId64 " to %" PRId64,
                      quoted_name(model->violations, history->name), history->state.last_op,
                      after->last_op);
}

static void judge_op_counter(struct instance_model *model, const struct write *write)
{
    static const struct state_type last_counter = {.size = sizeof(int64_t)};
    if (write->collection.kind != COLLECTION_OP_ID_SEQUENCE) return;
    int64_t *before = state_of(model, &model->states, &last_counter);
    if (model->op_counter < *before)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "the op id counter fell from %" PRId64 " to %" PRId64, *before,
                      model->op_counter);
    *before = model->op_counter;
}

const struct check layout_check = {
    .name = "layout",
    .promise = "Each document's fields match its ops, and a bucket's documents never overlap.",
    .needs = EVIDENCE_DOCUMENTS,
    .written = judge_op_counter,
    .document_storing = judge_document,
    .bucket_editing = judge_edit,
    .bucket_state_changing = judge_last_op,
};
