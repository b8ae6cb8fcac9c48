#include "core/bucket/checksum.h"

#include <inttypes.h>

#include "core/base/marks.h"
#include "core/bucket/objects.h"
#include "core/bucket/profile.h"

struct summing {
    struct context *context;
    int64_t checkpoint;
    struct arena *arena;
};

struct bucket_sum bucket_sum_combine(struct bucket_sum base, struct bucket_sum later)
{
    if (later.full) return later;
    return (struct bucket_sum){checksum_add(base.checksum, later.checksum),
                               base.count + later.count, base.full};
}

static enum status invalidate(const struct summing *summing, const struct sum_query *query,
                              const char *cause)
{
    return error_refuse(summing->context->error, CHECKPOINT_INVALIDATED,
                        "checkpoint %" PRId64 " is invalidated: bucket %.*s has %s",
                        summing->checkpoint, TEXT_ARGS(query->bucket.name), cause);
}

/* Profile current sums whole chunks only. If a chunk straddles `after`, this sets `after` to
 * NO_START, and the caller sums the bucket again from its start. */
static enum status sum_whole_documents(const struct summing *summing,
                                       const struct range_sum *totals, struct sum_query *query)
{
    if (totals->last_op > summing->checkpoint) {
        mark_hit(summing->context, MARK_SUM_INVALIDATED);
        return invalidate(summing, query, "a document that spans it");
    }
    if (totals->first_op <= query->after) {
        mark_hit(summing->context, MARK_SUM_RECOMPUTED);
        query->after = NO_START;
    }
    query->sum.full |= totals->has_clear_op;
    return STATUS_OK;
}

static enum status first_ops_after(struct context *context, const struct bucket_id *bucket,
                                   int64_t after, struct arena *arena, op_list *ops)
{
    struct chunk chunk;
    *ops = (op_list){.arena = arena};
    enum status status = chunk_first_after(context, bucket, after, arena, &chunk);
    object_get(context, &chunk);
    return status == STATUS_OK && chunk.document.data ? chunk_ops(&chunk, ops, context->error)
                                                      : status;
}

/* Decodes the first chunk above `after`, subtracts its out-of-range ops from the sum, and sets
 * `*last` to the chunk's last op id. */
static enum status trim_document(const struct summing *summing, int64_t after,
                                 struct sum_query *query, int64_t *last)
{
    struct arena arena = {0};
    op_list ops;
    enum status status = first_ops_after(summing->context, &query->bucket, after, &arena, &ops);
    vector_each (op, &ops) {
        *last = op->id;
        if (op->id > query->after && op->id <= summing->checkpoint) {
            query->sum.full |= op->kind == OP_CLEAR;
            continue;
        }
        mark_hit(summing->context, MARK_SUM_OPENS_DOCUMENT);
        query->sum.checksum =
            checksum_add(query->sum.checksum, -(int64_t)checksum_wrap(op->checksum));
        query->sum.count--;
    }
    arena_free(&arena);
    return status;
}

/* Profile rechunk. Only the first and the last match can reach out of the range, and only the first
 * can hold a CLEAR. */
static enum status sum_ops_in_range(const struct summing *summing, const struct range_sum *totals,
                                    struct sum_query *query)
{
    int64_t opened = 0;
    enum status status = STATUS_OK;
    if (query->after != NO_START) status = trim_document(summing, query->after, query, &opened);
    if (status == STATUS_OK && totals->last_op > summing->checkpoint && totals->last_op > opened)
        status = trim_document(summing, totals->last_op - 1, query, &opened);
    return status;
}

enum status clears_find_beyond(struct context *context, const struct bucket_id *buckets,
                               size_t count, int64_t checkpoint, struct arena *arena, bool *found)
{
    if (count == 0) return STATUS_OK;
    struct key_range *ranges = arena_alloc(arena, count * sizeof *ranges);
    struct range_sum *totals = arena_array(arena, struct range_sum, count);
    for (size_t i = 0; i < count; i++)
        ranges[i] = chunk_range(buckets[i].name, checkpoint, INT64_MAX);
    struct scan scan = {
        .collection = bucket_data_collection(buckets), .ranges = ranges, .range_count = count};
    enum status status = store_sum(context, &scan, totals);

    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        bool begins_beyond = totals[i].documents > 0 && totals[i].first_op > checkpoint;
        found[i] = begins_beyond && totals[i].has_clear_op;
        if (!begins_beyond || bucket_profile(context)->flags_clear) continue;
        struct arena scratch = {0};
        op_list ops;
        status = first_ops_after(context, &buckets[i], checkpoint, &scratch, &ops);
        found[i] = ops.count > 0 && ops.items[0].kind == OP_CLEAR;
        arena_free(&scratch);
    }
    return status;
}

