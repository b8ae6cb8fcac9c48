#include "sim/client/client.h"

#include <limits.h>

#include "core/base/marks.h"
#include "sim/client/order.h"
#include "sim/client/rows.h"

struct client *client_new(const struct context *context)
{
    struct client *client = heap_new(struct client);
    client->context = context;
    return client;
}

void client_free(struct client *client)
{
    if (!client) return;
    rows_free(client);
    map_free(&client->buckets);
    map_free(&client->lost_buckets);
    vector_free(&client->checkpoints);
    vector_free(&client->failures);
    arena_free(&client->arena);
    free(client);
}

void client_connect(struct client *client)
{
    client->announced = (struct client_checkpoint){0};
    client->awaits_completion = false;
    map_each (entry, &client->buckets) {
        struct client_bucket *bucket = entry->value;
        bucket->received.next_after = bucket->after_op;
    }
}

void client_note_upload(struct client *client)
{
    client->awaited = WRITE_CHECKPOINT_UNKNOWN;
    client->acknowledged = 0;
}

static struct line_outcome out_of_place(const char *complaint)
{
    return (struct line_outcome){EFFECT_REJECTED, .breach = {CAUSE_PROTOCOL, complaint}};
}

struct client_bucket *client_held_bucket(const struct client *client, struct text name)
{
    return map_get(&client->buckets, name);
}

void client_delete_bucket(struct client *client, struct client_bucket *bucket)
{
    rows_clear(client, bucket);
    *bucket = (struct client_bucket){.name = bucket->name};
    map_add(&client->lost_buckets, bucket->name, NULL)->value = bucket;
    map_remove(&client->buckets, bucket->name);
}

static struct client_bucket *add_bucket(struct client *client, struct text name)
{
    struct client_bucket *bucket = map_get(&client->lost_buckets, name);
    if (bucket) {
        mark_hit(client->context, MARK_BUCKET_RETURNED);
        map_remove(&client->lost_buckets, name);
    } else {
        bucket = arena_new(&client->arena, struct client_bucket);
        bucket->name = text_copy(&client->arena, name);
    }
    return map_add(&client->buckets, bucket->name, NULL)->value = bucket;
}

static void announce_bucket(struct client *client, const struct line_bucket *announced)
{
    struct client_bucket *bucket = client_held_bucket(client, announced->name);
    if (!bucket) bucket = add_bucket(client, announced->name);
    bucket->announced = *announced;
    bucket->announced.name = bucket->name;
}

static void announce(struct client *client, const struct sync_line *line)
{
    for (size_t i = 0; i < line->bucket_count; i++) announce_bucket(client, &line->buckets[i]);
    vector_push(&client->checkpoints, line->last_op_id);
    client->announced_on = client->line_number;
    client->awaits_completion = true;
    client->announced =
        (struct client_checkpoint){.exists = true,
                                   .last_op_id = line->last_op_id,
                                   .has_write_checkpoint = line->has_write_checkpoint,
                                   .write_checkpoint = line->write_checkpoint};
}

static struct line_outcome receive_checkpoint(struct client *client, const struct sync_line *line)
{
    client->checkpoints.count = 0;
    announce(client, line);
    for (size_t i = 0; i < line->bucket_count; i++)
        client_held_bucket(client, line->buckets[i].name)->listed = true;
    map_each (entry, &client->buckets) {
        struct client_bucket *bucket = entry->value;
        if (!bucket->listed) client_delete_bucket(client, bucket);
        bucket->listed = false;
    }
    return (struct line_outcome){.effect = EFFECT_NOTED};
}

static struct line_outcome receive_diff(struct client *client, const struct sync_line *line)
{
    if (!client->announced.exists) return out_of_place("a diff with no checkpoint before it");
    for (size_t i = 0; i < line->removed_count; i++) {
        struct client_bucket *bucket = client_held_bucket(client, line->removed[i]);
        if (bucket) client_delete_bucket(client, bucket);
    }
    announce(client, line);
    return (struct line_outcome){.effect = EFFECT_NOTED};
}

static void apply_op(struct client *client, struct client_bucket *bucket, const struct line_op *op)
{
    if (op->kind == LINE_OP_CLEAR) bucket->sum = 0;
    bucket->sum += (uint32_t)op->checksum;
    bucket->after_op = op->id;
    if (client->sums_only) return;

    switch (op->kind) {
    case LINE_OP_PUT: rows_put(client, bucket, op); break;
    case LINE_OP_REMOVE: rows_remove(client, bucket, op); break;
    case LINE_OP_MOVE: break;
    case LINE_OP_CLEAR:
        if (bucket->versions) mark_hit(client->context, MARK_CLIENT_CLEARED_ROWS);
        rows_clear(client, bucket);
        bucket->applied_op = 0;
        break;
    }
}

