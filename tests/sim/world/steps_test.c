/* The bound on steps must stop work that never ends, and no other. Each healthy run here takes many
 * times settle_steps. */
#include <criterion/criterion.h>

#include "core/base/buffer.h"
#include "sim/service/model/provider.h"
#include "sim/world/world.h"
#include "tests/support/program.h"

static struct sandbox sandbox;

static void set_up(void) { sandbox_open(&sandbox); }

static void tear_down(void) { sandbox_close(&sandbox); }

TestSuite(steps, .init = set_up, .fini = tear_down);

static void expect_holds(const char *scenario)
{
    struct outcome outcome = shell_run(&sandbox, scenario, "bucketsim run - --set settle_steps=20");
    cr_expect_eq(outcome.status, 0, "%s\n%s%s", scenario, outcome.out, outcome.err);
}

Test(steps, keepalives_go_on_while_time_passes)
{
    expect_holds("instance a keepalive_ms=30s\ninstance b keepalive_ms=7m\nadvance 1d\n");
}

/* They begin at 1,000 and 2,033 ms, but the first takes 40 ms and so they end 993 ms apart. */
Test(steps, keepalives_are_spaced_by_their_starts_when_commits_get_quicker)
{
    expect_holds("set commit_ms=40\ninstance a keepalive_ms=1s keepalive_check_ms=1\n"
                 "put t x\nadvance 2s\nset commit_ms=0\nput t x\nadvance 2s\n");
}

static const char *after_idling(const char *setting, const char *idling)
{
    struct text scenario = text_format(
        &sandbox.arena,
        "set keepalive_check_ms=700\ninstance a keepalive_ms=1s commit_ms=3.3\n"
        "instance b keepalive_ms=5s commit_ms=900\nput t x\nsettle\n%s\n%s\ncosts\nuse b\ncosts\n"
        "failures\nput t y\nsettle\nlag\n",
        setting, idling);
    struct outcome outcome = shell_run(&sandbox, scenario.data,
                                       "bucketsim run - --json | grep -o '\"rows\":\\[[^]]\\+'");
    cr_assert(strstr(outcome.out, "written_bytes"), "%s%s", outcome.out, outcome.err);
    return outcome.out;
}

/* None is skipped in a minute, which has fewer than a hundred. */
Test(steps, skipped_keepalives_leave_the_same_rows)
{
    static const char *const settings[] = {"", "fail error after=500", "delete t x"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        cr_expect_str_eq(after_idling(settings[i], "advance 30m"),
                         after_idling(settings[i], "repeat 30\nadvance 1m\nend"));
}

Test(steps, keepalives_go_on_beside_a_slow_instance)
{
    expect_holds("instance a keepalive_ms=1s\ninstance b flush_ms=12h\nput t x\nsettle\n");
}

Test(steps, overlapping_keepalives_do_not_prolong_settle)
{
    expect_holds("set keepalive_ms=1 keepalive_check_ms=1\ninstance a commit_ms=100\n"
                 "instance b commit_ms=101 marker_ms=60\nadvance 1s\nput t x\nsettle\n");
    expect_holds("set keepalive_ms=1 keepalive_check_ms=1 commit_ms=100\ninstance a\n"
                 "instance b marker_ms=60\nadvance 1s\nsettle\n");
}

Test(steps, work_may_take_as_long_as_its_data_needs)
{
    expect_holds("set flush_max_rows=1 read_limit=1 compact_batch_docs=1 clear_batch_docs=2\n"
                 "repeat 300\nput t x v=$i\nend\ncommit\nclient k\nsync k\nread\ncompact\n");
    expect_holds("profile rechunk\nset read_limit=1\nrepeat 300\nput t $i\nend\ncommit\n"
                 "client k\nsync k\n> ops=300\n");
    expect_holds("set fetch_max_entries=1 flush_max_rows=1 read_limit=1\nrepeat 8\n"
                 "instance n$i policy=shared\nend\nrepeat 40\nclient k$i\nsync k$i\nput t $i\nend\n"
                 "settle\n");
}

Test(steps, one_row_may_fill_many_buckets)
{
    struct buffer tags = {.arena = &sandbox.arena};
    for (int tag = 1; tag < 300; tag++) buffer_format(&tags, ",%d", tag);
    expect_holds(text_format(&sandbox.arena,
                             "config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n"
                             "    query: SELECT id FROM t WHERE auth.parameter('t') IN tags\nY\n"
                             "put t x tags=\"[0%s]\"\ndeploy c\ncompact\n",
                             buffer_text(&tags).data)
                     .data);
}

Test(steps, more_keepalives_than_can_be_simulated_are_refused)
{
    struct outcome outcome =
        shell_run(&sandbox, "instance a keepalive_ms=20s\nadvance 5000d\n", "bucketsim run -");
    cr_expect_eq(outcome.status, 2);
    cr_expect(strstr(outcome.err, "-:2:") && strstr(outcome.err, "21600000 keepalives"), "%s",
              outcome.err);
}

struct spinner {
    struct job job;
    int steps;
};

static enum status spin(struct job *self)
{
    ((struct spinner *)self)->steps++;
    return STATUS_OK;
}

Test(steps, a_job_that_never_ends_is_stopped)
{
    struct error error = {0};
    struct context context = {.knobs = knobs_default(), .error = &error};
    context.knobs.settle_steps = 20;
    struct storage *storage;
    cr_assert_eq(storage_open("sqlite", false, &storage, &error), STATUS_OK);
    struct model_provider model = model_provider_of(storage);
    struct world world;
    world_init(&world, &context, &model.provider);
    cr_assert_eq(world_open(&world), STATUS_OK);
    cr_assert_eq(world_begin_command(&world, false), STATUS_OK);

    struct spinner *spinner = job_new(world.in_use, "spin", (struct text){0}, sizeof *spinner);
    spinner->job.step = spin;
    cr_expect_eq(job_run(&spinner->job, ALL_STEPS), STATUS_BROKEN);
    cr_expect_str_eq(error.code, "progress");
    cr_expect_eq(spinner->steps, 20);
    world_close(&world);
    storage_close(storage);
}
