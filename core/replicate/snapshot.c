#include "core/replicate/snapshot.h"

#include <stdio.h>

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/replicate/batch.h"
#include "core/replicate/snapshot_queue.h"

struct snapshot {
    struct writer *writer; /* Separate from the streaming job's; buffers only the page's rows. */
    struct snapshot_queue queue;
    struct text only;
    enum snapshot_step next;

    /* The source table being copied. */
    struct oid table;
    struct route *route;
    bool is_begun;
    int64_t rows_flushed;
    int64_t
        commit_lsn; /* Where to commit when it is done; NO_LSN if streaming has committed since. */

    /* The page of rows last read from that table. */
    struct {
        struct arena arena;
        struct source_row *rows;
        size_t count, saved, flushed;
        bool is_last;
        struct bson_item progress; /* The `last_key` that we expect the stored table to have. */
        int64_t lsn;               /* The log has been searched for truncates up to here. */
    } page;
};

/* Picks the next table to copy. With none left, the next step finishes the job. */
static enum status choose_table(struct snapshot *snapshot)
{
    struct source_table first;
    bool found = false;
    enum status status = snapshot_queue_first(&snapshot->queue, snapshot->only, &first, &found);
    if (status != STATUS_OK) return status;

    snapshot->is_begun = false;
    if (!found) {
        bool marks = !snapshot->only.data && snapshot->writer->needs_snapshot;
        snapshot->next = marks ? SNAPSHOT_MARKED_DONE : SNAPSHOT_NOTHING;
        return STATUS_OK;
    }
    snapshot->table = first.id;
    snapshot->route = route_through(snapshot->writer, &first);
    snapshot->rows_flushed = 0;
    snapshot->next = SNAPSHOT_PAGE_READ;
    return STATUS_OK;
}

enum status snapshot_choose(struct snapshot *snapshot, struct text table)
{
    if (snapshot->is_begun) return STATUS_OK;
    if (!text_equal(table, snapshot->only) || !table.data)
        snapshot->only = text_copy(&snapshot->writer->arena, table);
    struct replication_stream stream;
    enum status status = writer_begin_step(snapshot->writer, &stream);
    return status == STATUS_OK ? choose_table(snapshot) : status;
}

void snapshot_note_commit(struct snapshot *snapshot) { snapshot->commit_lsn = NO_LSN; }

enum status snapshot_open(struct writer *writer, struct text table, struct snapshot **opened)
{
    REQUIRE(writer->start == STARTED);
    *opened = NULL;
    struct writer *own = NULL;
    enum status status = writer_open_bare(writer->context, &writer->options, &own);
    if (status != STATUS_OK) return status;

    /* Newer configs would have source tables that no start has reconciled. */
    bool same = own->configs.count == writer->configs.count &&
                oid_equal(&vector_last(&own->configs)->id, &vector_last(&writer->configs)->id);
    if (!same) {
        writer_close(own);
        return writer_refuse_stale(writer);
    }

    struct snapshot *snapshot = *opened = heap_new(struct snapshot);
    snapshot->writer = own;
    snapshot->queue = snapshot_queue_new(own, writer);
    snapshot->only = text_copy(&own->arena, table);
    status = choose_table(snapshot);
    writer->copied_through = snapshot->queue.copied_through;
    if (status == STATUS_OK) return status;
    snapshot_close(snapshot);
    *opened = NULL;
    return status;
}

void snapshot_close(struct snapshot *snapshot)
{
    if (!snapshot) return;
    writer_close(snapshot->writer);
    arena_free(&snapshot->page.arena);
    free(snapshot);
}

enum snapshot_step snapshot_next(const struct snapshot *snapshot) { return snapshot->next; }

static int64_t source_head(const struct snapshot *snapshot)
{
    struct source *source = snapshot->writer->options.source;
    return source->methods->head(source);
}

/* Another snapshot job may have finished the table since the last step. */
static enum status reload_table(struct snapshot *snapshot, struct source_table *table, bool *open)
{
    struct writer *writer = snapshot->writer;
    enum status status = source_table_load(writer->context, writer->options.stream,
                                           &snapshot->table, &writer->step, table, open);
    *open = status == STATUS_OK && *open && !table->snapshot_done;
    return status;
}

/* The service gives each table a new writer, which learns the resume LSN as it opens. */
static enum status begin_table(struct snapshot *snapshot)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(snapshot->writer, &stream);
    snapshot->writer->has_flushed = false;
    snapshot->commit_lsn = snapshot->writer->resume_lsn;
    snapshot->is_begun = true;
    return status;
}

static void explain_page(const struct context *context, const struct source_table *table,
                         size_t rows)
{
    char cursor[128] = "its cursor";
    struct bson_item key = table->last_key;
    bool has_cursor = key.type != ITEM_MISSING;
    if (key.type == ITEM_STRING) snprintf(cursor, sizeof cursor, "key %.*s", NAME_ARGS(key.bytes));
    if (item_is_integer(key)) snprintf(cursor, sizeof cursor, "key %" PRId64, key.integer);
    explain(context, "reads %zu row%s of %.*s from the source%s%s", rows, plural((int64_t)rows),
            NAME_ARGS(table->name), has_cursor ? ", after " : "", has_cursor ? cursor : "");
}

