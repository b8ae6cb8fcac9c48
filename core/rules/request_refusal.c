/* Says which limit a client is past, and what brought it there. */
#include "core/base/number.h"
#include "core/rules/compiled.h"
#include "core/rules/request.h"

/* With names cut to this length, the shares fit in an error's message. */
enum { MOST_SHARES = 8, MOST_NAME_BYTES = 48 };

struct share {
    struct text label;
    size_t count, place;
};

typedef VECTOR(struct share) share_list;

static struct text shortened(struct arena *arena, struct text name)
{
    if (name.size <= MOST_NAME_BYTES) return name;
    size_t size = MOST_NAME_BYTES - strlen("...");
    while ((name.data[size] & 0xc0) == 0x80) size--;
    return text_format(arena, "%.*s...", (int)size, name.data);
}

static share_list bucket_shares(struct arena *arena, const struct request_result *result)
{
    struct map streams = {.arena = arena};
    share_list shares = {.arena = arena};
    vector_each (bucket, &result->buckets)
        if (!bucket->is_repeat) map_add(&streams, bucket->stream, NULL)->number++;
    map_each (stream, &streams) {
        struct share share = {shortened(arena, stream->key), (size_t)stream->number, shares.count};
        vector_push(&shares, share);
    }
    return shares;
}

static share_list lookup_shares(struct arena *arena, const struct request_result *result)
{
    share_list shares = {.arena = arena};
    bool of_keys = result->exceeded == LIMIT_LOOKUP_KEYS;
    vector_each (usage, &result->lookups) {
        struct text table = usage->lookup->evaluators.items[0]->from->table.name;
        struct buffer label = {.arena = arena};
        buffer_format(&label, "%s (%s on %s", shortened(arena, usage->stream).data,
                      shortened(arena, usage->lookup->name).data, shortened(arena, table).data);
        if (usage->calls > 1 && !of_keys) buffer_format(&label, ", read %zu times", usage->calls);
        buffer_byte(&label, ')');
        struct share share = {buffer_text(&label), of_keys ? usage->most_keys : usage->results,
                              shares.count};
        if (share.count) vector_push(&shares, share);
    }
    return shares;
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct share *left = a, *right = b;
    int order = compare_i64((int64_t)right->count, (int64_t)left->count);
    return order ? order : compare_i64((int64_t)left->place, (int64_t)right->place);
}

static void write_shares(struct buffer *out, const share_list *shares, size_t room)
{
    size_t shown = 0, rest = 0;
    for (; shown < min_size(shares->count, MOST_SHARES); shown++) {
        const struct share *share = &shares->items[shown];
        if (out->size + share->label.size > room) break;
        buffer_format(out, "%s%zu from %s", shown ? ", " : ": ", share->count, share->label.data);
    }
    for (size_t i = shown; i < shares->count; i++) rest += shares->items[i].count;
    if (rest) buffer_format(out, ", and %zu from %zu more", rest, shares->count - shown);
}

static enum status refuse_failure(struct arena *arena, const struct request_result *result,
                                  struct error *error)
{
    if (result->unsupported) return error_refuse(error, "unsupported", "%s", result->unsupported);
    if (!result->failure) return STATUS_OK;
    return error_refuse(error, "request-failed",
                        "a query of %s fails on the client's token or parameters: %s",
                        shortened(arena, result->failed_stream).data, result->failure);
}

enum status request_refusal(struct arena *arena, const struct request *request,
                            const struct request_result *result, struct error *error)
{
    enum { SPARE_BYTES = 100 };
    if (result->exceeded == LIMIT_NONE) return refuse_failure(arena, result, error);
    bool of_buckets = result->exceeded == LIMIT_BUCKETS;
    share_list shares = (of_buckets ? bucket_shares : lookup_shares)(arena, result);
    REQUIRE(shares.count > 0 && shares.items);
    vector_sort(&shares, compare_largest_first);

    struct buffer out = {.arena = arena};
    const char *at_least = result->is_partial ? "at least " : "";
    if (of_buckets)
        buffer_format(&out, "the client would have %s%zu buckets, and max_buckets is %zu", at_least,
                      result->distinct_buckets, request->max_buckets);
    else if (result->exceeded == LIMIT_LOOKUP_RESULTS)
        buffer_format(&out,
                      "the client's lookups give %s%zu results, and max_lookup_results is %zu",
                      at_least, result->lookup_results, request->max_lookup_results);
    else
        buffer_format(&out,
                      "a lookup is asked for %zu keys at once, and max_lookup_results, which "
                      "limits those too, is %zu",
                      shares.items[0].count, request->max_lookup_results);
    write_shares(&out, &shares, sizeof error->message - SPARE_BYTES);
    return error_refuse(error, of_buckets ? "too-many-buckets" : "too-many-lookup-results", "%s",
                        buffer_text(&out).data);
}
