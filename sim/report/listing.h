/* A run's rows as they come, for people or as JSON. */
#ifndef SIM_REPORT_LISTING_H
#define SIM_REPORT_LISTING_H

#include "sim/run/transcript.h"

/* Writes out the buffer, and empties it. */
typedef void output_function(struct buffer *out);

/* Commands, each with its rows as `>` lines. */
struct listing {
    struct row_sink sink;
    output_function *output;
    bool shows_all; /* Otherwise only commands that have rows and no `>` lines. */
    bool colour;
    bool has_heading;
    struct buffer out;
};

struct listing listing_new(output_function *output, bool shows_all, bool colour);
void listing_close(struct listing *listing);

/* One line of JSON for a file. */
struct json_listing {
    struct row_sink sink;
    output_function *output;
    int64_t results, rows;
    /* A run that runs out of memory stops anywhere. These say how to end its JSON properly. */
    size_t whole_bytes; /* The bytes of `out` past this count are an unfinished item. */
    bool result_is_open;
    struct buffer warnings; /* Of the open result. They follow its rows. */
    struct buffer out;
};

struct json_listing json_listing_new(output_function *output, const char *file);
/* `layout` is null unless the run was to be compared with the model. */
void json_listing_close(struct json_listing *listing, const struct run_outcome *outcome,
                        const struct difference *layout);

#endif
