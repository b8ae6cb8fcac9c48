/* `announce`, for the fields from which an SDK works out the status of each subscription: the
 * streams that a checkpoint lists, and the subscriptions that each bucket names. */
#include <limits.h>

#include "sim/check/check.h"
#include "sim/check/likeness.h"
#include "sim/check/priorities.h"

/* The streams of the connection's checkpoint line, to which its diffs refer as well. A legacy
 * definition is null. */
struct listed_streams {
    VECTOR(const struct config_stream *) streams;
};

static void free_listed(void *state) { vector_free(&((struct listed_streams *)state)->streams); }

static struct listed_streams *listed_to(struct client_model *client)
{
    static const struct state_type type = {sizeof(struct listed_streams), free_listed};
    return state_of(client->model, &client->states, &type);
}

static void broken(const struct client_model *client, const char *kind, struct text name,
                   const char *wrong)
{
    struct violations *violations = client->model->violations;
    violation_add(violations, INVARIANT_ANNOUNCE,
                  "client %s is sent a checkpoint in which %s %s %s", client_name(client), kind,
                  quoted_name(violations, name), wrong);
}

static const struct config_stream *stream_named(const struct config *config, struct text name)
{
    vector_each (stream, &config->streams)
        if (text_equal(stream->name, name)) return stream;
    return NULL;
}

static bool is_taken_by_default(const struct config_stream *stream, const struct request *request)
{
    return stream->auto_subscribe && !request->skips_defaults;
}

static bool is_subscribed(const struct config_stream *stream, const struct request *request)
{
    for (size_t i = 0; i < request->subscription_count; i++)
        if (text_equal(request->subscriptions[i].stream, stream->name)) return true;
    return is_taken_by_default(stream, request);
}

static void judge_streams(struct client_model *client, const struct sync_line *line)
{
    const struct config *config = client->config->parsed;
    struct listed_streams *listed = listed_to(client);
    listed->streams.count = 0;
    for (size_t i = 0; i < line->stream_count; i++) {
        const struct config_stream *stream = stream_named(config, line->streams[i].name);
        vector_push(&listed->streams, stream);
        if (stream && stream->auto_subscribe != line->streams[i].is_default)
            broken(client, "stream", stream->name, "has the wrong `is_default`");
    }
    vector_each (stream, &config->streams) {
        int times = 0, owed = is_subscribed(stream, &client->connection->request);
        vector_each (each, &listed->streams) times += *each == stream;
        if (times != owed)
            broken(client, "stream", stream->name,
                   times < owed ? "is missing" : "is listed without a subscription, or twice");
    }
}

/* The stream that the reason names, or null if the client has no such subscription. */
static const struct config_stream *stream_of_reason(struct client_model *client,
                                                    struct line_reason reason)
{
    const struct request *request = &client->connection->request;
    const struct listed_streams *listed = listed_to(client);
    size_t index = (size_t)reason.index;
    if (reason.is_default)
        return !request->skips_defaults && index < listed->streams.count
                   ? listed->streams.items[index]
                   : NULL;
    return index < request->subscription_count
               ? stream_named(client->config->parsed, request->subscriptions[index].stream)
               : NULL;
}

/* Where streams share a bucket, every default reason names the first of them. So only explicit
 * subscriptions tell the bucket's priority. */
static const char *fault_in_reasons(struct client_model *client, const struct line_bucket *bucket,
                                    const struct config_stream *own)
{
    const struct request *request = &client->connection->request;
    int highest = INT_MAX;
    bool has_default = false;
    size_t own_named = 0, own_asked = 0;
    for (size_t i = 0; i < bucket->reason_count; i++) {
        struct line_reason reason = bucket->reasons[i];
        const struct config_stream *stream = stream_of_reason(client, reason);
        if (!stream || !streams_may_share(own, stream))
            return "names a subscription that does not give it";
        has_default |= reason.is_default;
        if (reason.is_default) continue;
        int priority = request->subscriptions[reason.index].priority;
        if (priority < 0) priority = stream->priority;
        if (priority < highest) highest = priority;
        own_named += stream == own;
    }
    for (size_t i = 0; i < request->subscription_count; i++)
        own_asked += text_equal(request->subscriptions[i].stream, own->name);

    bool omits_one = own_named < own_asked || (is_taken_by_default(own, request) && !has_default);
    if (bucket->reason_count == 0 || (omits_one && stream_is_same_for_all(own)))
        return "leaves out a subscription that gives it";
    if (bucket->priority > highest || (bucket->priority < highest && !has_default))
        return "lacks the highest priority of its subscriptions";
    return NULL;
}

static void judge_announcement(struct client_model *client, const struct sync_line *line)
{
    const struct config *config = client->config->parsed;
    if (!config) return;
    if (line->kind == LINE_CHECKPOINT) judge_streams(client, line);
    for (size_t i = 0; i < line->bucket_count; i++) {
        const struct line_bucket *bucket = &line->buckets[i];
        const struct named_id *definition = config_definition_of(client->config, bucket->name);
        const struct config_stream *own =
            definition ? config_stream_of(config, definition->name) : NULL;
        const char *wrong = own ? fault_in_reasons(client, bucket, own) : NULL;
        if (wrong) broken(client, "bucket", bucket->name, wrong);
    }
}

const struct check announce_streams_check = {
    .name = "announce of streams",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS,
    .checkpoint_announced = judge_announcement,
};
