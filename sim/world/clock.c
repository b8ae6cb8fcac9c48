#include "sim/world/clock.h"

#include <inttypes.h>

#include "core/base/number.h"

enum { MOST_KEEPALIVES = 10000000, KEEPALIVES_BEFORE_SKIP = 100, KEEPALIVES_IN_A_SKIP = 1000000 };

struct next_step {
    struct instance *instance;
    struct due due;
    bool is_idle;  /* No instance has more to do than keepalives. */
    bool may_stir; /* But a keepalive of one of them may start other work. */
};

/* What each instance has said of its next step. An answer holds until that instance takes a step,
 * or the time or the source's log moves on. Only `known` need be set at first. */
struct answers {
    uint64_t known, busy, stirring; /* A bit for each instance. */
    int64_t now_ms, head;
    struct due of[WORLD_MAX_INSTANCES];
    struct instance *first; /* Its step was the last to be chosen. */
};

_Static_assert(WORLD_MAX_INSTANCES <= 64, "`known` needs a bit for each instance");

static uint64_t bit_of(const struct instance *instance) { return UINT64_C(1) << instance->index; }

static enum status ask(struct instance *instance, struct answers *answers)
{
    struct due *due = &answers->of[instance->index];
    bool is_idle = true;
    enum status status = instance->service->methods->due(instance->service, due, &is_idle);
    uint64_t bit = bit_of(instance);
    answers->known |= bit;
    answers->busy = (answers->busy & ~bit) | (is_idle ? 0 : bit);
    answers->stirring = (answers->stirring & ~bit) | (due->may_stir ? bit : 0);
    return status;
}

static enum status choose_first(struct world *world, struct answers *answers)
{
    /* Instances that are equally due step in order, so the next is mostly the same or a neighbour.
     */
    if (answers->known && answers->first) {
        struct due latest = answers->of[answers->first->index];
        enum status status = ask(answers->first, answers);
        if (status != STATUS_OK) return status;
        for (size_t i = answers->first->index; i < world->instances.count; i++) {
            answers->first = world->instances.items[i];
            if (answers->first->replication && !due_before(latest, answers->of[i]))
                return STATUS_OK;
        }
    }
    answers->first = NULL;
    struct due soonest = {.time_ms = NEVER};
    vector_each (instance, &world->instances) {
        if (!(*instance)->replication) continue;
        enum status status =
            answers->known & bit_of(*instance) ? STATUS_OK : ask(*instance, answers);
        if (status != STATUS_OK) return status;
        if (!due_before(answers->of[(*instance)->index], soonest)) continue;
        answers->first = *instance;
        soonest = answers->of[(*instance)->index];
    }
    return STATUS_OK;
}

static enum status find_next(struct world *world, struct answers *answers, struct next_step *next)
{
    int64_t head = source_db_head(&world->source);
    if (!answers->known || answers->now_ms != world->now_ms || answers->head != head)
        answers->known = answers->busy = answers->stirring = 0;
    answers->now_ms = world->now_ms;
    answers->head = head;

    enum status status = choose_first(world, answers);
    struct instance *first = answers->first;
    *next = (struct next_step){first,
                               first ? answers->of[first->index] : (struct due){.time_ms = NEVER},
                               .is_idle = !answers->busy, .may_stir = answers->stirring != 0};
    return status;
}

static enum status take(struct world *world, const struct next_step *next)
{
    REQUIRE(next->instance);
    enum status status = world_take_step(world);
    if (status != STATUS_OK) return status;
    world->now_ms = next->due.time_ms;
    world->default_deployed_at = -1;
    enum job_progress progress;
    return instance_step(next->instance, next->instance->replication, NULL, &progress);
}

/* In a world at rest, each keepalive of an instance does what the one before did. So after a
 * hundred in a row, the instance is told to count the rest without making them. */
static enum status skip_keepalives(const struct next_step *taken, int *in_a_row, int64_t until_ms)
{
    *in_a_row += taken->due.is_keepalive;
    if (*in_a_row < KEEPALIVES_BEFORE_SKIP || !taken->due.ends_keepalive) return STATUS_OK;
    *in_a_row = 0;
    /* Nothing hears of Ctrl-C or of progress during a skip, so each one is short. */
    int64_t period_ms = taken->instance->context.knobs.keepalive_ms;
    if ((until_ms - taken->due.time_ms) / KEEPALIVES_IN_A_SKIP > period_ms)
        until_ms = taken->due.time_ms + period_ms * KEEPALIVES_IN_A_SKIP;
    struct arena scratch = {0};
    enum status status = instance_run(taken->instance, "skip-keepalives",
                                      DOCUMENT(&scratch, {"until", item_i64(until_ms)}), NULL);
    arena_free(&scratch);
    return status;
}

/* Keepalives cannot be skipped during a deploy, and years of them would then run for hours. */
static enum status limit_keepalives(const struct world *world, int64_t duration_ms)
{
    int64_t keepalives = 0;
    vector_each (instance, &world->instances) {
        const struct knobs *knobs = &(*instance)->context.knobs;
        if (!(*instance)->replication || knobs->keepalive_ms == 0) continue;
        int64_t shortest_ms = knobs->keepalive_check_ms + knobs->commit_us / US_PER_MS;
        keepalives += duration_ms / max_i64(knobs->keepalive_ms, shortest_ms);
    }
    int64_t limit = max_i64(MOST_KEEPALIVES, world->in_use->context.knobs.settle_steps);
    if (keepalives <= limit) return STATUS_OK;
    return error_set(world->context.error, STATUS_BAD_INPUT,
                     "this makes about %" PRId64 " keepalives, more than the limit of %" PRId64
                     "; raise keepalive_ms, or raise the limit with settle_steps",
                     keepalives, limit);
}

enum status clock_advance(struct world *world, int64_t duration_ms)
{
    if (duration_ms > START_TIME_MS + CLOCK_MAX_MS - world->now_ms)
        return error_set(world->context.error, STATUS_BAD_INPUT,
                         "virtual time ends 100 years after its start");
    enum status status = limit_keepalives(world, duration_ms);
    if (status != STATUS_OK) return status;

    int64_t until_ms = world->now_ms + duration_ms;
    int in_a_row[WORLD_MAX_INSTANCES] = {0};
    struct answers answers;
    answers.known = 0;
    for (;;) {
        struct next_step next;
        status = find_next(world, &answers, &next);
        if (status == STATUS_OK && next.due.time_ms >= until_ms) break;
        /* The step budget is there to stop endless work, and work that moves the clock will end. */
        if (next.due.time_ms > world->now_ms) world_renew_steps(world);
        if (status == STATUS_OK) status = take(world, &next);
        if (status != STATUS_OK) return status;

        int *count = &in_a_row[next.instance->index];
        if (next.is_idle && !next.may_stir)
            status = skip_keepalives(&next, count, until_ms);
        else
            *count = 0;
        if (status != STATUS_OK) return status;
    }
    world->now_ms = until_ms;
    return STATUS_OK;
}

enum status clock_tick(struct world *world, bool *idle)
{
    struct next_step next;
    struct answers answers;
    answers.known = 0;
    enum status status = find_next(world, &answers, &next);
    /* The keepalives of two instances may overlap for ever. The world therefore counts as idle
     * whenever the next step does not finish a keepalive. */
    *idle = next.is_idle && !next.due.ends_keepalive;
    if (status != STATUS_OK || *idle) return status;
    /* Keepalives do not count against the step budget, because an idle instance makes any number of
     * them while a slow instance catches up. */
    if (next.due.is_keepalive || next.due.ends_keepalive) world->steps_left++;
    return take(world, &next);
}
