#include "sim/service/model/model.h"

#include <stddef.h>

/* Leaves each instance room for more jobs than any run can start. */
enum { SERIAL_BITS = 40 };

void model_emit(struct model *model, struct run_event event)
{
    event.actor = model->service.actor;
    model->observer.objects = !model->listener->see(model->listener, &event);
}

static void applied(void *model, const struct transaction *transaction)
{
    model_emit(model, (struct run_event){EVENT_APPLY, .transaction = transaction});
}

static void created(void *model, const struct collection *collection)
{
    model_emit(model, (struct run_event){EVENT_CREATE, .collection = collection});
}

static void dropped(void *model, const struct collection *collection)
{
    model_emit(model, (struct run_event){EVENT_DROP, .collection = collection});
}

static void summed(void *model, const struct scan *scan)
{
    model_emit(model, (struct run_event){EVENT_SUM_QUERY, .scan = scan});
}

static void was_read(void *model, const struct storage_read *read)
{
    model_emit(model, (struct run_event){EVENT_READ, .read = read});
}

static struct run_event event_of(const struct notice *notice)
{
    switch (notice->kind) {
    case NOTICE_STEP_BEGIN: return (struct run_event){.kind = EVENT_STEP_BEGIN};
    case NOTICE_STEP_END: return (struct run_event){.kind = EVENT_STEP_END};
    case NOTICE_DISTURBANCE: return (struct run_event){.kind = EVENT_DISTURBANCE};
    case NOTICE_COMMIT: return (struct run_event){EVENT_COMMIT, .commit = notice->commit};
    case NOTICE_LINE: return (struct run_event){EVENT_SENT, .sent = notice->line};
    case NOTICE_REQUEST_STORED:
        return (struct run_event){EVENT_REQUEST_STORED, .request = notice->request};
    case NOTICE_REMARK:
    case NOTICE_CHUNKS_READ:
    case NOTICE_CURSOR: return (struct run_event){EVENT_EXPLANATION, .notice = notice};
    default: return (struct run_event){EVENT_NOTICE, .notice = notice};
    }
}

static void noticed(struct observer *self, const struct notice *notice)
{
    model_emit((struct model *)((char *)self - offsetof(struct model, observer)), event_of(notice));
}

static const struct job_entry *entry_named(const char *name)
{
    static const struct job_entry *const tables[] = {replication_jobs, client_jobs, read_jobs,
                                                     chunk_jobs};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct job_entry *entry = tables[i]; entry->name; entry++)
            if (strcmp(entry->name, name) == 0) return entry;
    UNREACHABLE();
}

static void end(struct service_port *self, struct port_job *job, enum job_state ending)
{
    (void)self;
    if (job->core) service_job_close(job->core, ending);
    arena_free(&job->arena);
    free(job);
}

static enum status start(struct service_port *self, const struct job_request *request,
                         struct port_job **started)
{
    struct model *model = (struct model *)self;
    struct port_job *job = heap_new(struct port_job);
    *job = (struct port_job){entry_named(request->job), model, .context = &model->service.context};
    job->arguments = text_copy(&job->arena, request->arguments);
    enum status status = job->entry->start ? job->entry->start(job) : STATUS_OK;
    if (job->core) job->core->actor.name = text_copy(&job->arena, request->name);
    if (status == STATUS_OK)
        *started = job;
    else
        end(self, job, JOB_KILLED);
    return status;
}

static enum status step_core(struct port_job *job, enum job_progress *progress)
{
    int64_t *failures = &job->model->failing.times, armed = *failures;
    job->model->before_step = job->model->counting.costs;
    if (job->is_spared) *failures = 0;
    enum status status = service_job_step(job->core);
    if (job->is_spared) *failures = armed;
    *progress = job->core->progress;
    if (job->entry->report) job->entry->report(job);
    return status;
}

static enum status step(struct service_port *self, struct port_job *job,
                        enum job_progress *progress)
{
    struct service *service = &((struct model *)self)->service;
    if (job->core) return step_core(job, progress);
    *progress = job->entry->goes_on ? PROGRESS_WAITS : PROGRESS_DONE;
    if (job->entry->takes_own_steps) return job->entry->run(job);
    struct actor actor = actor_new(service, job->entry->activity);
    step_begin(service, &actor);
    return step_end(service, job->entry->run(job));
}

static void set(struct service_port *self, struct setting setting)
{
    knobs_set(&((struct model *)self)->service.context.knobs, setting);
}

static enum status due(struct service_port *self, struct due *next, bool *is_idle)
{
    struct model *model = (struct model *)self;
    enum status status = replication_due(&model->service, next, is_idle);
    next->may_stir |= model->failing.times > 0;
    return status;
}

static void close_model(struct service_port *self)
{
    struct model *model = (struct model *)self;
    service_close(&model->service);
    storage_release(model->storage, self->storage);
    object_store_free(&model->objects);
    buffer_free(&model->checkpoint_event);
    free(model);
}

static enum status open_model(struct service_provider *self, const struct service_setup *setup,
                              struct service_port **port)
{
    static const struct service_methods methods = {start, step, end, set, due, close_model};
    struct storage *storage = ((struct model_provider *)self)->storage;
    struct backend *backend;
    enum status status = storage_acquire(storage, &backend, setup->context.error);
    if (status != STATUS_OK) return status;

    struct model *model = heap_new(struct model);
    *model = (struct model){
        {&methods, backend}, {.notify = noticed}, setup->listener, .storage = storage};
    watched_backend_init(
        &model->watched, backend,
        (struct storage_watcher){model, applied, created, dropped, summed, was_read});
    counting_backend_init(&model->counting, &model->watched.wrapper.backend);
    failing_backend_init(&model->failing, &model->counting.wrapper.backend);
    failing_source_init(&model->source, setup->source, &model->service);
    model->service =
        (struct service){setup->context, &model->source.port, setup->source, setup->now_ms,
                         .last_serial = (int64_t)setup->index << SERIAL_BITS};
    model->service.context.backend = &model->failing.wrapper.backend;
    model->service.context.objects = &model->objects;
    model->service.context.observer = &model->observer;
    service_open(&model->service);
    *port = &model->port;
    return STATUS_OK;
}

struct model_provider model_provider_of(struct storage *storage)
{
    return (struct model_provider){{.open = open_model}, storage};
}
