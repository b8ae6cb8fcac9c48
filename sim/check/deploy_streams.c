/* The states of configs, and the checkpoints that they publish. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/deploy.h"
#include "sim/check/once.h"

/* One config's entry in a document of `sync_rules`. */
struct entry {
    struct shadow_config *config;
    enum config_stage stage;
    struct publication checkpoint;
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

static struct entry read_entry(struct shadow *shadow, struct text document)
{
    struct doc_reader fields = doc_reader(document);
    struct entry entry = {.config = shadow_config(shadow, doc_take(&fields, "_id").bytes)};
    entry.stage = stage_of(doc_take(&fields, "state").bytes);
    struct item checkpoint = doc_take(&fields, "last_checkpoint");
    entry.checkpoint.op = item_has_value(checkpoint) ? item_integer(checkpoint) : -1;
    entry.checkpoint.position = stored_position(doc_take(&fields, "last_checkpoint_lsn"));
    entry.no_checkpoint_before = stored_position(doc_take(&fields, "no_checkpoint_before"));
    entry.snapshot_done = doc_take_integer(&fields, "snapshot_done") != 0;
    return entry;
}

static const struct shadow_table *unfinished_table(const struct shadow_config *config)
{
    map_each (entry, &config->stream->tables) {
        const struct shadow_table *table = entry->value;
        if (!table->done && !table->deleted && table_serves(table, config)) return table;
    }
    return NULL;
}

static void judge_consistency(struct shadow *shadow, const struct entry *entry, const char *deed)
{
    struct verdict *verdict = shadow->verdict;
    const struct shadow_config *config = entry->config;
    const struct shadow_table *unfinished = unfinished_table(config);
    int64_t position = entry->checkpoint.position;
    int64_t gate = max_i64(config->snapshots_ended_at, entry->no_checkpoint_before);
    if (unfinished)
        verdict_break(verdict, INVARIANT_DEPLOY,
                      "config %zu %s while its snapshot of %s was unfinished", config->number, deed,
                      verdict_name(verdict, unfinished->name));
    else if (!entry->snapshot_done || position < 0)
        verdict_break(verdict, INVARIANT_DEPLOY, "config %zu %s with %s", config->number, deed,
                      position < 0 ? "no checkpoint" : "its snapshot not marked done");
    else if (position < gate)
        verdict_break(verdict, INVARIANT_DEPLOY,
                      "config %zu %s at position %" PRId64
                      ", before streaming had reached position "
                      "%" PRId64 ", where its snapshot ended",
                      config->number, deed, position, gate);
}

static void judge_rise(struct shadow *shadow, struct publication before, const struct entry *entry)
{
    struct publication after = entry->checkpoint;
    if (after.op >= before.op &&
        (after.position >= before.position || entry->config->stream->loaded))
        return;
    verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                  "the checkpoint fell from op %" PRId64 " at position %" PRId64 " to op %" PRId64
                  " at position %" PRId64,
                  before.op, before.position, after.op, after.position);
}

static void judge_position(struct shadow *shadow, int64_t position)
{
    const struct source_db *source = shadow->source->source;
    const char *wrong = NULL;
    if (position > source_db_head(source)) {
        wrong = "which the source has not reached";
    } else if (position > 0) {
        struct source_entry entry = source_db_entry(source, position);
        if (!entry_is_marker(&entry) && !entry.ends_transaction) wrong = "inside a transaction";
    }
    if (wrong)
        verdict_break(shadow->verdict, INVARIANT_STATE,
                      "a checkpoint was published at position %" PRId64 ", %s", position, wrong);
}

static void judge_publication(struct shadow *shadow, const struct entry *entry, int64_t highest_op)
{
    judge_consistency(shadow, entry, "published a checkpoint");
    if (!entry->config->stream->loaded) judge_position(shadow, entry->checkpoint.position);
    if (entry->checkpoint.op > min_i64(highest_op, shadow->op_counter))
        verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                      "checkpoint %" PRId64 " is above the highest stored op id, %" PRId64,
                      entry->checkpoint.op, min_i64(highest_op, shadow->op_counter));
    once_judge_publication(shadow, entry->config, entry->checkpoint.position);
}

static void see_checkpoint(struct shadow *shadow, const struct actor *actor,
                           const struct entry *entry, int64_t highest_op)
{
    struct shadow_config *config = entry->config;
    struct publication before = config_checkpoint(config), after = entry->checkpoint;
    if (after.position < 0) {
        if (before.position < 0 || entry->stage == CONFIG_STOPPED) return;
        config->stream->clearing = config->stream->was_cleared = true;
        config->publications.count = 0;
        return;
    }
    if (after.op == before.op && after.position == before.position) return;
    if (actor->activity != ACTIVITY_LOAD) judge_rise(shadow, before, entry);
    if (actor->activity != ACTIVITY_LOAD && actor->activity != ACTIVITY_HAND_MADE)
        judge_publication(shadow, entry, highest_op);
    if (actor->activity == ACTIVITY_HAND_MADE)
        after.is_unplaced = before.is_unplaced || config->stream->highest_op > before.op;
    config->stream->clearing = false;
    vector_push(&config->publications, after);
}

