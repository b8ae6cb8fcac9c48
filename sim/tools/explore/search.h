/* Trying one seed after another in worker processes, until one fails. */
#ifndef SIM_TOOLS_EXPLORE_SEARCH_H
#define SIM_TOOLS_EXPLORE_SEARCH_H

#include "sim/tools/explore/seed_runner.h"

enum { SEARCH_MAX_JOBS = 256 };

struct search_options {
    struct seed_runner_options seeds;
    int64_t first_seed;
    int64_t runs, time_ms; /* INT64_MAX is no limit. */
    int jobs;
};

struct search_result {
    struct tally tally;
    double seconds;
    bool failed;
    int64_t seed;       /* The lowest that failed, however many workers there were. */
    struct error cause; /* Its code is an invariant, or "compare", "crash" or "hang". */
};

/* Returns STATUS_OK also when a seed fails, and after Ctrl-C. */
enum status search(const struct search_options *options, struct search_result *result,
                   struct error *error);

#endif
