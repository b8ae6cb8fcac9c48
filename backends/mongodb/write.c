/* Transactions, retried as MongoDB's manual says: the whole of one after TransientTransactionError,
 * and its commit alone after UnknownTransactionCommitResult. The driver's own helper would go on
 * for two minutes against a server that has died.
 *
 * Trouble that outlasts the retries ends the run. Were it passed on as a failed write, the core
 * would recover, but the run would no longer be a function of its file. */
#include "backends/mongodb/scratch.h"
#include "backends/results.h"
#include "core/store/store.h"

enum { DUPLICATE_KEY = 11000 };

/* One try at a transaction. After a failure, `reply` has the labels and `cause` the message. */
struct attempt {
    struct scratch *scratch;
    const struct transaction *transaction;
    bson_t *in_session; /* The options that put a command in the session. */
    bson_t *reply;
    bson_error_t *cause;
    bool is_committing;
};

static void keep_reply(struct attempt *attempt, bson_t *reply)
{
    bson_reinit(attempt->reply);
    bson_concat(attempt->reply, reply);
    bson_destroy(reply);
}

/* {_id: {$eq: ...}}, so that no key is ever read as an operator. */
static struct text selector_of(struct buffer *out, struct text document)
{
    out->size = 0;
    size_t selector = doc_begin(out), id = doc_begin_field(out, "_id", ITEM_DOCUMENT);
    doc_put(out, "$eq", doc_get(document, "_id"));
    doc_end(out, id);
    return doc_end(out, selector);
}

/* If all writes to the collection replace different documents, and there are enough of them to be
 * worth a question to the server, this gives a filter for those documents. Otherwise it gives no
 * value. */
static struct text selector_of_replaced(const struct attempt *attempt,
                                        const struct collection *collection)
{
    enum { LEAST_WRITES = 16, MOST_BYTES = 1 << 20 };
    struct arena *arena = &attempt->scratch->arena;
    struct buffer out = {.arena = arena}, key = {.arena = arena};
    struct map keys = {.arena = arena};
    size_t selector = doc_begin(&out), id = doc_begin_field(&out, "_id", ITEM_DOCUMENT);
    size_t list = doc_begin_field(&out, "$in", ITEM_ARRAY);
    vector_each (write, &attempt->transaction->writes) {
        if (!collection_equal(&write->collection, collection)) continue;
        struct bson_item value = doc_get(write->document, "_id");
        key.size = 0;
        key_encode_part(&key, value);
        if (write->kind != WRITE_REPLACE || value.type == ITEM_DOCUMENT || out.size > MOST_BYTES ||
            map_add(&keys, buffer_text(&key), arena)->number++)
            return (struct text){0};
        doc_put_element(&out, keys.count - 1, value);
    }
    doc_end(&out, list);
    doc_end(&out, id);
    return keys.count >= LEAST_WRITES ? doc_end(&out, selector) : (struct text){0};
}

/* The server inserts in bulk but upserts one document at a time, so source records that are all new
 * are inserted. One that exists must be replaced where it lies, to keep its INDEX_NATURAL place. */
static bool ask_if_all_new(struct attempt *attempt, const struct directory_entry *entry,
                           bool *all_new)
{
    *all_new = false;
    if (entry->collection.kind != COLLECTION_SOURCE_RECORDS) return true;
    struct text replaced = selector_of_replaced(attempt, &entry->collection);
    if (!replaced.data) return true;
    bson_t filter;
    int64_t existing = mongoc_collection_count_documents(
        entry->data, bson_view(&filter, replaced), attempt->in_session, NULL, NULL, attempt->cause);
    *all_new = existing == 0;
    return existing >= 0;
}

static bool queue_writes(struct attempt *attempt, const struct collection *collection, bool all_new,
                         mongoc_bulk_operation_t *bulk)
{
    /* Skip validation: the driver rejects field names, such as "", that the server accepts. */
    bson_t *insert = BCON_NEW("validate", BCON_BOOL(false));
    bson_t *upsert = BCON_NEW("validate", BCON_BOOL(false), "upsert", BCON_BOOL(true));
    struct buffer scratch = {.arena = &attempt->scratch->arena};
    bool queued = true;
    vector_each (write, &attempt->transaction->writes) {
        if (!queued || !collection_equal(&write->collection, collection)) continue;
        bson_t document, selector;
        bson_view(&document, write->document);
        bson_view(&selector, selector_of(&scratch, write->document));
        bson_error_t *cause = attempt->cause;
        if (write->kind == WRITE_INSERT || all_new)
            queued = mongoc_bulk_operation_insert_with_opts(bulk, &document, insert, cause);
        else if (write->kind == WRITE_REPLACE)
            queued = mongoc_bulk_operation_replace_one_with_opts(bulk, &selector, &document, upsert,
                                                                 cause);
        else
            queued = mongoc_bulk_operation_remove_one_with_opts(bulk, &selector, NULL, cause);
    }
    bson_destroy(insert);
    bson_destroy(upsert);
    return queued;
}

