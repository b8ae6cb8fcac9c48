#include "sim/tools/verify/verifier.h"

#include <inttypes.h>

#include "core/base/number.h"

/* What is known of the ops that a bucket held before those in the capture. */
enum basis {
    BASIS_KNOWN,
    BASIS_UNKNOWN,   /* The bucket held ops. The next completion gives their sum. */
    BASIS_UNDECIDED, /* The bucket is in the first checkpoint, and has had no data line. */
};

/* A completion at which a bucket's ops did not add up, and its checksum was taken on trust. Later
 * lines may show that the completion came too early. */
struct doubt {
    struct finding finding; /* Line 0 if there is no doubt. */
    int64_t connection, checkpoint;
    int64_t checkpoints, ops; /* The result's counts before that line. */
};

struct history {
    enum basis basis;
    bool shows_new_client; /* Only a new client would start this bucket from op 0. */
    int64_t connection;    /* Of the bucket's latest data line. */
    struct doubt doubt;
};

struct verifier {
    struct arena *arena;
    struct verify_result *result;
    struct context context;
    struct client *client;
    struct map starts, histories;

    int64_t connection;
    bool joined_late; /* This connection's first checkpoint is not in the capture. */

    /* A bucket that got no data is at fault if the client was new, and sound if it was up to date.
     * The client counts as new if one bucket starts from 0 and none resumes. */
    const struct doubt *first_without_data;
    bool has_started_from_0, has_resumed;
};

struct verifier *verifier_new(struct arena *arena, const struct bucket_start *starts,
                              size_t start_count, struct verify_result *result)
{
    struct verifier *verifier = arena_new(arena, struct verifier);
    *result = (struct verify_result){.unchecked.arena = arena, .errors.arena = arena};
    verifier->arena = verifier->starts.arena = verifier->histories.arena = arena;
    verifier->result = result;
    verifier->client = client_new(&verifier->context);
    verifier->client->sums_only = true;
    for (size_t i = 0; i < start_count; i++)
        map_add(&verifier->starts, starts[i].bucket, arena)->number = starts[i].after_op;
    return verifier;
}

void verifier_free(struct verifier *verifier) { client_free(verifier->client); }

static struct finding finding_of(struct verifier *verifier, struct text subject,
                                 struct text message)
{
    return (struct finding){verifier->client->line_number, text_copy(verifier->arena, subject),
                            message};
}

static void record_failure(struct verifier *verifier, enum breach_cause cause,
                           struct finding finding)
{
    if (verifier->result->failed) return;
    verifier->result->failed = true;
    verifier->result->cause = cause;
    verifier->result->failure = finding;
}

#define fail(verifier, cause, bucket, ...)                                                         \
    record_failure(verifier, cause,                                                                \
                   finding_of(verifier, bucket, text_format((verifier)->arena, __VA_ARGS__)))
#define note(verifier, bucket, ...)                                                                \
    vector_push(&(verifier)->result->unchecked,                                                    \
                finding_of(verifier, bucket, text_format((verifier)->arena, __VA_ARGS__)))
#define NO_BUCKET ((struct text){0})

/* Reports the doubted completion as the failure, and withdraws the notes and counts of later lines.
 */
static void blame(struct verifier *verifier, struct doubt doubt, const char *evidence)
{
    struct verify_result *result = verifier->result;
    if (result->failed) return;
    while (result->unchecked.count && vector_last(&result->unchecked)->line >= doubt.finding.line)
        result->unchecked.count--;
    result->checkpoints = doubt.checkpoints;
    result->ops = doubt.ops;
    doubt.finding.message =
        text_format(verifier->arena, "%s; %s", doubt.finding.message.data, evidence);
    record_failure(verifier, CAUSE_CHECKSUM, doubt.finding);
}

static void blame_if_client_was_new(struct verifier *verifier)
{
    if (verifier->first_without_data && verifier->has_started_from_0 && !verifier->has_resumed)
        blame(verifier, *verifier->first_without_data,
              "no data came for it, and other buckets start from 0 as a new client's do; if the "
              "client already held it, say so with --after");
}

void verifier_fail(struct verifier *verifier, int64_t number, enum breach_cause cause,
                   const char *message)
{
    verifier->client->line_number = number;
    blame_if_client_was_new(verifier);
    fail(verifier, cause, NO_BUCKET, "%s", message);
}

static struct history *history_of(struct verifier *verifier, struct text bucket)
{
    return map_get(&verifier->histories, bucket);
}

