/* An instance that runs by itself: each of its replication jobs takes its steps when they are due.
 */
#include "core/base/number.h"
#include "core/service/batching.h"
#include "core/service/jobs.h"

/* There are few jobs, and each has one step pending, so a search serves as the queue. */
static enum status find_next(struct service *service, struct replication_job **next,
                             struct due *soonest, bool *is_idle)
{
    enum status status = replication_find(service, 0, next);
    *soonest = (struct due){.time_ms = NEVER};
    bool may_stir = false;
    vector_each (job, &service->replication) {
        const struct writer *writer = (*job)->writer;
        may_stir |= !writer || writer_is_deploying(writer) || writer_needs_snapshot(writer);
        struct due due = {.time_ms = max_i64((*job)->restart_ms, *service->now_ms)};
        if ((*job)->batcher) due = batcher_due((*job)->batcher);
        *is_idle &= due.is_keepalive || due.ends_keepalive;
        if (!due_before(due, *soonest)) continue;
        *soonest = due;
        *next = *job;
    }
    soonest->may_stir = may_stir;
    return status;
}

enum status replication_due(struct service *service, struct due *due, bool *is_idle)
{
    struct replication_job *next;
    return find_next(service, &next, due, is_idle);
}

int64_t replication_skip_keepalives(struct service *service, int64_t until_ms)
{
    if (service->replication.count != 1 || !service->replication.items[0]->batcher) return 0;
    return batcher_skip_keepalives(service->replication.items[0]->batcher, until_ms);
}

static enum status step(struct service_job *self)
{
    struct replication_job *job;
    struct due due;
    bool is_idle = true;
    enum status status = find_next(self->service, &job, &due, &is_idle);
    if (status != STATUS_OK || !job) return status;
    if (!job->batcher) {
        status = replication_open(job);
        if (status == STATUS_OK) job->batcher = batcher_open(job);
        return status;
    }
    struct action action;
    job->actor.activity = due.is_snapshot ? ACTIVITY_SNAPSHOT : ACTIVITY_REPLICATE;
    status = replication_step(job, batcher_pacer(job->batcher), &job->actor, &action);
    /* The service would also log a refusal and try again, perhaps for ever. Our user must see it.
     */
    return status == STATUS_CONFLICT || status_is_lost_write(status) ? STATUS_OK : status;
}

struct service_job *batching_job_new(struct service *service, enum policy policy)
{
    static const struct service_job_methods methods = {step, NULL};
    service->policy = policy;
    service->runs_by_itself = true;
    service_restart_replication(service);
    return service_job_new(service, &methods, ACTIVITY_REPLICATE, sizeof(struct service_job));
}
