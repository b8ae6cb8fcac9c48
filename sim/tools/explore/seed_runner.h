/* One generated scenario, run on the model or on the real service, and perhaps compared. */
#ifndef SIM_TOOLS_EXPLORE_SEED_RUNNER_H
#define SIM_TOOLS_EXPLORE_SEED_RUNNER_H

#include "core/base/faults.h"
#include "sim/run/transcript.h"
#include "sim/tools/explore/generator.h"

/* What the runs so far have covered. */
struct tally {
    int64_t runs, commands, wasted; /* Wasted commands were refused or did nothing. */
    int64_t feature_runs[FEATURE_TOTAL];
    struct marks marks;
    int64_t known_failures;         /* Runs that broke an invariant, but only by `known_faults`. */
    int64_t explained[FAULT_TOTAL]; /* How many of those each fault had a part in. */
    int64_t skipped;                /* Runs that needed what the service lacks. */
    /* Runs in which only op ids or layout differed from the model's, and the lowest such seed. */
    int64_t layout_differences, first_layout_seed;
    /* With `digests`: sums of a hash of each run, so the order of the runs does not matter. */
    uint64_t rows_digest, costs_digest;
};

void tally_add(struct tally *total, const struct tally *part);

struct seed_runner_options {
    const char *backend;
    const char *service; /* The checkout of the real service, or null for the model. */
    /* A second backend, which must give the same rows; "model" with a service; or null. */
    const char *compare;
    struct lacks lacks;      /* What generated scenarios must not need. */
    const struct team *team; /* May be null. */
    struct run_options run;  /* Its sink is ignored, and no files are saved. */
    /* A failure that these explain is no finding. On the model they are switched on too. */
    uint64_t known_faults;
    bool digests;
};

struct seed_runner {
    struct seed_runner_options options;
    struct runner *runner;
    struct runner *second_runner; /* On the second backend, or the model beside a service. */
    struct arena arena;
    struct buffer text;
    struct transcript rows, second_rows;
    struct difference layout; /* Of the latest replay. */
};

/* Call seed_runner_stop() even if starting fails. */
enum status seed_runner_start(struct seed_runner *seeds, const struct seed_runner_options *options,
                              struct error *error);
enum status seed_runner_stop(struct seed_runner *seeds, struct error *error);

/* Runs a scenario, and compares as the options say. A difference is STATUS_BROKEN with the code
 * "compare". If the known faults explain a failure, the outcome's `known` names them. */
enum status seed_runner_replay(struct seed_runner *seeds, const struct scenario *scenario,
                               struct run_outcome *outcome);

/* Generates and runs the seed's scenario. After STATUS_BROKEN, the error's code names the failure.
 */
enum status seed_runner_run(struct seed_runner *seeds, uint64_t seed, struct tally *tally,
                            struct error *error);

#endif
