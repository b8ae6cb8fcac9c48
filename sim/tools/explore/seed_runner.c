#include "sim/tools/explore/seed_runner.h"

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
    for (size_t i = 0; i < FAULT_TOTAL; i++) total->explained[i] += part->explained[i];
    for (size_t i = 0; i < FEATURE_TOTAL; i++) total->feature_runs[i] += part->feature_runs[i];
    for (size_t i = 0; i < MARK_TOTAL; i++) total->marks.hits[i] += part->marks.hits[i];
}

enum status seed_runner_start(struct seed_runner *seeds, const struct seed_runner_options *options,
                              struct error *error)
{
    *seeds = (struct seed_runner){.options = *options};
    enum status status = runner_open(options->backend, false, &seeds->runner, error);
    if (status != STATUS_OK || !options->compare) return status;
    return runner_open(options->compare, false, &seeds->second_runner, error);
}

enum status seed_runner_stop(struct seed_runner *seeds, struct error *error)
{
    enum status first = runner_close(seeds->runner, error);
    enum status second = runner_close(seeds->second_runner, error);
    arena_free(&seeds->arena);
    buffer_free(&seeds->text);
    buffer_free(&seeds->rows);
    buffer_free(&seeds->second_rows);
    buffer_free(&seeds->costs);
    return first != STATUS_OK ? first : second;
}

struct row_log {
    struct row_sink sink;
    struct buffer *rows, *costs; /* The second takes the rows of `costs`, and may be the first. */
};

static void log_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    struct row_log *log = (struct row_log *)self;
    struct buffer *rows = text_is(statement->name, "costs") ? log->costs : log->rows;
    buffer_i64(rows, statement->line);
    row_write_json(rows, row);
}

static enum status replay(struct seed_runner *seeds, struct runner *runner,
                          const struct scenario *scenario, struct buffer *rows,
                          struct run_outcome *outcome)
{
    struct row_log log = {{.row = log_row}, rows, seeds->second_runner ? rows : &seeds->costs};
    rows->size = seeds->costs.size = 0;
    struct run_options options = seeds->options.run;
    options.faults |= seeds->options.known_faults;
    options.no_saving = true;
    options.sink = seeds->second_runner || seeds->options.digests ? &log.sink : NULL;
    return runner_run(runner, scenario, &options, outcome);
}

enum status seed_runner_replay(struct seed_runner *seeds, const struct scenario *scenario,
                               struct run_outcome *outcome)
{
    enum status status = replay(seeds, seeds->runner, scenario, &seeds->rows, outcome);
    if (status != STATUS_OK || !seeds->second_runner) return status;

    status = replay(seeds, seeds->second_runner, scenario, &seeds->second_rows, outcome);
    if (status != STATUS_OK && status != STATUS_BROKEN) return status;
    if (status == STATUS_OK &&
        text_equal(buffer_text(&seeds->rows), buffer_text(&seeds->second_rows)))
        return STATUS_OK;
    error_set(&outcome->error, STATUS_BROKEN, "the two backends disagree");
    return outcome_fail_as(outcome, "compare");
}

/* STATUS_OK if the known faults explain the failure that `error` describes. */
static enum status excuse(struct seed_runner *seeds, const struct scenario *scenario,
                          struct tally *run, struct error *error)
{
    uint64_t culprits;
    enum status status = faults_blame(seeds->runner, scenario, &seeds->options.run,
                                      seeds->options.known_faults, error->code, &culprits, error);
    if (status != STATUS_OK) return status;
    run->known_failures = culprits != 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        run->explained[fault] = (culprits & fault_bit(fault)) != 0;
    return culprits ? STATUS_OK : STATUS_BROKEN;
}

enum status seed_runner_run(struct seed_runner *seeds, uint64_t seed, struct tally *tally,
                            struct error *error)
{
    arena_reset(&seeds->arena);
    seeds->text.size = 0;
    uint32_t features = generate_scenario(seed, &seeds->text);
    if (seeds->options.digests) buffer_string(&seeds->text, "costs\nbuckets\n");
    struct scenario scenario;
    enum status status =
        scenario_parse("generated", buffer_text(&seeds->text), &seeds->arena, &scenario, error);
    if (status != STATUS_OK) return status;

    struct run_outcome outcome;
    status = seed_runner_replay(seeds, &scenario, &outcome);
    struct tally run = {1, outcome.commands, outcome.refused + outcome.did_nothing,
                        .marks = outcome.marks};
    for (size_t i = 0; i < FEATURE_TOTAL; i++) run.feature_runs[i] = features >> i & 1;
    run.rows_digest = hash_bytes(buffer_text(&seeds->rows));
    run.costs_digest = hash_bytes(buffer_text(&seeds->costs));
    if (status != STATUS_OK) *error = outcome.error;
    if (status == STATUS_BROKEN && seeds->options.known_faults)
        status = excuse(seeds, &scenario, &run, error);
    if (status != STATUS_ENVIRONMENT) tally_add(tally, &run);
    return status;
}
