#include "sim/check/clients.h"

#include <inttypes.h>
#include <limits.h>

#include "sim/check/buckets.h"
#include "sim/check/write_checkpoints.h"

const char *client_name(const struct client_model *client)
{
    return quoted_name(client->model->violations, client->connection->name);
}

void client_see_connect(struct client_model *client)
{
    client->connected_in_step = client->model->steps;
    client->mode_changes = client->model->checkpoints.mode_changes;
    client->config = NULL;
    client->has_write_checkpoint = false;
}

/* Completes the checkpoint from its publication, if there was one. */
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

static bool judge_origin(struct client_model *client, const struct config_model *config,
                         struct published_checkpoint *checkpoint)
{
    const char *wrong;
    if (!config->was_served || !config->parsed)
        wrong = "of a config that has not been activated";
    else if (!config_is_live(config) && config->stopped_in_step < client->connected_in_step)
        wrong = "of a config that had been stopped before it connected";
    else if (!find_published(config, checkpoint) && !config->stream->was_cleared)
        wrong = "that was never published";
    else if (client->config == config && checkpoint->op < client->announced.op)
        wrong = "below the one before it";
    else
        return true;
    violation_add(client->model->violations, INVARIANT_DEPLOY,
                  "client %s was told of a checkpoint, %" PRId64 ", %s", client_name(client),
                  checkpoint->op, wrong);
    violation_repeat(client->model->violations, INVARIANT_STATE);
    return false;
}

/* A name is NAME.STREAM.ID[...], with both numbers in hexadecimal. */
static bool is_bucket_of(struct text bucket, const struct named_id *definition, int64_t stream)
{
    if (!text_starts_with(bucket, definition->name)) return false;
    const int64_t numbers[] = {stream, definition->id};
    size_t at = definition->name.size;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (at == bucket.size || bucket.data[at] != '.') return false;
        size_t start = ++at;
        while (at < bucket.size && bucket.data[at] != '.' && bucket.data[at] != '[') at++;
        if (stored_id(item_string(text_slice(bucket, start, at))) != numbers[i]) return false;
    }
    return at < bucket.size && bucket.data[at] == '[';
}

static void judge_announced_bucket(struct client_model *client, const struct line_bucket *bucket)
{
    struct instance_model *model = client->model;
    int64_t stream = client->config->stream->id;
    bool is_mapped = false;
    vector_each (definition, &client->config->mapping[BUCKET_IDS])
        is_mapped = is_mapped || is_bucket_of(bucket->name, definition, stream);
    if (!is_mapped)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "client %s was given bucket %s, which is not in the served config's mapping",
                      client_name(client), quoted_name(model->violations, bucket->name));
    sum_judge(model, model_bucket(model, stream, bucket->name), client->announced.op,
              bucket->checksum, "the announced sum");
}

/* A bucket that a diff leaves out is judged at the completion, together with the rows. */
static void see_announcement(struct client_model *client, const struct sync_line *line,
                             const struct line_origin *origin)
{
    const struct config_model *config = model_config(client->model, oid_text(&origin->config));
    struct published_checkpoint checkpoint = {.op = line->last_op_id, .lsn = origin->lsn};
    if (!judge_origin(client, config, &checkpoint)) return;
    client->config = config;
    client->announced = checkpoint;
    for (size_t i = 0; i < line->bucket_count; i++)
        judge_announced_bucket(client, &line->buckets[i]);
    write_checkpoint_judge_line(client, line);
}

static void see_checksum_failure(struct client_model *client,
                                 const struct checksum_failure *failure)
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

static void see_completion(struct client_model *client, const struct sync_line *line,
                           const struct line_outcome *outcome)
{
    bool is_partial = outcome->effect == EFFECT_PARTLY_COMPLETE;
    struct row_check check = {.config = client->config,
                              .checkpoint = client->announced,
                              .priority = is_partial ? line->priority : INT_MAX,
                              .invariant = INVARIANT_STATE,
                              .when = is_partial ? "partly completed" : "completed"};
    for (size_t i = 0; i < outcome->changed_count; i++)
        oracle_touch(&client->oracle, outcome->changed[i]->table, outcome->changed[i]->id);
    rows_judge(client, &check, false);

    map_each (entry, &client->connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        if (!bucket->held || bucket->announced.priority > check.priority) continue;
        sum_judge(client->model,
                  model_bucket(client->model, client->config->stream->id, bucket->name),
                  client->announced.op, bucket->sum, "the client's total");
    }
}

void client_see_line(struct client_model *client, const struct sync_line *line,
                     const struct line_outcome *outcome, const struct line_origin *origin)
{
    if (outcome->effect == EFFECT_REJECTED) return;
    if (line->kind == LINE_CHECKPOINT || line->kind == LINE_CHECKPOINT_DIFF)
        see_announcement(client, line, origin);
    else if (client->config && outcome->effect == EFFECT_CHECKSUM_FAILED)
        see_checksum_failure(client, &outcome->failures[0]);
    else if (client->config && outcome->effect != EFFECT_NOTED)
        see_completion(client, line, outcome);
}
