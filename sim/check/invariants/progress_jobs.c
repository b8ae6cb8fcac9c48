/* `progress`, job by job: each does what it was asked to, and no more. Most of that is judged only
 * for a job that had the instance to itself, since paused jobs finish one another's work. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_PROGRESS, __VA_ARGS__)

struct errand {
    const struct stream_model *oldest; /* Of those that replicated when the job started. */
    int64_t until;                     /* How far a flush or a commit must read. */
    bool is_exact;                     /* The oldest stream had a position to count from. */
    int64_t commits;
    int64_t head;                      /* Of the log, when the job started. */
    const struct config_model *served; /* When the job started. */
};

static struct errand *errand_of(struct instance_model *model, struct job_model *job)
{
    static const struct state_type type = {.size = sizeof(struct errand)};
    return state_of(model, &job->states, &type);
}

static bool is_judged(const struct instance_model *model, const struct job_model *job)
{
    return job && job_is_alone(model, job) && !model->has_loaded;
}

/* The streams of the served and the processing config are the only ones that can replicate. */
static bool replicates(const struct config_model *config)
{
    return config && config->stage != CONFIG_ERRORED;
}

/* `changes=N` asks for whole transactions, until they hold N changes. */
static int64_t position_asked(const struct source_db *source, int64_t lsn, struct bson_item changes)
{
    if (!item_has_value(changes) || lsn < 0) return source_db_head(source);
    int64_t left = changes.integer;
    for (bool is_inside = false; lsn < source_db_head(source) && (left > 0 || is_inside);) {
        struct source_entry entry = source_db_entry(source, ++lsn);
        left -= !entry_is_marker(&entry);
        is_inside = !entry.ends_transaction;
    }
    return lsn;
}

static void see_start(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_job(model, event->job.handle);
    if (!job || job->task == TASK_OTHER) return;
    struct errand *errand = errand_of(model, job);
    const struct config_model *oldest =
        replicates(model->served) ? model->served : model->processing;
    errand->served = model->served;
    errand->head = source_db_head(model->source->source);
    if (!oldest || (job->task != TASK_FLUSH && job->task != TASK_COMMIT)) return;
    errand->oldest = oldest->stream;
    errand->is_exact = oldest->stream->resume_lsn >= 0;
    errand->until = position_asked(model->source->source, oldest->stream->resume_lsn,
                                   job_argument(job, "changes"));
}

static void see_commit(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model_steps_by_itself(model) || !is_judged(model, model->job)) return;
    errand_of(model, model->job)->commits++;
    if (model->job->task == TASK_FLUSH) BROKEN(model, "`flush` has committed");
}

static void judge_reading(struct instance_model *model, const struct job_model *job,
                          const struct errand *errand)
{
    const char *command = job->task == TASK_FLUSH ? "flush" : "commit";
    const struct config_model *configs[] = {model->served, model->processing};
    for (size_t i = 0; i < COUNT_OF(configs) && errand->oldest; i++) {
        if (!replicates(configs[i])) continue;
        const struct stream_model *stream = configs[i]->stream;
        if (stream == errand->oldest && errand->is_exact ? stream->resume_lsn != errand->until
                                                         : stream->resume_lsn < errand->until)
            BROKEN(model,
                   "`%s` was to read up to position %" PRId64 ", but has left stream %" PRId64
                   " at position %" PRId64,
                   command, errand->until, stream->id, stream->resume_lsn);
    }
    if (job->task == TASK_COMMIT && errand->oldest && !errand->commits)
        BROKEN(model, "`commit` has not committed");
}

static void judge_copied(struct instance_model *model, const struct config_model *config,
                         struct text only)
{
    if (!replicates(config)) return;
    if (!only.data && !config->snapshot_done)
        BROKEN(model, "`snapshot` has ended, but the snapshot of config %zu is not done",
               config->number);
    map_each (entry, &config->stream->unfinished_tables) {
        const struct table_model *table = entry->value;
        if (only.data && text_equal(table->name, only) && table_serves(table, config))
            BROKEN(model, "`snapshot` has ended, but %s is not copied",
                   quoted_name(model->violations, only));
    }
}

static void judge_lost_position(struct instance_model *model, const struct errand *errand)
{
    const struct config_model *served = errand->served, *processing = model->processing;
    if (served && served->stage != CONFIG_ERRORED)
        BROKEN(model, "config %zu has lost its position, but is not marked as errored",
               served->number);
    else if (served &&
             (!processing || processing->stream == served->stream || !served->stream->has_errored))
        BROKEN(model, "config %zu has lost its position, but no new stream is to replace it",
               served->number);
}

