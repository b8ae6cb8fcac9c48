/* Tables as databases and spreadsheets write them. Expected rows are worked out by hand. */
#include <criterion/criterion.h>
#include <sqlite3.h>

#include "sim/data/tables/tables.h"
#include "sim/results/value.h"
#include "tests/support/program.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(tables, .init = open_box, .fini = close_box);

struct printer {
    struct table_visitor visitor;
    struct buffer rows, notes;
};

static enum status print_table(struct table_visitor *self, const struct table_summary *table)
{
    struct printer *printer = (struct printer *)self;
    buffer_format(&printer->rows, "%.*s:", TEXT_ARGS(table->name));
    buffer_append(&printer->notes, table->note);
    return STATUS_OK;
}

static enum status print_row(struct table_visitor *self, struct bson_item key, struct text row)
{
    struct buffer *out = &((struct printer *)self)->rows;
    buffer_byte(out, ' ');
    if (key.type != ITEM_DOUBLE) key_write(out, key);
    buffer_byte(out, '(');
    for (struct doc_cursor field = doc_fields(row); doc_next(&field);) {
        buffer_format(out, "%s%s=", out->data[out->size - 1] == '(' ? "" : " ", field.name.data);
        if (field.item.type == ITEM_STRING)
            buffer_format(out, "'%.*s'", TEXT_ARGS(field.item.bytes));
        else
            value_write(out, field.item);
    }
    buffer_byte(out, ')');
    return STATUS_OK;
}

static const char *notes;

/* The rows, or else LINE: CAUSE. */
static const char *read_path(const char *name, struct tables_request request)
{
    struct printer printer = {
        {print_table, print_row}, {.arena = &box.arena}, {.arena = &box.arena}};
    struct error error;
    request.path = sandbox_path(&box, name);
    enum status status = tables_read(&request, &printer.visitor, &error);
    notes = buffer_text(&printer.notes).data;
    if (status == STATUS_OK) return buffer_text(&printer.rows).data;
    cr_expect_eq(status, STATUS_BAD_INPUT);
    cr_expect(strstr(error.file, name), "%s", error.file);
    return text_format(&box.arena, "%d: %s", error.line, error.message).data;
}

static const char *read_as(const char *name, const char *contents, struct tables_request request)
{
    sandbox_write(&box, name, text_of(contents));
    return read_path(name, request);
}

static const char *read_file(const char *name, const char *contents)
{
    return read_as(name, contents, (struct tables_request){0});
}

