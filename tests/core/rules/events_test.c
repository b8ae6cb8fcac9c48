#include "tests/support/fixture.h"
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(events, .fini = tear_down);

static struct text config_with(int edition, const char *payloads)
{
    return text_format(&trial.arena,
                       "config: {edition: %d}\n%s: {}\nevent_definitions:\n  e:\n"
                       "    payloads: [%s]\n",
                       edition, edition == 3 ? "streams" : "bucket_definitions", payloads);
}

static const struct definition *event_with(int edition, const char *payloads)
{
    return trial_load(&trial, config_with(edition, payloads).data)
        ->definitions[DEFINITION_EVENT]
        .items[0];
}

static size_t count_payloads(const struct definition *event, enum event_mode mode, const char *row)
{
    evaluate_event(&trial.evaluation, event, mode, TEXT("t"),
                   document_from_json(&trial.arena, "%s", row));
    cr_expect_null(trial.evaluation.failure);
    return trial.evaluation.payloads.count;
}

Test(events, payload_has_just_its_columns_also_after_reloading)
{
    const struct definition *event =
        event_with(3, "'SELECT user_id, checkpoint, client_id FROM t WHERE active = true'");
    struct text expected = document_from_json(
        &trial.arena, "{'user_id':'u','checkpoint':{'$numberLong':'5'},'client_id':'c'}");
    for (int load = 0; load < 2; load++) {
        cr_assert_eq(
            count_payloads(event, EVENTS_DRAFT,
                           "{'id':1,'client_id':'c','user_id':'u','checkpoint':5,'active':1}"),
            1);
        cr_expect(text_equal(trial.evaluation.payloads.items[0], expected));
        cr_expect_eq(count_payloads(event, EVENTS_DRAFT, "{'user_id':'u','active':0}"), 0);
        event = trial_load(&trial, trial.rules->config->text.data)
                    ->definitions[DEFINITION_EVENT]
                    .items[0];
    }
}

Test(events, the_draft_sees_through_quotes_and_order_but_not_a_literal)
{
    const struct definition *event =
        event_with(3, "SELECT a FROM t WHERE active = true AND checkpoint > 0, SELECT b FROM u");
    const struct definition *same = event_with(
        3, "SELECT b FROM u, 'SELECT \"a\" FROM \"t\" WHERE 0 < checkpoint AND true = \"active\"'");
    const struct definition *other =
        event_with(3, "SELECT a FROM t WHERE active = true AND checkpoint > 1, SELECT b FROM u");
    cr_expect(definition_equal(event, same, EVENTS_DRAFT));
    cr_expect_not(definition_equal(event, same, EVENTS_LATER));
    cr_expect_not(definition_equal(event, other, EVENTS_DRAFT));
}

Test(events, a_payload_reads_one_table_and_no_request)
{
    static const char *const refused[][2] = {
        {"SELECT t.a FROM t JOIN u ON t.a = u.a", "one table"},
        {"'SELECT t.a FROM t, json_each(t.a)'", "one table"},
        {"SELECT a FROM (SELECT a FROM t) AS s", "one table"},
        {"SELECT a FROM t WHERE a IN (SELECT a FROM u)", "subquery"},
        {"SELECT a FROM t WHERE a = auth.user_id()", "request parameters"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        cr_assert_eq(trial_try(&trial, config_with(3, refused[i][0])), STATUS_REFUSED, "%s",
                     refused[i][0]);
        cr_expect(strstr(trial.error.message, refused[i][1]), "%s", trial.error.message);
    }
}

Test(events, only_the_later_mode_takes_two_payloads_on_a_table)
{
    const struct definition *event = event_with(3, "SELECT a FROM t, SELECT b FROM public.t");
    cr_expect_eq(rules_check_events(trial.rules, EVENTS_LATER, &trial.error), STATUS_OK);
    cr_expect_eq(count_payloads(event, EVENTS_LATER, "{'a':1}"), 2);
    cr_expect_eq(rules_check_events(trial.rules, EVENTS_DRAFT, &trial.error), STATUS_REFUSED);
    cr_expect_str_eq(trial.error.code, "invalid-config");
    cr_expect_eq(trial.error.line, 5);
}

Test(events, the_draft_stops_at_the_first_payload_that_reads_the_table)
{
    const struct definition *event =
        event_with(3, "SELECT a FROM t WHERE a = 2, SELECT a FROM \"%\"");
    cr_expect_eq(count_payloads(event, EVENTS_DRAFT, "{'a':1}"), 0);
    cr_expect_eq(count_payloads(event, EVENTS_LATER, "{'a':1}"), 1);
}

Test(events, the_later_mode_ignores_filters_before_edition_3)
{
    const char *payload = "SELECT a FROM t WHERE a = 2";
    cr_expect_eq(count_payloads(event_with(2, payload), EVENTS_DRAFT, "{'a':1}"), 0);
    cr_expect_eq(count_payloads(event_with(2, payload), EVENTS_LATER, "{'a':1}"), 1);
    cr_expect_eq(count_payloads(event_with(3, payload), EVENTS_LATER, "{'a':1}"), 0);
}
