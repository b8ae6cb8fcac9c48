/* Reads a table in the order of its keys, for a snapshot. */
#include "core/store/key.h"
#include "sim/world/source_rows.h"

static int by_key(const void *a, const void *b)
{
    return key_compare_parts((*(struct keyed_row *const *)a)->key,
                             (*(struct keyed_row *const *)b)->key);
}

/* Among the first `high` rows, which are sorted. */
static size_t first_after(const struct source_table_rows *table, size_t high,
                          struct bson_item after)
{
    size_t low = 0;
    while (low < high && after.type != ITEM_MISSING) {
        size_t middle = low + (high - low) / 2;
        if (key_compare_parts(table->rows.items[middle]->key, after) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A few new rows are put in their places, so that a read after each write does not sort all. */
static void sort_rows(struct source_table_rows *table)
{
    enum { MOST_INSERTED = 256 };
    struct keyed_row **rows = table->rows.items;
    if (table->rows.count - table->sorted > MOST_INSERTED) {
        vector_sort(&table->rows, by_key);
        table->sorted = table->rows.count;
    }
    for (; table->sorted < table->rows.count; table->sorted++) {
        struct keyed_row *fresh = rows[table->sorted];
        size_t place = first_after(table, table->sorted, fresh->key);
        memmove(rows + place + 1, rows + place, (table->sorted - place) * sizeof(void *));
        rows[place] = fresh;
    }
}

enum status source_read_rows(struct source *self, struct text name, struct bson_item after,
                             size_t limit, source_row_list *rows, struct error *error)
{
    struct source_db *source = (struct source_db *)self;
    struct source_table_rows *table = map_get(&source->tables_by_name, name);
    if (!table) return STATUS_OK;
    sort_rows(table);
    for (size_t i = first_after(table, table->rows.count, after);
         i < table->rows.count && rows->count < limit; i++) {
        const struct keyed_row *keyed = table->rows.items[i];
        if (!is_present(keyed)) continue;
        struct source_row row = {keyed->key, columns_of(keyed)};
        if (!row.row.data)
            return error_set(
                error, STATUS_BAD_INPUT,
                "this deploy must snapshot table %.*s, but the dump lacks the columns of its "
                "loaded rows: put or delete each of them first, or truncate the table",
                TEXT_ARGS(name));
        vector_push(rows, row);
    }
    return STATUS_OK;
}
