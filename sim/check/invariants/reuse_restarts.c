/* `reuse`: a stream's replication job starts again only when something calls for it. And
 * `progress`: after a crash, a cleanup, or a job that failed or was killed, it must. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

/* Each member is a count of the instance's steps, plus one so that it is never 0. */
struct restarts {
    int64_t required;     /* When all replication last lost its memory. */
    int64_t allowed;      /* When something else last happened that may stop a job. */
    int64_t listed;       /* When the service last looked for the streams that need a job. */
    int64_t counter_read; /* When the op id counter was last read. */
    int64_t changed;      /* When the live configs last changed. */
};

struct stream_run {
    int64_t started, configs_changed;
    int64_t op_counter; /* As it started. Negative once it has committed. */
};

static struct restarts *restarts_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct restarts)};
    return state_of(model, &model->states, &type);
}

static struct stream_run *run_of(struct instance_model *model, int64_t stream)
{
    static const struct state_type type = {.size = sizeof(struct stream_run)};
    return state_of(model, &model_stream(model, stream)->states, &type);
}

static int64_t moment(const struct instance_model *model) { return model->steps + 1; }

static void see_start(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (job && (job->task == TASK_CRASH || job->task == TASK_LOAD))
        restarts_of(model)->required = moment(model);
    if (job && job->task == TASK_LOSE_POSITION) restarts_of(model)->changed = moment(model);
}

static void see_close(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (!job || event->job.ending == JOB_DONE) return;
    if (job->task == TASK_FLUSH || job->task == TASK_COMMIT || job->task == TASK_SNAPSHOT ||
        (job->task == TASK_DEPLOY && job->has_rows))
        restarts_of(model)->required = moment(model);
    else if (job->task == TASK_DEPLOY)
        restarts_of(model)->allowed = moment(model);
}

/* A writing job makes a query step only to list the streams that need replicating. It must not
 * list them again unless a config has changed or a job has stopped. */
static void judge_listing(struct instance_model *model)
{
    struct restarts *restarts = restarts_of(model);
    int64_t cause = max_i64(restarts->changed, max_i64(restarts->required, restarts->allowed));
    if (cause < restarts->listed && !model->instance->replication && !model->has_loaded)
        violation_add(model->violations, INVARIANT_REUSE,
                      "the replication streams are listed again without cause");
    restarts->listed = moment(model);
}

static void begin_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model->actor->activity == ACTIVITY_CLEANUP && model->actor->steps == 0)
        restarts_of(model)->required = moment(model);
    if (model->actor->activity == ACTIVITY_QUERY && model->job &&
        model->job->task <= LAST_WRITING_TASK)
        judge_listing(model);
}

/* A job serves the configs that were live when it started. Activation alone does not change them.
 */
static void see_stage(struct instance_model *model, const struct config_entry *entry)
{
    const struct config_model *config = entry->config;
    if (entry->stage == CONFIG_PROCESSING ||
        (entry->stage == CONFIG_STOPPED && config_is_live(config)))
        run_of(model, config->stream->id)->configs_changed = restarts_of(model)->changed =
            moment(model);
}

static void judge_start(struct instance_model *model, int64_t stream)
{
    const struct restarts *restarts = restarts_of(model);
    struct stream_run *run = run_of(model, stream);
    int64_t cause = max_i64(run->configs_changed, max_i64(restarts->required, restarts->allowed));
    if (cause < run->started && !model->instance->replication && !model->has_loaded)
        violation_add(model->violations, INVARIANT_REUSE,
                      "the job of replication stream %" PRId64 " has started again without cause",
                      stream);
    *run = (struct stream_run){moment(model), .op_counter = model->op_counter};
}

static void judge_memory(struct instance_model *model, int64_t stream)
{
    if (run_of(model, stream)->started <= restarts_of(model)->required)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the job of replication stream %" PRId64
                      " goes on, although it had to start again",
                      stream);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind == NOTICE_JOB_STARTED) judge_start(model, notice->job.stream);
    if (notice->kind == NOTICE_CHANGE_SAVED) judge_memory(model, notice->job.stream);
}

/* An instance that runs by itself restarts all its jobs at a deploy, and the served stream's first.
 */
static void judge_served_job(struct instance_model *model, int64_t committing)
{
    const struct config_model *served = model->served;
    if (served && served->stage == CONFIG_ACTIVE && served->stream->id != committing &&
        run_of(model, served->stream->id)->started < restarts_of(model)->changed)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the served stream has not started again beside the new one");
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    if (event->read->collection->kind == COLLECTION_OP_ID_SEQUENCE)
        restarts_of(model)->counter_read = moment(model);
}

/* A job that has started flushes before it commits, and so covers every op id given out by then.
 * Later commits leave the counter to the flushes. */
static void see_commit(struct instance_model *model, const struct run_event *event)
{
    int64_t stream = event->commit.stream;
    struct stream_run *run = run_of(model, stream);
    judge_memory(model, stream);
    if (run->op_counter > 0 && model_stream(model, stream)->highest_op < run->op_counter)
        violation_add(
            model->violations, INVARIANT_PROGRESS,
            "the first commit of a job left last_persisted_op below the op id counter, %" PRId64,
            run->op_counter);
    if (run->op_counter < 0 && restarts_of(model)->counter_read == moment(model))
        violation_add(model->violations, INVARIANT_REUSE,
                      "a job reads the op id counter for a commit that is not its first");
    run->op_counter = -1;
    if (model_steps_by_itself(model) && !model->instance->may_fail) judge_served_job(model, stream);
}

const struct check reuse_restarts_check = {
    .name = "reuse of replication jobs",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES | EVIDENCE_COSTS,
    .on = {[EVENT_JOB_STARTED] = see_start,
           [EVENT_JOB_CLOSED] = see_close,
           [EVENT_STEP_BEGIN] = begin_step,
           [EVENT_READ] = see_read,
           [EVENT_NOTICE] = see_notice,
           [EVENT_COMMIT] = see_commit},
    .stage_changing = see_stage,
};
