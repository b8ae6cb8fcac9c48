/* The two ways in which an SDK asks for a write checkpoint. Each is run as a command of the SDK's
 * shadow. An SDK uses the older route only after an upload, so its shadow then waits as it does. */
#include <event2/keyvalq_struct.h>
#include <inttypes.h>

#include "core/base/utf8.h"
#include "sim/results/value.h"
#include "sim/tools/serve/fields.h"
#include "sim/tools/serve/routes.h"

struct asker {
    struct exchange *exchange;
    struct text client_id;
    struct shadow *shadow;
};

/* An SDK may ask before it has opened a stream. */
static enum status find_shadow(void *argument)
{
    struct asker *asker = argument;
    struct shadows *shadows = &asker->exchange->server->shadows;
    const struct token *token = &asker->exchange->token;
    asker->shadow = shadow_find(shadows, token->user, asker->client_id, false);
    if (asker->shadow) return STATUS_OK;
    asker->shadow = shadow_new(shadows, token->user, asker->client_id);
    return shadow_set_request(shadows, asker->shadow, &(struct request){.token = token->claims});
}

/* `supplied` is the SDK's own number, or 0. The answer gives the stored number as `field`. */
static void request_checkpoint(struct exchange *exchange, struct text client_id, int64_t supplied,
                               const char *field)
{
    struct simulation *simulation = exchange->server->simulation;
    struct asker asker = {exchange, client_id, NULL};
    if (simulation_perform(simulation, find_shadow, &asker) != STATUS_OK) {
        exchange_fail(exchange);
        return;
    }
    struct text name = asker.shadow->connection->name;
    struct buffer command = {.arena = &exchange->arena};
    buffer_string(&command, supplied ? "write-checkpoint " : "upload ");
    value_write(&command, item_string(name));
    if (supplied)
        buffer_format(&command, " number=%" PRId64, supplied);
    else
        buffer_string(&command, "\nend");
    if (!route_run_commands(exchange, buffer_text(&command))) return;

    struct bson_item number = simulation->first_value;
    if (!route_commit(exchange)) return;
    if (!item_is_integer(number)) {
        exchange_refuse(exchange, HTTP_INTERNAL, CODE_GENERAL,
                        "A write of the write checkpoint failed, as `fail` had arranged");
        return;
    }
    exchange_reply(
        exchange, HTTP_OK,
        text_format(&exchange->arena, "{\"data\":{\"%s\":\"%" PRId64 "\"}}", field, number.integer),
        text_format(&exchange->arena, "client %s: %" PRId64, name.data, number.integer).data);
}

void route_write_checkpoint(struct exchange *exchange)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->http));
    struct evkeyvalq parameters;
    bool is_sound = evhttp_parse_query_str(query ? query : "", &parameters) == 0;
    const char *given = is_sound ? evhttp_find_header(&parameters, "client_id") : NULL;
    struct text client_id = given ? text_copy(&exchange->arena, text_of(given)) : (struct text){0};
    evhttp_clear_headers(&parameters);

    if (is_sound && utf8_valid_prefix(client_id) == client_id.size)
        request_checkpoint(exchange, client_id, 0, "write_checkpoint");
    else
        exchange_refuse(exchange, HTTP_BADREQUEST, CODE_GENERAL, "the query must be client_id=ID");
}

void route_checkpoint_request(struct exchange *exchange)
{
    struct text body = {0};
    struct fields fields = {&exchange->error, exchange_json(exchange, &body)};
    struct text client_id = field_required(&fields, body, "client_id", ITEM_STRING).bytes;
    int64_t supplied = field_id(&fields, body, "checkpoint_request_id", 1);
    if (fields.status == STATUS_OK)
        request_checkpoint(exchange, client_id, supplied, "checkpoint_request_id");
    else
        exchange_reject(exchange);
}
