/* `deploy`: cleanup takes what only stopped configs used in a fixed order, and each thing once. */
#include "sim/check/check.h"

enum stage {
    EMPTIED_TABLES = 1,
    NARROWED_TABLES,
    CHECKPOINTS,
    BUCKET_DATA,
    BUCKET_STATES,
    LOOKUPS
};

struct cleanup_place {
    const struct stream_model *stream;
    enum stage stage;
    int64_t id; /* Of the collection that was dropped last. */
};

static void reach(struct instance_model *model, const struct stream_model *stream, enum stage stage,
                  int64_t id)
{
    static const struct state_type type = {.size = sizeof(struct cleanup_place)};
    static const char *const names[] = {
        [EMPTIED_TABLES] = "unused source tables", [NARROWED_TABLES] = "source tables in use",
        [CHECKPOINTS] = "custom checkpoints",      [BUCKET_DATA] = "bucket data",
        [BUCKET_STATES] = "bucket states",         [LOOKUPS] = "lookups"};
    struct job_model *job = model->job;
    if (!job || job->task != TASK_CLEANUP || !job_is_alone(model, job) || stream->stopped) return;
    struct cleanup_place *place = state_of(model, &job->states, &type);
    if (place->stream == stream &&
        (stage < place->stage || (stage == place->stage && id && id == place->id)))
        violation_add(model->violations, INVARIANT_DEPLOY, "cleanup comes back to %s after %s",
                      names[stage], names[place->stage]);
    *place = (struct cleanup_place){stream, stage, id};
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    reach(model, table->stream, after->deleted ? EMPTIED_TABLES : NARROWED_TABLES, 0);
}

static void see_state(struct instance_model *model, struct history *history,
                      const struct bucket_state *after)
{
    if (!after->exists) reach(model, history->stream, BUCKET_STATES, 0);
}

/* A stream's progress is reset before its data goes, so that a crash leaves no false claim. */
static bool claims_progress(const struct stream_model *stream)
{
    vector_each (config, &stream->configs)
        if ((*config)->snapshot_done) return true;
    return stream->resume_lsn >= 0 || stream->highest_op > 0;
}

static void see_drop(struct instance_model *model, const struct run_event *event)
{
    const struct collection *dropped = event->collection;
    const struct stream_model *stream = model_stream(model, dropped->stream);
    /* A paused cleanup may still be at work on configs that were stopped before their stream was.
     */
    if (stream->stopped && model->job && job_is_alone(model, model->job) && claims_progress(stream))
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "a stopped stream loses data that it still claims to have");
    if (dropped->kind == COLLECTION_CUSTOM_CHECKPOINTS)
        reach(model, stream, CHECKPOINTS, dropped->id);
    if (dropped->kind == COLLECTION_BUCKET_DATA) reach(model, stream, BUCKET_DATA, dropped->id);
    if (dropped->kind == COLLECTION_PARAMETER_INDEX) reach(model, stream, LOOKUPS, dropped->id);
}

const struct check deploy_cleanup_check = {
    .name = "deploy's order of cleanup",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_DROP] = see_drop},
    .bucket_state_changing = see_state,
    .table_changing = see_table,
};
