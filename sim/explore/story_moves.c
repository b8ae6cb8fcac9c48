/* The moves that a scenario is made of, and when each makes sense. */
#include "sim/explore/story.h"

enum { NO_CLIENT = -1 };

static bool by_hand(const struct story *story) { return !has(story, FEATURE_INSTANCES); }

/* Pauses the command just written, now and then, after at most `most_steps` steps. */
static bool maybe_pause(struct story *story, int most_steps, int client)
{
    bool pauses = story->pauses_next || (has(story, FEATURE_PAUSES) && chance(story, 12));
    story->pauses_next = false;
    if (!pauses || story->is_ending || story->paused_count == MOST_PAUSED) return false;
    /* Jobs are short, so the early steps are the likeliest to be reached. */
    int steps = between(story, 1, most_steps);
    if (chance(story, 50)) steps = between(story, 1, steps);
    story->paused[story->paused_count++] = (struct paused_job){++story->job_count, client};
    more(story, " steps=%d as=j%d", steps, story->job_count);
    return true;
}

static void forget_job(struct story *story, int index)
{
    story->paused[index] = story->paused[--story->paused_count];
}

static void go_on_with(struct story *story, int index)
{
    int number = story->paused[index].number;
    if (has(story, FEATURE_CRASHES) && chance(story, 30)) {
        command(story, "crash j%d", number);
    } else if (chance(story, 25)) {
        command(story, "resume j%d steps=%d", number, between(story, 1, 2));
        return;
    } else {
        command(story, "resume j%d", number);
    }
    forget_job(story, index);
}

static void resume(struct story *story)
{
    go_on_with(story, between(story, 0, story->paused_count - 1));
}

static void published(struct story *story)
{
    story->uncompacted += story->waiting;
    story->waiting = 0;
    for (int i = 0; i < story->client_count; i++) story->clients[i].is_behind = true;
}

static void commit(struct story *story)
{
    if (by_hand(story)) {
        command(story, "commit");
        maybe_pause(story, 1, NO_CLIENT);
    } else {
        int longest_ms = chance(story, 50) ? 60 : chance(story, 90) ? 800 : 6000;
        command(story, "advance %d", between(story, 1, longest_ms));
    }
    published(story);
}

static void commit_in_part(struct story *story)
{
    int waiting = story->waiting;
    bool flushes = waiting == 1 || chance(story, 50);
    command(story, "%s", flushes ? "flush" : "commit");
    if (!flushes || (waiting > 1 && chance(story, 50)))
        more(story, " changes=%d", between(story, 1, waiting - 1));
    if (flushes) return;
    published(story);
    story->waiting = 1;
}

static void change_and_commit(struct story *story)
{
    change_rows(story);
    commit(story);
}

static int an_old_op(struct story *story)
{
    int ops_per_change = has(story, FEATURE_CONFIGS) ? between(story, 1, 2) : 1;
    return between(story, 0, story->changes * ops_per_change);
}

static void compact(struct story *story)
{
    if (has(story, FEATURE_SCHEDULE) && chance(story, 60)) {
        command(story, "advance %s", ONE_OF(story, "1m", "6m", "6m", "11m", "3h", "8d"));
        command(story, "compact mode=due");
    } else {
        command(story, "compact%s", chance(story, 30) ? " mode=chunks" : "");
    }
    if (has(story, FEATURE_OLD_HORIZONS) && chance(story, 50))
        more(story, " max_op=%d", an_old_op(story));
    if (!maybe_pause(story, 6, NO_CLIENT) && chance(story, 80)) story->uncompacted = 0;
}

/* Only the default config's bucket has a name that the generator can be sure of. */
static void read_storage(struct story *story)
{
    if (chance(story, 40)) {
        command(story, "checksum global.1.1[]%s", chance(story, 70) ? " cached=true" : "");
        return;
    }
    command(story, "%s global.1.1[]", ONE_OF(story, "read", "read", "read-call"));
    int after = chance(story, 50) ? an_old_op(story) : 0;
    more(story, " after=%d", after);
    if (chance(story, 70)) more(story, " until=%d", after + between(story, 0, 8));
}

static void use_instance(struct story *story, int instance)
{
    if (instance != story->instance_in_use) command(story, "use n%d", instance + 1);
    story->instance_in_use = instance;
}

