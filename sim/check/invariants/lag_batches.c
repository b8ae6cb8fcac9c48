/* `lag`, at any load and any costs: an instance that runs by itself writes markers, flushes and
 * commits where its policy says, and takes as long over it as the knobs say.
 *
 * A job shows its place in the log whenever it saves a change or commits. What is judged is the
 * stretch from one such place to the next. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/invariants/lag.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_LAG, __VA_ARGS__)

/* One run of a replication job. It is followed from its first commit. */
struct batching_run {
    bool is_followed;
    int64_t marker;       /* The position of the last marker that it wrote, or 0. */
    int64_t resume_lsn;   /* The last that it stored. */
    int64_t keepalive_ms; /* When its last keepalive began, or 0. */

    struct stretch {
        int64_t lsn, since_ms, upsets; /* At its start. */
        int64_t spent_us;              /* On markers and flushes. */
        bool follows_commit, has_stored, has_flushed, has_flushed_early;
    } stretch;
};

struct batching {
    struct map runs;          /* By the actor's serial. */
    struct batching_run *run; /* Of the latest step. Null unless the instance took it by itself. */
    int64_t head;             /* Of the log, as that step began. */
    int64_t upsets;     /* Snapshots, changes of knobs and the like, whose costs are not judged. */
    int64_t restart_ms; /* When replication must begin after a crash, or 0. */
};

static struct batching *batching_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct batching)};
    struct batching *batching = state_of(model, &model->states, &type);
    batching->runs.arena = model->arena;
    return batching;
}

static struct source_entry entry_at(const struct instance_model *model, int64_t lsn)
{
    return source_db_entry(model->source->source, lsn);
}

static bool is_steady(const struct batching *batching)
{
    return batching->run->is_followed && batching->run->stretch.upsets == batching->upsets;
}

static bool awaits_marker(const struct batching_run *run) { return run->marker > run->stretch.lsn; }

static bool forces_commit(const struct instance_model *model, const struct batching_run *run,
                          int64_t lsn)
{
    enum policy policy = model->instance->policy;
    enum entry_kind kind = entry_at(model, lsn).kind;
    if (kind == ENTRY_BATCH_MARKER) return lsn == run->marker || policy == POLICY_SHARED;
    return kind == ENTRY_STANDALONE_MARKER && policy != POLICY_CURRENT;
}

/* The first entry that calls for the marker, or 0. A change does, and in policy current so does a
 * standalone marker with more behind it. */
static int64_t cause_of_marker(const struct instance_model *model, int64_t after, int64_t marker)
{
    for (int64_t lsn = after + 1; lsn < marker; lsn++) {
        enum entry_kind kind = entry_at(model, lsn).kind;
        if (kind == ENTRY_BATCH_MARKER) continue;
        if (kind != ENTRY_STANDALONE_MARKER) return lsn;
        if (model->instance->policy == POLICY_CURRENT && lsn + 1 < marker) return lsn;
    }
    return 0;
}

static const char *fault_in_marker(const struct instance_model *model,
                                   const struct batching_run *run, int64_t lsn)
{
    if (awaits_marker(run)) return "before the last one had come back";
    int64_t cause = cause_of_marker(model, run->stretch.lsn, lsn);
    if (!cause) return "although nothing calls for one";
    int64_t cost_ms = (model_knobs(model)->read_us + model_knobs(model)->marker_us) / US_PER_MS;
    bool is_early = model_now(model) < entry_at(model, cause).time_ms + cost_ms;
    return is_early ? "sooner than read_ms and marker_ms allow" : NULL;
}

/* A job's first marker needs no cause. */
static void see_marker(struct instance_model *model, struct batching *batching, int64_t lsn)
{
    struct batching_run *run = batching->run;
    const char *wrong =
        is_steady(batching) && run->marker ? fault_in_marker(model, run, lsn) : NULL;
    if (wrong) BROKEN(model, "the marker at position %" PRId64 " was written %s", lsn, wrong);
    run->marker = lsn;
    run->stretch.spent_us += model_knobs(model)->marker_us;
}

static void see_flush(struct instance_model *model, struct stretch *stretch, struct flush_load load)
{
    const struct knobs *knobs = model_knobs(model);
    if (load.flushes == 0) return;
    stretch->spent_us += flush_cost_us(knobs, load);
    stretch->has_flushed = true;
    stretch->has_flushed_early |= load.rows < knobs->flush_max_rows &&
                                  load.bytes <= knobs->flush_max_bytes && stretch->lsn > 0 &&
                                  entry_at(model, stretch->lsn).kind != ENTRY_TRUNCATE;
}

/* A job that is behind never waits, so its time is known to the millisecond. Otherwise it cannot
 * read the entry at `lsn` before that is written, and may have done the rest while it waited. */
