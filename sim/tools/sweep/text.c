/* The forms of output that are plain text: the terminal's, JSON and CSV. */
#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/host/terminal.h"
#include "sim/report/escape.h"
#include "sim/results/value.h"
#include "sim/tools/sweep/cost_report.h"
#include "sim/tools/sweep/output.h"
#include "sim/tools/sweep/table.h"

static struct text made_safe(struct arena *arena, struct text text)
{
    struct buffer safe = {.arena = arena};
    terminal_safe(&safe, text);
    return buffer_text(&safe);
}

static void write_grid(struct buffer *out, struct grid grid, struct arena *arena)
{
    size_t *widths = arena_array(arena, size_t, grid.width);
    for (size_t i = 0; i < grid.width * grid.height; i++) {
        grid.cells[i] = made_safe(arena, grid.cells[i]);
        widths[i % grid.width] = max_size(widths[i % grid.width], utf16_length(grid.cells[i]));
    }
    for (size_t i = 0; i < grid.width * grid.height; i++) {
        size_t blanks = 2 + widths[i % grid.width] - utf16_length(grid.cells[i]);
        memset(buffer_extend(out, blanks), ' ', blanks);
        buffer_append(out, grid.cells[i]);
        if ((i + 1) % grid.width == 0) buffer_byte(out, '\n');
    }
}

/* A sentence to a line, so that none is broken where a reader would search for it. */
static void write_sentences(struct buffer *out, struct text text)
{
    size_t start = out->size;
    terminal_safe(out, text);
    for (size_t at = start; at + 1 < out->size; at++)
        if (out->data[at] == '.' && out->data[at + 1] == ' ') out->data[at + 1] = '\n';
    if (text.size) buffer_byte(out, '\n');
}

void sweep_write_text(struct buffer *out, const struct sweep *sweep)
{
    write_sentences(out, sweep->answer);
    buffer_byte(out, '\n');
    vector_each (workload, &sweep->workloads) {
        terminal_safe(out, workload->name);
        buffer_format(out, " (profile %s)\n", profile_name(workload->points[0].counted.profile));
        if (sweep->workloads.count > 1) write_sentences(out, workload->advice);
        write_sentences(out, workload->note);
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            struct table table = table_of(sweep, workload, kind);
            if (table.rows.count == 0 || !table_is_shown(sweep, kind)) continue;
            buffer_format(out, "%s:\n", table.title);
            write_grid(out, table_grid(sweep, &table), sweep->arena);
        }
        buffer_byte(out, '\n');
    }
    if (table_is_shown(sweep, TABLE_COSTS)) write_sentences(out, baseline_meaning(sweep));
    write_sentences(out, sweep->rule);
}

/* A row of JSON or CSV: the workload and value, followed by the cells of one or two tables. */
struct record {
    VECTOR(const char *) names;
    VECTOR(struct bson_item) values;
    bool is_baseline;
};

typedef VECTOR(struct record) records;

static void record_add(struct record *record, const char *name, struct bson_item value)
{
    vector_push(&record->names, name);
    vector_push(&record->values, value);
}

static void record_add_cells(struct record *record, const struct table *table, size_t row)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].name)
            record_add(record, table->columns[i].name, table->rows.items[row].cells[i]);
}

static struct bson_item value_of(const struct axis *axis, int64_t value)
{
    if (axis->knob->kind == KNOB_COST)
        return value % US_PER_MS ? item_real((double)value / US_PER_MS)
                                 : item_i64(value / US_PER_MS);
    if (axis->knob->kind != KNOB_CHOICE) return item_i64(value);
    return item_string(text_of(axis_spelling(axis, value)));
}

static records records_of(const struct sweep *sweep, bool of_server)
{
    records all = {.arena = sweep->arena};
    vector_each (workload, &sweep->workloads) {
        struct table table = table_of(sweep, workload, of_server ? TABLE_SERVER : TABLE_COSTS);
        struct table lag = table_of(sweep, workload, TABLE_LAG);
        struct table objects = table_of(sweep, workload, TABLE_OBJECTS);
        for (size_t i = 0; i < table.rows.count; i++) {
            const struct table_row *row = &table.rows.items[i];
            struct record record = {
                {.arena = sweep->arena}, {.arena = sweep->arena}, row->point->is_baseline};
            record_add(&record, "workload", item_string(workload->name));
            for (size_t j = 0; j < sweep->axis_count; j++)
                record_add(&record, sweep->axes[j].name,
                           record.is_baseline ? item_null()
                                              : value_of(&sweep->axes[j], row->point->values[j]));
            record_add(&record, "baseline", item_bool(record.is_baseline));
            record_add_cells(&record, &table, i);
            if (row->instance.data) {
                record_add(&record, "instance", item_string(row->instance));
                record_add_cells(&record, &lag, i);
            }
            if (!of_server) record_add_cells(&record, &objects, i);
            vector_push(&all, record);
        }
    }
    return all;
}

