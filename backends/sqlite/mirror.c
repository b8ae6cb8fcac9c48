#include "backends/sqlite/mirror.h"

#include "core/store/key.h"

static struct bson_item id_of(struct text document)
{
    struct doc_cursor first = doc_fields(document);
    doc_next(&first);
    return first.item;
}

/* Whether the document is there. `*place` is where it is, or where it belongs. */
static bool find(const struct mirror *mirror, struct bson_item id, size_t *place)
{
    size_t low = 0, high = mirror->documents.count;
    while (low < high) {
        *place = low + (high - low) / 2;
        int order = key_compare_parts(id, id_of(buffer_text(&mirror->documents.items[*place])));
        if (order == 0) return true;
        if (order < 0)
            high = *place;
        else
            low = *place + 1;
    }
    *place = low;
    return false;
}

struct text mirror_get(const struct mirror *mirror, struct bson_item id)
{
    size_t place;
    return find(mirror, id, &place) ? buffer_text(&mirror->documents.items[place])
                                    : (struct text){0};
}

struct text mirror_current(const struct mirror *mirror, struct text document)
{
    return mirror_get(mirror, id_of(document));
}

void mirror_apply(struct mirror *mirror, const struct write *write)
{
    size_t place;
    if (!find(mirror, id_of(write->document), &place)) {
        size_t after = mirror->documents.count - place;
        vector_push(&mirror->documents, (struct buffer){0});
        struct buffer *gap = &mirror->documents.items[place];
        memmove(gap + 1, gap, after * sizeof *gap);
        *gap = (struct buffer){0};
    }
    struct buffer *copy = &mirror->documents.items[place];
    if (write->kind == WRITE_DELETE) {
        buffer_free(copy);
        vector_remove(&mirror->documents, place, 1);
    } else {
        copy->size = 0;
        buffer_append(copy, write->document);
    }
}

void mirror_free(struct mirror *mirror)
{
    if (!mirror) return;
    vector_each (copy, &mirror->documents) buffer_free(copy);
    vector_free(&mirror->documents);
    free(mirror);
}
