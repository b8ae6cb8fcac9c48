#include "sim/world/replication.h"

#include "core/rules/rules.h"
#include "sim/world/world.h"

struct deploy {
    struct job job;
    struct text yaml; /* Cleared after the first step, which stores the config. */
};

static enum status step_deploy(struct job *self)
{
    struct deploy *deploy = (struct deploy *)self;
    struct instance *instance = self->instance;
    instance->world->default_deployed_at = -1;
    enum status status = job_step(self);
    if (deploy->yaml.data && status != STATUS_REFUSED) {
        instance->world->has_deployed = true;
        instance->newest_yaml = deploy->yaml;
    }
    deploy->yaml = (struct text){0};
    return status;
}

/* `extent` names the argument that says how far the deploy goes, or is null. */
static enum status start(struct instance *instance, struct text name, struct text yaml, bool full,
                         const char *extent, struct job **started)
{
    struct deploy *deploy = job_new(instance, "deploy", name, sizeof *deploy);
    deploy->job.step = step_deploy;
    deploy->yaml = yaml;
    *started = &deploy->job;

    struct arena scratch = {0};
    enum status status =
        job_start(*started, DOCUMENT(&scratch, {"yaml", item_string(yaml)},
                                     {"full", item_bool(full)}, {extent, item_bool(true)}));
    arena_free(&scratch);
    return status;
}

enum status deploy_start(struct instance *instance, struct text name, struct text yaml, bool full,
                         bool hold, struct job **started)
{
    return start(instance, name, yaml, full, hold ? "hold" : NULL, started);
}

/* Deploys as if the source had no changes yet, and then sets `world->default_deployed_at`. */
static enum status deploy_from_beginning(struct instance *instance, struct text yaml,
                                         int64_t default_deployed_at)
{
    struct job *job;
    instance->world->steps_left = INT64_MAX;
    /* The real service snapshots the still empty tables, and the checks must know them as empty. */
    struct source_db *source = &instance->world->source;
    int64_t last_change = source->last_change;
    source->last_change = 0;
    enum status status = start(instance, (struct text){0}, yaml, false, "from_beginning", &job);
    if (status == STATUS_OK) status = job_run(job, ALL_STEPS);
    source->last_change = last_change;
    instance->world->default_deployed_at = default_deployed_at;
    return status;
}

enum status deploy_default_config(struct instance *instance)
{
    return deploy_from_beginning(instance, TEXT(DEFAULT_CONFIG_YAML),
                                 source_db_head(&instance->world->source));
}

enum status deploy_like_first(struct instance *instance)
{
    struct world *world = instance->world;
    const struct instance *first = world->instances.items[0];
    if (!first->newest_yaml.data)
        return error_set(world->context.error, STATUS_BAD_INPUT,
                         "loaded storage has one instance only");
    enum status status = instance_set_checkpoint_event(instance, first->checkpoint_event);
    if (status != STATUS_OK) return status;

    /* If the first instance has yet to read any change, the new instance starts from the same LSN.
     */
    int64_t default_deployed_at = world->default_deployed_at;
    if (world->source.last_change == 0 || default_deployed_at == source_db_head(&world->source))
        return deploy_from_beginning(instance, first->newest_yaml, default_deployed_at);

    /* The first step stores the config. The instance takes its snapshots when it runs. */
    struct job *job;
    status = deploy_start(instance, (struct text){0}, first->newest_yaml, false, false, &job);
    if (status == STATUS_OK) status = job_run(job, 1);
    job_end(job, JOB_DONE);
    return status;
}

enum status commit_all(struct instance *instance)
{
    instance->world->default_deployed_at = -1;
    return job_run_whole(instance, "commit", (struct text){0});
}
