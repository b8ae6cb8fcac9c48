/* The jobs that replicate, deploy and compact, and those that disturb or measure them. */
#include "sim/service/model/load.h"
#include "sim/service/model/model.h"

static struct service *service_of(const struct port_job *job) { return &job->model->service; }

static enum status start_commit(struct port_job *job)
{
    return commit_job_new(service_of(job), job_integer(job, "changes", INT64_MAX),
                          strcmp(job->entry->name, "commit") == 0, &job->core);
}

static enum status start_replicate(struct port_job *job)
{
    job->context->faults |= (uint64_t)job_integer(job, "faults", 0);
    job->core =
        batching_job_new(service_of(job), (enum policy)job_integer(job, "policy", POLICY_CURRENT));
    return STATUS_OK;
}

static enum status start_deploy(struct port_job *job)
{
    /* A `fail` is meant for the scenario's own commands, not for the deploy that they imply. */
    job->is_spared = job_integer(job, "from_beginning", false);
    enum deploy_extent extent = job->is_spared                    ? DEPLOY_FROM_BEGINNING
                                : job_integer(job, "hold", false) ? DEPLOY_AND_HOLD
                                                                  : DEPLOY_TO_ACTIVATION;
    job->core = deploy_job_new(service_of(job), job_text(job, "yaml"),
                               job_integer(job, "full", false), extent);
    return STATUS_OK;
}

static void report_deployment(struct port_job *job)
{
    struct deployment *deployment = &((struct deploy_job *)job->core)->deployment;
    if (deployment->stream && !job->state)
        job_yield(job, item_i64(deployment->stream), item_bool(deployment->incremental),
                  item_oid(oid_text(&deployment->config)));
    job->state = deployment;
}

static enum status start_snapshot(struct port_job *job)
{
    job->core = snapshot_job_new(service_of(job), job_text(job, "table"));
    return STATUS_OK;
}

static void report_table(struct port_job *job)
{
    struct snapshot_driver *driver = &((struct snapshot_job *)job->core)->driver;
    if (driver->finished_table.size)
        job_yield(job, item_string(buffer_text(&driver->finished_table)),
                  item_i64(driver->finished_rows));
}

static enum status start_cleanup(struct port_job *job)
{
    job->core = cleanup_job_new(service_of(job));
    return STATUS_OK;
}

static void report_counts(struct port_job *job)
{
    if (job->core->progress != PROGRESS_DONE) return;
    struct cleanup_counts counts = cleanup_counts(((struct cleanup_job *)job->core)->cleanup);
    job_yield(job, item_i64(counts.configs), item_i64(counts.bucket_collections),
              item_i64(counts.parameter_collections), item_i64(counts.bucket_states),
              item_i64(counts.record_collections), item_i64(counts.tables_updated),
              item_i64(counts.tables_deleted));
}

static enum status start_compact(struct port_job *job)
{
    struct text mode = job_text(job, "mode");
    struct compact_request request = {.only = bucket_of(job_text(job, "bucket")),
                                      .mode = text_is(mode, "chunks") ? COMPACT_CHUNKS
                                              : text_is(mode, "due")  ? COMPACT_DUE
                                                                      : COMPACT_FULL,
                                      .max_op = job_integer(job, "max_op", INT64_MAX)};
    job->core = compact_job_new(service_of(job), &request);
    return STATUS_OK;
}

static enum status lose_position(struct port_job *job)
{
    struct service *service = service_of(job);
    struct deployment deployment;
    service_disturbed(service);
    enum status status =
        deploy_after_lost_position(job->context, *service->now_ms, &job->arena, &deployment);
    if (status != STATUS_REFUSED) service_refresh_replication(service);
    if (status == STATUS_OK) job_yield(job, item_i64(deployment.stream));
    return status;
}

static enum status load(struct port_job *job)
{
    enum status status =
        dump_load(job->context, job_text(job, "dump").data, job_text(job, "database").data,
                  *service_of(job)->now_ms, job->model->listener);
    service_restart_replication(service_of(job));
    return status;
}

static enum status release_snapshots(struct port_job *job)
{
    service_hold_snapshots(service_of(job), false);
    return STATUS_OK;
}

