/* One replay: runs a checked script's commands in a world, and judges their rows. */
#ifndef SIM_RUN_ENGINE_H
#define SIM_RUN_ENGINE_H

#include "sim/run/states.h"
#include "sim/run/update.h"
#include "sim/run/validate.h"

struct engine {
    /* Given by the caller. */
    const struct script *script;
    const struct run_options *options;
    struct world *world;
    struct arena *scratch; /* One for each depth of blocks, reset after every command. */
    struct error *error;
    struct update *update;       /* Null unless `>` lines are to be corrected. */
    bool defers_mismatch;        /* The run goes on after one, to see if an invariant breaks. */
    struct run_outcome *outcome; /* For the counts. */

    /* The first mismatch or unexpected refusal, if its status is not STATUS_OK. */
    struct error mismatch;
    struct buffer mismatch_detail;
    const struct statement *latest; /* The command that is running, or that ran last. */

    struct counters counters;
    size_t depth;
    struct frame *frame;
    struct states states;
    struct map jobs; /* By name. */
    bool hides_data;
};

/* STATUS_BROKEN means that a witness objected, or that there is a mismatch. */
enum status engine_run(struct engine *engine);

#endif
