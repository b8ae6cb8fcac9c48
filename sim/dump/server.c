/* A live server. Nothing but listDatabases, listCollections and find is sent to it. */
#include "backends/mongodb/connection.h"
#include "sim/dump/reading.h"

struct server {
    struct reading *reading;
    mongoc_client_t *client;
    int64_t bytes;
};

static enum status read_collection(struct server *server, struct origin *origin)
{
    struct reading *reading = server->reading;
    mongoc_collection_t *collection = mongoc_client_get_collection(
        server->client, origin->database.data, origin->collection.data);
    bson_t everything = BSON_INITIALIZER;
    mongoc_cursor_t *cursor = mongoc_collection_find_with_opts(collection, &everything, NULL, NULL);

    enum status status = STATUS_OK;
    const bson_t *document = NULL;
    while (status == STATUS_OK && mongoc_cursor_next(cursor, &document)) {
        size_t within = 0;
        struct text bson = {(const char *)bson_get_data(document), document->len};
        server->bytes += document->len;
        status = reading_take(reading, origin, bson, false, &within);
        if (status == STATUS_OK) status = reading_advance(reading, server->bytes);
    }
    if (status == STATUS_BAD_INPUT) error_locate(reading->error, origin->collection.data, 0, 0);

    bson_error_t cause;
    if (status == STATUS_OK && mongoc_cursor_error(cursor, &cause))
        status = mongodb_failure("reading a collection", &cause, reading->error);
    mongoc_cursor_destroy(cursor);
    mongoc_collection_destroy(collection);
    return status;
}

static bool is_worth_reading(const struct reading *reading, const struct origin *origin)
{
    /* The streams say which storage version this is. */
    unsigned kinds = reading->request->kinds | DUMP_KIND_BIT(DUMP_SYNC_RULES);
    unsigned holds = origin->kind == DUMP_CHUNK ? DUMP_OP_KINDS : DUMP_KIND_BIT(origin->kind);
    return origin->is_named && (kinds & holds);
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

static enum status read_database(struct server *server, const char *name)
{
    mongoc_database_t *database = mongoc_client_get_database(server->client, name);
    bson_error_t cause;
    char **collections = mongoc_database_get_collection_names_with_opts(database, NULL, &cause);
    mongoc_database_destroy(database);
    if (!collections) return mongodb_failure("listing collections", &cause, server->reading->error);

    sort_names(collections);
    enum status status = STATUS_OK;
    for (char **collection = collections; *collection && status == STATUS_OK; collection++) {
        struct origin origin =
            origin_of(server->reading, TEXT(""), text_of(name), text_of(*collection));
        if (is_worth_reading(server->reading, &origin)) status = read_collection(server, &origin);
    }
    bson_strfreev(collections);
    return status;
}

static bool is_system_database(const char *name)
{
    return !strcmp(name, "admin") || !strcmp(name, "config") || !strcmp(name, "local");
}

static enum status read_databases(struct server *server)
{
    bson_error_t cause;
    char **names = mongoc_client_get_database_names_with_opts(server->client, NULL, &cause);
    if (!names) return mongodb_failure("listing databases", &cause, server->reading->error);

    sort_names(names);
    enum status status = STATUS_OK;
    for (char **name = names; *name && status == STATUS_OK; name++)
        if (!is_system_database(*name)) status = read_database(server, *name);
    bson_strfreev(names);
    return status;
}

enum status read_server(struct reading *reading)
{
    struct server server = {.reading = reading};
    enum status status =
        mongodb_connect(reading->request->source, false, &server.client, reading->error);
    if (status != STATUS_OK) return status;

    /* A URI that ends in /admin names only where its user is kept. */
    const char *database = reading->request->database;
    if (!database) database = mongoc_uri_get_database(mongoc_client_get_uri(server.client));
    bool is_named = database && *database && !is_system_database(database);
    status = is_named ? read_database(&server, database) : read_databases(&server);
    mongoc_client_destroy(server.client);
    return status;
}
