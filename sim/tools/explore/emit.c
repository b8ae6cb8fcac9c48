/* The table of emitters: how likely each is, and when it makes sense. */
#include "sim/tools/explore/emit.h"

static bool has_uncommitted(const struct generator *gen) { return gen->uncommitted > 0; }
static bool can_commit_by_hand(const struct generator *gen)
{
    return gen->uncommitted > 0 && by_hand(gen);
}
static bool has_uncompacted(const struct generator *gen) { return gen->uncompacted > 0; }
static bool bucket_is_known(const struct generator *gen) { return !has(gen, FEATURE_CONFIGS); }
static bool event_id_is_known(const struct generator *gen) { return gen->config_count == 1; }
static bool jobs_are_paused(const struct generator *gen) { return gen->paused_count > 0; }
static bool has_room_for_a_job(const struct generator *gen)
{
    return gen->paused_count < MOST_PAUSED;
}
static bool has_room_for_a_client(const struct generator *gen)
{
    return gen->client_count < MOST_CLIENTS;
}
static bool has_room_for_an_instance(const struct generator *gen)
{
    return gen->instance_count < MOST_INSTANCES - 1;
}
static bool has_other_instances(const struct generator *gen) { return gen->instance_count > 1; }
static bool deploy_is_held(const struct generator *gen) { return gen->is_held; }
static bool configs_have_stopped(const struct generator *gen) { return gen->needs_cleanup; }

static bool a_client_is_behind(const struct generator *gen)
{
    for (int i = 0; i < gen->client_count; i++)
        if (gen->clients[i].is_behind) return true;
    return false;
}

#define ANY_SCENARIO FEATURE_TOTAL

static const struct emitter {
    void (*emit)(struct generator *gen);
    int weight;
    enum feature needs;
    bool (*makes_sense)(const struct generator *gen); /* Null if it always does. */
} emitters[] = {
    {change_rows, 8, ANY_SCENARIO, NULL},
    {emit_change_and_commit, 14, ANY_SCENARIO, NULL},
    {emit_commit, 14, ANY_SCENARIO, has_uncommitted},
    {emit_commit_in_part, 14, FEATURE_PARTIAL_COMMITS, can_commit_by_hand},
    {emit_settle, 2, ANY_SCENARIO, has_uncommitted},
    {change_knobs, 5, FEATURE_KNOB_CHANGES, NULL},
    {emit_compact, 12, FEATURE_COMPACTION, has_uncompacted},
    {emit_read, 10, FEATURE_READS, bucket_is_known},
    {emit_listing, 1, ANY_SCENARIO, NULL},
    {emit_race, 16, FEATURE_PAUSES, has_room_for_a_job},
    {emit_resume, 12, FEATURE_PAUSES, jobs_are_paused},
    {emit_add_client, 2, FEATURE_CLIENTS, has_room_for_a_client},
    {emit_sync, 18, FEATURE_CLIENTS, a_client_is_behind},
    {emit_reconnect, 4, FEATURE_RECONNECTS, NULL},
    {emit_subscribe, 4, FEATURE_SUBSCRIPTIONS, NULL},
    {emit_write_checkpoint, 7, FEATURE_WRITE_CHECKPOINTS, NULL},
    {emit_queue_checkpoint, 4, FEATURE_CUSTOM_CHECKPOINTS, event_id_is_known},
    {emit_deploy, 6, FEATURE_DEPLOYS, NULL},
    {emit_snapshot, 10, FEATURE_DEPLOYS, deploy_is_held},
    {emit_cleanup, 5, FEATURE_DEPLOYS, configs_have_stopped},
    {emit_switch_instance, 4, FEATURE_INSTANCES, has_other_instances},
    {add_instance, 1, FEATURE_INSTANCES, has_room_for_an_instance},
    {emit_crash, 3, FEATURE_CRASHES, NULL},
    {emit_fail, 6, FEATURE_FAILURES, NULL},
};

_Static_assert(COUNT_OF(emitters) <= MOST_EMITTERS, "each emitter has a weight in the generator");

void choose_weights(struct generator *gen)
{
    for (size_t i = 0; i < COUNT_OF(emitters); i++)
        if (emitters[i].needs == ANY_SCENARIO || has(gen, emitters[i].needs))
            gen->weights[i] = emitters[i].weight * between(gen, 1, 4);
}

void emit_any(struct generator *gen)
{
    int weights[COUNT_OF(emitters)];
    for (size_t i = 0; i < COUNT_OF(emitters); i++)
        weights[i] = !emitters[i].makes_sense || emitters[i].makes_sense(gen) ? gen->weights[i] : 0;
    emitters[weighted(gen, weights, COUNT_OF(emitters))].emit(gen);
}