static enum status read_page(struct snapshot *snapshot, struct snapshot_result *result)
{
    struct writer *writer = snapshot->writer;
    arena_reset(&writer->step);
    struct source_table table;
    bool open = false;
    enum status status = snapshot->is_begun ? STATUS_OK : begin_table(snapshot);
    if (status == STATUS_OK) status = reload_table(snapshot, &table, &open);
    snapshot->next = SNAPSHOT_TABLE_DONE;
    if (!open) return status;

    bool resumes = table.last_key.type != ITEM_MISSING && !snapshot->rows_flushed;
    if (resumes) mark_hit(writer->context, MARK_SNAPSHOT_RESUMED);

    struct source *source = writer->options.source;
    struct arena *arena = &snapshot->page.arena;
    size_t limit = (size_t)writer->context->knobs.snapshot_chunk_rows;
    arena_reset(arena);
    snapshot->page.progress = item_copy(arena, table.last_key);
    source_row_list rows = {.arena = arena};
    status = source->methods->read_rows(source, table.name, table.last_key, limit, &rows,
                                        writer->context->error);
    if (status != STATUS_OK) return status;
    snapshot->page.rows = rows.items;
    snapshot->page.count = rows.count;
    snapshot->page.saved = snapshot->page.flushed = 0;
    snapshot->page.is_last = snapshot->page.count < limit;
    snapshot->page.lsn = source_head(snapshot);

    if (writer->context->explains) explain_page(writer->context, &table, rows.count);
    result->rows = (int64_t)snapshot->page.count;
    if (snapshot->page.count) snapshot->next = SNAPSHOT_PAGE_FLUSHED;
    return STATUS_OK;
}

/* A truncate leaves no tombstones, so flushing a page read before it would bring rows back. */
static bool was_truncated(struct snapshot *snapshot)
{
    struct source *source = snapshot->writer->options.source;
    for (int64_t head = source_head(snapshot); snapshot->page.lsn < head;) {
        struct source_entry entry = source->methods->entry(source, ++snapshot->page.lsn);
        if (entry.kind != ENTRY_TRUNCATE || !text_equal(entry.table, snapshot->route->table))
            continue;
        mark_hit(snapshot->writer->context, MARK_SNAPSHOT_CHUNK_TRUNCATED);
        return true;
    }
    return false;
}

/* Saves rows until the buffer would flush by itself. */
static void save_rows(struct snapshot *snapshot)
{
    bool full = false;
    while (!full && snapshot->page.saved < snapshot->page.count) {
        const struct source_row *row = &snapshot->page.rows[snapshot->page.saved++];
        struct change change = {
            .route = snapshot->route, .kind = ENTRY_INSERT, .key = row->key, .row = row->row};
        events_fire(snapshot->writer, &snapshot->route->wanted[DEFINITION_EVENT], &change);
        full = writer_buffer(snapshot->writer, &change);
    }
}

static enum status flush_page(struct snapshot *snapshot, int64_t now_ms,
                              struct snapshot_result *result)
{
    struct writer *writer = snapshot->writer;
    struct batch batch;
    struct source_table table;
    bool open = false;
    enum status status = batch_begin(&batch, writer);
    if (status == STATUS_OK) status = reload_table(snapshot, &table, &open);
    if (status != STATUS_OK) return status;

    if (!open || !item_equal(table.last_key, snapshot->page.progress) || was_truncated(snapshot)) {
        writer_empty_buffer(writer);
        snapshot->next = SNAPSHOT_PAGE_READ;
        return STATUS_OK;
    }

    if (!writer_has_changes(writer)) save_rows(snapshot);
    size_t stored_before = writer->stored;
    status = batch_take(&batch);
    if (status != STATUS_OK) return status;

    size_t rows = writer->stored - stored_before;
    snapshot->page.flushed += rows;
    snapshot->rows_flushed += result->rows = (int64_t)rows;
    table.replicated_count += result->rows;
    table.last_key = snapshot->page.progress = snapshot->page.rows[snapshot->page.flushed - 1].key;
    source_table_put(&table, &writer->step, &batch.transaction);

    if (snapshot->page.flushed == snapshot->page.count)
        snapshot->next = snapshot->page.is_last ? SNAPSHOT_TABLE_DONE : SNAPSHOT_PAGE_READ;
    return batch_apply(&batch, now_ms);
}

/* The snapshot read its rows at different LSNs. Storage is consistent only once streaming has
 * passed them all, so forbid checkpoints before the source's current head. */
static void raise_gate(const struct snapshot *snapshot, struct config_entry *entry)
{
    if (fault_on(snapshot->writer->context, FAULT_ACTIVATE_BEFORE_CONSISTENT)) return;
    entry->no_checkpoint_before = max_i64(entry->no_checkpoint_before, source_head(snapshot));
}