static void meet_bucket(struct verifier *verifier, const struct line_bucket *announced,
                        bool is_on_demand, bool is_first)
{
    struct text name = announced->name;
    struct map_entry *entry = map_add(&verifier->histories, name, verifier->arena);
    if (entry->value) return;
    struct history *history = entry->value = arena_new(verifier->arena, struct history);
    history->connection = verifier->connection;
    if (!is_first && !verifier->joined_late) return;

    struct client_bucket *bucket = client_held_bucket(verifier->client, name);
    const struct map_entry *start = map_find(&verifier->starts, name);
    if (start && start->number > 0) {
        bucket->after_op = bucket->received.next_after = start->number;
        history->basis = BASIS_UNKNOWN;
    } else if (!start && (verifier->starts.count == 0 || verifier->joined_late)) {
        history->basis = BASIS_UNDECIDED;
        /* An old client also starts from 0 in an empty bucket, or for a new subscription. */
        history->shows_new_client = announced->checksum != 0 && !is_on_demand;
    }
    if (history->basis == BASIS_UNDECIDED || verifier->joined_late)
        bucket->received.next_after = POSITION_NOT_SENT;
}

static void note_unused_starts(struct verifier *verifier)
{
    map_each (start, &verifier->starts) {
        if (!history_of(verifier, start->key))
            note(verifier, start->key,
                 "a starting position is given, but the first checkpoint has no such bucket");
    }
}

static void join_late(struct verifier *verifier)
{
    note(verifier, NO_BUCKET,
         "the capture begins with a diff, so a bucket is checked only once a diff has named it");
    verifier->joined_late = verifier->has_resumed = true;
    verifier->connection++;
    client_receive(verifier->client, &(struct sync_line){.kind = LINE_CHECKPOINT});
}

static struct line_outcome receive(struct verifier *verifier, const struct sync_line *line)
{
    struct line_outcome outcome = client_receive(verifier->client, line);
    if (!outcome.breach.message) return outcome;
    if (line->kind == LINE_PARTIAL_COMPLETE || line->kind == LINE_COMPLETE)
        blame_if_client_was_new(verifier);
    fail(verifier, outcome.breach.cause, line->data.bucket, "%s", outcome.breach.message);
    return outcome;
}

static void take_announcement(struct verifier *verifier, const struct message *message)
{
    const struct sync_line *line = &message->line;
    struct client *client = verifier->client;
    bool is_first = !client->announced.exists;
    if (line->kind == LINE_CHECKPOINT) {
        blame_if_client_was_new(verifier);
        verifier->connection++;
    } else if (is_first) {
        join_late(verifier);
    }
    receive(verifier, line);
    if (verifier->result->failed) return;

    for (size_t i = 0; i < line->bucket_count; i++)
        meet_bucket(verifier, &line->buckets[i], message->is_on_demand[i], is_first);
    if (line->kind == LINE_CHECKPOINT)
        map_each (lost, &client->lost_buckets)
            *history_of(verifier, lost->key) = (struct history){0};
    for (size_t i = 0; i < line->removed_count; i++) {
        const struct client_bucket *lost = map_get(&client->lost_buckets, line->removed[i]);
        if (lost) *history_of(verifier, lost->name) = (struct history){0};
    }
    if (is_first && !verifier->joined_late) note_unused_starts(verifier);
    if (line->kind == LINE_CHECKPOINT) verifier->joined_late = false;
}

/* Data that should have come before a doubted completion shows that the completion was early. */
static void settle_doubt(struct verifier *verifier, const struct client_bucket *bucket,
                         const struct history *history, const struct line_data *data)
{
    if (!history->doubt.finding.line || history->doubt.connection != verifier->connection) return;
    int64_t first = data->op_count ? data->ops[0].id : INT64_MAX;
    bool held_nothing = data->after == 0 && bucket->received.next_after == POSITION_NOT_SENT;
    if (!held_nothing && (first <= bucket->received.last_op || first > history->doubt.checkpoint))
        return;
    struct text evidence = text_format(
        verifier->arena, "line %" PRId64 " shows that the client still lacked some of those ops",
        verifier->client->line_number);
    blame(verifier, history->doubt, evidence.data);
}

/* A bucket's first data line on a connection shows where the client asked to start. That may be
 * below the ops already captured, if the client lost the bucket or the last lines that it was sent.
 */
static void find_start(struct verifier *verifier, struct client_bucket *bucket,
                       struct history *history, int64_t after)
{
    bool is_first = history->connection != verifier->connection;
    bool goes_back = after == 0 || (after > 0 && after < bucket->received.last_op);
    if (after == 0 && history->shows_new_client && !is_first) verifier->has_started_from_0 = true;
    if (after > 0 && history->basis == BASIS_UNDECIDED) verifier->has_resumed = true;
    history->shows_new_client = false;
    if (is_first) bucket->received.next_after = POSITION_NOT_SENT;
    if (history->basis == BASIS_UNDECIDED || (is_first && goes_back)) {
        bucket->after_op = max_i64(after, 0);
        bucket->sum = 0;
        bucket->received.last_op = bucket->received.ended_on = 0;
        bucket->received.next_after = POSITION_NOT_SENT;
        *history = (struct history){.basis = after > 0 ? BASIS_UNKNOWN : BASIS_KNOWN};
    }
    history->connection = verifier->connection;
}

