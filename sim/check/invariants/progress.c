/* `progress`: all work ends, and after `settle` every change has reached every connected client. */
#include <inttypes.h>
#include <limits.h>

#include "sim/check/check.h"
#include "sim/check/invariants/state.h"

static void judge_instance(struct instance_model *model)
{
    struct violations *violations = model->violations;
    if (model->processing)
        violation_add(violations, INVARIANT_PROGRESS,
                      "all is at rest, but config %zu has not been activated",
                      model->processing->number);
    if (!model->served || model->served->stream->clearing) return;

    const struct source_db *source = model->source->source;
    int64_t lsn = config_checkpoint(model->served).lsn;
    int64_t hidden = source_first_change(source, lsn, source->last_change);
    if (!hidden) return;
    struct source_entry change = source_db_entry(source, hidden);
    violation_add(violations, INVARIANT_PROGRESS,
                  "all is at rest, but a write to %s is in no checkpoint",
                  quoted_name(violations, change.table));
    violation_show(violations, "checkpoint", "at position %" PRId64, lsn);
    if (change.kind != ENTRY_TRUNCATE)
        violation_show(violations, "write", "at position %" PRId64 ", to row %s", hidden,
                       quoted_key(violations, change.key));
}

static void judge_client(struct client_model *client)
{
    const struct config_model *served = client->model->served;
    struct violations *violations = client->model->violations;
    if (client->config != served) {
        violation_add(violations, INVARIANT_PROGRESS,
                      "all is at rest, but client %s has had no checkpoint of the served config",
                      client_name(client));
    } else if (client->connection->client->awaits_completion) {
        violation_add(
            violations, INVARIANT_PROGRESS,
            "all is at rest, but client %s still waits for the end of checkpoint %" PRId64,
            client_name(client), client->announced.op);
    } else if (!client->connection->client->is_holding_back) {
        /* A client that holds back waits for a write checkpoint, which has a check of its own. */
        struct row_check check = {served, config_checkpoint(served), INT_MAX, INVARIANT_PROGRESS,
                                  "has come to rest at"};
        rows_judge(client, &check);
    }
}

static void see_rest(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    judge_instance(model);
}

static void see_no_rest(struct instance_model *model, const struct run_event *event)
{
    violation_add(model->violations, INVARIANT_PROGRESS,
                  "the run does not come to rest within settle_steps: %s", event->stuck);
}

const struct check progress_check = {
    .name = "progress",
    .promise = "Once writes and failures stop, all work ends and every connected client has the "
               "latest data.",
    .needs = EVIDENCE_LINES,
    .on = {[EVENT_REST] = see_rest, [EVENT_NO_REST] = see_no_rest},
    .client_settled = judge_client,
};
