#include "sim/check/clients.h"

#include <inttypes.h>
#include <limits.h>

#include "sim/check/buckets.h"
#include "sim/check/write_checkpoints.h"

const char *client_name(const struct shadow_client *client)
{
    return verdict_name(client->shadow->verdict, client->connection->name);
}

void client_see_connect(struct shadow_client *client)
{
    client->connected_in_step = client->shadow->steps;
    client->mode_changes = client->shadow->checkpoints.mode_changes;
    client->config = NULL;
    client->has_write_checkpoint = false;
}

/* Completes the checkpoint from its publication, if there was one. */
static bool find_publication(const struct shadow_config *config, struct publication *checkpoint)
{
    for (size_t i = config->publications.count; i-- > 0;) {
        const struct publication *published = &config->publications.items[i];
        if (published->op != checkpoint->op || published->position != checkpoint->position)
            continue;
        *checkpoint = *published;
        return true;
    }
    return false;
}

static bool judge_origin(struct shadow_client *client, const struct shadow_config *config,
                         struct publication *checkpoint)
{
    const char *wrong;
    if (!config->was_served || !config->parsed)
        wrong = "of a config that has not been activated";
    else if (!config_is_live(config) && config->stopped_in_step < client->connected_in_step)
        wrong = "of a config that had been stopped before it connected";
    else if (!find_publication(config, checkpoint) && !config->stream->was_cleared)
        wrong = "that was never published";
    else if (client->config == config && checkpoint->op < client->announced.op)
        wrong = "below the one before it";
    else
        return true;
    verdict_break(client->shadow->verdict, INVARIANT_DEPLOY,
                  "client %s was told of a checkpoint, %" PRId64 ", %s", client_name(client),
                  checkpoint->op, wrong);
    verdict_repeat(client->shadow->verdict, INVARIANT_STATE);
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

static void judge_announced_bucket(struct shadow_client *client, const struct line_bucket *bucket)
{
    struct shadow *shadow = client->shadow;
    int64_t stream = client->config->stream->id;
    bool is_mapped = false;
    vector_each (definition, &client->config->mapping[BUCKET_IDS])
        is_mapped = is_mapped || is_bucket_of(bucket->name, definition, stream);
    if (!is_mapped)
        verdict_break(shadow->verdict, INVARIANT_DEPLOY,
                      "client %s was given bucket %s, which is not in the served config's mapping",
                      client_name(client), verdict_name(shadow->verdict, bucket->name));
    sum_judge(shadow, shadow_bucket(shadow, stream, bucket->name), client->announced.op,
              bucket->checksum, "the announced sum");
}

/* A bucket that a diff leaves out is judged at the completion, together with the rows. */
static void see_announcement(struct shadow_client *client, const struct sync_line *line)
{
    const struct shadow_config *config =
        shadow_config(client->shadow, oid_text(&line->origin.config));
    struct publication checkpoint = {.op = line->last_op_id, .position = line->origin.position};
    if (!judge_origin(client, config, &checkpoint)) return;
    client->config = config;
    client->announced = checkpoint;
    for (size_t i = 0; i < line->bucket_count; i++)
        judge_announced_bucket(client, &line->buckets[i]);
    write_checkpoint_judge_line(client, line);
}

static void see_checksum_failure(struct shadow_client *client,
                                 const struct checksum_failure *failure)
{
    struct verdict *verdict = client->shadow->verdict;
    struct history *history =
        shadow_bucket(client->shadow, client->config->stream->id, failure->bucket);
    int64_t op = client->announced.op;
    verdict_break(verdict, INVARIANT_SUM, "client %s failed its checksum at checkpoint %" PRId64,
                  client_name(client), op);
    verdict_show(verdict, "bucket", "%s", verdict_name(verdict, failure->bucket));
    verdict_show(verdict, "expected", "%" PRId32, (int32_t)history_sum(history, op));
    verdict_show(verdict, "announced", "%" PRId32, (int32_t)failure->announced);
    verdict_show(verdict, "received", "%" PRId32, (int32_t)failure->sum);
    history_show(history, verdict, "stored", op);
}

static void see_completion(struct shadow_client *client, const struct sync_line *line,
                           const struct line_outcome *outcome)
{
    bool is_partial = outcome->effect == EFFECT_PARTLY_COMPLETE;
    struct standard standard = {.config = client->config,
                                .checkpoint = client->announced,
                                .priority = is_partial ? line->priority : INT_MAX,
                                .invariant = INVARIANT_STATE,
                                .when = is_partial ? "partly completed" : "completed"};
    for (size_t i = 0; i < outcome->changed_count; i++)
        oracle_touch(&client->oracle, outcome->changed[i]->table, outcome->changed[i]->id);
    rows_judge(client, &standard, false);

    map_each (entry, &client->connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        if (!bucket->held || bucket->announced.priority > standard.priority) continue;
        sum_judge(client->shadow,
                  shadow_bucket(client->shadow, client->config->stream->id, bucket->name),
                  client->announced.op, bucket->sum, "the client's total");
    }
}

void client_see_line(struct shadow_client *client, const struct sync_line *line,
                     const struct line_outcome *outcome)
{
    if (outcome->effect == EFFECT_OUT_OF_PLACE)
        verdict_break(client->shadow->verdict, INVARIANT_STATE, "client %s was sent %s",
                      client_name(client), outcome->complaint);
    else if (line->kind == LINE_CHECKPOINT || line->kind == LINE_CHECKPOINT_DIFF)
        see_announcement(client, line);
    else if (client->config && outcome->effect == EFFECT_CHECKSUM_FAILED)
        see_checksum_failure(client, &outcome->failures[0]);
    else if (client->config && outcome->effect != EFFECT_NOTED)
        see_completion(client, line, outcome);
}