static void take_data(struct verifier *verifier, const struct sync_line *line)
{
    const struct line_data *data = &line->data;
    struct client_bucket *bucket = map_get(&verifier->client->buckets, data->bucket);
    bool is_known = bucket || map_find(&verifier->client->lost_buckets, data->bucket);
    if (!is_known && verifier->joined_late && verifier->client->awaits_completion) return;
    if (bucket) {
        struct history *history = history_of(verifier, data->bucket);
        settle_doubt(verifier, bucket, history, data);
        find_start(verifier, bucket, history, data->after);
        for (size_t i = 0; i < data->op_count; i++)
            if (data->ops[i].kind == LINE_OP_CLEAR) history->basis = BASIS_KNOWN;
    }
    receive(verifier, line);
    if (!verifier->result->failed) verifier->result->ops += (int64_t)data->op_count;
}

static struct finding describe_sums(struct verifier *verifier, struct text bucket,
                                    uint32_t announced, uint32_t sum, const char *more)
{
    struct text message =
        text_format(verifier->arena,
                    "checkpoint %" PRId64 " (line %" PRId64 ") gives checksum %" PRId32
                    ", but the ops add up to %" PRId32 ": off by %" PRId32 "%s",
                    verifier->client->announced.last_op_id, verifier->client->announced_on,
                    (int32_t)announced, (int32_t)sum, (int32_t)(announced - sum), more);
    return finding_of(verifier, bucket, message);
}

/* Takes the announced sum on trust where the earlier ops are not in the capture. Later checkpoints
 * are then checked by their difference from it. */
static void adopt_sum(struct verifier *verifier, struct client_bucket *bucket)
{
    struct history *history = history_of(verifier, bucket->name);
    enum basis basis = history->basis;
    history->basis = BASIS_KNOWN;
    if (basis == BASIS_KNOWN || bucket->sum == bucket->announced.checksum) return;

    int64_t checkpoint = verifier->client->announced.last_op_id;
    history->doubt = (struct doubt){
        describe_sums(verifier, bucket->name, bucket->announced.checksum, bucket->sum, ""),
        verifier->connection, checkpoint, verifier->result->checkpoints, verifier->result->ops};
    if (basis == BASIS_UNDECIDED && !verifier->first_without_data)
        verifier->first_without_data =
            arena_copy(verifier->arena, &history->doubt, sizeof history->doubt);
    note(verifier, bucket->name,
         "its earlier ops are not in the capture, so its checksum at %" PRId64
         " is taken on trust, and later ones are checked by their difference",
         checkpoint);
    bucket->sum = bucket->announced.checksum;
}

static void take_completion(struct verifier *verifier, const struct sync_line *line)
{
    struct client *client = verifier->client;
    bool is_full = line->kind == LINE_COMPLETE;
    if (client->awaits_completion && line->last_op_id == client->announced.last_op_id) {
        map_each (entry, &client->buckets) {
            struct client_bucket *bucket = entry->value;
            if (is_full || bucket->announced.priority <= line->priority)
                adopt_sum(verifier, bucket);
        }
    }

    /* After a partial completion, a bucket of a lower priority may yet resume. */
    struct line_outcome outcome = receive(verifier, line);
    if (outcome.effect != EFFECT_PARTLY_COMPLETE) blame_if_client_was_new(verifier);
    if (outcome.effect == EFFECT_CHECKSUM_FAILED) {
        const struct checksum_failure *first = &outcome.failures[0];
        struct text others =
            text_format(verifier->arena, "; %zu buckets fail in all", outcome.failure_count);
        record_failure(verifier, CAUSE_CHECKSUM,
                       describe_sums(verifier, first->bucket, first->announced, first->sum,
                                     outcome.failure_count > 1 ? others.data : ""));
    } else if (is_full && !verifier->result->failed) {
        verifier->result->checkpoints++;
    }
}

void verifier_take(struct verifier *verifier, int64_t number, const struct message *message)
{
    verifier->client->line_number = number;
    vector_each (error, &message->errors) {
        struct text said = text_copy(verifier->arena, error->message);
        vector_push(&verifier->result->errors, finding_of(verifier, error->stream, said));
    }
    if (message->kind != MESSAGE_LINE) return;
    switch (message->line.kind) {
    case LINE_CHECKPOINT:
    case LINE_CHECKPOINT_DIFF: take_announcement(verifier, message); break;
    case LINE_DATA: take_data(verifier, &message->line); break;
    case LINE_PARTIAL_COMPLETE:
    case LINE_COMPLETE: take_completion(verifier, &message->line); break;
    }
}

void verifier_finish(struct verifier *verifier, int64_t last_number)
{
    verifier->client->line_number = last_number;
    blame_if_client_was_new(verifier);
    if (!verifier->client->announced_on)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET, "the capture ends before its first checkpoint");
    else if (verifier->client->awaits_completion)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET,
             "the capture ends before checkpoint %" PRId64 " (line %" PRId64 ") is complete",
             verifier->client->announced.last_op_id, verifier->client->announced_on);
}
