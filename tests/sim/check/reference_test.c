/* `query`, broken by hand, and the reference interpreter against rows worked out by hand. */
#include "sim/check/reference/reference.h"

#include "core/rules/rules.h"
#include "sim/tools/explore/query_grammar.h"
#include "tests/support/tampering.h"

#define CONFIG                                                                                     \
    "config: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n    priority: 1\n"            \
    "    query: SELECT id, n + 2 AS m FROM items WHERE n > 4 AND o = auth.user_id()\n"

/* Edits the config's text after it was parsed. So the core and the oracle both misread it. */
static void misread(struct tampered_run *run)
{
    const char *const *edit = run->tampering->argument;
    const struct rules *rules;
    cr_assert_eq(rules_load(&run->world->in_use->context, TEXT(CONFIG), &rules), STATUS_OK);
    text_write(strstr(rules->config->text.data, edit[0]), text_of(edit[1]));
}

static void expect_misreading_caught(const char *read, const char *written, const char *words)
{
    expect_caught((struct tampering){"config c <<YAML\n" CONFIG
                                     "YAML\ndeploy c\nput items a n=5 o=k\n"
                                     "put items b n=4 o=k\ncommit\nclient k\ncosts\nsync k\n",
                                     .act = misread, .argument = (const char *[]){read, written}},
                  INVARIANT_QUERY, words);
}

Test(query, finds_what_the_core_and_the_oracle_misread_alike)
{
    expect_misreading_caught("+ 2", "* 2",
                             "its row a of items is not what the config's text gives\n"
                             "expected:   {\"id\":\"a\",\"m\":10} at priority 1\n"
                             "actual:     {\"id\":\"a\",\"m\":7} at priority 1\n");
    expect_misreading_caught("> 4", "> 3", "\"m\":6} at priority 1\nactual:     no such row");
    expect_misreading_caught("> 4", "> 5", "expected:   no such row");
    expect_misreading_caught("y: 1", "y: 2", "\"m\":7} at priority 2\nactual: ");
}

Test(query, finds_a_bucket_that_is_not_announced)
{
    expect_caught((struct tampering){"config c <<YAML\n" CONFIG
                                     "YAML\ndeploy c\nclient k\ncosts\nsync k\n",
                                     .act = misread,
                                     .argument = (const char *[]){"n > 4 AND o = auth.user_id()",
                                                                  "o = upper(auth.user_id())   "}},
                  INVARIANT_QUERY, "has no bucket with the key [\"K\"]");
}

static struct {
    int64_t now_ms;
    struct arena arena;
    struct source_db source;
    struct source_history history;
    struct reference reference;
} the;

static void put(const char *table, const char *json)
{
    struct error error;
    struct text row = document_from_json(&the.arena, "%s", json);
    cr_assert_eq(source_db_put(&the.source, text_of(table), doc_get(row, "id"), row, &error),
                 STATUS_OK);
}

static void set_up(void)
{
    source_db_init(&the.source, &the.now_ms);
    the.history = (struct source_history){.source = &the.source, .arena = &the.arena};
    the.reference = (struct reference){&the.history, .budget = 10000};
    put("members", "{'id': 'm', 'login': 'ana', 'list': 1}");
    put("tasks", "{'id': 'a', 'list': 1.0, 'tags': '[7,{\\'x\\':0.5}]'}");
    put("tasks", "{'id': 'b', 'list': '1', 'tags': 'not json'}");
    source_history_reach(&the.history, source_db_head(&the.source));
}

static void tear_down(void)
{
    reference_free(&the.reference);
    source_history_free(&the.history);
    source_db_free(&the.source);
    arena_free(&the.arena);
}

TestSuite(reference, .init = set_up, .fini = tear_down);

static const char *rows_of(const char *yaml)
{
    const struct ref_config *config = ref_config_read(&the.arena, yaml);
    struct request request = {.token = TEXT("{\"sub\":\"ana\",\"n\":1}")};
    struct ref_result result;
    if (!config ||
        !reference_run(&the.reference, config, &request, source_db_head(&the.source), &result))
        return "gives up";
    struct buffer out = {.arena = &the.arena};
    vector_each (row, &result.rows)
        buffer_format(&out, "%.*s%s", TEXT_ARGS(row->table), row->data.data);
    return buffer_text(&out).data;
}

static const char *rows_of_query(const char *sql)
{
    return rows_of(text_format(&the.arena,
                               "config: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n"
                               "    query: |\n      %s\n",
                               sql)
                       .data);
}

Test(reference, gives_the_rows_that_the_manual_describes)
{
    static const char *const cases[][2] = {
        {"SELECT id FROM tasks WHERE list = auth.parameter('n')", "tasks{\"id\":\"a\"}"},
        {"SELECT t.id FROM tasks t JOIN members m ON m.list = t.list WHERE m.login = "
         "auth.user_id()",
         "t{\"id\":\"a\"}"},
        {"SELECT id FROM \"t%\" WHERE list NOT IN '[1]'", "tasks{\"id\":\"b\"}"},
        {"SELECT tags ->> '$.1.x' AS x, gone, 1 AS \"0\" FROM tasks", "tasks{\"0\":1,\"x\":0.5}"},
        {"SELECT 1 + list * 2 || 0 AS x, gone != 1 AS y FROM members",
         "members{\"x\":\"30\",\"y\":1}"},
        {"SELECT list / 10000000.0 AS x, list * 100.0 AS y FROM members",
         "members{\"x\":1e-7,\"y\":100.0}"},
        {"SELECT substring('🙂' || login, 2, 2) AS x FROM members",
         "members{\"x\":\"\\ude42a\"}"},
        {"SELECT id, datetime('2023-02-30T00:30+01:00') AS x FROM members",
         "members{\"id\":\"m\",\"x\":\"2023-03-01 23:30:00\"}"},
        {"SELECT id, datetime('the 3rd of May') AS x FROM members", "gives up"},
        {"SELECT id FROM acme.tasks", "gives up"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(rows_of_query(cases[i][0]), cases[i][1]);
    cr_expect_str_eq(
        rows_of("bucket_definitions:\n  b:\n    parameters: SELECT list\n      FROM members\n"
                "    data: ['SELECT id FROM tasks WHERE list = bucket.list']\n"),
        "tasks{\"id\":\"a\"}");
}

Test(reference, takes_the_later_of_two_ctes_whose_names_differ_in_case)
{
    cr_expect_str_eq(
        rows_of("config: {edition: 3}\n"
                "with: {Mine: SELECT login FROM members, mine: SELECT list FROM members}\n"
                "streams:\n  s:\n    auto_subscribe: true\n"
                "    query: SELECT id FROM tasks WHERE list IN mine\n"),
        "tasks{\"id\":\"a\"}");
}

Test(reference, gives_up_when_its_budget_is_spent)
{
    the.reference.budget = 3;
    cr_expect_str_eq(rows_of_query("SELECT * FROM tasks"), "gives up");
}

/* A config that it cannot read would pass `query` unjudged. */
Test(reference, reads_every_query_that_explore_draws)
{
    struct random random = {1};
    for (int i = 0; i < 900; i++) {
        struct query_grammar grammar = {&random, (enum dialect)(i % 3), RANGE_RARE};
        struct buffer yaml = {.arena = &the.arena};
        query_grammar_expand(
            &grammar, i % 2 ? "<config>" : "<heading>\n  s:\n    query: <computed_query>", &yaml);
        cr_assert(ref_config_read(&the.arena, buffer_text(&yaml).data), "%s", yaml.data);
    }
}
