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

/* With no steps, the job runs to its end. */
static void resume(struct generator *gen, int index, int steps)
{
    command(gen, "resume j%d", gen->paused[index].number);
    if (steps) more(gen, " steps=%d", steps);
    if (gen->paused[index].client != NO_CLIENT) allow_client_limits(gen);
    if (!steps) forget_job(gen, index);
}

void resume_or_crash(struct generator *gen, int index)
{
    if (has(gen, FEATURE_CRASHES) && chance(gen, 45)) {
        command(gen, "crash j%d", gen->paused[index].number);
        forget_job(gen, index);
    } else {
        resume(gen, index, chance(gen, 25) ? between(gen, 1, 2) : 0);
    }
}

void emit_resume(struct generator *gen)
{
    resume_or_crash(gen, between(gen, 0, gen->paused_count - 1));
}

void emit_step(struct generator *gen) { resume(gen, between(gen, 0, gen->paused_count - 1), 1); }

/* The job's index among the paused ones, or -1. */
static int find_paused(const struct generator *gen, int number)
{
    int index = gen->paused_count - 1;
    while (index >= 0 && gen->paused[index].number != number) index--;
    return index;
}

static void give_work_to(struct generator *gen, enum job_kind kind)
{
    if (kind == JOB_CLEANUP && !gen->needs_cleanup) emit_whole_deploy(gen);
    if (kind == JOB_CLEANUP || kind == JOB_REQUEST) return;
    if (kind == JOB_SNAPSHOT && gen->is_held) return;
    /* Sync first at times: a connected client gets a checkpoint diff, and a new one does not. */
    if (kind == JOB_SYNC && chance(gen, 60)) emit_sync(gen);
    if (chance(gen, 50))
        change_every_table(gen);
    else
        change_rows(gen);
    if (kind != JOB_COMMIT) emit_commit(gen);
    if (kind == JOB_SNAPSHOT) hold_a_deploy(gen);
}

void choose_races(struct generator *gen)
{
    for (enum job_kind kind = 0; kind < JOB_KINDS; kind++)
        gen->job_weights[kind] = 1 << between(gen, 0, 2);
    gen->settle_percent = (unsigned)between(gen, 0, 50);
    gen->contest_percent = (unsigned)between(gen, 20, 90);
    gen->most_rivals = between(gen, 1, 3);
    gen->step_percent = chance(gen, 35) ? (unsigned)between(gen, 10, 60) : 0;
}

static enum job_kind pick_job(struct generator *gen)
{
    int weights[JOB_KINDS] = {
        [JOB_SYNC] = gen->client_count ? 6 : 0,
        [JOB_COMPACT] = has(gen, FEATURE_COMPACTION) ? 2 : 0,
        [JOB_SNAPSHOT] = gen->is_held ? 12 : 4 * has(gen, FEATURE_DEPLOYS),
        [JOB_REQUEST] = has(gen, FEATURE_WRITE_CHECKPOINTS) && !gen->may_lack_active_config ? 2 : 0,
        [JOB_COMMIT] = 1,
        [JOB_CLEANUP] = 2 * has(gen, FEATURE_DEPLOYS)};
    for (enum job_kind kind = 0; kind < JOB_KINDS; kind++) weights[kind] *= gen->job_weights[kind];
    return (enum job_kind)weighted(gen, weights, JOB_KINDS);
}

static bool has_loose_ends(const struct generator *gen)
{
    return gen->uncommitted || (gen->needs_cleanup && !gen->is_held) ||
           (gen->uncompacted && has(gen, FEATURE_COMPACTION));
}

static void tie_loose_end(struct generator *gen)
{
    if (gen->uncommitted)
        emit_commit(gen);
    else if (gen->needs_cleanup && !gen->is_held)
        emit_cleanup(gen);
    else
        emit_compact(gen);
}

/* Work that the rivals begin is mostly carried through, since a change matters to another job only
 * once it is committed, and often only once it is compacted. */
static void emit_rivals(struct generator *gen, int job)
{
    if (chance(gen, 80)) gen->uncompacted = 0;
    gen->open_races++;
    int rivals = between(gen, 1, gen->most_rivals);
    for (; find_paused(gen, job) >= 0; rivals--) {
        if (rivals <= 0 && !(has_loose_ends(gen) && chance(gen, 85))) break;
        (rivals > 0 ? emit_rival : tie_loose_end)(gen);
        int index = find_paused(gen, job);
        if (index >= 0 && chance(gen, gen->step_percent)) resume(gen, index, 1);
    }
    gen->open_races--;
}

/* Gives a job work, pauses it half way, makes other moves, and resumes it. The seed chooses which
 * moves those are, how many, and how often the job takes a step between them. */
void emit_race(struct generator *gen)
{
    static void (*const starts[JOB_KINDS])(struct generator *) = {
        [JOB_SYNC] = emit_sync,         [JOB_COMPACT] = emit_compact,
        [JOB_SNAPSHOT] = emit_snapshot, [JOB_REQUEST] = emit_write_checkpoint,
        [JOB_COMMIT] = emit_commit,     [JOB_CLEANUP] = emit_cleanup};
    enum job_kind kind = pick_job(gen);
    if (has(gen, FEATURE_TINY_KNOBS) && chance(gen, 50)) shorten_steps(gen, kind);
    give_work_to(gen, kind);

    int job = gen->job_count + 1;
    gen->pauses_next = true;
    starts[kind](gen);
    gen->pauses_next = false;
    emit_rivals(gen, job);
    if (find_paused(gen, job) >= 0) resume_or_crash(gen, find_paused(gen, job));
    /* Check progress now, because the next write could wake a stalled job and hide the bug. */
    if (chance(gen, gen->settle_percent)) emit_settle(gen);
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
    if (!by_hand(gen) && chance(gen, 30)) more(gen, " n%d", gen->instance_in_use + 1);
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
    if (!by_hand(gen)) more(gen, " on=%s", ONE_OF(gen, "storage", "marker"));
    if (chance(gen, 50)) more(gen, " after=%d", between(gen, 1, between(gen, 1, 5)));
    if (chance(gen, 10)) more(gen, " times=2");
}

/* A client that was up to date misses a change until it is committed, and mostly compacted. */
static void miss(struct generator *gen, void (*change)(struct generator *gen))
{
    emit_sync(gen);
    change(gen);
    do tie_loose_end(gen);
    while (has_loose_ends(gen) && chance(gen, 90));
    emit_sync(gen);
}

/* These two change so much that a connection finds what concerns it by another search. They do
 * not count towards the scenario's length. */
static void change_many_buckets(struct generator *gen)
{
    enum { ROWS = 40 };
    command(gen, "generate items changes=%d owners=1000 bytes=40", ROWS);
    gen->changes += ROWS;
    change_every_table(gen);
}

static void change_many_memberships(struct generator *gen)
{
    int commands = gen->commands;
    while (gen->commands < commands + 70) turn_memberships(gen);
    gen->commands = commands;
}

void emit_missed_change(struct generator *gen)
{
    bool is_large = has(gen, FEATURE_BURSTS) && has(gen, FEATURE_CONFIGS) && chance(gen, 10);
    miss(gen, is_large ? change_many_buckets : change_every_table);
}

/* The client gains or loses access to rows that stay as they are. */
void emit_missed_membership(struct generator *gen)
{
    change_every_table(gen);
    emit_commit(gen);
    bool is_large = has(gen, FEATURE_BURSTS) && chance(gen, 10);
    miss(gen, is_large ? change_many_memberships : turn_memberships);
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
