#include "core/deploy/cleanup.h"

#include "core/base/explain.h"
#include "core/base/map.h"
#include "core/base/marks.h"
#include "core/bucket/objects.h"
#include "core/catalog/source_table.h"

struct task;

/* Takes one step of a task, reading afresh whatever another job may have changed. The task is over
 * afterwards unless it sets `again`. */
typedef enum status task_step(struct cleanup *job, struct task *task);

struct task {
    task_step *step;
    struct collection collection;     /* Some tasks fill in only the stream or the id. */
    int64_t *count;                   /* May be null. */
    const struct memberships *unused; /* For source tables. */
    VECTOR(struct oid) to_drop;       /* Tables that still have records, last first. */
    struct replication_stream stream; /* The stream as the planning step found it. */
    int64_t objects_of; /* The definition whose objects go with the collection, or 0. */
    bool again, only_deletes;
};

struct cleanup {
    struct context *context;
    struct arena arena, scratch;
    VECTOR(struct task) tasks;
    size_t next;
    struct map dropped_records; /* By source table id. */
    bool planned;
    struct cleanup_counts counts;
};

enum { DELETE_BATCH_DOCUMENTS = 10000 };

static enum status drop_collection(struct cleanup *job, struct task *task)
{
    enum status status = store_drop(job->context, &task->collection);
    if (task->objects_of && (status == STATUS_OK || status == STATUS_UNKNOWN))
        objects_delete_all(job->context, task->collection.stream, task->objects_of);
    if (status == STATUS_OK && task->count) ++*task->count;
    return status;
}

/* Takes the unused ids from the table. False if the task has nothing to do with the table. */
static bool narrow(struct cleanup *job, const struct task *task, struct source_table *table)
{
    size_t count = memberships_count(&table->ids);
    table->ids = memberships_minus(&job->scratch, &table->ids, task->unused);
    return memberships_count(&table->ids) < count &&
           (!task->only_deletes || memberships_empty(&table->ids));
}

/* The stored tables that hold an unused id, each without those ids. */
static enum status load_narrowed(struct cleanup *job, const struct task *task,
                                 struct source_tables *narrowed)
{
    struct source_tables tables = {0};
    enum status status =
        source_tables_load(job->context, task->collection.stream, &job->scratch, &tables);
    *narrowed = (struct source_tables){tables.items, 0};
    vector_each (table, &tables)
        if (narrow(job, task, table)) narrowed->items[narrowed->count++] = *table;
    return status;
}

static bool has_dropped_records(const struct cleanup *job, const struct source_table *table)
{
    return map_find(&job->dropped_records, oid_text(&table->id)) != NULL;
}

static enum status write_narrowed(struct cleanup *job, const struct source_tables *tables)
{
    struct transaction transaction = transaction_new(&job->scratch);
    int64_t deleted = 0;
    vector_each (table, tables) {
        bool deletes = memberships_empty(&table->ids);
        table->records_dropped = has_dropped_records(job, table);
        if (table->records_dropped) table->latest_pending_delete = 0;
        (deletes ? source_table_delete : source_table_put)(table, &job->scratch, &transaction);
        deleted += deletes;
        if (!deletes) mark_hit(job->context, MARK_TABLE_NARROWED);
    }
    enum status status = store_apply(job->context, &transaction);
    if (status != STATUS_OK) return status;
    job->counts.tables_deleted += deleted;
    job->counts.tables_updated += (int64_t)tables->count - deleted;
    return STATUS_OK;
}

static bool must_drop_records(const struct cleanup *job, const struct source_table *narrowed)
{
    return !memberships_keep_rows(&narrowed->ids) && !has_dropped_records(job, narrowed);
}

