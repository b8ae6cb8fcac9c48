/* How likely each move is, and when it makes sense. */
#include "sim/tools/explore/moves.h"

static bool changes_wait(const struct story *story) { return story->waiting > 0; }
static bool changes_wait_by_hand(const struct story *story)
{
    return story->waiting > 0 && by_hand(story);
}
static bool ops_are_new(const struct story *story) { return story->uncompacted > 0; }
static bool bucket_is_known(const struct story *story) { return !has(story, FEATURE_CONFIGS); }
static bool event_id_is_known(const struct story *story) { return story->config_count == 1; }
static bool jobs_are_paused(const struct story *story) { return story->paused_count > 0; }
static bool has_room_for_a_job(const struct story *story)
{
    return story->paused_count < MOST_PAUSED;
}
static bool has_room_for_a_client(const struct story *story)
{
    return story->client_count < MOST_CLIENTS;
}
static bool has_room_for_an_instance(const struct story *story)
{
    return story->instance_count < MOST_INSTANCES - 1;
}
static bool has_other_instances(const struct story *story) { return story->instance_count > 1; }
static bool deploy_is_held(const struct story *story) { return story->is_held; }
static bool configs_have_stopped(const struct story *story) { return story->needs_cleanup; }

static bool a_client_is_behind(const struct story *story)
{
    for (int i = 0; i < story->client_count; i++)
        if (story->clients[i].is_behind) return true;
    return false;
}

#define ANY_STORY FEATURE_TOTAL

static const struct move {
    void (*make)(struct story *story);
    int weight;
    enum feature needs;
    bool (*makes_sense)(const struct story *story); /* Null if it always does. */
} moves[] = {
    {change_rows, 8, ANY_STORY, NULL},
    {move_change_and_commit, 14, ANY_STORY, NULL},
    {move_commit, 14, ANY_STORY, changes_wait},
    {move_commit_in_part, 14, FEATURE_PARTIAL_COMMITS, changes_wait_by_hand},
    {move_settle, 2, ANY_STORY, changes_wait},
    {change_knobs, 5, FEATURE_KNOB_CHANGES, NULL},
    {move_compact, 12, FEATURE_COMPACTION, ops_are_new},
    {move_read, 10, FEATURE_READS, bucket_is_known},
    {move_look, 1, ANY_STORY, NULL},
    {move_overtake, 16, FEATURE_PAUSES, has_room_for_a_job},
    {move_resume, 12, FEATURE_PAUSES, jobs_are_paused},
    {move_add_client, 2, FEATURE_CLIENTS, has_room_for_a_client},
    {move_sync, 18, FEATURE_CLIENTS, a_client_is_behind},
    {move_reconnect, 4, FEATURE_RECONNECTS, NULL},
    {move_subscribe, 4, FEATURE_SUBSCRIPTIONS, NULL},
    {move_write_checkpoint, 7, FEATURE_WRITE_CHECKPOINTS, NULL},
    {move_queue_checkpoint, 4, FEATURE_CUSTOM_CHECKPOINTS, event_id_is_known},
    {move_deploy, 6, FEATURE_DEPLOYS, NULL},
    {move_snapshot, 10, FEATURE_DEPLOYS, deploy_is_held},
    {move_cleanup, 5, FEATURE_DEPLOYS, configs_have_stopped},
    {move_switch_instance, 4, FEATURE_INSTANCES, has_other_instances},
    {add_instance, 1, FEATURE_INSTANCES, has_room_for_an_instance},
    {move_crash, 3, FEATURE_CRASHES, NULL},
    {move_fail, 6, FEATURE_FAILURES, NULL},
};

_Static_assert(COUNT_OF(moves) <= MOST_MOVES, "each move has a weight in the story");

void choose_weights(struct story *story)
{
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (moves[i].needs == ANY_STORY || has(story, moves[i].needs))
            story->weights[i] = moves[i].weight * between(story, 1, 4);
}

void make_a_move(struct story *story)
{
    int weights[COUNT_OF(moves)];
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        weights[i] = !moves[i].makes_sense || moves[i].makes_sense(story) ? story->weights[i] : 0;
    moves[weighted(story, weights, COUNT_OF(moves))].make(story);
}
