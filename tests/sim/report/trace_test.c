/* What --trace and the timeline say of reads, cursors, steps and idle jobs. */
#include <criterion/criterion.h>

#include "core/base/buffer.h"
#include "tests/support/program.h"

#define SPLIT                                                                                      \
    "profile rechunk\nput items a name=Apple\nput items b name=Pear\ncommit\n"                     \
    "set chunk_bytes=30 compact_batch_docs=1\ncompact\n"
#define UPDATED "put items a v=1\ncommit\nput items a v=2\ncommit\n"
#define CONFIG(name, query)                                                                        \
    "config " name " <<Y\nconfig: {edition: 3, storage_version: 4}\nstreams:\n"                    \
    "  s: {auto_subscribe: true, query: " query "}\nY\n"
#define FILTERED CONFIG("one", "SELECT * FROM items WHERE v = 1") "deploy one\n"

SANDBOX_SUITE(trace);

static const char *trace_of(const char *scenario, const char *flag)
{
    struct outcome outcome = program_run(&sandbox, scenario, "run", "-", "--trace", flag);
    cr_assert_leq(outcome.status, 1, "%s%s", scenario, outcome.err);
    return outcome.out;
}

static void expect_in(const char *text, const char *piece)
{
    cr_expect(strstr(text, piece), "no '%s' in\n%s", piece, text);
}

Test(trace, the_cursor_bug_is_a_second_read)
{
    const char *faulty = trace_of(SPLIT, "--fault=rechunk-cursor-reread");
    expect_in(faulty, "compact: reads [a@1 b@2] of global.1.1[]\n"
                      "           compact: sets its cursor to 2: ");
    expect_in(faulty, "   step 3  compact: reads [a@1] of global.1.1[]\n           compact: reads "
                      "again: [a@1] holds ops that it already read in step 1\n");
    expect_in(faulty, "\n  promised:   Compaction changes neither");
    cr_expect(!strstr(faulty, "bucket_replacements") && !strstr(faulty, "op_id_sequence"));

    const char *sound = trace_of(SPLIT, NULL);
    expect_in(sound, "sets its cursor to 1: ");
    cr_expect_null(strstr(sound, "reads again"));
}

Test(trace, the_timeline_marks_the_document_that_is_read_twice)
{
    program_run(&sandbox, SPLIT, "run", "-", "--timeline=t.html", "--fault=rechunk-cursor-reread");
    const char *page = sandbox_read(&sandbox, "t.html").data;
    expect_in(page, "<b class=\"read\" style=\"--a:1;--z:2\"");
    expect_in(page, "<p class=\"cursor down\" style=\"--o:2\">");
    expect_in(page,
              "read twice</strong></figcaption><div><b class=\"again\" style=\"--a:1;--z:1\"");
}

/* Each bucket's scan starts afresh, and a merge's second look at its members is no part of it. */
Test(trace, a_sound_scan_reads_nothing_twice)
{
    const char *trace = trace_of(
        "chunk global.1.1[2]\n1 PUT id=a\n5 PUT id=b\nend\nchunk global.1.1[]\n2 PUT id=a\nend\n"
        "chunk global.1.1[]\n4 PUT id=a\nend\nset compact_batch_docs=1\ncompact "
        "mode=chunks\ncompact\n",
        NULL);
    expect_in(trace, "sets its cursor to 2: next come the documents that end above it");
    cr_expect_null(strstr(trace, "reads again"), "%s", trace);
}

static int64_t last_step(const char *trace)
{
    int64_t step = 0;
    for (const char *at = trace; (at = strstr(at, "  step ")); at++) {
        int64_t next = strtol(at + strlen("  step "), NULL, 10);
        cr_expect(next == 1 || next == step + 1, "%s", trace);
        step = next;
    }
    return step;
}

Test(trace, steps_are_numbered_as_steps_counts_them)
{
    static const char *const jobs[] = {
        UPDATED "compact",
        UPDATED "put items b\ncommit",
        UPDATED "put items b\nflush",
        UPDATED "client k\nsync k",
        UPDATED "client k\nwrite-checkpoint k",
        UPDATED FILTERED "cleanup",
        UPDATED CONFIG("one", "SELECT * FROM items") "deploy one",
        UPDATED CONFIG("one", "SELECT * FROM items") "deploy one hold\nsnapshot",
    };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        int64_t steps = last_step(trace_of(jobs[i], NULL));
        cr_assert_gt(steps, 0, "%s", jobs[i]);
        for (int spare = 0; spare <= 1; spare++) {
            struct text paused = text_format(&sandbox.arena, "%s steps=%d as=j\njobs\n", jobs[i],
                                             (int)steps - spare);
            bool is_paused = strstr(trace_of(paused.data, NULL), "> job=j");
            cr_expect_eq(is_paused, spare, "%s", paused.data);
        }
    }
}

Test(trace, a_job_that_does_nothing_says_why)
{
    static const char *const cases[][2] = {
        {UPDATED "compact steps=1 as=c\ncrash c\nadvance 1m\ncompact\n",
         "passes over global.1.1[]: another job, running or dead, holds its lease for 540000 ms"},
        {UPDATED "compact\ncompact\n", "global.1.1[]: it is already compacted up to the horizon"},
        {UPDATED "compact mode=due\n", "compact: finds no bucket that is due"},
        {UPDATED "advance 6m\ncompact mode=due\n", "fewer new chunks than merge_min_chunks"},
        {"profile rechunk\n" UPDATED "compact mode=due\n", "fewer new ops than min_bucket_changes"},
        {"profile rechunk\n" UPDATED "compact steps=1 as=c\ncompact\nresume c\n",
         "compact c: abandons global.1.1[]"},
        {UPDATED "compact as=c\nresume c\n", "compact c: does nothing: it finished after step"},
        {UPDATED "compact steps=1 as=c\ncrash c\nresume c\n", "it was killed after step 1"},
        {UPDATED "flush\n", "finds no change to read after position 2"},
        {UPDATED "put items b\nfail error\ncommit\n", "replicate: fails: injected failure"},
        {FILTERED "put notes n\ncommit\n", "no bucket or lookup reads notes"},
        {FILTERED "put items a v=2\ncommit\n", "a row of items: no query selects it"},
        {FILTERED "set row_max_chars=5\nput items a v=1\ncommit\n", "it is over row_max_chars"},
        {FILTERED "deploy one\n", "stores nothing: this is already the newest config"},
        {CONFIG("one", "SELECT * FROM items") "deploy one hold\ncommit\n",
         "gives the new config no checkpoint: its snapshot is unfinished"},
        {CONFIG("one", "SELECT * FROM items") "deploy one hold\nclient k\nsync k\n",
         "sync k: waits: no active config has a checkpoint yet"},
        {UPDATED "client k\nsync k\nsync k\n",
         "step 1  sync k: waits: there is no newer checkpoint"},
        {UPDATED "put items b\ncommit steps=1 as=j\ncommit\nresume j\n",
         "another job has finished its batch"},
        {"commit\nclient k\nsync k\n", "none is behind checkpoint 0"},
        {UPDATED "snapshot\n", "no snapshot is unfinished"},
        {UPDATED "cleanup\n", "no config has stopped"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_in(trace_of(cases[i][0], NULL), cases[i][1]);
}
