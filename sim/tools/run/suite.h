/* `bucketsim run`: replays files and folders, and reports on each. */
#ifndef SIM_TOOLS_RUN_SUITE_H
#define SIM_TOOLS_RUN_SUITE_H

#include "sim/tools/subcommand.h"

struct suite_options {
    const char *const *paths;
    size_t path_count;
    struct run_options run;
    const char *backend; /* May be null, as may the two files. */
    const char *junit, *timeline;
    const char *service; /* The checkout of the real service, or null for the model. */
    bool keep, update, trace, json, compares_with_model;
};

/* Returns the worst status of any file. `error` is filled in only if it has not been printed. */
enum status suite_run(const struct suite_options *options, struct error *error);

#endif