static void make_database(const char *name, const char *sql)
{
    sqlite3 *database;
    cr_assert_eq(sqlite3_open(sandbox_path(&box, name), &database), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

#define expect_part(text, part)                                                                    \
    do {                                                                                           \
        const char *whole = text;                                                                  \
        cr_expect(strstr(whole, part), "'%s' lacks '%s'", whole, part);                            \
    } while (0)

Test(tables, every_format_gives_the_same_rows)
{
    const char *rows = "t: 1(id=1 code='007' done=1 size=1.5 name='Zoë, \"Z\"') "
                       "2(id=2 code='8' done=0 size=2.0 name=null)";
    static const char *const files[][2] = {
        {"t.csv", "id,code,done,size,name\n1,007,t,1.5,\"Zoë, \"\"Z\"\"\"\n2,8,f,2,\n"},
        {"t.csv", "\xef\xbb\xbfTasks, all;;;;;\r\n;;;;;\r\nid;code;done;size;name;\r\n"
                  "1;007;TRUE;1,5;\"Zoë, \"\"Z\"\"\";\r\n;;;;;\r\n\r\n2;8;FALSE;2;;"},
        {"t.csv", "id,code,done,size,name\r1,007,true,1.5,\"Zoë, \"\"Z\"\"\"\r2,8,false,2,null\r"},
        {"t.csv", "id, code, done, size, name\n1, 007, t, 1.5, \"Zoë, \"\"Z\"\"\"\n"
                  "id, code, done, size, name\n2, 8, f, 2, \n"},
        {"t.csv", "\"id\",\"code\",\"done\",\"size\",\"name\"\n"
                  "\"1\",\"007\",\"t\",\"1.5\",\"Zoë, \"\"Z\"\"\"\n\"2\",\"8\",\"f\",\"2\",\"\"\n"},
        {"t.tsv", "id\tcode\tdone\tsize\tname\n1\t007\tt\t1.5\t\"Zoë, \"\"Z\"\"\"\n"
                  "2\t8\tf\t2\t\\N\n\\.\n"},
        {"t.jsonl", "{\"id\":1,\"code\":\"007\",\"done\":true,\"size\":1.5,\"name\":\"Zoë, "
                    "\\\"Z\\\"\"}\n{\"size\":2,\"id\":2,\"code\":\"8\",\"done\":false}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        cr_expect_str_eq(read_file(files[i][0], files[i][1]), rows, "file %zu: %s", i,
                         read_file(files[i][0], files[i][1]));

    shell_run(&box, NULL, "iconv -f UTF-8 -t UTF-16 t.tsv | gzip > t.txt.gz");
    cr_expect_str_eq(read_path("t.txt.gz", (struct tables_request){0}), rows);
    make_database("a?%.db",
                  "PRAGMA journal_mode=WAL; CREATE TABLE t(id, code, done, size NUMERIC, name);"
                  "INSERT INTO t VALUES (1,'007',1,1.5,'Zoë, \"Z\"'), (2,'8',0,2.0,NULL);"
                  "CREATE VIEW v AS SELECT * FROM t");
    cr_expect_str_eq(read_path("a?%.db", (struct tables_request){0}), rows);
    cr_expect_null(sandbox_read(&box, "a?%.db-shm").data);
}

Test(tables, postgres_values_become_what_the_service_sees)
{
    cr_expect_str_eq(
        read_file("t.csv", "id,a,n,b,j,e,s\n"
                           "x,\"{\"\"a b\"\",NULL,7}\",\"{{1,2},{3,4}}\",\\x00ff,\"{\"\"k\"\": "
                           "1}\",\"\", y \nz,{},{},,{},,\"two\nlines\"\n"),
        "t: x(id='x' a='[\"a b\",null,\"7\"]' n='[[1,2],[3,4]]' b=hex:00ff j='{\"k\": 1}' e='' "
        "s=' y ') z(id='z' a='[]' n='[]' b=null j='{}' e=null s='two\nlines')");
    cr_expect_str_eq(
        read_as("t.csv", "id,at,price\n7,2026-01-01 00:04:05.5+01,1.50\n",
                (struct tables_request){.types = TEXT("at:timestamp,t.price:text,id:text")}),
        "t: \"7\"(id='7' at='2025-12-31T23:04:05.500000Z' price='1.50')");
    cr_expect_str_eq(notes, "");
}

Test(tables, an_ambiguous_column_is_named_and_loses_nothing)
{
    static const char *const cells[] = {"007",      "12345678901234567890",   "1/2/2026",
                                        "1,234.50", "2026-01-01 00:00:00+00", "12e3"};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        cr_expect_str_eq(
            read_file("t.csv", text_format(&box.arena, "id,c\n1,\"%s\"\n", cells[i]).data),
            text_format(&box.arena, "t: 1(id=1 c='%s')", cells[i]).data);
        expect_part(notes, "c is text");
        expect_part(notes, "types=");
    }
    read_file("t.csv", "id;c\n1;1.200\n");
    expect_part(notes, "may separate thousands");
    cr_expect_str_eq(
        read_as("t.csv", "id\n7.0\n", (struct tables_request){.types = TEXT("id:integer")}),
        "t: 7(id=7)");
    cr_expect_str_eq(read_file("t.csv", "id\n1.1\n1.10\n"),
                     "t: \"1.1\"(id='1.1') \"1.10\"(id='1.10')");
}

Test(tables, mongoexport_keeps_its_keys_and_its_missing_fields)
{
    cr_expect_str_eq(
        read_file("t.json",
                  "[{\"_id\":{\"$oid\":\"aa0000000000000000000001\"},\"n\":{\"$numberDouble\":"
                  "\"2.0\"},\"at\":{\"$date\":\"2026-01-02T03:04:05.5Z\"}},\n"
                  "{\"_id\":5,\"d\":{\"$numberDecimal\":\"1.50\"},\"o\":{\"a\":[1.5,\"x\"]}}]"),
        "t: oid:aa0000000000000000000001(_id='aa0000000000000000000001' n=2 "
        "at='2026-01-02T03:04:05.500Z') 5(_id=5 d='1.50' o='{\"a\":[1.5,\"x\"]}')");
}

Test(tables, keys_may_be_named_and_a_join_table_needs_none)
{
    shell_run(&box, NULL, "mkdir d; echo hello > d/README.md");
    expect_part(read_file("d/m.csv", "u,g\na,1\n"), "1: there is no column id");
    cr_expect_str_eq(
        read_path("d/m.csv", (struct tables_request){.table = TEXT("x"), .key = TEXT("g")}),
        "x: 1(u='a' g=1)");
    expect_part(read_path("d/m.csv", (struct tables_request){.key = TEXT("u,g")}), "[\\\"a\\\",1]");
    sandbox_write(&box, "d/g.jsonl", TEXT("{\"id\":9}"));
    cr_expect_str_eq(read_path("d", (struct tables_request){0}), "g: 9(id=9)m: 1(u='a' g=1)");
    expect_part(notes, "key is its number");
    expect_part(read_path("d", (struct tables_request){.types = TEXT("gg:text")}), "not there: gg");
    sandbox_write(&box, "d/g.csv", TEXT("id\n1\n"));
    expect_part(read_path("d", (struct tables_request){0}), "the same table");
}

Test(tables, a_malformed_file_gets_its_line_and_cause)
{
    static const char *const cases[][3] = {
        {"t.csv", "id,a\n1,\"x\ny\"\n\n2\n", "5: this row has 1 cell, but the header has 2"},
        {"t.csv", "id,a\r\n1,x\r\n2,y,z\r\n", "3: this row has 3 cells"},
        {"t.csv", "id,a\n1,x\n2,\"y\n3,z\n", "3: a quote opens"},
        {"t.csv", "id,a\n1,\"x\"y\n", "2: a quote is out of place"},
        {"t.csv", "id,a\n1,x\n2,y\n1,z\n", "4: this row has the same key as line 2"},
        {"t.csv", "id,a\n1,x\n,total\n", "3: this row has no value for its key"},
        {"t.csv", "id,a\n1,5\nTotal,5\n", "3: this looks like a row of totals"},
        {"t.json", "{\"id\":1,\"a\":NaN}", "1: NaN and Infinity are not JSON"},
        {"t.csv", "id,a,a\n", "1: columns 2 and 3 have the same name"},
        {"t.csv", "id,a\n1,Zo\xeb\n", "2: this row is not UTF-8"},
        {"t.csv", ",id\n0,1\n", "2: column 1 has a value, but no name"},
        {"t.csv", "", "1: the file is empty"},
        {"t.csv", "PK\3\4", "save each sheet as CSV"},
        {"t.json", "{\"id\":1}\n{\"id\":2,\n\"a\":}\n", "3: this is not valid JSON"},
        {"t.json", "{\"id\":1}\n{\"id\":2", "2: this row is cut off"},
        {"t.json", "[{\"id\":1},\n", "its array does not end"},
        {"t.json", "{\"id\":1}\n7\n", "2: a row should begin here"},
        {"t.json", "{\"id\":1,\"id\":2}", "1: this row names a column twice"},
        {"t.db", "not a database, whatever its name says", "SQLite cannot read it"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_part(read_file(cases[i][0], cases[i][1]), cases[i][2]);
    expect_part(
        read_as("t.csv", "id,a\n1,2\n2,x\n", (struct tables_request){.types = TEXT("a:integer")}),
        "3: this row's a is not of type integer");
}

Test(tables, lines_are_counted_across_blocks)
{
    for (int shift = 0; shift < 8; shift++) {
        struct buffer csv = {.arena = &box.arena};
        buffer_format(&csv, "id%.*s\r\n", shift, "        ");
        for (int i = 0; i < 40000; i++) buffer_format(&csv, "%d\r\n", 100000 + i);
        buffer_string(&csv, "1,2\r\n");
        expect_part(read_file("t.csv", buffer_text(&csv).data), "40002: this row has 2 cells");
    }
}
