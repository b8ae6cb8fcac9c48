/* Commands that replicate by hand, and that take a config from its deploy to its cleanup. */
#include "sim/world/replication.h"
#include "core/catalog/stream.h"
#include "sim/run/commands/commands.h"

static enum status run_job(struct call *call, job_rows *rows)
{
    struct instance *instance = call->world->in_use;
    int64_t writes = instance->writes;
    struct job *job;
    enum status status = call_start_job(call, call_arguments(call), &job);
    if (status == STATUS_OK) status = call_run_job(call, job, rows);
    call->did_nothing = job->state == JOB_DONE && writes == instance->writes;
    return status;
}

static enum status run_with_own_rows(struct call *call) { return run_job(call, NULL); }

static void yield_checkpoint(struct call *call, struct job *job)
{
    struct served served = {0};
    bool known = served_load(&job->instance->context, call->arena, &served) == STATUS_OK &&
                 served.stream && served.config.checkpoint != NO_OP;
    call_yield(call, known ? item_i64(served.config.checkpoint) : item_null());
}

static enum status replicate_by_hand(struct call *call, job_rows *rows)
{
    struct world *world = call->world;
    if (world->in_use->replication)
        return call_reject(call, NULL,
                           "instance %.*s flushes and commits by itself: let time pass with "
                           "'advance' or 'settle'",
                           TEXT_ARGS(world->in_use->name));
    world->default_deployed_at = -1;
    return run_job(call, rows);
}

static enum status run_flush(struct call *call) { return replicate_by_hand(call, NULL); }
static enum status run_commit(struct call *call)
{
    return replicate_by_hand(call, yield_checkpoint);
}

static enum status check_deploy(struct call *call)
{
    struct text yaml;
    return named_config_find(call, call_argument(call, "NAME"), &yaml);
}

static enum status run_deploy(struct call *call)
{
    enum { HOLD, FULL, CONFIG_ID_VALUE = 2 };
    const struct argument *name = call_argument(call, "NAME");
    struct text yaml;
    enum status status = named_config_find(call, name, &yaml);
    if (status == STATUS_OK) status = source_db_allow_deploy(&call->world->source, call->error);
    if (status != STATUS_OK) return status;

    bool given[2] = {false, false};
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (argument->parameter->type == TYPE_CHOICE) given[argument->value.integer] = true;
    }
    named_config_apply_settings(call, name);
    struct job *job;
    status = deploy_start(call->world->in_use, call_job_name(call), yaml, given[FULL], given[HOLD],
                          &job);
    if (status == STATUS_OK) status = call_run_job(call, job, NULL);
    vector_each (row, &job->rows)
        named_config_deployed(call, name, row->values[CONFIG_ID_VALUE].bytes);
    if (status == STATUS_OK) named_config_warn(call, name);
    return named_config_explain(call, name, status);
}

const struct command replication_commands[] = {
    {.name = "flush",
     .usage = "flush [changes=N]",
     .summary = "Reads the waiting transactions and stores their ops, unseen by clients",
     .parameters = PARAMETERS({"changes", TYPE_COUNT, OPTIONAL}),
     .needs_storage = true,
     .pausable = true,
     .run = run_flush},
    {.name = "commit",
     .usage = "commit [changes=N]",
     .summary = "Flushes, and publishes a checkpoint",
     .parameters = PARAMETERS({"changes", TYPE_COUNT, OPTIONAL}),
     .fields = FIELDS("checkpoint"),
     .needs_storage = true,
     .pausable = true,
     .run = run_commit},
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
     .run = run_with_own_rows},
    {.name = "cleanup",
     .usage = "cleanup",
     .summary = "Restarts replication, and removes what only stopped configs used",
     .fields = FIELDS("configs", "bucket_collections", "parameter_collections", "bucket_states",
                      "record_collections", "tables_updated", "tables_deleted"),
     .needs_storage = true,
     .pausable = true,
     .run = run_with_own_rows},
    {.name = "lose-position",
     .usage = "lose-position",
     .summary = "The source forgets where the active stream was, and the newest config is deployed "
                "again in full; `snapshot` and `commit` finish that",
     .fields = FIELDS("stream"),
     .needs_storage = true,
     .run = call_pass_on},
    {0},
};
