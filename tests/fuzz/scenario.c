/* Scenario files: decoding, parsing, printing, checking and, if that is quick and safe, running. */
#include "sim/run/run.h"
#include "tests/fuzz/target.h"

enum { MOST_COMMANDS = 300, MOST_STEPS = 3000 };

static void require_round_trip(const struct scenario *scenario, struct arena *arena)
{
    struct buffer once = {.arena = arena}, twice = {.arena = arena};
    struct scenario again;
    struct error error;
    scenario_print(&once, scenario->statements);
    REQUIRE(scenario_parse("printed", buffer_text(&once), arena, &again, &error) == STATUS_OK);
    scenario_print(&twice, again.statements);
    REQUIRE(text_equal(buffer_text(&once), buffer_text(&twice)));
}

/* A made-up path or address must not be opened. */
static bool reaches_outside(struct statements statements)
{
    for (size_t i = 0; i < statements.count; i++) {
        const struct statement *statement = &statements.items[i];
        if (text_is(statement->name, "load") || text_is(statement->name, "import") ||
            text_is(statement->name, "include") || reaches_outside(statement->body))
            return true;
        for (size_t w = 0; w < statement->words.count; w++)
            if (text_is(statement->words.items[w].name, "file")) return true;
    }
    return false;
}

/* Roughly how many commands a run would take; more than the most if it may well be slow. */
static int64_t weight(struct statements statements)
{
    int64_t total = 0;
    for (size_t i = 0; i < statements.count && total <= MOST_COMMANDS; i++) {
        const struct statement *statement = &statements.items[i];
        int64_t times = 1;
        if (text_is(statement->name, "generate")) return MOST_COMMANDS + 1;
        if (text_is(statement->name, "repeat") &&
            (!statement->words.count || !text_to_i64(statement->words.items[0].value, &times) ||
             times < 0 || times > MOST_COMMANDS))
            return MOST_COMMANDS + 1;
        total += 1 + times * weight(statement->body);
    }
    return total;
}

static bool has_long_repetition(struct text text)
{
    for (const char *at = text.data; (at = strstr(at, "\"*")); at += 2)
        if (strspn(at + 2, "0123456789") > 4) return true;
    return false;
}

/* No bound on steps shortens years of keepalives. */
static bool may_idle_long(struct text text)
{
    return strstr(text.data, "keepalive_ms") && strstr(text.data, "advance");
}

static void replay(const struct scenario *scenario)
{
    static struct runner *runner;
    struct error error;
    struct override steps = {.setting.value = MOST_STEPS};
    REQUIRE(runner || runner_open(NULL, false, &runner, &error) == STATUS_OK);
    REQUIRE(knob_find(TEXT("settle_steps"), &steps.setting.knob, &error) == STATUS_OK);

    struct buffer updated = {0};
    struct run_options options = {.overrides = &steps, .override_count = 1, .no_saving = true};
    if (scenario->text.size % 2) options.updated = &updated;
    struct run_outcome outcome;
    accepted(runner_run(runner, scenario, &options, &outcome), &outcome.error);
    buffer_free(&updated);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    const char *path = input_file("input.scn", data, size);
    if (accepted(scenario_load(path, &arena, &scenario, &error), &error)) {
        require_round_trip(&scenario, &arena);
        if (!reaches_outside(scenario.statements) &&
            accepted(scenario_check(&scenario, &(struct run_options){0}, &error), &error) &&
            weight(scenario.statements) <= MOST_COMMANDS && !has_long_repetition(scenario.text) &&
            !may_idle_long(scenario.text))
            replay(&scenario);
    }
    arena_free(&arena);
    return 0;
}
