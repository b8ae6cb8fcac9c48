#include <criterion/criterion.h>
#include <ctype.h>

#include "sim/run/command.h"
#include "sim/run/needs.h"
#include "sim/tools/explore/seed_runner.h"
#include "tests/support/program.h"

Test(generator, writes_valid_scenarios_of_forty_commands_or_more_and_uses_every_feature)
{
    feature_set features = 0;
    struct buffer text = {0};
    struct arena arena = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        text.size = 0;
        arena_reset(&arena);
        features |= generate_scenario(seed, NULL, &text);
        struct scenario scenario;
        struct error error;
        cr_assert_eq(scenario_parse("seed", buffer_text(&text), &arena, &scenario, &error),
                     STATUS_OK, "%s", error.message);
        cr_assert_eq(scenario_check(&scenario, &(struct run_options){0}, &error), STATUS_OK, "%s",
                     error.message);
        cr_assert_geq(scenario_count_commands(scenario.statements), 40);
    }
    cr_assert_eq(features, UINT64_MAX >> (64 - FEATURE_TOTAL));
    buffer_free(&text);
    arena_free(&arena);
}

Test(generator, writes_no_query_with_more_than_two_joins)
{
    struct buffer text = {0};
    int most = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        text.size = 0;
        generate_scenario(seed, NULL, &text);
        int joins = 0;
        for (const char *at = buffer_text(&text).data; *at; at++) {
            joins = *at == '\n' ? 0 : joins + (strncmp(at, " JOIN ", strlen(" JOIN ")) == 0);
            if (joins > most) most = joins;
        }
    }
    cr_expect_eq(most, 2);
    buffer_free(&text);
}

static void note_use(struct map *used, struct text command, struct text what)
{
    map_add(used, text_format(used->arena, "%.*s %.*s", TEXT_ARGS(command), TEXT_ARGS(what)), NULL);
}

/* Notes each command, with the name and the value of each of its words. The command is null for
 * statements that are not lines of a chunk. */
static void note_uses(struct map *used, struct statements statements, struct text command)
{
    vector_each (statement, &statements) {
        struct text name = command.data ? command : statement->name;
        note_use(used, name, TEXT(""));
        note_use(used, name, statement->name);
        vector_each (word, &statement->words) {
            note_use(used, name, word->value);
            if (word->name.data) note_use(used, name, word->name);
        }
        note_uses(used, statement->body, text_is(name, "chunk") ? name : (struct text){0});
    }
}

static bool is_used(struct map *used, const char *command, const char *what)
{
    return map_find(used, text_format(used->arena, "%s %s", command, what)) != NULL;
}

/* A generated scenario names no file, and no fault. */
static bool is_out_of_reach(const struct parameter *parameter)
{
    return parameter->type == TYPE_PATH || parameter->type == TYPE_FAULT;
}

static void expect_options(struct map *used, const char *command, const struct parameter *each)
{
    for (; each && each->name; each++) {
        if (islower(each->name[0]) && !is_out_of_reach(each))
            cr_expect(is_used(used, command, each->name), "%s %s=", command, each->name);
        for (const char *at = each->choices; at && *at; at += *at == '|') {
            int size = (int)strcspn(at, "|");
            const char *choice = text_format(used->arena, "%.*s", size, at).data;
            cr_expect(is_used(used, command, choice), "%s %s", command, choice);
            at += size;
        }
    }
}

Test(generator, reaches_every_knob_command_and_option_in_a_thousand_seeds)
{
    struct arena arena = {0};
    struct map used = {.arena = &arena};
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        struct buffer text = {.arena = &arena};
        struct scenario scenario;
        struct error error;
        generate_scenario(seed, NULL, &text);
        cr_assert_eq(scenario_parse("seed", buffer_text(&text), &arena, &scenario, &error),
                     STATUS_OK);
        note_uses(&used, scenario.statements, (struct text){0});
    }
    for (const struct knob *knob = knob_table; knob < knob_table + KNOB_TOTAL; knob++)
        cr_expect(is_used(&used, "set", knob->name) || is_used(&used, "instance", knob->name),
                  "%s needs a TINY() in core/base/knobs/", knob->name);

    const struct command *command;
    for (size_t i = 0; (command = command_at(i)) != NULL; i++) {
        const char *name = command->name;
        bool is_for_real_sdks =
            !strcmp(name, "hold") || !strcmp(name, "release") || !strcmp(name, "connections");
        if (is_for_real_sdks || (command->parameters && is_out_of_reach(command->parameters)))
            continue;
        cr_expect(is_used(&used, name, ""), "%s needs an emitter in sim/tools/explore/", name);
        expect_options(&used, name, command->parameters);
        if (command->line) expect_options(&used, name, command->line->parameters);
        if (command->pausable) cr_expect(is_used(&used, name, "steps"), "%s steps=", name);
    }
    arena_free(&arena);
}

Test(generator, breaks_nothing_and_wastes_under_a_tenth_of_its_commands)
{
    struct seed_runner seeds;
    struct error error;
    struct tally tally = {0};
    cr_assert_eq(seed_runner_start(&seeds, &(struct seed_runner_options){0}, &error), STATUS_OK);
    for (uint64_t seed = 1; seed <= 300; seed++)
        cr_assert_eq(seed_runner_run(&seeds, seed, &tally, &error), STATUS_OK, "seed %d: %s",
                     (int)seed, error.message);
    cr_assert_lt(tally.wasted * 10, tally.commands);
    cr_assert_eq(seed_runner_stop(&seeds, &error), STATUS_OK);
}

