#include "backends/results.h"
#include "backends/sqlite/methods.h"
#include "core/base/memory.h"
#include "core/store/key.h"

static struct text encode_key(struct database *database, const struct key *key)
{
    database->scratch.size = 0;
    key_encode(&database->scratch, key);
    return buffer_text(&database->scratch);
}

static enum status get_one(struct database *database, const struct directory_entry *entry,
                           struct text key, struct arena *arena, struct text *found,
                           struct error *error)
{
    sqlite3_stmt *statement = database_statement_for(database, entry, STATEMENT_GET);
    bind_bytes(statement, 2, key);
    int result = sqlite3_step(statement);
    if (result == SQLITE_ROW) *found = text_copy(arena, column_bytes(statement, 0));
    return database_finish(database, statement, result, error);
}

/* A cursor for looking up many keys. They are often neighbours, and stepping to the next row is
 * much cheaper than a new search. The cursor is on the first row at or above `floor`. */
struct walk {
    sqlite3_stmt *statement;
    int result;
    struct buffer floor;
};

static bool walk_is_below(const struct walk *walk, struct text key)
{
    return walk->result == SQLITE_ROW && text_compare(column_bytes(walk->statement, 1), key) < 0;
}

/* Moves to the first row at or above the key. True if that row has the key. */
static bool walk_to(struct walk *walk, struct text key)
{
    bool is_ahead = walk->floor.size && text_compare(key, buffer_text(&walk->floor)) >= 0;
    if (is_ahead && walk_is_below(walk, key)) walk->result = sqlite3_step(walk->statement);
    if (!is_ahead || walk_is_below(walk, key)) {
        sqlite3_reset(walk->statement);
        if (sqlite3_bind_blob(walk->statement, 2, key.data, (int)key.size, SQLITE_TRANSIENT) ==
            SQLITE_NOMEM)
            memory_exhausted();
        walk->result = sqlite3_step(walk->statement);
    }
    walk->floor.size = 0;
    buffer_append(&walk->floor, key);
    return walk->result == SQLITE_ROW && text_equal(column_bytes(walk->statement, 1), key);
}

static enum status get_many(struct database *database, const struct directory_entry *entry,
                            const struct key *keys, size_t count, struct arena *arena,
                            struct text *found, struct error *error)
{
    struct walk walk = {database_statement_for(database, entry, STATEMENT_GET_ONWARD), SQLITE_DONE,
                        .floor.arena = arena};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK && step_went_well(walk.result); i++) {
        struct text key = encode_key(database, &keys[i]);
        if (!walk_to(&walk, key)) continue;
        found[i] = text_copy(arena, column_bytes(walk.statement, 0));
        if (!found[i].data) status = get_one(database, entry, key, arena, &found[i], error);
    }
    enum status walked = database_finish(database, walk.statement, walk.result, error);
    return status == STATUS_OK ? walked : status;
}

enum status sqlite_get(struct backend *self, const struct collection *collection,
                       const struct key *keys, size_t count, struct arena *arena,
                       struct text *found, struct error *error)
{
    struct database *database = (struct database *)self;
    const struct directory_entry *entry = directory_entry(&database->directory, collection);
    for (size_t i = 0; i < count; i++) found[i] = (struct text){0};
    if (!entry->writes) return STATUS_OK;
    return count == 1 ? get_one(database, entry, encode_key(database, keys), arena, found, error)
                      : get_many(database, entry, keys, count, arena, found, error);
}

static void bind_range(struct database *database, sqlite3_stmt *statement,
                       const struct index_info *index, const struct key_range *range)
{
    database->scratch.size = 0;
    struct encoded_range encoded = key_encode_range(&database->scratch, index, range);
    bind_bytes(statement, 2, encoded.low);
    bind_bytes(statement, 3, encoded.high);
}

static int64_t greatest_min_op(const struct scan *scan)
{
    return scan->bounds_min_op ? scan->max_min_op : INT64_MAX;
}

