#include <criterion/criterion.h>
#include <jansson.h>

#include "tests/support/data.h"
#include "tests/support/program.h"

static json_t *sweep_on(struct sandbox *sandbox, const char *backend)
{
    struct outcome outcome = program_run(
        sandbox,
        "generate items changes=500 bytes=1k commit_every=100\ncompact\nclient c\nsync c\n",
        "sweep", "-", "--json", "--vary", "chunk_bytes=64k", "--backend", backend);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_expect_null(strstr(outcome.err, "gnuplot failed"), "%s", outcome.err);
    return json_loads(outcome.out, 0, NULL);
}

static double number_in(const json_t *row, const char *name)
{
    return json_number_value(json_object_get(row, name));
}

Test(sweep_on_mongodb, counts_are_the_same_and_timings_are_added)
{
    const char *uri = getenv("BUCKETSIM_MONGODB_URI");
    if (!uri) skip_for_lack_of("BUCKETSIM_MONGODB_URI");
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    json_t *offline = sweep_on(&sandbox, "sqlite"), *real = sweep_on(&sandbox, uri);
    cr_expect(json_equal(json_object_get(offline, "rows"), json_object_get(real, "rows")));
    cr_expect(json_equal(json_object_get(offline, "baseline"), json_object_get(real, "baseline")));
    cr_expect(
        strstr(json_string_value(json_object_get(real, "recommendation")), "time on MongoDB"));

    const json_t *timings = json_object_get(real, "timings");
    cr_assert_eq(json_array_size(timings), 2);
    for (size_t i = 0; i < 2; i++) {
        const json_t *row = json_array_get(timings, i);
        cr_expect(number_in(row, "write_seconds") > 0 && number_in(row, "read_seconds") > 0);
        cr_expect_leq(number_in(row, "least_seconds"), number_in(row, "total_seconds"));
        cr_expect_leq(number_in(row, "total_seconds"), number_in(row, "most_seconds"));
#ifdef __linux__
        cr_expect_gt(number_in(row, "processor_seconds"), 0);
#endif
        /* The filler has four random bits in each byte, which no compressor can take away. */
        cr_expect_gt(number_in(row, "data_bytes"), 500 * 1024);
        cr_expect_gt(number_in(row, "storage_bytes"), 240 * 1024);
        cr_expect_gt(number_in(row, "index_bytes"), 0);
    }
    cr_expect_not_null(sandbox_read(&sandbox, "sweep-report/timings.csv").data);
    json_decref(offline);
    json_decref(real);
    sandbox_close(&sandbox);
}
