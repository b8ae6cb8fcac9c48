/* `report`: the rows that a job gives, against what it has done to storage. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/model/totals.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_REPORT, __VA_ARGS__)

/* In the order of the row of `cleanup`. */
enum removal {
    CONFIGS,
    BUCKET_COLLECTIONS,
    LOOKUP_COLLECTIONS,
    BUCKET_STATES,
    RECORD_COLLECTIONS,
    TABLES_UPDATED,
    TABLES_DELETED,
    REMOVALS
};

/* What one job has done. */
struct deeds {
    int64_t rows_given;
    const struct config_model *stored;  /* By a deploy. */
    const struct table_model *finished; /* By a snapshot, and not yet reported. */
    int64_t rows_copied;                /* Since the last table was reported. */
    int64_t removed[REMOVALS];
};

static struct deeds *deeds_of(struct instance_model *model, struct job_model *job)
{
    static const struct state_type type = {.size = sizeof(struct deeds)};
    return state_of(model, &job->states, &type);
}

/* Null unless the present step is that of a job with this task. */
static struct deeds *deeds_if(struct instance_model *model, enum task task)
{
    return model->job && model->job->task == task ? deeds_of(model, model->job) : NULL;
}

static void judge_figure(struct instance_model *model, const char *command, const char *field,
                         struct bson_item given, int64_t owed)
{
    if (item_integer(given) != owed)
        BROKEN(model, "`%s` reports %s=%" PRId64 ", but that must be %" PRId64, command, field,
               item_integer(given), owed);
}

static const struct config_model *newest_live(const struct instance_model *model)
{
    return model->processing ? model->processing : model->served;
}

static void judge_deployment(struct instance_model *model, const struct deeds *deeds,
                             struct row row)
{
    const struct config_model *config = newest_live(model), *served = model->served;
    if (!config) return;
    judge_figure(model, "deploy", "stream", row.values[0], config->stream->id);
    if (config != served)
        judge_figure(model, "deploy", "incremental", row.values[1],
                     served && served->stream == config->stream);
    if (!text_equal(row.values[2].bytes, config->id) || (deeds->stored && deeds->stored != config))
        BROKEN(model, "`deploy` reports another config than the newest");
}

static void judge_nothing_unreported(struct instance_model *model, const struct deeds *deeds)
{
    if (deeds->finished)
        BROKEN(model, "`snapshot` has finished %s without reporting it",
               quoted_name(model->violations, deeds->finished->name));
}

static void judge_copy(struct instance_model *model, struct deeds *deeds, struct row row)
{
    if (!deeds->finished || !text_equal(deeds->finished->name, row.values[0].bytes))
        BROKEN(model, "`snapshot` reports %s, which it has not just finished",
               quoted_name(model->violations, row.values[0].bytes));
    judge_figure(model, "snapshot", "rows", row.values[1], deeds->rows_copied);
    deeds->finished = NULL;
    deeds->rows_copied = 0;
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    struct deeds *deeds = deeds_if(model, TASK_CLEANUP);
    if (deeds && !table->stream->stopped)
        deeds->removed[after->deleted ? TABLES_DELETED : TABLES_UPDATED]++;
    deeds = deeds_if(model, TASK_SNAPSHOT);
    if (!deeds || table->done || !job_is_alone(model, model->job) || model->has_loaded) return;
    judge_nothing_unreported(model, deeds);
    if (after->done)
        deeds->finished = table;
    else
        deeds->rows_copied += after->copied_rows - table->copied_rows;
}

static void see_stage(struct instance_model *model, const struct config_entry *entry)
{
    const struct stream_model *stream = entry->config->stream;
    struct deeds *deeds = deeds_if(model, TASK_CLEANUP);
    if (deeds) deeds->removed[CONFIGS] += entry->stage == CONFIG_UNLISTED && !stream->terminated;
    deeds = deeds_if(model, TASK_DEPLOY);
    if (deeds && entry->stage == CONFIG_PROCESSING) deeds->stored = entry->config;
}

static void see_state(struct instance_model *model, struct history *history,
                      const struct bucket_state *after)
{
    (void)history;
    struct deeds *deeds = after->exists ? NULL : deeds_if(model, TASK_CLEANUP);
    if (deeds) deeds->removed[BUCKET_STATES]++;
}

