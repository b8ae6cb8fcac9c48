/* Snapshots by hand. They take no time, even on an instance that runs by itself. */
#include "core/catalog/stream.h"
#include "core/service/jobs.h"

static void close_snapshot(struct snapshot_driver *driver)
{
    snapshot_close(driver->snapshot);
    driver->snapshot = NULL;
}

void snapshot_driver_close(struct snapshot_driver *driver)
{
    close_snapshot(driver);
    buffer_free(&driver->finished_table);
}

/* Asks storage, since a writer does not learn that a snapshot has ended until it next writes. */
static enum status open_if_unfinished(struct replication_job *job, struct snapshot_driver *driver)
{
    struct arena scratch = {0};
    struct replication_stream stream = {0};
    bool unfinished = false;
    enum status status = stream_load(&job->service->context, job->stream, &scratch, &stream);
    vector_each (config, &stream.configs)
        unfinished |= state_is_live(config->state) && !config->snapshot_done;
    arena_free(&scratch);
    return unfinished ? snapshot_open(job->writer, driver->table, &driver->snapshot) : status;
}

/* Opens the next snapshot that has work to do. If there is none, the driver is done. */
static enum status open_next(struct service *service, struct actor *actor,
                             struct snapshot_driver *driver)
{
    while (!driver->snapshot) {
        struct replication_job *job;
        enum status status = replication_find_started(service, driver->stream, &job);
        driver->done = !job;
        if (status != STATUS_OK || !job) return status;

        step_begin(service, actor);
        status = step_end(service, open_if_unfinished(job, driver));
        if (status != STATUS_OK) return status;
        if (driver->snapshot && snapshot_next(driver->snapshot) == SNAPSHOT_NOTHING)
            close_snapshot(driver);
        driver->stream = job->stream + !driver->snapshot;
    }
    return STATUS_OK;
}

static enum status choose(struct pacer *self, struct replication_job *job, struct action *action)
{
    (void)job;
    *action = (struct action){ACTION_COPY, .snapshot = ((struct snapshot_driver *)self)->snapshot};
    return STATUS_OK;
}

static enum status copy(struct service *service, struct actor *actor,
                        struct snapshot_driver *driver)
{
    /* A deploy may have stopped the stream. The snapshot learns that at its next write. */
    struct replication_job stopped = {service, driver->stream, .is_served = true}, *job;
    enum status status = replication_find(service, driver->stream, &job);
    if (status != STATUS_OK) return status;
    if (!job || job->stream != driver->stream) job = &stopped;

    struct action action;
    driver->pacer = (struct pacer){choose, .stands_apart = true};
    status = replication_step(job, &driver->pacer, actor, &action);
    if (status == STATUS_CONFLICT) close_snapshot(driver);
    if (status != STATUS_OK) return status == STATUS_CONFLICT ? STATUS_OK : status;

    if (action.copied.step == SNAPSHOT_TABLE_DONE) {
        buffer_append(&driver->finished_table, action.copied.table);
        driver->finished_rows = action.copied.rows;
    }
    /* A batcher writes a marker when it starts, and that marker's commit activates the config. */
    if (action.copied.step == SNAPSHOT_MARKED_DONE && service->runs_by_itself)
        service_restart_replication(service);
    if (action.copied.done) {
        close_snapshot(driver);
        driver->stream++;
    }
    return STATUS_OK;
}

enum status snapshot_driver_step(struct service *service, struct actor *actor,
                                 struct snapshot_driver *driver)
{
    enum activity activity = actor->activity;
    actor->activity = ACTIVITY_SNAPSHOT;
    driver->finished_table.size = 0;
    enum status status = open_next(service, actor, driver);
    if (status == STATUS_OK && driver->snapshot) status = copy(service, actor, driver);
    /* Looking ahead lets the job end with its last copy, and not with an empty step after it. */
    if (status == STATUS_OK && !driver->done) status = open_next(service, actor, driver);
    actor->activity = activity;
    return status;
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
    /* A write whose reply was lost may have ended the snapshot, and only a restart would then
     * bring the commit that activates the config. */
    if (ending == JOB_FAILED && self->service->runs_by_itself)
        service_restart_replication(self->service);
}

struct service_job *snapshot_job_new(struct service *service, struct text table)
{
    static const struct service_job_methods methods = {step, close_job};
    struct snapshot_job *job = service_job_new(service, &methods, ACTIVITY_SNAPSHOT, sizeof *job);
    job->driver.table = table;
    return &job->job;
}
