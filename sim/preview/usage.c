#include "sim/preview/usage.h"

#include "sim/preview/row_sets.h"

static void count_rows(const struct config_index *index, const struct request_result *result,
                       struct usage_counts *counts, struct arena *scratch)
{
    bucket_list buckets = buckets_given(index, result, scratch);
    counts->rows = rows_count(index->space, &buckets);
    vector_each (bucket, &buckets) counts->bytes += (*bucket)->bytes;
}

static stream_usages count_streams(const struct config_index *index,
                                   const struct request_result *result, struct arena *arena,
                                   struct arena *scratch)
{
    /* For each stream, a result with only its buckets. */
    struct request_result *shares =
        arena_array(scratch, struct request_result, result->streams.count);
    for (size_t i = 0; i < result->buckets.count && result->streams.count; i++) {
        struct request_result *share = &shares[result->buckets.items[i].stream_index];
        share->buckets.arena = scratch;
        vector_push(&share->buckets, result->buckets.items[i]);
    }
    struct map lookup_results = {.arena = scratch};
    vector_each (lookup, &result->lookups)
        map_add(&lookup_results, lookup->stream, NULL)->number += (int64_t)lookup->results;

    stream_usages streams = {.arena = arena};
    vector_each (stream, &result->streams) {
        const struct request_result *share = &shares[streams.count];
        struct usage_counts counts = {.name = stream->name,
                                      .lookup_results =
                                          map_add(&lookup_results, stream->name, NULL)->number};
        vector_each (bucket, &share->buckets) counts.buckets += !bucket->is_repeat;
        count_rows(index, share, &counts, scratch);
        vector_push(&streams, counts);
    }
    return streams;
}

struct usage usage_of(const struct config_index *index, const struct request *request,
                      struct arena *arena, struct arena *scratch)
{
    struct error refusal;
    struct request_result result = index_resolve(index, request, scratch, &refusal);
    struct usage usage = {.total = {.buckets = (int64_t)result.distinct_buckets,
                                    .lookup_results = (int64_t)result.lookup_results},
                          .streams = count_streams(index, &result, arena, scratch),
                          .is_partial = result.is_partial};
    if (refusal.status != STATUS_OK) {
        usage.refused = refusal.code;
        usage.why = text_copy(arena, text_of(refusal.message));
    }
    count_rows(index, &result, &usage.total, scratch);
    return usage;
}

stream_usages usage_by_stream(const struct config_index *index, const struct request *request,
                              struct arena *arena)
{
    struct request_result result = index_resolve(index, request, arena, &(struct error){0});
    return count_streams(index, &result, arena, arena);
}
