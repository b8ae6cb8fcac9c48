/* One generated scenario, run on one backend or on two. */
#ifndef SIM_TOOLS_EXPLORE_TRIAL_H
#define SIM_TOOLS_EXPLORE_TRIAL_H

#include "sim/run/run.h"
#include "sim/tools/explore/generator.h"

/* What runs have covered. */
struct tally {
    int64_t runs, commands, wasted; /* Wasted commands were refused or did nothing. */
    int64_t feature_runs[FEATURE_TOTAL];
    struct marks marks;
};

void tally_add(struct tally *total, const struct tally *part);

struct trial_options {
    const char *backend;
    const char *compare; /* A second backend, which must give the same rows; or null. */
    uint64_t faults;
    struct allowances allowed;
    struct witness *witness; /* May be null. */
};

struct trial {
    struct trial_options options;
    struct runner *runner, *second_runner;
    struct arena arena;
    struct buffer text, rows, second_rows;
};

/* Stop it even if starting fails. */
enum status trial_start(struct trial *trial, const struct trial_options *options,
                        struct error *error);
enum status trial_stop(struct trial *trial, struct error *error);

/* Runs any scenario as a generated one is run. Rows that differ are STATUS_BROKEN, as "compare". */
enum status trial_replay(struct trial *trial, const struct scenario *scenario,
                         struct run_outcome *outcome);

/* STATUS_BROKEN is a finding, and the error's code names it. */
enum status trial_run(struct trial *trial, uint64_t seed, struct tally *tally, struct error *error);

#endif
