/* `schedule`: a bucket is compacted when it is due and not before, by one job at a time. */
#include <inttypes.h>
#include <math.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/model/agenda.h"
#include "sim/check/model/totals.h"

#define BROKEN(model, history, ...)                                                                \
    bucket_violation(model, INVARIANT_SCHEDULE, history, 0, __VA_ARGS__)

enum work { WORK_NONE, WORK_MERGE, WORK_FULL };

struct claim {
    int64_t holder, renewed_ms; /* The holder is an actor's serial. */
    bool is_known;              /* Whether `due` is. */
    enum work due;
};

static struct claim *claim_of(struct instance_model *model, struct history *history)
{
    static const struct state_type type = {.size = sizeof(struct claim)};
    return state_of(model, &history->states, &type);
}

/* The bucket that a compaction has last claimed, and the one that the present step has rewritten.
 */
struct work_in_hand {
    struct history *claimed, *rewritten;
};

static struct work_in_hand *work_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct work_in_hand)};
    return state_of(model, &model->states, &type);
}

static const char *shown_time(struct instance_model *model, int64_t time_ms)
{
    if (!time_ms) return "unset";
    return text_format(model->scratch, "%" PRId64 " ms from now", time_ms - model_now(model)).data;
}

static void judge_time(struct instance_model *model, struct history *history, const char *field,
                       int64_t stored_ms, int64_t expected_ms)
{
    if (stored_ms != expected_ms)
        BROKEN(model, history, "has %s %s, but that must be %s", field,
               shown_time(model, stored_ms), shown_time(model, expected_ms));
}

/* The wait is full_compact_delay, divided by the share of the bucket's ops that are new. */
static int64_t full_due_ms(const struct knobs *knobs, const struct bucket_state *state)
{
    double new_ops = (double)(state->stats.count - state->full.count);
    double wait_ms = (double)knobs->full_compact_delay * ((double)state->full.puts + new_ops);
    if (new_ops <= 0 || wait_ms / new_ops >= (double)knobs->full_compact_max_delay)
        return state->first_write_ms + knobs->full_compact_max_delay;
    return state->first_write_ms + (int64_t)ceil(wait_ms / new_ops);
}

static bool has_new_documents(const struct knobs *knobs, const struct bucket_state *state)
{
    return state->stats.chunks - state->saved.chunks >= knobs->merge_min_chunks;
}

static enum work work_due(const struct instance_model *model, const struct history *history)
{
    const struct knobs *knobs = model_knobs(model);
    const struct bucket_state *state = &history->state;
    int64_t now_ms = model_now(model);
    int64_t goal = min_i64(job_horizon(model->job, history->stream), state->last_op);
    if (state->first_write_ms && now_ms >= full_due_ms(knobs, state) && state->saved_op <= goal &&
        (!state->full.op || state->full.op < goal))
        return WORK_FULL;
    bool has_rested = now_ms - state->saved_ms >= knobs->compact_check_delay;
    return has_new_documents(knobs, state) && has_rested &&
                   (!state->saved_op || state->saved_op < goal)
               ? WORK_MERGE
               : WORK_NONE;
}

static bool follows_schedule(const struct instance_model *model)
{
    return model->compaction->mode == MODE_DUE && !model->job->is_disturbed;
}

static void judge_write(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    const struct bucket_state *before = &history->state;
    int64_t check_ms = model_now(model) + model_knobs(model)->compact_check_delay;
    judge_time(model, history, "first_uncompacted_write", after->first_write_ms,
               before->first_write_ms ? before->first_write_ms : model_now(model));
    judge_time(model, history, "next_compact_check", after->next_check_ms,
               before->next_check_ms ? min_i64(before->next_check_ms, check_ms) : check_ms);
    judge_time(model, history, "a lease that ends", after->lease_expires_ms,
               before->lease_expires_ms);
}

static void judge_postponement(struct instance_model *model, struct history *history,
                               const struct bucket_state *after)
{
    enum { MARGIN_MS = 60000 };
    const struct knobs *knobs = model_knobs(model);
    int64_t check_ms = full_due_ms(knobs, after) + MARGIN_MS;
    if (work_due(model, history) != WORK_NONE)
        BROKEN(model, history, "was put off, although a compaction is due");
    if (!after->first_write_ms || check_ms <= model_now(model) + MARGIN_MS) return;
    if (has_new_documents(knobs, after))
        check_ms = min_i64(check_ms, model_now(model) + knobs->compact_check_delay);
    judge_time(model, history, "next_compact_check", after->next_check_ms, check_ms);
}

/* Even on request, a bucket is not compacted again up to where it has been. The merge after a
 * snapshot has no horizon. */
