#include "sim/world/instance.h"

#include "core/rules/rules.h"
#include "sim/world/connection.h"
#include "sim/world/world.h"

void instance_emit(struct instance *instance, struct run_event event)
{
    event.instance = instance;
    world_emit(instance->world, event);
}

static bool pass_on(struct listener *self, const struct run_event *event)
{
    struct instance *instance = (struct instance *)self;
    if (instance->taker) instance->taker->see(instance->taker, event);
    if (event->kind == EVENT_SENT || event->kind == EVENT_LOADED) return !instance->world->broken;

    instance_emit(instance, *event);
    lag_see(instance, event);
    if (event->kind == EVENT_APPLY) {
        instance->writes++;
        vector_each (write, &event->transaction->writes)
            if (write->kind != WRITE_DELETE)
                instance->written_bytes += (int64_t)write->document.size;
    }
    return !instance->world->broken;
}

enum status instance_new(struct world *world, struct text name, struct instance **added)
{
    struct instance *instance = arena_new(&world->arena, struct instance);
    *instance = (struct instance){{pass_on},
                                  world,
                                  text_copy(&world->arena, name),
                                  world->instances.count,
                                  .context = world->context};
    struct service_setup setup = {world->context, instance->index, &world->source.port,
                                  &world->now_ms, &instance->listener};
    vector_reserve(&world->instances, 1);
    enum status status = world->services->open(world->services, &setup, &instance->service);
    if (status != STATUS_OK) return status;

    instance->context.backend = instance->service->storage;
    vector_push(&world->instances, instance);
    instance_emit(instance, (struct run_event){.kind = EVENT_INSTANCE});
    *added = instance;
    return STATUS_OK;
}

void instance_free(struct instance *instance)
{
    instance_end(instance, &instance->replication, JOB_KILLED);
    map_free(&instance->connections);
    instance->service->methods->close(instance->service);
}

struct instance *instance_named(const struct world *world, struct text name)
{
    vector_each (instance, &world->instances)
        if (text_equal((*instance)->name, name)) return *instance;
    return NULL;
}

enum status instance_start(struct instance *instance, struct job_request request,
                           struct port_job **job)
{
    enum status status = instance->service->methods->start(instance->service, &request, job);
    if (status == STATUS_OK)
        instance_emit(instance, (struct run_event){EVENT_JOB_STARTED,
                                                   .job = {.handle = *job, .request = &request}});
    return status;
}

enum status instance_step(struct instance *instance, struct port_job *job, struct listener *taker,
                          enum job_progress *progress)
{
    instance->taker = taker;
    instance->stepping = job;
    enum status status = instance->service->methods->step(instance->service, job, progress);
    instance->taker = NULL;
    instance->stepping = NULL;
    if (instance->world->broken || (status == STATUS_OK && *progress != PROGRESS_DONE))
        return status;
    instance_emit(instance, (struct run_event){EVENT_JOB_ENDED, .job = {job, .status = status}});
    return instance->world->broken ? STATUS_BROKEN : status;
}

void instance_end(struct instance *instance, struct port_job **job, enum job_state ending)
{
    instance->taker = NULL;
    if (!*job) return;
    instance_emit(instance, (struct run_event){EVENT_JOB_CLOSED, .job = {*job, .ending = ending}});
    instance->service->methods->end(instance->service, *job, ending);
    *job = NULL;
}

void instance_set(struct instance *instance, struct setting setting)
{
    if (instance->is_pinned[setting.knob - knob_table]) return;
    knobs_set(&instance->context.knobs, setting);
    instance->service->methods->set(instance->service, setting);
}

void instance_pin(struct instance *instance, struct setting setting)
{
    instance_set(instance, setting);
    instance->is_pinned[setting.knob - knob_table] = true;
}

enum status instance_run(struct instance *instance, const char *job, struct text arguments,
                         struct listener *taker)
{
    struct port_job *started = NULL;
    enum job_progress progress;
    enum status status =
        instance_start(instance, (struct job_request){job, .arguments = arguments}, &started);
    if (status == STATUS_OK) status = instance_step(instance, started, taker, &progress);
    instance_end(instance, &started, status == STATUS_OK ? JOB_DONE : JOB_KILLED);
    return status;
}

enum status instance_run_by_itself(struct instance *instance, enum policy policy, uint64_t faults)
{
    instance->policy = policy;
    instance->context.faults |= faults;
    struct text arguments = DOCUMENT(&instance->world->arena, {"policy", item_i64(policy)},
                                     {"faults", item_i64((int64_t)faults)});
    enum status status =
        instance_start(instance, (struct job_request){"replicate", .arguments = arguments},
                       &instance->replication);
    instance_emit(instance, (struct run_event){.kind = EVENT_KNOBS});
    return status;
}

enum status instance_set_checkpoint_event(struct instance *instance, struct text event)
{
    struct text arguments = DOCUMENT(&instance->world->arena, {"event", item_text(event)});
    enum status status = instance_run(instance, "checkpoint-mode", arguments, NULL);
    if (status != STATUS_OK) return status;
    instance->checkpoint_event = doc_get(arguments, "event").bytes;
    instance_emit(instance, (struct run_event){.kind = EVENT_KNOBS});
    return STATUS_OK;
}

enum status instance_crash(struct instance *instance)
{
    struct world *world = instance->world;
    instance_emit(instance, (struct run_event){.kind = EVENT_DISTURBANCE});
    vector_each (connection, &world->connections)
        if ((*connection)->instance == instance) connection_drop(*connection);
    for (size_t i = world->jobs.count; i-- > 0;)
        if (world->jobs.items[i]->instance == instance) job_end(world->jobs.items[i], JOB_KILLED);
    instance->crashes++;
    return instance_run(instance, "crash", (struct text){0}, NULL);
}

const struct rules *instance_newest_rules(const struct instance *instance)
{
    struct error ignored; /* It is for the service to refuse the config. */
    struct context context = {.rules_cache = instance->context.rules_cache, .error = &ignored};
    const struct rules *rules;
    struct text yaml = instance->newest_yaml;
    return yaml.data && rules_load(&context, yaml, &rules) == STATUS_OK ? rules : NULL;
}
