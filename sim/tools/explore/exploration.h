/* One use of `bucketsim explore`: what it was asked for, and what it found. */
#ifndef SIM_TOOLS_EXPLORE_EXPLORATION_H
#define SIM_TOOLS_EXPLORE_EXPLORATION_H

#include "sim/tools/explore/search.h"
#include "sim/tools/shrink/shrink.h"

struct finding {
    int64_t seed;
    const char *file; /* Null if saving it has failed. */
    struct shrunk shrunk;
};

struct exploration {
    struct search_options options;
    const char *out; /* May be null. */
    bool shrinks;
    struct arena *arena;

    struct search_result search;
    struct finding failure; /* Only if the search failed. */
    double seconds;         /* Shrinking included. */

    /* With a service: what the `live` faults break on the model, and the service breaks too. */
    VECTOR(struct finding) confirmed;
    uint64_t unconfirmed; /* Faults whose findings all held on the service. */
    int64_t model_runs;
    double model_seconds;
    bool accepts_known; /* A confirmed finding is no failure. */
};

/* The finding that makes the exit status 1, or null. */
static inline const struct finding *exploration_failure(const struct exploration *exploration)
{
    if (exploration->search.failed) return &exploration->failure;
    return exploration->confirmed.count && !exploration->accepts_known
               ? exploration->confirmed.items
               : NULL;
}

/* findings.c */

/* Generates the seed's scenario, and parses it. */
enum status exploration_scenario(const struct exploration *exploration, int64_t seed,
                                 struct scenario *scenario, struct error *error);
/* Shrinks a seed's scenario. The result's rerun line names the finding's file. */
enum status finding_shrink(struct finding *finding, const struct scenario *scenario,
                           struct shrink_options options, struct arena *arena, struct error *error);
/* Shrinks the seed at which the search failed. */
enum status exploration_shrink_failure(struct exploration *exploration, struct error *error);
/* Saves every finding that it can, and returns the last error. */
enum status exploration_save(struct exploration *exploration, struct error *error);

/* live_faults.c: searches on the model for what each `live` fault breaks, shrinks that, and runs
 * the result on the service. */
enum status exploration_confirm_live_faults(struct exploration *exploration, struct error *error);

/* report.c */
void exploration_write_text(struct buffer *out, const struct exploration *exploration);
void exploration_write_json(struct buffer *out, const struct exploration *exploration);

#endif