/* What goes with a whole replication stream is not counted. */
static void see_drop(struct instance_model *model, const struct run_event *event)
{
    struct deeds *deeds = deeds_if(model, TASK_CLEANUP);
    enum collection_kind kind = event->collection->kind;
    if (!deeds || model_stream(model, event->collection->stream)->stopped) return;
    deeds->removed[BUCKET_COLLECTIONS] += kind == COLLECTION_BUCKET_DATA;
    deeds->removed[LOOKUP_COLLECTIONS] += kind == COLLECTION_PARAMETER_INDEX;
    deeds->removed[RECORD_COLLECTIONS] += kind == COLLECTION_SOURCE_RECORDS;
}

static void judge_removals(struct instance_model *model, const struct deeds *deeds, struct row row)
{
    static const char *const fields[REMOVALS] = {
        "configs",       "bucket_collections", "parameter_collections",
        "bucket_states", "record_collections", "tables_updated",
        "tables_deleted"};
    for (enum removal kind = 0; kind < REMOVALS; kind++)
        judge_figure(model, "cleanup", fields[kind], row.values[kind], deeds->removed[kind]);
}

static struct history *summed_bucket(struct instance_model *model, const struct job_model *job)
{
    return model_bucket(model, job_argument(job, "bucket.stream").integer,
                        job_argument(job, "bucket.name").bytes);
}

/* Whether one document has ops on both sides of this op id. */
static bool is_inside_document(const struct history *history, int64_t id)
{
    size_t at = history_documents_through(history, id);
    return at < history->documents.count && history->documents.items[at].first <= id;
}

/* `sum` judges the checksum itself. A cached count may include ops that a CLEAR has replaced. */
static void judge_count(struct instance_model *model, const struct job_model *job, struct row row)
{
    const struct history *history = summed_bucket(model, job);
    struct bson_item start = job_argument(job, "after");
    int64_t after = item_integer(start), until = job_argument(job, "until").integer;
    if (history->dropped || until < history->clear || after > until) return;
    bool starts_over = !model_is_rechunk(model) && is_inside_document(history, after);
    bool is_full = !item_has_value(start) || history->clear > after || starts_over;
    judge_figure(model, "checksum", "full", row.values[2], is_full);
    int64_t written = (int64_t)history_after(history, until);
    int64_t count = written - (int64_t)history_stored_after(history, is_full ? 0 : after);
    if (job_argument(job, "cached").integer)
        count = max_i64(count, min_i64(item_integer(row.values[1]), written));
    judge_figure(model, "checksum", "count", row.values[1], count);
}

static void see_row(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_stepping(model);
    if (!job || job->task == TASK_OTHER || model->has_loaded) return;
    struct deeds *deeds = deeds_of(model, job);
    deeds->rows_given++;
    if (job->task == TASK_DEPLOY) judge_deployment(model, deeds, event->row);
    if (job->task == TASK_SNAPSHOT && job_is_alone(model, job))
        judge_copy(model, deeds, event->row);
    if (job->task == TASK_CLEANUP && job_is_alone(model, job))
        judge_removals(model, deeds, event->row);
    if (job->task == TASK_CHECKSUM) judge_count(model, job, event->row);
    if (job->task == TASK_LOSE_POSITION && model->processing)
        judge_figure(model, "lose-position", "stream", event->row.values[0],
                     model->processing->stream->id);
}

static void judge_refused_sum(struct instance_model *model, const struct job_model *job)
{
    int64_t until = job_argument(job, "until").integer;
    if (model_is_rechunk(model) || !is_inside_document(summed_bucket(model, job), until))
        BROKEN(model, "`checksum` was refused, but no document spans op %" PRId64, until);
}

static void see_end(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_job(model, event->job.handle);
    if (!job || job->task == TASK_OTHER || model->has_loaded) return;
    if (job->task == TASK_CHECKSUM && event->job.status == STATUS_REFUSED)
        judge_refused_sum(model, job);
    if (event->job.status != STATUS_OK) return;
    const struct deeds *deeds = deeds_of(model, job);
    if (job_is_alone(model, job)) judge_nothing_unreported(model, deeds);
    if ((job->task == TASK_DEPLOY || job->task == TASK_CLEANUP) && deeds->rows_given != 1)
        BROKEN(model, "`%s` gave %" PRId64 " rows", job->task == TASK_DEPLOY ? "deploy" : "cleanup",
               deeds->rows_given);
}

const struct check report_check = {
    .name = "report",
    .promise = "What a job reports, and what `plan` foretells, is what happens in storage.",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_DROP] = see_drop, [EVENT_ROW] = see_row, [EVENT_JOB_ENDED] = see_end},
    .bucket_state_changing = see_state,
    .table_changing = see_table,
    .stage_changing = see_stage,
};
