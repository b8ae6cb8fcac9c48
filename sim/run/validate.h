/* Checks a whole scenario before anything runs, and reads its header. */
#ifndef SIM_RUN_VALIDATE_H
#define SIM_RUN_VALIDATE_H

#include "core/base/faults.h"
#include "sim/check/invariants.h"
#include "sim/run/run.h"

#define RUN_MAX_VALUE_BYTES (INT64_C(2) << 30)

/* The lines of a `chunk` are all in memory at once. A document holds about this many small ops. */
enum { BLOCK_MAX_LINES = 150000 };

struct catch_claim {
    const struct statement *statement;
    enum fault fault;
    enum invariant invariant;
};

struct reach_claim {
    const struct statement *statement;
    enum mark mark;
};

/* Capabilities that a command needs, or else a setting that it makes. */
struct need {
    unsigned capabilities;
    struct setting setting;
    const char *file;
    int line, column;
};

struct script {
    const char *file;
    struct statements commands; /* All that follows the header. */
    bool names_profile;
    enum profile profile;
    VECTOR(struct catch_claim) catches;
    VECTOR(struct reach_claim) reaches;
    VECTOR(struct need) needs;
    VECTOR(const struct command *) to_prepare; /* Its commands that have a `prepare`. */
};

/* The script lies in `arena`. `scratch` is reset often. */
enum status script_prepare(const struct scenario *scenario, const struct run_options *options,
                           struct arena *arena, struct arena *scratch, struct script *script,
                           struct error *error);
/* The same for one of several scenarios that run in one world. `states` carries over what the
 * earlier ones have named. */
struct states;
enum status script_prepare_part(const struct scenario *scenario, const struct run_options *options,
                                struct states *states, struct arena *arena, struct arena *scratch,
                                struct script *script, struct error *error);

#endif
