#include "backends/sqlite/database.h"

#include "core/base/memory.h"

#define LEAST_VERSION 3026000 /* With SQLite 3.24 a run hangs. */
#if SQLITE_VERSION_NUMBER < LEAST_VERSION
#error "bucketsim needs SQLite 3.26 or later"
#endif

/* The data need not survive a crash of the machine. */
static const char SETTINGS[] = "PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;"
                               "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                               "PRAGMA cache_size = -32768;";
/* A journal keeps a file whole when a write fails. Memory is thrown away then, so it needs none.
 * Without one, no page is copied when it is first written, and large pages are the faster. Pages
 * of any size waste most on chunks of just over half that size. */
static const char FILE_SETTINGS[] = "PRAGMA journal_mode = MEMORY;";
static const char MEMORY_SETTINGS[] = "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;";

static const char *const TABLE_NAMES[TABLE_COUNT] = {"documents_0", "documents_1", "documents_2",
                                                     "documents_3", "chunks"};
static const char *const INDEX_COLUMNS[COLLECTION_MAX_INDEXES] = {"index_1", "index_2", "index_3"};
static const char *const CHUNK_COLUMNS[] = {"min_op", "last_op",      "checksum", "count",
                                            "size",   "has_clear_op", "head"};

/* Appends the pattern for each column between the key and the document, with the column's name in
 * place of each @. */
static void for_each_column(struct buffer *sql, size_t table, const char *pattern)
{
    for (size_t i = 0; i < columns_of(table); i++) {
        for (const char *at = pattern; *at; at++) {
            if (*at == '@')
                buffer_string(sql, table == TABLE_CHUNKS ? CHUNK_COLUMNS[i] : INDEX_COLUMNS[i]);
            else
                buffer_byte(sql, *at);
        }
    }
}

static void write_schema(struct buffer *sql)
{
    buffer_string(sql, "BEGIN; CREATE TABLE collections (number INTEGER PRIMARY KEY, name TEXT);");
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        const char *name = TABLE_NAMES[table];
        buffer_format(sql, "CREATE TABLE %s (collection, key, ", name);
        for_each_column(sql, table, "@, ");
        buffer_string(sql, "document, UNIQUE (collection, key));");
        for (size_t i = 0; table != TABLE_CHUNKS && i < table; i++)
            buffer_format(sql,
                          "CREATE UNIQUE INDEX %s_%s ON %s (collection, %s) WHERE %s NOT NULL;",
                          name, INDEX_COLUMNS[i], name, INDEX_COLUMNS[i], INDEX_COLUMNS[i]);
    }
    buffer_string(sql, "COMMIT; BEGIN;");
}

/* OR FAIL avoids a statement journal, which is not needed: conflicts are found beforehand. */
static void write_insert(struct buffer *sql, size_t table, size_t rows, bool replaces)
{
    buffer_format(sql, "INSERT OR FAIL INTO %s (collection, key, document", TABLE_NAMES[table]);
    for_each_column(sql, table, ", @");
    buffer_string(sql, ") VALUES ");
    for (size_t row = 0; row < rows; row++) {
        buffer_string(sql, row ? ", (?1, ?, ?" : "(?1, ?, ?");
        for_each_column(sql, table, ", ?");
        buffer_byte(sql, ')');
    }
    if (!replaces) return;
    buffer_string(sql, " ON CONFLICT (collection, key) DO UPDATE SET document = excluded.document");
    for_each_column(sql, table, ", @ = excluded.@");
}

static void write_range(struct buffer *sql, size_t table, const char *results, const char *column,
                        bool descending)
{
    buffer_format(sql, "SELECT %s FROM %s WHERE collection = ?1 AND %s >= ?2 AND %s < ?3", results,
                  TABLE_NAMES[table], column, column);
    if (table == TABLE_CHUNKS) buffer_string(sql, " AND min_op <= ?4");
    buffer_format(sql, " ORDER BY %s%s", column, descending ? " DESC" : "");
}

static void write_scan(struct buffer *sql, size_t table, enum statement which)
{
    size_t variant = (which - STATEMENT_SCAN) / 2;
    bool descending = (which - STATEMENT_SCAN) % 2;
    if (table == TABLE_CHUNKS)
        write_range(sql, table, variant ? "head" : "document", "key", descending);
    else
        write_range(sql, table, "document", variant ? INDEX_COLUMNS[variant - 1] : "key",
                    descending);
}

static void write_holder(struct buffer *sql, size_t table, enum statement which)
{
    size_t column = which - STATEMENT_HOLDER;
    buffer_format(sql, "SELECT key FROM %s WHERE collection = ?1 AND %s = ?2", TABLE_NAMES[table],
                  column ? INDEX_COLUMNS[column - 1] : "key");
}

