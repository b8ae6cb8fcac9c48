/* The timeline's contents, and hostile text in every kind of report. */
#include <criterion/criterion.h>

#include "core/base/utf8.h"
#include "sim/host/terminal.h"
#include "sim/report/escape.h"
#include "tests/support/program.h"

/* As a JSON string: markup, a terminal's escapes, a change of direction, and a forged line. */
#define HOSTILE "\"<x a='&b;\\\"</style>]]>\\u001b]0;t\\u0007\\u009b\\u202e\\r\\nFORGED\""
#define HOSTILE_FILE "<x>'\"&$(touch made)\x1b[2J\xff\nFORGED.scn"

static const char hostile_scenario[] =
    "config " HOSTILE
    " <<Y\nbucket_definitions:\n  by:\n    parameters: SELECT request.user_id() AS u\n"
    "    data: ['SELECT * FROM \"%\" WHERE u = bucket.u']\nY\n"
    "deploy " HOSTILE "\ninstance " HOSTILE "\ninstance other\nclient " HOSTILE "\n"
    "put " HOSTILE " " HOSTILE " u=" HOSTILE "\nsync " HOSTILE " steps=1 as=" HOSTILE "\nsettle\n"
    "put " HOSTILE " 0 u=" HOSTILE " # <x>\x1b[2J\n"
    "put t <x>\x1b[2J u=" HOSTILE "\nadvance 1s\nread\nsync " HOSTILE "\nrows " HOSTILE
    "\n> id=<x>\x1b[2J\n";

SANDBOX_SUITE(report);

static int count(const char *text, const char *piece)
{
    int found = 0;
    for (; (text = strstr(text, piece)); text++) found++;
    return found;
}

static void expect_no_controls(const char *text)
{
    cr_assert_not_null(text);
    cr_expect_eq(utf8_valid_prefix(text_of(text)), strlen(text));
    cr_expect(!strpbrk(text, "\x1b\a\r") && !strstr(text, "\xc2\x9b") &&
                  !strstr(text, "\xe2\x80\xae"),
              "%s", text);
}

static bool is_listed(const char *list, const char *name, size_t size)
{
    return strstr(list, text_format(&sandbox.arena, " %.*s ", (int)size, name).data) != NULL;
}

/* Every tag is one of ours and is closed in order, and every & begins one of our entities. */
static void expect_only_our_markup(const char *text, const char *tags)
{
    const char *open[16];
    size_t depth = 0;
    expect_no_controls(text);
    for (const char *at = text; (at = strpbrk(at, "<&")); at++) {
        if (*at == '&')
            cr_assert(is_listed(" amp lt gt quot #39 ", at + 1, strcspn(at + 1, ";")), "%.60s", at);
        if (*at == '&' || (at == text && strchr("!?", at[1]))) continue;
        bool closes = at[1] == '/';
        const char *name = at + 1 + closes;
        size_t size = strcspn(name, " />");
        const char *last = strchr(at, '>') - 1;
        cr_assert(is_listed(tags, name, size), "%.60s", at);
        cr_assert_eq(
            count(text_format(&sandbox.arena, "%.*s", (int)(last + 1 - at), at).data, "\"") % 2, 0,
            "%.60s", at);
        if (closes) {
            cr_assert(depth > 0 && strncmp(open[--depth], name, size) == 0, "%.60s", at);
        } else if (*last != '/' && !is_listed(" meta ", name, size)) {
            cr_assert_lt(depth, COUNT_OF(open));
            open[depth++] = name;
        }
    }
    cr_expect_eq(depth, 0);
}

