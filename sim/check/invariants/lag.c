#include "sim/check/lag.h"

#include <inttypes.h>

#include "core/base/number.h"

enum { MAX_INSTANCES = 4, MAX_EXTRA_FLUSH_MS = 5000, MIN_GAP_MS = 100 };

static bool has_usual_costs(const struct knobs *knobs)
{
    struct knobs usual = knobs_default();
    return knobs->read_ms == usual.read_ms && knobs->marker_ms == usual.marker_ms &&
           knobs->flush_ms == usual.flush_ms && knobs->commit_ms == usual.commit_ms &&
           knobs->flush_max_rows == usual.flush_max_rows &&
           knobs->flush_max_bytes == usual.flush_max_bytes &&
           knobs->fetch_max_entries == usual.fetch_max_entries &&
           knobs->keepalive_ms == usual.keepalive_ms && knobs->restart_ms == usual.restart_ms &&
           knobs->extra_flush_ms <= MAX_EXTRA_FLUSH_MS;
}

void lag_see_instance(struct lag_range *range, struct instance_model *model)
{
    const struct instance *instance = model->instance;
    const struct knobs *knobs = &instance->context.knobs;
    if (!instance->replication) return;
    if (!model->lag.runs_by_itself) model->lag.since_ms = instance->world->now_ms;
    model->lag.runs_by_itself = true;
    model->lag.slowest_flush_ms =
        max_i64(model->lag.slowest_flush_ms, knobs->flush_ms + knobs->extra_flush_ms);
    if (instance->index >= MAX_INSTANCES || !has_usual_costs(knobs)) range->left = true;
}

static void see_load(struct lag_range *range, const struct source_db *source)
{
    while (!range->left && range->lsn < source_db_head(source)) {
        struct source_entry entry = source_db_entry(source, ++range->lsn);
        if (entry.kind == ENTRY_BATCH_MARKER) continue;
        int64_t *last_ms = entry_is_marker(&entry) ? &range->last_request_ms : &range->last_row_ms;
        range->left = entry.kind == ENTRY_TRUNCATE || entry.time_ms - *last_ms < MIN_GAP_MS;
        *last_ms = entry.time_ms;
    }
}

void lag_judge(struct lag_range *range, struct instance_model *model, int64_t lsn)
{
    const struct instance *instance = model->instance;
    const struct source_db *source = model->source->source;
    int64_t visible = model->lag.visible;
    model->lag.visible = max_i64(visible, lsn);
    if (!model->lag.runs_by_itself || instance->policy == POLICY_SHARED) return;
    see_load(range, source);
    bool is_own = instance->policy == POLICY_OWN;
    if (range->left || (is_own && range->last_request_ms)) return;
    int64_t oldest = source_first_change(source, visible, lsn);
    if (!oldest) return;

    struct source_entry change = source_db_entry(source, oldest);
    int64_t lag_ms = instance->world->now_ms - max_i64(change.time_ms, model->lag.since_ms);
    int64_t flush_ms = model->lag.slowest_flush_ms;
    int flushes = is_own ? 2 : 4, margin_ms = is_own ? 500 : 1000;
    if (lag_ms <= flushes * flush_ms + margin_ms) return;

    struct violations *violations = model->violations;
    violation_add(
        violations, INVARIANT_LAG, "a write to row %s of %s stayed invisible for %" PRId64 " ms",
        quoted_key(violations, change.key), quoted_name(violations, change.table), lag_ms);
    violation_show(violations, "bound",
                   "%" PRId64 " ms under policy %s: %d flushes of %" PRId64 " ms, and %d ms",
                   flushes * flush_ms + margin_ms, is_own ? "own" : "current", flushes, flush_ms,
                   margin_ms);
    violation_show(violations, "written", "%" PRId64 " ms into the run, at position %" PRId64,
                   change.time_ms - START_TIME_MS, oldest);
}
