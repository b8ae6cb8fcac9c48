/* `report`, for `plan`: the deploy that follows it keeps, rebuilds and copies what was foretold. */
#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_REPORT, __VA_ARGS__)

/* The latest plan. */
struct foretold {
    struct deploy_forecast plan;
    const struct config_model *old;
    const struct config_model *new; /* Null until the planned config is stored. */
    int64_t knob_changes;
};

static struct foretold *foretold_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct foretold)};
    return state_of(model, &model->states, &type);
}

static void see_plan(struct instance_model *model, const struct run_event *event)
{
    const struct deploy_forecast *plan = event->forecast;
    const struct config_model *old = model->served;
    if (!old || !old->parsed || model->has_loaded) return;
    *foretold_of(model) = (struct foretold){*plan, old, .knob_changes = model->knob_changes};
    if (plan->deploys == text_equal(old->parsed->text, plan->yaml))
        BROKEN(model, "`plan` is wrong about whether the config's text has changed");
    if (plan->has_remedy == plan->incremental)
        BROKEN(model, "`plan` must give a remedy for a full deploy, and for no other");
    for (size_t i = 0; i < plan->definition_count; i++)
        if (!plan->definitions[i].has_reason)
            BROKEN(model, "`plan` gives no reason for what becomes of %s",
                   quoted_name(model->violations, plan->definitions[i].name));
}

static const char *fate_of(const struct foretold *foretold, enum id_kind kind, struct text name)
{
    const struct named_id *before = config_find_name(foretold->old, kind, name);
    const struct named_id *after = config_find_name(foretold->new, kind, name);
    if (!before || !after) return before ? "removed" : after ? "added" : "unknown";
    return foretold->old->stream == foretold->new->stream && before->id == after->id ? "kept"
                                                                                     : "changed";
}

static void judge_definitions(struct instance_model *model, const struct foretold *foretold)
{
    const struct deploy_forecast *plan = &foretold->plan;
    size_t count = 0;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        count += foretold->new->mapping[kind].count;
        vector_each (old, &foretold->old->mapping[kind])
            count += !config_find_name(foretold->new, kind, old->name);
    }
    if (count != plan->definition_count)
        BROKEN(model, "`plan` lists %zu definitions, but the two configs have %zu",
               plan->definition_count, count);
    for (size_t i = 0; i < plan->definition_count; i++) {
        const struct foretold_definition *definition = &plan->definitions[i];
        enum id_kind kind = BUCKET_IDS;
        while (kind < EVENT_IDS && strcmp(id_kind_name(kind), definition->kind) != 0) kind++;
        const char *fate = fate_of(foretold, kind, definition->name);
        if (strcmp(fate, definition->change) != 0)
            BROKEN(model, "`plan` said that %s %s would be %s, but it was %s", definition->kind,
                   quoted_name(model->violations, definition->name), definition->change, fate);
    }
}

static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_SYNC_CONFIG || !model->job) return;
    struct foretold *foretold = foretold_of(model);
    const struct config_model *config = model_config(model, doc_get(write->document, "_id").bytes);
    const struct config_model *old = foretold->old;
    if (!old || foretold->new || old != model->served || old->stage != CONFIG_ACTIVE ||
        !foretold->plan.deploys || model->job->task != TASK_DEPLOY ||
        job_argument(model->job, "full").integer || foretold->knob_changes != model->knob_changes ||
        !config->parsed || !text_equal(config->parsed->text, foretold->plan.yaml))
        return;
    foretold->new = config;
    if (foretold->plan.incremental != (config->stream == old->stream))
        BROKEN(model, "`plan` foretold %s deploy, but it was not",
               foretold->plan.incremental ? "an incremental" : "a full");
    judge_definitions(model, foretold);
}

static bool has_new_id(const struct foretold *foretold, const struct table_model *table)
{
    bool is_joined = foretold->old->stream == foretold->new->stream;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        vector_each (id, &table->ids[kind])
            if (config_find_id(foretold->new, kind, *id) &&
                !(is_joined && config_find_id(foretold->old, kind, *id)))
                return true;
    return false;
}

static bool is_plain_name(struct text name)
{
    return !memchr(name.data, '%', name.size) && !memchr(name.data, '.', name.size);
}

/* A wildcard, or a name with a schema, is taken to stand for any table. */
static void judge_snapshots(struct instance_model *model, const struct foretold *foretold)
{
    struct map copied = {.arena = model->scratch};
    map_each (entry, &foretold->new->stream->tables) {
        const struct table_model *table = entry->value;
        if (!has_new_id(foretold, table)) continue;
        if (!is_plain_name(table->name)) return;
        map_add(&copied, table->name, NULL);
    }
    bool are_all_plain = true;
    for (size_t i = 0; i < foretold->plan.snapshot_count; i++) {
        struct text name = foretold->plan.snapshots[i];
        are_all_plain &= is_plain_name(name);
        if (is_plain_name(name) && !map_remove(&copied, name))
            BROKEN(model, "`plan` foretold a snapshot of %s that is not taken",
                   quoted_name(model->violations, name));
    }
    if (are_all_plain && copied.count)
        BROKEN(model, "`plan` did not foretell the snapshot of %s",
               quoted_name(model->violations, map_next(&copied, NULL)->key));
}

static void see_snapshot_end(struct instance_model *model, const struct config_model *config)
{
    struct foretold *foretold = foretold_of(model);
    if (foretold->new != config) return;
    judge_snapshots(model, foretold);
    *foretold = (struct foretold){0};
}

const struct check report_plans_check = {
    .name = "report of plans",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_PLANNED] = see_plan},
    .written = see_write,
    .snapshot_ending = see_snapshot_end,
};
