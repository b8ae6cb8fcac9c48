/* The service asks storage once for each lookup of each querier of each subscription, with all of
 * that lookup's keys. Nothing is shared between these calls, and one that finds nothing does not
 * spare the others. So two streams with the same subquery pay for its results twice. */
#include "core/rules/lookup_count.h"

#include "core/base/number.h"
#include "core/rules/limits.h"
#include "core/rules/lookup_key.h"
#include "core/rules/sql_print.h"

struct counter {
    struct path_finder *finder;
    struct request_result *result;
    bool is_edition_3;
    size_t limit, keys;
    size_t first_usage; /* Where the stream's own entries begin in `result->lookups`. */
};

static bool must_stop(struct counter *counter)
{
    struct request_result *result = counter->result;
    size_t most = counter->limit + REQUEST_COUNTED_PAST_LIMIT;
    result->is_partial |=
        result->exceeded != LIMIT_NONE && (result->lookup_results > most || counter->keys > most);
    return result->is_partial || path_finder_has_failed(counter->finder);
}

static struct lookup_usage *usage_of(struct counter *counter, const struct definition *lookup)
{
    struct request_result *result = counter->result;
    size_t i = counter->first_usage;
    while (i < result->lookups.count && result->lookups.items[i].lookup != lookup) i++;
    if (i == result->lookups.count)
        vector_push(&result->lookups, (struct lookup_usage){.stream = counter->finder->stream->name,
                                                            .lookup = lookup});
    return &result->lookups.items[i];
}

static void exceed(struct counter *counter, enum request_limit limit)
{
    if (counter->result->exceeded == LIMIT_NONE) counter->result->exceeded = limit;
}

/* Edition 3 drops null keys and repeated ones. The older dialects send them all. */
static text_list keys_of_call(struct counter *counter, const struct querier *querier, size_t index)
{
    struct path_finder *finder = counter->finder;
    const expr_list *sources = &querier->steps.items[index].keys;
    bool sends_all = !counter->is_edition_3;
    path_list paths = paths_to_lookup(finder, querier, index, sends_all);
    text_list keys = {.arena = finder->arena};
    struct map seen = {.arena = finder->arena};
    vector_each (each, &paths) {
        const struct value *values = path_keys(finder, *each, sources, sends_all);
        if (!values) continue;
        struct text key = lookup_key(finder->arena, values, sources->count);
        if (sends_all || !map_add(&seen, key, NULL)->number++) vector_push(&keys, key);
    }
    return keys;
}

/* `spent` is how many results the service had counted when it made the call. */
static void count_call(struct counter *counter, const struct querier *querier, size_t index,
                       size_t spent)
{
    const struct definition *lookup = querier->steps.items[index].lookup;
    text_list keys = keys_of_call(counter, querier, index);
    if (keys.count == 0) return;
    struct lookup_usage *usage = usage_of(counter, lookup);
    usage->calls++;
    usage->most_keys = max_size(usage->most_keys, keys.count);
    if (keys.count > counter->limit) exceed(counter, LIMIT_LOOKUP_KEYS);

    for (size_t i = 0; i < keys.count && !must_stop(counter); i++) {
        size_t found = lookup_result_count(counter->finder, lookup, keys.items[i]);
        counter->keys++;
        counter->result->lookup_results += found;
        usage->results += found;
        spent += found;
        if (spent > counter->limit) exceed(counter, LIMIT_LOOKUP_RESULTS);
    }
}

/* The service makes no call for a querier that the request alone rules out. Before edition 3 it
 * does not look that far into the arrays of a subquery. */
static bool is_ruled_out(struct counter *counter, const struct querier *querier)
{
    if (!paths_may_start(counter->finder, querier)) return true;
    for (size_t i = 0; i < querier->steps.count; i++) {
        const struct step *step = &querier->steps.items[i];
        bool feeds_lookup =
            step->last_use < querier->steps.count && querier->steps.items[step->last_use].lookup;
        if (!step->lookup && (counter->is_edition_3 || !feeds_lookup) &&
            !paths_cross_array(counter->finder, querier, i))
            return true;
    }
    return false;
}

/* In edition 3 the calls of one stage are made at once, and each may use all that is left of the
 * limit. So together they may pass it, and only the next call fails. */
static void count_stage(struct counter *counter, const struct querier *querier, size_t stage)
{
    size_t spent = counter->result->lookup_results;
    for (size_t i = 0; i < querier->steps.count && !must_stop(counter); i++) {
        const struct step *step = &querier->steps.items[i];
        if (!counter->is_edition_3) spent = counter->result->lookup_results;
        if (step->lookup && !step->is_repeat && step->stage == stage)
            count_call(counter, querier, i, spent);
    }
}

static void count_querier(struct counter *counter, const struct querier *querier)
{
    size_t stages = 0;
    vector_each (step, &querier->steps)
        if (step->lookup) stages = max_size(stages, step->stage + 1);
    if (stages == 0 || must_stop(counter) || is_ruled_out(counter, querier)) return;
    while (stages > 0) count_stage(counter, querier, --stages);
}

static void count_subscription(struct counter *counter, struct text parameters)
{
    counter->finder->scope.parameters[PARAMETERS_SUBSCRIPTION] = parameters;
    vector_each (querier, &counter->finder->stream->queriers) count_querier(counter, *querier);
}

void count_lookups(struct path_finder *finder, const struct rules *rules,
                   struct request_result *result)
{
    const struct request *request = finder->request;
    struct counter counter = {.finder = finder,
                              .result = result,
                              .is_edition_3 = rules->config->edition == 3,
                              .limit = request->max_lookup_results};
    vector_each (each, &rules->streams) {
        const struct stream_definition *stream = finder->stream = *each;
        counter.first_usage = result->lookups.count;
        for (size_t i = 0; i < request->subscription_count && !stream->is_legacy; i++)
            if (text_equal(request->subscriptions[i].stream, stream->name))
                count_subscription(&counter, request->subscriptions[i].parameters);
        if (request_takes_default(request, stream)) count_subscription(&counter, (struct text){0});
    }
}
