/* `state`: a checkpoint lies between source transactions, and gives a client the oracle's rows. */
#include "sim/check/invariants/state.h"

#include <inttypes.h>
#include <limits.h>

struct client_rows {
    struct oracle oracle;
    const struct config_model *aimed_at; /* Null if the oracle must start over. */
    /* The oracle knows the injected ops up to `injected_op`, in the buckets in `injected`. */
    struct buffer injected;
    int64_t injected_op;
    size_t changes_seen; /* How many of the client's `changes_shown` the oracle has been told of. */
    bool is_new; /* It has started over, and each row that it knows is still to be judged. */
};

static void free_rows(void *state) { oracle_free(&((struct client_rows *)state)->oracle); }

static struct client_rows *rows_of(struct client_model *client)
{
    static const struct state_type type = {sizeof(struct client_rows), free_rows};
    struct client_rows *rows = state_of(client->model, &client->states, &type);
    rows->oracle.source = client->model->source;
    rows->oracle.plans = client->model->plans;
    return rows;
}

/* Lists of this struct are compared as bytes, so it must have no padding. */
struct injected_bucket {
    const struct history *history;
    int64_t revisions, priority;
};

static void aim(struct client_model *client, const struct config_model *config)
{
    const struct request *request = &client->connection->request;
    struct oracle_subscription *subscriptions = arena_array(
        &rows_of(client)->oracle.arena, struct oracle_subscription, request->subscription_count);
    for (size_t i = 0; i < request->subscription_count; i++) {
        const struct request_subscription *asked = &request->subscriptions[i];
        subscriptions[i] =
            (struct oracle_subscription){asked->stream, asked->parameters, asked->priority};
    }
    oracle_aim(&rows_of(client)->oracle,
               &(struct client_request){.config = config->parsed,
                                        .token = request->token,
                                        .connection = request->connection,
                                        .subscriptions = subscriptions,
                                        .subscription_count = request->subscription_count,
                                        .skips_defaults = request->skips_defaults,
                                        .joins_unknown = config->stream->loaded,
                                        .is_loaded_config = config->is_loaded});
    rows_of(client)->aimed_at = config;
}

/* A hand-made or loaded op decides what its row must be, until the writer stores a later op. */
static void expect_injected_ops(struct oracle *oracle, const struct injected_bucket *bucket,
                                int64_t after, int64_t until)
{
    const struct history *history = bucket->history;
    size_t end = history_after(history, until);
    for (size_t i = history_after(history, after); i < end; i++) {
        const struct past_op *op = &history->ops.items[i];
        if (!op->row) continue;
        struct expected_version *expected = oracle_expect_injected(
            oracle, op->row, bucket_row_table(op->row), bucket_row_id(op->row));
        if (!op->injected) continue;
        expected->excuses = op->row->was_replicated;
        expected->answer = op->written == 'P' ? ANSWER_YES : ANSWER_NO;
        expected->data_hash = op->data_hash;
        expected->priority = (int)bucket->priority;
    }
}

static void follow_injected_buckets(struct client_model *client, const struct row_check *check)
{
    const struct stream_model *stream = check->config->stream;
    struct client_rows *rows = rows_of(client);
    if (!stream->has_injected_ops && rows->injected.size == 0) return;
    VECTOR(struct injected_bucket) buckets = {.arena = client->model->scratch};
    map_each (entry, &client->connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        const struct history *history = map_get(&stream->buckets, bucket->name);
        if (history && history->injected_documents)
            vector_push(&buckets, (struct injected_bucket){history, history->revisions,
                                                           bucket->announced.priority});
    }

    struct text listing = {(const char *)buckets.items, buckets.count * sizeof *buckets.items};
    int64_t checkpoint = check->checkpoint.op;
    if (!text_equal(listing, buffer_text(&rows->injected)) || checkpoint < rows->injected_op) {
        oracle_drop_injected(&rows->oracle);
        rows->injected_op = 0;
        rows->injected.arena = client->model->arena;
        rows->injected.size = 0;
        buffer_append(&rows->injected, listing);
    }
    vector_each (bucket, &buckets)
        expect_injected_ops(&rows->oracle, bucket, rows->injected_op, checkpoint);
    rows->injected_op = checkpoint;
}

