/* Commands for instances, virtual time, paused jobs and failures. */
#include "core/base/faults.h"
#include "sim/run/commands/client.h"
#include "sim/world/clock.h"
#include "sim/world/replication.h"
#include "sim/world/request.h"
#include "sim/world/settle.h"

/* The first `instance` line takes over the one that was driven by hand, with all it holds. */
static enum status take_over_or_add(struct call *call, struct text name, struct instance **instance)
{
    struct world *world = call->world;
    *instance = world->instances.items[0];
    if ((*instance)->by_hand) {
        for (size_t i = world->jobs.count; i-- > 0;)
            if (world->jobs.items[i]->actor.activity == ACTIVITY_REPLICATE)
                job_kill(world->jobs.items[i]);
        (*instance)->name = text_copy(&world->arena, name);
        return STATUS_OK;
    }
    if (instance_named(world, name))
        return call_reject(call, call_argument(call, "NAME"), "there is already an instance %s",
                           name.data);
    if (world->instances.count == WORLD_MAX_INSTANCES)
        return call_reject(call, NULL, "a scenario may have at most %d instances",
                           WORLD_MAX_INSTANCES);
    return instance_new(world, name, instance);
}

static enum status run_instance(struct call *call)
{
    struct instance *instance;
    enum status status = take_over_or_add(call, call_text(call, "NAME"), &instance);
    if (status != STATUS_OK) return status;

    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (!argument->parameter)
            knobs_set(&instance->context.knobs, argument->setting);
        else if (argument->parameter->type == TYPE_FAULT)
            instance->context.faults |= fault_bit((enum fault)argument->value.integer);
    }
    if (instance->index > 0) status = replication_deploy_like_first(instance);
    instance->policy = (enum policy)call_integer(call, "policy", POLICY_CURRENT);
    instance->by_hand = false;
    instance_restart_jobs(instance);
    world_emit(call->world, (struct run_event){.kind = EVENT_KNOBS, .instance = instance});
    return status;
}

static enum status run_use(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    struct instance *instance = instance_named(call->world, name->value.bytes);
    if (!instance)
        return call_reject(call, name, "there is no instance %s", name->value.bytes.data);
    call->did_nothing = instance == call->world->in_use;
    call->world->in_use = instance;
    return STATUS_OK;
}

static enum status run_advance(struct call *call)
{
    return clock_advance(call->world, call_integer(call, "DURATION", 0));
}

static enum status run_settle(struct call *call) { return world_settle(call->world); }

static void yield_write_checkpoint(struct call *call, struct job *job)
{
    bool returned = job->state == JOB_DONE;
    call_yield(call,
               returned ? item_i64(((struct request_job *)job)->request.number) : item_null());
}

static enum status run_write_checkpoint(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status != STATUS_OK) return status;
    struct write_checkpoint supplied = {call_argument(call, "number"),
                                        call_integer(call, "number", 0)};
    return call_run_job(call, request_job_new(connection->instance, connection->user, supplied),
                        yield_write_checkpoint);
}

static enum status run_lag(struct call *call)
{
    const struct world *world = call->world;
    vector_each (instance, &world->instances) {
        if ((*instance)->by_hand) continue;
        const struct lag *lag = &(*instance)->lag;
        bool caught_up = lag->visible >= world->source.last_change;
        bool acknowledged = lag->acknowledged == world->requests.count;
        call_yield(call, item_string((*instance)->name),
                   caught_up ? item_i64(lag->max_lag_ms) : item_null(), item_i64(lag->commits),
                   item_i64(lag->flushes), caught_up ? item_i64(lag->caught_up_ms) : item_null(),
                   acknowledged ? item_i64(lag->ack_wait_ms) : item_null());
    }
    return STATUS_OK;
}

static enum status run_resume(struct call *call)
{
    return call_resume_job(call, call_argument(call, "JOB"));
}

static enum status run_crash(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    if (!name) {
        instance_crash(call->world->in_use);
        return STATUS_OK;
    }
    struct job *job = call_find_job(call, name->value.bytes);
    if (job) {
        call->did_nothing = job->state != JOB_RUNNING;
        if (!call->did_nothing) instance_disturbed(job->instance);
        job_kill(job);
        return STATUS_OK;
    }
    struct instance *instance = instance_named(call->world, name->value.bytes);
    if (!instance)
        return call_reject(call, name, "there is no job or instance %s", name->value.bytes.data);
    instance_crash(instance);
    return STATUS_OK;
}

