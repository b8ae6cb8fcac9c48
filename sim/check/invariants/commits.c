/* What a replication job owes at each commit and each start, and so long before all is at rest. */
#include <inttypes.h>

#include "sim/check/check.h"

static bool is_unblocked(const struct config_model *config, int64_t lsn)
{
    return config->snapshot_done && config->no_checkpoint_before <= lsn &&
           config_checkpoint(config).lsn <= lsn;
}

/* `progress`: a blocked config does not hold up the others, and the first commit that finds none
 * blocked activates. A commit short of the last change may lie behind a flush, and is excused. */
static void judge_commit(struct instance_model *model, const struct run_event *event)
{
    const struct observed_commit *commit = &event->commit;
    const struct stream_model *stream = model_stream(model, commit->stream);
    if (commit->lsn < model->source->source->last_change || stream->loaded) return;
    bool any_is_blocked = false;
    vector_each (each, &stream->configs) {
        const struct config_model *config = *each;
        if (!config_is_live(config)) continue;
        struct published_checkpoint checkpoint = config_checkpoint(config);
        if (!is_unblocked(config, commit->lsn))
            any_is_blocked = true;
        else if (checkpoint.op < stream->highest_op)
            violation_add(model->violations, INVARIANT_PROGRESS,
                          "the commit at position %" PRId64 " did not publish op %" PRId64
                          " for config %zu, although nothing blocks it",
                          commit->lsn, stream->highest_op, config->number);
    }
    if (!any_is_blocked && model->processing && model->processing->stream == stream)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the commit at position %" PRId64
                      " did not activate config %zu, although nothing blocks it",
                      commit->lsn, model->processing->number);
}

static bool has_replicated(const struct stream_model *stream, struct text name)
{
    const struct table_model *table = map_get(&stream->newest_tables, name);
    for (; table; table = table->older)
        if (table->done) return true;
    return false;
}

/* `reuse`: a job that starts again does not read the changes that a checkpoint already has. The
 * service is never shown a change to a table that it does not read, so such a change is excused. */
static void judge_start(struct instance_model *model, int64_t stream_id, int64_t lsn)
{
    const struct stream_model *stream = model_stream(model, stream_id);
    const struct source_db *source = model->source->source;
    int64_t published = stream_checkpoint(stream).lsn, change = lsn;
    if (stream->loaded || stream->was_cleared) return;
    while ((change = source_first_change(source, change, published)) != 0) {
        if (!has_replicated(stream, source_db_entry(source, change).table)) continue;
        violation_add(model->violations, INVARIANT_REUSE,
                      "replication starts again after position %" PRId64
                      ", although it has published position %" PRId64,
                      lsn, published);
        return;
    }
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind == NOTICE_JOB_STARTED)
        judge_start(model, event->notice->job.stream, event->notice->job.lsn);
}

const struct check commits_check = {
    .name = "progress and reuse of replication jobs",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_COMMIT] = judge_commit, [EVENT_NOTICE] = see_notice},
};
