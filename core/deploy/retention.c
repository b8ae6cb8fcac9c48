#include "core/deploy/retention.h"

#include "core/base/explain.h"
#include "core/store/store.h"

static bool holds_checkpoints(const struct collection *collection, int64_t stream)
{
    return collection->kind == COLLECTION_WRITE_CHECKPOINTS ||
           collection->kind == COLLECTION_LEGACY_CHECKPOINTS ||
           (collection->kind == COLLECTION_CUSTOM_CHECKPOINTS && collection->stream == stream);
}

static bool may_expire(struct text record, enum collection_kind kind, int64_t stream)
{
    if (doc_get(record, "checkpoint_requested_at").type != ITEM_DATE) return false;
    if (kind == COLLECTION_WRITE_CHECKPOINTS)
        return item_has_value(doc_get(record, "processed_at_lsn"));
    return kind == COLLECTION_CUSTOM_CHECKPOINTS || doc_integer(record, "sync_rules_id") == stream;
}

enum status retention_apply(struct context *context, int64_t stream, int64_t now_ms,
                            struct arena *scratch)
{
    struct key_range before_cutoff = {.high = key_of(item_date(now_ms - context->knobs.retention)),
                                      .high_open = true};
    struct transaction transaction = transaction_new(scratch);
    struct collections collections = {0};
    enum status status = store_list(context, scratch, &collections);
    vector_each (collection, &collections) {
        if (status != STATUS_OK || !holds_checkpoints(collection, stream)) continue;
        struct scan scan = {.collection = *collection,
                            .index = INDEX_REQUESTED_AT,
                            .ranges = &before_cutoff,
                            .range_count = 1};
        struct documents old = {0};
        status = store_scan(context, &scan, scratch, &old);
        vector_each (record, &old)
            if (may_expire(*record, collection->kind, stream))
                transaction_add(&transaction, WRITE_DELETE, collection, *record);
    }
    explain(context, "applies retention; expired write checkpoints: %zu", transaction.writes.count);
    return status == STATUS_OK ? store_apply(context, &transaction) : status;
}
