/* Write checkpoints, managed and custom: none is reported too early (`state`) or under the wrong
 * config (`deploy`), deleted before it expires (`keep`), or never reported (`progress`). */
#include <inttypes.h>

#include "core/base/number.h"
#include "core/store/store.h"
#include "sim/check/check.h"

struct request_record {
    int64_t number, stored_head;
    int64_t head; /* The source's head at the request, if that is past `stored_head`. */
    int64_t step;
};

struct queued_custom {
    int64_t stream, event_id, value;
    /* A streamed change is replayed after a crash, so its value lasts while the handler does. */
    bool is_durable;
    int64_t handler_changes;
};

struct stored_record {
    struct checkpoint_user *user;
    int64_t requested_ms; /* INT64_MAX if it cannot expire. */
    int64_t legacy_stream;
};

struct checkpoint_user {
    struct text name;
    size_t first_unexpired; /* Retention has deleted the requests before this one. */
    VECTOR(struct request_record) requests;
    VECTOR(struct queued_custom) customs;
    bool is_owed; /* A request has returned, and `owed` is its number. */
    int64_t owed;
};

struct checkpoints {
    struct map users, records;
    struct text event; /* The checkpoint event. No value in managed mode. */
    int64_t event_equality;
    int64_t mode_changes,
        handler_changes;       /* A change of either member above changes the handler. */
    bool is_firing_for_change; /* An event is firing for a streamed change, not for a snapshot. */
};

/* What a client has been told on its present connection. */
struct reported {
    int64_t mode_changes, steps; /* The instance's counts when the client connected. */
    bool exists;
    int64_t number;
};

static struct checkpoints *checkpoints_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct checkpoints)};
    return state_of(model, &model->states, &type);
}

static struct reported *reported_of(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(struct reported)};
    return state_of(client->model, &client->states, &type);
}

static struct checkpoint_user *user_of(struct instance_model *model, struct text name)
{
    struct map *users = &checkpoints_of(model)->users;
    users->arena = model->arena;
    struct map_entry *entry = map_add(users, name, model->arena);
    if (!entry->value) {
        struct checkpoint_user *user = entry->value =
            arena_new(model->arena, struct checkpoint_user);
        user->name = entry->key;
        user->requests.arena = user->customs.arena = model->arena;
    }
    return entry->value;
}

static struct checkpoint_user *user_of_client(const struct client_model *client)
{
    const struct connection *connection = client->connection;
    if (!connection->client_id.data) return user_of(client->model, connection->user);
    struct buffer name = {.arena = client->model->scratch};
    buffer_append(&name, connection->user);
    buffer_byte(&name, '/');
    buffer_append(&name, connection->client_id);
    return user_of(client->model, buffer_text(&name));
}

static void see_mode(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct checkpoints *state = checkpoints_of(model);
    int64_t equality = model->instance->context.knobs.event_equality;
    state->handler_changes += equality != state->event_equality;
    state->event_equality = equality;

    struct text name = model->instance->checkpoint_event, before = state->event;
    if (!name.data == !before.data && text_equal(name, before)) return;
    state->event = text_copy(model->arena, name);
    state->mode_changes++;
    state->handler_changes++;
}

static struct stored_record *record_of(struct instance_model *model, const struct write *write)
{
    struct buffer *key = model->key;
    int64_t collection[] = {write->collection.kind, write->collection.stream, write->collection.id};
    key->size = 0;
    buffer_append(key, (struct text){(const char *)collection, sizeof collection});
    doc_put(key, "", doc_get(write->document, "_id"));
    struct map *records = &checkpoints_of(model)->records;
    records->arena = model->arena;
    struct map_entry *entry = map_add(records, buffer_text(key), model->arena);
    if (!entry->value) entry->value = arena_new(model->arena, struct stored_record);
    return entry->value;
}

static void see_deletion(struct instance_model *model, const struct write *write)
{
    const struct stored_record *record = record_of(model, write);
    if (!record->user) return;
    if (model->actor->activity != ACTIVITY_COMPACT) {
        const struct stream_model *stream =
            record->legacy_stream ? model_stream(model, record->legacy_stream) : NULL;
        if (stream && !stream->stopped && !stream->clearing)
            violation_add(model->violations, INVARIANT_DEPLOY,
                          "the custom checkpoint of user %s was deleted, although its replication "
                          "stream is live",
                          quoted_name(model->violations, record->user->name));
        return;
    }
    const struct instance *instance = model->instance;
    if (record->requested_ms >= instance->world->now_ms - instance->context.knobs.retention)
        violation_add(model->violations, INVARIANT_KEEP,
                      "a write checkpoint of user %s was deleted, although it had not expired",
                      quoted_name(model->violations, record->user->name));
    if (write->collection.kind != COLLECTION_WRITE_CHECKPOINTS) {
        vector_each (custom, &record->user->customs) custom->is_durable = false;
        return;
    }
    record->user->is_owed = false;
    record->user->first_unexpired = record->user->requests.count;
}

