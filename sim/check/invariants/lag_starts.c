/* `lag`, where batches are not steady: when a job starts, takes a snapshot, or has failed. Each of
 * its steps comes when the step before it has been paid for. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/invariants/lag.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_LAG, __VA_ARGS__)

enum { GATE_MARKERS = 2 };

/* One run of a replication job, by the steps that the instance takes by itself. */
struct paced_run {
    int64_t last_step_ms, knob_changes;
    int64_t page_us;                /* What its last step must pay for a page of a snapshot. */
    int64_t rows_paid, rows_copied; /* By its snapshots. */
    int64_t gate_markers_owed;
    bool has_marker, has_committed, has_ended_snapshot;
};

struct pacing {
    struct map runs;       /* By the actor's serial. */
    struct paced_run *run; /* Of the present step. */
    int64_t head;          /* Of the log, as that step began. */
    int64_t waited_ms;     /* Since the run's last step, or -1 if that says nothing. */
    int64_t failed_ms, failed_knob_changes, failed_jobs; /* At the last failed write, if any. */
    bool holds_snapshots;
};

static struct pacing *pacing_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct pacing)};
    struct pacing *pacing = state_of(model, &model->states, &type);
    pacing->runs.arena = model->arena;
    return pacing;
}

/* A fraction of a millisecond is carried over from one cost to the next. */
static void judge_wait(struct instance_model *model, const struct pacing *pacing, const char *what,
                       int64_t cost_us)
{
    int64_t waited_ms = pacing->waited_ms;
    if (waited_ms >= 0 &&
        (waited_ms < cost_us / US_PER_MS || waited_ms > (cost_us + US_PER_MS - 1) / US_PER_MS))
        BROKEN(model, "%s took %" PRId64 " ms, but costs %" PRId64 " us", what, waited_ms, cost_us);
}

/* Other jobs may restart replication, and a second stream has a job of its own. */
static void judge_restart(struct instance_model *model, const struct pacing *pacing)
{
    int64_t waited_ms = model_now(model) - pacing->failed_ms;
    if (pacing->failed_ms && pacing->failed_jobs == model->jobs_started && !model->writing_jobs &&
        pacing->failed_knob_changes == model->knob_changes && model->streams.count == 1 &&
        waited_ms != model_knobs(model)->restart_ms)
        BROKEN(model, "after a failed write, replication began again in %" PRId64 " ms", waited_ms);
}

static void begin_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (!model->instance->replication) return;
    struct pacing *pacing = pacing_of(model);
    pacing->run = NULL;
    if (!model_is_writing(model)) return;
    if (!model_steps_by_itself(model)) {
        pacing->failed_ms = 0; /* A command has started the writer by hand. */
        return;
    }
    struct text serial = {(const char *)&model->actor->serial, sizeof model->actor->serial};
    struct map_entry *entry = map_add(&pacing->runs, serial, model->arena);
    if (!entry->value) {
        entry->value = arena_new(model->arena, struct paced_run);
        judge_restart(model, pacing);
    }
    pacing->failed_ms = 0; /* A job goes on if only the reply to its marker was lost. */
    struct paced_run *run = pacing->run = entry->value;
    bool is_timed = run->last_step_ms && run->knob_changes == model->knob_changes;
    pacing->waited_ms = is_timed ? model_now(model) - run->last_step_ms : -1;
    pacing->head = source_db_head(model->source->source);
    if (run->page_us) judge_wait(model, pacing, "a page of a snapshot", run->page_us);
    run->page_us = 0;
    run->last_step_ms = model_now(model);
    run->knob_changes = model->knob_changes;
    if (model->actor->activity == ACTIVITY_SNAPSHOT && pacing->holds_snapshots)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the instance takes a snapshot that was to be held");
}

static void end_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct pacing *pacing = model->instance->replication ? pacing_of(model) : NULL;
    const struct source_db *source = model->source->source;
    if (!pacing || !pacing->run || source_db_head(source) == pacing->head) return;
    struct paced_run *run = pacing->run;
    judge_wait(model, pacing, "a marker", model_knobs(model)->marker_us);
    if (source_db_entry(source, pacing->head + 1).kind == ENTRY_BATCH_MARKER)
        run->has_marker = true;
    else if (--run->gate_markers_owed < 0)
        BROKEN(model, "the instance wrote a standalone marker that no snapshot calls for");
}

