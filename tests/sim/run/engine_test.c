#include <criterion/criterion.h>
#include <stdio.h>

#include "core/base/faults.h"
#include "sim/run/run.h"

#define THREE_ROWS "put t 1 n=5\nput t b\nput t c\ncommit\n"
#define CURSOR_BUG                                                                                 \
    "put items a name=Apple\nput items b name=Pear\ncommit\n"                                      \
    "set chunk_bytes=30 compact_batch_docs=1\n"

static struct arena arena;
static struct runner *runner;
static struct run_outcome outcome;

static void begin(void)
{
    cr_assert_eq(runner_open(NULL, false, &runner, &outcome.error), STATUS_OK);
}

static void end(void)
{
    runner_close(runner, &outcome.error);
    arena_free(&arena);
}

TestSuite(engine, .init = begin, .fini = end);

static enum status run_with(const char *text, struct run_options options)
{
    struct scenario scenario;
    cr_assert_eq(scenario_parse("f", text_of(text), &arena, &scenario, &outcome.error), STATUS_OK,
                 "%s", text);
    return runner_run(runner, &scenario, &options, &outcome);
}

static enum status run(const char *text) { return run_with(text, (struct run_options){0}); }

static void expect_holds(const char *text)
{
    cr_expect_eq(run(text), STATUS_OK, "%s\nline %d: %s", text, outcome.error.line,
                 outcome.error.message);
}

static void expect_outcome(const char *name, int line, int column, const char *cause)
{
    const struct error *error = &outcome.error;
    cr_assert_neq(outcome.status, STATUS_OK, "%s", cause);
    cr_expect(strcmp(outcome_failure_name(&outcome), name) == 0 && error->line == line &&
                  error->column == column && strstr(error->message, cause),
              "wanted %s, got %s at %d:%d: %s", cause, outcome_failure_name(&outcome), error->line,
              error->column, error->message);
}

Test(engine, a_no_line_can_allow_one_refusal_without_requiring_it)
{
    expect_holds("client a\nwrite-checkpoint a\n> no error!=wrong-mode\n");
    expect_holds("custom-checkpoint a\n> no error!=wrong-mode\n");
    cr_expect_eq(run("custom-checkpoint a\n> no error!=unknown-event\n"), STATUS_BROKEN);
    cr_expect_eq(run("custom-checkpoint a\n> no error=unknown-event\n"), STATUS_BROKEN);
}

Test(engine, a_no_line_among_many_is_met_however_its_value_is_spelled)
{
    static const char *const met[] = {"id=7",          "id=\"7\"",       "op=1",        "data.n=1k",
                                      "data.n=1024",   "data.r=2",       "data.b=true", "data.s=1k",
                                      "data.s=x id=8", "kind=PUT op!=1", "data.z=null"};
    for (size_t i = 0; i < COUNT_OF(met); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "put t 7 n=1024 r=2.0 b=true s=1k z=null\nput t 8 s=x\ncommit\nread\n"
                 "> no id=9\n> no op=3\n> no data.r=3\n> no data.s=x id=7\n> no %s\n",
                 met[i]);
        cr_expect_eq(run(text), STATUS_BROKEN, "%s", met[i]);
        *strrchr(text, '>') = '\0';
        expect_holds(text);
    }
}

