/* Deploys, and what follows them. */
#include "sim/tools/explore/moves.h"

void deploy_numbered(struct story *story, int number)
{
    command(story, "deploy c%d", number);
    story->is_at_rest = false;
    if (number > 1 && chance(story, 8)) more(story, " full");
    story->is_held =
        has(story, FEATURE_DEPLOYS) && chance(story, story->config_count > 1 ? 55 : 10);
    if (story->is_held)
        more(story, " hold");
    else if (story->config_count > 1)
        story->is_held = maybe_pause(story, 6, NO_CLIENT);
    if (!story->is_held) note_published(story);
    story->needs_cleanup = story->config_count > 1;
}

void hold_a_deploy(struct story *story)
{
    write_edited_config(story);
    command(story, "deploy c%d%s hold", story->config_count, chance(story, 35) ? " full" : "");
    story->is_held = story->needs_cleanup = true;
    story->is_at_rest = false;
}

void move_deploy(struct story *story)
{
    /* With a stream that is sure to be active, or it would be refused. */
    if (story->is_at_rest && chance(story, 30)) {
        command(story, "lose-position");
        story->is_held = story->needs_cleanup = true;
        story->is_at_rest = false;
        return;
    }
    if (story->config_count > 1 && chance(story, 20)) {
        deploy_numbered(story, between(story, 1, story->config_count - 1));
        return;
    }
    write_edited_config(story);
    deploy_numbered(story, story->config_count);
}

void move_snapshot(struct story *story)
{
    command(story, "snapshot");
    if (chance(story, 10))
        more(story, " %s", ONE_OF(story, "items", "notes"));
    else
        story->is_held = false;
    maybe_pause(story, 6, NO_CLIENT);
    story->waiting++;
}

void move_cleanup(struct story *story)
{
    command(story, "cleanup");
    story->needs_cleanup = maybe_pause(story, 5, NO_CLIENT);
}
