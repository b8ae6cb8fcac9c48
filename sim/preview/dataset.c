#include "sim/preview/dataset.h"

#include <strings.h>

#include "sim/host/terminal.h"

enum { ROWS_BETWEEN_PROGRESS = 1 << 16 };

struct reading {
    struct table_visitor visitor;
    struct dataset *dataset;
    struct error *error;
    struct progress progress;
};

static struct data_table *add_table(struct dataset *dataset, struct text name)
{
    struct arena *arena = dataset->tables.arena;
    vector_push(&dataset->tables, (struct data_table){.name = text_copy(arena, name),
                                                      .rows.arena = arena,
                                                      .columns.arena = arena,
                                                      .types.arena = arena});
    return vector_last(&dataset->tables);
}

static enum status take_table(struct table_visitor *self, const struct table_summary *summary)
{
    struct reading *reading = (struct reading *)self;
    struct arena *arena = reading->dataset->tables.arena;
    if (dataset_table(reading->dataset, summary->name))
        return error_set(reading->error, STATUS_BAD_INPUT, "table %.*s is given twice",
                         TEXT_ARGS(summary->name));
    struct data_table *table = add_table(reading->dataset, summary->name);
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
    struct data_table *table = vector_last(&reading->dataset->tables);
    vector_push(&table->rows, (struct source_row){item_copy(arena, key), text_copy(arena, row)});
    if (table->rows.count % ROWS_BETWEEN_PROGRESS == 0)
        progress_show(&reading->progress, "Reading table %zu: %zu rows",
                      reading->dataset->tables.count, table->rows.count);
    return STATUS_OK;
}

static int compare_tables(const void *a, const void *b)
{
    return text_compare(((const struct data_table *)a)->name, ((const struct data_table *)b)->name);
}

enum status dataset_read(struct dataset *dataset, const struct tables_request *request,
                         struct error *error)
{
    struct reading reading = {
        .visitor = {take_table, take_row}, .dataset = dataset, .error = error};
    progress_show(&reading.progress, "Checking %s", request->path);
    enum status status = tables_read(request, &reading.visitor, error);
    progress_clear(&reading.progress);
    vector_sort(&dataset->tables, compare_tables);
    return status;
}

enum status dataset_of_source(struct dataset *dataset, struct source *source, struct error *error)
{
    struct text name;
    for (size_t i = 0; source->methods->table(source, i, &name); i++) {
        source_row_list *rows = &add_table(dataset, name)->rows;
        if (source->methods->read_rows(source, name, (struct bson_item){0}, SIZE_MAX, rows,
                                       error) != STATUS_OK)
            return error_set(error, STATUS_BAD_INPUT,
                             "this needs the source's rows, but the dump lacks the columns of "
                             "those that it loaded into table %.*s",
                             TEXT_ARGS(name));
    }
    vector_sort(&dataset->tables, compare_tables);
    return STATUS_OK;
}

const struct data_table *dataset_table(const struct dataset *dataset, struct text name)
{
    vector_each (table, &dataset->tables)
        if (text_equal(table->name, name)) return table;
    return NULL;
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
