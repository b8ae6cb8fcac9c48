/* Looking at, and meddling with, a server through the driver alone. */
#ifndef TESTS_BACKENDS_MONGODB_BARE_DRIVER_H
#define TESTS_BACKENDS_MONGODB_BARE_DRIVER_H

#include "backends/mongodb/connection.h"
#include "tests/support/data.h"
#include "tests/support/fixture.h"
#include "tests/support/mongod.h"

static inline mongoc_client_t *bare_client(const char *uri)
{
    mongoc_init();
    mongoc_client_t *client = mongoc_client_new(uri);
    cr_assert_not_null(client);
    return client;
}

static inline struct text bare_command(mongoc_client_t *client, const char *database,
                                       struct text command, struct arena *arena)
{
    bson_t view, reply;
    bson_error_t cause;
    bool done = mongoc_client_command_simple(client, database, bson_view(&view, command), NULL,
                                             &reply, &cause);
    struct text copy = text_copy(arena, text_of_bson(&reply));
    bson_destroy(&reply);
    cr_assert(done, "%s: %s", document_to_json(arena, command), done ? "" : cause.message);
    return copy;
}

/* The array of documents in the first reply to a command that opens a cursor. */
static inline struct text bare_batch(mongoc_client_t *client, const char *database,
                                     struct text command, struct arena *arena)
{
    return doc_get(bare_command(client, database, command, arena), "cursor.firstBatch").bytes;
}

static inline struct text scratch_database_list(mongoc_client_t *client, struct arena *arena)
{
    struct text command = document_from_json(
        arena, "{'listDatabases': 1, 'nameOnly': true, 'filter': {'name': "
               "{'$regularExpression': {'pattern': '^bucketsim_', 'options': ''}}}}");
    return doc_get(bare_command(client, "admin", command, arena), "databases").bytes;
}

static inline size_t scratch_databases(mongoc_client_t *client, struct arena *arena)
{
    return doc_count(scratch_database_list(client, arena));
}

/* A test that damages a server starts one of its own. */
static inline void start_own_server(struct mongod *server, enum mongod_role role)
{
    const char *program = getenv("BUCKETSIM_MONGOD");
    if (!program || !*program) skip_for_lack_of("a mongod to start (see BUCKETSIM_MONGOD)");
    struct error error;
    enum status status = mongod_start(server, role, &error);
    cr_assert_eq(status, STATUS_OK, "%s", error.message);
}

#endif
