#include "backends/driver.h"

#include "backends/mongodb/query.h"
#include "backends/mongodb/scratch.h"

struct mongodb_driver {
    struct driver driver;
    mongoc_client_t *client;
    mongoc_client_session_t *session;
    char tag[25]; /* Sets this process's databases apart from all others. */
};

/* Either command makes the collection; one with no index of its own cannot use the second. */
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
        bson_error_t cause;
        arena_reset(&scratch->arena);
        scratch->may_exist = true;
        bson_view(&command, creation_command(&scratch->arena, entry));
        if (!mongoc_database_write_command_with_opts(scratch->database, &command, NULL, NULL,
                                                     &cause))
            return mongodb_failure("creating a collection in a scratch database", &cause, error);
        entry->data = mongoc_database_get_collection(scratch->database, entry->name);
    }
    entry->exists = true;
    return STATUS_OK;
}

static bool drop_entry(const struct scratch *scratch, struct directory_entry *entry,
                       bson_error_t *cause)
{
    enum { MOST_TO_DELETE = 2000 };
    bson_t all = BSON_INITIALIZER;
    if (entry->data && (scratch->really_drops || entry->writes > MOST_TO_DELETE)) {
        if (!mongoc_collection_drop(entry->data, cause)) return false;
        mongoc_collection_destroy(entry->data);
        entry->data = NULL;
    } else if (entry->writes) {
        if (!mongoc_collection_delete_many(entry->data, &all, NULL, NULL, cause)) return false;
    }
    entry->exists = false;
    entry->writes = 0;
    return true;
}

static enum status drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    bson_error_t cause;
    return drop_entry(scratch, directory_entry(&scratch->directory, collection), &cause)
               ? STATUS_OK
               : mongodb_failure("dropping a collection", &cause, error);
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
    const struct mongodb_driver *driver = (struct mongodb_driver *)self;
    buffer_format(place, "bucketsim_%s_%zu", driver->tag, number);
    struct scratch *scratch = heap_new(struct scratch);
    scratch->backend.methods = &methods;
    scratch->session = driver->session;
    scratch->database = mongoc_client_get_database(driver->client, buffer_text(place).data);
    scratch->really_drops = self->keeps;
    *backend = &scratch->backend;
    return STATUS_OK;
}

static bool empty(struct backend *backend)
{
    struct scratch *scratch = (struct scratch *)backend;
    bson_error_t ignored;
    map_each (slot, &scratch->directory.entries) {
        if (!drop_entry(scratch, slot->value, &ignored)) return false;
    }
    return true;
}

/* A second try makes a new connection, if the first found the old one broken. */
static enum status drop_database(mongoc_database_t *database, struct error *error)
{
    bson_error_t cause;
    for (int tries = 0; tries < 2; tries++)
        if (mongoc_database_drop(database, &cause)) return STATUS_OK;
    const char *name = mongoc_database_get_name(database);
    return error_set(error, STATUS_ENVIRONMENT,
                     "could not drop the scratch databases %.*s*; drop them when MongoDB is back "
                     "(%s)",
                     (int)(strrchr(name, '_') + 1 - name), name, cause.message);
}

static enum status dispose(struct backend *backend, bool keep_data, struct error *error)
{
    struct scratch *scratch = (struct scratch *)backend;
    map_each (slot, &scratch->directory.entries) {
        mongoc_collection_destroy(((struct directory_entry *)slot->value)->data);
    }
    enum status status =
        keep_data || !scratch->may_exist ? STATUS_OK : drop_database(scratch->database, error);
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

/* Whatever the URI says, a run must read what it has written, and keep it through a failover. */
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

    bson_error_t cause;
    mongoc_client_session_t *session = mongoc_client_start_session(client, NULL, &cause);
    if (!session) {
        mongoc_client_destroy(client);
        return mongodb_failure("starting a session", &cause, error);
    }
    struct mongodb_driver *self = heap_new(struct mongodb_driver);
    *self = (struct mongodb_driver){{&methods, keep}, client, session, ""};

    /* With a context of its own, as the default one may have come through a fork. */
    bson_context_t *context = bson_context_new(BSON_CONTEXT_NONE);
    bson_oid_t unique;
    bson_oid_init(&unique, context);
    bson_oid_to_string(&unique, self->tag);
    bson_context_destroy(context);
    *driver = &self->driver;
    return STATUS_OK;
}
