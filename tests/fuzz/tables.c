/* Tables in CSV, JSON and SQLite, which are told apart by how they begin. */
#include "sim/data/tables/tables.h"
#include "tests/fuzz/target.h"

struct counter {
    struct table_visitor visitor;
    int64_t rows_to_come;
};

static enum status take_table(struct table_visitor *self, const struct table_summary *table)
{
    ((struct counter *)self)->rows_to_come += table->rows;
    return STATUS_OK;
}

static enum status take_row(struct table_visitor *self, struct bson_item key, struct text row)
{
    ((struct counter *)self)->rows_to_come--;
    REQUIRE(item_has_value(key) && doc_is_valid(row));
    for (struct doc_cursor column = doc_fields(row); doc_next(&column);) {
        enum bson_item_type type = column.item.type;
        REQUIRE(type == ITEM_NULL || type == ITEM_INT64 || type == ITEM_DOUBLE ||
                type == ITEM_STRING || type == ITEM_BINARY);
    }
    return STATUS_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const types[] = {"a:real", "a:text", "a:array", "a:timestamp", "a:blob"};
    struct tables_request request = {.path = input_file("table", data, size)};
    if (size % 3 == 0) request.types = text_of(types[size % COUNT_OF(types)]);
    if (size % 7 == 0) request.key = TEXT("id,a");
    struct counter counter = {{take_table, take_row}, 0};
    struct error error;
    if (accepted(tables_read(&request, &counter.visitor, &error), &error))
        REQUIRE(counter.rows_to_come == 0);
    return 0;
}