/* A fetch may end inside a source transaction, and the resume LSN with it. */
static bool may_commit(const struct snapshot *snapshot)
{
    struct source *source = snapshot->writer->options.source;
    int64_t lsn = snapshot->commit_lsn;
    if (lsn == NO_LSN || lsn > source_head(snapshot)) return false;
    if (lsn == 0) return true;
    struct source_entry entry = source->methods->entry(source, lsn);
    return entry_is_marker(&entry) || entry.ends_transaction;
}

/* Each table ends with a commit, which can publish only for a config that does not use the table.
 */
static enum status finish_table(struct snapshot *snapshot, int64_t now_ms,
                                struct snapshot_result *result)
{
    struct writer *writer = snapshot->writer;
    struct replication_stream stream;
    struct source_table table;
    bool open = false;
    enum status status = writer_begin_step(writer, &stream);
    if (status == STATUS_OK) status = reload_table(snapshot, &table, &open);
    if (status != STATUS_OK) return status;

    result->rows = snapshot->rows_flushed;
    if (!open) return choose_table(snapshot);

    table.snapshot_done = true;
    table.last_key = (struct bson_item){0};
    vector_each (config, &writer->configs)
        if (memberships_serve(&table.ids, config))
            raise_gate(snapshot, stream_entry(&stream, &config->id));

    struct transaction transaction = transaction_new(&writer->step);
    source_table_put(&table, &writer->step, &transaction);
    status = writer_flush_once(writer, &stream, now_ms, &transaction);
    if (status == STATUS_OK && may_commit(snapshot))
        status = checkpoint_publish(writer, &stream, now_ms, snapshot->commit_lsn, &transaction,
                                    &(struct commit_result){0});
    else
        stream_put(&stream, &writer->step, &transaction);
    if (status == STATUS_OK) status = store_apply(writer->context, &transaction);
    return status == STATUS_OK ? choose_table(snapshot) : status;
}

/* The service reads until a page is empty, so it finds rows that came after a short page. */
static enum status read_on_or_finish(struct snapshot *snapshot, int64_t now_ms,
                                     struct snapshot_result *result)
{
    enum status status = snapshot->page.count ? read_page(snapshot, result) : STATUS_OK;
    if (status != STATUS_OK) return status;
    if (snapshot->next == SNAPSHOT_TABLE_DONE) return finish_table(snapshot, now_ms, result);
    result->step = SNAPSHOT_PAGE_READ;
    return STATUS_OK;
}

static enum status mark_done(struct snapshot *snapshot, int64_t now_ms,
                             struct replication_stream *stream, struct snapshot_result *result)
{
    struct writer *writer = snapshot->writer;
    vector_each (config, &writer->configs) {
        struct config_entry *entry = stream_entry(stream, &config->id);
        entry->snapshot_done = true;
        raise_gate(snapshot, entry);
    }

    struct transaction transaction = transaction_new(&writer->step);
    struct commit_result commit = {0};
    enum status status = STATUS_OK;
    if (fault_on(writer->context, FAULT_ACTIVATE_BEFORE_CONSISTENT))
        status =
            checkpoint_publish(writer, stream, now_ms, stream->resume_lsn, &transaction, &commit);
    else
        stream_put(stream, &writer->step, &transaction);

    snapshot->next = SNAPSHOT_NOTHING;
    result->configs_changed = commit.configs_changed;
    return status == STATUS_OK ? store_apply(writer->context, &transaction) : status;
}

/* A restart of the streaming job may have added a source table since this step was chosen. */
static enum status finish_job(struct snapshot *snapshot, int64_t now_ms,
                              struct snapshot_result *result)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(snapshot->writer, &stream);
    if (status == STATUS_OK) status = choose_table(snapshot);
    if (status != STATUS_OK) return status;

    result->step = snapshot->next;
    if (snapshot->next == SNAPSHOT_MARKED_DONE) return mark_done(snapshot, now_ms, &stream, result);
    return snapshot->next == SNAPSHOT_PAGE_READ ? read_page(snapshot, result) : STATUS_OK;
}

int64_t snapshot_page_bytes(const struct snapshot *snapshot)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < snapshot->page.count; i++)
        bytes += estimate_change(snapshot->page.rows[i].row);
    return bytes;
}

enum status snapshot_step(struct snapshot *snapshot, int64_t now_ms, struct snapshot_result *result)
{
    *result = (struct snapshot_result){.step = snapshot->next};
    const struct route *route = snapshot->route;
    enum status status = STATUS_OK;
    switch (snapshot->next) {
    case SNAPSHOT_PAGE_READ: status = read_page(snapshot, result); break;
    case SNAPSHOT_PAGE_FLUSHED: status = flush_page(snapshot, now_ms, result); break;
    case SNAPSHOT_TABLE_DONE: status = read_on_or_finish(snapshot, now_ms, result); break;
    case SNAPSHOT_MARKED_DONE:
        status = finish_job(snapshot, now_ms, result);
        route = result->step == SNAPSHOT_PAGE_READ ? snapshot->route : NULL;
        break;
    case SNAPSHOT_NOTHING: route = NULL; break;
    }
    if (route) result->table = route->table;
    result->done = status == STATUS_OK && snapshot->next == SNAPSHOT_NOTHING;
    return status;
}