static void judge_time(struct instance_model *model, const struct stretch *stretch, int64_t lsn,
                       int64_t commit_us)
{
    int64_t read_us = model_knobs(model)->read_us;
    int64_t work_us = stretch->spent_us + (lsn - stretch->lsn) * read_us + commit_us;
    int64_t wait_ms = max_i64(entry_at(model, lsn).time_ms - stretch->since_ms, 0);
    int64_t least_ms = max_i64(work_us / US_PER_MS, wait_ms + (read_us + commit_us) / US_PER_MS);
    int64_t most_ms = wait_ms + (work_us + US_PER_MS - 1) / US_PER_MS;
    int64_t taken_ms = model_now(model) - stretch->since_ms;
    if (taken_ms < least_ms || taken_ms > most_ms)
        BROKEN(model,
               "positions (%" PRId64 ", %" PRId64 "] took %" PRId64
               " ms, but their costs come to %s %" PRId64 " ms",
               stretch->lsn, lsn, taken_ms, taken_ms < least_ms ? "at least" : "at most",
               taken_ms < least_ms ? least_ms : most_ms);
}

/* The job has acted on the entry at `lsn`. */
static void judge_stretch(struct instance_model *model, const struct batching *batching,
                          int64_t lsn, int64_t commit_us)
{
    const struct batching_run *run = batching->run;
    const struct stretch *stretch = &run->stretch;
    const struct knobs *knobs = model_knobs(model);
    for (int64_t passed = stretch->lsn + 1; passed < lsn; passed++)
        if (forces_commit(model, run, passed))
            BROKEN(model, "the marker at position %" PRId64 " brought no commit", passed);
    if (!is_steady(batching) || lsn <= stretch->lsn) return;

    if (stretch->has_stored && !stretch->has_flushed)
        BROKEN(model, "a flush before position %" PRId64 " took no time", lsn);
    judge_time(model, stretch, lsn, commit_us);
    int64_t idle_ms = entry_at(model, stretch->lsn + 1).time_ms - stretch->since_ms;
    if (knobs->keepalive_ms && stretch->follows_commit &&
        idle_ms > knobs->keepalive_ms + knobs->keepalive_check_ms)
        BROKEN(model, "the instance was idle for %" PRId64 " ms without a keepalive", idle_ms);
}

static void begin_stretch(struct instance_model *model, struct batching *batching, int64_t lsn)
{
    batching->run->stretch =
        (struct stretch){.lsn = lsn, .since_ms = model_now(model), .upsets = batching->upsets};
}

/* A change that was written after the stretch began belongs to a later fetch. */
static void judge_fetch(struct instance_model *model, const struct batching_run *run, int64_t lsn)
{
    const struct stretch *stretch = &run->stretch;
    if (model->instance->policy != POLICY_CURRENT) {
        if (stretch->has_flushed_early)
            BROKEN(model, "a flush before position %" PRId64 " had no commit and no full buffer",
                   lsn);
    } else if (entry_at(model, lsn).time_ms > stretch->since_ms &&
               (run->resume_lsn < stretch->lsn ||
                run->resume_lsn < lsn - model_knobs(model)->fetch_max_entries)) {
        BROKEN(model, "the fetch before position %" PRId64 " did not save its place", lsn);
    }
}

static void see_change(struct instance_model *model, struct batching *batching, int64_t lsn)
{
    const struct batching_run *run = batching->run;
    if (!run->is_followed) return;
    if (run->marker < lsn) BROKEN(model, "no marker follows the change at position %" PRId64, lsn);
    judge_stretch(model, batching, lsn, 0);
    if (is_steady(batching)) judge_fetch(model, run, lsn);
    begin_stretch(model, batching, lsn);
}

/* A commit shows when it ends, but keepalives are spaced by when they begin. */
static int64_t commit_began_ms(const struct instance_model *model)
{
    return model_now(model) - model_knobs(model)->commit_us / US_PER_MS;
}

static void judge_keepalive(struct instance_model *model, const struct batching *batching)
{
    const struct knobs *knobs = model_knobs(model);
    const struct batching_run *run = batching->run;
    /* Costs may have fractions, so two commits can differ in length by 1 ms. */
    if (!knobs->keepalive_ms || awaits_marker(run) ||
        model_now(model) - run->stretch.since_ms < knobs->keepalive_check_ms ||
        commit_began_ms(model) - run->keepalive_ms < knobs->keepalive_ms - 1)
        BROKEN(model, "the instance made a keepalive before one was due");
}

static bool may_commit(const struct instance_model *model, const struct batching_run *run,
                       const struct observed_commit *commit)
{
    if (commit->lsn <= run->stretch.lsn) return false;
    return forces_commit(model, run, commit->lsn) ||
           (entry_at(model, commit->lsn).kind == ENTRY_STANDALONE_MARKER && !awaits_marker(run) &&
            commit->lsn == commit->cursor);
}

