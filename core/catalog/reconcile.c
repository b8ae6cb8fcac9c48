/* Finding the source tables that hold a table's definitions, and adding one for the rest. */
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/catalog/sequence.h"
#include "core/catalog/source_table.h"
#include "core/rules/table_index.h"

struct reconciliation {
    struct context *context;
    struct arena *arena;
    const struct stored_configs *configs;
    int64_t stream;
    struct memberships wanted, uncovered;
    struct transaction transaction;
    struct source_tables *in_use;
};

static struct memberships wanted_ids(const struct stored_configs *configs, struct text table,
                                     struct arena *arena)
{
    struct memberships wanted;
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
        VECTOR(int64_t) ids = {.arena = arena};
        vector_each (config, configs) {
            definition_list readers = rules_reading(config->rules, kind, table, arena);
            vector_each (reader, &readers)
                vector_push(&ids, config->mappings[kind].items[(*reader)->index].id);
        }
        wanted.of[kind] = id_set_of(ids.items, ids.count);
    }
    return wanted;
}

static bool replaced_by_newest(const struct reconciliation *job, const struct source_table *table)
{
    const struct stored_config *newest = vector_last(job->configs);
    return memberships_serve(&job->wanted, newest) && !memberships_serve(&table->ids, newest);
}

static enum status use_candidate(struct reconciliation *job, struct source_table table)
{
    size_t stored_count = memberships_count(&table.ids);
    bool kept_rows = memberships_keep_rows(&table.ids);
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        table.ids.of[kind] = id_set_both(job->arena, &table.ids.of[kind], &job->wanted.of[kind]);
    size_t covered_count = memberships_count(&table.ids);
    if (!covered_count) {
        mark_hit(job->context, MARK_TABLE_UNUSED);
        return STATUS_OK;
    }

    size_t uncovered_count = memberships_count(&job->uncovered);
    job->uncovered = memberships_minus(job->arena, &job->uncovered, &table.ids);
    if (memberships_count(&job->uncovered) + covered_count != uncovered_count)
        return error_refuse(job->context->error, "overlapping-tables",
                            "two source tables of '%.*s' hold the same definition id",
                            TEXT_ARGS(table.name));

    if (fault_on(job->context, FAULT_DEPLOY_DROPS_ACTIVE_TABLE) &&
        replaced_by_newest(job, &table)) {
        source_table_delete(&table, job->arena, &job->transaction);
        return STATUS_OK;
    }
    /* The rest of the snapshot will skip the unwanted ids, so remove them from the table. */
    if (covered_count < stored_count && !table.snapshot_done)
        source_table_put(&table, job->arena, &job->transaction);
    /* Cleanup may have dropped the records without having stored `records_dropped` yet. */
    if (kept_rows && !memberships_keep_rows(&table.ids)) table.records_dropped = true;
    job->in_use->items[job->in_use->count++] = table;
    return STATUS_OK;
}

/* No config may publish a checkpoint while one of its tables is unfinished. */
static enum status hold_back_configs(struct reconciliation *job, const struct memberships *ids)
{
    struct replication_stream stream;
    enum status status = stream_load(job->context, job->stream, job->arena, &stream);
    if (status != STATUS_OK) return status;
    bool changed = false;
    vector_each (config, job->configs) {
        struct config_entry *entry = stream_entry(&stream, &config->id);
        if (!entry || !entry->snapshot_done || !memberships_serve(ids, config)) continue;
        entry->snapshot_done = false;
        mark_hit(job->context, MARK_TABLE_BORN_DURING_DEPLOY);
        changed = true;
    }
    if (changed) stream_put(&stream, job->arena, &job->transaction);
    return STATUS_OK;
}

static enum status add_table(struct reconciliation *job, struct text name, enum table_origin origin)
{
    struct catalog_counters counters;
    enum status status = catalog_counters_load(job->context, job->arena, &counters);
    if (status != STATUS_OK) return status;
    counters.source_tables++;
    catalog_counters_put(counters, job->arena, &job->transaction);

    struct source_table table = {.id =
                                     oid_numbered(SOURCE_TABLE_FIRST_BYTE, counters.source_tables),
                                 .stream = job->stream,
                                 .name = text_copy(job->arena, name),
                                 .ids = job->uncovered,
                                 .snapshot_done = origin == TABLE_KNOWN_EMPTY};
    source_table_put(&table, job->arena, &job->transaction);
    if (job->in_use->count) mark_hit(job->context, MARK_TABLE_SPLIT);
    job->in_use->items[job->in_use->count++] = table;
    if (origin == TABLE_MET_AT_START && fault_on(job->context, FAULT_LATE_TABLE_UNAWAITED))
        return STATUS_OK;
    return table.snapshot_done ? STATUS_OK : hold_back_configs(job, &table.ids);
}

/* Creates each collection after its source table is stored, so that cleanup can always find it.
 * Older tables' collections are created too, in case an earlier run died between the two steps. */
static enum status create_record_collections(struct reconciliation *job)
{
    vector_each (table, job->in_use) {
        if (table->records_dropped) continue;
        struct collection records = source_table_records(table);
        enum status status = store_create(job->context, &records);
        if (status != STATUS_OK) return status;
    }
    return STATUS_OK;
}

enum status source_tables_reconcile(struct context *context, const struct stored_configs *configs,
                                    struct text name, enum table_origin origin, struct arena *arena,
                                    struct source_tables *in_use)
{
    *in_use = (struct source_tables){0};
    struct memberships wanted = wanted_ids(configs, name, arena);
    if (memberships_empty(&wanted)) return STATUS_OK;
    struct reconciliation job = {.context = context,
                                 .arena = arena,
                                 .configs = configs,
                                 .stream = configs->items[0].stream,
                                 .wanted = wanted,
                                 .uncovered = wanted,
                                 .transaction = transaction_new(arena),
                                 .in_use = in_use};

    struct source_tables candidates = {0};
    enum status status = source_tables_named(context, job.stream, name, arena, &candidates);
    in_use->items = arena_array(arena, struct source_table, candidates.count + 1);
    for (size_t i = 0; status == STATUS_OK && i < candidates.count; i++)
        status = use_candidate(&job, candidates.items[i]);

    if (status == STATUS_OK && !memberships_empty(&job.uncovered))
        status = add_table(&job, name, origin);
    if (status == STATUS_OK) status = store_apply(context, &job.transaction);
    if (status == STATUS_OK) status = create_record_collections(&job);
    return status;
}
