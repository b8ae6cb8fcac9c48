/* Reducing a failing scenario to a short one that fails in the same way. */
#ifndef SIM_TOOLS_SHRINK_SHRINK_H
#define SIM_TOOLS_SHRINK_SHRINK_H

#include "sim/run/run.h"

struct child_runner;

struct shrink_options {
    const char *backend; /* As for runner_open(). */
    const char *service; /* The checkout of the real service, or null for the model. */
    /* If not null, a scenario also fails, as "compare", when its rows differ on this backend. With
     * a service it is "model". */
    const char *compare;
    /* If not null, there is a result only if it also fails likewise on this runner's service. */
    struct child_runner *confirmer;
    /* The profile and settings are written into the result. If `faults` are given, the result must
     * fail with them and pass without them. `allowed` is the only other member used. */
    struct run_options run;
    const char *out;    /* The name that the result's comment gives for rerunning it. */
    const char *origin; /* A line for that comment, "Found by explore with seed 7."; may be null. */
    bool runs_are_short; /* A long run then counts as a hang, even if it still takes steps. */
    bool shows_progress;
};

struct shrunk {
    struct text text; /* The whole file, with its comment. */
    /* The invariant that it breaks; or "expectation", "compare", "crash" or "hang". No value if
     * the scenario does not fail, and then there is no text either. */
    struct text invariant;
    struct text message;
    uint64_t known; /* The `live` faults that explain a failure on the real service. */
    int64_t commands, commands_before;
    int64_t runs, commands_run; /* The work that shrinking took. */
};

/* Candidates run in a child process, so one that crashes or hangs does no harm, and a crash or a
 * hang can itself be shrunk. Ctrl-C ends the search with the best result so far. The result lies
 * in `arena`. A failure on a service is shrunk on the model if a `live` fault explains it. */
enum status shrink(const struct scenario *scenario, const struct shrink_options *options,
                   struct arena *arena, struct shrunk *result, struct error *error);

#endif
