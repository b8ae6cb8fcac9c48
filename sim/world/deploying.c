/* Deploys, from storing the config through to its activation, and cleanup. */
#include "sim/world/clock.h"
#include "sim/world/replicas.h"
#include "sim/world/replication.h"

#define DEFAULT_CONFIG "bucket_definitions:\n  global:\n    data:\n      - SELECT * FROM \"%\"\n"

static enum status store(struct instance *instance, struct actor *actor,
                         struct deploy_request request, struct deployment *deployment)
{
    struct arena scratch = {0};
    request.now_ms = instance->world->now_ms;
    step_begin(instance, actor);
    enum status status = deploy_config(&instance->context, &request, &scratch, deployment);
    arena_free(&scratch);
    if (status != STATUS_REFUSED) {
        instance->world->has_deployed = true;
        instance->newest_yaml = request.yaml;
    }
    if (status_is_lost_write(status) || (status == STATUS_OK && deployment->changed))
        instance_restart_jobs(instance);
    if (status != STATUS_OK) *deployment = (struct deployment){0};
    return step_end(instance, status);
}

static enum status store_and_choose_way(struct deploy_job *deploy)
{
    struct instance *instance = deploy->job.instance;
    instance->world->default_deployed_at = -1;
    enum status status = store(instance, &deploy->job.actor, deploy->request, &deploy->deployment);
    if (status != STATUS_OK) return status;
    instance_disturbed(instance);
    instance_hold_snapshots(instance, deploy->holds);
    deploy->phase = instance->by_hand || deploy->holds ? DEPLOY_RECONCILE : DEPLOY_WAIT;
    return STATUS_OK;
}

static enum status reconcile(struct deploy_job *deploy)
{
    struct replication_job *replica;
    enum status status = replica_from(deploy->job.instance, deploy->deployment.stream, &replica);
    if (status == STATUS_OK && replica) status = replica_start(deploy->job.instance, replica);
    deploy->phase = DEPLOY_COPY;
    if (status == STATUS_OK && deploy->holds) deploy->job.state = JOB_DONE;
    return status;
}

static enum status copy(struct deploy_job *deploy)
{
    struct instance *instance = deploy->job.instance;
    enum status status = copying_step(instance, &deploy->job.actor, &deploy->copying);
    if (status != STATUS_OK || !deploy->copying.done) return status;
    deploy->phase = DEPLOY_COMMIT;
    return streaming_begin(instance, INT64_MAX, true, &deploy->streaming);
}

static enum status commit(struct deploy_job *deploy)
{
    enum status status = streaming_step(deploy->job.instance, &deploy->streaming);
    if (status == STATUS_OK && deploy->streaming.done) deploy->job.state = JOB_DONE;
    return status;
}

static enum status is_processing(struct deploy_job *deploy, bool *processing)
{
    struct instance *instance = deploy->job.instance;
    struct arena scratch = {0};
    struct replication_stream stream = {0};
    step_begin(instance, &deploy->job.actor);
    enum status status =
        stream_load(&instance->context, deploy->deployment.stream, &scratch, &stream);
    const struct config_entry *entry = stream_entry(&stream, &deploy->deployment.config);
    *processing = entry && entry->state == STATE_PROCESSING;
    arena_free(&scratch);
    return step_end(instance, status);
}

/* An instance that runs by itself does the rest. Activation makes its jobs restart. */
static enum status wait_for_activation(struct deploy_job *deploy)
{
    struct instance *instance = deploy->job.instance;
    bool processing = false, idle = false;
    enum status status = is_processing(deploy, &processing);
    while (status == STATUS_OK && processing && !idle) {
        status = clock_tick(instance->world, &idle);
        if (status == STATUS_OK && instance->replicas_stale)
            status = is_processing(deploy, &processing);
    }
    deploy->job.state = JOB_DONE;
    return status;
}

