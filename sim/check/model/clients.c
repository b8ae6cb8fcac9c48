/* Follows the checkpoints that each client is told of and completes. */
#include <limits.h>

#include "sim/check/check.h"

struct client_model *model_client(struct instance_model *model, const struct connection *connection)
{
    struct run_model *run = model->run;
    while (run->clients.count <= connection->index) vector_push(&run->clients, NULL);
    struct client_model **client = &run->clients.items[connection->index];
    if (!*client) {
        *client = arena_new(model->arena, struct client_model);
        **client = (struct client_model){connection, .model = model};
    }
    return *client;
}

const char *client_name(const struct client_model *client)
{
    return quoted_name(client->model->violations, client->connection->name);
}

/* If the config has published this op id at this LSN, fills in the rest of `checkpoint`. */
static bool find_published(const struct config_model *config,
                           struct published_checkpoint *checkpoint)
{
    for (size_t i = config->published.count; i-- > 0;) {
        const struct published_checkpoint *published = &config->published.items[i];
        if (published->op != checkpoint->op || published->lsn != checkpoint->lsn) continue;
        *checkpoint = *published;
        return true;
    }
    return false;
}

static void see_announcement(struct client_model *client, const struct sync_line *line,
                             const struct line_origin *origin)
{
    const struct config_model *config = model_config(client->model, oid_text(&origin->config));
    struct announcement announcement = {config,
                                        .checkpoint = {.op = line->last_op_id, .lsn = origin->lsn}};
    announcement.was_published = find_published(config, &announcement.checkpoint);
    TELL_CHECKS(client->model, checkpoint_announcing, client, &announcement);
    if (announcement.is_rejected) return;
    client->config = config;
    client->announced = announcement.checkpoint;
    TELL_CHECKS(client->model, checkpoint_announced, client, line);
}

void model_see_line(struct client_model *client, const struct run_event *event)
{
    const struct sync_line *line = event->line.line;
    const struct line_outcome *outcome = event->line.outcome;
    if (outcome->effect == EFFECT_REJECTED || outcome->effect == EFFECT_CHECKSUM_FAILED) return;
    if (line->kind == LINE_CHECKPOINT || line->kind == LINE_CHECKPOINT_DIFF) {
        see_announcement(client, line, &event->line.sent->origin);
    } else if (client->config && outcome->effect != EFFECT_NOTED) {
        int priority = outcome->effect == EFFECT_PARTLY_COMPLETE ? line->priority : INT_MAX;
        TELL_CHECKS(client->model, checkpoint_completed, client, priority, outcome);
    }
}
