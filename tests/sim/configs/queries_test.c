/* Random queries: those that the real compiler was recorded on, and fresh ones from the grammar. */
#include <criterion/criterion.h>

#include "sim/host/input.h"
#include "sim/tools/explore/query_grammar.h"
#include "tests/support/agreement.h"
#include "tests/support/data.h"

static struct arena arena;
static struct runner *runner;
static struct error error;

static void set_up(void) { cr_assert_eq(runner_open(NULL, false, &runner, &error), STATUS_OK); }

static void tear_down(void)
{
    runner_close(runner, &error);
    arena_free(&arena);
}

TestSuite(queries, .init = set_up, .fini = tear_down);

Test(queries, every_recorded_query_gives_the_real_result)
{
    struct input input;
    const char *path = data_path(&arena, "recorded/queries.jsonl.gz");
    cr_assert_eq(input_open(&input, path, &error), STATUS_OK, "%s", error.message);
    cr_assert_eq(input_fill(&input, 64 << 20), STATUS_OK, "%s", error.message);
    size_t count = 0;
    for (struct text rest = input_held(&input); rest.size > 0; count++) {
        const char *end = memchr(rest.data, '\n', rest.size);
        size_t size = end ? (size_t)(end - rest.data) + 1 : rest.size;
        struct buffer report = {.arena = &arena};
        enum agreement agreement = agreement_check(runner, text_slice(rest, 0, size), &report);
        cr_expect_eq(agreement, AGREEMENT_SAME, "line %zu\n%s", count + 1,
                     buffer_text(&report).data);
        rest = text_slice(rest, size, rest.size);
    }
    input_close(&input);
    cr_expect_eq(count, 1500);
}

/* Replays a drawn case, and gives how many of its commands were refused. */
static int64_t replay(const struct query_grammar *grammar)
{
    struct buffer text = {.arena = &arena};
    query_grammar_expand(grammar, "<case>sync c\n", &text);
    struct scenario scenario;
    struct run_outcome outcome;
    cr_assert_eq(scenario_parse("case", buffer_text(&text), &arena, &scenario, &error), STATUS_OK);
    runner_run(runner, &scenario, &(struct run_options){.no_expectations = true}, &outcome);
    cr_expect_eq(outcome.status, STATUS_OK, "%s\n%s", buffer_text(&text).data,
                 outcome.error.message);
    cr_expect(grammar->range == RANGE_CORNERS || outcome.refused == 0, "%s",
              buffer_text(&text).data);
    arena_reset(&arena);
    return outcome.refused;
}

Test(queries, the_oracle_agrees_with_the_core_on_drawn_queries)
{
    enum { CASES = 600 };
    struct random random = {1};
    int deployed = 0;
    for (int i = 0; i < CASES; i++) {
        struct query_grammar grammar = {&random, (enum dialect)(i % 3),
                                        i % 4 < 2 ? (enum grammar_range)(i % 4) : RANGE_CORNERS};
        deployed += replay(&grammar) == 0;
    }
    cr_expect_gt(deployed, CASES * 3 / 4);
    cr_expect_lt(deployed, CASES);
}
