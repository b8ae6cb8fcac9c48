#include "sim/client/verifier.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/client/client.h"

/* What is known of the ops that a bucket held before those in the capture. */
enum basis {
    BASIS_KNOWN,
    BASIS_UNKNOWN,   /* There were some. The next completion tells their sum. */
    BASIS_UNDECIDED, /* It is of the first checkpoint, and has had no data line. */
};

/* A completion at which a bucket's ops did not add up, and its checksum was taken on trust. Later
 * lines may show that the completion came too early. */
struct doubt {
    struct finding finding; /* Line 0 if there is no doubt. */
    int64_t connection, checkpoint;
    int64_t checkpoints, ops; /* The verdict's counts before that line. */
};

struct history {
    enum basis basis;
    bool shows_new_client; /* If its first data line starts from 0. */
    int64_t last_op;
    /* Its latest data line's connection, and where that line left the server. */
    int64_t connection, next_after;
    int64_t ended_on; /* The latest line whose `has_more` was false. */
    struct doubt doubt;
};

struct verifier {
    struct arena *arena;
    struct verify_result *result;
    struct context context;
    struct client *client;
    bool knows_starts;
    struct map starts, histories;

    int64_t number, connection;
    int64_t announced_on; /* The line of the latest checkpoint or diff. */
    bool joined_late;     /* This connection's first checkpoint is not in the capture. */

    /* This connection's checkpoints, ascending. A chunk with no ops is not sent, but moves the
     * server's position to one of these. */
    VECTOR(int64_t) checkpoints;

    /* A bucket that got no data is at fault if the client was new, and sound if it was up to date.
     * The client counts as new if one bucket starts from 0 and none resumes. */
    const struct doubt *first_without_data;
    bool has_started_from_0, has_resumed;
};

struct verifier *verifier_new(struct arena *arena, bool knows_starts, struct verify_result *result)
{
    struct verifier *verifier = arena_new(arena, struct verifier);
    *result = (struct verify_result){.unchecked.arena = arena, .errors.arena = arena};
    verifier->arena = verifier->starts.arena = verifier->histories.arena = arena;
    verifier->checkpoints.arena = arena;
    verifier->knows_starts = knows_starts;
    verifier->result = result;
    verifier->client = client_new(&verifier->context);
    verifier->client->sums_only = true;
    return verifier;
}

void verifier_free(struct verifier *verifier) { client_free(verifier->client); }

void verifier_start_at(struct verifier *verifier, struct text bucket, int64_t after_op)
{
    map_add(&verifier->starts, bucket, verifier->arena)->number = after_op;
}

static struct finding finding_of(struct verifier *verifier, struct text subject,
                                 struct text message)
{
    return (struct finding){verifier->number, text_copy(verifier->arena, subject), message};
}

