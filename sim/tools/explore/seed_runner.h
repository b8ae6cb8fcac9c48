/* One generated scenario, run on one backend or on two. */
#ifndef SIM_TOOLS_EXPLORE_SEED_RUNNER_H
#define SIM_TOOLS_EXPLORE_SEED_RUNNER_H

#include "core/base/faults.h"
#include "sim/run/run.h"
#include "sim/tools/explore/generator.h"

/* What the runs so far have covered. */
struct tally {
    int64_t runs, commands, wasted; /* Wasted commands were refused or did nothing. */
    int64_t feature_runs[FEATURE_TOTAL];
    struct marks marks;
    int64_t known_failures;         /* Runs that broke an invariant, but only by `known_faults`. */
    int64_t explained[FAULT_TOTAL]; /* How many of those each fault had a part in. */
    /* With `digests`: sums of a hash of each run, so the order of the runs does not matter. */
    uint64_t rows_digest, costs_digest;
};

void tally_add(struct tally *total, const struct tally *part);

struct seed_runner_options {
    const char *backend;
    const char *compare;    /* A second backend, which must give the same rows; or null. */
    struct run_options run; /* Its sink is ignored, and no files are saved. */
    uint64_t known_faults;  /* These are on too, but a failure that they explain is no finding. */
    bool digests;
};

struct seed_runner {
    struct seed_runner_options options;
    struct runner *runner, *second_runner;
    struct arena arena;
    struct buffer text, rows, second_rows, costs;
};

/* Call seed_runner_stop() even if starting fails. */
enum status seed_runner_start(struct seed_runner *seeds, const struct seed_runner_options *options,
                              struct error *error);
enum status seed_runner_stop(struct seed_runner *seeds, struct error *error);

/* Runs a scenario on both backends. If their rows differ, the result is STATUS_BROKEN with the code
 * "compare". */
enum status seed_runner_replay(struct seed_runner *seeds, const struct scenario *scenario,
                               struct run_outcome *outcome);

/* Generates and runs the seed's scenario. After STATUS_BROKEN, the error's code names the failure.
 */
enum status seed_runner_run(struct seed_runner *seeds, uint64_t seed, struct tally *tally,
                            struct error *error);

#endif
