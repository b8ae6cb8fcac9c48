/* The tables of a SQLite database, which is only read. Views and virtual tables are left out, as
 * reading one would run the file's own SQL. */
#include <sqlite3.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "sim/data/tables/reading.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"

struct query {
    struct reading *reading;
    const char *file, *sql;
    enum status (*read)(struct query *query);
    name_list *names;
    sqlite3 *database;
    sqlite3_stmt *statement;
};

static enum status reject(struct query *query, int code)
{
    struct error *error = query->reading->error;
    if (code == SQLITE_NOMEM) memory_exhausted();
    if (code == SQLITE_INTERRUPT) return error_set(error, STATUS_ENVIRONMENT, "interrupted");
    error_set(error, STATUS_BAD_INPUT, "SQLite cannot read it: %s", sqlite3_errstr(code));
    return error_locate(error, query->file, 0, 0);
}

/* Even a reader makes two files beside a database in WAL mode, unless told that it is immutable.
 * That holds if no writer has left a log or a journal. */
static const char *uri_of(const char *file, struct arena *arena)
{
    const char *resolved = path_resolve(arena, file);
    if (resolved) file = resolved;
    struct buffer uri = {.arena = arena};
    buffer_string(&uri, "file:");
    for (const char *at = file; *at; at++) buffer_format(&uri, "%%%02x", (unsigned char)*at);
    if (access(text_format(arena, "%s-wal", file).data, F_OK) != 0 &&
        access(text_format(arena, "%s-journal", file).data, F_OK) != 0)
        buffer_string(&uri, "?immutable=1");
    return buffer_text(&uri).data;
}

static int is_interrupted(void *unused)
{
    (void)unused;
    return interrupt_signal() != 0;
}

static enum status open_and_read(void *argument)
{
    enum { BUSY_MS = 2000, STEPS_PER_CHECK = 10000 };
    struct query *query = argument;
    int code = sqlite3_open_v2(uri_of(query->file, &query->reading->arena), &query->database,
                               SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    if (code != SQLITE_OK) return reject(query, code);
    sqlite3_db_config(query->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(query->database, SQLITE_LIMIT_LENGTH, TABLE_ROW_MAX_BYTES);
    sqlite3_busy_timeout(query->database, BUSY_MS);
    sqlite3_progress_handler(query->database, STEPS_PER_CHECK, is_interrupted, NULL);
    code = sqlite3_exec(query->database, "PRAGMA trusted_schema=OFF; PRAGMA cell_size_check=ON",
                        NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(query->database, query->sql, -1, &query->statement, NULL);
    return code == SQLITE_OK ? query->read(query) : reject(query, code);
}

static enum status run_query(struct query query)
{
    enum status status = memory_guard(open_and_read, &query, query.reading->error);
    sqlite3_finalize(query.statement);
    sqlite3_close(query.database);
    return status;
}

static struct bson_item cell_at(sqlite3_stmt *statement, int index)
{
    int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_NULL) return item_null();
    if (type == SQLITE_INTEGER) return item_i64(sqlite3_column_int64(statement, index));
    if (type == SQLITE_FLOAT) return item_real(sqlite3_column_double(statement, index));
    const char *data = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, index)
                                           : sqlite3_column_blob(statement, index);
    if (!data && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM) memory_exhausted();
    struct text bytes = {data ? data : "", (size_t)sqlite3_column_bytes(statement, index)};
    return type == SQLITE_TEXT ? item_string(bytes) : item_binary(bytes);
}

static enum status read_names(struct query *query)
{
    int code;
    while ((code = sqlite3_step(query->statement)) == SQLITE_ROW)
        vector_push(query->names,
                    text_copy(&query->reading->arena, cell_at(query->statement, 0).bytes));
    return code == SQLITE_DONE ? STATUS_OK : reject(query, code);
}

enum status sqlite_table_names(struct reading *reading, const char *file, name_list *names)
{
    return run_query((struct query){
        reading, file,
        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND "
        "sql NOT LIKE 'CREATE VIRTUAL%' AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name",
        read_names, .names = names});
}

static enum status read_rows(struct query *query)
{
    struct reading *reading = query->reading;
    int count = sqlite3_column_count(query->statement), code = SQLITE_DONE;
    column_list columns = {.arena = &reading->arena};
    enum status status = STATUS_OK;
    for (int i = 0; i < count && status == STATUS_OK; i++) {
        const char *name = sqlite3_column_name(query->statement, i);
        if (!name) memory_exhausted();
        vector_push(&columns, NULL);
        status = reading_column(reading, text_of(name), vector_last(&columns));
    }
    if (status == STATUS_OK && !reading->visitor) status = reading_find_keys(reading);
    while (status == STATUS_OK && (code = sqlite3_step(query->statement)) == SQLITE_ROW) {
        reading->line++;
        for (int i = 0; i < count && status == STATUS_OK; i++)
            status = reading_cell(reading, columns.items[i], cell_at(query->statement, i));
        if (status == STATUS_OK) status = reading_end_row(reading);
    }
    return status != STATUS_OK || code == SQLITE_DONE ? status : reject(query, code);
}

enum status read_sqlite_rows(struct reading *reading)
{
    struct text name = reading->table->name;
    struct buffer sql = {.arena = &reading->arena};
    buffer_string(&sql, "SELECT * FROM \"");
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '"') buffer_byte(&sql, '"');
        buffer_byte(&sql, name.data[i]);
    }
    buffer_string(&sql, "\" NOT INDEXED");
    return run_query(
        (struct query){reading, reading->table->file, buffer_text(&sql).data, .read = read_rows});
}
