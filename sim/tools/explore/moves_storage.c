/* Commits, compactions and looks at storage. */
#include "sim/tools/explore/moves.h"

void note_published(struct story *story)
{
    story->uncompacted += story->waiting;
    story->waiting = 0;
    for (int i = 0; i < story->client_count; i++) story->clients[i].is_behind = true;
}

void move_commit(struct story *story)
{
    if (by_hand(story)) {
        command(story, "commit");
        maybe_pause(story, story->has_short_steps[JOB_COMMIT] ? 3 : 1, NO_CLIENT);
    } else {
        int longest_ms = chance(story, 50) ? 60 : chance(story, 90) ? 800 : 6000;
        command(story, "advance %d", between(story, 1, longest_ms));
    }
    note_published(story);
}

void move_commit_in_part(struct story *story)
{
    int waiting = story->waiting;
    bool flushes = waiting == 1 || chance(story, 50);
    command(story, "%s", flushes ? "flush" : "commit");
    if (!flushes || (waiting > 1 && chance(story, 50)))
        more(story, " changes=%d", between(story, 1, waiting - 1));
    if (flushes) return;
    note_published(story);
    story->waiting = 1;
}

void move_change_and_commit(struct story *story)
{
    change_rows(story);
    move_commit(story);
}

static int an_old_op(struct story *story)
{
    int ops_per_change = has(story, FEATURE_CONFIGS) ? between(story, 1, 2) : 1;
    return between(story, 0, story->changes * ops_per_change);
}

void move_compact(struct story *story)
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
void move_read(struct story *story)
{
    if (chance(story, 40)) {
        command(story, "checksum " DEFAULT_BUCKET "%s", chance(story, 70) ? " cached=true" : "");
        /* The other profile refuses a checkpoint that lies inside a document. */
        if (has(story, FEATURE_RECHUNK) && chance(story, 60))
            more(story, " until=%d", an_old_op(story));
        return;
    }
    command(story, "%s " DEFAULT_BUCKET, ONE_OF(story, "read", "read", "read-call"));
    int after = chance(story, 70) ? an_old_op(story) : 0;
    more(story, " after=%d", after);
    if (has(story, FEATURE_HAND_MADE))
        more(story, " " SIBLING_BUCKET " after=%d", between(story, 0, after));
    int longest = chance(story, 50) ? 2 : 8;
    if (chance(story, 70)) more(story, " until=%d", after + between(story, 0, longest));
}

/* These rows are judged by no invariant, but two backends must agree on them. */
void move_look(struct story *story)
{
    if (story->client_count && chance(story, 30))
        command(story, "rows k%d", between(story, 1, story->client_count));
    else
        command(story, "%s", ONE_OF(story, "buckets", "buckets", "tables", "collections", "costs"));
}