static void bring_oracle_to(struct client_model *client, const struct row_check *check)
{
    const struct instance_model *model = client->model;
    struct oracle *oracle = &rows_of(client)->oracle;
    int64_t head = source_db_head(model->source->source), lsn = check->checkpoint.lsn;
    if (lsn > head) lsn = head;
    if (rows_of(client)->aimed_at != check->config || lsn < oracle->lsn) aim(client, check->config);
    oracle_advance(oracle, lsn, model->row_limit);
    follow_injected_buckets(client, check);
}

/* Shows the bucket with the row's newest op, preferring a bucket that the client holds. */
static void show_bucket(const struct client_model *client, const struct row_check *check,
                        const struct wanted_row *row)
{
    struct history *best = NULL;
    int64_t best_op = 0;
    bool best_is_held = false;
    map_each (entry, &check->config->stream->buckets) {
        struct history *history = entry->value;
        bool is_held = client_held_bucket(client->connection->client, history->name) != NULL;
        vector_each (op, &history->ops) {
            if (!op->row || op->id > check->checkpoint.op) continue;
            if (!text_equal(bucket_row_id(op->row), row->id) ||
                !text_equal(bucket_row_table(op->row), row->table))
                continue;
            if (is_held == best_is_held ? op->id < best_op : best_is_held) continue;
            best = history, best_op = op->id, best_is_held = is_held;
        }
    }
    struct violations *violations = client->model->violations;
    if (!best) {
        violation_show(violations, "bucket", "none had an op for this row by then");
        return;
    }
    violation_show(violations, "bucket", "%s, where op %" PRId64 " was the row's last%s",
                   quoted_name(violations, best->name), best_op,
                   best_is_held ? "" : "; the client does not have this bucket");
    history_show(best, violations, "stored", best_op);
}

static void report(struct client_model *client, const struct row_check *check,
                   const struct wanted_row *row, struct text actual)
{
    struct violations *violations = client->model->violations;
    const struct expected_version *expected = wanted_row_duty(row, check->priority);
    for (const struct expected_version *each = row->versions; each && !expected; each = each->next)
        if (each->answer != ANSWER_NO) expected = each;

    violation_add(violations, check->invariant,
                  "client %s %s checkpoint %" PRId64 ", but row %s of %s is %s",
                  client_name(client), check->when, check->checkpoint.op,
                  quoted_name(violations, row->id), quoted_name(violations, row->table),
                  !actual.data ? "missing"
                  : expected   ? "stale"
                               : "extra");
    if (!expected)
        violation_show(violations, "expected", "no such row");
    else if (expected->injected)
        violation_show(violations, "expected", "the row as its hand-made or loaded PUT has it");
    else
        violation_show(
            violations, "expected", "%s",
            quoted_data(violations, oracle_expected_data(&rows_of(client)->oracle, expected)));
    violation_show(violations, "actual", "%s",
                   actual.data ? quoted_data(violations, actual) : "no such row");
    show_bucket(client, check, row);
    if (check->invariant == INVARIANT_STATE && client->model->processing)
        violation_repeat(violations, INVARIANT_DEPLOY);
}

/* The checks pass over some lines, such as those of a client that is ahead of the service. If one
 * of those has changed a row, nobody knows which, so all must be judged again. */
static void catch_up_with_client(struct client_rows *rows, const struct client *database)
{
    if (rows->changes_seen == database->changes_shown) return;
    rows->changes_seen = database->changes_shown;
    map_each (entry, &database->rows) {
        const struct client_row *row = entry->value;
        /* A hidden row can be wrong only if the oracle knows of it. */
        if (row->data.data || !rows->is_new) oracle_touch(&rows->oracle, row->table, row->id);
    }
}

