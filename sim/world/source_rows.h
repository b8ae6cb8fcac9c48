/* The rows of the source's tables. Only the files of source_db.h include this. */
#ifndef SIM_WORLD_SOURCE_ROWS_H
#define SIM_WORLD_SOURCE_ROWS_H

#include "core/base/doc.h"
#include "core/base/rising_map.h"
#include "sim/world/source_db.h"

/* A key that a table has or once had. */
struct keyed_row {
    struct bson_item key;
    const char *row;           /* BSON. Null while the row is deleted. */
    struct loaded_key *loaded; /* Null unless a `load` brought the key. */
    uint32_t spelling_size; /* Of a key that no `load` brought. Its spelling follows the struct. */
    bool is_listed;         /* In its table's `rows`. */
};

struct loaded_key {
    struct keyed_row keyed;
    struct text table;
    struct text row;      /* No value if the dump lacks its columns. */
    struct text stand_in; /* See struct loaded_row. */
    bool is_unchanged, is_unreachable;
};

struct source_table_rows {
    struct text name;
    uint32_t number;
    struct rising_map by_spelling;
    /* Loaded keys: by type and value, and by spelling or id. A name that two keys share maps to
     * null. */
    struct map loaded_by_key, loaded_by_name;
    VECTOR(struct keyed_row *) rows; /* Those that have had a row since the last truncate. */
    size_t sorted;                   /* So many of `rows`, from the first, are in key order. */
};

static inline struct text document_at(const char *bson)
{
    return (struct text){bson, bson ? load_u32(bson) : 0};
}

static inline void list_key(struct source_table_rows *table, struct keyed_row *keyed)
{
    if (keyed->is_listed) return;
    vector_push(&table->rows, keyed);
    keyed->is_listed = true;
}

static inline bool is_present(const struct keyed_row *keyed)
{
    return keyed->row || (keyed->loaded && keyed->loaded->is_unchanged);
}

/* No value if the row is deleted, or is as it was loaded from a dump that lacks its columns. */
static inline struct text columns_of(const struct keyed_row *keyed)
{
    return keyed->loaded && keyed->loaded->is_unchanged ? keyed->loaded->row
                                                        : document_at(keyed->row);
}

/* Adds the table if it is new. */
struct source_table_rows *source_table_named(struct source_db *source, struct text name);

/* Null if the key names no loaded row. The entry's value is null if the key is ambiguous. */
const struct map_entry *source_find_loaded(struct source_db *source,
                                           const struct source_table_rows *table,
                                           struct bson_item key);

/* The port's `read_rows`. */
enum status source_read_rows(struct source *self, struct text name, struct bson_item after,
                             size_t limit, source_row_list *rows, struct error *error);

#endif
