/* What is refused, by which name and at which place; and the limits. */
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(refusal, .fini = tear_down);

static void expect_refused(const char *yaml, const char *cause)
{
    cr_assert_eq(trial_try(&trial, text_of(yaml)), STATUS_REFUSED, "accepted: %.300s", yaml);
    cr_expect_str_eq(trial.error.code, "invalid-config");
    cr_expect(strstr(trial.error.message, cause), "%.300s\nlacks '%s': %s", yaml, cause,
              trial.error.message);
    cr_expect_gt(trial.error.line, 0);
}

static void expect_queries_refused(int edition, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        expect_refused(trial_config(&trial, edition, cases[i][0]), cases[i][1]);
        cr_expect(text_ends_with(text_of(trial.error.message), TEXT("^")), "%s",
                  trial.error.message);
    }
}

Test(refusal, sql_of_edition_3)
{
    static const char *const cases[][2] = {
        {"SELECT * FROM t WHERE a IN ('a', 'b')", "plain list"},
        {"SELECT -a AS b FROM t", "unary minus"},
        {"SELECT a -1 AS b FROM t", "negative number"},
        {"SELECT 1e3 AS b FROM t", "exponent"},
        {"SELECT * FROM t WHERE a LIKE 'x'", "LIKE is not"},
        {"SELECT * FROM t WHERE a NOT LIKE 'x'", "LIKE is not"},
        {"SELECT coalesce(a, b) AS c FROM t", "coalesce"},
        {"SELECT count(*) AS c FROM t", "count"},
        {"SELECT upper(a, b) AS c FROM t", "at most 1"},
        {"SELECT substring(a) AS c FROM t", "at least 2"},
        {"SELECT a::varchar AS c FROM t", "a cast must"},
        {"SELECT t.* FROM t LEFT JOIN u ON t.a = u.a", "outer join"},
        {"SELECT t.* FROM t JOIN u USING (a)", "USING"},
        {"SELECT a FROM t GROUP BY a", "GROUP BY"},
        {"SELECT a FROM t ORDER BY a", "ORDER BY"},
        {"SELECT a FROM t LIMIT 1", "LIMIT"},
        {"SELECT a FROM t UNION SELECT a FROM u", "UNION"},
        {"WITH c AS (SELECT a FROM t) SELECT a FROM c", "WITH inside"},
        {"SELECT a FROM t; DELETE FROM u", "the end of the query"},
        {"DELETE FROM t", "expected 'select'"},
        {"SELECT a FROM t WHERE", "the query ends"},
        {"SELECT 1 AS id", "from a table"},
        {"SELECT * FROM t WHERE a NOT IN (SELECT a FROM u)", "not under NOT"},
        {"SELECT * FROM t WHERE a = (SELECT a FROM u)", "only after IN"},
        {"SELECT * FROM t WHERE user = 1", "user is a reserved word"},
        {"SELECT a FROM (SELECT a FROM t)", "needs an alias"},
        {"SELECT * FROM t WHERE a IN (SELECT * FROM u)", "* is not supported in a subquery"},
        {"SELECT * FROM t WHERE a IN (SELECT a, b FROM u)", "exactly one column"},
        {"SELECT a IN (SELECT a FROM u) AS b FROM t", "cannot hold a subquery"},
        {"SELECT auth.user_id() AS id FROM t", "parameter cannot be an output"},
        {"SELECT * FROM t WHERE a > auth.parameter('a')", "only by = or IN"},
        {"SELECT * FROM t WHERE a || auth.user_id() = 'x'", "only by = or IN"},
        {"SELECT * FROM t WHERE a NOT IN auth.parameter('a')", "only by = or IN"},
        {"SELECT * FROM t WHERE a IN ARRAY[auth.user_id(), 'all']", "join them with OR"},
        {"SELECT t.* FROM t, u WHERE t.a < u.a", "only by = or IN"},
        {"SELECT t.a, u.b FROM t, u", "one table"},
        {"SELECT a FROM t, u", "qualifier"},
        {"SELECT t.a FROM t, t", "alias"},
        {"SELECT u.a FROM t", "named 'u'"},
        {"SELECT b FROM (SELECT a FROM t) AS s", "no column 'b'"},
        {"SELECT t.a FROM t, generate_series(1)", "table-valued"},
        {"SELECT * FROM t WHERE a = request.user_id()", "use auth.*"},
        {"SELECT * FROM t WHERE a = auth.name()", "auth.name"},
        {"SELECT * FROM t WHERE a = 'open", "never closed"},
        {"SELECT * FROM t WHERE a = ‘x’", "unexpected character ‘"},
    };
    expect_queries_refused(3, cases, COUNT_OF(cases));
}

