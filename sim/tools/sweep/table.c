#include "sim/tools/sweep/table.h"

#include <inttypes.h>
#include <math.h>

#include "sim/results/value.h"
#include "sim/tools/sweep/report_kind.h"

static const struct column cost_columns[] = {
    {"chunks", "documents", UNIT_PLAIN},
    {"stored_bytes", "stored", UNIT_BYTES},
    {"writes", "writes", UNIT_PLAIN},
    {"written_bytes", "written", UNIT_BYTES},
    {"rewritten_bytes", "rewritten", UNIT_BYTES},
    {"reads", "reads", UNIT_PLAIN},
    {"read_bytes", "read", UNIT_BYTES},
    {"wasted_bytes", "in vain", UNIT_BYTES},
    {"documents_handled", NULL, UNIT_PLAIN},
    {"work_bytes", "work", UNIT_BYTES},
};

static const struct column lag_columns[] = {
    {"max_lag_ms", "max lag (ms)", UNIT_PLAIN},   {"commits", "commits", UNIT_PLAIN},
    {"flushes", "flushes", UNIT_PLAIN},           {"caught_up_ms", "caught up (ms)", UNIT_PLAIN},
    {"ack_wait_ms", "ack wait (ms)", UNIT_PLAIN}, {"lag_settles", "settles", UNIT_VERDICT},
    {"utilization", "utilization", UNIT_RATIO},
};

static const struct column server_columns[] = {
    {"write_seconds", "write", UNIT_SECONDS},
    {"compact_seconds", "compact", UNIT_SECONDS},
    {"read_seconds", "read", UNIT_SECONDS},
    {"total_seconds", "total", UNIT_SECONDS},
    {"least_seconds", "fastest", UNIT_SECONDS},
    {"most_seconds", "slowest", UNIT_SECONDS},
    {"processor_seconds", "processor", UNIT_SECONDS},
    {"against_best", "to best", UNIT_RATIO},
    {"data_bytes", "data", UNIT_BYTES},
    {"storage_bytes", "on disk", UNIT_BYTES},
    {"index_bytes", "index", UNIT_BYTES},
};

static const struct column object_columns[] = {
    {"inline_bytes", "held in MongoDB", UNIT_BYTES},
    {"mongodb_bytes", "written and read", UNIT_BYTES},
    {NULL, "work", UNIT_BYTES}, /* JSON and CSV have it among the counted costs. */
    {"object_requests", NULL, UNIT_PLAIN},
    {"object_puts", "puts", UNIT_PLAIN},
    {"object_gets", "gets", UNIT_PLAIN},
    {"object_deletes", "deletes", UNIT_PLAIN},
    {"object_bytes", "put and got", UNIT_BYTES},
};

static void add_row(struct table *table, const struct point *point, struct text instance,
                    const struct bson_item *cells)
{
    cells = arena_copy(table->rows.arena, cells, table->column_count * sizeof *cells);
    vector_push(&table->rows, (struct table_row){point, instance, cells});
}

static void add_costs(struct table *table, const struct point *point, const struct charges *charges)
{
    vector_each (figures, &point->counted.instances) {
        const struct costs *costs = &figures->costs;
        const struct bson_item cells[COUNT_OF(cost_columns)] = {
            item_i64(costs->chunks),          item_i64(costs->stored_bytes),
            item_i64(costs->writes),          item_i64(costs->written_bytes),
            item_i64(costs->rewritten_bytes), item_i64(costs->reads),
            item_i64(costs->read_bytes),      item_i64(costs->wasted_bytes),
            item_i64(costs->documents),       item_i64(work_bytes(costs, charges))};
        add_row(table, point, figures->instance, cells);
    }
}

static void add_objects(struct table *table, const struct point *point,
                        const struct charges *charges)
{
    vector_each (figures, &point->counted.instances) {
        const struct costs *costs = &figures->costs;
        const struct object_figures *objects = &figures->objects;
        const struct bson_item cells[COUNT_OF(object_columns)] = {
            item_i64(costs->stored_bytes - objects->offloaded_bytes),
            item_i64(costs->written_bytes + costs->read_bytes),
            item_i64(work_bytes(costs, charges)),
            item_i64(objects->puts + objects->gets),
            item_i64(objects->puts),
            item_i64(objects->gets),
            item_i64(objects->deletes),
            item_i64(objects->bytes)};
        add_row(table, point, figures->instance, cells);
    }
}

static void add_lag(struct table *table, const struct point *point)
{
    vector_each (figures, &point->counted.instances) {
        const struct lag *lag = &figures->lag;
        const struct outlook *outlook = &figures->outlook;
        const struct bson_item cells[COUNT_OF(lag_columns)] = {
            integer_if(figures->is_caught_up, lag->max_lag_ms),
            item_i64(lag->commits),
            item_i64(lag->flushes),
            integer_if(figures->is_caught_up, lag->caught_up_ms),
            integer_if(figures->is_acknowledged, lag->ack_wait_ms),
            outlook->trend == TREND_UNKNOWN ? item_null()
                                            : item_bool(outlook->trend == TREND_SETTLES),
            outlook->utilization < 0 ? item_null()
                                     : item_real(round(outlook->utilization * 1000) / 1000)};
        if (figures->instance.data) add_row(table, point, figures->instance, cells);
    }
}

