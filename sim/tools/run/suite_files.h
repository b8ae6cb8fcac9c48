/* Finds the scenarios of `bucketsim run`, and checks that no output overwrites an input or another
 * output. */
#ifndef SIM_TOOLS_RUN_SUITE_FILES_H
#define SIM_TOOLS_RUN_SUITE_FILES_H

#include "sim/host/files.h"
#include "sim/host/run_files.h"
#include "sim/tools/run/suite.h"

enum status suite_find_scenarios(const struct suite_options *options, struct arena *arena,
                                 struct paths *scenarios, struct error *error);

/* Notes the outputs, the scenarios, and the files that the scenarios name, before any runs. A
 * scenario in a pipe cannot be read twice, so the caller notes each again once it has read it. */
enum status suite_note_files(const struct suite_options *options, const struct paths *scenarios,
                             struct run_files *files, struct error *error);

#endif
