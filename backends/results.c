#include "backends/results.h"

#include "core/base/number.h"
#include "core/bucket/objects.h"

/* Counts the document towards the scan's `max_bytes`, and says whether it is within them. */
static bool fits(struct gatherer *gatherer, struct text document)
{
    const struct scan *scan = gatherer->scan;
    bool has_room = gatherer->sizes <= (int64_t)scan->max_bytes;
    if (scan->measure == MEASURE_BSON) {
        gatherer->bytes += document.size;
    } else if (scan->measure == MEASURE_SIZE_FIELD) {
        gatherer->bytes += (size_t)max_i64(doc_integer(document, "size"), 0);
    } else {
        struct chunk chunk = chunk_view(document);
        gatherer->bytes += (size_t)chunk_mongodb_bytes(&chunk, &scan->collection);
        gatherer->sizes += chunk.size;
    }
    return has_room && gatherer->bytes <= scan->max_bytes;
}

void gatherer_offer(struct gatherer *gatherer, struct text document)
{
    const struct scan *scan = gatherer->scan;
    if (scan->max_bytes && !fits(gatherer, document) && gatherer->documents.count) {
        gatherer->full = gatherer->cut_by_bytes = true;
        return;
    }
    struct text copy = text_copy(gatherer->documents.arena, document);
    vector_push(&gatherer->documents, copy);
    gatherer->full = gatherer->documents.count == scan->max_count;
}

size_t scan_range_count(const struct scan *scan) { return max_size(scan->range_count, 1); }

const struct key_range *scan_range(const struct scan *scan, size_t index)
{
    static const struct key_range everything;
    if (scan->range_count == 0) return &everything;
    return &scan->ranges[scan->descending ? scan->range_count - 1 - index : index];
}

static int64_t wrapping_sum(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

void range_sum_add(struct range_sum *sum, struct range_sum more)
{
    sum->first_op = sum->documents ? min_i64(sum->first_op, more.first_op) : more.first_op;
    sum->last_op = sum->documents ? max_i64(sum->last_op, more.last_op) : more.last_op;
    sum->documents += more.documents;
    sum->checksum = wrapping_sum(sum->checksum, more.checksum);
    sum->count = wrapping_sum(sum->count, more.count);
    sum->size = wrapping_sum(sum->size, more.size);
    sum->has_clear_op |= more.has_clear_op;
}

enum status precondition_judge(const struct precondition *precondition,
                               const struct range_sum *found, struct error *error)
{
    if ((size_t)found->documents == precondition->document_count &&
        found->checksum == precondition->checksum && found->count == precondition->count)
        return STATUS_OK;
    char name[COLLECTION_NAME_BYTES];
    return error_set(error, STATUS_CONFLICT, "documents of %s have changed since they were read",
                     collection_name(&precondition->collection, name).data);
}

enum status duplicate_key_conflict(const char *collection, struct error *error)
{
    return error_set(error, STATUS_CONFLICT, "duplicate key in %s", collection);
}