static void add_server(struct table *table, const struct point *point)
{
    const struct spread *timings = point->timings;
    double processor = timings[TIMING_PROCESSOR].median;
    const struct server_sizes *sizes = &point->counted.sizes;
    const struct bson_item cells[COUNT_OF(server_columns)] = {
        item_real(timings[TIMING_WRITE].median),
        item_real(timings[TIMING_COMPACT].median),
        item_real(timings[TIMING_READ].median),
        item_real(timings[TIMING_TOTAL].median),
        item_real(timings[TIMING_TOTAL].least),
        item_real(timings[TIMING_TOTAL].most),
        processor > 0 ? item_real(processor) : item_null(),
        item_real(point->against_best),
        integer_if(sizes->known, sizes->data_bytes),
        integer_if(sizes->known, sizes->storage_bytes),
        integer_if(sizes->known, sizes->index_bytes)};
    add_row(table, point, (struct text){0}, cells);
}

struct table table_of(const struct sweep *sweep, const struct workload *workload,
                      enum table_kind kind)
{
    static const struct table empty[TABLE_KINDS] = {
        {"Counted costs, the same on every backend", cost_columns, COUNT_OF(cost_columns), {0}},
        {"Lag, in virtual time", lag_columns, COUNT_OF(lag_columns), {0}},
        {"Measured on MongoDB: median times, and sizes of bucket data",
         server_columns,
         COUNT_OF(server_columns),
         {0}},
        {"MongoDB's bytes, and requests for objects",
         object_columns,
         COUNT_OF(object_columns),
         {0}}};
    struct table table = empty[kind];
    table.rows.arena = sweep->arena;
    if (kind == TABLE_SERVER && sweep->checkout)
        table.title = "Measured on the real service: median times";
    for (size_t i = 0; i < sweep_point_count(sweep); i++) {
        if (kind == TABLE_COSTS) add_costs(&table, &workload->points[i], &sweep->charges);
        if (kind == TABLE_OBJECTS) add_objects(&table, &workload->points[i], &sweep->charges);
        if (kind == TABLE_LAG) add_lag(&table, &workload->points[i]);
        if (kind == TABLE_SERVER && sweep->repeats) add_server(&table, &workload->points[i]);
    }
    return table;
}

bool table_is_shown(const struct sweep *sweep, enum table_kind kind)
{
    /* Whatever the question, one who has waited for the real service is shown its times. */
    return (kind == TABLE_SERVER && sweep->checkout) || sweep->report->tables & 1U << kind;
}

struct bson_item table_cell(const struct table *table, const struct table_row *row,
                            const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].name && strcmp(table->columns[i].name, name) == 0)
            return row->cells[i];
    UNREACHABLE();
}

struct text shown_bytes(struct arena *arena, int64_t bytes)
{
    if (bytes < 1024) return text_format(arena, "%" PRId64, bytes);
    double scaled = (double)bytes / 1024;
    const char *suffix = "kMG";
    for (; scaled >= 1024 && suffix[1]; suffix++) scaled /= 1024;
    return text_format(arena, "%.1f%c", scaled, *suffix);
}

static struct text shown_cell(struct arena *arena, struct bson_item cell, enum unit unit)
{
    if (cell.type == ITEM_NULL) return unit == UNIT_VERDICT ? TEXT("too short to tell") : TEXT("-");
    if (cell.type == ITEM_BOOL) return cell.integer ? TEXT("yes") : TEXT("no");
    switch (unit) {
    case UNIT_BYTES: return shown_bytes(arena, cell.integer);
    case UNIT_SECONDS: return text_format(arena, "%.3fs", cell.real);
    case UNIT_RATIO: return text_format(arena, "%.2f", cell.real);
    case UNIT_PLAIN:
    case UNIT_VERDICT: break;
    }
    return text_format(arena, "%" PRId64, cell.integer);
}

/* A server may withhold sizes or processor time, and a column of dashes says nothing. */
static bool column_is_shown(const struct table *table, size_t column)
{
    bool has_figure = table->columns != server_columns;
    vector_each (row, &table->rows) has_figure |= row->cells[column].type != ITEM_NULL;
    return has_figure && table->columns[column].heading;
}

struct grid table_grid(const struct sweep *sweep, const struct table *table)
{
    VECTOR(struct text) cells = {.arena = sweep->arena};
    bool names_instances = table->rows.items[0].instance.data;
    for (size_t i = 0; i < sweep->axis_count; i++)
        vector_push(&cells, text_of(sweep->axes[i].name));
    if (names_instances) vector_push(&cells, TEXT("instance"));
    bool *is_shown = arena_array(sweep->arena, bool, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        is_shown[i] = column_is_shown(table, i);
        if (is_shown[i]) vector_push(&cells, text_of(table->columns[i].heading));
    }
    size_t width = cells.count, height = 1;

    vector_each (row, &table->rows) {
        const struct point *point = row->point;
        if (point->is_baseline && !table_is_shown(sweep, TABLE_COSTS)) continue;
        height++;
        for (size_t i = 0; i < sweep->axis_count; i++) {
            const char *value = axis_spelling(&sweep->axes[i], point->values[i]);
            vector_push(&cells, text_of(!point->is_baseline ? value : i ? "-" : "baseline"));
        }
        if (names_instances) vector_push(&cells, row->instance);
        for (size_t i = 0; i < table->column_count; i++)
            if (is_shown[i])
                vector_push(&cells,
                            shown_cell(sweep->arena, row->cells[i], table->columns[i].unit));
    }
    return (struct grid){width, height, cells.items};
}
