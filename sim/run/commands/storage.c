/* The commands that act on bucket storage directly, and those that list what it holds. */
#include "sim/run/commands/storage.h"

#include "core/base/number.h"
#include "core/bucket/chunk.h"

static struct context *context_of(const struct call *call) { return &call->world->in_use->context; }

static enum status list_states(struct call *call, bucket_states *states)
{
    *states = (bucket_states){.arena = call->arena};
    struct replication_streams streams = {0};
    enum status status = streams_load(context_of(call), call->arena, &streams);
    for (size_t i = 0; i < streams.count && status == STATUS_OK; i++)
        status = bucket_states_list(context_of(call), streams.items[i].id, call->arena, states);
    return status;
}

enum status bucket_named(struct call *call, const struct argument *name, struct bucket_id *bucket)
{
    if (name && bucket_name_parse(name->value.bytes, bucket)) return STATUS_OK;
    bucket_states states;
    enum status status = list_states(call, &states);
    if (status != STATUS_OK) return status;

    if (!name && states.count > 1)
        return call_reject(call, NULL, "there are %zu buckets, so name one, such as %.*s",
                           states.count, TEXT_ARGS(states.items[0].bucket.name));
    *bucket = (struct bucket_id){1, 1, TEXT("global.1.1[]")};
    if (states.count) *bucket = states.items[0].bucket;
    if (!name) return STATUS_OK;

    /* Names in a dump of an older storage version have no ids in them. */
    vector_each (state, &states) {
        if (!text_equal(state->bucket.name, name->value.bytes)) continue;
        *bucket = state->bucket;
        return STATUS_OK;
    }
    return call_reject(call, name, "unknown bucket '%.*s'; names look like %.*s",
                       TEXT_ARGS(name->value.bytes), TEXT_ARGS(bucket->name));
}

int64_t published_checkpoint(const struct replication_stream *stream)
{
    int64_t lowest_live = INT64_MAX, highest = NO_OP;
    for (size_t i = 0; i < stream->configs.count; i++) {
        const struct config_entry *config = &stream->configs.items[i];
        if (config->checkpoint == NO_OP) continue;
        if (state_is_live(config->state)) lowest_live = min_i64(lowest_live, config->checkpoint);
        highest = max_i64(highest, config->checkpoint);
    }
    return min_i64(lowest_live, highest);
}

struct bucket_row {
    struct text name;
    struct range_sum totals;
};

typedef VECTOR(struct bucket_row) bucket_rows;

/* The states are of one definition, and in order. */
static enum status count_buckets(struct call *call, const struct bucket_state *states, size_t count,
                                 bucket_rows *rows)
{
    struct key_range *ranges = arena_array(call->arena, struct key_range, count);
    struct range_sum *totals = arena_array(call->arena, struct range_sum, count);
    for (size_t i = 0; i < count; i++) ranges[i] = chunk_range(states[i].bucket.name, 0, INT64_MAX);
    struct scan scan = {.collection = bucket_data_collection(&states[0].bucket),
                        .ranges = ranges,
                        .range_count = count};
    enum status status = store_sum(context_of(call), &scan, totals);
    for (size_t i = 0; i < count; i++)
        if (totals[i].documents)
            vector_push(rows, (struct bucket_row){states[i].bucket.name, totals[i]});
    return status;
}

static int compare_rows(const void *a, const void *b)
{
    const struct bucket_row *first = a, *second = b;
    int order = text_compare(first->name, second->name);
    return order ? order : compare_i64(first->totals.last_op, second->totals.last_op);
}

static enum status query_buckets(struct call *call)
{
    bucket_states states;
    bucket_rows rows = {.arena = call->arena};
    enum status status = list_states(call, &states);
    for (size_t start = 0, end; start < states.count && status == STATUS_OK; start = end) {
        const struct bucket_id *first = &states.items[start].bucket;
        for (end = start + 1; end < states.count; end++)
            if (!bucket_ids_share_collection(first, &states.items[end].bucket)) break;
        status = count_buckets(call, states.items + start, end - start, &rows);
    }
    if (status != STATUS_OK) return status;

    vector_sort(&rows, compare_rows);
    vector_each (row, &rows)
        call_yield(call, item_string(row->name), item_i64(row->totals.documents),
                   item_i64(row->totals.count), item_i64(row->totals.size),
                   item_i64(checksum_wrap(row->totals.checksum)));
    return STATUS_OK;
}

static struct bson_item integer_if(bool present, int64_t number)
{
    return present ? item_i64(number) : item_null();
}

