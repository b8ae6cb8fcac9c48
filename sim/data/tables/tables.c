/* Finds the tables under a path, and takes each through its two passes. */
#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "sim/data/tables/reading.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"

struct given_type {
    struct text column;
    enum column_type type;
    bool is_used;
};

struct import {
    struct reading reading;
    struct table_visitor *visitor;
    struct input input;
    struct map tables; /* By name. */
    VECTOR(struct given_type) types;
};

static const struct {
    const char *suffix;
    enum table_format format;
} suffixes[] = {{".csv", FORMAT_CSV},       {".tsv", FORMAT_CSV},       {".json", FORMAT_JSON},
                {".jsonl", FORMAT_JSON},    {".ndjson", FORMAT_JSON},   {".db", FORMAT_SQLITE},
                {".sqlite", FORMAT_SQLITE}, {".sqlite3", FORMAT_SQLITE}};

static enum status reject(struct import *import, const char *file, const char *cause,
                          struct text name)
{
    error_set(import->reading.error, STATUS_BAD_INPUT, "%s%.*s", cause, TEXT_ARGS(name));
    return error_locate(import->reading.error, file, 0, 0);
}

/* Takes what stands before the next comma. */
static bool next_in_list(struct text *list, struct text *item)
{
    if (!list->data) return false;
    const char *comma = memchr(list->data, ',', list->size);
    size_t size = comma ? (size_t)(comma - list->data) : list->size;
    *item = text_without_blanks(text_slice(*list, 0, size));
    *list = comma ? text_slice(*list, size + 1, list->size) : (struct text){0};
    return true;
}

static enum status parse_types(struct import *import)
{
    struct text entry;
    for (struct text list = import->reading.request->types; next_in_list(&list, &entry);) {
        size_t start = entry.size;
        while (start && entry.data[start - 1] != ':') start--;
        enum column_type type = COLUMN_TEXT;
        while (type < COLUMN_TYPE_TOTAL &&
               !text_equal_in_any_case(text_slice(entry, start, entry.size),
                                       text_of(column_type_names[type])))
            type++;
        if (start < 2 || type == COLUMN_TYPE_TOTAL)
            return error_set(import->reading.error, STATUS_BAD_INPUT,
                             "types= takes COLUMN:TYPE,... with text, integer, real, boolean, "
                             "blob, array or timestamp, not '%.*s'",
                             TEXT_ARGS(entry));
        vector_push(&import->types,
                    (struct given_type){text_slice(entry, 0, start - 1), type, false});
    }
    return STATUS_OK;
}

static void close_input(struct import *import)
{
    input_close(&import->input);
    import->input = (struct input){0};
}

/* A file's name without its folder and `.gz`. */
static struct text plain_name(const char *path, struct arena *arena)
{
    struct text name = text_of(path + path_folder(path).size);
    if (path_has_suffix(path, ".gz")) name.size -= strlen(".gz");
    return text_copy(arena, name);
}

static bool format_of_name(struct text name, enum table_format *format)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        *format = suffixes[i].format;
        if (path_has_suffix(name.data, suffixes[i].suffix)) return true;
    }
    return false;
}

static enum status find_format(struct import *import, const char *path, struct text name,
                               enum table_format *format)
{
    if (strcmp(path, "-") == 0 || path_is_special(path))
        return reject(import, path, "a table is read twice, so save it as a file first", TEXT(""));
    enum status status = input_open(&import->input, path, import->reading.error);
    if (status == STATUS_OK) status = input_fill(&import->input, 16);
    if (status != STATUS_OK) return status;
    struct text start = input_held(&import->input);
    if (text_starts_with(start, TEXT("PK\3\4")) || text_starts_with(start, TEXT("\xd0\xcf\x11")))
        return reject(import, path,
                      "a workbook or a zip file cannot be read; save each sheet as CSV", TEXT(""));
    if (text_starts_with(start, TEXT("\xef\xbb\xbf"))) start = text_slice(start, 3, start.size);
    if (text_starts_with(start, TEXT("SQLite format 3\0")))
        *format = FORMAT_SQLITE;
    else if (!format_of_name(name, format))
        *format = text_starts_with(start, TEXT("{")) || text_starts_with(start, TEXT("["))
                      ? FORMAT_JSON
                      : FORMAT_CSV;
    close_input(import);
    return STATUS_OK;
}