Test(report, hostile_text_stays_text)
{
    sandbox_write(&sandbox, HOSTILE_FILE, text_of(hostile_scenario));
    static const char *const endings[][2] = {{"--set=lease=1", "expectation failed"},
                                             {"--fault=falsy-key-dropped", "`state` is broken"}};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct outcome outcome =
            program_run(&sandbox, NULL, "run", HOSTILE_FILE, "--trace", "--junit", "r.xml",
                        "--timeline", "t.html", endings[i][0]);
        cr_assert(outcome.status == 1 && strstr(outcome.out, endings[i][1]), "%s%s", outcome.out,
                  outcome.err);
        expect_no_controls(outcome.out);
        cr_expect(strstr(outcome.out, "FORGED") && !strstr(outcome.out, "\nFORGED"));

        const char *page = sandbox_read(&sandbox, "t.html").data;
        expect_only_our_markup(page, " html head meta title style body h1 h2 pre p a span i b svg "
                                     "path text polyline main div small strong figure figcaption ");
        cr_expect_gt(count(page, "&lt;x a=&#39;&amp;b;"), 10);
        expect_only_our_markup(sandbox_read(&sandbox, "r.xml").data,
                               " testsuites testsuite testcase failure ");
        expect_no_controls(
            program_run(&sandbox, NULL, "run", HOSTILE_FILE, "--json", endings[i][0]).out);
    }
    expect_no_controls(
        program_run(&sandbox, NULL, "shrink", HOSTILE_FILE, "--out", "\x1b[2J", endings[1][0]).out);
    expect_no_controls(program_run(&sandbox, "\x1b[2J\n", "run", "-").err);
    expect_no_controls(program_run(&sandbox, NULL, "run", "--\x1b[2J").err);
}

Test(report, the_command_to_reproduce_a_failure_does_so)
{
    sandbox_write(&sandbox, "-it's $(touch made).scn", TEXT("put t 0\ncommit\nclient k\nsync k\n"));
    struct outcome first = shell_run(
        &sandbox, NULL, "bucketsim run --fault falsy-key-dropped --profile rechunk -- -it*");
    const char *rerun = strstr(first.out, "To reproduce: ");
    cr_assert_not_null(rerun, "%s", first.err);
    cr_expect_str_eq(shell_run(&sandbox, NULL, rerun + strlen("To reproduce: ")).out, first.out);
    cr_expect_null(sandbox_read(&sandbox, "made").data);
}

Test(report, a_password_is_not_echoed_by_a_usage_error)
{
    cr_expect_null(strstr(
        program_run(&sandbox, NULL, "run", "-", "--backnd=mongodb://u:secret@h").err, "secret"));
    cr_expect_null(strstr(program_run(&sandbox, NULL, "mongodb://u:secret@h").err, "secret"));
    cr_expect_null(
        strstr(program_run(&sandbox, NULL, "run", "--json", "mongodb://u:secret@h").out, "secret"));
    cr_expect_null(
        strstr(program_run(&sandbox, NULL, "verify", "mongodb+srv://u:secret@h").err, "secret"));
}

Test(report, loaded_row_data_is_shown_on_request_only)
{
    const char *scenario =
        text_format(&sandbox.arena,
                    "load \"%s\"\nread mine.1.1[]\n>\nread mine.1.1[]\n> data=x\n> ...\n",
                    project_path(&sandbox, "scenarios/real-data/export"))
            .data;
    sandbox_write(&sandbox, "f.scn", text_of(scenario));
    const char *everything =
        "bucketsim run f.scn --update --trace --json --timeline t.html "
        "--allow \"$PROJECT\" --junit r.xml $flag 2>&1; cat f.scn t.html r.xml";
    const char *hidden = shell_run(&sandbox, NULL, everything).out;
    cr_expect(strstr(hidden, "but row 1 has data=(hidden)") && !strstr(hidden, "name\\\":") &&
                  !strstr(hidden, "data={"),
              "%.3000s", hidden);
    const char *shown =
        shell_run(&sandbox, NULL,
                  text_format(&sandbox.arena, "flag=--show-data; %s", everything).data)
            .out;
    cr_expect(!strstr(shown, "(hidden)") && strstr(shown, "name\\\":") && strstr(shown, "data={"),
              "%.3000s", shown);
}