Test(refusal, sql_of_edition_2)
{
    static const char *const cases[][2] = {
        {"SELECT t.* FROM t JOIN u ON t.a = u.a", "a join"},
        {"SELECT * FROM t WHERE a BETWEEN 1 AND 2", "BETWEEN"},
        {"SELECT * FROM t WHERE a IN ARRAY[1]", "IN ARRAY"},
        {"SELECT CASE WHEN a THEN 1 END AS b FROM t", "CASE"},
        {"SELECT * FROM t WHERE a IN (SELECT a FROM u WHERE b IN (SELECT b FROM w))",
         "within a subquery"},
        {"SELECT * FROM t WHERE a IN (SELECT a FROM u WHERE b = t.b)", "query around it"},
        {"SELECT * FROM t WHERE a IN (SELECT a FROM u WHERE t.b)", "query around it"},
        {"SELECT * FROM t WHERE a IN (SELECT a FROM u WHERE b = auth.user_id() OR c)",
         "an OR in a subquery"},
    };
    expect_queries_refused(2, cases, COUNT_OF(cases));
}

Test(refusal, sql_of_bucket_definitions)
{
    static const char *const cases[][2] = {
        {"SELECT a FROM t", "an id"},
        {"SELECT id, a + 1 FROM t", "without AS"},
        {"SELECT DISTINCT * FROM t", "DISTINCT"},
        {"SELECT * FROM t WHERE a NOT IN '[1]'", "NOT IN"},
        {"SELECT * FROM t WHERE a IN (SELECT a FROM u)", "sync streams only"},
        {"SELECT * FROM t WHERE a = request.user_id()", "data query cannot"},
        {"SELECT * FROM t WHERE a = bucket.k", "no column 'k'"},
        {"SELECT * FROM t WHERE a > bucket.k", "stand alone"},
        {"SELECT * FROM t WHERE a IN bucket.k", "stand alone"},
    };
    expect_queries_refused(1, cases, COUNT_OF(cases));
}

#define EDITION_3 "config: {edition: 3}\n"
#define KEYED "bucket_definitions: {b: {parameters: "

Test(refusal, yaml)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"# only a comment\n", "empty"},
        {"- a\n", "is a map"},
        {"streams: [", "invalid YAML"},
        {"config:\n\tedition: 3", "not tabs"},
        {"```yaml\nstreams: {}", "Markdown fence"},
        {"config:\n  edition:\u00a03", "no-break space"},
        {"config: {edition: '3'}", "without quotes"},
        {"# caf\xe9\n", "save it as UTF-8"},
        {"bucket_definitions: {}\n---\nbucket_definitions: {}\n", "second"},
        {"bucket_definitions: {}\nbucket_definitions: {}\n", "already on line 1"},
        {"bucket_definitions: &a {b: *a}", "no earlier anchor"},
        {"bucket_definitions: !env X", "must be a map"},
        {"bucket_definition: {}", "did you mean 'bucket_definitions'"},
        {"bucket_definitions: {b: {}}", "needs 'data'"},
        {"bucket_definitions: {b: {data: SELECT * FROM t}}", "must be a list"},
        {"bucket_definitions: {b: {data: [{a: b}]}}", "quote SQL"},
        {"bucket_definitions: {b: {data: [\"\\0\"]}}", "NUL"},
        {"streams: {s: {}}", "needs 'edition: 3'"},
        {"config: {edition: 4}", "from 1 to 3"},
        {"config: {storage_version: 1}", "from 2 to 4"},
        {"config: {storage_version: 5}", "from 2 to 4"},
        {"config: {fixed_json_extract: yes}", "true or false"},
        {"config: {timestamp_max_precision: seconds}", "needs 'timestamps_iso8601'"},
        {"config: {edition: 2, timestamp_max_precision: days}", "precision must"},
        {"config: {edition: 2, unstable_sqlite_expression_engine: true}", "needs edition 3"},
        {"config: {edition: 2}\nstreams: {s: {queries: []}}", "'queries' needs edition 3"},
        {"config: {edition: 2}\nstreams: {}\nwith: {}", "'with' needs edition 3"},
        {"config: {edition: 2}\nstreams: {s: {query: SELECT * FROM t}}\n"
         "bucket_definitions: {s: {data: []}}",
         "names both"},
        {EDITION_3, "needs 'streams'"},
        {EDITION_3 "streams: {}\nbucket_definitions: {}", "has no 'bucket_definitions'"},
        {EDITION_3 "streams: {s: {}}", "exactly one"},
        {EDITION_3 "streams: {s: {query: a, queries: []}}", "exactly one"},
        {EDITION_3 "streams: {s: {query: SELECT * FROM t, priority: 4}}", "from 0 to 3"},
        {EDITION_3 "streams: {}\nwith: {c: SELECT * FROM t}", "in a subquery"},
        {EDITION_3 "streams: {}\nevent_definitions: {e: {}}", "needs 'payloads'"},
        {KEYED "SELECT 1 AS k, data: [SELECT * FROM t]}}", "tie every row to bucket.k"},
        {KEYED "SELECT 1 AS k, data: [SELECT * FROM t WHERE a = bucket.k OR b]}}", "each side"},
        {KEYED "[SELECT 1 AS k, SELECT 1 AS j], data: []}}", "no column 'j'"},
        {KEYED "SELECT * FROM t, data: []}}", "cannot select *"},
        {KEYED "SELECT auth.user_id() AS k, data: []}}", "use request.*"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect_refused(cases[i][0], cases[i][1]);
}

