/* The code that all backends share to build their results, so that limits and errors agree. */
#ifndef BACKENDS_RESULTS_H
#define BACKENDS_RESULTS_H

#include "core/store/backend.h"

/* Gathers the documents of a scan, up to its limits. */
struct gatherer {
    const struct scan *scan;
    VECTOR(struct text) documents;
    size_t bytes;
    int64_t sizes; /* The sum of their `size` fields, for MEASURE_READ_CALL. */
    bool full, cut_by_bytes;
};

static inline struct gatherer gatherer_new(const struct scan *scan, struct arena *arena)
{
    return (struct gatherer){.scan = scan, .documents.arena = arena};
}

/* Copies the document, if it fits. Offer no more once the gatherer is full. */
void gatherer_offer(struct gatherer *gatherer, struct text document);

static inline struct documents gatherer_result(const struct gatherer *gatherer)
{
    return (struct documents){gatherer->documents.items, gatherer->documents.count,
                              gatherer->cut_by_bytes};
}

/* A scan with no ranges counts as one unbounded range. `index` follows the scan's direction. */
size_t scan_range_count(const struct scan *scan);
const struct key_range *scan_range(const struct scan *scan, size_t index);

/* Totals wrap around, as the documents may come from a damaged dump. */
void range_sum_add(struct range_sum *sum, struct range_sum more);

/* STATUS_CONFLICT unless the documents that were found add up as the precondition says. */
enum status precondition_judge(const struct precondition *precondition,
                               const struct range_sum *found, struct error *error);
enum status duplicate_key_conflict(const char *collection, struct error *error);

#endif
