/* What clients ask of the service: a sync stream, and write checkpoints. */
#include "core/base/faults.h"
#include "core/service/jobs.h"

static enum status step_sync(struct service_job *self)
{
    struct service *service = self->service;
    enum sync_progress progress;
    step_begin(service, &self->actor);
    enum status status =
        sync_connection_step(((struct sync_job *)self)->connection, *service->now_ms,
                             service->checkpoint_event, &progress);
    if (progress == SYNC_IDLE) self->progress = PROGRESS_WAITS;
    if (progress == SYNC_STALLED) self->progress = PROGRESS_STALLED;
    return job_step_end(self, status, progress == SYNC_ENDED);
}

static void close_sync(struct service_job *self, enum job_state ending)
{
    (void)ending;
    sync_connection_close(((struct sync_job *)self)->connection);
}

struct sync_job *sync_job_new(struct service *service, struct text user,
                              const struct request *request)
{
    static const struct service_job_methods methods = {step_sync, close_sync};
    struct sync_job *job = service_job_new(service, &methods, ACTIVITY_SYNC, sizeof *job);
    job->connection = sync_connection_open(&service->context, service->cache, user, request);
    return job;
}

struct checkpoint_job {
    struct service_job job;
    struct managed_request request;
    bool record_only;
};

/* An instance that runs by itself may have joined others that already serve clients. */
static enum status require_active_config(struct service *service, struct arena *scratch)
{
    if (service->runs_by_itself) return STATUS_OK;
    struct served served;
    enum status status = served_load(&service->context, scratch, &served);
    if (status != STATUS_OK || served.stream) return status;
    return error_refuse(service->context.error, "no-active-config", "no sync config is active yet");
}

static enum status store_record(struct service *service, const struct managed_request *request)
{
    struct checkpoint_request stored = {request->user, 0, request->head, request->now_ms};
    struct arena scratch = {0};
    enum status status = require_active_config(service, &scratch);
    if (status == STATUS_OK)
        status = managed_checkpoint_request(&service->context, service->checkpoint_event, request,
                                            &scratch, &stored.number);
    arena_free(&scratch);
    if (status == STATUS_OK)
        observer_notify(&service->context,
                        &(struct notice){NOTICE_REQUEST_STORED, .request = &stored});
    return status;
}

/* The record is stored before the marker is written, so that the commit which the marker causes
 * finds the record. */
static enum status step_checkpoint(struct service_job *self)
{
    struct checkpoint_job *job = (struct checkpoint_job *)self;
    struct service *service = self->service;
    struct source *source = service->api_source;
    bool is_first = self->actor.steps == 0;
    bool marks_first = fault_on(&service->context, FAULT_WRITE_CHECKPOINT_MARKER_FIRST);
    if (is_first && !job->record_only) job->request.head = source->methods->head(source);
    job->request.now_ms = *service->now_ms;

    int64_t lsn;
    step_begin(service, &self->actor);
    enum status status = job->record_only || is_first != marks_first
                             ? store_record(service, &job->request)
                             : source->methods->write_marker(source, ENTRY_STANDALONE_MARKER, 0,
                                                             &lsn, service->context.error);
    return job_step_end(self, status, job->record_only || !is_first);
}

struct service_job *checkpoint_job_new(struct service *service, struct managed_request request,
                                       bool record_only)
{
    static const struct service_job_methods methods = {step_checkpoint, NULL};
    struct checkpoint_job *job =
        service_job_new(service, &methods, ACTIVITY_WRITE_CHECKPOINT, sizeof *job);
    job->request = request;
    job->record_only = record_only;
    return &job->job;
}
