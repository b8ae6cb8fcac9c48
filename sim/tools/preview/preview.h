/* What `bucketsim preview` finds, and its two forms of output. */
#ifndef SIM_TOOLS_PREVIEW_PREVIEW_H
#define SIM_TOOLS_PREVIEW_PREVIEW_H

#include "sim/host/terminal.h"
#include "sim/preview/explain.h"
#include "sim/preview/queries.h"
#include "sim/preview/requests.h"
#include "sim/preview/usage.h"
#include "sim/tools/team_data.h"

struct previewed_user {
    struct text name;
    struct usage usage;
    double share;                  /* Of the limit that the user is nearest. */
    bool gets_row;                 /* The row of --explain. */
    explanation_list explanations; /* Empty unless they are to be printed. */
};

/* The rows that a user can get from one stream, by all requests together. */
struct stream_reach {
    struct text stream;
    int64_t users; /* Who can get any. */
    int64_t fewest_rows, most_rows;
    bool is_sample; /* Not every request was tried. */
};

struct preview {
    struct arena *arena;
    struct config_operand config;
    struct team_data data;
    struct config_index index;
    query_list queries;
    warning_list warnings;
    VECTOR(struct previewed_user) users; /* The refused first, and then by their share. */
    size_t refused;
    struct request_search search;
    struct search_record record;
    VECTOR(struct stream_reach) reaches;
    size_t most_shown;        /* The users that the text lists. */
    struct question question; /* --explain, if `table` has a value. */
};

/* Fills in `reaches`, for the streams that depend on what the users' own request leaves out. */
void preview_find_reach(struct preview *preview, struct arena *scratch, struct progress *progress);
/* The flags with which the stream gives the user the row of --explain, or no value. */
struct text preview_request_for_row(struct preview *preview, struct text stream, struct text user,
                                    struct arena *scratch);

/* Each writes to standard output. */
void preview_print_text(const struct preview *preview);
void preview_print_json(const struct preview *preview);

#endif
