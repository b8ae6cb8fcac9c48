/* Commands that change the source, and those that replicate it by hand. */
#include "core/catalog/stream.h"
#include "sim/results/value.h"
#include "sim/run/command.h"
#include "sim/world/replication.h"

static enum status run_set(struct call *call)
{
    for (size_t i = 0; i < call->argument_count; i++)
        world_set(call->world, call->arguments[i].setting);
    return STATUS_OK;
}

/* A key as the column `id` has it. */
static struct bson_item id_column(struct arena *arena, struct bson_item key)
{
    if (item_is_integer(key) || key.type == ITEM_BOOL) return item_i64(key.integer);
    if (key.type == ITEM_DOUBLE) return key;
    struct buffer spelling = {.arena = arena};
    return item_string(source_key_spelling(&spelling, key));
}

static const struct argument *column_named(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->argument_count; i++)
        if (!call->arguments[i].parameter && (!name || text_is(call->arguments[i].name, name)))
            return &call->arguments[i];
    return NULL;
}

static enum status check_put(struct call *call)
{
    const struct argument *column = column_named(call, NULL);
    if (!column || !call_argument(call, "JSON")) return STATUS_OK;
    return call_reject(call, column, "give a row as columns or as a JSON object, not as both");
}

static void put_columns(const struct call *call, struct buffer *row)
{
    const struct argument *id = column_named(call, "id");
    doc_put(row, "id",
            id ? value_as_column(call->arena, id->value)
               : id_column(call->arena, call_item(call, "ID")));
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *column = &call->arguments[i];
        if (!column->parameter && column != id)
            doc_put_named(row, column->name, value_as_column(call->arena, column->value));
    }
}

static enum status run_put(struct call *call)
{
    struct buffer row = {.arena = call->arena};
    size_t start = doc_begin(&row);
    struct bson_item object = call_item(call, "JSON");
    if (object.type == ITEM_MISSING) put_columns(call, &row);
    for (struct doc_cursor field = doc_fields(object.bytes); doc_next(&field);)
        doc_put_named(&row, field.name, value_as_column(call->arena, field.item));
    if (row.size > SOURCE_ROW_MAX_BYTES)
        return call_reject(call, NULL, "a row may take at most %d MiB", SOURCE_ROW_MAX_BYTES >> 20);
    return source_db_put(&call->world->source, call_text(call, "TABLE"), call_item(call, "ID"),
                         doc_end(&row, start), call->error);
}

static enum status run_rekey(struct call *call)
{
    struct source_db *source = &call->world->source;
    struct text table = call_text(call, "TABLE");
    struct bson_item old_key = call_item(call, "OLD"), key = call_item(call, "NEW");
    struct buffer row = {.arena = call->arena};
    size_t start = doc_begin(&row);
    for (struct doc_cursor field = doc_fields(source_db_row(source, table, old_key));
         doc_next(&field);)
        doc_put_named(&row, field.name,
                      text_is(field.name, "id") ? id_column(call->arena, key) : field.item);
    return source_db_rekey(source, table, old_key, key, doc_end(&row, start), call->error);
}

static enum status run_delete(struct call *call)
{
    return source_db_delete(&call->world->source, call_text(call, "TABLE"), call_item(call, "ID"),
                            call->error);
}

static enum status run_truncate(struct call *call)
{
    source_db_truncate(&call->world->source, call_text(call, "TABLE"));
    return STATUS_OK;
}

static enum status run_transaction(struct call *call)
{
    source_db_begin(&call->world->source);
    enum status status = call_run_body(call);
    source_db_end(&call->world->source);
    return status;
}

static void yield_checkpoint(struct call *call, struct job *job)
{
    struct served served = {0};
    struct context unwatched = job->instance->context;
    unwatched.backend = job->instance->storage;
    bool known = served_load(&unwatched, call->arena, &served) == STATUS_OK && served.stream &&
                 served.config.checkpoint != NO_OP;
    call_yield(call, known ? item_i64(served.config.checkpoint) : item_null());
}

