/* Streams the rows of users' own tables, typed as the service would see them: CSV, JSON lines or
 * arrays (mongoexport's too), SQLite databases, and folders of these. */
#ifndef SIM_DATA_TABLES_TABLES_H
#define SIM_DATA_TABLES_TABLES_H

#include "core/base/doc.h"

/* All but the path may have no value. */
struct tables_request {
    const char *path;
    struct text table;  /* Names a file's table, or picks one table of a database or a folder. */
    struct text key;    /* COLUMN,... The default is `id`, or else `_id`. */
    struct text types;  /* COLUMN:TYPE,... A column may be written TABLE.COLUMN. */
    bool is_from_flags; /* Messages then speak of --types=, and not of types=. */
};

struct table_column {
    struct text name;
    const char *type;  /* As `types` spells it; or "mixed"; or "null" if it has no value at all. */
    const char *doubt; /* Null, or a clause that says why another type may be the right one. */
    bool is_key;
};

struct table_summary {
    struct text name;
    const char *file;
    int64_t rows;
    const struct table_column *columns;
    size_t column_count;
    struct text note; /* Each doubt, with the pointer to `types=`. No value if there is none. */
};

/* Embed it as a struct's first member. Arguments are valid during the call only. A status other
 * than STATUS_OK ends the reading, and its error gets the row's file and line. */
struct table_visitor {
    enum status (*table)(struct table_visitor *self, const struct table_summary *table);
    /* A row of the latest table, as source_db_put() takes it. No key comes twice in a table. */
    enum status (*row)(struct table_visitor *self, struct bson_item key, struct text row);
};

/* Every file is read twice: first to check it and find its columns' types, and then for its rows.
 * Only one table's keys are held in memory. A repeated key, or a value that does not fit `types`,
 * shows in the second pass, so discard the rows after any failure. Errors quote no row data. */
enum status tables_read(const struct tables_request *request, struct table_visitor *visitor,
                        struct error *error);

#endif
