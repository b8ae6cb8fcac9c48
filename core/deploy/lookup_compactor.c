#include "core/deploy/lookup_compactor.h"

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/number.h"
#include "core/bucket/lookups.h"
#include "core/catalog/stream.h"

/* Goes through one index after another, each from its oldest unvisited entry up. */
struct lookup_compactor {
    struct context *context;
    int64_t stream, horizon;
    VECTOR(int64_t) definitions;
    size_t finished;
    int64_t cursor; /* The lowest op id that this job has not visited in the index in hand. */
    struct arena batch;
};

struct lookup_compactor *lookup_compactor_open(struct context *context, int64_t stream,
                                               const int64_t *definitions, size_t definition_count,
                                               int64_t horizon)
{
    struct lookup_compactor *job = heap_new(struct lookup_compactor);
    *job = (struct lookup_compactor){.context = context, .stream = stream, .horizon = horizon};
    for (size_t i = 0; i < definition_count; i++) vector_push(&job->definitions, definitions[i]);
    return job;
}

/* Visits up to `*allowance` entries of the index in hand. */
static enum status visit(struct lookup_compactor *job, int64_t compacted_before, size_t *allowance,
                         struct transaction *transaction)
{
    struct key_range range = {.low = key_of(item_i64(max_i64(job->cursor, compacted_before))),
                              .high = key_of(item_i64(job->horizon)),
                              .high_open = true};
    struct scan scan = {.collection =
                            lookup_collection(job->stream, job->definitions.items[job->finished]),
                        .ranges = &range,
                        .range_count = 1,
                        .max_count = *allowance};
    struct documents entries;
    enum status status = store_scan(job->context, &scan, &job->batch, &entries);
    if (status != STATUS_OK) return status;

    *allowance -= entries.count;
    job->cursor = *allowance ? 0 : doc_integer(*vector_last(&entries), "_id") + 1;
    explain(job->context,
            "reads the entries of lookup %" PRId64 " in [%" PRId64 ", %" PRId64 "): %zu found",
            scan.collection.id, range.low.parts[0].integer, job->horizon, entries.count);
    if (job->cursor) explain(job->context, "sets its cursor to entry %" PRId64, job->cursor);
    if (*allowance) job->finished++;
    return lookups_find_obsolete(job->context, &scan.collection, &entries, &job->batch,
                                 transaction);
}

/* The fence came with pull request 759, which is later than the commit that `rechunk` follows. */
static bool sets_fence(const struct context *context)
{
    if (fault_on(context, FAULT_LOOKUP_FENCE_MISSING)) return false;
    return context->profile != PROFILE_RECHUNK || !fault_on(context, FAULT_LOOKUP_REMOVAL_MISSED);
}

enum status lookup_compactor_step(struct lookup_compactor *job, bool *done)
{
    arena_reset(&job->batch);
    struct replication_stream stream;
    enum status status = stream_load(job->context, job->stream, &job->batch, &stream);
    *done = status == STATUS_OK &&
            (!stream_replicates(&stream) || stream.lookups_compacted_before >= job->horizon);
    if (*done)
        explain(job->context, "passes over the lookups: %s",
                stream_replicates(&stream) ? "they are already compacted up to the horizon"
                                           : "their stream has stopped");
    if (status != STATUS_OK || *done) return status;

    struct transaction transaction = transaction_new(&job->batch);
    size_t allowance = (size_t)job->context->knobs.compact_batch_docs;
    while (status == STATUS_OK && allowance && job->finished < job->definitions.count)
        status = visit(job, stream.lookups_compacted_before, &allowance, &transaction);
    if (status != STATUS_OK) return status;

    *done = job->finished == job->definitions.count;
    if (transaction.writes.count && sets_fence(job->context))
        stream.lookup_fence = max_i64(stream.lookup_fence, job->horizon);
    if (*done) stream.lookups_compacted_before = job->horizon;
    if (*done || transaction.writes.count) stream_put(&stream, &job->batch, &transaction);
    return store_apply(job->context, &transaction);
}

void lookup_compactor_close(struct lookup_compactor *job)
{
    if (!job) return;
    vector_free(&job->definitions);
    arena_free(&job->batch);
    free(job);
}
