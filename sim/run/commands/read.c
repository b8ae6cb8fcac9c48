/* `read`, `read-call` and `checksum`: storage's answers, without a sync connection's checks. */
#include "core/base/number.h"
#include "core/catalog/stream.h"
#include "sim/run/commands/commands.h"

struct cursor {
    struct bucket_id bucket;
    int64_t after;
};

typedef VECTOR(struct cursor) cursors;

static enum status find_until(struct call *call, int64_t stream_id, int64_t *until)
{
    *until = call_integer(call, "until", NO_OP);
    if (*until != NO_OP) return STATUS_OK;
    struct replication_stream stream;
    enum status status =
        stream_load(&call->world->in_use->context, stream_id, call->arena, &stream);
    if (status == STATUS_OK) *until = max_i64(stream_published_op(&stream), 0);
    return status;
}

static enum status add_cursor(struct call *call, const struct argument *name, int64_t after,
                              cursors *buckets, struct map *names)
{
    struct cursor cursor = {.after = after};
    enum status status = call_find_bucket(call, name, &cursor.bucket);
    if (status != STATUS_OK) return status;
    if (map_add(names, cursor.bucket.name, NULL)->number++)
        return call_reject(call, name, "this bucket is named twice");
    if (buckets->count && cursor.bucket.stream != buckets->items[0].bucket.stream)
        return call_reject(call, name, "one read takes buckets of one replication stream only");
    vector_push(buckets, cursor);
    return STATUS_OK;
}

/* An after= applies to the bucket before it. One that precedes all buckets is their default. */
static enum status parse_cursors(struct call *call, cursors *buckets)
{
    struct map names = {.arena = call->arena};
    int64_t usual_after = 0;
    bool has_after = false;
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (strcmp(argument->parameter->name, "BUCKET") == 0) {
            enum status status = add_cursor(call, argument, usual_after, buckets, &names);
            if (status != STATUS_OK) return status;
            has_after = false;
        } else if (strcmp(argument->parameter->name, "after") == 0) {
            if (has_after) return call_reject(call, argument, "a bucket takes one after=");
            *(buckets->count ? &vector_last(buckets)->after : &usual_after) =
                argument->value.integer;
            has_after = true;
        }
    }
    return buckets->count ? STATUS_OK : add_cursor(call, NULL, usual_after, buckets, &names);
}

static enum status run_read(struct call *call)
{
    cursors buckets = {.arena = call->arena};
    int64_t until = 0;
    enum status status = parse_cursors(call, &buckets);
    if (status != STATUS_OK) return status;
    REQUIRE(buckets.count > 0);
    status = find_until(call, buckets.items[0].bucket.stream, &until);
    if (status != STATUS_OK) return status;

    struct buffer list = {.arena = call->arena};
    size_t start = doc_begin(&list);
    for (size_t i = 0; i < buckets.count; i++)
        doc_put_element(
            &list, i,
            bucket_item(call, &buckets.items[i].bucket, item_i64(buckets.items[i].after)));
    return call_service(call, call->world->in_use,
                        DOCUMENT(call->arena, {"buckets", item_array(doc_end(&list, start))},
                                 {"until", item_i64(until)}));
}

static enum status check_checksum(struct call *call)
{
    const struct argument *after = call_argument(call, "after");
    if (!after || !call_integer(call, "cached", false)) return STATUS_OK;
    return call_reject(call, after, "a cached checksum chooses its own start: leave out after=");
}

static enum status run_checksum(struct call *call)
{
    struct bucket_id bucket;
    int64_t until = 0;
    enum status status = call_find_bucket(call, call_argument(call, "BUCKET"), &bucket);
    if (status == STATUS_OK) status = find_until(call, bucket.stream, &until);
    if (status != STATUS_OK) return status;
    return call_service(call, call->world->in_use,
                        DOCUMENT(call->arena,
                                 {"bucket", bucket_item(call, &bucket, (struct bson_item){0})},
                                 {"after", call_item(call, "after")}, {"until", item_i64(until)},
                                 {"cached", call_item(call, "cached")}));
}

static const struct parameter read_parameters[] = {
    {"BUCKET", TYPE_BUCKET, REPEATED},
    {"after", TYPE_COUNT, REPEATED},
    {"until", TYPE_COUNT, OPTIONAL},
    {0},
};

const struct command read_commands[] = {
    {.name = "read",
     .usage = "read [BUCKET [after=0]]... [until=CHECKPOINT]",
     .summary = "The ops that the read path gives, following its continuations",
     .parameters = read_parameters,
     .fields = FIELDS("bucket", "op", "kind", "table", "id", "subkey", "checksum", "data"),
     .needs_storage = true,
     .run = run_read},
    {.name = "read-call",
     .usage = "read-call [BUCKET [after=0]]... [until=CHECKPOINT]",
     .summary = "One call of the read path, with a row for each chunk of its answer",
     .parameters = read_parameters,
     .fields = FIELDS("bucket", "after", "ops", "next_after", "has_more", "target"),
     .needs_storage = true,
     .run = run_read},
    {.name = "checksum",
     .usage = "checksum [BUCKET] [after=N] [until=CHECKPOINT] [cached=true]",
     .summary = "Storage's own checksum query, or the answer of the checksum cache",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL}, {"after", TYPE_COUNT, OPTIONAL},
                              {"until", TYPE_COUNT, OPTIONAL}, {"cached", TYPE_BOOL, OPTIONAL}),
     .fields = FIELDS("checksum", "count", "full"),
     .needs_storage = true,
     .check = check_checksum,
     .run = run_checksum},
    {0},
};
