/* Commands for instances, virtual time, paused jobs and failures. */
#include "core/base/faults.h"
#include "sim/run/commands/commands.h"
#include "sim/world/clock.h"
#include "sim/world/replication.h"

/* The first `instance` command converts the hand-driven instance, and keeps its storage. */
static enum status take_over_or_add(struct call *call, struct text name, struct instance **instance)
{
    struct world *world = call->world;
    *instance = world->instances.items[0];
    if (!(*instance)->replication) {
        for (size_t i = world->jobs.count; i-- > 0;) {
            struct job *job = world->jobs.items[i];
            if (strcmp(job->kind, "flush") == 0 || strcmp(job->kind, "commit") == 0)
                job_end(job, JOB_KILLED);
        }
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

    call_pin_knobs(call, instance);
    uint64_t faults = 0;
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (!argument->parameter)
            instance_set(instance, argument->setting);
        else if (argument->parameter->type == TYPE_FAULT)
            faults |= fault_bit((enum fault)argument->value.integer);
    }
    if (instance->index > 0) status = deploy_like_first(instance);
    if (status != STATUS_OK) return status;
    return instance_run_by_itself(instance, (enum policy)call_integer(call, "policy", 0), faults);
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

static enum status run_lag(struct call *call)
{
    const struct world *world = call->world;
    vector_each (instance, &world->instances) {
        if (!(*instance)->replication) continue;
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
    if (!name) return instance_crash(call->world->in_use);
    struct job *job = call_find_job(call, name->value.bytes);
    if (job) {
        if (!call_finds_job_ended(call, job))
            instance_emit(job->instance, (struct run_event){.kind = EVENT_DISTURBANCE});
        job_end(job, JOB_KILLED);
        return STATUS_OK;
    }
    struct instance *instance = instance_named(call->world, name->value.bytes);
    if (!instance)
        return call_reject(call, name, "there is no job or instance %s", name->value.bytes.data);
    return instance_crash(instance);
}

static enum status run_fail(struct call *call)
{
    call->world->in_use->may_fail = true;
    return call_pass_on(call);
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
     .needs = CAN_VIRTUAL_TIME,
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
     .needs = CAN_VIRTUAL_TIME,
     .run = run_advance},
    {.name = "settle",
     .usage = "settle",
     .summary = "Brings everything to rest, and then judges progress",
     .needs_storage = true,
     .catches_up = CATCHES_UP_ALL,
     .run = run_settle},
    {.name = "lag",
     .usage = "lag",
     .summary = "How far behind the source each instance has been",
     .fields =
         FIELDS("instance", "max_lag_ms", "commits", "flushes", "caught_up_ms", "ack_wait_ms"),
     .needs = CAN_VIRTUAL_TIME,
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
     .needs = CAN_FAIL_WRITES,
     .run = run_fail},
    {.name = "failures",
     .usage = "failures",
     .summary = "Storage writes that `fail` has failed, and failures that are still to come",
     .fields = FIELDS("injected", "armed"),
     .needs = CAN_FAIL_WRITES,
     .run = call_pass_on},
    {0},
};
