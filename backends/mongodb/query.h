/* Filters, options and pipelines, as BSON in an arena. */
#ifndef BACKENDS_MONGODB_QUERY_H
#define BACKENDS_MONGODB_QUERY_H

#include "core/store/backend.h"

struct query {
    struct text filter, options;
};

/* {_id: {$in: [...]}} */
struct text filter_by_keys(struct arena *arena, enum collection_kind kind, const struct key *keys,
                           size_t count);
/* A filter for ranges of a scan whose _id is a document. It bounds the whole _id, because MongoDB
 * cannot use the _id index for a condition on one field of the _id. */
struct text filter_by_ranges(struct arena *arena, const struct scan *scan,
                             const struct key_range *ranges, size_t count);

/* A command may have 16 MiB, so one query takes keys or bounds of only so many bytes. */
enum { QUERY_MAX_KEY_BYTES = 4 << 20 };

size_t key_bytes(const struct key *key);
/* How many of a scan's ranges one query can take. 0 if some range is too large for any query. */
size_t query_max_ranges(const struct scan *scan);
/* Builds a query for at most `limit` documents (0 is no limit). False if the ranges are empty. */
bool query_for_scan(struct arena *arena, const struct scan *scan, const struct key_range *ranges,
                    size_t count, size_t limit, struct query *query);

/* A pipeline that gives the fields of `struct range_sum`. With `by_bucket` it gives one document
 * for each bucket, whose name is the _id; otherwise one document in all. */
struct text pipeline_for_sums(struct arena *arena, struct text filter, bool by_bucket);

/* The fields of an index as createIndexes takes them. The buffer must grow in an arena. */
void put_index_definition(struct buffer *out, const struct index_info *index);

#endif
