/* Sweeps with object storage. What the real service requests is in scenarios/recorded/objects. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

/* Three chunks whose sizes are 209 more than their bodies. A client reads each once. */
#define THREE_CHUNKS                                                                               \
    "put items a body=\"x\"*1000\ncommit\nput items b body=\"x\"*3000\ncommit\n"                   \
    "put items c body=\"x\"*90000\ncommit\nclient c\nsync c\n"

/* As powersync-service 332d64955 stored it, but for the count. */
#define DUMPED_OBJECT(count)                                                                       \
    "{\"_id\":{\"b\":\"items|0.1.1[\\\"u1\\\"]\",\"o\":600},\"min_op\":103,"                       \
    "\"checksum\":353768963530,\"count\":" count ",\"size\":179860,\"target_op\":600,"             \
    "\"storage_ref\":{\"path\":\"bucket-data/1/1/items%7C0.1.1%5B%22u1%22%5D/"                     \
    "600-600-a7d84e8c-a3b6-42a2-8bf0-52bbb35b30fb.bson\",\"file_size\":179870}}\n"

SANDBOX_SUITE(objects);

static json_t *result;

static void sweep(const char *input, const char *source, const char *vary)
{
    struct outcome outcome =
        program_run(&sandbox, input, "sweep", source, "--json", "--vary", vary);
    result = outcome_json(&sandbox, outcome);
}

static json_int_t figure(size_t row, const char *name)
{
    json_t *value = json_object_get(json_array_get(json_object_get(result, "rows"), row), name);
    cr_assert(json_is_integer(value), "rows[%zu].%s", row, name);
    return json_integer_value(value);
}

static void expect_advice(const char *part)
{
    const char *advice = json_string_value(json_object_get(result, "recommendation"));
    cr_expect(advice && strstr(advice, part), "no '%s' in: %s", part, advice);
}

Test(objects, the_inline_threshold_trades_bytes_on_mongodb_for_requests)
{
    sweep(THREE_CHUNKS, "-", "inline_threshold_bytes=1k,2k,4k,1M");
    const json_int_t held[] = {0, 1209, 1209 + 3209, 1209 + 3209 + 90209};
    for (size_t i = 0; i < 4; i++) {
        json_int_t objects = 3 - (json_int_t)i;
        cr_expect_eq(figure(i, "inline_bytes"), held[i]);
        cr_expect_eq(figure(i, "object_puts"), objects);
        cr_expect_eq(figure(i, "object_gets"), objects);
        cr_expect_eq(figure(i, "object_bytes"), 2 * (held[3] - held[i] + 10 * objects));
    }
    /* In the first chunk, 5 + 1209 bytes of ops give way to a reference of 44 and a path of
     * bucket-data/1/1/global.1.1%5B%5D/1-1-UUID.bson, which is 78. */
    cr_expect_eq(figure(1, "written_bytes") - figure(0, "written_bytes"), 1214 - 122);
    cr_expect_eq(figure(1, "mongodb_bytes") - figure(0, "mongodb_bytes"), 2 * (1214 - 122));
    expect_advice("The best bargain is inline_threshold_bytes=4k ");
    expect_advice("saves 67% of the requests for 4% of the extra work");
    expect_advice("MongoDB does least at inline_threshold_bytes=1k ");
    expect_advice("Requests are fewest at inline_threshold_bytes=1M ");
}

Test(objects, a_value_that_wins_on_both_counts_is_chosen)
{
    sweep("set object_storage=on\ngenerate items changes=400 commit_every=400\n", "-",
          "chunk_bytes=64k,1M");
    expect_advice("Choose chunk_bytes=1M ");
    expect_advice("chunk_bytes=1M, is at the edge of the range swept: a higher one");
    sweep(THREE_CHUNKS, "-", "inline_threshold_bytes=512k,1M");
    expect_advice("nothing to choose");
}

/* At 1k, some 100 small documents stay in MongoDB. At 1M there is one object. */
Test(objects, the_charge_for_a_document_counts)
{
    const char *workload = "set object_storage=on\ngenerate items changes=400 commit_every=400\n";
    double rates[2];
    for (size_t i = 0; i < 2; i++) {
        struct outcome outcome =
            program_run(&sandbox, workload, "sweep", "-", "--vary", "chunk_bytes=1k,1M",
                        "--document-cost", i ? "2M" : "1M");
        const char *rate = strstr(outcome.out, "more than writing ");
        cr_assert(rate, "%s", outcome.out);
        rates[i] = strtod(rate + strlen("more than writing "), NULL);
    }
    cr_expect_float_eq(rates[1] / rates[0], 2, 0.05);
}

Test(objects, a_dump_is_replayed_by_the_totals_of_its_objects)
{
    sweep(DUMPED_OBJECT("167"), "--from=-", "chunk_bytes=1,1M");
    cr_expect_eq(figure(0, "chunks"), 167);
    cr_expect_leq(llabs(figure(1, "stored_bytes") - 179860), 1799, "within 1%%");
    cr_expect_gt(figure(1, "object_puts"), 0);
}

Test(objects, impossible_totals_are_refused)
{
    const char *dumps[] = {DUMPED_OBJECT("0"), DUMPED_OBJECT("499"), DUMPED_OBJECT("\"many\"")};
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        struct outcome outcome = program_run(&sandbox, dumps[i], "sweep", "--from=-");
        cr_expect_eq(outcome.status, 2);
        cr_expect(strstr(outcome.err, "totals are impossible"), "%s", outcome.err);
    }
}
