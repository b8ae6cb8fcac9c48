/* The table of emitters: how likely each is, and when it makes sense. */
#include "sim/tools/explore/emit.h"

static bool a_client_is_behind(const struct generator *gen)
{
    for (int i = 0; i < gen->client_count; i++)
        if (gen->clients[i].is_behind) return true;
    return false;
}

#define ANY_SCENARIO FEATURE_TOTAL

/* The entries after the last emitter are zero. */
struct emitters {
    struct emitter {
        void (*emit)(struct generator *gen);
        int weight, weight_in_race;
        enum feature needs;
        bool makes_sense; /* At this point of the scenario. */
    } items[MOST_EMITTERS];
};

static struct emitters emitters_now(const struct generator *gen)
{
    bool may_request = !gen->may_lack_active_config;
    return (struct emitters){{
        {change_rows, 8, 6, ANY_SCENARIO, true},
        {change_every_table, 1, 2, ANY_SCENARIO, true},
        {generate_rows, 5, 2, FEATURE_BURSTS, true},
        {emit_change_and_commit, 14, 20, ANY_SCENARIO, true},
        {emit_commit, 14, 20, ANY_SCENARIO, gen->uncommitted > 0},
        {emit_commit_in_part, 14, 10, FEATURE_PARTIAL_COMMITS,
         gen->uncommitted > 0 && by_hand(gen)},
        {emit_settle, 2, 0, ANY_SCENARIO, gen->uncommitted > 0},
        {change_knobs, 5, 1, FEATURE_KNOB_CHANGES, true},
        {emit_compact, 12, 20, FEATURE_COMPACTION, gen->uncompacted > 0},
        {emit_wait, 1, 2, FEATURE_COMPACTION, by_hand(gen) && can(gen, CAN_VIRTUAL_TIME)},
        {emit_read, 10, 2, FEATURE_READS, !has(gen, FEATURE_CONFIGS)},
        {emit_listing, 2, 0, ANY_SCENARIO, true},
        {emit_race, 26, 1, FEATURE_PAUSES, gen->paused_count < MOST_PAUSED},
        {emit_step, 8, 1, FEATURE_PAUSES, gen->paused_count > 0},
        {emit_resume, 10, 0, FEATURE_PAUSES, gen->paused_count > 0},
        {emit_add_client, 2, 1, FEATURE_CLIENTS, gen->client_count < MOST_CLIENTS},
        {emit_sync, 18, 2, FEATURE_CLIENTS, a_client_is_behind(gen)},
        {emit_missed_change, 3, 0, FEATURE_CLIENTS, has(gen, FEATURE_COMPACTION)},
        {emit_missed_membership, 8, 0, FEATURE_LOOKUPS, gen->client_count > 0},
        {emit_reconnect, 4, 0, FEATURE_RECONNECTS, true},
        {emit_subscribe, 6, 0, FEATURE_SUBSCRIPTIONS, true},
        {emit_write_checkpoint, 7, 3, FEATURE_WRITE_CHECKPOINTS, may_request},
        {emit_upload, 5, 2, FEATURE_WRITE_CHECKPOINTS, may_request},
        {emit_watch, 1, 0, FEATURE_WRITE_CHECKPOINTS, may_request},
        /* The event's id is known only while there has been one config. */
        {emit_queue_checkpoint, 4, 2, FEATURE_CUSTOM_CHECKPOINTS, gen->config_count == 1},
        {emit_watch, 2, 1, FEATURE_CUSTOM_CHECKPOINTS, may_request},
        {emit_checkpoint_mode, 1, 0, FEATURE_CUSTOM_CHECKPOINTS, by_hand(gen)},
        {emit_deploy, 6, 1, FEATURE_DEPLOYS, true},
        {emit_whole_deploy, 1, 12, FEATURE_DEPLOYS, !gen->is_held},
        {emit_snapshot, 10, 10, FEATURE_DEPLOYS, gen->is_held},
        {emit_cleanup, 5, 8, FEATURE_DEPLOYS, gen->needs_cleanup},
        {emit_switch_instance, 4, 0, FEATURE_INSTANCES, gen->instance_count > 1},
        {add_instance, 1, 0, FEATURE_INSTANCES, gen->instance_count < MOST_INSTANCES - 1},
        {emit_crash, 3, 0, FEATURE_CRASHES, true},
        {emit_fail, 6, 2, FEATURE_FAILURES, true},
    }};
}

void choose_weights(struct generator *gen)
{
    struct emitters all = emitters_now(gen);
    for (size_t i = 0; i < MOST_EMITTERS && all.items[i].emit; i++) {
        if (all.items[i].needs != ANY_SCENARIO && !has(gen, all.items[i].needs)) continue;
        gen->weights[i] = all.items[i].weight * between(gen, 1, 4);
        gen->rival_weights[i] = all.items[i].weight_in_race << between(gen, 0, 3);
    }
}

static void emit_one(struct generator *gen, const int *usual_weights)
{
    struct emitters all = emitters_now(gen);
    int weights[MOST_EMITTERS];
    for (size_t i = 0; i < MOST_EMITTERS; i++)
        weights[i] = all.items[i].makes_sense ? usual_weights[i] : 0;
    all.items[weighted(gen, weights, MOST_EMITTERS)].emit(gen);
}

void emit_any(struct generator *gen) { emit_one(gen, gen->weights); }

void emit_rival(struct generator *gen) { emit_one(gen, gen->rival_weights); }