static enum status stream_by_hand(struct call *call, bool commits)
{
    struct instance *instance = call->world->in_use;
    if (!instance->by_hand)
        return call_reject(call, NULL,
                           "instance %.*s flushes and commits by itself: let time pass with "
                           "'advance' or 'settle'",
                           TEXT_ARGS(instance->name));
    struct streaming streaming;
    enum status status =
        streaming_begin(instance, call_integer(call, "changes", INT64_MAX), commits, &streaming);
    if (status != STATUS_OK) return status;
    int64_t writes = instance->counting.costs.writes, visible = instance->lag.visible;
    struct job *job = streaming_job_new(instance, streaming);
    status = call_run_job(call, job, commits ? yield_checkpoint : NULL);
    call->did_nothing =
        job->state == JOB_DONE && (writes == instance->counting.costs.writes ||
                                   (visible == streaming.until && !instance->replicas_stale));
    return status;
}

static enum status run_flush(struct call *call) { return stream_by_hand(call, false); }
static enum status run_commit(struct call *call) { return stream_by_hand(call, true); }

static enum status run_costs(struct call *call)
{
    struct costs costs;
    enum status status =
        counting_backend_costs(&call->world->in_use->counting, &costs, call->error);
    if (status != STATUS_OK) return status;
    call_yield(call, item_i64(costs.chunks), item_i64(costs.stored_bytes), item_i64(costs.writes),
               item_i64(costs.written_bytes), item_i64(costs.rewritten_bytes),
               item_i64(costs.reads), item_i64(costs.read_bytes), item_i64(costs.wasted_bytes));
    return STATUS_OK;
}

const struct command source_commands[] = {
    {.name = "set",
     .usage = "set KNOB=VALUE...",
     .summary = "Changes knobs, in every instance",
     .others = OTHERS_ARE_KNOBS,
     .run = run_set},
    {.name = "put",
     .usage = "put TABLE ID [COLUMN=VALUE... | {JSON}]",
     .summary = "Inserts a row, or updates it if the source has that key",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"ID", TYPE_KEY, REQUIRED},
                              {"JSON", TYPE_OBJECT, OPTIONAL}),
     .others = OTHERS_ARE_COLUMNS,
     .is_change = true,
     .check = check_put,
     .run = run_put},
    {.name = "rekey",
     .usage = "rekey TABLE OLD NEW",
     .summary = "Updates a row's source key, and its id with it",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"OLD", TYPE_KEY, REQUIRED},
                              {"NEW", TYPE_KEY, REQUIRED}),
     .is_change = true,
     .run = run_rekey},
    {.name = "delete",
     .usage = "delete TABLE ID",
     .summary = "Deletes a row; an unknown one still reaches the writer",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"ID", TYPE_KEY, REQUIRED}),
     .is_change = true,
     .run = run_delete},
    {.name = "truncate",
     .usage = "truncate TABLE",
     .summary = "Deletes every row of a table",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}),
     .is_change = true,
     .run = run_truncate},
    {.name = "transaction",
     .usage = "transaction ... end",
     .summary = "Makes the changes inside one source transaction",
     .body = BODY_CHANGES,
     .run = run_transaction},
    {.name = "flush",
     .usage = "flush [changes=N]",
     .summary = "Reads the waiting transactions and stores their ops, unseen by clients",
     .parameters = PARAMETERS({"changes", TYPE_COUNT, OPTIONAL}),
     .needs_storage = true,
     .pausable = true,
     .run = run_flush},
    {.name = "commit",
     .usage = "commit [changes=N]",
     .summary = "Flushes, and publishes a checkpoint",
     .parameters = PARAMETERS({"changes", TYPE_COUNT, OPTIONAL}),
     .fields = FIELDS("checkpoint"),
     .needs_storage = true,
     .pausable = true,
     .run = run_commit},
    {.name = "costs",
     .usage = "costs",
     .summary = "The backend's work so far, counted and never timed",
     .fields = FIELDS("chunks", "stored_bytes", "writes", "written_bytes", "rewritten_bytes",
                      "reads", "read_bytes", "wasted_bytes"),
     .needs_storage = true,
     .run = run_costs},
    {0},
};
