#include "sim/preview/row_search.h"

#include "sim/preview/terms.h"
#include "sim/world/source_db.h"

/* Null when first asked for. The caller fills it if it is empty. A null `column` is the key. */
static struct map *index_of(struct row_space *space, const struct data_table *table,
                            const struct expr *column)
{
    const void *pair[] = {table, column};
    struct text name = {(const char *)pair, sizeof pair};
    struct map *index = map_get(&space->searches, name);
    if (!index)
        map_add(&space->searches, name, space->arena)->value =
            arena_copy(space->arena, &(struct map){.arena = space->arena}, sizeof *index);
    return index;
}

const struct source_row *search_by_key(struct row_space *space, const struct data_table *table,
                                       struct text spelling)
{
    struct map *index = index_of(space, table, NULL);
    if (index && index->count) return map_get(index, spelling);
    struct buffer scratch = {.arena = space->arena};
    vector_each (row, &table->rows) {
        struct text own = source_key_spelling(&scratch, row->key);
        if (!index && text_equal(own, spelling)) return row;
        if (index && !map_find(index, own)) map_add(index, own, space->arena)->value = row;
    }
    return index ? map_get(index, spelling) : NULL;
}

const found_rows *search_by_column(struct row_space *space, const struct data_table *table,
                                   const struct expr *column, struct value value,
                                   struct arena *scratch)
{
    static const found_rows none;
    struct map *index = index_of(space, table, column);
    if (!index) return NULL;
    for (size_t i = index->count ? table->rows.count : 0; i < table->rows.count; i++) {
        const struct source_row *row = &table->rows.items[i];
        arena_reset(scratch);
        struct text key = value_loose_key(scratch, row_column(NULL, table->name, row->row, column));
        struct map_entry *entry = map_add(index, key, space->arena);
        if (!entry->value)
            entry->value =
                arena_copy(space->arena, &(found_rows){.arena = space->arena}, sizeof none);
        vector_push((found_rows *)entry->value, row);
    }
    const found_rows *rows = map_get(index, value_loose_key(scratch, value));
    return rows ? rows : &none;
}
