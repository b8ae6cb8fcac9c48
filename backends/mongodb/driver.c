#include "backends/driver.h"

#include <stdio.h>
#include <unistd.h>

#include "backends/mongodb/query.h"
#include "backends/mongodb/scratch.h"
#include "core/base/hash.h"

enum { NAMESPACE_NOT_FOUND = 26, NAMESPACE_EXISTS = 48 };

struct mongodb_driver {
    struct driver driver;
    mongoc_client_t *client;
    mongoc_client_session_t *session;
    struct retry retry;
    char tag[MONGODB_TAG_BYTES]; /* Sets this process's databases apart from all others. */
    uint64_t server;             /* The hash of the URI. */
};

/* Runs a command that is safe to repeat. A try whose reply was lost may have taken effect, and the
 * next try then fails with `done_code`. */
static bool write_command(const struct scratch *scratch, const bson_t *command, uint32_t done_code)
{
    bson_error_t *cause = &scratch->retry->cause;
    bool done;
    do {
        done = mongoc_database_write_command_with_opts(scratch->database, command, NULL, NULL,
                                                       cause) ||
               (cause->domain == MONGOC_ERROR_SERVER && cause->code == done_code);
    } while (retry_again(scratch->retry, done));
    return done;
}

/* `createIndexes` also creates the collection, but needs an index. Without one, use `create`. */
static struct text creation_command(struct arena *arena, const struct directory_entry *entry)
{
    const struct collection_info *info = &collection_table[entry->collection.kind];
    struct buffer out = {.arena = arena};
    size_t command = doc_begin(&out);
    doc_put(&out, info->index_count ? "createIndexes" : "create",
            item_string(text_of(entry->name)));
    if (info->index_count) {
        size_t indexes = doc_begin_field(&out, "indexes", ITEM_ARRAY);
        for (size_t i = 0; i < info->index_count; i++) {
            size_t index = doc_begin_element(&out, i, ITEM_DOCUMENT);
            put_index_definition(&out, &info->indexes[i]);
            doc_end(&out, index);
        }
        doc_end(&out, indexes);
    }
    return doc_end(&out, command);
}

static enum status create(struct backend *self, const struct collection *collection,
                          struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    struct directory_entry *entry = directory_entry(&scratch->directory, collection);
    if (!entry->data) {
        bson_t command;
        enum status status = mongodb_heed_interrupt(error);
        if (status != STATUS_OK) return status;
        arena_reset(&scratch->arena);
        if (!scratch->may_exist) scratch_list_add(&scratch->listing);
        scratch->may_exist = true;
        bson_view(&command, creation_command(&scratch->arena, entry));
        if (!write_command(scratch, &command, NAMESPACE_EXISTS))
            return mongodb_failure("creating a collection in a scratch database",
                                   &scratch->retry->cause, error);
        entry->data = mongoc_database_get_collection(scratch->database, entry->name);
    }
    directory_set_exists(&scratch->directory, entry, true);
    return STATUS_OK;
}

static bool drop_entry(struct scratch *scratch, struct directory_entry *entry)
{
    enum { MOST_TO_DELETE = 2000 };
    bool done = true;
    if (entry->data && (scratch->really_drops || entry->writes > MOST_TO_DELETE)) {
        bson_t *command = BCON_NEW("drop", entry->name);
        done = write_command(scratch, command, NAMESPACE_NOT_FOUND);
        bson_destroy(command);
        if (!done) return false;
        mongoc_collection_destroy(entry->data);
        entry->data = NULL;
    } else if (entry->writes) {
        bson_t all = BSON_INITIALIZER;
        do {
            done = mongoc_collection_delete_many(entry->data, &all, NULL, NULL,
                                                 &scratch->retry->cause);
        } while (retry_again(scratch->retry, done));
        if (!done) return false;
    }
    directory_set_exists(&scratch->directory, entry, false);
    entry->writes = 0;
    return true;
}

static enum status drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    return drop_entry(scratch, directory_entry(&scratch->directory, collection))
               ? STATUS_OK
               : mongodb_failure("dropping a collection", &scratch->retry->cause, error);
}

static enum status list(struct backend *self, struct arena *arena, struct collections *found,
                        struct error *error)
{
    (void)error;
    directory_list(&((struct scratch *)self)->directory, arena, found);
    return STATUS_OK;
}

static enum status make(struct driver *self, size_t number, struct backend **backend,
                        struct buffer *place, struct error *error)
{
    static const struct backend_methods methods = {
        mongodb_get, mongodb_scan, mongodb_sum, mongodb_apply, create, drop, list,
    };
    (void)error; /* The server makes a database with its first collection. */
    struct mongodb_driver *driver = (struct mongodb_driver *)self;
    buffer_format(place, "bucketsim_%s_%zu", driver->tag, number);
    struct scratch *scratch = heap_new(struct scratch);
    scratch->backend.methods = &methods;
    scratch->session = driver->session;
    scratch->retry = &driver->retry;
    scratch->database = mongoc_client_get_database(driver->client, buffer_text(place).data);
    scratch->really_drops = self->keeps;

    struct listed_database *listing = &scratch->listing;
    *listing = (struct listed_database){.owner = getpid(), .server = driver->server};
    snprintf(listing->name, sizeof listing->name, "%s", buffer_text(place).data);
    struct text session =
        doc_get(text_of_bson(mongoc_client_session_get_lsid(driver->session)), "id").bytes;
    REQUIRE(session.size == sizeof listing->session);
    memcpy(listing->session, session.data, session.size);
    *backend = &scratch->backend;
    return STATUS_OK;
}

