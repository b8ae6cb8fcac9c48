#include "sim/world/replicas.h"

#include "core/bucket/compactor.h"
#include "core/catalog/stream.h"
#include "sim/world/world.h"

enum status replicas_load(struct instance *instance)
{
    if (!instance->replicas_stale) return STATUS_OK;
    struct arena scratch = {0};
    struct replication_streams streams = {0};
    struct actor actor = actor_new(instance->world, ACTIVITY_QUERY);
    step_begin(instance, &actor);
    enum status status = step_end(instance, streams_load(&instance->context, &scratch, &streams));

    for (size_t i = 0; status == STATUS_OK && i < streams.count; i++) {
        const struct replication_stream *stream = &streams.items[i];
        if (stream->state != STATE_ACTIVE && stream->state != STATE_PROCESSING) continue;
        vector_push(&instance->replicas,
                    (struct replication_job){.stream = stream->id,
                                             .is_served = stream->state == STATE_ACTIVE,
                                             .restart_ms = instance->down_until_ms});
    }
    instance->replicas_stale = status != STATUS_OK;
    arena_free(&scratch);
    return status;
}

enum status replica_from(struct instance *instance, int64_t stream, struct replication_job **found)
{
    enum status status = replicas_load(instance);
    *found = NULL;
    vector_each (replica, &instance->replicas)
        if (!*found && replica->stream >= stream) *found = replica;
    return status;
}

enum status replica_open(struct instance *instance, struct replication_job *replica)
{
    if (replica->writer) return STATUS_OK;
    struct writer_options options = {.source = &instance->world->source.port,
                                     .stream = replica->stream,
                                     .checkpoint_event = &instance->checkpoint_event,
                                     .from_beginning = instance->starts_from_beginning};
    replica->actor = actor_new(instance->world, ACTIVITY_REPLICATE);
    step_begin(instance, &replica->actor);
    return step_end(instance, writer_open(&instance->context, &options, &replica->writer));
}

enum status replica_start(struct instance *instance, struct replication_job *replica)
{
    if (replica->started) return STATUS_OK;
    /* A batcher may be part way through starting it, and is not told. */
    if (replica->batcher) replica_close(replica);
    enum status status = replica_open(instance, replica);
    while (status == STATUS_OK && !replica->started) {
        step_begin(instance, &replica->actor);
        status = writer_start_step(replica->writer, instance->world->now_ms, &replica->started);
        status = step_end(instance, status);
    }
    if (status == STATUS_OK)
        replica->cursor = writer_resume_lsn(replica->writer);
    else
        replica_close(replica);
    return status;
}

void replica_close(struct replication_job *replica)
{
    batcher_close(replica->batcher);
    writer_close(replica->writer);
    *replica = (struct replication_job){.stream = replica->stream, .is_served = replica->is_served};
}

enum status replica_snapshot_ended(struct instance *instance, int64_t stream)
{
    struct replication_job *replica;
    enum status status = replica_from(instance, stream, &replica);
    if (status != STATUS_OK || !replica || replica->stream != stream || replica->is_served ||
        !compactor_follows_first_snapshot(&instance->context))
        return status;

    struct actor actor = actor_new(instance->world, ACTIVITY_COMPACT);
    struct compact_request request = {.stream = stream,
                                      .mode = COMPACT_CHUNKS,
                                      .checkpoint = NO_CHECKPOINT,
                                      .max_op = INT64_MAX,
                                      .worker = actor.serial};
    struct compactor *compactor = compactor_open(&instance->context, &request);
    while (status == STATUS_OK && !compactor_done(compactor)) {
        step_begin(instance, &actor);
        status = compactor_step(compactor, instance->world->now_ms);
        actor.finished = compactor_done(compactor);
        status = step_end(instance, status);
    }
    compactor_close(compactor);
    /* The bound on steps was set before these buckets were written. */
    instance->world->steps_left += actor.steps;
    return status_is_lost_write(status) ? STATUS_OK : status;
}

void replica_committed(struct instance *instance, struct replication_job *replica, int64_t lsn,
                       int64_t cursor, const struct commit_result *result)
{
    struct run_event event = {.kind = EVENT_COMMIT, .instance = instance};
    event.commit.stream = replica->stream;
    event.commit.lsn = lsn;
    event.commit.cursor = cursor;
    event.commit.blocked = !result->published;
    world_emit(instance->world, event);
    replica->is_served |= !result->blocked;
    if (result->published && replica->is_served) lag_advance(instance, lsn);
}
