/* The recorded dumps, restored to the server that $BUCKETSIM_MONGODB_URI names. */
#include <unistd.h>

#include "backends/mongodb/connection.h"
#include "sim/data/dump/dump.h"
#include "tests/sim/tools/inspect/expected.h"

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

static struct sandbox box;
static struct restoration restored;
static mongoc_client_t *client;
static const char *uri, *name;

static void restore_dump(const char *version)
{
    uri = getenv("BUCKETSIM_MONGODB_URI");
    if (!uri) skip_for_lack_of("a server in $BUCKETSIM_MONGODB_URI");
    sandbox_open(&box);
    struct dump_request request = {.source = data_path(&box.arena, "dumps/%s/dump", version),
                                   .kinds = DUMP_ALL_KINDS};
    struct error error;
    cr_assert_eq(mongodb_connect(uri, false, &client, &error), STATUS_OK, "%s", error.message);
    name = text_format(&box.arena, "bucketsim_restored_%s_%d", version, getpid()).data;
    restored =
        (struct restoration){{restore}, &box.arena, mongoc_client_get_database(client, name)};
    cr_expect_eq(dump_read(&request, &restored.visitor, &error), STATUS_OK, "%s", error.message);
}

static void drop_restored(void)
{
    cr_expect(mongoc_database_drop(restored.database, NULL));
    mongoc_database_destroy(restored.database);
    mongoc_client_destroy(client);
    sandbox_close(&box);
}

static void run_command(const char *json)
{
    bson_t *command = bson_new_from_json((const uint8_t *)json, -1, NULL);
    bson_error_t cause = {0};
    cr_expect(mongoc_database_command_simple(restored.database, command, NULL, NULL, &cause), "%s",
              cause.message);
    bson_destroy(command);
}

static struct outcome inspect_restored(void)
{
    return program_run(&box, NULL, "inspect", "--json", uri, "--database", name);
}

static void expect_live_figures(const char *version)
{
    restore_dump(version);
    struct text before = content_hash(&restored);
    struct outcome outcome = inspect_restored();
    cr_expect(before.size && text_equal(before, content_hash(&restored)));
    expect_recorded(&box, outcome, version);
    drop_restored();
}

Test(live, chunked_storage_gives_the_recorded_figures_and_is_not_written)
{
    expect_live_figures("v3");
}
Test(live, so_does_storage_of_single_ops) { expect_live_figures("v1"); }

Test(live, a_view_and_a_backup_are_passed_over_and_do_not_hide_a_lost_collection)
{
    restore_dump("v3");
    run_command("{\"create\": \"bucket_data_1_a\", \"viewOn\": \"bucket_data_1_2\"}");
    run_command("{\"aggregate\": \"bucket_data_1_2\", \"cursor\": {},"
                " \"pipeline\": [{\"$out\": \"bucket_data_1_2_old\"}]}");
    expect_recorded(&box, inspect_restored(), "v3");
    run_command("{\"drop\": \"bucket_data_1_2\"}");
    struct outcome outcome = inspect_restored();
    cr_expect_eq(outcome.status, 1);
    expect_to_hold(outcome.out, "the bucket has no ops");
    drop_restored();
}

struct meddler {
    struct dump_visitor visitor;
    int documents, states;
};

/* bucket_state_1 is read after the ops. */
static enum status delete_states(struct dump_visitor *self, const struct dump_document *document,
                                 struct error *error)
{
    (void)error;
    struct meddler *meddler = (struct meddler *)self;
    if (meddler->documents++ == 0)
        run_command("{\"delete\": \"bucket_state_1\", \"deletes\": [{\"q\": {}, \"limit\": 0}]}");
    meddler->states += document->kind == DUMP_BUCKET_STATE;
    return STATUS_OK;
}

Test(live, a_write_during_the_reading_is_not_seen)
{
    restore_dump("v3");
    struct meddler meddler = {.visitor = {delete_states}};
    struct dump_request request = {.source = uri, .database = name, .kinds = DUMP_ALL_KINDS};
    struct error error;
    cr_expect_eq(dump_read(&request, &meddler.visitor, &error), STATUS_OK, "%s", error.message);
    cr_expect_eq(meddler.states, 6);
    drop_restored();
}
