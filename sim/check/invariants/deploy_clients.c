/* `deploy`, as clients see it: only published checkpoints and mapped buckets of a served config. */
#include <inttypes.h>

#include "sim/check/check.h"

static int64_t *connected_in_step(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(int64_t)};
    return state_of(client->model, &client->states, &type);
}

static void see_connect(struct instance_model *model, const struct run_event *event)
{
    *connected_in_step(model_client(model, event->connection)) = model->steps;
}

static void judge_origin(struct client_model *client, struct announcement *announcement)
{
    const struct config_model *config = announcement->config;
    const char *wrong;
    if (!config->was_served || !config->parsed)
        wrong = "of a config that has not been activated";
    else if (!config_is_live(config) && config->stopped_in_step < *connected_in_step(client))
        wrong = "of a config that had been stopped before it connected";
    else if (!announcement->was_published && !config->stream->was_cleared)
        wrong = "that was never published";
    else if (client->config == config && announcement->checkpoint.op < client->announced.op)
        wrong = "below the one before it";
    else
        return;
    violation_add(client->model->violations, INVARIANT_DEPLOY,
                  "client %s was told of a checkpoint, %" PRId64 ", %s", client_name(client),
                  announcement->checkpoint.op, wrong);
    violation_repeat(client->model->violations, INVARIANT_STATE);
    announcement->is_rejected = true;
}

static void judge_buckets(struct client_model *client, const struct sync_line *line)
{
    struct violations *violations = client->model->violations;
    for (size_t i = 0; i < line->bucket_count; i++) {
        struct text bucket = line->buckets[i].name;
        if (!config_definition_of(client->config, bucket))
            violation_add(
                violations, INVARIANT_DEPLOY,
                "client %s was given bucket %s, which is not in the served config's mapping",
                client_name(client), quoted_name(violations, bucket));
    }
}

const struct check deploy_clients_check = {
    .name = "deploy as clients see it",
    .needs = EVIDENCE_LINES,
    .on = {[EVENT_CONNECT] = see_connect},
    .checkpoint_announcing = judge_origin,
    .checkpoint_announced = judge_buckets,
};
