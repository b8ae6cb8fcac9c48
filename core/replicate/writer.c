/* Opening and closing a writer, and buffering its changes. */
#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/number.h"
#include "core/base/observer.h"
#include "core/base/utf8.h"
#include "core/replicate/job.h"

void writer_remember(struct writer *writer, const struct replication_stream *stream)
{
    writer->resume_lsn = stream->resume_lsn;
    writer->checkpoint_lsn = 0;
    writer->needs_snapshot = writer->is_deploying = false;
    vector_each (entry, &stream->configs) {
        if (!state_is_live(entry->state)) continue;
        writer->checkpoint_lsn = max_i64(writer->checkpoint_lsn, entry->lsn);
        writer->is_deploying |= entry->state == STATE_PROCESSING;
        writer->needs_snapshot |= !entry->snapshot_done;
    }
}

bool writer_has_configs_of(const struct writer *writer, const struct replication_stream *stream)
{
    size_t live = 0;
    vector_each (entry, &stream->configs) {
        if (!state_is_live(entry->state)) continue;
        if (live == writer->configs.count) return false;
        if (!oid_equal(&entry->id, &writer->configs.items[live++].id)) return false;
    }
    return live > 0 && live == writer->configs.count;
}

enum status writer_refuse_stale(const struct writer *writer)
{
    return error_set(writer->context->error, STATUS_CONFLICT,
                     "the live configs of replication stream %lld have changed",
                     (long long)writer->options.stream);
}

enum status writer_refuse_unsupported(const struct writer *writer)
{
    return error_refuse(writer->context->error, "unsupported", "%s", writer->unsupported);
}

enum status writer_begin_step(struct writer *writer, struct replication_stream *stream)
{
    if (writer->unsupported) return writer_refuse_unsupported(writer);
    arena_reset(&writer->step);
    enum status status =
        stream_load(writer->context, writer->options.stream, &writer->step, stream);
    if (status != STATUS_OK) return status;
    if (!writer_has_configs_of(writer, stream)) return writer_refuse_stale(writer);
    writer_remember(writer, stream);
    return STATUS_OK;
}

static enum status read_configs(struct writer *writer)
{
    struct context *context = writer->context;
    struct replication_stream stream;
    enum status status = stream_load(context, writer->options.stream, &writer->step, &stream);
    if (status != STATUS_OK) return status;
    writer_remember(writer, &stream);

    status = configs_load_live(context, &stream, &writer->arena, &writer->configs);
    if (status != STATUS_OK) return status;
    return writer->configs.count ? STATUS_OK : writer_refuse_stale(writer);
}

static enum status read_tables(struct writer *writer)
{
    struct arena *arena = &writer->arena;
    struct source_tables tables;
    enum status status =
        source_tables_load(writer->context, writer->options.stream, arena, &tables);
    if (status != STATUS_OK) return status;
    vector_each (table, &tables) {
        writer->may_have_tombstones |= table->latest_pending_delete != 0;
        struct map_entry *entry = map_add(&writer->stored_tables, table->name, NULL);
        if (!entry->value) entry->value = arena_new(arena, source_table_list);
        source_table_list *namesakes = entry->value;
        namesakes->arena = arena;
        vector_push(namesakes, table);
    }
    return STATUS_OK;
}

enum status writer_open_bare(struct context *context, const struct writer_options *options,
                             struct writer **opened)
{
    struct writer *writer = heap_new(struct writer);
    writer->context = context;
    writer->options = *options;
    writer->routes.arena = writer->stored_tables.arena = &writer->arena;
    writer->unresolved.arena = &writer->arena;
    writer->tables_to_reconcile.arena = &writer->arena;

    enum status status = read_configs(writer);
    if (status != STATUS_OK) writer_close(writer);
    *opened = status == STATUS_OK ? writer : NULL;
    return status;
}

enum status writer_open(struct context *context, const struct writer_options *options,
                        struct writer **opened)
{
    enum status status = writer_open_bare(context, options, opened);
    if (status == STATUS_OK) status = read_tables(*opened);
    if (status == STATUS_OK) return status;
    writer_close(*opened);
    *opened = NULL;
    return status;
}

void writer_close(struct writer *writer)
{
    if (!writer) return;
    vector_free(&writer->buffer);
    custom_queue_clear(&writer->checkpoints);
    evaluation_free(&writer->evaluation);
    buffer_free(&writer->name);
    buffer_free(&writer->buckets);
    buffer_free(&writer->lookups);
    map_free(&writer->produced);
    arena_free(&writer->truncation.arena);
    arena_free(&writer->step);
    arena_free(&writer->arena);
    free(writer);
}

