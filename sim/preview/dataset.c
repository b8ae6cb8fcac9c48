#include "sim/preview/dataset.h"

#include <strings.h>

#include "sim/host/terminal.h"

enum { ROWS_BETWEEN_PROGRESS = 1 << 16 };

struct reading {
    struct table_visitor visitor;
    struct dataset *dataset;
    struct data_table *table;
    struct error *error;
    struct progress progress;
};

/* Where the table is, or would go. */
static size_t place_of(const struct dataset *dataset, struct text name)
{
    size_t low = 0;
    for (size_t high = dataset->tables.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (text_compare(dataset->tables.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct data_table *dataset_table(const struct dataset *dataset, struct text name)
{
    size_t place = place_of(dataset, name);
    if (place == dataset->tables.count) return NULL;
    const struct data_table *table = &dataset->tables.items[place];
    return text_equal(table->name, name) ? table : NULL;
}

struct data_table *dataset_add_table(struct dataset *dataset, struct text name)
{
    struct arena *arena = dataset->tables.arena;
    size_t place = place_of(dataset, name), later = dataset->tables.count - place;
    if (later && text_equal(dataset->tables.items[place].name, name))
        return &dataset->tables.items[place];
    vector_reserve(&dataset->tables, 1);
    struct data_table *table = &dataset->tables.items[place];
    memmove(table + 1, table, later * sizeof *table);
    dataset->tables.count++;
    *table = (struct data_table){.name = text_copy(arena, name),
                                 .rows.arena = arena,
                                 .columns.arena = arena,
                                 .types.arena = arena};
    return table;
}

static enum status take_table(struct table_visitor *self, const struct table_summary *summary)
{
    struct reading *reading = (struct reading *)self;
    struct arena *arena = reading->dataset->tables.arena;
    if (dataset_table(reading->dataset, summary->name))
        return error_set(reading->error, STATUS_BAD_INPUT, "table %.*s is given twice",
                         TEXT_ARGS(summary->name));
    struct data_table *table = reading->table = dataset_add_table(reading->dataset, summary->name);
    for (size_t i = 0; i < summary->column_count; i++) {
        const struct table_column *column = &summary->columns[i];
        struct text name = text_copy(arena, column->name);
        vector_push(&table->columns, name.data);
        vector_push(&table->types,
                    (struct table_column){name, column->type, .is_key = column->is_key});
    }
    table->note = text_copy(arena, summary->note);
    vector_reserve(&table->rows, (size_t)summary->rows);
    return STATUS_OK;
}

static enum status take_row(struct table_visitor *self, struct bson_item key, struct text row)
{
    struct reading *reading = (struct reading *)self;
    struct arena *arena = reading->dataset->tables.arena;
    struct data_table *table = reading->table;
    vector_push(&table->rows, (struct source_row){item_copy(arena, key), text_copy(arena, row)});
    if (table->rows.count % ROWS_BETWEEN_PROGRESS == 0)
        progress_show(&reading->progress, "Reading table %zu: %zu rows",
                      reading->dataset->tables.count, table->rows.count);
    return STATUS_OK;
}

enum status dataset_read(struct dataset *dataset, const struct tables_request *request,
                         struct error *error)
{
    struct reading reading = {
        .visitor = {take_table, take_row}, .dataset = dataset, .error = error};
    progress_show(&reading.progress, "Checking %s", request->path);
    enum status status = tables_read(request, &reading.visitor, error);
    progress_clear(&reading.progress);
    return status;
}

const char *name_suggestion(struct arena *arena, struct text word, const name_list *names)
{
    vector_each (name, names)
        if (strlen(*name) == word.size && strncasecmp(*name, word.data, word.size) == 0)
            return text_format(arena, " (did you mean %s? Letter case matters)", *name).data;
    const char *nearest = text_nearest(word, names->items, names->count, sizeof *names->items);
    return nearest ? text_format(arena, " (did you mean %s?)", nearest).data : "";
}

const char *table_suggestion(struct arena *arena, struct text word, const struct dataset *dataset)
{
    name_list names = {.arena = arena};
    vector_each (table, &dataset->tables) vector_push(&names, table->name.data);
    return name_suggestion(arena, word, &names);
}

bool data_table_has_column(const struct data_table *table, struct text name)
{
    vector_each (column, &table->columns)
        if (text_is(name, *column)) return true;
    return false;
}
