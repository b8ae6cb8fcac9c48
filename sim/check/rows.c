/* Holds a client's visible rows against the oracle's. */
#include <inttypes.h>
#include <limits.h>

#include "sim/check/clients.h"

/* Lists of these are compared as bytes, so it has no padding. */
struct foreign_bucket {
    const struct history *history;
    int64_t documents, priority;
};

static void aim(struct shadow_client *client, const struct shadow_config *config)
{
    const struct request *request = &client->connection->request;
    struct oracle_subscription *subscriptions =
        arena_array(client->shadow->arena, struct oracle_subscription, request->subscription_count);
    for (size_t i = 0; i < request->subscription_count; i++) {
        const struct request_subscription *asked = &request->subscriptions[i];
        subscriptions[i] =
            (struct oracle_subscription){asked->stream, asked->parameters, asked->priority};
    }
    oracle_aim(&client->oracle,
               &(struct audience){.config = config->parsed,
                                  .token = request->token,
                                  .connection = request->connection,
                                  .subscriptions = subscriptions,
                                  .subscription_count = request->subscription_count,
                                  .joins_unknown = config->stream->loaded});
    client->aimed_at = config;
}

/* A hand-made or loaded op has the last word on its row, until the writer stores another. */
static void claim_foreign_ops(struct oracle *oracle, const struct foreign_bucket *bucket,
                              int64_t after, int64_t until)
{
    const struct history *history = bucket->history;
    size_t end = history_after(history, until);
    for (size_t i = history_after(history, after); i < end; i++) {
        const struct past_op *op = &history->ops.items[i];
        if (!op->row) continue;
        struct claim *claim =
            oracle_claim_foreign(oracle, op->row, op->row->table, op->row->row_id);
        if (!op->foreign) continue;
        claim->excuses = op->row->was_replicated;
        claim->answer = op->written == 'P' ? ANSWER_YES : ANSWER_NO;
        claim->data_hash = op->data_hash;
        claim->priority = (int)bucket->priority;
    }
}

static void follow_foreign_buckets(struct shadow_client *client, const struct standard *standard)
{
    const struct shadow_stream *stream = standard->config->stream;
    if (!stream->has_foreign_ops && client->foreign.size == 0) return;
    VECTOR(struct foreign_bucket) buckets = {.arena = client->shadow->scratch};
    map_each (entry, &client->connection->client->buckets) {
        const struct client_bucket *bucket = entry->value;
        const struct history *history =
            bucket->held ? map_get(&stream->buckets, bucket->name) : NULL;
        if (history && history->foreign_documents)
            vector_push(&buckets, (struct foreign_bucket){history, history->foreign_documents,
                                                          bucket->announced.priority});
    }

    struct text listing = {(const char *)buckets.items, buckets.count * sizeof *buckets.items};
    int64_t checkpoint = standard->checkpoint.op;
    if (!text_equal(listing, buffer_text(&client->foreign)) || checkpoint < client->foreign_op) {
        oracle_drop_foreign(&client->oracle);
        client->foreign_op = 0;
        client->foreign.arena = client->shadow->arena;
        client->foreign.size = 0;
        buffer_append(&client->foreign, listing);
    }
    vector_each (bucket, &buckets)
        claim_foreign_ops(&client->oracle, bucket, client->foreign_op, checkpoint);
    client->foreign_op = checkpoint;
}

static void bring_oracle_to(struct shadow_client *client, const struct standard *standard)
{
    const struct shadow *shadow = client->shadow;
    struct oracle *oracle = &client->oracle;
    int64_t head = source_db_head(shadow->source->source), position = standard->checkpoint.position;
    if (position > head) position = head;
    if (client->aimed_at != standard->config || position < oracle->position)
        aim(client, standard->config);
    oracle_advance(oracle, position, shadow->row_limit);
    follow_foreign_buckets(client, standard);
}

/* The newest op that names the row, and its bucket, are where to start looking. */
static void show_bucket(const struct shadow_client *client, const struct standard *standard,
                        const struct wanted_row *row)
{
    struct history *best = NULL;
    int64_t best_op = 0;
    bool best_is_held = false;
    map_each (entry, &standard->config->stream->buckets) {
        struct history *history = entry->value;
        const struct client_bucket *bucket =
            map_get(&client->connection->client->buckets, history->name);
        bool is_held = bucket && bucket->held;
        vector_each (op, &history->ops) {
            if (!op->row || op->id > standard->checkpoint.op) continue;
            if (!text_equal(op->row->row_id, row->id) || !text_equal(op->row->table, row->table))
                continue;
            if (is_held == best_is_held ? op->id < best_op : best_is_held) continue;
            best = history, best_op = op->id, best_is_held = is_held;
        }
    }
    struct verdict *verdict = client->shadow->verdict;
    if (!best) {
        verdict_show(verdict, "bucket", "none had an op for this row by then");
        return;
    }
    verdict_show(verdict, "bucket", "%s, where op %" PRId64 " was the row's last%s",
                 verdict_name(verdict, best->name), best_op,
                 best_is_held ? "" : "; the client does not have this bucket");
    history_show(best, verdict, "stored", best_op);
}

static void report(struct shadow_client *client, const struct standard *standard,
                   const struct wanted_row *row, struct text actual)
{
    struct verdict *verdict = client->shadow->verdict;
    const struct claim *claim = wanted_row_duty(row, standard->priority);
    for (const struct claim *each = row->claims; each && !claim; each = each->next)
        if (each->answer != ANSWER_NO) claim = each;

    verdict_break(verdict, standard->invariant,
                  "client %s %s checkpoint %" PRId64 ", but row %s of %s is %s",
                  client_name(client), standard->when, standard->checkpoint.op,
                  verdict_name(verdict, row->id), verdict_name(verdict, row->table),
                  !actual.data ? "missing"
                  : claim      ? "stale"
                               : "extra");
    if (!claim)
        verdict_show(verdict, "expected", "no such row");
    else if (claim->foreign)
        verdict_show(verdict, "expected", "the row as its hand-made or loaded PUT has it");
    else
        verdict_show(verdict, "expected", "%s",
                     verdict_data(verdict, oracle_claim_data(&client->oracle, claim)));
    verdict_show(verdict, "actual", "%s",
                 actual.data ? verdict_data(verdict, actual) : "no such row");
    show_bucket(client, standard, row);
    if (standard->invariant == INVARIANT_STATE && client->shadow->processing)
        verdict_repeat(verdict, INVARIANT_DEPLOY);
}

void rows_judge(struct shadow_client *client, const struct standard *standard, bool all)
{
    struct oracle *oracle = &client->oracle;
    struct client *database = client->connection->client;
    if (standard->checkpoint.is_unplaced) return;
    bring_oracle_to(client, standard);
    if (all) {
        map_each (entry, &database->rows) {
            const struct client_row *row = entry->value;
            if (row->data.data) oracle_touch(oracle, row->table, row->id);
        }
        map_each (entry, &oracle->rows) {
            const struct wanted_row *row = entry->value;
            if (!row->unjudged) oracle_touch(oracle, row->table, row->id);
        }
    }

    bool is_partial = standard->priority != INT_MAX;
    vector_each (each, &oracle->unjudged) {
        struct wanted_row *row = *each;
        const struct claim *duty = wanted_row_duty(row, standard->priority);
        if (is_partial && !duty) continue;
        const struct client_row *held = client_find_row(database, row->table, row->id);
        struct text data = held ? held->data : (struct text){0};
        if (data.data ? wanted_row_allows(row, data) : !duty) continue;
        report(client, standard, row, data);
        return;
    }
    if (!is_partial) oracle_mark_judged(oracle);
}
