#include "sim/preview/row_search.h"

#include "sim/preview/terms.h"
#include "sim/world/source_db.h"

/* Chains the rows that share a value, the last first. A link is a row's place plus one, or 0. */
struct chains {
    struct map last;         /* By value. */
    VECTOR(int64_t) earlier; /* For each row that has been chained. */
};

/* Null when first asked for. A null `column` is the key. */
static struct chains *chains_of(struct row_space *space, const struct data_table *table,
                                const struct expr *column)
{
    struct arena *arena = space->arena;
    struct map_entry *columns = map_add(&space->searches, table->name, NULL);
    if (!columns->value)
        columns->value = arena_copy(arena, &(struct map){.arena = arena}, sizeof(struct map));
    struct map_entry *entry =
        map_add(columns->value, (struct text){(const char *)&column, sizeof(void *)}, arena);
    struct chains *chains = entry->value;
    if (!chains)
        entry->value = arena_copy(
            arena, &(struct chains){.last.arena = arena, .earlier.arena = arena}, sizeof *chains);
    return chains;
}

void searches_forget(struct row_space *space, const struct data_table *table)
{
    map_remove(&space->searches, table->name);
}

static void chain_next_row(struct chains *chains, struct text value)
{
    struct map_entry *last = map_add(&chains->last, value, chains->last.arena);
    vector_push(&chains->earlier, last->number);
    last->number = (int64_t)chains->earlier.count;
}

/* Drops removed rows from the chain as it goes. */
static found_rows rows_in_chain(struct chains *chains, const struct data_table *table,
                                struct text value, struct arena *arena)
{
    found_rows rows = {.arena = arena};
    struct map_entry *last = map_find(&chains->last, value);
    for (int64_t *link = last ? &last->number : NULL; link && *link;) {
        const struct source_row *row = &table->rows.items[*link - 1];
        int64_t *earlier = &chains->earlier.items[*link - 1];
        if (source_row_is_removed(row)) {
            *link = *earlier;
        } else {
            vector_push(&rows, row);
            link = earlier;
        }
    }
    for (size_t i = 0; i < rows.count / 2; i++) {
        const struct source_row *row = rows.items[i];
        rows.items[i] = rows.items[rows.count - 1 - i];
        rows.items[rows.count - 1 - i] = row;
    }
    return rows;
}

const struct source_row *search_by_key(struct row_space *space, const struct data_table *table,
                                       struct text spelling, struct arena *scratch)
{
    struct chains *chains = chains_of(space, table, NULL);
    struct buffer buffer = {.arena = scratch};
    for (size_t i = chains ? chains->earlier.count : 0; i < table->rows.count; i++) {
        const struct source_row *row = &table->rows.items[i];
        struct text own = source_key_spelling(&buffer, row->key);
        if (chains)
            chain_next_row(chains, own);
        else if (text_equal(own, spelling) && !source_row_is_removed(row))
            return row;
    }
    found_rows rows = chains ? rows_in_chain(chains, table, spelling, scratch) : (found_rows){0};
    return rows.count ? rows.items[0] : NULL;
}

bool search_by_column(struct row_space *space, const struct data_table *table,
                      const struct expr *column, struct value value, struct arena *scratch,
                      found_rows *rows)
{
    struct chains *chains = chains_of(space, table, column);
    if (!chains) return false;
    for (size_t i = chains->earlier.count; i < table->rows.count; i++) {
        arena_reset(scratch);
        struct value own = row_column(NULL, table->name, table->rows.items[i].row, column);
        chain_next_row(chains, value_loose_key(scratch, own));
    }
    *rows = rows_in_chain(chains, table, value_loose_key(scratch, value), rows->arena);
    return true;
}
