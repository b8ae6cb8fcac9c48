/* Which YAML is accepted. Every verdict here is that of the service's own parser. */
#include "sim/host/files.h"
#include "tests/support/data.h"
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(yaml, .fini = tear_down);

static void expect_folder(const char *folder, enum status status)
{
    struct paths paths = {.list.arena = &trial.arena};
    cr_assert_eq(folder_list(folder, ".yaml", &trial.arena, &paths, &trial.error), STATUS_OK);
    cr_assert_gt(paths.list.count, 10);
    vector_each (path, &paths.list)
        cr_expect_eq(trial_try(&trial, data_read(&trial.arena, *path)), status, "%s", *path);
}

Test(yaml, files)
{
    expect_folder("tests/core/rules/yaml/accepted", STATUS_OK);
    expect_folder("tests/core/rules/yaml/refused", STATUS_REFUSED);
}

static enum status try_bucket(const char *lines)
{
    return trial_try(&trial, text_format(&trial.arena, "bucket_definitions:\n  b:\n%s", lines));
}

Test(yaml, numbers_of_the_core_schema)
{
    static const char *const twos[] = {"2",   "+2",    "02",    "0x2",         "0o2",        "2.",
                                       "2e0", "0.2e1", ".2E+1", "!!int \"2\"", "!!float 2.0"};
    static const char *const others[] = {"0b10", "2_", "'2'",  "! 2", "!x 2", "!!float 2",
                                         "0X2",  "-2", ".nan", "2.5", "0:2",  "true"};
    for (size_t i = 0; i < COUNT_OF(twos); i++) {
        struct text lines = text_format(&trial.arena, "    data: []\n    priority: %s\n", twos[i]);
        cr_assert_eq(try_bucket(lines.data), STATUS_OK, "%s", twos[i]);
        cr_expect_eq(trial.rules->config->buckets.items[0].priority, 2, "%s", twos[i]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct text lines =
            text_format(&trial.arena, "    data: []\n    priority: %s\n", others[i]);
        cr_expect_eq(try_bucket(lines.data), STATUS_REFUSED, "%s", others[i]);
    }
}

Test(yaml, a_name_must_be_text)
{
    static const struct {
        const char *name;
        bool is_text;
    } cases[] = {{"yes", true},  {"2024-01-01", true}, {"'7'", true},  {"1_000", true},
                 {"1e3", false}, {"Null", false},      {"0xf", false}, {"FALSE", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text yaml =
            text_format(&trial.arena, "bucket_definitions:\n  %s: {data: []}\n", cases[i].name);
        cr_expect_eq(trial_try(&trial, yaml) == STATUS_OK, cases[i].is_text, "%s", cases[i].name);
    }
}

Test(yaml, indentation)
{
    static const struct {
        const char *lines;
        int refused_at; /* The line, or 0. */
    } cases[] = {
        {"    data: [\n      SELECT * FROM t\n    ]\n", 0},
        {"    data: [\n# none\n\n     SELECT * FROM t ]\n", 0},
        {"    data: [\n      SELECT * FROM t\n   ]\n", 5},
        {"    data: [SELECT *\n    FROM t]\n", 4},
        {"    data:\n    - 'SELECT *\n     FROM t'\n", 0},
        {"    data:\n    - 'SELECT *\n    FROM t'\n", 5},
        {"    priority: 1\n \t# why\n    data: []\n\t\n", 0},
        {"    data:\n      - |\n        SELECT *\n\t\n        FROM t\n", 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int line = try_bucket(cases[i].lines) == STATUS_OK ? 0 : trial.error.line;
        cr_expect_eq(line, cases[i].refused_at, "%d: %s", line, cases[i].lines);
    }
}

static void expect_cause(const char *yaml, int line, const char *cause)
{
    cr_assert_eq(trial_try(&trial, text_of(yaml)), STATUS_REFUSED, "%.100s", yaml);
    cr_expect(strstr(trial.error.message, cause) && trial.error.line == line, "%.100s: %d: %s",
              yaml, trial.error.line, trial.error.message);
}

Test(yaml, causes_are_named)
{
    expect_cause("bucket_definitions:\n  b:\n  \tdata: []\n", 3, "not tabs");
    expect_cause("bucket_definitions: {}\n```\n", 2, "Markdown fence");
    expect_cause("~~~yaml\nbucket_definitions: {}\n~~~\n", 1, "Markdown fence");
    expect_cause("bucket_definitions:\n  a: {data: &d []}\n  b: {data: *d}\n", 3, "no YAML alias");
    expect_cause("config:\n  source_table_options: {}\n", 2, "1.27.1");
    cr_expect_str_eq(trial.error.code, "unsupported");
}

static const char *repeated(const char *start, const char *part, int times)
{
    struct buffer out = {.arena = &trial.arena};
    buffer_string(&out, start);
    for (int i = 0; i < times; i++) buffer_string(&out, part);
    return buffer_text(&out).data;
}

Test(yaml, what_would_keep_the_parser_busy_is_refused_first)
{
    expect_cause(repeated("", "{a: ", 1000000), 1, "nested more than 32");
    expect_cause(repeated("", "- ", 1000000), 1, "nested more than 32");
    expect_cause(repeated("[", "a,", 1000000), 1, "punctuation marks");
    expect_cause(repeated("", "%TAG !a! b\n", 1000), 101, "%TAG lines");
}

Test(yaml, text_with_many_quotes_stays_whole)
{
    struct text yaml =
        text_format(&trial.arena, "bucket_definitions:\n  ? '%s\n   b'\n  : {data: []}",
                    repeated("a", "''", 200));
    cr_assert_eq(trial_try(&trial, yaml), STATUS_OK);
    cr_expect_str_eq(trial.rules->config->buckets.items[0].name.data,
                     text_format(&trial.arena, "%s b", repeated("a", "'", 200)).data);
}
