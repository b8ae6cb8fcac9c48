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

struct history {
    enum basis basis;
    int64_t last_op, next_after;
    int64_t connection; /* That of its latest data line. */
};

struct verifier {
    struct arena *arena;
    struct verdict *verdict;
    struct context context;
    struct client *client;
    struct map starts, histories;

    int64_t number, connection;
    int64_t announced_on; /* The line of the latest checkpoint or diff. */
    bool joined_late;     /* This connection's first checkpoint is not in the capture. */
    bool has_resumed;     /* Some bucket's first data line did not start from 0. */

    /* The checkpoints since the last completion. A chunk with no ops is not sent, but moves the
     * server's position to one of these. */
    VECTOR(int64_t) open_checkpoints;
    /* A sum that is off, unless the client turns out to have resumed. */
    struct finding suspicion;
};

const char *verdict_cause_name(enum verdict_cause cause)
{
    static const char *const names[] = {[CAUSE_CHECKSUM] = "checksum",
                                        [CAUSE_ORDER] = "order",
                                        [CAUSE_PROTOCOL] = "protocol",
                                        [CAUSE_TRUNCATED] = "truncated"};
    return names[cause];
}

struct verifier *verifier_new(struct arena *arena, struct verdict *verdict)
{
    struct verifier *verifier = arena_new(arena, struct verifier);
    *verdict = (struct verdict){.unchecked.arena = arena};
    verifier->arena = verifier->starts.arena = verifier->histories.arena = arena;
    verifier->open_checkpoints.arena = arena;
    verifier->verdict = verdict;
    verifier->client = client_new(&verifier->context);
    verifier->client->sums_only = true;
    return verifier;
}

void verifier_free(struct verifier *verifier) { client_free(verifier->client); }

void verifier_start_at(struct verifier *verifier, struct text bucket, int64_t position)
{
    map_add(&verifier->starts, bucket, verifier->arena)->number = position;
}

static struct finding finding_of(struct verifier *verifier, struct text bucket, struct text message)
{
    return (struct finding){verifier->number, text_copy(verifier->arena, bucket), message};
}

static void record_failure(struct verifier *verifier, enum verdict_cause cause,
                           struct finding finding)
{
    if (verifier->verdict->failed) return;
    verifier->verdict->failed = true;
    verifier->verdict->cause = cause;
    verifier->verdict->failure = finding;
}

#define fail(verifier, cause, bucket, ...)                                                         \
    record_failure(verifier, cause,                                                                \
                   finding_of(verifier, bucket, text_format((verifier)->arena, __VA_ARGS__)))
#define note(verifier, bucket, ...)                                                                \
    vector_push(&(verifier)->verdict->unchecked,                                                   \
                finding_of(verifier, bucket, text_format((verifier)->arena, __VA_ARGS__)))
#define NO_BUCKET ((struct text){0})

void verifier_fail(struct verifier *verifier, int64_t number, enum verdict_cause cause,
                   const char *message)
{
    verifier->number = number;
    fail(verifier, cause, NO_BUCKET, "%s", message);
}

static struct history *history_of(struct verifier *verifier, struct text bucket)
{
    return map_get(&verifier->histories, bucket);
}

static void meet_bucket(struct verifier *verifier, struct client_bucket *bucket)
{
    struct map_entry *entry = map_add(&verifier->histories, bucket->name, verifier->arena);
    if (entry->value) return;
    struct history *history = entry->value = arena_new(verifier->arena, struct history);
    if (verifier->announced_on && !verifier->joined_late) return;

    const struct map_entry *start = map_find(&verifier->starts, bucket->name);
    if (start) bucket->position = start->number;
    if (bucket->position > 0) history->basis = BASIS_UNKNOWN;
    if (!start && (verifier->starts.count == 0 || verifier->joined_late))
        history->basis = BASIS_UNDECIDED;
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
    client_receive(verifier->client, &(struct sync_line){.kind = LINE_CHECKPOINT});
}

