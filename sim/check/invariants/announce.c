/* `announce`: what a sync stream says of each bucket, and the order in which it sends them. */
#include <inttypes.h>
#include <limits.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/priorities.h"

/* Sets of priorities have a bit for each. These fields last for one connection. */
struct announced {
    struct arena arena;
    struct map buckets;    /* By name, to a struct known_bucket. */
    struct map priorities; /* By definition name, to the set that the config allows. */
    bool has_write_checkpoint;
    int64_t write_checkpoint;

    int64_t lines;           /* Checkpoints and diffs so far. */
    int64_t lines_completed; /* How many of them came before the last full completion. */
    unsigned unfinished;     /* The priorities that have been listed since that completion. */

    /* These last for one checkpoint. */
    bool is_open;
    int64_t checkpoint, ops_sent, knob_changes;
    unsigned listed, completed;
    int sending;       /* The priority of the latest data line. */
    const char *wrong; /* What was out of order. */
};

static void forget_buckets(void *state)
{
    struct announced *announced = state;
    arena_free(&announced->arena);
    announced->buckets = announced->priorities = (struct map){.arena = &announced->arena};
}

struct known_bucket {
    struct line_bucket figures;
    int64_t line; /* The last that listed it. */
};

static struct announced *announced_to(struct client_model *client)
{
    static const struct state_type type = {sizeof(struct announced), forget_buckets};
    struct announced *announced = state_of(client->model, &client->states, &type);
    announced->buckets.arena = announced->priorities.arena = &announced->arena;
    return announced;
}

static void broken(const struct client_model *client, struct text bucket, const char *format, ...)
    PRINTF_LIKE(3);

