#include "backends/results.h"
#include "backends/sqlite/methods.h"
#include "backends/sqlite/mirror.h"
#include "core/store/key.h"

enum { KEY_PARAMETER = 2, DOCUMENT_PARAMETER, FIRST_COLUMN_PARAMETER };
enum { SAVEPOINT_MAX_BYTES = 128 << 10 };

/* The blobs of one row lie in the scratch buffer, which may move until the last is there. */
struct row {
    struct {
        int parameter;
        size_t end;
    } blobs[1 + COLLECTION_MAX_INDEXES];
    size_t count;
};

static void row_end_blob(struct row *row, const struct buffer *scratch, int parameter)
{
    row->blobs[row->count].parameter = parameter;
    row->blobs[row->count++].end = scratch->size;
}

/* An empty blob is NULL, and so stays out of its index. */
static void row_bind(const struct row *row, const struct buffer *scratch, sqlite3_stmt *statement)
{
    for (size_t i = 0, start = 0; i < row->count; start = row->blobs[i++].end) {
        size_t size = row->blobs[i].end - start;
        bind_bytes(statement, row->blobs[i].parameter,
                   (struct text){size ? scratch->data + start : NULL, size});
    }
}

static void bind_chunk_column(sqlite3_stmt *statement, enum chunk_column column, int64_t value)
{
    sqlite3_bind_int64(statement, FIRST_COLUMN_PARAMETER + (int)column, value);
}

static void add_chunk_columns(struct row *row, struct buffer *scratch, sqlite3_stmt *statement,
                              const struct key *key, struct text document)
{
    static const char *const fields[CHUNK_HEAD] = {[CHUNK_MIN_OP] = "min_op",
                                                   [CHUNK_CHECKSUM] = "checksum",
                                                   [CHUNK_COUNT] = "count",
                                                   [CHUNK_SIZE] = "size",
                                                   [CHUNK_HAS_CLEAR_OP] = "has_clear_op"};
    int64_t values[CHUNK_HEAD] = {[CHUNK_LAST_OP] = item_integer(key->parts[1])};
    size_t head = doc_begin(scratch);
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        if (text_equal(field.name, TEXT("ops"))) continue;
        doc_put_named(scratch, field.name, field.item);
        for (size_t i = 0; i < CHUNK_HEAD; i++)
            if (fields[i] && fields[i][0] == field.name.data[0] && text_is(field.name, fields[i]))
                values[i] = item_integer(field.item);
    }
    doc_end(scratch, head);
    row_end_blob(row, scratch, FIRST_COLUMN_PARAMETER + CHUNK_HEAD);
    for (enum chunk_column i = 0; i < CHUNK_HEAD; i++) bind_chunk_column(statement, i, values[i]);
}

static void add_index_columns(struct row *row, struct buffer *scratch,
                              struct directory_entry *entry, struct text document)
{
    enum collection_kind kind = entry->collection.kind;
    for (size_t slot = 0; slot < collection_table[kind].index_count; slot++) {
        if (key_encode_index_entry(scratch, kind, &collection_table[kind].indexes[slot], document))
            entry->flags |= 1U << slot;
        row_end_blob(row, scratch, FIRST_COLUMN_PARAMETER + (int)slot);
    }
}

static enum status write_one(struct database *database, const struct write *write,
                             struct error *error)
{
    static const enum statement statements[] = {[WRITE_INSERT] = STATEMENT_INSERT,
                                                [WRITE_REPLACE] = STATEMENT_REPLACE,
                                                [WRITE_DELETE] = STATEMENT_DELETE};
    struct directory_entry *entry = directory_entry(&database->directory, &write->collection);
    sqlite3_stmt *statement = database_statement_for(database, entry, statements[write->kind]);
    struct buffer *scratch = &database->scratch;
    struct key key = key_of_document(write->collection.kind, write->document);
    struct row row = {0};
    scratch->size = 0;
    key_encode(scratch, &key);
    row_end_blob(&row, scratch, KEY_PARAMETER);

    if (write->kind != WRITE_DELETE) {
        entry->written = true;
        bind_bytes(statement, DOCUMENT_PARAMETER, write->document);
        if (write->collection.kind == COLLECTION_BUCKET_DATA)
            add_chunk_columns(&row, scratch, statement, &key, write->document);
        else
            add_index_columns(&row, scratch, entry, write->document);
    }
    row_bind(&row, scratch, statement);
    enum status status = database_run(database, statement, error);
    return status == STATUS_CONFLICT ? duplicate_key_conflict(entry->name, error) : status;
}

