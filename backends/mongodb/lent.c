#include "backends/mongodb/lent.h"

#include <stdio.h>

#include "backends/mongodb/connection.h"
#include "backends/mongodb/scratch_list.h"

struct lent_databases {
    mongoc_client_t *client;
    char names[LENT_DATABASES][48];
    bool are_handed_over;
};

enum status lent_databases_open(const char *uri, struct lent_databases **lent, struct error *error)
{
    mongoc_client_t *client;
    enum status status = mongodb_connect(uri, true, &client, error);
    if (status != STATUS_OK) return status;
    *lent = heap_new(struct lent_databases);
    (*lent)->client = client;

    char tag[MONGODB_TAG_BYTES];
    mongodb_unique_tag(tag);
    for (size_t i = 0; i < LENT_DATABASES; i++)
        snprintf((*lent)->names[i], sizeof(*lent)->names[i], "bucketsim_%s_%s", tag,
                 i == LENT_STORAGE ? "storage" : "source");
    return STATUS_OK;
}

const char *lent_database_name(const struct lent_databases *lent, size_t which)
{
    return lent->names[which];
}

void lent_databases_hand_over(struct lent_databases *lent)
{
    for (size_t i = 0; i < LENT_DATABASES && !lent->are_handed_over; i++) {
        /* It has no owner, so after a crash it is named and not dropped: the service that it was
         * lent to may still be writing. */
        struct listed_database listing = {0};
        snprintf(listing.name, sizeof listing.name, "%s", lent->names[i]);
        scratch_list_add(&listing);
    }
    lent->are_handed_over = true;
}

void lent_databases_keep(struct lent_databases *lent)
{
    for (size_t i = 0; i < LENT_DATABASES && lent->are_handed_over; i++)
        scratch_list_remove(lent->names[i]);
    lent->are_handed_over = false;
}

/* A transaction outlives its connection by a minute, and would block the drop for that long. If the
 * server will not list or end sessions, the drop simply waits. */
static void end_sessions(const struct lent_databases *lent)
{
    mongoc_database_t *admin = mongoc_client_get_database(lent->client, "admin");
    bson_t *pipeline =
        BCON_NEW("pipeline", "[", "{", "$currentOp", "{", "idleSessions", BCON_BOOL(true), "}", "}",
                 "{", "$match", "{", "appName", lent->names[LENT_STORAGE], "}", "}", "]");
    mongoc_cursor_t *operations = mongoc_database_aggregate(admin, pipeline, NULL, NULL);
    for (const bson_t *operation; mongoc_cursor_next(operations, &operation);) {
        struct text id = item_bytes(doc_get(text_of_bson(operation), "lsid.id"), ITEM_BINARY);
        if (!id.data) continue;
        bson_t *command = BCON_NEW(
            "killSessions", "[", "{", "id",
            BCON_BIN(BSON_SUBTYPE_UUID, (const uint8_t *)id.data, (uint32_t)id.size), "}", "]");
        mongoc_database_command_simple(admin, command, NULL, NULL, NULL);
        bson_destroy(command);
    }
    mongoc_cursor_destroy(operations);
    bson_destroy(pipeline);
    mongoc_database_destroy(admin);
}

enum status lent_databases_drop(struct lent_databases *lent, struct error *error)
{
    if (!lent->are_handed_over) return STATUS_OK;
    end_sessions(lent);
    for (size_t i = 0; i < LENT_DATABASES; i++) {
        bson_error_t cause;
        mongoc_database_t *database = mongoc_client_get_database(lent->client, lent->names[i]);
        bool is_gone = mongoc_database_drop(database, &cause);
        mongoc_database_destroy(database);
        if (!is_gone) return mongodb_failure("dropping a scratch database", &cause, error);
        scratch_list_remove(lent->names[i]);
    }
    lent->are_handed_over = false;
    return STATUS_OK;
}

void lent_databases_close(struct lent_databases *lent)
{
    if (!lent) return;
    mongoc_client_destroy(lent->client);
    free(lent);
}
