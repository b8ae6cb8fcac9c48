#include "sim/scenario/edit.h"

static int compare_edits(const void *a, const void *b)
{
    const char *first = ((const struct edit *)a)->old.data;
    const char *second = ((const struct edit *)b)->old.data;
    return (first > second) - (first < second);
}

void edits_apply(struct edits *edits, struct text text, struct buffer *out)
{
    size_t copied = 0;
    vector_sort(&edits->list, compare_edits);
    vector_each (edit, &edits->list) {
        size_t start = (size_t)(edit->old.data - text.data);
        buffer_append(out, text_slice(text, copied, start));
        buffer_append(out, edit->new);
        copied = start + edit->old.size;
    }
    buffer_append(out, text_slice(text, copied, text.size));
}