/* The latest step was a keepalive's commit, and each skipped one would have cost the same. */
static enum status skip_keepalives(struct port_job *job)
{
    struct model *model = job->model;
    int64_t skipped = replication_skip_keepalives(service_of(job), job_integer(job, "until", 0));
    struct costs *costs = &model->counting.costs, before = model->before_step;
    costs->writes += skipped * (costs->writes - before.writes);
    costs->written_bytes += skipped * (costs->written_bytes - before.written_bytes);
    costs->reads += skipped * (costs->reads - before.reads);
    costs->read_bytes += skipped * (costs->read_bytes - before.read_bytes);
    return STATUS_OK;
}

static enum status crash(struct port_job *job)
{
    service_crash(service_of(job));
    return STATUS_OK;
}

static enum status arm_failure(struct port_job *job)
{
    struct model *model = job->model;
    bool loses_reply = text_is(job_text(job, "how"), "lost-reply");
    int64_t skip = job_integer(job, "after", 0), times = job_integer(job, "times", 1);
    if (text_is(job_text(job, "on"), "marker")) {
        model->source.failure = loses_reply ? STATUS_UNKNOWN : STATUS_FAILED;
        model->source.skip = skip;
        model->source.times = times;
    } else {
        failing_backend_arm(&model->failing, loses_reply ? FAIL_WITH_LOST_REPLY : FAIL_WITH_ERROR,
                            skip, times);
    }
    return STATUS_OK;
}

static enum status count_failures(struct port_job *job)
{
    const struct model *model = job->model;
    job_yield(job, item_i64(model->failing.injected),
              item_i64(model->failing.times + model->source.times));
    return STATUS_OK;
}

static enum status count_costs(struct port_job *job)
{
    struct costs costs;
    enum status status = counting_backend_costs(&job->model->counting, &costs, job->context->error);
    if (status != STATUS_OK) return status;
    job_yield(job, item_i64(costs.chunks), item_i64(costs.stored_bytes), item_i64(costs.writes),
              item_i64(costs.written_bytes), item_i64(costs.rewritten_bytes), item_i64(costs.reads),
              item_i64(costs.read_bytes), item_i64(costs.wasted_bytes), item_i64(costs.documents));
    return STATUS_OK;
}

/* This reads the backend directly, as it is no work of the service. */
static enum status sum_offloaded_sizes(struct port_job *job, int64_t *sum)
{
    struct context uncounted = {.backend = job->model->port.storage, .error = job->context->error};
    struct collections all = {0};
    enum status status = store_list(&uncounted, &job->arena, &all);
    for (size_t i = 0; i < all.count && status == STATUS_OK; i++) {
        if (all.items[i].kind != COLLECTION_BUCKET_DATA) continue;
        struct scan scan = {.collection = all.items[i], .without_ops = true};
        struct documents heads = {0};
        status = store_scan(&uncounted, &scan, &job->arena, &heads);
        for (size_t j = 0; j < heads.count; j++) {
            struct chunk chunk = chunk_view(heads.items[j]);
            if (chunk.is_object) *sum += chunk.size;
        }
    }
    return status;
}

static enum status count_object_costs(struct port_job *job)
{
    const struct object_costs *costs = &job->model->objects.costs;
    int64_t offloaded = 0;
    enum status status = costs->puts ? sum_offloaded_sizes(job, &offloaded) : STATUS_OK;
    if (status != STATUS_OK) return status;
    job_yield(job, item_i64(costs->puts), item_i64(costs->gets), item_i64(costs->deletes),
              item_i64(costs->bytes), item_i64(offloaded));
    return STATUS_OK;
}

const struct job_entry replication_jobs[] = {
    {"commit", .start = start_commit},
    {"flush", .start = start_commit},
    {"replicate", .start = start_replicate},
    {"deploy", .start = start_deploy, .report = report_deployment},
    {"snapshot", .start = start_snapshot, .report = report_table},
    {"cleanup", .start = start_cleanup, .report = report_counts},
    {"compact", .start = start_compact},
    {"lose-position", .run = lose_position, .activity = ACTIVITY_DEPLOY},
    {"load", .run = load, .activity = ACTIVITY_LOAD},
    {"release-snapshots", .run = release_snapshots, .takes_own_steps = true},
    {"skip-keepalives", .run = skip_keepalives, .takes_own_steps = true},
    {"crash", .run = crash, .takes_own_steps = true},
    {"fail", .run = arm_failure, .takes_own_steps = true},
    {"failures", .run = count_failures, .takes_own_steps = true},
    {"costs", .run = count_costs, .takes_own_steps = true},
    {"object-costs", .run = count_object_costs, .takes_own_steps = true},
    {0},
};
