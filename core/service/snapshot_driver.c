/* Snapshots by hand. They take no time, even on an instance that runs by itself. */
#include "core/base/explain.h"
#include "core/catalog/stream.h"
#include "core/service/jobs.h"

void snapshot_driver_close(struct snapshot_driver *driver) { buffer_free(&driver->finished_table); }

static void close_snapshot(struct replication_job *job)
{
    snapshot_close(job->snapshot);
    job->snapshot = NULL;
}

/* Asks storage, since a writer does not learn that a snapshot has ended until it next writes. */
static enum status open_if_unfinished(struct replication_job *job, struct text table)
{
    struct arena scratch = {0};
    struct replication_stream stream = {0};
    bool unfinished = false;
    enum status status = stream_load(&job->service->context, job->stream, &scratch, &stream);
    vector_each (config, &stream.configs)
        unfinished |= state_is_live(config->state) && !config->snapshot_done;
    arena_free(&scratch);
    return unfinished ? snapshot_open(job->writer, table, &job->snapshot) : status;
}

enum status snapshot_prepare(struct replication_job *job, struct actor *actor, struct text table)
{
    struct service *service = job->service;
    step_begin(service, actor);
    enum status status = step_end(service, job->snapshot ? snapshot_choose(job->snapshot, table)
                                                         : open_if_unfinished(job, table));
    if (status == STATUS_CONFLICT) {
        replication_stop(job);
        service_refresh_replication(service);
    } else if (job->snapshot && snapshot_next(job->snapshot) == SNAPSHOT_NOTHING) {
        close_snapshot(job);
    }
    return status;
}

static enum status choose(struct pacer *self, struct replication_job *job, struct action *action)
{
    (void)self;
    *action = (struct action){ACTION_COPY, .snapshot = job->snapshot};
    return STATUS_OK;
}

enum status snapshot_copy(struct replication_job *job, struct actor *actor,
                          struct snapshot_result *copied)
{
    struct action action;
    enum activity activity = actor->activity;
    actor->activity = ACTIVITY_SNAPSHOT;
    enum status status =
        replication_step(job, &(struct pacer){choose, .stands_apart = true}, actor, &action);
    actor->activity = activity;
    *copied = action.copied;
    if (status != STATUS_OK) close_snapshot(job);
    return status;
}

/* Finds the next job whose snapshot has work to do. If there is none, the driver is done. */
static enum status find_work(struct service *service, struct actor *actor,
                             struct snapshot_driver *driver, struct replication_job **found)
{
    for (;;) {
        enum status status = replication_find_started(service, driver->stream, found);
        struct replication_job *job = *found;
        driver->done = !job;
        if (status != STATUS_OK || !job) return status;

        driver->stream = job->stream;
        status = snapshot_prepare(job, actor, driver->table);
        if (status == STATUS_CONFLICT) continue;
        if (status != STATUS_OK || job->snapshot) return status;
        if (!driver->table.data) job->holds_snapshots = false;
        driver->stream++;
    }
}

static enum status copy(struct replication_job *job, struct actor *actor,
                        struct snapshot_driver *driver)
{
    struct service *service = job->service;
    struct snapshot_result copied;
    enum status status = snapshot_copy(job, actor, &copied);
    if (status != STATUS_OK) return status == STATUS_CONFLICT ? STATUS_OK : status;

    if (copied.step == SNAPSHOT_TABLE_DONE) {
        buffer_append(&driver->finished_table, copied.table);
        driver->finished_rows = copied.rows;
    }
    /* A batcher writes a marker when it starts, and that marker's commit activates the config. */
    if (copied.step == SNAPSHOT_MARKED_DONE && service->runs_by_itself) {
        service_restart_replication(service);
        driver->stream++;
    }
    return STATUS_OK;
}

enum status snapshot_driver_begin(struct service *service, struct actor *actor,
                                  struct snapshot_driver *driver)
{
    struct replication_job *job;
    return find_work(service, actor, driver, &job);
}

enum status snapshot_driver_step(struct service *service, struct actor *actor,
                                 struct snapshot_driver *driver)
{
    struct replication_job *job;
    driver->finished_table.size = 0;
    enum status status = find_work(service, actor, driver, &job);
    if (status == STATUS_OK && !job)
        explain(&service->context, "has nothing to copy: no snapshot%s is unfinished",
                driver->table.data ? " of that table" : "");
    if (status == STATUS_OK && job) status = copy(job, actor, driver);
    /* Looking ahead lets the job end with its last copy, and not with an empty step after it. */
    return status == STATUS_OK && job ? find_work(service, actor, driver, &job) : status;
}

static enum status step(struct service_job *self)
{
    struct snapshot_driver *driver = &((struct snapshot_job *)self)->driver;
    enum status status = snapshot_driver_step(self->service, &self->actor, driver);
    if (status != STATUS_OK || !driver->done) return status;
    if (!driver->table.data) service_hold_snapshots(self->service, false);
    self->progress = PROGRESS_DONE;
    return STATUS_OK;
}

static void close_job(struct service_job *self, enum job_state ending)
{
    snapshot_driver_close(&((struct snapshot_job *)self)->driver);
    /* A page that was read and not flushed lives in the replication job, and goes with it. A write
     * whose reply was lost may also have ended the snapshot, and only a restart would then bring a
     * batcher to the commit that activates the config. */
    if (ending != JOB_DONE) service_restart_replication(self->service);
}

struct service_job *snapshot_job_new(struct service *service, struct text table)
{
    static const struct service_job_methods methods = {step, close_job};
    struct snapshot_job *job = service_job_new(service, &methods, ACTIVITY_SNAPSHOT, sizeof *job);
    job->driver.table = table;
    return &job->job;
}
