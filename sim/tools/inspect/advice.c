/* What an operator should do about an inspection, in plain words. */
#include <inttypes.h>

#include "sim/host/terminal.h"
#include "sim/tools/inspect/inspect.h"

enum { MOST_BUCKETS_NAMED = 5 };

static void advise_on_damage(struct buffer *out, const struct inspection *inspection)
{
    if (inspection->violation_count)
        buffer_string(out, "Storage breaks its own rules. If the service was running during the "
                           "dump, take another: a violation that is in both is real, and only "
                           "replicating afresh repairs it.\n");
    if (inspection->offloaded_buckets)
        buffer_format(out,
                      "Ops of %" PRId64 " bucket%s have been moved to object storage, which cannot "
                      "be read: only their totals were checked.\n",
                      inspection->offloaded_buckets, plural(inspection->offloaded_buckets));
}

struct saving {
    int64_t count;
    const char *noun, *rest;
};

static void write_savings(struct buffer *out, const struct saving *savings, size_t count)
{
    size_t total = 0, written = 0;
    for (size_t i = 0; i < count; i++) total += savings[i].count > 0;
    buffer_string(out, total ? "Compact: that removes " : "A compaction would reclaim nothing now");
    for (const struct saving *saving = savings; written < total; saving++) {
        if (saving->count <= 0) continue;
        if (written++) buffer_string(out, written == total ? " and " : ", ");
        buffer_format(out, "%" PRId64 " %s%s%s", saving->count, saving->noun, plural(saving->count),
                      saving->rest);
    }
    buffer_string(out, ".\n");
}

static void advise_on_compacting(struct buffer *out, const struct inspection *inspection)
{
    int64_t ops = 0, bytes = 0, chunks = 0, unpublished = 0, forecasts = 0;
    vector_each (bucket, &inspection->buckets) {
        const struct bucket_report *report = *bucket;
        if (!report->has_forecast) continue;
        forecasts++;
        ops += report->stored.ops - report->compacted.ops;
        bytes += report->stored.data_bytes - report->compacted.data_bytes;
        chunks += report->stored.chunks - report->compacted.chunks;
        unpublished += report->unpublished_ops;
    }
    const struct saving savings[] = {
        {ops, "op", ""}, {chunks, "document", ""}, {bytes, "byte", " of superseded row data"}};
    if (forecasts) write_savings(out, savings, COUNT_OF(savings));
    if (unpublished)
        buffer_format(out,
                      "Compaction leaves alone the documents that reach past the checkpoint, which "
                      "hold %" PRId64 " op%s.\n",
                      unpublished, plural(unpublished));
}

static void advise_on_bucket(struct buffer *out, const struct bucket_report *report,
                             bool names_stream)
{
    buffer_string(out, "In ");
    terminal_safe(out, report->name);
    if (names_stream) buffer_format(out, " of stream %" PRId64, report->stream);
    if (report->exceeds_memory) {
        buffer_string(out, ", there are more rows than a compaction can remember in its default "
                           "64 MB, so superseded ops stay. Give it more, or split the bucket.\n");
        return;
    }
    int64_t rows = report->blocker.rows_to_touch;
    buffer_string(out, ", compacting is not enough: update its ");
    if (rows == 1)
        buffer_string(out, "oldest live row");
    else
        buffer_format(out, "%" PRId64 " oldest live rows", rows);
    buffer_format(out,
                  " in the source, even to the same values, and compact again. That frees %" PRId64
                  " more ops.\n",
                  report->blocker.ops_freed);
}

void inspection_write_advice(struct buffer *out, const struct inspection *inspection)
{
    advise_on_damage(out, inspection);
    advise_on_compacting(out, inspection);

    int64_t count = 0;
    vector_each (bucket, &inspection->buckets) {
        const struct bucket_report *report = *bucket;
        bool misses_ops = report->exceeds_memory && report->compacted.puts > report->live_rows;
        if ((misses_ops || report->blocker.rows_to_touch) && count++ < MOST_BUCKETS_NAMED)
            advise_on_bucket(out, report, inspection->has_several_streams);
    }
    if (count > MOST_BUCKETS_NAMED)
        buffer_format(out, "Compacting is not enough in %" PRId64 " more bucket%s.\n",
                      count - MOST_BUCKETS_NAMED, plural(count - MOST_BUCKETS_NAMED));
}
