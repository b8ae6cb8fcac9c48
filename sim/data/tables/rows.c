/* Makes rows of the cells that a reader cuts, and finds their keys. */
#include <inttypes.h>
#include <limits.h>

#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/data/tables/reading.h"
#include "sim/results/value.h"

enum status reading_reject(struct reading *reading, const char *format, ...)
{
    const struct table *table = reading->table;
    struct buffer message = {.arena = &reading->row_arena};
    bool has_lines = table->format != FORMAT_SQLITE;
    if (!has_lines) buffer_format(&message, "table %.*s", TEXT_ARGS(table->name));
    if (!has_lines && reading->line) buffer_format(&message, ", row %" PRId64, reading->line);
    if (!has_lines) buffer_string(&message, ": ");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    error_set(reading->error, STATUS_BAD_INPUT, "%s", buffer_text(&message).data);
    return error_locate(reading->error, table->file,
                        has_lines ? (int)min_i64(reading->line, INT_MAX) : 0, 0);
}

enum status reading_column(struct reading *reading, struct text name, struct column **column)
{
    struct table *table = reading->table;
    *column = map_get(&table->columns_by_name, name);
    if (*column) return STATUS_OK;
    if (reading->visitor) return reading_reject(reading, "the file changed while it was read");
    if (utf8_valid_prefix(name) < name.size || memchr(name.data, '\0', name.size))
        return reading_reject(reading, "a column's name is not UTF-8; save the file as UTF-8");
    if (table->columns.count == TABLE_MAX_COLUMNS && !table->is_mongodb)
        return reading_reject(reading, "more than the limit of %d columns", TABLE_MAX_COLUMNS);
    *column = arena_new(&reading->arena, struct column);
    (*column)->name = text_copy(&reading->arena, name);
    map_add(&table->columns_by_name, (*column)->name, NULL)->value = *column;
    vector_push(&table->columns, *column);
    return STATUS_OK;
}

enum status reading_cell(struct reading *reading, struct column *column, struct bson_item cell)
{
    if (column->cell.type != ITEM_MISSING)
        return reading_reject(reading, "this row names a column twice");
    if (cell.type == ITEM_STRING && utf8_valid_prefix(cell.bytes) < cell.bytes.size)
        return reading_reject(reading, "this row is not UTF-8 (perhaps Latin-1 or Windows-1252); "
                                       "save the file as UTF-8");
    column->cell = cell;
    vector_push(&reading->filled, column);
    return STATUS_OK;
}

bool reading_names_key(const struct reading *reading, struct text name)
{
    if (reading->key_names.count) return text_equal_in_any_case(name, reading->key_names.items[0]);
    return text_equal_in_any_case(name, TEXT("id")) || text_is(name, "_id");
}

static bool add_key(struct table *table, struct text name)
{
    struct column *key = map_get(&table->columns_by_name, name);
    vector_each (column, &table->columns)
        if (!key && text_equal_in_any_case((*column)->name, name)) key = *column;
    if (!key) return false;
    key->is_key = true;
    vector_push(&table->keys, key);
    return true;
}

enum status reading_find_keys(struct reading *reading)
{
    struct table *table = reading->table;
    bool has_all = reading->key_names.count > 0;
    vector_each (name, &reading->key_names)
        has_all &= map_get(&table->columns_by_name, *name) || !table->may_lack_key;
    vector_each (name, &reading->key_names)
        if (has_all && !add_key(table, *name) && table->columns.count)
            return reading_reject(reading, "there is no column %.*s, which %skey= names",
                                  TEXT_ARGS(*name), reading_dashes(reading));
    if (has_all || (table->is_mongodb && add_key(table, TEXT("_id"))) ||
        add_key(table, TEXT("id")) || add_key(table, TEXT("_id")) || table->may_lack_key ||
        !table->columns.count)
        return STATUS_OK;
    return reading_reject(
        reading, "there is no column id: name the key with %skey=COLUMN%s", reading_dashes(reading),
        table->format == FORMAT_CSV ? ", or export the file with its header" : "");
}

