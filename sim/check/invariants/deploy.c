/* `deploy`: the stages that configs go through, and when a config may publish a checkpoint. What a
 * `load` brings is not judged. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

struct deploys {
    bool was_serving;
    int64_t cleanup_serial, cleanup_first_step; /* Of the newest cleanup job. */
};

static struct deploys *deploys_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct deploys)};
    return state_of(model, &model->states, &type);
}

/* The LSN of the source's last change when the last of the config's snapshots ended. */
static int64_t *snapshots_ended_at(struct instance_model *model, struct config_model *config)
{
    static const struct state_type type = {.size = sizeof(int64_t)};
    return state_of(model, &config->states, &type);
}

static void see_table(struct instance_model *model, struct table_model *table,
                      const struct table_model *after)
{
    const struct stream_model *stream = table->stream;
    if (table->done || !after->done) return;
    vector_each (config, &stream->configs)
        if (table_serves(after, *config))
            *snapshots_ended_at(model, *config) = model->source->source->last_change;
}

static const struct table_model *unfinished_table(const struct config_model *config)
{
    const struct map *unfinished = &config->stream->unfinished_tables;
    if (unfinished->count == 0) return NULL;
    map_each (entry, unfinished) {
        const struct table_model *table = entry->value;
        if (table_serves(table, config)) return table;
    }
    return NULL;
}

static void judge_consistency(struct instance_model *model, const struct config_entry *entry,
                              const char *deed)
{
    struct violations *violations = model->violations;
    const struct config_model *config = entry->config;
    const struct table_model *unfinished = unfinished_table(config);
    int64_t lsn = entry->checkpoint.lsn;
    int64_t gate = max_i64(*snapshots_ended_at(model, entry->config), entry->no_checkpoint_before);
    if (unfinished)
        violation_add(violations, INVARIANT_DEPLOY,
                      "config %zu %s while its snapshot of %s was unfinished", config->number, deed,
                      quoted_name(violations, unfinished->name));
    else if (!entry->snapshot_done || lsn < 0)
        violation_add(violations, INVARIANT_DEPLOY, "config %zu %s with %s", config->number, deed,
                      lsn < 0 ? "no checkpoint" : "its snapshot not marked done");
    else if (lsn < gate)
        violation_add(violations, INVARIANT_DEPLOY,
                      "config %zu %s at position %" PRId64
                      ", before streaming had reached position "
                      "%" PRId64 ", where its snapshot ended",
                      config->number, deed, lsn, gate);
}

static void judge_rise(struct instance_model *model, struct published_checkpoint before,
                       const struct config_entry *entry)
{
    struct published_checkpoint after = entry->checkpoint;
    if (after.op >= before.op && (after.lsn >= before.lsn || entry->config->stream->loaded)) return;
    violation_add(model->violations, INVARIANT_DEPLOY,
                  "the checkpoint fell from op %" PRId64 " at position %" PRId64 " to op %" PRId64
                  " at position %" PRId64,
                  before.op, before.lsn, after.op, after.lsn);
}

static void judge_checkpoint(struct instance_model *model, const struct config_entry *entry)
{
    judge_rise(model, config_checkpoint(entry->config), entry);
    if (model->actor->activity == ACTIVITY_HAND_MADE) return;
    judge_consistency(model, entry, "published a checkpoint");
    int64_t highest_op = min_i64(entry->last_persisted_op, model->op_counter);
    if (entry->checkpoint.op > highest_op)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "checkpoint %" PRId64 " is above the highest stored op id, %" PRId64,
                      entry->checkpoint.op, highest_op);
}

static void judge_stage(struct instance_model *model, const struct config_entry *entry)
{
    const struct config_model *config = entry->config, *served = model->served;
    if (entry->stage == CONFIG_UNLISTED && config_is_live(config))
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "config %zu was removed from its replication stream while it was live",
                      config->number);
    if (entry->stage == CONFIG_UNLISTED || model->actor->activity == ACTIVITY_LOAD) return;
    if (config->stopped_in_step)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "config %zu came back to life after it had been stopped", config->number);
    if (!stage_is_served(entry->stage) || stage_is_served(config->stage)) return;
    judge_consistency(model, entry, "was activated");
    if (served && served->stream == config->stream)
        judge_rise(model, config_checkpoint(served), entry);
}

/* One transaction may change several stages, so they are judged together only when it has ended. */
static void judge_all_stages(struct instance_model *model)
{
    const char *wrong = NULL;
    size_t served = 0, processing = 0;
    vector_each (each, &model->listed) {
        const struct config_model *config = *each;
        if (!config_is_live(config)) continue;
        if (stage_is_served(config->stage) && served++) wrong = "two configs are served";
        if (config->stage == CONFIG_PROCESSING && processing++)
            wrong = "two configs are processing";
        if (config->stream->stopped) wrong = "a stopped replication stream has a live config";
    }
    struct deploys *deploys = deploys_of(model);
    if (deploys->was_serving && !served) wrong = "the served config was stopped, with no successor";
    deploys->was_serving = served > 0;
    if (wrong && model->actor->activity != ACTIVITY_LOAD)
        violation_add(model->violations, INVARIANT_DEPLOY, "%s", wrong);
}

static void see_cleanup_step(struct instance_model *model)
{
    struct deploys *deploys = deploys_of(model);
    if (model->actor->steps == 0) {
        deploys->cleanup_serial = model->actor->serial;
        deploys->cleanup_first_step = model->steps;
    }
    if (!model->actor->finished || model->actor->serial != deploys->cleanup_serial) return;
    vector_each (config, &model->listed) {
        if ((*config)->stage != CONFIG_STOPPED) continue;
        if ((*config)->stopped_in_step >= deploys->cleanup_first_step) continue;
        if ((*config)->stream->has_errored) continue; /* No job runs there, so none cleans up. */
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "cleanup has ended, but config %zu, stopped before it began, is still there",
                      (*config)->number);
    }
}

static void see_transaction(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model->stages_changed) judge_all_stages(model);
}

static void see_step_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (model->actor->activity == ACTIVITY_CLEANUP) see_cleanup_step(model);
}

const struct check deploy_check = {
    .name = "deploy",
    .promise = "A deploy is invisible until it is consistent, keeps what is unchanged, and leaves "
               "nothing behind.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_APPLY] = see_transaction, [EVENT_STEP_END] = see_step_end},
    .table_changing = see_table,
    .stage_changing = judge_stage,
    .checkpoint_publishing = judge_checkpoint,
};
