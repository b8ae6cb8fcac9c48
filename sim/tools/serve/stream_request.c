/* POST /sync/stream: reads what an SDK asks for, and connects its shadow. */
#include <stdlib.h>

#include "core/catalog/stream.h"
#include "sim/preview/data_warnings.h"
#include "sim/run/commands/commands.h"
#include "sim/tools/serve/fields.h"
#include "sim/tools/serve/routes.h"
#include "sim/tools/serve/streams.h"

struct stream_request {
    struct exchange *exchange;
    struct text client_id;
    struct request request;
    struct text positions; /* A document from each bucket's name to its `after`. */
    struct shadow *shadow; /* Stays null if no config is served. */
};

static struct text read_positions(struct fields *fields, struct text body, struct arena *arena)
{
    struct map after = {.arena = arena};
    struct text buckets = field_optional(fields, body, "buckets", ITEM_ARRAY).bytes;
    for (struct doc_cursor each = doc_fields(buckets); doc_next(&each);) {
        struct text bucket = field_element(fields, each.item, "buckets");
        struct text name = field_required(fields, bucket, "name", ITEM_STRING).bytes;
        if (name.size && memchr(name.data, '\0', name.size))
            fields_complain(fields, "name", "free of NUL characters");
        int64_t position = field_id(fields, bucket, "after", 0);
        if (fields->status == STATUS_OK) map_add(&after, name, NULL)->number = position;
    }
    struct buffer positions = {.arena = arena};
    size_t start = doc_begin(&positions);
    map_each (entry, &after) doc_put_named(&positions, entry->key, item_i64(entry->number));
    return doc_end(&positions, start);
}

static struct request_subscription read_subscription(struct fields *fields, struct text asked,
                                                     struct arena *arena)
{
    struct text stream = field_required(fields, asked, "stream", ITEM_STRING).bytes;
    if (!stream.size || stream.size > NAME_MAX_BYTES || memchr(stream.data, '\0', stream.size))
        fields_complain(fields, "stream", "the name of a stream");
    struct text parameters = field_optional(fields, asked, "parameters", ITEM_DOCUMENT).bytes;
    struct bson_item priority = doc_get(asked, "override_priority");
    bool overrides = item_is_integer(priority) && priority.integer >= PRIORITY_HIGHEST &&
                     priority.integer <= PRIORITY_LOWEST;
    if (item_has_value(priority) && !overrides)
        fields_complain(fields, "override_priority", "0, 1, 2, 3 or null");
    return (struct request_subscription){stream, json_object_text(arena, parameters),
                                         overrides ? (int)priority.integer : PRIORITY_OF_STREAM};
}

static void read_streams(struct fields *fields, struct text body, struct arena *arena,
                         struct request *request)
{
    struct text streams = field_optional(fields, body, "streams", ITEM_DOCUMENT).bytes;
    struct bson_item defaults = field_optional(fields, streams, "include_defaults", ITEM_BOOL);
    request->skips_defaults = defaults.type == ITEM_BOOL && !defaults.integer;

    VECTOR(struct request_subscription) subscriptions = {.arena = arena};
    struct text list = field_optional(fields, streams, "subscriptions", ITEM_ARRAY).bytes;
    for (struct doc_cursor each = doc_fields(list); doc_next(&each);) {
        struct text asked = field_element(fields, each.item, "subscriptions");
        vector_push(&subscriptions, read_subscription(fields, asked, arena));
    }
    if (subscriptions.count > CLIENT_MAX_SUBSCRIPTIONS)
        fields_complain(fields, "subscriptions",
                        text_format(arena, "at most %d", CLIENT_MAX_SUBSCRIPTIONS).data);
    request->subscriptions = subscriptions.items;
    request->subscription_count = subscriptions.count;
}

static enum status read_request(struct stream_request *asked)
{
    struct exchange *exchange = asked->exchange;
    struct arena *arena = &exchange->arena;
    struct text body = {0};
    struct fields fields = {&exchange->error, exchange_json(exchange, &body)};
    asked->client_id = field_optional(&fields, body, "client_id", ITEM_STRING).bytes;
    asked->positions = read_positions(&fields, body, arena);
    asked->request.token = exchange->token.claims;
    asked->request.connection =
        json_object_text(arena, field_optional(&fields, body, "parameters", ITEM_DOCUMENT).bytes);
    read_streams(&fields, body, arena, &asked->request);
    return fields.status;
}

/* An SDK shows its app nothing of these mistakes but an empty table. */
static void log_mistakes(const struct stream_request *asked, struct world *world)
{
    const struct rules *rules = instance_newest_rules(world->in_use);
    warning_list warnings = {.arena = &asked->exchange->arena};
    for (size_t i = 0; rules && i < asked->request.subscription_count && !warnings.count; i++) {
        const struct request_subscription *subscription = &asked->request.subscriptions[i];
        warn_of_subscription(rules, subscription, &warnings);
        warn_of_parameter_types(rules, subscription, &world->source.port, &warnings);
    }
    vector_each (warning, &warnings)
        log_line(&asked->exchange->server->simulation->log, "warning: user %.*s: %s",
                 TEXT_ARGS(asked->exchange->token.user), warning->message.data);
}

static enum status connect_shadow(void *argument)
{
    struct stream_request *asked = argument;
    struct exchange *exchange = asked->exchange;
    struct simulation *simulation = exchange->server->simulation;
    struct shadows *shadows = &exchange->server->shadows;
    struct world *world = &simulation->session.world;
    struct served served;
    enum status status = world_begin_command(world, true);
    if (status == STATUS_OK)
        status = served_load(&world->in_use->context, &exchange->arena, &served);
    if (status != STATUS_OK || !served.stream) return status;

    log_mistakes(asked, world);
    struct shadow *shadow = shadow_find(shadows, exchange->token.user, asked->client_id, true);
    if (!shadow) shadow = shadow_new(shadows, exchange->token.user, asked->client_id);
    status = shadow_set_request(shadows, shadow, &asked->request);
    record_connect(&simulation->recording, shadow->connection, asked->positions);
    if (status == STATUS_OK)
        status = connection_resume(shadow->connection, asked->positions, &shadow->peer);
    if (status == STATUS_OK) asked->shadow = shadow;
    return status;
}

/* The `q` that an Accept header gives to a media type which it names, or else 0. */
static double quality_of(const char *accept, const char *type)
{
    const char *named = accept ? strstr(accept, type) : NULL;
    if (!named) return 0;
    const char *quality = strstr(named, "q=");
    return quality && quality < named + strcspn(named, ",") ? strtod(quality + 2, NULL) : 1;
}

void route_sync_stream(struct exchange *exchange)
{
    struct server *server = exchange->server;
    struct stream_request asked = {.exchange = exchange};
    if (read_request(&asked) != STATUS_OK) {
        exchange_reject(exchange);
        return;
    }
    if (server->stream_count >= server->max_streams) {
        exchange_refuse(exchange, HTTP_TOO_MANY_REQUESTS, "PSYNC_S2304",
                        "The server has reached its limit of %zu streams", server->max_streams);
        return;
    }
    enum status status = simulation_perform(server->simulation, connect_shadow, &asked);
    const char *accept = exchange_header(exchange, "Accept");
    if (asked.shadow)
        stream_open(exchange, asked.shadow,
                    quality_of(accept, BSON_STREAM_TYPE) > quality_of(accept, NDJSON_TYPE));
    else if (status == STATUS_OK)
        exchange_refuse(exchange, HTTP_INTERNAL, "PSYNC_S2302", "No sync config available");
    else
        exchange_fail(exchange);
}
