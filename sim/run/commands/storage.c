/* `compact`, and the listings of what bucket storage holds and what it has cost. */
#include "core/base/number.h"
#include "core/bucket/chunk.h"
#include "core/bucket/state.h"
#include "core/catalog/stream.h"
#include "sim/results/value.h"
#include "sim/run/commands/commands.h"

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

enum status call_find_bucket(struct call *call, const struct argument *name,
                             struct bucket_id *bucket)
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

struct bson_item bucket_item(struct call *call, const struct bucket_id *bucket,
                             struct bson_item after)
{
    return item_document(DOCUMENT(call->arena, {"name", item_string(bucket->name)},
                                  {"stream", item_i64(bucket->stream)},
                                  {"definition", item_i64(bucket->definition)}, {"after", after}));
}

static enum status run_compact(struct call *call)
{
    const struct argument *name = call_argument(call, "BUCKET"),
                          *mode = call_argument(call, "mode");
    struct bucket_id bucket;
    enum status status = name ? call_find_bucket(call, name, &bucket) : STATUS_OK;
    if (status != STATUS_OK) return status;

    struct bson_item none = {0};
    struct text arguments = DOCUMENT(
        call->arena, {"bucket", name ? bucket_item(call, &bucket, none) : none},
        {"mode", mode ? argument_word(mode) : none}, {"max_op", call_item(call, "max_op")});
    struct job *job;
    status = call_start_job(call, arguments, &job);
    return status == STATUS_OK ? call_run_job(call, job, NULL) : status;
}

struct bucket_row {
    struct text name;
    struct range_sum totals;
};

typedef VECTOR(struct bucket_row) bucket_rows;

/* Adds a row for each bucket that has chunks. `states` are sorted, and share a collection. */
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

static enum status run_buckets(struct call *call)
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

static enum status run_chunks(struct call *call)
{
    struct bucket_id bucket = {0};
    enum status status = call_find_bucket(call, call_argument(call, "BUCKET"), &bucket);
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

static enum status run_state(struct call *call)
{
    struct bucket_state state = {0};
    enum status status = call_find_bucket(call, call_argument(call, "BUCKET"), &state.bucket);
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

static enum status check_compact(struct call *call)
{
    const struct argument *mode = call_argument(call, "mode");
    if (mode && text_is(argument_word(mode).bytes, "due")) call->needs |= CAN_VIRTUAL_TIME;
    return STATUS_OK;
}

enum { BACKEND_COSTS = 8, OBJECT_COSTS = 4 };

struct costs_taker {
    struct listener listener;
    struct bson_item *values;
    size_t count;
};

static bool take_costs(struct listener *self, const struct run_event *event)
{
    struct costs_taker *taker = (struct costs_taker *)self;
    for (size_t i = 0; event->kind == EVENT_ROW && i < taker->count && i < event->row.count; i++)
        taker->values[i] = item_i64(item_integer(event->row.values[i]));
    return true;
}

/* A service that cannot count its backend's work gives only the fields of objects. */
static enum status run_costs(struct call *call)
{
    struct instance *instance = call->world->in_use;
    struct bson_item values[BACKEND_COSTS + OBJECT_COSTS] = {0};
    struct costs_taker backend = {{take_costs}, values, BACKEND_COSTS};
    struct costs_taker objects = {{take_costs}, values + BACKEND_COSTS, OBJECT_COSTS};
    bool has_all = !lacks_capability(&call->world->services->lacks, CAN_COUNT_COSTS);
    enum status status =
        instance_run(instance, "object-costs", (struct text){0}, &objects.listener);
    if (status == STATUS_OK && has_all)
        status = instance_run(instance, "costs", (struct text){0}, &backend.listener);
    if (status != STATUS_OK) return status;

    size_t first = has_all ? 0 : BACKEND_COSTS;
    call->fields += first;
    call_yield_values(call, values + first, COUNT_OF(values) - first);
    return STATUS_OK;
}

const struct command storage_commands[] = {
    {.name = "costs",
     .usage = "costs",
     .summary = "The backend's work so far, counted and never timed",
     .fields = FIELDS("chunks", "stored_bytes", "writes", "written_bytes", "rewritten_bytes",
                      "reads", "read_bytes", "wasted_bytes", "object_puts", "object_gets",
                      "object_deletes", "object_bytes"),
     .needs_storage = true,
     .backend_fields = BACKEND_COSTS,
     .run = run_costs},
    {.name = "compact",
     .usage = "compact [BUCKET] [mode=full|chunks|due] [max_op=N]",
     .summary = "Compacts every bucket or the one named, then lookups, and applies retention",
     .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL},
                              {"mode", TYPE_CHOICE, OPTIONAL, "full|chunks|due"},
                              {"max_op", TYPE_COUNT, OPTIONAL}),
     .needs_storage = true,
     .pausable = true,
     .check = check_compact,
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
    {0},
};