static void see_write(struct instance_model *model, const struct write *write)
{
    enum collection_kind kind = write->collection.kind;
    bool is_managed = kind == COLLECTION_WRITE_CHECKPOINTS;
    if (!is_managed && kind != COLLECTION_CUSTOM_CHECKPOINTS &&
        kind != COLLECTION_LEGACY_CHECKPOINTS)
        return;
    if (write->kind == WRITE_DELETE) {
        see_deletion(model, write);
        return;
    }
    struct checkpoint_user *user = user_of(model, doc_get(write->document, "user_id").bytes);
    struct bson_item requested = doc_get(write->document, "checkpoint_requested_at");
    bool can_expire = item_has_value(requested) &&
                      (!is_managed || item_has_value(doc_get(write->document, "processed_at_lsn")));
    *record_of(model, write) =
        (struct stored_record){user, can_expire ? requested.integer : INT64_MAX,
                               doc_integer(write->document, "sync_rules_id")};
    if (!is_managed) return;

    int64_t number = doc_integer(write->document, "client_id");
    int64_t head = stored_lsn(doc_get(write->document, "lsns.1"));
    const struct request_record *last = user->requests.count ? vector_last(&user->requests) : NULL;
    bool is_known = user->requests.count > user->first_unexpired && last->number == number &&
                    last->stored_head == head;
    if (is_known) return;
    vector_push(&user->requests, (struct request_record){number, head, head, model->steps});
}

static void judge_acknowledgement(struct instance_model *model,
                                  const struct checkpoint_request *request)
{
    int64_t visible = 0;
    vector_each (stream, &model->streams)
        visible = max_i64(visible, stream_checkpoint(*stream).lsn);
    int64_t hidden = source_first_change(model->source->source, visible, request->head);
    if (!hidden) return;
    violation_add(model->violations, INVARIANT_STATE,
                  "write checkpoint %" PRId64 " of %s was acknowledged before the change at "
                  "position %" PRId64 " was visible",
                  request->number, quoted_name(model->violations, request->user), hidden);
}

static bool is_unexpired(const struct checkpoint_user *user, int64_t number)
{
    for (size_t i = user->requests.count; i-- > user->first_unexpired;)
        if (user->requests.items[i].number == number) return true;
    return user->first_unexpired == 0;
}

static void see_request(struct instance_model *model, const struct run_event *event)
{
    const struct checkpoint_request *request = event->request;
    if (event->kind == EVENT_ACKNOWLEDGED) {
        judge_acknowledgement(model, request);
        return;
    }
    struct checkpoint_user *user = user_of(model, request->user);
    if (event->kind == EVENT_REQUEST_RETURNED) {
        if (!is_unexpired(user, request->number)) return;
        user->owed = user->is_owed ? max_i64(user->owed, request->number) : request->number;
        user->is_owed = true;
    } else if (user->requests.count && vector_last(&user->requests)->step == model->steps) {
        struct request_record *record = vector_last(&user->requests);
        record->head = max_i64(record->head, request->head);
    }
}

static bool is_of_event(const struct queued_custom *custom, const struct config_model *config,
                        const struct named_id *event)
{
    return custom->stream == config->stream->id &&
           (!config->has_event_ids || (event && event->id == custom->event_id));
}

static void judge_custom(struct instance_model *model, const struct config_model *config,
                         struct text name, int64_t value)
{
    const struct named_id *event =
        config_find_name(config, EVENT_IDS, model->instance->checkpoint_event);
    const struct checkpoint_user *user = user_of(model, name);
    const struct queued_custom *other = NULL;
    for (size_t i = user->customs.count; i-- > 0;) {
        const struct queued_custom *custom = &user->customs.items[i];
        if (custom->value != value) continue;
        if (is_of_event(custom, config, event)) return;
        other = custom;
    }
    if (config->stream->loaded) return;