static void switch_instance(struct story *story)
{
    int further = between(story, 1, story->instance_count - 1);
    use_instance(story, (story->instance_in_use + further) % story->instance_count);
}

void declare_client(struct story *story, int client)
{
    story->clients[client] = (struct story_client){story->instance_in_use, .is_behind = true};
    command(story, "client k%d user=u%d", client + 1, between(story, 1, story->user_count));
}

static void add_client(struct story *story) { declare_client(story, story->client_count++); }

static int a_client(struct story *story)
{
    int client = between(story, 0, story->client_count - 1);
    for (int i = 0; i < story->client_count && !story->clients[client].is_behind; i++)
        client = (client + 1) % story->client_count;
    return client;
}

static void sync_client(struct story *story, int client)
{
    for (int i = 0; i < story->paused_count; i++) {
        if (story->paused[i].client != client) continue;
        go_on_with(story, i);
        return;
    }
    command(story, "sync k%d", client + 1);
    story->clients[client].connected = true;
    story->clients[client].is_behind = maybe_pause(story, 8, client);
}

static void sync(struct story *story) { sync_client(story, a_client(story)); }

static void interrupt_client(struct story *story, int client)
{
    story->clients[client].is_behind = true;
    for (int i = story->paused_count; i-- > 0;)
        if (story->paused[i].client == client) forget_job(story, i);
}

static void reconnect(struct story *story)
{
    int client = between(story, 0, story->client_count - 1);
    if (story->clients[client].connected && chance(story, 80)) {
        command(story, "disconnect k%d", client + 1);
        story->clients[client].connected = false;
    } else {
        use_instance(story, story->clients[client].instance);
        command(story, "client k%d user=u%d", client + 1, between(story, 1, story->user_count));
    }
    interrupt_client(story, client);
}

static void subscribe(struct story *story)
{
    int client = a_client(story);
    command(story, "subscribe k%d picked {\"list\":\"l%d\"}", client + 1, between(story, 1, 2));
    interrupt_client(story, client);
}

static void request_write_checkpoint(struct story *story)
{
    command(story, "write-checkpoint k%d", a_client(story) + 1);
    if (chance(story, 10)) more(story, " number=%d", between(story, 1, 6));
    maybe_pause(story, 1, NO_CLIENT);
    story->waiting++;
}

void deploy_config_named(struct story *story, int number)
{
    command(story, "deploy c%d", number);
    if (number > 1 && chance(story, 8)) more(story, " full");
    story->is_held =
        has(story, FEATURE_DEPLOYS) && chance(story, story->config_count > 1 ? 55 : 10);
    if (story->is_held)
        more(story, " hold");
    else if (story->config_count > 1)
        story->is_held = maybe_pause(story, 6, NO_CLIENT);
    if (!story->is_held) published(story);
    story->needs_cleanup = story->config_count > 1;
}

static void deploy(struct story *story)
{
    if (story->config_count > 1 && chance(story, 20)) {
        deploy_config_named(story, between(story, 1, story->config_count - 1));
        return;
    }
    write_edited_config(story);
    deploy_config_named(story, story->config_count);
}

static void snapshot(struct story *story)
{
    command(story, "snapshot");
    if (chance(story, 10))
        more(story, " %s", ONE_OF(story, "items", "notes"));
    else
        story->is_held = false;
    maybe_pause(story, 6, NO_CLIENT);
    story->waiting++;
}

static void cleanup(struct story *story)
{
    command(story, "cleanup");
    story->needs_cleanup = maybe_pause(story, 5, NO_CLIENT);
}

static void crash(struct story *story)
{
    command(story, "crash");
    for (int i = 0; i < story->client_count; i++)
        if (story->clients[i].instance == story->instance_in_use)
            story->clients[i] = (struct story_client){story->instance_in_use, .is_behind = true};
    if (story->instance_count <= 1) story->paused_count = 0;
}

static void fail(struct story *story)
{
    command(story, "fail %s", ONE_OF(story, "error", "lost-reply"));
    if (!by_hand(story) && chance(story, 50)) more(story, " on=marker");
    if (chance(story, 60)) more(story, " after=%d", between(story, 1, 5));
    if (chance(story, 10)) more(story, " times=2");
}

