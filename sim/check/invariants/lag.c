/* `lag`, which is judged only for as long as a run stays in the range where a bound is known. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

enum { MAX_INSTANCES = 4, MAX_EXTRA_FLUSH_MS = 5000, MIN_GAP_MS = 100 };

/* One for the whole run, because instances slow one another down. */
struct lag_range {
    bool left;
    int64_t lsn; /* The log has been looked at up to here. */
    int64_t last_row_ms, last_request_ms;
};

struct instance_lag {
    bool runs_by_itself;
    int64_t since_ms, slowest_flush_ms;
    int64_t visible; /* The LSN up to which lag has been judged. */
};

static struct lag_range *lag_range_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct lag_range)};
    return state_of(model, &model->run->states, &type);
}

static struct instance_lag *instance_lag_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct instance_lag)};
    return state_of(model, &model->states, &type);
}

static bool has_usual_costs(const struct knobs *knobs)
{
    struct knobs usual = knobs_default();
    return knobs->read_us == usual.read_us && knobs->marker_us == usual.marker_us &&
           knobs->flush_us == usual.flush_us && knobs->commit_us == usual.commit_us &&
           knobs->flush_row_us == usual.flush_row_us && knobs->flush_mib_us == usual.flush_mib_us &&
           knobs->flush_max_rows == usual.flush_max_rows &&
           knobs->flush_max_bytes == usual.flush_max_bytes &&
           knobs->fetch_max_entries == usual.fetch_max_entries &&
           knobs->keepalive_ms == usual.keepalive_ms && knobs->restart_ms == usual.restart_ms &&
           knobs->extra_flush_us <= (int64_t)MAX_EXTRA_FLUSH_MS * US_PER_MS;
}

static void see_knobs(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct instance_lag *lag = instance_lag_of(model);
    const struct instance *instance = model->instance;
    const struct knobs *knobs = &instance->context.knobs;
    if (!instance->replication) return;
    if (!lag->runs_by_itself) lag->since_ms = instance->world->now_ms;
    lag->runs_by_itself = true;
    int64_t flush_ms = (knobs->flush_us + knobs->extra_flush_us + US_PER_MS - 1) / US_PER_MS;
    lag->slowest_flush_ms = max_i64(lag->slowest_flush_ms, flush_ms);
    if (instance->index >= MAX_INSTANCES || !has_usual_costs(knobs))
        lag_range_of(model)->left = true;
}

static void see_workload(struct lag_range *range, const struct source_db *source)
{
    while (!range->left && range->lsn < source_db_head(source)) {
        struct source_entry entry = source_db_entry(source, ++range->lsn);
        if (entry.kind == ENTRY_BATCH_MARKER) continue;
        int64_t *last_ms = entry_is_marker(&entry) ? &range->last_request_ms : &range->last_row_ms;
        range->left = entry.kind == ENTRY_TRUNCATE || entry.time_ms - *last_ms < MIN_GAP_MS;
        *last_ms = entry.time_ms;
    }
}

/* The changes up to `lsn` become visible now, or are still invisible at the end of the run. */
static void judge_lag(struct instance_model *model, int64_t lsn)
{
    struct lag_range *range = lag_range_of(model);
    struct instance_lag *lag = instance_lag_of(model);
    const struct instance *instance = model->instance;
    const struct source_db *source = model->source->source;
    int64_t visible = lag->visible;
    lag->visible = max_i64(visible, lsn);
    if (!lag->runs_by_itself || instance->policy == POLICY_SHARED) return;
    see_workload(range, source);
    bool is_own = instance->policy == POLICY_OWN;
    if (range->left || (is_own && range->last_request_ms)) return;
    int64_t oldest = source_first_change(source, visible, lsn);
    if (!oldest) return;

    struct source_entry change = source_db_entry(source, oldest);
    int64_t lag_ms = instance->world->now_ms - max_i64(change.time_ms, lag->since_ms);
    int64_t flush_ms = lag->slowest_flush_ms;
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

static void see_disturbance(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    lag_range_of(model)->left = true;
}

static void see_commit(struct instance_model *model, const struct run_event *event)
{
    if (event->commit.published) judge_lag(model, event->commit.lsn);
}

static void see_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    judge_lag(model, model->source->source->last_change);
}

const struct check lag_check = {
    .name = "lag",
    .promise =
        "The time from a write to the commit that publishes it stays within the policy's bound.",
    .needs = EVIDENCE_VIRTUAL_TIME,
    .on = {[EVENT_INSTANCE] = see_knobs,
           [EVENT_KNOBS] = see_knobs,
           [EVENT_DISTURBANCE] = see_disturbance,
           [EVENT_COMMIT] = see_commit,
           [EVENT_END] = see_end},
};
