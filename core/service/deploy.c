/* A deploy, from storing the config through to its activation; and the cleanup after it. */
#include "core/base/explain.h"
#include "core/service/jobs.h"

static enum status store(struct deploy_job *deploy)
{
    struct service *service = deploy->job.service;
    struct arena scratch = {0};
    struct deployment deployment;
    deploy->request.now_ms = *service->now_ms;
    step_begin(service, &deploy->job.actor);
    enum status status = deploy_config(&service->context, &deploy->request, &scratch, &deployment);
    arena_free(&scratch);
    if (status_is_lost_write(status) || (status == STATUS_OK && deployment.changed))
        service_refresh_replication(service);
    if (status == STATUS_OK) {
        deploy->deployment = deployment;
        explain(&service->context, "%s stream %" PRId64,
                !deployment.changed      ? "stores nothing: this is already the newest config of"
                : deployment.incremental ? "adds the config, incrementally, to"
                                         : "stores the config in the new",
                deployment.stream);
    }
    status = step_end(service, status);
    if (status != STATUS_OK) return status;

    if (deploy->extent == DEPLOY_FROM_BEGINNING) {
        service->starts_from_beginning = true;
        deploy->commits = commit_driver_new(0, true);
        deploy->phase = DEPLOY_COMMIT;
        return STATUS_OK;
    }
    bool holds = deploy->extent == DEPLOY_AND_HOLD;
    service_disturbed(service);
    service_hold_snapshots(service, holds);
    deploy->phase = service->runs_by_itself && !holds ? DEPLOY_WAIT : DEPLOY_START;
    return STATUS_OK;
}

static enum status commit_once_copied(struct deploy_job *deploy)
{
    struct service *service = deploy->job.service;
    if (!deploy->snapshots.done) return STATUS_OK;
    deploy->commits = commit_driver_new(service->source->methods->head(service->source), true);
    deploy->phase = DEPLOY_COMMIT;
    return service->runs_by_itself ? STATUS_OK : commit_driver_begin(service, &deploy->commits);
}

/* Starting the stream's writer works out which tables need a snapshot. */
static enum status start(struct deploy_job *deploy)
{
    struct service *service = deploy->job.service;
    struct replication_job *job;
    deploy->phase = DEPLOY_COPY;
    if (deploy->extent == DEPLOY_AND_HOLD) deploy->job.progress = PROGRESS_DONE;
    explain(&service->context, deploy->extent == DEPLOY_AND_HOLD ? "leaves any snapshots for later"
                                                                 : "looks for tables to snapshot");
    enum status status = replication_find_started(service, deploy->deployment.stream, &job);
    if (status != STATUS_OK || deploy->extent == DEPLOY_AND_HOLD) return status;
    status = snapshot_driver_begin(service, &deploy->job.actor, &deploy->snapshots);
    return status == STATUS_OK ? commit_once_copied(deploy) : status;
}

static enum status copy(struct deploy_job *deploy)
{
    struct service *service = deploy->job.service;
    enum status status = snapshot_driver_step(service, &deploy->job.actor, &deploy->snapshots);
    return status == STATUS_OK ? commit_once_copied(deploy) : status;
}

static enum status commit(struct deploy_job *deploy)
{
    enum status status = commit_driver_step(deploy->job.service, &deploy->commits);
    if (deploy->commits.done) deploy->job.progress = PROGRESS_DONE;
    return status;
}

/* An instance that runs by itself takes the snapshots and commits on its own. Activation restarts
 * replication, so storage need only be read again after a restart. */
static enum status wait_for_activation(struct deploy_job *deploy)
{
    struct service *service = deploy->job.service;
    deploy->job.progress = PROGRESS_WAITS;
    if (deploy->has_waited && service->knows_streams) return STATUS_OK;
    if (!deploy->has_waited)
        explain(&service->context, "waits for the instance to activate the config");
    deploy->has_waited = true;

    struct arena scratch = {0};
    struct replication_stream stream = {0};
    step_begin(service, &deploy->job.actor);
    enum status status =
        stream_load(&service->context, deploy->deployment.stream, &scratch, &stream);
    const struct config_entry *entry = stream_entry(&stream, &deploy->deployment.config);
    bool has_ended = !entry || entry->state != STATE_PROCESSING;
    arena_free(&scratch);
    return job_step_end(&deploy->job, status, has_ended);
}

static enum status step_deploy(struct service_job *self)
{
    struct deploy_job *deploy = (struct deploy_job *)self;
    /* The instance may have begun to run by itself while the job was paused. */
    if (deploy->phase > DEPLOY_START && self->service->runs_by_itself) deploy->phase = DEPLOY_WAIT;
    switch (deploy->phase) {
    case DEPLOY_STORE: return store(deploy);
    case DEPLOY_START: return start(deploy);
    case DEPLOY_COPY: return copy(deploy);
    case DEPLOY_COMMIT: return commit(deploy);
    case DEPLOY_WAIT: return wait_for_activation(deploy);
    }
    UNREACHABLE();
}

static void close_deploy(struct service_job *self, enum job_state ending)
{
    struct deploy_job *deploy = (struct deploy_job *)self;
    snapshot_driver_close(&deploy->snapshots);
    self->service->starts_from_beginning = false;
    if (ending != JOB_DONE && deploy->phase != DEPLOY_STORE)
        service_restart_replication(self->service);
}

struct service_job *deploy_job_new(struct service *service, struct text yaml, bool full,
                                   enum deploy_extent extent)
{
    static const struct service_job_methods methods = {step_deploy, close_deploy};
    struct deploy_job *deploy = service_job_new(service, &methods, ACTIVITY_DEPLOY, sizeof *deploy);
    deploy->request = (struct deploy_request){.yaml = yaml, .full = full};
    deploy->extent = extent;
    return &deploy->job;
}

/* The service cleans up when a replication job starts, so the first step restarts replication. */
static enum status step_cleanup(struct service_job *self)
{
    step_begin(self->service, &self->actor);
    if (self->actor.steps == 0) {
        service_disturbed(self->service);
        service_restart_replication(self->service);
    }
    bool done = false;
    enum status status = cleanup_step(((struct cleanup_job *)self)->cleanup, &done);
    return job_step_end(self, status, done);
}

static void close_cleanup(struct service_job *self, enum job_state ending)
{
    (void)ending;
    cleanup_close(((struct cleanup_job *)self)->cleanup);
}

struct service_job *cleanup_job_new(struct service *service)
{
    static const struct service_job_methods methods = {step_cleanup, close_cleanup};
    struct cleanup_job *job = service_job_new(service, &methods, ACTIVITY_CLEANUP, sizeof *job);
    job->cleanup = cleanup_open(&service->context);
    return &job->job;
}