Test(generator, needs_nothing_that_the_service_lacks)
{
    struct lacks lacks = {CAN_EVERYTHING, {0}};
    struct buffer text = {0};
    struct arena arena = {0}, scratch[SCENARIO_MAX_DEPTH + 1] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        /* Each seed's service has a different third of the knobs. */
        for (size_t i = 0; i < KNOB_TOTAL; i++)
            lacks.knobs[i] = (i + seed) % 3 && strcmp(knob_table[i].name, "settle_steps") != 0;
        text.size = 0;
        arena_reset(&arena);
        generate_scenario(seed, &lacks, &text);
        struct scenario scenario;
        struct script script;
        struct error error;
        struct run_options options = {0};
        enum status status = scenario_parse("seed", buffer_text(&text), &arena, &scenario, &error);
        if (status == STATUS_OK)
            status = script_prepare(&scenario, &options, &arena, scratch, &script, &error);
        if (status == STATUS_OK) status = script_check_needs(&script, &options, &lacks, &error);
        cr_assert_eq(status, STATUS_OK, "seed %d: %s", (int)seed, error.message);
    }
    buffer_free(&text);
    arena_free(&arena);
    for (size_t i = 0; i < COUNT_OF(scratch); i++) arena_free(&scratch[i]);
}

SANDBOX_SUITE(explore);

Test(explore, prints_the_same_scenarios_with_a_fault_as_without)
{
    struct outcome plain = program_run(&sandbox, NULL, "explore", "--print", "--runs", "20");
    struct outcome faulty = program_run(&sandbox, NULL, "explore", "--print", "--runs", "20",
                                        "--fault", "endless-read");
    cr_assert(strstr(plain.out, "# Seed 20:"));
    cr_assert_str_eq(plain.out, faulty.out);
}

Test(explore, reports_the_lowest_failing_seed_however_many_workers_there_are)
{
    struct outcome outcome = shell_run(
        &sandbox, NULL,
        "for jobs in 1 7; do mkdir $jobs && (cd $jobs && bucketsim explore --fault "
        "move-target-lost "
        "--runs 2000 --jobs $jobs >/dev/null; echo $?); done; diff -r 1 7 && ls 1 | wc -l");
    cr_assert_str_eq(outcome.out, "1\n1\n1\n", "%s%s", outcome.out, outcome.err);
}

Test(explore, makes_exactly_the_runs_asked_for)
{
    struct outcome outcome = program_run(&sandbox, NULL, "explore", "--runs", "37", "--jobs", "3",
                                         "--json", "--compare", "sqlite");
    cr_assert_eq(outcome.status, 0);
    cr_assert(strstr(outcome.out, "{\"runs\":37,") && strstr(outcome.out, "\"failure\":null"), "%s",
              outcome.out);
}

Test(explore, takes_a_worker_that_dies_for_a_finding_with_a_seed)
{
    /* The limit on processor time kills the worker, while its parent only waits. */
    struct outcome outcome = shell_run(
        &sandbox, NULL,
        "ulimit -c 0; ulimit -t 1; bucketsim explore --jobs 1 --time 50s --json --out f.scn");
    cr_assert_eq(outcome.status, 1, "%s", outcome.err);
    cr_assert(strstr(outcome.out, "\"invariant\":\"crash\""), "%s", outcome.out);
    cr_assert(text_starts_with(sandbox_read(&sandbox, "f.scn"), TEXT("# Seed ")));
}

Test(explore, refuses_a_database_file)
{
    struct outcome outcome = program_run(&sandbox, NULL, "explore", "--backend", "sqlite:kept.db");
    cr_assert_eq(outcome.status, 2);
    cr_assert_null(sandbox_read(&sandbox, "kept.db").data);
}

Test(explore, refuses_flags_that_do_not_go_with_a_service_or_need_one)
{
    static const char *const cases[][2] = {
        {"explore --compare model", "needs --service"},
        {"explore --service . --compare sqlite", "takes only `model`"},
        {"explore --service . --fault endless-read", "takes none"},
        {"explore --service .", "needs a MongoDB replica set"},
        {"shrink - --service . --upstream", "takes none"},
        {"run - --compare model", "needs --service"},
        {"run - --compare sqlite", "only --compare model"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell_run(
            &sandbox, "commit\n", text_format(&sandbox.arena, "bucketsim %s", cases[i][0]).data);
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i][1]), "%s: %s", cases[i][0],
                  outcome.err);
    }
}

Test(explore, prints_a_finding_that_it_cannot_save)
{
    struct outcome outcome = program_run(&sandbox, NULL, "explore", "--fault",
                                         "compact-drops-superseded", "--out", "no/such/folder.scn");
    cr_assert_eq(outcome.status, 2);
    cr_assert(strstr(outcome.out, "catches compact-drops-superseded"), "%s", outcome.out);
    cr_assert(strstr(outcome.err, "no/such/folder.scn"), "%s", outcome.err);
    cr_assert_null(strstr(outcome.out, ", in no/such"), "%s", outcome.out);
}
