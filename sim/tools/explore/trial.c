#include "sim/tools/explore/trial.h"

void tally_add(struct tally *total, const struct tally *part)
{
    total->runs += part->runs;
    total->commands += part->commands;
    total->wasted += part->wasted;
    for (size_t i = 0; i < FEATURE_TOTAL; i++) total->feature_runs[i] += part->feature_runs[i];
    for (size_t i = 0; i < MARK_TOTAL; i++) total->marks.hits[i] += part->marks.hits[i];
}

enum status trial_start(struct trial *trial, const struct trial_options *options,
                        struct error *error)
{
    *trial = (struct trial){.options = *options};
    enum status status = runner_open(options->backend, false, &trial->runner, error);
    if (status != STATUS_OK || !options->compare) return status;
    return runner_open(options->compare, false, &trial->second_runner, error);
}

enum status trial_stop(struct trial *trial, struct error *error)
{
    enum status first = runner_close(trial->runner, error);
    enum status second = runner_close(trial->second_runner, error);
    arena_free(&trial->arena);
    buffer_free(&trial->text);
    buffer_free(&trial->rows);
    buffer_free(&trial->second_rows);
    return first != STATUS_OK ? first : second;
}

struct row_log {
    struct row_sink sink;
    struct buffer *rows;
};

static void log_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    struct buffer *rows = ((struct row_log *)self)->rows;
    buffer_i64(rows, statement->line);
    row_write_json(rows, row);
}

static enum status replay(struct trial *trial, struct runner *runner,
                          const struct scenario *scenario, struct buffer *rows,
                          struct run_outcome *outcome)
{
    struct row_log log = {{.row = log_row}, rows};
    rows->size = 0;
    struct run_options options = {.faults = trial->options.faults,
                                  .no_saving = true,
                                  .witness = trial->options.witness,
                                  .allowed = trial->options.allowed,
                                  .sink = trial->second_runner ? &log.sink : NULL};
    return runner_run(runner, scenario, &options, outcome);
}

enum status trial_replay(struct trial *trial, const struct scenario *scenario,
                         struct run_outcome *outcome)
{
    enum status status = replay(trial, trial->runner, scenario, &trial->rows, outcome);
    if (status != STATUS_OK || !trial->second_runner) return status;

    status = replay(trial, trial->second_runner, scenario, &trial->second_rows, outcome);
    if (status != STATUS_OK && status != STATUS_BROKEN) return status;
    if (status == STATUS_OK &&
        text_equal(buffer_text(&trial->rows), buffer_text(&trial->second_rows)))
        return STATUS_OK;
    outcome->status = error_set(&outcome->error, STATUS_BROKEN, "the two backends disagree");
    outcome->invariants[0] = outcome->error.code = "compare";
    outcome->invariant_count = 1;
    return STATUS_BROKEN;
}

enum status trial_run(struct trial *trial, uint64_t seed, struct tally *tally, struct error *error)
{
    arena_reset(&trial->arena);
    trial->text.size = 0;
    uint32_t features = generate_scenario(seed, &trial->text);
    struct scenario scenario;
    enum status status =
        scenario_parse("generated", buffer_text(&trial->text), &trial->arena, &scenario, error);
    if (status != STATUS_OK) return status;

    struct run_outcome outcome;
    status = trial_replay(trial, &scenario, &outcome);
    struct tally run = {1, outcome.commands, outcome.refused + outcome.did_nothing,
                        .marks = outcome.marks};
    for (size_t i = 0; i < FEATURE_TOTAL; i++) run.feature_runs[i] = features >> i & 1;
    if (status != STATUS_ENVIRONMENT) tally_add(tally, &run);
    if (status != STATUS_OK) *error = outcome.error;
    return status;
}
