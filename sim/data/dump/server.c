/* A live server. Nothing but hello, listDatabases, listCollections and find is sent to it. */
#include "backends/mongodb/connection.h"
#include "backends/mongodb/retry.h"
#include "sim/data/dump/reading.h"

enum { SNAPSHOT_WIRE_VERSION = 13 /* MongoDB 5.0 */, SNAPSHOT_TOO_OLD = 239 };

struct server {
    struct reading *reading;
    mongoc_client_t *client;
    mongoc_client_session_t *snapshot; /* Null if the server is read as it changes. */
    struct retry retry;
    int64_t bytes;
};

typedef VECTOR(struct origin) origin_list;

/* A `limit` of 0 is none. The order is that of the key, which every member of a replica set shares,
 * so a reading that an election cut off can go on by skipping what it has. */
static mongoc_cursor_t *find(struct server *server, const char *database, const char *name,
                             int64_t skip, int64_t limit)
{
    mongoc_collection_t *collection = mongoc_client_get_collection(server->client, database, name);
    bson_t everything = BSON_INITIALIZER, options = BSON_INITIALIZER;
    BCON_APPEND(&options, "sort", "{", "_id", BCON_INT32(1), "}");
    if (skip) BSON_APPEND_INT64(&options, "skip", skip);
    if (limit) BSON_APPEND_INT64(&options, "limit", limit);
    if (server->snapshot) REQUIRE(mongoc_client_session_append(server->snapshot, &options, NULL));
    mongoc_cursor_t *cursor =
        mongoc_collection_find_with_opts(collection, &everything, &options, NULL);
    bson_destroy(&options);
    mongoc_collection_destroy(collection);
    return cursor;
}

/* Returns whether the cursor had no error. */
static bool close_cursor(struct server *server, mongoc_cursor_t *cursor)
{
    bool failed = mongoc_cursor_error(cursor, &server->retry.cause);
    mongoc_cursor_destroy(cursor);
    return !failed;
}

static enum status fail(struct server *server, const char *doing)
{
    const bson_error_t *cause = &server->retry.cause;
    if (cause->domain != MONGOC_ERROR_SERVER || cause->code != SNAPSHOT_TOO_OLD)
        return mongodb_failure(doing, cause, server->reading->error);
    return error_set(server->reading->error, STATUS_ENVIRONMENT,
                     "MongoDB dropped the snapshot before all was read: raise its "
                     "minSnapshotHistoryWindowInSeconds, or stop the service and add "
                     "readConcernLevel=local to the URI");
}

/* How many documents to read, or 0 for all. The census needs only to know that the other
 * collections are not empty, and a sample of source records shows which indexes they refer to. */
static int64_t limit_of(const struct reading *reading, const struct origin *origin)
{
    enum { SAMPLE = 1000 };
    unsigned for_census = DUMP_OP_KINDS | DUMP_KIND_BIT(DUMP_BUCKET_STATE) |
                          DUMP_KIND_BIT(DUMP_SYNC_RULES) | DUMP_KIND_BIT(DUMP_SYNC_CONFIG) |
                          DUMP_KIND_BIT(DUMP_PARAMETER_ENTRY);
    if ((reading->request->kinds | for_census) & DUMP_KIND_BIT(origin->key.kind)) return 0;
    return origin->key.kind == DUMP_SOURCE_RECORD ? SAMPLE : 1;
}

static enum status read_collection(struct server *server, struct origin *origin)
{
    struct reading *reading = server->reading;
    enum status status = STATUS_OK;
    int64_t taken = 0;
    bool done;
    do {
        mongoc_cursor_t *cursor = find(server, origin->database.data, origin->collection.data,
                                       taken, limit_of(reading, origin));
        const bson_t *document = NULL;
        while (status == STATUS_OK && !origin->is_foreign &&
               mongoc_cursor_next(cursor, &document)) {
            size_t within = 0;
            server->retry.deadline = 0;
            server->bytes += document->len;
            taken++;
            status = reading_take(reading, origin, text_of_bson(document), false, &within);
            if (status == STATUS_OK) status = reading_advance(reading, server->bytes);
        }
        done = close_cursor(server, cursor) || status != STATUS_OK;
    } while (retry_again(&server->retry, done));

