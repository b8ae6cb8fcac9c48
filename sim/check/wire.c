#include "sim/check/wire.h"

#include <inttypes.h>

#include "sim/world/connection.h"

static struct text key_of(struct instance_model *model, struct text client, struct text bucket)
{
    model->key->size = 0;
    buffer_append(model->key, client);
    buffer_byte(model->key, '\0');
    buffer_append(model->key, bucket);
    return buffer_text(model->key);
}

static void see_read_call(struct wire_check *check, struct instance_model *model,
                          struct text client, const struct observed_read *read)
{
    check->read_ends.arena = model->arena;
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0) continue;
        map_add(&check->read_ends, key_of(model, client, part->bucket), model->arena)->number =
            read->more ? POSITION_NOT_SENT : part->next_after;
    }
}

/* The lines alone cannot show that a true `has_more` is wrong, because the service also sends it
 * when a read call stops at its limit and nothing happens to be left. */
static bool promises_too_much(const struct wire_check *check, struct instance_model *model,
                              struct text client, const struct line_data *data)
{
    if (!data->has_more || data->next_after == POSITION_NOT_SENT) return false;
    const struct map_entry *end = map_find(&check->read_ends, key_of(model, client, data->bucket));
    return end && end->number == data->next_after;
}

static void see_line(const struct wire_check *check, struct instance_model *model,
                     const struct run_event *event)
{
    const struct connection *connection = event->line.connection;
    const struct sync_line *line = event->line.line;
    bool is_data = line && line->kind == LINE_DATA;
    const char *wrong = event->line.outcome->breach.message;
    if (!wrong && is_data && promises_too_much(check, model, connection->name, &line->data))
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

void wire_see(struct wire_check *check, struct instance_model *model, const struct run_event *event)
{
    if (event->kind == EVENT_LINE) see_line(check, model, event);
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_READ_CALL && event->actor &&
        event->actor->activity == ACTIVITY_SYNC)
        see_read_call(check, model, event->actor->name, &event->notice->read);
}