static enum status run_fail(struct call *call)
{
    struct instance *instance = call->world->in_use;
    bool loses_reply = call_integer(call, "HOW", 0), on_marker = call_integer(call, "on", 0);
    int64_t skip = call_integer(call, "after", 0), times = call_integer(call, "times", 1);
    if (on_marker)
        instance->marker_failure =
            (struct marker_failure){loses_reply ? STATUS_UNKNOWN : STATUS_FAILED, skip, times};
    else
        failing_backend_arm(&instance->failing,
                            loses_reply ? FAIL_WITH_LOST_REPLY : FAIL_WITH_ERROR, skip, times);
    return STATUS_OK;
}

static enum status run_failures(struct call *call)
{
    const struct instance *instance = call->world->in_use;
    call_yield(call, item_i64(instance->failing.injected),
               item_i64(instance->failing.times + instance->marker_failure.times));
    return STATUS_OK;
}

static enum status run_jobs(struct call *call)
{
    vector_each (job, &call->world->jobs)
        call_yield(call, item_string((*job)->name), item_string((*job)->instance->name));
    return STATUS_OK;
}

const struct command time_commands[] = {
    {.name = "instance",
     .usage = "instance NAME [policy=current|own|shared] [fault=NAME] [KNOB=VALUE...]",
     .summary = "Declares an instance that runs by itself in virtual time",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED},
                              {"policy", TYPE_CHOICE, OPTIONAL, "current|own|shared"},
                              {"fault", TYPE_FAULT, REPEATED}),
     .others = OTHERS_ARE_KNOBS,
     .needs_storage = true,
     .run = run_instance},
    {.name = "use",
     .usage = "use NAME",
     .summary = "Points later commands at an instance",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}),
     .run = run_use},
    {.name = "advance",
     .usage = "advance DURATION",
     .summary = "Lets virtual time pass",
     .parameters = PARAMETERS({"DURATION", TYPE_DURATION, REQUIRED}),
     .run = run_advance},
    {.name = "settle",
     .usage = "settle",
     .summary = "Brings everything to rest, and then judges progress",
     .needs_storage = true,
     .run = run_settle},
    {.name = "write-checkpoint",
     .usage = "write-checkpoint CLIENT [number=N]",
     .summary = "Asks for a managed write checkpoint",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"number", TYPE_COUNT, OPTIONAL}),
     .fields = FIELDS("write_checkpoint"),
     .needs_storage = true,
     .pausable = true,
     .run = run_write_checkpoint},
    {.name = "lag",
     .usage = "lag",
     .summary = "How far behind the source each instance has been",
     .fields =
         FIELDS("instance", "max_lag_ms", "commits", "flushes", "caught_up_ms", "ack_wait_ms"),
     .run = run_lag},
    {.name = "resume",
     .usage = "resume JOB [steps=N]",
     .summary = "Goes on with a paused job",
     .parameters = PARAMETERS({"JOB", TYPE_NAME, REQUIRED}),
     .resumes = true,
     .run = run_resume},
    {.name = "jobs",
     .usage = "jobs",
     .summary = "The jobs that are paused, oldest first",
     .fields = FIELDS("job", "instance"),
     .run = run_jobs},
    {.name = "crash",
     .usage = "crash [JOB|INSTANCE]",
     .summary = "Kills a job or an instance; with no name, the instance in use",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, OPTIONAL}),
     .run = run_crash},
    {.name = "fail",
     .usage = "fail error|lost-reply [on=storage|marker] [times=1] [after=0]",
     .summary = "Fails the next writes of the instance in use, after letting some pass",
     .parameters = PARAMETERS({"HOW", TYPE_CHOICE, REQUIRED, "error|lost-reply"},
                              {"on", TYPE_CHOICE, OPTIONAL, "storage|marker"},
                              {"times", TYPE_COUNT, OPTIONAL}, {"after", TYPE_COUNT, OPTIONAL}),
     .run = run_fail},
    {.name = "failures",
     .usage = "failures",
     .summary = "Storage writes that `fail` has failed, and failures that are still to come",
     .fields = FIELDS("injected", "armed"),
     .run = run_failures},
    {0},
};
