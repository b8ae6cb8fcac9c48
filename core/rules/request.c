#include "core/rules/request.h"

#include "core/rules/limits.h"
#include "core/rules/lookup_count.h"
#include "core/rules/lookup_key.h"

struct search {
    struct path_finder finder;
    struct request_result *result;
    struct map buckets, listed;
    struct buffer key;
};

static bool must_stop(struct search *search)
{
    struct request_result *result = search->result;
    result->is_partial |=
        result->distinct_buckets > search->finder.request->max_buckets + REQUEST_COUNTED_PAST_LIMIT;
    return result->is_partial || path_finder_has_failed(&search->finder);
}

/* Adds some numbers and a bucket's key to a set. False if they were in it. */
static bool is_new(struct search *search, struct map *set, const int64_t *numbers, size_t count,
                   struct text key)
{
    search->key.size = 0;
    buffer_append(&search->key, (struct text){(const char *)numbers, count * sizeof *numbers});
    buffer_append(&search->key, key);
    return map_add(set, buffer_text(&search->key), search->finder.arena)->number++ == 0;
}

static void add_bucket(struct search *search, path found, struct request_bucket bucket,
                       size_t stream_index)
{
    const struct querier *querier = search->finder.querier;
    struct value *values = path_keys(&search->finder, found, &querier->keys, querier->null_is_key);
    if (!values) return;
    /* Edition 2 leaves a real as it is if it comes from a lookup or an array. */
    bool is_edition_2 = querier->null_is_key && !search->finder.stream->is_legacy;
    for (size_t i = 0; is_edition_2 && i < querier->keys.count; i++)
        if (!expr_uses(querier->keys.items[i]).column)
            values[i] = integer_if_whole(search->finder.arena, values[i]);
    struct buffer key = {.arena = search->finder.arena};
    value_write_key(&key, values, querier->keys.count);
    bucket.key = buffer_text(&key);

    int64_t way[] = {(int64_t)bucket.definition->index, (int64_t)stream_index, bucket.subscription,
                     bucket.priority};
    if (!is_new(search, &search->listed, way, COUNT_OF(way), bucket.key)) return;
    bucket.is_repeat = !is_new(search, &search->buckets, way, 1, bucket.key);
    search->result->distinct_buckets += !bucket.is_repeat;
    vector_push(&search->result->buckets, bucket);
}

static void run_stream(struct search *search, const struct rules *rules, size_t stream_index,
                       int subscription)
{
    struct path_finder *finder = &search->finder;
    const struct stream_definition *stream = finder->stream = rules->streams.items[stream_index];
    struct request_subscription asked = {.priority = PRIORITY_OF_STREAM};
    if (subscription != NO_SUBSCRIPTION) asked = finder->request->subscriptions[subscription];
    finder->scope.parameters[PARAMETERS_SUBSCRIPTION] = asked.parameters;
    vector_each (querier, &stream->queriers) {
        if (must_stop(search)) return;
        int priority = asked.priority == PRIORITY_OF_STREAM ? (*querier)->priority : asked.priority;
        struct request_bucket bucket = {.definition = (*querier)->bucket,
                                        .stream = stream->name,
                                        .subscription = subscription,
                                        .priority = priority,
                                        .is_dynamic = querier_makes_lookups(*querier),
                                        .stream_index = search->result->streams.count - 1};
        path_list paths = paths_to_buckets(finder, *querier);
        for (size_t i = 0; i < paths.count && !must_stop(search); i++)
            add_bucket(search, paths.items[i], bucket, stream_index);
    }
}

static bool names_stream(const struct request *request, struct text name)
{
    for (size_t i = 0; i < request->subscription_count; i++)
        if (text_equal(request->subscriptions[i].stream, name)) return true;
    return false;
}

/* A legacy definition takes no parameters, so naming it only stands in for the default. */
bool request_takes_default(const struct request *request, const struct stream_definition *stream)
{
    if (!request->skips_defaults) return stream->auto_subscribe;
    return stream->is_legacy && names_stream(request, stream->name);
}

enum status request_buckets(struct arena *arena, const struct rules *rules,
                            const struct request *request, struct request_result *result)
{
    *result = (struct request_result){
        .buckets.arena = arena, .streams.arena = arena, .lookups.arena = arena};
    struct search search = {.finder = path_finder_new(arena, request),
                            .result = result,
                            .buckets.arena = arena,
                            .listed.arena = arena,
                            .key.arena = arena};
    count_lookups(&search.finder, rules, result);
    for (size_t i = 0; i < rules->streams.count; i++) {
        const struct stream_definition *stream = rules->streams.items[i];
        bool by_default = request_takes_default(request, stream);
        if (!by_default && !names_stream(request, stream->name)) continue;
        vector_push(&result->streams,
                    (struct request_stream){stream->name, stream->auto_subscribe});
        for (size_t j = 0; j < request->subscription_count && !stream->is_legacy; j++)
            if (text_equal(request->subscriptions[j].stream, stream->name))
                run_stream(&search, rules, i, (int)j);
        if (by_default) run_stream(&search, rules, i, NO_SUBSCRIPTION);
    }
    if (result->exceeded == LIMIT_NONE && result->distinct_buckets > request->max_buckets)
        result->exceeded = LIMIT_BUCKETS;
    result->unsupported = search.finder.scope.unsupported;
    result->failure = search.finder.failure;
    result->failed_stream = search.finder.failed_stream;
    result->is_partial |= result->unsupported || result->failure;
    return search.finder.status;
}