static void broken(const struct client_model *client, struct text bucket, const char *format, ...)
{
    struct violations *violations = client->model->violations;
    struct buffer message = {.arena = client->model->scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    violation_add(violations, INVARIANT_ANNOUNCE, "at checkpoint %" PRId64 ", client %s %s",
                  client->announced.op, client_name(client), buffer_text(&message).data);
    if (bucket.data) violation_show(violations, "bucket", "%s", quoted_name(violations, bucket));
}

static unsigned higher_than(int priority) { return priority_bit(priority) - 1; }

static void judge_priority(struct client_model *client, const struct line_bucket *bucket)
{
    const struct named_id *definition = config_definition_of(client->config, bucket->name);
    if (!definition || !client->config->parsed) return;
    struct map_entry *allowed = map_add(&announced_to(client)->priorities, definition->name, NULL);
    if (!allowed->number)
        allowed->number = priorities_allowed(client->config->parsed, &client->connection->request,
                                             definition->name);
    if (!(allowed->number & priority_bit(bucket->priority)))
        broken(client, bucket->name,
               "is told of priority %d, which neither the config nor its subscriptions give the "
               "bucket",
               bucket->priority);
}

/* A cached count may still include ops that a CLEAR has replaced since. */
static void judge_count(struct client_model *client, const struct line_bucket *bucket)
{
    const struct stream_model *stream = client->config->stream;
    if (bucket->count == 0 && !model_knows_bucket(client->model, stream->id, bucket->name)) return;
    const struct history *history = model_bucket(client->model, stream->id, bucket->name);
    if (stream->loaded || history->dropped) return;
    int64_t written = (int64_t)history_after(history, client->announced.op);
    int64_t stored = written - (int64_t)history_stored_after(history, 0);
    if (bucket->count < stored || bucket->count > written)
        broken(client, bucket->name,
               "is told of %" PRId64 " ops, but %" PRId64 " were written and %" PRId64
               " are stored",
               bucket->count, written, max_i64(stored, 0));
}

static void remember(struct client_model *client, const struct line_bucket *bucket)
{
    struct arena *arena = &announced_to(client)->arena;
    struct map_entry *entry = map_add(&announced_to(client)->buckets, bucket->name, arena);
    struct known_bucket *last = entry->value;
    const struct line_bucket *known = last ? &last->figures : NULL;
    if (known && known->checksum == bucket->checksum && known->count == bucket->count &&
        known->priority == bucket->priority)
        broken(client, bucket->name, "is sent a diff with a bucket that has not changed");
    if (!last) last = entry->value = arena_new(arena, struct known_bucket);
    *last = (struct known_bucket){*bucket, announced_to(client)->lines};
}

/* Compaction invalidates a checkpoint only if its horizon lies above that checkpoint. */
static void judge_interruption(struct client_model *client, const struct announced *announced)
{
    const struct instance_model *model = client->model;
    const struct stream_model *stream = client->config->stream;
    if (announced->ops_sent >= max_i64(model_knobs(model)->interrupt_ops, 1) ||
        announced->knob_changes != model->knob_changes || stream->has_injected_ops ||
        stream->rewritten_at_op > announced->checkpoint)
        return;
    broken(client, (struct text){0},
           "is interrupted after %" PRId64 " ops of checkpoint %" PRId64 ", short of interrupt_ops",
           announced->ops_sent, announced->checkpoint);
}

static void judge_announcement(struct client_model *client, const struct sync_line *line)
{
    struct announced *announced = announced_to(client);
    if (line->kind == LINE_CHECKPOINT) {
        forget_buckets(announced);
    } else if (announced->is_open) {
        judge_interruption(client, announced);
    } else if (!line->bucket_count && !line->removed_count &&
               line->has_write_checkpoint == announced->has_write_checkpoint &&
               line->write_checkpoint == announced->write_checkpoint) {
        broken(client, (struct text){0}, "is sent a diff that changes nothing");
    }
    *announced = (struct announced){announced->arena,
                                    announced->buckets,
                                    announced->priorities,
                                    line->has_write_checkpoint,
                                    line->write_checkpoint,
                                    announced->lines + 1,
                                    announced->lines_completed,
                                    announced->unfinished,
                                    .is_open = true,
                                    .checkpoint = line->last_op_id,
                                    .knob_changes = client->model->knob_changes};
    for (size_t i = 0; i < line->removed_count; i++)
        if (!map_remove(&announced->buckets, line->removed[i]))
            broken(client, line->removed[i], "is told to remove a bucket that it does not have");
    for (size_t i = 0; i < line->bucket_count; i++) {
        remember(client, &line->buckets[i]);
        judge_priority(client, &line->buckets[i]);
        judge_count(client, &line->buckets[i]);
        announced->listed |= priority_bit(line->buckets[i].priority);
    }
    announced->unfinished |= announced->listed;
}

/* Compaction may have turned the op into a MOVE or a CLEAR, before or after it was read. */
static bool is_as_written(struct history *history, const struct line_op *op)
{
    size_t end = history_after(history, op->id);
    if (end == 0 || history->ops.items[end - 1].id != op->id) return false;
    const struct past_op *past = &history->ops.items[end - 1];
    if (op->kind == LINE_OP_CLEAR)
        return past->stored == 'C' && (uint32_t)op->checksum == history_sum(history, op->id);
    if (op->checksum != past->checksum && !past->injected) return false;
    if (op->kind == LINE_OP_MOVE) return !kind_names_row(past->stored);
    return past->written == (op->kind == LINE_OP_PUT ? 'P' : 'R') &&
           text_equal(op->table, bucket_row_table(past->row)) &&
           text_equal(op->row_id, bucket_row_id(past->row)) &&
           text_equal(op->subkey, bucket_row_subkey(past->row)) &&
           (op->kind != LINE_OP_PUT || hash_bytes(op->data) == past->data_hash);
}

static void judge_data(struct client_model *client, const struct line_data *data)
{
    struct announced *announced = announced_to(client);
    struct history *history = model_bucket(client->model, client->config->stream->id, data->bucket);
    if (data->op_count == 0) broken(client, data->bucket, "is sent a data line with no ops");
    if (data->after == POSITION_NOT_SENT || data->next_after == POSITION_NOT_SENT)
        broken(client, data->bucket, "is sent a data line that lacks `after` or `next_after`");
    for (size_t i = 0; i < data->op_count && !history->stream->was_cleared; i++)
        if (!is_as_written(history, &data->ops[i]))
            broken(client, data->bucket, "is sent op %" PRId64 " in a form that was never stored",
                   data->ops[i].id);

    const struct known_bucket *known = map_get(&announced->buckets, data->bucket);
    const struct line_bucket *bucket = known ? &known->figures : NULL;
    announced->ops_sent += (int64_t)data->op_count;
    if (!bucket) return;
    if (bucket->priority < announced->sending ||
        announced->completed >= priority_bit(bucket->priority))
        announced->wrong = "was sent a bucket after the turn of its priority";
    else if (announced->listed & ~announced->completed & higher_than(bucket->priority))
        announced->wrong = "was sent a lower priority before a higher one was complete";
    announced->sending = bucket->priority;
}

/* Order is judged only here, because a checkpoint that is never completed promises nothing. */
static void judge_completion(struct client_model *client, int priority,
                             const struct line_outcome *outcome)
{
    (void)outcome;
    struct announced *announced = announced_to(client);
    unsigned owed = announced->listed & ~announced->completed;
    bool is_partial = priority != INT_MAX;
    /* The full completion stands for the last priority, but for no other. */
    if (!announced->wrong && (is_partial ? owed & higher_than(priority) : owed & (owed - 1)))
        announced->wrong = "was not sent the partial completion of a higher priority";
    if (is_partial && announced->completed >= priority_bit(priority))
        announced->wrong = "was sent a partial completion twice or out of order";
    if (is_partial && !(announced->unfinished & priority_bit(priority)) &&
        model_has(client->model, EVIDENCE_COSTS))
        announced->wrong = "was sent a partial completion of a priority with nothing to download";
    if (announced->wrong) broken(client, (struct text){0}, "%s", announced->wrong);
    if (is_partial) announced->completed |= priority_bit(priority);
    announced->is_open = is_partial;
    if (is_partial) return;
    announced->lines_completed = announced->lines;
    announced->unfinished = 0;
}

/* `reuse`: once a checkpoint is complete, a bucket is read again only after a diff has listed it.
 */
static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind != NOTICE_READ_CALL || !model_has(model, EVIDENCE_COSTS) ||
        model->actor->activity != ACTIVITY_SYNC)
        return;
    const struct connection *connection = connection_named(model->instance, model->actor->name);
    struct client_model *client = connection ? model_client(model, connection) : NULL;
    const struct observed_read *read = &event->notice->read;
    for (size_t i = 0; client && client->config && i < read->bucket_count; i++) {
        const struct announced *announced = announced_to(client);
        const struct known_bucket *known = map_get(&announced->buckets, read->buckets[i].bucket);
        if (known && known->line <= announced->lines_completed)
            violation_add(model->violations, INVARIANT_REUSE,
                          "bucket %s is read for client %s, who has all of it",
                          quoted_name(model->violations, read->buckets[i].bucket),
                          client_name(client));
    }
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    if (event->line.outcome->effect == EFFECT_REJECTED) return;
    struct client_model *client = model_client(model, event->line.connection);
    if (client->config && event->line.line->kind == LINE_DATA)
        judge_data(client, &event->line.line->data);
}

const struct check announce_check = {
    .name = "announce",
    .promise =
        "Each bucket is announced with its priority and count, and sent in its priority's turn.",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_LINE] = see_line, [EVENT_NOTICE] = see_notice},
    .checkpoint_announced = judge_announcement,
    .checkpoint_completed = judge_completion,
};