struct client_bucket *client_reset_bucket(struct client *client, struct text name, int64_t after_op)
{
    struct client_bucket *bucket = client_held_bucket(client, name);
    if (bucket) client_delete_bucket(client, bucket);
    announce_bucket(client, &(struct line_bucket){.name = name, .priority = PRIORITY_LOWEST});
    bucket = client_held_bucket(client, name);
    bucket->after_op = after_op;
    return bucket;
}

void client_refill(struct client *client, struct client_bucket *bucket, const struct line_op *op)
{
    int64_t after_op = bucket->after_op;
    if (op->id <= after_op) apply_op(client, bucket, op);
    bucket->after_op = after_op;
}

static struct line_outcome receive_data(struct client *client, const struct line_data *data)
{
    if (!client->awaits_completion) return out_of_place("data with no checkpoint open");
    struct client_bucket *bucket = client_held_bucket(client, data->bucket);
    if (!bucket) return out_of_place("data for a bucket that the checkpoint does not have");
    for (size_t i = 0; i < data->op_count; i++) apply_op(client, bucket, &data->ops[i]);
    return (struct line_outcome){.effect = EFFECT_NOTED};
}

/* Checks the buckets of that priority or a higher one, and deletes those whose sums are wrong. */
static bool validate(struct client *client, int priority)
{
    client->failures.count = 0;
    map_each (entry, &client->buckets) {
        struct client_bucket *bucket = entry->value;
        if (bucket->announced.priority > priority) continue;
        if (bucket->sum == bucket->announced.checksum) continue;
        vector_push(&client->failures, (struct checksum_failure){
                                           bucket->name, bucket->announced.checksum, bucket->sum});
        client_delete_bucket(client, bucket);
    }
    return client->failures.count == 0;
}

/* Showing a checkpoint from before an upload would undo the user's own writes for a moment. Only a
 * full completion ends the wait, so the partial ones that lead up to it are held back too. */
static bool must_hold_back(struct client *client, int priority)
{
    if (priority == INT_MAX && client->announced.has_write_checkpoint)
        client->acknowledged = client->announced.write_checkpoint;
    return priority > PRIORITY_HIGHEST && client->awaited && client->acknowledged < client->awaited;
}

static struct line_outcome receive_completion(struct client *client, const struct sync_line *line)
{
    if (!client->awaits_completion) return out_of_place("a completion with no checkpoint open");
    if (line->last_op_id != client->announced.last_op_id)
        return out_of_place("a completion of another checkpoint than the one announced");

    bool partial = line->kind == LINE_PARTIAL_COMPLETE;
    int priority = partial ? line->priority : INT_MAX;
    if (!validate(client, priority)) {
        client->awaits_completion = false;
        return (struct line_outcome){.effect = EFFECT_CHECKSUM_FAILED,
                                     .failures = client->failures.items,
                                     .failure_count = client->failures.count};
    }
    bool is_held_back = must_hold_back(client, priority);
    client->changed.count = 0;
    if (partial) {
        mark_hit(client->context, MARK_PARTIAL_COMPLETION);
        if (!is_held_back) rows_publish_priority(client, priority);
    } else {
        if (!is_held_back) rows_publish_all(client);
        if (!is_held_back) client->completed = client->announced;
        client->is_holding_back = is_held_back;
        client->awaits_completion = false;
    }
    map_each (entry, &client->buckets) {
        struct client_bucket *bucket = entry->value;
        if (bucket->announced.priority > priority) continue;
        bucket->after_op = line->last_op_id;
        if (!is_held_back) bucket->applied_op = line->last_op_id;
    }
    return (struct line_outcome){.effect = partial ? EFFECT_PARTLY_COMPLETE : EFFECT_COMPLETE,
                                 .is_held_back = is_held_back,
                                 .changed = client->changed.items,
                                 .changed_count = client->changed.count};
}

static struct line_outcome apply_line(struct client *client, const struct sync_line *line)
{
    switch (line->kind) {
    case LINE_CHECKPOINT: return receive_checkpoint(client, line);
    case LINE_CHECKPOINT_DIFF: return receive_diff(client, line);
    case LINE_DATA: return receive_data(client, &line->data);
    case LINE_PARTIAL_COMPLETE:
    case LINE_COMPLETE: return receive_completion(client, line);
    }
    UNREACHABLE();
}

struct line_outcome client_receive(struct client *client, const struct sync_line *line)
{
    struct line_breach breach = order_judge(client, line);
    struct line_outcome outcome = apply_line(client, line);
    if (breach.message) outcome.breach = breach;
    return outcome;
}