static void judge_asked_claim(struct instance_model *model, struct history *history)
{
    const struct bucket_state *state = &history->state;
    int64_t goal = state->last_op;
    if (model->job->task == TASK_COMPACT)
        goal = min_i64(goal, job_horizon(model->job, history->stream));
    bool is_done = model->compaction->mode == MODE_CHUNKS
                       ? state->saved_op && state->saved_op >= goal
                       : !state->first_write_ms || state->saved_op > goal ||
                             (state->full.op && state->full.op >= goal);
    if (is_done && !model->has_loaded)
        bucket_violation(model, INVARIANT_REUSE, history, goal,
                         "is compacted again, although it was up to op %" PRId64, goal);
}

static void judge_claim(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    const struct bucket_state *before = &history->state;
    int64_t now_ms = model_now(model);
    struct claim *claim = claim_of(model, history);
    if (before->lease_expires_ms > now_ms)
        BROKEN(model, history, "was taken from a compaction whose lease has not expired");
    *claim = (struct claim){model->actor->serial, now_ms, .is_known = follows_schedule(model)};
    work_of(model)->claimed = history;
    if (model->compaction->mode != MODE_DUE && !model->job->is_disturbed)
        judge_asked_claim(model, history);
    if (!claim->is_known) return;
    claim->due = work_due(model, history);
    if (!before->next_check_ms || before->next_check_ms > now_ms)
        BROKEN(model, history, "was looked at before its next_compact_check");
    else if (!after->lease_expires_ms)
        judge_postponement(model, history, after);
    else if (claim->due == WORK_NONE)
        BROKEN(model, history, "is being compacted, although nothing is due");
}

static void judge_release(struct instance_model *model, struct history *history,
                          const struct bucket_state *after)
{
    const struct bucket_state *before = &history->state;
    const struct claim *claim = claim_of(model, history);
    int64_t now_ms = model_now(model), first_write_ms = before->first_write_ms;
    int64_t check_ms = now_ms + model_knobs(model)->compact_check_delay;
    bool is_full = after->full.op != before->full.op || after->full.ms != before->full.ms;
    bool is_merge = !is_full && after->saved_op != before->saved_op;
    if (!is_full && !is_merge) {
        if (after->next_check_ms < check_ms && after->saved_ms != now_ms)
            judge_time(model, history, "next_compact_check", after->next_check_ms, check_ms);
        return;
    }

    if (claim->is_known &&
        (claim->due == WORK_FULL ? is_merge && after->full.op != after->saved_op : is_full))
        BROKEN(model, history, "was due for %s, but had the other kind of compaction",
               is_full ? "a chunk-merge" : "a full compaction");
    if (is_merge && after->full.op == after->saved_op) return; /* It may have been either kind. */
    if (is_full) first_write_ms = now_ms;
    if (is_full && after->saved_op >= after->last_op) first_write_ms = check_ms = 0;
    judge_time(model, history, "compacted_state.at", after->saved_ms, now_ms);
    judge_time(model, history, "first_uncompacted_write", after->first_write_ms, first_write_ms);
    judge_time(model, history, "next_compact_check", after->next_check_ms, check_ms);
}

static void judge_lease(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    struct claim *claim = claim_of(model, history);
    bool holds = history->state.lease_expires_ms && claim->holder == model->actor->serial;
    bool saves =
        after->saved_op != history->state.saved_op || after->full.op != history->state.full.op;
    if (!holds && saves)
        BROKEN(model, history, "had its state saved by a compaction that does not hold its lease");
    else if (!holds)
        judge_claim(model, history, after);
    else if (!after->lease_expires_ms)
        judge_release(model, history, after);
    else if (saves)
        BROKEN(model, history, "is still leased after its compaction has ended");
    else if (model_now(model) - claim->renewed_ms < model_knobs(model)->lease_renewal)
        BROKEN(model, history, "had its lease renewed before lease_renewal had passed");
    if (!after->lease_expires_ms) return;
    claim->renewed_ms = model_now(model);
    judge_time(model, history, "a lease that ends", after->lease_expires_ms,
               model_now(model) + model_knobs(model)->lease);
}

static bool is_large_share(const struct knobs *knobs, int64_t added, int64_t compacted)
{
    return added > 0 &&
           (double)added * 100 >= (double)knobs->min_change_percent * (double)(added + compacted);
}

/* Profile rechunk has no clock and no lease. It goes by how much of a bucket has changed. */
static bool has_changed_enough(const struct knobs *knobs, const struct bucket_state *state)
{
    return state->stats.count >= knobs->min_bucket_changes &&
           (is_large_share(knobs, state->stats.count, state->saved.count) ||
            is_large_share(knobs, state->stats.bytes, state->saved.bytes));
}

