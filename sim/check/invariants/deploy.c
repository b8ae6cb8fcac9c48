/* The states of configs, and the checkpoints that they publish. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/deploy.h"
#include "sim/check/invariants/once.h"

/* One config's entry in a document of `sync_rules`. */
struct entry {
    struct config_model *config;
    enum config_stage stage;
    struct published_checkpoint checkpoint;
    int64_t no_checkpoint_before;
    bool snapshot_done;
};

static enum config_stage stage_of(struct text state)
{
    if (text_equal(state, TEXT("ACTIVE"))) return CONFIG_ACTIVE;
    if (text_equal(state, TEXT("PROCESSING"))) return CONFIG_PROCESSING;
    return text_equal(state, TEXT("ERRORED")) ? CONFIG_ERRORED : CONFIG_STOPPED;
}

static bool is_served(enum config_stage stage)
{
    return stage == CONFIG_ACTIVE || stage == CONFIG_ERRORED;
}

static struct entry read_entry(struct instance_model *model, struct text document)
{
    struct doc_reader fields = doc_reader(document);
    struct entry entry = {.config = model_config(model, doc_take(&fields, "_id").bytes)};
    entry.stage = stage_of(doc_take(&fields, "state").bytes);
    struct bson_item checkpoint = doc_take(&fields, "last_checkpoint");
    entry.checkpoint.op = item_has_value(checkpoint) ? item_integer(checkpoint) : -1;
    entry.checkpoint.lsn = stored_lsn(doc_take(&fields, "last_checkpoint_lsn"));
    entry.no_checkpoint_before = stored_lsn(doc_take(&fields, "no_checkpoint_before"));
    entry.snapshot_done = doc_take_integer(&fields, "snapshot_done") != 0;
    return entry;
}

static const struct table_model *unfinished_table(const struct config_model *config)
{
    map_each (entry, &config->stream->tables) {
        const struct table_model *table = entry->value;
        if (!table->done && !table->deleted && table_serves(table, config)) return table;
    }
    return NULL;
}

static void judge_consistency(struct instance_model *model, const struct entry *entry,
                              const char *deed)
{
    struct violations *violations = model->violations;
    const struct config_model *config = entry->config;
    const struct table_model *unfinished = unfinished_table(config);
    int64_t lsn = entry->checkpoint.lsn;
    int64_t gate = max_i64(config->snapshots_ended_at, entry->no_checkpoint_before);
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
                       const struct entry *entry)
{
    struct published_checkpoint after = entry->checkpoint;
    if (after.op >= before.op && (after.lsn >= before.lsn || entry->config->stream->loaded)) return;
    violation_add(model->violations, INVARIANT_DEPLOY,
                  "the checkpoint fell from op %" PRId64 " at position %" PRId64 " to op %" PRId64
                  " at position %" PRId64,
                  before.op, before.lsn, after.op, after.lsn);
}

static void judge_lsn(struct instance_model *model, int64_t lsn)
{
    const struct source_db *source = model->source->source;
    const char *wrong = NULL;
    if (lsn > source_db_head(source)) {
        wrong = "which the source has not reached";
    } else if (lsn > 0) {
        struct source_entry entry = source_db_entry(source, lsn);
        if (!entry_is_marker(&entry) && !entry.ends_transaction) wrong = "inside a transaction";
    }
    if (wrong)
        violation_add(model->violations, INVARIANT_STATE,
                      "a checkpoint was published at position %" PRId64 ", %s", lsn, wrong);
}

static void judge_published(struct instance_model *model, const struct entry *entry,
                            int64_t highest_op)
{
    judge_consistency(model, entry, "published a checkpoint");
    if (!entry->config->stream->loaded) judge_lsn(model, entry->checkpoint.lsn);
    if (entry->checkpoint.op > min_i64(highest_op, model->op_counter))
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "checkpoint %" PRId64 " is above the highest stored op id, %" PRId64,
                      entry->checkpoint.op, min_i64(highest_op, model->op_counter));
    once_judge_published(model, entry->config, entry->checkpoint.lsn);
}

static void see_checkpoint(struct instance_model *model, const struct actor *actor,
                           const struct entry *entry, int64_t highest_op)
{
    struct config_model *config = entry->config;
    struct published_checkpoint before = config_checkpoint(config), after = entry->checkpoint;
    if (after.lsn < 0) {
        if (before.lsn < 0 || entry->stage == CONFIG_STOPPED) return;
        config->stream->clearing = config->stream->was_cleared = true;
        config->published.count = 0;
        return;
    }
    if (after.op == before.op && after.lsn == before.lsn) return;
    if (actor->activity != ACTIVITY_LOAD) judge_rise(model, before, entry);
    if (actor->activity != ACTIVITY_LOAD && actor->activity != ACTIVITY_HAND_MADE)
        judge_published(model, entry, highest_op);
    if (actor->activity == ACTIVITY_HAND_MADE)
        after.is_unplaced = before.is_unplaced || config->stream->highest_op > before.op;
    config->stream->clearing = false;
    vector_push(&config->published, after);
}