static enum status deploy_step(struct job *self)
{
    struct deploy_job *deploy = (struct deploy_job *)self;
    /* An `instance` line may have come while the job was paused. */
    if (deploy->phase > DEPLOY_RECONCILE && !self->instance->by_hand) deploy->phase = DEPLOY_WAIT;
    switch (deploy->phase) {
    case DEPLOY_STORE: return store_and_choose_way(deploy);
    case DEPLOY_RECONCILE: return reconcile(deploy);
    case DEPLOY_COPY: return copy(deploy);
    case DEPLOY_COMMIT: return commit(deploy);
    case DEPLOY_WAIT: return wait_for_activation(deploy);
    }
    UNREACHABLE();
}

static void deploy_close(struct job *self)
{
    struct deploy_job *deploy = (struct deploy_job *)self;
    copying_close(&deploy->copying);
    if (self->state != JOB_DONE && deploy->phase != DEPLOY_STORE)
        instance_restart_jobs(self->instance);
}

struct job *deploy_job_new(struct instance *instance, struct text yaml, bool full, bool holds)
{
    static const struct job_methods methods = {deploy_step, deploy_close, .announces_steps = true};
    struct deploy_job *deploy = job_new(instance, &methods, ACTIVITY_DEPLOY, sizeof *deploy);
    deploy->request = (struct deploy_request){.yaml = yaml, .full = full};
    deploy->holds = holds;
    return &deploy->job;
}

/* The first config of an instance, which is to read the whole log and so needs no snapshot. */
static enum status deploy_from_beginning(struct instance *instance, struct text yaml)
{
    struct actor actor = actor_new(instance->world, ACTIVITY_DEPLOY);
    struct deployment deployment;
    enum status status =
        store(instance, &actor, (struct deploy_request){.yaml = yaml}, &deployment);
    instance->starts_from_beginning = true;
    struct streaming streaming = {.until = 0, .commits = true};
    while (status == STATUS_OK && !streaming.done) status = streaming_step(instance, &streaming);
    instance->starts_from_beginning = false;
    return status;
}

enum status replication_deploy_default(struct instance *instance)
{
    /* A `fail` that came before is meant for the command that needs storage. */
    struct failing_backend armed = instance->failing;
    instance->failing.times = 0;
    enum status status = deploy_from_beginning(instance, TEXT(DEFAULT_CONFIG));
    instance->failing = armed;
    instance->world->default_deployed_at = source_db_head(&instance->world->source);
    return status;
}

enum status replication_deploy_like_first(struct instance *instance)
{
    struct world *world = instance->world;
    struct text yaml = world->instances.items[0]->newest_yaml;
    if (!yaml.data)
        return error_set(instance->context.error, STATUS_BAD_INPUT,
                         "loaded storage has one instance only");
    instance_set_checkpoint_event(instance, world->instances.items[0]->checkpoint_event);

    int64_t default_deployed_at = world->default_deployed_at;
    if (world->source.last_change == 0 || default_deployed_at == source_db_head(&world->source)) {
        enum status status = deploy_from_beginning(instance, yaml);
        world->default_deployed_at = default_deployed_at;
        return status;
    }
    struct actor actor = actor_new(world, ACTIVITY_DEPLOY);
    struct deployment deployment;
    instance_disturbed(instance);
    return store(instance, &actor, (struct deploy_request){.yaml = yaml}, &deployment);
}

static enum status cleanup_job_step(struct job *self)
{
    struct cleanup_job *job = (struct cleanup_job *)self;
    if (self->actor.steps == 0) {
        instance_disturbed(self->instance);
        instance_restart_jobs(self->instance);
    }
    bool done = false;
    enum status status = cleanup_step(job->cleanup, &done);
    if (status == STATUS_OK && done) self->state = JOB_DONE;
    return status;
}

static void cleanup_job_close(struct job *self)
{
    struct cleanup_job *job = (struct cleanup_job *)self;
    job->counts = cleanup_counts(job->cleanup);
    cleanup_close(job->cleanup);
}

struct job *cleanup_job_new(struct instance *instance)
{
    static const struct job_methods methods = {cleanup_job_step, cleanup_job_close, false};
    struct cleanup_job *job = job_new(instance, &methods, ACTIVITY_CLEANUP, sizeof *job);
    job->cleanup = cleanup_open(&instance->context);
    return &job->job;
}
