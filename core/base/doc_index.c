#include "core/base/doc_index.h"

enum { MOST_PLAIN_SEARCHES = 16 };

static void fill(struct doc_index *index)
{
    for (struct doc_cursor field = doc_fields(index->doc); doc_next(&field);) {
        struct map_entry *entry = map_add(&index->fields, field.name, NULL);
        if (!entry->value)
            entry->value = arena_copy(index->fields.arena, &field.item, sizeof field.item);
    }
}

struct bson_item doc_index_find(struct doc_index *index, struct text name)
{
    if (++index->searches <= MOST_PLAIN_SEARCHES) return doc_field(index->doc, name);
    if (index->fields.count == 0) fill(index);
    const struct bson_item *item = map_get(&index->fields, name);
    return item ? *item : (struct bson_item){.type = ITEM_MISSING};
}
