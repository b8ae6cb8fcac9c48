/* Runs checked commands in a world, one at a time, and judges their rows. It knows a command only
 * by its table entry. */
#ifndef SIM_RUN_ENGINE_H
#define SIM_RUN_ENGINE_H

#include "sim/run/command.h"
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
    bool defers_mismatch;        /* Go on after a mismatch, to see if an invariant breaks. */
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

/* Call once the caller's members are set. states_close() closes the engine. */
void engine_open(struct engine *engine);
/* STATUS_BROKEN means that a listener objected, or that there is a mismatch. */
enum status engine_execute(struct engine *engine, struct statements commands);

#endif