    if (status == STATUS_BAD_INPUT) error_locate(reading->error, origin->collection.data, 0, 0);
    if (origin->is_copy) census_pass_over(reading->census, origin->collection);
    return done ? status : fail(server, "reading a collection");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_names(char **names)
{
    size_t count = 0;
    while (names[count]) count++;
    qsort((void *)names, count, sizeof *names, compare_names);
}

/* The names of a database's collections, without its views. Free them with bson_strfreev(). */
static enum status list_collections(struct server *server, const char *name, char ***collections)
{
    mongoc_database_t *database = mongoc_client_get_database(server->client, name);
    bson_t *options = BCON_NEW("filter", "{", "type", BCON_UTF8("collection"), "}");
    do {
        *collections =
            mongoc_database_get_collection_names_with_opts(database, options, &server->retry.cause);
    } while (retry_again(&server->retry, *collections != NULL));
    bson_destroy(options);
    mongoc_database_destroy(database);
    if (!*collections) return fail(server, "listing collections");
    sort_names(*collections);
    return STATUS_OK;
}

/* A session's first read fixes its snapshot. listCollections is not part of the snapshot, so list
 * the collections again afterwards, to include every collection that the snapshot has. */
static enum status fix_snapshot(struct server *server, const char *database)
{
    char **names = NULL;
    enum status status = list_collections(server, database, &names);
    struct collection_key key;
    for (char **name = names; name && *name; name++) {
        if (!collection_is_named(text_of(*name), &key)) continue;
        bool done;
        do {
            mongoc_cursor_t *cursor = find(server, database, *name, 0, 1);
            const bson_t *document = NULL;
            mongoc_cursor_next(cursor, &document);
            done = close_cursor(server, cursor);
        } while (retry_again(&server->retry, done));
        if (!done) status = fail(server, "starting a snapshot");
        break;
    }
    bson_strfreev(names);
    return status;
}

static enum status read_database(struct server *server, const char *database)
{
    struct reading *reading = server->reading;
    char **names = NULL;
    enum status status = server->snapshot ? fix_snapshot(server, database) : STATUS_OK;
    if (status == STATUS_OK) status = list_collections(server, database, &names);

    origin_list origins = {.arena = &reading->arena};
    for (char **name = names; name && *name; name++)
        vector_push(&origins,
                    origin_in_database(reading, TEXT(""), text_of(database), text_of(*name)));
    vector_each (origin, &origins)
        if (status == STATUS_OK && !origin->is_foreign) status = read_collection(server, origin);
    bson_strfreev(names);
    return status;
}

static bool is_system_database(const char *name)
{
    return !strcmp(name, "admin") || !strcmp(name, "config") || !strcmp(name, "local");
}

static enum status read_databases(struct server *server)
{
    char **names;
    do {
        names =
            mongoc_client_get_database_names_with_opts(server->client, NULL, &server->retry.cause);
    } while (retry_again(&server->retry, names != NULL));
    if (!names) return fail(server, "listing databases");

    sort_names(names);
    enum status status = STATUS_OK;
    for (char **name = names; *name && status == STATUS_OK; name++)
        if (!is_system_database(*name)) status = read_database(server, *name);
    bson_strfreev(names);
    return status;
}

/* Only a replica set or a sharded cluster has snapshots. A read concern in the URI is obeyed. */
static enum status open_snapshot(struct server *server)
{
    mongoc_client_t *client = server->client;
    const char *level = mongoc_read_concern_get_level(mongoc_client_get_read_concern(client));
    if (level && strcmp(level, MONGOC_READ_CONCERN_LEVEL_SNAPSHOT) != 0) return STATUS_OK;

    bson_t *hello = BCON_NEW("hello", BCON_INT32(1));
    bson_error_t *cause = &server->retry.cause;
    bool answered, has_snapshots;
    do {
        bson_t reply;
        answered = mongoc_client_command_simple(
            client, "admin", hello, mongoc_client_get_read_prefs(client), &reply, cause);
        struct text answer = text_of_bson(&reply);
        has_snapshots = answered &&
                        doc_integer(answer, "maxWireVersion") >= SNAPSHOT_WIRE_VERSION &&
                        (item_has_value(doc_get(answer, "setName")) ||
                         text_is(doc_get(answer, "msg").bytes, "isdbgrid"));
        bson_destroy(&reply);
    } while (retry_again(&server->retry, answered));
    bson_destroy(hello);
    if (has_snapshots) {
        mongoc_session_opt_t *options = mongoc_session_opts_new();
        mongoc_session_opts_set_snapshot(options, true);
        do {
            server->snapshot = mongoc_client_start_session(client, options, cause);
        } while (retry_again(&server->retry, server->snapshot != NULL));
        mongoc_session_opts_destroy(options);
    }
    if (answered && (server->snapshot || !has_snapshots)) return STATUS_OK;
    return fail(server, "starting a snapshot");
}

enum status read_server(struct reading *reading)
{
    struct server server = {.reading = reading};
    enum status status =
        mongodb_connect(reading->request->source, false, &server.client, reading->error);
    if (status != STATUS_OK) return status;

    server.retry = retry_new(server.client);

    /* A URI that ends in /admin names only where its user is kept. */
    const char *database = reading->request->database;
    if (!database) database = mongoc_uri_get_database(mongoc_client_get_uri(server.client));
    bool is_named = database && *database && !is_system_database(database);
    status = open_snapshot(&server);
    reading->maker = MADE_BY_SERVER;
    reading->census->lacks_snapshot = !server.snapshot;
    if (status == STATUS_OK)
        status = is_named ? read_database(&server, database) : read_databases(&server);
    if (server.snapshot) mongoc_client_session_destroy(server.snapshot);
    mongoc_client_destroy(server.client);
    return status;
}