/* An ObjectId or a UUID stays one, as it does in the service's source key. A key of several
 * columns is the JSON array of their values. */
static enum status make_key(struct reading *reading, struct text row, struct bson_item *key)
{
    const struct table *table = reading->table;
    struct buffer parts = {.arena = &reading->row_arena};
    *key = item_i64(reading->row_number);
    vector_each (column, &table->keys) {
        struct bson_item cell = (*column)->cell;
        bool keeps_type = (cell.type == ITEM_OID || item_is_uuid(cell)) && !(*column)->is_given;
        *key = doc_field(row, (*column)->name);
        if (!item_has_value(*key))
            return reading_reject(reading, "this row has no value for its key, %.*s",
                                  TEXT_ARGS((*column)->name));
        if (keeps_type && table->keys.count == 1) *key = cell;
        if (table->keys.count == 1) return STATUS_OK;
        buffer_byte(&parts, parts.size ? ',' : '[');
        item_write_json(&parts, *key);
    }
    if (!parts.size) return STATUS_OK;
    buffer_byte(&parts, ']');
    *key = item_string(buffer_text(&parts));
    return STATUS_OK;
}

static enum status note_key(struct reading *reading, struct bson_item key)
{
    struct buffer typed = {.arena = &reading->row_arena};
    doc_put(&typed, "", key);
    struct map_entry *entry =
        map_add(&reading->key_lines, buffer_text(&typed), &reading->key_arena);
    if (entry->number)
        return reading_reject(reading,
                              "this row has the same key as %s %" PRId64
                              "; if other columns make the key, name them with %skey=",
                              reading->table->format == FORMAT_SQLITE ? "row" : "line",
                              entry->number, reading_dashes(reading));
    entry->number = reading->line;
    return STATUS_OK;
}

/* A table has all its columns in every row, but a MongoDB document has only its own fields. */
static enum status give_row(struct reading *reading)
{
    const struct table *table = reading->table;
    const column_list *columns = table->is_mongodb ? &reading->filled : &table->columns;
    struct buffer row = {.arena = &reading->row_arena};
    size_t start = doc_begin(&row);
    vector_each (column, columns) {
        struct bson_item value;
        if (!column_value(*column, table, &reading->row_arena, &value))
            return (*column)->is_given
                       ? reading_reject(reading, "this row's %.*s is not of type %s",
                                        TEXT_ARGS((*column)->name),
                                        column_type_names[(*column)->type])
                       : reading_reject(reading, "this row's %.*s has a type that is not supported",
                                        TEXT_ARGS((*column)->name));
        if (row.size + value.bytes.size > TABLE_ROW_MAX_BYTES)
            return reading_reject(reading, "a row may take at most %d MiB",
                                  TABLE_ROW_MAX_BYTES >> 20);
        doc_put_named(&row, (*column)->name, value);
    }
    struct text document = doc_end(&row, start);
    struct bson_item key;
    enum status status = make_key(reading, document, &key);
    if (status == STATUS_OK) status = note_key(reading, key);
    if (status != STATUS_OK) return status;
    status = reading->visitor->row(reading->visitor, key, document);
    return status == STATUS_BAD_INPUT ? reading_reject(reading, "%s", reading->error->message)
                                      : status;
}

enum status reading_end_row(struct reading *reading)
{
    reading->row_number++;
    enum status status = reading->visitor ? give_row(reading) : STATUS_OK;
    vector_each (column, &reading->filled) {
        if (!reading->visitor) column_survey(*column, reading->table, &reading->row_arena);
        (*column)->cell = (struct bson_item){.type = ITEM_MISSING};
    }
    reading->filled.count = 0;
    arena_reset(&reading->row_arena);
    return status;
}