static void settle(struct story *story)
{
    command(story, "settle");
    story->paused_count = 0;
    story->is_held = false;
    published(story);
    for (int i = 0; i < story->client_count; i++)
        story->clients[i].is_behind = !story->clients[i].connected;
}

/* What the rest of the system does while one job stands still. */
static void meanwhile(struct story *story)
{
    for (int rounds = between(story, 1, 2); rounds > 0; rounds--) {
        if (story->waiting == 0 || chance(story, 70)) change_rows(story);
        if (chance(story, 90)) commit(story);
        if (has(story, FEATURE_COMPACTION) && chance(story, 65)) {
            if (chance(story, 15)) command(story, "advance 11m");
            compact(story);
        }
        if (story->client_count && chance(story, 25)) sync(story);
    }
}

/* Races need a job caught half way with work to do, which separate moves rarely arrange. */
static void overtake(struct story *story)
{
    int weights[] = {story->client_count ? 6 : 0, has(story, FEATURE_COMPACTION) ? 2 : 0,
                     story->is_held ? 12 : 0, has(story, FEATURE_WRITE_CHECKPOINTS) ? 2 : 0, 1};
    static void (*const starts[])(struct story *) = {sync, compact, snapshot,
                                                     request_write_checkpoint, commit};
    void (*start)(struct story *) = starts[weighted(story, weights, COUNT_OF(weights))];
    if (start == commit || start == sync || start == compact) change_rows(story);
    if (start == sync || start == compact) commit(story);

    int paused = story->paused_count, job = story->job_count + 1;
    story->pauses_next = true;
    start(story);
    story->pauses_next = false;
    if (story->paused_count <= paused) return;
    meanwhile(story);
    for (int i = 0; i < story->paused_count; i++)
        if (story->paused[i].number == job) go_on_with(story, i);
}

static bool changes_wait(const struct story *story) { return story->waiting > 0; }
static bool changes_wait_by_hand(const struct story *story)
{
    return story->waiting > 0 && by_hand(story);
}
static bool ops_are_new(const struct story *story) { return story->uncompacted > 0; }
static bool bucket_is_known(const struct story *story) { return !has(story, FEATURE_CONFIGS); }
static bool jobs_are_paused(const struct story *story) { return story->paused_count > 0; }
static bool has_room_for_a_job(const struct story *story)
{
    return story->paused_count < MOST_PAUSED;
}
static bool has_room_for_a_client(const struct story *story)
{
    return story->client_count < MOST_CLIENTS;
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
    {change_and_commit, 14, ANY_STORY, NULL},
    {commit, 14, ANY_STORY, changes_wait},
    {commit_in_part, 14, FEATURE_PARTIAL_COMMITS, changes_wait_by_hand},
    {settle, 2, ANY_STORY, changes_wait},
    {change_knobs, 5, FEATURE_KNOB_CHANGES, NULL},
    {compact, 12, FEATURE_COMPACTION, ops_are_new},
    {read_storage, 10, FEATURE_READS, bucket_is_known},
    {overtake, 10, FEATURE_PAUSES, has_room_for_a_job},
    {resume, 12, FEATURE_PAUSES, jobs_are_paused},
    {add_client, 2, FEATURE_CLIENTS, has_room_for_a_client},
    {sync, 18, FEATURE_CLIENTS, a_client_is_behind},
    {reconnect, 4, FEATURE_RECONNECTS, NULL},
    {subscribe, 4, FEATURE_SUBSCRIPTIONS, NULL},
    {request_write_checkpoint, 7, FEATURE_WRITE_CHECKPOINTS, NULL},
    {deploy, 6, FEATURE_DEPLOYS, NULL},
    {snapshot, 10, FEATURE_DEPLOYS, deploy_is_held},
    {cleanup, 5, FEATURE_DEPLOYS, configs_have_stopped},
    {switch_instance, 4, FEATURE_INSTANCES, has_other_instances},
    {crash, 3, FEATURE_CRASHES, NULL},
    {fail, 6, FEATURE_FAILURES, NULL},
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

void end_quietly(struct story *story)
{
    settle(story);
    story->is_ending = true;
    if (story->needs_cleanup) cleanup(story);
    /* A newcomer sees what storage holds now, whatever the others were sent before. */
    if (has_room_for_a_client(story)) add_client(story);
    for (int client = 0; client < story->client_count; client++)
        if (story->clients[client].is_behind) sync_client(story, client);
}
