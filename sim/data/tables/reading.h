/* What the readers of this folder share. A reader cuts its file into cells. columns.c types the
 * cells, and rows.c makes rows of them. */
#ifndef SIM_DATA_TABLES_READING_H
#define SIM_DATA_TABLES_READING_H

#include "core/base/map.h"
#include "core/base/vector.h"
#include "sim/data/tables/tables.h"
#include "sim/host/input.h"

enum { TABLE_ROW_MAX_BYTES = 64 << 20, TABLE_MAX_COLUMNS = 2000 };

/* Those from COLUMN_TEXT on can be asked for with `types=`. */
enum column_type {
    COLUMN_NULL,
    COLUMN_MIXED, /* Each value keeps its own type. */
    COLUMN_TEXT,
    COLUMN_INTEGER,
    COLUMN_REAL,
    COLUMN_BOOLEAN,
    COLUMN_BLOB,
    COLUMN_ARRAY,
    COLUMN_TIMESTAMP,
    COLUMN_TYPE_TOTAL,
};

extern const char *const column_type_names[COLUMN_TYPE_TOTAL];

struct column {
    struct text name;
    unsigned looks, element_looks; /* What its cells, and their array elements, have looked like. */
    enum column_type type;
    bool is_given; /* By `types=`. */
    bool is_key;
    const char *doubt;
    struct bson_item cell; /* In the row in hand, or missing. */
};

typedef VECTOR(struct column *) column_list;

enum table_format { FORMAT_CSV, FORMAT_JSON, FORMAT_SQLITE };

struct table {
    struct text name;
    const char *file;
    enum table_format format;
    bool may_lack_key; /* It is one of several, so `key=` could not speak of it alone. */
    column_list columns, keys;
    struct map columns_by_name;
    int64_t rows;

    bool is_mongodb;     /* JSON whose rows have `_id`. Each document has columns of its own. */
    char separator;      /* Of a CSV file. */
    bool quotes_header;  /* The header of a CSV file begins with a quote. */
    bool has_bare_empty; /* A CSV file has an empty cell without quotes. */
};

struct reading {
    const struct tables_request *request;
    struct table_visitor *visitor; /* Null in the first pass. */
    struct error *error;
    struct arena arena;
    VECTOR(struct text) key_names; /* Of `key=`. */

    struct table *table;
    int64_t line; /* Where the row in hand begins. In a database, the row's number. */
    int64_t row_number;
    column_list filled; /* The columns that have a cell in this row, in the file's order. */
    struct arena row_arena, key_arena;
    struct map key_lines;
};

/* Each reads `reading->table` from start to end. */
enum status read_csv_rows(struct reading *reading, struct input *input);
enum status read_json_rows(struct reading *reading, struct input *input);
enum status read_sqlite_rows(struct reading *reading);

typedef VECTOR(struct text) name_list;
enum status sqlite_table_names(struct reading *reading, const char *file, name_list *names);

/* Bad input at the row in hand. */
enum status reading_reject(struct reading *reading, const char *format, ...) PRINTF_LIKE(2);
/* Finds a column of the table, or adds it. */
enum status reading_column(struct reading *reading, struct text name, struct column **column);
/* A cell of a CSV file is a string or null. Its bytes must last until the row ends. */
enum status reading_cell(struct reading *reading, struct column *column, struct bson_item cell);
enum status reading_end_row(struct reading *reading);
/* Whether a header's cell names the key, or its first column, in any letter case. */
bool reading_names_key(const struct reading *reading, struct text name);
enum status reading_find_keys(struct reading *reading);

/* What stands before the name of an option, where a message names one. */
static inline const char *reading_dashes(const struct reading *reading)
{
    return reading->request->is_from_flags ? "--" : "";
}

/* The first pass shows a column each of its cells, and then has it choose its type. */
void column_survey(struct column *column, const struct table *table, struct arena *scratch);
/* Whether a key column of numbers has come to the word under which a spreadsheet sums up. */
bool column_holds_total(const struct column *column);
void column_choose_type(struct column *column, const struct table *table);
/* The column's cell as the service would see it. False if the cell does not fit the type. */
bool column_value(const struct column *column, const struct table *table, struct arena *arena,
                  struct bson_item *value);

/* Splits Postgres's {1,"a b",NULL}. The list has a string for each element, a null for NULL, and
 * ITEM_MIN_KEY and ITEM_MAX_KEY for the braces. False if the text is no such array. */
typedef VECTOR(struct bson_item) token_list;
bool postgres_array_split(struct text text, struct arena *arena, token_list *tokens);
/* 2026-01-02 04:04:05.5+01 becomes 2026-01-02T03:04:05.500000Z. False if it is no timestamp. */
bool postgres_timestamp(struct text text, struct arena *arena, struct text *iso);
/* 2026-01-02T03:04:05.500Z. */
struct text mongodb_date(int64_t time_ms, struct arena *arena);
/* A value of a JSON file as a column holds it. False for a BSON type that is not supported. */
bool json_cell(const struct table *table, struct arena *arena, struct bson_item *item);

struct text text_without_blanks(struct text text); /* At either end. */
bool text_equal_in_any_case(struct text a, struct text b);

#endif
