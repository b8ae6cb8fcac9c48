/* What teams write in the tests that they keep: `import`, `patch`, `> no`, data.COLUMN, `include`.
 */
#include <criterion/criterion.h>

#include "tests/support/program.h"

static struct sandbox sandbox;

static void begin(void)
{
    sandbox_open(&sandbox);
    shell_run(&sandbox, NULL, "mkdir -p app/parts");
    sandbox_write(&sandbox, "app/parts/items.csv", TEXT("id,n,hidden\npublic,1,f\nsecret,2,t\n"));
    sandbox_write(&sandbox, "app/parts/setup.scn",
                  TEXT("format 1\nimport items.csv\n> table=items rows=2 "
                       "types=id:text,n:integer,hidden:boolean note=null\n"
                       "commit\nclient ann\nsync ann\n"));
}

static void end(void) { sandbox_close(&sandbox); }

TestSuite(team, .init = begin, .fini = end);

static const char *expect_command(const char *command, int status, const char *part)
{
    struct outcome outcome = shell_run(&sandbox, NULL, command);
    const char *said = text_format(&sandbox.arena, "%s%s", outcome.out, outcome.err).data;
    cr_expect(outcome.status == status && strstr(said, part), "%s gave %d, not %d with '%s': %s",
              command, outcome.status, status, part, said);
    return said;
}

static void write_test(const char *lines)
{
    sandbox_write(&sandbox, "app/t.scn",
                  text_format(&sandbox.arena, "include parts/setup.scn\n%s", lines));
}

static const char *expect_run(const char *lines, int status, const char *part)
{
    write_test(lines);
    return expect_command("cd app && bucketsim run t.scn", status, part);
}

Test(team, a_no_line_fails_if_any_row_meets_it)
{
    expect_run("rows ann\n> no id=secret\n", 1, "t.scn:3:1: ");
    expect_run("rows ann\n> no id=secret\n", 1, "no row with id=secret, but row 2 is one");
    expect_run("rows ann\n> no id=secret data.n=1\n> no id=other\n", 0, "ok");
    expect_run("rows ann\n> id=public\n> no id=other\n> id=secret\n", 0, "ok");
    expect_run("rows ann\n> no id=other\n> id=public\n", 1, "expected 1 row");
    expect_run("rows ann\n> ...\n> no data.hidden=true\n", 1, "row 2 is one");
    expect_run("rows ann other\n> no id=secret\n> none\nrows ann items\n>\n>\n", 0, "ok");
    expect_run("rows ann\n> no\n", 2, "needs conditions");
    expect_run("rows ann\n> no idd=1\n", 2, "did you mean 'id'");
    expect_run("commit\n> no data.n=1\n", 2, "unknown field 'data'");
    expect_run("config c <<E\nnonsense\nE\ndeploy c\n> no error=other\n", 1, "is refused");
}

Test(team, update_corrects_a_column_but_never_a_no_line)
{
    write_test("rows ann\n> data.n=9\n> no id=other\n> data.n>1\n");
    expect_command("bucketsim run app/t.scn", 1, "expected data.n=9, but row 1 has data.n=1");
    expect_command("bucketsim run app/t.scn --update && cat app/t.scn", 0,
                   "> data.n=1\n> no id=other\n");
    write_test("rows ann\n> no id=secret\n");
    expect_command("bucketsim run app/t.scn --update", 1, "has not been updated");
}

Test(team, patch_keeps_the_other_columns)
{
    expect_run("patch items public \"a b\"=x n=5\npatch items secret\ncommit\nsync ann\nrows ann\n"
               "> data={\"id\":\"public\",\"n\":5,\"hidden\":0,\"a b\":\"x\"} \"data.a b\"=x\n"
               "> data={\"id\":\"secret\",\"n\":2,\"hidden\":1}\n",
               0, "ok");
    expect_run("patch items other n=1\n", 2, "t.scn:2:1: table items has no row other");
    expect_run("delete items public\npatch items public\n", 2, "has no row public");
}

Test(team, a_failure_in_an_included_file_is_placed_there)
{
    static const struct {
        const char *lines;
        int status;
        const char *part;
    } cases[] = {
        {"commit\nptu items a\n", 2, "parts/b.scn:2:1: unknown command 'ptu'"},
        {"commit\nrepeat 2\n", 2, "parts/b.scn:2:1: this `repeat` has no `end`"},
        {"commit\nsync nobody\n", 2, "parts/b.scn:2:"},
        {"rows ann\n> none\n", 1, "parts/b.scn:2:1:"},
        {"commit\ninclude ../t.scn\n", 2, "parts/b.scn:2:1: a cycle"},
        {"include gone.scn\n", 2, "parts/b.scn:1:1: parts/gone.scn: cannot read it"},
        {"include ../../outside.scn\n", 2, "give --allow"},
        {"import ../../outside.csv\n", 2, "give --allow"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sandbox_write(&sandbox, "app/parts/b.scn", text_of(cases[i].lines));
        expect_run("include parts/b.scn\n", cases[i].status, cases[i].part);
    }
}

Test(team, includes_have_limits)
{
    expect_command("for i in $(seq 40); do echo include $((i + 1)).scn > $i.scn; done;"
                   "bucketsim run 1.scn",
                   2, "limit of 32 nested includes");
    expect_command("for i in $(seq 25); do echo include $((i + 1)).scn >> $i.scn; done;"
                   "echo commit > 26.scn; bucketsim run 1.scn",
                   2, "limit of 10000 includes");
    expect_command("nest() { yes repeat 1 | head -20; echo $1; yes end | head -20; };"
                   "nest 'include b.scn' > a.scn; nest commit > b.scn; bucketsim run a.scn",
                   2, "limit of 32 nested blocks");
}

Test(team, an_included_file_is_never_written)
{
    sandbox_write(&sandbox, "app/parts/b.scn", TEXT("rows ann\n> id=wrong\n> ...\n"));
    write_test("include parts/b.scn\n");
    expect_command("bucketsim run app/t.scn --update", 1, "b.scn:2:");
    expect_command("bucketsim run app/t.scn --junit app/parts/b.scn", 2, "would write over");
    expect_command("bucketsim shrink app/t.scn --out app/parts/b.scn", 2, "would write over");
    expect_command("bucketsim shrink app/t.scn --out app/parts/items.csv", 2, "would write over");
    cr_expect_str_eq(sandbox_read(&sandbox, "app/parts/b.scn").data,
                     "rows ann\n> id=wrong\n> ...\n");
}

Test(team, shrink_inlines_included_files)
{
    write_test("rows ann\n> no id=secret\n");
    expect_command("bucketsim shrink app/t.scn --out short.scn", 1, "import");
    cr_expect_null(strstr(sandbox_read(&sandbox, "short.scn").data, "include"));
    expect_command("bucketsim run short.scn", 1, "expected no row with id=secret");
}

Test(team, a_file_that_is_no_scenario_is_never_quoted)
{
    static const char *const contents[] = {"TOKEN=hunter2\n", "hunter2=\n", "set hunter2=1\n",
                                           "include hunter2\n"};
    expect_command("ln -s .env app/link.scn", 0, "");
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        sandbox_write(&sandbox, "app/.env", text_of(contents[i]));
        cr_expect_null(strstr(expect_run("include link.scn\n", 2, "link.scn:1"), "hunter2"));
        cr_expect_null(strstr(expect_run("include .env\n", 2, ".env:1"), "hunter2"));
        cr_expect_null(
            strstr(expect_command("bucketsim shrink app/t.scn", 2, ".env:1"), "hunter2"));
    }
}
