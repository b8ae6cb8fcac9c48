/* Commands for write checkpoints of both modes, and for the events that write custom ones. */
#include "sim/results/value.h"
#include "sim/run/commands/commands.h"
#include "sim/world/write_checkpoint.h"

static void yield_write_checkpoint(struct call *call, struct job *job)
{
    bool returned = job->state == JOB_DONE;
    call_yield(call,
               returned ? item_i64(((struct request_job *)job)->request.number) : item_null());
}

static enum status run_write_checkpoint(struct call *call)
{
    struct connection *connection;
    struct job *job;
    enum status status = call_find_client(call, &connection);
    if (status == STATUS_OK)
        status = request_start(connection, call_job_name(call), call_item(call, "number"), &job);
    return status == STATUS_OK ? call_run_job(call, job, yield_write_checkpoint) : status;
}

static enum status run_upload(struct call *call)
{
    struct connection *connection;
    enum status status = call_find_client(call, &connection);
    if (status == STATUS_OK) status = call_run_transaction(call);
    if (status == STATUS_OK) status = upload_finish(connection, call_item(call, "number"));
    if (status != STATUS_OK) return status;
    int64_t awaited = connection->client->awaited;
    call_yield(call, integer_if(awaited != WRITE_CHECKPOINT_UNKNOWN, awaited));
    return STATUS_OK;
}

enum { MODE_MANAGED, MODE_CUSTOM };

static enum status check_mode(struct call *call)
{
    const struct argument *event = call_argument(call, "event");
    if (event && call_integer(call, "MODE", 0) == MODE_MANAGED)
        return call_reject(call, event, "managed mode takes no event");
    return STATUS_OK;
}

static enum status run_mode(struct call *call)
{
    struct text event = call_text(call, "event");
    if (call_integer(call, "MODE", 0) == MODE_CUSTOM && !event.size) event = TEXT("");
    return instance_set_checkpoint_event(call->world->in_use, event);
}

/* The firings that no `events` command has shown yet. */
struct firings {
    struct listener listener;
    VECTOR(struct observed_event) of_instance[WORLD_MAX_INSTANCES];
};

static const struct state_kind firings_kind = {.size = sizeof(struct firings)};

static bool keep_firing(struct listener *self, const struct run_event *event)
{
    if (event->kind != EVENT_NOTICE || event->notice->kind != NOTICE_EVENT_FIRED) return true;
    struct arena *arena = &event->world->arena;
    struct firings *firings = (struct firings *)self;
    struct observed_event fired = event->notice->event;
    fired.name = text_copy(arena, fired.name);
    fired.table = text_copy(arena, fired.table);
    fired.key = item_copy(arena, fired.key);
    firings->of_instance[event->instance->index].arena = arena;
    vector_push(&firings->of_instance[event->instance->index], fired);
    return true;
}

/* Keeping firings costs memory, so only a scenario that lists them does. */
static void prepare_events(struct call *call)
{
    struct firings *firings = call_state(call, &firings_kind);
    firings->listener.see = keep_firing;
    world_listen(call->world, &firings->listener);
}

static enum status run_events(struct call *call)
{
    struct firings *firings = call_state(call, &firings_kind);
    size_t index = call->world->in_use->index;
    struct buffer scratch = {.arena = call->arena};
    vector_each (fired, &firings->of_instance[index])
        call_yield(call, item_string(fired->name), definition_item(call->arena, fired->id),
                   item_string(text_of(fired->change)), item_string(fired->table),
                   item_string(source_key_spelling(&scratch, fired->key)));
    firings->of_instance[index].count = 0;
    return STATUS_OK;
}

struct watch {
    struct listener taker;
    struct instance *instance;
    int64_t crashes;       /* The instance's, when the watch began. */
    struct port_job *job;  /* Null once the watch has ended. */
    struct bson_item held; /* These two are the job's latest row. */
    bool has_ended;
    struct error *refusal; /* What ended it, if it was refused. */
};

static bool note_watched(struct listener *self, const struct run_event *event)
{
    if (event->kind != EVENT_ROW) return true;
    ((struct watch *)self)->held = event->row.values[0];
    ((struct watch *)self)->has_ended = event->row.values[1].integer;
    return true;
}

/* Steps a watch. A refusal ends the watch and is saved for `watched`, because the command that
 * happens to be running did not cause it. */
static enum status advance(struct watch *watch)
{
    struct instance *instance = watch->instance;
    enum status status = STATUS_OK;
    enum job_progress progress;
    /* A step would show a service in another process the first half of the transaction. */
    if (instance->world->source.transaction_depth) return STATUS_OK;
    if (watch->crashes != instance->crashes) watch->has_ended = true;
    if (!watch->has_ended) status = instance_step(instance, watch->job, &watch->taker, &progress);
    if (status == STATUS_REFUSED) {
        watch->refusal =
            arena_copy(&instance->world->arena, instance->context.error, sizeof(struct error));
        watch->has_ended = true;
    }
    if (watch->has_ended) instance_end(instance, &watch->job, JOB_DONE);
    return status == STATUS_REFUSED ? STATUS_OK : status;
}

struct watches {
    struct map by_name;
    const struct world *world;
    int64_t steps_seen;
};