static enum status control(struct database *database, enum statement which, struct error *error)
{
    return database_run(database, database_statement(database, 0, which), error);
}

static enum status write_each(struct database *database, const struct write *writes, size_t count,
                              struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = write_one(database, &writes[i], error);
    return status;
}

/* On a file, this commits. */
static enum status release_savepoint(struct database *database, struct error *error)
{
    if (!database->savepoint.is_open) return STATUS_OK;
    savepoint_forget(&database->savepoint);
    return control(database, STATEMENT_RELEASE, error);
}

/* Notes a transaction that has been made, or releases the savepoint if that is cheaper. */
static enum status keep(struct database *database, const struct transaction *transaction,
                        struct error *error)
{
    struct savepoint *savepoint = &database->savepoint;
    vector_each (write, &transaction->writes) savepoint->bytes += write->document.size;
    if (database->path || savepoint->bytes > SAVEPOINT_MAX_BYTES)
        return release_savepoint(database, error);
    vector_each (write, &transaction->writes) {
        struct text copy = text_copy(&savepoint->documents, write->document);
        vector_push(&savepoint->since, (struct write){write->kind, write->collection, copy});
    }
    return STATUS_OK;
}

/* Takes back the part of a transaction that came before its conflict. */
static enum status take_back(struct database *database, struct error *error)
{
    const struct savepoint *savepoint = &database->savepoint;
    enum status status = control(database, STATEMENT_UNDO, error);
    if (status == STATUS_OK)
        status = write_each(database, savepoint->since.items, savepoint->since.count, error);
    if (status == STATUS_OK) status = release_savepoint(database, error);
    return status == STATUS_OK ? STATUS_CONFLICT : STATUS_ENVIRONMENT;
}

static enum status write_all(struct database *database, const struct transaction *transaction,
                             struct error *error)
{
    enum status status =
        database->savepoint.is_open ? STATUS_OK : control(database, STATEMENT_SAVEPOINT, error);
    database->savepoint.is_open = true;
    if (status == STATUS_OK)
        status = write_each(database, transaction->writes.items, transaction->writes.count, error);
    if (status == STATUS_OK) return keep(database, transaction, error);
    /* After any other failure the run ends, and closing the database rolls it back. */
    return status == STATUS_CONFLICT ? take_back(database, error) : status;
}

static void update_mirrors(struct database *database, const struct transaction *transaction)
{
    vector_each (write, &transaction->writes) {
        if (!is_mirrored(write->collection.kind)) continue;
        struct directory_entry *entry = directory_entry(&database->directory, &write->collection);
        if (!entry->data) entry->data = heap_new(struct mirror);
        mirror_apply(entry->data, write);
    }
}

enum status sqlite_apply(struct backend *self, const struct transaction *transaction,
                         struct error *error)
{
    struct database *database = (struct database *)self;
    enum status status = directory_check_writes(&database->directory, transaction, error);
    if (status == STATUS_OK && transaction->precondition.document_count)
        status = sqlite_check_precondition(database, &transaction->precondition, error);
    if (status == STATUS_OK) status = write_all(database, transaction, error);
    if (status == STATUS_OK) update_mirrors(database, transaction);
    return status;
}

/* The table of names is for whoever looks at the file afterwards. */
static enum status record_name(struct database *database, const struct directory_entry *entry,
                               enum statement which, struct error *error)
{
    if (!database->path) return STATUS_OK;
    sqlite3_stmt *statement = database_statement_for(database, entry, which);
    if (which == STATEMENT_NAME) sqlite3_bind_text(statement, 2, entry->name, -1, SQLITE_STATIC);
    return database_run(database, statement, error);
}

enum status sqlite_create(struct backend *self, const struct collection *collection,
                          struct error *error)
{
    struct database *database = (struct database *)self;
    struct directory_entry *entry = directory_entry(&database->directory, collection);
    if (entry->exists) return STATUS_OK;
    entry->exists = true;
    return record_name(database, entry, STATEMENT_NAME, error);
}

enum status sqlite_drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    struct database *database = (struct database *)self;
    struct directory_entry *entry = directory_entry(&database->directory, collection);
    enum status status = release_savepoint(database, error); /* A drop is not made again. */
    if (status == STATUS_OK) status = record_name(database, entry, STATEMENT_UNNAME, error);
    if (status == STATUS_OK && entry->written)
        status =
            database_run(database, database_statement_for(database, entry, STATEMENT_DROP), error);
    entry->exists = entry->written = false;
    entry->flags = 0;
    mirror_free(entry->data);
    entry->data = NULL;
    return status;
}