/* Whether a bucket is due follows from its state, the knobs and the time. So each new state is
 * listed for the time from which it could be due, and new knobs or a `load` start the list afresh.
 */
struct watch {
    bool is_whole; /* False until the first `compact mode=due`. */
    agenda buckets;
};

static struct watch *watch_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct watch)};
    struct watch *watch = state_of(model, &model->states, &type);
    watch->buckets.arena = model->arena;
    return watch;
}

static void watch_state(struct instance_model *model, struct history *history,
                        const struct bucket_state *state)
{
    struct watch *watch = watch_of(model);
    if (!watch->is_whole || !state->exists) return;
    if (model_is_rechunk(model))
        agenda_add(&watch->buckets, 0, history);
    else if (state->next_check_ms)
        agenda_add(&watch->buckets, max_i64(state->next_check_ms, state->lease_expires_ms),
                   history);
}

static void judge_state(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    watch_state(model, history, after);
    if (!after->exists || history->dropped) return;
    if (model_is_rechunk(model)) {
        if (model->compaction && follows_schedule(model) &&
            !has_changed_enough(model_knobs(model), &history->state))
            BROKEN(model, history, "was compacted, although too little of it has changed");
    } else if (model->compaction) {
        judge_lease(model, history, after);
    } else if (model_is_writing(model) && after->last_op > history->state.last_op) {
        judge_write(model, history, after);
    }
}

static void see_edit(struct bucket_edit *edit)
{
    if (edit->model->compaction && !model_is_rechunk(edit->model))
        work_of(edit->model)->rewritten = edit->history;
}

static void see_knobs(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    watch_of(model)->is_whole = false;
}

/* A job that is still at work must have renewed its lease by the end of the step. */
static void see_step_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model->actor->activity == ACTIVITY_LOAD) watch_of(model)->is_whole = false;
    if (!model->compaction) return;
    struct work_in_hand *work = work_of(model);
    struct history *history = work->rewritten;
    work->rewritten = NULL;
    /* A step that only reads renews too, unless something has made the job give the bucket up. */
    if (!history && work->claimed && !model->instance->may_fail &&
        compaction_is_alone(model, work->claimed))
        history = work->claimed;
    if (!history || !history->state.lease_expires_ms) return;
    const struct claim *claim = claim_of(model, history);
    if (claim->holder == model->actor->serial &&
        model_now(model) - claim->renewed_ms >= model_knobs(model)->lease_renewal)
        BROKEN(model, history, "is being compacted under a lease that was not renewed in time");
}

static void judge_left_due(struct instance_model *model, const struct job_model *job,
                           struct history *history)
{
    (void)job;
    const struct knobs *knobs = model_knobs(model);
    const struct bucket_state *state = &history->state;
    int64_t now_ms = model_now(model);
    bool is_due = model_is_rechunk(model)
                      ? has_changed_enough(knobs, state)
                      : state->next_check_ms && state->next_check_ms <= now_ms &&
                            state->lease_expires_ms <= now_ms && knobs->compact_check_delay > 0;
    if (is_due) BROKEN(model, history, "is still due after an undisturbed `compact mode=due`");
}

static void watch_all(struct instance_model *model, struct watch *watch)
{
    watch->is_whole = true;
    watch->buckets.count = 0;
    vector_each (stream, &model->streams)
        map_each (entry, &(*stream)->buckets) {
            struct history *history = entry->value;
            watch_state(model, history, &history->state);
        }
}

static void judge_job(struct instance_model *model, const struct job_model *job)
{
    if (job->mode != MODE_DUE) return;
    if (job->bucket.data) {
        job_visit_buckets(model, job, judge_left_due);
        return;
    }
    struct watch *watch = watch_of(model);
    if (!watch->is_whole) watch_all(model, watch);
    VECTOR(struct history *) excused = {.arena = model->scratch};
    for (struct history *history; (history = agenda_take(&watch->buckets, model_now(model)));) {
        if (bucket_is_compacted(history))
            judge_left_due(model, job, history);
        else
            vector_push(&excused, history);
    }
    vector_each (history, &excused) watch_state(model, *history, &(*history)->state);
}

const struct check schedule_check = {
    .name = "schedule",
    .promise = "A bucket is compacted when it is due and not before, by one job at a time.",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_VIRTUAL_TIME,
    .on = {[EVENT_KNOBS] = see_knobs, [EVENT_STEP_END] = see_step_end},
    .bucket_editing = see_edit,
    .bucket_state_changing = judge_state,
    .compacted_undisturbed = judge_job,
};