void rows_judge(struct client_model *client, const struct row_check *check)
{
    struct oracle *oracle = &rows_of(client)->oracle;
    struct client *database = client->connection->client;
    if (check->checkpoint.is_unplaced) return;
    bring_oracle_to(client, check);
    catch_up_with_client(rows_of(client), database);

    bool is_partial = check->priority != INT_MAX;
    vector_each (each, &oracle->unjudged) {
        struct wanted_row *row = *each;
        const struct expected_version *duty = wanted_row_duty(row, check->priority);
        if (is_partial && !duty) continue;
        const struct client_row *held = client_find_row(database, row->table, row->id);
        if (held && held->has_collided) continue;
        struct text data = held ? held->data : (struct text){0};
        if (data.data ? wanted_row_allows(row, data) : !duty) {
            if (data.data && !is_partial && check->invariant == INVARIANT_STATE)
                announce_judge_row(client, row, held);
            continue;
        }
        /* Until the full completion, a client may go on showing an outdated version of a row that
         * it holds twice. The service has done its part if it has sent the right one. */
        struct text sent =
            is_partial && data.data ? client_newest_data(held, check->priority) : (struct text){0};
        if (sent.data && wanted_row_allows(row, sent)) continue;
        report(client, check, row, data);
        return;
    }
    if (is_partial) return;
    oracle_mark_judged(oracle);
    rows_of(client)->is_new = false;
}

bool rows_leave_open(struct client_model *client, struct text table, struct text id)
{
    const struct wanted_row *row = oracle_touch(&rows_of(client)->oracle, table, id);
    for (const struct expected_version *each = row->versions; each; each = each->next)
        if (each->answer == ANSWER_MAYBE) return true;
    return false;
}

static void judge_completion(struct client_model *client, int priority,
                             const struct line_outcome *outcome)
{
    if (outcome->is_held_back) return;
    struct oracle *oracle = &rows_of(client)->oracle;
    for (size_t i = 0; i < outcome->changed_count; i++)
        oracle_touch(oracle, outcome->changed[i]->table, outcome->changed[i]->id);
    rows_of(client)->changes_seen += outcome->changed_count;
    struct row_check check = {client->config, client->announced, priority, INVARIANT_STATE,
                              priority == INT_MAX ? "completed" : "partly completed"};
    rows_judge(client, &check);
}

static void judge_lsn(struct instance_model *model, const struct config_entry *published)
{
    if (model->actor->activity == ACTIVITY_HAND_MADE || published->config->stream->loaded) return;
    int64_t lsn = published->checkpoint.lsn;
    const struct source_db *source = model->source->source;
    const char *wrong = NULL;
    if (lsn > source_db_head(source)) {
        wrong = "which the source has not reached";
    } else if (lsn > 0) {
        struct source_entry entry = source_db_entry(source, lsn);
        if (!entry_is_marker(&entry) && !entry.ends_transaction) wrong = "inside a transaction";
    }
    if (wrong)
        violation_add(model->violations, INVARIANT_STATE,
                      "a checkpoint was published at position %" PRId64 ", %s", lsn, wrong);
}

/* A client with a new request gets a new oracle, so that memory does not grow with each change of
 * request. The rows that the client shows must then be judged again. */
static void start_over(struct client_model *client)
{
    struct client_rows *rows = rows_of(client);
    free_rows(rows);
    rows->oracle = (struct oracle){0};
    rows->aimed_at = NULL;
    rows->injected.size = 0;
    rows->injected_op = 0;
    rows->changes_seen = 0;
    rows->is_new = true;
}

static void see_client(struct instance_model *model, const struct run_event *event)
{
    start_over(model_client(model, event->connection));
}

static void see_commit(struct instance_model *model, const struct run_event *event)
{
    if (event->commit.lsn > event->commit.cursor)
        violation_add(model->violations, INVARIANT_STATE,
                      "a commit was made at position %" PRId64
                      ", but the log had been read only to position %" PRId64,
                      event->commit.lsn, event->commit.cursor);
}

const struct check state_check = {
    .name = "state",
    .promise = "A checkpoint gives each client exactly the rows that the source had for it at that "
               "position.",
    .needs = EVIDENCE_LINES,
    .on = {[EVENT_CLIENT] = see_client, [EVENT_COMMIT] = see_commit},
    .checkpoint_publishing = judge_lsn,
    .checkpoint_completed = judge_completion,
};
