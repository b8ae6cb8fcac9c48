/* `include FILE`: another file's commands, in the place of that line. */
#ifndef SIM_RUN_INCLUDES_H
#define SIM_RUN_INCLUDES_H

#include "sim/run/access.h"
#include "sim/scenario/scenario.h"

struct included_file {
    const char *path;
    /* Only a file that is named .scn is quoted in errors. Any other may be one of the user's own,
     * which a stranger's scenario names in order to have it printed. */
    bool may_be_quoted;
};

struct expansion {
    struct statements statements;       /* With no `include` left. */
    VECTOR(struct included_file) files; /* Also after a failure, those that were named so far. */
};

/* The result lies in `arena`, and in the scenario. */
enum status includes_expand(const struct scenario *scenario, struct allowances allowed,
                            struct arena *arena, struct expansion *expansion, struct error *error);
/* Replaces the message of bad input in a file that may not be quoted. */
void includes_hide_quotes(const struct expansion *expansion, struct error *error);
/* Makes the paths in included commands absolute, so that the statements can be printed as one
 * file. */
void includes_anchor_paths(const struct scenario *scenario, struct allowances allowed,
                           struct statements statements, struct arena *arena);

#endif
