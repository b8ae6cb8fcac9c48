#include "backends/sqlite/methods.h"
#include "core/store/key.h"

/* Binds a statement's parameters in order. Encoded blobs are appended to `scratch`, which may move
 * as it grows, so bind_blobs() binds them only after the last has been appended. */
struct binder {
    sqlite3_stmt *statement;
    struct buffer *scratch;
    int next;
    size_t blob_count;
    struct {
        int parameter;
        size_t end;
    } blobs[BATCH_ROWS * (1 + COLLECTION_MAX_INDEXES)];
};

static void end_blob(struct binder *binder)
{
    binder->blobs[binder->blob_count].parameter = binder->next++;
    binder->blobs[binder->blob_count++].end = binder->scratch->size;
}

/* An empty blob is NULL, and so stays out of its index. */
static void bind_blobs(const struct binder *binder)
{
    for (size_t i = 0, start = 0; i < binder->blob_count; start = binder->blobs[i++].end) {
        size_t size = binder->blobs[i].end - start;
        bind_bytes(binder->statement, binder->blobs[i].parameter,
                   (struct text){size ? binder->scratch->data + start : NULL, size});
    }
}

static void add_chunk_columns(struct binder *binder, const struct key *key, struct text document)
{
    static const char *const fields[CHUNK_HEAD] = {[CHUNK_MIN_OP] = "min_op",
                                                   [CHUNK_CHECKSUM] = "checksum",
                                                   [CHUNK_COUNT] = "count",
                                                   [CHUNK_SIZE] = "size",
                                                   [CHUNK_HAS_CLEAR_OP] = "has_clear_op"};
    int64_t values[CHUNK_HEAD] = {[CHUNK_LAST_OP] = item_integer(key->parts[1])};
    size_t head = doc_begin(binder->scratch);
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        if (text_equal(field.name, TEXT("ops"))) continue;
        doc_put_named(binder->scratch, field.name, field.item);
        for (size_t i = 0; i < CHUNK_HEAD; i++)
            if (fields[i] && fields[i][0] == field.name.data[0] && text_is(field.name, fields[i]))
                values[i] = item_integer(field.item);
    }
    doc_end(binder->scratch, head);
    for (size_t i = 0; i < CHUNK_HEAD; i++)
        sqlite3_bind_int64(binder->statement, binder->next++, values[i]);
    end_blob(binder);
}

static void add_row(struct binder *binder, struct directory_entry *entry, const struct write *write)
{
    enum collection_kind kind = write->collection.kind;
    struct key key = key_of_document(kind, write->document);
    key_encode(binder->scratch, &key);
    end_blob(binder);
    if (write->kind == WRITE_DELETE) return;

    entry->writes++;
    bind_bytes(binder->statement, binder->next++, write->document);
    if (kind == COLLECTION_BUCKET_DATA) add_chunk_columns(binder, &key, write->document);
    for (size_t slot = 0; slot < collection_table[kind].index_count; slot++) {
        const struct index_info *index = &collection_table[kind].indexes[slot];
        if (key_encode_index_entry(binder->scratch, kind, index, write->document))
            entry->flags |= 1U << slot;
        end_blob(binder);
    }
}

/* One statement, of one row or of BATCH_ROWS. */
static enum status write_rows(struct database *database, const struct write *writes, size_t count,
                              struct error *error)
{
    static const enum statement statements[][2] = {
        [WRITE_INSERT] = {STATEMENT_INSERT, STATEMENT_INSERT_BATCH},
        [WRITE_REPLACE] = {STATEMENT_REPLACE, STATEMENT_REPLACE_BATCH},
        [WRITE_DELETE] = {STATEMENT_DELETE},
    };
    struct directory_entry *entry = directory_entry(&database->directory, &writes->collection);
    struct binder binder; /* Left uninitialized, as zeroing its array would be slow. */
    binder.statement = database_statement_for(database, entry, statements[writes->kind][count > 1]);
    binder.scratch = &database->scratch;
    binder.scratch->size = binder.blob_count = 0;
    binder.next = 2;
    for (size_t i = 0; i < count; i++) add_row(&binder, entry, &writes[i]);
    bind_blobs(&binder);
    return database_run(database, binder.statement, error);
}

static bool begins_batch(const struct write *writes, size_t count)
{
    if (count < BATCH_ROWS || writes->kind == WRITE_DELETE || writes->changes_nothing) return false;
    for (size_t i = BATCH_ROWS - 1; i > 0; i--)
        if (writes[i].kind != writes->kind ||
            !collection_equal(&writes[i].collection, &writes->collection))
            return false;
    return true;
}

enum status sqlite_apply(struct backend *self, const struct transaction *transaction,
                         struct error *error)
{
    struct database *database = (struct database *)self;
    enum status status = directory_check_writes(&database->directory, transaction, error);
    if (status == STATUS_OK && transaction->precondition.document_count)
        status = sqlite_check_precondition(database, &transaction->precondition, error);
    if (status == STATUS_OK) status = sqlite_check_duplicates(database, transaction, error);

    const struct write *writes = transaction->writes.items;
    size_t count = transaction->writes.count;
    for (size_t done = 0, rows; done < count && status == STATUS_OK; done += rows) {
        rows = begins_batch(writes + done, count - done) ? BATCH_ROWS : 1;
        if (!writes[done].changes_nothing)
            status = write_rows(database, writes + done, rows, error);
    }
    return database_end_writes(database, status, error);
}

/* Keeps the table `collections` current. Only people who open a kept file read that table. */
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
    directory_set_exists(&database->directory, entry, true);
    return database_end_writes(database, record_name(database, entry, STATEMENT_NAME, error),
                               error);
}

enum status sqlite_drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    struct database *database = (struct database *)self;
    struct directory_entry *entry = directory_entry(&database->directory, collection);
    enum status status = record_name(database, entry, STATEMENT_UNNAME, error);
    if (status == STATUS_OK && entry->writes)
        status =
            database_run(database, database_statement_for(database, entry, STATEMENT_DROP), error);
    directory_set_exists(&database->directory, entry, false);
    entry->writes = 0;
    entry->flags = 0;
    return database_end_writes(database, status, error);
}
