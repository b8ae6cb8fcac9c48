/* The compact job. */
#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/number.h"
#include "core/deploy/lookup_compactor.h"
#include "core/deploy/retention.h"
#include "core/service/jobs.h"

struct compact_job {
    struct service_job job;
    struct compact_request request; /* Its stream is the one in hand; 0 before the first. */
    struct arena arena;
    struct compactor *buckets;
    struct lookup_compactor *lookups;
    bool retention_waits;
    bool is_last_stream;
};

/* The checkpoint that caps the job, or NO_OP. The service finds none while a new table's snapshot
 * keeps the active config from being served, although clients may still be reading the last one. */
static int64_t checkpoint_of(const struct compact_job *job, const struct replication_stream *stream)
{
    const struct config_entry *active = stream_entry_in(stream, STATE_ACTIVE);
    bool is_overlooked = active && !active->snapshot_done &&
                         fault_on(&job->job.service->context, FAULT_COMPACTION_UNCAPPED);
    return is_overlooked ? NO_OP : stream_published_op(stream);
}

static enum status open_lookups(struct compact_job *job, const struct replication_stream *stream)
{
    struct context *context = &job->job.service->context;
    struct stored_configs configs;
    enum status status = configs_load_live(context, stream, &job->arena, &configs);
    if (status != STATUS_OK) return status;
    struct id_set ids = {0};
    for (size_t i = 0; i < configs.count; i++) {
        struct id_set more =
            mapping_ids(&configs.items[i].mappings[DEFINITION_LOOKUP], &job->arena);
        ids = id_set_union(&job->arena, &ids, &more);
    }
    int64_t horizon = min_i64(job->request.max_op, checkpoint_of(job, stream));
    if (ids.count && horizon > 0)
        job->lookups = lookup_compactor_open(context, stream->id, ids.items, ids.count, horizon);
    return STATUS_OK;
}

/* The streams are looked up afresh each time, as a deploy may have come between. */
static enum status begin_next_stream(struct compact_job *job)
{
    struct context *context = &job->job.service->context;
    struct replication_streams streams;
    arena_reset(&job->arena);
    enum status status = streams_load_current(context, &job->arena, &streams);
    if (status != STATUS_OK) return status;

    const struct replication_stream *next = NULL;
    job->is_last_stream = true;
    for (size_t i = streams.count; i-- > 0 && streams.items[i].id > job->request.stream;) {
        if (!stream_replicates(&streams.items[i])) continue;
        job->is_last_stream = !next;
        next = &streams.items[i];
    }
    if (!next) {
        explain(context, "finds no live replication stream left to compact");
        return STATUS_OK;
    }

    int64_t checkpoint = checkpoint_of(job, next);
    job->request.stream = next->id;
    job->request.checkpoint = checkpoint == NO_OP ? NO_CHECKPOINT : checkpoint;
    if (!job->request.only.name.data || job->request.only.stream == next->id)
        job->buckets = compactor_open(context, &job->request);
    job->retention_waits = true;
    return open_lookups(job, next);
}

/* The first checkpoint may be published while the job is paused, and more ops flushed after it. */
static enum status look_for_checkpoint(struct compact_job *job)
{
    struct arena scratch = {0};
    struct replication_stream stream;
    enum status status =
        stream_load(&job->job.service->context, job->request.stream, &scratch, &stream);
    int64_t checkpoint = status == STATUS_OK ? stream_published_op(&stream) : NO_OP;
    if (checkpoint != NO_OP) compactor_see_checkpoint(job->buckets, checkpoint);
    arena_free(&scratch);
    return status;
}

static enum status step_stream(struct compact_job *job, int64_t now_ms)
{
    enum status status = STATUS_OK;
    if (job->buckets) {
        if (job->request.checkpoint == NO_CHECKPOINT &&
            !fault_on(&job->job.service->context, FAULT_COMPACTION_UNCAPPED))
            status = look_for_checkpoint(job);
        if (status == STATUS_OK) status = compactor_step(job->buckets, now_ms);
        if (!compactor_done(job->buckets)) return status;
        compactor_close(job->buckets);
        job->buckets = NULL;
    } else if (job->lookups) {
        bool done = false;
        status = lookup_compactor_step(job->lookups, &done);
        if (!done) return status;
        lookup_compactor_close(job->lookups);
        job->lookups = NULL;
    } else if (job->retention_waits) {
        job->retention_waits = false;
        status =
            retention_apply(&job->job.service->context, job->request.stream, now_ms, &job->arena);
    }
    return status;
}

static enum status step_compact(struct service_job *self)
{
    struct compact_job *job = (struct compact_job *)self;
    step_begin(self->service, &self->actor);
    enum status status = job->retention_waits ? STATUS_OK : begin_next_stream(job);
    if (status == STATUS_OK) status = step_stream(job, *self->service->now_ms);
    return job_step_end(self, status, !job->retention_waits && job->is_last_stream);
}

static void close_compact(struct service_job *self, enum job_state ending)
{
    (void)ending;
    struct compact_job *job = (struct compact_job *)self;
    compactor_close(job->buckets);
    if (job->lookups) lookup_compactor_close(job->lookups);
    arena_free(&job->arena);
}

struct service_job *compact_job_new(struct service *service, const struct compact_request *request)
{
    static const struct service_job_methods methods = {step_compact, close_compact};
    struct compact_job *job = service_job_new(service, &methods, ACTIVITY_COMPACT, sizeof *job);
    job->job.actor.max_op = request->max_op;
    job->request = *request;
    job->request.stream = 0;
    job->request.worker = job->job.actor.serial;
    return &job->job;
}
