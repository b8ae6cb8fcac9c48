/* Emits commits, compactions, reads and listings. */
#include "sim/tools/explore/emit.h"

void note_published(struct generator *gen)
{
    gen->uncompacted += gen->uncommitted;
    gen->uncommitted = 0;
    for (int i = 0; i < gen->client_count; i++) gen->clients[i].is_behind = true;
}

void emit_commit(struct generator *gen)
{
    if (by_hand(gen)) {
        command(gen, "commit");
        maybe_pause(gen, gen->has_short_steps[JOB_COMMIT] ? 3 : 1, NO_CLIENT);
    } else {
        int longest_ms = chance(gen, 50) ? 60 : chance(gen, 90) ? 800 : 6000;
        command(gen, "advance %d", between(gen, 1, longest_ms));
    }
    note_published(gen);
}

void emit_commit_in_part(struct generator *gen)
{
    int waiting = gen->uncommitted;
    bool flushes = waiting == 1 || chance(gen, 50);
    command(gen, "%s", flushes ? "flush" : "commit");
    if (!flushes || (waiting > 1 && chance(gen, 50)))
        more(gen, " changes=%d", between(gen, 1, waiting - 1));
    maybe_pause(gen, 2, NO_CLIENT);
    if (flushes) return;
    note_published(gen);
    gen->uncommitted = 1;
}

void emit_change_and_commit(struct generator *gen)
{
    change_rows(gen);
    emit_commit(gen);
}

static int pick_old_op(struct generator *gen)
{
    int ops_per_change = has(gen, FEATURE_CONFIGS) ? between(gen, 1, 2) : 1;
    return between(gen, 0, gen->changes * ops_per_change);
}

void emit_compact(struct generator *gen)
{
    /* A compaction has the most to do where documents were cut at another threshold. */
    if (has(gen, FEATURE_KNOB_CHANGES) && chance(gen, 20)) change_knob(gen, "chunk_bytes");
    if (has(gen, FEATURE_KNOB_CHANGES) && chance(gen, 20)) shorten_steps(gen, JOB_COMPACT);
    if (has(gen, FEATURE_SCHEDULE) && chance(gen, 60)) {
        command(gen, "advance %s", ONE_OF(gen, "1m", "6m", "6m", "11m", "3h", "8d"));
        command(gen, "compact mode=due");
    } else {
        command(gen, "compact%s",
                chance(gen, 30)   ? " mode=chunks"
                : chance(gen, 10) ? " mode=full"
                                  : "");
    }
    if (!has(gen, FEATURE_CONFIGS) && chance(gen, 15)) more(gen, " " DEFAULT_BUCKET);
    if (has(gen, FEATURE_OLD_HORIZONS) && chance(gen, 50))
        more(gen, " max_op=%d", pick_old_op(gen));
    if (!maybe_pause(gen, 6, NO_CLIENT) && chance(gen, 80)) gen->uncompacted = 0;
    /* Another compaction meets what this one has left, from a horizon that is mostly lower. */
    if (has(gen, FEATURE_OLD_HORIZONS) && chance(gen, 20))
        command(gen, "compact max_op=%d", between(gen, 0, pick_old_op(gen)));
}

/* Only the default config's bucket has a name that the generator can be sure of. */
void emit_read(struct generator *gen)
{
    if (chance(gen, 40)) {
        command(gen, "checksum " DEFAULT_BUCKET);
        if (chance(gen, 70))
            more(gen, " cached=true");
        else if (chance(gen, 60))
            more(gen, " after=%d", pick_old_op(gen));
        if (chance(gen, 60)) more(gen, " until=%d", pick_old_op(gen) + between(gen, 0, 2));
        /* Profile `current` refuses a checksum up to an op in the middle of a chunk. */
        if (!has(gen, FEATURE_RECHUNK)) more(gen, "\n> no error!=checkpoint-invalidated");
        return;
    }
    if (has(gen, FEATURE_TINY_KNOBS) && chance(gen, 50)) shorten_steps(gen, JOB_SYNC);
    command(gen, "%s " DEFAULT_BUCKET, ONE_OF(gen, "read", "read", "read-call"));
    int after = chance(gen, 70) ? pick_old_op(gen) : 0;
    more(gen, " after=%d", after);
    if (has(gen, FEATURE_HAND_MADE))
        more(gen, " " SIBLING_BUCKET " after=%d", between(gen, 0, after));
    int longest = chance(gen, 50) ? 2 : 8;
    if (chance(gen, 70)) more(gen, " until=%d", after + between(gen, 0, longest));
}

/* Lets a lease, a cached sum or a write checkpoint grow old. */
void emit_wait(struct generator *gen)
{
    command(gen, "advance %s", ONE_OF(gen, "1s", "1m", "11m", "11m", "61m"));
}

/* No invariant judges these rows, but --compare checks that two backends agree on them. */
void emit_listing(struct generator *gen)
{
    bool has_configs = has(gen, FEATURE_CONFIGS), has_client = gen->client_count > 0;
    bool is_served = has_client && surely_serves(gen);
    const struct {
        const char *line;
        bool makes_sense;
    } listings[] = {
        {"buckets", true},
        {"tables", true},
        {"collections", true},
        {"configs", true},
        {"jobs", gen->paused_count > 0},
        {"costs", can(gen, CAN_COUNT_COSTS)},
        {"chunks " DEFAULT_BUCKET, !has_configs},
        {"bucket-state " DEFAULT_BUCKET, !has_configs},
        {"mapping c1", has_configs && gen->instance_in_use == 0},
        {"events", has(gen, FEATURE_EVENTS)},
        {"lag", !by_hand(gen)},
        {"failures", has(gen, FEATURE_FAILURES)},
        {"rows k1", has_client},
        {"rows k1 items", has_client},
        {"client-buckets k1", is_served},
        {"usage k1", is_served},
        {"explain k1 items a", is_served},
    };
    int weights[COUNT_OF(listings)];
    for (size_t i = 0; i < COUNT_OF(listings); i++) weights[i] = listings[i].makes_sense;
    command(gen, "%s", listings[weighted(gen, weights, COUNT_OF(listings))].line);
    if (has_client) allow_client_limits(gen);
}