/* Queries of one definition, sorted by bucket name. */
typedef VECTOR(struct sum_query *) query_list;

/* Queries that match no chunk go to `unmatched`; those to redo from the start go to `again`. */
static enum status sum_once(const struct summing *summing, const query_list *queries,
                            query_list *unmatched, query_list *again)
{
    if (queries->count == 0) return STATUS_OK;
    struct key_range *ranges = arena_alloc(summing->arena, queries->count * sizeof *ranges);
    struct range_sum *totals = arena_array(summing->arena, struct range_sum, queries->count);
    for (size_t i = 0; i < queries->count; i++)
        ranges[i] =
            chunk_range(queries->items[i]->bucket.name, queries->items[i]->after, INT64_MAX);
    struct scan scan = {.collection = bucket_data_collection(&queries->items[0]->bucket),
                        .ranges = ranges,
                        .range_count = queries->count,
                        .bounds_min_op = true,
                        .max_min_op = summing->checkpoint};
    enum status status = store_sum(summing->context, &scan, totals);

    bool sums_ops = bucket_profile(summing->context)->sums_ops;
    for (size_t i = 0; i < queries->count && status == STATUS_OK; i++) {
        struct sum_query *query = queries->items[i];
        int64_t after = query->after;
        query->sum = (struct bucket_sum){checksum_wrap(totals[i].checksum), totals[i].count,
                                         after == NO_START};
        if (totals[i].documents == 0)
            vector_push(unmatched, query);
        else
            status =
                (sums_ops ? sum_ops_in_range : sum_whole_documents)(summing, &totals[i], query);
        if (query->after != after) vector_push(again, query);
    }
    return status;
}

static enum status look_for_clears(const struct summing *summing, const query_list *queries,
                                   enum clear_policy policy)
{
    struct bucket_id *buckets = arena_array(summing->arena, struct bucket_id, queries->count);
    bool *found = arena_array(summing->arena, bool, queries->count);
    for (size_t i = 0; i < queries->count; i++) buckets[i] = queries->items[i]->bucket;
    enum status status = clears_find_beyond(summing->context, buckets, queries->count,
                                            summing->checkpoint, summing->arena, found);
    for (size_t i = 0; i < queries->count && status == STATUS_OK; i++) {
        queries->items[i]->below_clear = found[i];
        if (found[i] && policy == CLEAR_INVALIDATES)
            status = invalidate(summing, queries->items[i], "a CLEAR above it");
    }
    return status;
}

static enum status sum_definition(const struct summing *summing, const query_list *queries,
                                  enum clear_policy policy)
{
    query_list unmatched = {.arena = summing->arena}, again = unmatched, never = unmatched;
    enum status status = sum_once(summing, queries, &unmatched, &again);
    if (status == STATUS_OK) status = sum_once(summing, &again, &never, &never);
    return status == STATUS_OK ? look_for_clears(summing, &unmatched, policy) : status;
}

static int compare_queries(const void *a, const void *b)
{
    const struct sum_query *const *first = a, *const *second = b;
    return bucket_id_compare(&(*first)->bucket, &(*second)->bucket);
}

enum status checksums_query(struct context *context, struct sum_query *queries, size_t count,
                            int64_t checkpoint, enum clear_policy policy, struct arena *arena)
{
    struct summing summing = {context, checkpoint, arena};
    query_list sorted = {.arena = arena};
    for (size_t i = 0; i < count; i++) vector_push(&sorted, &queries[i]);
    vector_sort(&sorted, compare_queries);

    enum status status = STATUS_OK;
    for (size_t start = 0, end; start < count && status == STATUS_OK; start = end) {
        const struct bucket_id *first = &sorted.items[start]->bucket;
        for (end = start + 1; end < count; end++)
            if (!bucket_ids_share_collection(first, &sorted.items[end]->bucket)) break;
        query_list definition = {.items = sorted.items + start, .count = end - start};
        status = sum_definition(&summing, &definition, policy);
    }
    return status;
}

bool checksums_read_snapshot(const struct context *context)
{
    return bucket_profile(context)->sums_at_snapshot;
}
