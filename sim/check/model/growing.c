#include "sim/check/model/growing.h"

enum { LEAST_BYTES = 16 << 10, MOST_BYTES_IN_RUN = 32 << 20 };

struct growing_document {
    struct buffer elements; /* Of the array of ops. */
    stored_op_list ops;     /* Views into `elements`. */
};

static void free_growing(void *state)
{
    struct growing_document *kept = state;
    buffer_free(&kept->elements);
    vector_free(&kept->ops);
}

/* Whether the document takes the place of a large one, and adds little to it. */
static bool has_grown(const struct bucket_edit *edit, const struct stored_document *document)
{
    if (!edit->deletes || edit->added.count) return false;
    const struct past_document *old = &edit->history->documents.items[edit->start];
    int64_t added = (int64_t)document->array.size - old->bytes;
    return old->first == document->min_op && old->bytes >= LEAST_BYTES && added > 0 &&
           added < old->bytes / 2;
}

/* Null if the run already keeps all that it may. */
static struct growing_document *growing_with_room(const struct bucket_edit *edit, size_t bytes)
{
    static const struct state_type type = {sizeof(struct growing_document), free_growing};
    static const struct state_type total = {.size = sizeof(size_t)};
    struct growing_document *kept = state_of(edit->model, &edit->history->states, &type);
    if (bytes < kept->elements.capacity) return kept;

    size_t *bytes_in_run = state_of(edit->model, &edit->model->run->states, &total);
    *bytes_in_run -= kept->elements.capacity;
    free_growing(kept);
    if (*bytes_in_run + 2 * bytes > MOST_BYTES_IN_RUN) return NULL;
    buffer_reserve(&kept->elements, 2 * bytes);
    *bytes_in_run += kept->elements.capacity;
    return kept;
}

void edit_read_ops(const struct bucket_edit *edit, struct stored_document *document)
{
    struct growing_document *kept =
        has_grown(edit, document) ? growing_with_room(edit, document->array.size) : NULL;
    if (!kept) {
        stored_document_read_ops(document, edit->model->scratch);
        return;
    }
    struct text elements = text_slice(document->array, sizeof(int32_t), document->array.size);
    struct buffer *copy = &kept->elements;
    if (!text_starts_with(elements, (struct text){copy->data, copy->size}))
        copy->size = kept->ops.count = 0;
    document->repeated_ops = kept->ops.count;

    struct doc_cursor unread = {.next = copy->data + copy->size};
    buffer_append(copy, text_slice(elements, copy->size, elements.size));
    stored_ops_read(unread, &kept->ops);
    copy->size--; /* The next document has a further op in place of the array's final NUL. */
    document->ops = kept->ops.items;
    document->op_count = kept->ops.count;
}
