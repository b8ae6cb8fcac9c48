#include "sim/preview/usage.h"

#include "sim/preview/row_sets.h"

static void count_rows(const struct config_index *index, const struct request_result *result,
                       int64_t stream, struct usage_counts *counts, struct arena *scratch)
{
    bucket_list buckets = buckets_given(index, result, stream, scratch);
    counts->rows = rows_count(index->space, &buckets);
    vector_each (bucket, &buckets) counts->bytes += (*bucket)->bytes;
}

struct usage usage_of(const struct config_index *index, const struct request *request,
                      struct arena *arena, struct arena *scratch)
{
    struct error refusal;
    struct request_result result = index_resolve(index, request, scratch, &refusal);
    struct usage usage = {.total = {.buckets = (int64_t)result.distinct_buckets,
                                    .lookup_results = (int64_t)result.lookup_results},
                          .streams.arena = arena,
                          .is_partial = result.is_partial};
    if (refusal.status != STATUS_OK) {
        usage.refused = refusal.code;
        usage.why = text_copy(arena, text_of(refusal.message));
    }
    count_rows(index, &result, ALL_STREAMS, &usage.total, scratch);
    vector_each (stream, &result.streams) {
        struct usage_counts counts = {.name = stream->name};
        count_rows(index, &result, stream - result.streams.items, &counts, scratch);
        vector_each (lookup, &result.lookups)
            if (text_equal(lookup->stream, stream->name))
                counts.lookup_results += (int64_t)lookup->results;
        vector_push(&usage.streams, counts);
    }
    for (size_t i = 0; i < result.buckets.count && usage.streams.items; i++) {
        const struct request_bucket *bucket = &result.buckets.items[i];
        usage.streams.items[bucket->stream_index].buckets += !bucket->is_repeat;
    }
    return usage;
}