static void see_commit(struct instance_model *model, struct batching *batching,
                       const struct observed_commit *commit)
{
    struct batching_run *run = batching->run;
    bool steady = is_steady(batching);
    if (!commit->is_counted && !run->is_followed)
        BROKEN(model, "the first commit, at position %" PRId64 ", was not counted", commit->lsn);
    if (!commit->is_counted && steady) judge_keepalive(model, batching);
    if (commit->is_counted && run->is_followed) {
        if (!may_commit(model, run, commit))
            BROKEN(model,
                   "the instance committed at position %" PRId64 ", where its policy has no commit",
                   commit->lsn);
        judge_stretch(model, batching, commit->lsn, model_knobs(model)->commit_us);
    }
    if (steady && commit->cursor - commit->lsn >= model_knobs(model)->fetch_max_entries &&
        entry_at(model, commit->lsn).time_ms > run->stretch.since_ms)
        BROKEN(model, "the fetch of position %" PRId64 " went past fetch_max_entries", commit->lsn);

    if (!steady || !commit->is_counted) run->keepalive_ms = steady ? commit_began_ms(model) : 0;
    run->is_followed = true;
    begin_stretch(model, batching, commit->lsn);
    run->stretch.follows_commit = true;
}

static void begin_step(struct instance_model *model, struct batching *batching)
{
    const struct instance *instance = model->instance;
    batching->run = NULL;
    if (!model_is_writing(model)) return;
    /* A command that drives the writer by hand spends none of the job's time. */
    if (instance->stepping != instance->replication) {
        batching->upsets++;
        return;
    }
    struct text serial = {(const char *)&model->actor->serial, sizeof model->actor->serial};
    struct map_entry *entry = map_add(&batching->runs, serial, model->arena);
    if (!entry->value) entry->value = arena_new(model->arena, struct batching_run);
    batching->run = entry->value;
    batching->head = source_db_head(model->source->source);

    if (batching->restart_ms && model_now(model) != batching->restart_ms)
        BROKEN(model, "after a crash, replication began %" PRId64 " ms too %s",
               imaxabs(model_now(model) - batching->restart_ms),
               model_now(model) < batching->restart_ms ? "early" : "late");
    batching->restart_ms = 0;
}

static void see_notice(struct instance_model *model, struct batching *batching,
                       const struct notice *notice)
{
    struct batching_run *run = batching->run;
    if (!run && notice->kind == NOTICE_CUSTOM_QUEUED) batching->upsets++;
    if (run && notice->kind == NOTICE_FLUSHED) see_flush(model, &run->stretch, notice->flushed);
    if (run && notice->kind == NOTICE_CHANGE_SAVED) see_change(model, batching, notice->job.lsn);
}

static void end_step(struct instance_model *model, struct batching *batching)
{
    int64_t head = source_db_head(model->source->source);
    if (batching->run && head > batching->head && entry_at(model, head).kind == ENTRY_BATCH_MARKER)
        see_marker(model, batching, head);
    batching->run = NULL;
}

/* After a failed write, a job may not know where its own marker is. */
static bool is_judged(const struct instance *instance)
{
    return instance->replication && !instance->may_fail;
}

static void see_event(struct instance_model *model, const struct run_event *event)
{
    if (!is_judged(model->instance)) return;
    struct batching *batching = batching_of(model);
    if (event->kind == EVENT_JOB_STARTED && strcmp(event->job.request->job, "crash") == 0)
        batching->restart_ms =
            model->served ? model_now(model) + model_knobs(model)->restart_ms : 0;
    if (event->kind == EVENT_KNOBS || event->kind == EVENT_DISTURBANCE) batching->upsets++;
    if (event->kind == EVENT_STEP_BEGIN) begin_step(model, batching);
    if (event->kind == EVENT_STEP_END) end_step(model, batching);
    if (event->kind == EVENT_NOTICE) see_notice(model, batching, event->notice);
    if (event->kind == EVENT_COMMIT && batching->run) see_commit(model, batching, &event->commit);
}

static void see_write(struct instance_model *model, const struct write *write)
{
    struct batching_run *run = is_judged(model->instance) ? batching_of(model)->run : NULL;
    if (!run) return;
    if (write->collection.kind == COLLECTION_BUCKET_DATA) run->stretch.has_stored = true;
    if (write->collection.kind == COLLECTION_SYNC_RULES)
        run->resume_lsn = stored_lsn(doc_get(write->document, "resume_lsn"));
}

const struct check lag_batches_check = {
    .name = "lag of each batch",
    .needs = EVIDENCE_VIRTUAL_TIME | EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_JOB_STARTED] = see_event,
           [EVENT_KNOBS] = see_event,
           [EVENT_DISTURBANCE] = see_event,
           [EVENT_STEP_BEGIN] = see_event,
           [EVENT_STEP_END] = see_event,
           [EVENT_NOTICE] = see_event,
           [EVENT_COMMIT] = see_event},
    .written = see_write,
};
