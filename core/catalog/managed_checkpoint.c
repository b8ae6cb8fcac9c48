#include "core/catalog/managed_checkpoint.h"

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/catalog/ids.h"

static const struct collection write_checkpoints = {.kind = COLLECTION_WRITE_CHECKPOINTS};

struct record {
    struct bson_item id, user, requested_at;
    int64_t head, processed_at;
    struct write_checkpoint value;
};

static struct record record_decode(struct text document)
{
    return (struct record){.id = doc_get(document, "_id"),
                           .user = doc_get(document, "user_id"),
                           .requested_at = doc_get(document, "checkpoint_requested_at"),
                           .head = lsn_of(doc_get(document, "lsns.1")),
                           .processed_at = lsn_of(doc_get(document, "processed_at_lsn")),
                           .value = {document.data != NULL, doc_integer(document, "client_id")}};
}

static void record_put(const struct record *record, struct arena *arena,
                       struct transaction *transaction)
{
    char room[LSN_TEXT_BYTES];
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", record->id);
    doc_put(&out, "user_id", record->user);
    size_t heads = doc_begin_field(&out, "lsns", ITEM_DOCUMENT);
    doc_put(&out, "1", lsn_item(record->head, room));
    doc_end(&out, heads);
    doc_put(&out, "processed_at_lsn", lsn_item(record->processed_at, room));
    doc_put(&out, "checkpoint_requested_at", record->requested_at);
    doc_put(&out, "client_id", item_i64(record->value.number));
    transaction_add(transaction, WRITE_REPLACE, &write_checkpoints, doc_end(&out, start));
}

static enum status records_where(struct context *context, enum index_name index,
                                 struct bson_item value, struct arena *arena,
                                 struct documents *found)
{
    struct scan scan = {.collection = write_checkpoints,
                        .index = index,
                        .ranges = &(struct key_range){.low = key_of(value), .high = key_of(value)},
                        .range_count = 1};
    return store_scan(context, &scan, arena, found);
}

static enum status record_load(struct context *context, struct text user, struct arena *arena,
                               struct record *record)
{
    struct documents found = {0};
    enum status status = records_where(context, INDEX_USER, item_string(user), arena, &found);
    *record = record_decode(found.count ? found.items[0] : (struct text){0});
    return status;
}

struct text checkpoint_user_name(struct arena *arena, struct text user, struct text client_id)
{
    if (!client_id.data) return user;
    struct buffer name = {.arena = arena};
    buffer_append(&name, user);
    buffer_byte(&name, '/');
    buffer_append(&name, client_id);
    return buffer_text(&name);
}

enum status managed_checkpoint_request(struct context *context, struct text custom_event,
                                       const struct managed_request *request, struct arena *scratch,
                                       int64_t *number)
{
    if (custom_event.data)
        return error_refuse(context->error, "wrong-mode",
                            "a managed write checkpoint cannot be made in custom mode");
    struct record record;
    enum status status = record_load(context, request->user, scratch, &record);
    if (status != STATUS_OK) return status;

    *number = record.value.number;
    if (request->supplied.present) {
        if (record.value.present && request->supplied.number <= *number) {
            explain(context, "changes nothing: the stored number is already %" PRId64, *number);
            return STATUS_OK;
        }
        *number = request->supplied.number;
    } else if (*number == INT64_MAX) {
        return error_refuse(context->error, "checkpoint-overflow",
                            "the write checkpoint of '%.*s' cannot rise any further",
                            TEXT_ARGS(request->user));
    } else {
        ++*number;
    }

    struct oid id = oid_of_user(context->hasher, 0, request->user);
    record = (struct record){.id = record.value.present ? record.id : item_oid(oid_text(&id)),
                             .user = item_string(request->user),
                             .requested_at = request->supplied.present ? item_date(request->now_ms)
                                                                       : (struct bson_item){0},
                             .head = request->head,
                             .processed_at = NO_LSN,
                             .value = {true, *number}};
    struct transaction transaction = transaction_new(scratch);
    record_put(&record, scratch, &transaction);
    return store_apply(context, &transaction);
}

static enum status read_at(struct context *context, struct text user, int64_t lsn,
                           bool needs_commit, struct arena *scratch, struct write_checkpoint *found)
{
    struct record record;
    enum status status = record_load(context, user, scratch, &record);
    *found = record.value;
    bool is_pending = record.head > lsn || (needs_commit && record.processed_at == NO_LSN);
    if (found->present && is_pending && !fault_on(context, FAULT_WRITE_CHECKPOINT_AHEAD)) {
        mark_hit(context, MARK_WRITE_CHECKPOINT_PENDING);
        *found = (struct write_checkpoint){0};
    }
    return status;
}

enum status managed_checkpoint_read(struct context *context, struct text user, int64_t lsn,
                                    struct arena *scratch, struct write_checkpoint *found)
{
    return read_at(context, user, lsn, false, scratch, found);
}

enum status managed_checkpoint_change(struct context *context, struct text user, int64_t lsn,
                                      struct arena *scratch, struct write_checkpoint *found)
{
    return read_at(context, user, lsn, true, scratch, found);
}

enum status managed_checkpoints_pass(struct context *context, int64_t lsn, struct arena *arena,
                                     struct transaction *transaction)
{
    struct documents waiting = {0};
    enum status status = records_where(context, INDEX_PROCESSED_AT, item_null(), arena, &waiting);
    vector_each (document, &waiting) {
        struct record record = record_decode(*document);
        if (record.head > lsn) continue;
        record.processed_at = lsn;
        record_put(&record, arena, transaction);
    }
    return status;
}
