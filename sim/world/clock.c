#include "sim/world/clock.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/world/replicas.h"

enum { MOST_KEEPALIVES = 10000000 };

struct event {
    struct instance *instance;
    struct replication_job *replica;
    struct batcher_due due;
};

static struct batcher_due due_of(const struct world *world, const struct replication_job *replica)
{
    if (replica->batcher) return batcher_due(replica->batcher, world->now_ms);
    return (struct batcher_due){.time_ms = max_i64(replica->restart_ms, world->now_ms)};
}

static bool comes_before(struct batcher_due a, struct batcher_due b)
{
    return a.time_ms != b.time_ms ? a.time_ms < b.time_ms : a.appends && !b.appends;
}

/* Each job has just one event pending, and there are few jobs, so the queue is a search. */
static enum status next_event(struct world *world, struct event *next, bool *only_keepalives)
{
    *next = (struct event){.due.time_ms = NEVER};
    *only_keepalives = true;
    vector_each (each, &world->instances) {
        struct instance *instance = *each;
        if (instance->by_hand) continue;
        enum status status = replicas_load(instance);
        if (status != STATUS_OK) return status;
        vector_each (replica, &instance->replicas) {
            struct batcher_due due = due_of(world, replica);
            *only_keepalives &= due.is_keepalive || due.ends_keepalive;
            if (comes_before(due, next->due)) *next = (struct event){instance, replica, due};
        }
    }
    return STATUS_OK;
}

static enum status bring_up(struct instance *instance, struct replication_job *replica)
{
    enum status status = replica_open(instance, replica);
    if (status != STATUS_OK) return status;
    struct batcher_options options = {.source = &instance->world->source.port,
                                      .writer = replica->writer,
                                      .policy = instance->policy,
                                      .identity = replica->actor.serial,
                                      .writer_started = replica->started,
                                      .takes_snapshots = !instance->holds_snapshots};
    replica->batcher = batcher_open(&instance->context, &options, instance->world->now_ms);
    return STATUS_OK;
}

static enum status step_batcher(const struct event *event, bool *configs_changed)
{
    struct instance *instance = event->instance;
    struct replication_job *replica = event->replica;
    int64_t failures_left = instance->marker_failure.times;
    replica->actor.activity = event->due.is_snapshot ? ACTIVITY_SNAPSHOT : ACTIVITY_REPLICATE;
    step_begin(instance, &replica->actor);

    struct batcher_result result;
    enum status status = batcher_step(replica->batcher, instance->world->now_ms, &result);
    replica->started = batcher_has_started(replica->batcher);
    if (event->due.is_snapshot || instance->marker_failure.times != failures_left)
        instance_disturbed(instance);
    if (status == STATUS_OK) {
        *configs_changed = result.commit.configs_changed;
        instance->lag.flushes += result.flushes;
        instance->lag.commits += result.commit.published && !result.was_keepalive;
        if (result.commit.done)
            replica_committed(instance, replica, result.lsn, result.cursor, &result.commit);
    }
    status = step_end(instance, status);
    if (status != STATUS_OK || !result.ended_snapshot) return status;
    return replica_snapshot_ended(instance, replica->stream);
}

static enum status take(struct world *world, const struct event *event)
{
    REQUIRE(event->replica);
    enum status status = world_may_go_on(world, ACTIVITY_REPLICATE);
    if (status != STATUS_OK) return status;
    world->now_ms = event->due.time_ms;
    world->default_deployed_at = -1;

    bool configs_changed = false;
    status = event->replica->batcher ? step_batcher(event, &configs_changed)
                                     : bring_up(event->instance, event->replica);
    if (status_is_lost_write(status) || status == STATUS_REFUSED) {
        replica_close(event->replica);
        event->replica->restart_ms = world->now_ms + event->instance->context.knobs.restart_ms;
        /* The service would log a refusal and try again, perhaps for ever. Our user must see it. */
        return status == STATUS_REFUSED ? status : STATUS_OK;
    }
    if (configs_changed || status == STATUS_CONFLICT) instance_restart_jobs(event->instance);
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

/* Each keepalive is a real commit, so years of them would run for hours. */
static enum status limit_keepalives(const struct world *world, int64_t duration_ms)
{
    int64_t keepalives = 0;
    vector_each (instance, &world->instances) {
        const struct knobs *knobs = &(*instance)->context.knobs;
        if ((*instance)->by_hand || knobs->keepalive_ms == 0) continue;
        keepalives += duration_ms /
                      max_i64(knobs->keepalive_ms, knobs->keepalive_check_ms + knobs->commit_ms);
    }
    int64_t limit = max_i64(MOST_KEEPALIVES, world->in_use->context.knobs.settle_steps);
    if (keepalives <= limit) return STATUS_OK;
    return error_set(world->setup.context.error, STATUS_BAD_INPUT,
                     "this makes about %" PRId64 " keepalives, more than the limit of %" PRId64
                     "; raise keepalive_ms, or raise the limit with settle_steps",
                     keepalives, limit);
}

enum status clock_advance(struct world *world, int64_t duration_ms)
{
    if (duration_ms > START_TIME_MS + CLOCK_MAX_MS - world->now_ms)
        return error_set(world->setup.context.error, STATUS_BAD_INPUT,
                         "virtual time ends 100 years after its start");
    enum status status = limit_keepalives(world, duration_ms);
    if (status != STATUS_OK) return status;

    int64_t until_ms = world->now_ms + duration_ms;
    for (;;) {
        struct event event;
        bool only_keepalives;
        status = next_event(world, &event, &only_keepalives);
        if (status == STATUS_OK && event.due.time_ms >= until_ms) break;
        /* While time moves, the command is sure to end. */
        if (event.due.time_ms > world->now_ms) world_renew_steps(world);
        if (status == STATUS_OK) status = take(world, &event);
        if (status != STATUS_OK) return status;
    }
    world->now_ms = until_ms;
    return STATUS_OK;
}

enum status clock_tick(struct world *world, bool *idle)
{
    struct event event;
    enum status status = next_event(world, &event, idle);
    /* Keepalives may overlap for ever, so rest begins before the next one, not after the last. */
    *idle &= !event.due.ends_keepalive;
    if (status != STATUS_OK || *idle) return status;
    /* An idle instance's keepalives go on for as long as a slow instance takes, and are no work. */
    if (event.due.is_keepalive || event.due.ends_keepalive) world->steps_left++;
    return take(world, &event);
}
