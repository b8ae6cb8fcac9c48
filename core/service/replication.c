#include "core/service/replication.h"

#include "core/base/explain.h"
#include "core/bucket/compactor.h"
#include "core/catalog/stream.h"
#include "core/service/batching.h"

static void drop_stale_jobs(struct service *service, const struct replication_streams *streams)
{
    for (size_t i = service->replication.count; i-- > 0;) {
        struct replication_job *job = service->replication.items[i];
        const struct replication_stream *own = NULL;
        vector_each (stream, streams)
            if (stream->id == job->stream && stream_replicates(stream)) own = stream;
        if (own && job->writer && writer_has_configs_of(job->writer, own)) continue;
        replication_stop(job);
        if (own) continue;
        vector_remove(&service->replication, i, 1);
        free(job);
    }
}

/* A stream never replicates again once it has stopped, so new jobs belong at the end. */
static void add_new_jobs(struct service *service, const struct replication_streams *streams)
{
    int64_t newest = service->replication.count ? (*vector_last(&service->replication))->stream : 0;
    vector_each (stream, streams) {
        if (stream->id <= newest || !stream_replicates(stream)) continue;
        struct replication_job *job = heap_new(struct replication_job);
        *job = (struct replication_job){service, stream->id, stream->state == STATE_ACTIVE,
                                        .restart_ms = service->down_until_ms};
        vector_push(&service->replication, job);
    }
}

static enum status load_jobs(struct service *service)
{
    struct arena scratch = {0};
    struct replication_streams streams = {0};
    struct actor actor = actor_new(service, ACTIVITY_QUERY);
    step_begin(service, &actor);
    enum status status =
        step_end(service, streams_load_current(&service->context, &scratch, &streams));
    if (status == STATUS_OK) {
        drop_stale_jobs(service, &streams);
        add_new_jobs(service, &streams);
    }
    service->knows_streams = status == STATUS_OK;
    arena_free(&scratch);
    return status;
}

enum status replication_find(struct service *service, int64_t stream,
                             struct replication_job **found)
{
    enum status status = service->knows_streams ? STATUS_OK : load_jobs(service);
    *found = NULL;
    vector_each (job, &service->replication)
        if (!*found && (*job)->stream >= stream) *found = *job;
    return status;
}

/* Only today's service with a MongoDB source has been seen to snapshot a table that it first meets
 * in the log. An instance that runs by itself skips that snapshot too, because it is there to
 * measure the lag of commits, which a snapshot would hide. */
static bool knows_all_tables(const struct service *service)
{
    return service->runs_by_itself || service->context.profile == PROFILE_RECHUNK ||
           service->context.knobs.source != SOURCE_MONGODB;
}

enum status replication_open(struct replication_job *job)
{
    struct service *service = job->service;
    if (job->writer) return STATUS_OK;
    struct writer_options options = {.source = service->source,
                                     .stream = job->stream,
                                     .checkpoint_event = &service->checkpoint_event,
                                     .from_beginning = service->starts_from_beginning,
                                     .knows_all_tables = knows_all_tables(service)};
    job->actor = actor_new(service, ACTIVITY_REPLICATE);
    step_begin(service, &job->actor);
    return step_end(service, writer_open(&service->context, &options, &job->writer));
}

void replication_stop(struct replication_job *job)
{
    batcher_close(job->batcher);
    snapshot_close(job->snapshot);
    writer_close(job->writer);
    *job = (struct replication_job){job->service, job->stream, job->is_served, .restart_ms = 0};
}

