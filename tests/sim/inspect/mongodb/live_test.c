/* The recorded dumps, restored to the server that $BUCKETSIM_MONGODB_URI names. */
#include <unistd.h>

#include "backends/mongodb/connection.h"
#include "sim/dump/dump.h"
#include "tests/sim/inspect/expected.h"

struct restoration {
    struct dump_visitor visitor;
    struct arena *arena;
    mongoc_database_t *database;
};

static enum status restore(struct dump_visitor *self, const struct dump_document *document,
                           struct error *error)
{
    struct restoration *restoration = (struct restoration *)self;
    mongoc_collection_t *collection = mongoc_database_get_collection(
        restoration->database, text_copy(restoration->arena, document->collection).data);
    bson_t bson;
    bson_error_t cause = {0};
    bool inserted =
        bson_init_static(&bson, (const uint8_t *)document->bson.data, document->bson.size) &&
        mongoc_collection_insert_one(collection, &bson, NULL, NULL, &cause);
    mongoc_collection_destroy(collection);
    return inserted ? STATUS_OK : mongodb_failure("restoring", &cause, error);
}

static struct text content_hash(struct restoration *restoration)
{
    bson_t *command = BCON_NEW("dbHash", BCON_INT32(1)), reply;
    cr_expect(mongoc_database_command_simple(restoration->database, command, NULL, &reply, NULL));
    struct text answer = {(const char *)bson_get_data(&reply), reply.len};
    struct text hash = text_copy(restoration->arena, doc_get(answer, "md5").bytes);
    bson_destroy(&reply);
    bson_destroy(command);
    return hash;
}

static void expect_live_figures(const char *version)
{
    const char *uri = getenv("BUCKETSIM_MONGODB_URI");
    if (!uri) skip_for_lack_of("a server in $BUCKETSIM_MONGODB_URI");
    struct sandbox box;
    sandbox_open(&box);
    struct dump_request request = {.source = data_path(&box.arena, "dumps/%s/dump", version),
                                   .kinds = DUMP_ALL_KINDS};

    struct error error;
    mongoc_client_t *client = NULL;
    cr_assert_eq(mongodb_connect(uri, false, &client, &error), STATUS_OK, "%s", error.message);
    const char *name = text_format(&box.arena, "bucketsim_restored_%s_%d", version, getpid()).data;
    struct restoration restoration = {
        {restore}, &box.arena, mongoc_client_get_database(client, name)};
    cr_expect_eq(dump_read(&request, &restoration.visitor, &error), STATUS_OK, "%s", error.message);

    struct text before = content_hash(&restoration);
    struct outcome outcome = program_run(&box, NULL, "inspect", "--json", uri, "--database", name);
    cr_expect(before.size && text_equal(before, content_hash(&restoration)));
    cr_expect(mongoc_database_drop(restoration.database, NULL));
    mongoc_database_destroy(restoration.database);
    mongoc_client_destroy(client);

    expect_recorded(&box, outcome, version);
    sandbox_close(&box);
}

Test(live, chunked_storage_gives_the_recorded_figures_and_is_not_written)
{
    expect_live_figures("v3");
}
Test(live, so_does_storage_of_single_ops) { expect_live_figures("v1"); }