static enum status add_table(struct import *import, struct table found)
{
    struct arena *arena = &import->reading.arena;
    struct text wanted = import->reading.request->table;
    if (wanted.data && !text_equal(wanted, found.name)) return STATUS_OK;
    if (!found.name.size || utf8_valid_prefix(found.name) < found.name.size ||
        memchr(found.name.data, '\0', found.name.size))
        return reject(import, found.file, "a table's name is empty or is not UTF-8", TEXT(""));
    struct map_entry *entry = map_add(&import->tables, found.name, NULL);
    if (entry->value)
        return reject(import, found.file, "this file holds the same table as ",
                      text_of(((struct table *)entry->value)->file));
    found.columns.arena = found.keys.arena = found.columns_by_name.arena = arena;
    entry->value = arena_copy(arena, &found, sizeof found);
    return STATUS_OK;
}

static enum status add_file(struct import *import, const char *path, bool is_alone)
{
    struct reading *reading = &import->reading;
    struct table table = {plain_name(path, &reading->arena), path, .may_lack_key = !is_alone};
    if (!is_alone && !format_of_name(table.name, &table.format)) return STATUS_OK;
    enum status status = find_format(import, path, table.name, &table.format);
    if (status != STATUS_OK) return status;
    if (table.format != FORMAT_SQLITE) {
        const char *dot = strrchr(table.name.data, '.');
        if (dot) table.name.size = (size_t)(dot - table.name.data);
        if (is_alone && reading->request->table.data) table.name = reading->request->table;
        return add_table(import, table);
    }
    name_list names = {.arena = &reading->arena};
    status = sqlite_table_names(reading, path, &names);
    table.may_lack_key = !reading->request->table.data || !reading->request->key.data;
    for (size_t i = 0; i < names.count && status == STATUS_OK; i++) {
        table.name = names.items[i];
        status = add_table(import, table);
    }
    return status;
}

static enum status find_tables(struct import *import)
{
    struct reading *reading = &import->reading;
    const struct tables_request *request = reading->request;
    struct paths files = {.list.arena = &reading->arena};
    enum status status =
        path_is_folder(request->path)
            ? folder_list(request->path, "", &reading->arena, &files, reading->error)
            : add_file(import, request->path, true);
    vector_each (file, &files.list)
        if (status == STATUS_OK) status = add_file(import, *file, false);
    if (status != STATUS_OK || import->tables.count) return status;
    if (request->table.data)
        return reject(import, request->path, "it has no table ", request->table);
    return reject(import, request->path, "it holds no table in CSV, JSON or SQLite", TEXT(""));
}

static enum status read_table(struct import *import, struct table *table)
{
    struct reading *reading = &import->reading;
    reading->table = table;
    reading->line = reading->row_number = 0;
    map_free(&reading->key_lines);
    reading->key_lines = (struct map){0};
    arena_reset(&reading->key_arena);
    if (table->format == FORMAT_SQLITE) return read_sqlite_rows(reading);
    enum status status = input_open(&import->input, table->file, reading->error);
    if (status == STATUS_OK)
        status =
            (table->format == FORMAT_CSV ? read_csv_rows : read_json_rows)(reading, &import->input);
    close_input(import);
    return status;
}

static void choose_types(struct import *import, struct table *table)
{
    vector_each (each, &table->columns) {
        struct column *column = *each;
        struct text full_name = text_format(&import->reading.row_arena, "%.*s.%.*s",
                                            TEXT_ARGS(table->name), TEXT_ARGS(column->name));
        vector_each (given, &import->types) {
            if (!text_equal(given->column, column->name) && !text_equal(given->column, full_name))
                continue;
            column->type = given->type;
            column->is_given = given->is_used = true;
        }
        column_choose_type(column, table);
    }
}

