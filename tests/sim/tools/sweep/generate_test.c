#include <criterion/criterion.h>

#include "tests/support/program.h"

SANDBOX_SUITE(generate);

/* The rows of the scenario's last command. */
static const json_t *last_rows(const char *scenario)
{
    struct outcome outcome = program_run(&sandbox, scenario, "run", "--json", "-");
    const json_t *results = json_object_get(outcome_json(&sandbox, outcome), "results");
    return json_object_get(json_array_get(results, json_array_size(results) - 1), "rows");
}

static const char *field_of(const json_t *rows, size_t index, const char *name)
{
    return json_string_value(json_object_get(json_array_get(rows, index), name));
}

Test(generate, rows_have_the_size_and_owner_asked_for)
{
    const json_t *rows = last_rows("generate items changes=12 bytes=100 owners=10\ncommit\nread\n");
    cr_assert_eq(json_array_size(rows), 12);
    for (size_t i = 0; i < 12; i++) cr_expect_eq(strlen(field_of(rows, i, "data")), 100);
    cr_expect(
        strstr(field_of(rows, 9, "data"), "{\"id\":\"r00000010\",\"owner\":\"u10\",\"body\""));
    cr_expect(strstr(field_of(rows, 10, "data"), "\"owner\":\"u1\""));
}

Test(generate, a_later_line_goes_on_where_the_last_ended)
{
    const json_t *rows =
        last_rows("generate items changes=2\ngenerate items changes=1\n"
                  "generate items changes=3 rows=2\ngenerate items changes=1 rows=2\n"
                  "commit\nread\n");
    const char *numbers = "1231212";
    cr_assert_eq(json_array_size(rows), strlen(numbers));
    for (size_t i = 0; numbers[i]; i++) cr_expect_eq(field_of(rows, i, "id")[8], numbers[i]);
}

Test(generate, commits_come_every_so_many_changes_and_at_the_end)
{
    last_rows("generate items changes=5 commit_every=2\nchunks\n> count=2\n> count=2\n> count=1\n");
}

Test(generate, skew_sends_most_changes_to_the_first_rows)
{
    const json_t *rows = last_rows("generate items changes=2000 rows=100 skew=80 bytes=1\n"
                                   "commit\nread\n");
    int hot = 0;
    for (size_t i = 0; i < 2000; i++) hot += strcmp(field_of(rows, i, "id"), "r00000020") <= 0;
    cr_expect(hot > 1520 && hot < 1680, "%d", hot); /* 1,600, give or take four deviations. */
}

Test(generate, each_doubling_of_the_size_is_as_likely)
{
    const json_t *rows = last_rows("generate items changes=900 bytes=100 max_bytes=800\n"
                                   "commit\nread\n");
    int counts[3] = {0};
    for (size_t i = 0; i < 900; i++) {
        size_t size = strlen(field_of(rows, i, "data"));
        cr_assert(size >= 100 && size <= 800);
        counts[(size > 200) + (size > 400)]++;
    }
    for (size_t i = 0; i < 3; i++) cr_expect(counts[i] > 240 && counts[i] < 360, "%d", counts[i]);
}

static json_int_t checksum_with(const char *seed)
{
    const char *scenario =
        text_format(&sandbox.arena,
                    "generate items changes=50 rows=9 skew=50 deletes=20 %s\ncommit\nchecksum\n",
                    seed)
            .data;
    return json_integer_value(json_object_get(json_array_get(last_rows(scenario), 0), "checksum"));
}

Test(generate, the_seed_decides_everything)
{
    json_int_t usual = checksum_with("");
    cr_expect_eq(checksum_with("seed=1"), usual);
    cr_expect_neq(checksum_with("seed=2"), usual);
}

/* The first of the batching figures, whose rows come 500 ms apart. */
Test(generate, a_rate_lets_virtual_time_pass)
{
    last_rows("instance only\nset write_rate=2\ngenerate items during=5s\nsettle\n"
              "lag\n> commits=11 flushes=10 caught_up_ms=5037\n");
}

Test(generate, bad_input_is_refused)
{
    static const char *const cases[][2] = {
        {"generate items", "either changes=N or during="},
        {"generate items changes=1 during=1s", "either changes=N or during="},
        {"generate items during=1s", "set write_rate"},
        {"generate items changes=1 skew=90", "needs rows=N"},
        {"generate items changes=1 rows=5 skew=100", "99"},
        {"generate items changes=1 max_bytes=10", "below bytes"},
        {"generate items changes=1000 bytes=15M", "2 GiB"},
        {"set write_rate=1000000000\ngenerate items during=365d", "at most"},
        {"instance a\ngenerate items changes=1 commit_every=1", "commits by itself"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = program_run(&sandbox, cases[i][0], "run", "-");
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i][1]), "%s\ngave %d: %s",
                  cases[i][0], outcome.status, outcome.err);
    }
}