static void take_announcement(struct verifier *verifier, const struct sync_line *line)
{
    struct client *client = verifier->client;
    if (line->kind == LINE_CHECKPOINT) {
        verifier->connection++;
        verifier->open_checkpoints.count = 0;
    } else if (!verifier->announced_on) {
        join_late(verifier);
    } else if (line->last_op_id < client->announced.last_op_id) {
        fail(verifier, CAUSE_ORDER, NO_BUCKET,
             "a diff goes back from checkpoint %" PRId64 " to %" PRId64,
             client->announced.last_op_id, line->last_op_id);
        return;
    }

    client_receive(client, line);
    map_each (entry, &client->buckets) {
        struct client_bucket *bucket = entry->value;
        meet_bucket(verifier, bucket);
        if (!bucket->held) *history_of(verifier, bucket->name) = (struct history){0};
    }
    if (!verifier->announced_on && !verifier->joined_late) note_unused_starts(verifier);
    if (line->kind == LINE_CHECKPOINT) verifier->joined_late = false;
    verifier->announced_on = verifier->number;
    vector_push(&verifier->open_checkpoints, line->last_op_id);
}

/* A bucket's first data line on a connection shows where the client asked to start. That may lie
 * behind the capture, if the client lost the bucket or the last lines that it was sent. */
static void find_start(struct verifier *verifier, struct client_bucket *bucket,
                       struct history *history, int64_t after)
{
    bool is_first = history->connection != verifier->connection && verifier->connection > 1;
    bool goes_back = after == 0 || (after > 0 && after < history->last_op);
    history->connection = verifier->connection;
    if (history->basis == BASIS_UNDECIDED)
        verifier->has_resumed = verifier->has_resumed || after > 0;
    else if (!is_first || !goes_back)
        return;

    int64_t start = max_i64(after, 0);
    *history = (struct history){.basis = start ? BASIS_UNKNOWN : BASIS_KNOWN,
                                .connection = verifier->connection};
    bucket->position = start;
    bucket->sum = 0;
}

static bool is_open_checkpoint(const struct verifier *verifier, int64_t op_id)
{
    for (size_t i = verifier->open_checkpoints.count; i-- > 0;) {
        int64_t checkpoint = verifier->open_checkpoints.items[i];
        if (checkpoint <= op_id) return checkpoint == op_id;
    }
    return false;
}

