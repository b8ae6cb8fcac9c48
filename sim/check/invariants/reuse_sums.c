/* `reuse`, for checksums: a sync stream sums only the ops after the last sum that it has, be that
 * in the checksum cache or saved by compaction. And `limit`: the cache drops sums. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/invariants/limit.h"
#include "sim/check/model/totals.h"

struct cached_sum {
    int64_t checkpoint, stored_ms, crashes;
};

/* A query may fail, so its sum is known to be cached only once a client has been told of it. */
struct bucket_sums {
    struct cached_sum queried, announced;
    int64_t queried_in_step, queried_ms;
};

/* The cache has lost nothing while it has had room for every sum, and none has expired. */
struct cache_model {
    int64_t queries, least_entries, least_lifetime_ms;
    int64_t most_entries, step, uses; /* How many cached sums that step has built on. */
};

static struct bucket_sums *sums_of(struct instance_model *model, struct history *history)
{
    static const struct state_type type = {.size = sizeof(struct bucket_sums)};
    return state_of(model, &history->states, &type);
}

static struct cache_model *cache_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct cache_model)};
    struct cache_model *cache = state_of(model, &model->states, &type);
    const struct knobs *knobs = model_knobs(model);
    if (!cache->least_entries) cache->least_entries = cache->least_lifetime_ms = INT64_MAX;
    cache->least_entries = min_i64(cache->least_entries, knobs->cache_entries);
    cache->most_entries = max_i64(cache->most_entries, knobs->cache_entries);
    cache->least_lifetime_ms = min_i64(cache->least_lifetime_ms, knobs->cache_lifetime);
    return cache;
}

static bool is_still_cached(struct instance_model *model, const struct cached_sum *sum)
{
    const struct cache_model *cache = cache_of(model);
    return sum->stored_ms && sum->crashes == model->instance->crashes &&
           cache->queries <= cache->least_entries &&
           model_now(model) - sum->stored_ms <= cache->least_lifetime_ms;
}

static void count_use(struct instance_model *model)
{
    struct cache_model *cache = cache_of(model);
    cache->uses = cache->step == model->steps ? cache->uses + 1 : 1;
    cache->step = model->steps;
    limit_holds(model, "the cached sums that one checkpoint builds on number", cache->uses,
                "cache_entries", cache->most_entries);
}

/* `after` is negative for a sum from the bucket's start. */
static void judge_query(struct instance_model *model, struct history *history, int64_t after,
                        int64_t checkpoint)
{
    const struct bucket_sums *sums = sums_of(model, history);
    int64_t saved = history->state.saved_op, cached = sums->announced.checkpoint;
    if (after > 0 && after != saved) count_use(model);
    if (is_still_cached(model, &sums->announced) && cached <= checkpoint &&
        (after < cached || cached == checkpoint))
        bucket_violation(model, INVARIANT_REUSE, history, cached,
                         "is summed again, although its sum up to op %" PRId64 " is cached",
                         cached);
    else if (after < 0 && saved > 0 && saved <= checkpoint)
        bucket_violation(
            model, INVARIANT_REUSE, history, saved,
            "is summed from its start, although compaction saved its sum up to op %" PRId64, saved);
    else if (after > 0 && after != saved && sums->queried_ms &&
             model_now(model) - sums->queried_ms > model_knobs(model)->cache_lifetime)
        bucket_violation(model, INVARIANT_LIMIT, history, after,
                         "is summed on from op %" PRId64 ", whose sum is older than cache_lifetime",
                         after);
}

/* A connection keeps the figures of a bucket that nobody has written to, unless compaction may have
 * made it drop a checkpoint. */
static void judge_need(struct instance_model *model, struct history *history)
{
    const struct connection *connection = connection_named(model->instance, model->actor->name);
    const struct client_model *client = connection ? model_client(model, connection) : NULL;
    if (client && client->config && history->stream->rewritten_at_op <= client->announced.op &&
        history->state.last_op <= client->announced.op && !history->stream->has_injected_ops &&
        client_held_bucket(connection->client, history->name))
        bucket_violation(model, INVARIANT_REUSE, history, 0,
                         "is summed again for client %s, although it has no new op",
                         client_name(client));
}

/* A second query in one step starts over, because a document spans the start of the first. */
static void see_query(struct instance_model *model, const struct scan *scan)
{
    for (size_t i = 0; i < scan->range_count; i++) {
        const struct key *low = &scan->ranges[i].low;
        if (!model_knows_bucket(model, scan->collection.stream, low->parts[0].bytes)) {
            cache_of(model)->queries++;
            continue;
        }
        struct history *history = model_bucket(model, scan->collection.stream, low->parts[0].bytes);
        struct bucket_sums *sums = sums_of(model, history);
        if (sums->queried_in_step == model->steps) continue;
        if (model->actor->activity == ACTIVITY_SYNC && !history->injected_documents &&
            !history->stream->was_cleared) {
            judge_query(model, history, item_integer(low->parts[1]), scan->max_min_op);
            judge_need(model, history);
        }
        cache_of(model)->queries++;
        sums->queried_in_step = model->steps;
        sums->queried_ms = model_now(model);
        if (model->actor->activity == ACTIVITY_SYNC)
            sums->queried =
                (struct cached_sum){scan->max_min_op, model_now(model), model->instance->crashes};
    }
}

static void see_sum_query(struct instance_model *model, const struct run_event *event)
{
    /* Only a checksum is bounded by a checkpoint. Compaction sums for other reasons. */
    if (event->scan->bounds_min_op) see_query(model, event->scan);
}

static void see_announcement(struct client_model *client, const struct sync_line *line)
{
    for (size_t i = 0; i < line->bucket_count; i++) {
        struct history *history = map_get(&client->config->stream->buckets, line->buckets[i].name);
        if (!history) continue;
        struct bucket_sums *sums = sums_of(client->model, history);
        if (sums->queried.checkpoint == line->last_op_id && history->clear <= line->last_op_id)
            sums->announced = sums->queried;
    }
}

const struct check reuse_sums_check = {
    .name = "reuse of sums",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_SUM_QUERY] = see_sum_query},
    .checkpoint_announced = see_announcement,
};
