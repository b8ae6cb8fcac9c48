/* Replays files and folders, and reports on each: all of `bucketsim run` but its flags. */
#ifndef SIM_TOOLS_RUN_SUITE_H
#define SIM_TOOLS_RUN_SUITE_H

#include "sim/report/listing.h"

struct suite_options {
    const char *const *paths;
    size_t path_count;
    struct run_options run;
    const char *backend; /* May be null, as may the two files. */
    const char *junit, *timeline;
    bool keep, update, trace, json;

    output_function *results, *messages;
    bool results_have_colour, messages_have_colour;
};

/* Gives the worst status of any file. `error` is filled in only for what has not been reported. */
enum status suite_run(const struct suite_options *options, struct error *error);

#endif
