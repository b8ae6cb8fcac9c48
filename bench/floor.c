#include "bench/floor.h"

#include <sqlite3.h>

#include "core/base/hash.h"
#include "core/bucket/chunk.h"
#include "core/store/key.h"

struct stored {
    bool is_record;
    bool ends_transaction;
    struct text key, document;
};

/* What is hashed for one op: its checksum's text, and the name of its subkey. */
struct hashed {
    struct text text, name;
};

struct floor {
    struct listener listener;
    struct arena arena;
    VECTOR(struct stored) stored;
    VECTOR(struct hashed) hashed;
    struct buffer scratch;
    op_list ops;
};

static struct text keep_scratch(struct floor *floor)
{
    struct text kept = text_copy(&floor->arena, buffer_text(&floor->scratch));
    floor->scratch.size = 0;
    return kept;
}

static void keep_hashed(struct floor *floor, struct text document)
{
    struct chunk chunk = chunk_view(document);
    struct error error;
    floor->ops.count = 0;
    REQUIRE(chunk_ops(&chunk, &floor->ops, &error) == STATUS_OK);
    vector_each (op, &floor->ops) {
        struct hashed hashed;
        buffer_format(&floor->scratch, "put.%.*s.%.*s.%.*s", TEXT_ARGS(op->table),
                      TEXT_ARGS(op->row_id), TEXT_ARGS(op->data));
        hashed.text = keep_scratch(floor);
        memset(buffer_extend(&floor->scratch, UUID_BYTES), 0, UUID_BYTES);
        size_t start = doc_begin(&floor->scratch);
        doc_put(&floor->scratch, "table", item_oid(op->source_table));
        doc_put(&floor->scratch, "id", op->source_key);
        doc_end(&floor->scratch, start);
        hashed.name = keep_scratch(floor);
        vector_push(&floor->hashed, hashed);
    }
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct floor *floor = (struct floor *)self;
    if (event->kind != EVENT_APPLY) return true;
    vector_each (write, &event->transaction->writes) {
        enum collection_kind kind = write->collection.kind;
        bool is_record = kind == COLLECTION_SOURCE_RECORDS;
        if (write->kind == WRITE_DELETE || (!is_record && kind != COLLECTION_BUCKET_DATA)) continue;
        struct key key = key_of_document(kind, write->document);
        key_encode(&floor->scratch, &key);
        struct stored stored = {.is_record = is_record, .key = keep_scratch(floor)};
        stored.document = text_copy(&floor->arena, write->document);
        vector_push(&floor->stored, stored);
        if (!is_record && event->actor->activity != ACTIVITY_COMPACT)
            keep_hashed(floor, write->document);
    }
    if (floor->stored.count) vector_last(&floor->stored)->ends_transaction = true;
    return true;
}

struct floor *floor_new(void)
{
    struct floor *floor = heap_new(struct floor);
    floor->listener.see = see;
    return floor;
}

struct listener *floor_listener(struct floor *floor) { return &floor->listener; }

static void hash_all(const struct floor *floor)
{
    struct hasher *hasher = hasher_new();
    uint8_t digest[SHA256_BYTES];
    vector_each (hashed, &floor->hashed) {
        hash_sha256(hasher, &hashed->text, 1, digest);
        hash_sha1(hasher, &hashed->name, 1, digest);
    }
    hasher_free(hasher);
}

static void execute(sqlite3 *database, const char *sql)
{
    REQUIRE(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
}

static void insert_all(const struct floor *floor)
{
    static const char *const sql[] = {"INSERT OR REPLACE INTO chunks VALUES (?1, ?2)",
                                      "INSERT OR REPLACE INTO records VALUES (?1, ?2)"};
    sqlite3 *database;
    sqlite3_stmt *inserts[COUNT_OF(sql)];
    REQUIRE(sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                            NULL) == SQLITE_OK);
    execute(database, "PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = OFF;"
                      "CREATE TABLE chunks (key BLOB PRIMARY KEY, document BLOB);"
                      "CREATE TABLE records (key BLOB PRIMARY KEY, document BLOB) WITHOUT ROWID;"
                      "BEGIN");
    for (size_t i = 0; i < COUNT_OF(sql); i++)
        REQUIRE(sqlite3_prepare_v2(database, sql[i], -1, &inserts[i], NULL) == SQLITE_OK);

    vector_each (stored, &floor->stored) {
        sqlite3_stmt *insert = inserts[stored->is_record];
        sqlite3_bind_blob64(insert, 1, stored->key.data, stored->key.size, SQLITE_STATIC);
        sqlite3_bind_blob64(insert, 2, stored->document.data, stored->document.size, SQLITE_STATIC);
        REQUIRE(sqlite3_step(insert) == SQLITE_DONE);
        sqlite3_reset(insert);
        if (stored->ends_transaction) execute(database, "COMMIT; BEGIN");
    }
    for (size_t i = 0; i < COUNT_OF(sql); i++) sqlite3_finalize(inserts[i]);
    sqlite3_close(database);
}

void floor_replay(struct floor *floor)
{
    hash_all(floor);
    insert_all(floor);
}

void floor_free(struct floor *floor)
{
    arena_free(&floor->arena);
    vector_free(&floor->stored);
    vector_free(&floor->hashed);
    vector_free(&floor->ops);
    buffer_free(&floor->scratch);
    free(floor);
}
