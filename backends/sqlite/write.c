#include "backends/results.h"
#include "backends/sqlite/methods.h"
#include "backends/sqlite/mirror.h"
#include "core/store/key.h"

enum { SAVEPOINT_MAX_BYTES = 128 << 10 };

/* Binds a statement's parameters in order. The blobs that are made for it lie in the scratch
 * buffer, which may move until the last is there, so those are bound at the end. */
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
    struct binder binder; /* Not zeroed, for its size. */
    binder.statement = database_statement_for(database, entry, statements[writes->kind][count > 1]);
    binder.scratch = &database->scratch;
    binder.scratch->size = binder.blob_count = 0;
    binder.next = 2;
    for (size_t i = 0; i < count; i++) add_row(&binder, entry, &writes[i]);
    bind_blobs(&binder);
    enum status status = database_run(database, binder.statement, error);
    return status == STATUS_CONFLICT ? duplicate_key_conflict(entry->name, error) : status;
}

static bool begins_batch(const struct write *writes, size_t count)
{
    if (count < BATCH_ROWS || writes->kind == WRITE_DELETE) return false;
    for (size_t i = BATCH_ROWS - 1; i > 0; i--)
        if (writes[i].kind != writes->kind ||
            !collection_equal(&writes[i].collection, &writes->collection))
            return false;
    return true;
}

static enum status control(struct database *database, enum statement which, struct error *error)
{
    return database_run(database, database_statement(database, 0, which), error);
}

static enum status write_each(struct database *database, const struct write *writes, size_t count,
                              struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t done = 0, rows; done < count && status == STATUS_OK; done += rows) {
        rows = begins_batch(writes + done, count - done) ? BATCH_ROWS : 1;
        status = write_rows(database, writes + done, rows, error);
    }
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
static enum status keep(struct database *database, struct error *error)
{
    struct savepoint *savepoint = &database->savepoint;
    vector_each (write, &database->pending) savepoint->bytes += write->document.size;
    if (database->path || savepoint->bytes > SAVEPOINT_MAX_BYTES)
        return release_savepoint(database, error);
    vector_each (write, &database->pending) {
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

static bool index_alike(enum collection_kind kind, struct text a, struct text b)
{
    for (size_t slot = 0; slot < collection_table[kind].index_count; slot++) {
        const struct index_info *index = &collection_table[kind].indexes[slot];
        for (const char *const *name = index->fields; *name; name++)
            if (!item_equal(doc_field(a, text_of(*name)), doc_field(b, text_of(*name))))
                return false;
    }
    return true;
}

/* Such a write cannot conflict, and changes nothing that SQLite searches by. */
static bool only_rewrites_mirror(struct database *database, const struct write *write)
{
    enum collection_kind kind = write->collection.kind;
    if (write->kind != WRITE_REPLACE || !is_mirrored(kind)) return false;
    const struct mirror *mirror = directory_entry(&database->directory, &write->collection)->data;
    struct text current = mirror ? mirror_current(mirror, write->document) : (struct text){0};
    return current.data && index_alike(kind, current, write->document);
}

static void gather_pending(struct database *database, const struct transaction *transaction)
{
    /* The mirror has yet to hear of what this transaction tells SQLite. */
    bool is_behind[COLLECTION_KINDS] = {false};
    database->pending.count = 0;
    vector_each (write, &transaction->writes) {
        enum collection_kind kind = write->collection.kind;
        if (!database->path && !is_behind[kind] && only_rewrites_mirror(database, write)) continue;
        is_behind[kind] = true;
        vector_push(&database->pending, *write);
    }
}

static enum status write_all(struct database *database, const struct transaction *transaction,
                             struct error *error)
{
    gather_pending(database, transaction);
    if (!database->pending.count) return STATUS_OK;
    enum status status =
        database->savepoint.is_open ? STATUS_OK : control(database, STATEMENT_SAVEPOINT, error);
    database->savepoint.is_open = true;
    if (status == STATUS_OK)
        status = write_each(database, database->pending.items, database->pending.count, error);
    if (status == STATUS_OK) return keep(database, error);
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
    if (status == STATUS_OK && entry->writes)
        status =
            database_run(database, database_statement_for(database, entry, STATEMENT_DROP), error);
    entry->exists = false;
    entry->writes = 0;
    entry->flags = 0;
    mirror_free(entry->data);
    entry->data = NULL;
    return status;
}
