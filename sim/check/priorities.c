#include "sim/check/priorities.h"

#include "sim/check/likeness.h"

/* Those of the default subscription and of the client's own. */
static unsigned subscribed_at(const struct config_stream *stream, const struct request *request)
{
    bool by_default = stream->auto_subscribe && !request->skips_defaults;
    unsigned priorities = by_default ? priority_bit(stream->priority) : 0;
    for (size_t i = 0; i < request->subscription_count; i++) {
        const struct request_subscription *asked = &request->subscriptions[i];
        if (text_equal(asked->stream, stream->name))
            priorities |= priority_bit(asked->priority < 0 ? stream->priority : asked->priority);
    }
    return priorities;
}

bool streams_may_share(const struct config_stream *a, const struct config_stream *b)
{
    vector_each (first, &a->queries) {
        vector_each (second, &b->queries) {
            const struct from *one = (*first)->output, *other = (*second)->output;
            struct text table = one->table.name;
            if (text_equal(table, other->table.name) &&
                text_equal(from_output_table(one, table), from_output_table(other, table)))
                return true;
        }
    }
    return false;
}

bool stream_is_same_for_all(const struct config_stream *stream)
{
    vector_each (query, &stream->queries)
        if ((*query)->where || (*query)->from_total > 1) return false;
    return true;
}

unsigned priorities_allowed(const struct config *config, const struct request *request,
                            struct text definition)
{
    unsigned allowed = 0;
    vector_each (bucket, &config->buckets) {
        if (!text_equal(bucket->name, definition)) continue;
        vector_each (query, &bucket->parameters) allowed |= priority_bit((*query)->priority);
        return allowed ? allowed : priority_bit(bucket->priority);
    }

    const struct config_stream *own = config_stream_of(config, definition);
    if (!own) return ~0U;
    vector_each (stream, &config->streams)
        if (streams_may_share(own, stream)) allowed |= subscribed_at(stream, request);
    /* A bucket that several subscriptions reach takes the highest of their priorities. */
    unsigned certain = stream_is_same_for_all(own) ? subscribed_at(own, request) : 0;
    return allowed & (certain ^ (certain - 1));
}
