/* Pausing, racing, crashing and failing. */
#include "sim/tools/explore/moves.h"

bool maybe_pause(struct story *story, int most_steps, int client)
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

void forget_job(struct story *story, int index)
{
    story->paused[index] = story->paused[--story->paused_count];
}

void go_on_with(struct story *story, int index)
{
    int number = story->paused[index].number;
    if (has(story, FEATURE_CRASHES) && chance(story, 45)) {
        command(story, "crash j%d", number);
    } else if (chance(story, 25)) {
        command(story, "resume j%d steps=%d", number, between(story, 1, 2));
        return;
    } else {
        command(story, "resume j%d", number);
    }
    forget_job(story, index);
}

void move_resume(struct story *story)
{
    go_on_with(story, between(story, 0, story->paused_count - 1));
}

static void replace_the_config(struct story *story)
{
    write_edited_config(story);
    deploy_numbered(story, story->config_count);
    if (story->is_held) move_snapshot(story);
    if (story->waiting || !by_hand(story)) move_commit(story);
}

/* What the rest of the system does while one job stands still. */
static void meanwhile(struct story *story, enum job_kind paused)
{
    /* A deploy ends a snapshot, and with it the race. */
    if (has(story, FEATURE_DEPLOYS) && chance(story, paused == JOB_SNAPSHOT ? 8 : 35)) {
        replace_the_config(story);
        if (chance(story, 70)) move_cleanup(story);
        return;
    }
    for (int rounds = between(story, 1, 2); rounds > 0; rounds--) {
        if (chance(story, 15))
            change_every_table(story);
        else if (chance(story, 45))
            change_one_row(story);
        else if (story->waiting == 0 || chance(story, 70))
            change_rows(story);
        if (chance(story, 90)) move_commit(story);
        if (has(story, FEATURE_COMPACTION) && chance(story, 65)) {
            if (by_hand(story) && chance(story, 15)) command(story, "advance 11m");
            move_compact(story);
        }
        if (story->client_count && chance(story, 25)) move_sync(story);
    }
}

static void give_work_to(struct story *story, enum job_kind kind)
{
    if (kind == JOB_CLEANUP && !story->needs_cleanup) replace_the_config(story);
    if (kind == JOB_CLEANUP || kind == JOB_REQUEST) return;
    if (kind == JOB_SNAPSHOT && story->is_held) return;
    /* A client in mid-stream is sent a difference, and a new one everything. */
    if (kind == JOB_SYNC && chance(story, 40)) move_sync(story);
    if (chance(story, 50))
        change_every_table(story);
    else
        change_rows(story);
    if (kind != JOB_COMMIT) move_commit(story);
    if (kind == JOB_SNAPSHOT) hold_a_deploy(story);
}

/* Races need a job caught half way with work to do, which separate moves rarely arrange. */
void move_overtake(struct story *story)
{
    static void (*const starts[JOB_KINDS])(struct story *) = {
        [JOB_SYNC] = move_sync,         [JOB_COMPACT] = move_compact,
        [JOB_SNAPSHOT] = move_snapshot, [JOB_REQUEST] = move_write_checkpoint,
        [JOB_COMMIT] = move_commit,     [JOB_CLEANUP] = move_cleanup};
    int weights[JOB_KINDS] = {[JOB_SYNC] = story->client_count ? 6 : 0,
                              [JOB_COMPACT] = has(story, FEATURE_COMPACTION) ? 2 : 0,
                              [JOB_SNAPSHOT] =
                                  story->is_held ? 12 : 4 * has(story, FEATURE_DEPLOYS),
                              [JOB_REQUEST] = has(story, FEATURE_WRITE_CHECKPOINTS) ? 2 : 0,
                              [JOB_COMMIT] = 1,
                              [JOB_CLEANUP] = 2 * has(story, FEATURE_DEPLOYS)};
    enum job_kind kind = (enum job_kind)weighted(story, weights, JOB_KINDS);
    if (has(story, FEATURE_TINY_KNOBS) && chance(story, 50)) shorten_steps(story, kind);
    give_work_to(story, kind);

    int paused = story->paused_count, job = story->job_count + 1;
    story->pauses_next = true;
    starts[kind](story);
    story->pauses_next = false;
    if (story->paused_count <= paused) return;
    meanwhile(story, kind);
    for (int i = 0; i < story->paused_count; i++)
        if (story->paused[i].number == job) go_on_with(story, i);
    /* Before the next write can hide a stall. */
    if (chance(story, 15)) move_settle(story);
}

void use_instance(struct story *story, int instance)
{
    if (instance != story->instance_in_use) command(story, "use n%d", instance + 1);
    story->instance_in_use = instance;
}

void move_switch_instance(struct story *story)
{
    int further = between(story, 1, story->instance_count - 1);
    use_instance(story, (story->instance_in_use + further) % story->instance_count);
}

void move_crash(struct story *story)
{
    command(story, "crash");
    for (int i = 0; i < story->client_count; i++) {
        if (story->clients[i].instance != story->instance_in_use) continue;
        story->clients[i].connected = false;
        story->clients[i].is_behind = true;
    }
    if (story->instance_count <= 1) story->paused_count = 0;
}

void move_fail(struct story *story)
{
    command(story, "fail %s", ONE_OF(story, "error", "lost-reply"));
    if (!by_hand(story) && chance(story, 50)) more(story, " on=marker");
    if (chance(story, 60)) more(story, " after=%d", between(story, 1, 5));
    if (chance(story, 10)) more(story, " times=2");
}

void move_settle(struct story *story)
{
    command(story, "settle");
    story->paused_count = 0;
    story->is_held = false;
    story->is_at_rest = true;
    note_published(story);
    for (int i = 0; i < story->client_count; i++)
        story->clients[i].is_behind = !story->clients[i].connected;
}
