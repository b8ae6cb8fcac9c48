/* `read`, as far as the wire: each line that a client is sent is well formed, obeys the rules that
 * `verify` applies to a capture, and agrees with the read call that it came from. */
#include <inttypes.h>

#include "sim/check/check.h"

/* By bucket: the op id at which the latest read call of the client's connection finished the
 * bucket, or POSITION_NOT_SENT if storage said that there was more to read. */
struct read_ends {
    struct arena arena;
    struct map by_bucket;
};

static void forget_ends(void *state)
{
    struct read_ends *ends = state;
    arena_free(&ends->arena);
    ends->by_bucket = (struct map){0};
}

static struct read_ends *read_ends(struct instance_model *model,
                                   const struct connection *connection)
{
    static const struct state_type type = {sizeof(struct read_ends), forget_ends};
    struct read_ends *ends = state_of(model, &model_client(model, connection)->states, &type);
    ends->by_bucket.arena = &ends->arena;
    return ends;
}

static void see_read_call(struct instance_model *model, struct text client,
                          const struct observed_read *read)
{
    const struct connection *connection = connection_named(model->instance, client);
    if (!connection) return;
    struct read_ends *ends = read_ends(model, connection);
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0) continue;
        map_add(&ends->by_bucket, part->bucket, &ends->arena)->number =
            read->more ? POSITION_NOT_SENT : part->next_after;
    }
}

/* The lines alone cannot show that a true `has_more` is wrong, because the service also sends it
 * when a read call stops at its limit and nothing happens to be left. */
static bool promises_too_much(struct instance_model *model, const struct connection *connection,
                              const struct line_data *data)
{
    if (!data->has_more || data->next_after == POSITION_NOT_SENT) return false;
    const struct map_entry *end = map_find(&read_ends(model, connection)->by_bucket, data->bucket);
    return end && end->number == data->next_after;
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    const struct connection *connection = event->line.connection;
    const struct sync_line *line = event->line.line;
    bool is_data = line && line->kind == LINE_DATA;
    const char *wrong = event->line.outcome->breach.message;
    if (!wrong && is_data && promises_too_much(model, connection, &line->data))
        wrong = "has_more is true, but the read call had finished the bucket";
    if (!wrong) return;

    struct violations *violations = model->violations;
    violation_add(violations, INVARIANT_READ, "client %s was sent a wrong line: %s",
                  quoted_name(violations, connection->name), wrong);
    violation_show(violations, "line", "number %" PRId64 " of those sent to this client",
                   connection->client->line_number);
    if (is_data)
        violation_show(violations, "bucket", "%s", quoted_name(violations, line->data.bucket));
}

static void see_connect(struct instance_model *model, const struct run_event *event)
{
    forget_ends(read_ends(model, event->connection));
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind == NOTICE_READ_CALL && model->actor &&
        model->actor->activity == ACTIVITY_SYNC)
        see_read_call(model, model->actor->name, &event->notice->read);
}

const struct check wire_check = {
    .name = "read on the wire",
    .needs = EVIDENCE_LINES,
    .on = {[EVENT_CONNECT] = see_connect, [EVENT_LINE] = see_line, [EVENT_NOTICE] = see_notice},
};