static void record_failure(struct verifier *verifier, enum verify_result_cause cause,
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

/* Fails the doubted completion, and takes back all that was noted and counted from there on. */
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

void verifier_fail(struct verifier *verifier, int64_t number, enum verify_result_cause cause,
                   const char *message)
{
    verifier->number = number;
    blame_if_client_was_new(verifier);
    fail(verifier, cause, NO_BUCKET, "%s", message);
}

static struct history *history_of(struct verifier *verifier, struct text bucket)
{
    return map_get(&verifier->histories, bucket);
}

static void meet_bucket(struct verifier *verifier, const struct line_bucket *announced,
                        bool is_on_demand)
{
    struct text name = announced->name;
    struct map_entry *entry = map_add(&verifier->histories, name, verifier->arena);
    if (entry->value) return;
    struct history *history = entry->value = arena_new(verifier->arena, struct history);
    history->connection = verifier->connection;
    if (verifier->announced_on && !verifier->joined_late) return;

    const struct map_entry *start = map_find(&verifier->starts, name);
    if (start && start->number > 0) {
        struct client_bucket *bucket = map_get(&verifier->client->buckets, name);
        bucket->after_op = history->next_after = start->number;
        history->basis = BASIS_UNKNOWN;
    } else if (!start && (!verifier->knows_starts || verifier->joined_late)) {
        history->basis = BASIS_UNDECIDED;
        /* An old client also starts from 0 in an empty bucket, or for a new subscription. */
        history->shows_new_client = announced->checksum != 0 && !is_on_demand;
    }
    if (history->basis == BASIS_UNDECIDED || verifier->joined_late)
        history->next_after = POSITION_NOT_SENT;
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

static void take_announcement(struct verifier *verifier, const struct message *message)
{
    const struct sync_line *line = &message->line;
    struct client *client = verifier->client;
    if (line->kind == LINE_CHECKPOINT) {
        blame_if_client_was_new(verifier);
        verifier->connection++;
        verifier->checkpoints.count = 0;
    } else if (!verifier->announced_on) {
        join_late(verifier);
    } else if (line->last_op_id < client->announced.last_op_id) {
        fail(verifier, CAUSE_ORDER, NO_BUCKET,
             "a diff goes back from checkpoint %" PRId64 " to %" PRId64,
             client->announced.last_op_id, line->last_op_id);
    }
    if (verifier->result->failed) return;

    client_receive(client, line);
    for (size_t i = 0; i < line->bucket_count; i++)
        meet_bucket(verifier, &line->buckets[i], message->is_on_demand[i]);
    if (line->kind == LINE_CHECKPOINT || line->removed_count) {
        map_each (entry, &client->buckets) {
            const struct client_bucket *bucket = entry->value;
            if (!bucket->held) *history_of(verifier, bucket->name) = (struct history){0};
        }
    }
    if (!verifier->announced_on && !verifier->joined_late) note_unused_starts(verifier);
    if (line->kind == LINE_CHECKPOINT) verifier->joined_late = false;
    verifier->announced_on = verifier->number;
    vector_push(&verifier->checkpoints, line->last_op_id);
}

/* Data that should have come before a doubted completion shows that the completion was early. */
static void settle_doubt(struct verifier *verifier, const struct history *history,
                         const struct line_data *data)
{
    if (!history->doubt.finding.line || history->doubt.connection != verifier->connection) return;
    int64_t first = data->op_count ? data->ops[0].id : INT64_MAX;
    bool held_nothing = data->after == 0 && history->next_after == POSITION_NOT_SENT;
    if (!held_nothing && (first <= history->last_op || first > history->doubt.checkpoint)) return;
    struct text evidence = text_format(
        verifier->arena, "line %" PRId64 " shows that the client still lacked some of those ops",
        verifier->number);
    blame(verifier, history->doubt, evidence.data);
}

/* A bucket's first data line on a connection shows where the client asked to start. That may lie
 * behind the capture, if the client lost the bucket or the last lines that it was sent. */
static void find_start(struct verifier *verifier, struct client_bucket *bucket,
                       struct history *history, int64_t after)
{
    bool is_first = history->connection != verifier->connection;
    bool goes_back = after == 0 || (after > 0 && after < history->last_op);
    if (after == 0 && history->shows_new_client && !is_first) verifier->has_started_from_0 = true;
    if (after > 0 && history->basis == BASIS_UNDECIDED) verifier->has_resumed = true;
    history->shows_new_client = false;
    if (is_first) history->next_after = POSITION_NOT_SENT;
    if (history->basis == BASIS_UNDECIDED || (is_first && goes_back)) {
        bucket->after_op = max_i64(after, 0);
        bucket->sum = 0;
        *history = (struct history){.basis = after > 0 ? BASIS_UNKNOWN : BASIS_KNOWN,
                                    .next_after = POSITION_NOT_SENT};
    }
    history->connection = verifier->connection;
}

static int compare_ids(const void *a, const void *b)
{
    return compare_i64(*(const int64_t *)a, *(const int64_t *)b);
}

/* A line goes on where the bucket's last line ended, or from a checkpoint since. If that end is
 * not known, any position that the client has reached will do. */
static void check_after(struct verifier *verifier, const struct client_bucket *bucket,
                        const struct history *history, int64_t after)
{
    bool is_exact = history->next_after != POSITION_NOT_SENT;
    int64_t least = is_exact ? history->next_after : history->last_op;
    int64_t most = is_exact ? history->next_after : bucket->after_op;
    if (after == POSITION_NOT_SENT) return;
    if (after < least)
        fail(verifier, CAUSE_ORDER, bucket->name,
             "this line goes on after op %" PRId64 ", but the bucket has already reached %" PRId64
             ": a data line is repeated or out of order",
             after, least);
    else if (after > most && !bsearch(&after, verifier->checkpoints.items,
                                      verifier->checkpoints.count, sizeof after, compare_ids))
        fail(verifier, CAUSE_ORDER, bucket->name,
             "this line goes on after op %" PRId64 ", but the bucket has only reached %" PRId64
             ": a data line is missing or out of order",
             after, most);
}

static void check_ops(struct verifier *verifier, const struct client_bucket *bucket,
                      const struct line_data *data)
{
    int64_t previous = max_i64(bucket->after_op, data->after);
    int64_t checkpoint = verifier->client->announced.last_op_id;
    for (size_t i = 0; i < data->op_count && !verifier->result->failed; i++) {
        int64_t id = data->ops[i].id;
        if (id <= previous)
            fail(verifier, CAUSE_ORDER, bucket->name,
                 "op %" PRId64 " is repeated or out of order: the bucket has reached %" PRId64, id,
                 previous);
        else if (id > checkpoint)
            fail(verifier, CAUSE_PROTOCOL, bucket->name,
                 "op %" PRId64 " lies above checkpoint %" PRId64, id, checkpoint);
        previous = id;
    }
}

/* `has_more` may be true although nothing follows, so only a false one can be wrong. */
static void check_end(struct verifier *verifier, const struct history *history,
                      const struct line_data *data)
{
    int64_t next = data->next_after, checkpoint = verifier->client->announced.last_op_id;
    if (data->op_count && history->ended_on > verifier->announced_on)
        fail(verifier, CAUSE_PROTOCOL, data->bucket,
             "more ops come for checkpoint %" PRId64 ", but has_more was false on line %" PRId64,
             checkpoint, history->ended_on);
    if (next == POSITION_NOT_SENT) return;
    if (data->op_count && next != data->ops[data->op_count - 1].id)
        fail(verifier, CAUSE_PROTOCOL, data->bucket,
             "next_after is %" PRId64 ", but the line's last op is %" PRId64, next,
             data->ops[data->op_count - 1].id);
    else if (next != data->after && (next < data->after || next > checkpoint))
        fail(verifier, CAUSE_PROTOCOL, data->bucket,
             "next_after is %" PRId64 ", which is not between after and checkpoint %" PRId64, next,
             checkpoint);
}

static void take_data(struct verifier *verifier, const struct sync_line *line)
{
    const struct line_data *data = &line->data;
    struct client_bucket *bucket = map_get(&verifier->client->buckets, data->bucket);
    if (!bucket && verifier->joined_late && verifier->client->awaits_completion) return;
    if (bucket && bucket->held) {
        struct history *history = history_of(verifier, data->bucket);
        settle_doubt(verifier, history, data);
        find_start(verifier, bucket, history, data->after);
        check_after(verifier, bucket, history, data->after);
        check_ops(verifier, bucket, data);
        check_end(verifier, history, data);
        if (verifier->result->failed) return;
        history->next_after = data->next_after;
        if (!data->has_more) history->ended_on = verifier->number;
        for (size_t i = 0; i < data->op_count; i++) {
            history->last_op = data->ops[i].id;
            if (data->ops[i].kind == LINE_OP_CLEAR) history->basis = BASIS_KNOWN;
        }
    }

    struct line_outcome outcome = client_receive(verifier->client, line);
    if (outcome.effect == EFFECT_OUT_OF_PLACE)
        fail(verifier, CAUSE_PROTOCOL, data->bucket, "%s", outcome.complaint);
    else
        verifier->result->ops += (int64_t)data->op_count;
}

static struct finding describe_sums(struct verifier *verifier, struct text bucket,
                                    uint32_t announced, uint32_t sum, const char *more)
{
    struct text message =
        text_format(verifier->arena,
                    "checkpoint %" PRId64 " (line %" PRId64 ") gives checksum %" PRId32
                    ", but the ops add up to %" PRId32 ": off by %" PRId32 "%s",
                    verifier->client->announced.last_op_id, verifier->announced_on,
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
            if (bucket->held && (is_full || bucket->announced.priority <= line->priority))
                adopt_sum(verifier, bucket);
        }
    }

    /* After a partial completion, a bucket of a lower priority may yet resume. */
    struct line_outcome outcome = client_receive(client, line);
    if (outcome.effect != EFFECT_PARTLY_COMPLETE) blame_if_client_was_new(verifier);
    if (outcome.effect == EFFECT_OUT_OF_PLACE) {
        fail(verifier, CAUSE_PROTOCOL, NO_BUCKET, "%s", outcome.complaint);
    } else if (outcome.effect == EFFECT_CHECKSUM_FAILED) {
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
    verifier->number = number;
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
    verifier->number = last_number;
    blame_if_client_was_new(verifier);
    if (!verifier->announced_on)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET, "the capture ends before its first checkpoint");
    else if (verifier->client->awaits_completion)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET,
             "the capture ends before checkpoint %" PRId64 " (line %" PRId64 ") is complete",
             verifier->client->announced.last_op_id, verifier->announced_on);
}