Test(refusal, the_place_is_that_of_the_word_in_any_yaml_style)
{
    static const struct {
        const char *query;
        int line, column;
    } cases[] = {
        {"SELECT é FROM t", 4, 19},
        {"SELECT *\n      FROM t\n      WHERE a LIKE 'b'", 6, 15},
        {"| # note\r\n      SELECT *\r\n\r\n        FROM t LIMIT 1\r\n", 7, 16},
        {">-\n      SELECT 'é' AS a\n      FROM t LIMIT 1", 6, 14},
        {"'SELECT ''x'' AS a FROM t LIMIT 1'", 4, 38},
        {"\"SELECT \\\"a\\\" FROM t LIMIT 1\"", 4, 33},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refused(
            text_format(&trial.arena, EDITION_3 "streams:\n  s:\n    query: %s", cases[i].query)
                .data,
            "^");
        cr_expect(trial.error.line == cases[i].line && trial.error.column == cases[i].column,
                  "%s: %d:%d", cases[i].query, trial.error.line, trial.error.column);
    }
}

Test(refusal, the_carets_stand_under_the_cause)
{
    expect_refused(trial_config(&trial, 3, "SELECT 'é' AS a\n        FROM t WHERE 'é' LIKE b"), "");
    cr_expect_str_eq(trial.error.message, "LIKE is not supported\n"
                                          "  FROM t WHERE 'é' LIKE b\n"
                                          "                   ^^^^");
}

/* The format is used `times` times over, each time with the count so far. */
static const char *repeated(const char *before, const char *after, int times)
{
    struct buffer out = {.arena = &trial.arena};
    for (int i = 0; i < times; i++) {
        buffer_string(&out, before);
        if (after) buffer_format(&out, "%d%s", i, after);
    }
    return buffer_text(&out).data;
}

static const char *filtered(const char *start, const char *end)
{
    return trial_config(&trial, 3,
                        text_format(&trial.arena, "SELECT t.* FROM t WHERE %s%s", start, end).data);
}

Test(refusal, deep_nesting)
{
    expect_refused(repeated("[", NULL, 100000), "nested more than 32");
    expect_refused(filtered(repeated("(", NULL, 100000), ""), "nested more than 64");
    expect_refused(filtered(repeated("NOT ", NULL, 100000), "a"), "nested more than 64");
    expect_refused(filtered(repeated("hex(", NULL, 100000), "a"), "nested more than 64");
    expect_refused(filtered(repeated("a IN (SELECT a FROM t WHERE ", NULL, 10000), "a"),
                   "more than 64");
    expect_refused(filtered(repeated("a + ", NULL, 100000), "a"), "more than 500 levels");
    expect_refused(filtered("a", repeated("::text", NULL, 100000)), "more than 500 levels");
}

Test(refusal, alias_bombs)
{
    struct buffer yaml = {.arena = &trial.arena};
    buffer_string(&yaml, "a0: &a0 x\n");
    for (int i = 0; i < 60; i++)
        buffer_format(&yaml, "a%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    expect_refused(buffer_text(&yaml).data, "aliases are expanded");
    expect_refused(text_format(&trial.arena, "[&a %s%s]", repeated("x", NULL, 100000),
                               repeated(", *a", NULL, 50))
                       .data,
                   "aliases are expanded");
    expect_refused(repeated("# sixteen bytes\n", NULL, 300000), "larger than");
}

Test(refusal, a_name_that_every_definition_would_repeat)
{
    const char *name = repeated("n", NULL, 1025);
    expect_refused(
        text_format(&trial.arena, "bucket_definitions:\n  ? %s\n  : {data: []}", name).data,
        "longer than 1024");
}

Test(refusal, subqueries_that_double_at_each_level)
{
    struct text query = TEXT("SELECT a FROM t");
    for (int i = 0; i < 40; i++)
        query = text_format(&trial.arena, "SELECT a + a AS a FROM (%s) AS s", query.data);
    expect_refused(trial_config(&trial, 3, query.data), "subqueries are expanded");
}

Test(refusal, exploding_filters)
{
    trial_load(&trial, filtered(repeated("a = ", " OR ", 99), "b"));
    expect_refused(filtered(repeated("a = ", " OR ", 100), "b"), "more than 100 branches");
    trial_load(&trial, filtered(repeated("(a OR b = ", ") AND ", 6), "c"));
    expect_refused(filtered(repeated("(a OR b = ", ") AND ", 7), "c"), "more than 100 branches");
    expect_refused(filtered(repeated("(a OR b = ", ") AND ", 200), "c"), "more than 100 branches");
}

Test(refusal, a_stream_with_too_many_definitions)
{
    for (int count = 100; count <= 101; count++) {
        const char *queries =
            repeated("\n    - SELECT * FROM t WHERE a = auth.parameter('", "')", count);
        struct text yaml =
            text_format(&trial.arena, EDITION_3 "streams:\n  s:\n    queries:%s", queries);
        if (count == 100)
            trial_load(&trial, yaml.data);
        else
            expect_refused(yaml.data, "more than 100 bucket definitions");
    }
}
