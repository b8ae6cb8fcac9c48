#include "core/replicate/snapshot_queue.h"

#include "core/base/number.h"
#include "core/catalog/sequence.h"
#include "core/rules/table_index.h"

/* Of a pattern: its definition, counted through all the configs, and its index there. */
struct place {
    int64_t definition, pattern;
};

#define LATE INT64_MAX /* The definition of a table that streaming met after the start. */

struct queued_table {
    struct oid id;
    struct place place;
    struct text name;
};

struct snapshot_queue snapshot_queue_new(struct writer *own, const struct writer *streaming)
{
    return (struct snapshot_queue){.writer = own,
                                   .newest_at_start = streaming->newest_at_start,
                                   .read_through = streaming->copied_through,
                                   .copied_through = streaming->copied_through,
                                   .tables.arena = &own->arena};
}

static bool is_to_copy(const struct writer *writer, const struct source_table *table)
{
    if (table->snapshot_done) return false;
    vector_each (config, &writer->configs)
        if (memberships_serve(&table->ids, config)) return true;
    return false;
}

/* The place of the first pattern that names the table. */
static struct place place_in_configs(struct writer *writer, struct text table)
{
    struct place place = {0};
    vector_each (config, &writer->configs) {
        for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
            definition_list reading = rules_reading(config->rules, kind, table, &writer->step);
            if (reading.count == 0) {
                place.definition += (int64_t)config->rules->definitions[kind].count;
                continue;
            }
            const struct definition *first = reading.items[0];
            place.definition += (int64_t)first->index;
            while (!table_pattern_matches(&first->tables.items[place.pattern], table))
                place.pattern++;
            return place;
        }
    }
    return place;
}

/* Tables are queued in the order of the configs, a wildcard's by name. Those that streaming met
 * later join the end of the queue, by age. */
static int compare_last_first(const void *a, const void *b)
{
    const struct queued_table *left = b, *right = a;
    int order = compare_i64(left->place.definition, right->place.definition);
    if (!order) order = compare_i64(left->place.pattern, right->place.pattern);
    if (!order && left->place.definition != LATE) order = text_compare(left->name, right->name);
    return order ? order : oid_compare(&left->id, &right->id);
}

static enum status take_new_tables(struct snapshot_queue *queue)
{
    struct writer *writer = queue->writer;
    struct source_tables tables;
    enum status status = source_tables_after(writer->context, writer->options.stream,
                                             &queue->read_through, &writer->step, &tables);
    if (status != STATUS_OK) return status;

    size_t known = queue->tables.count;
    vector_each (table, &tables) {
        if (is_to_copy(writer, table)) {
            bool is_late = oid_compare(&table->id, &queue->newest_at_start) > 0;
            struct place place =
                is_late ? (struct place){LATE, 0} : place_in_configs(writer, table->name);
            vector_push(
                &queue->tables,
                (struct queued_table){table->id, place, text_copy(&writer->arena, table->name)});
        }
        /* A loaded table's id may lie above those of tables that are still to come. */
        if (!source_table_number(&table->id)) continue;
        queue->read_through = table->id;
        if (queue->tables.count == 0) queue->copied_through = table->id;
    }
    if (queue->tables.count > known) vector_sort(&queue->tables, compare_last_first);
    return STATUS_OK;
}

static enum status first_named(struct writer *writer, struct text name, struct source_table *first,
                               bool *found)
{
    struct source_tables tables = {0};
    enum status status =
        source_tables_named(writer->context, writer->options.stream, name, &writer->step, &tables);
    vector_each (table, &tables) {
        if (*found || !is_to_copy(writer, table)) continue;
        *first = *table;
        *found = true;
    }
    return status;
}

enum status snapshot_queue_first(struct snapshot_queue *queue, struct text only,
                                 struct source_table *table, bool *found)
{
    struct writer *writer = queue->writer;
    *found = false;
    if (only.data) return first_named(writer, only, table, found);

    enum status status = take_new_tables(queue);
    while (status == STATUS_OK && !*found && queue->tables.count) {
        status = source_table_load(writer->context, writer->options.stream,
                                   &vector_last(&queue->tables)->id, &writer->step, table, found);
        *found = *found && is_to_copy(writer, table);
        if (status == STATUS_OK && !*found) queue->tables.count--;
    }
    return status;
}
