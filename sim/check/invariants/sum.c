/* `sum`: whatever is given out or saved as a bucket's sum, against the ops as first written. */
#include <inttypes.h>

#include "sim/check/check.h"

/* `whose` begins the message, as in "the announced sum". */
static void judge_range(struct instance_model *model, struct history *history, int64_t after,
                        int64_t until, uint32_t sum, const char *whose)
{
    uint32_t expected = 0;
    if (after < until) expected = history_sum(history, until) - history_sum(history, after);
    if (sum == expected) return;
    struct violations *violations = model->violations;
    violation_add(violations, INVARIANT_SUM, "%s over (%" PRId64 ", %" PRId64 "] is wrong", whose,
                  after, until);
    violation_show(violations, "bucket", "%s", quoted_name(violations, history->name));
    violation_show(violations, "expected", "%" PRId32, (int32_t)expected);
    violation_show(violations, "actual", "%" PRId32, (int32_t)sum);

    for (size_t i = 0; i < history->ops.count; i++) {
        const struct past_op *op = &history->ops.items[i];
        bool too_much = sum - expected == op->checksum || sum - expected == op->sum;
        bool single = sum - expected == op->checksum || expected - sum == op->checksum;
        if (!too_much && !single && expected - sum != op->sum) continue;
        violation_show(violations, "difference", "%s op %" PRId64 " too %s",
                       single ? "the checksum of" : "the sum up to", op->id,
                       too_much ? "much" : "little");
        break;
    }
    history_show(history, violations, "stored", until);
}

/* A sum that ends below a CLEAR is not judged, because storage no longer has those ops. */
static void judge_query(struct instance_model *model, const struct run_event *event)
{
    struct history *history = model_bucket(model, event->sum.stream, event->sum.bucket);
    if (history->dropped || event->sum.until < history->clear) return;
    judge_range(model, history, event->sum.full ? 0 : event->sum.after, event->sum.until,
                (uint32_t)event->sum.checksum, "storage's sum");
}

static void judge_saved(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    bool is_new =
        after->saved_op != history->state.saved_op || after->saved_sum != history->state.saved_sum;
    if (after->exists && is_new && !history->dropped && after->saved_op >= history->clear)
        judge_range(model, history, 0, after->saved_op, (uint32_t)after->saved_sum,
                    "the sum saved by compaction");
}

static void judge_for_client(struct client_model *client, struct text bucket, uint32_t sum,
                             const char *whose)
{
    if (sum == 0 && !model_knows_bucket(client->model, client->config->stream->id, bucket)) return;
    struct history *history = model_bucket(client->model, client->config->stream->id, bucket);
    judge_range(client->model, history, 0, client->announced.op, sum, whose);
}

/* A bucket that a diff leaves out is judged at the completion, by the client's total. */
static void judge_announced(struct client_model *client, const struct sync_line *line)
{
    for (size_t i = 0; i < line->bucket_count; i++)
        judge_for_client(client, line->buckets[i].name, line->buckets[i].checksum,
                         "the announced sum");
}

static void judge_totals(struct client_model *client, int priority,
                         const struct line_outcome *outcome)
{
    (void)outcome;
    map_each (entry, &client->connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        if (bucket->announced.priority <= priority)
            judge_for_client(client, bucket->name, bucket->sum, "the client's total");
    }
}

static void report_failure(struct client_model *client, const struct checksum_failure *failure)
{
    struct violations *violations = client->model->violations;
    struct history *history =
        model_bucket(client->model, client->config->stream->id, failure->bucket);
    int64_t op = client->announced.op;
    violation_add(violations, INVARIANT_SUM, "client %s failed its checksum at checkpoint %" PRId64,
                  client_name(client), op);
    violation_show(violations, "bucket", "%s", quoted_name(violations, failure->bucket));
    violation_show(violations, "expected", "%" PRId32, (int32_t)history_sum(history, op));
    violation_show(violations, "announced", "%" PRId32, (int32_t)failure->announced);
    violation_show(violations, "received", "%" PRId32, (int32_t)failure->sum);
    history_show(history, violations, "stored", op);
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    if (event->line.outcome->effect != EFFECT_CHECKSUM_FAILED) return;
    struct client_model *client = model_client(model, event->line.connection);
    if (client->config) report_failure(client, &event->line.outcome->failures[0]);
}

const struct check sum_check = {
    .name = "sum",
    .promise = "Every sum that is announced or saved is that of the ops as first written.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_SUM] = judge_query, [EVENT_LINE] = see_line},
    .bucket_state_changing = judge_saved,
    .checkpoint_announced = judge_announced,
    .checkpoint_completed = judge_totals,
};
