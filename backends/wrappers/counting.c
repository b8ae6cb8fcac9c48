#include "backends/wrappers/counting.h"

#include "core/bucket/objects.h"

static struct costs *costs_of(struct backend *self)
{
    return &((struct counting_backend *)self)->costs;
}

static void count_read(struct costs *costs, const struct text *documents, size_t count)
{
    costs->reads++;
    for (size_t i = 0; i < count; i++) costs->read_bytes += (int64_t)documents[i].size;
}

static enum status get(struct backend *self, const struct collection *collection,
                       const struct key *keys, size_t count, struct arena *arena,
                       struct text *found, struct error *error)
{
    enum status status = wrapped_get(self, collection, keys, count, arena, found, error);
    if (status == STATUS_OK) count_read(costs_of(self), found, count);
    return status;
}

/* The highest op id that a scan leaves out below one of its documents; INT64_MIN if none. */
static int64_t floor_below(const struct scan *scan, struct text bucket, int64_t last_op)
{
    /* Its range is the last that starts at or before it. */
    size_t low = 0, high = scan->range_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        const struct key *start = &scan->ranges[middle].low;
        int order = text_compare(start->parts[0].bytes, bucket);
        int64_t start_op = start->count == 2 ? item_integer(start->parts[1]) : INT64_MIN;
        if (order == 0) order = start_op > last_op - scan->ranges[middle].low_open;
        if (order <= 0)
            low = middle;
        else
            high = middle;
    }
    const struct key_range *range = scan->range_count ? &scan->ranges[low] : NULL;
    if (!range || range->low.count < 2 || !text_equal(range->low.parts[0].bytes, bucket))
        return INT64_MIN;
    int64_t start_op = item_integer(range->low.parts[1]);
    return range->low_open || start_op == INT64_MIN ? start_op : start_op - 1;
}

static int64_t wasted_bytes(const struct scan *scan, struct chunk chunk)
{
    int64_t floor = floor_below(scan, chunk.bucket, chunk.last);
    int64_t ceiling = scan->bounds_min_op ? scan->max_min_op : INT64_MAX;
    if (chunk.first > floor && chunk.last <= ceiling) return 0;

    int64_t wasted = 0;
    for (struct doc_cursor op = doc_fields(chunk.ops); doc_next(&op);) {
        int64_t id = doc_integer(op.item.bytes, "o");
        if (id <= floor || id > ceiling) wasted += (int64_t)op.item.bytes.size;
    }
    return wasted;
}

static enum status scan(struct backend *self, const struct scan *scan, struct arena *arena,
                        struct documents *found, struct error *error)
{
    enum status status = wrapped_scan(self, scan, arena, found, error);
    if (status != STATUS_OK) return status;
    struct costs *costs = costs_of(self);
    if (scan->collection.kind != COLLECTION_BUCKET_DATA) {
        count_read(costs, found->items, found->count);
        return STATUS_OK;
    }
    costs->reads++;
    costs->documents += (int64_t)found->count;
    for (size_t i = 0; i < found->count; i++) {
        struct chunk chunk = chunk_view(found->items[i]);
        costs->read_bytes += chunk_mongodb_bytes(&chunk, &scan->collection);
        if (!scan->without_ops && !chunk.is_object)
            costs->wasted_bytes += wasted_bytes(scan, chunk);
    }
    return STATUS_OK;
}

static enum status sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                       struct error *error)
{
    enum status status = wrapped_sum(self, scan, sums, error);
    if (status != STATUS_OK) return status;
    count_read(costs_of(self), NULL, 0);
    for (size_t i = 0; i == 0 || i < scan->range_count; i++)
        costs_of(self)->documents += sums[i].documents;
    return STATUS_OK;
}

static enum status apply(struct backend *self, const struct transaction *transaction,
                         struct error *error)
{
    enum status status = wrapped_apply(self, transaction, error);
    if (status != STATUS_OK) return status;

    struct costs *costs = costs_of(self);
    int64_t bucket_bytes = 0;
    bool deletes_bucket_data = false;
    vector_each (write, &transaction->writes) {
        bool is_bucket_data = write->collection.kind == COLLECTION_BUCKET_DATA;
        costs->documents += is_bucket_data;
        if (write->kind == WRITE_DELETE) {
            deletes_bucket_data |= is_bucket_data;
            continue;
        }
        int64_t bytes = (int64_t)write->document.size;
        if (is_bucket_data) {
            struct chunk chunk = chunk_view(write->document);
            bytes = chunk_mongodb_bytes(&chunk, &write->collection);
            bucket_bytes += bytes;
        }
        costs->written_bytes += bytes;
    }
    costs->writes++;
    if (deletes_bucket_data) costs->rewritten_bytes += bucket_bytes;
    return STATUS_OK;
}

void counting_backend_init(struct counting_backend *counting, struct backend *inner)
{
    static const struct backend_methods methods = {
        get, scan, sum, apply, wrapped_create, wrapped_drop, wrapped_list,
    };
    *counting = (struct counting_backend){.wrapper = {{&methods}, inner}};
}

enum status counting_backend_costs(struct counting_backend *counting, struct costs *costs,
                                   struct error *error)
{
    struct backend *self = &counting->wrapper.backend;
    struct arena arena = {0};
    struct collections all = {0};
    *costs = counting->costs;
    enum status status = wrapped_list(self, &arena, &all, error);
    for (size_t i = 0; i < all.count && status == STATUS_OK; i++) {
        if (all.items[i].kind != COLLECTION_BUCKET_DATA) continue;
        struct range_sum stored = {0};
        status = wrapped_sum(self, &(struct scan){.collection = all.items[i]}, &stored, error);
        costs->chunks += stored.documents;
        costs->stored_bytes += stored.size;
    }
    arena_free(&arena);
    return status;
}
