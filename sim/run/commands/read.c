/* `read`, `read-call` and `checksum`: storage's raw answers, without the sync stream's care. */
#include "core/base/map.h"
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/bucket/cache.h"
#include "core/bucket/reader.h"
#include "sim/run/commands/storage.h"

typedef VECTOR(struct bucket_cursor) positions;

static enum status find_until(struct call *call, int64_t stream_id, int64_t *until)
{
    *until = call_integer(call, "until", NO_OP);
    if (*until != NO_OP) return STATUS_OK;
    struct replication_stream stream;
    enum status status =
        stream_load(&call->world->in_use->context, stream_id, call->arena, &stream);
    if (status == STATUS_OK) *until = max_i64(published_checkpoint(&stream), 0);
    return status;
}

static enum status add_position(struct call *call, const struct argument *name, int64_t after,
                                positions *buckets, struct map *names)
{
    struct bucket_cursor position = {.after = after};
    enum status status = bucket_named(call, name, &position.bucket);
    if (status != STATUS_OK) return status;
    if (map_add(names, position.bucket.name, NULL)->number++)
        return call_reject(call, name, "this bucket is named twice");
    if (buckets->count && position.bucket.stream != buckets->items[0].bucket.stream)
        return call_reject(call, name, "one read takes buckets of one replication stream only");
    vector_push(buckets, position);
    return STATUS_OK;
}

/* An `after` belongs to the bucket before it. One ahead of all buckets is for those without. */
static enum status parse_positions(struct call *call, positions *buckets)
{
    struct map names = {.arena = call->arena};
    int64_t usual_after = 0;
    bool has_after = false;
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (strcmp(argument->parameter->name, "BUCKET") == 0) {
            enum status status = add_position(call, argument, usual_after, buckets, &names);
            if (status != STATUS_OK) return status;
            has_after = false;
        } else if (strcmp(argument->parameter->name, "after") == 0) {
            if (has_after) return call_reject(call, argument, "a bucket takes one after=");
            *(buckets->count ? &vector_last(buckets)->after : &usual_after) =
                argument->value.integer;
            has_after = true;
        }
    }
    return buckets->count ? STATUS_OK : add_position(call, NULL, usual_after, buckets, &names);
}

static enum status parse_read(struct call *call, positions *buckets, int64_t *until)
{
    *buckets = (positions){.arena = call->arena};
    enum status status = parse_positions(call, buckets);
    if (status != STATUS_OK) return status;
    REQUIRE(buckets->count > 0);
    return find_until(call, buckets->items[0].bucket.stream, until);
}

static void yield_ops(struct call *call, struct text bucket, const struct read_page *chunk)
{
    for (size_t i = 0; i < chunk->op_count; i++) {
        const struct op *op = &chunk->ops[i];
        call_yield(call, item_string(bucket), item_i64(op->id),
                   item_string(text_of(op_kind_name(op->kind))), item_string(op->table),
                   item_string(op->row_id), item_string(op->subkey), item_i64(op->checksum),
                   item_string(op->data));
    }
}

static void drop_finished(positions *buckets, int64_t until)
{
    size_t kept = 0;
    vector_each (position, buckets) {
        if (position->after < until) buckets->items[kept++] = *position;
    }
    buckets->count = kept;
}

enum status query_read(struct call *call)
{
    positions buckets;
    struct read_request request = {0};
    enum status status = parse_read(call, &buckets, &request.checkpoint);
    struct arena arena = {0};
    for (bool more = true; more && status == STATUS_OK; arena_reset(&arena)) {
        request.buckets = buckets.items;
        request.bucket_count = buckets.count;
        struct read_result result;
        status = bucket_read(&call->world->in_use->context, &request, &arena, &result);
        if (status != STATUS_OK) break;
        vector_each (chunk, &result.chunks) {
            yield_ops(call, buckets.items[chunk->bucket].bucket.name, chunk);
            buckets.items[chunk->bucket].after = chunk->next_after;
        }
        drop_finished(&buckets, request.checkpoint);
        more = result.more;
    }
    arena_free(&arena);
    return status;
}

enum status query_read_call(struct call *call)
{
    positions buckets;
    struct read_request request = {0};
    struct read_result result;
    enum status status = parse_read(call, &buckets, &request.checkpoint);
    request.buckets = buckets.items;
    request.bucket_count = buckets.count;
    if (status == STATUS_OK)
        status = bucket_read(&call->world->in_use->context, &request, call->arena, &result);
    if (status != STATUS_OK) return status;

    vector_each (chunk, &result.chunks) {
        struct buffer ids = {.arena = call->arena};
        size_t start = doc_begin(&ids);
        for (size_t i = 0; i < chunk->op_count; i++)
            doc_put_element(&ids, i, item_i64(chunk->ops[i].id));
        call_yield(call, item_string(buckets.items[chunk->bucket].bucket.name),
                   item_i64(chunk->after), item_array(doc_end(&ids, start)),
                   item_i64(chunk->next_after), item_bool(chunk->has_more),
                   chunk->target == NO_TARGET ? item_null() : item_i64(chunk->target));
    }
    return STATUS_OK;
}

static enum status sum_through_cache(struct call *call, int64_t until, struct sum_query *query)
{
    struct instance *instance = call->world->in_use;
    int64_t last_id;
    enum status status = op_counter_read(&instance->context, call->arena, &last_id);
    if (status != STATUS_OK) return status;
    struct checksum_request request = {.buckets = &query->bucket,
                                       .bucket_count = 1,
                                       .checkpoint = until,
                                       .now_ms = call->world->now_ms,
                                       .policy = CLEAR_IGNORED,
                                       .provisional = until > last_id};
    return checksum_cache_get(instance->cache, &instance->context, &request, call->arena,
                              &query->sum);
}

enum status query_checksum(struct call *call)
{
    struct instance *instance = call->world->in_use;
    int64_t after = call_integer(call, "after", NO_START), until = 0;
    struct sum_query query = {.after = after};
    enum status status = bucket_named(call, call_argument(call, "BUCKET"), &query.bucket);
    if (status == STATUS_OK) status = find_until(call, query.bucket.stream, &until);
    if (status != STATUS_OK) return status;
    status =
        call_integer(call, "cached", false)
            ? sum_through_cache(call, until, &query)
            : checksums_query(&instance->context, &query, 1, until, CLEAR_IGNORED, call->arena);
    if (status != STATUS_OK) return status;

    world_emit(call->world, (struct run_event){.kind = EVENT_SUM,
                                               .instance = instance,
                                               .sum = {.bucket = query.bucket.name,
                                                       .stream = query.bucket.stream,
                                                       .after = max_i64(after, 0),
                                                       .until = until,
                                                       .checksum = query.sum.checksum,
                                                       .full = query.sum.full}});
    call_yield(call, item_i64(query.sum.checksum), item_i64(query.sum.count),
               item_bool(query.sum.full));
    return STATUS_OK;
}
