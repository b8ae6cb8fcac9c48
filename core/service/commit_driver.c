/* Flushes and commits by hand. Paused jobs share the instance's writers, as they would in one
 * process, so whichever job steps next goes on from where the others left off. */
#include "core/base/number.h"
#include "core/service/jobs.h"

static int64_t end_of_transaction(struct source *source, int64_t lsn)
{
    while (lsn > 0 && !source->methods->entry(source, lsn).ends_transaction) lsn++;
    return lsn;
}

static enum status choose(struct pacer *self, struct replication_job *job, struct action *action)
{
    struct commit_driver *driver = (struct commit_driver *)self;
    struct source *source = job->service->source;
    int64_t until = end_of_transaction(source, max_i64(driver->until, job->cursor));
    while (!job->flushing && job->cursor < until) {
        struct source_entry entry = source->methods->entry(source, ++job->cursor);
        if (!entry_is_marker(&entry)) job->flushing = writer_save(job->writer, &entry);
    }
    bool flushes = job->flushing || !driver->commits || writer_buffered(job->writer) > 0;
    *action = (struct action){flushes ? ACTION_FLUSH : ACTION_COMMIT, .lsn = job->cursor};
    driver->ends_stream = job->cursor == until && flushes != driver->commits;
    return STATUS_OK;
}

struct commit_driver commit_driver_new(int64_t until, bool commits)
{
    return (struct commit_driver){.pacer.choose = choose, .until = until, .commits = commits};
}

enum status commit_driver_step(struct service *service, struct commit_driver *driver)
{
    struct replication_job *job;
    enum status status = replication_find_started(service, driver->stream, &job);
    driver->done = !job;
    if (status != STATUS_OK || !job) return status;

    int64_t stream = job->stream;
    bool is_last = job == *vector_last(&service->replication);
    struct action action;
    status = replication_step(job, &driver->pacer, &job->actor, &action);
    if (status == STATUS_OK && action.done && driver->ends_stream) {
        driver->stream = stream + 1;
        driver->done = is_last;
    }
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

struct commit_job {
    struct service_job job;
    struct commit_driver driver;
};

static enum status step(struct service_job *self)
{
    struct commit_driver *driver = &((struct commit_job *)self)->driver;
    enum status status = commit_driver_step(self->service, driver);
    if (driver->done) self->progress = PROGRESS_DONE;
    return status;
}

/* Unflushed changes live in the writers. If the job is killed or fails, close them, as a crash
 * would. */
static void close_job(struct service_job *self, enum job_state ending)
{
    if (ending != JOB_DONE) service_restart_replication(self->service);
}

enum status commit_job_new(struct service *service, int64_t changes, bool commits,
                           struct service_job **made)
{
    static const struct service_job_methods methods = {step, close_job};
    struct source *source = service->source;
    int64_t until = source->methods->head(source);
    struct replication_job *oldest = NULL;
    enum status status =
        changes == INT64_MAX ? STATUS_OK : replication_find_started(service, 0, &oldest);
    if (status != STATUS_OK) return status;
    if (oldest) {
        int64_t lsn = oldest->cursor;
        while (changes > 0 && lsn < until) {
            struct source_entry entry = source->methods->entry(source, ++lsn);
            changes -= !entry_is_marker(&entry);
        }
        until = end_of_transaction(source, lsn);
    }
    struct commit_job *job = service_job_new(service, &methods, ACTIVITY_REPLICATE, sizeof *job);
    job->driver = commit_driver_new(until, commits);
    *made = &job->job;
    return STATUS_OK;
}