enum status sqlite_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                        struct documents *found, struct error *error)
{
    struct database *database = (struct database *)self;
    enum collection_kind kind = scan->collection.kind;
    const struct directory_entry *entry = directory_entry(&database->directory, &scan->collection);
    *found = (struct documents){0};
    if (!entry->writes) return STATUS_OK;

    const struct index_info *index = NULL;
    size_t variant = kind == COLLECTION_BUCKET_DATA && scan->without_ops;
    bool is_natural = scan->index == INDEX_NATURAL;
    if (scan->index != INDEX_KEY && !is_natural) {
        size_t slot = collection_index_slot(kind, scan->index);
        if (!(entry->flags & 1U << slot)) return STATUS_OK;
        index = &collection_table[kind].indexes[slot];
        variant = slot + 1;
    }
    sqlite3_stmt *statement = database_statement_for(
        database, entry,
        is_natural ? STATEMENT_NATURAL : scan_statement(variant, scan->descending));
    if (kind == COLLECTION_BUCKET_DATA) sqlite3_bind_int64(statement, 4, greatest_min_op(scan));

    struct gatherer gatherer = gatherer_new(scan, arena);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < scan_range_count(scan) && !gatherer.full && status == STATUS_OK; i++) {
        if (!is_natural) bind_range(database, statement, index, scan_range(scan, i));
        int result = SQLITE_ROW;
        while (!gatherer.full && (result = sqlite3_step(statement)) == SQLITE_ROW)
            gatherer_offer(&gatherer, column_bytes(statement, 0));
        status = database_finish(database, statement, result, error);
    }
    *found = gatherer_result(&gatherer);
    return status;
}

static enum status add_range(struct database *database, const struct directory_entry *entry,
                             const struct key_range *range, int64_t max_min_op,
                             struct range_sum *sum, struct error *error)
{
    if (!entry->writes) return STATUS_OK;
    sqlite3_stmt *statement = database_statement_for(database, entry, STATEMENT_TOTALS);
    bind_range(database, statement, NULL, range);
    sqlite3_bind_int64(statement, 4, max_min_op);

    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        struct range_sum chunk = {
            .documents = 1,
            .checksum = sqlite3_column_int64(statement, CHUNK_CHECKSUM),
            .count = sqlite3_column_int64(statement, CHUNK_COUNT),
            .size = sqlite3_column_int64(statement, CHUNK_SIZE),
            .first_op = sqlite3_column_int64(statement, CHUNK_MIN_OP),
            .last_op = sqlite3_column_int64(statement, CHUNK_LAST_OP),
            .has_clear_op = sqlite3_column_int(statement, CHUNK_HAS_CLEAR_OP) != 0,
        };
        range_sum_add(sum, chunk);
    }
    return database_finish(database, statement, result, error);
}

enum status sqlite_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                       struct error *error)
{
    struct database *database = (struct database *)self;
    const struct directory_entry *entry = directory_entry(&database->directory, &scan->collection);
    struct scan ascending = *scan;
    ascending.descending = false;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < scan_range_count(scan) && status == STATUS_OK; i++) {
        sums[i] = (struct range_sum){0};
        status = add_range(database, entry, scan_range(&ascending, i), greatest_min_op(scan),
                           &sums[i], error);
    }
    return status;
}

enum status sqlite_check_precondition(struct database *database,
                                      const struct precondition *precondition, struct error *error)
{
    const struct directory_entry *entry =
        directory_entry(&database->directory, &precondition->collection);
    struct range_sum sum = {0};
    for (size_t i = 0; i < precondition->document_count; i++) {
        struct key key = key_of_document(COLLECTION_BUCKET_DATA, precondition->documents[i]);
        struct key_range only = {.low = key, .high = key};
        enum status status = add_range(database, entry, &only, INT64_MAX, &sum, error);
        if (status != STATUS_OK) return status;
    }
    return precondition_judge(precondition, &sum, error);
}

enum status sqlite_list(struct backend *self, struct arena *arena, struct collections *found,
                        struct error *error)
{
    (void)error;
    directory_list(&((struct database *)self)->directory, arena, found);
    return STATUS_OK;
}
