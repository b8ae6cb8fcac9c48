/* Finds a duplicate key before anything is written, so that no transaction needs to be undone. */
#include "backends/results.h"
#include "backends/sqlite/methods.h"
#include "core/store/key.h"

/* What one write makes of its document. */
struct version {
    bool is_gone; /* The write is a deletion, or a later one has the same key. */
};

/* A transaction as far as it has been gone through. */
struct rehearsal {
    struct database *database;
    struct arena *arena;
    /* The version that last took each key and each value of a unique index: see begin_name(). */
    struct map holders;
    struct buffer name;
};

/* `column` is 0 for the key, and N for the Nth index. The encoded value is to follow. */
static size_t begin_name(struct rehearsal *rehearsal, const struct directory_entry *entry,
                         size_t column)
{
    rehearsal->name.size = 0;
    store_u64(buffer_extend(&rehearsal->name, 8), (uint64_t)entry->number);
    buffer_byte(&rehearsal->name, (char)column);
    return rehearsal->name.size;
}

/* The key of the stored document that has this value in the column, or no value. */
static enum status find_stored(struct rehearsal *rehearsal, const struct directory_entry *entry,
                               size_t column, struct text value, struct text *key,
                               struct error *error)
{
    *key = (struct text){0};
    if (!entry->writes) return STATUS_OK;
    sqlite3_stmt *statement =
        database_statement_for(rehearsal->database, entry, holder_statement(column));
    bind_bytes(statement, 2, value);
    int result = sqlite3_step(statement);
    if (result == SQLITE_ROW) *key = text_copy(rehearsal->arena, column_bytes(statement, 0));
    return database_finish(rehearsal->database, statement, result, error);
}

/* Makes `version` the holder of the name just built, and gives the one before it, if any. */
static struct version *take_name(struct rehearsal *rehearsal, struct version *version)
{
    struct map_entry *holder =
        map_add(&rehearsal->holders, buffer_text(&rehearsal->name), rehearsal->arena);
    struct version *earlier = holder->value;
    holder->value = version;
    return earlier;
}

static struct text name_from(struct rehearsal *rehearsal, size_t start)
{
    return text_slice(buffer_text(&rehearsal->name), start, rehearsal->name.size);
}

static enum status take_key(struct rehearsal *rehearsal, const struct directory_entry *entry,
                            const struct write *write, struct version *version, struct error *error)
{
    size_t start = begin_name(rehearsal, entry, 0);
    struct key key = key_of_document(write->collection.kind, write->document);
    key_encode(&rehearsal->name, &key);
    struct version *earlier = take_name(rehearsal, version);
    bool is_taken = earlier && !earlier->is_gone;
    if (earlier) earlier->is_gone = true;
    if (write->kind != WRITE_INSERT) return STATUS_OK;

    struct text stored = {0};
    enum status status =
        earlier ? STATUS_OK
                : find_stored(rehearsal, entry, 0, name_from(rehearsal, start), &stored, error);
    return is_taken || stored.data ? duplicate_key_conflict(entry->name, error) : status;
}

static enum status take_unique_value(struct rehearsal *rehearsal,
                                     const struct directory_entry *entry, size_t slot,
                                     struct text document, struct version *version,
                                     struct error *error)
{
    enum collection_kind kind = entry->collection.kind;
    const struct index_info *index = &collection_table[kind].indexes[slot];
    size_t start = begin_name(rehearsal, entry, slot + 1);
    if (!index->unique || !key_encode_index_entry(&rehearsal->name, kind, index, document))
        return STATUS_OK;
    const struct version *earlier = take_name(rehearsal, version);
    if (earlier) return earlier->is_gone ? STATUS_OK : duplicate_key_conflict(entry->name, error);

    struct text stored;
    enum status status =
        find_stored(rehearsal, entry, slot + 1, name_from(rehearsal, start), &stored, error);
    if (!stored.data) return status;
    /* The stored document has given the value up if the transaction has written its key. */
    begin_name(rehearsal, entry, 0);
    buffer_append(&rehearsal->name, stored);
    if (map_find(&rehearsal->holders, buffer_text(&rehearsal->name))) return status;
    return duplicate_key_conflict(entry->name, error);
}

static enum status rehearse(struct rehearsal *rehearsal, const struct write *write,
                            struct error *error)
{
    const struct directory_entry *entry =
        directory_entry(&rehearsal->database->directory, &write->collection);
    struct version *version = arena_alloc(rehearsal->arena, sizeof *version);
    version->is_gone = write->kind == WRITE_DELETE;
    enum status status = take_key(rehearsal, entry, write, version, error);
    size_t indexes = version->is_gone ? 0 : collection_table[write->collection.kind].index_count;
    for (size_t slot = 0; slot < indexes && status == STATUS_OK; slot++)
        status = take_unique_value(rehearsal, entry, slot, write->document, version, error);
    return status;
}

static bool can_conflict(const struct write *write)
{
    const struct collection_info *info = &collection_table[write->collection.kind];
    for (size_t slot = 0; slot < info->index_count; slot++)
        if (info->indexes[slot].unique) return true;
    return write->kind == WRITE_INSERT;
}

enum status sqlite_check_duplicates(struct database *database,
                                    const struct transaction *transaction, struct error *error)
{
    bool matters[COLLECTION_KINDS] = {false};
    vector_each (write, &transaction->writes)
        matters[write->collection.kind] |= can_conflict(write);

    struct arena *arena = &database->arena;
    arena_reset(arena);
    struct rehearsal rehearsal = {database, arena, .holders.arena = arena, .name.arena = arena};
    enum status status = STATUS_OK;
    vector_each (write, &transaction->writes)
        if (status == STATUS_OK && matters[write->collection.kind])
            status = rehearse(&rehearsal, write, error);
    return status;
}