static void check_order(struct verifier *verifier, const struct client_bucket *bucket,
                        const struct history *history, const struct line_data *data)
{
    int64_t reached = max_i64(bucket->position, history->next_after);
    if (data->after > reached && !is_open_checkpoint(verifier, data->after))
        fail(verifier, CAUSE_ORDER, bucket->name,
             "this line goes on after op %" PRId64 ", but the bucket has only reached %" PRId64
             ": a data line is missing or out of order",
             data->after, reached);

    int64_t previous = bucket->position, checkpoint = verifier->client->announced.last_op_id;
    for (size_t i = 0; i < data->op_count && !verifier->verdict->failed; i++) {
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

static void take_data(struct verifier *verifier, const struct sync_line *line)
{
    const struct line_data *data = &line->data;
    struct client_bucket *bucket = map_get(&verifier->client->buckets, data->bucket);
    if (!bucket && verifier->joined_late && verifier->client->awaits_completion) return;
    if (bucket && bucket->held) {
        struct history *history = history_of(verifier, data->bucket);
        find_start(verifier, bucket, history, data->after);
        check_order(verifier, bucket, history, data);
        if (verifier->verdict->failed) return;
        history->next_after = data->next_after;
        for (size_t i = 0; i < data->op_count; i++) {
            history->last_op = data->ops[i].id;
            if (data->ops[i].kind == LINE_OP_CLEAR) history->basis = BASIS_KNOWN;
        }
    }

    struct line_outcome outcome = client_receive(verifier->client, line);
    if (outcome.effect == EFFECT_OUT_OF_PLACE)
        fail(verifier, CAUSE_PROTOCOL, data->bucket, "%s", outcome.complaint);
    else
        verifier->verdict->ops += (int64_t)data->op_count;
}

static struct text describe_sums(struct verifier *verifier, uint32_t announced, uint32_t sum,
                                 const char *advice)
{
    return text_format(verifier->arena,
                       "checkpoint %" PRId64 " (line %" PRId64 ") gives checksum %" PRId32
                       ", but the ops add up to %" PRId32 ": off by %" PRId32 "%s",
                       verifier->client->announced.last_op_id, verifier->announced_on,
                       (int32_t)announced, (int32_t)sum, (int32_t)(announced - sum), advice);
}

/* Takes the announced sum on trust where the earlier ops are not in the capture. Later checkpoints
 * are then checked by their difference from it. */
static void adopt_sum(struct verifier *verifier, struct client_bucket *bucket)
{
    struct history *history = history_of(verifier, bucket->name);
    enum basis basis = history->basis;
    history->basis = BASIS_KNOWN;
    if (basis == BASIS_KNOWN || bucket->sum == bucket->announced.checksum) return;

    if (basis == BASIS_UNDECIDED && !verifier->suspicion.line)
        verifier->suspicion = finding_of(
            verifier, bucket->name,
            describe_sums(verifier, bucket->announced.checksum, bucket->sum,
                          "; no data came for it, so if the client already held it, say so with "
                          "--after"));
    note(verifier, bucket->name,
         "its earlier ops are not in the capture, so its checksum at %" PRId64
         " is taken on trust, and later ones are checked by their difference",
         verifier->client->announced.last_op_id);
    bucket->sum = bucket->announced.checksum;
}

/* The notes from that line on rested on a resumption that never showed. */
static void confirm_suspicion(struct verifier *verifier)
{
    if (!verifier->suspicion.line || verifier->has_resumed) return;
    struct verdict *verdict = verifier->verdict;
    while (verdict->unchecked.count &&
           vector_last(&verdict->unchecked)->line >= verifier->suspicion.line)
        verdict->unchecked.count--;
    record_failure(verifier, CAUSE_CHECKSUM, verifier->suspicion);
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

    struct line_outcome outcome = client_receive(client, line);
    if (outcome.effect != EFFECT_PARTLY_COMPLETE) confirm_suspicion(verifier);
    if (outcome.effect == EFFECT_OUT_OF_PLACE) {
        fail(verifier, CAUSE_PROTOCOL, NO_BUCKET, "%s", outcome.complaint);
    } else if (outcome.effect == EFFECT_CHECKSUM_FAILED) {
        const struct checksum_failure *first = &outcome.failures[0];
        struct text others =
            text_format(verifier->arena, "; %zu buckets fail in all", outcome.failure_count);
        struct text message = describe_sums(verifier, first->announced, first->sum,
                                            outcome.failure_count > 1 ? others.data : "");
        record_failure(verifier, CAUSE_CHECKSUM, finding_of(verifier, first->bucket, message));
    } else if (is_full && !verifier->verdict->failed) {
        verifier->verdict->checkpoints++;
        verifier->open_checkpoints.count = 0;
    }
}

void verifier_take(struct verifier *verifier, int64_t number, const struct sync_line *line)
{
    verifier->number = number;
    switch (line->kind) {
    case LINE_CHECKPOINT:
    case LINE_CHECKPOINT_DIFF: take_announcement(verifier, line); break;
    case LINE_DATA: take_data(verifier, line); break;
    case LINE_PARTIAL_COMPLETE:
    case LINE_COMPLETE: take_completion(verifier, line); break;
    }
}

void verifier_finish(struct verifier *verifier, int64_t last_number)
{
    verifier->number = last_number;
    if (!verifier->announced_on)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET, "the capture ends before its first checkpoint");
    else if (verifier->client->awaits_completion)
        fail(verifier, CAUSE_TRUNCATED, NO_BUCKET,
             "the capture ends before checkpoint %" PRId64 " (line %" PRId64 ") is complete",
             verifier->client->announced.last_op_id, verifier->announced_on);
}
