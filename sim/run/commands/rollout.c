/* Commands that take a config from its deploy to its cleanup. */
#include "sim/run/commands/deploy.h"
#include "sim/world/replication.h"

static enum status check_deploy(struct call *call)
{
    struct text yaml;
    return named_config_find(call, call_argument(call, "NAME"), &yaml);
}

static void yield_deployment(struct call *call, struct job *job)
{
    const struct deploy_job *deploy = (struct deploy_job *)job;
    if (deploy->deployment.stream == 0) return;
    call_yield(call, item_i64(deploy->deployment.stream),
               item_bool(deploy->deployment.incremental));
}

static enum status run_deploy(struct call *call)
{
    struct instance *instance = call->world->in_use;
    const struct argument *name = call_argument(call, "NAME");
    struct text yaml;
    enum status status = named_config_find(call, name, &yaml);
    if (status != STATUS_OK) return status;

    bool given[2] = {false, false};
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (argument->parameter->type == TYPE_CHOICE) given[argument->value.integer] = true;
    }
    struct job *job = deploy_job_new(instance, yaml, given[1], given[0]);
    status = call_run_job(call, job, yield_deployment);
    const struct deployment *deployment = &((struct deploy_job *)job)->deployment;
    if (deployment->stream) named_config_deployed(call, name, instance, deployment);
    return named_config_explain(call, name, status);
}

static void yield_tables(struct call *call, struct job *job)
{
    vector_each (table, &((struct snapshot_job *)job)->copying.copied)
        call_yield(call, item_string(table->name), item_i64(table->rows));
}

static enum status run_snapshot(struct call *call)
{
    struct instance *instance = call->world->in_use;
    int64_t writes = instance->counting.costs.writes;
    struct job *job = snapshot_job_new(instance, call_text(call, "TABLE"));
    enum status status = call_run_job(call, job, yield_tables);
    call->did_nothing = job->state == JOB_DONE && writes == instance->counting.costs.writes;
    return status;
}

static void yield_counts(struct call *call, struct job *job)
{
    if (job->state != JOB_DONE) return;
    const struct cleanup_counts *counts = &((struct cleanup_job *)job)->counts;
    call_yield(call, item_i64(counts->configs), item_i64(counts->bucket_collections),
               item_i64(counts->parameter_collections), item_i64(counts->bucket_states),
               item_i64(counts->record_collections), item_i64(counts->tables_updated),
               item_i64(counts->tables_deleted));
}

static enum status run_cleanup(struct call *call)
{
    struct instance *instance = call->world->in_use;
    int64_t writes = instance->counting.costs.writes;
    struct job *job = cleanup_job_new(instance);
    enum status status = call_run_job(call, job, yield_counts);
    call->did_nothing = job->state == JOB_DONE && writes == instance->counting.costs.writes;
    return status;
}

const struct command rollout_commands[] = {
    {.name = "deploy",
     .usage = "deploy NAME [hold] [full]",
     .summary = "Deploys a config, and runs through to its activation",
     .parameters =
         PARAMETERS({"NAME", TYPE_NAME, REQUIRED}, {"HOW", TYPE_CHOICE, REPEATED, "hold|full"}),
     .fields = FIELDS("stream", "incremental"),
     .pausable = true,
     .check = check_deploy,
     .run = run_deploy},
    {.name = "snapshot",
     .usage = "snapshot [TABLE]",
     .summary = "Runs the unfinished snapshots, or those of one table",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, OPTIONAL}),
     .fields = FIELDS("table", "rows"),
     .needs_storage = true,
     .pausable = true,
     .run = run_snapshot},
    {.name = "cleanup",
     .usage = "cleanup",
     .summary = "Restarts replication, and removes what only stopped configs used",
     .fields = FIELDS("configs", "bucket_collections", "parameter_collections", "bucket_states",
                      "record_collections", "tables_updated", "tables_deleted"),
     .needs_storage = true,
     .pausable = true,
     .run = run_cleanup},
    {0},
};