static struct paced_run *present_run(struct instance_model *model)
{
    return model->instance->replication && model->actor ? pacing_of(model)->run : NULL;
}

static void see_page(struct instance_model *model, struct paced_run *run, struct flush_load load)
{
    const struct knobs *knobs = model_knobs(model);
    if (load.flushes != (load.rows + knobs->flush_max_rows - 1) / knobs->flush_max_rows ||
        !load.bytes != !load.rows)
        BROKEN(model,
               "a page of %" PRId64 " rows was paid for as %" PRId64 " flushes of %" PRId64
               " bytes",
               load.rows, load.flushes, load.bytes);
    run->rows_paid += load.rows;
    run->page_us = load.rows * knobs->read_us + flush_cost_us(knobs, load);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    struct paced_run *run = present_run(model);
    if (run && notice->kind == NOTICE_FLUSHED && model->actor->activity == ACTIVITY_SNAPSHOT)
        see_page(model, run, notice->flushed);
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    struct paced_run *run = present_run(model);
    if (!run || after->done || model->has_loaded) return;
    run->rows_copied += after->copied_rows - table->copied_rows;
    if (run->rows_copied > run->rows_paid)
        BROKEN(model, "the snapshot of %s copies rows that took no time",
               quoted_name(model->violations, table->name));
}

/* A snapshot is followed by two standalone markers. Under the policies `own` and `shared`, a job's
 * first snapshot is followed by a commit instead. */
static void see_snapshot_end(struct instance_model *model, const struct config_model *config)
{
    (void)config;
    struct paced_run *run = present_run(model);
    if (!run || model->actor->activity != ACTIVITY_SNAPSHOT) return;
    run->has_ended_snapshot = true;
    run->gate_markers_owed = GATE_MARKERS;
}

static void see_commit(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct paced_run *run = present_run(model);
    if (!run) return;
    bool is_current = model->instance->policy == POLICY_CURRENT;
    bool ends_first_snapshot =
        !is_current && run->has_ended_snapshot && !run->has_committed && !run->has_marker;
    if (!ends_first_snapshot && !run->has_marker)
        BROKEN(model, "a job has committed before writing its first marker");
    if (run->gate_markers_owed > 0 && !ends_first_snapshot && !model->instance->may_fail)
        BROKEN(model, "a snapshot was followed by %" PRId64 " standalone markers",
               GATE_MARKERS - run->gate_markers_owed);
    run->gate_markers_owed = 0;
    run->has_committed = true;
}

/* Under policy current, a new stream starts from a marker of its own. */
static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_SYNC_RULES ||
        model->instance->policy != POLICY_CURRENT)
        return;
    const struct paced_run *run = present_run(model);
    if (run && !run->has_marker && model->actor->activity == ACTIVITY_REPLICATE &&
        model_stream(model, doc_integer(write->document, "_id"))->resume_lsn < 0)
        BROKEN(model, "a new stream took its first position without writing a marker");
}

static void see_disturbance(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (!present_run(model) || model->actor->activity != ACTIVITY_REPLICATE) return;
    struct pacing *pacing = pacing_of(model);
    pacing->failed_ms = model_now(model);
    pacing->failed_jobs = model->writing_jobs ? -1 : model->jobs_started;
    pacing->failed_knob_changes = model->knob_changes;
}

/* Any deploy or snapshot may release what an earlier deploy has held. */
static void see_job(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (!job || (job->task != TASK_DEPLOY && job->task != TASK_SNAPSHOT &&
                 job->task != TASK_RELEASE_SNAPSHOTS))
        return;
    pacing_of(model)->holds_snapshots =
        event->kind == EVENT_JOB_ENDED && event->job.status == STATUS_OK &&
        job_argument(job, "hold").integer && job_is_alone(model, job);
}

const struct check lag_starts_check = {
    .name = "lag of starts and snapshots",
    .needs = EVIDENCE_VIRTUAL_TIME | EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_STEP_BEGIN] = begin_step,
           [EVENT_STEP_END] = end_step,
           [EVENT_NOTICE] = see_notice,
           [EVENT_COMMIT] = see_commit,
           [EVENT_DISTURBANCE] = see_disturbance,
           [EVENT_JOB_STARTED] = see_job,
           [EVENT_JOB_ENDED] = see_job},
    .written = see_write,
    .table_changing = see_table,
    .snapshot_ending = see_snapshot_end,
};