/* All of the transaction's writes to one collection, in order, as one bulk write. */
static enum status write_collection(struct attempt *attempt, const struct directory_entry *entry,
                                    struct error *error)
{
    mongoc_bulk_operation_t *bulk =
        mongoc_collection_create_bulk_operation_with_opts(entry->data, attempt->in_session);
    bool all_new;
    bool done = ask_if_all_new(attempt, entry, &all_new) &&
                queue_writes(attempt, &entry->collection, all_new, bulk);
    if (done) {
        bson_t reply;
        done = mongoc_bulk_operation_execute(bulk, &reply, attempt->cause) != 0;
        keep_reply(attempt, &reply);
    }
    mongoc_bulk_operation_destroy(bulk);
    if (done) return STATUS_OK;
    return attempt->cause->code == DUPLICATE_KEY ? duplicate_key_conflict(entry->name, error)
                                                 : STATUS_FAILED;
}

static enum status check_and_write(struct attempt *attempt, struct error *error)
{
    struct scratch *scratch = attempt->scratch;
    const struct precondition *precondition = &attempt->transaction->precondition;
    enum status status = STATUS_OK;
    if (precondition->document_count) {
        struct range_sum sum;
        status = mongodb_sum_precondition(scratch, precondition, attempt->in_session, &sum,
                                          attempt->reply)
                     ? precondition_judge(precondition, &sum, error)
                     : STATUS_FAILED;
    }
    struct map done = {.arena = &scratch->arena};
    vector_each (write, &attempt->transaction->writes) {
        struct directory_entry *entry = directory_entry(&scratch->directory, &write->collection);
        entry->writes++;
        if (status == STATUS_OK && map_add(&done, text_of(entry->name), NULL)->number++ == 0)
            status = write_collection(attempt, entry, error);
    }
    return status;
}

/* After a commit has been sent, only the server's label proves that it had no effect. */
static bool can_start_over(const struct attempt *attempt)
{
    return mongoc_error_has_label(attempt->reply, "TransientTransactionError") ||
           (!attempt->is_committing && retry_cause_is_transient(attempt->scratch->retry));
}

static bool can_commit_again(const struct attempt *attempt)
{
    return !can_start_over(attempt) &&
           (mongoc_error_has_label(attempt->reply, "UnknownTransactionCommitResult") ||
            retry_cause_is_transient(attempt->scratch->retry));
}

static bool commit(struct attempt *attempt)
{
    bool committed;
    attempt->is_committing = true;
    do {
        bson_t reply;
        committed = mongoc_client_session_commit_transaction(attempt->scratch->session, &reply,
                                                             attempt->cause);
        keep_reply(attempt, &reply);
    } while (!committed && can_commit_again(attempt) && retry_wait(attempt->scratch->retry));
    return committed;
}

static enum status try_once(struct attempt *attempt, struct error *error)
{
    mongoc_client_session_t *session = attempt->scratch->session;
    arena_reset(&attempt->scratch->arena);
    bson_reinit(attempt->reply);
    attempt->is_committing = false;
    if (!mongoc_client_session_start_transaction(session, NULL, attempt->cause))
        return STATUS_FAILED;
    enum status status = check_and_write(attempt, error);
    if (status == STATUS_OK) return commit(attempt) ? STATUS_OK : STATUS_FAILED;
    mongoc_client_session_abort_transaction(session, NULL);
    return status;
}

enum status mongodb_apply(struct backend *self, const struct transaction *transaction,
                          struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    enum status status = directory_check_writes(&scratch->directory, transaction, error);
    if (status == STATUS_OK) status = mongodb_heed_interrupt(error);
    if (status != STATUS_OK) return status;

    struct attempt attempt = {scratch, transaction, .in_session = bson_new(), .reply = bson_new(),
                              .cause = &scratch->retry->cause};
    REQUIRE(mongoc_client_session_append(scratch->session, attempt.in_session, NULL));
    do {
        status = try_once(&attempt, error);
    } while (status == STATUS_FAILED && can_start_over(&attempt) && retry_wait(scratch->retry));
    if (status != STATUS_FAILED) scratch->retry->deadline = 0;
    bson_destroy(attempt.in_session);
    bson_destroy(attempt.reply);
    return status == STATUS_FAILED ? mongodb_failure("writing", attempt.cause, error) : status;
}
