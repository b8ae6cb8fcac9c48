/* Flushes and commits by hand. Paused jobs share the instance's writers, as they would in one
 * process, so whichever job steps next goes on from where the others left off. */
#include "core/base/explain.h"
#include "core/base/number.h"
#include "core/service/jobs.h"

static int64_t end_of_transaction(struct source *source, int64_t lsn)
{
    while (lsn > 0 && !source->methods->entry(source, lsn).ends_transaction) lsn++;
    return lsn;
}

static bool has_more_to_read(const struct replication_job *job)
{
    return job->batch.is_open && !job->flushing && job->cursor < job->batch.until;
}

static enum status choose_reading(struct pacer *self, struct replication_job *job,
                                  struct action *action)
{
    (void)self;
    struct source *source = job->service->source;
    while (has_more_to_read(job)) {
        struct source_entry entry = source->methods->entry(source, job->cursor + 1);
        if (!entry_is_marker(&entry) && writer_meet(job->writer, entry.table)) {
            action->kind = ACTION_RESOLVE;
            break;
        }
        job->cursor++;
        if (!entry_is_marker(&entry)) job->flushing = writer_save(job->writer, &entry);
    }
    return STATUS_OK;
}

/* Saves changes until a flush is due, and gives new tables their source tables. */
static enum status read_log(struct replication_job *job)
{
    struct action action;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && has_more_to_read(job))
        status =
            replication_step(job, &(struct pacer){.choose = choose_reading}, &job->actor, &action);
    return status;
}

struct batch_pacer {
    struct pacer pacer;
    struct replication_job *job;
};

/* The resume LSN moves only at the end of a batch, so a crash reads the whole batch again. */
static enum status choose_writing(struct pacer *self, struct replication_job *job,
                                  struct action *action)
{
    (void)self;
    if (job->batch.commits && !writer_buffered(job->writer))
        *action = (struct action){job->batch.precedes_gate ? ACTION_FLUSH : ACTION_COMMIT,
                                  .lsn = job->cursor};
    else if (job->batch.commits || job->cursor < job->batch.until)
        *action = (struct action){ACTION_FLUSH, .lsn = KEEP_RESUME_LSN};
    else
        *action = (struct action){ACTION_FLUSH, .lsn = job->cursor};
    return STATUS_OK;
}

static enum status follow_writing(struct pacer *self, const struct action *action)
{
    struct replication_job *job = ((struct batch_pacer *)self)->job;
    if (action->done && action->lsn != KEEP_RESUME_LSN) job->batch.is_open = false;
    if (action->commit.published && job->snapshot) snapshot_note_commit(job->snapshot);
    return STATUS_OK;
}

static enum status write_batch(struct replication_job *job, struct commit_driver *driver)
{
    struct batch_pacer pacer = {{.choose = choose_writing, .follow = follow_writing}, job};
    struct action action;
    enum status status;
    /* A commit is one step, however many transactions it takes to erase the tombstones. */
    do {
        status = replication_step(job, &pacer.pacer, &job->actor, &action);
    } while (status == STATUS_OK && action.kind == ACTION_COMMIT && !action.done);

    /* An activation restarts the job, which must not make the driver commit a second time. */
    if (status == STATUS_OK && action.commit.configs_changed && driver->phase == COMMIT_STREAMS)
        driver->stream++;
    return status;
}

/* Moves on to the driver's next phase with this job, if it can without a step. */
static enum status move_on(struct replication_job *job, struct commit_driver *driver, bool *moved)
{
    enum status status = STATUS_OK;
    if (driver->phase == COMMIT_COPIES)
        status = snapshot_prepare(job, &job->actor, (struct text){0});
    if (status != STATUS_OK) return status;
    *moved = driver->phase == COMMIT_COPIES ? !job->snapshot : !job->batch.is_open;
    if (!*moved) return driver->phase == COMMIT_COPIES ? STATUS_OK : read_log(job);

    if (driver->phase == COMMIT_COPIES) {
        driver->phase = COMMIT_WAITS;
    } else if (driver->phase == COMMIT_WAITS) {
        int64_t until =
            end_of_transaction(job->service->source, max_i64(driver->until, job->cursor));
        job->batch = (struct log_batch){true, driver->commits, .until = until};
        driver->phase = COMMIT_STREAMS;
        if (until > job->cursor)
            explain(&job->service->context,
                    "reads positions (%" PRId64 ", %" PRId64
                    "] of the source's log for stream %" PRId64,
                    job->cursor, until, job->stream);
        else
            explain(&job->service->context,
                    "finds no change to read after position %" PRId64 " for stream %" PRId64, until,
                    job->stream);
    } else if (driver->commits && !driver->has_copied && !job->holds_snapshots &&
               writer_needs_snapshot(job->writer)) {
        driver->has_copied = true;
        driver->phase = COMMIT_COPIES;
    } else {
        driver->stream++;
    }
    return STATUS_OK;
}

/* Finds the job in which the driver has its next step to take. If there is none, it is done. */
static enum status find_work(struct service *service, struct commit_driver *driver,
                             struct replication_job **found)
{
    for (bool moved = true; moved;) {
        enum status status = replication_find_started(service, driver->stream, found);
        struct replication_job *job = *found;
        driver->done = !job;
        if (status != STATUS_OK || !job) return status;

        if (job->actor.serial != driver->job_serial)
            *driver = (struct commit_driver){driver->until, job->stream, driver->commits,
                                             .job_serial = job->actor.serial};
        status = move_on(job, driver, &moved);
        if (status == STATUS_CONFLICT)
            moved = true;
        else if (status != STATUS_OK)
            return status;
    }
    return STATUS_OK;
}

struct commit_driver commit_driver_new(int64_t until, bool commits)
{
    return (struct commit_driver){.until = until, .commits = commits};
}

enum status commit_driver_begin(struct service *service, struct commit_driver *driver)
{
    struct replication_job *job;
    return find_work(service, driver, &job);
}

enum status commit_driver_step(struct service *service, struct commit_driver *driver)
{
    struct replication_job *job;
    struct snapshot_result copied;
    enum status status = find_work(service, driver, &job);
    if (status == STATUS_OK && !job)
        explain(&service->context, "has nothing left to do: %s",
                driver->stream ? "another job has finished its batch" : "no stream replicates");
    if (status != STATUS_OK || !job) return status;
    status = driver->phase == COMMIT_COPIES ? snapshot_copy(job, &job->actor, &copied)
                                            : write_batch(job, driver);
    return status == STATUS_OK || status == STATUS_CONFLICT ? find_work(service, driver, &job)
                                                            : status;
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