/* Reads each listed table again, as another cleanup may have dealt with it since. */
static enum status next_to_drop(struct cleanup *job, struct task *task, struct source_table *table,
                                bool *found)
{
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !*found && task->to_drop.count) {
        const struct oid *id = &task->to_drop.items[--task->to_drop.count];
        status = source_table_load(job->context, task->collection.stream, id, &job->scratch, table,
                                   found);
        *found = *found && narrow(job, task, table);
    }
    return status;
}

static enum status drop_records(struct cleanup *job, struct task *task,
                                const struct source_table *table)
{
    map_add(&job->dropped_records, oid_text(&table->id), &job->arena);
    task->collection = source_table_records(table);
    task->again = true;
    return drop_collection(job, task);
}

/* Drops the records first, a table's in each step: once a table has lost its unused ids, a rerun
 * could not find them. The last step writes all the tables. */
static enum status narrow_tables(struct cleanup *job, struct task *task)
{
    for (;;) {
        struct source_table table;
        bool found = false;
        enum status status = next_to_drop(job, task, &table, &found);
        if (status != STATUS_OK) return status;
        if (found) return drop_records(job, task, &table);

        struct source_tables tables;
        status = load_narrowed(job, task, &tables);
        if (status != STATUS_OK) return status;
        for (size_t i = tables.count; i-- > 0;)
            if (must_drop_records(job, &tables.items[i]))
                vector_push(&task->to_drop, tables.items[i].id);
        if (task->to_drop.count == 0) return write_narrowed(job, &tables);
    }
}

static enum status add_deletions(struct cleanup *job, struct task *task, enum collection_kind kind,
                                 struct transaction *transaction)
{
    char digits[DEFINITION_HEX_BYTES];
    struct key definition = key_of(item_string(definition_hex(task->collection.id, digits)));
    struct scan scan = {.collection = {.kind = kind, .stream = task->collection.stream},
                        .ranges = &(struct key_range){.low = definition, .high = definition},
                        .range_count = 1,
                        .max_count = DELETE_BATCH_DOCUMENTS};
    struct documents found = {0};
    enum status status = store_scan(job->context, &scan, &job->scratch, &found);
    vector_each (document, &found)
        transaction_add(transaction, WRITE_DELETE, &scan.collection, *document);
    if (found.count == DELETE_BATCH_DOCUMENTS) task->again = true;
    return status;
}

static enum status delete_bucket_states(struct cleanup *job, struct task *task)
{
    struct transaction transaction = transaction_new(&job->scratch);
    enum status status = add_deletions(job, task, COLLECTION_BUCKET_STATE, &transaction);
    size_t states = transaction.writes.count;
    explain(job->context, "finds %zu bucket state%s of definition %" PRIx64 " to delete", states,
            plural((int64_t)states), (uint64_t)task->collection.id);
    if (status == STATUS_OK)
        status = add_deletions(job, task, COLLECTION_BUCKET_REPLACEMENTS, &transaction);
    if (status == STATUS_OK) status = store_apply(job->context, &transaction);
    if (status == STATUS_OK) job->counts.bucket_states += (int64_t)states;
    return status;
}

/* A config stopped after planning keeps its entry, because its data has not been cleaned up. */
static enum status remove_entries(struct cleanup *job, struct task *task)
{
    struct replication_stream stream;
    enum status status = stream_load(job->context, task->stream.id, &job->scratch, &stream);
    if (status != STATUS_OK) return status;
    size_t before = stream.configs.count;
    for (size_t i = before; i-- > 0;) {
        const struct config_entry *then = stream_entry(&task->stream, &stream.configs.items[i].id);
        if (then && then->state == STATE_STOP) vector_remove(&stream.configs, i, 1);
    }
    explain(job->context, "finds %zu stopped config%s to take out of stream %" PRId64,
            before - stream.configs.count, plural((int64_t)(before - stream.configs.count)),
            stream.id);
    if (stream.configs.count == before) return STATUS_OK;

    struct transaction transaction = transaction_new(&job->scratch);
    stream_put(&stream, &job->scratch, &transaction);
    status = store_apply(job->context, &transaction);
    if (status == STATUS_OK) job->counts.configs += (int64_t)(before - stream.configs.count);
    return status;
}

