/* Advice on costs that are made up, so that the right answer is plain to see. */
#include <criterion/criterion.h>

#include "sim/tools/sweep/report_kind.h"

static struct arena arena;
static struct sweep sweep;
static void free_arena(void) { arena_free(&arena); }

TestSuite(advice, .fini = free_arena);

static void begin(const char *vary, const char *second)
{
    struct error error;
    cr_assert_eq(sweep_begin(&sweep, NULL, &arena, &error), STATUS_OK);
    cr_assert_eq(sweep_add_axis(&sweep, vary, &error), STATUS_OK);
    if (second) cr_assert_eq(sweep_add_axis(&sweep, second, &error), STATUS_OK);
}

/* The figures are by point, the baseline last. `documents` may be null. */
static struct workload *add(const int64_t *written, const int64_t *documents)
{
    size_t lines = sweep_line_count(&sweep);
    struct point *points = arena_array(&arena, struct point, sweep_point_count(&sweep));
    for (size_t i = 0; i < sweep_point_count(&sweep); i++) {
        struct point *point = &points[i];
        point->is_baseline = i == sweep_baseline_index(&sweep);
        for (size_t axis = 0; axis < sweep.axis_count && !point->is_baseline; axis++)
            point->values[axis] = sweep.axes[axis].values.items[axis ? i % lines : i / lines];
        point->counted.instances.arena = &arena;
        struct costs costs = {.written_bytes = written[i],
                              .documents = documents ? documents[i] : 0};
        vector_push(&point->counted.instances, (struct figures){.costs = costs});
    }
    vector_push(&sweep.workloads, (struct workload){.points = points});
    return vector_last(&sweep.workloads);
}

static bool answer_has(const char *part)
{
    cost_report.advise(&sweep);
    return strstr(sweep.answer.data, part) != NULL;
}

#define expect_answer(part) cr_expect(answer_has(part), "%s", sweep.answer.data)

Test(advice, it_is_the_range_near_the_best)
{
    begin("chunk_bytes=2M,1k,2k,4k,1M", NULL);
    add((int64_t[]){101, 106, 100, 105, 150, 300}, NULL);
    expect_answer("Choose chunk_bytes=2k to 4k, 2M. Best is chunk_bytes=2k,");
    expect_answer("The default, 1M, costs 50.0% more than the best.");
    expect_answer("One op per document costs 3.00 times the best.");
    cr_expect(!answer_has("edge"));

    add((int64_t[]){200, 110, 120, 103, 100, 100}, NULL);
    expect_answer("Choose chunk_bytes=1k, 4k. Over all 2 workloads, chunk_bytes=4k is the safest: "
                  "it costs at most 5.0% more than each one's best");
    expect_answer("The default, 1M, costs up to 50.0% more");
}

Test(advice, the_default_wins_a_tie)
{
    begin("chunk_bytes=1k,512k,1M,2M", NULL);
    add((int64_t[]){200, 100, 100, 100, 300}, NULL);
    expect_answer("Choose chunk_bytes=512k to 2M. Best is chunk_bytes=1M,");
}

Test(advice, a_cost_that_still_falls_at_an_edge_is_flagged)
{
    begin("chunk_bytes=1k,2k,4k", NULL);
    add((int64_t[]){100, 120, 140, 100}, NULL);
    expect_answer("chunk_bytes=1k, is at the edge of the range swept: a lower one");

    begin("chunk_bytes=1k,2k,4k", NULL);
    add((int64_t[]){140, 120, 100, 100}, NULL);
    expect_answer("chunk_bytes=4k, is at the edge of the range swept: a higher one");

    begin("chunk_bytes=1k,2k,4k", NULL);
    add((int64_t[]){100, 100, 140, 100}, NULL);
    cr_expect(!answer_has("edge"), "the cost has levelled off");

    begin("chunk_bytes=1,2,4", NULL);
    add((int64_t[]){100, 120, 140, 100}, NULL);
    cr_expect(!answer_has("edge"), "the knob goes no lower");
}

/* At 50, 100 and 200 a document, the work is 1000 1100 1450, 1800 1500 1650 and 3400 2300 2050. */
Test(advice, it_says_how_the_range_moves_with_the_charge)
{
    begin("chunk_bytes=1k,2k,4k", NULL);
    sweep.charges.document = 100;
    add((int64_t[]){200, 700, 1250, 0}, (int64_t[]){16, 8, 4, 100});
    expect_answer("Choose chunk_bytes=2k.");
    expect_answer("halved, the range is chunk_bytes=1k, and the best is chunk_bytes=1k. With it "
                  "doubled, the range is chunk_bytes=4k,");
}

/* Three pairs of runs have 3 degrees of freedom, for which Student's t is 3.18. With a deviation of
 * 5%, the noise is 3.18 * sqrt(2 * 0.0025 / 2), which is 16%. */
Test(advice, timings_within_the_noise_are_all_in_the_range)
{
    begin("chunk_bytes=1k,2k,4k", NULL);
    sweep.repeats = 2;
    struct point *points = add((int64_t[]){0, 0, 0, 0}, NULL)->points;
    const double elapsed[] = {1.15, 1, 1.17, 2}, processor[] = {3, 2, 1, 4};
    for (size_t i = 0; i < 4; i++) {
        points[i].timings[TIMING_TOTAL] = (struct spread){elapsed[i], .deviation = 0.05};
        points[i].timings[TIMING_PROCESSOR] = (struct spread){processor[i], .least = 1};
    }
    expect_answer("Choose chunk_bytes=1k to 2k.");
    expect_answer("The noise is 16%");
    sweep.checkout = "the real service is ranked by processor time";
    expect_answer("Choose chunk_bytes=4k.");
}

Test(advice, in_a_grid_each_range_holds_at_the_best_of_the_other_knob)
{
    begin("chunk_bytes=1k,2k,4k", "read_limit=100,10");
    add((int64_t[]){130, 104, 100, 200, 103, 101, 100}, NULL);
    expect_answer("Choose chunk_bytes=2k to 4k at read_limit=100, or read_limit=100 at "
                  "chunk_bytes=2k. Best is chunk_bytes=2k and read_limit=100");
    expect_answer("read_limit=100, is at the edge of the range swept: a higher one");
}
