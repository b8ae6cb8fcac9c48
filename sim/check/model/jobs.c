/* Follows what each job was asked to do, and whether anything else happened while it ran. */
#include "core/base/number.h"
#include "sim/check/check.h"

static struct text address_of(const struct port_job *const *handle)
{
    return (struct text){(const char *)handle, sizeof *handle};
}

struct job_model *model_job(const struct instance_model *model, const struct port_job *handle)
{
    return handle ? map_get(&model->jobs, address_of(&handle)) : NULL;
}

static enum task task_named(const char *name)
{
    static const char *const names[TASK_OTHER] = {[TASK_FLUSH] = "flush",
                                                  [TASK_COMMIT] = "commit",
                                                  [TASK_DEPLOY] = "deploy",
                                                  [TASK_SNAPSHOT] = "snapshot",
                                                  [TASK_CLEANUP] = "cleanup",
                                                  [TASK_COMPACT] = "compact",
                                                  [TASK_WRITE_CHECKPOINT] = "write-checkpoint",
                                                  [TASK_LOSE_POSITION] = "lose-position",
                                                  [TASK_RELEASE_SNAPSHOTS] = "release-snapshots",
                                                  [TASK_CRASH] = "crash",
                                                  [TASK_LOAD] = "load",
                                                  [TASK_CHECKSUM] = "checksum",
                                                  [TASK_COSTS] = "costs",
                                                  [TASK_OBJECT_COSTS] = "object-costs"};
    enum task task = 0;
    while (task < TASK_OTHER && (name[0] != names[task][0] || strcmp(name, names[task]) != 0))
        task++;
    return task;
}

static void keep_arguments(struct job_model *job, struct text arguments)
{
    job->arguments.size = 0;
    size_t start = doc_begin(&job->arguments);
    for (struct doc_cursor each = doc_fields(arguments);
         job->task != TASK_OTHER && doc_next(&each);)
        if (!text_is(each.name, "yaml")) doc_put_named(&job->arguments, each.name, each.item);
    doc_end(&job->arguments, start);
}

/* A new job may have the address of one that has ended, and then takes over its entry. */
static void see_start(struct instance_model *model, const struct run_event *event)
{
    const struct job_request *request = event->job.request;
    /* No check asks about a sync job, and `serve` may start any number of them. */
    if (strcmp(request->job, "sync") == 0 && !model_job(model, event->job.handle)) return;
    struct map_entry *entry = map_add(&model->jobs, address_of(&event->job.handle), model->arena);
    if (!entry->value) entry->value = arena_new(model->arena, struct job_model);
    struct job_model *job = entry->value;
    *job = (struct job_model){task_named(request->job), job->arguments,
                              .had_company = model->writing_jobs > 0, .states = job->states};
    job->arguments.arena = model->arena;
    keep_arguments(job, request->arguments);
    states_zero(job->states);
    job->number = model->jobs_started += job->task != TASK_OTHER;
    model->writing_jobs += job->task <= LAST_WRITING_TASK;
    if (job->task != TASK_COMPACT) return;

    struct text mode = doc_bytes(request->arguments, "mode", ITEM_STRING);
    struct text bucket = doc_bytes(request->arguments, "bucket.name", ITEM_STRING);
    struct bson_item max_op = doc_get(request->arguments, "max_op");
    job->mode = text_is(mode, "chunks") ? MODE_CHUNKS : text_is(mode, "due") ? MODE_DUE : MODE_FULL;
    job->max_op = item_has_value(max_op) ? item_integer(max_op) : INT64_MAX;
    if (bucket.data) job->bucket = text_copy(model->arena, bucket);
}

static struct compaction_model *compaction_of(struct instance_model *model)
{
    struct text serial = {(const char *)&model->actor->serial, sizeof model->actor->serial};
    struct map_entry *entry = map_add(&model->compactions, serial, model->arena);
    if (!entry->value) {
        struct compaction_model compaction = {model->job->task == TASK_COMPACT ? model->job->mode
                                                                               : MODE_CHUNKS,
                                              model->steps, model->knob_changes};
        entry->value = arena_copy(model->arena, &compaction, sizeof compaction);
    }
    return entry->value;
}

