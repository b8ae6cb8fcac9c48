/* Flushes and commits by hand. Paused jobs share the instance's writers, as they would in one
 * process, so whichever steps next goes on from where the others left off. */
#include "core/base/number.h"
#include "sim/world/replicas.h"
#include "sim/world/replication.h"
#include "sim/world/world.h"

static int64_t end_of_transaction(const struct source_db *source, int64_t lsn)
{
    while (lsn > 0 && !source_db_entry(source, lsn).ends_transaction) lsn++;
    return lsn;
}

enum status streaming_begin(struct instance *instance, int64_t changes, bool commits,
                            struct streaming *streaming)
{
    const struct source_db *source = &instance->world->source;
    *streaming = (struct streaming){.until = source_db_head(source), .commits = commits};
    if (changes == INT64_MAX) return STATUS_OK;

    struct replication_job *oldest;
    enum status status = replica_from(instance, 0, &oldest);
    if (status == STATUS_OK && oldest) status = replica_start(instance, oldest);
    if (status != STATUS_OK || !oldest) return status;
    int64_t lsn = oldest->cursor;
    while (changes > 0 && lsn < streaming->until) {
        struct source_entry entry = source_db_entry(source, ++lsn);
        changes -= !entry_is_marker(&entry);
    }
    streaming->until = end_of_transaction(source, lsn);
    return STATUS_OK;
}

static void read_changes(const struct source_db *source, struct replication_job *replica,
                         int64_t until)
{
    while (!replica->flushing && replica->cursor < until) {
        struct source_entry entry = source_db_entry(source, ++replica->cursor);
        if (!entry_is_marker(&entry)) replica->flushing = writer_save(replica->writer, &entry);
    }
}

static enum status step_replica(struct instance *instance, struct replication_job *replica,
                                const struct streaming *streaming, struct commit_result *result)
{
    struct world *world = instance->world;
    int64_t until = end_of_transaction(&world->source, max_i64(streaming->until, replica->cursor));
    read_changes(&world->source, replica, until);

    if (replica->flushing || !streaming->commits || writer_buffered(replica->writer) > 0) {
        bool done = false;
        enum status status =
            writer_flush_step(replica->writer, world->now_ms, replica->cursor, &done);
        replica->flushing = !done;
        result->done = done && replica->cursor == until && !streaming->commits;
        return status;
    }
    enum status status = writer_commit_step(replica->writer, world->now_ms, until, result);
    if (status == STATUS_OK && result->done)
        replica_committed(instance, replica, until, until, result);
    return status;
}

enum status streaming_step(struct instance *instance, struct streaming *streaming)
{
    struct replication_job *replica;
    enum status status = replica_from(instance, streaming->stream, &replica);
    streaming->done = !replica;
    if (status == STATUS_OK && replica) status = replica_start(instance, replica);
    if (status != STATUS_OK || !replica) return status;

    instance->world->default_deployed_at = -1;
    struct commit_result result = {0};
    step_begin(instance, &replica->actor);
    status = step_end(instance, step_replica(instance, replica, streaming, &result));
    if (status == STATUS_OK && result.done) {
        streaming->stream = replica->stream + 1;
        streaming->done = replica == vector_last(&instance->replicas);
    }
    if (status != STATUS_OK || result.configs_changed) instance_restart_jobs(instance);
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

static enum status step(struct job *self)
{
    struct streaming *streaming = &((struct streaming_job *)self)->streaming;
    enum status status = streaming_step(self->instance, streaming);
    if (status == STATUS_OK && streaming->done) self->state = JOB_DONE;
    return status;
}

/* The job's memory is that of the writers. */
static void forget(struct job *self)
{
    if (self->state != JOB_DONE) instance_restart_jobs(self->instance);
}

struct job *streaming_job_new(struct instance *instance, struct streaming streaming)
{
    static const struct job_methods methods = {step, forget, .announces_steps = true};
    REQUIRE(instance->by_hand);
    struct streaming_job *job = job_new(instance, &methods, ACTIVITY_REPLICATE, sizeof *job);
    job->streaming = streaming;
    return &job->job;
}

enum status replication_writer(struct instance *instance, bool newest, struct writer **writer)
{
    struct replication_job *replica;
    enum status status = replica_from(instance, 0, &replica);
    if (status != STATUS_OK) return status;
    if (!replica)
        return error_refuse(instance->context.error, "no-active-config",
                            "no config is replicating");
    if (newest) replica = vector_last(&instance->replicas);
    status = replica_start(instance, replica);
    *writer = replica->writer;
    return status;
}
