/* The world that is being served. It takes scenario text, and other work, for as long as the server
 * runs. After a broken invariant it logs the failure, and goes on with the checks stopped. */
#ifndef SIM_TOOLS_SERVE_SIMULATION_H
#define SIM_TOOLS_SERVE_SIMULATION_H

#include "sim/run/session.h"
#include "sim/tools/serve/log.h"
#include "sim/tools/serve/recording.h"

struct simulation {
    struct row_sink sink; /* Fills in `first_value` and `refusal`. */
    struct session session;
    struct run_options options;
    struct script script;
    struct states validation; /* So that a request may deploy a config that an earlier one named. */
    struct recording recording;
    struct server_log log;

    /* Of the latest command or work. */
    struct run_outcome outcome;
    struct bson_item first_value; /* Of the latest row. Only a number stays valid. */
    struct error refusal;         /* Its code is null unless the service refused. */

    bool is_open, has_broken;
    struct error fatal; /* Unless its status is STATUS_OK, the server must stop. */
};

/* Checks the scenarios, and then runs them in turn. Only the last may have a header. `record` may
 * be null. A failed expectation is logged, and gives STATUS_BROKEN. The simulation starts zeroed,
 * must not move, and must be closed even if opening fails. */
enum status simulation_open(struct simulation *simulation, struct runner *runner,
                            const struct run_options *options, const struct scenario *scenarios,
                            size_t count, const char *record, struct error *error);
void simulation_close(struct simulation *simulation);

/* Checks the whole text, and then runs it up to its first failure. It may name no file or server.
 * `name` is for messages, and `sink` may be null. Returns `outcome.status`. */
enum status simulation_run(struct simulation *simulation, const char *name, struct text text,
                           struct row_sink *sink, struct arena *arena);
/* Runs work that acts on the world directly. Returns `outcome.status`. */
enum status simulation_perform(struct simulation *simulation, guarded_work *work, void *argument);

/* Whether the latest outcome is a broken invariant, and not a failed expectation. */
bool simulation_broke_invariant(const struct simulation *simulation);

#endif