static void judge_change_of_stage(struct instance_model *model, const struct entry *entry)
{
    const struct config_model *config = entry->config, *served = model->served;
    if (config->stopped_in_step)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "config %zu came back to life after it had been stopped", config->number);
    if (!is_served(entry->stage) || is_served(config->stage)) return;
    judge_consistency(model, entry, "was activated");
    if (served && served->stream == config->stream)
        judge_rise(model, config_checkpoint(served), entry);
}

static void see_stage(struct instance_model *model, const struct actor *actor,
                      const struct entry *entry)
{
    struct config_model *config = entry->config;
    if (entry->stage == config->stage) return;
    if (actor->activity != ACTIVITY_LOAD) judge_change_of_stage(model, entry);
    config->stage = entry->stage;
    config->was_served |= is_served(entry->stage);
    if (entry->stage == CONFIG_STOPPED) config->stopped_in_step = model->steps;
    model->stages_changed = true;
}

static void list_config(struct stream_model *stream, struct config_model *config, int64_t write)
{
    if (config->listed_by_write == 0) vector_push(&stream->configs, config);
    config->listed_by_write = write;
    config->stream = stream;
}

/* True if the document has dropped any entry. */
static bool see_unlisted(struct instance_model *model, const struct stream_model *stream)
{
    bool any = false;
    vector_each (each, &stream->configs) {
        struct config_model *config = *each;
        if (config->stage == CONFIG_UNLISTED || config->listed_by_write == stream->writes) continue;
        if (config_is_live(config))
            violation_add(model->violations, INVARIANT_DEPLOY,
                          "config %zu was removed from its replication stream while it was live",
                          config->number);
        config->stage = CONFIG_UNLISTED;
        any = model->stages_changed = true;
    }
    return any;
}

void deploy_see_stream(struct instance_model *model, const struct actor *actor,
                       const struct write *write)
{
    struct doc_reader fields = doc_reader(write->document);
    int64_t id = doc_take_integer(&fields, "_id");
    struct text entries = item_bytes(doc_take(&fields, "sync_configs"), ITEM_ARRAY);
    struct text state = doc_take(&fields, "state").bytes;
    int64_t highest_op = doc_take_integer(&fields, "last_persisted_op");

    struct stream_model *stream = model_stream(model, id);
    bool was_terminated = stream->terminated, was_stopped = stream->stopped;
    stream->writes++;
    stream->loaded |= actor->activity == ACTIVITY_LOAD;
    stream->stopped = stage_of(state) == CONFIG_STOPPED;
    stream->terminated = text_equal(state, TEXT("TERMINATED"));
    model->stages_changed |= stream->stopped != was_stopped;
    for (struct doc_cursor element = doc_fields(entries); doc_next(&element);) {
        if (element.item.type != ITEM_DOCUMENT) continue;
        struct entry entry = read_entry(model, element.item.bytes);
        list_config(stream, entry.config, stream->writes);
        see_stage(model, actor, &entry);
        see_checkpoint(model, actor, &entry, highest_op);
    }
    stream->highest_op = highest_op;
    bool has_shed = see_unlisted(model, stream) || (stream->terminated && !was_terminated);
    if (has_shed && actor->activity != ACTIVITY_LOAD) deploy_judge_leftovers(model, stream);
}

void deploy_see_stages(struct instance_model *model, const struct actor *actor)
{
    if (!model->stages_changed) return;
    const char *wrong = NULL;
    bool was_serving = model->served != NULL;
    model->stages_changed = false;
    model->served = model->processing = NULL;
    vector_each (each, &model->configs) {
        struct config_model *config = *each;
        if (!config_is_live(config)) continue;
        bool serves = is_served(config->stage);
        struct config_model **place = serves ? &model->served : &model->processing;
        if (*place) wrong = serves ? "two configs are served" : "two configs are processing";
        if (config->stream->stopped) wrong = "a stopped replication stream has a live config";
        *place = config;
    }
    if (was_serving && !model->served) wrong = "the served config was stopped, with no successor";
    if (wrong && actor->activity != ACTIVITY_LOAD)
        violation_add(model->violations, INVARIANT_DEPLOY, "%s", wrong);
}

void deploy_see_cleanup_step(struct instance_model *model, const struct actor *actor)
{
    if (actor->steps == 0) {
        model->newest_cleanup.serial = actor->serial;
        model->newest_cleanup.step = model->steps;
    }
    if (!actor->finished || actor->serial != model->newest_cleanup.serial) return;
    vector_each (config, &model->configs) {
        if ((*config)->stage != CONFIG_STOPPED) continue;
        if ((*config)->stopped_in_step >= model->newest_cleanup.step) continue;
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "cleanup has ended, but config %zu, stopped before it began, is still there",
                      (*config)->number);
    }
}