Test(engine, a_mistake_anywhere_stops_the_file_before_it_starts)
{
    static const struct {
        const char *text;
        int line, column;
        const char *cause;
    } cases[] = {
        {"  comit", 1, 3, "did you mean 'commit'"},
        {"set chunk_byte=1", 1, 5, "did you mean 'chunk_bytes'"},
        {"set chunk_bytes=0", 1, 5, "must lie between"},
        {"set", 1, 1, "missing KNOB=VALUE"},
        {"instance a polcy=own", 1, 12, "did you mean 'policy'"},
        {"instance a fault=nonesuch", 1, 12, "unknown fault"},
        {"compact mode=all", 1, 9, "expected full, chunks or due"},
        {"compact max_op=-1", 1, 9, "whole number"},
        {"compact max_op=1 max_op=2", 1, 18, "given twice"},
        {"read\n> op=1 knd=PUT", 2, 8, "did you mean 'kind'"},
        {"put t a\n> op=1", 2, 3, "yields no rows"},
        {"read\n> data={bad}", 2, 3, "bad JSON"},
        {"put t", 1, 1, "missing ID"},
        {"put t 1.5", 1, 7, "a key is"},
        {"put t a Apple", 1, 9, "JSON object"},
        {"put t a n=1 \"n\"=2", 1, 13, "given twice"},
        {"put t a a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1 m=1 n=1 o=1 p=1 n=2", 1, 73,
         "given twice"},
        {"put t a a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1 m=1 n=1 o=1 p=1 o=2", 1, 73,
         "given twice"},
        {"put t r$i", 1, 7, "outside `repeat`"},
        {"put \"\" a", 1, 5, "1 to 4096 bytes"},
        {"settle now", 1, 8, "one word too many"},
        {"settle <<X\nX", 1, 1, "no heredoc"},
        {"advance 5x", 1, 9, "a duration"},
        {"queue-checkpoint u 1 requested_at=2026-02-29T00:00:00Z", 1, 22, "a time"},
        {"profile rechunk", 1, 1, "before all commands"},
        {"transaction\nrepeat 0\ncommit\nend\nend", 3, 1, "source changes only"},
        {"chunk\n1 PAT\nend", 2, 3, "expected PUT"},
        {"repeat 2\nend\n> none", 3, 1, "not a command"},
        {"repeat 5000\nrepeat 5000\nend\nend", 2, 1, "commands in a run"},
        {"repeat 9223372036854775807\nrepeat 9223372036854775807\nend\nend", 1, 1,
         "commands in a run"},
        {"chunk\nrepeat 1M\n$i PUT id=a\nend\nend", 1, 1, "limit of 150000 lines"},
        {"repeat 1M\nput t a n=\"x\"*4000\nend", 2, 1, "bytes of values"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run(text_format(&arena, "commit\n%s\n", cases[i].text).data);
        expect_outcome("input", cases[i].line + 1, cases[i].column, cases[i].cause);
        cr_expect_eq(outcome.commands, 0);
    }
}

Test(engine, the_header_is_checked)
{
    run("format 2\n");
    expect_outcome("input", 1, 8, "format 1 only");
    run("catches move-target-lost stat\n");
    expect_outcome("input", 1, 26, "did you mean 'state'");
    run("reaches nothing-at-all\n");
    expect_outcome("input", 1, 9, "nothing-at-all");
    run("profile current\nprofile rechunk\n");
    expect_outcome("input", 2, 1, "named twice");
    run("format 1\n");
    expect_outcome("input", 0, 0, "is empty");
}

Test(engine, conditions_that_hold)
{
    expect_holds(THREE_ROWS "read\n> op=1 id=1 id=\"1\" data={\"id\": 1, \"n\": 5}\n> op!=1 op<3 "
                            "op<=2 op>1 op>=2\n> id>b\n");
    expect_holds(THREE_ROWS
                 "read\n> ...\n> id=b\n> ...\nread\n> ...\n> ...\n> op=3\nread after=3\n> none\n");
    expect_holds(THREE_ROWS "read\n> ...\n> kind=PUT\n> id=c\n");
    expect_holds(THREE_ROWS "read-call\n> ops=[1, 2, 3] has_more=false target=null\nchunks\n> "
                            "size<1k size>0.5 target!=3\n");
    expect_holds("instance a\nput t a\nsettle\nlag\n> max_lag_ms<1s\n");
}

Test(engine, conditions_that_fail)
{
    static const struct {
        const char *lines;
        int line, column;
        const char *cause;
    } cases[] = {
        {"> op=1\n> op=2 kind=MOVE\n> op=3", 7, 8, "expected kind=MOVE, but row 2 has kind=PUT"},
        {"> op=\"1\"\n> ...", 6, 3, "expected op=\"1\""},
        {"> id=01\n> ...", 6, 3, "but row 1 has id=\"1\""},
        {"> data={\"id\":1,\"n\":5.0}\n> ...", 6, 3, "expected data="},
        {"> op<1\n> ...", 6, 3, "expected op<1"},
        {"> op>null\n> ...", 6, 3, "expected op>null"},
        {"> error=wrong-mode", 6, 3, "has no field error"},
        {"> op=1\n> op=2", 7, 1, "expected 2 rows, but `read` yields 3"},
        {"> none", 6, 1, "expected 0 rows"},
        {">\n>\n>\n>\n> ...", 9, 1, "at least 4 rows"},
        {"> ...\n> op=2", 6, 1, "do not match"},
        {"> ...\n> op=3\n> ...\n> op=3", 6, 1, "do not match"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run(text_format(&arena, THREE_ROWS "read\n%s\ncommit\n", cases[i].lines).data);
        expect_outcome("expectation", cases[i].line, cases[i].column, cases[i].cause);
        cr_expect_eq(outcome.commands, 5);
    }
}

Test(engine, a_refusal_must_be_named)
{
    expect_holds("custom-checkpoint u\n> error=wrong-mode\ncommit\n");
    cr_expect_eq(outcome.refused, 1);
    run("custom-checkpoint u\n");
    expect_outcome("expectation", 1, 1, "refused with wrong-mode");
    run("custom-checkpoint u\n> ...\n");
    expect_outcome("expectation", 1, 1, "refused with wrong-mode");
    expect_holds("commit\nput t a\nfail error\ncommit\n");
}

Test(engine, counters_reach_every_kind_of_word)
{
    expect_holds("repeat 2\nrepeat $i\nput t $j$i c$i=$i s=$i$i q=\"$i\"\nend\nend\ncommit\nread\n"
                 "> data={\"id\":\"11\",\"c1\":1,\"s\":\"11\",\"q\":\"$i\"}\n> id=21\n> id=22\n");
    expect_holds("repeat 3\nput t $i\ncommit\n> checkpoint=$i\nend\n");
    expect_holds("chunk global.1.1[]\nrepeat 2\n$i PUT id=r$i\nend\nend\nread\n> op=1 id=r1\n> "
                 "op=2 id=r2\n");
}

Test(engine, bucket_names_stand_as_they_are)
{
    expect_holds(
        "config c <<Y\nbucket_definitions:\n  by:\n    parameters: SELECT request.user_id() AS u\n"
        "    data: [SELECT * FROM t WHERE u = bucket.u]\nY\ndeploy c\n"
        "put t 1 u=a=#b\nput t 2 u=\"c d\"\nput t 3 u=\"$i\"\ncommit\n"
        "read by.1.1[\"a=#b\"] # a comment\n> bucket=by.1.1[\"a=#b\"] id=1\n"
        "read \"by.1.1[\\\"c d\\\"]\" after=0\n> id=2\n"
        "read by.1.1[\"$i\"]\n> id=3\n");
}

Test(engine, rows_come_from_the_resume_that_ends_the_job)
{
    expect_holds("commit\nput t a\ncommit steps=0 as=j\n> none\nresume j steps=0\n> none\n"
                 "resume j\n> checkpoint=1\nresume j\n> none\n");
    cr_expect_geq(outcome.did_nothing, 1);
    expect_holds("put t a\ncommit steps=100 as=j\n> checkpoint=1\nput t b\ncommit steps=0\nresume "
                 "commit\n> checkpoint=2\n");
    run("resume j\n");
    expect_outcome("input", 1, 8, "no job is named 'j'");
}

Test(engine, catches_needs_the_right_invariant_to_break)
{
    expect_holds("profile rechunk\ncatches rechunk-cursor-reread keep\n" CURSOR_BUG "compact\n");
    cr_expect_eq(outcome.catches, 1);
    run("profile rechunk\ncatches rechunk-cursor-reread lag\n" CURSOR_BUG "compact\n");
    expect_outcome("catches", 2, 1, "line 7 fails otherwise (keep");
    run("profile rechunk\ncatches rechunk-cursor-reread keep\n" CURSOR_BUG);
    expect_outcome("catches", 2, 1, "as does all else");
}

Test(engine, reaches_needs_its_mark)
{
    expect_holds("profile rechunk\nreaches chunk-split\n" CURSOR_BUG "compact\n");
    run("profile rechunk\nreaches chunk-split\n" CURSOR_BUG);
    expect_outcome("reaches", 2, 1, "never reaches chunk-split");
}

Test(engine, under_a_fault_an_invariant_outranks_an_earlier_mismatch)
{
    struct run_options faulty = {.profile = PROFILE_RECHUNK,
                                 .faults = fault_bit(FAULT_RECHUNK_CURSOR_REREAD)};
    run_with(CURSOR_BUG "read\n> none\ncompact\n", faulty);
    expect_outcome("keep", 7, 1, "");
    run_with(CURSOR_BUG "read\n> none\nread\n> op=9\n", faulty);
    expect_outcome("expectation", 6, 1, "expected 0 rows");
    faulty.no_checks = true;
    cr_expect_eq(run_with(CURSOR_BUG "compact\nread\n> kind=MOVE\n> kind=PUT\n", faulty),
                 STATUS_OK);
}

Test(engine, a_file_changes_settings_but_not_overrides)
{
    struct setting tiny;
    cr_assert_eq(setting_parse(TEXT("chunk_bytes"), TEXT("1"), &tiny, &outcome.error), STATUS_OK);
    struct run_options starting = {.settings = &tiny, .setting_count = 1};
    struct run_options overriding = {.overrides = &(struct override){.setting = tiny},
                                     .override_count = 1};
    cr_expect_eq(run_with(THREE_ROWS "buckets\n> chunks=3\n", starting), STATUS_OK);
    cr_expect_eq(run_with("set chunk_bytes=1M\n" THREE_ROWS "buckets\n> chunks=1\n", starting),
                 STATUS_OK);
    cr_expect_eq(run_with("set chunk_bytes=1M\n" THREE_ROWS "buckets\n> chunks=3\n", overriding),
                 STATUS_OK);
}

static void expect_update(const char *before, const char *after, enum status status)
{
    struct buffer updated = {.arena = &arena};
    const char *text = text_format(&arena, THREE_ROWS "%s", before).data;
    cr_expect_eq(run_with(text, (struct run_options){.updated = &updated}), status, "%s", before);
    cr_expect_str_eq(buffer_text(&updated).data, text_format(&arena, THREE_ROWS "%s", after).data);
    if (status == STATUS_OK) expect_holds(updated.data);
}

Test(engine, update_changes_only_what_is_wrong)
{
    expect_update("read\n>  op=7   id=1 # a\n\t> kind=MOVE op<3\n> id=\"c\"",
                  "read\n>  op=1   id=1 # a\n\t> kind=PUT op<3\n> id=\"c\"", STATUS_OK);
    expect_update("read\n> op=0\n> ...\n> op=0\n", "read\n> op=1\n> ...\n> op=3\n", STATUS_OK);
    expect_update("jobs\n>#c\n", "jobs\n> none #c\n", STATUS_OK);
    expect_update("client k\nsync k\nrows k\r\n  > id=1\r\n  >\r\n",
                  "client k\nsync k\nrows k\r\n  > id=1\r\n  > table=t id=b "
                  "data={\"id\":\"b\"}\r\n  > table=t id=c data={\"id\":\"c\"}\r\n",
                  STATUS_OK);
    expect_update("custom-checkpoint u\n>\n",
                  "custom-checkpoint u\n> error=wrong-mode message=\"a custom checkpoint cannot be "
                  "read in managed mode\"\n",
                  STATUS_OK);
}

Test(engine, update_leaves_what_it_cannot_know)
{
    expect_update("commit\n> checkpoint<2\ncommit\n> checkpoint=0\n",
                  "commit\n> checkpoint<2\ncommit\n> checkpoint=3\n", STATUS_BROKEN);
    expect_update("read\n> op=7\n", "read\n> op=7\n", STATUS_BROKEN);
    expect_update("repeat 2\ncommit\n> checkpoint=0\nend\n",
                  "repeat 2\ncommit\n> checkpoint=0\nend\n", STATUS_BROKEN);

    struct buffer updated = {.arena = &arena};
    run_with("profile rechunk\n" CURSOR_BUG "read\n>\ncompact\n",
             (struct run_options){.updated = &updated,
                                  .faults = fault_bit(FAULT_RECHUNK_CURSOR_REREAD)});
    expect_outcome("keep", 8, 1, "");
    cr_expect_eq(updated.size, 0);
}

Test(engine, a_chunk_that_rewrites_a_clients_past_is_named_in_the_failure)
{
    run("chunk global.1.1[] target=20\n10 PUT id=a\nend\nclient c\nsync c\n"
        "chunk global.1.1[]\n20 PUT id=b\nend\nsettle\n");
    cr_assert_eq(outcome.status, STATUS_BROKEN);
    cr_expect(strstr(outcome.detail.data, "The `chunk` on line 6"), "%s", outcome.detail.data);
}

Test(engine, a_bucket_name_with_a_blank_gets_advice)
{
    run("chunks mine.1.1[\"a b\"]\n");
    expect_outcome("input", 1, 20, "as a JSON string");
}