static enum status add_legacy_deletions(struct cleanup *job, int64_t stream,
                                        struct transaction *transaction)
{
    struct scan scan = {.collection = {.kind = COLLECTION_LEGACY_CHECKPOINTS}};
    struct documents found = {0};
    enum status status = store_scan(job->context, &scan, &job->scratch, &found);
    vector_each (record, &found)
        if (doc_integer(*record, "sync_rules_id") == stream)
            transaction_add(transaction, WRITE_DELETE, &scan.collection, *record);
    return status;
}

/* Resets the stream's progress before its data is dropped, so a crash leaves no false claim. */
static enum status clear_stream(struct cleanup *job, struct task *task)
{
    struct replication_stream stream;
    enum status status = stream_load(job->context, task->stream.id, &job->scratch, &stream);
    if (status != STATUS_OK || stream.state != STATE_STOP) return status;
    vector_each (entry, &stream.configs) *entry = config_entry_new(entry->id, entry->state);
    stream.last_persisted_op = NO_OP;
    stream.resume_lsn = stream.flushed_lsn = NO_LSN;

    struct transaction transaction = transaction_new(&job->scratch);
    stream_put(&stream, &job->scratch, &transaction);
    status = add_legacy_deletions(job, stream.id, &transaction);
    return status == STATUS_OK ? store_apply(job->context, &transaction) : status;
}

static enum status terminate_stream(struct cleanup *job, struct task *task)
{
    struct replication_stream stream;
    enum status status = stream_load(job->context, task->stream.id, &job->scratch, &stream);
    if (status != STATUS_OK || stream.state != STATE_STOP) return status;
    stream.state = STATE_TERMINATED;
    stream.configs.count = 0;
    mark_hit(job->context, MARK_STREAM_TERMINATED);

    struct transaction transaction = transaction_new(&job->scratch);
    stream_put(&stream, &job->scratch, &transaction);
    return store_apply(job->context, &transaction);
}

static struct memberships ids_of(struct cleanup *job, const struct replication_stream *stream,
                                 const struct stored_configs *history, bool live)
{
    struct memberships ids;
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        VECTOR(int64_t) all = {.arena = &job->scratch};
        vector_each (config, history)
            if (state_is_live(stream_entry(stream, &config->id)->state) == live)
                vector_each (mapped, &config->mappings[kind]) vector_push(&all, mapped->id);
        ids.of[kind] = id_set_of(all.items, all.count);
    }
    return ids;
}

/* The tables that go altogether come first, and then those that keep some ids. */
static enum status plan_tables(struct cleanup *job, int64_t stream,
                               const struct memberships *unused)
{
    struct task task = {.step = narrow_tables,
                        .collection.stream = stream,
                        .count = &job->counts.record_collections,
                        .unused = unused,
                        .to_drop.arena = &job->arena};
    struct source_tables tables;
    enum status status = load_narrowed(job, &task, &tables);
    size_t emptied = 0;
    vector_each (table, &tables) emptied += memberships_empty(&table->ids);

    task.only_deletes = true;
    if (emptied) vector_push(&job->tasks, task);
    task.only_deletes = false;
    if (emptied < tables.count) vector_push(&job->tasks, task);
    return status;
}

static void plan_for_each(struct cleanup *job, const struct id_set *ids, struct task task)
{
    vector_each (id, ids) {
        task.collection.id = *id;
        if (task.collection.kind == COLLECTION_BUCKET_DATA) task.objects_of = *id;
        vector_push(&job->tasks, task);
    }
}

static struct task dropping(enum collection_kind kind, int64_t stream, int64_t *count)
{
    return (struct task){
        .step = drop_collection, .collection = {.kind = kind, .stream = stream}, .count = count};
}