/* Storage changes only in a step, so after a command that took none there is nothing to see. */
static enum status advance_all(void *state)
{
    struct watches *watches = state;
    if (watches->steps_seen == watches->world->working_steps) return STATUS_OK;
    enum status status = STATUS_OK;
    map_each (entry, &watches->by_name)
        if (status == STATUS_OK) status = advance(entry->value);
    watches->steps_seen = watches->world->working_steps;
    return status;
}

static void end_watch(struct watch *watch)
{
    if (watch) instance_end(watch->instance, &watch->job, JOB_DONE);
}

static void end_all(void *watches)
{
    map_each (entry, &((struct watches *)watches)->by_name) end_watch(entry->value);
}

static struct map *watches_by_name(struct call *call)
{
    static const struct state_kind kind = {sizeof(struct watches), end_all, advance_all};
    struct watches *watches = call_state(call, &kind);
    watches->world = call->world;
    watches->by_name.arena = &call->world->arena;
    return &watches->by_name;
}

static enum status advance_and_tell(struct call *call, struct watch *watch)
{
    enum status status = advance(watch);
    if (status != STATUS_OK || !watch->refusal) return status;
    *call->error = *watch->refusal;
    return STATUS_REFUSED;
}

static enum status run_watch(struct call *call)
{
    struct instance *instance = call->world->in_use;
    struct arena *arena = &call->world->arena;
    struct watch *watch = arena_new(arena, struct watch);
    *watch = (struct watch){{note_watched}, instance, .crashes = instance->crashes};
    struct map_entry *entry = map_add(watches_by_name(call), call_text(call, "NAME"), arena);
    end_watch(entry->value);
    entry->value = watch;
    struct job_request request = {"watch", .arguments = call_arguments(call)};
    enum status status = instance_start(instance, request, &watch->job);
    watch->has_ended = status != STATUS_OK;
    return status == STATUS_OK ? advance_and_tell(call, watch) : status;
}

static enum status run_watched(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    struct watch *watch = map_get(watches_by_name(call), name->value.bytes);
    if (!watch) return call_reject(call, name, "no `watch` is named '%s'", name->value.bytes.data);
    enum status status = advance_and_tell(call, watch);
    if (status == STATUS_OK) call_yield(call, watch->held, item_bool(watch->has_ended));
    return status;
}

const struct command checkpoint_commands[] = {
    {.name = "write-checkpoint",
     .usage = "write-checkpoint CLIENT [number=N]",
     .summary = "Asks for a managed write checkpoint",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"number", TYPE_COUNT, OPTIONAL}),
     .fields = FIELDS("write_checkpoint"),
     .needs_storage = true,
     .pausable = true,
     .yields_client_view = true,
     .run = run_write_checkpoint},
    {.name = "upload",
     .usage = "upload CLIENT [number=N] ... end",
     .summary = "Makes the changes inside as the client's own, and awaits their write checkpoint",
     .parameters =
         PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED},
                    {"number", TYPE_COUNT, .least = 1, .most = WRITE_CHECKPOINT_UNKNOWN - 1}),
     .body = BODY_CHANGES,
     .fields = FIELDS("write_checkpoint"),
     .needs_storage = true,
     .yields_client_view = true,
     .run = run_upload},
    {.name = "events",
     .usage = "events",
     .summary = "The events fired since the last `events`",
     .fields = FIELDS("event", "event_id", "change", "table", "id"),
     .prepare = prepare_events,
     .run = run_events},
    {.name = "checkpoint-mode",
     .usage = "checkpoint-mode managed | checkpoint-mode custom event=NAME",
     .summary = "Sets where write checkpoints come from, for later configs too",
     .parameters = PARAMETERS({"MODE", TYPE_CHOICE, REQUIRED, "managed|custom"},
                              {"event", TYPE_TEXT, OPTIONAL}),
     .needs = CAN_EVENTS,
     .check = check_mode,
     .run = run_mode},
    {.name = "queue-checkpoint",
     .usage = "queue-checkpoint USER N [event_id=ID] [requested_at=TIME] [to=newest|served]",
     .summary = "Queues a custom checkpoint for the next flush of the newest or the served stream",
     .parameters =
         PARAMETERS({"USER", TYPE_TEXT, REQUIRED}, {"N", TYPE_INTEGER, REQUIRED},
                    {"event_id", TYPE_TEXT, OPTIONAL}, {"requested_at", TYPE_TIME, OPTIONAL},
                    {"to", TYPE_CHOICE, OPTIONAL, "newest|served"}),
     .needs_storage = true,
     .needs = CAN_EVENTS,
     .run = call_pass_on},
    {.name = "custom-checkpoint",
     .usage = "custom-checkpoint USER",
     .summary = "Reads a user's custom checkpoint through the config being served",
     .parameters = PARAMETERS({"USER", TYPE_TEXT, REQUIRED}),
     .fields = FIELDS("value"),
     .needs_storage = true,
     .needs = CAN_EVENTS,
     .yields_client_view = true,
     .run = call_pass_on},
    {.name = "watch",
     .usage = "watch NAME USER",
     .summary =
         "Follows a user's write checkpoint as a connection does, looking after each command",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}, {"USER", TYPE_TEXT, REQUIRED}),
     .needs_storage = true,
     .run = run_watch},
    {.name = "watched",
     .usage = "watched NAME",
     .summary = "What a watch holds, and whether it has ended",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}),
     .fields = FIELDS("value", "ended"),
     .yields_client_view = true,
     .run = run_watched},
    {0},
};