static enum status query_chunks(struct call *call)
{
    struct bucket_id bucket = {0};
    enum status status = bucket_named(call, call_argument(call, "BUCKET"), &bucket);
    if (status != STATUS_OK) return status;
    struct key_range range = chunk_range(bucket.name, 0, INT64_MAX);
    struct scan scan = {.collection = bucket_data_collection(&bucket),
                        .ranges = &range,
                        .range_count = 1,
                        .without_ops = true};
    struct documents found = {0};
    status = store_scan(context_of(call), &scan, call->arena, &found);
    for (size_t i = 0; i < found.count && status == STATUS_OK; i++) {
        struct chunk chunk = chunk_view(found.items[i]);
        call_yield(call, item_i64(chunk.first), item_i64(chunk.last), item_i64(chunk.count),
                   item_i64(chunk.size), item_i64(chunk.checksum),
                   integer_if(chunk.target != NO_TARGET, chunk.target));
    }
    return status;
}

static enum status query_bucket_state(struct call *call)
{
    struct bucket_state state = {0};
    enum status status = bucket_named(call, call_argument(call, "BUCKET"), &state.bucket);
    if (status == STATUS_OK) status = bucket_states_get(context_of(call), &state, 1, call->arena);
    if (status != STATUS_OK || !state.exists) return status;

    bool saved = state.compacted.exists;
    const struct bucket_stats *stats = &state.compacted.stats;
    call_yield(call, item_i64(state.last_op), integer_if(saved, state.compacted.op_id),
               integer_if(saved, stats->count), integer_if(saved, state.compacted.checksum),
               integer_if(saved, stats->bytes), integer_if(stats->chunks > 0, stats->chunks),
               integer_if(state.last_full.exists, state.last_full.puts));
    return STATUS_OK;
}

static enum status in_a_step(struct call *call, enum status (*query)(struct call *call))
{
    struct actor actor = actor_new(call->world, ACTIVITY_QUERY);
    step_begin(call->world->in_use, &actor);
    return step_end(call->world->in_use, query(call));
}

static enum status run_buckets(struct call *call) { return in_a_step(call, query_buckets); }
static enum status run_chunks(struct call *call) { return in_a_step(call, query_chunks); }
static enum status run_state(struct call *call) { return in_a_step(call, query_bucket_state); }
static enum status run_read(struct call *call) { return in_a_step(call, query_read); }
static enum status run_read_call(struct call *call) { return in_a_step(call, query_read_call); }
static enum status run_checksum(struct call *call) { return in_a_step(call, query_checksum); }

static enum status check_checksum(struct call *call)
{
    const struct argument *after = call_argument(call, "after");
    if (!after || !call_integer(call, "cached", false)) return STATUS_OK;
    return call_reject(call, after, "a cached checksum chooses its own start: leave out after=");
}

static const struct parameter read_parameters[] = {
    {"BUCKET", TYPE_BUCKET, REPEATED},
    {"after", TYPE_COUNT, REPEATED},
    {"until", TYPE_COUNT, OPTIONAL},
    {0},
};

const struct command storage_commands[] = {
    {.name = "chunk",
     .usage = "chunk [BUCKET] [target=N] ... end",
     .summary = "Stores a hand-made document, with a line for each op",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL},
                              {"target", TYPE_COUNT, OPTIONAL, .least = 1, .most = MOST_OP_ID}),
     .body = BODY_LINES,
     .line = &chunk_line,
     .needs_storage = true,
     .run = run_chunk},
    {.name = "compact",
     .usage = "compact [BUCKET] [mode=full|chunks|due] [max_op=N]",
     .summary = "Compacts every bucket or the one named, then lookups, and applies retention",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL},
                              {"mode", TYPE_CHOICE, OPTIONAL, "full|chunks|due"},
                              {"max_op", TYPE_COUNT, OPTIONAL}),
     .needs_storage = true,
     .pausable = true,
     .run = run_compact},
    {.name = "buckets",
     .usage = "buckets",
     .summary = "The stored buckets, by name",
     .fields = FIELDS("bucket", "chunks", "ops", "bytes", "checksum"),
     .needs_storage = true,
     .run = run_buckets},
    {.name = "chunks",
     .usage = "chunks [BUCKET]",
     .summary = "A bucket's documents, ascending",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL}),
     .fields = FIELDS("first", "last", "count", "size", "checksum", "target"),
     .needs_storage = true,
     .run = run_chunks},
    {.name = "bucket-state",
     .usage = "bucket-state [BUCKET]",
     .summary = "A bucket's last op, and what compaction saved",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL}),
     .fields = FIELDS("last_op", "op_id", "count", "checksum", "bytes", "chunks", "puts"),
     .needs_storage = true,
     .run = run_state},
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
     .run = run_read_call},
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