static void see_end(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_job(model, event->job.handle);
    if (event->job.status != STATUS_OK || !is_judged(model, job) || job->task == TASK_OTHER) return;
    const struct errand *errand = errand_of(model, job);
    if (job->task == TASK_FLUSH || job->task == TASK_COMMIT) judge_reading(model, job, errand);
    if (job->task == TASK_LOSE_POSITION) judge_lost_position(model, errand);
    if (job->task == TASK_SNAPSHOT) {
        judge_copied(model, model->served, job_argument(job, "table").bytes);
        judge_copied(model, model->processing, job_argument(job, "table").bytes);
    }
    /* If the source moves on meanwhile, a new table's snapshot may end past the deploy's commit. */
    if (job->task == TASK_DEPLOY && !job_argument(job, "hold").integer && model->processing &&
        errand->head == source_db_head(model->source->source))
        BROKEN(model, "`deploy` has ended, but config %zu is not active",
               model->processing->number);
}

static bool *has_ended_snapshot(struct instance_model *model, struct config_model *config)
{
    static const struct state_type type = {.size = sizeof(bool)};
    return state_of(model, &config->states, &type);
}

static void see_gate(struct instance_model *model, const struct config_entry *entry)
{
    *has_ended_snapshot(model, entry->config) |= entry->snapshot_done;
}

/* Why the job must not copy rows of this table, or null. */
static const char *ban_on_copying(struct instance_model *model, const struct table_model *table)
{
    const struct job_model *job = model->job;
    struct config_model *processing = model->processing;
    struct text only = job_argument(job, "table").bytes;
    if (job->task == TASK_SNAPSHOT && only.data && !text_equal(only, table->name))
        return "`snapshot` was asked for another table";
    if (job->task == TASK_DEPLOY && job_argument(job, "hold").integer)
        return "the deploy was to be held";
    if (job->task == TASK_FLUSH) return "`flush` takes no snapshot";
    bool is_held = processing && processing->stream == table->stream &&
                   !*has_ended_snapshot(model, processing);
    return job->task == TASK_COMMIT && is_held ? "a held deploy waits for `snapshot`" : NULL;
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    (void)after;
    if (model->actor->activity != ACTIVITY_SNAPSHOT || !is_judged(model, model->job)) return;
    const char *ban = ban_on_copying(model, table);
    if (ban)
        BROKEN(model, "%s was copied, although %s", quoted_name(model->violations, table->name),
               ban);
}

static void see_edit(struct bucket_edit *edit)
{
    struct instance_model *model = edit->model;
    if (!model->compaction) return;
    struct text only = model->job->bucket;
    if (only.data && !text_equal(only, edit->history->name))
        violation_add(model->violations, INVARIANT_COMPACT,
                      "bucket %s was compacted, although another was asked for",
                      quoted_name(model->violations, edit->history->name));
}

/* A new stream stores its first position before it reads anything. */
static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind != NOTICE_JOB_STARTED || model->has_loaded) return;
    int64_t stored = model_stream(model, notice->job.stream)->resume_lsn;
    if (notice->job.lsn != stored)
        BROKEN(model,
               "replication starts after position %" PRId64
               ", which is not the position that it has stored",
               notice->job.lsn);
}

/* A `chunk` is to be seen at once, by every config that has a checkpoint. */
static void see_apply(struct instance_model *model, const struct run_event *event)
{
    if (model->actor->activity != ACTIVITY_HAND_MADE) return;
    vector_each (write, &event->transaction->writes) {
        if (write->collection.kind != COLLECTION_BUCKET_DATA) continue;
        const struct stream_model *stream = model_stream(model, write->collection.stream);
        int64_t last = doc_integer(write->document, "_id.o");
        vector_each (config, &stream->configs) {
            int64_t checkpoint = config_checkpoint(*config).op;
            if (config_is_live(*config) &&
                (stream->highest_op < last || (checkpoint >= 0 && checkpoint < last)))
                BROKEN(model, "hand-made op %" PRId64 " is not in the checkpoint of config %zu",
                       last, (*config)->number);
        }
    }
}

const struct check progress_jobs_check = {
    .name = "progress of each job",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES | EVIDENCE_COSTS,
    .on = {[EVENT_JOB_STARTED] = see_start,
           [EVENT_APPLY] = see_apply,
           [EVENT_NOTICE] = see_notice,
           [EVENT_COMMIT] = see_commit,
           [EVENT_JOB_ENDED] = see_end},
    .bucket_editing = see_edit,
    .table_changing = see_table,
    .gate_changing = see_gate,
};
