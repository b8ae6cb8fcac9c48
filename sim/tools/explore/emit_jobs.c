/* Emits pauses, races, crashes and failed writes. */
#include "sim/tools/explore/emit.h"

bool maybe_pause(struct generator *gen, int most_steps, int client)
{
    bool pauses = gen->pauses_next || (has(gen, FEATURE_PAUSES) && chance(gen, 12));
    gen->pauses_next = false;
    if (!pauses || gen->is_ending || gen->paused_count == MOST_PAUSED) return false;
    /* Jobs are short, so the early steps are the likeliest to be reached. */
    int steps = between(gen, 1, most_steps);
    if (chance(gen, 50)) steps = between(gen, 1, steps);
    gen->paused[gen->paused_count++] = (struct paused_job){++gen->job_count, client};
    more(gen, " steps=%d as=j%d", steps, gen->job_count);
    return true;
}

void forget_job(struct generator *gen, int index)
{
    gen->paused[index] = gen->paused[--gen->paused_count];
}

void resume_or_crash(struct generator *gen, int index)
{
    int number = gen->paused[index].number;
    if (has(gen, FEATURE_CRASHES) && chance(gen, 45)) {
        command(gen, "crash j%d", number);
    } else if (chance(gen, 25)) {
        command(gen, "resume j%d steps=%d", number, between(gen, 1, 2));
        return;
    } else {
        command(gen, "resume j%d", number);
    }
    forget_job(gen, index);
}

void emit_resume(struct generator *gen)
{
    resume_or_crash(gen, between(gen, 0, gen->paused_count - 1));
}

static void replace_the_config(struct generator *gen)
{
    write_edited_config(gen);
    deploy_numbered(gen, gen->config_count);
    if (gen->is_held) emit_snapshot(gen);
    if (gen->uncommitted || !by_hand(gen)) emit_commit(gen);
}

/* Emits other work while one job is paused. */
static void emit_rivals(struct generator *gen, enum job_kind paused)
{
    /* A deploy would cancel a paused snapshot and end the race, so it is rarer then. */
    if (has(gen, FEATURE_DEPLOYS) && chance(gen, paused == JOB_SNAPSHOT ? 8 : 35)) {
        replace_the_config(gen);
        if (chance(gen, 70)) emit_cleanup(gen);
        return;
    }
    for (int rounds = between(gen, 1, 2); rounds > 0; rounds--) {
        if (chance(gen, 15))
            change_every_table(gen);
        else if (chance(gen, 45))
            change_one_row(gen);
        else if (gen->uncommitted == 0 || chance(gen, 70))
            change_rows(gen);
        if (chance(gen, 90)) emit_commit(gen);
        if (has(gen, FEATURE_COMPACTION) && chance(gen, 65)) {
            if (by_hand(gen) && can(gen, CAN_VIRTUAL_TIME) && chance(gen, 15))
                command(gen, "advance 11m");
            emit_compact(gen);
        }
        if (gen->client_count && chance(gen, 25)) emit_sync(gen);
    }
}

static void give_work_to(struct generator *gen, enum job_kind kind)
{
    if (kind == JOB_CLEANUP && !gen->needs_cleanup) replace_the_config(gen);
    if (kind == JOB_CLEANUP || kind == JOB_REQUEST) return;
    if (kind == JOB_SNAPSHOT && gen->is_held) return;
    /* Sync first at times: a connected client gets a checkpoint diff, and a new one does not. */
    if (kind == JOB_SYNC && chance(gen, 40)) emit_sync(gen);
    if (chance(gen, 50))
        change_every_table(gen);
    else
        change_rows(gen);
    if (kind != JOB_COMMIT) emit_commit(gen);
    if (kind == JOB_SNAPSHOT) hold_a_deploy(gen);
}

/* Gives a job work, pauses it half way, runs other work, and resumes it. Independent emitters would
 * rarely produce that order. */
void emit_race(struct generator *gen)
{
    static void (*const starts[JOB_KINDS])(struct generator *) = {
        [JOB_SYNC] = emit_sync,         [JOB_COMPACT] = emit_compact,
        [JOB_SNAPSHOT] = emit_snapshot, [JOB_REQUEST] = emit_write_checkpoint,
        [JOB_COMMIT] = emit_commit,     [JOB_CLEANUP] = emit_cleanup};
    int weights[JOB_KINDS] = {
        [JOB_SYNC] = gen->client_count ? 6 : 0,
        [JOB_COMPACT] = has(gen, FEATURE_COMPACTION) ? 2 : 0,
        [JOB_SNAPSHOT] = gen->is_held ? 12 : 4 * has(gen, FEATURE_DEPLOYS),
        [JOB_REQUEST] = has(gen, FEATURE_WRITE_CHECKPOINTS) && !gen->may_lack_active_config ? 2 : 0,
        [JOB_COMMIT] = 1,
        [JOB_CLEANUP] = 2 * has(gen, FEATURE_DEPLOYS)};
    enum job_kind kind = (enum job_kind)weighted(gen, weights, JOB_KINDS);
    if (has(gen, FEATURE_TINY_KNOBS) && chance(gen, 50)) shorten_steps(gen, kind);
    give_work_to(gen, kind);

    int paused = gen->paused_count, job = gen->job_count + 1;
    gen->pauses_next = true;
    starts[kind](gen);
    gen->pauses_next = false;
    if (gen->paused_count <= paused) return;
    emit_rivals(gen, kind);
    for (int i = 0; i < gen->paused_count; i++)
        if (gen->paused[i].number == job) resume_or_crash(gen, i);
    /* Check progress now, because the next write could wake a stalled job and hide the bug. */
    if (chance(gen, 15)) emit_settle(gen);
}

void use_instance(struct generator *gen, int instance)
{
    if (instance != gen->instance_in_use) command(gen, "use n%d", instance + 1);
    gen->instance_in_use = instance;
}

void emit_switch_instance(struct generator *gen)
{
    int further = between(gen, 1, gen->instance_count - 1);
    use_instance(gen, (gen->instance_in_use + further) % gen->instance_count);
}

void emit_crash(struct generator *gen)
{
    command(gen, "crash");
    for (int i = 0; i < gen->client_count; i++) {
        if (gen->clients[i].instance != gen->instance_in_use) continue;
        gen->clients[i].connected = false;
        gen->clients[i].is_behind = true;
    }
    if (gen->instance_count <= 1) gen->paused_count = 0;
}

void emit_fail(struct generator *gen)
{
    command(gen, "fail %s", ONE_OF(gen, "error", "lost-reply"));
    if (!by_hand(gen) && chance(gen, 50)) more(gen, " on=marker");
    if (chance(gen, 60)) more(gen, " after=%d", between(gen, 1, 5));
    if (chance(gen, 10)) more(gen, " times=2");
}

void emit_settle(struct generator *gen)
{
    command(gen, "settle");
    gen->paused_count = 0;
    gen->is_held = gen->may_lack_active_config = false;
    gen->is_at_rest = true;
    note_published(gen);
    for (int i = 0; i < gen->client_count; i++)
        gen->clients[i].is_behind = !gen->clients[i].connected;
}