static void judge_change_of_stage(struct shadow *shadow, const struct entry *entry)
{
    const struct shadow_config *config = entry->config, *served = shadow->served;
    if (config->stopped_in_step)
        verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                      "config %zu came back to life after it had been stopped", config->number);
    if (!is_served(entry->stage) || is_served(config->stage)) return;
    judge_consistency(shadow, entry, "was activated");
    if (served && served->stream == config->stream)
        judge_rise(shadow, config_checkpoint(served), entry);
}

static void see_stage(struct shadow *shadow, const struct actor *actor, const struct entry *entry)
{
    struct shadow_config *config = entry->config;
    if (entry->stage == config->stage) return;
    if (actor->activity != ACTIVITY_LOAD) judge_change_of_stage(shadow, entry);
    config->stage = entry->stage;
    config->was_served |= is_served(entry->stage);
    if (entry->stage == CONFIG_STOPPED) config->stopped_in_step = shadow->steps;
    shadow->stages_changed = true;
}

static void list_config(struct shadow_stream *stream, struct shadow_config *config, int64_t write)
{
    if (config->listed_by_write == 0) vector_push(&stream->configs, config);
    config->listed_by_write = write;
    config->stream = stream;
}

/* True if the document has dropped any entry. */
static bool see_unlisted(struct shadow *shadow, const struct shadow_stream *stream)
{
    bool any = false;
    vector_each (each, &stream->configs) {
        struct shadow_config *config = *each;
        if (config->stage == CONFIG_UNLISTED || config->listed_by_write == stream->writes) continue;
        if (config_is_live(config))
            verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                          "config %zu was removed from its replication stream while it was live",
                          config->number);
        config->stage = CONFIG_UNLISTED;
        any = shadow->stages_changed = true;
    }
    return any;
}

void deploy_see_stream(struct shadow *shadow, const struct actor *actor, const struct write *write)
{
    struct doc_reader fields = doc_reader(write->document);
    int64_t id = doc_take_integer(&fields, "_id");
    struct text entries = item_bytes(doc_take(&fields, "sync_configs"), ITEM_ARRAY);
    struct text state = doc_take(&fields, "state").bytes;
    int64_t highest_op = doc_take_integer(&fields, "last_persisted_op");

    struct shadow_stream *stream = shadow_stream(shadow, id);
    bool was_terminated = stream->terminated, was_stopped = stream->stopped;
    stream->writes++;
    stream->loaded |= actor->activity == ACTIVITY_LOAD;
    stream->stopped = stage_of(state) == CONFIG_STOPPED;
    stream->terminated = text_equal(state, TEXT("TERMINATED"));
    shadow->stages_changed |= stream->stopped != was_stopped;
    for (struct doc_cursor element = doc_fields(entries); doc_next(&element);) {
        if (element.item.type != ITEM_DOCUMENT) continue;
        struct entry entry = read_entry(shadow, element.item.bytes);
        list_config(stream, entry.config, stream->writes);
        see_stage(shadow, actor, &entry);
        see_checkpoint(shadow, actor, &entry, highest_op);
    }
    stream->highest_op = highest_op;
    bool has_shed = see_unlisted(shadow, stream) || (stream->terminated && !was_terminated);
    if (has_shed && actor->activity != ACTIVITY_LOAD) deploy_judge_leftovers(shadow, stream);
}

void deploy_see_stages(struct shadow *shadow, const struct actor *actor)
{
    if (!shadow->stages_changed) return;
    const char *wrong = NULL;
    bool was_serving = shadow->served != NULL;
    shadow->stages_changed = false;
    shadow->served = shadow->processing = NULL;
    vector_each (each, &shadow->configs) {
        struct shadow_config *config = *each;
        if (!config_is_live(config)) continue;
        bool serves = is_served(config->stage);
        struct shadow_config **place = serves ? &shadow->served : &shadow->processing;
        if (*place) wrong = serves ? "two configs are served" : "two configs are processing";
        if (config->stream->stopped) wrong = "a stopped replication stream has a live config";
        *place = config;
    }
    if (was_serving && !shadow->served) wrong = "the served config was stopped, with no successor";
    if (wrong && actor->activity != ACTIVITY_LOAD)
        verdict_break(shadow->verdict, INVARIANT_DEPLOY, "%s", wrong);
}

void deploy_see_cleanup_step(struct shadow *shadow, const struct actor *actor)
{
    if (actor->steps == 0) {
        shadow->newest_cleanup.serial = actor->serial;
        shadow->newest_cleanup.step = shadow->steps;
    }
    if (!actor->finished || actor->serial != shadow->newest_cleanup.serial) return;
    vector_each (config, &shadow->configs) {
        if ((*config)->stage != CONFIG_STOPPED) continue;
        if ((*config)->stopped_in_step >= shadow->newest_cleanup.step) continue;
        verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                      "cleanup has ended, but config %zu, stopped before it began, is still there",
                      (*config)->number);
    }
}
