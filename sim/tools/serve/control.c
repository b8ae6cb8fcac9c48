/* POST /bucketsim/run: scenario text from a test, answered as by `run --json`. */
#include <stddef.h>

#include "core/base/utf8.h"
#include "sim/report/listing.h"
#include "sim/tools/serve/routes.h"
#include "sim/tools/serve/streams.h"

#define SCENARIO_NAME "request"

struct answer {
    struct json_listing listing;
    struct buffer json;
};

/* `out` is the listing's buffer, which lies inside the answer. */
static void collect(struct buffer *out)
{
    struct answer *answer = (struct answer *)((char *)out - offsetof(struct answer, listing.out));
    buffer_append(&answer->json, buffer_text(out));
    out->size = 0;
}

static int http_status_of(enum status status)
{
    if (status == STATUS_BAD_INPUT) return HTTP_BADREQUEST;
    return status == STATUS_ENVIRONMENT ? HTTP_SERVUNAVAIL : HTTP_OK;
}

void route_control(struct exchange *exchange)
{
    struct simulation *simulation = exchange->server->simulation;
    struct text text = exchange_body(exchange);
    if (text_starts_with(text, TEXT("\ufeff")))
        text = text_slice(text, strlen("\ufeff"), text.size);
    if (strlen(text.data) != text.size || utf8_valid_prefix(text) != text.size) {
        exchange_refuse(exchange, HTTP_BADREQUEST, CODE_GENERAL,
                        "the body must be scenario text, in UTF-8");
        return;
    }

    struct answer answer = {json_listing_new(collect, SCENARIO_NAME), {.arena = &exchange->arena}};
    enum status status =
        simulation_run(simulation, SCENARIO_NAME, text, &answer.listing.sink, &exchange->arena);
    json_listing_close(&answer.listing, &simulation->outcome, NULL);
    struct text note =
        text_copy(&exchange->arena, text_of(status ? simulation->outcome.error.message : ""));
    /* Advance the streams before replying, so that a held stream is at its step when the test
     * gets the reply. */
    streams_advance(exchange->server);
    exchange_reply(exchange, http_status_of(status), buffer_text(&answer.json), note.data);
}
