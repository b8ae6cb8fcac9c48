/* Holds the output of `inspect --json` against the figures recorded from the real service. */
#ifndef TESTS_SIM_TOOLS_INSPECT_EXPECTED_H
#define TESTS_SIM_TOOLS_INSPECT_EXPECTED_H

#include <criterion/criterion.h>
#include <jansson.h>

#include "tests/support/data.h"
#include "tests/support/program.h"

static inline json_t *parse_report(struct outcome outcome, int status)
{
    cr_assert_eq(outcome.status, status, "exit %d: %s", outcome.status, outcome.err);
    json_t *report = json_loads(outcome.out, 0, NULL);
    cr_assert_not_null(report, "%s", outcome.out);
    return report;
}

static inline json_t *bucket_in(json_t *report, const char *name)
{
    json_t *buckets = json_object_get(report, "buckets");
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        json_t *bucket = json_array_get(buckets, i);
        if (!strcmp(json_string_value(json_object_get(bucket, "bucket")), name)) return bucket;
    }
    cr_assert_fail("no bucket %s", name);
    return NULL;
}

static inline json_int_t number_in(json_t *object, const char *name)
{
    cr_assert(json_is_integer(json_object_get(object, name)), "no number %s", name);
    return json_integer_value(json_object_get(object, name));
}

static inline void expect_figures(json_t *ours, json_t *recorded, const char *where)
{
    static const char *const totals[][2] = {{"chunks", "documents"},
                                            {"ops", "count"},
                                            {"checksum", "checksum"},
                                            {"data_bytes", "data_bytes"}};
    static const char *const kinds[][2] = {
        {"put", "PUT"}, {"remove", "REMOVE"}, {"move", "MOVE"}, {"clear", "CLEAR"}};
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        cr_expect_eq(number_in(ours, totals[i][0]), number_in(recorded, totals[i][1]), "%s of %s",
                     totals[i][0], where);
        cr_expect_eq(number_in(ours, kinds[i][0]),
                     number_in(json_object_get(recorded, "ops"), kinds[i][1]), "%s of %s",
                     kinds[i][0], where);
    }
    if (json_object_get(recorded, "size"))
        cr_expect_eq(number_in(ours, "size"), number_in(recorded, "size"), "size of %s", where);
}

/* `version` is "v1" or "v3". */
static inline void expect_recorded(struct sandbox *box, struct outcome outcome, const char *version)
{
    json_t *expected =
        json_load_file(data_path(&box->arena, "dumps/%s/expected.json", version), 0, NULL);
    json_t *report = parse_report(outcome, 0), *buckets = json_object_get(expected, "buckets");
    cr_expect_eq(number_in(report, "storage_version"), number_in(expected, "storage_version"));
    cr_expect_eq(json_array_size(json_object_get(report, "violations")), 0);
    cr_assert_eq(json_array_size(buckets), 6);
    cr_expect_eq(json_array_size(json_object_get(report, "buckets")), 6);

    for (size_t i = 0; i < json_array_size(buckets); i++) {
        json_t *recorded = json_array_get(buckets, i);
        const char *name = json_string_value(json_object_get(recorded, "name"));
        json_t *ours = bucket_in(report, name);
        expect_figures(ours, json_object_get(recorded, "before"), name);
        expect_figures(json_object_get(ours, "compacted"), json_object_get(recorded, "after"),
                       name);
    }
    json_decref(report);
    json_decref(expected);
}

/* Runs a line of sh in which $DUMPS is the folder of the recorded dumps. */
static inline struct outcome run_with_dumps(struct sandbox *box, const char *command)
{
    const char *dumps = data_path(&box->arena, "dumps");
    return shell_run(box, NULL, text_format(&box->arena, "DUMPS='%s'; %s", dumps, command).data);
}

#define expect_to_hold(text, part)                                                                 \
    cr_expect_not_null(strstr(text, part), "'%s' is not in: %s", part, text)

#endif
