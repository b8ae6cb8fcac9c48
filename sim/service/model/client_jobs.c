/* The jobs that serve a client: its sync stream, its buckets and its write checkpoints. */
#include "core/catalog/watch.h"
#include "core/sync/resolve.h"
#include "sim/service/model/model.h"

static struct request request_of(struct port_job *job)
{
    VECTOR(struct request_subscription) subscriptions = {.arena = &job->arena};
    for (struct doc_cursor each = doc_fields(job_text(job, "subscriptions")); doc_next(&each);) {
        struct text named = each.item.bytes;
        vector_push(&subscriptions,
                    (struct request_subscription){doc_get(named, "stream").bytes,
                                                  doc_get(named, "parameters").bytes,
                                                  (int)doc_integer(named, "priority")});
    }
    return (struct request){job_text(job, "token"), job_text(job, "parameters"),
                            subscriptions.items, .subscription_count = subscriptions.count,
                            .skips_defaults = job_integer(job, "skips_defaults", false)};
}

static enum status start_sync(struct port_job *job)
{
    struct request request = request_of(job);
    struct sync_job *sync = sync_job_new(&job->model->service, job_text(job, "user"), &request);
    for (struct doc_cursor held = doc_fields(job_text(job, "buckets")); doc_next(&held);)
        sync_connection_start_at(sync->connection, doc_get(held.item.bytes, "name").bytes,
                                 doc_integer(held.item.bytes, "after"));
    job->core = &sync->job;
    return STATUS_OK;
}

static int compare_buckets(const void *a, const void *b)
{
    const struct resolved_bucket *left = a, *right = b;
    return text_compare(left->bucket.name, right->bucket.name);
}

static enum status list_client_buckets(struct port_job *job)
{
    struct served served;
    enum status status = served_load(job->context, &job->arena, &served);
    if (status != STATUS_OK || !served_has_checkpoint(&served)) return status;

    struct request request = request_of(job);
    struct stored_config config;
    struct resolved_buckets resolved;
    status = config_load(job->context, &served.config.id, &job->arena, &config);
    if (status == STATUS_OK)
        status = buckets_resolve(job->context, &config, &request, served.config.checkpoint,
                                 &job->arena, &resolved);
    if (status != STATUS_OK) return status;
    vector_sort(&resolved.list, compare_buckets);
    vector_each (given, &resolved.list)
        job_yield(job, item_string(given->stream), item_string(given->bucket.name),
                  item_i64(given->priority));
    return STATUS_OK;
}

static enum status start_write_checkpoint(struct port_job *job)
{
    int64_t number = job_integer(job, "number", -1), head = job_integer(job, "head", -1);
    struct managed_request request = {job_text(job, "user"), head,
                                      .supplied = {number >= 0, number >= 0 ? number : 0}};
    job->core = checkpoint_job_new(&job->model->service, request, head >= 0);
    return STATUS_OK;
}

static enum status set_checkpoint_mode(struct port_job *job)
{
    struct model *model = job->model;
    struct text event = job_text(job, "event");
    enum status status =
        event.data ? custom_mode_check(job->context, event, &job->arena) : STATUS_OK;
    if (status != STATUS_OK) return status;
    model->checkpoint_event.size = 0;
    buffer_append(&model->checkpoint_event, event);
    model->service.checkpoint_event = event.data ? buffer_text(&model->checkpoint_event) : event;
    return STATUS_OK;
}

static enum status queue_checkpoint(struct port_job *job)
{
    struct service *service = &job->model->service;
    struct replication_job *target;
    enum status status = replication_find(service, 0, &target);
    if (status != STATUS_OK) return status;
    if (!target)
        return error_refuse(job->context->error, "no-active-config", "no config is replicating");
    if (!text_is(job_text(job, "to"), "served")) target = *vector_last(&service->replication);
    status = replication_find_started(service, target->stream, &target);

    struct bson_item requested_at = doc_get(job->arguments, "requested_at");
    struct custom_checkpoint checkpoint = {job_text(job, "user"), job_integer(job, "n", 0),
                                           job_text(job, "event_id"), item_has_value(requested_at),
                                           requested_at.integer};
    if (status == STATUS_OK) writer_queue_checkpoint(target->writer, &checkpoint);
    return status;
}

static struct bson_item checkpoint_item(struct write_checkpoint value)
{
    return value.present ? item_i64(value.number) : item_null();
}

static void report_read(const struct context *context, struct text user, int64_t number)
{
    observer_notify(
        context, &(struct notice){NOTICE_CUSTOM_READ, .custom = {.user = user, .value = number}});
}

static enum status read_custom_checkpoint(struct port_job *job)
{
    struct context *context = job->context;
    struct text event = job->model->service.checkpoint_event, user = job_text(job, "user");
    if (!event.data)
        return error_refuse(context->error, "wrong-mode",
                            "a custom checkpoint cannot be read in managed mode");
    struct served served;
    enum status status = served_load(context, &job->arena, &served);
    if (status != STATUS_OK) return status;
    if (!served.stream)
        return error_refuse(context->error, "no-active-config", "no sync config is active yet");

    struct stored_config config;
    struct write_checkpoint value;
    status = config_load(context, &served.config.id, &job->arena, &config);
    if (status == STATUS_OK)
        status = custom_checkpoint_read(context, &config, event, user, &job->arena, &value);
    if (status != STATUS_OK) return status;
    if (value.present) report_read(context, user, value.number);
    job_yield(job, checkpoint_item(value));
    return STATUS_OK;
}

static enum status advance_watch(struct port_job *job)
{
    if (!job->state) job->state = arena_new(&job->arena, struct checkpoint_watch);
    struct checkpoint_watch *watch = job->state;
    struct text event = job->model->service.checkpoint_event;
    struct write_checkpoint before = watch->held;
    watch->user = job_text(job, "user");

    struct arena scratch = {0};
    struct served served;
    enum watch_news news;
    enum status status = served_load(job->context, &scratch, &served);
    if (status == STATUS_OK)
        status = watch_advance(job->context, watch, &served, event, &job->arena, &scratch, &news);
    arena_free(&scratch);
    if (status != STATUS_OK) return status;

    bool has_risen = watch->held.present && (!before.present || watch->held.number > before.number);
    if (has_risen && event.data) report_read(job->context, watch->user, watch->held.number);
    job_yield(job, checkpoint_item(watch->held), item_bool(watch->ended));
    return STATUS_OK;
}

const struct job_entry client_jobs[] = {
    {"sync", .start = start_sync},
    {"client-buckets", .run = list_client_buckets, .activity = ACTIVITY_QUERY},
    {"write-checkpoint", .start = start_write_checkpoint},
    {"checkpoint-mode", .run = set_checkpoint_mode, .activity = ACTIVITY_QUERY},
    {"queue-checkpoint", .run = queue_checkpoint, .takes_own_steps = true},
    {"custom-checkpoint", .run = read_custom_checkpoint, .activity = ACTIVITY_QUERY},
    {"watch", .run = advance_watch, .activity = ACTIVITY_QUERY, .goes_on = true},
    {0},
};