static enum status choose_all_types(struct import *import)
{
    struct reading *reading = &import->reading;
    bool uses_key = !reading->key_names.count;
    map_each (entry, &import->tables) {
        struct table *table = entry->value;
        enum status status = read_table(import, table);
        if (status != STATUS_OK) return status;
        table->rows = reading->row_number;
        choose_types(import, table);
        /* An empty JSON file does not tell its columns. */
        if (!table->columns.count)
            vector_each (given, &import->types) given->is_used = true;
        uses_key |= !table->columns.count ||
                    (table->keys.count && reading_names_key(reading, table->keys.items[0]->name));
    }
    const char *path = reading->request->path;
    vector_each (given, &import->types)
        if (!given->is_used)
            return reject(import, path, "types= names a column that is not there: ", given->column);
    return uses_key ? STATUS_OK
                    : reject(import, path, "no table has the key ", reading->request->key);
}

static struct text note_on(const struct reading *reading, const struct table *table,
                           struct arena *arena)
{
    struct buffer note = {.arena = arena};
    vector_each (column, &table->columns)
        if ((*column)->doubt)
            buffer_format(&note, "%s %s; ", (*column)->name.data, (*column)->doubt);
    if (note.size)
        buffer_format(&note, "choose with %stypes=COLUMN:TYPE; ", reading_dashes(reading));
    if (table->rows && !table->keys.count)
        buffer_string(&note, "there is no column id, so each row's key is its number; ");
    vector_each (key, &table->keys)
        if (text_equal_in_any_case((*key)->name, TEXT("id")) && !text_is((*key)->name, "id"))
            buffer_format(&note, "names keep their letter case, so a query needs \"%s\" AS id; ",
                          (*key)->name.data);
    if (text_ends_with(table->name, TEXT("_rows")))
        buffer_format(&note, "if Supabase added _rows to the name, %s; ",
                      reading->request->is_from_flags ? "rename the file" : "give table=NAME");
    return note.size ? (struct text){note.data, note.size - strlen("; ")} : (struct text){0};
}

static enum status give_table(struct import *import, struct table *table)
{
    struct arena *arena = &import->reading.arena;
    VECTOR(struct table_column) columns = {.arena = arena};
    vector_each (column, &table->columns)
        vector_push(&columns,
                    (struct table_column){(*column)->name, column_type_names[(*column)->type],
                                          (*column)->doubt, (*column)->is_key});
    struct table_summary summary = {table->name,   table->file,
                                    table->rows,   columns.items,
                                    columns.count, note_on(&import->reading, table, arena)};
    enum status status = import->visitor->table(import->visitor, &summary);
    return status == STATUS_OK ? read_table(import, table) : status;
}

static enum status read_all(void *argument)
{
    struct import *import = argument;
    struct reading *reading = &import->reading;
    struct text name;
    for (struct text list = reading->request->key; next_in_list(&list, &name);)
        vector_push(&reading->key_names, name);
    enum status status = parse_types(import);
    if (status == STATUS_OK) status = find_tables(import);
    if (status == STATUS_OK) status = choose_all_types(import);
    reading->visitor = import->visitor;
    map_each (entry, &import->tables)
        if (status == STATUS_OK) status = give_table(import, entry->value);
    return status;
}

enum status tables_read(const struct tables_request *request, struct table_visitor *visitor,
                        struct error *error)
{
    struct import import = {{request, .error = error}, .visitor = visitor};
    struct reading *reading = &import.reading;
    import.tables.arena = import.types.arena = &reading->arena;
    reading->key_names.arena = reading->filled.arena = &reading->arena;
    enum status status = memory_guard(read_all, &import, error);
    close_input(&import);
    map_free(&reading->key_lines);
    arena_free(&reading->key_arena);
    arena_free(&reading->row_arena);
    arena_free(&reading->arena);
    return status;
}