/* A deploy reuses the ids of the active config only, so an id that is unused now stays unused. */
static enum status plan_stopped_configs(struct cleanup *job,
                                        const struct replication_stream *stream)
{
    struct stored_configs history;
    enum status status = configs_load_listed(job->context, stream, &job->scratch, &history);
    if (status != STATUS_OK) return status;
    struct memberships stopped = ids_of(job, stream, &history, false);
    struct memberships live = ids_of(job, stream, &history, true);
    struct memberships *unused = arena_new(&job->arena, struct memberships);
    *unused = memberships_minus(&job->arena, &stopped, &live);

    status = plan_tables(job, stream->id, unused);
    plan_for_each(job, &unused->of[DEFINITION_EVENT],
                  dropping(COLLECTION_CUSTOM_CHECKPOINTS, stream->id, NULL));
    plan_for_each(job, &unused->of[DEFINITION_BUCKET],
                  dropping(COLLECTION_BUCKET_DATA, stream->id, &job->counts.bucket_collections));
    plan_for_each(job, &unused->of[DEFINITION_BUCKET],
                  (struct task){.step = delete_bucket_states, .collection.stream = stream->id});
    plan_for_each(
        job, &unused->of[DEFINITION_LOOKUP],
        dropping(COLLECTION_PARAMETER_INDEX, stream->id, &job->counts.parameter_collections));
    vector_push(&job->tasks, (struct task){.step = remove_entries, .stream = *stream});
    return status;
}

static enum status plan_stopped_stream(struct cleanup *job, const struct replication_stream *stream)
{
    struct collections collections = {0};
    enum status status = store_list(job->context, &job->scratch, &collections);
    vector_push(&job->tasks, (struct task){.step = clear_stream, .stream = *stream});
    size_t last_of_data = 0;
    vector_each (collection, &collections) {
        if (collection->stream != stream->id) continue;
        if (collection->kind == COLLECTION_BUCKET_DATA) last_of_data = job->tasks.count;
        vector_push(&job->tasks, (struct task){.step = drop_collection, .collection = *collection});
    }
    /* A stream's objects are deleted together, after the last of its bucket data. */
    if (last_of_data) job->tasks.items[last_of_data].objects_of = EVERY_DEFINITION;
    vector_push(&job->tasks, (struct task){.step = terminate_stream, .stream = *stream});
    return status;
}

static enum status plan(struct cleanup *job)
{
    struct replication_streams streams = {0};
    enum status status = streams_load_current(job->context, &job->arena, &streams);
    vector_each (stream, &streams)
        if (status == STATUS_OK && stream_replicates(stream) && stream_entry_in(stream, STATE_STOP))
            status = plan_stopped_configs(job, stream);
    vector_each (stream, &streams)
        if (status == STATUS_OK && stream->state == STATE_STOP)
            status = plan_stopped_stream(job, stream);
    return status;
}

struct cleanup *cleanup_open(struct context *context)
{
    struct cleanup *job = heap_new(struct cleanup);
    job->context = context;
    job->tasks.arena = job->dropped_records.arena = &job->arena;
    return job;
}

enum status cleanup_step(struct cleanup *job, bool *done)
{
    enum status status = STATUS_OK;
    if (!job->planned) {
        job->planned = true;
        status = plan(job);
        explain(job->context, job->tasks.count
                                  ? "plans the removal of what only stopped configs used"
                                  : "has nothing to remove: no config has stopped");
    } else if (job->next < job->tasks.count) {
        struct task *task = &job->tasks.items[job->next];
        task->again = false;
        status = task->step(job, task);
        if (!task->again) job->next++;
    }
    arena_reset(&job->scratch);
    *done = status == STATUS_OK && job->next == job->tasks.count;
    return status;
}

struct cleanup_counts cleanup_counts(const struct cleanup *job) { return job->counts; }

void cleanup_close(struct cleanup *job)
{
    if (!job) return;
    arena_free(&job->arena);
    arena_free(&job->scratch);
    free(job);
}
