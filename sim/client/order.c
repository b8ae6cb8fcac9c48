#include "sim/client/order.h"

#include <inttypes.h>

#include "core/base/number.h"

#define BREACH(client, cause, ...)                                                                 \
    ((struct line_breach){cause, text_format(&(client)->arena, __VA_ARGS__).data})

static const struct line_breach in_order = {0};

static int compare_ids(const void *a, const void *b)
{
    return compare_i64(*(const int64_t *)a, *(const int64_t *)b);
}

/* A data line continues from the `next_after` of the bucket's previous line. It may also continue
 * from an earlier checkpoint of this connection, because an empty page is not sent but does move
 * the server to the checkpoint. If `next_after` is unknown, any op id that the client has reached
 * is accepted. */
static struct line_breach judge_after(struct client *client, const struct client_bucket *bucket,
                                      int64_t after)
{
    bool is_exact = bucket->received.next_after != POSITION_NOT_SENT;
    int64_t least = is_exact ? bucket->received.next_after : bucket->received.last_op;
    int64_t most = is_exact ? bucket->received.next_after : bucket->after_op;
    if (after == POSITION_NOT_SENT) return in_order;
    if (after < least)
        return BREACH(client, CAUSE_ORDER,
                      "this line goes on after op %" PRId64
                      ", but the bucket has already reached %" PRId64
                      ": a data line is repeated or out of order",
                      after, least);
    if (after <= most || bsearch(&after, client->checkpoints.items, client->checkpoints.count,
                                 sizeof after, compare_ids))
        return in_order;
    return BREACH(client, CAUSE_ORDER,
                  "this line goes on after op %" PRId64 ", but the bucket has only reached %" PRId64
                  ": a data line is missing or out of order",
                  after, most);
}

static struct line_breach judge_ops(struct client *client, const struct client_bucket *bucket,
                                    const struct line_data *data)
{
    int64_t previous = max_i64(bucket->after_op, data->after);
    int64_t checkpoint = client->announced.last_op_id;
    for (size_t i = 0; i < data->op_count; i++) {
        int64_t id = data->ops[i].id;
        if (id <= previous)
            return BREACH(client, CAUSE_ORDER,
                          "op %" PRId64
                          " is repeated or out of order: the bucket has reached %" PRId64,
                          id, previous);
        if (id > checkpoint)
            return BREACH(client, CAUSE_PROTOCOL, "op %" PRId64 " lies above checkpoint %" PRId64,
                          id, checkpoint);
        previous = id;
    }
    return in_order;
}

/* The service may send `has_more: true` on a bucket's last line, so the lines alone can only show
 * that a false `has_more` was wrong. */
static struct line_breach judge_end(struct client *client, const struct client_bucket *bucket,
                                    const struct line_data *data)
{
    int64_t next = data->next_after, checkpoint = client->announced.last_op_id;
    if (data->op_count && bucket->received.ended_on > client->announced_on)
        return BREACH(client, CAUSE_PROTOCOL,
                      "more ops come for checkpoint %" PRId64
                      ", but has_more was false on line %" PRId64,
                      checkpoint, bucket->received.ended_on);
    if (next == POSITION_NOT_SENT) return in_order;
    if (data->op_count && next != data->ops[data->op_count - 1].id)
        return BREACH(client, CAUSE_PROTOCOL,
                      "next_after is %" PRId64 ", but the line's last op is %" PRId64, next,
                      data->ops[data->op_count - 1].id);
    if (next == data->after || (next > data->after && next <= checkpoint)) return in_order;
    return BREACH(client, CAUSE_PROTOCOL,
                  "next_after is %" PRId64 ", which is not between after and checkpoint %" PRId64,
                  next, checkpoint);
}

static struct line_breach judge_data(struct client *client, const struct line_data *data)
{
    struct client_bucket *bucket = client_held_bucket(client, data->bucket);
    if (!bucket) return in_order; /* The client rejects such a line by itself. */
    struct line_breach breach = judge_after(client, bucket, data->after);
    if (!breach.message) breach = judge_ops(client, bucket, data);
    if (!breach.message) breach = judge_end(client, bucket, data);

    bucket->received.next_after = data->next_after;
    if (data->op_count) bucket->received.last_op = data->ops[data->op_count - 1].id;
    if (!data->has_more) bucket->received.ended_on = client->line_number;
    return breach;
}

struct line_breach order_judge(struct client *client, const struct sync_line *line)
{
    if (line->kind == LINE_DATA) return judge_data(client, &line->data);
    if (line->kind != LINE_CHECKPOINT_DIFF || line->last_op_id >= client->announced.last_op_id)
        return in_order;
    return BREACH(client, CAUSE_ORDER, "a diff goes back from checkpoint %" PRId64 " to %" PRId64,
                  client->announced.last_op_id, line->last_op_id);
}