static void begin_step(struct instance_model *model)
{
    struct job_model *job = model->job = model_job(model, model->instance->stepping);
    bool compacts = job && model->actor->activity == ACTIVITY_COMPACT;
    model->compaction = compacts ? compaction_of(model) : NULL;
    if (job && job->left_at_ms)
        job->is_disturbed |=
            job->changes_seen != model->changes || job->left_at_ms != model_now(model);
}

static void end_step(struct instance_model *model)
{
    if (!model->job) return;
    model->job->changes_seen = model->changes;
    model->job->left_at_ms = model_now(model);
}

static void see_end(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (job && job->task == TASK_COMPACT && !job->is_disturbed && event->job.status == STATUS_OK)
        TELL_CHECKS(model, compacted_undisturbed, model, job);
}

static void see_row(struct instance_model *model)
{
    struct job_model *job = model_stepping(model);
    if (job) job->has_rows = true;
}

static void see_close(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    model->writing_jobs -= job && job->task <= LAST_WRITING_TASK;
}

void model_see_job(struct instance_model *model, const struct run_event *event)
{
    switch (event->kind) {
    case EVENT_JOB_STARTED: see_start(model, event); break;
    case EVENT_STEP_BEGIN: begin_step(model); break;
    case EVENT_STEP_END: end_step(model); break;
    case EVENT_JOB_ENDED: see_end(model, event); break;
    case EVENT_JOB_CLOSED: see_close(model, event); break;
    case EVENT_KNOBS: model->knob_changes++, model->changes++; break;
    case EVENT_ROW: see_row(model); break;
    case EVENT_APPLY:
    case EVENT_DROP: model->changes++; break;
    default: break;
    }
}

bool job_is_alone(const struct instance_model *model, const struct job_model *job)
{
    return !job->is_disturbed && !job->had_company && job->number == model->jobs_started;
}

bool compaction_is_alone(const struct instance_model *model, const struct history *history)
{
    const struct compaction_model *compaction = model->compaction;
    if (!compaction || compaction->knob_changes != model->knob_changes || history->dropped)
        return false;
    bool was_last = history->rewrites.by == model->actor->serial;
    return (was_last ? history->rewrites.step_of_another : history->rewrites.step) <
           compaction->first_step;
}

bool stream_is_compacted(const struct stream_model *stream)
{
    vector_each (config, &stream->configs)
        if ((*config)->stage == CONFIG_ACTIVE || (*config)->stage == CONFIG_PROCESSING)
            return !stream->clearing;
    return false;
}

int64_t job_horizon(const struct job_model *job, const struct stream_model *stream)
{
    int64_t checkpoint = stream_checkpoint(stream).op;
    vector_each (config, &stream->configs) {
        int64_t own = config_checkpoint(*config).op;
        if (config_is_live(*config) && own >= 0) checkpoint = min_i64(checkpoint, own);
    }
    return checkpoint >= 0 && checkpoint < job->max_op ? checkpoint : job->max_op;
}

bool bucket_is_compacted(const struct history *history)
{
    return history->state.exists && history->documents.count &&
           stream_is_compacted(history->stream) &&
           stream_live_user(history->stream, BUCKET_IDS, history->definition);
}

void job_visit_buckets(struct instance_model *model, const struct job_model *job,
                       bucket_visitor *visit)
{
    vector_each (stream, &model->streams) {
        if (!stream_is_compacted(*stream) || (job->stream && job->stream != *stream)) continue;
        const struct map *buckets = &(*stream)->buckets;
        const struct map_entry *entry =
            job->bucket.data ? map_find(buckets, job->bucket) : map_next(buckets, NULL);
        for (; entry; entry = job->bucket.data ? NULL : map_next(buckets, entry))
            if (bucket_is_compacted(entry->value)) visit(model, job, entry->value);
    }
}