bool writer_is_new(const struct writer *writer) { return writer->resume_lsn == NO_LSN; }

int64_t writer_resume_lsn(const struct writer *writer) { return max_i64(writer->resume_lsn, 0); }

bool writer_needs_snapshot(const struct writer *writer) { return writer->needs_snapshot; }

bool writer_is_deploying(const struct writer *writer) { return writer->is_deploying; }

size_t writer_buffered(const struct writer *writer)
{
    return writer->buffer.count - writer->stored + writer->checkpoints.entries.count;
}

/* The service's guess at a row's size, which decides where it flushes by itself. */
static int64_t estimate_row(struct text row)
{
    enum { OVERHEAD = 12, NULL_BYTES = 4, NUMBER_BYTES = 8 };
    if (!row.data) return OVERHEAD;

    size_t bytes = 0;
    for (struct doc_cursor column = doc_fields(row); doc_next(&column);) {
        bytes += OVERHEAD + utf16_length(column.name);
        if (column.item.type == ITEM_STRING)
            bytes += utf16_length(column.item.bytes);
        else if (column.item.type == ITEM_BINARY)
            bytes += column.item.bytes.size;
        else
            bytes += column.item.type == ITEM_NULL ? NULL_BYTES : NUMBER_BYTES;
    }
    return (int64_t)bytes;
}

int64_t estimate_change(struct text row)
{
    return estimate_row((struct text){0}) + estimate_row(row); /* Before and after. */
}

struct flush_load writer_load(const struct writer *writer)
{
    if (!writer_buffered(writer)) return (struct flush_load){0};
    return (struct flush_load){1, writer->load_rows, writer->load_bytes};
}

bool writer_buffer(struct writer *writer, const struct change *change)
{
    vector_push(&writer->buffer, *change);
    if (change->kind == ENTRY_TRUNCATE) return writer->is_full = true;

    const struct knobs *knobs = &writer->context->knobs;
    int64_t bytes = estimate_change(change->row);
    size_t target = change->next_target;
    do {
        writer->load_rows++;
        writer->load_bytes += bytes;
        writer->is_full = writer->load_rows >= knobs->flush_max_rows ||
                          writer->load_bytes > knobs->flush_max_bytes;
    } while (++target < change->route->targets.count && !writer->is_full);

    if (target < change->route->targets.count) {
        writer->overflow = *change;
        writer->overflow.next_target = vector_last(&writer->buffer)->end_target = target;
    }
    return writer->is_full;
}

void writer_empty_buffer(struct writer *writer)
{
    struct change overflow = writer->overflow;
    writer->buffer.count = writer->stored = 0;
    writer->load_rows = writer->load_bytes = 0;
    writer->is_full = false;
    writer->overflow.route = NULL;
    if (overflow.route) writer_buffer(writer, &overflow);
}

static struct route *meet(struct writer *writer, struct text table)
{
    struct route *route = route_for(writer, table);
    if (route->state == ROUTE_UNUSED && route->source_tables) {
        route->state = ROUTE_UNRESOLVED;
        vector_push(&writer->unresolved, route);
    }
    return route;
}

bool writer_meet(struct writer *writer, struct text table)
{
    return meet(writer, table)->state == ROUTE_UNRESOLVED;
}

bool writer_save(struct writer *writer, const struct source_entry *entry)
{
    REQUIRE(writer->start == STARTED && !entry_is_marker(entry));
    struct route *route = meet(writer, entry->table);
    struct change change = {
        .route = route, .kind = entry->kind, .lsn = entry->lsn, .key = entry->key};
    if (entry->kind == ENTRY_INSERT || entry->kind == ENTRY_UPDATE) change.row = entry->row;
    if (entry->kind == ENTRY_UPDATE && !item_equal(entry->old_key, entry->key))
        change.old_key = entry->old_key;

    if (entry->kind != ENTRY_TRUNCATE) {
        /* Each event id lies in exactly one of the source tables. */
        bool from_each = fault_on(writer->context, FAULT_EVENT_FIRES_TWICE);
        for (size_t times = from_each ? route->source_tables : 1; times > 0; times--)
            events_fire(writer, &route->wanted[DEFINITION_EVENT], &change);
    }
    struct notice saved = {.kind = NOTICE_CHANGE_SAVED,
                           .job = {writer->options.stream, entry->lsn}};
    observer_notify(writer->context, &saved);

    if (readers_keep_rows(route->wanted)) return writer_buffer(writer, &change);
    explain(writer->context,
            "stores nothing for position %" PRId64 ": no bucket or lookup reads %.*s", entry->lsn,
            NAME_ARGS(entry->table));
    return false;
}
