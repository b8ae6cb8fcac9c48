#include "backends/mongodb/connection.h"

#include "backends/mongodb/retry.h"
#include "backends/mongodb/scratch_list.h"
#include "backends/storage.h"

/* The driver may check a server twice, and both checks must fit in five seconds. */
enum { CONNECT_TIMEOUT_MS = 2000, REPLY_TIMEOUT_MS = 60000 };

bool mongodb_is_uri(const char *spec)
{
    return text_starts_with(text_of(spec), TEXT("mongodb://")) ||
           text_starts_with(text_of(spec), TEXT("mongodb+srv://"));
}

enum status mongodb_failure(const char *doing, const bson_error_t *cause, struct error *error)
{
    return error_set(error, STATUS_ENVIRONMENT, "MongoDB failed while %s: %s", doing,
                     cause->message);
}

enum status mongodb_heed_interrupt(struct error *error)
{
    return scratch_list_is_interrupted() ? error_set(error, STATUS_ENVIRONMENT, "interrupted")
                                         : STATUS_OK;
}

static void set_unless_given(mongoc_uri_t *uri, const char *option, int32_t value)
{
    if (mongoc_uri_get_option_as_int32(uri, option, -1) == -1)
        mongoc_uri_set_option_as_int32(uri, option, value);
}

/* The driver's message for a malformed URI may quote the password, so it is discarded. */
static mongoc_client_t *new_client(const char *text)
{
    mongoc_init();
    mongoc_log_set_handler(NULL, NULL);
    mongoc_uri_t *uri = mongoc_uri_new_with_error(text, NULL);
    if (!uri) return NULL;
    set_unless_given(uri, MONGOC_URI_CONNECTTIMEOUTMS, CONNECT_TIMEOUT_MS);
    set_unless_given(uri, MONGOC_URI_SOCKETTIMEOUTMS, REPLY_TIMEOUT_MS);
    if (!mongoc_uri_get_appname(uri)) mongoc_uri_set_appname(uri, "bucketsim");
    mongoc_client_t *client = mongoc_client_new_from_uri(uri);
    mongoc_uri_destroy(uri);
    if (client) mongoc_client_set_error_api(client, MONGOC_ERROR_API_VERSION_2);
    return client;
}

/* Why a server cannot run transactions, judging by its reply to `hello`. Null if it can. */
static const char *obstacle(struct text hello)
{
    if (text_is(doc_get(hello, "msg").bytes, "isdbgrid")) return NULL;
    if (doc_integer(hello, "isreplicaset"))
        return "its replica set has not been initiated: run rs.initiate() on it";
    if (!item_has_value(doc_get(hello, "setName")))
        return "it is not part of a replica set: restart mongod with --replSet rs0, and run "
               "rs.initiate() on it";
    if (!doc_integer(hello, "isWritablePrimary") && !item_has_value(doc_get(hello, "primary")))
        return "its replica set has elected no primary";
    if (!doc_integer(hello, "isWritablePrimary"))
        return "it is not its replica set's primary: name the primary, or add replicaSet=NAME to "
               "the URI";
    return NULL;
}

/* Whether to ask a member that is not primary again. Waiting is useless if another member is
 * primary and the URI confines the client to this member. */
static bool awaits_primary(const mongoc_client_t *client, struct text hello)
{
    if (!item_has_value(doc_get(hello, "setName")) || doc_integer(hello, "isWritablePrimary"))
        return false;
    const mongoc_uri_t *uri = mongoc_client_get_uri(client);
    const mongoc_host_list_t *hosts = mongoc_uri_get_hosts(uri);
    bool is_confined =
        mongoc_uri_get_option_as_bool(uri, MONGOC_URI_DIRECTCONNECTION,
                                      hosts && !hosts->next && !mongoc_uri_get_replica_set(uri));
    struct bson_item primary = doc_get(hello, "primary");
    return !is_confined || !item_has_value(primary) || item_equal(primary, doc_get(hello, "me"));
}

static enum status greet(mongoc_client_t *client, const char *shown, bool needs_transactions,
                         struct error *error)
{
    bson_t hello = BSON_INITIALIZER;
    BSON_APPEND_INT32(&hello, "hello", 1);
    /* Any member may answer, because there is no primary during an election. */
    mongoc_read_prefs_t *from = mongoc_read_prefs_new(MONGOC_READ_PRIMARY_PREFERRED);
    struct retry retry = retry_new(client);
    bson_error_t cause;
    const char *trouble = NULL;
    bool answered, is_electing = false;
    do {
        bson_t reply;
        answered = mongoc_client_command_simple(client, "admin", &hello, from, &reply, &cause);
        if (answered && needs_transactions) {
            trouble = obstacle(text_of_bson(&reply));
            is_electing = awaits_primary(client, text_of_bson(&reply));
        }
        bson_destroy(&reply);
    } while (is_electing && retry_wait(&retry));
    mongoc_read_prefs_destroy(from);
    bson_destroy(&hello);

    if (trouble)
        return error_set(error, STATUS_ENVIRONMENT, "MongoDB at %s cannot run transactions, as %s",
                         shown, trouble);
    if (answered) return STATUS_OK;
    if (cause.domain == MONGOC_ERROR_CLIENT && cause.code == MONGOC_ERROR_CLIENT_AUTHENTICATE)
        return error_set(error, STATUS_ENVIRONMENT,
                         "MongoDB at %s refused the login: check the user, the password and "
                         "authSource (%s)",
                         shown, cause.message);
    return error_set(error, STATUS_ENVIRONMENT,
                     "cannot reach MongoDB at %s: check the address, and that the server is "
                     "running%s (%s)",
                     shown, needs_transactions ? " as a replica set; or use --backend sqlite" : "",
                     cause.message);
}

/* A slash or ? in a password ends the part that the driver takes for credentials, and the password
 * would then be looked up, and shown, as a host name. */
static bool has_ambiguous_credentials(const char *uri)
{
    const char *hosts = strstr(uri, "://") + 3, *end = hosts + strcspn(hosts, "/?");
    const char *at = strchr(end, '@'), *equals = strchr(end, '=');
    return at && !(equals && equals < at);
}

enum status mongodb_connect(const char *uri, bool needs_transactions, mongoc_client_t **client,
                            struct error *error)
{
    *client = NULL;
    scratch_list_note_connection();
    if (mongodb_heed_interrupt(error) != STATUS_OK) return STATUS_ENVIRONMENT;

    struct buffer shown = {0};
    storage_spec_redact(&shown, uri);
    *client = mongodb_is_uri(uri) && !has_ambiguous_credentials(uri) ? new_client(uri) : NULL;
    enum status status =
        *client ? greet(*client, buffer_text(&shown).data, needs_transactions, error)
                : error_set(error, STATUS_BAD_INPUT,
                            "%s is not a valid MongoDB URI: the form is "
                            "mongodb://[USER:PASSWORD@]HOST[:PORT]/[?OPTIONS], with any of :/?#@%% "
                            "in a password percent-encoded",
                            buffer_text(&shown).data);
    buffer_free(&shown);
    if (status != STATUS_OK) {
        mongoc_client_destroy(*client);
        *client = NULL;
    }
    return status;
}

void mongodb_unique_tag(char tag[MONGODB_TAG_BYTES])
{
    /* The default context may have come through a fork, and would then repeat the parent's ids. */
    bson_context_t *context = bson_context_new(BSON_CONTEXT_NONE);
    bson_oid_t unique;
    bson_oid_init(&unique, context);
    bson_oid_to_string(&unique, tag);
    bson_context_destroy(context);
}
