/* `limit`: after `interrupt_ops`, a download gives way to a newer checkpoint. Only in virtual time
 * is it certain that the connection has heard of that checkpoint. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

static int64_t *ops_sent_to(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(int64_t)};
    return state_of(client->model, &client->states, &type);
}

static void see_announcement(struct client_model *client, const struct sync_line *line)
{
    (void)line;
    *ops_sent_to(client) = 0;
}

/* A checkpoint that changes none of the client's buckets is no news, and compaction may have
 * invalidated one before it could be announced. */
static bool has_news(const struct client_model *client, struct text bucket)
{
    const struct stream_model *stream = client->config->stream;
    const struct history *history = map_get(&stream->buckets, bucket);
    int64_t announced = client->announced.op, newest = config_checkpoint(client->config).op;
    return history && client->config == client->model->served && client->config->snapshot_done &&
           !stream->has_injected_ops && stream->rewritten_at_op <= announced &&
           history_after(history, newest) > history_after(history, announced);
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    if (!event->line.line || event->line.line->kind != LINE_DATA) return;
    struct client_model *client = model_client(model, event->line.connection);
    const struct line_data *data = &event->line.line->data;
    int64_t *sent = ops_sent_to(client), limit = max_i64(model_knobs(model)->interrupt_ops, 1);
    if (client->config && *sent >= limit && has_news(client, data->bucket))
        violation_add(model->violations, INVARIANT_LIMIT,
                      "client %s is sent more of checkpoint %" PRId64 " after %" PRId64
                      " ops, although it has reached interrupt_ops and a newer checkpoint waits",
                      client_name(client), client->announced.op, *sent);
    *sent += (int64_t)data->op_count;
}

const struct check limit_interrupts_check = {
    .name = "limit of downloads",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS | EVIDENCE_VIRTUAL_TIME,
    .on = {[EVENT_LINE] = see_line},
    .checkpoint_announced = see_announcement,
};
