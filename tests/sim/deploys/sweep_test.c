/* A crash at each step, and a failure at each write, of each marked command of story.scn. The
 * invariants are on throughout, and the story's own `>` lines say where it must end. */
#include <stdio.h>

#include "tests/sim/deploys/replay.h"
#include "tests/support/data.h"

#define MARKER " # cut\n"

struct mishap {
    const char *name, *unit;
    const char *failure; /* For `fail`. Null for a crash. */
    const char *victim;  /* For `crash`. */
};

struct cut {
    struct text before, command, after;
};

static struct replay replay;

/* Hundreds of runs would take minutes on a server, and both backends fail through one wrapper. */
static void set_up(void) { replay_open(&replay, "sqlite"); }
static void tear_down(void) { replay_close(&replay); }

TestSuite(sweep, .init = set_up, .fini = tear_down);

static bool next_cut(struct text story, struct cut *cut)
{
    const char *marker = strstr(cut->after.data ? cut->after.data : story.data, MARKER);
    if (!marker) return false;
    size_t end = (size_t)(marker - story.data), start = end;
    while (start > 0 && story.data[start - 1] != '\n') start--;
    *cut = (struct cut){text_slice(story, 0, start), text_slice(story, start, end),
                        text_slice(story, end + strlen(MARKER), story.size)};
    return true;
}

static bool mishap_happened(void)
{
    vector_each (kept, &replay.rows) {
        if (text_is(kept->statement->name, "jobs")) return true;
        if (row_get(kept->row, TEXT("injected")).integer) return true;
    }
    return false;
}

/* False if the command ended before it got that far. */
static bool run_cut(const char *profile, const struct cut *cut, const struct mishap *mishap, int n)
{
    struct buffer text = {.arena = &replay.arena};
    buffer_format(&text, "profile %s\n%.*s", profile, TEXT_ARGS(cut->before));
    if (mishap->failure)
        buffer_format(&text, "fail %s after=%d\n%.*s\nfailures\nfail error times=0\n",
                      mishap->failure, n, TEXT_ARGS(cut->command));
    else
        buffer_format(&text, "%.*s steps=%d as=victim\njobs\ncrash %s\n", TEXT_ARGS(cut->command),
                      n + 1, mishap->victim);
    /* A compaction that was cut short keeps its lease. */
    buffer_format(&text, "advance 11m\n%.*s\n%.*s", TEXT_ARGS(cut->command), TEXT_ARGS(cut->after));
    replay_run(&replay, buffer_text(&text));
    return mishap_happened();
}

/* `only` names one command, or is empty for all. */
static void sweep(const char *profile, const char *only, struct mishap mishap)
{
    struct arena arena = {0};
    struct text story = data_read(&arena, "tests/sim/deploys/story.scn");
    struct buffer report = {.arena = &arena};
    int total = 0;
    for (struct cut cut = {0}; next_cut(story, &cut);) {
        if (!text_starts_with(cut.command, text_of(only))) continue;
        int count = 0;
        while (run_cut(profile, &cut, &mishap, count)) {
            count++;
            arena_reset(&replay.arena);
        }
        cr_expect_gt(count, 0, "%s never happened in `%.*s`", mishap.name, TEXT_ARGS(cut.command));
        buffer_format(&report, "%s%.*s %d", total ? ", " : "", TEXT_ARGS(cut.command), count);
        total += count;
    }
    cr_expect_gt(total, 0);
    printf("%s at each of %d %s, profile %s: %s\n", mishap.name, total, mishap.unit, profile,
           buffer_text(&report).data);
    arena_free(&arena);
}

static void sweep_both_profiles(struct mishap mishap)
{
    sweep("current", "", mishap);
    sweep("rechunk", "compact", mishap);
}

Test(sweep, the_job_crashes_at_each_step)
{
    sweep_both_profiles((struct mishap){"A crash of the job", "steps", .victim = "victim"});
}

Test(sweep, the_instance_crashes_at_each_step)
{
    sweep_both_profiles((struct mishap){"A crash of the instance", "steps", .victim = ""});
}

Test(sweep, each_write_fails)
{
    sweep_both_profiles((struct mishap){"An error", "writes", .failure = "error"});
}

Test(sweep, each_reply_is_lost)
{
    sweep_both_profiles((struct mishap){"A lost reply", "writes", .failure = "lost-reply"});
}
