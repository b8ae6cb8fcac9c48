/* `import`: a team's own tables as source rows. */
#include "sim/data/tables/tables.h"
#include "sim/run/command.h"

struct staged_row {
    struct bson_item key;
    struct text row;
};

struct staged_table {
    struct text name, types, note;
    size_t end; /* Of its rows. */
};

/* Rows wait here until every file has been read, so that a malformed file imports nothing. */
struct stage {
    struct table_visitor visitor;
    struct arena *arena;
    VECTOR(struct staged_table) tables;
    VECTOR(struct staged_row) rows;
};

static enum status stage_table(struct table_visitor *self, const struct table_summary *table)
{
    struct stage *stage = (struct stage *)self;
    struct buffer types = {.arena = stage->arena};
    for (size_t i = 0; i < table->column_count; i++)
        buffer_format(&types, "%s%.*s:%s", i ? "," : "", TEXT_ARGS(table->columns[i].name),
                      table->columns[i].type);
    vector_push(&stage->tables,
                (struct staged_table){text_copy(stage->arena, table->name), buffer_text(&types),
                                      text_copy(stage->arena, table->note), stage->rows.count});
    return STATUS_OK;
}

static enum status stage_row(struct table_visitor *self, struct bson_item key, struct text row)
{
    struct stage *stage = (struct stage *)self;
    vector_push(&stage->rows,
                (struct staged_row){item_copy(stage->arena, key), text_copy(stage->arena, row)});
    vector_last(&stage->tables)->end++;
    return STATUS_OK;
}

static enum status run_import(struct call *call)
{
    struct tables_request request = {call_text(call, "PATH").data, call_text(call, "table"),
                                     call_text(call, "key"), call_text(call, "types"),
                                     .is_from_flags = false};
    struct stage stage = {
        {stage_table, stage_row}, call->arena, {.arena = call->arena}, {.arena = call->arena}};
    enum status status = tables_read(&request, &stage.visitor, call->error);
    size_t next = 0;
    vector_each (table, &stage.tables) {
        int64_t count = (int64_t)(table->end - next);
        for (; next < table->end && status == STATUS_OK; next++)
            status = source_db_put(&call->world->source, table->name, stage.rows.items[next].key,
                                   stage.rows.items[next].row, call->error);
        if (status != STATUS_OK) return status;
        call_yield(call, item_string(table->name), item_i64(count), item_string(table->types),
                   item_string(table->note));
    }
    return status;
}

const struct command import_commands[] = {
    {.name = "import",
     .usage = "import PATH [table=NAME] [key=COLUMN,...] [types=COLUMN:TYPE,...]",
     .summary = "Puts the rows of a CSV or JSON file, a SQLite database, or a folder of these",
     .parameters = PARAMETERS({"PATH", TYPE_PATH, REQUIRED}, {"table", TYPE_NAME},
                              {"key", TYPE_NAME}, {"types", TYPE_TEXT}),
     .fields = FIELDS("table", "rows", "types", "note"),
     .is_change = true,
     .run = run_import},
    {0},
};