static enum status perform(struct replication_job *job, struct action *action)
{
    int64_t now_ms = *job->service->now_ms;
    enum status status = STATUS_OK;
    switch (action->kind) {
    case ACTION_NONE: break;
    case ACTION_START:
        status = writer_start_step(job->writer, now_ms, &job->started);
        if (status != STATUS_OK || !job->started) break;
        job->cursor = writer_resume_lsn(job->writer);
        job->holds_snapshots =
            writer_is_deploying(job->writer) && !job->service->starts_from_beginning;
        break;
    case ACTION_RESOLVE: status = writer_resolve_step(job->writer); break;
    case ACTION_FLUSH:
        status = writer_flush_step(job->writer, now_ms, action->lsn, &action->done);
        job->flushing = !action->done;
        break;
    case ACTION_COMMIT:
        status = writer_commit_step(job->writer, now_ms, action->lsn, &action->commit);
        action->done = action->commit.done;
        break;
    case ACTION_COPY:
        service_disturbed(job->service);
        status = snapshot_step(action->snapshot, now_ms, &action->copied);
        job->batch.precedes_gate |= action->copied.step == SNAPSHOT_MARKED_DONE;
        if (status == STATUS_OK && action->copied.step == SNAPSHOT_TABLE_DONE)
            explain(&job->service->context, "ends the snapshot of %.*s",
                    NAME_ARGS(action->copied.table));
        if (status == STATUS_OK && action->copied.step == SNAPSHOT_MARKED_DONE)
            explain(&job->service->context, "marks the snapshot of stream %" PRId64 " done",
                    job->stream);
        break;
    }
    return status;
}

enum status replication_find_started(struct service *service, int64_t stream,
                                     struct replication_job **found)
{
    enum status status = replication_find(service, stream, found);
    struct replication_job *job = *found;
    if (status != STATUS_OK || !job || job->started) return status;
    /* A batcher that is part way through starting the writer would try to finish that. */
    if (job->batcher) replication_stop(job);
    status = replication_open(job);
    while (status == STATUS_OK && !job->started) {
        step_begin(service, &job->actor);
        status = step_end(service, perform(job, &(struct action){.kind = ACTION_START}));
    }
    if (status != STATUS_OK) replication_stop(job);
    return status;
}

static void report_commit(struct replication_job *job, const struct action *action)
{
    job->is_served |= !action->commit.blocked;
    struct observed_commit commit = {job->stream,    action->lsn,
                                     job->cursor,    action->commit.published,
                                     job->is_served, action->is_counted};
    observer_notify(&job->service->context, &(struct notice){NOTICE_COMMIT, .commit = commit});
}

/* The merge takes no time, and is given up if a write fails. */
static enum status merge_chunks(struct service *service, int64_t stream)
{
    struct actor actor = actor_new(service, ACTIVITY_COMPACT);
    struct compact_request request = {.stream = stream,
                                      .mode = COMPACT_CHUNKS,
                                      .skips_postponed = true,
                                      .checkpoint = NO_CHECKPOINT,
                                      .max_op = INT64_MAX,
                                      .worker = actor.serial};
    struct compactor *compactor = compactor_open(&service->context, &request);
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !compactor_done(compactor)) {
        step_begin(service, &actor);
        status = compactor_step(compactor, *service->now_ms);
        actor.finished = compactor_done(compactor);
        status = step_end(service, status);
    }
    compactor_close(compactor);
    return status_is_lost_write(status) ? STATUS_OK : status;
}

enum status replication_step(struct replication_job *job, struct pacer *pacer, struct actor *actor,
                             struct action *action)
{
    struct service *service = job->service;
    *action = (struct action){0};
    step_begin(service, actor);
    enum status status = pacer->choose(pacer, job, action);
    if (status == STATUS_OK) status = perform(job, action);
    if (status == STATUS_OK && action->commit.done) report_commit(job, action);
    if (status == STATUS_OK && pacer->follow) status = pacer->follow(pacer, action);
    status = step_end(service, status);

    bool ended_snapshot = action->copied.step == SNAPSHOT_MARKED_DONE;
    if (status == STATUS_OK && ended_snapshot && compactor_follows_snapshot(&service->context))
        status = merge_chunks(service, job->stream);
    if (status != STATUS_OK && pacer->stands_apart) return status;

    bool configs_changed = action->commit.configs_changed || action->copied.configs_changed;
    if (status != STATUS_OK) {
        replication_stop(job);
        job->restart_ms = *service->now_ms + service->context.knobs.restart_ms;
    }
    if (status == STATUS_OK ? configs_changed : status == STATUS_CONFLICT)
        service_refresh_replication(service);
    return status;
}
