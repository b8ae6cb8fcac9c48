/* The start of a run: a new stream's first LSN, and the source tables of a new config. */
#include "core/base/observer.h"
#include "core/replicate/job.h"

static enum status place_new_stream(struct writer *writer)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(writer, &stream);
    if (status != STATUS_OK || !writer_is_new(writer)) return status;

    struct source *source = writer->options.source;
    if (writer->options.from_beginning) {
        stream.resume_lsn = 0;
        vector_each (entry, &stream.configs) entry->snapshot_done = true;
    } else {
        stream.resume_lsn = source->methods->head(source);
    }
    writer_remember(writer, &stream);

    struct transaction transaction = transaction_new(&writer->step);
    stream_put(&stream, &writer->step, &transaction);
    return store_apply(writer->context, &transaction);
}

static void list_table(struct writer *writer, struct text name)
{
    if (map_find(&writer->routes, name)) return;
    struct route *route = route_for(writer, name);
    if (route->source_tables) vector_push(&writer->tables_to_reconcile, route->table);
}

/* A table that a config names gets a source table even if the source has no rows for it. */
static void list_named_table(struct writer *writer, const struct table_pattern *pattern)
{
    if (!table_pattern_names_one_table(pattern)) return;
    struct text schema = pattern->schema.data ? pattern->schema : TEXT("public");
    struct text qualified =
        text_format(&writer->step, "%.*s.%.*s", TEXT_ARGS(schema), TEXT_ARGS(pattern->name));
    if (map_find(&writer->routes, qualified)) return;
    list_table(writer, table_pattern_matches(pattern, pattern->name) ? pattern->name : qualified);
}

/* Lists the source's tables, oldest first, then those that only a config names. Source table ids
 * follow this order. */
static void list_tables(struct writer *writer)
{
    struct source *source = writer->options.source;
    struct text name;
    for (size_t i = 0; source->methods->table(source, i, &name); i++) list_table(writer, name);

    vector_each (config, &writer->configs)
        for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
            vector_each (definition, &config->rules->definitions[kind])
                vector_each (pattern, &(*definition)->tables) list_named_table(writer, pattern);
}

static enum status reconcile_next(struct writer *writer)
{
    struct replication_stream stream;
    enum status status = writer_begin_step(writer, &stream);
    if (status != STATUS_OK) return status;

    struct text table = writer->tables_to_reconcile.items[writer->tables_reconciled++];
    return route_resolve(writer, route_for(writer, table),
                         writer->needs_snapshot ? TABLE_MET_AT_START : TABLE_KNOWN_EMPTY);
}

static enum status start_stream(struct writer *writer)
{
    enum status status =
        configs_create_collections(writer->context, &writer->configs, &writer->step);
    bool is_new = writer_is_new(writer);
    if (status == STATUS_OK && is_new) status = place_new_stream(writer);
    /* For a stream that starts from the beginning, the present tables are there and empty. */
    if (status == STATUS_OK && (is_new || writer->needs_snapshot)) list_tables(writer);
    writer->start = START_TABLES;
    return status;
}

enum status writer_start_step(struct writer *writer, int64_t now_ms, bool *done)
{
    (void)now_ms;
    *done = writer->start == STARTED;
    if (*done) return STATUS_OK;

    enum status status =
        writer->start == START_STREAM ? start_stream(writer) : reconcile_next(writer);
    if (status != STATUS_OK || writer->tables_reconciled < writer->tables_to_reconcile.count)
        return status;

    writer->start = STARTED;
    *done = true;
    struct notice started = {.kind = NOTICE_JOB_STARTED,
                             .job = {writer->options.stream, writer->resume_lsn}};
    observer_notify(writer->context, &started);
    return STATUS_OK;
}
