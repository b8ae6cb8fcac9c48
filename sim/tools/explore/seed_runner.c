#include "sim/tools/explore/seed_runner.h"

#include <zlib.h>

#include "core/base/map.h"
#include "sim/run/blame.h"

void tally_add(struct tally *total, const struct tally *part)
{
    total->runs += part->runs;
    total->commands += part->commands;
    total->wasted += part->wasted;
    total->rows_digest += part->rows_digest;
    total->costs_digest += part->costs_digest;
    total->known_failures += part->known_failures;
    total->skipped += part->skipped;
    if (part->layout_differences &&
        (!total->layout_differences || part->first_layout_seed < total->first_layout_seed))
        total->first_layout_seed = part->first_layout_seed;
    total->layout_differences += part->layout_differences;
    for (size_t i = 0; i < FAULT_TOTAL; i++) total->explained[i] += part->explained[i];
    for (size_t i = 0; i < FEATURE_TOTAL; i++) total->feature_runs[i] += part->feature_runs[i];
    for (size_t i = 0; i < MARK_TOTAL; i++) total->marks.hits[i] += part->marks.hits[i];
}

enum status seed_runner_start(struct seed_runner *seeds, const struct seed_runner_options *options,
                              struct error *error)
{
    *seeds = (struct seed_runner){.options = *options};
    enum status status =
        runner_open_service(options->service, options->backend, false, &seeds->runner, error);
    if (status != STATUS_OK || (!options->compare && !options->service)) return status;
    if (options->service)
        seeds->options.known_faults = lacks_known_faults(runner_lacks(seeds->runner));
    return runner_open(options->service ? NULL : options->compare, false, &seeds->second_runner,
                       error);
}

enum status seed_runner_stop(struct seed_runner *seeds, struct error *error)
{
    enum status first = runner_close(seeds->runner, error);
    enum status second = runner_close(seeds->second_runner, error);
    arena_free(&seeds->arena);
    buffer_free(&seeds->text);
    transcript_close(&seeds->rows);
    transcript_close(&seeds->second_rows);
    return first != STATUS_OK ? first : second;
}

static enum status replay(const struct seed_runner *seeds, struct runner *runner,
                          const struct scenario *scenario, struct transcript *rows,
                          struct run_outcome *outcome)
{
    struct run_options options = seeds->options.run;
    if (!seeds->options.service) options.faults |= seeds->options.known_faults;
    options.no_saving = true;
    options.sink = NULL;
    if (seeds->options.compare || seeds->options.digests) {
        transcript_close(rows);
        transcript_open(rows, &options);
    }
    return runner_run(runner, scenario, &options, outcome);
}

static enum status compare_backends(struct seed_runner *seeds, const struct scenario *scenario,
                                    struct run_outcome *outcome)
{
    enum status status =
        replay(seeds, seeds->second_runner, scenario, &seeds->second_rows, outcome);
    if (status != STATUS_OK && status != STATUS_BROKEN) return status;
    if (status == STATUS_OK &&
        !transcripts_compare(&seeds->rows, &seeds->second_rows, VIEW_OF_ROWS, &seeds->arena)
             .statement)
        return STATUS_OK;
    error_set(&outcome->error, STATUS_BROKEN, "the two backends disagree");
    return outcome_fail_as(outcome, "compare");
}

static enum status find_known_faults(struct seed_runner *seeds, const struct scenario *scenario,
                                     struct run_outcome *outcome)
{
    struct runner *model = seeds->options.service ? seeds->second_runner : seeds->runner;
    outcome->detail = (struct text){0}; /* It may lie in the runner that is about to replay. */
    struct run_options options = seeds->options.run;
    options.withheld_evidence = evidence_lacked(runner_lacks(seeds->runner));
    if (faults_blame(model, scenario, &options, seeds->options.known_faults, &outcome->error,
                     &outcome->known, &outcome->error) != STATUS_OK)
        outcome->status = STATUS_ENVIRONMENT;
    return outcome->status;
}

enum status seed_runner_replay(struct seed_runner *seeds, const struct scenario *scenario,
                               struct run_outcome *outcome)
{
    const struct seed_runner_options *options = &seeds->options;
    seeds->layout = (struct difference){0};
    enum status status = replay(seeds, seeds->runner, scenario, &seeds->rows, outcome);
    if (status == STATUS_BROKEN && options->known_faults)
        return find_known_faults(seeds, scenario, outcome);
    if (status != STATUS_OK || !options->compare) return status;
    if (!options->service) return compare_backends(seeds, scenario, outcome);
    return compare_with_model(seeds->second_runner, runner_lacks(seeds->runner), scenario,
                              options->run, &seeds->rows, &seeds->arena, outcome, &seeds->layout);
}

/* The hash is not the core's own, or a mutant of that would seem to change rows. */
static void digest_rows(const struct transcript *rows, struct tally *run)
{
    vector_each (line, &rows->views[VIEW_OF_ROWS]) {
        uint64_t *digest =
            text_is(line->statement->name, "costs") ? &run->costs_digest : &run->rows_digest;
        *digest = crc32_z(*digest + (uint64_t)line->command, (const Bytef *)line->text.data,
                          line->text.size);
    }
}

enum status seed_runner_run(struct seed_runner *seeds, uint64_t seed, struct tally *tally,
                            struct error *error)
{
    arena_reset(&seeds->arena);
    seeds->text.size = 0;
    feature_set features =
        generate_team_scenario(seed, &seeds->options.lacks, seeds->options.team, &seeds->text);
    if (seeds->options.digests)
        buffer_string(&seeds->text, seeds->options.service ? "buckets\n" : "costs\nbuckets\n");
    struct scenario scenario;
    enum status status =
        scenario_parse("generated", buffer_text(&seeds->text), &seeds->arena, &scenario, error);
    if (status != STATUS_OK) return status;

    struct run_outcome outcome;
    status = seed_runner_replay(seeds, &scenario, &outcome);
    struct tally run = {1,
                        outcome.commands,
                        outcome.refused + outcome.did_nothing,
                        .marks = outcome.marks,
                        .known_failures = outcome.known != 0,
                        .skipped = outcome_skipped(&outcome) != NULL,
                        .layout_differences = seeds->layout.statement != NULL,
                        .first_layout_seed = (int64_t)seed};
    for (size_t i = 0; i < FEATURE_TOTAL; i++) run.feature_runs[i] = (features >> i & 1) != 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        run.explained[fault] = (outcome.known & fault_bit(fault)) != 0;
    digest_rows(&seeds->rows, &run);
    if (status != STATUS_ENVIRONMENT) tally_add(tally, &run);
    if (status == STATUS_OK || run.known_failures || run.skipped) return STATUS_OK;
    *error = outcome.error;
    return status;
}
