/* What `bucketsim preview` finds, and its two forms of output. */
#ifndef SIM_TOOLS_PREVIEW_PREVIEW_H
#define SIM_TOOLS_PREVIEW_PREVIEW_H

#include "sim/preview/explain.h"
#include "sim/preview/queries.h"
#include "sim/preview/usage.h"
#include "sim/tools/team_data.h"

struct previewed_user {
    struct text name;
    struct usage usage;
    double share;                  /* Of the limit that the user is nearest. */
    bool gets_row;                 /* The row of --explain. */
    explanation_list explanations; /* Empty unless they are to be printed. */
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
    size_t most_shown;        /* The users that the text lists. */
    struct question question; /* --explain, if `table` has a value. */
};

/* Each writes to standard output. */
void preview_print_text(const struct preview *preview);
void preview_print_json(const struct preview *preview);

#endif