    struct violations *violations = model->violations;
    violation_add(violations, other ? INVARIANT_DEPLOY : INVARIANT_STATE,
                  "user %s was given custom checkpoint %" PRId64
                  ", which the served config's event never wrote",
                  quoted_name(violations, name), value);
    if (event)
        violation_show(
            violations, "served", "event %s, id %" PRIx64 " of replication stream %" PRId64,
            quoted_name(violations, event->name), (uint64_t)event->id, config->stream->id);
    if (other)
        violation_show(violations, "written by",
                       "event id %" PRIx64 " of replication stream %" PRId64,
                       (uint64_t)other->event_id, other->stream);
    violation_repeat(violations, INVARIANT_STATE);
}

static void judge_managed(struct client_model *client, int64_t number)
{
    struct instance_model *model = client->model;
    const struct checkpoint_user *user = user_of_client(client);
    int64_t hidden = 0;
    for (size_t i = user->requests.count; i-- > 0;) {
        if (user->requests.items[i].number != number) continue;
        hidden = source_first_change(model->source->source, client->announced.lsn,
                                     user->requests.items[i].head);
        if (!hidden) return;
    }

    struct violations *violations = model->violations;
    violation_add(violations, INVARIANT_STATE,
                  "client %s was told of write checkpoint %" PRId64 " with checkpoint %" PRId64
                  ", %s",
                  client_name(client), number, client->announced.op,
                  hidden ? "which lacks a write that was made before the request"
                         : "but its user never asked for that one");
    if (!hidden) return;
    struct source_entry change = source_db_entry(model->source->source, hidden);
    violation_show(violations, "checkpoint", "at position %" PRId64, client->announced.lsn);
    violation_show(violations, "write", "at position %" PRId64 ", to row %s of %s", hidden,
                   quoted_key(violations, change.key), quoted_name(violations, change.table));
}

/* A connection that outlives a change of mode may hold a number of either kind. */
static bool has_one_mode(struct client_model *client)
{
    return reported_of(client)->mode_changes == checkpoints_of(client->model)->mode_changes;
}

/* A connection's first checkpoint comes with the user's record, if it has reached that record. */
static void judge_first_line(struct client_model *client, const struct sync_line *line)
{
    const struct checkpoint_user *user = user_of_client(client);
    if (user->requests.count == user->first_unexpired || client->model->has_loaded ||
        !model_has(client->model, EVIDENCE_COSTS))
        return;
    const struct request_record *last = vector_last(&user->requests);
    if (last->step <= reported_of(client)->steps && last->stored_head <= client->announced.lsn &&
        !line->has_write_checkpoint)
        violation_add(client->model->violations, INVARIANT_PROGRESS,
                      "client %s was not told of write checkpoint %" PRId64
                      ", which checkpoint %" PRId64 " has reached",
                      client_name(client), last->number, client->announced.op);
}

static void judge_line(struct client_model *client, const struct sync_line *line)
{
    struct instance_model *model = client->model;
    struct reported *reported = reported_of(client);
    bool had = reported->exists;
    int64_t before = reported->number;
    reported->exists = line->has_write_checkpoint;
    reported->number = line->write_checkpoint;
    if (!has_one_mode(client)) return;
    if (line->kind == LINE_CHECKPOINT && !model->instance->checkpoint_event.data)
        judge_first_line(client, line);
    if (had && (!line->has_write_checkpoint || line->write_checkpoint < before))
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "the write checkpoint of client %s fell below %" PRId64
                      " within one connection",
                      client_name(client), before);
    if (!line->has_write_checkpoint || (had && line->write_checkpoint == before)) return;
    if (model->instance->checkpoint_event.data)
        judge_custom(model, client->config, user_of_client(client)->name, line->write_checkpoint);
    else
        judge_managed(client, line->write_checkpoint);
}

/* Nothing is owed if a later request replaced the user's record and then failed before writing its
 * marker: no checkpoint may ever reach that record. One at the record's own head may have been
 * published before the record was stored. */
static bool owed_managed(const struct client_model *client, int64_t *number)
{
    const struct checkpoint_user *user = user_of_client(client);
    *number = user->owed;
    if (!user->is_owed || user->requests.count == 0) return user->is_owed;
    const struct request_record *last = vector_last(&user->requests);
    return last->number == user->owed || last->head < config_checkpoint(client->model->served).lsn;
}