static const char *timeline_of(const char *scenario, const char *flag)
{
    program_run(&sandbox, scenario, "run", "-", "--timeline", "t.html", flag);
    const char *page = sandbox_read(&sandbox, "t.html").data;
    cr_assert_not_null(page);
    cr_expect(!strstr(page, "<script") && !strstr(page, "src=") && !strstr(page, "url("));
    return strstr(page, "<body>");
}

Test(report, the_timeline_marks_the_failing_step_and_draws_its_documents)
{
    const char *page =
        timeline_of("profile rechunk\nput items a name=Apple\nput items b name=Pear\ncommit\n"
                    "set chunk_bytes=30 compact_batch_docs=1\ncompact as=night\nread\n",
                    "--fault=rechunk-cursor-reread");
    cr_expect(strstr(page, "<div>replicate</div><div>compact night</div>"));
    cr_expect(strstr(page, "style=\"--a:1;--z:2\""));
    cr_expect_eq(count(page, " failing\""), 1);
    const char *failing = strstr(page, "id=\"failure\"");
    cr_expect(strstr(failing, "style=\"--a:1;--z:1\"") && strstr(failing, ">M@1</i>") &&
                  strstr(failing, ">b@2</i>"),
              "%s", failing);
    cr_expect_eq(count(failing, "class=\"row"), 0);
    cr_expect_null(strstr(page, "<svg"));
}

Test(report, the_timeline_marks_a_mismatch_at_its_command)
{
    const char *failing =
        strstr(timeline_of("put t a\ncommit\n> checkpoint=2\nread\n", "--fault=endless-read"),
               "id=\"failure\"");
    cr_assert_not_null(failing);
    cr_expect(strstr(failing, "&gt; checkpoint=1") && strstr(failing, "  read</div>"), "%s",
              failing);
}

Test(report, the_timeline_of_a_long_run_is_cut_but_its_lag_is_whole)
{
    /* A lone row costs 1 to read, 10 for the marker, 1 to read that, 20 to flush and 5 to commit.
     * The second instance also reads the marker of the first. */
    const char *page = timeline_of("instance a\ninstance b extra_flush_ms=300\nadvance 1s\nrepeat "
                                   "2100\nput t a\nadvance 1s\nend\n",
                                   "--no-checks");
    cr_expect(strstr(page, "a: at most 37 ms") && strstr(page, "b: at most 338 ms"), "%.600s",
              page);
    cr_expect_eq(count(page, "<polyline"), 2);
    cr_expect_eq(count(page, "class=\"row"), 1 + 300 + 1200);
    cr_expect(strstr(page, "rows are left out") && !strstr(page, "failing"));
}

static const char *escaped(void (*escape)(struct buffer *, struct text), const char *text)
{
    struct buffer out = {.arena = &sandbox.arena};
    escape(&out, text_of(text));
    return buffer_text(&out).data;
}

Test(report, escapes)
{
    cr_expect_str_eq(escaped(escape_csv, "-1.5"), "-1.5");
    cr_expect_str_eq(escaped(escape_csv, "=1+1"), "'=1+1");
    cr_expect_str_eq(escaped(escape_csv, "@a,\"b\"\n"), "\"'@a,\"\"b\"\"\n\"");
    cr_expect_str_eq(escaped(escape_markup, "<\u00e9\x01\xff>"), "&lt;\u00e9\\x01\\xff&gt;");
    cr_expect_str_eq(escaped(terminal_safe, "a\tb\n\xc2\x9b"), "a\\tb\\n\\u009b");
    cr_expect_str_eq(escaped(shell_word, "a/b.scn"), "a/b.scn");
    cr_expect_str_eq(escaped(shell_word, ""), "''");
    cr_expect_str_eq(escaped(shell_word, "it's\n"), "$'it\\047s\\012'");
}
