/* Emits deploys, snapshots and cleanups. */
#include "sim/tools/explore/emit.h"

/* A deploy before this one may have failed, and left nothing to plan from. */
static void maybe_plan(struct generator *gen, int number)
{
    if (gen->config_count < 2 || !chance(gen, 20)) return;
    command(gen, "plan c%d\n> no error!=no-active-config", number);
}

void deploy_numbered(struct generator *gen, int number)
{
    maybe_plan(gen, number);
    command(gen, "deploy c%d", number);
    gen->is_at_rest = false;
    if (number > 1 && chance(gen, 8)) more(gen, " full");
    gen->is_held = has(gen, FEATURE_DEPLOYS) && chance(gen, gen->config_count > 1 ? 55 : 10);
    if (gen->is_held)
        more(gen, " hold");
    else if (gen->config_count > 1)
        gen->is_held = maybe_pause(gen, 6, NO_CLIENT);
    if (gen->config_count == 1) gen->may_lack_active_config = gen->is_held;
    if (!gen->is_held) note_published(gen);
    gen->needs_cleanup = gen->config_count > 1;
}

void hold_a_deploy(struct generator *gen)
{
    write_edited_config(gen);
    command(gen, "deploy c%d%s hold", gen->config_count, chance(gen, 35) ? " full" : "");
    gen->is_held = gen->needs_cleanup = true;
    gen->is_at_rest = false;
}

void emit_whole_deploy(struct generator *gen)
{
    write_edited_config(gen);
    deploy_numbered(gen, gen->config_count);
    if (gen->is_held) emit_snapshot(gen);
    if (gen->uncommitted || !by_hand(gen)) emit_commit(gen);
}

void emit_deploy(struct generator *gen)
{
    /* `lose-position` is refused without an active stream, and only `settle` ensures one. */
    if (gen->is_at_rest && chance(gen, 30)) {
        command(gen, "lose-position");
        gen->is_held = gen->needs_cleanup = true;
        gen->is_at_rest = false;
        return;
    }
    if (gen->config_count > 1 && chance(gen, 20)) {
        deploy_numbered(gen, between(gen, 1, gen->config_count - 1));
        return;
    }
    write_edited_config(gen);
    deploy_numbered(gen, gen->config_count);
}

void emit_snapshot(struct generator *gen)
{
    command(gen, "snapshot");
    if (chance(gen, 10) && !gen->slice)
        more(gen, " %s", ONE_OF(gen, "items", "notes"));
    else
        gen->is_held = false;
    maybe_pause(gen, 6, NO_CLIENT);
    gen->uncommitted++;
}

void emit_cleanup(struct generator *gen)
{
    command(gen, "cleanup");
    gen->needs_cleanup = maybe_pause(gen, 5, NO_CLIENT);
}