static void write_statement(struct buffer *sql, size_t table, enum statement which)
{
    const char *name = TABLE_NAMES[table];
    switch (which) {
    case STATEMENT_GET:
        buffer_format(sql, "SELECT document FROM %s WHERE collection = ?1 AND key = ?2", name);
        break;
    case STATEMENT_GET_ONWARD:
        buffer_format(sql,
                      "SELECT CASE WHEN length(document) < 4000 THEN document END, key FROM %s "
                      "WHERE collection = ?1 AND key >= ?2 ORDER BY key",
                      name);
        break;
    case STATEMENT_NATURAL: /* An upsert keeps a row's rowid. */
        buffer_format(sql, "SELECT document FROM %s WHERE collection = ?1 ORDER BY rowid", name);
        break;
    case STATEMENT_INSERT: write_insert(sql, table, 1, false); break;
    case STATEMENT_REPLACE: write_insert(sql, table, 1, true); break;
    case STATEMENT_INSERT_BATCH: write_insert(sql, table, BATCH_ROWS, false); break;
    case STATEMENT_REPLACE_BATCH: write_insert(sql, table, BATCH_ROWS, true); break;
    case STATEMENT_DELETE:
        buffer_format(sql, "DELETE FROM %s WHERE collection = ?1 AND key = ?2", name);
        break;
    case STATEMENT_DROP: buffer_format(sql, "DELETE FROM %s WHERE collection = ?1", name); break;
    case STATEMENT_TOTALS:
        write_range(sql, table, "min_op, last_op, checksum, count, size, has_clear_op", "key",
                    false);
        break;
    case STATEMENT_EMPTY: buffer_format(sql, "DELETE FROM %s", name); break;
    case STATEMENT_BEGIN: buffer_string(sql, "BEGIN"); break;
    case STATEMENT_COMMIT: buffer_string(sql, "COMMIT"); break;
    case STATEMENT_NAME: buffer_string(sql, "INSERT INTO collections VALUES (?1, ?2)"); break;
    case STATEMENT_UNNAME: buffer_string(sql, "DELETE FROM collections WHERE number = ?1"); break;
    default: (which < STATEMENT_SCAN ? write_holder : write_scan)(sql, table, which);
    }
}

static sqlite3_stmt *database_statement(struct database *database, size_t table,
                                        enum statement which)
{
    sqlite3_stmt **statement = &database->statements[table][which];
    if (!*statement) {
        struct buffer sql = {0};
        write_statement(&sql, table, which);
        int result = sqlite3_prepare_v3(database->connection, buffer_text(&sql).data, -1,
                                        SQLITE_PREPARE_PERSISTENT, statement, NULL);
        buffer_free(&sql);
        if (result == SQLITE_NOMEM) memory_exhausted();
    }
    return *statement;
}

sqlite3_stmt *database_statement_for(struct database *database, const struct directory_entry *entry,
                                     enum statement which)
{
    sqlite3_stmt *statement = database_statement(database, table_of(entry->collection.kind), which);
    sqlite3_bind_int64(statement, 1, entry->number);
    return statement;
}

static enum status failure(const struct database *database, struct error *error)
{
    if (sqlite3_errcode(database->connection) == SQLITE_NOMEM) memory_exhausted();
    int cause = sqlite3_system_errno(database->connection);
    return error_set(error, STATUS_ENVIRONMENT, "SQLite failed %s%s: %s%s%s",
                     database->path ? "on " : "in memory", database->path ? database->path : "",
                     sqlite3_errmsg(database->connection), cause ? ": " : "",
                     cause ? strerror(cause) : "");
}

enum status database_finish(struct database *database, sqlite3_stmt *statement, int result,
                            struct error *error)
{
    enum status status = step_went_well(result) ? STATUS_OK : failure(database, error);
    sqlite3_reset(statement);
    return status;
}

enum status database_run(struct database *database, sqlite3_stmt *statement, struct error *error)
{
    return database_finish(database, statement, sqlite3_step(statement), error);
}

static enum status run_bare(struct database *database, enum statement which, struct error *error)
{
    return database_run(database, database_statement(database, 0, which), error);
}

enum status database_end_writes(struct database *database, enum status status, struct error *error)
{
    if (status != STATUS_OK || !database->path) return status;
    status = run_bare(database, STATEMENT_COMMIT, error);
    return status == STATUS_OK ? run_bare(database, STATEMENT_BEGIN, error) : status;
}

enum status database_open(struct database *database, struct error *error)
{
    if (sqlite3_libversion_number() < LEAST_VERSION)
        return error_set(error, STATUS_ENVIRONMENT,
                         "SQLite 3.26 or later is needed, but the library that was loaded is %s",
                         sqlite3_libversion());
    struct buffer sql = {0};
    buffer_string(&sql, database->path ? FILE_SETTINGS : MEMORY_SETTINGS);
    buffer_string(&sql, SETTINGS);
    write_schema(&sql);

    int result =
        sqlite3_open_v2(database->path ? database->path : ":memory:", &database->connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_exec(database->connection, buffer_text(&sql).data, NULL, NULL, NULL);
    buffer_free(&sql);
    return result == SQLITE_OK ? STATUS_OK : failure(database, error);
}

bool database_empty(struct database *database)
{
    enum { MOST_EMPTIED_BYTES = 16 << 20 }; /* Beyond this, a new database costs less. */
    int bytes, highest;
    sqlite3_db_status(database->connection, SQLITE_DBSTATUS_CACHE_USED, &bytes, &highest, false);
    if ((unsigned)bytes > MOST_EMPTIED_BYTES) return false;

    struct error ignored;
    directory_clear(&database->directory);
    enum status status = STATUS_OK;
    for (size_t table = 0; table < TABLE_COUNT && status == STATUS_OK; table++)
        status =
            database_run(database, database_statement(database, table, STATEMENT_EMPTY), &ignored);
    return status == STATUS_OK;
}

void database_close(struct database *database)
{
    for (size_t table = 0; table < TABLE_COUNT; table++)
        for (size_t i = 0; i < STATEMENT_COUNT; i++)
            sqlite3_finalize(database->statements[table][i]);
    sqlite3_close(database->connection);
    directory_free(&database->directory);
    buffer_free(&database->scratch);
    arena_free(&database->arena);
}
