/* Commands for custom write checkpoints, and for watching a checkpoint of either mode. */
#include "core/catalog/watch.h"
#include "core/replicate/writer.h"
#include "sim/run/commands/deploy.h"
#include "sim/world/replication.h"

enum { MODE_MANAGED, MODE_CUSTOM };
enum { TO_NEWEST, TO_SERVED };

struct named_watch {
    struct instance *instance;
    int64_t crashes; /* The instance's, when the watch began. */
    struct actor actor;
    struct checkpoint_watch watch;
    struct error *refusal; /* What ended it, if it was refused. */
};

static struct bson_item value_item(struct write_checkpoint value)
{
    return value.present ? item_i64(value.number) : item_null();
}

enum status checkpoint_mode_check(struct call *call)
{
    const struct argument *event = call_argument(call, "event");
    if (event && call_integer(call, "MODE", 0) == MODE_MANAGED)
        return call_reject(call, event, "managed mode takes no event");
    return STATUS_OK;
}

enum status checkpoint_mode_run(struct call *call)
{
    struct instance *instance = call->world->in_use;
    struct text event = call_text(call, "event");
    if (call_integer(call, "MODE", 0) == MODE_CUSTOM && !event.size) {
        struct actor actor = actor_new(call->world, ACTIVITY_QUERY);
        step_begin(instance, &actor);
        enum status status =
            step_end(instance, custom_mode_check(&instance->context, event, call->arena));
        if (status != STATUS_OK) return status;
        event = TEXT("");
    }
    instance_set_checkpoint_event(instance, event);
    return STATUS_OK;
}

enum status queue_checkpoint_run(struct call *call)
{
    struct custom_checkpoint checkpoint = {.user = call_text(call, "USER"),
                                           .number = call_integer(call, "N", 0),
                                           .event_id = call_text(call, "event_id"),
                                           .expires = call_argument(call, "requested_at") != NULL,
                                           .requested_at_ms =
                                               call_integer(call, "requested_at", 0)};
    bool newest = call_integer(call, "to", TO_NEWEST) == TO_NEWEST;
    struct writer *writer = NULL;
    enum status status = replication_writer(call->world->in_use, newest, &writer);
    if (status == STATUS_OK && writer) writer_queue_checkpoint(writer, &checkpoint);
    return status;
}

static void report_read(const struct context *context, struct text user, int64_t number)
{
    observer_notify(context, &(struct notice){.kind = NOTICE_CUSTOM_READ,
                                              .custom = {.user = user, .value = number}});
}

static enum status read_served(struct instance *instance, struct text user, struct arena *arena,
                               struct write_checkpoint *value)
{
    struct context *context = &instance->context;
    if (!instance->checkpoint_event.data)
        return error_refuse(context->error, "wrong-mode",
                            "a custom checkpoint cannot be read in managed mode");
    struct served served;
    enum status status = served_load(context, arena, &served);
    if (status != STATUS_OK) return status;
    if (!served.stream)
        return error_refuse(context->error, "no-active-config", "no sync config is active yet");

    struct stored_config config;
    status = config_load(context, &served.config.id, arena, &config);
    if (status == STATUS_OK)
        status = custom_checkpoint_read(context, &config, instance->checkpoint_event, user, arena,
                                        value);
    if (status == STATUS_OK && value->present) report_read(context, user, value->number);
    return status;
}

enum status custom_checkpoint_run(struct call *call)
{
    struct instance *instance = call->world->in_use;
    struct actor actor = actor_new(call->world, ACTIVITY_QUERY);
    struct write_checkpoint value = {0};
    step_begin(instance, &actor);
    enum status status =
        step_end(instance, read_served(instance, call_text(call, "USER"), call->arena, &value));
    if (status == STATUS_OK) call_yield(call, value_item(value));
    return status;
}

/* From a name to its struct named_watch. */
static struct map *watches_of(struct call *call)
{
    static const char key = 0;
    struct map *watches = call_state(call, &key, sizeof *watches, NULL);
    watches->arena = &call->world->arena;
    return watches;
}

/* A refusal ends the watch and is kept for `watched`, as it is no fault of the command in hand. */
static enum status advance(struct call *call, struct named_watch *named)
{
    struct instance *instance = named->instance;
    if (named->crashes != instance->crashes) named->watch.ended = true;
    if (named->watch.ended) return STATUS_OK;

    struct served served;
    enum watch_news news = WATCH_NOTHING;
    struct write_checkpoint before = named->watch.held;
    step_begin(instance, &named->actor);
    enum status status = served_load(&instance->context, call->arena, &served);
    if (status == STATUS_OK)
        status = watch_advance(&instance->context, &named->watch, &served,
                               instance->checkpoint_event, &call->world->arena, call->arena, &news);
    bool has_risen =
        named->watch.held.present && (!before.present || named->watch.held.number > before.number);
    if (status == STATUS_OK && has_risen && instance->checkpoint_event.data)
        report_read(&instance->context, named->watch.user, named->watch.held.number);
    status = step_end(instance, status);
    if (status != STATUS_REFUSED) return status;
    named->refusal = arena_copy(&call->world->arena, call->error, sizeof *call->error);
    named->watch.ended = true;
    return STATUS_OK;
}

enum status watches_advance(struct call *call)
{
    enum status status = STATUS_OK;
    const struct map *watches = watches_of(call);
    map_each (entry, watches)
        if (status == STATUS_OK) status = advance(call, entry->value);
    return status;
}

static enum status repeat_refusal(struct call *call, const struct named_watch *named)
{
    if (!named->refusal) return STATUS_OK;
    *call->error = *named->refusal;
    return STATUS_REFUSED;
}

enum status watch_run(struct call *call)
{
    struct world *world = call->world;
    struct named_watch *named = arena_new(&world->arena, struct named_watch);
    named->instance = world->in_use;
    named->crashes = world->in_use->crashes;
    named->actor = actor_new(world, ACTIVITY_QUERY);
    named->watch.user = text_copy(&world->arena, call_text(call, "USER"));
    map_add(watches_of(call), call_text(call, "NAME"), &world->arena)->value = named;
    enum status status = advance(call, named);
    return status == STATUS_OK ? repeat_refusal(call, named) : status;
}

enum status watched_run(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    struct named_watch *named = map_get(watches_of(call), name->value.bytes);
    if (!named) return call_reject(call, name, "no `watch` is named '%s'", name->value.bytes.data);
    enum status status = advance(call, named);
    if (status == STATUS_OK) status = repeat_refusal(call, named);
    if (status == STATUS_OK)
        call_yield(call, value_item(named->watch.held), item_bool(named->watch.ended));
    return status;
}
