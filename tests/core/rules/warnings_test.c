/* The service's own compiler warns of the same queries. */
#include "core/rules/limits.h"
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(warnings, .fini = tear_down);

/* The text above the carets of each warning with that phrase, parted by blanks. */
static const char *marked(const char *yaml, const char *phrase)
{
    struct buffer out = {.arena = &trial.arena};
    const struct rules *rules = trial_load(&trial, yaml);
    vector_each (warning, &rules->warnings) {
        if (!strstr(warning->message.data, phrase)) continue;
        const char *text = warning->excerpt.data, *carets = strchr(text, '\n') + 1;
        size_t start = strspn(carets, " ");
        buffer_format(&out, "%s%.*s", out.size ? " " : "", (int)strlen(carets + start),
                      text + start);
    }
    return buffer_text(&out).data;
}

static void expect_marked(int edition, const char *query, const char *phrase, const char *wanted)
{
    const char *got = marked(trial_config(&trial, edition, query), phrase);
    cr_expect_str_eq(got, wanted, "%s: '%s'", query, got);
}

Test(warnings, an_alias_in_a_join)
{
    const char *phrase = "renames the table";
    expect_marked(3, "SELECT m.* FROM mail AS m JOIN u ON m.a = u.a", phrase, "m");
    expect_marked(3, "SELECT m.* FROM mail AS \"m\" JOIN u ON m.a = u.a", phrase, "");
    expect_marked(3, "SELECT mail.* FROM mail JOIN users u ON mail.a = u.a", phrase, "");
    expect_marked(3, "SELECT * FROM mail m WHERE a IN (SELECT a FROM u)", phrase, "");
}

Test(warnings, columns)
{
    expect_marked(3, "SELECT id, t.a, \"b\", hex(c), 7, hex(d) e FROM t", "own text", "hex(c) 7");
    expect_marked(3, "SELECT a AS id, * FROM t", "replaces the column 'id'", "*");
    expect_marked(3, "SELECT *, a AS id FROM t", "replaces", "");
    expect_marked(3, "SELECT t.table_suffix() AS id FROM t", "always empty", "t.table_suffix()");
    expect_marked(3, "SELECT t.table_suffix() AS id FROM \"t%\" t", "always empty", "");
}

Test(warnings, capitals_without_quotes)
{
    const char *query = "SELECT id, ownerId, \"dueAt\" FROM Todos WHERE UPPER(a) = 'B'";
    expect_marked(1, query, "lower case", "ownerId Todos");
    expect_marked(2, query, "lower case", "ownerId Todos");
    expect_marked(3, query, "lower case", "");
}

Test(warnings, parameters_that_a_client_chooses)
{
    static const struct {
        const char *filter;
        bool warns;
    } cases[] = {
        {"a = connection.parameter('a')", true},
        {"a = connection.parameter('a') AND b = auth.user_id()", false},
        {"a = connection.parameter('a') OR b = auth.user_id()", true},
        {"a = connection.parameter('a') AND auth.parameter('staff')", true},
        {"connection.parameter('a') AND auth.parameter('staff')", false},
        {"a IN (SELECT a FROM u WHERE b IN connection.parameter('b'))", true},
        {"a = connection.parameter('a') AND a IN (SELECT a FROM u WHERE b = auth.user_id())",
         false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *query =
            text_format(&trial.arena, "SELECT * FROM t WHERE %s", cases[i].filter).data;
        const char *got = marked(trial_config(&trial, 3, query), "any client can choose");
        cr_expect_eq(got[0] != '\0', cases[i].warns, "%s", query);
    }
}

#define PARAMETERS(query, more)                                                                    \
    "bucket_definitions:\n  b:\n    data: []\n    parameters: " query "\n" more

Test(warnings, parameter_queries)
{
    const char *phrase = "any client can choose";
    cr_expect_str_eq(marked(PARAMETERS("SELECT user_parameters.k AS k", ""), phrase),
                     "user_parameters.k");
    cr_expect_str_empty(marked(PARAMETERS("SELECT user_parameters.k AS k",
                                          "    accept_potentially_dangerous_queries: true\n"),
                               phrase));
    cr_expect_str_empty(marked(
        PARAMETERS("SELECT k FROM u WHERE k = user_parameters.k AND o = request.user_id()", ""),
        phrase));
    cr_expect_str_eq(marked(PARAMETERS("SELECT token_parameters.orgId AS k", ""), "lower case"),
                     "orgId");
}

Test(warnings, they_come_in_the_order_of_the_file_and_are_bounded)
{
    struct buffer yaml = {.arena = &trial.arena};
    buffer_string(&yaml, "streams:\n  s:\n    auto_subscribe: true\n"
                         "    query: SELECT * FROM t WHERE a = subscription.parameter('a')\n"
                         "config: {edition: 2, storage_version: 3}\n");
    const warning_list *warnings = &trial_load(&trial, buffer_text(&yaml).data)->warnings;
    static const int places[][2] = {{1, 1}, {4, 38}, {5, 22}};
    cr_assert_eq(warnings->count, COUNT_OF(places));
    for (size_t i = 0; i < COUNT_OF(places); i++)
        cr_expect(warnings->items[i].line == places[i][0] &&
                  warnings->items[i].column == places[i][1]);

    buffer_string(&yaml, "bucket_definitions:\n");
    for (int i = 0; i < 300; i++) buffer_format(&yaml, "  b%d: {data: [SELECT * FROM T]}\n", i);
    cr_expect_eq(trial_load(&trial, buffer_text(&yaml).data)->warnings.count, CONFIG_MAX_WARNINGS);
}
