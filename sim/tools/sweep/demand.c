#include "sim/tools/sweep/demand.h"

#include <math.h>

#include "core/base/faults.h"

enum { MIB = 1 << 20 };

static void count_entries(struct demand *demand, const struct source_db *source,
                          const struct instance_record *record, struct stretch stretch)
{
    const int64_t *own = record->markers.items;
    size_t next_own = 0;
    double between = 1; /* The change that the stretch comes after. */
    for (int64_t lsn = stretch.after + 1; lsn <= stretch.last; lsn++) {
        struct source_entry entry = source_db_entry(source, lsn);
        while (next_own < record->markers.count && own[next_own] < lsn) next_own++;
        bool forces = false;
        if (!entry_is_marker(&entry)) {
            demand->changes++;
            demand->most_between = fmax(demand->most_between, ++between);
            demand->largest_row_bytes = fmax(demand->largest_row_bytes, (double)entry.row.size);
        } else if (entry.kind == ENTRY_STANDALONE_MARKER) {
            demand->standalone++;
            forces = demand->commits_at_standalone;
        } else if (next_own < record->markers.count && own[next_own] == lsn) {
            demand->own++;
        } else {
            demand->foreign++;
            forces = demand->commits_at_foreign;
        }
        demand->forced_flushes += forces && between > 0;
        if (forces) between = 0;
    }
}

/* The config decides how many rows a change brings to a flush, so this goes by the flushes that
 * covered the stretch. If the instance never got that far, its earlier flushes stand in. */
static void weigh_changes(struct demand *demand, const struct instance_record *record,
                          struct stretch stretch)
{
    struct flush_total from = {0}, to = {0};
    vector_each (total, &record->flushes) {
        if (to.lsn >= stretch.last) break;
        if (total->lsn <= stretch.after) from = *total;
        to = *total;
    }
    if (to.changes == from.changes) from = (struct flush_total){0};
    double scale = demand->changes / fmax(1, (double)(to.changes - from.changes));
    demand->rows = scale * (double)(to.rows - from.rows);
    demand->bytes = scale * (double)(to.bytes - from.bytes);
}

struct demand demand_of(const struct instance *instance, const struct instance_record *record,
                        struct stretch stretch)
{
    const struct source_db *source = &instance->world->source;
    const struct context *context = &instance->context;
    int64_t duration_ms = source_db_entry(source, stretch.last).time_ms -
                          source_db_entry(source, stretch.after).time_ms;
    /* With the second fault, the markers of instances that share it pass for its own. */
    bool is_confused = fault_on(context, FAULT_MARKER_ALWAYS_MINE);
    vector_each (other, &instance->world->instances)
        is_confused |= *other != instance && fault_on(context, FAULT_FOREIGN_BARRIER_COMMIT) &&
                       fault_on(&(*other)->context, FAULT_FOREIGN_BARRIER_COMMIT);
    struct demand demand = {.knobs = &record->knobs_under_load,
                            .commits_at_foreign = instance->policy == POLICY_SHARED || is_confused,
                            .commits_at_standalone =
                                instance->policy != POLICY_CURRENT ||
                                fault_on(context, FAULT_STANDALONE_MARKER_STORM),
                            .flushes_each_fetch = instance->policy == POLICY_CURRENT,
                            .duration_us = (double)duration_ms * US_PER_MS};
    count_entries(&demand, source, record, stretch);
    weigh_changes(&demand, record, stretch);
    return demand;
}

/* The rows that fill the buffer. The row that passes the limit in bytes is still taken. */
static struct bounds rows_per_flush(const struct demand *demand)
{
    double most_rows = (double)demand->knobs->flush_max_rows;
    double limit = (double)demand->knobs->flush_max_bytes, row = demand->bytes / demand->rows;
    return (struct bounds){fmin(most_rows, fmax(1, limit / row)),
                           fmin(most_rows, (limit + fmax(row, demand->largest_row_bytes)) / row)};
}

/* A flush comes when the buffer is full, at a marker that forces a commit, or after a fetch. It is
 * not known how those fall together, so there are at least as many as of the commonest kind, and at
 * most their sum. */
static struct bounds flushes_of(const struct demand *demand, double entries, double forced)
{
    if (demand->rows == 0) return (struct bounds){0, 0};
    struct bounds full = rows_per_flush(demand);
    double fetch = (double)demand->knobs->fetch_max_entries;
    double fetches = demand->flushes_each_fetch ? entries / fetch : 0;
    double rows_per_change = demand->rows / demand->changes;
    bool may_fill = forced == 0 || demand->most_between * rows_per_change >= full.least;
    double most = forced + fetches + (may_fill ? demand->rows / full.least : 0);
    if (fetches > 0)
        most = fmin(most, forced + fetches * ceil(fetch * rows_per_change / full.least - 1e-6));

    /* A flush is free if none of the changes since the last one is synced. */
    double synced = fmin(1, rows_per_change);
    double with_changes = fetches * demand->changes / entries;
    double least = fmax(demand->rows / full.most, synced * fmax(forced, with_changes));
    return (struct bounds){least, fmax(least, fmin(most, demand->rows))};
}

static double flush_us(const struct knobs *knobs)
{
    return (double)(knobs->flush_us + knobs->extra_flush_us);
}

static double by_size_us(const struct demand *demand, double entries)
{
    const struct knobs *knobs = demand->knobs;
    return entries * (double)knobs->read_us + demand->rows * (double)knobs->flush_row_us +
           demand->bytes / MIB * (double)knobs->flush_mib_us;
}

struct bounds demand_share(const struct demand *demand, double foreign)
{
    double entries = demand->changes + demand->standalone + foreign;
    double commits = demand->commits_at_standalone ? demand->standalone : 0;
    double forced = demand->forced_flushes;
    if (demand->commits_at_foreign) {
        if (foreign < demand->foreign)
            forced *= (commits + foreign) / (commits + demand->foreign);
        else
            forced = fmin(demand->changes, forced + foreign - demand->foreign);
        commits += foreign;
    }
    double certain_us = by_size_us(demand, entries) + commits * (double)demand->knobs->commit_us;
    struct bounds flushes = flushes_of(demand, entries, forced);
    double each_us = flush_us(demand->knobs);
    return (struct bounds){(certain_us + flushes.least * each_us) / demand->duration_us,
                           (certain_us + flushes.most * each_us) / demand->duration_us};
}

double demand_batch_us(const struct demand *demand)
{
    const struct knobs *knobs = demand->knobs;
    return (double)(knobs->marker_us + knobs->commit_us) + (demand->rows > 0 ? flush_us(knobs) : 0);
}

double demand_most_markers(const struct demand *demand)
{
    const struct knobs *knobs = demand->knobs;
    double causes = demand->changes + demand->standalone;
    double spare_us = fmax(0, demand->duration_us - by_size_us(demand, causes));
    bool each_has_rows = demand->rows >= demand->changes && demand->standalone == 0;
    double batch_us =
        each_has_rows ? demand_batch_us(demand) : (double)(knobs->marker_us + knobs->commit_us);
    return fmin(causes, spare_us / batch_us);
}
