/* One SQLite database: its fixed schema, and its statements, each prepared when first used.
 *
 * Bucket data lies in the table `chunks`. Any other collection lies in `documents_N`, where N is
 * how many indexes it has, so that a write keeps up no index that it does not need. All are rowid
 * tables with the document last: a search compares encoded keys only, and reading the columns
 * before a large document does not touch its pages. */
#ifndef BACKENDS_SQLITE_DATABASE_H
#define BACKENDS_SQLITE_DATABASE_H

#include <sqlite3.h>

#include "backends/directory.h"

enum { TABLE_CHUNKS = COLLECTION_MAX_INDEXES + 1, TABLE_COUNT };
enum { BATCH_ROWS = 40 };

/* Each table has its own statements. ?1 is the collection's number, and ?2 is a key or the low end
 * of a range. In a write, ?3 is the document, and its index entries or a chunk's other columns
 * follow. In a range, ?3 is the high end and, for chunks, ?4 is the greatest min_op. */
enum statement {
    STATEMENT_GET,
    STATEMENT_GET_ONWARD, /* From ?2 on: each document, or NULL if it is large, and its key. */
    STATEMENT_NATURAL,    /* Every document, in the order first stored. */
    STATEMENT_INSERT,
    STATEMENT_REPLACE,
    STATEMENT_INSERT_BATCH, /* BATCH_ROWS rows, each with its own parameters from ?2 on. */
    STATEMENT_REPLACE_BATCH,
    STATEMENT_DELETE,
    STATEMENT_DROP,
    STATEMENT_TOTALS, /* Of chunks: a row of `enum chunk_column` for each. */
    STATEMENT_EMPTY,
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_NAME,
    STATEMENT_UNNAME,
    STATEMENT_HOLDER, /* The first of several, as is the next: see the functions below. */
    STATEMENT_SCAN = STATEMENT_HOLDER + COLLECTION_MAX_INDEXES + 1,
    STATEMENT_COUNT = STATEMENT_SCAN + 2 * (COLLECTION_MAX_INDEXES + 1)
};

enum chunk_column {
    CHUNK_MIN_OP,
    CHUNK_LAST_OP,
    CHUNK_CHECKSUM,
    CHUNK_COUNT,
    CHUNK_SIZE,
    CHUNK_HAS_CLEAR_OP,
    CHUNK_HEAD, /* The document without its ops. */
};

/* Gives the key of the row that has ?2 in a column: 0 is the key itself, and N the Nth index. */
static inline enum statement holder_statement(size_t column)
{
    return (enum statement)(STATEMENT_HOLDER + column);
}

/* `variant` is 0 for a scan of the key. In chunks, 1 leaves out the ops; elsewhere, N follows the
 * Nth index. */
static inline enum statement scan_statement(size_t variant, bool descending)
{
    return (enum statement)(STATEMENT_SCAN + 2 * variant + descending);
}

static inline size_t table_of(enum collection_kind kind)
{
    return kind == COLLECTION_BUCKET_DATA ? TABLE_CHUNKS : collection_table[kind].index_count;
}

/* How many columns lie between the key and the document. */
static inline size_t columns_of(size_t table)
{
    return table == TABLE_CHUNKS ? CHUNK_HEAD + 1 : table;
}

struct database {
    struct backend backend;
    sqlite3 *connection;
    char *path; /* Null in memory. */
    sqlite3_stmt *statements[TABLE_COUNT][STATEMENT_COUNT];
    /* Bit N of an entry's flags is set once index N may hold a row. */
    struct directory directory;
    struct buffer scratch; /* The bytes that are bound to the current statement. */
    struct arena arena;    /* For sqlite_check_duplicates(). */
};

/* The file, if any, must exist and be empty. Call database_close() even after a failure. */
enum status database_open(struct database *database, struct error *error);
bool database_empty(struct database *database); /* In memory only, as a file is kept. */
void database_close(struct database *database);

/* The statement for a collection's table, with its number bound. Null if preparing failed: SQLite
 * ignores binds to a null statement, and stepping it fails. */
sqlite3_stmt *database_statement_for(struct database *database, const struct directory_entry *entry,
                                     enum statement which);

static inline bool step_went_well(int result)
{
    return result == SQLITE_ROW || result == SQLITE_DONE;
}

/* Resets a statement, and turns the `result` of its last step into a status. */
enum status database_finish(struct database *database, sqlite3_stmt *statement, int result,
                            struct error *error);
/* Steps, once, a statement that gives no rows. */
enum status database_run(struct database *database, sqlite3_stmt *statement, struct error *error);
/* Each call that writes ends with this, given the `status` of its writes. If that is STATUS_OK it
 * commits them to the file, and begins the next transaction at once, so that a read need not begin
 * its own. A statement that failed ends the run, and closing the file then rolls it back. In memory
 * a commit would change nothing, as there is no journal and no other reader. */
enum status database_end_writes(struct database *database, enum status status, struct error *error);

/* The bytes are borrowed until the statement is reset. A text with no value binds NULL. */
static inline void bind_bytes(sqlite3_stmt *statement, int parameter, struct text bytes)
{
    sqlite3_bind_blob(statement, parameter, bytes.data, (int)bytes.size, SQLITE_STATIC);
}

/* Gives a text with no value for NULL. */
static inline struct text column_bytes(sqlite3_stmt *statement, int column)
{
    sqlite3_value *value = sqlite3_column_value(statement, column);
    const char *bytes = sqlite3_value_blob(value);
    return (struct text){bytes, (size_t)sqlite3_value_bytes(value)};
}

#endif