static bool empty(struct backend *backend)
{
    struct scratch *scratch = (struct scratch *)backend;
    map_each (slot, &scratch->directory.entries) {
        if (scratch_list_is_interrupted() || !drop_entry(scratch, slot->value)) return false;
    }
    return true;
}

static enum status drop_database(const struct scratch *scratch, struct error *error)
{
    bson_t *command = BCON_NEW("dropDatabase", BCON_INT32(1));
    bool done = write_command(scratch, command, NAMESPACE_NOT_FOUND);
    bson_destroy(command);
    if (done) return STATUS_OK;
    const char *name = mongoc_database_get_name(scratch->database);
    return error_set(error, STATUS_ENVIRONMENT,
                     "MongoDB failed while dropping the scratch databases %.*s*: %s",
                     (int)(strrchr(name, '_') + 1 - name), name, scratch->retry->cause.message);
}

static enum status dispose(struct backend *backend, bool keep_data, struct error *error)
{
    struct scratch *scratch = (struct scratch *)backend;
    /* Work that was abandoned may have left a transaction open, which would block the drop. */
    if (mongoc_client_session_in_transaction(scratch->session))
        mongoc_client_session_abort_transaction(scratch->session, NULL);
    map_each (slot, &scratch->directory.entries) {
        const struct directory_entry *entry = slot->value;
        if (entry) mongoc_collection_destroy(entry->data);
    }
    enum status status =
        keep_data || !scratch->may_exist ? STATUS_OK : drop_database(scratch, error);
    if (scratch->may_exist && status == STATUS_OK)
        scratch_list_remove(mongoc_database_get_name(scratch->database));
    mongoc_database_destroy(scratch->database);
    directory_free(&scratch->directory);
    arena_free(&scratch->arena);
    free(scratch);
    return status;
}

static void close_driver(struct driver *self)
{
    struct mongodb_driver *driver = (struct mongodb_driver *)self;
    mongoc_client_session_destroy(driver->session);
    mongoc_client_destroy(driver->client);
    free(driver);
}

/* Overrides the URI, because a run must read its own writes and keep them through a failover. */
static void require_consistency(mongoc_client_t *client)
{
    mongoc_read_prefs_t *primary = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_client_set_read_prefs(client, primary);
    mongoc_read_prefs_destroy(primary);
    mongoc_read_concern_t *usual = mongoc_read_concern_new();
    mongoc_client_set_read_concern(client, usual);
    mongoc_read_concern_destroy(usual);
    mongoc_write_concern_t *majority = mongoc_write_concern_new();
    mongoc_write_concern_set_w(majority, MONGOC_WRITE_CONCERN_W_MAJORITY);
    mongoc_client_set_write_concern(client, majority);
    mongoc_write_concern_destroy(majority);
}

enum status mongodb_driver_open(const char *uri, bool keep, struct driver **driver,
                                struct error *error)
{
    static const struct driver_methods methods = {make, empty, dispose, close_driver};
    mongoc_client_t *client;
    enum status status = mongodb_connect(uri, true, &client, error);
    if (status != STATUS_OK) return status;
    require_consistency(client);

    struct retry retry = retry_new(client);
    mongoc_client_session_t *session;
    do {
        session = mongoc_client_start_session(client, NULL, &retry.cause);
    } while (retry_again(&retry, session != NULL));
    if (!session) {
        mongoc_client_destroy(client);
        return mongodb_failure("starting a session", &retry.cause, error);
    }
    struct mongodb_driver *self = heap_new(struct mongodb_driver);
    *self = (struct mongodb_driver){{&methods, keep},        client, session, retry, "",
                                    hash_bytes(text_of(uri))};

    mongodb_unique_tag(self->tag);
    *driver = &self->driver;
    return STATUS_OK;
}

/* The dead process may have left a transaction open, which would block the drop for a minute. */
static void kill_session(mongoc_client_t *client, const struct listed_database *orphan)
{
    bson_t *command =
        BCON_NEW("killSessions", "[", "{", "id",
                 BCON_BIN(BSON_SUBTYPE_UUID, orphan->session, sizeof orphan->session), "}", "]");
    mongoc_client_command_simple(client, "admin", command, NULL, NULL, NULL);
    bson_destroy(command);
}

void mongodb_drop_orphans(const char *uri, pid_t owner)
{
    uint64_t server = hash_bytes(text_of(uri));
    struct listed_database orphan;
    struct error error;
    mongoc_client_t *client;
    if (!scratch_list_find(owner, server, &orphan) ||
        mongodb_connect(uri, true, &client, &error) != STATUS_OK)
        return;
    require_consistency(client);
    struct retry retry = retry_new(client);
    enum status status;
    do {
        kill_session(client, &orphan);
        struct scratch scratch = {.retry = &retry,
                                  .database = mongoc_client_get_database(client, orphan.name)};
        status = drop_database(&scratch, &error);
        mongoc_database_destroy(scratch.database);
        if (status == STATUS_OK) scratch_list_remove(orphan.name);
    } while (status == STATUS_OK && scratch_list_find(owner, server, &orphan));
    mongoc_client_destroy(client);
}
