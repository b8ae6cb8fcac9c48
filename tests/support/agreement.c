#include "tests/support/agreement.h"

#include <jansson.h>

#include "core/base/map.h"

/* Each fact is a line of text. Its number is how often the real compiler gave it, less how often
 * bucketsim did. */
struct comparison {
    struct row_sink sink;
    struct arena arena;
    struct map facts;
    bool is_refused, is_unsupported;
};

static void count_fact(struct comparison *comparison, struct buffer *fact, int64_t count)
{
    map_add(&comparison->facts, buffer_text(fact), &comparison->arena)->number += count;
}

static void take_row(struct row_sink *sink, const struct statement *statement, struct row row)
{
    static const struct {
        const char *command, *list, *fields[4];
    } listings[] = {{"mapping", "mapping", {"name", "id"}},
                    {"read", "ops", {"bucket", "table", "id", "data"}},
                    {"buckets", "buckets", {"bucket"}},
                    {"client-buckets", "client_buckets", {"bucket", "priority"}}};
    struct comparison *comparison = (struct comparison *)sink;
    struct bson_item error = row_get(row, TEXT("error"));
    if (error.type == ITEM_STRING) {
        comparison->is_refused |= text_is(statement->name, "deploy");
        comparison->is_unsupported |= text_is(error.bytes, "unsupported");
        /* real_compiler.ts gives this in place of the buckets. */
        if (text_is(statement->name, "client-buckets") && text_is(error.bytes, "request-failed"))
            map_add(&comparison->facts, TEXT("client_buckets request-failed 0"), NULL)->number--;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        if (!text_is(statement->name, listings[i].command)) continue;
        struct buffer fact = {.arena = &comparison->arena};
        buffer_string(&fact, listings[i].list);
        for (size_t j = 0; j < COUNT_OF(listings[i].fields) && listings[i].fields[j]; j++) {
            struct bson_item value = row_get(row, text_of(listings[i].fields[j]));
            if (value.type == ITEM_STRING)
                buffer_format(&fact, " %.*s", TEXT_ARGS(value.bytes));
            else
                buffer_format(&fact, " %lld", (long long)value.integer);
        }
        count_fact(comparison, &fact, -1);
    }
}

static void take_real_list(struct comparison *comparison, const json_t *real, const char *list)
{
    const json_t *entries = json_object_get(real, list);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        struct buffer fact = {.arena = &comparison->arena};
        buffer_string(&fact, list);
        for (size_t j = 0; j < json_array_size(entry); j++) {
            const json_t *value = json_array_get(entry, j);
            if (json_is_string(value))
                buffer_format(&fact, " %s", json_string_value(value));
            else
                buffer_format(&fact, " %lld", (long long)json_integer_value(value));
        }
        count_fact(comparison, &fact, 1);
        if (strcmp(list, "ops") != 0) continue;
        struct text bucket = text_format(&comparison->arena, "buckets %s",
                                         json_string_value(json_array_get(entry, 0)));
        map_add(&comparison->facts, bucket, NULL)->number = 1;
    }
}

static bool report_facts(const struct comparison *comparison, struct buffer *report)
{
    bool differs = false;
    map_each (fact, &comparison->facts) {
        if (fact->number == 0) continue;
        buffer_format(report, "  only %s: %.*s\n", fact->number > 0 ? "real" : "ours",
                      TEXT_ARGS(fact->key));
        differs = true;
    }
    return differs;
}

static enum agreement compare(struct comparison *comparison, struct runner *runner,
                              const json_t *real, struct buffer *report)
{
    take_real_list(comparison, real, "mapping");
    take_real_list(comparison, real, "ops");
    take_real_list(comparison, real, "client_buckets");

    /* The sync makes the invariants judge the client's rows. */
    struct text text = text_format(&comparison->arena, "%ssync c\n",
                                   json_string_value(json_object_get(real, "scenario")));
    struct scenario scenario;
    struct run_outcome outcome = {0};
    struct run_options options = {
        .no_expectations = true, .show_data = true, .sink = &comparison->sink};
    enum status status =
        scenario_parse("scenario", text, &comparison->arena, &scenario, &outcome.error);
    if (status == STATUS_OK) status = runner_run(runner, &scenario, &options, &outcome);

    bool accepted = json_is_true(json_object_get(real, "accepted"));
    if (!accepted && comparison->is_refused) return AGREEMENT_SAME;
    if (comparison->is_unsupported) return AGREEMENT_UNSUPPORTED;
    if (accepted == comparison->is_refused) {
        const char *why = json_string_value(json_object_get(real, "error"));
        buffer_format(report, "  only %s refuses it. %s\n", accepted ? "bucketsim" : "the compiler",
                      why ? why : "");
        return AGREEMENT_DIFFERENT;
    }
    if (status != STATUS_OK)
        buffer_format(report, "  %s: %s\n", outcome_failure_name(&outcome), outcome.error.message);
    if (report_facts(comparison, report)) return AGREEMENT_DIFFERENT;
    return status == STATUS_OK ? AGREEMENT_SAME : AGREEMENT_INVARIANT;
}

enum agreement agreement_check(struct runner *runner, struct text line, struct buffer *report)
{
    json_t *real = json_loadb(line.data, line.size, JSON_ALLOW_NUL, NULL);
    const char *scenario = json_string_value(json_object_get(real, "scenario"));
    REQUIRE(scenario);
    struct comparison comparison = {.sink.row = take_row};
    comparison.facts.arena = &comparison.arena;
    size_t start = report->size;
    buffer_string(report, scenario);
    enum agreement agreement = compare(&comparison, runner, real, report);
    if (agreement == AGREEMENT_SAME) report->size = start;
    arena_free(&comparison.arena);
    json_decref(real);
    return agreement;
}
