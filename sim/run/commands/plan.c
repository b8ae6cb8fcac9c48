/* `plan`: what deploying a config would keep and rebuild. The checks hold the deploy to it. */
#include "core/deploy/plan.h"
#include "core/catalog/config.h"
#include "sim/run/commands/commands.h"

static const struct text *names_of(struct arena *arena, const sized_list *list)
{
    struct text *names = arena_array(arena, struct text, list->count);
    for (size_t i = 0; i < list->count; i++) names[i] = text_copy(arena, list->items[i].name);
    return names;
}

static struct deploy_forecast forecast_of(struct arena *arena, const struct plan *plan,
                                          struct text yaml)
{
    VECTOR(struct foretold_definition) definitions = {.arena = arena};
    vector_each (each, &plan->definitions)
        vector_push(&definitions, (struct foretold_definition){
                                      definition_kind_name(each->kind), change_name(each->change),
                                      text_copy(arena, each->name), each->why.size > 0});
    return (struct deploy_forecast){.yaml = text_copy(arena, yaml),
                                    .deploys = plan->deploys,
                                    .incremental = plan->incremental,
                                    .has_remedy = plan->remedy.count > 0,
                                    .definitions = definitions.items,
                                    .definition_count = definitions.count,
                                    .snapshots = names_of(arena, &plan->snapshots),
                                    .snapshot_count = plan->snapshots.count};
}

static enum status load_served(struct call *call, struct context *context,
                               struct stored_config *config)
{
    struct served served;
    enum status status = served_load(context, call->arena, &served);
    if (status != STATUS_OK) return status;
    if (!served.stream)
        return error_refuse(call->error, "no-active-config", "no sync config is active yet");
    return config_load(context, &served.config.id, call->arena, config);
}

static enum status check_plan(struct call *call)
{
    struct text yaml;
    return named_config_find(call, call_argument(call, "NAME"), &yaml);
}

static enum status run_plan(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    struct instance *instance = call->world->in_use;
    struct context *context = &instance->context;
    struct text yaml;
    struct stored_config old = {0};
    const struct rules *new = NULL;
    enum status status = named_config_find(call, name, &yaml);
    if (status == STATUS_OK) status = load_served(call, context, &old);
    if (status == STATUS_OK)
        status = named_config_explain(call, name, rules_load(context, yaml, &new));
    if (status != STATUS_OK) return status;

    struct knobs old_knobs = context->knobs, knobs = named_config_knobs(call, name);
    old_knobs.storage_version = old.storage_version;
    struct plan plan =
        plan_deploy(call->arena, &old_knobs, &knobs, old.rules, new, &(sized_list){0});
    struct deploy_forecast forecast = forecast_of(&call->world->arena, &plan, new->config->text);
    vector_each (each, &plan.definitions)
        call_yield(call, item_string(text_of(definition_kind_name(each->kind))),
                   item_string(each->name), item_string(text_of(change_name(each->change))),
                   item_bool(plan.incremental));
    instance_emit(instance, (struct run_event){EVENT_PLANNED, .forecast = &forecast});
    return call->world->broken ? STATUS_BROKEN : STATUS_OK;
}

const struct command plan_commands[] = {
    {.name = "plan",
     .usage = "plan NAME",
     .summary = "What deploying a config over the active one would keep and rebuild",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}),
     .fields = FIELDS("kind", "name", "change", "incremental"),
     .check = check_plan,
     .run = run_plan},
    {0},
};