static void write_json_records(struct buffer *out, const char *name, const records *all,
                               bool of_baseline, bool of_values)
{
    json_key(out, name);
    buffer_byte(out, '[');
    vector_each (record, all) {
        if (record->is_baseline ? !of_baseline : !of_values) continue;
        json_element(out);
        /* Unlike a row's, these names need escaping: one may hold an instance's name. */
        buffer_byte(out, '{');
        for (size_t i = 0; i < record->names.count; i++)
            json_field_item(out, record->names.items[i], record->values.items[i]);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void write_json_limit(struct buffer *out, const struct axis *axis, const struct limit *limit)
{
    json_key(out, "limit");
    buffer_byte(out, '{');
    json_field_item(out, "knob", item_string(text_of(axis->name)));
    json_field_item(out, "value", limit->is_found ? value_of(axis, limit->value) : item_null());
    buffer_byte(out, '}');
}

static void write_json_point(struct buffer *out, const struct sweep *sweep, size_t index)
{
    buffer_byte(out, '{');
    for (size_t i = 0; i < sweep->axis_count; i++)
        json_field_item(out, sweep->axes[i].name,
                        value_of(&sweep->axes[i], sweep->workloads.items->points[index].values[i]));
    buffer_byte(out, '}');
}

static void write_json_choice(struct buffer *out, const struct sweep *sweep)
{
    struct ranking ranking =
        ranking_of(sweep, sweep->workloads.items, sweep->workloads.count, &sweep->charges);
    json_key(out, "choice");
    buffer_byte(out, '{');
    json_key(out, "best");
    write_json_point(out, sweep, ranking_best(sweep, &ranking));
    json_key(out, "range");
    buffer_byte(out, '[');
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        if (!ranking_chooses(sweep, &ranking, i)) continue;
        json_element(out);
        write_json_point(out, sweep, i);
    }
    buffer_byte(out, ']');
    bool is_at_edge = false;
    for (size_t i = 0; i < sweep->axis_count; i++)
        is_at_edge |= ranking_edge(sweep, &ranking, i) != 0;
    json_field_item(out, "at_edge", item_bool(is_at_edge));
    json_field_item(out, "noise", sweep->repeats > 1 ? item_real(ranking.noise) : item_null());
    buffer_byte(out, '}');
}

void sweep_write_json(struct buffer *out, const struct sweep *sweep)
{
    records counted = records_of(sweep, false), measured = records_of(sweep, true);
    buffer_byte(out, '{');
    write_json_records(out, "rows", &counted, false, true);
    write_json_records(out, "baseline", &counted, true, false);
    if (measured.count) write_json_records(out, "timings", &measured, true, true);
    if (sweep->limit.is_sought) write_json_limit(out, sweep->axes, &sweep->limit);
    if (sweep->report == &cost_report) write_json_choice(out, sweep);
    json_key(out, "workloads");
    buffer_byte(out, '[');
    vector_each (workload, &sweep->workloads) {
        json_element(out);
        buffer_byte(out, '{');
        json_field_item(out, "workload", item_string(workload->name));
        json_field_item(out, "profile",
                        item_string(text_of(profile_name(workload->points[0].counted.profile))));
        if (workload->note.size) json_field_item(out, "note", item_string(workload->note));
        json_field_item(out, "advice", item_string(workload->advice));
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
    json_field_item(out, "recommendation",
                    item_string(text_format(sweep->arena, "%.*s %.*s", TEXT_ARGS(sweep->answer),
                                            TEXT_ARGS(sweep->rule))));
    buffer_string(out, "}\n");
}

void sweep_write_csv(struct buffer *out, const struct sweep *sweep, bool of_server)
{
    records all = records_of(sweep, of_server);
    for (size_t i = 0; all.count && i < all.items[0].names.count; i++) {
        if (i) buffer_byte(out, ',');
        escape_csv(out, text_of(all.items[0].names.items[i]));
    }
    buffer_byte(out, '\n');
    vector_each (record, &all) {
        for (size_t i = 0; i < record->values.count; i++) {
            struct bson_item value = record->values.items[i];
            if (i) buffer_byte(out, ',');
            if (value.type == ITEM_STRING)
                escape_csv(out, value.bytes);
            else if (value.type != ITEM_NULL)
                item_write_json(out, value);
        }
        buffer_byte(out, '\n');
    }
}