static bool stored_custom(const struct client_model *client, int64_t *number)
{
    struct instance_model *model = client->model;
    const struct config_model *config = model->served;
    const struct named_id *event =
        config_find_name(config, EVENT_IDS, model->instance->checkpoint_event);
    struct bson_item user = item_string(user_of_client(client)->name);
    struct key key =
        config->has_event_ids ? key_of(user) : key_of_pair(user, item_i32(config->stream->id));
    struct scan scan = {.collection.kind = COLLECTION_LEGACY_CHECKPOINTS,
                        .index = INDEX_USER,
                        .ranges = &(struct key_range){.low = key, .high = key},
                        .range_count = 1};
    if (config->has_event_ids && !event) return false;
    if (config->has_event_ids)
        scan.collection = (struct collection){
            .kind = COLLECTION_CUSTOM_CHECKPOINTS, .stream = config->stream->id, .id = event->id};

    /* If storage is out of reach, the run's next use of it will say so. */
    struct backend *storage = model->instance->context.backend;
    struct documents records;
    struct error error;
    if (storage->methods->scan(storage, &scan, model->scratch, &records, &error) != STATUS_OK ||
        records.count == 0)
        return false;
    *number = doc_integer(records.items[0], "checkpoint");
    return doc_integer(records.items[0], "op_id") <= config_checkpoint(config).op;
}

/* The last write wins, so the last value that was queued must be the stored one by now. */
static bool owed_custom(const struct client_model *client, int64_t *number)
{
    struct instance_model *model = client->model;
    const struct named_id *event =
        config_find_name(model->served, EVENT_IDS, model->instance->checkpoint_event);
    const struct checkpoint_user *user = user_of_client(client);
    bool is_stored = stored_custom(client, number);
    for (size_t i = user->customs.count; i-- > 0;) {
        const struct queued_custom *last = &user->customs.items[i];
        if (!is_of_event(last, model->served, event)) continue;
        if (!last->is_durable || last->handler_changes != checkpoints_of(model)->handler_changes ||
            model->served->stream->was_cleared)
            break;
        *number = is_stored ? max_i64(*number, last->value) : last->value;
        return true;
    }
    return is_stored;
}

static void judge_settled(struct client_model *client)
{
    bool is_custom = client->model->instance->checkpoint_event.data != NULL;
    int64_t owed;
    if (!has_one_mode(client) || !(is_custom ? owed_custom : owed_managed)(client, &owed)) return;
    const struct client *database = client->connection->client;
    const struct client_checkpoint *held =
        database->is_holding_back ? &database->announced : &database->completed;
    if (held->has_write_checkpoint && held->write_checkpoint >= owed) return;

    struct violations *violations = client->model->violations;
    violation_add(violations, INVARIANT_PROGRESS,
                  "all is at rest, but %s checkpoint %" PRId64 " never reached client %s",
                  is_custom ? "custom" : "write", owed, client_name(client));
    if (held->has_write_checkpoint)
        violation_show(violations, "it holds", "%" PRId64, held->write_checkpoint);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    struct checkpoints *state = checkpoints_of(model);
    const struct observed_checkpoint *custom = &notice->custom;
    if (notice->kind == NOTICE_CUSTOM_QUEUED) {
        struct checkpoint_user *user = user_of(model, custom->user);
        vector_push(&user->customs,
                    (struct queued_custom){custom->stream, custom->event_id, custom->value,
                                           state->is_firing_for_change, state->handler_changes});
        return;
    }
    state->is_firing_for_change = notice->kind == NOTICE_EVENT_FIRED && notice->event.lsn > 0;
    if (notice->kind == NOTICE_CUSTOM_READ && model->served && state->event.data)
        judge_custom(model, model->served, custom->user, custom->value);
}

static void see_step_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    checkpoints_of(model)->is_firing_for_change = false;
}

static void see_connect(struct instance_model *model, const struct run_event *event)
{
    *reported_of(model_client(model, event->connection)) = (struct reported){
        .mode_changes = checkpoints_of(model)->mode_changes, .steps = model->steps};
}

const struct check write_checkpoints_check = {
    .name = "write checkpoints",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_INSTANCE] = see_mode,
           [EVENT_KNOBS] = see_mode,
           [EVENT_STEP_END] = see_step_end,
           [EVENT_NOTICE] = see_notice,
           [EVENT_CONNECT] = see_connect,
           [EVENT_REQUEST_STORED] = see_request,
           [EVENT_REQUEST_RETURNED] = see_request,
           [EVENT_ACKNOWLEDGED] = see_request},
    .written = see_write,
    .checkpoint_announced = judge_line,
    .client_settled = judge_settled,
};
