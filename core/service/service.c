#include "core/service/service.h"

#include "core/base/explain.h"
#include "core/bucket/cache.h"
#include "core/service/replication.h"

void service_open(struct service *service) { service->cache = checksum_cache_new(); }

void service_close(struct service *service)
{
    service_restart_replication(service);
    vector_free(&service->replication);
    checksum_cache_free(service->cache);
}

void service_restart_replication(struct service *service)
{
    vector_each (job, &service->replication) {
        replication_stop(*job);
        free(*job);
    }
    service->replication.count = 0;
    service->knows_streams = false;
}

void service_refresh_replication(struct service *service)
{
    /* A batcher reads `holds_snapshots` only when it opens, so it must be restarted. */
    if (service->runs_by_itself) service_restart_replication(service);
    service->knows_streams = false;
}

void service_hold_snapshots(struct service *service, bool holds)
{
    /* As above, a batcher would not notice the change without a restart. */
    if (service->holds_snapshots != holds && service->runs_by_itself)
        service_restart_replication(service);
    service->holds_snapshots = holds;
}

void service_crash(struct service *service)
{
    struct checksum_cache *empty = checksum_cache_new();
    service_close(service);
    service->cache = empty;
    if (service->runs_by_itself)
        service->down_until_ms = *service->now_ms + service->context.knobs.restart_ms;
}

void service_disturbed(struct service *service)
{
    observer_notify(&service->context, &(struct notice){.kind = NOTICE_DISTURBANCE});
}

struct actor actor_new(struct service *service, enum activity activity)
{
    return (struct actor){activity, .serial = ++service->last_serial, .max_op = INT64_MAX};
}

void step_begin(struct service *service, struct actor *actor)
{
    REQUIRE(!service->actor);
    service->actor = actor;
    observer_notify(&service->context, &(struct notice){NOTICE_STEP_BEGIN, .actor = actor});
}

enum status step_end(struct service *service, enum status status)
{
    if (status_is_lost_write(status)) {
        explain(&service->context, "fails: %s", service->context.error->message);
        service_disturbed(service);
    }
    observer_notify(&service->context, &(struct notice){NOTICE_STEP_END, .actor = service->actor});
    service->actor->steps++;
    service->actor = NULL;
    bool objects = service->context.observer->objects;
    return objects && status != STATUS_ENVIRONMENT ? STATUS_BROKEN : status;
}

void *service_job_new(struct service *service, const struct service_job_methods *methods,
                      enum activity activity, size_t size)
{
    struct service_job *job = heap_zeroed(1, size);
    *job = (struct service_job){methods, service, actor_new(service, activity), PROGRESS_MADE};
    return job;
}

enum status service_job_step(struct service_job *job)
{
    job->progress = PROGRESS_MADE;
    return job->methods->step(job);
}

void service_job_close(struct service_job *job, enum job_state ending)
{
    if (job->methods->close) job->methods->close(job, ending);
    free(job);
}

enum status job_step_end(struct service_job *job, enum status status, bool is_last)
{
    job->actor.finished = is_last && status == STATUS_OK;
    if (job->actor.finished) job->progress = PROGRESS_DONE;
    return step_end(job->service, status);
}
