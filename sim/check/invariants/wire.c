/* `read`, as far as the wire: each line that a client is sent is well formed, obeys the rules that
 * `verify` applies to a capture, and agrees with the read call that it came from. */
#include <inttypes.h>

#include "sim/check/check.h"

/* By client and bucket: the op id at which the latest read call finished the bucket, or
 * POSITION_NOT_SENT if storage said that there was more to read. */
static struct map *read_ends(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct map)};
    struct map *ends = state_of(model, &model->states, &type);
    ends->arena = model->arena;
    return ends;
}

static struct text key_of(struct instance_model *model, struct text client, struct text bucket)
{
    model->key->size = 0;
    buffer_append(model->key, client);
    buffer_byte(model->key, '\0');
    buffer_append(model->key, bucket);
    return buffer_text(model->key);
}

static void see_read_call(struct instance_model *model, struct text client,
                          const struct observed_read *read)
{
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0) continue;
        map_add(read_ends(model), key_of(model, client, part->bucket), model->arena)->number =
            read->more ? POSITION_NOT_SENT : part->next_after;
    }
}

/* The lines alone cannot show that a true `has_more` is wrong, because the service also sends it
 * when a read call stops at its limit and nothing happens to be left. */
static bool promises_too_much(struct instance_model *model, struct text client,
                              const struct line_data *data)
{
    if (!data->has_more || data->next_after == POSITION_NOT_SENT) return false;
    const struct map_entry *end = map_find(read_ends(model), key_of(model, client, data->bucket));
    return end && end->number == data->next_after;
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    const struct connection *connection = event->line.connection;
    const struct sync_line *line = event->line.line;
    bool is_data = line && line->kind == LINE_DATA;
    const char *wrong = event->line.outcome->breach.message;
    if (!wrong && is_data && promises_too_much(model, connection->name, &line->data))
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

static void see_event(struct instance_model *model, const struct run_event *event)
{
    if (event->kind == EVENT_LINE) see_line(model, event);
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_READ_CALL && model->actor &&
        model->actor->activity == ACTIVITY_SYNC)
        see_read_call(model, model->actor->name, &event->notice->read);
}

const struct check wire_check = {
    .name = "read on the wire",
    .needs = EVIDENCE_LINES,
    .event = see_event,
};
