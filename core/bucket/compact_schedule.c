/* In profile current: which kind of compaction a bucket gets, and what is saved afterwards. */
#include "core/base/number.h"
#include "core/bucket/compaction.h"

/* A check is set this much after the due time, so that it cannot come too early. */
enum { CHECK_MARGIN_MS = 60000 };

/* When a full compaction is due: the larger the bucket's share of new ops, the sooner. */
static int64_t full_due_ms(const struct knobs *knobs, const struct bucket_state *state)
{
    double added = (double)state->stats.count - (double)state->last_full.count;
    double wait_ms = (double)knobs->full_compact_max_delay;
    if (added > 0) {
        double puts = (double)max_i64(state->last_full.puts, 0);
        double scaled_ms = (double)knobs->full_compact_delay * (puts + added) / added;
        if (scaled_ms < wait_ms) wait_ms = scaled_ms;
    }
    int64_t whole_ms = (int64_t)wait_ms;
    return state->first_uncompacted_ms + whole_ms + ((double)whole_ms < wait_ms);
}

static bool has_chunks_to_merge(const struct knobs *knobs, const struct bucket_state *state)
{
    return state->stats.chunks - state->compacted.stats.chunks >= knobs->merge_min_chunks;
}

/* Returns whether the compaction covered any chunk. The totals are recounted, not adjusted, because
 * a job that was killed half way leaves the stored totals stale. */
static bool save_totals(const struct bucket_totals *totals, int64_t now_ms,
                        struct bucket_state *state)
{
    const struct range_sum *covered = &totals->covered, *later = &totals->later;
    if (covered->documents == 0) return false;
    state->compacted.exists = true;
    state->compacted.op_id = covered->last_op;
    state->compacted.checksum = checksum_wrap(covered->checksum);
    state->compacted.stats =
        (struct bucket_stats){covered->count, covered->size, covered->documents};
    state->compacted.at_ms = now_ms;
    state->stats = (struct bucket_stats){covered->count + later->count, covered->size + later->size,
                                         covered->documents + later->documents};
    return true;
}

static void postpone(const struct compaction *compaction, const struct bucket_totals *totals,
                     int64_t now_ms, struct bucket_state *state)
{
    (void)totals;
    const struct knobs *knobs = &compaction->context->knobs;
    int64_t due_ms = full_due_ms(knobs, state), soon_ms = now_ms + knobs->compact_check_delay;
    /* If a full compaction is already due, only the horizon held it back: check again soon. */
    int64_t check_ms = due_ms > now_ms ? due_ms + CHECK_MARGIN_MS : soon_ms;
    if (has_chunks_to_merge(knobs, state)) check_ms = min_i64(check_ms, soon_ms);
    state->next_check_ms = state->first_uncompacted_ms ? check_ms : 0;
}

/* The horizon lay below the bucket's first chunk. */
static void conclude_skipped(const struct compaction *compaction, int64_t now_ms,
                             struct bucket_state *state)
{
    postpone(compaction, NULL, now_ms, state);
    state->next_check_ms =
        max_i64(state->next_check_ms, now_ms + compaction->context->knobs.compact_check_delay);
}

static void conclude_merge(const struct compaction *compaction, const struct bucket_totals *totals,
                           int64_t now_ms, struct bucket_state *state)
{
    if (save_totals(totals, now_ms, state))
        state->next_check_ms = now_ms + compaction->context->knobs.compact_check_delay;
    else
        conclude_skipped(compaction, now_ms, state);
}

static void conclude_full(const struct compaction *compaction, const struct bucket_totals *totals,
                          int64_t now_ms, struct bucket_state *state)
{
    if (!save_totals(totals, now_ms, state)) {
        conclude_skipped(compaction, now_ms, state);
        return;
    }
    state->next_check_ms = now_ms + compaction->context->knobs.compact_check_delay;
    state->last_full.exists = true;
    state->last_full.op_id = state->compacted.op_id;
    state->last_full.count = state->compacted.stats.count;
    state->last_full.puts = compaction->seen.puts;
    state->last_full.at_ms = now_ms;
    state->first_uncompacted_ms = now_ms;
    if (state->compacted.op_id >= state->last_op)
        state->first_uncompacted_ms = state->next_check_ms = 0;
}

static const struct compaction_kind full = {"a full compaction", compaction_read_full,
                                            conclude_full};
static const struct compaction_kind merge = {"a chunk-merge", compaction_read_merge,
                                             conclude_merge};
static const struct compaction_kind postponement = {"a postponement", NULL, postpone};

static const struct compaction_kind *choose(const struct knobs *knobs,
                                            const struct bucket_state *state,
                                            enum compact_mode mode, int64_t horizon, int64_t now_ms,
                                            const char **reason)
{
    bool can_merge = !state->compacted.exists || state->compacted.op_id < horizon;
    bool can_compact = state->first_uncompacted_ms &&
                       (!state->last_full.exists || state->last_full.op_id < horizon) &&
                       (!state->compacted.exists || state->compacted.op_id <= horizon);
    *reason = "it is already compacted up to the horizon";
    if (mode == COMPACT_FULL) return can_compact ? &full : NULL;
    if (mode == COMPACT_CHUNKS) return can_merge ? &merge : NULL;

    *reason = "its next check is not due";
    if (!state->next_check_ms || state->next_check_ms > now_ms) return NULL;
    if (can_compact && now_ms >= full_due_ms(knobs, state)) return &full;
    bool has_rested =
        !state->compacted.exists || now_ms - state->compacted.at_ms >= knobs->compact_check_delay;
    if (!can_merge)
        *reason = "no full compaction is due, and it is already merged up to the horizon";
    else if (!has_rested)
        *reason = "no full compaction is due, and it was merged within compact_check_delay";
    else
        *reason = "no full compaction is due, and it has fewer new chunks than merge_min_chunks";
    return can_merge && has_rested && has_chunks_to_merge(knobs, state) ? &merge : &postponement;
}

const struct compaction_rules compacting_by_schedule = {
    .default_horizon = INT64_MAX,
    .default_batch_bytes = 16 << 20,
    .batch_measure = MEASURE_SIZE_FIELD,
    .is_scheduled = true,
    .clears_in_batches = true,
    .choose = choose,
};
