/* `run --update` as the changelog's upgrade step, on configs that use a reserved word as a name. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

SANDBOX_SUITE(upgrade);

static void expect_update(const char *before, int status, const char *after)
{
    sandbox_write(&sandbox, "f.scn", text_of(before));
    struct outcome outcome = program_run(&sandbox, NULL, "run", "--update", "f.scn");
    cr_expect_eq(outcome.status, status, "%s%s", outcome.out, outcome.err);
    cr_expect_str_eq(sandbox_read(&sandbox, "f.scn").data, after);
    if (status == 0) cr_expect_eq(program_run(&sandbox, NULL, "run", "f.scn").status, 0);
}

/* The config is that of seven scenarios of 0.1.0. */
#define OWNERS(user)                                                                               \
    "# user\nconfig owners <<YAML\nbucket_definitions:\n  own: # user\n"                           \
    "    parameters: SELECT request.user_id() AS " user "\n"                                       \
    "    data:\n      - SELECT * FROM items WHERE owner = bucket." user "\nYAML\n"
#define USE_OWNERS                                                                                 \
    "deploy owners\nput items a owner=ann\ncommit\nbuckets\n> bucket=own.1.1[\"ann\"] ops=1\n"

Test(upgrade, the_refusal_names_the_step_that_quotes_the_word)
{
    sandbox_write(&sandbox, "f.scn", TEXT(OWNERS("user") USE_OWNERS));
    struct outcome outcome = program_run(&sandbox, NULL, "run", "f.scn");
    cr_expect(outcome.status == 1 && strstr(outcome.out, "--update adds the quotes"));
    expect_update(OWNERS("user") USE_OWNERS, 0, OWNERS("\"user\"") USE_OWNERS);
    expect_update(OWNERS("USER") USE_OWNERS, 0, OWNERS("\"user\"") USE_OWNERS);
}

#define STYLES(plain, escaped)                                                                     \
    "repeat 1\r\n\tconfig c <<Y\r\n\tbucket_definitions:\r\n\t  b:\r\n\t    data:\r\n"             \
    "\t      - SELECT id, 'é user' AS " plain " FROM " plain " # user\r\n"                         \
    "\t      - \"SELECT id, " escaped " FROM t WHERE " escaped " = 'user'\"\r\n"                   \
    "\t      - 'SELECT id, ''user'' AS " plain " FROM u'\r\n"                                      \
    "\t      - >\r\n\t        SELECT id,\r\n\t        " plain " FROM v\r\n"                        \
    "\tY\r\nend\r\ndeploy c\r\n"

Test(upgrade, only_names_are_quoted_in_every_style_of_yaml)
{
    expect_update(STYLES("user", "default"), 0, STYLES("\"user\"", "\\\"default\\\""));
}

#define QUERY(sql) "config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n    query: " sql "\nY\n"

static void expect_unchanged(const char *text, int status) { expect_update(text, status, text); }

Test(upgrade, a_keyword_and_an_expected_refusal_stay)
{
    expect_unchanged(OWNERS("user") "deploy owners\n> error=invalid-config\n", 0);
    expect_unchanged(QUERY("SELECT a.* FROM a LEFT JOIN b ON a.id = b.id") "deploy c\n", 1);
    expect_unchanged(QUERY("\"SELECT \\x75ser FROM t\" # user") "deploy c\n", 1);
}

Test(upgrade, rows_after_an_unexpected_refusal_are_not_recorded)
{
    expect_unchanged(QUERY("SELECT user FROM t LIMIT 1") "deploy c\nconfigs\n>\n", 1);
    expect_unchanged("put t a\ncustom-checkpoint u\ncommit\n> checkpoint=9\n", 1);
}
