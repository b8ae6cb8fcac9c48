/* Finds the files that a scenario names, before it runs. */
#ifndef SIM_RUN_NAMED_FILES_H
#define SIM_RUN_NAMED_FILES_H

#include "sim/host/run_files.h"
#include "sim/run/run.h"

/* Notes what the scenario reads and saves. It fails only if a file has another use: a scenario that
 * is wrong in other ways still has inputs that its report must not replace. */
enum status scenario_note_files(const struct scenario *scenario, const struct run_options *options,
                                struct run_files *files, struct error *error);

#endif
